"""Legacy `.vtk` files. They have no index, so every array is read."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

from tack import notices
from tack.io.checks.disguises import disguise_of
from tack.io.checks.legacy import Declarations
from tack.io.content import mapped, respelled, without_preamble
from tack.io.errors import BadFileError
from tack.io.loaders import Format, RawPiece, Request
from tack.io.vtk_readers import output_of, reader_of

_READERS = {
    "STRUCTURED_POINTS": "IOLegacy.vtkStructuredPointsReader",
    "RECTILINEAR_GRID": "IOLegacy.vtkRectilinearGridReader",
    "STRUCTURED_GRID": "IOLegacy.vtkStructuredGridReader",
    "UNSTRUCTURED_GRID": "IOLegacy.vtkUnstructuredGridReader",
    "POLYDATA": "IOLegacy.vtkPolyDataReader",
}
_ATTRIBUTES = ("Scalars", "Vectors", "Normals", "Tensors", "ColorScalars", "TCoords", "Fields")
_TIME_NAMES = ("TimeValue", "TIME")
"""As ParaView and VisIt name the time among a dataset's own values."""


def load(path: Path, request: Request) -> list[RawPiece]:
    request.time_among([])
    meshes = [_mesh(path, notices.warn) for _ in request.share([path])]
    return [RawPiece(mesh, time=_time(mesh)) for mesh in meshes]


def times(path: Path) -> list[float]:
    """Doubts about the file's arrays are left for `load` to warn of."""
    return [] if (time := _time(_mesh(path, lambda doubt: None))) is None else [time]


def _mesh(given: Path, warn: Callable[[str], None]) -> Any:
    with without_preamble(given) as path, mapped(path) as content:
        if content[:22] != b"# vtk DataFile Version":
            raise BadFileError(
                "it does not start with '# vtk DataFile Version', as a .vtk file does"
            )
        if cause := disguise_of(content[:1024]):
            raise BadFileError(cause)
        declarations = Declarations(content, warn)
        declarations.check()
        with respelled(path, declarations.respellings) as readable:
            reader = reader_of(readable, _READERS[declarations.kind])
            for attribute in _ATTRIBUTES:
                getattr(reader, f"ReadAll{attribute}On")()
            mesh = output_of(reader)
        if content[:64].partition(b"\n")[0].endswith(b"\r"):
            _strip_carriage_returns(mesh.GetFieldData())
        return mesh


def _strip_carriage_returns(arrays: Any) -> None:
    """VTK reads a string to the end of its line, which in a file from Windows is one too far."""
    for array in map(arrays.GetAbstractArray, range(arrays.GetNumberOfArrays())):
        for k in range(array.GetNumberOfValues() if array.IsA("vtkStringArray") else 0):
            text = array.GetValue(k)  # It is bytes if it is not UTF-8.
            array.SetValue(k, text.removesuffix("\r" if isinstance(text, str) else b"\r"))


def _time(mesh: Any) -> float | None:
    for array in map(mesh.GetFieldData().GetArray, _TIME_NAMES):
        if array is not None and array.GetNumberOfValues() == 1:
            return float(array.GetTuple1(0))
    return None


FORMAT = Format(load, times)
