"""Sets of faces, from formats that give each face as its points."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from tack import Array, array, full, func, kernel
from tack.algorithms import gather
from tack.dataset import DataSet, Set
from tack.dataset.topology.faces import Faces
from tack.dataset.topology.ragged import CSR, RaggedArray
from tack.lang.types import i64
from tack.notices import warn


class Sides(NamedTuple):
    """Some faces of a mesh: face `i` has the nodes `nodes[offsets[i]:offsets[i + 1]]`.

    Attributes:
        cells: The cell that each face's normal leaves, if the format says.
    """

    offsets: npt.NDArray[Any]
    nodes: npt.NDArray[Any]
    cells: npt.NDArray[Any] | None = None


def set_of_sides(data: DataSet, name: str, sides: Sides) -> Set:
    """The faces that have these points. Nodes under 0 are no corners, and are passed over.

    The top or bottom of a shell is the cell itself, so a set of only such sides is one of cells.
    """
    on, ids = _ids_of(data, sides)
    if missing := np.count_nonzero(ids < 0):
        warn(f"{missing:,} of the {len(ids):,} sides in {name!r} are not faces, and are left out")
    found = ids[ids >= 0]
    if sides.cells is None or on == "cells":
        return Set(data, on, found)
    is_second = gather(data.topology.face_cells, found).numpy()[:, 0] != sides.cells[ids >= 0]
    return Set(data, on, found, sides=is_second.astype(np.int32))


def _ids_of(data: DataSet, sides: Sides) -> tuple[str, npt.NDArray[Any]]:
    """Whether the sides are "faces" or "cells", and the id of each, or -1."""
    count, topology, device = len(sides.offsets) - 1, data.topology, data.device
    if not count:
        return "faces", np.empty(0, np.int64)
    is_corner = sides.nodes >= 0
    offsets = np.append(0, is_corner.cumsum())[sides.offsets]
    corners = CSR(*(array(x, i64, device=device) for x in (offsets, sides.nodes[is_corner])))
    faces, cells = (full(count, -1, i64, device=device) for _ in range(2))
    _find(corners, topology.point_cells, topology.cell_points, topology.faces, faces, cells)
    return ("cells", cells.numpy()) if cells.min() >= 0 else ("faces", faces.numpy())


@kernel(lanes=1)
def _find(
    sides: CSR,
    links: RaggedArray,
    points: RaggedArray,
    faces: Faces,
    face_ids: Array,
    cell_ids: Array,
) -> None:
    for s in range(len(sides)):
        if sides.count(s):
            first = sides.item(s, 0)
            for link in range(links.count(first)):
                c = links.item(first, link)
                if has_all(sides, s, points, c) and has_all(points, c, sides, s):
                    cell_ids[s] = c
                for k in range(faces.of_cells.count(c)):
                    f = faces.of_cells.item(c, k)
                    if has_all(sides, s, faces, f) and has_all(faces, f, sides, s):
                        face_ids[s] = f


@func
def has_all(lists: RaggedArray, i: Any, others: RaggedArray, j: Any) -> bool:
    """Whether one list has every item of another."""
    for k in range(others.count(j)):
        if lists.find(i, others.item(j, k)) < 0:
            return False
    return True
