"""Where on the input a decimated mesh's points and triangles take their values from."""

from __future__ import annotations

from typing import Any

from tack import Array, constant, empty, func, kernel, vec3
from tack.arrays.computed import AnyArray
from tack.dataset.decimation.surface import Points
from tack.dataset.output.origins import PointOrigins
from tack.dataset.topology.ragged import CSR
from tack.dataset.views.vectors import inverse_power
from tack.lang.types import i64

_MAX_LOOKS = constant(256)
"""How many of the triangles at one point a step of a walk looks at."""


class TriangleInterpolation(PointOrigins):
    """Points in triangles of the input. Each has the global id of the input's point in `ids`."""

    def __init__(self, corners: Array, weights: Array, ids: Array) -> None:
        self.corners, self.weights, self.ids = corners, weights, ids

    @func
    def __len__(self) -> int:
        return len(self.ids)

    @func
    def interpolate(self, p: int, source: Any, context: Any) -> Any:
        """The first corner is the nearest, and gives integers their value."""
        value = first = source(self.corners[p][0], context)
        if source.dtype.scalar.is_float:
            for j in (1, 2):
                weight = source.dtype.scalar(self.weights[p][j])
                if weight > 0:
                    value += weight * (source(self.corners[p][j], context) - first)
        return value

    @func
    def global_id(self, p: int, ids: AnyArray) -> Any:
        return ids[self.ids[p]]


def point_sources(
    points: Points, positions: Array, triangles: Array, links: CSR
) -> TriangleInterpolation:
    """For each point, the nearest place on the input's triangles."""
    count, device = len(points.ids), positions.device
    corners, weights = (empty(count, each.dtype, device=device) for each in (triangles, positions))
    _locate_points(points, positions, triangles, links, corners, weights)
    return TriangleInterpolation(corners, weights, points.ids)


def move_to_middles(
    parents: Array, new: Array, points: Points, positions: Array, triangles: Array, links: CSR
) -> None:
    """Replace each new triangle's parent with the input's triangle nearest to its middle."""
    _locate_middles(parents, new, points.positions, positions, triangles, links)


@func
def _nearest_in(corners: Any, positions: Array, x: Any) -> tuple[Any, Any]:
    """The squared distance to a triangle, and the corners' weights at its nearest place."""
    a, b, c = (positions[corners[j]] - x for j in range(3))
    normal = (b - a).cross(c - a)
    normal *= inverse_power(abs(normal).sum())
    weights: Any = vec3(b.cross(c).dot(normal), c.cross(a).dot(normal), a.cross(b).dot(normal))
    if weights.min() >= 0 and weights.sum() > 0:
        return a.dot(normal) ** 2 / normal.dot(normal), weights / weights.sum()
    least, weights = a.dot(a), positions.dtype.scalar(vec3(1.0, 0.0, 0.0))
    for j, (start, stop) in enumerate(((a, b), (b, c), (c, a))):
        along = stop - start
        t = min(max(-start.dot(along) / along.dot(along), 0), 1)
        distance = (start + t * along).dot(start + t * along)
        if distance < least:
            least = distance
            weights = [1 - t if k == j else t if k == (j + 1) % 3 else 0 * t for k in range(3)]
    return least, weights


@func
def _heaviest(weights: Any) -> int:
    return 0 if weights.x == weights.max() else 1 if weights.y >= weights.z else 2


@func
def _walk(start: int, x: Any, positions: Array, triangles: Array, links: CSR) -> tuple[int, Any]:
    """Step to nearer triangles while there are any. Unlike a search, that stays on one sheet."""
    best, last = i64(start), i64(-1)
    least, weights = _nearest_in(triangles[best], positions, x)
    while best != last and not weights.min() > 0:
        last, pivot = best, triangles[best][_heaviest(weights)]
        for k in range(min(links.count(pivot), _MAX_LOOKS)):
            distance, found = _nearest_in(triangles[links.item(pivot, k)], positions, x)
            if distance < least:
                best, least, weights = i64(links.item(pivot, k)), distance, found
    return best, weights


@kernel(lanes=1)
def _locate_points(
    points: Points, positions: Array, triangles: Array, links: CSR, corners: Array, out: Array
) -> None:
    for p in range(len(out)):
        id, x = points.ids[p], points.positions[p]
        corners[p], out[p] = [id, id, id], [1, 0, 0]
        if links.count(id) and abs(x - positions[id]).sum() > 0:
            t, weights = _walk(links.item(id, 0), x, positions, triangles, links)
            first = _heaviest(weights)
            corners[p] = [triangles[t][(first + j) % 3] for j in range(3)]
            out[p] = [weights[(first + j) % 3] for j in range(3)]


@kernel(lanes=1)
def _locate_middles(
    parents: Array, new: Array, moved: Array, positions: Array, triangles: Array, links: CSR
) -> None:
    for t in range(len(new)):
        a, b, c = (moved[new[t][j]] for j in range(3))
        parents[t] = _walk(parents[t], a + (b - a + (c - a)) / 3, positions, triangles, links)[0]
