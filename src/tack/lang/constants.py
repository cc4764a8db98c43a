"""Global and closure values that kernels may read."""

from __future__ import annotations

from typing import Any, TypeVar, cast

import numpy as np

from tack.lang.host_vectors import HostTensor
from tack.lang.types import DTypeLike, ScalarType, bool_, scalar_type

T = TypeVar("T")


class Constant:
    """Marks a value made by `constant`. On the host it is still an int, a float or a tuple."""

    scalar: ScalarType | None = None


class IntConstant(Constant, int):
    pass


class FloatConstant(Constant, float):
    pass


class TupleConstant(Constant, tuple[Any, ...]):
    pass


class TensorConstant(Constant, HostTensor):
    pass


def constant(value: T, dtype: DTypeLike | None = None) -> T:
    """Make a number, or a tuple of them, visible to kernels, which compile it in.

    A Python number is weak, like a literal. A NumPy scalar, or any number with `dtype`, has that
    type. A tuple is a vector, and a tuple of equal tuples is a matrix.

    >>> DT = tack.constant(0.25)
    >>> DT * 2
    0.5
    """
    return cast(T, _mark(value, None if dtype is None else scalar_type(dtype)))


def _mark(value: object, scalar: ScalarType | None) -> object:
    if isinstance(value, tuple | list):
        make = getattr(
            value, "_make", TensorConstant if isinstance(value, HostTensor) else TupleConstant
        )
        return make(_mark(item, scalar) for item in value)
    if not isinstance(value, int | float | np.integer | np.floating | np.bool_):
        raise TypeError(
            f"tack.constant takes a number or a tuple of numbers, not {type(value).__name__}: "
            "pass arrays and objects to the kernel as arguments"
        )
    if scalar is None and isinstance(value, bool | np.bool_):
        scalar = bool_
    elif scalar is None and isinstance(value, np.generic):
        scalar = scalar_type(value.dtype)
    elif scalar is None and isinstance(value, Constant):
        scalar = value.scalar
    number = value if scalar is None else scalar(value).item()
    marked = FloatConstant(number) if isinstance(number, float) else IntConstant(number)
    marked.scalar = scalar
    return marked
