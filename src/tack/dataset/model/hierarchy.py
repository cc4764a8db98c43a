"""What makes uniform grids the boxes of an adaptively refined mesh."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import numpy.typing as npt

from tack.arrays import UniformCoordinates
from tack.dataset.model.dataset import DataSet

_ARRAYS = "origin", "spacing", "ratios", "levels", "lower", "upper"


@dataclass(frozen=True, eq=False)
class Hierarchy:
    """The levels and index boxes of an AMR dataset, which `amr` and the readers make.

    Each rank has the rows of all pieces, in their order. Along an axis that the boxes do not span,
    the indices are 0 and the ratios 1.

    Attributes:
        axes: The axes that the boxes span, such as `(0, 1)`.
        origin: The lower corner of the cell with the indices 0.
        spacing: The size of a cell of level 0.
        ratios: For each level but the last, how many cells of the next one span a cell, by axis.
        levels: Each box's level.
        lower, upper: The indices of each box's first and last cell, among those of its level.

    >>> import tack.dataset as td
    >>> td.amr([(0, (0, 0), (3, 3), {}), (1, (2, 2), (5, 3), {})]).hierarchy
    Hierarchy(2 levels of 1 + 1 boxes)
    """

    axes: tuple[int, ...]
    origin: npt.NDArray[np.float64]
    spacing: npt.NDArray[np.float64]
    ratios: npt.NDArray[np.int64]
    levels: npt.NDArray[np.int64]
    lower: npt.NDArray[np.int64]
    upper: npt.NDArray[np.int64]
    memory: dict[Any, Any] = field(default_factory=dict, init=False)
    """The tables that filters have derived from it."""

    def __post_init__(self) -> None:
        for name in _ARRAYS:
            getattr(self, name).flags.writeable = False

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Hierarchy) or self.axes != other.axes:
            return False
        return all(np.array_equal(getattr(self, name), getattr(other, name)) for name in _ARRAYS)

    def __reduce__(self) -> tuple[Any, ...]:
        return Hierarchy, (self.axes, *(getattr(self, name) for name in _ARRAYS))

    def __repr__(self) -> str:
        counts = " + ".join(f"{count:,}" for count in np.bincount(self.levels))
        return f"Hierarchy({self.levels.max() + 1} levels of {counts} boxes)"


def is_same_box(old: DataSet, new: DataSet) -> bool:
    """Whether a piece is still the same grid in the same place, and has not lost its flags."""
    ours, theirs = old.mesh.nodes, new.mesh.nodes
    if new.topology.grid is None or (new.ghosts.cells is None and old.ghosts.cells is not None):
        return False
    if ours is theirs or not isinstance(theirs, UniformCoordinates):
        return ours is theirs
    # A device with no f64 narrows the numbers.
    narrower = min(ours.dtype.scalar, theirs.dtype.scalar, key=lambda scalar: scalar.bits).dtype
    a, b = (np.array([x.base, x.first, *x.steps]).astype(narrower) for x in (ours, theirs))
    return ours.dims == theirs.dims and np.array_equal(a, b)
