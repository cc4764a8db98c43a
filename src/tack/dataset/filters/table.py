"""A dataset as a table, with a row for each point or cell."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
import numpy.typing as npt

from tack import full
from tack.algorithms.selection import take
from tack.dataset.arguments.numbers import one_of
from tack.dataset.fields.components import component_names
from tack.dataset.fields.field import Field
from tack.dataset.fields.spaces import H1, Constant, Space
from tack.dataset.locate.clouds import is_cloud
from tack.dataset.model.collective import AnyDataSet, collective
from tack.dataset.model.dataset import DataSet, check_dataset
from tack.dataset.model.members import Temporary
from tack.dataset.model.partitioned import PartitionedDataSet
from tack.dataset.numerics.precision import for_means
from tack.dataset.output.blanking import projected_from_visible
from tack.dataset.pieces.merge import merge_pieces
from tack.dataset.reductions.ownership import counted_ids
from tack.extras import require
from tack.lang.types import i32
from tack.notices import warn

_SPACES: dict[str, type[Space]] = {"points": H1, "cells": Constant}
_BLOCK = {on: Temporary(f"the blocks of the {on}") for on in _SPACES}


@collective
def to_pandas(
    data: AnyDataSet, on: str | None = None, *, fields: Iterable[str] | None = None
) -> Any:
    """A table of the points or the cells, which needs the `pandas` extra.

    The columns are `x`, `y` and `z`, which for a cell are its centroid, and then one for each
    component of each field, as in `U_x` or `stress_xy`. A probed line's `distance` comes first, and
    so does the name of the `block` if there are several. Ghosts and what is hidden have no row.

    Args:
        on: "points" or "cells". By default the points, unless only the cells have fields. A warning
            then names the fields that are left out.
        fields: The names of the fields to list. One that sits elsewhere is averaged to the rows, as
            by `project`. By default, all that are on the rows.

    Returns:
        A `pandas.DataFrame`, with the rows in the order of `merge_pieces`. With a communicator rank
            0 gets them all, and the other ranks get none.

    Raises:
        ValueError: `on` is neither of the two.
    """
    pandas = require("pandas", "pandas")
    return pandas.DataFrame(table_columns(data, on, fields))


def table_columns(
    data: AnyDataSet, on: str | None = None, fields: Iterable[str] | None = None
) -> dict[str, npt.NDArray[Any]]:
    """The columns that `to_pandas` describes, on the host."""
    if on is not None:
        one_of("on", on, _SPACES)
    whole, blocks = _as_one(data)
    if isinstance(data, PartitionedDataSet) and data.comm is not None and data.comm.Get_rank():
        return {}
    labels = {each: whole.fields.pop(name, None) for each, name in _BLOCK.items()}
    on, listed = _listed_fields(whole, on, fields)
    space = _SPACES[on](whole)
    ids = counted_ids(whole, space, None)

    def rows(values: Any) -> npt.NDArray[Any]:
        return np.asarray(values if ids is None else take(values, ids))

    columns: dict[str, npt.NDArray[Any]] = {}

    def add(name: str, column: npt.NDArray[Any]) -> None:
        """A name that is made up gives way to a field's own."""
        while name in columns or name in listed:
            name += "_"
        columns[name] = column

    if (label := labels[on]) is not None:
        add("block", np.array(blocks, object)[rows(label.values)])
    values = {name: rows(_on_rows(whole, field, space)) for name, field in listed.items()}
    if whole.topology.dimension == 1 and "distance" in values and values["distance"].ndim == 1:
        columns["distance"] = values.pop("distance")
    for axis, column in zip("xyz", rows(space.device_positions()).T, strict=True):
        add(axis, column)
    for name, each in values.items():
        if each.ndim == 1:
            columns[name] = each
            continue
        for index, suffix in zip(
            np.ndindex(each.shape[1:]), component_names(each.shape[1:]), strict=True
        ):
            add(f"{name}_{suffix}", each[:, *index])
    return columns


def _as_one(data: AnyDataSet) -> tuple[DataSet, list[str]]:
    """One dataset, and the names of the blocks. If there are several, it has their numbers."""
    if not isinstance(data, PartitionedDataSet):
        check_dataset(data)
        return data.with_members(data.fields), []
    blocks = [*dict.fromkeys(data.gather(lambda piece: piece.name))]
    pieces = [piece.with_members(piece.fields) for piece in data]
    for piece in pieces if blocks[1:] else ():
        for on, kind in _SPACES.items():
            numbers = full(kind(piece).size, blocks.index(piece.name), i32, device=piece.device)
            piece.fields[_BLOCK[on]] = Field(kind(piece), numbers)
    return merge_pieces(data.with_pieces(pieces)), blocks


def _listed_fields(
    data: DataSet, on: str | None, names: Iterable[str] | None
) -> tuple[str, dict[str, Field]]:
    """What the rows are, and the fields that get columns."""
    chosen = data.fields if names is None else [names] if isinstance(names, str) else names
    fields = {name: data.fields.resolve(name) for name in chosen}
    kinds = {type(field.space) for field in fields.values()}
    rows = on or ("cells" if Constant in kinds and H1 not in kinds else "points")
    if names is not None:
        return rows, fields
    fitting = (H1, Constant) if is_cloud(data) else _SPACES[rows]
    listed = {name: field for name, field in fields.items() if isinstance(field.space, fitting)}
    if on is None and (lost := [name for name in fields if name not in listed]):
        warn(f"left out, since the table's rows are {rows}: {', '.join(map(repr, lost))}")
    return rows, listed


def _on_rows(data: DataSet, field: Field, space: Space) -> Any:
    if isinstance(field.space, type(space)):
        # The points come first among a field's nodes.
        return field.values if field.space == space else field.values[: space.size]
    return projected_from_visible(data, for_means(field), space).values
