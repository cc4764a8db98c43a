"""From the raw pieces that a format's reader gives to datasets."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from tack.dataset import DataSet
from tack.dataset.series.identity import Evidence
from tack.interop.host.memory import is_remembering
from tack.interop.host.placement import Placement
from tack.interop.vtk.arrays import text_of
from tack.interop.vtk.blocks import PIECE_OF
from tack.interop.vtk.importing import adopt_ids_of, convert_vtk
from tack.io import formats
from tack.io.errors import BadFileError, faults_in
from tack.io.loaders import NO_SPHERE, RawPiece, Request
from tack.io.vtk_readers import drop_unwanted


def datasets_in(path: Path, placement: Placement, request: Request) -> list[DataSet]:
    """This rank's pieces of a file, each with those of the wanted fields that it has."""
    return datasets_of(formats.of(path).load(path, request), path, placement, request)


def datasets_of(
    loaded: Sequence[RawPiece], path: Path, placement: Placement, request: Request
) -> list[DataSet]:
    if request.sphere and not formats.of(path).has_longitudes:
        raise BadFileError(NO_SPHERE)
    pieces = []
    for raw in loaded:
        if raw.convert is convert_vtk:
            drop_unwanted(request, raw.mesh)
        with faults_in(raw.source):
            data = _dataset(raw, placement)
        if raw.convert is convert_vtk and max(len(loaded), request.size) > 1:
            adopt_ids_of(raw.mesh, data)
        data.name = str(data.metadata.pop(PIECE_OF, raw.name)) or path.stem
        if raw.time is not None:
            data.metadata["time"] = raw.time
        if is_remembering():
            data.lineage = Evidence(data, raw.stored_cells, _marked_ids(raw))
        if request.fields is not None:
            wanted = data.fields.selected(request.fields)
            data.fields.clear()
            data.fields.update(wanted)
        pieces.append(data)
    return pieces


def _marked_ids(raw: RawPiece) -> str | None:
    ids = raw.mesh.GetPointData().GetGlobalIds() if raw.convert is convert_vtk else None
    return None if ids is None else text_of(ids.GetName() or "")


def _dataset(raw: RawPiece, placement: Placement) -> DataSet:
    """Convert a piece. What the dataset layer refuses, such as a bad id, is the file's fault."""
    try:
        return raw.convert(raw.mesh, placement)
    except ValueError as error:
        raise BadFileError(error) from error
