"""How a call's arguments reach a kernel."""

import collections
import enum
import math
import sys

import numpy as np
import pytest

import tack
from tests.language.helpers import assert_like_python, run
from tests.support import load


@tack.kernel
def affine(x, /, scale=2.0, *, offset=1):
    for i in range(len(x)):
        x[i] = scale * x[i] + offset


def test_positional_keyword_and_default_arguments(backend):
    calls = [((), {}, 7), ((5.0,), {}, 16), ((), {"offset": 4}, 10)]
    for args, keywords, expected in [*calls, ((), {"offset": 0, "scale": -1.0}, -3)]:
        x = tack.full(3, 3.0)
        assert affine(x, *args, **keywords) is None
        assert x.numpy().tolist() == [expected] * 3


@pytest.mark.parametrize(
    ("args", "keywords", "error", "words"),
    [
        ((1.0, 2), {}, TypeError, "affine.*positional arguments"),
        ((), {"sclae": 1.0}, TypeError, "sclae"),
        ((1.0,), {"scale": 1.0}, TypeError, "scale"),
        (([1.0],), {}, TypeError, "`scale`.*list"),
        (({},), {}, TypeError, "`scale`.*dict"),
        ((b"1",), {}, TypeError, "`scale`.*bytes"),
        ((np.float16(1),), {}, TypeError, "`scale`.*float16"),
        ((object(),), {}, TypeError, "`scale`.*device_class"),
        (((1.0, [2.0]),), {}, TypeError, "`scale"),
        ((), {"offset": 2**63}, ValueError, "`offset`.*i64"),
        ((), {"offset": (1, 2**64)}, ValueError, "`offset.*i64"),
    ],
)
def test_a_wrong_argument_is_named(args, keywords, error, words):
    x = tack.ones(3)
    with pytest.raises(error, match=words):
        affine(x, *args, **keywords)
    assert x.numpy().tolist() == [1, 1, 1]


def test_a_missing_argument_is_named():
    with pytest.raises(TypeError, match="'x'"):
        affine()


def test_a_tuple_of_numbers_is_a_run_time_vector(backend):
    @tack.kernel
    def transform(points, matrix, shift):
        for i in range(len(points)):
            points[i] = matrix @ points[i] + shift * shift.y

    for matrix, shift in [(((0, 1), (2, 3)), (0.5, 2.0)), (tack.mat2(1, 0, 4, -1), (1.0, -3.0))]:
        points = tack.array([[1.0, 2.0]], tack.vec2())
        transform(points, matrix, shift)
        expected = np.array(matrix) @ [1, 2] + np.array(shift) * shift[1]
        assert points.numpy().tolist() == [expected.tolist()]


def test_a_tuple_may_hold_arrays_and_a_shape_may_size_the_loop(backend):
    @tack.kernel
    def add_all(arrays, shape, out):
        for i, j in tack.ndindex(*shape):
            for array in arrays:
                out[i, j] += array[i, j]

    out = tack.zeros((2, 3))
    add_all((tack.ones((2, 3)), tack.full((2, 3), 4, tack.u8)), (2, 2), out)
    assert out.numpy().tolist() == [[5, 5, 0], [5, 5, 0]]


def test_starred_arguments_keep_their_own_types(backend):
    @tack.kernel
    def spread(out, *values):
        for _ in range(1):
            for k, value in enumerate(values):
                out[k] = value

    assert run(spread, np.zeros(2, np.int64), 2**24 + 1, 2.5)[0].tolist() == [2**24 + 1, 2]
    assert run(spread, np.ones(1, np.int64))[0].tolist() == [1]


def test_a_named_tuple_s_fields_go_by_their_names(backend):
    @tack.kernel
    def read(out, place):
        for _ in range(1):
            out[0], out[1] = place.x, place.y

    place = collections.namedtuple("Place", "y x")(y=1.5, x=2**24 + 1)
    assert_like_python(read, np.zeros(2, np.int32), place)


class Edge(enum.IntEnum):
    WRAP = 1
    CLAMP = 2


def test_none_text_and_types_choose_code_and_flags_choose_at_run_time(backend):
    @tack.kernel
    def choose(out, weights=None, how="add", dtype=tack.i32, negate=False, edge=Edge.WRAP):
        for i in range(len(out)):
            value = dtype(2.75)
            if weights is not None:
                value = value + weights[i] if how == "add" else value * weights[i]
            out[i] = (-value if negate else value) + 100 * (edge == Edge.CLAMP)

    def result(**options):
        out = tack.zeros(1)
        choose(out, **options)
        return out[0]

    assert result() == 2
    assert result(negate=True, edge=Edge.CLAMP) == 98
    assert result(weights=tack.full(1, 4.0)) == 6
    assert result(weights=tack.full(1, 4.0), how="multiply", dtype=np.float32) == 11


ANNOTATED = """
@tack.func
def low_byte(value: tack.i64) -> tack.u8:
    return value * 3

@tack.kernel
def annotated(out: tack.Array, a: tack.u8, b: tack.i32, c: tack.f32, d: int, e: "anything"):
    for _ in range(1):
        local: tack.i8 = a + 100
        plain: float = d
        out[0], out[1], out[2], out[3] = a, b, c, d * 2
        out[4], out[5], out[6], out[7] = e, low_byte(100.9), local, plain
"""


@pytest.mark.parametrize("header", ["", "from __future__ import annotations"], ids=["now", "later"])
def test_scalar_types_as_annotations_convert_and_others_do_nothing(backend, header):
    kernel = load(header + ANNOTATED).annotated
    (out,) = run(kernel, np.zeros(8, np.int64), 300, -2.9, 2**24 + 1, 2.5, 2**40 + 1)
    assert out.tolist() == [44, -2, 2**24, 5, 2**40 + 1, 44, 144 - 256, 2]


def test_an_annotation_may_name_what_is_not_defined():
    later = "" if sys.version_info >= (3, 14) else "from __future__ import annotations"
    source = f"""
        {later}
        @tack.func
        def scaled(x: Unknown, factor: tack.u8 = 258) -> Unknown:
            return x * factor

        @tack.kernel
        def double(values: Unknown):
            for i in range(len(values)):
                values[i] = scaled(values[i])
    """
    double, values = load(source).double, np.ones(2)
    for _ in range(3):  # The third call takes the shortcut.
        double(values)
    assert values.tolist() == [8, 8]


def test_an_array_for_a_parameter_annotated_as_a_number_is_named():
    @tack.kernel
    def mistaken(values: tack.f32):
        for i in range(len(values)):
            values[i] = 1

    with pytest.raises(TypeError, match=r"`values`.*f32"):
        mistaken(tack.zeros(2))


def test_numbers_arrive_whole(f64_backend):
    @tack.kernel
    def echo(a, b, c, d: tack.u64, e, f, g):
        for _ in range(1):
            pass
        return a, b, c, d, e, f, g

    values = (-(2**63), np.int8(-128), np.uint64(2**64 - 1), 2**64 - 2, np.float32(0.1), math.pi)
    assert echo(*values, True) == (*values, True)


def test_one_kernel_is_specialized_for_each_element_type(backend):
    @tack.kernel
    def lengths(v, out):
        for i in range(len(v)):
            out[i] = v[i].sum()

    out = tack.zeros(5)
    for element, expected in [(tack.vec2(), 2), (tack.vec3(), 3), (tack.vec2(), 2)]:
        lengths(tack.ones(5, element), out)
        assert out.numpy().tolist() == [expected] * 5


def test_an_array_s_type_equals_numpy_s_spelling_of_it(backend):
    @tack.kernel
    def spelled(x):
        for _ in range(1):
            x[0], x[1] = x.dtype == np.float32, x.dtype != np.int32

    assert_like_python(spelled, np.zeros(2, np.float32))


def test_sizes_and_values_do_not_change_the_code():
    first = tack.inspect(affine, tack.zeros(1), 1.0, offset=0)
    assert tack.inspect(affine, tack.zeros(1000), -7.5, offset=2**40) == first


def test_writing_a_read_only_array_is_refused():
    x = np.ones(3, np.float32)
    x.flags.writeable = False
    with pytest.raises(ValueError, match="x is read-only"):
        affine(x)
