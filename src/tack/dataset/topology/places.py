"""Some of the places in an array: an extent of them, a list or a mask."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from tack import Array, Device, device_class, empty, func, kernel, ndindex
from tack.arrays.computed import AnyArray
from tack.dataset.topology.extents import Extent
from tack.lang.types import i64


@device_class
class Places:
    """A kernel loops over `ndindex(*places.shape)`, and visits `at(k, j, i)` if it `has` that."""

    shape: tuple[int, ...]

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @func
    def at(self, k: int, j: int, i: int) -> int:
        raise NotImplementedError

    @func
    def has(self, k: int, j: int, i: int) -> bool:
        return True

    def listed(self, device: Device) -> Any:
        ids = empty(self.shape, i64, device=device)
        _list(self, ids)
        return ids.reshape(-1)


class Within(Places):
    """An extent of the values of a grid of `dims`."""

    def __init__(self, extent: Extent, dims: Sequence[int]) -> None:
        self.shape, self.row, self.layer = extent.dims[::-1], dims[0], dims[0] * dims[1]
        self.start = extent.first[0] + self.row * extent.first[1] + self.layer * extent.first[2]

    @staticmethod
    def all_of(shape: Sequence[int]) -> Within:
        return Within(Extent.of(shape[::-1]), shape[::-1])

    @func
    def at(self, k: int, j: int, i: int) -> int:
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
    def __init__(self, mask: AnyArray) -> None:
        self.mask, self.shape = mask, (1, 1, len(mask))

    @func
    def at(self, k: int, j: int, i: int) -> int:
        return i

    @func
    def has(self, k: int, j: int, i: int) -> Any:
        return self.mask[i] != 0


class MaskedLayers(Places):
    """Whole layers of a grid, but for the places that one mask flags in each.

    Long rows sum sooner than an extent's.
    """

    def __init__(self, layers: range, mask: Array) -> None:
        self.first, self.mask, self.shape = layers.start, mask, (1, len(layers), len(mask))

    @func
    def at(self, k: int, j: int, i: int) -> int:
        return (self.first + j) * len(self.mask) + i

    @func
    def has(self, k: int, j: int, i: int) -> Any:
        return self.mask[i] == 0


def copy_places(source: AnyArray, here: Places, target: Array, there: Places) -> None:
    if here.size:
        _copy(source, here, target, there)


def picked(values: AnyArray, places: Places) -> Array:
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
