"""Device functions."""

import math

import numpy as np
import pytest

import tack
from tests.language.helpers import COUNT, assert_like_python, assert_refused, integers, run
from tests.support import load


@tack.func
def first_divisor(n, limit=6):
    if n < 2:
        return -1
    for a in range(2, limit):
        for b in range(2, limit):
            if a * b == n:
                return a
        if a > n:
            break
    while n > 7:
        n -= 3
        if n % 5 == 0:
            return 100 + n
    return 0


@pytest.mark.quick
def test_a_helper_returns_early_also_from_loops(backend):
    @tack.kernel
    def divisors(x, out):
        for i in range(len(x)):
            out[i, 0] = first_divisor(x[i])
            out[i, 1] = first_divisor(limit=4, n=x[i])

    x = np.arange(-1, COUNT - 1, dtype=np.int32)
    assert_like_python(divisors, x, np.zeros((COUNT, 2), np.int32))


def test_a_return_skips_the_helper_s_stores_and_not_the_caller_s(backend):
    @tack.func
    def mark(out, i, count):
        for k in range(4):
            if k == count:
                return
            out[i, k] = 1
        out[i, 4] = 1

    @tack.kernel
    def marks(x, out):
        for i in range(len(x)):
            for _ in range(2):
                mark(out, i, x[i])
                out[i, 5] += 1

    assert_like_python(marks, integers(COUNT, -1, 6), np.zeros((COUNT, 6), np.int32))


def test_helpers_return_tuples_and_keep_their_names_to_themselves(backend):
    @tack.func
    def ordered(a, b):
        i = 5
        if a > b:
            a, b = b, a
            return (a, b), True
        return (a + i - 5, b), False

    @tack.func
    def total(*values, start=0):
        return start + sum(values)

    @tack.kernel
    def use(x, y, out):
        for i in range(len(x)):
            a, b = x[i], y[i]
            (low, high), swapped = ordered(a, b)
            out[i, 0] = total(low, 100 * high, start=10000 * swapped)
            out[i, 1] = total(*ordered(b, a)[0]) + 100 * a + total()

    assert_like_python(use, integers(), integers(seed=1), np.zeros((COUNT, 2), np.int32))


def test_a_helper_takes_the_types_of_each_call(backend):
    @tack.func
    def twice(a):
        return a + a

    @tack.kernel
    def generic(byte, out):
        for _ in range(1):
            out[0] = twice(byte[0])
            out[1] = twice(twice(200))
            out[2] = twice(byte[0] / 800)
            out[3] = twice([byte[0], 1])[1]

    assert run(generic, np.array([200], np.uint8), np.zeros(4, np.float32))[1].tolist() == [
        *(144, 800, 0.5, 2)
    ]


@tack.func
def square(a):
    return a * a


@tack.func
def repeat(function, a, times=2):
    for _ in range(times):
        a = function(a)
    return a


def test_functions_are_arguments_of_kernels_and_of_helpers(backend):
    @tack.kernel
    def apply(x, function=square):
        for i in range(len(x)):
            x[i] = repeat(function, x[i])

    for function, expected in [
        (square, 16.0**4),
        (math.sqrt, 2),
        (tack.func(lambda a: a - 1), 14),
        (tack.func(lambda a: a - 2), 12),
    ]:
        assert run(apply, np.array([16], np.float32), function)[0][0] == expected
    assert run(apply, np.array([2], np.float32))[0][0] == 16


def test_functions_are_held_in_tuples_locals_and_closures(backend):
    def composed(outer, inner):
        @tack.func
        def both(a):
            return outer(inner(a))

        return both

    negate = tack.func(lambda a: -a)
    stages = (composed(negate, square), composed(abs, composed(square, negate)))

    @tack.kernel
    def pipeline(x, extra):
        for i in range(len(x)):
            last = square if extra is None else extra
            for stage in stages:
                x[i] = stage(x[i]) + 1
            x[i] = last(x[i])

    assert_like_python(pipeline, integers(), negate)


def test_a_helper_may_be_passed_to_itself_for_a_bounded_depth(backend):
    @tack.func
    def fourth(a):
        return repeat(square, a)

    @tack.kernel
    def nested(x):
        for i in range(len(x)):
            x[i] = repeat(fourth, x[i])

    assert_like_python(nested, np.array([1, 2, -3], np.int64))


def test_a_generic_helper_drops_the_branches_that_do_not_suit_its_arguments(backend):
    @tack.func
    def first(a):
        if a.ndim == 1:
            return a[0]
        return a[0, 0]

    @tack.kernel
    def both(line, plane):
        for _ in range(1):
            line[1] = first(line) + first(plane)

    assert_like_python(both, np.array([3, 0], np.int32), np.full((2, 2), 4, np.int32))


def test_source_is_read_however_it_is_laid_out(backend):
    module = load(
        "if True:\n"
        "\t@tack.func\n"
        "\tdef größe(α): return α + \\\n"
        "1\n"
        "\t@tack.kernel(\n"
        "\t)\n"
        "\tdef k(x,  # a comment\n"
        "  y=2):\n"
        '\t\t"""Text\nat the margin."""\n'
        "# So is this.\n"
        "\t\tfor i in range(len(x)): t = größe(x[i]); x[i] = (t *\n"
        "y)\n"
    )
    assert run(module.k, np.array([4], np.int32))[0][0] == 10


RECURSIVE = """
@tack.func
def down(a):
    return down(a - 1) if a > 0 else 0

@tack.func
def ping(a):
    return pong(a)

@tack.func
def pong(a):
    return ping(a) + 1

@tack.func
def partial(a):
    if a > 0:
        return 1

@tack.func
def mixed(a):
    if a > 0:
        return a, a
    return a

@tack.kernel
def other(x):
    for i in range(len(x)):
        x[i] = 0

def plain(a):
    return a
"""


@pytest.mark.parametrize(
    ("call", "span", "words"),
    [
        ("down(n)", "down(a - 1)", "down calls itself.*loop"),
        ("down(2)", "down(a - 1)", "down calls itself"),
        ("ping(n)", "ping(a)", "ping calls itself"),
        ("partial(n)", "partial(n)", "an integer on one path and None on another"),
        ("mixed(n)", "mixed(n)", "a tuple of 2 on one path"),
        ("plain(n)", "plain(n)", "decorate it with @tack.func"),
        ("other(x)", "other(x)", "cannot call a kernel"),
        ("down()", "down()", "missing.*'a'"),
        ("down(1, b=2)", "down(1, b=2)", "'b'"),
        ("(down if n else ping)(1)", "down if n else ping", "at run time"),
        ("np.i0(s)", "np.i0(s)", "write it as a @tack.func"),
        ("math.frexp(s)", "math.frexp(s)", "tack.math"),
        ("clamp(s, 0, 1)", "clamp", "tack.math"),
        ("n(1)", "n(1)", "an integer cannot be called"),
    ],
)
def test_what_is_refused(call, span, words):
    assert_refused(f"out[i] = {call}", span, words, outside=RECURSIVE)


def test_kernel_only_functions_say_so_on_the_host():
    with pytest.raises(RuntimeError, match="in a kernel"):
        tack.local_array(tack.f32, 4)
    with pytest.raises(TypeError, match="plain function"):
        tack.func(math.sqrt)
