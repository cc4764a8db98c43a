"""All boxes' values in one array, with those of the nearby boxes of other ranks."""

from __future__ import annotations

import itertools
from functools import cached_property
from typing import Any

import numpy as np

from tack import Array, array, constant, device_class, empty, func, kernel, vec3, vec4
from tack.arrays.generated import grid_indices
from tack.dataset.amr.boxes import Boxes, parts_of, places_of
from tack.dataset.amr.overlaps import Integers, starts_of
from tack.dataset.amr.values import BoxValues, rows_of
from tack.dataset.fields.field import Field
from tack.dataset.fields.spaces import H1, Constant
from tack.dataset.model.partitioned import PartitionedDataSet, PerPiece
from tack.dataset.ranks import exchange
from tack.lang.types import ElementType, i32, i64, u64

_BITS = constant(10)


def packing_of(boxes: Boxes, on: str, layers: int = 0) -> Packing:
    if (on, layers) not in boxes.memory:
        boxes.memory[on, layers] = Packing(boxes, on, layers)
    return boxes.memory[on, layers]  # type: ignore[no-any-return]


class Packing:
    """The boxes' "cells" or "points", one box after another, with x fastest.

    Args:
        layers: How many cells of the same level's other boxes each box has around it.

    Attributes:
        jobs: Those for all of the own boxes.
    """

    def __init__(self, boxes: Boxes, on: str, layers: int) -> None:
        self._boxes, self._on, self._pad = boxes, on, layers * boxes.thick
        self.dims = dims = boxes.dims_on(on) + 2 * self._pad
        self.starts = starts_of(dims.prod(axis=1))
        self.size, (x, y, z) = int(self.starts[-1]), self._pad
        self.rows = rows_of(dims, self.starts[:-1] + x + dims[:, 0] * (y + dims[:, 1] * z), boxes)
        self.jobs = boxes.on_device(boxes.own_jobs(on))

    def empty(self, dtype: ElementType) -> BoxValues:
        return self.over(empty(self.size, dtype, device=self._boxes.device))

    def over(self, flat: Array) -> BoxValues:
        return BoxValues(flat, self.rows, flat.dtype)

    def fill(self, out: BoxValues, values: Any) -> BoxValues:
        """Copy the own boxes' values, and fetch the other ranks'. It is collective."""
        _copy(self._copies[0], values, out)
        return self.fetch(out, values)

    def fetch(self, out: BoxValues, values: BoxValues) -> BoxValues:
        """Fill in the nearby boxes of other ranks, from the `values` that those have."""
        boxes = self._boxes
        if boxes.comm is None:
            return out
        jobs, sent_rows, ends, received_rows = self._messages
        sent = empty(ends[-1], out.dtype, device=boxes.device)
        _copy(jobs, values, BoxValues(sent, sent_rows, out.dtype))
        host = sent.numpy()
        runs = [host[a:b] for a, b in itertools.pairwise(ends)]
        if came := exchange(boxes.comm, dict(zip(boxes.sent, runs, strict=True))):
            received = array(np.concatenate([*came.values()]), out.dtype, device=boxes.device)
            _copy(self._copies[1], BoxValues(received, received_rows, out.dtype), out)
        return out

    def views(self, flat: Array) -> list[Array]:
        """Each own box's part of an array."""
        starts = self.starts[: self._boxes.count + 1].tolist()
        return [flat[a:b] for a, b in itertools.pairwise(starts)]

    def fields(self, data: PartitionedDataSet, flat: Array, units: str = "") -> PerPiece:
        space = Constant if self._on == "cells" else H1
        pairs = zip(data.pieces, self.views(flat), strict=True)
        return PerPiece((Field(space(piece), values, units=units) for piece, values in pairs), data)

    def places_at(self, offsets: Array) -> Array:
        out = empty(len(offsets), vec4(i32), device=offsets.device)
        _find_places(self.places, offsets, out)
        return out

    @cached_property
    def places(self) -> Places:
        return Places(self.starts, self.dims, self._boxes)

    @cached_property
    def _copies(self) -> tuple[Array, Array]:
        """The jobs that copy from the own boxes, and those that copy from other ranks'."""
        boxes = self._boxes
        target, source = boxes.pairs
        is_beside = (boxes.levels[target] == boxes.levels[source]) & (target < boxes.count)
        is_copied = (target == source) | (is_beside & self._pad.any())
        target, source = target[is_copied], source[is_copied]
        # A box is filled in one go, its layers last, while it is in the cache.
        order = np.lexsort((target != source, target))
        target, source = target[order], source[order]
        dims = boxes.dims_on(self._on)
        shift = (boxes.first[source] - boxes.first[target]) // boxes.scale[target]
        first = np.maximum(shift, -self._pad)
        stop = np.minimum(shift + dims[source], dims[target] + self._pad)
        jobs = boxes.split(places_of(source, first - shift), places_of(target, first), stop - first)
        is_own = jobs[:, 0] < boxes.count
        return boxes.on_device(jobs[is_own]), boxes.on_device(jobs[~is_own])

    @cached_property
    def _messages(self) -> tuple[Array, Array, list[int], Array]:
        """The jobs and rows of what is sent, where each rank's part ends, and the rows received."""
        boxes = self._boxes
        wanted = np.vstack([np.empty((0, 7), np.int64), *boxes.sent.values()])
        dims = wanted[:, 4:] + boxes.thick * (self._on == "points")
        starts = starts_of(dims.prod(axis=1))
        jobs = boxes.split(wanted[:, :4], places_of(np.arange(len(dims))), dims)
        ends = starts[starts_of(np.array([*map(len, boxes.sent.values())], np.int64))]
        came = boxes.dims_on(self._on) * (np.arange(len(boxes.dims)) >= boxes.count)[:, None]
        received = rows_of(came, starts_of(came.prod(axis=1))[:-1], boxes)
        return boxes.on_device(jobs), rows_of(dims, starts[:-1], boxes), ends.tolist(), received


@device_class
class Places:
    """The place of each offset in a packing with no layers."""

    def __init__(self, starts: Integers, dims: Integers, boxes: Boxes) -> None:
        self._starts = array(starts, i64, device=boxes.device)
        self._dims = array(dims, vec3(i64), device=boxes.device)
        # The box at every so many offsets, which leaves few boxes to search.
        marks = np.arange((starts[-1] >> _BITS) + 2) << _BITS
        hints = np.searchsorted(starts[:-1], marks, side="right") - 1
        self._hints = array(hints, i32, device=boxes.device)

    @func
    def of(self, offset: int) -> Any:
        first, last = (self._hints[(offset >> _BITS) + end] for end in (0, 1))
        box = run_of(self._starts, offset, first, last + 1)
        nx, ny, _ = self._dims[box]
        return vec4(box, *i64(grid_indices(u64(offset - self._starts[box]), u64(nx), u64(ny))))


@func
def run_of(starts: Array, item: Any, first: int, stop: int) -> int:
    """The last of some runs that starts at or before an item."""
    low, count = i64(first), i64(stop - first)
    while count > 1:
        half = count >> 1
        low += half if starts[low + half] <= item else 0
        count -= half
    return low  # type: ignore[no-any-return]


@kernel(lanes=1)
def _copy(jobs: Array, values: BoxValues, out: BoxValues) -> None:
    for n in range(len(jobs)):
        source, target, (nx, ny, nz) = parts_of(jobs[n])
        first, (x, y, z) = values.offset(source), values.strides(source)
        start, (_, row, layer) = out.offset(target), out.strides(target)
        # Rows that follow each other on both sides are one long row, which fills the lanes.
        if y == nx * x and row == nx:
            nx, ny = nx * ny, i64(1)
            if z == nx * x and layer == nx:
                nx, nz = nx * nz, i64(1)
        for k in range(nz):
            # A loop over one value costs several times what the value does.
            for j in range(ny if nx == 1 else 0):
                out.flat[start + j * row + k * layer] = values.read(source, first + j * y + k * z)
            for j in range(0 if nx == 1 else ny):
                for i in range(nx):
                    value = values.read(source, first + i * x + j * y + k * z)
                    out.flat[start + i + j * row + k * layer] = value


@kernel(lanes=1)
def _find_places(places: Places, offsets: Array, out: Array) -> None:
    for n in range(len(out)):
        out[n] = places.of(offsets[n])
