"""Where a filter's points and cells came from, which is all that carrying fields needs to know."""

from __future__ import annotations

import enum
from typing import Any, NamedTuple

from tack.arrays.array import Array
from tack.lang.decorators import device_class, func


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


class Taken(PointOrigins):
    def __init__(self, ids: Any) -> None:
        self.ids = ids

    @func
    def __len__(self) -> int:
        return len(self.ids)

    @func
    def blend(self, p: int, source: Any, context: Any) -> Any:
        return source(self.ids[p], context)


class Between(PointOrigins):
    """
    Attributes:
        ends: The two input points that each lies between.
        weights: How far it is from the first to the second. At 1 it is the second.
    """

    def __init__(self, ends: Array, weights: Array) -> None:
        self.ends, self.weights = ends, weights

    @func
    def __len__(self) -> int:
        return len(self.ends)

    @func
    def blend(self, p: int, source: Any, context: Any) -> Any:
        a, b, t = (
            source(self.ends[p][0], context),
            source(self.ends[p][1], context),
            self.weights[p],
        )
        if source.dtype.scalar.is_float:
            return b if t == 1 else a + t * (b - a)
        # Integers are labels as often as amounts, and the mean of two labels means nothing.
        return a if t < 0.5 else b


class Relation(enum.Enum):
    """What a new cell is to its parent."""

    WHOLE = "the same cell, with its corners in the same order"
    REARRANGED = "the same cell in another order or form, or one of its faces or edges"
    CUT = "any other part of it"


class Origins(NamedTuple):
    """
    Attributes:
        points: None if they are the input's own.
        cells: Each new cell's parent, or None if that is the cell of the same number.
        sides: If the new cells are faces, which of its parent's each one is.
    """

    points: PointOrigins | None
    cells: Any
    relation: Relation
    sides: Any = None
