"""Boxes of a grid's indices, and the places in an array that one of those or a list picks."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from tack.arrays.array import Array
from tack.arrays.computed import ComputedArray
from tack.arrays.creation import empty
from tack.arrays.generated import grid_indices
from tack.lang.decorators import device_class, func
from tack.lang.intrinsics import ndindex
from tack.lang.types import i64
from tack.runtime.devices import Device
from tack.runtime.kernel import kernel


class Window(NamedTuple):
    """The indices from `first` up to `stop` along x, y and z."""

    first: tuple[int, ...]
    stop: tuple[int, ...]

    @staticmethod
    def between(first: Any, stop: Any) -> Window:
        lower = tuple(map(int, first))
        return Window(lower, tuple(map(max, lower, map(int, stop))))

    @staticmethod
    def of(dims: Sequence[int]) -> Window:
        return Window.between((0, 0, 0), dims)

    @property
    def dims(self) -> tuple[int, ...]:
        return tuple(b - a for a, b in zip(*self, strict=True))

    @property
    def size(self) -> int:
        return math.prod(self.dims)

    def __and__(self, other: Window) -> Window:
        return Window.between(map(max, self.first, other.first), map(min, self.stop, other.stop))

    def seen_from(self, frame: Window) -> Window:
        """Counted from another's first corner."""
        return self.shifted([-start for start in frame.first])

    def shifted(self, by: Sequence[int]) -> Window:
        return Window(*(tuple(a + b for a, b in zip(end, by, strict=True)) for end in self))

    def with_range(self, axis: int, first: int, stop: int) -> Window:
        ends = zip(self, (first, stop), strict=True)
        return Window.between(*((*end[:axis], new, *end[axis + 1 :]) for end, new in ends))

    def without(self, other: Window) -> list[Window]:
        """What is left, as windows that do not overlap."""
        if not (common := self & other).size:
            return [self]
        parts, rest = [], self
        for axis, (low, high) in enumerate(zip(*common, strict=True)):
            parts.append(rest.with_range(axis, rest.first[axis], low))
            parts.append(rest.with_range(axis, high, rest.stop[axis]))
            rest = rest.with_range(axis, low, high)
        return [part for part in parts if part.size]


def hull(windows: Sequence[Window]) -> Window:
    firsts, stops = zip(*[w for w in windows if w.size] or [Window.of((0, 0, 0))], strict=True)
    return Window(
        tuple(map(min, zip(*firsts, strict=True))), tuple(map(max, zip(*stops, strict=True)))
    )


@device_class
class Places:
    """A kernel loops over `ndindex(*places.shape)`, and visits `at(k, j, i)` if it `has` that."""

    shape: tuple[int, ...]

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @func
    def at(self, k: int, j: int, i: int) -> Any:
        raise NotImplementedError

    @func
    def has(self, k: int, j: int, i: int) -> Any:
        return True

    def listed(self, device: Device) -> Any:
        ids = empty(self.shape, i64, device=device)
        _list(self, ids)
        return ids.reshape(-1)


class Within(Places):
    """A window on the values of a grid of `dims`."""

    def __init__(self, window: Window, dims: Sequence[int]) -> None:
        self.shape, self.row, self.layer = window.dims[::-1], dims[0], dims[0] * dims[1]
        self.start = window.first[0] + self.row * window.first[1] + self.layer * window.first[2]

    @staticmethod
    def all_of(shape: Sequence[int]) -> Within:
        return Within(Window.of(shape[::-1]), shape[::-1])

    @func
    def at(self, k: int, j: int, i: int) -> Any:
        return self.start + self.layer * k + self.row * j + i


class Listed(Places):
    def __init__(self, ids: Any) -> None:
        self.ids, self.shape = ids, (1, 1, len(ids))

    @func
    def at(self, k: int, j: int, i: int) -> Any:
        return self.ids[i]

    def listed(self, device: Device) -> Any:
        return self.ids


class Masked(Places):
    def __init__(self, mask: Any) -> None:
        self.mask, self.shape = mask, (1, 1, len(mask))

    @func
    def at(self, k: int, j: int, i: int) -> Any:
        return i

    @func
    def has(self, k: int, j: int, i: int) -> Any:
        return self.mask[i] != 0


class MaskedLayers(Places):
    """Whole layers of a grid, but for the places that one mask flags in each.

    Long rows sum sooner than a window's.
    """

    def __init__(self, layers: range, mask: Array) -> None:
        self.first, self.mask, self.shape = layers.start, mask, (1, len(layers), len(mask))

    @func
    def at(self, k: int, j: int, i: int) -> Any:
        return (self.first + j) * len(self.mask) + i

    @func
    def has(self, k: int, j: int, i: int) -> Any:
        return self.mask[i] == 0


class WindowIds(ComputedArray):
    """The ids that a window's points or cells have in the `whole` grid."""

    def __init__(self, window: Window, whole: Sequence[int], device: Device) -> None:
        super().__init__(window.size, i64, device)
        self.first, self.dims, self.whole = window.first, window.dims, tuple(whole)

    @property
    def window(self) -> Window:
        return Window.of(self.dims).shifted(self.first)

    @func
    def element(self, index: int) -> Any:
        i, j, k = grid_indices(index, self.dims[0], self.dims[1]) + self.first
        return i + self.whole[0] * (j + self.whole[1] * k)


def copy_places(source: Any, here: Places, target: Array, there: Places) -> None:
    if here.size:
        _copy(source, here, target, there)


def picked(values: Any, places: Places) -> Array:
    out = empty(places.size, values.dtype, device=values.device)
    copy_places(values, places, out, Within.all_of(places.shape))
    return out


@kernel
def _copy(source: Array, here: Places, target: Array, there: Places) -> None:
    for k, j, i in ndindex(*here.shape):
        target[there.at(k, j, i)] = source[here.at(k, j, i)]


@kernel
def _list(places: Places, ids: Array) -> None:
    for k, j, i in ndindex(*ids.shape):
        ids[k, j, i] = places.at(k, j, i)
