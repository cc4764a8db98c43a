"""Reductions and scans over ranges and runs, against NumPy on each range by itself."""

import itertools
import math

import numpy as np
import pytest

import tack
from tack.algorithms import reduce_by_key, segment_reduce, segment_scan, segments, unique
from tack.arrays import ConstantArray, CountingArray
from tests.algorithms.samples import around, assert_same_bits, awkward, every_scalar, floats
from tests.arrays.samples import assert_holds, values_of

pytestmark = pytest.mark.usefixtures("backend")

UFUNCS = {"sum": np.add, "min": np.minimum, "max": np.maximum}
BLOCK, DIRECT = int(segments._CHUNK), int(segments._LONGEST_DIRECT)
LENGTHS = around(BLOCK, segments._CPU_RUN, DIRECT, segments._GPU_RUN)


def offsets_of(lengths):
    return np.cumsum([0, *lengths], dtype=np.int32)


def type_and_empty_result(host, op):
    if op == "sum":
        return host.dtype if host.itemsize >= 4 else np.dtype(np.int32), 0
    if host.dtype.kind == "f":
        return host.dtype, np.nan
    return host.dtype, np.iinfo(host.dtype).max if op == "min" else np.iinfo(host.dtype).min


def scans_of(host, offsets, op):
    """Each range's results for none of its values, for one, and so on up to all."""
    dtype, nothing = type_and_empty_result(host, op)
    start = np.full((1, *host.shape[1:]), nothing, dtype)
    return [
        np.concatenate([start, UFUNCS[op].accumulate(host[a:b], dtype=dtype)])
        for a, b in itertools.pairwise(offsets)
    ]


def check(host, offsets, op, values=None):
    values, scans = tack.array(host) if values is None else values, scans_of(host, offsets, op)
    assert_holds(segment_reduce(values, offsets, op), [scan[-1] for scan in scans])
    for exclusive, part in (False, slice(1, None)), (True, slice(-1)):
        expected = np.concatenate([scan[part] for scan in scans])
        assert_holds(segment_scan(values, offsets, op, exclusive=exclusive), expected)


@every_scalar
def test_every_type(scalar):
    offsets = offsets_of([0, 3, 0, 0, 300, 1, 40, 2, 2, 0])
    host = awkward(scalar, offsets[-1])
    check(host, offsets, "min" if scalar.is_signed else "max")
    if scalar.is_float:  # Whole numbers sum exactly in any order.
        host = np.round(values_of(scalar, len(host)) * 100)
    check(host, offsets, "sum")


@pytest.mark.parametrize("op", UFUNCS)
def test_lengths_at_the_boundaries_in_any_alignment(op):
    rng = np.random.default_rng(0)
    for _ in range(3):
        offsets = offsets_of(rng.permutation([*LENGTHS, *around(BLOCK * DIRECT), 0, 0]))
        check(values_of(tack.i32, offsets[-1]), offsets, op)


@pytest.mark.quick
def test_one_range_that_holds_nearly_everything():
    for length in BLOCK * DIRECT + BLOCK, BLOCK**2 * (DIRECT + 1):
        offsets = offsets_of([5, length, 0, 2])
        check(values_of(tack.i32, offsets[-1]), offsets, "sum")


@floats
def test_long_float_sums_stay_accurate(scalar):
    host = np.abs(values_of(scalar, 300_000))
    found = segment_reduce(host, [7, len(host)])[0]
    assert found == pytest.approx(math.fsum(host[7:].tolist()), rel=8 * float(np.finfo(scalar).eps))


def test_nan_and_infinity_stay_in_their_range():
    host, offsets = np.ones(900, np.float32), offsets_of([300, 300, 300])
    host[[299, 600]] = np.nan, -np.inf
    for op in UFUNCS:
        check(host, offsets, op)


def test_vectors_computed_arrays_and_in_place():
    host, offsets = values_of(tack.i32, (500, 2)), offsets_of([200, 0, 300])
    check(host, offsets, "max", tack.array(host, tack.vec2(tack.i32)))
    threes = segment_reduce(ConstantArray(100, 3, tack.u8), CountingArray(11, 0, 10, dtype=tack.u8))
    assert_holds(threes, [30] * 10, np.int32)
    values = tack.array(np.ones(5000, np.int32))
    segment_scan(values, [0, 4000, 5000], exclusive=True, out=values)
    assert_holds(values, [*range(4000), *range(1000)], np.int32)


def test_no_values_and_no_ranges():
    nothing = np.int32([])
    assert_holds(segment_reduce(nothing, [0]), nothing)
    assert_holds(segment_reduce(nothing, [0, 0]), [0], np.int32)
    assert_holds(segment_scan(nothing, [0]), nothing)
    for result in (*unique(nothing), *reduce_by_key(nothing, nothing)):
        assert_holds(result, nothing)


@every_scalar
def test_unique(scalar):
    for size in 1, 2, 5000:
        host = np.sort(awkward(scalar, size), kind="stable")
        _, first, counts = np.unique(host, return_index=True, return_counts=True)
        keys, found = unique(host)
        assert_same_bits(keys, host[first])
        assert_holds(found, counts, np.int32)


@pytest.mark.parametrize("op", UFUNCS)
def test_reduce_by_key(op):
    host = np.sort(np.random.default_rng(0).geometric(0.1, 5000).astype(np.int32))
    values, (expected, first) = values_of(tack.i32, 5000), np.unique(host, return_index=True)
    keys, reduced = reduce_by_key(host, values, op)
    assert_holds(keys, expected)
    assert_holds(reduced, UFUNCS[op].reduceat(values, first, dtype=np.int32))
