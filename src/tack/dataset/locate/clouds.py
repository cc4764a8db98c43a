"""Reading a dataset's fields as those of a cloud of points."""

from __future__ import annotations

from typing import Any

from tack import Array, empty, kernel
from tack.dataset.arguments.fields import called
from tack.dataset.fields.field import Field
from tack.dataset.fields.projection import projected
from tack.dataset.fields.spaces import H1, Constant
from tack.dataset.model.dataset import DataSet
from tack.dataset.model.needs import is_lower_block
from tack.dataset.numerics.precision import for_means
from tack.dataset.output.mapping import FieldSelection
from tack.dataset.shapes import VERTEX
from tack.dataset.topology.ragged import RaggedArray


def is_cloud(data: DataSet) -> bool:
    """Whether a dataset has one vertex for each point, and is no block among higher cells."""
    is_alone = not is_lower_block(data.topology)
    return is_alone and data.topology.shape is VERTEX and data.num_cells == data.num_points


def with_vertex_fields_on_points(selection: FieldSelection) -> FieldSelection:
    """A cloud's vertices are its points, so their fields serve as point fields too."""
    data = selection.data
    for name, field in selection.fields.items():
        if isinstance(field.space, Constant) and data.topology.shape is VERTEX:
            selection.fields[name] = _on_points(data, field)
    return selection


def _on_points(data: DataSet, field: Field) -> Field:
    """Integers stay exact: a point has its first vertex's value, or 0 if it has no vertex."""
    if field.values.dtype.scalar.is_float:
        return projected(field, H1(data))
    out = empty(data.num_points, field.values.dtype, device=data.device)
    _take_firsts(data.topology.point_cells, field.values, out)
    return Field(H1(data), out, units=field.units)


def point_values(data: DataSet, given: str | Field) -> Any:
    """A field's value at each point. It must be on the points, or on a cloud's vertices."""
    field = data.fields.resolve(given)
    if not (isinstance(field.space, H1) or data.topology.shape is VERTEX):
        raise ValueError(f"{called(given)} must be on the points, but is on {field.space.entities}")
    return projected(for_means(field), H1(data)).values


@kernel(lanes=1)
def _take_firsts(links: RaggedArray, values: Array, out: Array) -> None:
    for p in range(len(out)):
        out[p] = values[links.item(p, 0)] if links.count(p) else out.dtype(0)
