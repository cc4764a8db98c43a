"""What the readers of AMR files share: a hierarchy from the levels, and the boxes as pieces."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from tack.dataset import H1, Constant, DataSet, Hierarchy, PartitionedDataSet
from tack.dataset.amr.building import as_amr, grids_of, hierarchy_of
from tack.dataset.fields.field import widest_float
from tack.dataset.model.members import Temporary
from tack.dataset.ranks import allgather
from tack.interop.host.attributes import Arrays, attach
from tack.interop.host.placement import Placement
from tack.interop.host.ragged import HostArray
from tack.io.errors import BadFileError

_HIERARCHY = Temporary("the hierarchy")
"""The key under which a piece's metadata has it, until all pieces are together."""


class Level(NamedTuple):
    """A level's cell size, and the indices of each box's first and last cell, as `(n, 2, 3)`."""

    spacing: Any
    boxes: Any


def hierarchy_in(axes: tuple[int, ...], origin: Any, levels: Sequence[Level]) -> Hierarchy:
    """The hierarchy of those levels that have boxes."""
    if not (levels := [level for level in levels if len(level.boxes)]):
        raise BadFileError("it has no boxes")
    spacings = np.array([np.take(level.spacing, axes) for level in levels], float)
    if not (np.isfinite(spacings).all() and (spacings > 0).all()):
        raise BadFileError(f"its levels have the spacings {spacings.tolist()}, not all above zero")
    ratios = spacings[:-1] / spacings[1:]
    if not np.allclose(ratios, ratios.round(), rtol=1e-4, atol=0) or (ratios > 2**52).any():
        raise BadFileError(
            f"its levels have the spacings {spacings.tolist()}, which are not in whole ratios"
        )
    rows = [
        (number, lower, upper)
        for number, level in enumerate(levels)
        for lower, upper in np.take(level.boxes, axes, axis=2).tolist()
    ]
    for _, lower, upper in (row for row in rows if (np.array(row[1]) > row[2]).any()):
        raise BadFileError(f"it has a box from {tuple(lower)} to {tuple(upper)}, which is empty")
    try:
        return hierarchy_of(axes, origin, spacings[0], ratios.round().astype(int).tolist(), rows)
    except ValueError as error:
        raise BadFileError(error) from None


def grid_of(hierarchy: Hierarchy, number: int, placement: Placement) -> DataSet:
    """A box with no fields. Its positions take no storage, so they are as exact as can be."""
    dtype = placement.dtype or widest_float(placement.device)
    (grid,) = grids_of(hierarchy, [number], dtype, placement.device)
    grid.metadata[_HIERARCHY] = hierarchy
    return grid


class HostBox(NamedTuple):
    """A box's arrays, each with a row for each point or cell."""

    hierarchy: Hierarchy
    number: int
    on_points: Mapping[str, HostArray]
    on_cells: Mapping[str, HostArray]
    metadata: Mapping[str, Any]
    units: Mapping[str, str]


def convert_box(box: HostBox, placement: Placement) -> DataSet:
    data = grid_of(box.hierarchy, box.number, placement)
    points = Arrays(box.on_points, H1(data), data.num_points)
    attach(data, points, Arrays(box.on_cells, Constant(data), data.num_cells), placement, None)
    data.metadata.update(box.metadata)
    for name in filter(data.fields.__contains__, box.units):
        data.fields[name] = data.fields[name].with_units(str(box.units[name]))
    return data


def hierarchy_among(pieces: Sequence[DataSet], comm: Any) -> Hierarchy | None:
    """Take the hierarchy off the ranks' pieces. It is None unless they are just its boxes."""
    held = [piece.metadata.pop(_HIERARCHY, None) for piece in pieces]
    told = allgather(comm, [(len(held), held[0])] if held else [])
    if not any(hierarchy for _, hierarchy in told) and not any(held):
        return None
    first = told[0][1]
    if not first or sum(count for count, _ in told) != len(first.levels):
        raise BadFileError("it lists an AMR dataset among other blocks: read that file by itself")
    return first  # type: ignore[no-any-return]


def as_hierarchy(whole: PartitionedDataSet, hierarchy: Hierarchy) -> PartitionedDataSet:
    try:
        return as_amr(whole, hierarchy)
    except ValueError as error:
        raise BadFileError(error) from None
