"""How much of a vector field passes through a surface."""

from __future__ import annotations

import functools
from typing import Any

from tack import Array, empty, func, kernel, vec3
from tack.dataset.arguments.fields import called, check_vector, field_with_basis, in_space
from tack.dataset.fields.field import Field
from tack.dataset.fields.sets import Set
from tack.dataset.fields.spaces import Constant
from tack.dataset.filters.surface import outer_surface
from tack.dataset.model.collective import AnyDataSet
from tack.dataset.model.dataset import DataSet
from tack.dataset.model.needs import NEIGHBOURS, Needs
from tack.dataset.numerics.precision import for_means, integrals_in_range
from tack.dataset.output.blanking import on_visible_cells
from tack.dataset.output.mapping import FieldSelection
from tack.dataset.output.take import take_cells, take_faces
from tack.dataset.output.winding import cell_normals
from tack.dataset.pieces.wrapper import map_all_pieces
from tack.dataset.reductions.degenerate import filled_in_degenerate_cells, past_degenerate_cells
from tack.dataset.reductions.ownership import counted_ids, needs_for_faces, without_cells
from tack.dataset.reductions.totals import carrying, sum_highest_dimension
from tack.dataset.shapes.quadrature import Rule, rule_for
from tack.dataset.topology.faces import Faces
from tack.dataset.topology.masks import Equals
from tack.dataset.views.cells import CellView
from tack.dataset.views.launch import PerShape, launch
from tack.dataset.views.mesh import Mesh
from tack.lang.types import i32


def flux(surface: AnyDataSet, field: str | Field, *, where: str | Set | None = None) -> Any:
    """Integrate the normal component of a vector field over a surface.

    The quadrature is exact for the field's order. Ghost cells are left out, and so are cells of a
    lower dimension than the highest.

    Args:
        surface: Flat cells, whose normals follow their winding. Solids stand for their outside,
            with outward normals. Lines are taken to lie in a plane of z, with normals to their
            right.
        field: A field of two or three components on points or cells, or its name. Oriented numbers
            on the faces are fluxes already, and are summed with their signs: over a set of faces,
            or else out of the cells.
        where: A set or its name. A set of cells is taken as `surface` would be. The normals of a
            set of faces leave its `sides`, or without those side 0.

    Returns:
        The flux, as a Python float.

    Raises:
        ValueError: The field is no such vector field, or the set is of points or of lines' ends.

    Examples:
        >>> import tack.dataset as td
        >>> box = td.uniform_grid((3, 2, 2))
        >>> round(td.flux(box, box.geometry), 5)
        6.0
    """
    return sum_highest_dimension(map_all_pieces(_terms, surface, field, where, needs=_needs))


def _needs(data: DataSet, field: str | Field, where: str | Set | None) -> Needs:
    u, chosen = data.fields.resolve(field), None if where is None else data.sets.resolve(where)
    if u.space.entities == "faces":
        return NEIGHBOURS
    if chosen is not None and chosen.on == "faces":
        return needs_for_faces(chosen)
    return Needs(data.topology.dimension == 3)


@on_visible_cells
@past_degenerate_cells
def _terms(data: DataSet, field: str | Field, where: str | Set | None) -> list[tuple[int, float]]:
    """Terms of the flux, each with the dimension of the cells that it belongs to."""
    chosen = None if where is None else data.sets.resolve(where)
    if chosen is not None and chosen.on == "points":
        raise ValueError("a set of points has no area: give a set of faces or of cells")
    u = data.fields.resolve(field)
    if u.space.entities == "faces" and not u.values.dtype.shape:
        return [(0, _signed_sum(data, _check_oriented(u, field), chosen))]
    u = for_means(check_vector("flux", field_with_basis("flux", data, field), field))
    if chosen is not None and chosen.on == "faces":
        return _through_faces(data, u, chosen)
    if data.topology.dimension < 3:
        return _through_cells(data, u, chosen)
    selection = carrying(data, u=u)
    cells = selection.data if chosen is None else take_cells(selection, chosen.ids)
    if all(shape.dimension < 3 for shape in cells.topology.shapes) or not cells.num_cells:
        return _through_cells(cells, cells.fields["u"])
    skin = outer_surface(FieldSelection(cells), solids_only=True)
    return [(3, total) for _, total in _through_cells(skin, skin.fields["u"])]


def _check_oriented(u: Field, given: str | Field) -> Field:
    if not getattr(u.space, "oriented", False):
        raise ValueError(
            f"{called(given)} has numbers on faces with no direction: integrate() them over a set "
            "if they are per unit area, or if each is the flux out of side 0 pass "
            "Field(Values(data, 'faces', oriented=True), values)"
        )
    return u


def _signed_sum(data: DataSet, u: Field, chosen: Set | None) -> float:
    """Each face's flux is out of its side 0."""
    ids = counted_ids(data, u.space, None)
    if chosen is not None and chosen.on == "faces":
        signs = chosen.signs()
    else:
        signs = empty(u.space.size, i32, device=data.device)
        _find_outward(data.topology.faces, None if chosen is None else chosen.mask(), signs)
    return float(_sum_with_signs(for_means(u).values, signs, ids))


def _through_faces(data: DataSet, u: Field, chosen: Set) -> list[tuple[int, float]]:
    """A flat cell's side faces away from it, within it, whichever way the cell is wound."""
    if data.topology.dimension == 1 and len(chosen):
        raise ValueError("the faces of lines are points, which have no area: use upwind_flux()")
    fields = {"u": u}
    if data.topology.dimension == 2:
        normals = Field(Constant(data), cell_normals(data.mesh))
        fields["up"] = filled_in_degenerate_cells(data, normals)
    faces = take_faces(carrying(data, **fields), chosen.ids, chosen.sides)
    u, ups = faces.fields["u"], faces.fields.get("up")
    if chosen.sides is None:
        return _through_cells(faces, u, ups=ups)
    # Where the set's side has lost its cell, the face was taken from the other side.
    is_turned = without_cells(chosen)
    return [
        (dimension, sign * total)
        for sign, mask in ((1, Equals(is_turned, 0)), (-1, is_turned))
        for dimension, total in _through_cells(faces, u, Set(faces, "cells", mask), ups=ups)
    ]


def _through_cells(
    data: DataSet, u: Field, chosen: Set | None = None, *, ups: Field | None = None
) -> list[tuple[int, float]]:
    """A line's normal is to its right, seen from its vector in `ups`, or else from +z."""
    mesh, ids = data.mesh, counted_ids(data, Constant(data), chosen)
    order = getattr(u.space, "order", 1)
    rule = PerShape(lambda shape: rule_for(shape, mesh.order, order) if shape.is_fixed else None)

    def through(dimension: int, mesh: Mesh) -> list[float]:
        return launch(_flux, mesh, "cells", u, ups, rule, ids=ids, dimension=dimension)

    return [
        (dimension, total)
        for dimension in (1, 2)
        for total in integrals_in_range(mesh, dimension, functools.partial(through, dimension))
    ]


@func
def _area_vector(tangents: Any, up: Any) -> Any:
    return tangents[0].cross(tangents[1] if len(tangents) == 2 else up)


@func
def _through_fan(cells: CellView, u: Any, c: int, up: Any) -> Any:
    """The flux through a polygon's fan of triangles, or through a polyline's segments."""
    total, count, relative = 0.0, cells.num_points(c), cells.geometry.relative
    hub, at_hub = cells.geometry.mean_relative(c), in_space(u.value(c))
    for j in range(cells.dimension == 1, count):
        i = j - 1 if j else count - 1
        at_ends = in_space(u.corner_value(c, i)) + in_space(u.corner_value(c, j))
        if cells.dimension == 1:
            total += _area_vector((relative(c, j) - relative(c, i),), up).dot(at_ends) / 2
        else:
            arms = relative(c, i) - hub, relative(c, j) - hub
            total += _area_vector(arms, up).dot(at_ends + at_hub) / 6
    return total


@kernel(lanes=1)
def _flux(cells: CellView, u: Any, ups: Any, rule: type[Rule]) -> float:
    total = 0.0
    for c in cells:
        up = vec3(0.0, 0.0, 1.0) if ups is None else ups.at(c)
        if cells.is_fixed:
            relatives = cells.geometry.relatives(c)
            for q in range(len(rule.WEIGHTS)):
                tangents = cells.geometry.basis.derivatives(relatives, rule.POINTS[q])
                vector = _area_vector(tangents, up)
                total += rule.WEIGHTS[q] * vector.dot(in_space(u.value(c, rule.POINTS[q])))
        else:
            total += _through_fan(cells, u, c, up)
    return total


@kernel(lanes=1)
def _find_outward(faces: Faces, is_chosen: Array | None, signs: Array) -> None:
    """1 where side 0 alone is among some cells, -1 where side 1 alone is, and else 0."""
    for f in range(len(faces)):
        sign = 0
        for side in range(min(faces.sides.count(f), 2)):
            if is_chosen is None or is_chosen[faces.side(f, side)[0]]:
                sign += 1 - 2 * side
        signs[f] = sign


@kernel(lanes=1)
def _sum_with_signs(values: Array, signs: Array, ids: Array | None) -> float:
    total = 0.0
    for i in range(len(signs if ids is None else ids)):
        f = i if ids is None else ids[i]
        if signs[f]:
            total += signs[f] * float(values[f])
    return total
