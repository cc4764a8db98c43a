"""The boxes around pieces, and which positions each one holds."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import numpy.typing as npt

from tack import Array, array, func, mat
from tack.algorithms.streams import Stream, append, scatter
from tack.arrays.computed import AnyArray
from tack.dataset.model.dataset import DataSet
from tack.dataset.model.partitioned import PartitionedDataSet
from tack.dataset.numerics.ranges import finite_range
from tack.dataset.pieces.addresses import grouped
from tack.dataset.views.vectors import rounding_of
from tack.lang.types import i32, i64

Boxes = npt.NDArray[np.float64]
"""Lower and upper corners, as `(n, 2, 3)`. An empty box is NaN."""


def boxes_of(data: PartitionedDataSet) -> Boxes:
    """The box around each piece on any rank, with room for rounding."""
    return np.reshape(data.gather(_box_of), (-1, 2, 3))


def boxes_of_highest(data: PartitionedDataSet) -> Boxes:
    """The pieces' boxes, but empty for pieces that have no cell of the whole's dimension."""
    dimension = data.schema().dimension
    has_any = data.gather(lambda p: any(s.dimension == dimension for s in p.topology.shapes))
    return np.where(np.reshape(has_any, (-1, 1, 1)), boxes_of(data), math.nan)


def widened(boxes: Boxes, by: Any) -> Boxes:
    return np.asarray(boxes + np.reshape(by, (-1, 1, 1)) * [[-1.0], [1.0]])


def by_box(positions: AnyArray, boxes: Boxes) -> dict[int, Array]:
    """For each box that holds any of the positions, which those are."""
    if not len(positions):
        return {}
    lower, upper = finite_range(positions)
    near = np.flatnonzero(((boxes[:, 0] <= upper) & (boxes[:, 1] >= lower)).all(axis=1))
    if not len(near):
        return {}
    table = boxes_on_device(boxes[near], positions)
    pairs = scatter(_find_boxes, len(positions), [i32, i64], positions, table)
    return {int(near[box]): which for box, which in grouped(*pairs).items()}


def boxes_on_device(boxes: Boxes, like: AnyArray) -> Array:
    """The boxes in the precision of some positions, and on their device."""
    scalar = like.dtype.scalar
    with np.errstate(over="ignore"):
        return array(boxes.astype(scalar.dtype), mat(2, 3, scalar), device=like.device)


def _box_of(piece: DataSet) -> Any:
    nodes, box = piece.mesh.nodes, piece.bounds
    box = box if np.isfinite(box).all() else finite_range(nodes)
    room = 8 * rounding_of(nodes.dtype.scalar) * abs(box).max()
    if piece.mesh.order > 1:
        # A curved cell may bulge past its nodes.
        room += math.dist(*box) / 4
    return widened(box, room)[0]


@func
def holds(box: Any, position: Any) -> bool:
    return all(box[0] <= position) and all(position <= box[1])


@func
def _find_boxes(p: int, positions: AnyArray, boxes: Array, holders: Stream, held: Stream) -> None:
    position = positions[p]
    for b in range(len(boxes)):
        if holds(boxes[b], position):
            append(holders, b)
            append(held, p)
