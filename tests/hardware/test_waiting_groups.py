"""Scans and sorts with more tiles than a GPU runs at once, so that groups wait for each other."""

import numpy as np
import pytest

import tack
from tack import algorithms

pytestmark = pytest.mark.usefixtures("gpu_backend")

LENGTHS = [2**21 - 1, 7_000_003]
REPEATS = 10


@pytest.mark.parametrize("dtype", ["u1", "i4", "u4"])
@pytest.mark.parametrize("length", LENGTHS)
def test_a_scan(length, dtype):
    limits = np.iinfo(dtype)
    host = np.random.default_rng(0).integers(limits.min, limits.max, length, dtype)
    values, expected = tack.array(host), np.cumsum(host, dtype=np.int64)
    for _ in range(REPEATS):
        scanned, total = algorithms.inclusive_scan(values)
        assert total == expected[-1]
        assert np.array_equal(scanned.numpy(), expected.astype(scanned.dtype.dtype))


KEYS = {
    "any": lambda rng, n: rng.integers(-(2**31), 2**31, n, np.int32),
    "few": lambda rng, n: rng.integers(3, size=n) << 40,
    "sorted": lambda rng, n: np.arange(n, dtype=np.uint32),
    "normal": lambda rng, n: rng.standard_normal(n, np.float32),
}


@pytest.mark.parametrize("kind", KEYS)
@pytest.mark.parametrize("length", LENGTHS)
def test_a_sort(length, kind):
    host = KEYS[kind](np.random.default_rng(0), length)
    keys, order = tack.array(host), np.argsort(host, kind="stable")
    assert np.array_equal(algorithms.sort(keys).numpy(), host[order])
    for _ in range(REPEATS):
        assert np.array_equal(algorithms.argsort(keys).numpy(), order)
