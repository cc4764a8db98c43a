"""Making arrays."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

from tack.arrays.array import Array, allocate, copyto
from tack.arrays.base import BaseArray
from tack.arrays.generated import CountingArray, number
from tack.arrays.inputs import (
    DeviceLike,
    ShapeLike,
    host_values,
    leading_axes,
    natural_type,
    numbers,
)
from tack.lang.types import DTypeLike, RecordType, element_type, f32


def empty(shape: ShapeLike, dtype: DTypeLike = f32, *, device: DeviceLike = None) -> Array:
    """An array whose elements have yet to be set.

    Args:
        shape: The number of elements, or a tuple with the number along each axis.
        dtype: A scalar type such as `tack.f32` or `np.int32`, or an element type such as
            `tack.vec3()`.
        device: A name such as "cuda:1". By default, `tack.get_default_device()`.

    >>> tack.empty((4, 5), tack.vec3()).numpy().shape
    (4, 5, 3)
    """
    return allocate(shape, dtype, device)


def full(
    shape: ShapeLike, value: Any, dtype: DTypeLike = f32, *, device: DeviceLike = None
) -> Array:
    """An array with `value` in every element."""
    result = allocate(shape, dtype, device)
    result.fill(value)
    return result


def zeros(shape: ShapeLike, dtype: DTypeLike = f32, *, device: DeviceLike = None) -> Array:
    """An array of zeros."""
    return full(shape, 0, dtype, device=device)


def ones(shape: ShapeLike, dtype: DTypeLike = f32, *, device: DeviceLike = None) -> Array:
    """An array with 1 in every component."""
    return full(shape, 1, dtype, device=device)


def empty_like(a: Any, dtype: DTypeLike | None = None, *, device: DeviceLike = None) -> Array:
    """An array with the shape of `a`, and by default its type and device."""
    if not hasattr(a, "shape"):
        raise TypeError(f"a must be an array, not {type(a).__name__}")
    return allocate(
        a.shape, a.dtype if dtype is None else dtype, device or getattr(a, "device", None)
    )


def full_like(
    a: Any, value: Any, dtype: DTypeLike | None = None, *, device: DeviceLike = None
) -> Array:
    """`full`, with the shape of `a`, and by default its type and device."""
    result = empty_like(a, dtype, device=device)
    result.fill(value)
    return result


def zeros_like(a: Any, dtype: DTypeLike | None = None, *, device: DeviceLike = None) -> Array:
    """`zeros`, with the shape of `a`, and by default its type and device."""
    return full_like(a, 0, dtype, device=device)


def ones_like(a: Any, dtype: DTypeLike | None = None, *, device: DeviceLike = None) -> Array:
    """`ones`, with the shape of `a`, and by default its type and device."""
    return full_like(a, 1, dtype, device=device)


def array(values: Any, dtype: DTypeLike | None = None, *, device: DeviceLike = None) -> Array:
    """A copy of `values`. A vector or matrix `dtype` consumes their last axes.

    An array keeps its type. Python floats give f32, complex numbers c64, truth values `bool_`, and
    integers the narrowest of i32, i64 and u64 that holds them.

    >>> tack.array([[1, 2], [3, 4], [5, 6]], tack.vec2()).shape
    (3,)
    """
    if isinstance(values, BaseArray):
        stored = values.materialized()
        if stored is not values and dtype is None:
            return stored.to_device(device or stored.device)
        values, device = stored, device or stored.device
        element = stored.dtype if dtype is None else element_type(dtype)
        shape = stored.shape + stored.dtype.shape
    else:
        asked = None if dtype is None else element_type(dtype)
        given = host_values(values, asked) if isinstance(asked, RecordType) else numbers(values)
        element = asked or natural_type(values, given)
        shape = (0, *element.shape) if given.shape == (0,) else given.shape
    result = allocate(leading_axes(shape, element), element, device)
    if result.size:
        copyto(result, values)
    return result


def arange(
    start: float,
    stop: float | None = None,
    step: float = 1,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike = None,
) -> Array:
    """Evenly spaced values up to `stop`, as in NumPy: i32 or if need be i64, or f32 for floats.

    >>> tack.arange(1, 8, 3).numpy().tolist()
    [1, 4, 7]
    """
    start, stop = (0, start) if stop is None else (start, stop)
    start, stop, step = bounds = number(start, "start"), number(stop, "stop"), number(step, "step")
    if step == 0 or not all(map(math.isfinite, bounds)):
        raise ValueError(f"arange needs finite bounds and a step that is not zero, not {bounds}")
    if all(isinstance(bound, int) for bound in bounds):
        size = -int((start - stop) // step)
    else:
        size, dtype = math.ceil((stop - start) / step), f32 if dtype is None else dtype
    return CountingArray(max(size, 0), start, step, dtype, device=device).copy()


def concat(arrays: Iterable[Any], *, device: DeviceLike = None) -> Array:
    """Arrays of one type, joined along their first axis."""
    if hasattr(arrays, "shape"):
        raise TypeError("concat takes a list of arrays, as in concat([a, b]), not one array")
    parts = [part if isinstance(part, Array) else array(part, device=device) for part in arrays]
    if not parts:
        raise ValueError("concat needs at least one array")
    first = parts[0]
    for k, part in enumerate(parts):
        if not part.ndim or (part.shape[1:], part.dtype) != (first.shape[1:], first.dtype):
            raise ValueError(
                f"arrays[{k}] is {part.shape} of {part.dtype}, which cannot be joined "
                f"along the first axis to {first.shape} of {first.dtype}"
            )
    result = allocate((sum(map(len, parts)), *first.shape[1:]), first.dtype, device or first.device)
    start = 0
    for part in parts:
        result[start : start + len(part)] = part
        start += len(part)
    return result
