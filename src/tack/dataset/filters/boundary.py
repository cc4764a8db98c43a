"""What lies on the outside of a mesh."""

from __future__ import annotations

from tack import Array, empty, kernel, zeros
from tack.dataset.arguments.numbers import one_of
from tack.dataset.fields.sets import Set
from tack.dataset.model.dataset import DataSet
from tack.dataset.model.for_each import for_each
from tack.dataset.model.needs import NEIGHBOURS, is_lower_block
from tack.dataset.output.blanking import on_visible_cells
from tack.dataset.pieces.wrapper import on_pieces
from tack.dataset.topology.masks import flagged, mask_of_rows
from tack.dataset.views.entities import FaceView
from tack.lang.types import u8


@on_pieces(Set, needs=NEIGHBOURS, batches=True)
@on_visible_cells
def boundary(data: DataSet, on: str = "faces") -> Set:
    """The set of the faces, points or cells on the outside of a mesh.

    A face is on the outside if only one cell has it. Faces bound the cells of the highest
    dimension, so a surface's faces are edges. Seams between pieces are not on the outside.

    Args:
        on: "faces" for those faces, "points" for their points, or "cells" for the cells that have
            one.

    Returns:
        A `Set`, which can be stored in `data.sets` or passed as `where=`.

    Raises:
        ValueError: `on` is none of the three.

    Examples:
        >>> import tack.dataset as td
        >>> td.boundary(td.uniform_grid((4, 4)), "cells").numpy().tolist()
        [0, 1, 2, 3, 5, 6, 7, 8]
    """
    one_of("on", on, ("faces", "points", "cells"))
    topology = data.topology
    if is_lower_block(topology):
        return Set(data, on, [])
    faces = empty(topology.num_faces, u8, device=data.device)
    cells = zeros(data.num_cells, u8, device=data.device)
    for_each(_mark_outer, data, "faces", faces, cells)
    if on == "points":
        mask = mask_of_rows(topology.face_points, flagged(faces), data.num_points)
    else:
        mask = faces if on == "faces" else cells
    return Set.unchecked(data.mesh, on, flagged(mask))


@kernel(lanes=1)
def _mark_outer(faces: FaceView, is_outer: Array, has_outer: Array) -> None:
    for f in faces:
        is_outer[f] = faces.num_sides(f) == 1
        if is_outer[f]:
            has_outer[faces.side_cell(f, 0)] = 1
