"""What lies on the outside of a mesh."""

from __future__ import annotations

from typing import Any

from tack.arrays.array import Array
from tack.arrays.creation import empty, zeros
from tack.dataset.core.dataset import DataSet
from tack.dataset.core.for_each import for_each
from tack.dataset.core.needs import needs_neighbours
from tack.dataset.fields.sets import Set, flagged, mask_of_rows
from tack.dataset.pieces.wrapper import on_pieces
from tack.lang.types import u8
from tack.runtime.kernel import kernel


@on_pieces(Set)
def boundary(data: DataSet, on: str = "faces") -> Set:
    """The faces that only one cell has, or with `on` their "points" or their "cells".

    >>> import tack.dataset as td
    >>> td.boundary(td.uniform_grid((4, 4)), "cells").numpy().tolist()
    [0, 1, 2, 3, 5, 6, 7, 8]
    """
    if on not in ("faces", "points", "cells"):
        raise ValueError(f"on must be 'faces', 'points' or 'cells', not {on!r}")
    needs_neighbours()
    topology = data.topology
    faces = empty(topology.num_faces, u8, device=data.device)
    cells = zeros(data.num_cells, u8, device=data.device)
    for_each(_mark, data, "faces", faces, cells)
    if on == "points":
        mask = mask_of_rows(topology.face_points, flagged(faces), data.num_points)
    else:
        mask = faces if on == "faces" else cells
    return Set._trusted(data._mesh, on, flagged(mask))


@kernel(lanes=1)
def _mark(faces: Any, is_outer: Array, has_outer: Array) -> None:
    for f in faces:
        is_outer[f] = faces.num_sides(f) == 1
        if is_outer[f]:
            has_outer[faces.side_cell(f, 0)] = 1
