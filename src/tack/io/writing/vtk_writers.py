"""What the formats share: the pieces to write, and driving VTK's writers."""

from __future__ import annotations

import copy
import numbers
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from tack.dataset import DataSet, PartitionedDataSet, merge_pieces
from tack.dataset.model.collective import AnyDataSet
from tack.dataset.pieces.ghosts import as_pieces
from tack.dataset.ranks import rank_and_size
from tack.interop.vtk.arrays import named_arrays, vtk_module
from tack.io.errors import BadFileError
from tack.io.vtk_log import raising_logged_errors
from tack.notices import warn

TIME = "TimeValue"
"""Where VTK's readers look for a file's time."""

_PROBE_BYTES = 1 << 16
"""More bytes than a file's last disk block can have free."""


def pieces_of(data: PartitionedDataSet) -> list[DataSet]:
    """This rank's pieces, with the whole's metadata too. With none, rank 0 has an empty one."""
    pieces = data.pieces
    if not data.num_pieces:
        pieces = (merge_pieces(data),)[rank_and_size(data.comm)[0] :]
    return [_with_metadata(piece, data) for piece in pieces]


def one_mesh(data: PartitionedDataSet) -> DataSet:
    if len(data) == 1:
        return pieces_of(data)[0]
    warn_of_blocks(data)
    merged = merge_pieces(data)
    merged.metadata = {}
    if own := {name for piece in data for name in piece.metadata} - data.metadata.keys():
        warn(f"the format has one mesh, so the pieces' own metadata is left out: {quoted(own)}")
    return _with_metadata(merged, data)


def warn_of_blocks(data: PartitionedDataSet) -> None:
    if len(names := {*data.gather(lambda piece: piece.name)}) > 1:
        warn(f"the format has no blocks, so the names of these are left out: {quoted(names)}")


def quoted(names: Any, most: int = 12) -> str:
    listed = sorted(map(repr, names))
    rest = f" and {len(listed) - most:,} more" if len(listed) > most else ""
    return ", ".join(listed[:most]) + rest


def _with_metadata(piece: DataSet, whole: PartitionedDataSet) -> DataSet:
    piece = copy.copy(piece)
    piece.metadata = piece.metadata | whole.metadata
    if isinstance(time := piece.metadata.get("time"), numbers.Real):
        piece.metadata[TIME] = float(time)
    return piece


def time_of(data: AnyDataSet) -> float | None:
    """The time in a dataset's metadata, or else in its pieces'."""
    given = [data.metadata.get("time"), *as_pieces(data).gather(lambda p: p.metadata.get("time"))]
    return next((float(time) for time in given if isinstance(time, numbers.Real)), None)


def at_time(data: AnyDataSet, time: float) -> AnyDataSet:
    data = copy.copy(data) if isinstance(data, DataSet) else data.with_pieces(data)
    data.metadata = data.metadata | {"time": time}
    return data


def collections_of(mesh: Any) -> Iterator[Any]:
    yield from (mesh.GetPointData(), mesh.GetCellData(), mesh.GetFieldData())


def rename(mesh: Any, legal: Callable[[str], str]) -> None:
    """Give arrays names that a format can hold, no two alike, with a warning of each change."""
    for collection in collections_of(mesh):
        arrays = [array for _, array in named_arrays(collection)]
        taken = {array.GetName() for array in arrays}
        for array in arrays:
            if (name := legal(given := array.GetName() or "") or "unnamed") != given:
                while name in taken:
                    name += "_"
                taken.add(name)
                array.SetName(name)
                warn(f"the format cannot hold the name {given!r}, so it is written as {name!r}")


def run(writer: Any, mesh: Any, path: Path) -> None:
    writer.SetInputData(mesh)
    writer.SetFileName(os.fsencode(path))
    with raising_logged_errors():
        succeeded = writer.Write()
        if path.exists():  # A full disk is the cause of whatever VTK then logs.
            _check_room(path)
    if not succeeded or writer.GetErrorCode():
        cause = vtk_module("CommonMisc").vtkErrorCode.GetStringFromErrorCode(writer.GetErrorCode())
        raise BadFileError(f"VTK's writer failed, and says {cause}")


def _check_room(path: Path) -> None:
    """Raise if the disk is full, which some writers do not notice: the file then cannot grow."""
    size = path.stat().st_size
    with path.open("ab") as file:
        file.write(os.urandom(_PROBE_BYTES))
    os.truncate(path, size)
