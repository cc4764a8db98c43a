"""Making the `vtkPolyData` that a surface's loader gives."""

from __future__ import annotations

from typing import Any

import numpy as np

from tack.interop.host.ragged import HostArray, offsets_of
from tack.interop.vtk.arrays import new_vtk
from tack.interop.vtk.exporting import cell_array, vtk_points


def poly_data(points: HostArray, sizes: HostArray, ids: HostArray, kind: str = "Polys") -> Any:
    """A mesh whose cells have these numbers of points, in the list that `kind` names."""
    mesh = new_vtk("CommonDataModel.vtkPolyData")
    mesh.SetPoints(vtk_points(points))
    getattr(mesh, f"Set{kind}")(cell_array(offsets_of(sizes), ids.astype(np.int64, copy=False)))
    return mesh


def with_cells(mesh: Any) -> Any:
    """Give each point a vertex cell if the file has no cells, so that it is a point cloud."""
    if not mesh.GetNumberOfCells():
        offsets = np.arange(mesh.GetNumberOfPoints() + 1)
        mesh.SetVerts(cell_array(offsets, offsets[:-1]))
        mesh.GetCellData().Initialize()
    return mesh


def distinct_rows(rows: HostArray) -> tuple[HostArray, HostArray]:
    """Where each distinct row first appears, in rising order, and which of those each row is."""
    order = np.lexsort(rows.T)
    ordered, is_new = rows[order], np.ones(len(rows), bool)
    is_new[1:] = (ordered[1:] != ordered[:-1]).any(axis=1)
    firsts, ids = order[is_new], np.empty(len(rows), np.int64)
    ids[order] = firsts.argsort().argsort()[is_new.cumsum() - 1]
    return np.sort(firsts), ids
