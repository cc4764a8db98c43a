"""Kernels with several parallel loops or none, and the serial code around them."""

import numpy as np
import pytest

import tack
from tests.language.helpers import (
    SOME_BACKENDS,
    assert_close_to_python,
    assert_like_python,
    assert_refused,
    floats,
    integers,
    refusal,
)
from tests.support import cpu_threads


@tack.kernel
def diffuse(u, spare, steps):
    for t in tack.serial(range(steps)):
        u[0] = t
        for i in range(1, len(u) - 1):
            spare[i] = (u[i - 1] + 2 * u[i] + u[i + 1]) // 4
        for i in range(1, len(u) - 1):
            u[i] = spare[i]
    u[-1] = u[1]


@pytest.mark.quick
def test_each_loop_ends_before_the_next(backend):
    for steps in 0, 5:
        assert_like_python(diffuse, integers(high=1000), integers(), steps)


def test_large_loops_in_a_time_loop_are_shared_among_threads():
    u, spare = integers(300_000, high=1000), integers(300_000)
    expected = u.copy()
    for t in range(50):
        expected[0] = t
        expected[1:-1] = (expected[:-2] + 2 * expected[1:-1] + expected[2:]) // 4
    expected[-1] = expected[1]
    with cpu_threads(4):
        diffuse(u, spare, 50)
    np.testing.assert_array_equal(u, expected)


def test_a_reduction_can_end_a_loop_of_loops(backend):
    @tack.kernel
    def halve_until_small(x, limit, history):
        turns = 0
        while True:
            peak = 0
            for i in range(len(x)):
                x[i] //= 2
                peak = max(peak, abs(x[i]))
            history[turns] = peak
            turns += 1
            if peak < limit or history[turns] < 0:
                break
        return turns, peak

    assert_close_to_python(halve_until_small, integers(low=0, high=999), 9, np.zeros(20, np.int32))


def test_bounds_branches_and_returns_can_depend_on_arrays(backend):
    @tack.kernel
    def fill_rows(starts, out):
        for row in tack.serial(range(len(starts) - 1)):
            if starts[row] < 0:
                continue
            if starts[row + 1] > len(out):
                return -row
            out[0] += 100
            for k in range(starts[row], starts[row + 1]):
                out[k] += row
        return out[0]

    for starts in [0, 3, 3, -1, 5, 9], [1, 4, 99, 5]:
        assert_close_to_python(fill_rows, np.int32(starts), integers(12))


def test_a_kernel_needs_no_parallel_loop(backend):
    @tack.kernel
    def first_drop(x, sums):
        window = tack.local_array(tack.i32, 2)
        for i in tack.serial(range(1, len(x))):
            sums[i] = sums[i - 1] + x[i] + window[i % 2]
            window[i % 2] = x[i]
            if sums[i] < -5:
                return i
        return -1

    x, sums = tack.array([0, 4, -1, 2, -30, 7]), tack.zeros(6, tack.i32)
    assert first_drop(x, sums) == 4
    assert sums.numpy().tolist() == [0, 4, 3, 9, -22, 0]
    assert tack.kernel(lambda a, b: a * b)(6, 7) == 42


@SOME_BACKENDS
def test_an_error_stops_the_loops_that_follow(backend, capsys):
    @tack.kernel
    def scatter(picks, out):
        for t in tack.serial(range(3)):
            print("step", t, out[0])
            for i in range(len(picks)):
                out[picks[i] + t] += 1
            out[-1] = t

    out = tack.zeros(5, tack.i32)
    with pytest.raises(IndexError, match="index 5 in `out"):
        scatter(tack.array([0, 4]), out)
    assert capsys.readouterr().out == "step 0 0\nstep 1 1\n"
    assert out[-1] == 0


@SOME_BACKENDS
def test_arrays_may_overlap_across_loops(backend):
    @tack.kernel
    def twice(a, b):
        for i in range(len(a)):
            a[i] += 1
        a[0] = b[1]
        for i in range(len(a)):
            a[i] *= b[i]

    x = tack.array([1, 2, 3])
    twice(x, x)
    assert x.numpy().tolist() == [9, 9, 16]


@SOME_BACKENDS
def test_each_loop_has_its_own_groups_scratch_and_private_names(backend):
    @tack.kernel(workgroup_size=4)
    def stages(x, sums):
        t = x[0]
        tile, own = tack.shared(tack.i32, 4), tack.local_array(tack.i32, 1)
        for i in range(len(x)):
            tile[tack.thread_id()] = x[i]
            tack.barrier()
            own[0] += tile[3 - tack.thread_id()] + t
            x[i] = own[0]
        tack.atomic_add(sums, 0, 100)
        for k in range(3):
            t = x[k]
            own = tack.local_array(tack.i32, 1)
            own[0] += t
            sums[k] += own[0]

    x, sums = tack.arange(1, 9), tack.zeros(3, tack.i32)
    stages(x, sums)
    assert x.numpy().tolist() == [5, 4, 3, 2, 9, 8, 7, 6]
    assert sums.numpy().tolist() == [105, 4, 3]


def test_debug_mode_finds_races_within_a_loop_and_not_between_loops():
    @tack.kernel
    def shuffle(picks, x):
        for t in tack.serial(range(len(picks))):
            for i in range(picks.shape[1]):
                x[picks[t, i]] = 10 * t + i + 1

    tack.set_debug(True)
    assert_like_python(shuffle, np.int32([[0, 1, 2], [2, 0, 1]]), np.zeros(3, np.int32))
    with pytest.raises(RuntimeError, match=r"(?s)x\[2\].*iteration 0 writes.*iteration 2 writes"):
        shuffle(np.int32([[0, 1, 2], [2, 0, 2]]), np.zeros(3, np.int32))


def test_a_race_in_a_later_loop_is_refused():
    assert_refused("pass", "x[j - 1]", "tack.serial", after="for j in range(1, n): x[j] = x[j - 1]")


def test_triangles_that_do_not_meet_are_no_race():
    @tack.kernel
    def mirror(a):
        for i in range(len(a)):
            for j in range(i):
                a[j, i] = a[i, j] + a[i, i]
        for i in range(len(a)):
            a[i, i] = a[i, :i].sum() + a[:i, i].sum()

    assert_like_python(mirror, integers((19, 19)))


def test_the_advice_for_prange_works():
    numba_like = type("prange", (), {})

    @tack.kernel
    def pasted(x):
        for i in numba_like(len(x)):
            x[i] = 1

    assert "write `range`" in refusal(pasted, tack.zeros(2)).message


def test_arrays_can_be_swapped_at_each_step(backend):
    @tack.kernel
    def leapfrog(old, u, new, last, steps):
        for _ in tack.serial(range(steps)):
            for i in range(1, len(u) - 1):
                new[i] = u[i - 1] + u[i + 1] - old[i]
            old, u, new = u, new, old
        for i in range(len(u)):
            last[i] = u[i]
        u[0] = -7

    for steps in range(5):
        assert_like_python(leapfrog, *(integers(seed=k) for k in range(4)), steps)


# The place of an extreme


@tack.kernel
def places(x):
    low, high = (np.inf, -1), (-np.inf, -1)
    first, at_first, last, at_last = 99.0, -1, 99.0, (-1, -1)
    for i in range(len(x)):
        low = min(low, (x[i, 0], i))
        high = max((x[i, 0], i), high)
        for j in range(x.shape[1]):
            if j != 1 and x[i, j] < first:
                first = x[i, j]
                at_first = 10 * i + j
            if last >= x[i, j]:
                last, at_last = x[i, j], (i, j)
    return low, high, first, at_first, last, at_last


@pytest.mark.parametrize("rows", [0, 1, 37, 20_000])
def test_the_place_of_an_extreme_is_that_of_a_sequential_loop(backend, rows):
    x = integers((rows, 3), 0, 4, np.float32)
    x[rows // 2 :: 7, 2] = np.nan
    assert places(tack.array(x)) == places.__wrapped__(x)


@SOME_BACKENDS
def test_an_extreme_can_bring_a_vector_with_it(backend):
    @tack.kernel
    def nearest(points, to):
        best, point = np.inf, [0.0, 0.0]
        for i in range(len(points)):
            distance = np.linalg.norm(points[i] - to)
            if distance < best:
                best, point = distance, points[i]
        return point

    points = floats((99, 2))
    wanted = points[np.argmin(((points - [1, 0.5]) ** 2).sum(axis=1))]
    assert nearest(tack.array(points), (1.0, 0.5)) == tuple(wanted)


def test_the_running_extreme_cannot_be_read():
    body = "if x[i] < t:\n    t, at = x[i], i\nout[i] = t"
    assert_refused(body, "t", "being reduced", before="t, at = 0.0, 0")


@pytest.mark.parametrize(
    ("body", "surroundings", "span", "words"),
    [
        ("x[1:-1] = x[2:] + x[:-2]", {}, "x[1:-1]", "tack.serial"),
        ("x[i] -= out[:i] @ x[:i]", {}, "out[:i] @ x[:i]", "tack.serial"),
        ("for j in range(i + 1, n): x[i] -= x[j]", {}, "x[j]", "tack.serial"),
        ("for j in range(n):\n    if x[j] < 2: x[j] = x[j] ** 2 + 1", {}, "x[j]", "tack.serial"),
        ("if x[i] > out[0]: out[0] = x[i]", {}, "out[0]", "in locals"),
        (
            "t[0] = 1",
            {"before": "t = tack.local_array(tack.f32, 4)", "after": "for j in x: print(t[0])"},
            "for j in x: print(t[0])",
            "np.zeros",
        ),
    ],
)
def test_what_only_a_sequential_loop_could_mean_is_refused(body, surroundings, span, words):
    assert_refused(body, span, words, **surroundings)
