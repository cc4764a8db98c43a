"""Which cells finer boxes cover or touch, and whether the boxes fit together."""

from __future__ import annotations

import numpy as np

from tack import Array, kernel, zeros
from tack.dataset.amr.boxes import Boxes, parts_of, places_of, shifted
from tack.dataset.amr.index import BoxIndex
from tack.dataset.amr.overlaps import Integers
from tack.dataset.amr.packing import packing_of
from tack.dataset.amr.values import BoxValues
from tack.dataset.model.ghosts import HIDDEN_CELL, REFINED_CELL
from tack.dataset.model.hierarchy import Hierarchy
from tack.lang.types import i64, u8


def covered_flags(boxes: Boxes) -> list[Array | None]:
    """The ghost flags of each own box, or None if no finer box covers any of it."""
    packing = packing_of(boxes, "cells")
    flags = zeros(packing.size, u8, device=boxes.device)
    covered = set(mark_near_finer(boxes, packing.over(flags), 0 * boxes.thick, REFINED_CELL))
    return [view if k in covered else None for k, view in enumerate(packing.views(flags))]


def with_hidden(covered: Array | None, given: Array) -> Array | None:
    """A box's flags, with those of the cells that a file hides for another reason."""
    flags = zeros(len(given), u8, device=given.device) if covered is None else covered
    return flags if _add_hidden(given, flags) else None


def mark_near_finer(boxes: Boxes, flags: BoxValues, reach: Integers, bit: int) -> list[int]:
    """Set a bit in the cells within reach of a finer box, and give the boxes that have any."""
    box, _, first, stop = boxes.finer_within(reach)
    if len(box):
        places = places_of(box, first)
        _set_bit(boxes.on_device(boxes.split(places, places, stop - first)), flags, u8(bit))
    return box.tolist()  # type: ignore[no-any-return]


def check_fit(boxes: Boxes, hierarchy: Hierarchy) -> None:
    """No place may be in two boxes of a level, and no cell may be partly covered."""

    def described(box: int) -> str:
        number = boxes.numbers[box]
        ends = (
            tuple(x[number, hierarchy.axes].tolist()) for x in (hierarchy.lower, hierarchy.upper)
        )
        return "the box from {} to {} of level {}".format(*ends, boxes.levels[box])

    one, other = boxes.pairs
    meets = (boxes.first[one] < boxes.stop[other]) & (boxes.first[other] < boxes.stop[one])
    clashes = (one < other) & (boxes.levels[one] == boxes.levels[other]) & meets.all(axis=1)
    for a, b in zip(one[clashes], other[clashes], strict=True):
        raise ValueError(f"{described(a)} overlaps {described(b)}: leave out their ghost cells")
    coarse, fine, _, _ = boxes.finer_within(0 * boxes.thick)
    is_off = (boxes.first[fine] % boxes.scale[coarse]) | (boxes.stop[fine] % boxes.scale[coarse])
    suspects = np.unique(fine[is_off.any(axis=1) & (fine < boxes.count)])
    for axis in hierarchy.axes if len(suspects) else ():
        dims = boxes.dims[suspects]
        across = dims[:, axis].copy()
        dims[:, axis] = 1
        for side in 0, 1:
            normal = np.eye(3, dtype=np.int64)[axis]
            places = places_of(suspects, np.outer(across * side, normal))
            jobs = boxes.on_device(boxes.split(places, places, dims))
            if (box := _box_that_splits_a_cell(jobs, boxes.index, tuple(normal), side)) >= 0:
                raise ValueError(
                    f"{described(box)} covers only a part of a coarser cell: the boxes of a level "
                    "must together end on the faces of the cells under them"
                )


@kernel(lanes=1)
def _set_bit(jobs: Array, flags: BoxValues, bit: int) -> None:
    for n in range(len(jobs)):
        place, _, (nx, ny, nz) = parts_of(jobs[n])
        start, (_, row, layer) = flags.offset(place), flags.strides(place)
        for k in range(nz):
            for j in range(ny):
                for i in range(nx):
                    flags.flat[start + i + j * row + k * layer] |= bit


@kernel(lanes=1)
def _box_that_splits_a_cell(
    jobs: Array, index: BoxIndex, normal: tuple[int, ...], side: int
) -> int:
    """The jobs are faces of boxes. Each must lie on a face of the cell beyond it."""
    found = i64(-1)
    for n in range(len(jobs)):
        place, _, (nx, ny, nz) = parts_of(jobs[n])
        for m in range(nx * ny * nz):
            point = index.point(shifted(place, [m % nx, m // nx % ny, m // (nx * ny)]))
            beyond = index.find(point - (1 - side) * i64([*normal]), -1)
            if beyond >= 0 and (point % index.scale(beyond)).dot([*normal]):
                found = max(found, place[0])
    return found  # type: ignore[no-any-return]


@kernel
def _add_hidden(given: Array, flags: Array) -> int:
    highest = 0
    for c in range(len(flags)):
        flags[c] = flags[c] if flags[c] else given[c] & HIDDEN_CELL
        highest = max(highest, flags[c])
    return highest
