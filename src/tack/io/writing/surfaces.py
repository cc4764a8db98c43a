"""The formats of surfaces: STL and PLY."""

from __future__ import annotations

import copy
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np

from tack.dataset import H1, Constant, DataSet, Field, PartitionedDataSet, merge_pieces
from tack.dataset.output.mapping import FieldSelection
from tack.dataset.output.take import take_cells
from tack.dataset.shapes import VERTEX
from tack.interop.host.ragged import HostArray
from tack.interop.vtk.arrays import new_vtk, numbers_of, vtk_of
from tack.interop.vtk.exporting import poly_data
from tack.interop.vtk.roles import role_key
from tack.io.precision import is_blurred_by_f32
from tack.io.writing.vtk_writers import quoted, run, warn_of_blocks
from tack.lang.types import u8
from tack.notices import warn

_MAX_PLY_CORNERS = 255
_COLORS = {"RGB": (3,), "RGBA": (4,)}
_PROPERTIES = {
    "Normals": ("nx", "ny", "nz"),
    "colors": ("red", "green", "blue", "alpha"),
    "TCoords": ("u", "v"),
}
_TYPES = {"float32": "float", "float64": "double", "uint8": "uchar"}


def save_stl(path: Path, data: PartitionedDataSet) -> None:
    surface = _surface(merged := _merged(data), ())
    if not surface.GetNumberOfPolys():
        if merged.num_cells:
            raise ValueError("the format holds only polygons: write .vtu instead")
        path.write_bytes(bytes(84))  # VTK's writer refuses a file of no triangles.
        return
    writer = new_vtk("IOGeometry.vtkSTLWriter")
    if is_blurred_by_f32(numbers_of(surface.GetPoints().GetData())):
        writer.SetFileTypeToASCII()  # The binary form has only f32.
    else:
        writer.SetFileTypeToBinary()
    run(writer, surface, path)


def save_ply(path: Path, data: PartitionedDataSet) -> None:
    merged = _merged(data)
    roles = _roles(merged)
    surface = _surface(merged, roles.values(), is_cloud=merged.topology.shape is VERTEX)
    if merged.num_cells and merged.topology.shape is not VERTEX and not surface.GetNumberOfPolys():
        raise ValueError("the format holds only polygons or points: write .vtu instead")
    if (corners := surface.GetPolys().GetMaxCellSize()) > _MAX_PLY_CORNERS:
        raise ValueError(f"a polygon has {corners:,} corners, over {_MAX_PLY_CORNERS}, the limit")
    vertices = dict(zip("xyz", numbers_of(surface.GetPoints().GetData()).T, strict=True))
    vertices |= _properties(surface.GetPointData(), roles)
    faces = _properties(surface.GetCellData(), roles)
    header = [
        "ply\nformat binary_little_endian 1.0",
        f"element vertex {surface.GetNumberOfPoints()}",
        *_declarations(vertices),
        f"element face {surface.GetNumberOfPolys()}\nproperty list uchar int vertex_indices",
        *_declarations(faces),
        "end_header\n",
    ]
    with path.open("wb") as file:
        file.write("\n".join(header).encode())
        file.write(np.column_stack([*map(_bytes_of, vertices.values())]).data)
        file.write(_face_records(surface.GetPolys(), faces.values()).data)


def _properties(arrays: Any, roles: dict[str, str]) -> dict[str, HostArray]:
    """The values of PLY's properties, by their names."""
    return {
        label: column
        for role, name in roles.items()
        if arrays.HasArray(name)
        for label, column in zip(
            _PROPERTIES[role], numbers_of(arrays.GetArray(name)).T, strict=False
        )
    }


def _declarations(properties: dict[str, HostArray]) -> list[str]:
    return [f"property {_TYPES[x.dtype.name]} {name}" for name, x in properties.items()]


def _bytes_of(values: HostArray) -> HostArray:
    little = np.ascontiguousarray(values, values.dtype.newbyteorder("<"))
    return little.view(np.uint8).reshape(len(values), values.itemsize)


def _face_records(polygons: Any, colors: Collection[HostArray]) -> HostArray:
    """For each face a byte for its number of corners, their ids, and the bytes of its colour."""
    offsets = numbers_of(polygons.GetOffsetsArray()).astype(np.int64)
    ids = _bytes_of(numbers_of(polygons.GetConnectivityArray()).astype(np.int32))
    places = np.column_stack([offsets[:-1], *[offsets[1:]] * len(colors)])
    added = np.column_stack([np.diff(offsets), *colors])
    return np.insert(ids.ravel(), 4 * places.ravel(), added.ravel())


def _roles(data: DataSet) -> dict[str, str]:
    """The fields that PLY has a place for, by their roles."""
    roles, spaces = {}, (H1(data), Constant(data))
    for name, field in data.fields.items():
        type, is_on_points = field.values.dtype, field.space == H1(data)
        if is_on_points and type.scalar.is_float:
            for role, shape in (("Normals", (3,)), ("TCoords", (2,))):
                marked = str(data.metadata.get(role_key("point", role)))
                if type.shape == shape and (name == marked or name.lower() == role.lower()):
                    roles[role] = name
        elif type.scalar is u8 and type.shape == _COLORS.get(name) and field.space in spaces:
            roles["colors"] = name
    return roles


def _merged(data: PartitionedDataSet) -> DataSet:
    """These formats have no ghost flags, so ghost cells would count twice."""
    warn_of_blocks(data)
    merged = copy.copy(data[0] if len(data) == 1 else merge_pieces(data))
    if (owned := merged.ghosts.owned("cells")) is not None:
        merged = take_cells(FieldSelection(merged), owned)
    merged.metadata = {name: x for each in (*data, data) for name, x in each.metadata.items()}
    return merged


def _surface(data: DataSet, kept: Collection[str], *, is_cloud: bool = False) -> Any:
    """The polygons with the fields that are `kept`. Warnings name the rest."""
    fields: dict[str, Field] = {name: data.fields[name] for name in kept}
    lost = {"fields": data.fields.keys() - fields, "sets": data.sets, "metadata": data.metadata}
    if listed := [f"the {noun} {quoted(names)}" for noun, names in lost.items() if names]:
        warn(f"the format has no place for {'; '.join(listed)}")
    if data.num_cells and all(shape.dimension == 3 for shape in data.topology.shapes):
        raise ValueError("the format holds surfaces, and the cells are solids: write .vtu instead")
    surface = poly_data(DataSet(data.topology, data.geometry, fields))
    if (others := surface.GetNumberOfCells() - surface.GetNumberOfPolys()) and not is_cloud:
        warn(f"the format has no vertices or lines, so {others:,} are left out")
    for name, array in [(name, surface.GetCellData().GetArray(name)) for name in kept]:
        if array is not None:
            surface.GetCellData().AddArray(vtk_of(numbers_of(array)[others:], name))
    surface.SetVerts(None)
    surface.SetLines(None)
    return surface
