"""Reductions, and what a kernel returns."""

import math

import numpy as np
import pytest

import tack
from tests.language.helpers import arguments, assert_refused, floats, integers, program
from tests.support import cpu_threads


@tack.kernel
def total_of(x):
    total = 0.0
    for i in range(len(x)):
        total += x[i]
    return total


@pytest.mark.quick
def test_a_sum_is_returned(backend):
    for size in (0, 1, 15, 16, 17, 1000, 70_001):
        x = integers(size, 1, 10).astype(np.float32)
        total = total_of(tack.array(x))
        assert type(total) is float
        assert total == math.fsum(x)


def test_a_sum_is_as_accurate_as_a_pairwise_one(backend):
    x = np.full(3_000_000, 0.1, np.float32)
    assert total_of(tack.array(x)) == pytest.approx(len(x) * float(x[0]), rel=2e-6)


def test_a_sum_has_the_bits_of_array_sum_on_any_number_of_threads(backend):
    x = tack.array(floats(1_000_003))
    with cpu_threads(1):
        expected = x.sum()
    for threads in (1, 2, 3):
        with cpu_threads(threads):
            assert {total_of(x) for _ in range(4)} == {expected}


def test_every_spelling_of_a_reduction(backend):
    @tack.kernel
    def spellings(x, start):
        a, b, c, d, e = start, 0, 0, 100, 100
        low, high, bound = 5, -100, 99
        untouched = start * 2
        for i in range(len(x)):
            a += x[i]
            b = b + x[i]
            c = x[i] * 2 + c
            d -= x[i]
            e = e - x[i]
            low = min(low, x[i])
            high = tack.math.max(x[i], high)
            bound = min(bound, x[i] + 1, -x[i])
        return a, b, c, d, e, low, high, bound, untouched

    for x in (integers(1000), integers(3, 7, 9), integers(0)):
        result = spellings(tack.array(x), 7)
        assert result == spellings.__wrapped__(x, 7)
        assert {type(item) for item in result} == {int}


def test_contributions_may_stand_under_any_control_flow(backend):
    @tack.kernel
    def scattered(x):
        total, count, deepest = 0, 0, 0
        for i, j in tack.ndindex(*x.shape):
            count += x[i, j] > 0
            if x[i, j] == 3:
                continue
            for k in range(x[i, j]):
                if k == 6:
                    break
                total += k * j
                deepest = max(deepest, k + i)
            for weight in (1, 10):
                total -= weight
        return total, count, deepest

    x = integers((7, 21))
    assert scattered(tack.array(x)) == scattered.__wrapped__(x)


def test_vectors_and_matrices_reduce_by_component(backend):
    @tack.kernel
    def moments(points):
        centre = tack.vec3(0.0)
        spread = tack.mat3(0.0)
        low, high = tack.vec3(math.inf), -math.inf
        for i in range(len(points)):
            centre += points[i]
            spread += points[i].outer_product(points[i])
            low = min(low, points[i])
            high = max(high, points[i])
        return centre, spread, (low, high)

    p = integers((100, 3)).astype(np.float32)
    centre, spread, (low, high) = moments(tack.array(p, tack.vec3()))
    assert centre == tuple(p.sum(0))
    assert spread == tuple(map(tuple, p.T @ p))
    assert (low, high) == (tuple(p.min(0)), tuple(p.max(0)))


def test_one_component_of_a_total_may_be_reduced(backend):
    @tack.kernel
    def tally(x):
        counts = [0, 0, 0]
        for i in range(len(x)):
            counts[x[i] % 3] += 1
            counts[0] -= x[i]
        return counts

    x = integers(500)
    assert tally(tack.array(x)) == tuple(tally.__wrapped__(x))


def test_the_result_is_any_expression_of_the_totals(backend):
    @tack.func
    def root_mean(total, count):
        return math.sqrt(total / count)

    @tack.kernel
    def rms(x):
        squares = 0.0
        for i in range(len(x)):
            squares += x[i] ** 2
        return root_mean(squares, len(x)) if len(x) else -1.0, squares > 10

    assert rms(tack.array([3.0, 3.0, -3.0])) == (3.0, True)
    assert rms(tack.empty(0)) == (-1.0, False)


def test_a_total_has_the_joined_type_of_its_start_and_contributions(f64_backend):
    @tack.kernel
    def widths(small, big, single):
        from_literal, narrow, wide, top = 0, tack.u8(0), 0, 0
        loose, double = 0, tack.f64(0)
        for i in range(len(small)):
            from_literal += small[i]
            narrow += small[i]
            wide += big[i]
            top = max(top, tack.u64(big[i]) << 23)
            loose += 0.5
            double += single[i]
        return from_literal, narrow, wide, top, loose, double

    small, big = np.full(5, 200, np.uint8), np.full(5, 2**40 + 1)
    single = np.array([2**24, 1, 1, 1, 0], np.float32)
    result = widths(*map(tack.array, (small, big, single)))
    assert result == (1000, 1000 % 256, 5 * 2**40 + 5, 2**63 + 2**23, 2.5, 2**24 + 3)


def test_min_and_max_skip_nan_and_a_sum_keeps_it(backend):
    @tack.kernel
    def skipping(x, start):
        low, high, total = start, start, 0.0
        for i in range(len(x)):
            low = min(low, x[i])
            high = max(high, x[i])
            total += x[i]
        return low, high, total

    x = floats(100)
    x[::7] = np.nan
    for start in (0.0, math.nan):
        low, high, total = skipping(tack.array(x), start)
        assert (low, high) == (np.nanmin(x), np.nanmax(x))
        assert math.isnan(total)
    for nothing in (tack.full(20, math.nan), tack.empty(0)):
        assert skipping(nothing, 2.0)[:2] == (2.0, 2.0)
        assert np.isnan(skipping(nothing, math.nan)[:2]).all()


@pytest.mark.parametrize(
    ("body", "span", "words"),
    [
        ("t = x[i]", "t", "`t` is bound before the parallel loop.*`\\+=`"),
        ("t *= x[i]", "t *= x[i]", "can only be reduced"),
        ("t = x[i] - t", "t", "can only be reduced"),
        ("t, u = 1, 2", "t", "can only be reduced"),
        ("for t in range(3): pass", "t", "can only be reduced"),
        ("t = math.hypot(t, x[i])", "t = math.hypot(t, x[i])", "only \\+, min and max"),
        ("t += x[i]\nout[i] = t", "t", "`t` is being reduced"),
        ("out[i] = t\nt += x[i]", "t", "`t` is being reduced"),
        ("t += t * x[i]", "t", "`t` is being reduced"),
        ("t += 1\nt = max(t, 2)", "t = max(t, 2)", "only one of"),
        ("t += v[i]\nt += m[i]", "t += m[i]", "shapes do not agree"),
    ],
)
def test_any_other_change_to_a_shared_local_is_refused(body, span, words):
    assert_refused(body, span, words, before="t = 0.0", after="return t")


def test_a_tuple_is_not_reduced_as_a_vector():
    with pytest.raises(tack.CompileError, match="tuple"):
        program("t += (1, 2)", before="t = (0, 0)", after="return t")(*arguments())
