"""Running a filter that was written for one dataset on each piece of many.

Where a filter looks across cells it calls `needs_neighbours()`, or another of `core.needs`. On a
piece that stops it. All ranks then agree on what was asked for, provide it, and run it again.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Concatenate, ParamSpec, TypeVar

from tack.dataset.fields.field import Field
from tack.dataset.fields.sets import Set
from tack.dataset.fields.spaces import Space
from tack.dataset.model.collective import AnyDataSet, Arguments, collective, own_part
from tack.dataset.model.dataset import DataSet, check_dataset
from tack.dataset.model.needs import Needs, Unmet, as_piece
from tack.dataset.model.partitioned import PartitionedDataSet, PerPiece
from tack.dataset.model.schema import Schema
from tack.dataset.output.duplicates import without_duplicates
from tack.dataset.pieces.lacking import completed
from tack.dataset.pieces.layout import layout_of
from tack.dataset.ranks import all_reduce_max
from tack.runtime.dispatch import job

P = ParamSpec("P")
R = TypeVar("R")


def on_pieces(
    gives: type, *, keeps_points: bool = False
) -> Callable[[Callable[Concatenate[DataSet, P], Any]], Callable[Concatenate[AnyDataSet, P], Any]]:
    """A decorator that lets a filter take a `PartitionedDataSet` too.

    Args:
        gives: What the filter returns: `DataSet`, `Field`, `Set`, or a named tuple of fields. A
            rank with no piece could not find that out by calling it.
        keeps_points: Whether its output has the input's points, whose owners so stay the same.
    """

    def lift(function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def lifted(data: AnyDataSet, *args: Any, **options: Any) -> Any:
            if not isinstance(data, PartitionedDataSet):
                check_dataset(data)
                with job(data.num_points + data.num_cells):
                    return function(data, *args, **options)
            run = _Run(data, Arguments(args, options), carries=gives is DataSet)
            if gives is DataSet:
                return data.with_pieces(run.datasets(function, keeps_points))
            if names := getattr(gives, "_fields", None):
                return gives(*run.members(function, len(names)))
            return run.members(lambda *a, **o: [function(*a, **o)], 1)[0]

        return collective(lifted)

    return lift


def map_all_pieces(
    function: Callable[..., R], data: AnyDataSet, *args: Any, **options: Any
) -> list[R]:
    """`function(piece, ...)` for the pieces of all ranks. Each rank gets the same list."""
    results = map_own_pieces(function, data, *args, **options)
    return data.allgather(results) if isinstance(data, PartitionedDataSet) else results


@collective
def map_own_pieces(
    function: Callable[..., R], data: AnyDataSet, *args: Any, **options: Any
) -> list[R]:
    """`function(piece, ...)` for this rank's pieces. A `DataSet` is one piece."""
    if not isinstance(data, PartitionedDataSet):
        check_dataset(data)
        return [function(data, *args, **options)]
    return _Run(data, Arguments(args, options), carries=False).results(function)


def _with_named_members(
    data: PartitionedDataSet, pieces: Sequence[DataSet], given: Arguments
) -> tuple[list[DataSet], Arguments]:
    """Copies of the pieces with each field and set among the arguments, and those by name instead.

    The copies can then go to other meshes, and the arguments with them.
    """
    pieces, count = [piece.with_members(piece.fields, piece.sets) for piece in pieces], 0

    def named(argument: Any) -> Any:
        nonlocal count
        if not isinstance(argument, PerPiece):
            return argument
        own = [own_part(argument, k, len(pieces)) for k in range(len(pieces))]
        found = data.allgather([*map(_name_in, data, own)])
        if not found or Space in found:
            return argument
        if len(set(found)) == 1 and found[0] is not None:
            return found[0]
        name = f"\0argument {(count := count + 1)}"
        for piece, member in zip(pieces, own, strict=True):
            (piece.sets if isinstance(member, Set) else piece.fields)[name] = member
        return name

    return pieces, given.mapped(named)


class _Run:
    """One call of a filter. `met` is what its pieces have been given so far."""

    def __init__(self, data: PartitionedDataSet, given: Arguments, *, carries: bool) -> None:
        self.data, self.met, schema = data, Needs(), data.schema()
        self.dimension = schema.dimension
        # Every piece must see all of what a generator gives.
        self.given = given.mapped(lambda each: [*each] if isinstance(each, Iterator) else each)
        self.carried = schema.chosen(self.given.options.get("fields")) if carries else []
        schema.check(named := _names(self.given.every()))
        # Copies cost as much as a quick reduction does, and only carrying changes the pieces.
        is_complete = not carries and all(map(functools.partial(_has_all, schema), data))
        if schema.lacking:
            used = {*self.carried, *named}
            self.pieces = completed(data, used, keeping=used - {*named})
        else:
            self.pieces = [*data] if is_complete else [*map(schema.completed, data)]
        if carries and schema.lacks_ids["points"] and data.num_pieces > 1:
            self.pieces = layout_of(data).with_ids(self.pieces)

    def results(self, function: Callable[..., R]) -> list[R]:
        """Call the function on each piece, again and again until no rank's piece needs more."""
        pieces, given = self.pieces, self.given
        while True:
            results, unmet = [], []
            for index, number in enumerate(self.data.piece_numbers):
                try:
                    with as_piece(number, self.met, self.dimension):
                        own = self._with_own_fields(given, pieces[index])
                        results.append(own.call(function, pieces, index))
                except Unmet as lack:
                    unmet.append(lack.needs)
            if not all_reduce_max(self.data.comm, bool(unmet)):
                self.last_pieces = pieces
                return results
            del results
            earlier = self.met
            asked = self.data.allgather([functools.reduce(operator.or_, unmet, Needs())])
            self.met = functools.reduce(operator.or_, asked, earlier)
            if self.met.layers > earlier.layers:
                pieces, given = self._with_neighbours()
            elif self.met.owners > earlier.owners:
                pieces = layout_of(self.data).with_owners(self.pieces)
            else:
                continue
            # The pieces that stopped for ghosts have had no say in these.
            self.met = self.met._replace(maxima=earlier.maxima)

    def datasets(self, function: Callable[..., DataSet], keeps_points: bool) -> list[DataSet]:
        """A filter's outputs, without the added ghosts. New points have no known owner."""
        for piece in () if keeps_points else self.pieces:
            piece.ghosts.points = piece.ghosts.blanking("points")
        outputs = self.results(function)
        for k, output in enumerate(outputs):
            if self.met.layers:
                output = outputs[k] = without_duplicates(output)
            if self.met.layers or not keeps_points:
                output.ghosts.points = output.ghosts.blanking("points")
            for members in (output.fields, output.sets):
                for name in [name for name in members if name.startswith("\0")]:
                    del members[name]
        return outputs

    def members(self, function: Callable[..., Sequence[Any]], count: int) -> list[PerPiece]:
        """So many fields or sets, on the pieces that were given."""
        results = self.results(function)
        if self.met.layers:
            grown = [*map(_with_results, self.last_pieces, results)]
            back = layout_of(self.data).halo(self.met.layers).returned(grown, self.data.pieces)
            results = [[{**p.fields, **p.sets}[str(k)] for k in range(count)] for p in back]
        return [PerPiece(result[k] for result in results) for k in range(count)]

    def _with_own_fields(self, given: Arguments, piece: DataSet) -> Arguments:
        """`fields=` may name integer fields that only other blocks have."""
        if not self.carried or given.options.get("fields") is None:
            return given
        names = [name for name in self.carried if name in piece.fields or name in piece.sets]
        return given._replace(options={**given.options, "fields": names})

    def _with_neighbours(self) -> tuple[list[DataSet], Arguments]:
        pieces, given = _with_named_members(self.data, self.pieces, self.given)
        names = {*map(self.data.schema().owner, [*self.carried, *_names(given.every())])}
        grown = layout_of(self.data).halo(self.met.layers).around(pieces, names)

        def on_grown(argument: Any) -> Any:
            if not isinstance(argument, PerPiece):
                return argument
            return PerPiece(
                space.on_mesh(piece) for space, piece in zip(argument, grown, strict=True)
            )

        return grown, given.mapped(on_grown)


def _has_all(schema: Schema, piece: DataSet) -> bool:
    """Whether `Schema.completed` would add nothing to a piece."""
    counts = len(piece.fields), len(piece.sets)
    return piece.num_points > 0 and counts == (len(schema.fields), len(schema.sets))


def _names(given: Any) -> list[str]:
    return [each for each in given if isinstance(each, str)]


def _name_in(piece: DataSet, member: Any) -> Any:
    """The name of a field or a set if the piece has it, or None. For a space, that class."""
    if isinstance(member, Space):
        return Space
    if isinstance(member, Set):
        return next((name for name, each in piece.sets.items() if each.ids is member.ids), None)
    values, boundary = (getattr(member, part, None) for part in ("values", "sparse_boundary"))
    same = (
        n for n, f in piece.fields.items() if f.values is values and f.sparse_boundary is boundary
    )
    return next(same, None)


def _with_results(piece: DataSet, members: Sequence[Field | Set]) -> DataSet:
    """The piece with these members alone, each named by its index."""
    holder = piece.with_members({})
    for k, member in enumerate(members):
        (holder.sets if isinstance(member, Set) else holder.fields)[str(k)] = member
    return holder
