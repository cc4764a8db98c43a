"""What a contour, a slice or a clip of an AMR dataset is given in its place."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from tack.dataset.amr.across_levels import across_levels
from tack.dataset.amr.leaf_cells import some_leaves
from tack.dataset.amr.leaf_mesh import LeafMesh, member_names
from tack.dataset.amr.leaves import Leaves
from tack.dataset.amr.near_zero import near_zero
from tack.dataset.amr.packing import packing_of
from tack.dataset.amr.point_values import at_points, on_points
from tack.dataset.amr.values import BoxField, box_field
from tack.dataset.arguments.fields import called
from tack.dataset.model.members import Temporary
from tack.dataset.model.partitioned import PartitionedDataSet, PerPiece
from tack.dataset.sources.implicit import Plane

_CUT = Temporary("the field being cut")


def along_levels(
    user: str,
    data: Any,
    leaves: Leaves,
    field: Any,
    levels: Sequence[float] | None,
    fields: Iterable[str] | None,
) -> tuple[PartitionedDataSet, Any]:
    """The leaves that some levels cross, or with None all, and the field on their points."""
    source, cells = _scalar_field(user, data, leaves, field), None
    values = on_points(leaves, source)
    if levels is not None:
        crossed = across_levels(leaves, values.values, levels, is_settled=source.on == "cells")
        cells = some_leaves(leaves, *crossed)
    mesh = LeafMesh(data, leaves, cells)
    # As on any mesh, the output has the field that is cut on its points.
    name, carried = _name_of(data, field), member_names(data, fields)
    is_carried = name in carried
    whole = mesh.with_members(carried, {name if is_carried else _CUT: values})
    return whole, name if is_carried else PerPiece([whole[0].fields.pop(_CUT)])


def along_zero(
    data: PartitionedDataSet, leaves: Leaves, function: Any, fields: Iterable[str] | None
) -> PartitionedDataSet:
    """The leaves near the zeros of an implicit function."""
    near = near_zero(leaves, function, is_linear=type(function) is Plane)
    return LeafMesh(data, leaves, some_leaves(leaves, *near)).with_members(fields)


def cut_field(user: str, data: Any, leaves: Leaves, field: Any) -> Any:
    """What a contour of a field cuts."""
    values = at_points(leaves, _scalar_field(user, data, leaves, field))
    return packing_of(leaves.boxes, "points").fields(data, values.flat)


def _scalar_field(user: str, data: PartitionedDataSet, leaves: Leaves, field: Any) -> BoxField:
    source = box_field(data, leaves.boxes, field)
    if not source or source.values.dtype.shape:
        advice = "take its magnitude() or a component()" if source else "project() it first"
        raise ValueError(
            f"{user} needs a scalar field on points or cells, and {called(field)} is not: {advice}"
        )
    return source


def _name_of(data: PartitionedDataSet, field: Any) -> str | None:
    """The name under which the boxes hold a field."""
    if isinstance(field, str):
        return field
    names = [n for p in data.pieces[:1] for n, f in p.fields.items() if f.values is field[0].values]
    return next(iter(data.allgather(names)), None)
