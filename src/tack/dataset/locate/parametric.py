"""Where a position lies in a cell, and a field's value there.

A *fit* is how far the position is beyond the cell's boundary, how far it is off a flat cell or a
line, and the nearest place in the cell. A *place* is parametric coordinates, after the number of
their simplex if the shape is not fixed. A *relative* value is measured from the first corner's.
"""

from __future__ import annotations

import math
from typing import Any

from tack import constant, func
from tack.dataset.locate.concave import distance_outside
from tack.dataset.shapes.basis import weighted_sum
from tack.dataset.views.vectors import duals, frame, length, near_unit, rounding_of
from tack.lang.types import i32, i64
from tack.math import sqrt

_MAX_ITERATIONS = constant(24)


@func
def fit(cells: Any, geometry: Any, c: int, position: Any) -> tuple[Any, Any, Any]:
    """`geometry` is the cells' own, or that of a moment in their motion."""
    target = position - geometry.first(c)
    if cells.dimension == 0:
        return target.x * 0, length(target), (i64(0), target * 0)
    return (_fit_fixed if cells.is_fixed else _fit_simplices)(cells, geometry, c, target)


@func
def value_at(cells: Any, u: Any, c: int, place: Any) -> Any:
    """`u` is the geometry, or a field in `H1` or `L2`."""
    number, pc = place
    if cells.is_fixed:
        return u.basis.value(u.node_values(c), pc)
    k, j = number >> 32, number & 0xFFFF_FFFF
    origin, relatives = simplex_of(cells, u, c, k, j)
    return u.first(c) + origin + sum(pc[axis] * relative for axis, relative in enumerate(relatives))


@func
def simplex_of(cells: Any, u: Any, c: int, k: int, j: int) -> tuple[Any, Any]:
    """For a shape that is not fixed, the `_simplex` on the side `j` of the face `k`."""
    return _simplex(cells, u, c, k, j, _hubs(cells, u, c, k))


@func
def num_simplices(cells: Any, c: int, k: int) -> Any:
    """How many simplices stand on a polyhedron's face `k`, or make a polygon or a polyline."""
    if cells.dimension == 3:
        return cells.face_size(c, k)
    return cells.num_points(c) + cells.dimension - 2


@func
def _fit_fixed(cells: Any, geometry: Any, c: int, target: Any) -> tuple[Any, Any, Any]:
    """Simplices are solved directly, and other fixed shapes by Newton's method."""
    basis, relatives = geometry.basis, geometry.relatives(c)
    if basis.IS_TABULATED:
        return _fit_tabulated(cells, geometry, c, target)
    if basis.IS_AFFINE:
        tangents = tuple(relatives[k] for k in range(1, len(relatives)))
        beyond, off, pc, _ = _fit_simplex(tangents, target)
        return beyond, off, (i64(0), pc)
    scalar = cells.nodes.dtype.scalar
    middle, small = scalar(cells.MIDDLE), sqrt(rounding_of(scalar))
    modes, pc, iteration = basis.MODES.times(relatives), middle, i32(0)
    miss = target - relative_at(basis, modes, middle)
    # `close` must be within the locator's margin, even in a cell as large as its coordinates.
    furthest = abs(geometry.first(c) + relatives[-1]).max()
    close = 4 * rounding_of(scalar) * min(abs(relatives[-1]).sum(), furthest)
    while True:
        # The Newton step's Jacobian is from just inside, since a face may be collapsed.
        axes = duals(frame(basis.slopes(modes, basis.powers(pc + small * (middle - pc)))))
        step: Any = [axes[k].dot(miss) if k < cells.dimension else 0.0 for k in range(3)]
        pc += step
        if not abs(pc - middle).sum() <= 3:
            pc = min(max(pc, -1.0), 2.0)
        miss, iteration = target - relative_at(basis, modes, pc), iteration + 1
        is_done = abs(miss).sum() <= close or abs(step).sum() <= small / 2
        if is_done or iteration == _MAX_ITERATIONS:
            break
    beyond, pc = _into_cell(pc, axes, cells.dimension, cells.SIMPLEX_AXES)
    return beyond, abs(miss).sum() if cells.dimension == 3 else length(miss), (i64(0), pc)


@func
def _fit_tabulated(cells: Any, geometry: Any, c: int, target: Any) -> tuple[Any, Any, Any]:
    """Newton's method from the nearest node. It stays by the cell, where the polynomial is tame."""
    basis, relatives, scalar = geometry.basis, geometry.relatives(c), cells.nodes.dtype.scalar
    middle, small = scalar(cells.MIDDLE), sqrt(rounding_of(scalar))
    pc, least = middle, scalar(math.inf)
    for n in range(len(basis.places)):
        distance = scalar(abs(geometry.relative(c, n) - target).sum())
        if distance < least:
            pc, least = basis.places[n], distance
    pc += (middle - pc) / (4 * basis.order)
    iteration, reach = i32(0), scalar(0.5) / (basis.order * basis.order)
    while True:
        axes = duals(frame(basis.derivatives(relatives, pc + small * (middle - pc))))
        miss, start = target - basis.value(relatives, pc), pc
        wanted: Any = [pc[k] + axes[k].dot(miss) if k < cells.dimension else 0.0 for k in range(3)]
        pc, iteration = _clamped(wanted, cells.SIMPLEX_AXES, reach), iteration + 1
        if not abs(pc - start).sum() > small / 8 or iteration == _MAX_ITERATIONS:
            break
    miss = target - basis.value(relatives, pc)
    beyond, inside = _into_cell(wanted, axes, cells.dimension, cells.SIMPLEX_AXES)
    # A sum of many modes rounds by more than the locator's margin.
    size = sum(abs(geometry.relative(c, j)).sum() for j in range(1, cells.CORNERS))
    off = length(miss) - basis.order * basis.order * rounding_of(scalar) * size
    return beyond, 0 * off if off < 0 else off, (i64(0), inside)


@func
def _clamped(pc: Any, simplex_axes: int, reach: Any) -> Any:
    """A place that is at most `reach` outside the reference cell."""
    pc = min(max(pc, 0.0 - reach), 1 + reach)
    total = max(sum(pc[k] for k in range(simplex_axes)) / (1 + reach), 1.0)
    return [pc[k] / total if k < simplex_axes else pc[k] for k in range(3)]


@func
def relative_at(basis: Any, modes: Any, pc: Any) -> Any:
    return weighted_sum(zip(basis.monomials(basis.powers(pc)), modes, strict=True))


@func
def _fit_simplex(tangents: Any, target: Any) -> tuple[Any, Any, Any, Any]:
    """A fit with bare coordinates, and then by how much those miss the target."""
    axes, dimension = duals(frame(tangents)), len(tangents)
    pc, miss = target * 0, target
    # In a sliver the first solution is off by many roundings, which the second takes back.
    for _ in (0, 1):
        pc += [axes[k].dot(miss) if k < dimension else 0.0 for k in range(3)]
        miss = target - sum(pc[k] * tangents[k] for k in range(dimension))
    beyond, inside = _into_cell(pc, axes, dimension, dimension)
    return beyond, 0 * pc.sum() if dimension == 3 else length(miss), inside, abs(miss).sum()


@func
def _into_cell(pc: Any, axes: Any, dimension: int, simplex_axes: int) -> tuple[Any, Any]:
    """How far `pc` is outside the reference cell, as a length, and `pc` clamped into the cell."""
    total = sum(pc[k] for k in range(simplex_axes))
    if all(pc >= 0) and all(pc <= 1) and total <= 1:
        return pc.x * 0, pc
    slant: Any = sum(axes[k] for k in range(simplex_axes))
    beyond = (total - 1) / abs(slant).sum()
    for k in tuple(axis for axis in range(dimension)):
        beyond = max(beyond, max(-pc[k], pc[k] - 1) / abs(axes[k]).sum())
    return beyond, _clamped(pc, simplex_axes, 0.0)


@func
def _fit_simplices(cells: Any, geometry: Any, c: int, target: Any) -> tuple[Any, Any, Any]:
    """The best fit among the simplices that a polyline, a polygon or a polyhedron is made of."""
    nowhere = cells.nodes.dtype.scalar(math.inf)
    beyond, off, least, number, pc, turns = nowhere, nowhere, nowhere, i64(0), target * 0, i32(0)
    up = cells.normal(c) if cells.dimension == 2 else target
    for k in range(cells.num_faces(c) if cells.dimension == 3 else 1):
        hubs = _hubs(cells, geometry, c, k)
        for j in range(num_simplices(cells, c, k)):
            origin, tangents = _simplex(cells, geometry, c, k, j, hubs)
            its_beyond, its_off, its_pc, miss = _fit_simplex(tangents, target - origin)
            error = its_beyond + (miss if cells.dimension == 3 else its_off)
            if error < least:
                beyond, off, least, number, pc = its_beyond, its_off, error, k << 32 | j, its_pc
            if cells.dimension > 1:
                third = near_unit(tangents[2]) if cells.dimension == 3 else up
                turn = tangents[0].cross(tangents[1]).dot(third)
                turns |= i32(turn > 0) + 2 * i32(turn < 0)
    if cells.dimension > 1 and turns == 3:
        # Simplices that turn both ways overlap, and also cover the cell's hollows.
        outside = distance_outside(cells, geometry, c, target)
        if outside > 2 * beyond:
            return outside, off, (number, pc)
    if cells.dimension == 3 and beyond > 0 and cells.face_size(c, number >> 32) == 4:
        beyond, pc = _fit_gap(cells, geometry, c, target, beyond, (number, pc))
    return beyond, off, (number, pc)


@func
def _fit_gap(
    cells: Any, geometry: Any, c: int, target: Any, beyond: Any, place: Any
) -> tuple[Any, Any]:
    """Let a polyhedron hold the gap beyond a warped face of four corners.

    The face is a fan of triangles here, but a bilinear patch in a neighbour of a fixed shape. The
    two are up to a sixteenth of its twist apart, and meet at its edges. A position in the gap is a
    rounding error beyond this cell, so that a cell that really holds it wins.
    """
    number, pc = place
    k, j = number >> 32, number & 0xFFFF_FFFF
    origin, tangents = simplex_of(cells, geometry, c, k, j)
    axes = duals(tangents)
    corners = tuple(geometry.relative(c, cells.face_corner(c, k, n)) for n in range(4))
    twist, outward = corners[0] - corners[1] + corners[2] - corners[3], axes[0] + axes[1] + axes[2]
    if beyond <= abs(twist.dot(outward)) / abs(outward).sum() * min(pc.x / 2, 1 / 8):
        rounding = rounding_of(cells.nodes.dtype.scalar) * abs(tangents[0]).max()
        return min(beyond, rounding), [axes[n].dot(target - origin) for n in range(3)]
    return beyond, pc


@func
def _hubs(cells: Any, u: Any, c: int, k: int) -> tuple[Any, Any]:
    """The relative values at the middle of the cell, and at the middle of its face `k`."""
    middle = u.mean_relative(c) if cells.dimension > 1 else u.relative(c, 0)
    return middle, u.entity_relative(c, cells.face_entities, k) if cells.dimension == 3 else middle


@func
def _simplex(cells: Any, u: Any, c: int, k: int, j: int, hubs: Any) -> tuple[Any, Any]:
    """The relative value at a simplex's first corner, and the differences to its other corners."""
    middle, hub = hubs
    if cells.dimension == 1:
        return u.relative(c, j), (u.relative(c, j + 1) - u.relative(c, j),)
    if cells.dimension == 2:
        after = (j + 1) % cells.num_points(c)
        return middle, (u.relative(c, j) - middle, u.relative(c, after) - middle)
    a, b = cells.face_corner(c, k, j), cells.face_corner(c, k, (j + 1) % cells.face_size(c, k))
    return middle, (hub - middle, u.relative(c, a) - middle, u.relative(c, b) - middle)
