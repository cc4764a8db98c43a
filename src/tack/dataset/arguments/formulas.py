"""The lazy field that the text of an expression stands for, on a dataset or on its pieces."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Container
from typing import Any

import numpy as np

from tack.dataset.arguments.syntax import ExpressionError, Node, parse, slip
from tack.dataset.fields.expressions import apply
from tack.dataset.fields.field import Field
from tack.dataset.fields.operations import FUNCTIONS
from tack.dataset.fields.operators import Operators
from tack.dataset.fields.spaces import H1, L2
from tack.dataset.model.dataset import DataSet
from tack.dataset.model.members import nearest, unknown
from tack.dataset.model.partitioned import PartitionedDataSet

_CONSTANTS = {"pi": math.pi, "nan": math.nan, "inf": math.inf, "I": np.eye(3).tolist()}
_AXES = ("x", "y", "z")
_OF_GRADIENT = {
    "grad": None,
    "div": "trace",
    **{name: f"{name} of a gradient" for name in ("curl", "q_criterion", "lambda2")},
}
_SYNONYMS = {
    "if": "where",
    "ln": "log",
    "magnitude": "mag",
    "vorticity": "curl",
    ".t": "transpose",
}


class UnknownFieldError(ExpressionError):
    """Text that looks like one name, which no field has."""


def field_from(data: DataSet, given: str | Field) -> Field:
    """What a `field` argument means: a field, its name, or else an expression."""
    if isinstance(given, str) and given not in data.fields:
        given = Formula(given, data, [*data.fields], data.fields, data.fields.__getitem__).field()
    return data.fields.resolve(given)


class Formula:
    """An expression's text and its dataset. On pieces, evaluating it is collective.

    Args:
        names: The fields' names.
        known: Those names, and the names of the fields' components.
        find: Gives the field that has a known name.
    """

    def __init__(
        self,
        text: str,
        data: DataSet | PartitionedDataSet,
        names: list[str],
        known: Container[str],
        find: Callable[[str], Any],
    ) -> None:
        self._text, self._data, self._names, self._known = text, data, names, known
        self._find, self._found = find, dict[Any, Any]()

    def field(self) -> Any:
        try:
            tree = parse(self._text, self._names)
        except ExpressionError:
            if not re.fullmatch(r"[\w\s.:]*", self._text):
                raise
            tree = Node("quoted", self._text, 0, len(self._text))
        value = self._value(tree)
        return value if isinstance(value, Operators) else self._on_points(value)

    def _value(self, node: Node) -> Any:
        # A long sum is a deep tree, which is walked along its first operands without recursion.
        spine = [node]
        while spine[-1].operands:
            spine.append(spine[-1].operands[0])
        value = self._leaf(spine.pop())
        for each in reversed(spine):
            value = self._applied(each, [value, *map(self._value, each.operands[1:])])
        return value

    def _leaf(self, node: Node) -> Any:
        name = node.text
        if node.kind == "number":
            return int(name) if name.isdigit() and len(name) < 19 else float(name)
        if name in self._known:
            return self._once(name, lambda: self._find(name))
        if node.kind == "name" and name in _AXES:
            return self._once(_AXES, lambda: self._data.geometry).apply(f".{name}")
        if node.kind == "name" and name in _CONSTANTS:
            return _CONSTANTS[name]
        (cause,) = unknown("field", name, self._names).args
        raise UnknownFieldError(cause) if name == self._text else self._slip(node, cause)

    def _applied(self, node: Node, operands: list[Any]) -> Any:
        name = _SYNONYMS.get(node.text, node.text)
        functions = sorted([*FUNCTIONS, *_OF_GRADIENT])
        if node.kind == "call" and name not in functions:
            advice = nearest(name, functions) or f": the functions are {', '.join(functions)}"
            raise self._slip(node, f"there is no function {name!r}{advice}")
        try:
            if name in _OF_GRADIENT:
                return self._derivative(name, *operands)
            if name == "negative" and isinstance(operands[0], int | float):
                return -operands[0]
            fields = [each for each in operands if isinstance(each, Operators)]
            return fields[0]._apply(name, *operands) if fields else apply(name, *operands)
        except (TypeError, ValueError) as error:
            raise self._slip(node, str(error)) from None

    def _derivative(self, name: str, field: Any, *others: Any) -> Any:
        """Up to order 2, a point field's derivatives are on points, and any other's on cells."""
        if others or not isinstance(field, Operators):
            raise ValueError(f"{name} takes one field")
        if self._is_section():
            raise ValueError(
                f"this mesh was cut from one of a higher dimension, so {name} would miss the "
                "change across it: store the expression as a field before cutting, or call "
                "gradients() for the change along it"
            )
        forms = self._forms(field)
        shapes = ((), (2,), (3,)) if name == "grad" else ((2,), (3,))
        if wrong := [dtype for _, dtype in forms if dtype.shape not in shapes]:
            wanted = "numbers or vectors" if name == "grad" else "vectors"
            raise ValueError(f"{name} needs {wanted}, not {wrong[0]}")
        at = "points" if all(kind[0] is H1 for kind, _ in forms) else "cells"
        if any(kind[0] in (H1, L2) and kind[1] > 2 for kind, _ in forms):
            at = "nodes"
        gradient = self._once(id(field), lambda: (self._data.gradients(field, at=at), field))[0]
        return gradient.apply(_OF_GRADIENT[name]) if _OF_GRADIENT[name] else gradient

    def _is_section(self) -> bool:
        def dimensions(piece: DataSet) -> tuple[int, int]:
            return (piece.topology.dimension, piece.source_dimension) if piece.num_cells else (0, 0)

        data = self._data
        found = [dimensions(data)] if isinstance(data, DataSet) else data.gather(dimensions)
        own, source = map(max, zip((0, 0), *found, strict=True))
        return bool(own < source)

    def _forms(self, field: Any) -> list[tuple[Any, Any]]:
        if isinstance(self._data, DataSet):
            return [(field.space.kind, field.values.dtype)]
        return self._data.allgather([(each.space.kind, each.values.dtype) for each in field])

    def _on_points(self, constant: Any) -> Any:
        def on(piece: DataSet) -> Any:
            return apply("*", constant, 1.0, space=H1(piece))

        return on(self._data) if isinstance(self._data, DataSet) else self._data.per_piece(on)

    def _once(self, key: Any, make: Callable[[], Any]) -> Any:
        if key not in self._found:
            self._found[key] = make()
        return self._found[key]

    def _slip(self, node: Node, cause: str) -> ExpressionError:
        return slip(self._text, node.start, node.end, cause)
