"""Finding where grids lie in the one grid that they are pieces of, from their points."""

from __future__ import annotations

import itertools
import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from tack.interop.ragged import HostArray
from tack.interop.vtk.arrays import numbers_of

_NO_GRID = "the pieces do not make up one grid: write .vtm or .pvtu instead"
_SLACK = 1 / 256
"""Of a cell. A uniform grid is in f32 only where that resolves a thousandth."""


def place_in_one_grid(grids: Sequence[Any]) -> HostArray:
    """Set each of VTK's grids' extent, and give the whole extent, which they must fill."""
    dims = np.array([grid.GetExtent()[1::2] for grid in grids]) + 1
    if len(grids) == 1:
        return np.array(grids[0].GetExtent())
    if not dims.all():
        raise ValueError(_NO_GRID)
    if grids[0].IsA("vtkImageData"):
        starts = _uniform_starts(grids, dims)
    elif grids[0].IsA("vtkRectilinearGrid"):
        starts = np.transpose([_starts_along(grids, axis) for axis in "XYZ"])
    else:
        starts = _curvilinear_starts(grids, dims)
    starts = starts - starts.min(axis=0)
    ends = starts + dims - 1
    _check_filled(starts, ends)
    for grid, start, end in zip(grids, starts, ends, strict=True):
        grid.SetExtent(np.transpose([start, end]).ravel().tolist())
    return np.transpose([starts.min(axis=0), ends.max(axis=0)]).ravel()


def _uniform_starts(images: Sequence[Any], dims: HostArray) -> HostArray:
    """It also gives them the whole grid's origin, which is where VTK counts extents from."""
    frames = np.array([np.reshape(i.GetIndexToPhysicalMatrix().GetData(), (4, 4)) for i in images])
    origins, steps, inverse = frames[:, :3, 3], frames[:, :3, :3], np.linalg.pinv(frames[0, :3, :3])
    starts = np.round((origins - origins[0]) @ inverse.T)
    cell = min((abs(step) for step in images[0].GetSpacing() if step), default=0)
    misplaced = abs(origins - origins[0] - starts @ steps[0].T).max()
    drift = abs((steps - steps[0]) * (dims[:, None] - 1)).max()
    if max(misplaced, drift) > _SLACK * cell or abs(starts).max() > dims.sum():
        raise ValueError(_NO_GRID)
    lowest = images[starts.sum(axis=1).argmin()]
    for image in images:
        image.SetOrigin(lowest.GetOrigin())
        image.SetSpacing(lowest.GetSpacing())
    return np.array(starts, int)


def _starts_along(grids: Sequence[Any], axis: str) -> list[int]:
    own = [numbers_of(getattr(grid, f"Get{axis}Coordinates")()) for grid in grids]
    if any(each[0] > each[-1] for each in own):
        own = [-each for each in own]
    whole = np.unique(np.concatenate(own))
    starts = [int(np.searchsorted(whole, each[0])) for each in own]
    for start, each in zip(starts, own, strict=True):
        if not np.array_equal(whole[start : start + len(each)], each):
            raise ValueError(_NO_GRID)
    return starts


def _curvilinear_starts(grids: Sequence[Any], dims: HostArray) -> HostArray:
    """Spread from the first piece to those that have a corner at one of its points, and so on."""
    points = [
        numbers_of(grid.GetPoints().GetData()).reshape(*counts[::-1], 3).transpose(2, 1, 0, 3)
        for grid, counts in zip(grids, dims, strict=True)
    ]
    corners = defaultdict(list)
    for piece, counts in enumerate(dims):
        for corner in itertools.product(*({0, n - 1} for n in counts)):
            corners[tuple(points[piece][corner].tolist())].append((piece, corner))
    known, starts, placed = np.array([*corners]), {0: np.zeros(3, int)}, [0]
    for piece in placed:
        near = np.all([np.isin(points[piece][..., k], known[:, k]) for k in range(3)], axis=0)
        for index in np.argwhere(near):
            for other, corner in corners.get(tuple(points[piece][*index].tolist()), ()):
                if other not in starts and _agree(points[piece], points[other], index - corner):
                    starts[other] = starts[piece] + index - corner
                    placed.append(other)
    if len(placed) < len(grids):
        raise ValueError(_NO_GRID)
    return np.array([starts[piece] for piece in range(len(grids))])


def _agree(one: HostArray, other: HostArray, shift: HostArray) -> bool:
    """Whether two grids' points are the same where they overlap, and that is a face or more."""
    lower, upper = np.maximum(shift, 0), np.minimum(one.shape[:3], shift + other.shape[:3])
    shared = one[*map(slice, lower, upper)]
    is_face = (
        np.count_nonzero(upper - lower > 1) >= np.count_nonzero(np.greater(one.shape[:3], 1)) - 1
    )
    return bool(is_face) and np.array_equal(
        shared, other[*map(slice, lower - shift, upper - shift)]
    )


def _check_filled(starts: HostArray, ends: HostArray) -> None:
    """Cutting at every piece's limits leaves boxes, each of which must be in a piece."""
    stops = np.where(ends.max(axis=0) > 0, ends, 1)
    cuts = [np.unique([starts[:, axis], stops[:, axis]]) for axis in range(3)]
    boxes = [len(each) - 1 for each in cuts]
    if math.prod(boxes) > (stops - starts).prod(axis=1).sum() or (stops == starts).any():
        raise ValueError(_NO_GRID)
    is_filled = np.zeros(boxes, bool)
    for limits in np.stack([starts, stops], axis=2):
        is_filled[*(slice(*np.searchsorted(*each)) for each in zip(cuts, limits, strict=True))] = 1
    if not is_filled.all():
        raise ValueError(_NO_GRID)
