"""Where a filter's points and cells came from, which is all that mapping fields needs to know."""

from __future__ import annotations

import enum
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from tack import Array, array, device_class, func
from tack.algorithms.selection import take
from tack.arrays.computed import AnyArray
from tack.dataset.fields.field import Field
from tack.dataset.model.global_ids import made_id
from tack.dataset.topology.ragged import RaggedArray
from tack.dataset.topology.sub_entities import hash64
from tack.dataset.views.mesh import Mesh
from tack.lang.types import i64, u64


@device_class
class PointOrigins:
    """Each new point is a blend of input points."""

    @func
    def __len__(self) -> int:
        raise NotImplementedError

    @func
    def interpolate(self, p: int, source: Any, context: Any) -> Any:
        """The value at new point `p`, where `source(point, context)` gives an input point's."""
        raise NotImplementedError

    @func
    def global_id(self, p: int, ids: AnyArray) -> Any:
        """A new point's global id, from the input's `ids`. Every piece finds the same one."""
        raise NotImplementedError


class PointPermutation(PointOrigins):
    """Some of the input's points, as they are."""

    def __init__(self, ids: AnyArray) -> None:
        self.ids = ids

    @func
    def __len__(self) -> int:
        return len(self.ids)

    @func
    def interpolate(self, p: int, source: Any, context: Any) -> Any:
        return source(self.ids[p], context)

    @func
    def global_id(self, p: int, ids: AnyArray) -> Any:
        return ids[self.ids[p]]


class PointSubset(PointOrigins):
    """Some of the points of another `PointOrigins`."""

    def __init__(self, points: PointOrigins, ids: AnyArray) -> None:
        self.points, self.chosen = points, ids

    @func
    def __len__(self) -> int:
        return len(self.chosen)

    @func
    def interpolate(self, p: int, source: Any, context: Any) -> Any:
        return self.points.interpolate(self.chosen[p], source, context)

    @func
    def global_id(self, p: int, ids: AnyArray) -> Any:
        return self.points.global_id(self.chosen[p], ids)


class AppendedPoints(PointOrigins):
    """The input's `count` points, and then new ones.

    Cells name new point `k` by the id `count + k`.

    >>> import tack.dataset as td
    >>> from tack.dataset import toolkit as tk
    >>> line = td.uniform_grid((2,))
    >>> points = tk.AppendedPoints(2, tk.PointAverage(line.topology.cell_points))
    >>> halves = tk.CellArray.of_shape(tk.LINE, tack.array([0, 2, 2, 1]), tack.array([0, 0]))
    >>> tk.assemble(tk.FieldSelection(line), [halves], tk.Relation.CUT, points).positions()[:, 0]
    array([0. , 1. , 0.5], dtype=float32)
    """

    def __init__(self, count: int, extra: PointOrigins) -> None:
        self.count, self.extra = count, extra

    @func
    def __len__(self) -> int:
        return self.count + len(self.extra)

    @func
    def interpolate(self, p: int, source: Any, context: Any) -> Any:
        if p < self.count:
            return source(p, context)
        return source.dtype.scalar(self.extra.interpolate(p - self.count, source, context))

    @func
    def global_id(self, p: int, ids: AnyArray) -> Any:
        return ids[p] if p < self.count else self.extra.global_id(p - self.count, ids)


class PointAverage(PointOrigins):
    """The mean of each row of points, in some ragged arrays in turn. Integers take the first."""

    def __init__(self, *arrays: RaggedArray) -> None:
        self.arrays = arrays

    @func
    def __len__(self) -> int:
        return sum(len(rows) for rows in self.arrays)

    @func
    def interpolate(self, p: int, source: Any, context: Any) -> Any:
        row, mean = i64(p), source.dtype(0)
        for rows in self.arrays:
            if 0 <= row < len(rows):
                mean = first = source(rows.item(row, 0), context)
                if source.dtype.scalar.is_float:
                    total = source.dtype(0)
                    for j in range(1, rows.count(row)):
                        total += source(rows.item(row, j), context) - first
                    mean = first + total / rows.count(row)
            row -= len(rows)
        return mean

    @func
    def global_id(self, p: int, ids: AnyArray) -> Any:
        row, bits = i64(p), u64(0)
        for rows in self.arrays:
            for j in range(rows.count(row) if 0 <= row < len(rows) else 0):
                bits += hash64(ids[rows.item(row, j)])
            row -= len(rows)
        return made_id(bits)


class EdgeInterpolation(PointOrigins):
    """Points on edges of the input, as a cut makes them.

    Attributes:
        ends: The two input points that each point lies between. With several levels, a third
            component says which level the point is on.
        weights: How far each point is from its first end to its second. At 1 it is the second.

    Args:
        levels: Numbers that tell these points' global ids from those of other cuts of the edges.
    """

    def __init__(self, ends: Array, weights: Array, levels: Sequence[float] = (0.0,)) -> None:
        self.ends, self.weights, self._levels = ends, weights, list(levels)

    def permuted(self, order: Array) -> EdgeInterpolation:
        """The same points in another order."""
        return EdgeInterpolation(take(self.ends, order), take(self.weights, order), self._levels)

    @cached_property
    def _level_bits(self) -> Array:
        bits = (np.array(self._levels, np.float64) + 0.0).view(np.uint64)
        return array(bits, device=self.ends.device)

    @func
    def __len__(self) -> int:
        return len(self.ends)

    @func
    def interpolate(self, p: int, source: Any, context: Any) -> Any:
        a, b = (source(self.ends[p][end], context) for end in (0, 1))
        t = self.weights[p]
        if source.dtype.scalar.is_float:
            return b if t == 1 else a + t * (b - a)
        # Integers are labels as often as amounts, and the mean of two labels means nothing.
        return a if t < 0.5 else b

    @func
    def global_id(self, p: int, ids: AnyArray) -> Any:
        ends = self.ends[p]
        a, b, level = ids[ends[0]], ids[ends[1]], self._level_bits[level_of(ends)]
        return a if a == b else made_id(hash64(hash64(min(a, b)) + level) + u64(max(a, b)))


@func
def level_of(edge: Any) -> int:
    """Which level an edge is cut at. With only one level, the edge does not say."""
    return edge[2] if len(edge) == 3 else 0


class Relation(enum.Enum):
    """What a new cell is to its parent."""

    WHOLE = "the same cell, with its corners in the same order"
    REARRANGED = "the same cell in another order or form, or one of its faces or edges"
    CUT = "any other fragment of it"
    SAMPLED = "something that stands for it, or for points alone if there are no parents"


class Origins(NamedTuple):
    """What a filter says of its output.

    Attributes:
        points: Where the new points come from, or None if they are the input's own.
        cells: Each new cell's parent, or None if that is the cell of the same number.
        sides: If the new cells are faces, which of its parent's each one is, or -1 for none.
        resample: Gives a field of higher order on the new mesh, if its corners would not do.
        are_apart: Whether each new point is a point of its own, even where others have its origin.
    """

    points: PointOrigins | None
    cells: Any
    relation: Relation
    sides: Any = None
    resample: Callable[[Field, Mesh], Field] | None = None
    are_apart: bool = False
