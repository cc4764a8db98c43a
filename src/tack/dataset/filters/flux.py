"""How much of a vector field passes through a surface."""

from __future__ import annotations

from typing import Any

from tack import Array, empty, func, kernel, vec3
from tack.dataset.amr.leaf_mesh import on_leaves
from tack.dataset.arguments.fields import called, check_vector, field_with_basis, in_space
from tack.dataset.fields.field import Field
from tack.dataset.fields.sets import Set
from tack.dataset.filters.patches import (
    Patch,
    area_vector,
    chosen_patch,
    needs_for_patches,
    over_patches,
)
from tack.dataset.model.collective import AnyDataSet
from tack.dataset.model.dataset import DataSet
from tack.dataset.model.needs import NEIGHBOURS, Needs
from tack.dataset.numerics.precision import for_means, integrals_in_range
from tack.dataset.output.blanking import on_visible_cells
from tack.dataset.pieces.formulas import takes_expressions
from tack.dataset.pieces.wrapper import map_all_pieces
from tack.dataset.reductions.degenerate import past_degenerate_cells
from tack.dataset.reductions.ownership import counted_ids
from tack.dataset.reductions.totals import sum_highest_dimension
from tack.dataset.shapes.quadrature import Rule
from tack.dataset.topology.faces import Faces
from tack.dataset.views.cells import CellView
from tack.dataset.views.launch import PerShape, launch
from tack.dataset.views.mesh import Mesh
from tack.lang.types import i32
from tack.math import isnan


@takes_expressions
@on_leaves
def flux(
    surface: AnyDataSet,
    field: str | Field,
    *,
    where: str | Set | None = None,
    skip_nan: bool = False,
) -> Any:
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
        skip_nan: Whether to leave out each cell or face in which the field has a NaN.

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
    return sum_highest_dimension(
        map_all_pieces(_terms, surface, field, where, skip_nan, needs=_needs)
    )


def _needs(data: DataSet, field: str | Field, where: str | Set | None) -> Needs:
    is_on_faces = data.fields.resolve(field).space.entities == "faces"
    return NEIGHBOURS if is_on_faces else needs_for_patches(data, where)


@on_visible_cells
@past_degenerate_cells
def _terms(
    data: DataSet, field: str | Field, where: str | Set | None, skip_nan: bool
) -> list[tuple[int, float]]:
    """Terms of the flux, each with the dimension of the cells that it belongs to."""
    chosen, u = chosen_patch(data, where), data.fields.resolve(field)
    if u.space.entities == "faces" and not u.values.dtype.shape:
        return [(0, _signed_sum(data, _check_oriented(u, field), chosen, skip_nan))]
    u = for_means(check_vector("flux", field_with_basis("flux", data, field), field))
    return over_patches(_through_patch, data, u, chosen, skip_nan)


def _check_oriented(u: Field, given: str | Field) -> Field:
    if not getattr(u.space, "oriented", False):
        raise ValueError(
            f"{called(given)} has numbers on faces with no direction: integrate() them over a set "
            "if they are per unit area, or if each is the flux out of side 0 pass "
            "Field(Values(data, 'faces', oriented=True), values)"
        )
    return u


def _signed_sum(data: DataSet, u: Field, chosen: Set | None, skip_nan: bool) -> float:
    """Each face's flux is out of its side 0."""
    ids = counted_ids(data, u.space, None)
    if chosen is not None and chosen.on == "faces":
        signs = chosen.signs()
    else:
        signs = empty(u.space.size, i32, device=data.device)
        _find_outward(data.topology.faces, None if chosen is None else chosen.mask(), signs)
    return float(_sum_with_signs(for_means(u).values, signs, ids, bool(skip_nan)))


def _through_patch(patch: Patch, dimension: int) -> list[float]:
    mesh, order = patch.data.mesh, getattr(patch.u.space, "order", 1)
    rule = PerShape(lambda shape: mesh.rule(shape, order, patch.u.values.dtype.scalar))

    def through(mesh: Mesh) -> list[float]:
        given = patch.u, patch.ups, rule
        return launch(_flux, mesh, "cells", *given, ids=patch.ids, dimension=dimension)

    return [patch.sign * total for total in integrals_in_range(mesh, dimension, through)]


@func
def _through_fan(cells: CellView, u: Any, c: int, up: Any) -> Any:
    """The flux through a polygon's fan of triangles, or through a polyline's segments."""
    total, count, relative = 0.0, cells.num_points(c), cells.geometry.relative
    hub, at_hub = cells.geometry.mean_relative(c), in_space(u.value(c))
    for j in range(cells.dimension == 1, count):
        i = j - 1 if j else count - 1
        at_ends = in_space(u.corner_value(c, i)) + in_space(u.corner_value(c, j))
        if cells.dimension == 1:
            total += area_vector((relative(c, j) - relative(c, i),), up).dot(at_ends) / 2
        else:
            arms = relative(c, i) - hub, relative(c, j) - hub
            total += area_vector(arms, up).dot(at_ends + at_hub) / 6
    return total


@kernel(lanes=1)
def _flux(cells: CellView, u: Any, ups: Any, rule: Rule) -> float:
    total = 0.0
    for c in cells:
        up = vec3(0.0, 0.0, 1.0) if ups is None else ups.at(c)
        if cells.is_fixed:
            relatives = cells.geometry.relatives(c)
            for q in range(len(rule.WEIGHTS)):
                tangents = cells.geometry.basis.derivatives(relatives, rule.POINTS[q])
                vector = area_vector(tangents, up)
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
def _sum_with_signs(values: Array, signs: Array, ids: Array | None, skip_nan: bool) -> float:
    total = 0.0
    for i in range(len(signs if ids is None else ids)):
        f = i if ids is None else ids[i]
        if signs[f] and not (skip_nan and isnan(values[f])):
            total += signs[f] * float(values[f])
    return total
