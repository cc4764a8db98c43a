"""A surface and a probe at each step of a fixed mesh, in files that VTK's writers make."""

import base64
import re
import shutil
import tempfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import mesh_files, meters
from benchmarks.harness import Case, Entry
from benchmarks.meters import Trial
from benchmarks.problems import Problem

SIDE, STEPS, PROBES = 100, 100, 100
PERIOD = 10
"""The field repeats, so that most .vtu files can be copies: VTK takes seconds to write one."""

FILES = {"vtkhdf": "a .vtkhdf with a static mesh", "pvd": "a .pvd of .vtu files"}
FLOOR = "the fields alone"

_folder: list[tempfile.TemporaryDirectory[str]] = []


def cases() -> dict[str, Case]:
    """The files take 3 GB. The first process that needs them writes them, for all."""
    _folder[:] = _folder or [tempfile.TemporaryDirectory()]

    def entry(framework: str, function: str, suffix: str) -> Entry:
        size = f"{_folder[0].name}/flow.{suffix}", SIDE, STEPS
        return Entry(framework, f"{__name__}:{function}", problem, size, meters.once)

    found = {}
    for suffix, title in FILES.items():
        floor = entry("numpy", "fields_alone", suffix)
        found[f"series_{suffix}"] = Case(
            f"a surface and a probe at {STEPS} steps, {title}",
            {
                "Tack": entry("tack", "by_tack", suffix),
                FLOOR: floor,
                "PyVista": entry("pyvista", "by_pyvista", suffix),
            },
            {FLOOR: 1.3, "PyVista": 1 / 3},
        )
        found[f"series_{suffix}_steps"] = Case(
            f"only reading {STEPS} steps, {title}",
            {"Tack": entry("tack", "steps_by_tack", suffix), FLOOR: floor},
            {FLOOR: None},
        )
    return found


def problem(path: str, side: int, steps: int) -> Problem:
    """For each step: the mean of `u` on the surface's points, and its values at the probes."""

    def answer() -> np.ndarray:
        pick = _picker(side)
        return np.array([pick(_field(side, step)) for step in range(steps)])

    return Problem((Path(path), side, steps), answer, 1e-4)


def _field(side: int, step: int) -> np.ndarray:
    """A travelling wave, with noise in its last digits as a solver's results have."""
    step %= PERIOD
    phase = np.arange(side + 1, dtype=np.float32) / 9 + step / 7
    wave = 3 + np.sin(phase)[:, None, None] * np.cos(phase)[:, None] + np.sin(phase / 2)
    return wave.ravel() + np.random.default_rng(step).random(wave.size, np.float32) / 1000


def _cells(side: int) -> np.ndarray:
    """The probes are in the middles of these cells, given as x, y and z."""
    return np.random.default_rng(0).integers(side, size=(PROBES, 3))


def _picker(side: int) -> Callable[[np.ndarray], np.ndarray]:
    places = np.indices((side + 1,) * 3).reshape(3, -1)
    outer = np.flatnonzero(((places == 0) | (places == side)).any(axis=0))
    corners = (_cells(side)[:, None] + np.indices((2, 2, 2)).reshape(3, -1).T) @ (
        (side + 1) ** np.arange(3)
    )
    return lambda u: np.append(u[outer].mean(dtype=float), u[corners].mean(axis=1))


def by_tack(path: Path, side: int, steps: int) -> Trial:
    import tack.dataset as td
    from tack import io

    _write(path, side, steps)
    probes = td.point_cloud((_cells(side) + 0.5).astype(np.float32))

    def run() -> list[Any]:
        return [
            (step.extract_surface().fields["u"].numpy(), td.probe(step, probes).fields["u"].numpy())
            for step in io.open(path)
        ]

    return Trial(run, _table)


def by_pyvista(path: Path, side: int, steps: int) -> Trial:
    import pyvista

    _write(path, side, steps)
    probes = pyvista.PolyData(_cells(side) + 0.5)

    def run() -> list[Any]:
        reader, rows = pyvista.get_reader(path), []
        # PyVista's reader of VTKHDF knows nothing of time, so VTK's own is told the step.
        choose = reader.reader.SetStep if path.suffix == ".vtkhdf" else reader.set_active_time_point
        for step in range(steps):
            choose(step)
            mesh = reader.read()
            mesh = mesh[0] if isinstance(mesh, pyvista.MultiBlock) else mesh
            rows.append((mesh.extract_surface(algorithm="geometry")["u"], probes.sample(mesh)["u"]))
        return rows

    return Trial(run, _table)


def _table(rows: list[Any]) -> np.ndarray:
    return np.array([np.append(np.mean(surface, dtype=float), at) for surface, at in rows])


def steps_by_tack(path: Path, side: int, steps: int) -> Trial:
    from tack import io

    _write(path, side, steps)
    return _reading(lambda: (step.fields["u"].values for step in io.open(path)), side)


def fields_alone(path: Path, side: int, steps: int) -> Trial:
    _write(path, side, steps)
    read = _from_hdf5 if path.suffix == ".vtkhdf" else _from_xml
    return _reading(lambda: read(path, steps), side)


def _reading(fields: Callable[[], Iterator[Any]], side: int) -> Trial:
    """Only the reading is timed. The values are checked in a pass of their own."""
    pick = _picker(side)
    return Trial(
        lambda: sum(map(len, fields())), lambda _: np.array([pick(np.asarray(u)) for u in fields()])
    )


def _from_hdf5(path: Path, steps: int) -> Iterator[np.ndarray]:
    import h5py

    with h5py.File(path) as file:
        field, size = file["VTKHDF/PointData/u"], file["VTKHDF/NumberOfPoints"][0]
        for start in file["VTKHDF/Steps/PointDataOffsets/u"][:steps]:
            yield field[start : start + size]


def _from_xml(path: Path, steps: int) -> Iterator[np.ndarray]:
    """The field is the first appended array: blocks of zlib in base64, after their sizes."""
    for name in re.findall('file="(.*?)"', path.read_text()):
        with (path.parent / name).open("rb") as file:
            head = file.read(1 << 16)
            start = head.index(b"_", head.index(b"<AppendedData")) + 1
            count = int(np.frombuffer(base64.b64decode(head[start : start + 16]), "u4")[0])
            file.seek(start)
            sizes = np.frombuffer(base64.b64decode(file.read((4 * count + 14) // 3 * 4)), "u4")[3:]
            stored = memoryview(base64.b64decode(file.read((int(sizes.sum()) + 2) // 3 * 4)))
        ends = sizes.cumsum().tolist()
        blocks = (zlib.decompress(stored[a:b]) for a, b in zip([0, *ends], ends, strict=False))
        yield np.frombuffer(b"".join(blocks), "f4")


def _write(path: Path, side: int, steps: int) -> None:
    """Each writer has its default settings: XML is compressed, and VTKHDF is not."""
    from vtkmodules.util.numpy_support import numpy_to_vtk
    from vtkmodules.util.vtkAlgorithm import VTKPythonAlgorithmBase
    from vtkmodules.vtkIOHDF import vtkHDFWriter
    from vtkmodules.vtkIOXML import vtkXMLUnstructuredGridWriter

    if path.exists():
        return
    grid = mesh_files.vtk_grid(*mesh_files.mesh("hexahedra", side))

    def at(step: int, into: Any) -> Any:
        into.ShallowCopy(grid)
        (field := numpy_to_vtk(_field(side, step))).SetName("u")
        into.GetPointData().AddArray(field)
        return into

    class Source(VTKPythonAlgorithmBase):
        def RequestInformation(self, request: Any, inputs: Any, outputs: Any) -> int:
            keys, information = self.GetExecutive(), outputs.GetInformationObject(0)
            information.Set(keys.TIME_STEPS(), [*map(float, range(steps))], steps)
            information.Set(keys.TIME_RANGE(), [0.0, steps - 1.0], 2)
            return 1

        def RequestData(self, request: Any, inputs: Any, outputs: Any) -> int:
            time = outputs.GetInformationObject(0).Get(self.GetExecutive().UPDATE_TIME_STEP())
            at(round(time or 0), grid.GetData(outputs))
            return 1

    if path.suffix == ".vtkhdf":
        source, writer = Source(0, None, 1, "vtkUnstructuredGrid"), vtkHDFWriter()
        writer.SetInputConnection(source.GetOutputPort())
        writer.SetFileName(str(path))
        writer.Write()
        return
    for step in range(steps):
        if step >= PERIOD:
            shutil.copy(
                path.with_name(f"flow_{step % PERIOD}.vtu"), path.with_name(f"flow_{step}.vtu")
            )
            continue
        xml = vtkXMLUnstructuredGridWriter()
        xml.SetInputData(at(step, grid.NewInstance()))
        xml.SetFileName(str(path.with_name(f"flow_{step}.vtu")))
        xml.Write()
    listed = "".join(f'<DataSet timestep="{k}" file="flow_{k}.vtu"/>\n' for k in range(steps))
    path.write_text(f'<VTKFile type="Collection"><Collection>\n{listed}</Collection></VTKFile>\n')
