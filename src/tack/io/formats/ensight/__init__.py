"""EnSight cases. Each part is a block.

Tack decodes the usual Gold cases by itself. VTK reads the others, after their files are checked.
"""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from tack.interop.host.memory import is_remembering, recall
from tack.interop.vtk.arrays import new_vtk, text_of
from tack.io.content import mapped as mapped
from tack.io.content import stamp_of
from tack.io.errors import BadFileError
from tack.io.formats.ensight import gold
from tack.io.formats.ensight.case import Case
from tack.io.loaders import Format, RawPiece, Request
from tack.io.vtk_meshes import UnusualError
from tack.io.vtk_readers import output_of, pieces_of, times_of


def load(path: Path, request: Request) -> Sequence[RawPiece]:
    case, steps = _case_and_times(path)
    time = request.time_among(steps)
    with suppress(UnusualError):
        return gold.load(case, time, request)
    return _load_by_vtk(path, case, request)


def _case_and_times(path: Path) -> tuple[Case, list[float]]:
    return recall("case", stamp_of(path), lambda: (x := Case(path), times_of(_open(path, x))))


def _load_by_vtk(path: Path, case: Case, request: Request) -> Sequence[RawPiece]:
    # A reader keeps its geometry, also where the coordinates change. So only a fixed one is reused.
    stamp = case, case.is_fixed or object()
    reader, steps = recall("reader", stamp, lambda: (x := _open(path, case), times_of(x)))
    time = request.time_among(steps)
    recall("variables", (case, time), lambda: case.check_variables(time or 0))
    for on in ("Point", "Cell") if case.is_gold else ():
        selection = getattr(reader, f"Get{on}ArraySelection")()
        for name in map(selection.GetArrayName, range(selection.GetNumberOfArrays())):
            selection.SetArraySetting(name, request.wants(text_of(name)))
    if not case.is_gold:
        return request.share(_pieces(reader, time))
    if not _select_parts(reader, request):
        return []
    if not (pieces := _pieces(reader, time)):
        raise BadFileError("VTK's reader finds none of its parts in this step")
    if case.cells_step is not None and not any(x.mesh.GetNumberOfCells() for x in pieces):
        whole = recall("elements", case, lambda: _with_elements(path, case, request))
        for piece, other in zip(pieces, whole, strict=False):
            _take_cells(piece.mesh, other.mesh)
    return pieces


def _select_parts(reader: Any, request: Request) -> bool:
    """Have the reader load this rank's parts, and say whether there are any."""
    parts = reader.GetPartSelection()
    own = request.share(range(parts.GetNumberOfArrays()))
    for index in range(parts.GetNumberOfArrays()):
        parts.SetArraySetting(parts.GetArrayName(index), index in own)
    return bool(own)


def _with_elements(path: Path, case: Case, request: Request) -> list[RawPiece]:
    """The parts in the one step that has their elements, where only the coordinates change."""
    steps = times_of(reader := _open(path, case))
    _select_parts(reader, request)
    return _pieces(reader, Request(min(case.cells_step or 0, len(steps) - 1)).time_among(steps))


def _take_cells(mesh: Any, other: Any) -> None:
    if (
        points := mesh.GetPoints()
    ) is None or mesh.GetNumberOfPoints() != other.GetNumberOfPoints():
        raise BadFileError("only its coordinates should change, but a part's number of them does")
    mesh.CopyStructure(other)
    mesh.SetPoints(points)


def _pieces(reader: Any, time: float | None) -> list[RawPiece]:
    """Meshes whose arrays are their own, since the reader may give its again in the next step."""
    reader.Modified()  # Or it would give the same arrays again for the same time.
    pieces = list(pieces_of(output_of(reader, time), time))
    for piece in pieces:
        given, piece.mesh = piece.mesh, piece.mesh.NewInstance()
        piece.mesh.ShallowCopy(given)
        if is_remembering():
            piece.mesh.GetPointData().DeepCopy(given.GetPointData())
            piece.mesh.GetCellData().DeepCopy(given.GetCellData())
    return pieces


def times(path: Path) -> list[float]:
    return _case_and_times(path)[1]


def _open(path: Path, case: Case) -> Any:
    case.geometry_at(-np.inf)  # The reader looks through the first for the names of its parts.
    kind = "EnSightGoldCombined" if case.is_gold else "GenericEnSight"
    reader = new_vtk(f"IOEnSight.vtk{kind}Reader")
    reader.SetCaseFileName(os.fsencode(path.absolute()))
    return reader


FORMAT = Format(load, times, has_other_files=True)
