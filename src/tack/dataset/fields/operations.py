"""The operations of expressions: what each takes, what it gives, and its device function."""

from __future__ import annotations

import enum
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import tack.math
from tack import device_class, func
from tack.dataset.fields import value_math
from tack.dataset.fields.components import places_in

Shape = tuple[int, ...]

_VECTORS = ((2,), (3,))
_TENSORS = ((4,), (6,), (9,), (2, 2), (2, 3), (3, 3))


class Numbers(enum.Enum):
    """The kind of number that an operation works in, and the kind that it gives."""

    FLOAT = enum.auto()
    EXACT = enum.auto()
    """Integers if all operands are integers, and else floats."""
    COPY = enum.auto()
    """As `EXACT`, but operands that are all of one type keep it."""
    TEST = enum.auto()
    """As `EXACT`, and the result is a truth value."""
    LOGIC = enum.auto()
    """Truth values. Any number but 0 is true."""
    BITS = enum.auto()
    """Truth values or integers, bit by bit."""


def _by_component(*shapes: Shape) -> Shape:
    _need(len({*shapes} - {()}) < 2, "values of one shape, or a number with any")
    return max(shapes)


class Operation(NamedTuple):
    """An operation on one value of each operand.

    Attributes:
        function: Takes the operands, or if `shape` is `_by_component`, one component of each.
        arity: The number of operands, or None for any.
        shape: Gives the result's shape from the operands', or raises what they must be instead.
        sign: How oriented operands make an oriented result: as a "sum", as a "product", or not.
        conditions: How many of the first operands are truth values, whatever the others are.
    """

    function: Callable[..., Any]
    arity: int | None = 1
    numbers: Numbers = Numbers.FLOAT
    shape: Callable[..., Shape] = _by_component
    sign: str = ""
    conditions: int = 0

    @property
    def is_by_component(self) -> bool:
        return self.shape is _by_component


def operation_named(name: str, shapes: list[Shape]) -> Operation:
    """An operator, a function, or a component such as ".xy", for operands of these shapes."""
    if name.startswith("."):
        places = places_in(shapes[0])
        if name[1:] not in places:
            known = ", ".join(each for each in places if each.isalpha() or not places.get("y"))
            raise ValueError(
                f"{_in_words(shapes[0])} has no component {name[1:]}"
                + f": it has {known}" * bool(known)
            )
        return Operation(Place(places[name[1:]]), 1, Numbers.COPY, lambda _: (), "sum")
    if name == "[]":
        name = "rows" if all(len(shape) == 1 for shape in shapes) else "vec"
    if name not in OPERATIONS:
        raise ValueError(f"there is no function {name!r}: the functions are {', '.join(FUNCTIONS)}")
    operation = OPERATIONS[name]
    if operation.arity not in (None, len(shapes)):
        wanted = f"{operation.arity} operand" + "s" * (operation.arity != 1)
        raise TypeError(f"{name} takes {wanted}, not {len(shapes)}")
    try:
        operation.shape(*shapes)
    except ValueError as error:
        given = " and ".join(map(_in_words, shapes))
        raise ValueError(f"{name} needs {error}, not {given}") from None
    return operation


def _in_words(shape: Shape) -> str:
    size = "×".join(map(str, shape))
    return ("a number", f"a vector of {size}", f"a {size} matrix")[len(shape)]


def _need(condition: bool, what: str) -> None:
    if not condition:
        raise ValueError(what)


def _of_tensor(result: Shape) -> Callable[[Shape], Shape]:
    def shape(tensor: Shape) -> Shape:
        _need(tensor in _TENSORS, "a tensor of 4, 6 or 9 components")
        return result

    return shape


def _dot_shape(a: Shape, b: Shape) -> Shape:
    _need((a == b and len(a) == 1) or (a in _VECTORS and b in _VECTORS), "vectors of one width")
    return ()


def _cross_shape(a: Shape, b: Shape) -> Shape:
    _need(a in _VECTORS and b in _VECTORS, "vectors of two or three components")
    return (3,)


def _product_shape(a: Shape, b: Shape) -> Shape:
    _need(all(each in _VECTORS + _TENSORS for each in (a, b)), "vectors or tensors")
    return (3,) * sum(each in _TENSORS for each in (a, b))


def _rows_shape(*shapes: Shape) -> Shape:
    _need(len({*shapes}) == 1 and len(shapes[0]) == 1, "vectors of one width")
    _need(1 < len(shapes) <= 4 and shapes[0][0] <= 4, "from 2 to 4 rows and columns")
    return len(shapes), *shapes[0]


def _same_vector(shape: Shape) -> Shape:
    _need(len(shape) == 1, "a vector")
    return shape


def _joined_shape(*shapes: Shape) -> Shape:
    _need(1 < (width := sum(map(math.prod, shapes))) <= 16, "from 2 to 16 components")
    return (width,)


@device_class
class Place:
    """Takes one component, which is counted by rows."""

    def __init__(self, place: int) -> None:
        self.place = place

    @func
    def __call__(self, value: Any) -> Any:
        return value_math.joined(value)[self.place]


def _binary(function: Any, numbers: Numbers = Numbers.EXACT, sign: str = "") -> Operation:
    return Operation(function, 2, numbers, sign=sign)


_OF_ONE_FLOAT = """
    acos acosh asin asinh atan atanh cbrt ceil cos cosh degrees erf erfc exp expm1 floor log log1p
    log2 log10 radians round sign sin sinh sqrt tan tanh trunc"""

OPERATIONS: dict[str, Operation] = {
    "+": _binary(func(lambda a, b: a + b), sign="sum"),
    "-": _binary(func(lambda a, b: a - b), sign="sum"),
    "*": _binary(func(lambda a, b: a * b), sign="product"),
    "/": _binary(func(lambda a, b: a / b), Numbers.FLOAT, "product"),
    "//": _binary(func(lambda a, b: a // b)),
    "%": _binary(func(lambda a, b: a % b)),
    "**": _binary(func(lambda a, b: a**b), Numbers.FLOAT),
    "**2": Operation(func(lambda a: a * a)),
    "**3": Operation(func(lambda a: a * a * a), sign="product"),
    "negative": Operation(func(lambda a: -a), numbers=Numbers.EXACT, sign="sum"),
    "<": _binary(func(lambda a, b: a < b), Numbers.TEST),
    "<=": _binary(func(lambda a, b: a <= b), Numbers.TEST),
    ">": _binary(func(lambda a, b: a > b), Numbers.TEST),
    ">=": _binary(func(lambda a, b: a >= b), Numbers.TEST),
    "==": _binary(func(lambda a, b: a == b), Numbers.TEST),
    "!=": _binary(func(lambda a, b: a != b), Numbers.TEST),
    "and": _binary(func(lambda a, b: a and b), Numbers.LOGIC),
    "or": _binary(func(lambda a, b: a or b), Numbers.LOGIC),
    "&": _binary(func(lambda a, b: a & b), Numbers.BITS),
    "|": _binary(func(lambda a, b: a | b), Numbers.BITS),
    "^": _binary(func(lambda a, b: a ^ b), Numbers.BITS),
    "not": Operation(func(lambda a: not a), numbers=Numbers.LOGIC),
    "@": Operation(value_math.product, 2, shape=_product_shape, sign="product"),
    "where": Operation(
        func(lambda c, a, b: a if c else b), 3, Numbers.COPY, sign="sum", conditions=1
    ),
    "abs": Operation(tack.math.abs, numbers=Numbers.EXACT),
    "min": _binary(value_math.least),
    "max": _binary(value_math.greatest),
    "clamp": Operation(value_math.clamped, 3, Numbers.EXACT),
    **{name: Operation(getattr(tack.math, name)) for name in _OF_ONE_FLOAT.split()},
    **{
        name: _binary(getattr(tack.math, name), Numbers.FLOAT) for name in ("atan2", "hypot", "pow")
    },
    "isnan": Operation(value_math.is_nan, numbers=Numbers.TEST),
    "isfinite": Operation(func(lambda a: not value_math.is_nan(a - a)), numbers=Numbers.TEST),
    "mag": Operation(value_math.magnitude, shape=lambda _: ()),
    "dot": Operation(value_math.dot, 2, shape=_dot_shape, sign="product"),
    "cross": Operation(value_math.cross, 2, shape=_cross_shape, sign="product"),
    "vec": Operation(value_math.joined, None, Numbers.COPY, _joined_shape, "sum"),
    "rows": Operation(value_math.from_rows, None, Numbers.COPY, _rows_shape, "sum"),
    "normalize": Operation(value_math.normalized, shape=_same_vector, sign="sum"),
    "tensor": Operation(value_math.as_matrix, 1, Numbers.COPY, _of_tensor((3, 3)), "sum"),
    "symm": Operation(value_math.symmetric_part, shape=_of_tensor((3, 3)), sign="sum"),
    "dev": Operation(value_math.deviator, shape=_of_tensor((3, 3)), sign="sum"),
    "trace": Operation(value_math.trace, shape=_of_tensor(()), sign="sum"),
    "transpose": Operation(value_math.transpose, shape=_of_tensor((3, 3)), sign="sum"),
    "det": Operation(value_math.determinant, shape=_of_tensor(())),
    "von_mises": Operation(value_math.von_mises, shape=_of_tensor(())),
    "principal": Operation(value_math.principal, shape=_of_tensor((3,))),
    "curl of a gradient": Operation(value_math.curl, shape=_of_tensor((3,))),
    "q_criterion of a gradient": Operation(value_math.q_criterion, shape=_of_tensor(())),
    "lambda2 of a gradient": Operation(value_math.lambda2, shape=_of_tensor(())),
}

FUNCTIONS = sorted({*filter(str.isidentifier, OPERATIONS)} - {"and", "or", "not", "negative"})
"""The names of the operations that are written as calls."""
