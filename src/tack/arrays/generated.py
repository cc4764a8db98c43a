"""Computed arrays whose elements follow from their index alone."""

from __future__ import annotations

import copy
import math
from typing import Any

import numpy as np
import numpy.typing as npt

from tack.arrays.computed import ComputedArray
from tack.arrays.inputs import (
    DeviceLike,
    checked_shape,
    checked_size,
    host_element,
    host_values,
    integer_type,
)
from tack.lang.decorators import func
from tack.lang.tensors import mat3, vec3
from tack.lang.types import DTypeLike, ScalarType, element_type, f32, f64, scalar_type


class ConstantArray(ComputedArray):
    """`size` copies of `value`.

    >>> tack.arrays.ConstantArray(4, (1, 2), tack.vec2()).sum()
    12.0
    """

    def __init__(
        self, size: int, value: Any, dtype: DTypeLike = f32, *, device: DeviceLike = None
    ) -> None:
        super().__init__(size, element_type(dtype), device)
        element = host_element(value, self.dtype, "value")
        self.value = _as_argument(np.broadcast_to(element, self.dtype.shape))

    @func
    def element(self, index: int) -> Any:
        return self.value


class CountingArray(ComputedArray):
    """`start + i * step` for each `i` under `size`: i32 or if need be i64, or f32 for floats.

    >>> tack.arrays.CountingArray(4, 10, -2).numpy().tolist()
    [10, 8, 6, 4]
    """

    def __init__(
        self,
        size: int,
        start: float = 0,
        step: float = 1,
        dtype: DTypeLike | None = None,
        *,
        device: DeviceLike = None,
    ) -> None:
        size, start, step = checked_size(size), number(start, "start"), number(step, "step")
        if dtype is not None:
            scalar = scalar_type(dtype)
        elif isinstance(start, int) and isinstance(step, int):
            scalar = integer_type(start, start + step * max(size - 1, 0))
        else:
            scalar = f32
        _check_counts(size, start, step, scalar)
        super().__init__(size, scalar, device)
        # An integer step may wrap, as a negative one does in an unsigned type: the sum wraps back.
        self.start, self.step = scalar(start), scalar(step)

    @func
    def element(self, index: int) -> Any:
        return self.start + self.dtype.scalar(index) * self.step


class UniformCoordinates(ComputedArray):
    """The points of a uniform grid of three `dims`, with x fastest.

    The columns of `direction` are the grid's axes. `dtype` is the type of a coordinate.

    >>> tack.arrays.UniformCoordinates((2, 2, 1), spacing=0.5)[-1].tolist()
    [0.5, 0.5, 0.0]
    """

    def __init__(
        self,
        dims: Any,
        origin: Any = (0.0, 0.0, 0.0),
        spacing: Any = (1.0, 1.0, 1.0),
        dtype: DTypeLike = f32,
        *,
        direction: Any = None,
        device: DeviceLike = None,
    ) -> None:
        self.dims = checked_shape(dims)
        if len(self.dims) != 3:
            raise ValueError(f"dims must be three counts of points, not {dims}")
        scalar = scalar_type(dtype)
        if not scalar.is_float:
            raise TypeError(f"dtype must be f32 or f64, not {scalar}")
        super().__init__(math.prod(self.dims), vec3(scalar), device)
        axes = np.eye(3) if direction is None else host_element(direction, mat3(f64), "direction")
        if axes.shape != (3, 3):
            raise ValueError(f"direction must be a 3×3 matrix, not {direction}")
        steps = axes * host_element(spacing, vec3(f64), "spacing")
        self.base = _as_argument(np.broadcast_to(host_element(origin, self.dtype, "origin"), 3))
        self.first = _as_argument(np.zeros(3, scalar.dtype))
        self.steps = _as_argument(host_values(steps, self.dtype))

    @property
    def origin(self) -> tuple[Any, ...]:
        """The first point."""
        first = self.base + np.array(self.steps, float) @ self.first
        return _as_argument(first.astype(self.dtype.scalar.dtype))  # type: ignore[no-any-return]

    def part(self, first: Any, dims: Any) -> UniformCoordinates:
        """Those from some indices on. Each has the very bits that it has in this grid."""
        part = copy.copy(self)
        part.dims, part.size = checked_shape(dims), math.prod(dims)
        part.first = _as_argument(np.add(self.first, first).astype(self.dtype.scalar.dtype))
        return part

    def transformed(
        self, linear: Any, shift: Any, dtype: DTypeLike, device: DeviceLike
    ) -> UniformCoordinates:
        base, axes = linear @ self.base + shift, linear @ self.steps
        whole = UniformCoordinates(self.dims, base, dtype=dtype, direction=axes, device=device)
        return whole.part(self.first, self.dims)

    @func
    def at(self, ijk: Any) -> Any:
        """The position at grid indices, which may have fractions."""
        return self.base + self.steps @ (self.dtype.scalar(ijk) + self.first)

    @func
    def element(self, index: int) -> Any:
        return self.at(grid_indices(index, self.dims[0], self.dims[1]))


@func
def grid_indices(index: int, width: int, height: int) -> Any:
    row = index // width
    layer = row // height
    return vec3(index - row * width, row - layer * height, layer)


def number(value: Any, name: str) -> float:
    """A Python or NumPy number as Python's."""
    plain = value.item() if isinstance(value, np.generic) else value
    if not isinstance(plain, int | float):
        raise TypeError(f"{name} must be a number, not {type(value).__name__}")
    return plain


def _check_counts(size: int, start: float, step: float, scalar: ScalarType) -> None:
    if scalar.is_float:
        if not np.isfinite(host_values((start, step), scalar)).all():
            raise ValueError(f"{scalar} cannot count from {start} by {step}: both must be finite")
        return
    if start % 1 or step % 1:
        raise ValueError(f"{scalar} cannot count from {start} by {step}: give a float dtype")
    last = int(start) + int(step) * (size - 1)
    if size and not (scalar.holds(int(start)) and scalar.holds(last)):
        raise ValueError(f"values from {start} to {last} do not fit in {scalar}")


def _as_argument(values: npt.NDArray[Any]) -> Any:
    """Host values as a typed number, vector or matrix that an object can hold for its kernels."""
    return tuple(map(_as_argument, values)) if np.ndim(values) else values[()]
