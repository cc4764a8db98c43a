"""An AMR dataset as a mesh of its leaves, on which any filter gives the right answer."""

from __future__ import annotations

import functools
import inspect
import math
from collections.abc import Callable, Iterable
from typing import Any, ParamSpec, TypeVar

from tack import Array, empty, full, kernel
from tack.algorithms.selection import take
from tack.dataset.amr.faces import faces_on, sides_in
from tack.dataset.amr.leaf_cells import LeafCells, all_leaves
from tack.dataset.amr.leaves import Leaves, leaves_of
from tack.dataset.amr.packing import packing_of
from tack.dataset.amr.point_values import owners_of
from tack.dataset.amr.values import ON, BoxField, BoxValues, box_field
from tack.dataset.fields.field import Field
from tack.dataset.fields.sets import Set
from tack.dataset.fields.spaces import H1, Constant, Space
from tack.dataset.model.collective import Arguments
from tack.dataset.model.dataset import DataSet
from tack.dataset.model.partitioned import PartitionedDataSet, PerPiece
from tack.dataset.ranks import together
from tack.dataset.topology.masks import flagged
from tack.notices import warn

P = ParamSpec("P")
R = TypeVar("R")

_MARKED = {"points": "points", "cells": "cells", "faces": "cells"}
"""Where the marks are that stand for a set."""

_ONLY_POINTS_AND_CELLS = (
    "the faces of an AMR dataset's boxes do not match across levels, so only fields on points or "
    "cells and sets with no sides will do here: use the mesh that ghost_cells(data, 0) gives"
)


def as_leaf_mesh(data: Any, fields: Iterable[str] | None = None) -> Any:
    """An AMR dataset's leaves as a piece on each rank. Any other dataset stays as it is."""
    return LeafMesh(data, leaves).with_members(fields) if (leaves := leaves_of(data)) else data


def member_names(data: PartitionedDataSet, names: str | Iterable[str] | None) -> dict[str, str]:
    """What a filter's `fields=` stands for: each name, with "field" or "set". It is collective."""
    if names is not None:
        names = [names] if isinstance(names, str) else [*names]
        if all(data.allgather([all(name in p.fields for p in data.pieces[:1] for name in names)])):
            return dict.fromkeys(names, "field")
    own = {name: "field" for piece in data.pieces for name in piece.fields}
    own |= {name: "set" for piece in data.pieces for name in piece.sets}
    known = dict(data.allgather([*own.items()]))
    if names is None:
        return known
    return {name: known.get(name, "field") for name in data.schema().chosen(names)}


def on_leaves(function: Callable[P, R]) -> Callable[P, R]:
    """A decorator that gives a filter the leaf mesh of an AMR dataset, which is its first argument.

    Fields, sets and spaces among the arguments go to that mesh, and those it gives come back.
    """

    @functools.wraps(function)
    def on_leaf_mesh(*args: Any, **options: Any) -> Any:
        if not args:
            bound = inspect.signature(function).bind(**options)
            args, options = bound.args, bound.kwargs
        with together(getattr(args[0], "comm", None)):
            if leaves := leaves_of(args[0]):
                return LeafMesh(args[0], leaves).call(function, Arguments(args[1:], options))
        return function(*args, **options)

    return on_leaf_mesh


def run_on(
    function: Callable[..., Any], mesh: PartitionedDataSet, /, *args: Any, **options: Any
) -> Any:
    """Call a filter that has `on_pieces`. The one piece of a lone process has no seams to find."""
    if mesh.comm is not None:
        return function(mesh, *args, **options)
    result = Arguments(args, options).call(function, mesh.pieces, 0)
    if isinstance(result, DataSet):
        return mesh.with_pieces([result])
    if isinstance(result, tuple):
        return type(result)(*(PerPiece([each]) for each in result))
    return PerPiece([result])


class LeafMesh:
    """Some or all of the leaves, and the maps of fields and sets to and from them.

    All its methods are collective.
    """

    def __init__(
        self, data: PartitionedDataSet, leaves: Leaves, cells: LeafCells | None = None
    ) -> None:
        self._data, self._leaves = data, leaves
        self._cells = cells or leaves.derived(all_leaves, True)
        self._piece = self._cells.bare.with_members({})
        self._piece.name, self._piece.metadata = data.name, dict(data.metadata)
        if len(data):
            self._piece.named_as(data[0]).source_dimension = data[0].source_dimension

    def call(self, function: Callable[..., Any], given: Arguments) -> Any:
        """A filter's result. With `fields=`, it gets only those and the fields that it names."""
        given = given.mapped(lambda each: [*each] if inspect.isgenerator(each) else each)
        if (names := given.options.get("fields")) is not None:
            known = member_names(self._data, None)
            texts = [each for each in given.every() if isinstance(each, str)]
            names = [names] if isinstance(names, str) else [*names]
            # Other text may be an expression, which can name any field.
            names = [*names, *texts] if all(text in known for text in texts) else None
        mesh = self.with_members(names)
        args, options = given.mapped(self.restricted)
        return self.extended(function(mesh, *args, **options))

    def with_members(
        self, names: Iterable[str] | None, on_points: dict[Any, BoxField] | None = None
    ) -> PartitionedDataSet:
        """The mesh with these fields and sets, or with all.

        Args:
            on_points: By name, what `on_points` gave, to add or to take in place of a field.
        """
        data, piece, on_points, lost = self._data, self._piece, on_points or {}, []
        wanted = member_names(data, names)
        for name in dict.fromkeys([*wanted, *on_points]):
            if name in on_points:
                values = _values_at(on_points[name].values, self._cells.points)
                piece.fields[name] = Field(H1(piece), values, units=on_points[name].units)
            elif wanted[name] == "set":
                if (chosen := self._set(data.sets[name])) is not None:
                    piece.sets[name] = chosen
            elif (field := self._field(name)) is not None:
                piece.fields[name] = field
            if name not in piece.fields and name not in piece.sets:
                lost.append(name)
        if lost:
            warn(f"left out, since the leaves have no place for them: {', '.join(map(repr, lost))}")
        whole = PartitionedDataSet([piece], data.comm)
        whole.name, whole.metadata = data.name, dict(data.metadata)
        return whole

    def restricted(self, given: Any) -> Any:
        """A field, a set or a space of the boxes, on the mesh. Anything else stays as it is."""
        if not isinstance(given, PerPiece):
            return given
        kinds = self._data.allgather([*map(_kind_of, given[:1])])
        if kinds[0] not in (Field, Set):
            return PerPiece([kinds[0][0](self._piece, *kinds[0][1:])])
        if (member := self._set(given) if kinds[0] is Set else self._field(given)) is None:
            raise ValueError(_ONLY_POINTS_AND_CELLS)
        return PerPiece([member])

    def extended(self, result: Any) -> Any:
        """A filter's fields or sets, on the boxes. A covered cell gets NaN, or else 0."""
        is_named = isinstance(result, tuple) and hasattr(result, "_fields")
        if is_named and all(isinstance(each, PerPiece) for each in result):
            return type(result)(*map(self.extended, result))
        if not isinstance(result, PerPiece):
            return result
        member = result[0]
        if isinstance(member, Set) and member.sides is None:
            marks = self._spread(_as_marks(self._piece, member).values, _MARKED[member.on])
            pairs = zip(self._data, marks, strict=True)
            return PerPiece((_as_set(piece, member.on, each) for piece, each in pairs), self._data)
        if isinstance(member, Set) or member.space.kind not in ON:
            raise ValueError(_ONLY_POINTS_AND_CELLS)
        return self._spread(member.values, ON[member.space.kind], member.units)

    def _field(self, given: Any) -> Field | None:
        boxes = self._leaves.boxes
        if not (field := box_field(self._data, boxes, given)):
            return None
        values, is_on_cells = field.values, field.on == "cells"
        if not is_on_cells and boxes.comm is not None:
            points = packing_of(boxes, "points")
            values = points.fill(points.empty(values.dtype), values)
        out = _values_at(values, self._cells.cells if is_on_cells else self._cells.points)
        return Field((Constant if is_on_cells else H1)(self._piece), out, units=field.units)

    def _set(self, given: PerPiece) -> Set | None:
        own = [(each.on, each.sides is not None) for each in given if each is not None]
        kinds = {*self._data.allgather([*{*own}])}
        on, has_sides = kinds.pop()
        if has_sides or kinds:
            return None
        marks = (
            _as_marks(piece, Set(piece, on, []) if each is None else piece.sets.resolve(each))
            for piece, each in zip(self._data, given, strict=True)
        )
        return _as_set(self._piece, on, self._field(PerPiece(marks)))

    def _spread(self, values: Any, on: str, units: str = "") -> PerPiece:
        boxes, dtype = self._leaves.boxes, values.dtype
        packing = packing_of(boxes, on)
        blank = math.nan if dtype.scalar.is_float else 0
        out = full(packing.size, blank, dtype, device=boxes.device)
        _put(values, self._cells.cells if on == "cells" else self._cells.points, packing.over(out))
        if on == "points":
            out = take(out, self._leaves.derived(owners_of))
        return packing.fields(self._data, out, units)


def _values_at(values: BoxValues, places: Array) -> Array:
    out = empty(len(places), values.dtype, device=places.device)
    _gather(values, places, out)
    return out


def _as_marks(data: DataSet, chosen: Set) -> Field:
    if chosen.on == "faces":
        return Field(Constant(data), sides_in(data, chosen))
    return Field((Constant if chosen.on == "cells" else H1)(data), chosen.mask())


def _as_set(data: DataSet, on: str, marks: Any) -> Set:
    if on == "faces":
        return faces_on(data, marks.values)
    return Set.unchecked(data.mesh, on, flagged(marks.values))


def _kind_of(member: Any) -> Any:
    return member.kind if isinstance(member, Space) else Set if isinstance(member, Set) else Field


@kernel(lanes=1)
def _gather(values: BoxValues, places: Array, out: Array) -> None:
    for n in range(len(out)):
        out[n] = values.at(places[n])


@kernel(lanes=1)
def _put(values: Array, places: Array, out: BoxValues) -> None:
    for n in range(len(places)):
        out.flat[out.offset(places[n])] = values[n]
