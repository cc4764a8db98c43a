"""The leaves of a hierarchy: the cells that are neither covered nor hidden."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from tack import Array, constant, empty, kernel, zeros
from tack.dataset.amr.boxes import Boxes, boxes_of, kept, parts_of
from tack.dataset.amr.coverage import mark_near_finer
from tack.dataset.amr.overlaps import Integers
from tack.dataset.amr.packing import packing_of
from tack.dataset.amr.values import BoxValues
from tack.dataset.model.ghosts import DUPLICATE, HIDDEN_CELL, INVISIBLE
from tack.dataset.model.partitioned import PartitionedDataSet
from tack.dataset.ranks import all_reduce_max
from tack.lang.types import i64, u8

T = TypeVar("T")

NO_LEAF = constant(DUPLICATE | INVISIBLE)
TRANSITION = constant(64)
"""The flag of a cell that has the points of finer cells on its faces or edges."""


def leaves_of(data: Any) -> Leaves | None:
    """The leaves of an AMR dataset, and None for anything else. It is collective."""
    if not (isinstance(data, PartitionedDataSet) and (hierarchy := data.hierarchy)):
        return None
    boxes, flags = boxes_of(data, hierarchy), [piece.ghosts.cells for piece in data.pieces]
    return kept(data, boxes.memory, "leaves", flags, lambda: Leaves(boxes, flags))


class Leaves:
    """The cells' flags, and what filters have derived from them.

    Attributes:
        flags: Those of the own and the nearby boxes.
        host_jobs, jobs: Those for the parts of the own boxes that have leaves.
        counts: How many leaves each job has.
        has_hidden: Whether any rank leaves out a cell that no finer box covers.
    """

    def __init__(self, boxes: Boxes, given: list[Array | None]) -> None:
        self.boxes, packing = boxes, packing_of(boxes, "cells")
        self.flags = flags = packing.over(zeros(packing.size, u8, device=boxes.device))
        for view, own in zip(packing.views(flags.flat), given, strict=True):
            if own is not None:
                view[:] = own
        packing.fetch(flags, flags)
        # A finer box that touches only a corner adds no point.
        for axis in np.flatnonzero(boxes.thick) if boxes.thick.sum() > 1 else ():
            mark_near_finer(boxes, flags, boxes.thick * (np.arange(3) != axis), TRANSITION)
        counts, has_hidden = unflagged_counts(packing.jobs, flags)
        self.has_hidden = bool(all_reduce_max(boxes.comm, has_hidden))
        self.host_jobs, self.counts = boxes.own_jobs("cells")[counts > 0], counts[counts > 0]
        self.jobs = boxes.on_device(self.host_jobs)
        self._memory: dict[Any, Any] = {}

    def derived(self, make: Callable[..., T], *args: Any) -> T:
        """`make(self, *args)`, which is called once."""
        if (make, args) not in self._memory:
            self._memory[make, args] = make(self, *args)
        return self._memory[make, args]  # type: ignore[no-any-return]


def unflagged_counts(jobs: Array, flags: BoxValues) -> tuple[Integers, bool]:
    """How many of each job's items lack the flags of `NO_LEAF`, and whether any is hidden."""
    counts = empty(len(jobs), i64, device=jobs.device)
    has_hidden = _count(jobs, flags, counts)
    return counts.numpy(), bool(has_hidden)


@kernel(lanes=1)
def _count(jobs: Array, flags: BoxValues, counts: Array) -> int:
    has_hidden = 0
    for n in range(len(jobs)):
        place, _, (nx, ny, nz) = parts_of(jobs[n])
        start, (_, row, layer) = flags.offset(place), flags.strides(place)
        count, seen = i64(0), u8(0)
        for k in range(nz):
            for j in range(ny):
                for i in range(nx):
                    own = flags.flat[start + i + j * row + k * layer]
                    count, seen = count + (own & NO_LEAF == 0), seen | own
        counts[n] = count
        has_hidden = max(has_hidden, seen & (HIDDEN_CELL | DUPLICATE))
    return has_hidden
