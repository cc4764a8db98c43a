"""`tack.io.read`, against the reader of VTK that it calls."""

import itertools
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import meters
from benchmarks.harness import Case, Entry
from benchmarks.meters import Trial
from benchmarks.problems import Problem

SIDES = {"hexahedra": 100, "tetrahedra": 55}
"""The cubes along each side, for a million cells."""

ENCODINGS = {
    "zlib": ("compressed .vtu, as VTK writes by default", ".vtu", ()),
    "raw": ("raw .vtu", ".vtu", ("SetCompressorTypeToNone", "EncodeAppendedDataOff")),
    "legacy": ("binary .vtk", ".vtk", ("SetFileTypeToBinary",)),
    "text": ("ASCII .vtk", ".vtk", ()),
}


def cases() -> dict[str, Case]:
    def entry(framework: str, *size: Any) -> Entry:
        return Entry(framework, f"{__name__}:by_{framework}", problem, size, meters.once)

    return {
        f"read_{shape}_{encoding}": Case(
            f"{shape}, {title}",
            {label: entry(label.lower(), shape, side, encoding) for label in ("Tack", "VTK")},
            {"VTK": 1.5},
        )
        for shape, side in SIDES.items()
        for encoding, (title, _, _) in ENCODINGS.items()
    }


def problem(shape: str, side: int, encoding: str) -> Problem:
    """A cube of cells with values on its points. The answer is each cell's sum of those."""
    ids = np.arange((side + 1) ** 3).reshape((side + 1,) * 3)
    points = np.indices(ids.shape, np.float32).reshape(3, -1)[::-1].T.copy()
    offsets = itertools.product((0, 1), repeat=3)
    cubes = np.stack([ids[z:, y:, x:][:side, :side, :side].ravel() for z, y, x in offsets], axis=1)
    if shape == "hexahedra":
        cells = cubes[:, [0, 1, 3, 2, 4, 5, 7, 6]]
    else:  # Six around the cube's diagonal.
        ring = [1, 3, 2, 6, 4, 5, 1]
        cells = cubes[:, [[0, a, b, 7] for a, b in itertools.pairwise(ring)]].reshape(-1, 4)
    values = np.random.default_rng(0).random(len(points), np.float32)
    return Problem((points, cells, values, encoding), lambda: values[cells].sum(axis=1), 1e-4)


def by_tack(*mesh: Any) -> Trial:
    from tack import io

    def sums(data: Any) -> np.ndarray:
        corners = data.topology.connectivity.numpy().reshape(data.num_cells, -1)
        return data.fields["u"].numpy()[corners].sum(axis=1)

    return Trial(partial(io.read, _File(*mesh)), sums)


def by_vtk(*mesh: Any) -> Trial:
    from vtkmodules.vtkIOLegacy import vtkUnstructuredGridReader
    from vtkmodules.vtkIOXML import vtkXMLUnstructuredGridReader

    file = _File(*mesh)

    def read() -> Any:
        is_xml = file.path.suffix == ".vtu"
        reader = vtkXMLUnstructuredGridReader() if is_xml else vtkUnstructuredGridReader()
        reader.SetFileName(str(file.path))
        reader.Update()
        return reader.GetOutput()

    def sums(grid: Any) -> np.ndarray:
        corners = np.asarray(grid.GetCells().GetConnectivityArray())
        values = np.asarray(grid.GetPointData().GetArray("u"))
        return values[corners.reshape(grid.GetNumberOfCells(), -1)].sum(axis=1)

    return Trial(read, sums)


class _File:
    """A mesh that VTK has written. The file lasts as long as this does."""

    def __init__(
        self, points: np.ndarray, cells: np.ndarray, values: np.ndarray, encoding: str
    ) -> None:
        from vtkmodules.util.numpy_support import numpy_to_vtk
        from vtkmodules.vtkCommonCore import vtkPoints
        from vtkmodules.vtkCommonDataModel import vtkCellArray, vtkUnstructuredGrid
        from vtkmodules.vtkIOLegacy import vtkUnstructuredGridWriter
        from vtkmodules.vtkIOXML import vtkXMLUnstructuredGridWriter

        grid, places, corners = vtkUnstructuredGrid(), vtkPoints(), vtkCellArray()
        places.SetData(numpy_to_vtk(points))
        corners.SetData(
            numpy_to_vtk(np.arange(0, cells.size + 1, cells.shape[1])), numpy_to_vtk(cells.ravel())
        )
        grid.SetPoints(places)
        grid.SetCells({8: 12, 4: 10}[cells.shape[1]], corners)
        (field := numpy_to_vtk(values)).SetName("u")
        grid.GetPointData().AddArray(field)

        _, suffix, settings = ENCODINGS[encoding]
        self._folder = tempfile.TemporaryDirectory()
        self.path = Path(self._folder.name, f"cube{suffix}")
        writer = vtkXMLUnstructuredGridWriter() if suffix == ".vtu" else vtkUnstructuredGridWriter()
        for setting in settings:
            getattr(writer, setting)()
        writer.SetInputData(grid)
        writer.SetFileName(str(self.path))
        writer.Write()

    def __fspath__(self) -> str:
        return str(self.path)
