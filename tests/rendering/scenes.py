"""Meshes to draw, and a ray caster in NumPy that says what a camera should see of them."""

import matplotlib
import numpy as np
import pytest

import tack.dataset as td
from tack.rendering import Camera

SIZE = (66, 47)
"""Neither side is a whole number of tiles."""

OUTSIDE = Camera((3, -4, 2), (0, 0, 0), (0, 0, 1))

RAMP = matplotlib.colors.ListedColormap([(0.8 * k / 255, 0.8, 0) for k in range(256)])
"""Whatever the light, red over green is the level, once the highlight in blue is taken out."""

portable = pytest.mark.backends("cpu-auto", "opencl", "cuda", "metal")
"""Forcing the CPU's lanes would compile every kernel again."""


def levels(image):
    red, green, blue = np.moveaxis(image.numpy()[..., :3].astype(float) ** 2, -1, 0)
    return np.sqrt(np.maximum(red - blue, 0) / np.maximum(green - blue, 1))


def difference(first, second):
    """The most that any channel of each pixel differs by."""
    return np.abs(first.numpy().astype(int) - second.numpy()).max(axis=-1)


def assert_same(first, second):
    np.testing.assert_array_equal(first.numpy(), second.numpy())
    np.testing.assert_array_equal(first.depth, second.depth)


def mesh(points, triangles, dtype=np.float32):
    ids = np.asarray(triangles, np.int32).reshape(-1)
    count = len(ids) // 3
    cells = td.UnstructuredTopology(np.full(count, 5), np.arange(count + 1) * 3, ids)
    return td.DataSet(cells, np.asarray(points, dtype).reshape(-1, 3))


def soup(corners, dtype=np.float32):
    """Triangles that share no points."""
    return mesh(corners, np.arange(np.size(corners) // 3), dtype)


def wall(z, lower=-999, upper=999):
    """A rectangle at one z, between two corners in x and y."""
    (left, top), (right, bottom) = np.broadcast_to(lower, 2), np.broadcast_to(upper, 2)
    return mesh([[x, y, z] for y in (top, bottom) for x in (left, right)], sheet(2, 2))


def segments(ends):
    count = len(ends)
    lines = td.UnstructuredTopology(np.full(count, 3), np.arange(count + 1) * 2, range(2 * count))
    return td.DataSet(lines, np.float32(ends).reshape(-1, 3))


def sheet(rows, columns):
    """The triangles between the points of a grid."""
    first = np.arange(rows * columns).reshape(rows, columns)[:-1, :-1].reshape(-1, 1)
    return (first + np.array([0, 1, columns + 1, 0, columns + 1, columns])).reshape(-1, 3)


def sphere(steps):
    """The points and triangles of a closed unit sphere, whose poles have triangles of no area."""
    tilt, turn = np.mgrid[0 : np.pi : (steps + 1) * 1j, 0 : 2 * np.pi : (2 * steps + 1) * 1j]
    points = np.stack([np.sin(tilt) * np.cos(turn), np.sin(tilt) * np.sin(turn), np.cos(tilt)], -1)
    ids = np.arange(tilt.size).reshape(tilt.shape)
    ids[:, -1] = ids[:, 0]
    ids[0], ids[-1] = ids[0, 0], ids[-1, 0]
    return points.reshape(-1, 3), ids.reshape(-1)[sheet(*tilt.shape)]


def pixel_camera(size=SIZE, parallel=False):
    """Sees the point `(x, y, 0)` at x pixels from the picture's left and y from its top."""
    x, y = np.divide(size, 2)
    return Camera((x, y, -y / np.tan(np.radians(15))), (x, y, 0), (0, -1, 0), parallel=parallel)


def rays(camera, size=SIZE, within=(0.5, 0.5)):
    """A direction through each pixel, which advances by one along the line of sight."""
    ahead = np.subtract(camera.look_at, camera.position)
    ahead /= np.linalg.norm(ahead)
    right = np.cross(ahead, camera.up)
    right /= np.linalg.norm(right)
    step = 2 * np.tan(np.radians(camera.fov) / 2) / size[1]
    y, x = np.mgrid[: size[1], : size[0]][..., None]
    x, y = x + within[0] - size[0] / 2, y + within[1] - size[1] / 2
    return ahead + step * (x * right - y * np.cross(right, ahead))


def cast(data, camera, size=SIZE):
    """Each pixel's depth and nearest triangle, or infinity and -1, and whether it has no edge."""
    places = [(0.5, 0.5), (0, 0), (0, 1), (1, 0), (1, 1)]
    directions = np.array([rays(camera, size, within) for within in places])
    depth, seen = np.full(directions.shape[:3], np.inf), np.full(directions.shape[:3], -1)
    plain = np.ones(size[::-1], bool)
    for t, corners in enumerate(data.positions()[data.triangles()] - np.array(camera.position)):
        # A ray meets the triangle if it is a sum of positive multiples of the corners.
        parts = directions @ np.linalg.inv(corners)
        hits = (parts >= 0).all(-1)
        distance = np.where(hits, 1 / parts.sum(-1), np.inf)
        seen[distance < depth] = t
        depth = np.minimum(depth, distance)
        plain &= hits.all(0) | (parts < 0).all(0).any(-1)
    return depth[0], seen[0], plain & (seen == seen[0]).all(0)


def coverage(image):
    """How much of each pixel a black surface, seen face on, takes from the white background."""
    return 1 - image.numpy()[..., 0] / 255
