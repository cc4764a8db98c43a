"""Binning: listing, for each tile of a band, the primitives that may touch it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import tack
from tack.algorithms import exclusive_scan
from tack.arrays.array import Array
from tack.lang.types import i32
from tack.rendering.primitives.capsules import CapsulesInView
from tack.rendering.primitives.triangles import ProjectedTriangles
from tack.rendering.samples import Band

Binnable = ProjectedTriangles | CapsulesInView

MAX_ENTRIES = 1 << 25
"""Primitives are drawn in batches that have at most this many entries, however they overlap."""

_MANY = 4096
"""With fewer primitives, which may be huge, threads share a primitive's rows of tiles."""


@tack.device_class
class Bins:
    """A tile's `counts[tile]` primitives come just before `ends[tile]`, in no fixed order."""

    def __init__(self, counts: Array, ends: Array, primitives: Array) -> None:
        self.counts, self.ends, self.primitives = counts, ends, primitives

    @tack.func
    def entries(self, tile: int) -> range:
        return range(self.ends[tile] - self.counts[tile], self.ends[tile])


def batches(band: Band, primitives: Binnable, first: int, last: int) -> Iterator[Bins]:
    """The bins of the primitives from `first` up to `last`, in as few batches as fit."""
    if first == last:
        return
    stripes = min(max(_MANY // (last - first), 1), band.rows)
    counts = tack.zeros(band.tiles, i32, device=primitives.eye_points.device)
    _bin(band, primitives, first, last, stripes, counts, tack.empty_like(counts[:0]))
    cursors, total = exclusive_scan(counts)
    if total > MAX_ENTRIES and last - first > 1:
        middle = (first + last) // 2
        yield from batches(band, primitives, first, middle)
        yield from batches(band, primitives, middle, last)
    elif total:
        entries = tack.empty(int(total), i32, device=counts.device)
        _bin(band, primitives, first, last, stripes, cursors, entries)
        yield Bins(counts, cursors, entries)


@tack.kernel(lanes=1)
def _bin(
    band: Band, primitives: Any, first: int, last: int, stripes: int, cursors: Array, entries: Array
) -> None:
    """Enter each primitive in the tiles that it touches. If `entries` is empty, only count."""
    for stripe, i in tack.ndindex(stripes, (first, last)):
        low, high, outline = primitives.footprint(i)
        low = max(low, tack.vec2(0, band.top))
        high = min(high, tack.vec2(band.columns, band.top + band.rows) - 1)
        row = low.y + stripe
        while row <= high.y:
            left, right = low.x, high.x
            if right - left > 2:
                left, right = primitives.span(outline, row, left, right)
            for column in range(left, right + 1):
                slot = tack.atomic_add(cursors, (row - band.top) * band.columns + column, 1)
                if len(entries):
                    entries[slot] = i
            row += stripes
