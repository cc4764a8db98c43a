"""Atomics on each of the CPU's paths: combined in a gang, in a thread's copy, and one by one."""

import numpy as np
import pytest

import tack
from tests.support import cpu_threads

UPDATES = {
    "add": (tack.atomic_add, np.add),
    "min": (tack.atomic_min, np.minimum),
    "max": (tack.atomic_max, np.maximum),
    "or": (tack.atomic_or, np.bitwise_or),
    "xor": (tack.atomic_xor, np.bitwise_xor),
}


@tack.kernel
def scatter(update, keys, values, target):
    for i in range(len(keys)):
        if keys[i] >= 0:
            update(target, keys[i], values[i])


@pytest.mark.parametrize(
    ("name", "dtype"),
    [("add", "int32"), ("add", "float32"), ("add", "uint8"), ("min", "float64"), ("min", "int64"),
     ("max", "uint32"), ("or", "int16"), ("xor", "int32"), ("xor", "uint64")],
)  # fmt: skip
def test_small_and_large_targets_get_every_update(backend, name, dtype):
    if dtype not in [type.dtype for type in backend.supported_atomic_dtypes]:
        pytest.skip(f"{backend.name} does not have atomics on every type")
    update, oracle = UPDATES[name]
    generator = np.random.default_rng(1)
    # Many updates of few bins are copied for each thread. The others go straight to the target.
    for count, bins, used in (300_007, 5, 5), (300_007, 1_000_000, 3), (1003, 700, 700), (3, 1, 1):
        keys = generator.integers(-1, used, count)
        values = generator.integers(-9, 9, count).astype(dtype)
        expected = generator.integers(-3, 3, bins).astype(dtype)
        target = tack.array(expected)
        with cpu_threads(4):
            scatter(update, tack.array(keys), tack.array(values), target)
        oracle.at(expected, keys[keys >= 0], values[keys >= 0])
        np.testing.assert_array_equal(target.numpy(), expected)


@pytest.mark.quick
def test_combined_lanes_get_distinct_old_values(backend):
    @tack.kernel
    def reserve(keys, sizes, cursors, total, by_key, overall):
        for i in range(len(keys)):
            if sizes[i] != 2:
                by_key[i] = tack.atomic_add(cursors, keys[i], sizes[i])
                overall[i] = tack.atomic_add(total, 0, sizes[i])

    generator = np.random.default_rng(2)
    keys, sizes = generator.integers(0, 3, 200_003), generator.integers(1, 5, 200_003)
    by_key, overall = (tack.zeros(len(keys), tack.i32) for _ in range(2))
    counters = tack.zeros(3, tack.i32), tack.zeros(1, tack.i32)
    with cpu_threads(4):
        reserve(tack.array(keys), tack.array(sizes), *counters, by_key, overall)

    def assert_tiles(starts, chosen):
        order = np.argsort(starts.numpy()[chosen])
        lengths = sizes[chosen][order]
        np.testing.assert_array_equal(starts.numpy()[chosen][order], lengths.cumsum() - lengths)

    assert_tiles(overall, sizes != 2)
    for key in range(3):
        assert_tiles(by_key, (sizes != 2) & (keys == key))


def test_a_target_that_is_also_read_is_not_copied(backend):
    @tack.kernel
    def count_and_look(counts, view, seen):
        for i in range(len(seen)):
            tack.atomic_add(counts, i % 2, 1)
            seen[i] = view[i % 2]

    counts, seen = tack.zeros(2, tack.i32), tack.zeros(100_000, tack.i32)
    count_and_look(counts, counts, seen)
    assert counts.numpy().tolist() == [50_000, 50_000]
    assert seen.min() > 0


def test_a_copy_leaves_untouched_values_as_they_were(backend):
    target = tack.array(np.array([-0.0, np.nan, 1.0], np.float32))
    scatter(tack.atomic_add, tack.full(5000, 2, tack.i64), tack.ones(5000), target)
    assert target.numpy().tobytes() == np.array([-0.0, np.nan, 5001], np.float32).tobytes()


def test_only_blind_updates_are_planned_for_copies():
    @tack.kernel
    def blind(keys, counts):
        for i in range(len(keys)):
            tack.atomic_add(counts, keys[i], 1)

    @tack.kernel
    def looking(keys, counts):
        for i in range(len(keys)):
            keys[i] = tack.atomic_add(counts, keys[i], 1)

    arrays = tack.zeros(8, tack.i32), tack.zeros(8, tack.i32)
    assert "@malloc" in tack.inspect(blind, *arrays)
    assert "@malloc" not in tack.inspect(looking, *arrays)
