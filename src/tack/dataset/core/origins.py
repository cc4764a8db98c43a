"""Where a filter's points and cells came from, which is all that carrying fields needs to know."""

from __future__ import annotations

import enum
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from tack.arrays.array import Array
from tack.dataset.core.global_ids import made_id
from tack.dataset.fields.field import Field
from tack.dataset.topology.lists import Lists
from tack.dataset.topology.parts import scrambled
from tack.dataset.views.mesh import Mesh
from tack.lang.decorators import device_class, func
from tack.lang.types import i64, u64


@device_class
class PointOrigins:
    """Each new point is a blend of input points."""

    @func
    def __len__(self) -> int:
        raise NotImplementedError

    @func
    def blend(self, p: int, source: Any, context: Any) -> Any:
        """The value at new point `p`, where `source(point, context)` is that at an input point."""
        raise NotImplementedError

    @func
    def global_id(self, p: int, ids: Any) -> Any:
        """From the input's, and alike in every piece that makes this point."""
        raise NotImplementedError


class Taken(PointOrigins):
    """Some of the input's points, as they are."""

    def __init__(self, ids: Any) -> None:
        self.ids = ids

    @func
    def __len__(self) -> int:
        return len(self.ids)

    @func
    def blend(self, p: int, source: Any, context: Any) -> Any:
        return source(self.ids[p], context)

    @func
    def global_id(self, p: int, ids: Any) -> Any:
        return ids[self.ids[p]]


class Subset(PointOrigins):
    """Some of another's points."""

    def __init__(self, points: PointOrigins, ids: Any) -> None:
        self.points, self.chosen = points, ids

    @func
    def __len__(self) -> int:
        return len(self.chosen)

    @func
    def blend(self, p: int, source: Any, context: Any) -> Any:
        return self.points.blend(self.chosen[p], source, context)

    @func
    def global_id(self, p: int, ids: Any) -> Any:
        return self.points.global_id(self.chosen[p], ids)


class Extended(PointOrigins):
    """The input's `count` points, and then new ones."""

    def __init__(self, count: int, extra: PointOrigins) -> None:
        self.count, self.extra = count, extra

    @func
    def __len__(self) -> int:
        return self.count + len(self.extra)

    @func
    def blend(self, p: int, source: Any, context: Any) -> Any:
        if p < self.count:
            return source(p, context)
        return source.dtype.scalar(self.extra.blend(p - self.count, source, context))

    @func
    def global_id(self, p: int, ids: Any) -> Any:
        return ids[p] if p < self.count else self.extra.global_id(p - self.count, ids)


class Means(PointOrigins):
    """The mean of each row of some lists of points, one after another. Integers take the first."""

    def __init__(self, *lists: Lists) -> None:
        self.lists = lists

    @func
    def __len__(self) -> int:
        return sum(len(rows) for rows in self.lists)

    @func
    def blend(self, p: int, source: Any, context: Any) -> Any:
        row, mean = i64(p), source.dtype(0)
        for rows in self.lists:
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
    def global_id(self, p: int, ids: Any) -> Any:
        row, bits = i64(p), u64(0)
        for rows in self.lists:
            for j in range(rows.count(row) if 0 <= row < len(rows) else 0):
                bits += scrambled(ids[rows.item(row, j)])
            row -= len(rows)
        return made_id(bits)


class Between(PointOrigins):
    """Points on edges of the input, as a cut makes them.

    Attributes:
        ends: The two input points that each lies between.
        weights: How far it is from the first to the second. At 1 it is the second.
        level: The bits of the cut's level, which tell it from other cuts of the same edges.
    """

    def __init__(self, ends: Array, weights: Array, level: float = 0.0) -> None:
        self.ends, self.weights = ends, weights
        self.level = np.float64(level + 0.0).view(np.uint64)

    @func
    def __len__(self) -> int:
        return len(self.ends)

    @func
    def blend(self, p: int, source: Any, context: Any) -> Any:
        a, b = (source(end, context) for end in self.ends[p])
        t = self.weights[p]
        if source.dtype.scalar.is_float:
            return b if t == 1 else a + t * (b - a)
        # Integers are labels as often as amounts, and the mean of two labels means nothing.
        return a if t < 0.5 else b

    @func
    def global_id(self, p: int, ids: Any) -> Any:
        a, b = (ids[end] for end in self.ends[p])
        return a if a == b else made_id(scrambled(scrambled(a) + self.level) + u64(b))


class Relation(enum.Enum):
    """What a new cell is to its parent."""

    WHOLE = "the same cell, with its corners in the same order"
    REARRANGED = "the same cell in another order or form, or one of its faces or edges"
    CUT = "any other part of it"
    SAMPLED = "something that stands for it, or for points alone if there are no parents"


class Origins(NamedTuple):
    """What a filter says of its output.

    Attributes:
        points: None if they are the input's own.
        cells: Each new cell's parent, or None if that is the cell of the same number.
        sides: If the new cells are faces, which of its parent's each one is, or -1 for none.
        resample: Gives a quadratic field on the new mesh, if its corners' values would not do.
        are_apart: Whether each new point is a point of its own, even where others have its origin.
    """

    points: PointOrigins | None
    cells: Any
    relation: Relation
    sides: Any = None
    resample: Callable[[Field, Mesh], Field] | None = None
    are_apart: bool = False
