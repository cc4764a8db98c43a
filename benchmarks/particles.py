"""Particles in an unsteady flow that is in memory. Each run builds its own locator."""

from typing import Any

import numpy as np

from benchmarks import meshes, meters
from benchmarks.harness import Case, Entry
from benchmarks.meters import Trial
from benchmarks.problems import Problem

SEEDS, INTERVALS, INTERVAL = 20_000, 20, 0.01
"""At the flow's mean speed of 1, an interval crosses a hexahedron. VTK takes two steps in each."""

_SIDES = {"hexahedra": 100, "tetrahedra": 55, "grid": 100}


def speeds() -> dict[str, Case]:
    def entry(framework: str, function: str, kind: str) -> Entry:
        return Entry(framework, f"{__name__}:{function}", problem, (kind,), meters.once)

    return {
        f"pathlines_{kind}{suffix}": Case(
            f"20,000 pathlines over 21 steps, 1M cells ({kind}), vtkParticlePathFilter {words}",
            {"Tack": entry("tack", "by_tack", kind), "peer": entry("vtk", f"by_vtk{suffix}", kind)},
            {"peer": 10},
        )
        for kind in _SIDES
        for suffix, words in (("", "tuned"), ("_defaults", "as it comes"))
    }


def problem(kind: str, count: int = SEEDS) -> Problem:
    """A vortex that speeds up, and that lifts its particles. VTK's ends are 0.005 off."""
    mesh = meshes.mesh_of("hexahedra" if kind == "grid" else kind, _SIDES[kind])
    rng, duration = np.random.default_rng(0), INTERVALS * INTERVAL
    radii, angles, z = rng.uniform([0.15, 0, -0.4], [0.45, 2 * np.pi, 0.4], (count, 3)).T

    def at(turned: np.ndarray, z: np.ndarray) -> np.ndarray:
        return np.c_[radii * np.cos(turned), radii * np.sin(turned), z]

    ends = at(angles + duration / radii, z + 0.2 * duration)
    return Problem((kind, mesh, at(angles, z).astype(np.float32)), lambda: ends + 1, 0.006)


def velocity(mesh: meshes.Mesh, step: int) -> np.ndarray:
    x, y, _ = mesh.points.T
    speed = np.float32(0.5 + step / INTERVALS) / np.maximum(np.hypot(x, y), np.float32(1e-3))
    return np.stack([-y * speed, x * speed, np.full_like(x, 0.2)], axis=1)


def by_tack(kind: str, mesh: meshes.Mesh, seeds: np.ndarray) -> Trial:
    import tack
    import tack.dataset as td

    first = velocity(mesh, 0)
    grid = td.uniform_grid((_SIDES[kind] + 1,) * 3, -0.5, 1 / _SIDES[kind])
    make = (lambda: grid) if kind == "grid" else meshes.tack_maker(mesh, first)
    fields, fresh = [tack.array(velocity(mesh, k)) for k in range(INTERVALS + 1)], []

    def reset() -> None:
        data = make()
        fresh[:] = [td.DataSet(data.topology, data.geometry, {"u": each}) for each in fields]

    def run() -> Any:
        series = td.Series(fresh, INTERVAL * np.arange(len(fresh)))
        return td.pathlines(series, "u", seeds, step_size=INTERVAL / 2)

    reset()
    return Trial(
        run, lambda lines: lines.positions()[lines.topology.offsets.numpy()[1:] - 1] + 1, reset
    )


def by_vtk_defaults(*inputs: Any) -> Trial:
    return by_vtk(*inputs, is_tuned=False)


def by_vtk(kind: str, mesh: meshes.Mesh, seeds: np.ndarray, *, is_tuned: bool = True) -> Trial:
    """With its threads on. Tuned, it knows that the mesh is static, and finds no vorticity."""
    import vtk
    from vtk.util.numpy_support import numpy_to_vtk, vtk_to_numpy
    from vtk.util.vtkAlgorithm import VTKPythonAlgorithmBase

    make = meshes.vtk_maker(mesh, mesh.on_points, on_cells=False)
    fields = [numpy_to_vtk(velocity(mesh, k), deep=True) for k in range(INTERVALS + 1)]
    pipeline, times = vtk.vtkStreamingDemandDrivenPipeline, INTERVAL * np.arange(len(fields))
    for each in fields:
        each.SetName("u")

    class Source(VTKPythonAlgorithmBase):
        def __init__(self) -> None:
            side = _SIDES[kind]
            grid = vtk.vtkImageData(origin=[-0.5] * 3, spacing=[1 / side] * 3)
            grid.SetDimensions([side + 1] * 3)
            self.mesh = grid if kind == "grid" else make()
            super().__init__(0, outputType=self.mesh.GetClassName())

        def RequestInformation(self, request: Any, inputs: Any, outputs: Any) -> int:
            info = outputs.GetInformationObject(0)
            info.Set(pipeline.TIME_STEPS(), times.tolist(), len(times))
            info.Set(pipeline.TIME_RANGE(), [times[0], times[-1]], 2)
            if kind == "grid":
                info.Set(pipeline.WHOLE_EXTENT(), self.mesh.GetExtent(), 6)
            return 1

        def RequestData(self, request: Any, inputs: Any, outputs: Any) -> int:
            step = round(
                outputs.GetInformationObject(0).Get(pipeline.UPDATE_TIME_STEP()) / INTERVAL
            )
            output = vtk.vtkDataSet.GetData(outputs)
            output.CopyStructure(self.mesh)
            output.GetPointData().SetVectors(fields[step])
            output.GetInformation().Set(output.DATA_TIME_STEP(), times[step])
            return 1

    cloud = vtk.vtkPolyData(points=vtk.vtkPoints(data=numpy_to_vtk(seeds)))

    def run() -> Any:
        source, tracer = Source(), vtk.vtkParticlePathFilter()
        tracer.SetInputConnection(0, source.GetOutputPort())
        tracer.SetInputData(1, cloud)
        tracer.SetInputArrayToProcess(0, 0, 0, 0, "u")
        if is_tuned:
            tracer.SetMeshOverTimeToStatic()
            tracer.SetCellLocatorToStaticCellLocator()
            tracer.SetStaticSeeds(True)
            tracer.SetComputeVorticity(False)
        tracer.UpdateTimeStep(times[-1])
        return tracer.GetOutput()

    def ends(lines: Any) -> np.ndarray:
        cells = lines.GetLines()
        last = vtk_to_numpy(cells.GetConnectivityArray())[
            vtk_to_numpy(cells.GetOffsetsArray())[1:] - 1
        ]
        order = np.argsort(vtk_to_numpy(lines.GetPointData().GetArray("InjectedPointId"))[last])
        return vtk_to_numpy(lines.GetPoints().GetData())[last[order]] + 1

    return Trial(run, ends)
