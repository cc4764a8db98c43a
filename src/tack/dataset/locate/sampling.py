"""Reading a dataset's fields at another's points."""

from __future__ import annotations

from typing import Any, NamedTuple

from tack.arrays.array import Array
from tack.arrays.creation import empty
from tack.dataset.core.carry import Cargo
from tack.dataset.core.dataset import DataSet
from tack.dataset.fields.field import Field
from tack.dataset.fields.spaces import H1, L2, Constant
from tack.dataset.locate.cells import CellLocator, Sampler
from tack.dataset.locate.searches import TreeSearch
from tack.dataset.topology.ids import id_type
from tack.lang.types import i64
from tack.notices import warn
from tack.runtime.kernel import kernel


class Found(NamedTuple):
    """Positions' cells and places, in the order `order`, or in their own if that is None."""

    order: Any
    cells: Array
    numbers: Array
    coordinates: Array


def find(
    locator: CellLocator, positions: Any, reach: float = 0.0, hints: Array | None = None
) -> Found:
    """Without hints, positions are visited along the tree's curve, which spares the cache."""
    search, device = locator.search, positions.device
    order = (
        search.curve.sort(positions)[1]
        if isinstance(search, TreeSearch) and hints is None
        else None
    )
    types = id_type(locator._source.data.num_cells), i64, locator.dtype
    found = Found(order, *(empty(len(positions), type, device=device) for type in types))
    _find(locator, positions, reach, hints, found)
    return found


def sampled_at(sampler: Sampler, found: Found) -> Array:
    out = empty(len(found.cells), sampler.dtype, device=found.cells.device)
    _sample(sampler, found, out)
    return out


def add_samples(output: DataSet, cargo: Cargo, locator: CellLocator, found: Found) -> None:
    """Give the output's points the fields that were found for them."""
    lost = [name for name, f in cargo.fields.items() if not isinstance(f.space, H1 | L2 | Constant)]
    for name, field in cargo.without(lost).fields.items():
        output.fields[name] = Field(H1(output), sampled_at(locator.sampler(field), found))
    if lost:
        warn(f"left out, since they have no values within cells: {', '.join(map(repr, lost))}")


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
        found.cells[i], place = locator._nearest(
            positions[p], -1 if hints is None else hints[p], reach, False
        )
        found.numbers[i], found.coordinates[i] = place


@kernel(lanes=1)
def _sample(sampler: Sampler, found: Found, out: Array) -> None:
    for i in range(len(out)):
        place = found.numbers[i], found.coordinates[i]
        out[i if found.order is None else found.order[i]] = sampler.value(found.cells[i], place)
