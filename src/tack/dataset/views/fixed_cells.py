"""Cells of a fixed shape, which a basis maps from their reference cell."""

from __future__ import annotations

import functools
from typing import Any, ClassVar

from tack import Array, func
from tack.dataset.shapes import LINE, Shape
from tack.dataset.shapes.basis import weighted_sum
from tack.dataset.shapes.tables import with_tables
from tack.dataset.views.cells import CellView
from tack.dataset.views.mesh import Mesh
from tack.dataset.views.nodal import Nodal
from tack.dataset.views.vectors import duals, frame, handedness, inverse_power, length, outer, unit
from tack.lang.intrinsics import require


class FixedCells(CellView):
    """The view of one fixed shape's cells. `fixed_view` fills in its tables.

    Attributes:
        MIDDLE: The parametric middle of the cell.
        BETWEEN: The middle of the corners `a` and `b`, in the row `a * CORNERS + b`.
    """

    is_fixed = True
    CORNERS: ClassVar[int]
    MIDDLE: ClassVar[Any]
    BETWEEN: ClassVar[Any]
    HAS_APEX: ClassVar[bool]
    SIMPLEX_AXES: ClassVar[int]

    def __init__(self, mesh: Mesh, ids: Array | None) -> None:
        super().__init__(mesh, ids)
        self.rule = mesh.rule(self.SHAPE, 0)
        self.edge_rule: Any = mesh.rule(LINE, mesh.order) if mesh.order > 2 else None

    @func
    def num_points(self, entity: int) -> int:
        return self.CORNERS

    @func
    def jacobian(self, c: int, pc: Any = None) -> Any:
        """`[i, j]` is ∂xᵢ/∂pcⱼ. Unit normals fill the columns that a flat cell or a line lacks."""
        if self.dimension == 0:
            return self.geometry.dtype.scalar([[i == j for j in range(3)] for i in range(3)])
        axes = frame(self._tangents(c, pc))
        return [[axis[i] for axis in axes] for i in range(3)]

    @func
    def newton_step(self, c: int, pc: Any, position: Any) -> Any:
        """The parametric coordinates after one Newton step from `pc` toward a position."""
        geometry, axes = self.geometry, duals(frame(self._tangents(c, pc)))
        miss = position - geometry.first(c) - geometry.basis.value(geometry.relatives(c), pc)
        return [pc[k] + axes[k].dot(miss) if k < self.dimension else 0.0 for k in range(3)]

    @func
    def normal(self, c: int) -> Any:
        require(self.dimension == 2, "only a cell of two dimensions has a normal")
        return frame(self._tangents(c, None))[2]

    @func
    def signed_measure(self, c: int) -> Any:
        """A solid's measure needs no scaling, since no product has more than three lengths."""
        if self.dimension == 3:
            return self._measure_of(self.geometry.relatives(c))
        return self.unscaled(*self.scaled_measure(c))

    @func
    def scaled_measure(self, c: int) -> tuple[Any, Any]:
        relatives, side = self._scaled_relatives(c)
        return self._measure_of(relatives), side

    @func
    def _measure_of(self, relatives: Any) -> Any:
        total = 0.0
        for q in range(len(self.rule.WEIGHTS)):
            total += self.rule.WEIGHTS[q] * self._jacobian_determinant(
                relatives, self.rule.POINTS[q]
            )
        return total

    @func
    def is_inverted(self, c: int) -> Any:
        """Whether a solid is inside out in its middle, and not just flat but for rounding."""
        return handedness(frame(self._tangents(c, None))) < 0

    @func
    def face_vector(self, c: int, k: int) -> Any:
        geometry = self.geometry
        if not geometry.basis.IS_LINEAR and self.dimension == 1:
            return unit(self._tangents(c, (float(k),))[0]) * (2 * k - 1)
        total = super().face_vector(c, k)
        if not geometry.basis.IS_LINEAR and self.dimension == 3:
            # Only its boundary decides a face's vector.
            relatives, a = geometry.relatives(c), self.face_corner(c, k, self.face_size(c, k) - 1)
            for j in range(self.face_size(c, k)):
                b = self.face_corner(c, k, j)
                total += self._beside_chord(c, relatives, a, b)
                a = b
        return total

    @func
    def _beside_chord(self, c: int, relatives: Any, a: int, b: int) -> Any:
        """The area vector between a curved edge and the straight line from corner `a` to `b`."""
        basis, middle = self.geometry.basis, self.BETWEEN[a * self.CORNERS + b]
        start, end = self.geometry.relative(c, a), self.geometry.relative(c, b)
        if not basis.IS_TABULATED:
            # A parabola bounds 4/3 of its triangle.
            top = basis.value(relatives, middle)
            return (end - top).cross(start - top) * 2 / 3
        # An apex is the last corner, and has no one place.
        half = (middle - self.BETWEEN[min(a, b) * (self.CORNERS + 1)]) * (1 if a < b else -1)
        total, rule = start * 0, self.edge_rule
        for q in range(len(rule.WEIGHTS)):
            pc = middle + (2 * rule.POINTS[q].x - 1) * half
            slopes = basis.derivatives(relatives, pc)
            tangent = sum(half[axis] * slope for axis, slope in enumerate(slopes))
            total += rule.WEIGHTS[q] * (basis.value(relatives, pc) - start).cross(tangent)
        return total

    @func
    def scaled_moments(self, c: int, u: Nodal) -> tuple[Any, Any, Any]:
        (relatives, side), rule = self._scaled_relatives(c), u.rule
        # An unrolled basis sums each node's weight, which costs less than summing vectors.
        sums: Any = u.modes.zero() if u.basis.IS_TABULATED else [0.0 for _ in range(u.basis.COUNT)]
        measure = 0.0
        for q in range(len(rule.WEIGHTS)):
            share = rule.WEIGHTS[q] * self._jacobian_determinant(relatives, rule.POINTS[q])
            if u.basis.IS_TABULATED:
                sums += share * u.basis.value(u.relatives(c), rule.POINTS[q])
            else:
                sums += share * [*u.basis.weights(rule.POINTS[q])]
            measure += share
        if measure == 0:
            return measure, side, self.interpolate(c, u, None)
        if u.basis.IS_TABULATED:
            return measure, side, u.first(c) + sums / measure
        mean_relative = weighted_sum(zip(sums / measure, u.relatives(c), strict=True))
        return measure, side, u.first(c) + mean_relative

    @func
    def interpolate(self, c: int, u: Nodal, pc: Any) -> Any:
        return u.basis.value(u.node_values(c), self.MIDDLE if pc is None else pc)

    @func
    def differentiate(self, c: int, u: Nodal, pc: Any) -> Any:
        if self.dimension == 0:
            return outer(u.relative(c, 0), self.geometry.relative(c, 0))
        place = self.MIDDLE if pc is None else pc
        if self.HAS_APEX:
            # The map collapses at the apex, but the gradient has a limit there.
            place = place[0], place[1], min(place[2], 1 - 2**-16)
        slopes = u.basis.derivatives(u.relatives(c), place)
        axes = duals(frame(self._tangents(c, place)))
        gradient = sum(outer(slope, axes[axis]) for axis, slope in enumerate(slopes))
        if pc is not None:
            return gradient
        steepest = max(0.0, *(abs(axes[axis]).max() for axis in range(self.dimension)))
        return gradient * self._unless_flat(c, 1 / steepest)

    @func
    def entity_value(self, c: int, u: Nodal, entities: Any, k: int) -> Any:
        if u.basis.IS_LINEAR:
            return super().entity_value(c, u, entities, k)
        return self.interpolate(c, u, entities.MIDDLES[k])

    @func
    def _tangents(self, c: int, pc: Any) -> Any:
        place = self.MIDDLE if pc is None else pc
        return self.geometry.basis.derivatives(self.geometry.relatives(c), place)

    @func
    def _scaled_relatives(self, c: int) -> tuple[Any, Any]:
        """The relative positions in units of a power of two near their size, and that unit."""
        geometry = self.geometry
        relatives = geometry.relatives(c)
        if self.dimension < 2:
            return relatives, 1.0
        size: Any = sum(
            abs(geometry.relative(c, j) if geometry.basis.IS_TABULATED else relatives[j])
            for j in range(1, self.CORNERS)
        )
        shrink = inverse_power(size.sum())
        return geometry.basis.scaled(relatives, shrink), inverse_power(shrink)

    @func
    def _jacobian_determinant(self, relatives: Any, pc: Any) -> Any:
        """The measure for each unit of the reference cell's. It is negative where that folds."""
        tangents = self.geometry.basis.derivatives(relatives, pc)
        if self.dimension == 3:
            return tangents[0].cross(tangents[1]).dot(tangents[2])
        if self.dimension == 2:
            a, b = self.geometry.basis.derivatives(relatives, self.MIDDLE)
            normal = tangents[0].cross(tangents[1])
            return -length(normal) if normal.dot(a.cross(b)) < 0 else length(normal)
        return length(tangents[0]) if self.dimension == 1 else self.nodes.dtype.scalar(0)


@functools.cache
def fixed_view(shape: Shape) -> type[FixedCells]:
    def middle(*corners: int) -> tuple[float, ...]:
        return (*shape.middle(corners), 0.0, 0.0, 0.0)[:3]

    corners = range(len(shape.corners))
    return with_tables(
        FixedCells,
        shape.name,
        SHAPE=shape,
        code=shape.code,
        dimension=shape.dimension,
        CORNERS=len(corners),
        MIDDLE=middle(*corners),
        BETWEEN=[middle(a, b) for a in corners for b in corners],
        SIMPLEX_AXES=shape.simplex_axes,
        HAS_APEX=shape.apex is not None,
    )
