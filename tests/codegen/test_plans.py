"""The paths that the emitter picks for speed alone give the same results as the plain ones."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tack
from tack.codegen.llvm import streaming
from tests.support import cpu_lanes, cpu_threads, load


@pytest.mark.parametrize("element", [tack.f32, tack.u8, tack.vec3(tack.f64)])
def test_streaming_stores_at_every_alignment(monkeypatch, element):
    monkeypatch.setattr(streaming, "CACHE_BYTES", 2000)

    @tack.kernel(lanes=16)
    def double(x, out):
        for i in range(len(x)):
            out[i] = 2 * x[i]

    values = np.random.default_rng(1).integers(0, 100, (5003, *element.shape))
    x = tack.array(values, element)
    assert "movnt" in tack.inspect(double, x, x, mode="assembly", target="cpu:avx2")
    for start in range(17):
        out = tack.zeros(len(x) + 20, element)
        double(x, out[start:])
        np.testing.assert_array_equal(out[start : start + len(x)].numpy(), 2 * values)
        assert out.sum() == 2 * values.sum()


def test_an_array_that_is_read_is_not_streamed():
    @tack.kernel
    def increment(x):
        for i in range(len(x)):
            x[i] += 1

    assert "nontemporal" not in tack.inspect(increment, tack.zeros(4))


@pytest.mark.quick
def test_several_gangs_at_a_time_with_every_remainder():
    @tack.kernel
    def powers(x, n, out):
        total = 0
        for i in range(len(x)):
            power = 1.0
            for _ in range(n):
                power *= x[i]
            out[i] = power
            total += int(power)
        return total

    with cpu_lanes(None):
        assert "gangs at a time" in tack.inspect(powers, tack.zeros(1), 1, tack.zeros(1))
        for size in range(140):
            x, out = np.arange(size, dtype=np.float32), np.zeros(size + 1, np.float32)
            assert powers(x, 3, out) == sum(k**3 for k in range(size))
            assert out.tolist() == [*(k**3 for k in range(size)), 0]


@pytest.mark.parametrize(
    "test",
    [
        "a < j < b",
        "j == a or j >= b",
        "not (j != a and 2 * j <= b)",
        "b - j > a if a > 3 else j - 9 != b",
        "j + big < big + a",
        "-j - big <= a",
    ],
)
def test_conditions_on_indices_at_every_edge(backend, test):
    program = load(f"""
        def decide(j, a, b, big):
            return {test}

        helper = tack.func(decide)

        @tack.kernel
        def mark(a, b, big, out):
            for j in range(len(out)):
                if helper(j, a, b, big):
                    out[j] = 1
                else:
                    out[j] += 2
    """)
    # The sums with `big` wrap around in the middle of a gang.
    big = np.int64(2**63 - 21)
    for a, b in (0, 70), (3, 16), (7, 33), (8, 8), (15, 47), (31, 64):
        out = tack.zeros(70, tack.i32)
        program.mark(a, b, big, out)
        with np.errstate(over="ignore"):
            expected = [1 if program.decide(np.int64(j), a, b, big) else 2 for j in range(70)]
        assert out.numpy().tolist() == expected


@pytest.mark.parametrize("dtype", ["int16", "uint32", "int32", "int64", "uint64"])
def test_division_on_either_side_of_each_fast_path(backend, dtype):
    @tack.kernel
    def divide(a, b, out):
        for i in range(len(a)):
            out[i] = [a[i] // b[i], a[i] % b[i], a[i] // 7, a[i] % 7]

    info, generator = np.iinfo(dtype), np.random.default_rng(3)
    runs = []
    # Each run is longer than a gang, so that all of some gang's lanes are alike.
    for low, high in (0, 9), (-9, 9), (2**31 - 9, 2**31), (-(2**31), 9 - 2**31), (2**31, 2**32):
        low, high = (min(max(x, info.min), info.max) for x in (low, high))
        runs.append(generator.integers(low, high, 40, dtype, endpoint=True))
    runs.append(generator.integers(info.min, info.max, 40, dtype, endpoint=True))
    runs.append(np.full(40, 10, dtype))
    a = np.concatenate([x for x in runs for _ in runs])
    b = np.concatenate([y for _ in runs for y in runs])
    out = tack.empty(len(a), tack.vec4(dtype))
    divide(tack.array(a), tack.array(b), out)
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(out.numpy(), np.stack([a // b, a % b, a // 7, a % 7], 1))


@pytest.mark.parametrize("width", [1, 7, 8, 29, 64])
def test_wrapped_and_clamped_neighbours(backend, width):
    @tack.kernel
    def neighbours(u, out):
        n, m = u.shape
        for i, j in tack.ndindex(n, m):
            wrapped = u[(i + 1) % n, (j - 1) % m] + 3 * u[i, (j + 2) % m]
            out[i, j] = wrapped + 5 * u[i, max(j - 1, 0)] + 7 * u[i, min(j + 1, m - 1)]

    u = np.random.default_rng(4).integers(0, 99, (5, width, 2), dtype=np.int32)
    out = tack.empty((5, width), tack.vec2(tack.i32))
    neighbours(tack.array(u, out.dtype), out)
    padded = np.pad(u, [(0, 0), (1, 1), (0, 0)], "edge")
    wrapped = np.roll(u, (-1, 1), (0, 1)) + 3 * np.roll(u, -2, 1)
    np.testing.assert_array_equal(out.numpy(), wrapped + 5 * padded[:, :-2] + 7 * padded[:, 2:])


def row_sums(starts, values, out):
    for i in range(len(out)):
        total = 0
        for k in range(starts[i], starts[i + 1]):
            total += values[k]
        out[i] = total


@pytest.mark.parametrize(
    "starts",
    [
        *([0, 0, 3, 3, 9], [0, 4, 2, 9], [99, 99, 50, -70], [-9, -2, 3], [9, 9]),
        *([0, 10], [-10, 2], [0, 2**62], [-(2**62), 2**62 - 1], [12, 13]),
    ],
    ids=str,
)
def test_a_row_that_is_tested_at_its_ends_gives_python_s_answer(backend, starts):
    values, expected = [2**k for k in range(9)], [0] * (len(starts) - 1)
    arguments = tack.array(starts, tack.i64), tack.array(values), tack.array(expected)
    try:
        row_sums(starts, values, expected)
    except IndexError:
        with pytest.raises(IndexError, match=r"values\[k\]"):
            ROW_SUMS(*arguments)
    else:
        ROW_SUMS(*arguments)
        assert arguments[-1].numpy().tolist() == expected


ROW_SUMS = tack.kernel(row_sums)


def test_a_sparse_row_s_steps_test_nothing():
    arguments = np.zeros(2, int), np.zeros(2, int), np.zeros(1, int)
    steps = tack.inspect(ROW_SUMS, *arguments, mode="ir").partition("= loop")[2]
    assert "load @values" in steps and "report" not in steps


@pytest.mark.parametrize("lanes", [None, 4, 16])
def test_rows_of_every_short_length_in_a_transposed_array(lanes):
    @tack.kernel(lanes=lanes)
    def add_transposed(x, y):
        for i, j in tack.ndindex(x.shape[1], x.shape[0]):
            if x[j, i] % 5:
                y[j, i + 1] += x[j, i]

    for length in range(40):
        x, y = np.arange(3 * length).reshape(length, 3), np.ones((length + 1, 5), int)
        expected = y.copy()
        expected[:-1, 1:4] += x * (x % 5 > 0)
        add_transposed(x, y)
        np.testing.assert_array_equal(y, expected)


@pytest.mark.parametrize("bins", [7, 300_000], ids=["copies", "no copies"])
@pytest.mark.parametrize("threads", [1, 2, 64])
def test_updates_are_kept_whether_or_not_they_need_a_lock(threads, bins):
    keys = np.random.default_rng(0).integers(7, size=600_000) * (bins // 7)
    counts, highest = np.zeros(bins, int), np.zeros(7, int)
    with cpu_threads(threads):
        tally(keys, counts, highest)
    np.testing.assert_array_equal(counts, np.bincount(keys, minlength=bins))
    np.testing.assert_array_equal(
        highest, [np.flatnonzero(keys == k * (bins // 7))[-1] for k in range(7)]
    )


@tack.kernel
def tally(keys, counts, highest):
    for i in range(len(keys)):
        counts[keys[i]] += 1
        k = keys[i] // (len(counts) // 7)
        highest[k] = max(highest[k], i)


def test_updates_are_kept_between_launches_that_each_run_alone():
    @tack.kernel
    def by_update(keys, counts):
        for i in range(len(keys)):
            counts[keys[i]] += 1

    @tack.kernel
    def by_atomic(keys, counts):
        for i in range(len(keys)):
            tack.atomic_add(counts, keys[i], 1)

    keys, counts = np.zeros(50_000, int), np.zeros(300_000, int)
    with cpu_threads(1), ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda count: count(keys, counts), [*[by_update] * 3, by_atomic] * 50))
    assert counts[0] == 200 * len(keys)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("lanes", [None, 4, 16])
def test_rows_that_are_loaded_in_runs_are_summed_in_order(lanes, dtype):
    @tack.kernel(lanes=lanes)
    def running_sums(x, signs, out):
        for i in range(len(x)):
            total = x.dtype(0)
            for j in range(1, x.shape[1] if i % 37 else 0):
                total += -x[i, j] if signs[i, j - 1] else x[i, j]
            for j in range(x.shape[1]):
                total += x[i, j] if signs[i, j] else -x[i, j]
                out[i, j] = total

    rng = np.random.default_rng(0)
    for width in range(1, 11):
        x, signs = rng.random((75, width), dtype), rng.integers(2, size=(75, width), dtype="i4")
        running_sums(x, signs, out := np.empty_like(x))
        early = np.where(signs[:, :-1], -x[:, 1:], x[:, 1:]) * (np.arange(75) % 37 > 0)[:, None]
        steps = np.c_[early, np.where(signs, x, -x)]
        np.testing.assert_array_equal(out, steps.cumsum(axis=1, dtype=dtype)[:, width - 1 :])


def test_two_versions_that_are_timed_run_each_iteration_once():
    @tack.kernel
    def advance(p, ids):
        for i in range(len(p)):
            p[i, 0] += (p[i, 1] * p[i, 2] - p[i, 1] / 4) / 2 * ids[ids[i]]

    with cpu_lanes(None):
        assert "if that is timed quicker" in tack.inspect(advance, np.ones((1, 3)), np.ones(1, int))
        for size in 1, 17, 8192, 100_003:
            p, ids = np.tile([0.0, 4, 1.25], (size, 1)), np.arange(size)
            for _ in range(60):
                advance(p, ids)
            np.testing.assert_array_equal(p[:, 0], 120 * ids)
