"""Gradients at points: the mean of those that the cells there have at that corner."""

from __future__ import annotations

import functools
from typing import Any, ClassVar

from tack import Array, array, device_class, empty, func, kernel, ndindex, vec2, vec3, zeros
from tack.arrays import CartesianProduct, UniformCoordinates
from tack.arrays.computed import AnyArray
from tack.arrays.reductions import numbers_in
from tack.dataset.fields.field import Field
from tack.dataset.fields.spaces import L2
from tack.dataset.shapes import Shape
from tack.dataset.shapes.elements import element
from tack.dataset.shapes.tables import with_tables
from tack.dataset.topology.ragged import RaggedArray
from tack.dataset.views.cells import CellView
from tack.dataset.views.launch import PerShape, launch, view_of
from tack.dataset.views.mesh import Mesh
from tack.dataset.views.vectors import difference, duals, frame, near_unit, outer
from tack.lang.types import ElementType, i32
from tack.math import isnan


def mean_corner_gradients(field: Field, in_cells: Array) -> Array:
    """At each point, the mean of the gradients that its cells of the highest dimension have there.

    `in_cells` has each cell's gradient in its middle, which stands in at a collapsed corner.
    """
    mesh = field.space.mesh
    topology = mesh.topology
    out = zeros(mesh.num_points, in_cells.dtype, device=topology.device)
    tallies = zeros(mesh.num_points, vec2(i32), device=topology.device)
    for shape in sorted(topology.shapes, key=lambda shape: -shape.dimension):
        cells, types = view_of(shape)(mesh, None), None if topology.shape else topology.types
        links, corners = topology.point_cells, _corners_of(shape)
        _add_corners(cells, field.view(cells), corners, links, types, in_cells, tallies, out)
    _divide(tallies, out)
    return out


def gradients_at_nodes(field: Field, dtype: ElementType) -> Field:
    """Each cell's gradient at its own nodes. Where its map is affine, that is exact between."""
    mesh = field.space.mesh
    space = L2(mesh, max(mesh.order, field.space.kind[1]))
    out = empty(space.size, dtype, device=mesh.topology.device)

    def places(shape: Shape) -> Array | None:
        nodes = element(shape, space.order).coordinates if shape.is_fixed else None
        return None if nodes is None else array(nodes, vec3(dtype.scalar), device=out.device)

    launch(_at_nodes, mesh, "cells", field, PerShape(places), space.offsets, out)
    return Field(space, out)


@kernel(lanes=1)
def _at_nodes(cells: Any, u: Any, places: Array | None, offsets: AnyArray, out: Array) -> None:
    """Where a cell has collapsed, the gradient is that just inside."""
    for c in cells:
        for n in range(offsets[c + 1] - offsets[c]):
            if places is None:
                out[offsets[c] + n] = u.gradient(c)
                continue
            for attempt in range(2):
                gradient = u.gradient(c, places[n] + attempt * 2**-10 * (cells.MIDDLE - places[n]))
                out[offsets[c] + n] = gradient + 0 * gradient.sum()
                if not isnan(out[offsets[c] + n].sum()):
                    break


def central_differences(mesh: Mesh, values: AnyArray, dtype: ElementType) -> Array | None:
    """The gradients at a grid's points, or None if the grid is collapsed somewhere."""
    grid: Any = mesh.topology
    out = empty(grid.point_dims[::-1], dtype, device=grid.device)
    axes = tuple(axis for axis in "xyz" if grid.point_dims["xyz".index(axis)] > 1)
    return None if _differences(mesh.nodes, values, axes, out) else out.reshape(-1)


@device_class
class _Corners:
    """A shape's tables for gradients at its corners.

    Attributes:
        NEIGHBOURS: The corners along each corner's edges. An apex has too many, and lists itself.
        PLACES: Each corner's parametric coordinates.
        HAS_ONE_GRADIENT: Whether a linear field's gradient is the same in the whole cell.
    """

    NEIGHBOURS: ClassVar[Any]
    PLACES: ClassVar[Any]
    HAS_ONE_GRADIENT: ClassVar[bool]


@functools.cache
def _corners_of(shape: Shape) -> type[_Corners]:
    corners = range(len(shape.corners))
    along = [[a + b - j for a, b in shape.edges if j in (a, b)] for j in corners]
    neighbours = [[j] * 3 if j == shape.apex else (along[j] + [j] * 3)[:3] for j in corners]
    places = [
        (0.5, 0.5, 1) if j == shape.apex else (*shape.corners[j], 0, 0, 0)[:3] for j in corners
    ]
    return with_tables(
        _Corners,
        shape.name,
        NEIGHBOURS=neighbours,
        PLACES=[tuple(map(float, place)) for place in places],
        HAS_ONE_GRADIENT=len(corners) in (0, shape.dimension + 1),
    )


@func
def _gradient_from_slopes(tangents: Any, slopes: Any) -> tuple[Any, Any]:
    """The gradient with these slopes along these tangents, and whether they are far from flat."""
    axes = frame(tangents)
    a, b, c = axes[0], axes[1], near_unit(axes[2])
    is_sound = abs(a.cross(b).dot(c)) > 1e-3 * abs(a).max() * abs(b).max() * abs(c).max()
    return sum(outer(slope, duals(axes)[axis]) for axis, slope in enumerate(slopes)), is_sound


@func
def _at_corner(cells: CellView, u: Any, corners: type[_Corners], c: int, p: int) -> tuple[Any, Any]:
    j = cells.points.find(c, p)
    if u.basis.IS_LINEAR and cells.geometry.basis.IS_LINEAR:
        others = tuple(corners.NEIGHBOURS[j][axis] for axis in range(cells.dimension))
        tangents = tuple(cells.corner_position(c, k) - cells.nodes[p] for k in others)
        return _gradient_from_slopes(
            tangents,
            tuple(difference(u.corner_value(c, k), u.corner_value(c, j)) for k in others),
        )
    tangents, slopes = (_slopes_at(cells, each, corners, c, j) for each in (cells.geometry, u))
    return _gradient_from_slopes(tangents, slopes)


@func
def _slopes_at(cells: Any, u: Any, corners: type[_Corners], c: int, j: int) -> Any:
    """Parametric derivatives. At an apex two of them vanish, so three edges' serve instead."""
    relatives = u.relatives(c)
    if cells.HAS_APEX and j == cells.CORNERS - 1:
        ends = (0.0, 0.0, 1.0), (1.0, 0.0, 1.0), (0.0, 1.0, 1.0)
        return tuple(u.basis.derivatives(relatives, end)[2] for end in ends)
    return u.basis.derivatives(relatives, corners.PLACES[j])


@kernel(lanes=1)
def _add_corners(
    cells: CellView,
    u: Any,
    corners: type[_Corners],
    links: RaggedArray,
    types: Array | None,
    in_cells: Array,
    tallies: Array,
    out: Array,
) -> None:
    """A point's tally is how many cells it has summed, and their dimension."""
    has_one_gradient = corners.HAS_ONE_GRADIENT and (
        not cells.is_fixed
        or not cells.dimension
        or (u.basis.IS_LINEAR and cells.geometry.basis.IS_LINEAR)
    )
    for p in range(len(out)):
        total, (count, dimension) = out[p], tallies[p]
        for k in range(links.count(p) if dimension <= cells.dimension else 0):
            c = links.item(p, k)
            if types is not None and types[c] != cells.code:
                continue
            gradient = in_cells[c]
            # A cell with no extent has nothing to say, but one with a missing value has.
            if isnan(gradient.sum()) and not isnan(sum(numbers_in(u.value(c)))):
                continue
            if not has_one_gradient:
                at_corner, is_sound = _at_corner(cells, u, corners, c, p)
                gradient = at_corner if is_sound else gradient
            total, count, dimension = total + gradient, count + 1, cells.dimension
        out[p], tallies[p] = total, [count, dimension]


@kernel
def _divide(tallies: Array, out: Array) -> None:
    for p in range(len(out)):
        out[p] /= tallies[p][0]


@func
def _position(nodes: Any, ijk: Any, p: int) -> Any:
    return nodes.at(ijk) if isinstance(nodes, CartesianProduct) else nodes[p]


@kernel
def _differences(nodes: Any, values: Array, axes: tuple[str, ...], out: Array) -> int:
    nz, ny, nx = out.shape
    is_collapsed = 0
    for k, j, i in ndindex(nz, ny, nx):
        steps = tuple(_step(nodes, values, vec3(i, j, k), vec3(nx, ny, nz), axis) for axis in axes)
        gradient, is_sound = _gradient_from_slopes(
            tuple(step[0] for step in steps), tuple(step[1] for step in steps)
        )
        out[k, j, i] = gradient
        is_collapsed = max(is_collapsed, not is_sound)
    return is_collapsed


@func
def _step(nodes: Any, values: Array, ijk: Any, dims: Any, axis: str) -> tuple[Any, Any]:
    """The changes of position and of value from the point before to the one after."""
    along = vec3(int(axis == "x"), int(axis == "y"), int(axis == "z"))
    low: Any = max(ijk - along, 0)
    high = min(ijk + along, dims - 1)
    a, b = (x + dims.x * (y + dims.y * z) for x, y, z in (low, high))
    relative = difference(values[b], values[a])
    if isinstance(nodes, UniformCoordinates):
        return nodes.steps @ nodes.dtype.scalar(high - low), relative
    return _position(nodes, high, b) - _position(nodes, low, a), relative
