"""Jobs on meshes, in Tack and in VTK.

Every run has a dataset of its own over the same arrays, so whatever a job derives is counted. Both
get 32-bit ids and f32, and VTK its pool of threads.
"""

import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from benchmarks.meters import Trial
from benchmarks.problems import Problem

LEVEL, ORIGIN, NORMAL = 157.0, (0.01, 0.02, 0.03), (1.0, 2.0, 3.0)
SIDES = {"hexahedra": 100, "tetrahedra": 60, "polyhedra": 32, "mostly hexahedra": 100}
"""The cubes along each side of a mesh of the usual size."""

_CUBE = [(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0), (0, 0, 1), (1, 0, 1), (1, 1, 1), (0, 1, 1)]
_FACES = [(0, 4, 7, 3), (1, 2, 6, 5), (0, 1, 5, 4), (3, 7, 6, 2), (0, 3, 2, 1), (4, 5, 6, 7)]


class Mesh(NamedTuple):
    """`faces` has six quads for each polyhedron."""

    points: np.ndarray
    types: np.ndarray
    corners: np.ndarray
    faces: np.ndarray
    on_points: np.ndarray
    on_cells: np.ndarray


def mesh_of(kind: str, n: int) -> Mesh:
    """The unit cube about the origin, with a Gaussian and ripples on it."""
    points = np.indices((n + 1,) * 3, np.float32).reshape(3, -1)[::-1].T / n - np.float32(0.5)
    x, y, z = points.T
    ripples = 10 * np.sin(60 * x) + 18 * np.sin(30 * y) + 5 * np.cos(40 * z)
    values = 255 * np.exp(-2 * (x * x + y * y + z * z)) + ripples
    strides = np.int32([1, n + 1, (n + 1) ** 2])
    lowest = np.arange(len(points), dtype=np.int32).reshape((n + 1,) * 3)[:-1, :-1, :-1].ravel()
    if kind == "tetrahedra":
        paths = [np.cumsum([0, *strides[list(p)]]) for p in itertools.permutations(range(3))]
        steps = [p[[0, 2, 1, 3]] if k in (1, 2, 5) else p for k, p in enumerate(paths)]
        corners = (lowest[:, None, None] + np.int32(steps)).reshape(-1, 4)
    else:
        corners = lowest[:, None] + np.int32(_CUBE) @ strides
    types = np.full(len(corners), {"tetrahedra": 10, "polyhedra": 42}.get(kind, 12), np.uint8)
    if kind == "mostly hexahedra":
        types[np.random.default_rng(0).random(len(types)) < 0.01] = 42
    faces = corners[types == 42][:, _FACES] if kind != "tetrahedra" else corners[:0]
    points = np.ascontiguousarray(points)
    return Mesh(points, types, corners, faces.reshape(-1, 4), values, values[corners[:, 0]])


class Job(NamedTuple):
    """
    Attributes:
        ours: Takes `tack.dataset` and a dataset.
        theirs: The name of VTK's class, and then its methods to call, with their arguments.
        result: The name of the array that VTK's result is, if it is not a dataset.
    """

    title: str
    ours: Callable[[Any, Any], Any]
    theirs: tuple[Any, ...]
    result: str = ""


def _plane() -> Any:
    import vtk

    plane = vtk.vtkPlane()
    plane.SetOrigin(ORIGIN)
    plane.SetNormal(NORMAL)
    return plane


_ON_POINTS = ("SetInputArrayToProcess", 0, 0, 0, 0, "u")
_CONTOUR = ("SetValue", 0, LEVEL), ("SetComputeNormals", False)
JOBS = {
    "contour": Job(
        "contour",
        lambda td, data: td.contour(data, "u", LEVEL),
        (
            "vtkContour3DLinearGrid",
            *_CONTOUR,
            ("SetMergePoints", True),
            ("SetInterpolateAttributes", True),
        ),
    ),
    "contour_any": Job(
        "contour", lambda td, data: td.contour(data, "u", LEVEL), ("vtkContourFilter", *_CONTOUR)
    ),
    "slice": Job(
        "slice",
        lambda td, data: td.slice_plane(data, ORIGIN, NORMAL),
        ("vtk3DLinearGridPlaneCutter", ("SetPlane", _plane), ("SetMergePoints", True)),
    ),
    "clip": Job(
        "clip",
        lambda td, data: td.clip(data, "u", LEVEL),
        ("vtkTableBasedClipDataSet", ("SetValue", LEVEL)),
    ),
    "threshold": Job(
        "threshold",
        lambda td, data: td.threshold(data, "u", LEVEL, 300),
        ("vtkThreshold", _ON_POINTS, ("SetLowerThreshold", LEVEL), ("SetUpperThreshold", 300)),
    ),
    "surface": Job("surface", lambda td, data: td.extract_surface(data), ("vtkGeometryFilter",)),
    "gradients": Job(
        "point gradients",
        lambda td, data: td.gradients(data, "u", at="points"),
        ("vtkGradientFilter", _ON_POINTS),
        "Gradients",
    ),
    "volumes": Job(
        "cell volumes",
        lambda td, data: td.cell_geometry(data).measure,
        (
            "vtkCellSizeFilter",
            ("ComputeVertexCountOff",),
            ("ComputeLengthOff",),
            ("ComputeAreaOff",),
        ),
        "Volume",
    ),
    "to_points": Job(
        "cells to points",
        lambda td, data: td.project(data, "u", td.H1(data)),
        ("vtkCellDataToPointData",),
        "u",
    ),
}


def problem(name: str, kind: str, scale: int = 1) -> Problem:
    """The answer is VTK's. Two triangulations of one cut differ a little in area."""
    mesh = mesh_of(kind, round(SIDES[kind] * scale ** (1 / 3)))
    if name == "faces":
        sides = len(mesh.corners) * (4 if kind == "tetrahedra" else 6)
        outer = 6 * SIDES[kind] ** 2 * (2 if kind == "tetrahedra" else 1)
        return Problem((name, mesh), lambda: (sides + outer) // 2, tolerance=0)
    # VTK's quickest classes take no polyhedra, and the cells are the same.
    plain = mesh._replace(types=np.full_like(mesh.types, 12), faces=mesh.faces[:0])
    oracle = plain if kind == "mostly hexahedra" else mesh
    return Problem((name, mesh), lambda: by_vtk(name, oracle).rerun(), 1e-3)


def tack_maker(mesh: Mesh, field: np.ndarray) -> Callable[[], Any]:
    """Each call gives a new dataset over the same arrays."""
    import tack
    import tack.dataset as td

    types, ids, points = (tack.array(a) for a in (mesh.types, mesh.corners.ravel(), mesh.points))
    offsets = tack.arange(0, mesh.corners.size + 1, mesh.corners.shape[1])
    starts = np.cumsum(np.r_[0, 6 * (mesh.types == 42)])
    faces = td.Polyhedra(starts, np.arange(len(mesh.faces) + 1) * 4, mesh.faces.ravel())
    values, polyhedra = tack.array(field), faces if len(mesh.faces) else None
    return lambda: td.DataSet(
        td.UnstructuredTopology(types, offsets, ids, polyhedra=polyhedra), points, {"u": values}
    )


def by_tack(name: str, mesh: Mesh) -> Trial:
    import tack.dataset as td

    make, fresh = tack_maker(mesh, mesh.on_cells if name == "to_points" else mesh.on_points), []

    def reset() -> None:
        fresh[:] = [make()]

    def run() -> Any:
        return fresh[0].topology.num_faces if name == "faces" else JOBS[name].ours(td, fresh[0])

    def summary(out: Any) -> Any:
        return (
            [td.integrate(out), td.integrate(out, "u")]
            if isinstance(out, td.DataSet)
            else np.asarray(out)
        )

    reset()
    return Trial(run, summary, reset, lambda _: (mesh.corners.nbytes, 0))


def vtk_maker(mesh: Mesh, field: np.ndarray, *, on_cells: bool) -> Callable[[], Any]:
    import vtk
    from vtk.util.numpy_support import numpy_to_vtk

    if not vtk.vtkSMPTools.SetBackend("STDThread"):
        raise RuntimeError("this build of VTK has no STDThread pool")

    def lists(counts: np.ndarray, ids: np.ndarray) -> Any:
        cells, arrays = vtk.vtkCellArray(), [vtk.vtkTypeInt32Array(), vtk.vtkTypeInt32Array()]
        for each, values in zip(arrays, (np.cumsum(np.r_[0, counts]), ids.ravel()), strict=True):
            each.DeepCopy(numpy_to_vtk(values))
        cells.SetData(*arrays)
        return cells

    points, types = vtk.vtkPoints(), numpy_to_vtk(mesh.types)
    points.SetData(numpy_to_vtk(mesh.points))
    cells = lists(np.full(len(mesh.types), mesh.corners.shape[1]), mesh.corners)
    shells = lists(6 * (mesh.types == 42), np.arange(len(mesh.faces)))
    faces = lists(np.full(len(mesh.faces), 4), mesh.faces)
    values = numpy_to_vtk(field)
    values.SetName("u")

    def make() -> Any:
        grid = vtk.vtkUnstructuredGrid()
        grid.SetPoints(points)
        if len(mesh.faces):
            grid.SetPolyhedralCells(types, cells, shells, faces)
        else:
            grid.SetCells(types, cells)
        (grid.GetCellData() if on_cells else grid.GetPointData()).SetScalars(values)
        return grid

    return make


def by_vtk(name: str, mesh: Mesh) -> Trial:
    import vtk
    from vtk.util.numpy_support import vtk_to_numpy

    on_cells, fresh = name == "to_points", []
    make = vtk_maker(mesh, mesh.on_cells if on_cells else mesh.on_points, on_cells=on_cells)

    def reset() -> None:
        fresh[:] = [make()]

    def run() -> Any:
        kind, *calls = JOBS[name].theirs
        algorithm = getattr(vtk, kind)()
        algorithm.SetInputData(fresh[0])
        for method, *args in calls:
            getattr(algorithm, method)(*(arg() if callable(arg) else arg for arg in args))
        algorithm.Update()
        return algorithm.GetOutput()

    def summary(out: Any) -> Any:
        if array := JOBS[name].result:
            return vtk_to_numpy(
                out.GetPointData().GetArray(array) or out.GetCellData().GetArray(array)
            )
        sums = vtk.vtkIntegrateAttributes()
        sums.SetInputData(out)
        sums.Update()
        size, integral = sums.GetOutput().GetCellData(), sums.GetOutput().GetPointData()
        measure = (size.GetArray("Volume") or size.GetArray("Area")).GetValue(0)
        return [
            measure,
            integral.GetArray("u").GetValue(0) if integral.HasArray("u") else measure * LEVEL,
        ]

    reset()
    return Trial(run, summary, reset)


SURFACE_JOBS = {
    "smooth": Job(
        "smooth",
        lambda td, data: td.smooth(data),
        ("vtkWindowedSincPolyDataFilter", ("NormalizeCoordinatesOn",)),
    ),
    "decimate": Job(
        "decimate to a tenth",
        lambda td, data: td.decimate(data, keep=0.1),
        ("vtkQuadricDecimation", ("SetTargetReduction", 0.9)),
    ),
}


def surface_problem(name: str) -> Problem:
    """A contour of 1.1 million triangles. The answer is the count and the area of VTK's result."""
    import vtk
    from vtk.util.numpy_support import vtk_to_numpy

    source, contour = vtk.vtkRTAnalyticSource(), vtk.vtkFlyingEdges3D()
    source.SetWholeExtent(*[-128, 128] * 3)
    contour.SetInputConnection(source.GetOutputPort())
    contour.SetValue(0, LEVEL)
    contour.Update()
    points = vtk_to_numpy(contour.GetOutput().GetPoints().GetData()).copy()
    ids = vtk_to_numpy(contour.GetOutput().GetPolys().GetConnectivityArray()).astype(np.int32)
    return Problem((name, points, ids), lambda: surface_by_vtk(name, points, ids).rerun(), 1e-3)


def _count_and_area(points: np.ndarray, ids: np.ndarray) -> list[float]:
    a, b, c = points.astype(float)[ids.reshape(-1, 3).T]
    return [len(a), np.linalg.norm(np.cross(b - a, c - a), axis=1).sum() / 2]


def surface_by_tack(name: str, points: np.ndarray, ids: np.ndarray) -> Trial:
    import tack
    import tack.dataset as td

    types, offsets = tack.full(len(ids) // 3, 5, tack.u8), tack.arange(0, len(ids) + 1, 3)
    positions, corners, fresh = tack.array(points), tack.array(ids), []

    def reset() -> None:
        fresh[:] = [td.DataSet(td.UnstructuredTopology(types, offsets, corners), positions)]

    reset()
    return Trial(
        lambda: SURFACE_JOBS[name].ours(td, fresh[0]),
        lambda out: _count_and_area(out.positions(), out.triangles()),
        reset,
    )


def surface_by_vtk(name: str, points: np.ndarray, ids: np.ndarray) -> Trial:
    import vtk
    from vtk.util.numpy_support import numpy_to_vtk, vtk_to_numpy

    if not vtk.vtkSMPTools.SetBackend("STDThread"):
        raise RuntimeError("this build of VTK has no STDThread pool")
    positions, cells, corners = vtk.vtkPoints(), vtk.vtkCellArray(), vtk.vtkTypeInt32Array()
    positions.SetData(numpy_to_vtk(points))
    corners.DeepCopy(numpy_to_vtk(ids))
    cells.SetData(3, corners)

    def run() -> Any:
        kind, *calls = SURFACE_JOBS[name].theirs
        algorithm, surface = getattr(vtk, kind)(), vtk.vtkPolyData()
        surface.SetPoints(positions)
        surface.SetPolys(cells)
        algorithm.SetInputData(surface)
        for method, *args in calls:
            getattr(algorithm, method)(*args)
        algorithm.Update()
        return algorithm.GetOutput()

    def summary(out: Any) -> Any:
        arrays = out.GetPoints().GetData(), out.GetPolys().GetConnectivityArray()
        return _count_and_area(*map(vtk_to_numpy, arrays))

    return Trial(run, summary)
