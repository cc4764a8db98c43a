"""Scatters, hash sets and disjoint sets, against NumPy and SciPy."""

import numpy as np
import pytest

import tack
from tack.algorithms import HashSet, UnionFind, append, scatter


@tack.func
def repeat_and_pick(i, counts, copies, odd):
    for k in range(counts[i]):
        append(copies, (i, k))
    if counts[i] % 2:
        append(odd, i / 2)


@pytest.mark.parametrize("size", [0, 1, 257, 300_001])
def test_a_scatter_keeps_the_order_of_the_items(backend, size):
    counts = np.random.default_rng(size).integers(0, 4, size, "i4")
    counts[size // 3 : size // 2] = 0
    copies, odd = scatter(repeat_and_pick, size, [tack.vec2(tack.i32), "f4"], tack.array(counts))
    items = np.repeat(np.arange(size), counts)
    turns = np.arange(len(items)) - np.repeat(counts.cumsum() - counts, counts)
    np.testing.assert_array_equal(copies.numpy(), np.c_[items, turns])
    np.testing.assert_array_equal(odd.numpy(), np.flatnonzero(counts % 2) / 2)


def test_a_scatter_checks_a_user_s_indices():
    with pytest.raises(IndexError):
        scatter(repeat_and_pick, 4, [tack.vec2(tack.i32), "f4"], tack.array([1, 2, 3]))


@tack.kernel
def look_up(known, keys, numbers):
    for i in range(len(keys)):
        numbers[i] = known.find(keys[i])


@pytest.mark.parametrize("width", [1, 3])
def test_a_hash_set_numbers_keys_by_their_first_places(backend, width):
    every = np.random.default_rng(width).integers(-9, 9, (3000, width), "i4") << 20
    type = tack.i32 if width == 1 else tack.vec3(tack.i32)
    keys = tack.array(every.ravel() if width == 1 else every, type)
    first = {key: n for n, key in enumerate(dict.fromkeys(map(tuple, every[:30])))}
    known, numbers = HashSet(keys[:30]), tack.empty(len(keys), tack.i32)
    look_up(known, keys, numbers)
    assert numbers.numpy().tolist() == [first.get(key, -1) for key in map(tuple, every)]
    assert known.numbers.numpy().tolist() == numbers.numpy()[:30].tolist()
    assert [*map(tuple, every[known.firsts.numpy()])] == [*first]
    with pytest.raises(ValueError, match="keys must hold integers"):
        HashSet([0.5])


@tack.kernel
def join_all(pairs, sets):
    for i in range(len(pairs)):
        sets.join(pairs[i, 0], pairs[i, 1])


def test_disjoint_sets_are_a_graph_s_components(backend):
    sparse = pytest.importorskip("scipy.sparse")
    pairs, sets = np.random.default_rng(0).integers(0, 5000, (3000, 2), "i4"), UnionFind(5000)
    join_all(tack.array(pairs), sets)
    graph = sparse.coo_array((np.ones(len(pairs)), pairs.T), shape=(5000, 5000))
    labels = sparse.csgraph.connected_components(graph, directed=False)[1]
    np.testing.assert_array_equal(sets.roots(), np.unique(labels, return_index=True)[1][labels])
    with pytest.raises(IndexError):
        join_all(tack.array([[0, 5000]]), sets)
