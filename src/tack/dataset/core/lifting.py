"""Giving each piece its own part of a call's arguments."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from tack.dataset.core.dataset import DataSet
from tack.dataset.core.partitioned import PartitionedDataSet, PerPiece

R = TypeVar("R")

AnyDataSet = DataSet | PartitionedDataSet


class Arguments(NamedTuple):
    """Those of a call, after the dataset."""

    args: Sequence[Any]
    options: Mapping[str, Any]

    def every(self) -> list[Any]:
        return [*self.args, *self.options.values()]

    def mapped(self, change: Callable[[Any], Any]) -> Arguments:
        options = {name: change(option) for name, option in self.options.items()}
        return Arguments([*map(change, self.args)], options)

    def call(self, function: Callable[..., R], pieces: Sequence[DataSet], index: int) -> R:
        args, options = self.mapped(lambda argument: own_part(argument, index, len(pieces)))
        return function(pieces[index], *args, **options)


def own_part(argument: Any, index: int, count: int) -> Any:
    if not isinstance(argument, PerPiece):
        return argument
    if len(argument) != count:
        raise ValueError(f"an argument is for {len(argument)} pieces, but there are {count}")
    if argument[index] is None:
        raise ValueError(f"piece {index} lacks a field or a set that was passed: pass its name")
    return argument[index]
