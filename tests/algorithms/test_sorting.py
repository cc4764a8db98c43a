"""Sorts and searches against NumPy's stable ones."""

import numpy as np
import pytest

import tack
from tack.algorithms import argsort, searchsorted, sort, sort_by_key
from tack.algorithms.sorting import _MAX_CHUNKS
from tack.algorithms.sorting import _SHORTEST_CHUNK as CHUNK
from tack.algorithms.tiles import TILE
from tack.arrays import Components, CountingArray, Strided
from tests.algorithms.samples import around, assert_same_bits, awkward, every_scalar
from tests.arrays.samples import assert_holds, values_of

pytestmark = pytest.mark.usefixtures("backend")


def check_pairs(host):
    order, keys = np.argsort(host, kind="stable"), tack.array(host)
    new_keys, new_values = sort_by_key(keys, np.arange(len(host), dtype=np.int32))
    assert_same_bits(new_keys, host[order])
    assert_holds(new_values, order, np.int32)
    assert_same_bits(keys, host)


@every_scalar
def test_every_type_sorts_stably_with_nan_last(scalar):
    host = awkward(scalar, 2 * TILE + 77)
    for keys in host, np.sort(host), np.sort(host)[::-1].copy(), np.full(300, host[0]):
        check_pairs(keys)


def test_sizes_at_the_boundaries():
    for size in around(TILE, CHUNK):
        check_pairs(values_of(tack.i32, size, size))


def test_chunks_that_have_grown(cpu_backend):
    check_pairs(values_of(tack.u16, CHUNK * _MAX_CHUNKS + 1))


@pytest.mark.quick
def test_any_number_of_passes_ends_in_the_output():
    for bits in 0, 8, 9, 16, 17, 24, 25:
        host = np.random.default_rng(bits).integers(2**bits, size=700, dtype=np.int32) - 100
        host[:2] = -100, 2**bits - 101
        keys = tack.array(host)
        assert_holds(argsort(keys), np.argsort(host, kind="stable"), np.int32)
        assert_holds(sort(keys), np.sort(host))
        assert sort(keys, out=keys) is keys
        assert_holds(keys, np.sort(host))


def test_out_may_be_wider_or_overlap():
    host = values_of(tack.i32, 500)
    wide, keys = tack.empty(500, tack.i64), tack.array(host)
    assert_holds(argsort(keys, out=wide), np.argsort(host, kind="stable"), np.int64)
    assert_holds(argsort(keys, out=keys), np.argsort(host, kind="stable"), np.int32)
    keys = tack.array(host)
    assert_holds(sort(keys[1:], out=keys[:-1]), np.sort(host[1:]))


def test_computed_keys_and_vector_values():
    host = values_of(tack.i16, 900)
    values = Components(CountingArray(900, dtype=tack.i32), CountingArray(900, 5, dtype=tack.i32))
    keys, moved = sort_by_key(Strided(tack.array(host), -1), values)
    order = np.argsort(host[::-1], kind="stable")
    assert_holds(keys, np.sort(host))
    assert_holds(moved, np.stack([order, order + 5], 1), np.int32)


@every_scalar
def test_searchsorted(scalar):
    wanted = awkward(scalar, 100, 7)
    for size in around(8, 300):
        table = np.sort(awkward(scalar, size, size))
        for side in "left", "right":
            expected = np.searchsorted(table, wanted, side)
            assert_holds(searchsorted(table, wanted, side=side), expected, np.int32)


def test_a_list_to_search_for_takes_the_tables_type():
    assert_holds(searchsorted(np.uint8([1, 5, 200]), [5, 255]), [1, 3], np.int32)
    assert_holds(searchsorted(np.float32([0.5, 1.5]), [1, 2]), [1, 2], np.int32)
    assert_holds(searchsorted(np.uint8([1, 5]), []), [], np.int32)
