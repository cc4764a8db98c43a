"""Global and closure variables, which a kernel reads at each call, and lambdas."""

import gc
import types
import weakref
from math import pi

import numpy as np
import pytest

import tack
from tests.language.helpers import SOME_BACKENDS, assert_like_python, integers
from tests.support import load, run_script


def test_numbers_and_tables_are_read_at_each_call_with_one_compile(backend):
    settings = types.SimpleNamespace(bias=0.0)
    gain, count, is_on, offset, weights, table = 0.0, 0, False, (0, 0.0), [1, 2], np.zeros(3)

    @tack.func
    def shifted(value):
        return value + settings.bias + offset[1]

    @tack.kernel
    def apply(out):
        for i in range(count):
            out[i] = shifted(gain * table[i % 3]) + (weights[i % 2] if is_on else pi // 1)

    out = tack.zeros(8)
    with tack.profile() as profile:
        for k in range(6):
            gain, count, is_on, offset, weights = k / 2, k + 2, k % 2 == 0, (k, 2.0 * k), [k, -k]
            settings.bias, table[k % 3] = k * 0.25, k
            apply.__wrapped__(expected := out.numpy())
            apply(out)
            np.testing.assert_array_equal(out.numpy(), expected)
    assert profile.compiles == 1
    for k in range(4):
        gain = float(k)  # With no profile, these calls take the shortcut.
        apply.__wrapped__(expected := out.numpy())
        apply(out)
        np.testing.assert_array_equal(out.numpy(), expected)


@SOME_BACKENDS
def test_outside_numbers_act_as_literals_do(backend):
    mass, radius, prime, golden, start = 2e30, 1.5e11, 16777619, 0x9E3779B97F4A7C15, 1e8 + 1

    @tack.kernel
    def apply(x, h, wide):
        for i in range(len(x)):
            x[i] *= mass * mass / radius**5 + (start - 1e8)
            h[i] = (h[i] * prime) >> 3
            wide[i] = (wide[i] * golden) >> 7

    arrays = np.ones(3, np.float32), np.uint32([1, 2**31, 99999]), np.uint64([1, 2, 2**60])
    with np.errstate(over="ignore"):
        assert_like_python(apply, *arrays)


def test_an_integer_that_must_be_constant_is_compiled_in_and_no_other_is():
    size, step = 2, 0

    @tack.kernel
    def total():
        return sum([k + step for k in range(size)])

    with tack.profile() as profile:
        for step in range(4):
            for size in 2, 3:
                assert total() == sum(range(step, step + size))
    assert profile.compiles == 2


def test_a_name_may_change_its_type_or_become_a_constant_or_vanish():
    module = load("""
        @tack.kernel
        def value():
            return G * 2

        def bind(*values):
            globals().update(G=values[0]) if values else globals().pop("G")
    """)
    for each in 1, 2.5, np.int8(100), tack.constant(4), 5, 1 + 2j, (1, 2), 7:
        module.bind(each)
        with np.errstate(over="ignore"):
            expected = np.asarray(each) * 2
        for _ in range(3):
            np.testing.assert_array_equal(module.value(), expected)
    module.bind()
    with pytest.raises(tack.CompileError, match="`G` is not defined"):
        module.value()


@SOME_BACKENDS
def test_an_outside_array_is_an_argument_that_is_not_kept_alive(backend):
    field = tack.zeros(3)

    @tack.kernel
    def advance():
        for i in range(len(field)):
            field[i] += i

    for _ in range(3):
        advance()
    assert field.numpy().tolist() == [0, 3, 6]
    old, field = weakref.ref(field), tack.ones(2)
    advance()
    gc.collect()
    assert (field.numpy().tolist(), old()) == ([1, 2], None)


def test_cached_code_is_used_for_other_values_but_not_for_other_sizes(tmp_path):
    script = """
        import os, numpy as np, tack
        WIDTH, GAIN = int(os.environ["WIDTH"]), float(os.environ["GAIN"])

        @tack.kernel
        def total(p):
            t = 0.0
            for i in range(len(p)):
                t += GAIN * p[i].sum()
            return t

        with tack.profile() as profile:
            print(total(np.ones((2, WIDTH))), profile.compiles)
    """
    cache = {"TACK_CACHE": "write", "TACK_CACHE_DIR": tmp_path / "cache"}
    runs = [
        run_script(tmp_path, script, WIDTH=w, GAIN=g, **cache) for w, g in [(2, 1), (3, 1), (2, 5)]
    ]
    assert runs == ["4.0 1\n", "6.0 1\n", "20.0 0\n"]


# Lambdas


@tack.func
def twice(f, x):
    return f(f(x))


@tack.kernel
def transform(f, x):
    for i in range(len(x)):
        x[i] = twice(lambda value: f(value) + i, x[i])  # noqa: B023


@SOME_BACKENDS
def test_the_lambdas_of_one_line_share_their_code(backend):
    with tack.profile() as profile:
        for k in range(5):
            table = tack.array([k, 2 * k])
            x = tack.array(values := integers())
            transform(lambda v, shift=k: v * k + shift + table[1], x)  # noqa: B023
            transform.__wrapped__(lambda v, k=k: v * k + 3 * k, values)
            np.testing.assert_array_equal(x.numpy(), values)
    assert profile.compiles == 1


def test_the_library_takes_lambdas_and_numpy_s_functions():
    gain = 3
    scaled = tack.arrays.Transform([1.0, 4.0], lambda x: gain * x)
    assert scaled.sum() == 15
    gain = 4
    assert scaled.sum() == 20
    assert tack.arrays.Transform([1.0, 4.0], np.sqrt).sum() == 3


# Attributes that a kernel does not read


@tack.device_class
class Clock:
    def __init__(self, **members):
        vars(self).update(members, time=1e8 + 1)

    @tack.kernel
    def since(self):
        return self.time - 1e8

    @tack.kernel
    def is_named(self):
        return self.label == "step 1"


def test_an_unread_array_does_not_choose_the_precision():
    assert Clock().since() == Clock(unused=tack.zeros(1)).since() == 1


def test_text_in_an_object_is_compiled_in_only_if_it_is_read():
    with tack.profile() as profile:
        assert [Clock(label=f"step {k}").since() for k in range(5)] == [1] * 5
    assert profile.compiles == 1
    assert [Clock(label=f"step {k % 3}").is_named() for k in range(9)] == [False, True, False] * 3
