"""The shapes' case tables, as one object that a kernel over any mesh can read."""

from __future__ import annotations

import functools
from typing import Any, NamedTuple

import numpy as np

from tack import Array, Device, array, device_class, func, vec
from tack.arrays.computed import AnyArray
from tack.dataset.fields.spaces import HasMesh, mesh_of
from tack.dataset.shapes import SHAPES, Shape
from tack.dataset.shapes.basis import slopes_in_middle
from tack.dataset.shapes.cutting import contour_triangles, crossed_edges
from tack.dataset.shapes.reference import sides_of
from tack.dataset.topology.base import Topology
from tack.dataset.views.mesh import Mesh
from tack.dataset.views.polygons import is_concave_quad
from tack.dataset.views.vectors import handedness
from tack.lang.intrinsics import prefetch
from tack.lang.types import f32, i32, u8


@device_class
class ShapeTables:
    """How a level crosses the solids of a mesh that have a fixed shape, whichever shape that is.

    A *case* says which of a cell's corners have reached the level. Its *crossings* are the edges
    with one such end. The two cells at a face cut it alike, so surfaces are watertight.

    Args:
        data: The dataset whose cells a kernel will ask about.

    >>> import tack.dataset as td
    >>> from tack.dataset import toolkit as tk
    >>> @tack.kernel
    ... def count_triangles(tables, corners):
    ...     total = 0
    ...     for c in range(1):
    ...         total += tables.num_triangles(tables.case(c, corners))
    ...     return total
    >>> count_triangles(tk.ShapeTables(td.uniform_grid((2, 2, 2))), 0b0000_1111)
    2
    """

    def __init__(self, data: HasMesh | Mesh) -> None:
        mesh = mesh_of(data, "ShapeTables")
        self._points, self._types = mesh.topology.cell_points, mesh.topology.types
        # Boxes are convex, and a grid's corners are in an order that keeps them right side out.
        self._nodes = None if mesh.is_rectilinear or mesh.is_of_boxes else mesh.nodes
        self._cases = _cases_of(table_shapes(mesh.topology), mesh.topology.device)

    @func
    def look_ahead(self, cells: Array, i: int, values: AnyArray | None, geometry: bool) -> None:
        """Say that a loop over some cells is at place `i`, and will read the cells that follow.

        Such cells lie far apart in memory, and a CPU would otherwise wait for each in turn.

        Args:
            values: A field that the loop reads at the cells' points, or None.
            geometry: A constant: whether the loop reads the points' positions too.
        """
        self._points.prefetch(cells[min(i + 12, len(cells) - 1)])
        c = cells[min(i + 6, len(cells) - 1)]
        for j in range(self.num_points(c) if values is not None or geometry else 0):
            prefetch(values, self.point_id(c, j))
            prefetch(self._nodes if geometry else None, self.point_id(c, j))

    @func
    def has_table(self, c: int) -> bool:
        """Whether cell `c` is a solid of a fixed shape. The other methods need such a cell."""
        return self._cases.firsts[self._types[c]] >= 0  # type: ignore[no-any-return]

    @func
    def num_points(self, c: int) -> int:
        """How many corners a cell has."""
        return self._points.count(c)

    @func
    def point_id(self, c: int, j: int) -> int:
        """The id of a cell's corner `j`."""
        return self._points.item(c, j)  # type: ignore[no-any-return]

    @func
    def case(self, c: int, corners: int) -> int:
        """The case of a cell, where bit `j` of `corners` is set if corner `j` reaches the level."""
        return self._cases.firsts[self._types[c]] + corners  # type: ignore[no-any-return]

    @func
    def num_crossings(self, case: int) -> int:
        """How many edges the level crosses."""
        return int(self._cases.counts[case][0])

    @func
    def crossing(self, c: int, case: int, k: int) -> Any:
        """The point ids of crossed edge `k`, as a vector: first the end that is under the level."""
        return [self.point_id(c, j) for j in self._cases.crossings[case, k]]

    @func
    def num_triangles(self, case: int) -> int:
        """How many triangles the level surface has."""
        return int(self._cases.counts[case][1])

    @func
    def triangle(self, case: int, t: int) -> Any:
        """The three crossings of triangle `t`, as a vector. Its normal points to lower values."""
        return i32(self._cases.triangles[case, t])

    @func
    def orientation(self, c: int) -> int:
        """1 for a sound cell, -1 for one that is inside out, and 0 for a flat one.

        The triangles of a cell that is inside out face the other way.
        """
        if self._nodes is None:
            return 1
        origin = self._nodes[self.point_id(c, 0)]
        u = v = w = origin * 0
        for j in range(1, self.num_points(c)):
            arm, slopes = (
                self._nodes[self.point_id(c, j)] - origin,
                self._cases.slopes[self._types[c], j],
            )
            u, v, w = u + slopes.x * arm, v + slopes.y * arm, w + slopes.z * arm
        return handedness((u, v, w))

    @func
    def has_concave_face(self, c: int, case: int, crossings: int) -> bool:
        """Whether a face that is crossed so often is concave. The table may bridge its hollow."""
        if self._nodes is not None:
            for k in range(self._cases.counts[case][2 if crossings <= 2 else 3]):
                p, q, r, s = (self._nodes[self.point_id(c, j)] for j in self._cases.quads[case, k])
                if is_concave_quad(p, q, r, s):
                    return True
        return False

    @func
    def is_collapsed(self, c: int) -> bool:
        """Whether a cell has some point twice."""
        repeats = 0
        for j in range(0 if self._nodes is None else self.num_points(c)):
            for k in range(j):
                repeats |= self.point_id(c, j) == self.point_id(c, k)
        return repeats != 0


def table_shapes(topology: Topology) -> tuple[Shape, ...]:
    """The shapes that have tables. A mesh's cases are numbered through them, in this order."""
    return tuple(shape for shape in topology.shapes if shape.is_fixed and shape.dimension == 3)


class _Cases(NamedTuple):
    """The tables of some shapes, on a device.

    Attributes:
        firsts: For each type code, the first of its cases, or -1.
        slopes: For each type code and corner, its basis function's gradient in the cell's middle.
        counts: For each case, its crossings, triangles, crossed quads, and quads crossed 4 times.
        crossings: For each case, the corners under and over the level on each crossed edge.
        triangles: For each case, the crossings at each triangle's corners.
        quads: For each case, the corners of each crossed quad. Those crossed four times are first.
    """

    firsts: Array
    slopes: Array
    counts: Array
    crossings: Array
    triangles: Array
    quads: Array


@functools.cache
def _cases_of(shapes: tuple[Shape, ...], device: Device) -> _Cases:
    firsts, slopes = np.full(max(SHAPES) + 1, -1), np.zeros((max(SHAPES) + 1, 8, 3))
    counts, crossings, triangles, quads = (list[Any]() for _ in range(4))
    for shape in shapes:
        firsts[shape.code] = len(counts)
        slopes[shape.code, : len(shape.corners)] = slopes_in_middle(shape)
        for case in range(1 << len(shape.corners)):
            crossings.append(crossed_edges(shape, case))
            triangles.append(contour_triangles(shape, case))
            times = {
                q: sum((case >> a ^ case >> b) & 1 for a, b in sides_of(q)) for q in shape.quads
            }
            quads.append(sorted(filter(times.get, times), key=lambda q: -times[q]))
            counts.append(
                [*map(len, (crossings[-1], triangles[-1], quads[-1])), [*times.values()].count(4)]
            )

    def padded(rows: list[Any], width: int) -> Array:
        table = np.zeros((len(rows), max([1, *map(len, rows)]), width), np.uint8)
        for row, items in zip(table, rows, strict=True):
            row[: len(items)] = items or 0
        return array(table, vec(width, u8), device=device)

    return _Cases(
        array(firsts, i32, device=device),
        array(slopes, vec(3, f32), device=device),
        array(np.reshape(counts, (-1, 4)), vec(4, u8), device=device),
        padded(crossings, 2),
        padded(triangles, 3),
        padded(quads, 4),
    )
