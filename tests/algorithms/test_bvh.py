"""The bounding volume hierarchy, against trying every box."""

import numpy as np
import pytest

import tack
from tack.algorithms import BVH


@tack.kernel(lanes=1)
def search(tree, queries, limit, visits):
    for kind, i in tack.ndindex(3, len(queries)):
        (a, b), cursor = queries[i], tree.start()
        while True:
            if kind == 0:
                item, cursor = tree.next_containing(cursor, a)
            elif kind == 1:
                item, cursor = tree.next_overlapping(cursor, min(a, b), max(a, b))
            else:
                item, cursor = tree.next_hit(cursor, a, b - a, limit)
            if item < 0:
                break
            visits[kind, i, item] += 1


def visits_of(tree, queries, count, limit=1.0):
    visits = tack.zeros((3, len(queries), count), tack.i32)
    search(tree, tack.array(queries, tack.mat(2, 3)), limit, visits)
    return visits.numpy()


def brute_force(lower, upper, queries):
    """Segments are tested by separating axes, which is exact for these small integers."""
    a, b = queries[:, :1], queries[:, 1:]
    contains = ((lower <= a) & (a <= upper)).all(axis=-1)
    overlaps = ((lower <= np.maximum(a, b)) & (np.minimum(a, b) <= upper)).all(axis=-1)
    axes = np.cross((b - a)[..., None, :], np.eye(3))
    gaps = abs((axes * (a + b - lower - upper)[..., None, :]).sum(axis=-1))
    is_on_line = (gaps <= (abs(axes) * (upper - lower)[:, None]).sum(axis=-1)).all(axis=-1)
    return np.array([contains, overlaps, overlaps & is_on_line]) & (lower <= upper).all(axis=-1)


@pytest.mark.parametrize(("exact", "are_points"), [(True, False), (False, True)])
def test_searches_agree_with_brute_force(backend, exact, are_points):
    """Integers make many ties, and directions that are powers of two round nothing."""
    rng = np.random.default_rng(0)
    starts, steps = rng.integers(0, 10, (200, 3)), rng.choice([-4, -1, 0, 2, 8], (200, 3))
    queries = np.float32([starts, starts + steps]).swapaxes(0, 1)
    for count in 0, 1, 9, 301:
        lower = np.float32(rng.integers(0, 10, (count, 3)))
        upper = lower + np.float32(0 if are_points else rng.integers(-1, 4, (count, 3)))
        lower[5::50, 1] = np.nan
        tree = BVH(lower if are_points else np.stack([lower, upper], axis=1), exact=exact)
        found, expected = visits_of(tree, queries, count), brute_force(lower, upper, queries)
        np.testing.assert_array_equal(found if exact else found * expected, expected)
    assert expected.any(axis=(1, 2)).all()
    assert found.max() == 1 and found.mean() < 0.15


@pytest.mark.parametrize("exact", [True, False])
def test_endless_rays_find_only_real_boxes(exact):
    tree = BVH([[[5, 0, 0], [6, 1, 0]], [[0, 0, 0], [np.inf, 1, 1]]], exact=exact)
    rays = [[[0, 0, 0], [1, 0, 0]], [[0, 0, 0], [0, 0, 0]], [[np.nan] * 3, [1, 0, 0]]]
    assert visits_of(tree, rays, 2, np.inf)[2].tolist() == [[1, 0], [0, 0], [0, 0]]


def test_other_shapes_are_refused():
    with pytest.raises(ValueError, match=r"items must have the shape .* not \(4, 2\)"):
        BVH(np.zeros((4, 2)))
