"""Taking an expression's text wherever a filter takes a field's name."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from tack.dataset.arguments.formulas import Formula, UnknownFieldError, field_from
from tack.dataset.model.collective import AnyDataSet, collective
from tack.dataset.model.dataset import DataSet
from tack.dataset.model.partitioned import PartitionedDataSet, PerPiece
from tack.dataset.pieces.lacking import completed
from tack.dataset.ranks import all_reduce_max

P = ParamSpec("P")
R = TypeVar("R")


def evaluated(data: AnyDataSet, text: str) -> Any:
    """The lazy field that text stands for. A field that a block lacks is NaN there."""
    if isinstance(data, DataSet):
        return field_from(data, text)
    schema = data.schema()

    def find(name: str) -> PerPiece:
        schema.form(name)
        pieces = completed(data, {schema.owner(name)})
        return PerPiece((piece.fields[name] for piece in pieces), data)

    return Formula(text, data, schema.fields, schema, find).field()


def name_or_field(data: Any, given: Any) -> Any:
    """A `field` argument, evaluated if it is text but no field's name."""
    if not isinstance(given, str):
        return given
    if isinstance(data, PartitionedDataSet):
        # This costs far less than the schema of many pieces does.
        if not data.num_pieces or all_reduce_max(data.comm, any(given in p.fields for p in data)):
            return given
        return given if given in data.schema() else evaluated(data, given)
    is_expression = isinstance(data, DataSet) and given not in data.fields
    return evaluated(data, given) if is_expression else given


def _as_argument(data: Any, given: Any) -> Any:
    """An unknown name is left to the filter, which may mean it for a field that it makes."""
    try:
        return name_or_field(data, given)
    except UnknownFieldError:
        return given


def takes_expressions(function: Callable[P, R]) -> Callable[P, R]:
    """A decorator for a `collective` function of a dataset.

    It evaluates the text of each parameter that is named `field`, or is annotated with `Field`.
    """

    @functools.cache
    def parameters() -> tuple[inspect.Signature, list[str]]:
        signature = inspect.signature(function)
        every = signature.parameters.items()
        return signature, [n for n, p in every if n == "field" or "Field" in str(p.annotation)]

    @functools.wraps(function)
    def with_fields(*args: P.args, **options: P.kwargs) -> R:
        signature, names = parameters()
        if not (names and any(isinstance(each, str) for each in (*args, *options.values()))):
            return function(*args, **options)
        try:
            bound = signature.bind(*args, **options)
        except TypeError:
            return function(*args, **options)  # Python's own message names the function.
        evaluate = functools.partial(_as_argument, bound.args[0])
        for name in filter(bound.arguments.__contains__, names):
            given = bound.arguments[name]
            is_several = signature.parameters[name].kind is inspect.Parameter.VAR_POSITIONAL
            bound.arguments[name] = tuple(map(evaluate, given)) if is_several else evaluate(given)
        return function(*bound.args, **bound.kwargs)

    return collective(with_fields)
