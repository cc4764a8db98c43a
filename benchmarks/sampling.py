"""Probing, streamlines and neighbour searches. Each run builds its own locator."""

from typing import Any

import numpy as np

from benchmarks import meshes, meters, surface_queries
from benchmarks.harness import Case, Entry
from benchmarks.meters import Trial
from benchmarks.problems import Problem

PROBES, SEEDS, STEPS, POINTS, NEAREST = 500_000, 2_000, 200, 1_000_000, 8
RADIUS = (NEAREST / POINTS * 3 / (4 * np.pi)) ** (1 / 3)
"""About as many points are within it as the other search asks for."""

STEP_LENGTH = 0.005
"""Half a cell. The flow's speed is 1, so this is VTK's step and Tack's."""

_FAR = 1e7
_SPACINGS = {
    "graded": "spacing that varies 1,000-fold",
    "outlier": "one outlier 10 million times as far as the rest",
}


def speeds() -> dict[str, Case]:
    jobs = [
        ("probe", "500,000 probes in 1.3M tetrahedra, against vtkProbeFilter", "vtk", 4),
        ("streamlines", "2,000 × 200 RK4 steps in 1M hexahedra, against vtkStreamTracer", "vtk", 6),
        ("neighbors", "the points within a radius of each of 1M, against cKDTree", "scipy", 2),
        ("nearest", "the 8 nearest to each of 1M, against cKDTree", "scipy", 2),
    ]
    return {
        name: Case(
            title, {"Tack": _entry("tack", name), "peer": _entry(peer, name)}, {"peer": speed}
        )
        for name, title, peer, speed in jobs
    } | surface_queries.speeds()


def costs() -> dict[str, Case]:
    cases = {}
    for name in "probe", "nearest":
        for spacing, words in _SPACINGS.items():
            entries = {"Tack": _entry("tack", name, spacing), "baseline": _entry("tack", name)}
            cases[f"{name}_{spacing}"] = Case(f"{name}, with {words}", entries, {"baseline": 3})
    for name, mesh in ("probe", "the cell locator"), ("nearest", "the point locator"):
        entries = {
            label: _entry("tack", name, meter=meter)
            for label, meter in (("Tack", _locator_size), ("baseline", _mesh_size))
        }
        cases[f"{name}_locator"] = Case(
            f"{mesh}'s bytes against its mesh's", entries, {"baseline": 1}, "B"
        )
    return cases


def _entry(framework: str, name: str, spacing: str = "even", meter: Any = meters.once) -> Entry:
    return Entry(framework, f"{__name__}:{name}_by_{framework}", problem, (name, spacing), meter)


def _mesh_size(solution: meters.Solution) -> tuple[float, Any]:
    return solution.warm_trial.nbytes(None)[0], solution.warm_trial.rerun()


def _locator_size(solution: meters.Solution) -> tuple[float, Any]:
    return solution.warm_trial.nbytes(None)[1], solution.warm_trial.rerun()


def _held_by(make: Any) -> int:
    """The bytes that an object keeps, with what was freed while making it left out."""
    import tracemalloc

    from tack.runtime.backends.cpu.memory import release_pool

    release_pool()
    tracemalloc.start()
    kept = make()
    release_pool()
    size = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    del kept
    return size


def problem(name: str, spacing: str) -> Problem:
    rng, is_graded = np.random.default_rng(0), spacing == "graded"

    def spread(positions: np.ndarray) -> np.ndarray:
        """From the unit cube about the origin. Graded, its last step is 1,000 times its first."""
        return ((1000 ** (positions + 0.5) - 1) / 999 if is_graded else positions).astype(
            np.float32
        )

    if name == "probe":
        mesh, where = (
            meshes.mesh_of("tetrahedra", 60),
            spread(rng.uniform(-0.499, 0.499, (PROBES, 3))),
        )
        points = spread(mesh.points)
        if spacing == "outlier":
            stray = np.arange(4, dtype=mesh.corners.dtype) + len(points)
            points = np.r_[points, np.float32(_FAR * (1 + np.eye(4, 3)[[3, 0, 1, 2]]))]
            types, corners = np.r_[mesh.types, mesh.types[:1]], np.vstack([mesh.corners, stray])
            mesh = mesh._replace(types=types, corners=corners)
        mesh = mesh._replace(points=points, on_points=1 + points @ np.float32([0.1, 0.2, 0.3]))
        return Problem((mesh, where), lambda: 1 + where @ [0.1, 0.2, 0.3], 1e-4)
    if name == "streamlines":
        mesh = meshes.mesh_of("hexahedra", 100)
        x, y, _ = mesh.points.T
        velocity = np.stack([-y, x, 0 * x], axis=1) / np.maximum(np.hypot(x, y), 1e-3)[:, None]
        radii, angles, z = rng.uniform([0.15, 0, -0.45], [0.45, 2 * np.pi, 0.45], (SEEDS, 3)).T
        seeds, turned = (
            np.c_[radii * np.cos(angles), radii * np.sin(angles), z],
            angles + STEPS * STEP_LENGTH / radii,
        )
        ends = np.c_[radii * np.cos(turned), radii * np.sin(turned), z] + 1
        return Problem((mesh._replace(on_points=velocity), seeds), lambda: ends, 0.005)
    points = spread(rng.uniform(-0.5, 0.5, (POINTS, 3)))
    if spacing == "outlier":
        points[-1, 0] = _FAR
    return Problem((points,), lambda: globals()[f"{name}_by_scipy"](points).rerun(), 1e-5)


def probe_by_tack(mesh: meshes.Mesh, where: np.ndarray) -> Trial:
    import tack.dataset as td

    data, cloud = meshes.tack_maker(mesh, mesh.on_points)(), td.point_cloud(where)

    def sizes(_: Any) -> tuple[int, int]:
        return mesh.points.nbytes + mesh.corners.nbytes, _held_by(lambda: td.CellLocator(data))

    return Trial(lambda: td.probe(data, cloud), lambda out: out.fields["u"].numpy(), nbytes=sizes)


def probe_by_vtk(mesh: meshes.Mesh, where: np.ndarray) -> Trial:
    import vtk
    from vtk.util.numpy_support import vtk_to_numpy

    make, cloud = meshes.vtk_maker(mesh, mesh.on_points, on_cells=False), _vtk_points(where)

    def run() -> Any:
        probe = vtk.vtkProbeFilter()
        probe.SetInputData(cloud)
        probe.SetSourceData(make())
        probe.SetCellLocator(vtk.vtkStaticCellLocator())
        probe.Update()
        return probe.GetOutput()

    return Trial(run, lambda out: vtk_to_numpy(out.GetPointData().GetArray("u")))


def streamlines_by_tack(mesh: meshes.Mesh, seeds: np.ndarray) -> Trial:
    import tack.dataset as td

    data, cloud = (
        meshes.tack_maker(mesh, mesh.on_points)(),
        td.point_cloud(seeds.astype(np.float32)),
    )
    return Trial(
        lambda: td.streamlines(data, "u", cloud, STEP_LENGTH, STEPS),
        lambda lines: lines.positions()[lines.topology.offsets.numpy()[1:] - 1] + 1,
    )


def streamlines_by_vtk(mesh: meshes.Mesh, seeds: np.ndarray) -> Trial:
    """With the static cell locator, which is quicker here than its default."""
    import vtk
    from vtk.util.numpy_support import vtk_to_numpy

    make, cloud = meshes.vtk_maker(mesh, mesh.on_points, on_cells=False), _vtk_points(seeds)

    def run() -> Any:
        tracer = vtk.vtkStreamTracer()
        tracer.SetInputData(make())
        tracer.SetSourceData(cloud)
        tracer.SetInputArrayToProcess(0, 0, 0, 0, "u")
        tracer.SetCellLocatorToStaticCellLocator()
        tracer.SetIntegratorTypeToRungeKutta4()
        tracer.SetIntegrationStepUnit(tracer.LENGTH_UNIT)
        tracer.SetInitialIntegrationStep(STEP_LENGTH)
        tracer.SetMaximumPropagation(STEPS * STEP_LENGTH)
        tracer.SetComputeVorticity(False)
        tracer.Update()
        return tracer.GetOutput()

    def ends(lines: Any) -> np.ndarray:
        return (
            vtk_to_numpy(lines.GetPoints().GetData())[
                vtk_to_numpy(lines.GetLines().GetOffsetsArray())[1:] - 1
            ]
            + 1
        )

    return Trial(run, ends)


def _vtk_points(positions: np.ndarray) -> Any:
    import vtk
    from vtk.util.numpy_support import numpy_to_vtk

    cloud, points = vtk.vtkPolyData(), vtk.vtkPoints()
    points.SetData(numpy_to_vtk(positions))
    cloud.SetPoints(points)
    return cloud


def neighbors_by_tack(points: np.ndarray) -> Trial:
    import tack.dataset as td

    cloud = td.point_cloud(points)
    return Trial(
        lambda: td.PointLocator(cloud).neighbors(RADIUS), lambda rows: np.diff(rows.offsets)
    )


def neighbors_by_scipy(points: np.ndarray) -> Trial:
    from scipy.spatial import cKDTree

    def run() -> Any:
        return cKDTree(points, balanced_tree=False).query_ball_point(points, RADIUS, workers=-1)

    return Trial(run, lambda rows: np.fromiter(map(len, rows), int))


def nearest_by_tack(points: np.ndarray) -> Trial:
    import tack.dataset as td

    cloud = td.point_cloud(points)
    return Trial(
        lambda: td.PointLocator(cloud).nearest(NEAREST),
        lambda found: found.distances.numpy()[:, -1],
        nbytes=lambda _: (points.nbytes, _held_by(lambda: td.PointLocator(cloud))),
    )


def nearest_by_scipy(points: np.ndarray) -> Trial:
    from scipy.spatial import cKDTree

    return Trial(
        lambda: cKDTree(points, balanced_tree=False).query(points, NEAREST, workers=-1),
        lambda found: found[0][:, -1],
    )
