"""Adding up the pieces' partial results."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from tack.dataset.fields.field import Field
from tack.dataset.model.dataset import DataSet
from tack.dataset.output.mapping import FieldSelection
from tack.lang.host_vectors import on_host


def carrying(data: DataSet, **fields: Field) -> FieldSelection:
    """What a reduction needs on a subset of a mesh: these fields, and the cells' ghost flags."""
    bare = DataSet(data.topology, data.geometry, fields)
    bare.ghosts.cells = data.ghosts.cells
    return FieldSelection(bare)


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


def as_python(values: Any) -> Any:
    """A NumPy result as a Python number, or as tuples of them that take part in arithmetic."""
    return on_host(values.tolist() if isinstance(values, np.ndarray | np.generic) else values)
