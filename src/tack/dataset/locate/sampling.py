"""Reading a dataset's fields at another's points."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import NamedTuple

from tack import Array, empty, kernel
from tack.algorithms.ids import id_type
from tack.arrays.computed import AnyArray
from tack.dataset.fields.boundary_values import overwrite_with_numbers
from tack.dataset.fields.field import Field
from tack.dataset.fields.spaces import H1, Constant
from tack.dataset.locate.candidates import TreeSearch
from tack.dataset.locate.cells import CellSearch, Located, sample_located
from tack.dataset.locate.nearest import nearest_cell
from tack.dataset.locate.nearest_nodes import sample_nearest
from tack.dataset.model.dataset import DataSet
from tack.dataset.model.schema import Form
from tack.dataset.output.mapping import FieldSelection
from tack.dataset.output.take import take_faces
from tack.dataset.topology.averaging import float_type
from tack.lang.types import ElementType, bool_, f32, i64
from tack.notices import warn

_WORTH_SORTING = 512


class Samples(NamedTuple):
    """Fields' values at some positions, by name, and 1 for each position that has any."""

    values: dict[str, Array]
    is_valid: Array

    def between(self, start: int, stop: int) -> Samples:
        values = {name: each[start:stop] for name, each in self.values.items()}
        return Samples(values, self.is_valid[start:stop])

    def on(self, target: DataSet, units: Callable[[str], str]) -> DataSet:
        """The mesh whose points were sampled, with these fields and `valid` in place of its own."""
        output = FieldSelection(target, ()).as_dataset()
        for name, values in self.values.items():
            output.fields[name] = Field(H1(output), values, units=units(name))
        add_result(output, "valid", Field(H1(output), self.is_valid.astype(bool_)))
        return output


def locate_all(
    locator: CellSearch,
    positions: AnyArray,
    reach: float = 0.0,
    *,
    tolerance: float = 0.0,
    has_distances: bool = False,
) -> Located:
    """The cell within `reach` of each position, and the place in it.

    `reach` allows for rounding. A position that is further out gets the nearest place within the
    distance `tolerance`. Many positions are visited along the tree's curve, which spares the cache.
    """
    search, device = locator.candidates, positions.device
    is_sorted = isinstance(search, TreeSearch) and len(positions) >= _WORTH_SORTING
    order = search.order_of(positions) if is_sorted else None
    types = id_type(locator.source.data.num_cells), i64, locator.dtype
    cells, numbers, coordinates = (empty(len(positions), type, device=device) for type in types)
    distances = empty(len(positions), f32, device=device) if has_distances else None
    found = Located(order, cells, numbers, coordinates, distances)
    _locate(locator, positions, reach, tolerance or None, found)
    return found


def sample_fields(
    locator: CellSearch, fields: Mapping[str, Field], found: Located, nearest: bool = False
) -> dict[str, Array]:
    """Each field's value at each position, which on a face may be a boundary value."""
    samples = {
        name: sample_nearest(locator, field, found)
        if nearest and Form.of(field).is_nodal
        else sample_located(locator.sampler(field), found)
        for name, field in fields.items()
    }
    boundaries = {
        name: f.sparse_boundary for name, f in fields.items() if f.sparse_boundary is not None
    }
    if not boundaries:
        return samples
    data = locator.source.data
    # These positions are within their cells, even if the given ones were only near a cell.
    positions = sample_located(locator.sampler(data.geometry), found)
    for ids in {id(each.faces): each.faces for each in boundaries.values()}.values():
        patch = take_faces(FieldSelection(DataSet(data.topology, data.geometry)), ids)
        on_patch = CellSearch(patch)
        on_patch.margin = locator.margin
        faces = locate_all(on_patch, positions)
        for name in (name for name, each in boundaries.items() if each.faces is ids):
            sampler = on_patch.sampler(Field(Constant(patch), boundaries[name].stored))
            overwrite_with_numbers(sample_located(sampler, faces), samples[name])
    return samples


def fields_to_sample(fields: Mapping[str, Field]) -> dict[str, Field]:
    """The fields that have values within cells. A warning names the others."""
    names = sampled_types({name: Form.of(field) for name, field in fields.items()})
    return {name: fields[name] for name in names}


def sampled_types(forms: Mapping[str, Form], nearest: bool = False) -> dict[str, ElementType]:
    """The types of the samples of those fields that have any. A warning names the others."""
    types = {
        name: float_type(form.dtype) if form.is_nodal and not nearest else form.dtype
        for name, form in forms.items()
        if form.is_nodal or form.kind[0] is Constant
    }
    if lost := [name for name in forms if name not in types]:
        warn(f"left out, since they have no values within cells: {', '.join(map(repr, lost))}")
    return types


def add_result(output: DataSet, name: str, field: Field) -> None:
    """Add one of a filter's own fields. A sampled one of that name becomes `NAME_sampled`."""
    if name in output.fields:
        add_result(output, f"{name}_sampled", output.fields[name])
    output.fields[name] = field


@kernel(lanes=1)
def _locate(
    locator: CellSearch,
    positions: Array,
    reach: float,
    tolerance: float | None,
    found: Located,
) -> None:
    for i in range(len(positions)):
        p = i if found.order is None else found.order[i]
        found.cells[i], place, distance = locator.nearest(positions[p], -1, reach, False)
        if tolerance is not None and found.cells[i] < 0:
            found.cells[i], place, distance = nearest_cell(locator, positions[p], reach + tolerance)
        found.numbers[i], found.coordinates[i] = place
        if found.distances is not None:
            margins = distance / locator.whole_margin if locator.whole_margin else distance
            found.distances[p] = margins if found.cells[i] >= 0 else math.inf
