"""The forms of the parallel loop, and what may stand before and after it."""

import itertools

import numpy as np
import pytest

import tack
from tests.language.helpers import COUNT, assert_like_python, assert_refused, floats, integers, run


@pytest.mark.quick
def test_a_range_visits_each_of_its_items_once(backend):
    @tack.kernel
    def visit(hits, start, stop, step):
        for i in range(start, stop, step):
            hits[i + 50] += 1

    for bounds in itertools.product((-40, 0, 5, 41), (-41, 0, 10, 49), (1, 2, 7, 100, -1, -3)):
        (hits,) = run(visit, np.zeros(100, np.int32), *bounds)
        assert hits.tolist() == [int(i in range(*bounds)) for i in range(-50, 50)], bounds


def test_a_range_from_5_to_10_and_empty_ranges(backend):
    @tack.kernel
    def literal(hits):
        for i in range(5, 10):
            hits[i] += 1

    @tack.kernel
    def first(hits, n):
        for i in range(n):
            hits[i] += 1

    assert_like_python(literal, np.zeros(12, np.int32))
    assert not run(first, np.zeros(4, np.int32), 0)[0].any()
    assert not run(first, np.zeros(4, np.int32), -3)[0].any()
    assert run(first, np.zeros(0, np.int32), 0)[0].shape == (0,)


def test_loop_variables_reach_the_ends_of_i64(backend):
    @tack.kernel
    def near_the_top(out, stop):
        for i in range(stop - 3 * len(out), stop, 3):
            out[(stop - 1 - i) // 3] = i

    assert_like_python(near_the_top, np.zeros(COUNT, np.int64), 2**63 - 1)
    assert_like_python(near_the_top, np.zeros(COUNT, np.int64), 2**31 + 20)


def test_ndindex_takes_sizes_and_pairs(backend):
    @tack.kernel
    def box(out, low, high):
        for i, j, k in tack.ndindex(out.shape[0], (low, high), (1, out.shape[2] - 1)):
            out[i, j, k] += 10000 * i + 100 * j + k

    for shape in [(2, 5, 3), (3, 4, 19), (1, 6, 40)]:
        assert_like_python(box, np.zeros(shape, np.int32), 1, 4)
    for low, high in [(2, 2), (4, 1)]:
        assert not run(box, np.zeros((2, 5, 5), np.int32), low, high)[0].any()
    # Two negative counts must not multiply into a positive one.
    assert not run(box, np.zeros((2, 5, 1), np.int32), 4, 1)[0].any()


@pytest.mark.parametrize("shape", [(), (COUNT,), (3, 5), (2, 3, 2, 5)], ids=len)
def test_one_kernel_serves_every_rank(backend, shape):
    @tack.kernel
    def double(x, out):
        for index in tack.ndindex(*x.shape):
            out[index] = 2 * x[index] + x.ndim + x.size

    assert_like_python(double, integers(shape), np.zeros(shape, np.int32))


def test_bounds_are_computed_from_arguments_and_shapes(backend):
    @tack.func
    def blocks(size, width):
        return (size + width - 1) // width

    @tack.kernel
    def computed(out, width, everything):
        stop = len(out) if everything else min(blocks(out.size, width), 9)
        for i in range(stop):
            out[i] = 1

    for width, everything in [(2, False), (10, False), (10, True)]:
        assert_like_python(computed, np.zeros(COUNT, np.int32), width, everything)


def test_continue_ends_one_iteration(backend):
    @tack.kernel
    def positives(x, out):
        for i in range(len(x)):
            if x[i] <= 0:
                continue
            out[i] = x[i]
            if x[i] % 2:
                continue
            out[i] = -1

    assert_like_python(positives, integers(), np.zeros(COUNT, np.int32))


def test_reads_before_the_loop_finish_before_it_starts(backend):
    @tack.kernel
    def normalize(a):
        first = a[0]
        for i in range(len(a)):
            a[i] /= first

    a = floats(300_000)
    np.testing.assert_array_equal(run(normalize, a)[0], a / a[0])


def test_the_code_before_the_loop_may_branch_loop_and_call(backend):
    @tack.func
    def largest(x):
        best = x[0]
        for k in range(1, len(x)):
            best = max(best, x[k])
        return best

    @tack.kernel
    def shift(x, n):
        power = 1
        while power < n:
            power *= 2
        offset = largest(x)
        if x[1] < 0:
            offset = -offset
        for i in range(len(x)):
            x[i] += offset * power

    for seed in range(3):
        assert_like_python(shift, integers(seed=seed), 11)


def test_a_parameter_that_each_iteration_assigns_first_is_private(backend):
    @tack.kernel
    def private(x, out, n):
        for i in range(n):
            n = len(x)
            if x[i] > 0:
                n += x[i]
            out[i] = n

    x = integers()
    _, out = run(private, x, np.zeros(COUNT, np.int32), COUNT)
    np.testing.assert_array_equal(out, COUNT + np.maximum(x, 0))


def test_assigning_the_loop_variable_changes_no_other_iteration(backend):
    @tack.kernel
    def mirror(out):
        for i in range(len(out)):
            value = i
            i = len(out) - 1 - i
            out[i] = value

    assert_like_python(mirror, np.zeros(COUNT, np.int32))


def test_the_returned_expression_sees_what_the_loop_wrote(backend):
    @tack.kernel
    def fill(out, n):
        for i in range(len(out)):
            out[i] = i * i
        return out[-1] + n

    assert fill(tack.zeros(10, tack.i32), 5) == 86


def test_a_kernel_without_arrays_runs_on_the_default_device(backend):
    @tack.kernel
    def triangle(n):
        total = 0
        for i in range(n):
            total += i
        return total

    assert triangle(100_000) == sum(range(100_000))


@pytest.mark.parametrize(
    ("body", "surroundings", "span", "words"),
    [
        ("break", {}, "break", "no order.*`continue`"),
        ("return", {}, "return", "use `continue`"),
        ("pass", {"after": "return i"}, "i", "`i` is a loop variable"),
        ("t = x[i]", {"after": "return t"}, "t", "`t` belongs to one iteration"),
        ("s = x[i]", {"after": "return s"}, "s", "`s` belongs to one iteration"),
        ("pass", {"after": "return x"}, "return x", "not the array x"),
    ],
)
def test_what_is_refused_around_the_loop(body, surroundings, span, words):
    assert_refused(body, span, words, **surroundings)
