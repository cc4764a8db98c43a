"""Boxes of a grid's indices."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from tack import Device, func
from tack.arrays.computed import ComputedArray
from tack.arrays.generated import grid_indices
from tack.lang.types import i64


class Extent(NamedTuple):
    """The indices from `first` up to `stop` along x, y and z."""

    first: tuple[int, ...]
    stop: tuple[int, ...]

    @staticmethod
    def between(first: Iterable[int], stop: Iterable[int]) -> Extent:
        lower = tuple(map(int, first))
        return Extent(lower, tuple(map(max, lower, map(int, stop))))

    @staticmethod
    def of(dims: Sequence[int]) -> Extent:
        return Extent.between((0, 0, 0), dims)

    @property
    def dims(self) -> tuple[int, ...]:
        return tuple(b - a for a, b in zip(*self, strict=True))

    @property
    def size(self) -> int:
        return math.prod(self.dims)

    def __and__(self, other: Extent) -> Extent:
        return Extent.between(map(max, self.first, other.first), map(min, self.stop, other.stop))

    def seen_from(self, frame: Extent) -> Extent:
        """This extent, counted from another's first corner."""
        return self.shifted([-start for start in frame.first])

    def shifted(self, by: Sequence[int]) -> Extent:
        return Extent(*(tuple(a + b for a, b in zip(end, by, strict=True)) for end in self))

    def with_range(self, axis: int, first: int, stop: int) -> Extent:
        ends = zip(self, (first, stop), strict=True)
        return Extent.between(*((*end[:axis], new, *end[axis + 1 :]) for end, new in ends))

    def without(self, other: Extent) -> list[Extent]:
        """What is left, as extents that do not overlap."""
        if not (common := self & other).size:
            return [self]
        boxes, rest = [], self
        for axis, (low, high) in enumerate(zip(*common, strict=True)):
            boxes.append(rest.with_range(axis, rest.first[axis], low))
            boxes.append(rest.with_range(axis, high, rest.stop[axis]))
            rest = rest.with_range(axis, low, high)
        return [box for box in boxes if box.size]


def hull(extents: Sequence[Extent]) -> Extent:
    firsts, stops = zip(*[e for e in extents if e.size] or [Extent.of((0, 0, 0))], strict=True)
    return Extent.between(map(min, zip(*firsts, strict=True)), map(max, zip(*stops, strict=True)))


class ExtentIds(ComputedArray):
    """The ids that an extent's points or cells have in the `whole` grid."""

    def __init__(self, extent: Extent, whole: Sequence[int], device: Device) -> None:
        super().__init__(extent.size, i64, device)
        self.first, self.dims, self.whole = extent.first, extent.dims, tuple(whole)

    @func
    def element(self, index: int) -> Any:
        i, j, k = grid_indices(index, self.dims[0], self.dims[1]) + self.first
        return i + self.whole[0] * (j + self.whole[1] * k)
