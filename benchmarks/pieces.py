"""Datasets in pieces: on two ranks, in one process, and their ghosts.

`python -m benchmarks.pieces` counts what a piece sends as the pieces grow in number.
"""

import ctypes
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

import tack
import tack.dataset as td
from benchmarks import meters
from benchmarks.harness import Case, Entry
from benchmarks.meters import Trial
from benchmarks.problems import Problem

MESHES = {"grid": ("grid", 256), "hexahedra": ("hexahedra", 256), "fewer": ("hexahedra", 128)}
"""Each one's kind, and its cells along each axis."""

SMALL_MESHES = {"small_grid": ("grid", 50), "small": ("hexahedra", 50)}

LEVEL = 0.1


def on_ranks() -> dict[str, Case]:
    return {
        f"{job}_on_ranks": Case(
            f"{job} of 16.8M cells", _one_and_two(job, _seconds), {"one rank": target}
        )
        for job, target in (("contour", 1.7), ("statistics", 1.4))
    }


def costs() -> dict[str, Case]:
    cases = {}
    for job in "contour", "statistics":
        for mesh, (kind, side) in MESHES.items():
            entries = {
                label: Entry("tack", f"{__name__}:in_pieces", problem, (job, mesh, count))
                for label, count in (("Tack", 8), ("baseline", 0))
            }
            title = f"{job} of {side**3 / 1e6:.1f}M cells, {kind}: 8 pieces against the uncut"
            cases[f"{job}_{mesh}_in_pieces"] = Case(title, entries, {"baseline": 1.3})
        entries = dict(zip(("Tack", "baseline"), _one_and_two(job, _bytes).values(), strict=True))
        title = f"{job}: the peak of either of two ranks against that of one"
        cases[f"{job}_rank_memory"] = Case(title, entries, {"baseline": 0.65}, "B")
    return cases


def many() -> dict[str, Case]:
    """The baseline is the uncut time, and a millisecond for each piece."""
    cases = {}
    for job in "surface", "contour", "clip", "statistics":
        for mesh in "small_grid", "small":
            entries = {
                label: Entry("tack", f"{__name__}:in_pieces", problem, (job, mesh, count), meter)
                for label, count, meter in (("Tack", 1000, meters.once), ("baseline", 0, _allowed))
            }
            title = f"{job}, {SMALL_MESHES[mesh][0]}"
            cases[f"{job}_{mesh}_in_1000"] = Case(title, entries, {"baseline": 1})
    return cases


def _allowed(solution: meters.Solution) -> tuple[float, Any]:
    seconds, result = meters.steady(solution)
    return seconds + 1.0, result


def ghosts() -> dict[str, Case]:
    return {
        f"ghosts_{mesh}": Case(
            f"a layer on 8 pieces of {side**3 / 1e6:.1f}M cells, {kind}, with no ids",
            {
                label: Entry(
                    name,
                    f"{__name__}:ghosts_by_{name}",
                    problem,
                    ("ghosts", mesh, 8),
                    meters.once,
                )
                for label, name in (("Tack", "tack"), ("VTK", "vtk"))
            },
            {"VTK": 2},
        )
        for mesh, (kind, side) in MESHES.items()
    }


def _one_and_two(job: str, meter: Any) -> dict[str, Entry]:
    return {
        label: Entry("tack", f"{__name__}:in_pieces", problem, (job, "grid", count), meter)
        for label, count in (("two ranks", 2), ("one rank", 1))
    }


def problem(job: str, mesh: str, count: int) -> Problem:
    """The answers are VTK's measures, NumPy's deviation, and the cells of eight larger cubes."""
    kind, side = (MESHES | SMALL_MESHES)[mesh]

    def answer() -> float:
        if job == "ghosts":
            return 8 * (side // 2 + 1) ** 3
        if job == "surface":
            return 6
        z, y, x = (each / side for each in np.ogrid[: side + 1, : side + 1, : side + 1])
        values = np.sin(19 * x) * np.cos(17 * y) + np.sin(13 * z + 5 * x)
        if job == "statistics":
            return values.std()
        import pyvista

        image = pyvista.ImageData(dimensions=[side + 1] * 3, spacing=[1 / side] * 3)
        image["u"] = values.ravel()
        if job == "clip":
            return image.clip_scalar(value=LEVEL, invert=False).volume
        return image.contour([LEVEL], method="flying_edges").area

    return Problem((job, kind, count, side), answer, 1e-3)


@tack.func
def _waves(p: Any) -> Any:
    return tack.math.sin(19 * p.x) * tack.math.cos(17 * p.y) + tack.math.sin(13 * p.z + 5 * p.x)


def _data(kind: str, count: int, side: int, comm: Any = None) -> Any:
    """With no `count`, uncut. A rank makes only its own part of a grid's field."""
    data = td.uniform_grid([side + 1] * 3, spacing=1 / side)
    if kind == "hexahedra":
        cells = td.DataSet(td.StructuredTopology([side + 1] * 3), data.positions())
        data = td.extract_cells(cells, np.arange(cells.num_cells))
    data = td.split(data, count, comm=comm) if count else data
    data.fields["u"] = td.interpolate(data, _waves, td.H1(data))
    return data


def _trial(job: str, data: Any) -> Trial:
    if job in ("contour", "clip"):
        return Trial(lambda: getattr(td, job)(data, "u", LEVEL), td.integrate)
    if job == "surface":
        return Trial(lambda: td.extract_surface(data), td.integrate)
    return Trial(lambda: td.statistics(data, "u"), lambda found: found.std)


def in_pieces(job: str, kind: str, count: int, side: int) -> Trial:
    return _trial(job, _data(kind, count, side))


def _as_a_solver_wrote_them(kind: str, count: int, side: int) -> list[Any]:
    pieces = [*_data(kind, count, side)]
    for piece in pieces:
        piece.global_ids.points = piece.global_ids.cells = piece.ghosts.points = None
    return pieces


def ghosts_by_tack(_: str, kind: str, count: int, side: int) -> Trial:
    pieces = _as_a_solver_wrote_them(kind, count, side)
    return Trial(
        lambda: td.ghost_cells(td.PartitionedDataSet(pieces)),
        lambda grown: sum(piece.num_cells for piece in grown),
    )


def ghosts_by_vtk(_: str, kind: str, count: int, side: int) -> Trial:
    from vtkmodules.vtkCommonCore import vtkSMPTools
    from vtkmodules.vtkCommonDataModel import vtkPartitionedDataSet
    from vtkmodules.vtkFiltersParallelDIY2 import vtkGhostCellsGenerator

    from tack.interop.vtk import dataset_to_vtk

    vtkSMPTools.SetBackend("STDThread")
    whole = vtkPartitionedDataSet()
    for index, piece in enumerate(_as_a_solver_wrote_them(kind, count, side)):
        whole.SetPartition(index, dataset_to_vtk(piece))

    def run() -> Any:
        generator = vtkGhostCellsGenerator(build_if_required=False, number_of_ghost_layers=1)
        generator.SetInputDataObject(whole)
        generator.Update()
        return generator.GetOutputDataObject(0)

    return Trial(run, lambda grown: grown.GetNumberOfCells())


def _seconds(solution: meters.Solution) -> tuple[float, Any]:
    seconds, _, result = _job(*solution.inputs)
    return seconds, result


def _bytes(solution: meters.Solution) -> tuple[float, Any]:
    _, peak, result = _job(*solution.inputs)
    return peak, result


def _job(job: str, _: str, ranks: int, side: int) -> Any:
    launcher = Path(sys.executable).with_name("mpiexec")
    command = [launcher, "-n", str(ranks), sys.executable, "-m", __name__, job, str(side)]
    environment = {**os.environ, "TACK_CPU_THREADS": "1", "TACK_CACHE": "write"}
    return json.loads(subprocess.check_output(command, env=environment, stdin=subprocess.DEVNULL))


def _as_rank(job: str, side: int) -> None:
    """Print the slowest rank's time, the most that any rank's data took, and the result."""
    from mpi4py import MPI

    def resident(kind: str) -> int:
        return 1024 * int(Path("/proc/self/status").read_text().partition(kind)[2].split()[0])

    comm = MPI.COMM_WORLD
    small = _data("grid", comm.size, 8, comm)
    _trial(job, small).run()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before, times = resident("VmRSS:"), []
    trial = _trial(job, _data("grid", comm.size, side, comm))
    for _ in range(15):
        comm.Barrier()
        start = time.perf_counter()
        trial.run()
        times.append(comm.allreduce(time.perf_counter() - start, MPI.MAX))
    peak, result = comm.allreduce(resident("VmHWM:") - before, MPI.MAX), trial.rerun()
    if comm.rank == 0:
        print(json.dumps([median(times), peak, result]))


def traffic() -> None:
    """Print the most that any piece of 16³ cells sends to others, to make ghosts and to update."""
    from tack.dataset.pieces.messages import Endpoints

    def size_of(parcel: Any) -> int:
        if getattr(parcel, "places", None):
            return parcel.places.size * parcel.values.dtype.itemsize
        if isinstance(parcel, list | tuple):
            return sum(map(size_of, parcel))
        if hasattr(parcel, "starts"):
            return size_of((parcel.starts, parcel.flat))
        return 0 if parcel is None else len(parcel) * parcel.dtype.itemsize

    def counting(endpoints: Any, parcels: Any) -> Any:
        for (sender, receiver), parcel in parcels.items():
            sent[sender] += (1, size_of(parcel)) if sender != receiver else 0
        return deliver(endpoints, parcels)

    deliver, Endpoints.deliver = Endpoints.deliver, counting
    print("| cells | pieces | `ghost_cells` | `update_ghosts` |\n| --- | ---: | ---: | ---: |")
    for kind in "grid", "hexahedra":
        for across in (2, 4, 8):
            sent = np.zeros((across**3, 2), int)
            pieces = td.PartitionedDataSet(_as_a_solver_wrote_them(kind, across**3, 16 * across))
            grown, counts = td.ghost_cells(pieces), [sent.max(axis=0)]
            td.update_ghosts(grown, "u")
            sent[:] = 0
            td.update_ghosts(grown, "u")
            cells = [
                f"{n} messages, {size / 1e3:.1f} kB" for n, size in (*counts, sent.max(axis=0))
            ]
            print(f"| {kind} | {across**3} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    _as_rank(sys.argv[1], int(sys.argv[2])) if sys.argv[1:] else traffic()
