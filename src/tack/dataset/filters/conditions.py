"""Cutting by a condition, such as `T > 500`, at the place where it changes."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec, TypeVar

from tack.dataset.fields.expressions import LazyField, Term, apply
from tack.dataset.fields.field import Field
from tack.dataset.fields.operations import OPERATIONS
from tack.dataset.model.collective import D, collective
from tack.dataset.model.dataset import DataSet
from tack.dataset.model.partitioned import PartitionedDataSet, PerPiece
from tack.dataset.pieces.formulas import evaluated, name_or_field
from tack.lang.types import bool_

P = ParamSpec("P")
R = TypeVar("R")

_NAMES = {id(operation): name for name, operation in OPERATIONS.items()}
_JOINS = {"and": "min", "&": "min", "or": "max", "|": "max"}
_TINY = 1e-30


def takes_condition(function: Callable[Concatenate[D, P], R]) -> Callable[Concatenate[D, P], R]:
    """A decorator: with no `value`, truth values as `by` become a field that changes sign."""

    @functools.wraps(function)
    def by_anything(data: Any, *args: Any, **options: Any) -> R:
        if len(args) > 1 or "value" in options:
            return function(data, *args, **options)
        if "by" in options:
            options["by"] = _as_level(data, options["by"])
        return function(data, *(_as_level(data, by) for by in args), **options)

    return collective(by_anything)  # type: ignore[return-value]


def _as_level(data: Any, by: Any) -> Any:
    field = by = name_or_field(data, by)
    if isinstance(by, str) and isinstance(data, DataSet):
        field = data.fields[by]
    elif isinstance(by, str) and isinstance(data, PartitionedDataSet) and data.num_pieces:
        field = evaluated(data, by) if data.schema().form(by).dtype is bool_ else by
    if isinstance(field, PerPiece) and all(data.allgather([*map(_holds_truths, field)])):
        return PerPiece(map(_level_of, field))
    return _level_of(field) if _holds_truths(field) else by


def _holds_truths(field: Any) -> bool:
    return isinstance(field, Field) and field.values.dtype is bool_


def _level_of(field: Field) -> Any:
    return _level(field.term if isinstance(field, LazyField) else field)


def _level(condition: Any) -> Any:
    """Positive where the condition holds. For a comparison of floats, it is their difference."""
    name = _NAMES.get(id(condition.operation)) if isinstance(condition, Term) else None
    if name in _JOINS:
        return apply(_JOINS[name], *map(_level, condition.operands))
    if name == "not":
        return apply("negative", _level(condition.operands[0]))
    sign = apply("where", condition, 1.0, -1.0)
    if name not in ("<", "<=", ">", ">=") or not condition.fields:
        return sign
    # A field that rests on the limit, as a fraction does at 0, must stay on its own side.
    return sign * abs(apply("-", *condition.operands)).apply("max", _TINY)
