"""What a finite-volume method does at faces."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from tack import Array, empty, kernel
from tack.arrays import ConstantArray
from tack.dataset.arguments.fields import called, check_vector, field_with_basis, in_space
from tack.dataset.arguments.numbers import as_number
from tack.dataset.fields.field import Field
from tack.dataset.fields.projection import projected
from tack.dataset.fields.spaces import Constant, Values
from tack.dataset.fields.traces import SideTraces
from tack.dataset.filters.geometry import face_geometry
from tack.dataset.model.dataset import DataSet
from tack.dataset.model.for_each import for_each
from tack.dataset.model.needs import NEIGHBOURS, Needs, is_lower_block
from tack.dataset.numerics.precision import (
    for_differences,
    for_means,
    needs_for_lengths,
    scalar_with_lengths,
)
from tack.dataset.output.blanking import on_visible_cells
from tack.dataset.pieces.wrapper import on_pieces
from tack.dataset.topology.averaging import float_type
from tack.dataset.topology.faces import Faces
from tack.dataset.views.cells import CellView
from tack.dataset.views.entities import FaceView
from tack.lang.types import shaped


@on_pieces(Field, needs=NEIGHBOURS)
@on_visible_cells
def jump(data: DataSet, field: str | Field) -> Field:
    """How much a field changes across each face: side 1's value less side 0's, in its middle.

    Args:
        field: A field on points or cells or in `SideTraces`, or its name.

    Returns:
        An oriented field on the faces. It is NaN unless exactly two cells meet there, as on the
            boundary.

    Raises:
        ValueError: The field has one value for each face or edge, and so no sides.

    Examples:
        >>> import tack.dataset as td
        >>> line = td.uniform_grid((3,))
        >>> line.fields["u"] = [2.0, 5.0]
        >>> td.jump(line, "u").numpy().tolist()
        [nan, 3.0, nan]
    """
    source = _with_sides("jump", data, field)
    sides = _both_sides(data, for_differences(source))
    out = empty(len(sides), float_type(source.values.dtype), device=data.device)
    for_each(_jump, data, "faces", sides, out)
    return Field(Values(data, "faces", oriented=True), out)


@on_pieces(Field, needs=lambda data: NEIGHBOURS | needs_for_lengths(data.mesh))
@on_visible_cells
def upwind_flux(
    data: DataSet, field: str | Field, velocity: str | Field | Any, *, inflow: float | None = None
) -> Field:
    """How much of a field a flow carries through each face, by the value on its upstream side.

    Args:
        field: What is carried: a field on points or cells or in `SideTraces`, or its name.
        velocity: One vector for all faces, a vector field, or a scalar field on the faces with the
            speed along their normals.
        inflow: The value of what enters the mesh. By default, the field's boundary value,
            or else the value of the cell that the flow enters.

    Returns:
        An oriented field on the faces: the value times the normal speed times the area, which is
            positive out of side 0. It is NaN where more than two cells meet.

    Raises:
        ValueError: `velocity` is none of these, or the field has no sides.

    Examples:
        >>> import tack.dataset as td
        >>> line = td.uniform_grid((3,))
        >>> line.fields["u"] = [2.0, 5.0]
        >>> td.upwind_flux(line, "u", (3, 0, 0), inflow=1).numpy().tolist()
        [-3.0, 6.0, 15.0]
    """
    source = for_means(_with_sides("upwind_flux", data, field))
    type = shaped(source.values.dtype.shape, scalar_with_lengths(data.mesh, source))
    sides, (normal, area) = _both_sides(data, source), face_geometry(data)
    out = empty(len(sides), type, device=data.device)
    entering = None if inflow is None else as_number("inflow", inflow)
    speeds = _velocity_on_faces(data, velocity)
    for_each(_upwind, data, "faces", sides, speeds, normal, area, entering, out)
    return Field(Values(data, "faces", oriented=True), out)


def _net_flux_needs(data: DataSet, flux: str | Field) -> Needs:
    return Needs(not getattr(data.fields.resolve(flux).space, "oriented", False))


@on_pieces(Field, needs=_net_flux_needs)
@on_visible_cells
def net_flux(data: DataSet, flux: str | Field) -> Field:
    """What leaves each cell through all its faces.

    Args:
        flux: A field on the faces that is measured out of their side 0, such as `upwind_flux`
            gives, or its name.

    Returns:
        A field on the cells. A cell of a lower dimension has no faces, and has NaN.

    Raises:
        ValueError: `flux` is not on the faces.

    Examples:
        >>> import tack.dataset as td
        >>> line = td.uniform_grid((3,))
        >>> flux = td.Field(td.Values(line, "faces", oriented=True), [-3.0, 6.0, 15.0])
        >>> td.net_flux(line, flux).numpy().tolist()
        [3.0, 9.0]
    """
    source = data.fields.resolve(flux)
    if source.space.entities != "faces":
        raise ValueError(
            f"net_flux needs a field on faces, but {called(flux)} is on {source.space.entities}: "
            "make one with upwind_flux()"
        )
    source = for_means(source)
    out = empty(data.num_cells, float_type(source.values.dtype), device=data.device)
    if is_lower_block(data.topology):
        out.fill(math.nan)
    else:
        for_each(_sum_over_faces, data, "cells", source, out)
    return Field(Constant(data), out)


def _with_sides(user: str, data: DataSet, given: str | Field) -> Field:
    field = data.fields.resolve(given)
    return field if isinstance(field.space, SideTraces) else field_with_basis(user, data, given)


def _both_sides(data: DataSet, field: Field) -> Array:
    """A field in the middle of each face as its sides 0 and 1 see it, as `(faces, 2)`."""
    out = empty((data.topology.num_faces, 2), float_type(field.values.dtype), device=data.device)
    if isinstance(field.space, SideTraces):
        for_each(_mean_traces, data, "faces", field, out)
    else:
        for_each(_face_values, data, "cells", field, out)
    if (boundary := field.sparse_boundary) is not None:
        _put_boundary_values(data.topology.faces, boundary.faces, boundary.stored, out)
    return out


def _velocity_on_faces(data: DataSet, velocity: Any) -> Any:
    if not isinstance(velocity, str | Field):
        vector = np.asarray(velocity, float)
        if vector.shape not in ((2,), (3,)):
            raise ValueError(f"velocity must be a field or one vector, not {velocity!r}")
        type, count = data.geometry.values.dtype, data.topology.num_faces
        return ConstantArray(count, [*vector, 0][:3], type, device=data.device)
    field = data.fields.resolve(velocity)
    if field.space.entities == "faces" and not field.values.dtype.shape:
        return field.values
    check_vector("upwind_flux", field, velocity)
    is_on_faces = field.space.entities == "faces"
    return (field if is_on_faces else projected(field, Values(data, "faces"))).values


@kernel(lanes=1)
def _face_values(cells: CellView, u: Any, out: Array) -> None:
    for c in cells:
        for k in range(cells.num_faces(c)):
            if cells.face_side(c, k) < 2:
                value = u.entity_value(c, cells.face_entities, k)
                out[cells.face_id(c, k), cells.face_side(c, k)] = value


@kernel(lanes=1)
def _put_boundary_values(faces: Faces, ids: Array, values: Array, out: Array) -> None:
    for i in range(len(ids)):
        if faces.sides.count(ids[i]) == 1:
            out[ids[i], 0] = values[i]


@kernel(lanes=1)
def _mean_traces(faces: FaceView, u: Any, out: Array) -> None:
    for f in faces:
        for s in range(2):
            total = out.dtype(0)
            for j in range(faces.num_points(f)):
                total += u.side_value(f, s, j)
            out[f, s] = total / faces.num_points(f)


@kernel
def _jump(faces: FaceView, sides: Array, out: Array) -> None:
    for f in faces:
        out[f] = sides[f, 1] - sides[f, 0] if faces.num_sides(f) == 2 else out.dtype(math.nan)


@kernel
def _upwind(
    faces: FaceView,
    sides: Array,
    velocity: Array,
    normal: Any,
    area: Any,
    inflow: float | None,
    out: Array,
) -> None:
    for f in faces:
        v = velocity[f]
        speed = in_space(v).dot(normal.at(f)) if len(velocity.dtype.shape) else v
        value, count = sides[f, 0], faces.num_sides(f)
        if speed < 0 and count == 2:
            value = sides[f, 1]
        elif inflow is not None and speed < 0:
            value = out.dtype(inflow)
        out[f] = speed * area.at(f) * value if count <= 2 else out.dtype(math.nan)


@kernel(lanes=1)
def _sum_over_faces(cells: CellView, flux: Any, out: Array) -> None:
    for c in cells:
        total = out.dtype(0 if cells.num_faces(c) else math.nan)
        for k in range(cells.num_faces(c)):
            value = out.dtype.scalar(flux.at(cells.face_id(c, k)))
            total += value if cells.face_side(c, k) == 0 else -value
        out[c] = total
