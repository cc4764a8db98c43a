"""VTK's XML files of one mesh: `.vti`, `.vtr`, `.vts`, `.vtu` and `.vtp`."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from typing import Any

from tack.interop.host.attributes import DEGREES, RATIONAL_WEIGHTS
from tack.interop.host.memory import is_remembering
from tack.io.checks.xml import check_mesh, check_names, kind_of
from tack.io.content import mapped
from tack.io.errors import BadFileError
from tack.io.extents import Extent
from tack.io.formats.xml.steps import decoded, own_times
from tack.io.loaders import Format, RawPiece, Request
from tack.io.vtk_log import raising_logged_errors
from tack.io.vtk_meshes import UnusualError
from tack.io.vtk_readers import reader_of, select, times_of

_KINDS = ("ImageData", "RectilinearGrid", "StructuredGrid", "UnstructuredGrid", "PolyData")


def load(path: Path, request: Request) -> list[RawPiece]:
    if not request.share([path]):
        request.time_among(times(path))
        return []
    if is_remembering():
        with suppress(UnusualError):
            mesh, time = decoded(path, request, lambda: _read(path, Request(fields=())).mesh)
            return [RawPiece(mesh, time=time)]
    return [_read(path, request)]


def _read(path: Path, request: Request) -> RawPiece:
    reader, extent = _open(path)
    time = request.time_among(times_of(reader))
    sections = map(
        reader.GetXMLParser().GetRootElement().LookupElementWithName, ("PointData", "CellData")
    )
    roles = DEGREES, RATIONAL_WEIGHTS
    select(
        request, reader, [each.GetAttribute(role) for each in sections if each for role in roles]
    )
    with raising_logged_errors():
        if extent is not None:
            reader.UpdateTimeStep(time or 0, 0, 1, 0, extent.ravel().tolist())
        else:
            reader.UpdateTimeStep(time or 0)
    mesh = reader.GetOutput()
    if not mesh.GetNumberOfCells():
        mesh.GetCellData().SetNumberOfTuples(0)  # The reader leaves -1.
    return RawPiece(mesh, time=time)


def times(path: Path) -> list[float]:
    return times_of(_open(path)[0])


def finished_times(path: Path) -> list[float]:
    with suppress(UnusualError):
        return own_times(path)
    return times(path)


def _open(path: Path) -> tuple[Any, Extent | None]:
    """A reader that has parsed the tags, and for a grid the extent to ask it for."""
    with mapped(path) as content:
        if (kind := kind_of(content)) not in _KINDS:
            raise BadFileError(f"it holds {kind}, and should hold one of {', '.join(_KINDS)}")
        reader = reader_of(path, f"IOXML.vtkXML{kind}Reader")
        with raising_logged_errors():
            reader.UpdateInformation()
            if (parser := reader.GetXMLParser()) and (root := parser.GetRootElement()):
                check_names(root)
        mesh = root.FindNestedElementWithName(kind)
        return reader, check_mesh(mesh, content, parser.GetAppendedDataPosition())


FORMAT = Format(load, times, finished_times=finished_times)
