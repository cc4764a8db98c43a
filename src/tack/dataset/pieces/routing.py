"""Finding which pieces something goes to: by their numbers, or by the boxes around them."""

from __future__ import annotations

import itertools
import math
from typing import Any

import numpy as np
import numpy.typing as npt

from tack.algorithms import sort_by_key, unique
from tack.arrays import CountingArray
from tack.arrays.array import Array
from tack.arrays.creation import array, empty, full
from tack.dataset.core.dataset import DataSet
from tack.dataset.core.needs import PIECE_SHIFT
from tack.dataset.core.partitioned import PartitionedDataSet
from tack.dataset.ops.reducing import finite_range
from tack.dataset.topology.ids import new_counts, to_offsets
from tack.dataset.views.vectors import rounding_of
from tack.lang.decorators import func
from tack.lang.tensors import mat
from tack.lang.types import i32, i64, u8
from tack.runtime.kernel import kernel

Boxes = npt.NDArray[np.float64]
"""Lower and upper corners, as `(n, 2, 3)`. An empty box is NaN."""


@func
def piece_of(address: Any) -> Any:
    return i32(address >> PIECE_SHIFT)


@func
def place_of(address: Any) -> Any:
    return address & ((i64(1) << PIECE_SHIFT) - 1)


def foreign(addresses: Array, piece: int) -> Array:
    """1 for each that is not in this piece."""
    flags = empty(len(addresses), u8, device=addresses.device)
    _mark_foreign(addresses, piece, flags)
    return flags


def places_among(addresses: Array, piece: int, count: int) -> Array:
    """For each of a piece's points or cells, where its address is among these."""
    places = full(count, -1, i64, device=addresses.device)
    _invert(addresses, piece, places)
    return places


def by_piece(addresses: Any) -> dict[int, tuple[Array, Array]]:
    """For each piece, which of these addresses are in it, and their places there."""
    count, device = len(addresses), addresses.device
    pieces = empty(count, i32, device=device)
    _find_pieces(addresses, pieces)
    groups = {}
    for piece, which in grouped(pieces, CountingArray(count, dtype=i64, device=device)).items():
        groups[piece] = which, empty(len(which), i64, device=device)
        _find_places(addresses, *groups[piece])
    return groups


def grouped(keys: Any, values: Any) -> dict[int, Array]:
    """The values that have each key, in their order. Those with a negative key are left out."""
    if not len(keys):
        return {}
    keys, values = sort_by_key(keys, values)
    found, counts = (each.numpy().tolist() for each in unique(keys))
    runs = itertools.pairwise(itertools.accumulate(counts, initial=0))
    return {key: values[a:b] for key, (a, b) in zip(found, runs, strict=True) if key >= 0}


def by_box(positions: Any, boxes: Boxes) -> dict[int, Array]:
    """For each box that holds any of the positions, which those are."""
    if not len(positions):
        return {}
    lower, upper = finite_range(positions)
    near = np.flatnonzero(((boxes[:, 0] <= upper) & (boxes[:, 1] >= lower)).all(axis=1))
    if not len(near):
        return {}
    device, table = positions.device, on_device(boxes[near], positions)
    counts = new_counts(len(positions), device)
    _list_boxes(positions, table, counts, None)
    starts, total = to_offsets(counts)
    pairs = empty(total, i32, device=device), empty(total, i64, device=device)
    _list_boxes(positions, table, starts, pairs)
    return {int(near[box]): which for box, which in grouped(*pairs).items()}


def on_device(boxes: Boxes, like: Any) -> Array:
    """In the precision of some positions, and on their device."""
    scalar = like.dtype.scalar
    with np.errstate(over="ignore"):
        return array(boxes.astype(scalar.dtype), mat(2, 3, scalar), device=like.device)


def boxes_of(data: PartitionedDataSet) -> Boxes:
    """Around each piece on any rank, with room for rounding."""
    return np.reshape(data._gather(_box_of), (-1, 2, 3))


def widened(boxes: Boxes, by: Any) -> Boxes:
    return np.asarray(boxes + np.reshape(by, (-1, 1, 1)) * [[-1.0], [1.0]])


def _box_of(piece: DataSet) -> Any:
    nodes, box = piece._mesh.nodes, piece.bounds
    box = box if np.isfinite(box).all() else finite_range(nodes)
    room = 8 * rounding_of(nodes.dtype.scalar) * abs(box).max()
    if piece._mesh.order == 2:
        # A curved cell may bulge past its nodes.
        room += math.dist(*box) / 4
    return widened(box, room)[0]


@func
def holds(box: Any, position: Any) -> Any:
    return all(box[0] <= position) and all(position <= box[1])


@kernel
def _find_pieces(addresses: Array, pieces: Array) -> None:
    for i in range(len(pieces)):
        pieces[i] = piece_of(addresses[i])


@kernel(lanes=1)
def _find_places(addresses: Array, which: Array, places: Array) -> None:
    for i in range(len(places)):
        places[i] = place_of(addresses[which[i]])


@kernel(lanes=1)
def _list_boxes(positions: Array, boxes: Array, starts: Array, pairs: Any) -> None:
    """With no `pairs` of a box and a position, only count them, into `starts`."""
    for p in range(len(positions)):
        position, count = positions[p], 0
        for b in range(len(boxes)):
            if holds(boxes[b], position):
                if pairs is not None:
                    pairs[0][starts[p] + count], pairs[1][starts[p] + count] = b, p
                count += 1
        if pairs is None:
            starts[p] = count


@kernel
def _mark_foreign(addresses: Array, piece: int, flags: Array) -> None:
    for i in range(len(flags)):
        flags[i] = piece_of(addresses[i]) != piece


@kernel(lanes=1)
def _invert(addresses: Array, piece: int, places: Array) -> None:
    for i in range(len(addresses)):
        if piece_of(addresses[i]) == piece:
            places[place_of(addresses[i])] = i
