"""The range of the finite values in an array."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import numpy.typing as npt

from tack import kernel
from tack.arrays.computed import AnyArray
from tack.arrays.reductions import numbers_in
from tack.math import isfinite


def finite_range(values: AnyArray) -> npt.NDArray[np.float64]:
    """The lowest and the highest finite value of each component, or NaN if it has none."""
    if not len(values):
        return np.full((2, values.dtype.size), math.nan)
    extremes = _finite_extremes if values.dtype.scalar.is_float else _integer_extremes
    return np.array(extremes(values), float)


@kernel
def _finite_extremes(values: AnyArray) -> tuple[Any, Any]:
    lowest = highest = [math.nan for _ in range(values.dtype.size)]
    for i in range(len(values)):
        numbers = [x if isfinite(x) else math.nan for x in numbers_in(values[i])]
        lowest = min(lowest, numbers)
        highest = max(highest, numbers)
    return lowest, highest


@kernel
def _integer_extremes(values: AnyArray) -> tuple[Any, Any]:
    """The extremes in their own type, since a float could round a value out of its range."""
    lowest = highest = [*numbers_in(values[0])]
    for i in range(len(values)):
        lowest = min(lowest, [*numbers_in(values[i])])
        highest = max(highest, [*numbers_in(values[i])])
    return lowest, highest
