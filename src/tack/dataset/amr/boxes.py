"""The boxes that one rank works with: its own, and then the nearby parts of other ranks'."""

from __future__ import annotations

import math
import weakref
from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from tack import Array, Device, array, device_class, func, vec, vec3
from tack.dataset.amr.index import BoxIndex
from tack.dataset.amr.overlaps import BoxTree, Integers, enumerated, starts_of
from tack.dataset.fields.field import widest_float
from tack.dataset.model.global_ids import MADE, made_id
from tack.dataset.model.hierarchy import Hierarchy
from tack.dataset.model.partitioned import PartitionedDataSet
from tack.dataset.ranks import all_reduce_max, exchange
from tack.dataset.topology.sub_entities import hash64
from tack.lang.types import ScalarType, f32, i32, i64, u64
from tack.runtime.devices import backend_of

T = TypeVar("T")

_JOB_SIZES = 8192, 32
"""The most cells that a thread takes at a time on a CPU, and on a GPU, unless a row has more."""


def kept(
    data: PartitionedDataSet, memory: Any, topic: Any, causes: Any, make: Callable[[], T]
) -> T:
    """What the ranks make together, made anew once any rank has other `causes`."""
    held = memory.get(topic)
    if all_reduce_max(data.comm, not held or held[0] != causes):
        memory.pop(topic, None)
        memory[topic] = causes, make()
    return memory[topic][1]  # type: ignore[no-any-return]


def boxes_of(data: PartitionedDataSet, hierarchy: Hierarchy) -> Boxes:
    device = data[0].device if len(data) else backend_of(None).device
    causes = data.comm, data.first_pieces, [piece.mesh.nodes.dtype for piece in data.pieces[:1]]
    return kept(data, hierarchy.memory, device, causes, lambda: Boxes(data, hierarchy, device))


def scales_of(hierarchy: Hierarchy) -> Integers:
    """How many cells of the finest level span one of each level."""
    ratios = np.vstack([hierarchy.ratios, np.ones((1, 3), np.int64)])
    return np.cumprod(ratios[::-1], axis=0)[::-1]


class Boxes:
    """The host's tables of the boxes. Making them is collective.

    Attributes:
        count: How many boxes are this rank's own. They come first.
        numbers: Each box's number in the hierarchy.
        first, stop: Each box's lattice points.
        dims, scale: How many cells each box has along each axis, and their size on the lattice.
        pairs: Each box with each that overlaps or touches it, itself included.
        sent: By rank, a row for each part of a box that it needs: the place, and the dims.
        first_cells: For each own box, how many cells the hierarchy has before it.
    """

    def __init__(self, data: PartitionedDataSet, hierarchy: Hierarchy, device: Device) -> None:
        self.comm, self.device, self.count = data.comm, device, len(data)
        self.thick = np.isin(range(3), hierarchy.axes).astype(np.int64)
        self.scales, own = scales_of(hierarchy), np.array(data.piece_numbers, np.int64)
        scale = self.scales[hierarchy.levels]
        first, stop = hierarchy.lower * scale, (hierarchy.upper + 1) * scale
        is_narrow = all_reduce_max(data.comm, any(p.mesh.nodes.dtype.scalar is f32 for p in data))
        scalar = f32 if is_narrow else widest_float(device)
        self.lattice = Lattice(hierarchy, first.min(axis=0), stop.max(axis=0), scalar, device)
        self.first_cells = starts_of(((stop - first) // scale).prod(axis=1))[own]

        near, near_first, near_stop = self._nearby(own, first, stop, scale)
        self.numbers = np.concatenate([own, near])
        self.levels, self.scale = hierarchy.levels[self.numbers], scale[self.numbers]
        self.first, self.stop = (
            np.vstack([first[own], near_first]),
            np.vstack([stop[own], near_stop]),
        )
        self.dims = (self.stop - self.first) // self.scale
        self.pairs = BoxTree(self.first, self.stop).meeting(self.first - 1, self.stop + 1)

        corners = (near_first - first[near]) // scale[near]
        ranks = np.searchsorted(data.first_pieces, near, side="right") - 1
        wanted = np.column_stack(
            [near - np.take(data.first_pieces, ranks), corners, self.dims[len(own) :]]
        )
        self.sent = exchange(self.comm, {r: wanted[ranks == r] for r in np.unique(ranks).tolist()})
        self.memory: dict[Any, Any] = {}
        # What is kept there refers back to this object, and would wait for the garbage collector.
        weakref.finalize(hierarchy, self.memory.clear)

    @cached_property
    def index(self) -> BoxIndex:
        one, _, _, _ = self.finer_within(np.zeros(3, np.int64))
        has_finer = np.isin(np.arange(len(self.levels)), one).astype(np.int32)
        tables = self.levels, self.first, self.stop, self.scales, self.thick, has_finer
        return BoxIndex(*tables, self.device)

    def finer_within(self, reach: Integers) -> tuple[Integers, Integers, Integers, Integers]:
        """Pairs of a box and a finer one, with the first and stop of the cells within reach."""
        one, other = (
            each[self.levels[self.pairs[0]] < self.levels[self.pairs[1]]] for each in self.pairs
        )
        first = np.maximum((self.first[other] - reach - self.first[one]) // self.scale[one], 0)
        stop = -((self.first[one] - self.stop[other] - reach) // self.scale[one])
        stop = np.minimum(stop, self.dims[one])
        meets = (first < stop).all(axis=1)
        return one[meets], other[meets], first[meets], stop[meets]

    def split(self, sources: Integers, targets: Integers, dims: Integers) -> Integers:
        """Jobs of a fit size, each a row of a source's place, a target's place and three dims."""
        most = _JOB_SIZES[backend_of(self.device).prefers_workgroups]
        rows = np.clip(most // dims[:, 0], 1, dims[:, 1])
        layers = np.clip(most // (dims[:, 0] * dims[:, 1]), 1, dims[:, 2])
        size = np.column_stack([dims[:, 0], rows, layers])
        which, steps = enumerated(-(-dims // size))
        shift = np.pad(steps * size[which], [(0, 0), (1, 0)])
        parts = np.minimum(size[which], dims[which] - shift[:, 1:])
        return np.hstack([sources[which] + shift, targets[which] + shift, parts])

    def own_jobs(self, on: str) -> Integers:
        """Jobs for all the "cells" or "points" of the own boxes."""
        places = places_of(np.arange(self.count))
        return self.split(places, places, self.dims_on(on)[: self.count])

    def own_bounds(self) -> Any:
        """The corners of the box around the own boxes, or NaN if there are none."""
        if not self.count:
            return np.full((2, 3), math.nan)
        ends = self.first[: self.count].min(axis=0), self.stop[: self.count].max(axis=0)
        return np.array(ends) * self.thick * self.lattice.spacing + self.lattice.origin

    def dims_on(self, on: str) -> Any:
        return self.dims + self.thick * (on == "points")

    def on_device(self, jobs: Integers) -> Array:
        return array(jobs, vec(11, i32), device=self.device)

    def _nearby(
        self, own: Integers, first: Integers, stop: Integers, scale: Integers
    ) -> tuple[Integers, Integers, Integers]:
        """Other ranks' boxes, cropped to the cells that touch an own box and their neighbours."""
        if len(own) in (0, len(first)):
            return own[:0], first[:0], stop[:0]
        tree, reach = BoxTree(first, stop), scale[own]
        one, other = tree.meeting(first[own] - 1, stop[own] + 1)
        np.maximum.at(reach, one, scale[other])
        low, high = first[own] - reach - 1, stop[own] + reach + 1
        one, other = tree.meeting(low, high)
        is_foreign = (other < own[0]) | (other > own[-1])
        near, which = np.unique(other[is_foreign], return_inverse=True)
        starts, stops, size = stop[near], first[near], scale[near]
        np.minimum.at(starts, which, low[one[is_foreign]])
        np.maximum.at(stops, which, high[one[is_foreign]])
        starts, stops = starts // size * size, -(-stops // size) * size
        return near, np.maximum(starts, first[near]), np.minimum(stops, stop[near])


def places_of(boxes: Integers, indices: Any = 0) -> Integers:
    return np.column_stack([boxes, np.broadcast_to(indices, (len(boxes), 3))])


@func
def parts_of(job: Any) -> tuple[Any, Any, Any]:
    """A job's source, target and dims."""
    return i64(job[:4]), i64(job[4:8]), i64(job[8:])


@func
def shifted(place: Any, indices: Any) -> Any:
    return place + [0, *indices]  # noqa: RUF005


@device_class
class Lattice:
    """The positions and the global ids of the lattice points.

    Attributes:
        dtype: The type of a position.
        wide: The type in which positions are worked out.
    """

    def __init__(
        self,
        hierarchy: Hierarchy,
        first: Integers,
        stop: Integers,
        scalar: ScalarType,
        device: Device,
    ) -> None:
        wide, spacing = widest_float(device), hierarchy.spacing / scales_of(hierarchy)[0]
        self.dtype, self.wide = vec3(scalar), wide
        self.origin: Any = tuple(hierarchy.origin.astype(wide.dtype))
        self.spacing: Any = tuple(spacing.astype(wide.dtype))
        ends = np.array([first, stop]) * np.isin(range(3), hierarchy.axes)
        self._bounds = (hierarchy.origin + ends * spacing).tolist()
        nx, ny, nz = (stop - first + 1).tolist()
        self._first: Any = tuple(first)
        is_small = math.prod((nx, ny, nz)) < MADE
        self._strides: Any = tuple(map(np.int64, (1, nx, nx * ny) if is_small else (0, 0, 0)))

    @property
    def bounds(self) -> Any:
        """On the host, the box around all levels."""
        return np.array(self._bounds)

    @func
    def position(self, point: Any) -> Any:
        exact = vec3(*self.origin) + self.wide(point) * vec3(*self.spacing)
        return self.dtype.scalar(exact)

    @func
    def global_id(self, point: Any) -> Any:
        """The point's number on the lattice, or a hash if the lattice has too many."""
        if self._strides[0]:
            return (point - vec3(*self._first)).dot(vec3(*self._strides))
        return made_id(hash64(hash64(u64(point.x)) + u64(point.y)) + u64(point.z))
