"""Letting a filter that was written for one dataset take pieces too."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec, TypeAlias, TypeVar, overload

from tack.dataset.amr.leaf_mesh import LeafMesh, on_leaves, run_on
from tack.dataset.amr.leaves import leaves_of
from tack.dataset.fields.field import Field
from tack.dataset.fields.sets import Set
from tack.dataset.model.collective import AnyDataSet, Arguments, D, collective
from tack.dataset.model.dataset import DataSet, check_dataset
from tack.dataset.model.needs import running_piece
from tack.dataset.model.partitioned import PartitionedDataSet, PerPiece
from tack.dataset.pieces.batches import Batches
from tack.dataset.pieces.formulas import takes_expressions
from tack.dataset.pieces.runs import Call, Declaration, Run
from tack.dataset.ranks import together
from tack.runtime.dispatch import job

P = ParamSpec("P")
R = TypeVar("R")


_OfOne: TypeAlias = Callable[Concatenate[DataSet, P], Any]


@overload
def on_pieces(
    gives: type[DataSet], *, needs: Declaration = ..., batches: bool = ..., keeps_points: bool = ...
) -> Callable[[_OfOne[P]], Callable[Concatenate[D, P], D | Any]]: ...
@overload
def on_pieces(
    gives: type[R], *, needs: Declaration = ..., batches: bool = ..., keeps_points: bool = ...
) -> Callable[[_OfOne[P]], Callable[Concatenate[AnyDataSet, P], R | Any]]: ...
def on_pieces(
    gives: type, *, needs: Declaration = None, batches: bool = False, keeps_points: bool = False
) -> Any:
    """A decorator that lets a filter for one `DataSet` take a `PartitionedDataSet`, on any ranks.

    The filter runs once on each piece, after all ranks have met its needs. What it makes of the
    added ghost cells is dropped, and an error on one rank is raised on all.

    Args:
        gives: What the filter returns: `DataSet`, `Field`, `Set`, or a named tuple of fields. A
            rank with no piece could not find that out by calling the filter.
        needs: A `Needs`, or a function that gives one for a piece. Its first parameter is the
            piece, and it gets those of the filter's arguments that its other parameters name.
        batches: Whether the filter may run once on many small pieces together. Its result must not
            depend on how a mesh is cut, and each cell that it makes must have a parent.
        keeps_points: Whether the output has the input's points, whose owners so stay the same.

    Examples:
        >>> import tack.dataset as td
        >>> from tack.dataset import toolkit as tk
        >>> @tk.on_pieces(td.Field, needs=tk.Needs(ghost_layers=1))
        ... def smooth(data, field):
        ...     return td.project(data, td.project(data, field, td.H1(data)), td.Constant(data))
        >>> line = td.uniform_grid((5,))
        >>> line.fields["u"] = [0.0, 0.0, 8.0, 8.0]
        >>> [each.numpy().tolist() for each in smooth(td.split(line, 2), "u")]
        [[0.0, 2.0], [6.0, 8.0]]
    """
    if gives not in (DataSet, Field, Set) and not hasattr(gives, "_fields"):
        raise TypeError(
            "on_pieces takes what the filter gives, as in @on_pieces(DataSet), which may also be "
            f"Field, Set or a named tuple of fields, but not {gives!r}"
        )

    def lift(function: Callable[..., Any]) -> Callable[..., Any]:
        count = len(getattr(gives, "_fields", ()))

        @functools.wraps(function)
        def lifted(data: AnyDataSet, *args: Any, **options: Any) -> Any:
            call = Call(function, needs, Arguments(args, options))
            if not isinstance(data, PartitionedDataSet):
                return _on_one(call, data)
            call = call.listed()
            if (leaves := leaves_of(data)) and (gives is DataSet or _looks_across(call, data)):
                return LeafMesh(data, leaves).call(functools.partial(run_on, lifted), call.given)
            if gives is DataSet:
                return _datasets(call, data, batches, keeps_points)
            members = _members(call, data, count, batches)
            return gives(*members) if count else members[0]

        return takes_expressions(lifted)

    return lift


def map_all_pieces(
    function: Callable[..., R], data: AnyDataSet, *args: Any, needs: Declaration = None
) -> list[R]:
    """`function(piece, *args)` for the pieces of all ranks, as a reduction needs.

    Every rank gets the same list, in the pieces' order. A `DataSet` is one piece.

    Args:
        needs: As for `on_pieces`.

    Examples:
        >>> import tack.dataset as td
        >>> from tack.dataset import toolkit as tk
        >>> tk.map_all_pieces(lambda piece: piece.num_cells, td.split(td.uniform_grid((5,)), 2))
        [2, 2]
    """
    if needs is not None and isinstance(data, PartitionedDataSet) and data.hierarchy:
        with together(data.comm):
            if _looks_across(Call(function, needs, Arguments(args, {})), data):
                on_mesh = on_leaves(functools.partial(map_all_pieces, function, needs=needs))
                return on_mesh(data, *args)
    results = map_own_pieces(function, data, *args, needs=needs)
    return data.allgather(results) if isinstance(data, PartitionedDataSet) else results


@collective
def map_own_pieces(
    function: Callable[..., R], data: AnyDataSet, *args: Any, needs: Declaration = None
) -> list[R]:
    """`function(piece, *args)` for this rank's pieces."""
    call = Call(function, needs, Arguments(args, {}))
    if not isinstance(data, PartitionedDataSet):
        return [_on_one(call, data)]
    return Run(call.listed(), data, carries=False).results()


def _on_one(call: Call, data: DataSet) -> Any:
    check_dataset(data)
    if (piece := running_piece()) and piece.topology is data.topology:
        layers = int(call.needs_of(data).ghost_layers)
        if layers > piece.met.ghost_layers:
            raise ValueError(
                f"{call.function.__name__} looks across the seams of this piece: "
                f"give the filter that calls it needs=Needs(ghost_layers={layers})"
            )
    with job(data.num_points + data.num_cells):
        return call.function(data, *call.given.args, **call.given.options)


def _looks_across(call: Call, data: PartitionedDataSet) -> bool:
    if call.needs is None:
        return False
    run = Run(call, data, carries=False)
    needs = run.agreed_needs(run.pieces, call.given)
    return bool(needs.ghost_layers or needs.owners)


def _datasets(
    call: Call, data: PartitionedDataSet, batches: bool, keeps_points: bool
) -> PartitionedDataSet:
    if not (batches and (batched := Batches.of(call, data))):
        return data.with_pieces(Run(call, data, carries=True).datasets(keeps_points))
    outputs = Run(batched.labelling_call(), batched.data(), carries=True).datasets(keeps_points)
    return data.with_pieces(batched.split(outputs))


def _members(call: Call, data: PartitionedDataSet, count: int, batches: bool) -> list[PerPiece]:
    """The fields or sets that a filter gives. Only finding ghosts costs enough to batch for."""
    batched = Batches.of(call, data, with_grids=False, only_welded=True) if batches else None
    if not batched:
        return Run(call, data, carries=False).members(count)
    coarse = batched.data()
    return [
        *map(batched.on_pieces, Run(batched.call_on(coarse), coarse, carries=False).members(count))
    ]
