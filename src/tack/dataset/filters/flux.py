"""How much of a vector field passes through a surface."""

from __future__ import annotations

from typing import Any

from tack.dataset.core.carry import Cargo
from tack.dataset.core.dataset import DataSet
from tack.dataset.core.lifting import AnyDataSet
from tack.dataset.core.needs import needs_neighbours
from tack.dataset.core.operands import check_vector, field_with_basis, in_space
from tack.dataset.fields.field import Field
from tack.dataset.fields.sets import Set
from tack.dataset.fields.spaces import Constant
from tack.dataset.ops.outside import outside
from tack.dataset.ops.reducing import counted, total_of_highest
from tack.dataset.ops.take import take_faces
from tack.dataset.pieces.wrapper import of_all
from tack.dataset.shapes.quadrature import rule_for
from tack.dataset.views.launch import PerShape, launch
from tack.lang.decorators import func
from tack.lang.tensors import vec3
from tack.runtime.kernel import kernel


def flux(surface: AnyDataSet, field: str | Field, *, where: str | Set | None = None) -> Any:
    """The integral of a vector field along the normals of the flat cells, exact for its order.

    A volume's is that out of its outside. Lines are taken to lie in a plane of z, with their
    normals to the right.

    Args:
        where: A set of cells, or of faces, whose normals leave side 0.

    >>> import tack.dataset as td
    >>> box = td.uniform_grid((3, 2, 2))
    >>> round(td.flux(box, box.geometry), 5)
    6.0
    """
    return total_of_highest(of_all(_terms, surface, field, where))


def _terms(data: DataSet, field: str | Field, where: str | Set | None) -> list[tuple[int, float]]:
    source = check_vector("flux", field_with_basis("flux", data, field), field)
    chosen = None if where is None else data.sets.resolve(where)
    if chosen is not None and chosen.on == "points":
        raise ValueError("a set of points has no area: give a set of faces or of cells")
    if data.topology.dimension == 3 if chosen is None else chosen.on == "faces":
        needs_neighbours()
        named = DataSet(data.topology, data.geometry, {"field": source})
        named.ghosts.cells = data.ghosts.cells
        cargo = Cargo(named, None)
        return _terms(
            outside(cargo) if chosen is None else take_faces(cargo, chosen.ids), "field", None
        )
    mesh, ids, order = (
        data._mesh,
        counted(data, Constant(data), chosen),
        getattr(source.space, "order", 1),
    )
    rule = PerShape(lambda shape: rule_for(shape, mesh.order, order) if shape.is_fixed else None)
    return [
        (dimension, total)
        for dimension in (1, 2)
        for total in launch(_flux, mesh, "cells", source, rule, ids=ids, dimension=dimension)
    ]


@func
def _area_vector(tangents: Any) -> Any:
    return tangents[0].cross(tangents[1] if len(tangents) == 2 else vec3(0.0, 0.0, 1.0))


@func
def _through_rim(cells: Any, u: Any, c: int) -> Any:
    """A polyline's segments, or a polygon's fan."""
    total, count, rise = 0.0, cells.num_points(c), cells.geometry.rise
    hub, at_hub = cells.geometry.mean_rise(c), in_space(u.value(c))
    for j in range(cells.dimension == 1, count):
        i = j - 1 if j else count - 1
        at_ends = in_space(u.corner_value(c, i)) + in_space(u.corner_value(c, j))
        if cells.dimension == 1:
            total += _area_vector((rise(c, j) - rise(c, i),)).dot(at_ends) / 2
        else:
            total += _area_vector((rise(c, i) - hub, rise(c, j) - hub)).dot(at_ends + at_hub) / 6
    return total


@kernel(lanes=1)
def _flux(cells: Any, u: Any, rule: Any) -> Any:
    total = 0.0
    for c in cells:
        if cells.is_fixed:
            rises = cells.geometry.rises(c)
            for q in range(len(rule.WEIGHTS)):
                vector = _area_vector(cells.geometry.basis.derivatives(rises, rule.POINTS[q]))
                total += rule.WEIGHTS[q] * vector.dot(in_space(u.value(c, rule.POINTS[q])))
        else:
            total += _through_rim(cells, u, c)
    return total
