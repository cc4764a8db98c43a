"""Calls that all ranks make, and giving each piece its own items of their arguments."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, ParamSpec, TypeVar

from tack.dataset.model.dataset import DataSet
from tack.dataset.model.partitioned import PartitionedDataSet, PerPiece
from tack.dataset.ranks import together

P = ParamSpec("P")
R = TypeVar("R")

AnyDataSet = DataSet | PartitionedDataSet

D = TypeVar("D", bound=AnyDataSet)
"""A filter gives the kind of dataset that it takes."""


def collective(function: Callable[P, R]) -> Callable[P, R]:
    """A decorator: in a call with pieces or a `comm`, an error on any rank is raised on all."""

    @functools.wraps(function)
    def on_all_ranks(*args: P.args, **options: P.kwargs) -> R:
        given = (*args, *options.values())
        comms = [each.comm for each in given if isinstance(each, PartitionedDataSet)]
        comm = next((each for each in (*comms, options.get("comm")) if each is not None), None)
        with together(comm):
            result = function(*args, **options)
        _tell_dataset(result, [each for each in given if isinstance(each, PartitionedDataSet)])
        return result

    return on_all_ranks


def _tell_dataset(result: Any, datasets: list[PartitionedDataSet]) -> None:
    """Fields that a filter gives are on the last of its datasets that they fit."""
    if isinstance(result, PerPiece):
        result.dataset = next(filter(result.is_on, reversed(datasets)), result.dataset)
    elif datasets and isinstance(result, tuple):
        for each in result:
            _tell_dataset(each, datasets)


class Arguments(NamedTuple):
    """The arguments of a call, after the dataset."""

    args: Sequence[Any]
    options: Mapping[str, Any]

    def every(self) -> list[Any]:
        return [*self.args, *self.options.values()]

    def mapped(self, change: Callable[[Any], Any]) -> Arguments:
        options = {name: change(option) for name, option in self.options.items()}
        return Arguments([*map(change, self.args)], options)

    def of_piece(self, index: int, count: int) -> Arguments:
        """The arguments for one of so many pieces."""
        return self.mapped(lambda argument: own_item(argument, index, count))

    def call(self, function: Callable[..., R], pieces: Sequence[DataSet], index: int) -> R:
        args, options = self.of_piece(index, len(pieces))
        return function(pieces[index], *args, **options)


def own_item(argument: Any, index: int, count: int) -> Any:
    if not isinstance(argument, PerPiece):
        return argument
    if len(argument) != count:
        raise ValueError(f"an argument is for {len(argument)} pieces, but there are {count}")
    if argument[index] is None:
        raise ValueError(f"piece {index} lacks a field or a set that was passed: pass its name")
    return argument[index]
