"""What the text of a field means on the command line: a field's name, or else an expression."""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tack.dataset.model.collective import AnyDataSet

_BUILT_IN = {"x", "y", "z", "pi", "nan", "inf"}


def names_of(data: AnyDataSet) -> list[str]:
    """The fields' names, which are the same on every rank, whichever pieces it has."""
    from tack.dataset.pieces.ghosts import as_pieces

    return as_pieces(data).schema().fields


def names_in(text: str, fields: Sequence[str]) -> set[str]:
    """The names that the text uses, other than those that any expression may, such as `x`."""
    from tack.dataset.arguments.syntax import ExpressionError, parse

    try:
        nodes = [] if text in fields else [parse(text, fields)]
    except ExpressionError:
        nodes = []
    for node in nodes:
        nodes += node.operands
    names = {node.text for node in nodes if node.kind in ("name", "quoted")} if nodes else {text}
    return names - (_BUILT_IN - {*fields})


def scalar(data: AnyDataSet, text: str) -> tuple[Any, str]:
    """The field, or as with --color its magnitude if it has components, and what to call it."""
    from tack.dataset import magnitude
    from tack.dataset.pieces.formulas import name_or_field
    from tack.dataset.pieces.wrapper import map_all_pieces

    def has_components(piece: Any, field: Any) -> bool:
        found = piece.fields.get(field) if isinstance(field, str) else field
        return found is not None and bool(found.values.dtype.shape)

    field = name_or_field(data, text)
    if any(map_all_pieces(has_components, data, field)):
        return magnitude(data, field), f"the magnitude of {text!r}"
    return field, repr(text)


def with_computed(data: AnyDataSet, expressions: Mapping[str, str]) -> AnyDataSet:
    """A copy that also has each expression's field, under the name that is its key."""
    from tack.dataset import DataSet, compute

    result = (
        copy.copy(data) if isinstance(data, DataSet) else data.with_pieces(map(copy.copy, data))
    )
    for name, text in expressions.items():
        result.fields[name] = compute(result, text)
    return result
