"""From the parts that a format's reader gives to datasets."""

from __future__ import annotations

from pathlib import Path

from tack.dataset import DataSet
from tack.interop.host.placement import Placement
from tack.interop.vtk.blocks import PIECE_OF
from tack.interop.vtk.importing import adopt_ids_of, convert_vtk
from tack.io import formats
from tack.io.errors import BadFileError, faults_in
from tack.io.parts import Part, Request
from tack.io.vtk_readers import drop_unwanted


def datasets_in(path: Path, placement: Placement, request: Request) -> list[DataSet]:
    """This rank's pieces of a file, each with those of the wanted fields that it has."""
    pieces, parts = [], formats.of(path).load(path, request)
    for part in parts:
        if part.convert is convert_vtk:
            drop_unwanted(request, part.mesh)
        with faults_in(part.source):
            data = _dataset(part, placement)
        if part.convert is convert_vtk and max(len(parts), request.size) > 1:
            adopt_ids_of(part.mesh, data)
        data.name = str(data.metadata.pop(PIECE_OF, part.name)) or path.stem
        if part.time is not None:
            data.metadata["time"] = part.time
        if request.fields is not None:
            wanted = data.fields.selected(request.fields)
            data.fields.clear()
            data.fields.update(wanted)
        pieces.append(data)
    return pieces


def _dataset(part: Part, placement: Placement) -> DataSet:
    """Convert a part. What the dataset layer refuses, such as a bad id, is the file's fault."""
    try:
        return part.convert(part.mesh, placement)
    except ValueError as error:
        raise BadFileError(error) from error
