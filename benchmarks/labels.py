"""Surfaces around the labels of a volume, in Tack and in VTK."""

from typing import Any

import numpy as np

from benchmarks.meters import Trial
from benchmarks.problems import Problem

GRAINS = 100


def problem(side: int) -> Problem:
    """A ball of Voronoi grains. The answer is its volume, by counting voxels."""
    from scipy.spatial import cKDTree

    points = np.indices((side,) * 3, np.float32).reshape(3, -1).T / side - 0.5
    inside = np.linalg.norm(points, axis=1) < 0.48
    labels = np.zeros(len(points), np.uint8)
    seeds = np.random.default_rng(0).uniform(-0.4, 0.4, (GRAINS, 3))
    labels[inside] = 1 + cKDTree(seeds).query(points[inside])[1]
    return Problem((side, labels), lambda: float(inside.sum()), 0.01)


def _volume(points: np.ndarray, triangles: np.ndarray) -> float:
    return abs(np.linalg.det(points.astype(float)[triangles]).sum()) / 6


def by_tack(side: int, labels: np.ndarray) -> Trial:
    import tack.dataset as td

    grid = td.uniform_grid((side,) * 3)
    grid.fields["grain"] = labels
    return Trial(
        lambda: td.label_surfaces(grid, "grain"),
        lambda out: _volume(out.positions(), out.triangles().reshape(-1, 3)),
    )


def by_vtk(side: int, labels: np.ndarray) -> Trial:
    """VTK makes each wall once, for both its labels."""
    import vtk
    from vtk.util.numpy_support import numpy_to_vtk, vtk_to_numpy

    if not vtk.vtkSMPTools.SetBackend("STDThread"):
        raise RuntimeError("this build of VTK has no STDThread pool")
    image = vtk.vtkImageData()
    image.SetDimensions(side, side, side)
    image.GetPointData().SetScalars(numpy_to_vtk(labels))

    def run() -> Any:
        nets = vtk.vtkSurfaceNets3D()
        nets.SetInputData(image)
        nets.GenerateLabels(GRAINS, 1, GRAINS)
        nets.SetOutputMeshTypeToTriangles()
        nets.Update()
        return nets.GetOutput()

    def summary(out: Any) -> float:
        triangles = vtk_to_numpy(out.GetPolys().GetConnectivityArray()).reshape(-1, 3)
        is_outer = (vtk_to_numpy(out.GetCellData().GetArray("BoundaryLabels")) == 0).any(axis=1)
        return _volume(vtk_to_numpy(out.GetPoints().GetData()), triangles[is_outer])

    return Trial(run, summary)
