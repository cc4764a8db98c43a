"""Keeping hidden cells, and the points that only they have, out of a filter's result."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from tack import Array, arange, full, kernel
from tack.algorithms import compress
from tack.algorithms.ids import id_type
from tack.algorithms.selection import take
from tack.dataset.fields.field import Field
from tack.dataset.fields.projection import projected
from tack.dataset.fields.sets import Set
from tack.dataset.fields.spaces import H1, L2, Constant, Space, Values
from tack.dataset.model.collective import Arguments, own_item
from tack.dataset.model.dataset import DataSet
from tack.dataset.model.partitioned import PartitionedDataSet, PerPiece
from tack.dataset.output.mapping import FieldSelection
from tack.dataset.output.origins import Origins, PointPermutation, Relation
from tack.dataset.output.take import take_cells
from tack.dataset.topology.masks import flagged, mask_of_rows

P = ParamSpec("P")
R = TypeVar("R")


def on_visible_cells(function: Callable[P, R]) -> Callable[P, R]:
    """A decorator that runs a filter on the mesh of its dataset's visible cells alone.

    Fields, sets and spaces among the arguments go to that mesh, and a field or a set that the
    filter gives there comes back.
    """

    @functools.wraps(function)
    def on_visible(data: Any, *args: Any, **options: Any) -> Any:
        run: Any = function
        if isinstance(data, PartitionedDataSet) and any(data.gather(has_hidden_cells)):
            return _on_pieces(run, data, Arguments(args, options))
        if not (isinstance(data, DataSet) and has_hidden_cells(data)):
            return run(data, *args, **options)
        visible = _Visible(data)
        given = Arguments(args, options).mapped(visible.restricted)
        return visible.extended(run(visible.subset, *given.args, **given.options))

    return on_visible  # type: ignore[return-value]


def has_hidden_cells(data: DataSet) -> bool:
    return data.ghosts.is_visible() is not None


def without_hidden(selection: FieldSelection) -> FieldSelection:
    """The visible cells. A face that one shares with a hidden cell is on the outside, as in VTK."""
    is_whole = not has_hidden_cells(selection.data)
    return selection if is_whole else FieldSelection(_take_visible(selection))


def visible_among(data: DataSet, on: str, ids: Array) -> Array:
    """The visible cells among `ids`, or the points or faces among them that a visible cell has."""
    if (is_visible := data.ghosts.is_visible()) is None:
        return ids
    if on == "cells":
        return compress(take(is_visible, ids), ids)
    space = _space_of(data, on)
    mask = mask_of_rows(space.cell_dofs(), flagged(is_visible), space.size)
    return compress(take(mask, ids), ids)


def projected_from_visible(data: DataSet, field: Field, target: Space) -> Field:
    """`projected`, with the hidden cells left out of every mean over neighbours."""
    is_in_cells = isinstance(field.space, H1 | L2 | Constant) and isinstance(target, L2 | Constant)
    if field.space == target or is_in_cells or not has_hidden_cells(data):
        return projected(field, target)
    if isinstance(field.space, H1) and target.kind == (H1, 1):
        return projected(field, target)
    visible = _Visible(data.with_members({}))
    return visible.extended(projected(*map(visible.restricted, (field, target))))  # type: ignore[no-any-return]


class _Visible:
    """A dataset's visible cells as a `subset`, and the maps of fields and sets to and from it."""

    def __init__(self, whole: DataSet) -> None:
        self.whole, self.subset = whole, _take_visible(FieldSelection(whole))

    def restricted(self, given: Any) -> Any:
        """A field, a set or a space of the whole, on the subset. Anything else stays as it is."""
        if not _belongs_to(self.whole, given):
            return given
        if isinstance(given, Space):
            return given.on_mesh(self.subset)
        members = "sets" if isinstance(given, Set) else "fields"
        for name, member in getattr(self.whole, members).items():
            if member is given:
                return getattr(self.subset, members)[name]
        holder = DataSet(self.whole.topology, self.whole.geometry, **{members: {"": given}})
        mapped = FieldSelection(holder).map_onto(self.subset.topology, self._origins)
        return getattr(mapped, members)[""]

    def extended(self, result: Any) -> Any:
        """A field or a set of the subset, on the whole. What is hidden gets NaN, or else 0."""
        if not _belongs_to(self.subset, result):
            return result
        whole = self.whole
        if isinstance(result, Set):
            mask = self.extended(Field(_space_of(self.subset, result.on), result.mask()))
            return Set.unchecked(whole.mesh, result.on, flagged(mask.values))
        space, dtype = result.space.on_mesh(whole), result.values.dtype
        numbers = arange(1, space.size + 1, dtype=id_type(space.size + 1), device=whole.device)
        out = full(space.size, math.nan if dtype.scalar.is_float else 0, dtype, device=whole.device)
        _put_back(result.values, self.restricted(Field(space, numbers)).values, out)
        return Field(space, out, units=result.units)

    @functools.cached_property
    def _origins(self) -> Origins:
        whole, cells = self.whole, _visible_cells(self.whole)
        is_used = mask_of_rows(whole.topology.cell_points, cells, whole.num_points)
        return Origins(PointPermutation(flagged(is_used)), cells, Relation.WHOLE)


def _on_pieces(function: Callable[..., Any], data: PartitionedDataSet, given: Arguments) -> Any:
    pieces = [*map(_Visible, data)]
    for each in pieces:
        # The piece that owned a shared point may have lost it.
        each.subset.ghosts.points = None

    def restricted(argument: Any) -> Any:
        if not isinstance(argument, PerPiece):
            return argument
        own = (own_item(argument, k, len(pieces)) for k in range(len(pieces)))
        return PerPiece(map(_Visible.restricted, pieces, own))

    args, options = given.mapped(restricted)
    result = function(data.with_pieces(each.subset for each in pieces), *args, **options)
    if isinstance(result, PerPiece) and len(result) == len(pieces):
        return PerPiece(map(_Visible.extended, pieces, result))
    return result


def _visible_cells(data: DataSet) -> Array:
    if (is_visible := data.ghosts.is_visible()) is None:
        return arange(data.num_cells, dtype=id_type(data.num_cells), device=data.device)
    return flagged(is_visible)


def _take_visible(selection: FieldSelection) -> DataSet:
    data = selection.data
    return take_cells(selection, _visible_cells(data), dimension=data.topology.dimension)


def _belongs_to(data: DataSet, member: Any) -> bool:
    member = member.space if isinstance(member, Field) else member
    return isinstance(member, Set | Space) and member.mesh.is_like(data.mesh)


def _space_of(data: DataSet, on: str) -> Space:
    return Values(data, on) if on == "faces" else H1(data) if on == "points" else Constant(data)


@kernel(lanes=1)
def _put_back(values: Array, numbers: Array, out: Array) -> None:
    """The places are numbered from 1. A negative number stands for a face that is turned around."""
    for i in range(len(values)):
        if numbers[i] > 0:
            out[numbers[i] - 1] = values[i]
        elif numbers[i] < 0:
            out[-numbers[i] - 1] = 0 - values[i]
