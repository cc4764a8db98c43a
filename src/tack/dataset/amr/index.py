"""Where the boxes are, for kernels.

A *lattice point* counts cells of the finest level. A *place* is a box's number and the indices of
one of its cells or points.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from tack import Device, array, constant, device_class, func, vec3, vec4
from tack.dataset.amr.overlaps import Integers, enumerated, starts_of
from tack.lang.types import i32, i64

_FACTORS: Any = constant((73_856_093, 19_349_663, 83_492_791, 49_979_687))


@device_class
class BoxIndex:
    """Finds the finest box at a lattice point, in a hash table of each level's bins.

    Attributes:
        first, stop: Each box's lattice points.
        scales: How many lattice points a cell of each level spans.
        thick: 1 for each axis that the boxes span, and else 0.
    """

    def __init__(
        self,
        levels: Integers,
        first: Integers,
        stop: Integers,
        scales: Integers,
        thick: Integers,
        has_finer: Any,
        device: Device,
    ) -> None:
        shifts, keys, boxes = np.zeros_like(scales), [levels[:0]], [levels[:0]]
        for level in np.unique(levels):
            own = np.flatnonzero(levels == level)
            shifts[level], rows, bins = _binned(first[own], stop[own])
            keys.append(bins @ _FACTORS[:3] + level * _FACTORS[3] >> 8)
            boxes.append(own[rows])
        self._mask = (1 << (2 * sum(map(len, keys))).bit_length()) - 1
        buckets = np.concatenate(keys) & self._mask
        counts = np.bincount(buckets, minlength=self._mask + 1)
        listed = np.concatenate(boxes)[np.argsort(buckets, kind="stable")]
        self._starts, self._listed, self.levels, self._has_finer = (
            array(each, i32, device=device)
            for each in (starts_of(counts), listed, levels, has_finer)
        )
        self.first, self.stop, self.scales, self._shifts = (
            array(each, vec3(i64), device=device) for each in (first, stop, scales, shifts)
        )
        self.thick: Any = tuple(map(np.int64, thick))

    @func
    def find(self, point: Any, hint: int) -> int:
        """The finest box that has the cell above a lattice point, or -1. `hint` may be -1."""
        if hint >= 0 and not self._has_finer[hint] and self._holds(hint, point):
            return i32(hint)  # type: ignore[no-any-return]
        for level in reversed(range(len(self.scales))):
            x, y, z = point >> self._shifts[level]
            key = x * _FACTORS[0] + y * _FACTORS[1] + z * _FACTORS[2] + i64(level) * _FACTORS[3]
            bucket = key >> 8 & self._mask
            for n in range(self._starts[bucket], self._starts[bucket + 1]):
                box = self._listed[n]
                if self.levels[box] == level and self._holds(box, point):
                    return box  # type: ignore[no-any-return]
        return i32(-1)  # type: ignore[no-any-return]

    @func
    def scale(self, box: int) -> Any:
        return self.scales[self.levels[box]]

    @func
    def place(self, box: int, point: Any) -> Any:
        """The place of a box's cell that holds a lattice point, or of its point there."""
        return vec4(i64(box), *((point - self.first[box]) // self.scale(box)))

    @func
    def point(self, place: Any) -> Any:
        """The lattice point of a point, or of a cell's lower corner."""
        return self.first[place[0]] + i64(place[1:]) * self.scale(place[0])

    @func
    def corner(self, number: int) -> Any:
        """The indices of one of a cell's eight corners. Flat cells have each several times."""
        return [number >> axis & self.thick[axis] for axis in range(3)]

    @func
    def _holds(self, box: int, point: Any) -> bool:
        return all((self.first[box] <= point) & (point < self.stop[box]))


def _binned(first: Integers, stop: Integers) -> tuple[Integers, Integers, Integers]:
    """The bits of a bin's size, and pairs of a box and a bin. A few large boxes widen the bins."""
    shift = np.log2(np.median(stop - first, axis=0)).astype(np.int64)
    while True:
        counts = (stop - 1 >> shift) - (first >> shift) + 1
        if counts.prod(axis=1, dtype=float).sum() <= 64 * len(first):
            rows, steps = enumerated(counts)
            return shift, rows, (first >> shift)[rows] + steps
        shift = shift + 1
