"""Polylines, polygons and polyhedra, whose number of corners varies.

A polygon is the fan of triangles about the mean of its corners. A polyhedron is the tetrahedra that
its faces' fans make with the mean of its own. Fields are linear on each of those, and a gradient is
the mean over the cell, which the divergence theorem gives from the boundary alone.
"""

from __future__ import annotations

from typing import Any

from tack import func
from tack.dataset.shapes import POLYGON, POLYHEDRON, POLYLINE
from tack.dataset.views.cells import CellView
from tack.dataset.views.nodal import Nodal
from tack.dataset.views.vectors import length, outer, unit


class PolylineCells(CellView):
    SHAPE, code, dimension, is_fixed = POLYLINE, POLYLINE.code, 1, False

    @func
    def scaled_moments(self, c: int, u: Nodal) -> tuple[Any, Any, Any]:
        measure, total = 0.0, u.relative(c, 0)
        for j in range(1, self.num_points(c)):
            size = length(self._segment(c, j))
            measure += size
            total += size * (u.relative(c, j - 1) + u.relative(c, j)) / 2
        return measure, 1.0, u.first(c) + (total / measure if measure else u.mean_relative(c))

    @func
    def differentiate(self, c: int, u: Nodal, pc: Any) -> Any:
        measure, total = 0.0, outer(u.relative(c, 0), self.geometry.relative(c, 0))
        for j in range(1, self.num_points(c)):
            size = length(self._segment(c, j))
            if size != 0:
                total += outer(u.relative(c, j) - u.relative(c, j - 1), self._segment(c, j) / size)
            measure += size
        return total / measure

    @func
    def _segment(self, c: int, j: int) -> Any:
        return self.corner_position(c, j) - self.corner_position(c, j - 1)


class _Fans(CellView):
    is_fixed = False

    @func
    def _middle(self, c: int) -> tuple[Any, Any]:
        """The corners' mean relative position, and a length that keeps products in range."""
        middle = self.geometry.mean_relative(c)
        reach = max(abs(middle).max(), abs(self.geometry.relative(c, 1)).max())
        return middle, reach if reach else 1.0

    @func
    def _arm(self, c: int, j: int, middle: Any, reach: Any) -> Any:
        return (self.geometry.relative(c, j) - middle) * (1 / reach)


class PolygonCells(_Fans):
    SHAPE, code, dimension = POLYGON, POLYGON.code, 2

    @func
    def normal(self, c: int) -> Any:
        return unit(self._twice_area(c)[0])

    @func
    def scaled_moments(self, c: int, u: Nodal) -> tuple[Any, Any, Any]:
        middle, reach = self._middle(c)
        whole, last = self._twice_area(c)[0], self.num_points(c) - 1
        measure, total, at_middle = 0.0, u.relative(c, 0), u.mean_relative(c)
        a, at_a = self._arm(c, last, middle, reach), u.relative(c, last)
        for j in range(last + 1):
            b, at_b = self._arm(c, j, middle, reach), u.relative(c, j)
            size = length(a.cross(b)) * (-1 if a.cross(b).dot(whole) < 0 else 1)
            measure, total = measure + size, total + size * (at_a + at_b)
            a, at_a = b, at_b
        mean = (total / measure + at_middle) / 3 if measure else at_middle
        return measure / 2, reach, u.first(c) + mean

    @func
    def differentiate(self, c: int, u: Nodal, pc: Any) -> Any:
        (whole, reach), last = self._twice_area(c), self.num_points(c) - 1
        total, a = outer(u.relative(c, 0), whole), last
        for b in range(last + 1):
            side = self.corner_position(c, b) - self.corner_position(c, a)
            total += outer(u.relative(c, a) + u.relative(c, b), (side / reach).cross(whole))
            a = b
        return total / whole.norm_sqr() / reach

    @func
    def _twice_area(self, c: int) -> tuple[Any, Any]:
        """Twice the area vector, in units of the reach that comes with it."""
        middle, reach = self._middle(c)
        total, a = middle * 0, self._arm(c, self.num_points(c) - 1, middle, reach)
        for j in range(self.num_points(c)):
            b = self._arm(c, j, middle, reach)
            total, a = total + a.cross(b), b
        return total, reach


class PolyhedronCells(_Fans):
    SHAPE, code, dimension = POLYHEDRON, POLYHEDRON.code, 3

    @func
    def scaled_moments(self, c: int, u: Nodal) -> tuple[Any, Any, Any]:
        volume, total, _, reach = self._over_fans(c, u)
        mean = (total / volume + u.mean_relative(c)) / 4 if volume else u.mean_relative(c)
        return volume / 6, reach, u.first(c) + mean

    @func
    def differentiate(self, c: int, u: Nodal, pc: Any) -> Any:
        volume, _, boundary, reach = self._over_fans(c, u, with_boundary=True)
        return boundary / volume / reach * self._unless_flat(c, abs(volume) * reach / 24)

    @func
    def _over_fans(
        self, c: int, u: Nodal, with_boundary: bool = False
    ) -> tuple[Any, Any, Any, Any]:
        """Sums over the faces' triangles, in units of the reach that comes last.

        One is of six times the volume under each. The others are of the sum of `u` at its corners,
        times that and times twice its area vector.
        """
        (middle, reach), faces = self._middle(c), self.face_entities
        volume, total = 0.0, u.relative(c, 0)
        boundary = outer(total, middle) if with_boundary else 0.0
        for k in range(self.num_faces(c)):
            hub, at_hub = self.geometry.entity_relative(c, faces, k), u.entity_relative(c, faces, k)
            height, last = (hub - middle) * (1 / reach), faces.corner(c, k, faces.size(c, k) - 1)
            a, at_a = self._arm(c, last, hub, reach), u.relative(c, last)
            for j in range(faces.size(c, k)):
                corner = faces.corner(c, k, j)
                b, at_b = self._arm(c, corner, hub, reach), u.relative(c, corner)
                size, at_corners = height.dot(a.cross(b)), at_hub + at_a + at_b
                volume, total = volume + size, total + size * at_corners
                if with_boundary:
                    boundary += outer(at_corners, a.cross(b))
                a, at_a = b, at_b
        return volume, total, boundary, reach
