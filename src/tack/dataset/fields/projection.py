"""Moving a field from one space of a mesh to another."""

from __future__ import annotations

from typing import Any

from tack import array
from tack.algorithms.selection import take
from tack.dataset.fields import sampling
from tack.dataset.fields.field import Field
from tack.dataset.fields.spaces import H1, L2, Constant, Space, Values
from tack.dataset.fields.traces import SideTraces
from tack.dataset.topology.averaging import float_type, mean_over
from tack.dataset.topology.links import transposed


def projected(field: Field, target: Space) -> Field:
    """The field itself if it is in `target` already."""
    if field.space == target:
        return field
    if any(getattr(space, "oriented", False) for space in (field.space, target)):
        raise ValueError(
            "oriented values change sign with their face or edge, so they have no equal in another "
            "space: use net_flux() or upwind_flux(), or make a Field of the same values"
        )
    boundary, points = field.sparse_boundary, H1(target.mesh)
    if boundary is None or isinstance(target, L2 | SideTraces):
        return Field(target, _values_in(target, field))
    if target != points and target.entities != "faces":
        return projected(projected(field, points), target)
    out = _values_in(target, field)
    if target == points:
        boundary.overwrite_points(target.topology, out)
    else:
        boundary.overwrite(out)
    return Field(target, out)


def _values_in(target: Space, field: Field) -> Any:
    source, values, mesh = field.space, field.values, target.mesh
    type, points = float_type(values.dtype), H1(mesh)
    if isinstance(source, SideTraces):
        return projected(Field(L2(mesh), source.at_corners(values)), target).values
    if isinstance(source, Values) and isinstance(target, Constant):
        return mean_over(source.cell_dofs(), values)
    if isinstance(source, Values):
        at_points = mean_over(transposed(source.entity_points, mesh.num_points), values)
        return projected(Field(points, at_points), target).values
    if isinstance(source, Constant) and target == points:
        return mesh.topology.mean_at_points(values)
    if isinstance(source, H1) and target == points:
        return array(values[: points.size], type)
    if {source.kind[0], target.kind[0]} == {H1, L2} and source.kind[1] == target.kind[1] > 2:
        # The nodes are the same, so evaluating at them would only round their values.
        if isinstance(source, H1):
            return array(take(values, source.cell_dofs().values), type)
        return sampling.shared(array(values, type), target.cell_dofs(), target.size)
    out = target.sample(field, type)
    if isinstance(source, H1) and isinstance(target, H1):
        # A point that no cell uses has a value too.
        out[: points.size] = values[: points.size]
    return out
