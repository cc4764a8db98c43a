"""Putting VTK's meshes together from arrays, for the steps that Tack decodes by itself."""

from __future__ import annotations

from typing import Any

from tack.interop.host.attributes import DEGREES, RATIONAL_WEIGHTS
from tack.interop.host.ragged import HostArray
from tack.interop.vtk.arrays import new_vtk, vtk_of

MESH_ROLES = "GlobalIds", DEGREES, RATIONAL_WEIGHTS
"""The marks on arrays that belong to the mesh, and so are read whichever fields are wanted."""

ROLES = "Normals", "TCoords", *MESH_ROLES
"""The marks on arrays that a dataset keeps."""


class UnusualError(Exception):
    """A file is damaged or laid out in a rare way. VTK's reader is to read it, or say why not."""


def points_at(positions: HostArray) -> Any:
    if positions.ndim != 2 or positions.shape[1] != 3 or positions.dtype.kind != "f":
        raise UnusualError
    points = new_vtk("CommonCore.vtkPoints")
    points.SetData(vtk_of(positions))
    return points


def cell_array(offsets: HostArray, ids: HostArray) -> Any:
    """Lists of ids. The offsets start with 0, and end with the number of ids."""
    if {offsets.dtype.kind, ids.dtype.kind} - {"i", "u"} or (offsets.ndim, ids.ndim) != (1, 1):
        raise UnusualError
    if offsets[0] or offsets[-1] != len(ids) or (offsets[1:] < offsets[:-1]).any():
        raise UnusualError
    type = "i4" if offsets.dtype == ids.dtype == "i4" else "i8"
    cells = new_vtk("CommonDataModel.vtkCellArray")
    cells.SetData(*(vtk_of(each.astype(type, copy=False)) for each in (offsets, ids)))
    return cells


def mark(arrays: Any, name: str, role: str) -> None:
    """Give an array a role, if it has as many components as the role takes."""
    widths = {"Normals": (3,), "TCoords": (1, 2, 3), DEGREES: (3,)}.get(role, (1,))
    if (array := arrays.GetArray(name)) is not None:
        if array.GetNumberOfComponents() not in widths:
            raise UnusualError
        getattr(arrays, f"SetActive{role}")(name)


def texts_of(texts: list[bytes], name: str) -> Any:
    array = new_vtk("CommonCore.vtkStringArray")
    array.SetName(name)
    for text in texts:
        array.InsertNextValue(text)
    return array
