"""One call of a filter on all pieces: agree on its needs, meet them, and run it once on each."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias

from tack.dataset.fields.field import Field
from tack.dataset.fields.sets import Set
from tack.dataset.fields.spaces import Space
from tack.dataset.model.collective import Arguments, own_item
from tack.dataset.model.dataset import DataSet
from tack.dataset.model.members import Temporary
from tack.dataset.model.needs import Needs, RunningPiece, as_piece, of_all
from tack.dataset.model.partitioned import PartitionedDataSet, PerPiece
from tack.dataset.model.schema import Schema
from tack.dataset.numerics.precision import LARGE_INTEGERS, has_large_integers
from tack.dataset.output.checks import check_type
from tack.dataset.output.duplicates import without_duplicates
from tack.dataset.pieces.lacking import completed
from tack.dataset.pieces.layout import layout_of
from tack.runtime.dispatch import job

Declaration: TypeAlias = Needs | Callable[..., Needs] | None

_signature = functools.lru_cache(inspect.signature)


class Call(NamedTuple):
    """A filter for one dataset, what it has declared, and its arguments after the dataset."""

    function: Callable[..., Any]
    needs: Declaration
    given: Arguments

    def needs_of(self, piece: DataSet) -> Needs:
        """The needs of a call whose arguments are those of this one piece."""
        if not callable(self.needs):
            return self.needs or Needs()
        bound = _signature(self.function).bind(piece, *self.given.args, **self.given.options)
        bound.apply_defaults()
        names = [*_signature(self.needs).parameters][1:]
        return self.needs(piece, *(bound.arguments[name] for name in names))

    def listed(self) -> Call:
        """Every piece must see all of what a generator gives."""
        given = self.given.mapped(lambda each: [*each] if isinstance(each, Iterator) else each)
        return self._replace(given=given)


class Run:
    """A call on some pieces. `met` is what those have been given so far.

    Args:
        carries: Whether the filter maps fields onto new meshes.
    """

    def __init__(self, call: Call, data: PartitionedDataSet, *, carries: bool) -> None:
        self.call, self.data, self.met, schema = call, data, Needs(), data.schema()
        self.dimension, self.grown = schema.dimension, list[DataSet]()
        self.carried = schema.chosen(self.call.given.options.get("fields")) if carries else []
        schema.check(named := _names(self.call.given.every()))
        # Copies cost as much as a quick reduction does, and only carrying changes the pieces.
        is_complete = not carries and all(map(functools.partial(_has_all, schema), data))
        if schema.lacking:
            used = {*self.carried, *named}
            self.pieces = completed(data, used, keeping=used - {*named})
        else:
            self.pieces = [*data] if is_complete else [*map(schema.completed, data)]
        if carries and schema.lacks_ids["points"] and data.num_pieces > 1:
            self.pieces = layout_of(data).with_ids(self.pieces)

    def agreed_needs(self, pieces: Sequence[DataSet], given: Arguments) -> Needs:
        """The most that any piece of any rank needs."""
        own = self._each(_needs_with_integers, pieces, given)
        declared = self.call.needs if isinstance(self.call.needs, Needs) else Needs()
        return of_all(self.data.allgather([of_all([declared, *own])]))

    def results(self) -> list[Any]:
        """What the filter gives on each of this rank's pieces."""
        pieces, given = self.pieces, self.call.given
        while not self.met.covers(needs := self.agreed_needs(pieces, given)):
            earlier, self.met = self.met, self.met | needs
            if self.met.ghost_layers > earlier.ghost_layers:
                pieces, given = self._with_ghosts()
                if needs.is_provisional:
                    # These maxima were found without the ghosts, so they are asked for again.
                    self.met = replace(self.met, maxima=earlier.maxima)
            elif self.met.owners > earlier.owners and not self.met.ghost_layers:
                pieces = layout_of(self.data).with_owners(self.pieces)
            if not needs.is_provisional:
                break
        self.grown = pieces
        return self._each(_result, pieces, given)

    def datasets(self, keeps_points: bool) -> list[DataSet]:
        """A filter's outputs, without the added ghosts. New points have no known owner."""
        for piece in () if keeps_points else self.pieces:
            piece.ghosts.points = piece.ghosts.blanking("points")
        outputs = self.results()
        for k, output in enumerate(outputs):
            check_type(
                "the result of a filter with on_pieces(DataSet)", output, DataSet, "a DataSet"
            )
            if self.met.ghost_layers:
                output = outputs[k] = without_duplicates(output)
            if self.met.ghost_layers or not keeps_points:
                output.ghosts.points = output.ghosts.blanking("points")
            for members in (output.fields, output.sets):
                for name in [name for name in members if isinstance(name, Argument)]:
                    del members[name]
        return outputs

    def members(self, count: int) -> list[PerPiece]:
        """The filter's `count` fields or sets, or with 0 its only one, on the given pieces."""
        results = [result if count else [result] for result in self.results()]
        places = range(max(count, 1))
        if self.met.ghost_layers:
            grown = [*map(with_results, self.grown, results)]
            halo = layout_of(self.data).halo(self.met.ghost_layers)
            back = halo.returned(grown, self.data.pieces)
            results = [[{**p.fields, **p.sets}[str(k)] for k in places] for p in back]
        return [PerPiece(result[k] for result in results) for k in places]

    def _each(
        self, step: Callable[[Call, DataSet], Any], pieces: Sequence[DataSet], given: Arguments
    ) -> list[Any]:
        results = []
        with job(sum(piece.num_points + piece.num_cells for piece in pieces)):
            for index, (number, piece) in enumerate(
                zip(self.data.piece_numbers, pieces, strict=True)
            ):
                own = self._with_own_fields(given, piece).of_piece(index, len(pieces))
                with as_piece(RunningPiece(number, piece.topology, self.met, self.dimension)):
                    results.append(step(self.call._replace(given=own), piece))
        return results

    def _with_own_fields(self, given: Arguments, piece: DataSet) -> Arguments:
        """`fields=` may name integer fields that only other blocks have."""
        if not self.carried or given.options.get("fields") is None:
            return given
        names = [name for name in self.carried if name in piece.fields or name in piece.sets]
        return given._replace(options={**given.options, "fields": names})

    def _with_ghosts(self) -> tuple[list[DataSet], Arguments]:
        pieces, given = with_named_members(self.data, self.pieces, self.call.given)
        names = {*map(self.data.schema().owner, [*self.carried, *_names(given.every())])}
        grown = layout_of(self.data).halo(self.met.ghost_layers).around(pieces, names)
        return grown, with_spaces_on(given, grown)


class Argument(Temporary):
    """The name under which a field or a set among the arguments goes with its piece."""


def _result(call: Call, piece: DataSet) -> Any:
    return call.function(piece, *call.given.args, **call.given.options)


def _needs_with_integers(call: Call, piece: DataSet) -> Needs:
    """Any filter that averages integers takes f64 on all pieces if one piece's are large."""
    given = [each for each in call.given.every() if isinstance(each, str | Field)]
    fields = [piece.fields.get(each) if isinstance(each, str) else each for each in given]
    if any(has_large_integers(field.values) for field in fields if field is not None):
        return call.needs_of(piece) | Needs(maxima={LARGE_INTEGERS: True})
    return call.needs_of(piece)


def with_spaces_on(given: Arguments, pieces: Sequence[DataSet]) -> Arguments:
    """Once its fields and sets are named, a call's arguments for each piece are all spaces."""

    def moved(argument: Any) -> Any:
        if not isinstance(argument, PerPiece):
            return argument
        return PerPiece(argument[0].on_mesh(piece) for piece in pieces)

    return given.mapped(moved)


def with_named_members(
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
        own = [own_item(argument, k, len(pieces)) for k in range(len(pieces))]
        found = data.allgather([*map(_name_in, data, own)])
        if not found or Space in found:
            return argument
        if len(set(found)) == 1 and found[0] is not None:
            return found[0]
        name = Argument(f"argument {(count := count + 1)}")
        for piece, member in zip(pieces, own, strict=True):
            (piece.sets if isinstance(member, Set) else piece.fields)[name] = member
        return name

    return pieces, given.mapped(named)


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
    values, boundary = (getattr(member, name, None) for name in ("values", "sparse_boundary"))
    same = (
        n for n, f in piece.fields.items() if f.values is values and f.sparse_boundary is boundary
    )
    return next(same, None)


def with_results(piece: DataSet, members: Sequence[Field | Set]) -> DataSet:
    """The piece with these members alone, each named by its index."""
    holder = piece.with_members({})
    for k, member in enumerate(members):
        (holder.sets if isinstance(member, Set) else holder.fields)[str(k)] = member
    return holder
