"""What a call accepts, what it refuses, and when it compiles."""

import pickle

import numpy as np
import pytest

import tack
from tests.runtime.compiling import compiles
from tests.support import load


def new_scale():
    @tack.kernel
    def scale(x, out, factor=2, *, offset=0):
        for i in range(len(x)):
            out[i] = factor * x[i] + offset

    return scale


@tack.device_class
class Box:
    def __init__(self, content):
        self.content = content


def box_in_itself():
    box = Box(None)
    box.content = box
    return box


@pytest.mark.quick
def test_sizes_values_and_ways_of_passing_do_not_recompile(backend):
    scale = new_scale()
    with compiles(1):
        for n, factor in (1, 1), (0, 5), (17, 0), (100_003, -3), (2, 2**40):
            x, out = tack.array(np.arange(n)), tack.empty(n, tack.i64)
            scale(x, out, factor)
            assert np.array_equal(out.numpy(), factor * np.arange(n))
            scale(offset=factor, out=out[1:], x=x[1:])
            assert np.array_equal(out.numpy()[1:], 2 * np.arange(1, n) + factor)


def test_an_objects_numbers_and_arrays_do_not_recompile():
    @tack.kernel
    def total(box):
        values, weight = box.content
        total = 0
        for i in range(len(values)):
            total += weight * values[i]
        return total

    with compiles(1):
        assert [total(Box((np.arange(n), n))) for n in (2, 3, 4)] == [2, 9, 24]


def test_each_type_compiles_once():
    scale = new_scale()
    with compiles(3):
        for dtype, shape in [(tack.i32, 3), (tack.vec2(), (3, 2)), (tack.vec3(), (3, 3))] * 2:
            out = tack.array(np.zeros(shape), dtype)
            scale(tack.array(np.ones(shape), dtype), out)
            assert (out.numpy() == 2).all()


def test_overlapping_arrays_compile_at_most_one_more_variant():
    scale, x, out = new_scale(), np.ones(3), np.zeros(3)
    scale(x, out)
    scale(x, x)
    with compiles(0):
        scale(x, x)
        scale(x, out)
    assert (x.tolist(), out.tolist()) == ([4] * 3, [8] * 3)


def test_rebinding_a_constant_or_helper_is_noticed_at_the_next_call():
    script = load("""
        STEP = tack.constant(1)

        @tack.func
        def helper(x):
            return x + STEP

        @tack.kernel
        def apply(x):
            for i in range(len(x)):
                x[i] = helper(x[i])

        x = np.zeros(1)
        apply(x)
        STEP = tack.constant(10)
        apply(x)

        @tack.func
        def helper(x):
            return -x

        apply(x)
    """)
    assert script.x.tolist() == [-11]


@pytest.mark.parametrize(
    ("value", "error", "advice"),
    [
        ([1.0, 2.0], TypeError, "tack.array"),
        ({}, TypeError, "dict"),
        (object(), TypeError, "device_class"),
        (np.float16(1), TypeError, "float16"),
        (2**63, ValueError, "i64"),
        (np.zeros(3, "M8[s]"), TypeError, "astype.np.int64"),
        (np.zeros(3, ">f4"), TypeError, "astype.np.float32"),
        (box_in_itself(), ValueError, "holds itself"),
    ],
)
def test_a_wrong_argument_is_named_and_nothing_runs(value, error, advice):
    out = np.zeros(3)
    with pytest.raises(error, match=f"`x` of scale.*{advice}"):
        new_scale()(value, out)
    assert not out.any()


@pytest.mark.parametrize(
    ("held", "use"),
    [(Box([1.0]), "held.content"), (([1.0], 1), "held[0]")],
    ids=["object", "tuple"],
)
def test_a_wrong_member_is_explained_where_it_is_used(held, use):
    script = load(f"""
        @tack.kernel
        def read(held, out):
            for i in range(len(out)):
                out[i] = {use}[i]
    """)
    with pytest.raises((TypeError, tack.CompileError), match=r"list, which.*tack\.array"):
        script.read(held, np.zeros(1))


@pytest.mark.parametrize(
    ("extra", "keywords", "complaint"),
    [
        (0, {}, "missing.*'out'"),
        (3, {}, "too many"),
        (1, {"ofset": 1}, "ofset"),
        (1, {"out": 1}, "multiple.*'out'"),
    ],
)
def test_a_call_that_does_not_fit_the_signature(extra, keywords, complaint):
    with pytest.raises(TypeError, match=f"scale.*{complaint}"):
        new_scale()(np.zeros(1), *[np.zeros(1)] * extra, **keywords)


def test_a_read_only_array_may_be_read_but_not_written():
    scale, frozen, out = new_scale(), np.ones(3), np.zeros(3)
    frozen.flags.writeable = False
    scale(frozen, out)
    with pytest.raises(ValueError, match=r"out`? is read-only"):
        scale(out, frozen)
    assert (frozen.tolist(), out.tolist()) == ([1] * 3, [2] * 3)


def test_the_decorator_refuses_what_it_cannot_compile():
    with pytest.raises(TypeError, match="plain function"):
        tack.kernel(print)
    with pytest.raises(ValueError, match="lanes is 3"):
        tack.kernel(lanes=3)(lambda: None)


def test_a_view_that_is_not_aligned_for_wide_loads_gives_the_same(backend):
    @tack.kernel
    def sum_fours(x, out):
        for i in range(len(out)):
            out[i] = sum(x[4 * i + k] for k in range(4))

    x, out = tack.arange(40, dtype=tack.i32), tack.empty(9, tack.i32)
    for start in range(5):
        sum_fours(x[start:], out)
        assert out.numpy().tolist() == [16 * i + 4 * start + 6 for i in range(9)]


def test_a_warm_kernel_tells_every_other_numpy_array_apart():
    @tack.kernel
    def double(x, out):
        for i, j in tack.ndindex(x.shape[0], x.shape[1]):
            out[i, j] = 2 * x[i, j]

    def check(x):
        for _ in range(3):
            double(np.ones((2, 2)), np.ones((2, 2)))
        double(x, out := np.zeros(x.shape))
        np.testing.assert_array_equal(out, 2 * x)

    x = np.arange(12.0).reshape(3, 4)
    for other in x, x[1:], x[:0], x.astype("f4"), x.astype("i8"), pickle.loads(pickle.dumps(x)):
        check(other)
    for strided in x.T, x[:, ::2], x[::-1]:
        check(strided)
    with pytest.raises(TypeError, match=">f8"):
        check(x.astype(">f8"))
    check(x.reshape(3, 2, 2))
    with pytest.raises(ValueError, match="masked values"):
        check(np.ma.masked_less(x, 1))
    check(x)
    with pytest.raises(ValueError, match="read-only"):
        double(x, np.broadcast_to(x, x.shape))
