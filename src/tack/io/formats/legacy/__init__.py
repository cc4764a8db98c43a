"""Legacy `.vtk` files. They have no index, so every array is at least looked through."""

from __future__ import annotations

import mmap
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from tack import notices
from tack.interop.host.memory import is_remembering, recall
from tack.io.checks.disguises import disguise_of
from tack.io.checks.legacy import Declarations
from tack.io.content import mapped, respelled, stamp_of, without_preamble
from tack.io.errors import BadFileError
from tack.io.formats.legacy.steps import decoded
from tack.io.loaders import Format, RawPiece, Request
from tack.io.vtk_meshes import UnusualError
from tack.io.vtk_readers import output_of, reader_of
from tack.notices import collected_warnings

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

_START = b"# vtk DataFile Version"
_HEAD = 1 << 16


def load(path: Path, request: Request) -> list[RawPiece]:
    request.time_among([])
    if not request.share([path]):
        return []
    if (mesh := _step(path, request) if is_remembering() else None) is None:
        mesh = _mesh(path, notices.warn)
    return [RawPiece(mesh, time=_time(mesh))]


def _step(given: Path, request: Request) -> Any:
    """The mesh, or None if it is left to the full checks and to VTK's reader."""
    with without_preamble(given) as path, mapped(path) as content:
        if content[: len(_START)] != _START:
            return None
        try:
            with collected_warnings() as doubts:
                mesh = decoded(content, request, lambda: _mesh(given, lambda doubt: None))
        except (UnusualError, BadFileError, LookupError, ValueError, OverflowError, TypeError):
            return None
    for doubt in doubts:
        notices.warn(doubt)
    return mesh


def times(path: Path) -> list[float]:
    """Doubts about the file's arrays are left for `load` to warn of."""
    return [] if (time := _time(_mesh(path, lambda doubt: None))) is None else [time]


def quick_times(path: Path) -> list[float]:
    """Writers put a dataset's own values before its mesh, so only the file's start is looked at."""
    with path.open("rb") as file:
        head = file.read(_HEAD)
    if len(head) < _HEAD:
        with collected_warnings():  # Those are for when the step is read.
            return [] if (time := _time(_mesh(path, notices.warn))) is None else [time]
    is_binary = head.split(b"\n", 3)[2:3] in ([b"BINARY"], [b"BINARY\r"])
    for name in _TIME_NAMES:
        if match := re.search(rb"\n%b 1 1 (double|float)\r?\n(.{32})" % name.encode(), head, re.S):
            dtype = np.dtype(">f8" if match[1] == b"double" else ">f4")
            with suppress(ValueError, IndexError):
                value = np.frombuffer(match[2], dtype)[0] if is_binary else match[2].split()[0]
                return [float(dtype.type(float(value)))]
    return []


def _mesh(given: Path, warn: Callable[[str], None]) -> Any:
    with without_preamble(given) as path, mapped(path) as content:
        if content[: len(_START)] != _START:
            raise BadFileError(
                "it does not start with '# vtk DataFile Version', as a .vtk file does"
            )
        if cause := disguise_of(content[:1024]):
            raise BadFileError(cause)
        # The thread that reads ahead can do this much.
        kind, respellings = recall("checks", stamp_of(given), lambda: _checked(content, warn))
        with respelled(path, respellings) as readable:
            reader = reader_of(readable, _READERS[kind])
            for attribute in _ATTRIBUTES:
                getattr(reader, f"ReadAll{attribute}On")()
            mesh = output_of(reader)
        if content[:64].partition(b"\n")[0].endswith(b"\r"):
            _strip_carriage_returns(mesh.GetFieldData())
        return mesh


def _checked(content: mmap.mmap, warn: Callable[[str], None]) -> tuple[str, Any]:
    declarations = Declarations(content, warn)
    declarations.check()
    return declarations.kind, declarations.respellings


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


FORMAT = Format(load, times, finished_times=quick_times)
