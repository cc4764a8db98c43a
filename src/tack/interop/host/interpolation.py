"""A file's values as those of a space of any order, by evaluating each cell's own polynomial."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from tack.dataset import H1, L2
from tack.dataset.shapes import Shape
from tack.interop.host.file_elements import FileElement, conversion
from tack.interop.host.ragged import HostArray, table_of

_CHUNK = 1 << 20
"""How many nodes' values are converted at a time."""


class CellGroup(NamedTuple):
    """Cells of one shape and element: their numbers, and a row of the given nodes for each."""

    shape: Shape
    cells: HostArray
    nodes: HostArray
    element: FileElement


class Interpolation:
    """Call it with a value for each given node, for the values of a field in `space`.

    A node that a file has keeps its value to the bit. Where cells of different orders meet, the
    higher has its way. Integers are labels as often as amounts, so they take the nearest node's.

    Args:
        points: The given nodes that are the mesh's points.
        rational: Each given node's weight, if Bézier cells are rational.
        is_even: Whether to give the values at evenly spaced nodes, as for writing a file.
    """

    def __init__(
        self,
        space: H1 | L2,
        points: HostArray,
        groups: Iterable[CellGroup],
        rational: HostArray | None = None,
        *,
        is_even: bool = False,
    ) -> None:
        offsets, dofs = np.asarray(space.cell_dofs().offsets), np.asarray(space.cell_dofs().values)
        self._sources, self._blends = np.zeros(space.size, np.int64), []
        is_copied = np.zeros(space.size, bool)
        self._sources[: len(points)], is_copied[: len(points)] = points, True
        for shape, cells, nodes, given in sorted(groups, key=lambda each: each.element.order):
            matrix, nearest = conversion(given, shape, space.order, is_even)
            targets, is_copy = table_of(offsets, dofs, cells, len(matrix)), is_unit(matrix)
            self._sources[targets] = nodes[:, np.where(is_copy, matrix.argmax(axis=1), nearest)]
            is_copied[targets] = is_copy
            if not is_copy.all():
                weights = rational if getattr(given, "is_bezier", False) else None
                self._blends.append((targets[:, ~is_copy], nodes, matrix[~is_copy], weights))
        self._copies = np.flatnonzero(is_copied)

    def __call__(self, given: HostArray) -> HostArray:
        values: HostArray = given[self._sources]
        if values.dtype.kind != "f" or not self._blends:
            return values
        for targets, nodes, matrix, weights in self._blends:
            step = _CHUNK // max(matrix.shape) + 1
            for rows in (slice(first, first + step) for first in range(0, len(nodes), step)):
                own = None if weights is None else weights[nodes[rows]]
                values[targets[rows]] = blended(matrix, given[nodes[rows]], own)
        values[self._copies] = given[self._sources[self._copies]]
        return values


def is_unit(matrix: HostArray) -> HostArray:
    """Which rows take one node's value as it is."""
    return np.asarray((np.count_nonzero(matrix, axis=1) == 1) & (matrix.max(axis=1) == 1))


def blended(matrix: HostArray, values: HostArray, weights: HostArray | None = None) -> HostArray:
    """The matrix times each row of values. One that is no number spoils only what depends on it."""
    flat = values.reshape(*values.shape[:2], -1).astype(float)
    is_bad = ~np.isfinite(flat)
    flat[is_bad] = 0
    first = flat[:, :1]
    if weights is None:
        out = first + matrix @ (flat - first)
    else:
        out = first + matrix @ (weights[..., None] * (flat - first)) / (matrix @ weights[..., None])
    if is_bad.any():
        out[abs(matrix) @ is_bad > 0] = np.nan
    return np.asarray(out.reshape(len(values), len(matrix), *values.shape[2:]))
