"""Reading a dataset's fields at another's points."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from tack.arrays.array import Array
from tack.arrays.creation import empty
from tack.dataset.core.carry import Cargo
from tack.dataset.core.dataset import DataSet
from tack.dataset.core.schema import Form
from tack.dataset.fields.averaging import float_type
from tack.dataset.fields.field import Field
from tack.dataset.fields.spaces import H1, Constant
from tack.dataset.locate.cells import CellLocator, Sampler
from tack.dataset.locate.searches import TreeSearch
from tack.dataset.topology.ids import id_type
from tack.lang.types import ElementType, f32, i64
from tack.notices import warn
from tack.runtime.kernel import kernel


class Found(NamedTuple):
    """Positions' cells and places, in the order `order`, or in their own if that is None.

    `distances` are in their own order, in margins, and infinite for those that were not found.
    """

    order: Any
    cells: Array
    numbers: Array
    coordinates: Array
    distances: Array | None


def find(
    locator: CellLocator,
    positions: Any,
    reach: float = 0.0,
    hints: Array | None = None,
    *,
    measures: bool = False,
) -> Found:
    """Without hints, positions are visited along the tree's curve, which spares the cache."""
    search, device = locator.search, positions.device
    order = (
        search.curve.sort(positions)[1]
        if isinstance(search, TreeSearch) and hints is None
        else None
    )
    types = id_type(locator._source.data.num_cells), i64, locator.dtype
    cells, numbers, coordinates = (empty(len(positions), type, device=device) for type in types)
    distances = empty(len(positions), f32, device=device) if measures else None
    found = Found(order, cells, numbers, coordinates, distances)
    _find(locator, positions, reach, hints, found)
    return found


def sampled_at(sampler: Sampler, found: Found) -> Array:
    out = empty(len(found.cells), sampler.dtype, device=found.cells.device)
    _sample(sampler, found, out)
    return out


def add_samples(output: DataSet, cargo: Cargo, locator: CellLocator, found: Found) -> None:
    """Give the output's points the fields that were found for them."""
    for name in sampled_types({name: Form.of(field) for name, field in cargo.fields.items()}):
        values = sampled_at(locator.sampler(cargo.fields[name]), found)
        output.fields[name] = Field(H1(output), values)


def sampled_types(forms: Mapping[str, Form]) -> dict[str, ElementType]:
    """Those of the samples of the fields that have any. A warning names the others."""
    types = {
        name: float_type(form.dtype) if form.is_nodal else form.dtype
        for name, form in forms.items()
        if form.is_nodal or form.kind[0] is Constant
    }
    if lost := [name for name in forms if name not in types]:
        warn(f"left out, since they have no values within cells: {', '.join(map(repr, lost))}")
    return types


def add_result(output: DataSet, name: str, field: Field) -> None:
    """A sampled field of the same name becomes `NAME_sampled`."""
    if name in output.fields:
        add_result(output, f"{name}_sampled", output.fields[name])
    output.fields[name] = field


@kernel(lanes=1)
def _find(
    locator: CellLocator, positions: Array, reach: float, hints: Array | None, found: Found
) -> None:
    for i in range(len(positions)):
        p = i if found.order is None else found.order[i]
        found.cells[i], place, distance = locator._nearest(
            positions[p], -1 if hints is None else hints[p], reach, False
        )
        found.numbers[i], found.coordinates[i] = place
        if found.distances is not None:
            margins = distance / locator.margin if locator.margin else distance
            found.distances[p] = margins if found.cells[i] >= 0 else math.inf


@kernel(lanes=1)
def _sample(sampler: Sampler, found: Found, out: Array) -> None:
    for i in range(len(out)):
        place = found.numbers[i], found.coordinates[i]
        out[i if found.order is None else found.order[i]] = sampler.value(found.cells[i], place)
