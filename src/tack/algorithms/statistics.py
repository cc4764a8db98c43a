"""Single numbers, from every component of an array of any shape.

Integers give exact sums, of which Python makes the result. Floats are scaled by a power of two
where their squares could overflow or vanish.
"""

from __future__ import annotations

import math
from fractions import Fraction
from typing import Any

from tack.algorithms import inputs
from tack.arrays.computed import AnyArray, ComputedArray
from tack.arrays.inputs import integer
from tack.arrays.reductions import extent, numbers_in, total
from tack.lang.decorators import func
from tack.lang.math import isnan
from tack.lang.types import ScalarType, i64, shaped, u64
from tack.runtime.kernel import kernel


def var(values: Any, *, ddof: int = 0) -> float:
    """The variance of an array's numbers. It is stable also for a large mean.

    Args:
        values: An array of any shape. Every component counts.
        ddof: The squared deviations are divided by this many fewer than their count.

    Returns:
        The variance, or NaN if that leaves no count or a value is not finite.

    Examples:
        >>> tack.algorithms.var([1e6 + 1, 1e6 + 3])
        1.0
    """
    scaled, scale = _variance(_flat(values), integer(ddof, "ddof"))
    return scaled / scale / scale


def std(values: Any, *, ddof: int = 0) -> float:
    """The standard deviation of an array's numbers.

    Args:
        values: An array of any shape. Every component counts.
        ddof: As in `var`.

    Returns:
        The square root of the variance.

    Examples:
        >>> tack.algorithms.std([1, 5])
        2.0
    """
    scaled, scale = _variance(_flat(values), integer(ddof, "ddof"))
    return math.sqrt(scaled) / scale


def norm(values: Any) -> float:
    """The Euclidean length of an array. It is right also where the squares overflow or vanish.

    Args:
        values: An array of any shape. Every component counts.

    Returns:
        The square root of the sum of the squares.

    Examples:
        >>> tack.algorithms.norm([3.0, 4.0])
        5.0
    """
    values = _flat(values)
    type = values.dtype.scalar
    if not type.is_float:
        return math.sqrt(_exact_dot(values, values))
    squares = _moments(values, type(0), type(1))[1]
    if type.max**-0.5 < squares < math.inf or not 0 < (size := absmax(values)) < math.inf:
        return math.sqrt(squares)
    scale = scale_for(size, type)
    return math.sqrt(_moments(values, type(0), type(scale))[1]) / scale


def dot(a: Any, b: Any) -> Any:
    """Multiply two arrays component by component, and sum the products.

    Args:
        a: An array of any shape.
        b: An array of the same shape and type.

    Returns:
        A Python number. For integers it is an exact `int`.

    Raises:
        ValueError: The arrays differ in shape, type or device.

    Examples:
        >>> tack.algorithms.dot([1, 2, 3], [4, 5, 6])
        32
    """
    a, b = inputs.of_one_type(a=a, b=b)
    if a.shape != b.shape:
        raise ValueError(f"a has the shape {a.shape}, but b has {b.shape}")
    if isinstance(a, ComputedArray) == isinstance(b, ComputedArray):
        a, b = a.flattened(), b.flattened()
    return _float_dot(a, b) if a.dtype.scalar.is_float else _exact_dot(a, b)


def absmax(values: Any) -> Any:
    """The largest magnitude among an array's numbers.

    Args:
        values: An array of any shape. Every component counts.

    Returns:
        A Python number. It is 0 if the array is empty, and NaN if it has a NaN.

    Examples:
        >>> tack.algorithms.absmax([2, -7, 5])
        7
    """
    values = _flat(values)
    return max(map(abs, extent(values))) if len(values) else total(values)


def argmin(values: Any) -> int:
    """Find the first of an array's lowest numbers, or its first NaN.

    Args:
        values: An array of any shape. Every component counts.

    Returns:
        The number's index in `values.numpy().ravel()`.

    Raises:
        ValueError: The array is empty.

    Examples:
        >>> tack.algorithms.argmin([4, 1, 1])
        1
    """
    return _place_of(_flat(values), min)


def argmax(values: Any) -> int:
    """Find the first of an array's highest numbers, or its first NaN.

    Args:
        values: An array of any shape. Every component counts.

    Returns:
        The number's index in `values.numpy().ravel()`.

    Raises:
        ValueError: The array is empty.

    Examples:
        >>> tack.algorithms.argmax([4, 9, 9])
        1
    """
    return _place_of(_flat(values), max)


def count_nonzero(values: Any) -> int:
    """Count the numbers that are not zero. NaN is among them.

    Args:
        values: An array of any shape. Every component counts.

    Returns:
        The count.

    Examples:
        >>> tack.algorithms.count_nonzero([0, 3, 0, 1])
        2
    """
    return _count_nonzero(_flat(values))


def _flat(values: Any) -> Any:
    return inputs.on_one_device(values=values)[0].flattened()


def _variance(values: AnyArray, ddof: int) -> tuple[float, float]:
    """The variance of the values times a scale, and that scale."""
    type, count = values.dtype.scalar, len(values) * values.dtype.size
    if not count or count <= ddof:
        return math.nan, 1
    if not type.is_float:
        spread = _exact_dot(values, values) - Fraction(total(values)) ** 2 / count
        return float(spread / (count - ddof)), 1
    lowest, highest = extent(values)
    if not (math.isfinite(lowest) and math.isfinite(highest)):
        return math.nan, 1
    scale = scale_for(max(-lowest, highest), type)
    mean = _moments(values, type(0), type(scale))[0] / count
    mean = min(max(mean, lowest * scale), highest * scale)
    # What is left of the first moment corrects for the rounding of the mean.
    first, second = _moments(values, type(mean), type(scale))
    return max(second - first * first / count, 0.0) / (count - ddof), scale


def scale_for(size: float, type: ScalarType) -> float:
    """A power of two that the type holds, and that brings `size` near to 1."""
    most = math.frexp(type.max)[1] - 2
    return math.ldexp(1, min(max(-math.frexp(size)[1], -most), most))


def _place_of(values: AnyArray, pick: Any) -> int:
    if not len(values):
        raise ValueError(f"values is empty, so it has no arg{pick.__name__}")
    return _first_equal(values, values.dtype.scalar(pick(extent(values))))


def _exact_dot(a: Any, b: Any) -> int:
    """A product of 32-bit numbers fits in 64 bits, so wider ones are taken by halves."""
    halves = [(_whole, 0)] if a.dtype.scalar.bits < 64 else [(_lower_half, 0), (_upper_half, 32)]
    return sum(
        int(total(_Products(a, b, of_a, of_b))) << a_shift + b_shift
        for of_a, a_shift in halves
        for of_b, b_shift in halves
    )


@func
def _whole(x: Any) -> Any:
    return x


@func
def _lower_half(x: Any) -> Any:
    return x & 0xFFFF_FFFF


@func
def _upper_half(x: Any) -> Any:
    return x >> 32


class _Products(ComputedArray):
    def __init__(self, a: Any, b: Any, of_a: Any, of_b: Any) -> None:
        self.a, self.b, self.of_a, self.of_b = a, b, of_a, of_b
        has_sign = a.dtype.scalar.is_signed and not (of_a is of_b is _lower_half)
        super().__init__(len(a), shaped(a.dtype.shape, i64 if has_sign else u64), a.device)

    @func
    def element(self, index: int) -> Any:
        wide = self.dtype.scalar
        return wide(self.of_a(self.a[index])) * wide(self.of_b(self.b[index]))


@kernel
def _moments(values: AnyArray, centre: Any, scale: Any) -> tuple[float, float]:
    first = second = values.dtype.scalar(0)
    for i in range(len(values)):
        for number in numbers_in(values[i]):
            deviation = number * scale - centre
            first += deviation
            second += deviation * deviation
    return first, second


@kernel
def _float_dot(a: Any, b: Any) -> float:
    result = 0.0
    for i in range(len(a)):
        for product in numbers_in(a[i] * b[i]):
            result += product
    return result


@kernel
def _first_equal(values: AnyArray, wanted: Any) -> int:
    first = count = len(values) * values.dtype.size
    for i in range(len(values)):
        for k, number in enumerate(numbers_in(values[i])):
            is_it = number == wanted or isnan(number)
            first = min(first, i * values.dtype.size + k if is_it else count)
    return int(first)


@kernel
def _count_nonzero(values: AnyArray) -> int:
    count = i64(0)
    for i in range(len(values)):
        for number in numbers_in(values[i]):
            count += number != 0
    return int(count)
