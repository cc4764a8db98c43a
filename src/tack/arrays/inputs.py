"""Checking and converting what users give on the host: shapes, indices and values."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any, SupportsIndex, TypeAlias

import numpy as np
import numpy.typing as npt

from tack.lang.types import (
    ElementType,
    RecordType,
    ScalarType,
    c64,
    f32,
    i32,
    i64,
    record_type,
    scalar_type,
    u64,
)
from tack.runtime.devices import Device

ShapeLike: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
DeviceLike: TypeAlias = str | Device | None

# Shapes and indices


def extents_of(shape: Any) -> tuple[int, ...]:
    try:
        return tuple(
            map(operator.index, shape if type(shape) is tuple or np.iterable(shape) else [shape])
        )
    except TypeError:
        raise TypeError(f"a shape is an integer or a tuple of integers, not {shape!r}") from None


def checked_shape(shape: ShapeLike) -> tuple[int, ...]:
    if type(shape) is int and 0 <= shape < 2**63:
        return (shape,)
    extents = extents_of(shape)
    if extents and not 0 <= min(extents) <= max(extents) <= i64.max:
        raise ValueError(f"a shape's extents must not be negative or pass i64, but are {extents}")
    return extents


def checked_size(size: Any) -> int:
    if not 0 <= (count := integer(size, "size")) <= i64.max:
        raise ValueError(f"size must not be negative or pass i64, but is {size}")
    return count


def integer(value: Any, name: str) -> int:
    try:
        return operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {type(value).__name__}") from None


def position(key: Any, axis: int, shape: tuple[int, ...]) -> int:
    """What an index means along an axis, counted from the start."""
    if isinstance(key, bool) or not hasattr(key, "__index__") or np.ndim(key):
        raise TypeError(f"an index is an integer or a slice, not {type(key).__name__}")
    if not -shape[axis] <= operator.index(key) < shape[axis]:
        raise IndexError(f"index {key} is out of bounds for axis {axis} of {shape}")
    return operator.index(key) % shape[axis]


def leading_axes(shape: tuple[int, ...], element: ElementType) -> tuple[int, ...]:
    """What is left of a shape of scalars when elements consume its last axes."""
    count = len(shape) - len(element.shape)
    if shape[max(count, 0) :] != element.shape:
        raise ValueError(f"values of shape {shape} do not end in the {element.shape} of {element}")
    return shape[:count]


# Values


def numbers(values: Any) -> npt.NDArray[Any]:
    """`values` as NumPy sees them, if they are numbers."""
    given = np.asarray(values)
    # Asking for the mask first spares most programs the slow import of numpy.ma.
    if hasattr(values, "mask") and np.ma.is_masked(values):
        raise TypeError("an array cannot hold masked values: choose numbers with filled()")
    if given.dtype.kind not in "biufc" and not given.dtype.names:
        for item in given.flat:
            if given.dtype != object or not isinstance(item, int | float | np.integer):
                raise TypeError(f"an array holds numbers, not {type(item).__name__}")
    return given


def host_values(values: Any, dtype: ElementType) -> npt.NDArray[Any]:
    """`values` in the scalar type of `dtype`. A Python number that does not fit is an error."""
    if isinstance(dtype, RecordType):
        return np.asarray(values, dtype.dtype)
    given = numbers(values)
    if given.dtype.names or (given.dtype.kind == "c" and not dtype.scalar.is_complex):
        advice = "pick a field" if given.dtype.names else "take their .real, .imag or abs"
        raise TypeError(f"values of {given.dtype} cannot be converted to {dtype}: {advice}")
    source = values if isinstance(values, int | float | list | tuple | range) else given
    try:
        with np.errstate(over="ignore", invalid="ignore"):
            return np.asarray(source, dtype.scalar.dtype)
    except OverflowError as error:
        raise ValueError(f"a value does not fit in {dtype.scalar}: {error}") from None


def host_element(value: Any, dtype: ElementType, name: str) -> npt.NDArray[Any]:
    """One element, or one number that stands for each of its components."""
    element = host_values(value, dtype)
    if element.shape not in ((), dtype.shape):
        raise ValueError(f"{name} has the shape {element.shape}, which is not that of one {dtype}")
    return element


def natural_type(values: Any, given: npt.NDArray[Any]) -> ScalarType:
    """The type that `values` get when none is named. `given` is `numbers(values)`."""
    first = values
    while isinstance(first, list | tuple | range) and first:
        first = first[0]
    is_python = isinstance(first, int | float | complex | list | tuple | range)
    if given.dtype.names:
        return record_type(given.dtype)
    if given.dtype.kind == "b" or isinstance(first, np.generic) or not is_python:
        return f32 if given.dtype == np.float16 else scalar_type(given.dtype)
    if given.dtype.kind == "c":
        return c64
    if given.dtype.kind in "iu":
        return integer_type(int(given.min()), int(given.max()))
    # NumPy turns to floats or objects when none of its types suits all the integers.
    items = np.array(values, object) if isinstance(first, int) else np.empty(0)
    is_whole = items.size and all(isinstance(item, int | np.integer) for item in items.flat)
    return integer_type(int(items.min()), int(items.max())) if is_whole else f32


def integer_type(*values: int) -> ScalarType:
    for type in (i32, i64, u64):
        if all(map(type.holds, values)):
            return type
    raise ValueError(f"no integer type holds {min(values)} to {max(values)}: give a float dtype")
