"""Running on pieces what was written for one dataset."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec, TypeVar

from tack.dataset.core.dataset import DataSet, check_dataset
from tack.dataset.core.partitioned import PartitionedDataSet, PerPiece

P = ParamSpec("P")
R = TypeVar("R")

AnyDataSet = DataSet | PartitionedDataSet


def on_pieces(
    gives: type,
) -> Callable[[Callable[Concatenate[DataSet, P], Any]], Callable[Concatenate[AnyDataSet, P], Any]]:
    """Let a filter take a `PartitionedDataSet` too.

    Args:
        gives: What it returns, which a rank with no piece could not find out by calling it.
    """

    def lift(function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def lifted(data: AnyDataSet, *args: Any, **options: Any) -> Any:
            results = of_each(function, data, *args, **options)
            if isinstance(data, DataSet):
                return results[0]
            if gives is DataSet:
                return data._holding(results)
            if names := getattr(gives, "_fields", None):
                return gives(*(PerPiece(r[k] for r in results) for k in range(len(names))))
            return PerPiece(results)

        return lifted

    return lift


def of_each(function: Callable[..., R], data: AnyDataSet, *args: Any, **options: Any) -> list[R]:
    """What a function gives for each of this process's pieces. A `DataSet` is one piece."""
    if not isinstance(data, PartitionedDataSet):
        check_dataset(data)
        return [function(data, *args, **options)]
    return [
        function(
            piece,
            *(_own(arg, index, data) for arg in args),
            **{name: _own(option, index, data) for name, option in options.items()},
        )
        for index, piece in enumerate(data._completed())
    ]


def of_all(function: Callable[..., R], data: AnyDataSet, *args: Any, **options: Any) -> list[R]:
    """The same for all ranks' pieces, in one order, so that each rank reduces to the same bits."""
    results = of_each(function, data, *args, **options)
    return results if isinstance(data, DataSet) else data._everywhere(results)


def _own(argument: Any, index: int, data: PartitionedDataSet) -> Any:
    if not isinstance(argument, PerPiece):
        return argument
    if len(argument) != len(data):
        raise ValueError(f"an argument is for {len(argument)} pieces, but there are {len(data)}")
    if argument[index] is None:
        raise ValueError(f"piece {index} lacks a field or a set that was passed: pass its name")
    return argument[index]
