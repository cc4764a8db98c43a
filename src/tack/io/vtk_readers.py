"""Driving VTK's readers, and taking apart the trees of blocks that some of them give."""

from __future__ import annotations

import os
from collections.abc import Container, Iterator
from pathlib import Path
from typing import Any

from tack.interop.vtk.arrays import new_vtk, text_of
from tack.interop.vtk.blocks import leaves_of
from tack.io.errors import BadFileError
from tack.io.loaders import RawPiece, Request
from tack.io.vtk_log import raising_logged_errors
from tack.io.vtk_meshes import MESH_ROLES


def reader_of(path: Path, name: str) -> Any:
    reader = new_vtk(name)
    reader.SetFileName(os.fsencode(path))
    return reader


def times_of(reader: Any) -> list[float]:
    """Have a reader look through its file, and give the times that it found."""
    with raising_logged_errors():
        reader.UpdateInformation()
    key = reader.GetExecutive().TIME_STEPS()
    return list(reader.GetOutputInformation(0).Get(key) or ())


def output_of(reader: Any, time: float | None = None, rank: int = 0, size: int = 1) -> Any:
    """Run a reader, for one time step and one rank's pieces."""
    with raising_logged_errors():
        if time is None:
            succeeded = reader.UpdatePiece(rank, size, 0)
        else:
            succeeded = reader.UpdateTimeStep(time, rank, size)
    if not succeeded:
        raise BadFileError("VTK's reader failed, and gave no reason")
    return reader.GetOutputDataObject(0)


def select(request: Request, reader: Any, also: Container[str] = ()) -> None:
    """Have a reader load only the arrays that are wanted, and those named."""
    for selection in (reader.GetPointDataArraySelection(), reader.GetCellDataArraySelection()):
        for name in map(selection.GetArrayName, range(selection.GetNumberOfArrays())):
            selection.SetArraySetting(name, name in also or request.wants(text_of(name)))


def drop_unwanted(request: Request, mesh: Any) -> None:
    """Remove the arrays that are not wanted, for readers that load everything."""
    for arrays in (mesh.GetPointData(), mesh.GetCellData()):
        for index in reversed(range(arrays.GetNumberOfArrays())):
            name, array = arrays.GetArrayName(index), arrays.GetAbstractArray(index)
            is_marked = any(array is getattr(arrays, f"Get{role}")() for role in MESH_ROLES)
            if name and not (is_marked or request.wants(text_of(name))):
                arrays.RemoveArray(index)


def pieces_of(output: Any, time: float | None) -> Iterator[RawPiece]:
    """The meshes in a reader's output, named by their blocks, with the whole's values."""
    for name, mesh in leaves_of(output):
        if not mesh.IsA("vtkDataSet"):
            raise BadFileError(f"it holds a {mesh.GetClassName()}, which Tack does not read")
        inherit(mesh, output.GetFieldData())
        yield RawPiece(mesh, name, time)


def joined(*names: str) -> str:
    return "/".join(filter(None, names))


def inherit(mesh: Any, values: Any) -> None:
    """Give a mesh those whole-dataset values that it has none of its own for."""
    for index in range(values.GetNumberOfArrays()):
        if not mesh.GetFieldData().HasArray(values.GetArrayName(index)):
            mesh.GetFieldData().AddArray(values.GetAbstractArray(index))
