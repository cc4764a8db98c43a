"""Scalar types, and the vector and matrix element types made of them."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, Literal, TypeAlias

import numpy as np
import numpy.typing as npt

from tack.lang.host_vectors import of_shape, on_host


@dataclass(frozen=True, eq=False)
class ScalarType:
    """A type of numbers, or `bool_`. Calling it converts a value, in a kernel or on the host."""

    kind: Literal["i", "u", "f", "c", "b", "r"]
    bits: int

    @cached_property
    def name(self) -> str:
        return "bool" if self.kind == "b" else f"{self.kind}{self.bits}"

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        """The matching NumPy type. NumPy reads this attribute, so it accepts Tack's types."""
        return np.dtype(f"{self.kind}{self.itemsize}")

    @cached_property
    def itemsize(self) -> int:
        return max(self.bits // 8, 1)

    @cached_property
    def is_float(self) -> bool:
        return self.kind == "f"

    @cached_property
    def is_complex(self) -> bool:
        return self.kind == "c"

    @cached_property
    def real(self) -> ScalarType:
        """The type of a complex number's two parts. For any other type, that type."""
        return TYPES_BY_NAME[f"f{self.bits // 2}"] if self.is_complex else self

    @cached_property
    def is_integer(self) -> bool:
        return self.kind in "iu"

    @cached_property
    def is_signed(self) -> bool:
        return self.kind == "i"

    @cached_property
    def min(self) -> Any:
        """The lowest finite value."""
        if self.is_float:
            return -self.max
        return -(1 << self.bits - 1) if self.is_signed else 0

    @cached_property
    def max(self) -> Any:
        """The highest finite value."""
        return float(np.finfo(self.dtype).max) if self.is_float else self.min + (1 << self.bits) - 1

    # A scalar type is also an element type: the one with no component axes.
    @property
    def shape(self) -> tuple[int, ...]:
        return ()

    @property
    def size(self) -> int:
        return 1

    @property
    def scalar(self) -> ScalarType:
        return self

    @property
    def stored(self) -> ScalarType:
        """The type of number that memory holds for it."""
        return u8 if self is bool_ else self.real

    def holds(self, value: int) -> bool:
        return bool(self.min <= value <= self.max)

    def wrap(self, value: int) -> int:
        """`value` modulo the width of this integer type."""
        lowest: int = self.min
        return (value - lowest) % (1 << self.bits) + lowest

    def __call__(self, value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(map(self, value))
        return self.dtype.type(self.wrap(int(value)) if self.is_integer else value)

    def __eq__(self, other: object) -> bool:
        """As a NumPy dtype does, it equals NumPy's scalar class: `a.dtype == np.float32`."""
        if isinstance(other, type) and issubclass(other, np.generic):
            return other is self.dtype.type
        return self is other or NotImplemented

    __hash__ = object.__hash__

    def __repr__(self) -> str:
        return self.name

    def __reduce__(self) -> str:
        """Types are compared by identity, so a copy or a pickle gives the one in this module."""
        return "bool_" if self.kind == "b" else self.name


i8 = ScalarType("i", 8)
u8 = ScalarType("u", 8)
i16 = ScalarType("i", 16)
u16 = ScalarType("u", 16)
i32 = ScalarType("i", 32)
u32 = ScalarType("u", 32)
i64 = ScalarType("i", 64)
u64 = ScalarType("u", 64)
f32 = ScalarType("f", 32)
f64 = ScalarType("f", 64)
c64 = ScalarType("c", 64)
c128 = ScalarType("c", 128)
bool_ = ScalarType("b", 1)
"""The type of truth values. An array holds each in a byte, as NumPy does."""

SCALAR_TYPES = (i8, u8, i16, u16, i32, u32, i64, u64, f32, f64)
"""The numbers that the IR has. The front end takes a complex number apart into two floats."""

TYPES_BY_NAME = {scalar.name: scalar for scalar in (*SCALAR_TYPES, c64, c128, bool_)}


@dataclass(frozen=True, eq=False, repr=False)
class RecordType(ScalarType):
    """The element type of a structured array. Kernels see each of its fields as an array."""

    fields: np.dtype[Any]

    @cached_property
    def name(self) -> str:
        return str(self.fields)

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        return self.fields

    @property
    def stored(self) -> ScalarType:
        return u8

    def __reduce__(self) -> Any:
        return record_type, (self.fields,)


@cache
def record_type(fields: np.dtype[Any]) -> RecordType:
    for name in fields.names or ():
        base = fields[name].base
        if not (base.names and record_type(base)) and scalar_type(base).dtype != base:
            raise TypeError(f"the field {name!r} is not in this machine's byte order: use astype()")
    return RecordType("r", 8 * fields.itemsize, fields)


@dataclass(frozen=True)
class TensorType:
    """The element type of an array of vectors or matrices."""

    shape: tuple[int, ...]
    scalar: ScalarType

    def __post_init__(self) -> None:
        if self.scalar.kind in "cr":
            raise TypeError("a vector or matrix holds real numbers: give the array another axis")

    @property
    def size(self) -> int:
        """The number of components."""
        return math.prod(self.shape)

    @property
    def itemsize(self) -> int:
        return self.size * self.scalar.itemsize

    def __call__(self, *components: Any) -> Any:
        """A value of the type: from one number, from its components, or from its rows."""
        return on_host(self.scalar(of_shape(self.shape, components)))

    def __repr__(self) -> str:
        if len(set(self.shape)) == 1 and 2 <= self.shape[0] <= 4:
            return f"{'vec' if len(self.shape) == 1 else 'mat'}{self.shape[0]}({self.scalar})"
        sizes = ", ".join(map(str, self.shape))
        return f"{'vec' if len(self.shape) == 1 else 'mat'}({sizes}, {self.scalar})"


ElementType: TypeAlias = ScalarType | TensorType
DTypeLike: TypeAlias = ElementType | npt.DTypeLike


def scalar_type(dtype: DTypeLike) -> ScalarType:
    """The scalar type that `dtype` spells, in Tack's way or in NumPy's."""
    if isinstance(dtype, ScalarType):
        return dtype
    # "i8" is one byte here and eight in NumPy, so neither reading is safe to assume.
    if isinstance(dtype, str) and dtype in ("i8", "u8"):
        raise TypeError(f"the type {dtype!r} is ambiguous: write tack.{dtype} or tack.{dtype[0]}64")
    if isinstance(dtype, str) and dtype in TYPES_BY_NAME:
        return TYPES_BY_NAME[dtype]
    if dtype is not None and not isinstance(dtype, TensorType):
        spelled = np.dtype(dtype)
        name = "bool" if spelled.kind == "b" else f"{spelled.kind}{8 * spelled.itemsize}"
        if name in TYPES_BY_NAME:
            return TYPES_BY_NAME[name]
    raise TypeError(
        f"{dtype} is not a scalar type of Tack: use one of {(*TYPES_BY_NAME.values(),)}"
    )


def element_type(dtype: DTypeLike) -> ElementType:
    """The scalar, vector or matrix type that `dtype` spells."""
    if isinstance(dtype, TensorType):
        return dtype
    if callable(dtype) and getattr(dtype, "__module__", None) == "tack.lang.tensors":
        raise TypeError(f"an element type is made by a call, as in tack.{dtype.__name__}()")
    if isinstance(dtype, list | np.dtype) and np.dtype(dtype).names:
        return record_type(np.dtype(dtype))
    return scalar_type(dtype)


def shaped(shape: tuple[int, ...], scalar: ScalarType) -> ElementType:
    """The element type with these component axes, which may be none."""
    return TensorType(shape, scalar) if shape else scalar
