"""What reductions share: adding up the pieces' results, and the range of some values."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from tack.arrays.reductions import numbers_in
from tack.dataset.core.carry import Cargo
from tack.dataset.core.dataset import DataSet
from tack.dataset.fields.field import Field
from tack.lang.math import isfinite
from tack.runtime.kernel import kernel


def carrying(data: DataSet, **fields: Field) -> Cargo:
    """All that a reduction needs on a part of a mesh: these fields, and the cells' ghost flags."""
    bare = DataSet(data.topology, data.geometry, fields)
    bare.ghosts.cells = data.ghosts.cells
    return Cargo(bare, None)


def exact_sum(terms: Iterable[float]) -> float:
    """A sum that is rounded only once, and so is alike in any order."""
    numbers = [*map(float, terms)]
    try:
        return math.fsum(numbers)
    except (OverflowError, ValueError):
        return sum(numbers)


def sum_highest_dimension(pieces: Sequence[Sequence[tuple[int, Any]]]) -> Any:
    """Each piece has pairs of a dimension and a term. Sum those of the highest, by component."""
    pairs = [pair for piece in pieces for pair in piece]
    highest = max((dimension for dimension, _ in pairs), default=0)
    terms = [term for dimension, term in pairs if dimension == highest] or [0.0]
    return as_python(np.apply_along_axis(exact_sum, 0, np.array(terms, float)))


def finite_range(values: Any) -> npt.NDArray[np.float64]:
    """The lowest and the highest finite value of each component, or NaN if it has none."""
    if not len(values):
        return np.full((2, values.dtype.size), math.nan)
    extremes = _finite_extremes if values.dtype.scalar.is_float else _integer_extremes
    return np.array(extremes(values), float)


def as_python(values: Any) -> Any:
    """A NumPy result as a Python number, or tuples of them."""
    values = values.tolist() if isinstance(values, np.ndarray | np.generic) else values
    return tuple(map(as_python, values)) if isinstance(values, list) else values


@kernel
def _finite_extremes(values: Any) -> tuple[Any, Any]:
    lowest = highest = [math.nan for _ in range(values.dtype.size)]
    for i in range(len(values)):
        numbers = [x if isfinite(x) else math.nan for x in numbers_in(values[i])]
        lowest = min(lowest, numbers)
        highest = max(highest, numbers)
    return lowest, highest


@kernel
def _integer_extremes(values: Any) -> tuple[Any, Any]:
    """In their own type, since a float could round a value out of its range."""
    lowest = highest = [*numbers_in(values[0])]
    for i in range(len(values)):
        lowest = min(lowest, [*numbers_in(values[i])])
        highest = max(highest, [*numbers_in(values[i])])
    return lowest, highest
