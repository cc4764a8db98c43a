"""What reductions share: which values count, and adding up pieces' results."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from tack.algorithms import compress
from tack.algorithms.selection import take
from tack.arrays.reductions import numbers_in
from tack.dataset.core.dataset import DataSet
from tack.dataset.fields.sets import Set, flagged, mask_of_rows
from tack.dataset.fields.spaces import H1, Constant, Space
from tack.lang.math import isfinite
from tack.runtime.kernel import kernel


def counted(data: DataSet, space: Space, where: str | Set | None) -> Any:
    """The places of the values that are owned and lie in `where`, or None for all."""
    ids = None if where is None else _places(space, data.sets.resolve(where))
    is_owned = data.ghosts._is_owned(space.entities)
    if is_owned is None and (cells := data.ghosts._owned("cells")) is not None:
        is_owned = mask_of_rows(space.cell_dofs(), cells, space.size)  # type: ignore[assignment]
    if is_owned is None:
        return ids
    return flagged(is_owned) if ids is None else compress(take(is_owned, ids), ids)


def _places(space: Space, chosen: Set) -> Any:
    if chosen.on == space.entities or (chosen.on == "points" and isinstance(space, H1)):
        return chosen.ids
    if chosen.on == "cells":
        return flagged(mask_of_rows(space.cell_dofs(), chosen.ids, space.size))
    if chosen.on == "faces" and isinstance(space, H1):
        return flagged(mask_of_rows(space.topology.face_points, chosen.ids, space.size))
    advice = "H1" if chosen.on == "points" else "Values(data, 'faces')"
    kind = "cells" if isinstance(space, Constant) else space.entities
    raise ValueError(f"a set of {chosen.on} has no values on {kind}: project() them to {advice}")


def added(terms: Any) -> npt.NDArray[np.float64]:
    """The sum of numbers, vectors or matrices, rounded once, and so alike in any order."""
    stacked = np.array(terms, float)
    if not np.isfinite(stacked).all():
        return np.asarray(stacked.sum(axis=0))
    return np.apply_along_axis(math.fsum, 0, stacked)


def total_of_highest(pieces: Sequence[Sequence[tuple[int, Any]]]) -> Any:
    """The sum of the pieces' terms of the highest dimension. Each term comes after its own."""
    terms = [term for piece in pieces for term in piece]
    highest = max((dimension for dimension, _ in terms), default=0)
    return plain(added([total for dimension, total in terms if dimension == highest] or [0.0]))


def finite_range(values: Any) -> npt.NDArray[np.float64]:
    """The lowest and the highest finite value of each component, or NaN if it has none."""
    return np.array(_finite_extremes(values), float)


def plain(values: Any) -> Any:
    """A NumPy result as a Python number, or tuples of them."""
    values = values.tolist() if isinstance(values, np.ndarray | np.generic) else values
    return tuple(map(plain, values)) if isinstance(values, list) else values


@kernel
def _finite_extremes(values: Any) -> tuple[Any, Any]:
    lowest = highest = [math.nan for _ in range(values.dtype.size)]
    for i in range(len(values)):
        numbers = [float(x) if isfinite(x) else math.nan for x in numbers_in(values[i])]
        lowest = min(lowest, numbers)
        highest = max(highest, numbers)
    return lowest, highest
