"""Pieces of a grid as VTK's grids, with their extents in the whole."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from tack.dataset import DataSet, PartitionedDataSet
from tack.dataset.model.ghosts import OutsideOf
from tack.dataset.pieces.halo import flags_with
from tack.dataset.pieces.layout import layout_of
from tack.dataset.topology.extents import Extent, hull
from tack.io.extents import cells_of, cover
from tack.io.writing import xml


def placed_in_one_grid(
    data: PartitionedDataSet, pieces: Sequence[DataSet], suffix: str
) -> tuple[dict[int, Any], dict[int, Any], Any]:
    """Give the pieces of a grid their extents in the whole.

    VTK puts the whole together from the extents in the index, flags and all. So those leave out the
    ghosts, and no point within one is flagged.

    Returns:
        This rank's grids that are not empty and their extents for the index, both by the pieces'
            numbers, and the whole extent.
    """
    grids, tiling = {}, layout_of(data).tiling
    for number, piece in zip(data.piece_numbers, pieces, strict=True):
        if tiling:
            core, frame = tiling.cores[number], tiling.frames[number]
            outside = OutsideOf(core.seen_from(frame), frame.dims, piece.device)
            hiding = piece.ghosts.blanking("points")
            piece.ghosts.points = hiding if core == frame else flags_with(hiding, outside)
        if piece.num_points:
            grids[number] = xml.exported(piece, suffix, ".pvtu or .vtm")
    placement = layout_of(data).placement
    frames = placement.frames if placement else []
    box = hull(frames)
    extents = [_extent(frame.seen_from(box)) for frame in frames]
    whole = _extent(box.seen_from(box))
    held = np.array([extent for extent, frame in zip(extents, frames, strict=True) if frame.size])
    if not (placement and cover(cells_of(held), cells_of(whole))):
        raise ValueError("the pieces do not make up one grid: write .vtm or .pvtu instead")
    # VTK counts an image's extents from its origin, so all have that of the lowest.
    lowest = [
        (grid.GetOrigin(), grid.GetSpacing())
        for number, grid in grids.items()
        if suffix == ".vti" and frames[number].first == box.first
    ]
    lowest = data.allgather(lowest)
    for number, grid in grids.items():
        grid.SetExtent(extents[number].ravel().tolist())
        if lowest:
            grid.SetOrigin(lowest[0][0])
            grid.SetSpacing(lowest[0][1])
    listed = tiling.cores if tiling else frames
    return grids, {number: _extent(listed[number].seen_from(box)) for number in grids}, whole


def _extent(points: Extent) -> Any:
    return np.transpose([points.first, np.subtract(points.stop, 1)])
