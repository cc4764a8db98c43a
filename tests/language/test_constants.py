"""What a kernel may read from outside itself."""

import math
import types

import numpy as np
import pytest

import tack
from tests.language.helpers import assert_refused, run
from tests.support import load

DT = tack.constant(0.25)
STEPS = tack.constant(3)
MASK = tack.constant(0xF0, tack.u8)
ENABLED = tack.constant(True)
GRAVITY = tack.constant((0.0, -9.5))
SHEAR = tack.constant(((1, 2), (0, 1)))
PRIMES = tack.constant((2, 3, 5, 7, 11, 13, 17))
EDGES = tack.constant(((0, 1), (1, 2), (2, 3), (3, 0), (0, 2)))


def test_constants_are_numbers_vectors_and_matrices(backend):
    lift = tack.constant(np.float32(0.5))

    @tack.kernel
    def read(out):
        for _ in range(1):
            out[0] = DT * STEPS + lift
            out[1] = MASK + MASK if ENABLED else 0
            out[2], out[3] = SHEAR @ (GRAVITY * DT)
            out[4] = math.pi + np.e + len(PRIMES)

    expected = [1.25, 0x1E0 % 256, -4.75, -2.375, math.pi + math.e + 7]
    np.testing.assert_array_equal(run(read, np.zeros(5, np.float32))[0], np.float32(expected))


def test_constant_tables_take_run_time_indices(backend):
    @tack.kernel
    def look_up(out):
        for i in range(len(out)):
            a, b = EDGES[i % 5]
            out[i] = PRIMES[i % 7] + 100 * a + 1000 * b + 10000 * SHEAR[i % 2][i // 2 % 2]

    expected = np.zeros(40, np.int32)
    look_up.__wrapped__(expected)
    np.testing.assert_array_equal(run(look_up, np.zeros(40, np.int32))[0], expected)


def test_a_constant_is_an_ordinary_value_on_the_host():
    assert (DT * 2, list(range(STEPS)), GRAVITY[1]) == (0.5, [0, 1, 2], -9.5)
    with pytest.raises(TypeError, match="as arguments"):
        tack.constant(np.zeros(3))


def test_each_closure_has_its_own_constants(backend):
    def adder(amount):
        amount = tack.constant(amount)

        @tack.kernel
        def add(x):
            for i in range(len(x)):
                x[i] += amount

        return add

    x, one, ten = tack.zeros(1), adder(1), adder(10)
    for add in (one, ten, one):
        add(x)
    assert x[0] == 12


def test_rebinding_a_constant_or_a_helper_is_noticed_at_the_next_call(backend):
    settings = types.ModuleType("settings")
    settings.BIAS = tack.constant(100)
    scale, shape = tack.constant(2), tack.func(lambda a: a + 1)

    @tack.kernel
    def apply(x):
        for i in range(len(x)):
            x[i] = shape(x[i]) * scale + settings.BIAS

    def result():
        return run(apply, np.array([5], np.int32))[0][0]

    assert result() == 112
    scale = tack.constant(3)
    assert result() == 118
    shape = tack.func(lambda a: a - 1)
    assert result() == 112
    settings.BIAS = tack.constant(0)
    assert result() == 12


def test_a_user_s_function_hides_the_built_in_one_of_its_name(backend):
    module = load("""
        @tack.kernel
        def roots(x):
            for i in range(len(x)):
                x[i] = sqrt(x[i])

        def redefine():
            global sqrt
            sqrt = tack.func(lambda a: -a)
    """)
    assert run(module.roots, np.array([9.0], np.float32))[0][0] == 3
    module.redefine()
    assert run(module.roots, np.array([9.0], np.float32))[0][0] == -9


@pytest.mark.parametrize(
    ("body", "outside", "span", "words"),
    [
        ("t = G['a']", "G = {'a': 1}", "G", "`G`, of type dict.*a name of its own"),
        ("G[0] = 1", "G = tack.constant((1, 2))", "G[0]", "copy it to a local"),
        ("G += 1", "G = tack.constant(1)", "G += 1", "`G` may be unassigned"),
        ("t = G[2]", "G = tack.constant((1, 2))", "G[2]", "out of bounds for extent 2"),
        ("t = missing", "", "missing", "`missing` is not defined"),
        ("t = math.missing", "", "math.missing", "no attribute `missing`"),
    ],
)
def test_what_is_refused(body, outside, span, words):
    assert_refused(body, span, words, outside=outside)
