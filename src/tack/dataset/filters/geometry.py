"""The sizes, centres and normals of cells and faces."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from tack import Array, empty, kernel
from tack.dataset.fields.field import Field
from tack.dataset.fields.spaces import Constant, Values
from tack.dataset.model.collective import AnyDataSet, collective
from tack.dataset.model.dataset import DataSet
from tack.dataset.model.for_each import for_each
from tack.dataset.model.partitioned import PartitionedDataSet, PerPiece
from tack.dataset.model.schema import type_on
from tack.dataset.pieces.wrapper import on_pieces
from tack.dataset.views.cells import CellView
from tack.dataset.views.vectors import length, unit
from tack.lang.types import f32, f64
from tack.notices import warn
from tack.runtime.devices import backend_of


class CellGeometry(NamedTuple):
    measure: Field
    centroid: Field


class FaceGeometry(NamedTuple):
    normal: Field
    area: Field


@collective
def cell_geometry(data: AnyDataSet) -> CellGeometry:
    """Measure each cell.

    Returns:
        A named tuple of two fields on the cells. `measure` is the length, area or volume, and is
            never negative. `centroid` is the centre of mass. The measures are f64 if f32 cannot
            hold them.

    Examples:
        >>> import tack.dataset as td
        >>> measure, centroid = td.cell_geometry(td.rectilinear_grid([0, 1, 3], [0, 2]))
        >>> measure.numpy().tolist(), centroid.numpy()[1].round(5).tolist()
        ([2.0, 4.0], [2.0, 1.0, 0.0])
    """
    measures: Any
    measures, centroids = _cell_geometry(data)
    if isinstance(data, PartitionedDataSet):
        is_wide = data.allgather([field.values.dtype is f64 for field in measures])
        was_wide = data.gather(lambda piece: piece.mesh.nodes.dtype.scalar is f64)
        if is_wide != was_wide:
            measures = PerPiece(each.astype(type_on(f64, each.values.device)) for each in measures)
    return CellGeometry(measures, centroids)


@on_pieces(CellGeometry)
def _cell_geometry(data: DataSet) -> CellGeometry:
    """The measures are f64 if f32 cannot hold some measure."""
    space, type = Constant(data), data.geometry.values.dtype
    measures, centroids = (empty(space.size, t, device=data.device) for t in (type.scalar, type))
    least = float(np.finfo(type.scalar.dtype).tiny)
    if any(for_each(_measure_cells, data, "cells", least, measures, centroids)):
        if type.scalar is f32 and backend_of(data.device).supports_f64:
            measures = empty(space.size, f64, device=data.device)
            for_each(_measure_cells, data, "cells", least, measures, centroids)
        else:
            warn(
                f"some cells' measures are beyond the range of {type.scalar}, and are 0 or "
                "infinite: transform() the mesh to another unit"
            )
    return CellGeometry(Field(space, measures), Field(space, centroids))


@on_pieces(FaceGeometry)
def face_geometry(data: DataSet) -> FaceGeometry:
    """Measure each face.

    A normal times its area is the integral of the normal over the face. So these products sum to
    zero over a cell, and a warped face's area is that of its shadow along the normal. The faces of
    a flat cell are its sides, with their lengths as areas.

    Returns:
        A named tuple of two fields on the faces, `normal` and `area`. A normal leaves side 0, and
            has the length 1, or 0 if the face has no area.

    Examples:
        >>> import tack.dataset as td
        >>> normal, area = td.face_geometry(td.uniform_grid((2, 2), spacing=(2, 3)))
        >>> normal.numpy()[1].tolist(), area.numpy().tolist()
        ([1.0, 0.0, 0.0], [3.0, 3.0, 2.0, 2.0])
    """
    type, count = data.geometry.values.dtype, data.topology.num_faces
    normals, areas = (empty(count, t, device=data.device) for t in (type, type.scalar))
    for_each(_measure_faces, data, "cells", normals, areas, dimension=data.topology.dimension or -1)
    return FaceGeometry(
        Field(Values(data, "faces", oriented=True), normals), Field(Values(data, "faces"), areas)
    )


@kernel
def _measure_cells(cells: CellView, least: float, measures: Array, centroids: Array) -> int:
    """Give whether any measure overflowed, or fell under the `least` normal float."""
    is_lost = 0
    for c in cells:
        scaled, side, centroids[c] = cells.scaled_moments(c, cells.geometry)
        measures[c] = measure = cells.unscaled(measures.dtype(abs(scaled)), side)
        is_lost = max(is_lost, measure == math.inf or (measure < least and scaled != 0))
    return is_lost


@kernel(lanes=1)
def _measure_faces(cells: CellView, normals: Array, areas: Array) -> None:
    for c in cells:
        outward = -1 if cells.dimension == 3 and cells.orientation(c) < 0 else 1
        for k in range(cells.num_faces(c)):
            if cells.face_side(c, k) == 0:
                f, vector = cells.face_id(c, k), cells.face_vector(c, k)
                areas[f] = area = length(vector)
                normals[f] = vector if area == 0 else outward * unit(vector)
