"""The space of what the two sides of each face see."""

from __future__ import annotations

import math
from typing import Any

from tack import Array, empty, kernel, zeros
from tack.arrays.computed import AnyArray
from tack.arrays.frozen import frozen
from tack.dataset.fields.spaces import HasMesh, Space
from tack.dataset.topology.averaging import float_type
from tack.dataset.topology.ids import new_counts, to_offsets
from tack.dataset.topology.ragged import CSR, RaggedArray
from tack.dataset.views.cells import CellView
from tack.dataset.views.entities import Entities, FaceView
from tack.dataset.views.fields import TracesOnFaces
from tack.dataset.views.launch import Viewed, launch
from tack.dataset.views.mesh import Mesh
from tack.dataset.views.nodal import FieldView
from tack.lang.types import ElementType, i32


class SideTraces(Space):
    """What each side of a face sees at the face's corners.

    Face `f` has the values from `offsets[f]` up to `offsets[f + 1]`: side 0's, and then side 1's,
    each in the order of `face_points[f]`. Side 1 has NaN unless exactly two cells meet.

    >>> import tack.dataset as td
    >>> td.SideTraces(td.uniform_grid((2, 2))).offsets.numpy().tolist()
    [0, 4, 8, 12, 16]
    """

    def __init__(self, data: HasMesh | Mesh) -> None:
        super().__init__(data)
        self.entities = "sides' corners"
        counts = new_counts(self.topology.num_faces, self.topology.device)
        launch(_count_in_faces, self.mesh, "faces", counts)
        self.offsets, self.size = frozen(to_offsets(counts))

    def cell_dofs(self) -> RaggedArray:
        """A cell's own side of each of its faces, corner by corner, or -1 if it has none."""
        counts = new_counts(self.topology.num_cells, self.topology.device)
        launch(_count_in_cells, self.mesh, "cells", counts)
        offsets, total = to_offsets(counts)
        dofs = CSR(offsets, empty(total, self.offsets.dtype, device=offsets.device))
        launch(_list_dofs, self.mesh, "cells", self.offsets, dofs)
        return dofs

    def device_positions(self) -> Array:
        out = empty(self.size, self.mesh.nodes.dtype, device=self.topology.device)
        launch(_place, self.mesh, "faces", self.offsets, out)
        return out

    def sample(self, source: Viewed, dtype: ElementType) -> Array:
        out = empty(self.size, dtype, device=self.topology.device)
        launch(_trace, self.mesh, "faces", source, self.offsets, out)
        return out

    def at_corners(self, values: AnyArray) -> Array:
        """The traces as values in `L2`: at each corner of a cell, the mean over its faces there."""
        size, device = len(self.topology.connectivity), self.topology.device
        out, counts = (zeros(size, t, device=device) for t in (float_type(values.dtype), i32))
        launch(_gather, self.mesh, "cells", values, self.cell_dofs(), counts, out)
        return out

    def view(self, values: AnyArray, entities: Entities) -> FieldView:
        if isinstance(entities, FaceView):
            return TracesOnFaces(values, self.offsets)
        return super().view(values, entities)


@kernel
def _count_in_faces(faces: FaceView, counts: Array) -> None:
    for f in faces:
        counts[f] = 2 * faces.num_points(f)


@kernel(lanes=1)
def _count_in_cells(cells: CellView, counts: Array) -> None:
    for c in cells:
        count = 0
        for k in range(cells.num_faces(c)):
            count += cells.face_size(c, k)
        counts[c] = count


@kernel(lanes=1)
def _list_dofs(cells: CellView, offsets: Array, dofs: CSR) -> None:
    for c in cells:
        place = dofs.start(c)
        for k in range(cells.num_faces(c)):
            f, side = cells.face_id(c, k), cells.face_side(c, k)
            start = offsets[f] + side * cells.faces.count(f)
            has_side = side == 0 or cells.faces.sides.count(f) == 2
            for j in range(cells.face_size(c, k)):
                corner = cells.faces.find(f, cells.face_entities.point(c, k, j)) if side else j
                dofs.flat[place] = start + corner if has_side else -1
                place += 1


@kernel(lanes=1)
def _place(faces: FaceView, offsets: Array, out: Array) -> None:
    for f in faces:
        count = faces.num_points(f)
        for j in range(count):
            out[offsets[f] + j] = out[offsets[f] + count + j] = faces.corner_position(f, j)


@kernel(lanes=1)
def _trace(faces: FaceView, u: Any, offsets: Array, out: Array) -> None:
    for f in faces:
        count, is_inner = faces.num_points(f), faces.num_sides(f) == 2
        for j in range(count):
            out[offsets[f] + j] = u.side_value(f, 0, j)
            out[offsets[f] + count + j] = u.side_value(f, 1, j) if is_inner else out.dtype(math.nan)


@kernel(lanes=1)
def _gather(cells: Any, values: Array, dofs: CSR, counts: Array, out: Array) -> None:
    for c in cells:
        place, start = dofs.start(c), cells.points.start(c)
        for k in range(cells.num_faces(c)):
            for j in range(cells.face_size(c, k)):
                if dofs.flat[place] >= 0:
                    out[start + cells.face_corner(c, k, j)] += values[dofs.flat[place]]
                    counts[start + cells.face_corner(c, k, j)] += 1
                place += 1
        for corner in range(start, start + cells.num_points(c)):
            out[corner] /= counts[corner]
