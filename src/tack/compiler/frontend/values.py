"""What an expression evaluates to.

Literals are Python's own `int`, `float` and `bool`, and typed scalars are `ir.Value`s. Tuples,
slices, text, None, functions, modules and types stand for themselves. The rest are defined here.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from types import FunctionType, ModuleType
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, TypeGuard

from tack.compiler import ir
from tack.lang.types import ElementType, ScalarType, TensorType, bool_

if TYPE_CHECKING:
    from tack.compiler.frontend.context import Frame


class Refusal(Exception):
    """The kernel cannot be compiled. The context adds the position and makes it a CompileError."""


@dataclass(frozen=True, eq=False)
class Weak:
    """A run-time float that, like a literal, takes the type of the float that it meets.

    If `value` is an f32, `exact` is the same in f64. It is dead code unless an f64 is met.
    """

    value: ir.Value
    exact: ir.Value


Literal: TypeAlias = int | float
Scalar: TypeAlias = int | float | ir.Value | Weak


@dataclass(frozen=True, eq=False)
class Tensor:
    """A vector or matrix, in row order. Its items all have one type, or are all weak."""

    shape: tuple[int, ...]
    items: tuple[Scalar, ...]


class Row(Tensor):
    """A vector or matrix that would be an array in NumPy, and so keeps NumPy's rules."""


@dataclass(frozen=True, eq=False)
class Complex:
    """Its parts are floats of one type, or are both weak."""

    real: Scalar
    imag: Scalar


Integer: TypeAlias = int | ir.Value
"""An index or an extent, which at run time is an i64."""


@dataclass(frozen=True, eq=False)
class ArrayRef:
    """An array argument, a temporary, or scratch.

    Attributes:
        strides: None in C order. Otherwise they and `first` count the buffer's offsets.
    """

    buffer: ir.Buffer
    element: ElementType
    shape: tuple[Integer, ...]
    writable: bool = True
    strides: tuple[Integer, ...] | None = None
    first: Integer = 0


class Axis(NamedTuple):
    """An axis of a view runs along one of its array's, or if it was added by None along none."""

    along: int | None
    step: int = 1


@dataclass(frozen=True, eq=False)
class View:
    """Part of an array: a row, a slice, or its transpose.

    Attributes:
        starts: The position of its first element, along each of the array's axes.
        is_row: Whether an integer index was used, so that it acts as a vector if it is short.
    """

    array: ArrayRef
    starts: tuple[Integer, ...]
    axes: tuple[Axis, ...]
    shape: tuple[Integer, ...]
    is_row: bool = False


class Read(NamedTuple):
    """An operand of an array expression. It `is_aligned` if it is read at the result's index."""

    view: View
    is_aligned: bool


@dataclass(frozen=True, eq=False)
class Lazy:
    """An array expression. No element is computed until it is stored, named or reduced.

    Attributes:
        bounds: For each extent, one that is no smaller and that the host may be able to compute.
        item: Emits the element at some positions.
        is_costly: Whether an element takes a loop, and so had better be computed only once.
        writable: False where NumPy might give a view, so that no write to a copy is lost.
    """

    shape: tuple[Integer, ...]
    bounds: tuple[Integer, ...]
    item: Callable[[Sequence[Integer]], Any]
    reads: tuple[Read, ...] = ()
    is_row: bool = False
    is_costly: bool = False
    writable: bool = True


AnyArray: TypeAlias = ArrayRef | View | Lazy


@dataclass(frozen=True, eq=False)
class Fields:
    """A structured array, with an array for each field, or one record, with no shape."""

    members: dict[str, Any]
    shape: tuple[Integer, ...] | None


@dataclass(frozen=True, eq=False)
class Instance:
    """An object of a device class, or of a frozen dataclass."""

    cls: type
    members: dict[str, Any]


class Record(Instance):
    """One that the kernel has made, or has chosen at run time."""


@dataclass(frozen=True, eq=False)
class Closure:
    """A lambda that was passed to the kernel, with the values that it holds."""

    function: FunctionType
    held: dict[str, Any]


@dataclass(frozen=True, eq=False)
class Lambda:
    """A lambda that is written in the kernel. It sees the locals of `frame`."""

    node: ast.Lambda
    frame: Frame


@dataclass(frozen=True)
class HeldText:
    """Text in an object, whose digest is at this slot. Reading it compiles it in."""

    slot: int


@dataclass(frozen=True)
class Super:
    """What `super()` gives: `instance`, looked at from `start` in its resolution order."""

    instance: Instance
    start: int


@dataclass(frozen=True)
class Method:
    """A function with its first argument bound."""

    function: Any
    receiver: Any


@dataclass(frozen=True)
class Range:
    start: int | ir.Value
    stop: int | ir.Value
    step: int | ir.Value = 1


@dataclass(frozen=True)
class Box:
    """What `ndindex` gives."""

    axes: tuple[Range, ...]


class Indices(tuple[Any, ...]):
    """An item of `ndindex`, which unlike other tuples has a vector's arithmetic and methods."""


@dataclass(frozen=True)
class Scheduled:
    """What `serial` or `each_index` gives: the items of a loop, and whether it may be parallel."""

    items: Any
    is_parallel: bool


@dataclass(frozen=True)
class Text:
    """An f-string: pieces of text, and pairs of a value and its format."""

    parts: tuple[str | tuple[Any, str], ...]


@dataclass(frozen=True)
class Unusable:
    """Stands for a name that must not be read. `reason` completes a sentence about it."""

    reason: str


@dataclass(frozen=True, eq=False)
class Chosen(Unusable):
    """One of some arrays, by the number that `case` holds. See `joins.for_each_case`."""

    case: ir.Value
    arrays: tuple[Any, ...]


UNASSIGNED = Unusable("may be unassigned here: give it a value on every path that leads here")


def is_literal(value: object) -> TypeGuard[Literal]:
    return isinstance(value, Literal)


def is_scalar(value: object) -> TypeGuard[Scalar]:
    return isinstance(value, Scalar)


def is_array(value: object) -> TypeGuard[AnyArray]:
    return isinstance(value, AnyArray)


def is_truth(value: object) -> bool:
    return isinstance(value, bool) or (isinstance(value, ir.Value) and value.type is bool_)


def is_float(value: object) -> bool:
    return value.type.is_float if isinstance(value, ir.Value) else isinstance(value, (float, Weak))


def known_integer(value: object) -> int | None:
    """The value of an integer that is known now, typed or not."""
    known = value.value if isinstance(value, ir.Const) else value
    return int(known) if isinstance(known, int) else None


def describe(value: object) -> str:
    """A noun phrase for error messages."""
    match value:
        case ir.Value() | Weak() | int() | float():
            if is_truth(value):
                return "a truth value"
            return "a float" if is_float(value) else "an integer"
        case Tensor(shape=shape, items=items):
            kind = "mask" if is_truth(items[0]) else "vector" if len(shape) == 1 else "matrix"
            return f"a {kind} of {'×'.join(map(str, shape))}"
        case Complex():
            return "a complex number"
        case ArrayRef(buffer=buffer):
            return f"the array {buffer.name}"
        case View(array=array, is_row=is_row):
            return f"a {'row' if is_row else 'view'} of the array {array.buffer.name}"
        case Lazy():
            return "an array expression"
        case Fields():
            return "a structured array or one of its records"
        case Closure() | Lambda():
            return "a lambda"
        case Chosen():
            return "one of several arrays that has no name yet"
        case slice():
            return "a slice"
        case Instance(cls=cls) | Super(instance=Instance(cls=cls)):
            return f"an object of {cls.__name__}"
        case tuple():
            return f"a tuple of {len(value)}"
        case Range() | Box() | Scheduled():
            return "a range"
        case str() | Text():
            return "text"
        case ScalarType() | TensorType():
            return f"the type {value}"
        case ModuleType():
            return f"the module {value.__name__}"
        case type():
            return f"the class {value.__name__}"
        case Method(function=function):
            return f"the method {function.__name__}"
        case None:
            return "None"
    if callable(value) and hasattr(value, "__name__"):
        return f"the function {value.__name__}"
    return f"an object of {type(value).__name__}"
