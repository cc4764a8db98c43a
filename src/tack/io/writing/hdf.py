"""VTKHDF files."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from tack.dataset import DataSet, PartitionedDataSet
from tack.dataset.shapes import POLYHEDRON
from tack.interop.vtk import exporting
from tack.interop.vtk.arrays import new_vtk
from tack.interop.vtk.blocks import distinct_names, tree_of
from tack.interop.vtk.metadata import metadata_of
from tack.interop.vtk.units import PREFIX
from tack.io.checks.containers import check_container
from tack.io.errors import BadFileError
from tack.io.hdf5.metadata import save_metadata
from tack.io.hdf5.units import save_units
from tack.io.vtk_log import silence_hdf5
from tack.io.writing.common_arrays import unify_arrays
from tack.io.writing.vtk_writers import TIME, pieces_of, quoted, rename, run
from tack.notices import warn

_LONGEST_CHUNK = 25_000


def save(path: Path, data: PartitionedDataSet) -> None:
    pieces, unwritten = pieces_of(data), dict[str, Any]()
    if len(pieces) == 1 and not pieces[0].num_points:  # An empty grid would be unreadable.
        whole = _renamed(exporting.unstructured_grid(pieces[0]))
    elif len(pieces) == 1:
        whole = exporting.dataset_to_vtk(pieces[0])
        unwritten = {"": _taken_metadata(whole)} if exporting.is_plain_grid(pieces[0]) else {}
        whole = _renamed(whole)
    elif _are_partitions(pieces):
        data.schema().chosen(None)
        whole = _partitions(pieces, {*data.metadata, *([TIME] if "time" in data.metadata else [])})
    else:
        whole, unwritten = _blocks(pieces)
    writer = new_vtk("IOHDF.vtkHDFWriter")
    # Every array takes at least one chunk.
    writer.SetChunkSize(min(max(piece.num_points for piece in pieces) + 1, _LONGEST_CHUNK))
    writer.SetCompressionLevel(1)
    silence_hdf5()
    try:
        run(writer, whole, path)
        check_container(path)  # VTK does not notice a failure in closing the file.
        save_metadata(path, unwritten)
        if not whole.IsA("vtkPartitionedDataSet") and not whole.IsA("vtkUnstructuredGrid"):
            save_units(path, {legal(x): data.schema().units(x) for x in data.schema().fields})
    except (BadFileError, OSError):
        # HDF5 keeps open a file that it could not finish, so removing that would free no room.
        with suppress(OSError):
            os.truncate(path, 0)
        raise


def _are_partitions(pieces: Sequence[DataSet]) -> bool:
    """VTK's writer spoils partitions that are grids, or of which only some have polyhedra."""
    kinds = {(piece.name, POLYHEDRON in piece.topology.shapes) for piece in pieces}
    return len(kinds) == 1 and not any(map(exporting.is_plain_grid, pieces))


def _partitions(pieces: Sequence[DataSet], shared: set[str]) -> Any:
    """One partitioned dataset. The first piece's field data becomes the whole's."""
    own = {name for piece in pieces for name in piece.metadata} - shared
    if lost := own - ({TIME} if "time" in own else set()):
        warn(f"VTK keeps no metadata of a piece in this format, so this is lost: {quoted(lost)}")
    for piece in pieces:
        kept = shared if piece is pieces[0] else ()
        piece.metadata = {name: value for name, value in piece.metadata.items() if name in kept}
    meshes = [_renamed(exporting.unstructured_grid(piece)) for piece in pieces]
    unify_arrays(meshes)
    whole = new_vtk("CommonDataModel.vtkPartitionedDataSet")
    for index, mesh in enumerate(meshes):
        whole.SetPartition(index, mesh)
    return whole


def _blocks(pieces: Sequence[DataSet]) -> tuple[Any, dict[str, Any]]:
    """A tree of blocks, and the metadata of each by its name."""
    names = distinct_names([legal(piece.name) for piece in pieces])
    if changed := {p.name for p, name in zip(pieces, names, strict=True) if p.name != name}:
        warn(f"each piece is written as a block, under another name for these: {quoted(changed)}")
    meshes = [*map(exporting.dataset_to_vtk, pieces)]
    metadata = dict(zip(names, map(_taken_metadata, meshes), strict=True))
    return tree_of([*map(_renamed, meshes)], names), metadata


def _taken_metadata(mesh: Any) -> dict[str, Any]:
    """Take out the field data that VTK would not write. Units have a group of their own."""
    metadata = {name: x for name, x in metadata_of(mesh).items() if not name.startswith(PREFIX)}
    mesh.GetFieldData().Initialize()
    return metadata


def _renamed(mesh: Any) -> Any:
    rename(mesh, legal)
    return mesh


def legal(name: str) -> str:
    return re.sub("[./]", "_", name)
