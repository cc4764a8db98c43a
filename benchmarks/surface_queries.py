"""Rays at a closed surface, distances from it, and cutting by it. Each run builds its own tree."""

from typing import Any

import numpy as np

from benchmarks import meters
from benchmarks.harness import Case, Entry
from benchmarks.meters import Trial
from benchmarks.problems import Problem

AROUND, ACROSS, RAYS, SIDE = 500, 200, 500_000, 64
MAJOR, MINOR = 0.33, 0.14


def speeds() -> dict[str, Case]:
    titles = {
        "rays": "500,000 rays at 200,000 triangles, against vtkStaticCellLocator",
        "distance": "64³ signed distances from those, against vtkImplicitPolyDataDistance",
        "enclosed": "the points of 64³ that those enclose, against vtkExtractEnclosedPoints",
        "clip_by_surface": "64³ clipped by those, against vtkTableBasedClipDataSet",
    }
    return {
        name: Case(title, {"Tack": _entry("tack", name), "peer": _entry("vtk", name)}, {"peer": 10})
        for name, title in titles.items()
    }


def _entry(framework: str, name: str) -> Entry:
    return Entry(framework, f"{__name__}:{name}_by_{framework}", problem, (name,), meters.once)


def _from_torus(p: np.ndarray) -> np.ndarray:
    return np.hypot(np.hypot(p[:, 0], p[:, 1]) - MAJOR, p[:, 2]) - MINOR


def _on_torus(u: np.ndarray, v: np.ndarray, minor: float = MINOR) -> np.ndarray:
    radius = MAJOR + minor * np.cos(v)
    return np.c_[radius * np.cos(u), radius * np.sin(u), minor * np.sin(v)]


def problem(name: str) -> Problem:
    """A torus in the unit cube about the origin. The answers are those of the true torus."""
    i, j = np.indices((AROUND, ACROSS)).reshape(2, -1)
    points = _on_torus(2 * np.pi * i / AROUND, 2 * np.pi * j / ACROSS).astype(np.float32)
    a, b, c, d = (
        (i + di) % AROUND * ACROSS + (j + dj) % ACROSS
        for di, dj in ((0, 0), (1, 0), (1, 1), (0, 1))
    )
    surface = points, np.c_[a, b, c, a, c, d].reshape(-1, 3).astype(np.int32)
    if name == "rays":
        rng = np.random.default_rng(0)
        origins = rng.uniform(-0.5, 0.5, (RAYS, 3))
        aims = _on_torus(*rng.uniform(0, 2 * np.pi, (2, RAYS)), MINOR / 2) - origins
        aims /= np.linalg.norm(aims, axis=1, keepdims=True)

        def marched() -> np.ndarray:
            reach, side = np.zeros(RAYS), np.sign(_from_torus(origins))
            for _ in range(100):
                reach += side * _from_torus(origins + reach[:, None] * aims)
            return 1 + reach

        # A ray that grazes the torus may pass its triangles.
        return Problem((surface, *np.float32([origins, aims])), marched, 1e-3, outliers=0.01)
    distances = _from_torus(np.indices([SIDE] * 3).reshape(3, -1)[::-1].T / (SIDE - 1) - 0.5)
    answers = {
        "distance": (1 + distances, 1e-4),
        "enclosed": ((distances < 0).sum(), 2e-3),
        "clip_by_surface": (2 * np.pi**2 * MAJOR * MINOR**2, 1e-2),
    }
    return Problem((surface,), lambda: answers[name][0], answers[name][1])


def _in_tack(surface: Any) -> tuple[Any, Any]:
    import tack.dataset as td

    points, triangles = surface
    offsets = np.arange(0, triangles.size + 1, 3)
    cells = td.UnstructuredTopology(np.full(len(triangles), 5), offsets, triangles.ravel())
    return td.DataSet(cells, points), td.uniform_grid([SIDE] * 3, -0.5, 1 / (SIDE - 1))


def _in_vtk(surface: Any) -> tuple[Any, Any]:
    import vtk
    from vtk.util.numpy_support import numpy_to_vtk

    if not vtk.vtkSMPTools.SetBackend("STDThread"):
        raise RuntimeError("this build of VTK has no STDThread pool")
    data, points, cells = vtk.vtkPolyData(), vtk.vtkPoints(), vtk.vtkCellArray()
    points.SetData(numpy_to_vtk(surface[0], deep=True))
    cells.SetData(3, numpy_to_vtk(surface[1].ravel(), deep=True))
    data.SetPoints(points)
    data.SetPolys(cells)
    grid = vtk.vtkImageData()
    grid.SetDimensions([SIDE] * 3)
    grid.SetOrigin([-0.5] * 3)
    grid.SetSpacing([1 / (SIDE - 1)] * 3)
    return data, grid


def _vtk_distances(data: Any, grid: Any) -> Any:
    """This filter shares the function's work among threads."""
    import vtk

    function, sampler = vtk.vtkImplicitPolyDataDistance(), vtk.vtkSampleFunction()
    function.SetInput(data)
    sampler.SetImplicitFunction(function)
    sampler.SetModelBounds(grid.GetBounds())
    sampler.SetSampleDimensions(grid.GetDimensions())
    sampler.ComputeNormalsOff()
    sampler.Update()
    return sampler.GetOutput()


def rays_by_tack(surface: Any, origins: np.ndarray, directions: np.ndarray) -> Trial:
    import tack.dataset as td

    data = _in_tack(surface)[0]
    return Trial(
        lambda: td.cast_rays(data, origins, directions),
        lambda hits: 1 + hits.fields["distance"].numpy(),
    )


def rays_by_vtk(surface: Any, origins: np.ndarray, directions: np.ndarray) -> Trial:
    """VTK has no filter for many rays, so each is a call from Python."""
    import vtk

    data = _in_vtk(surface)[0]
    segments = [*zip(origins.tolist(), (origins + 2 * directions).tolist(), strict=True)]

    def run() -> list[float]:
        locator = vtk.vtkStaticCellLocator()
        locator.SetDataSet(data)
        locator.BuildLocator()
        t, cast = vtk.reference(0.0), locator.IntersectWithLine
        rest = [0.0] * 3, [0.0] * 3, vtk.reference(0), vtk.reference(0), vtk.vtkGenericCell()
        return [t.get() if cast(start, end, 0.0, t, *rest) else np.nan for start, end in segments]

    return Trial(run, lambda shares: 1 + 2 * np.array(shares))


def distance_by_tack(surface: Any) -> Trial:
    import tack.dataset as td

    data, grid = _in_tack(surface)
    return Trial(lambda: td.signed_distance(data, grid), lambda field: 1 + field.numpy())


def distance_by_vtk(surface: Any) -> Trial:
    from vtk.util.numpy_support import vtk_to_numpy

    data, grid = _in_vtk(surface)
    return Trial(
        lambda: _vtk_distances(data, grid),
        lambda image: 1 + vtk_to_numpy(image.GetPointData().GetScalars()),
    )


def enclosed_by_tack(surface: Any) -> Trial:
    import tack.dataset as td

    data, grid = _in_tack(surface)
    cloud = td.point_cloud(grid.positions())
    return Trial(lambda: td.extract_points(cloud, data), lambda kept: kept.num_points)


def enclosed_by_vtk(surface: Any) -> Trial:
    import vtk

    data, grid = _in_vtk(surface)
    cloud = vtk.vtkImageDataToPointSet()
    cloud.SetInputData(grid)
    cloud.Update()

    def run() -> Any:
        extract = vtk.vtkExtractEnclosedPoints()
        extract.SetInputData(cloud.GetOutput())
        extract.SetSurfaceData(data)
        extract.SetTolerance(1e-6)
        extract.Update()
        return extract.GetOutput()

    return Trial(run, lambda kept: kept.GetNumberOfPoints())


def clip_by_surface_by_tack(surface: Any) -> Trial:
    import tack.dataset as td

    data, grid = _in_tack(surface)
    return Trial(lambda: td.clip(grid, data, inside=True), td.integrate)


def clip_by_surface_by_vtk(surface: Any) -> Trial:
    import vtk

    data, grid = _in_vtk(surface)

    def run() -> Any:
        clip = vtk.vtkTableBasedClipDataSet()
        clip.SetInputData(_vtk_distances(data, grid))
        clip.InsideOutOn()
        clip.Update()
        return clip.GetOutput()

    def volume(clipped: Any) -> float:
        integral = vtk.vtkIntegrateAttributes()
        integral.SetInputData(clipped)
        integral.Update()
        return integral.GetOutput().GetCellData().GetArray("Volume").GetValue(0)

    return Trial(run, volume)
