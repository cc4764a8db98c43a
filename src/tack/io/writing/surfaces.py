"""The formats of surfaces: STL and PLY."""

from __future__ import annotations

import copy
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np

from tack.dataset import H1, Constant, DataSet, Field, PartitionedDataSet, merge_pieces
from tack.dataset.core.carry import Cargo
from tack.dataset.ops.take import take_cells
from tack.dataset.shapes import VERTEX
from tack.interop.vtk.arrays import new_vtk, numbers_of, vtk_of
from tack.interop.vtk.exporting import poly_data
from tack.io.writing.vtk_writers import quoted, run, warn_of_blocks
from tack.lang.types import u8
from tack.notices import warn

_MAX_PLY_CORNERS = 255
_COLORS = {"RGB": (3,), "RGBA": (4,)}


def save_stl(path: Path, data: PartitionedDataSet) -> None:
    surface = _surface(merged := _merged(data), ())
    if not surface.GetNumberOfPolys():
        if merged.num_cells:
            raise ValueError("the format holds only polygons: write .vtu instead")
        path.write_bytes(bytes(84))  # VTK's writer refuses a file of no triangles.
        return
    writer = new_vtk("IOGeometry.vtkSTLWriter")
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
    writer, on_points = new_vtk("IOPLY.vtkPLYWriter"), surface.GetPointData()
    for role, name in roles.items():
        if role == "colors":
            writer.SetArrayName(name)
            writer.SetEnableAlpha(name == "RGBA")
        else:
            values = numbers_of(on_points.GetArray(name)).astype(np.float32)
            getattr(on_points, f"Set{role}")(vtk_of(values, role))
    run(writer, surface, path)


def _roles(data: DataSet) -> dict[str, str]:
    """The fields that VTK's PLY writer has a place for, under the names that its reader gives."""
    roles, spaces = {}, (H1(data), Constant(data))
    for name, field in data.fields.items():
        type, is_on_points = field.values.dtype, field.space == H1(data)
        if is_on_points and type.scalar.is_float:
            for role, shape in (("Normals", (3,)), ("TCoords", (2,))):
                if (name.lower(), type.shape) == (role.lower(), shape):
                    roles[role] = name
        elif type.scalar is u8 and type.shape == _COLORS.get(name) and field.space in spaces:
            roles["colors"] = name
    return roles


def _merged(data: PartitionedDataSet) -> DataSet:
    """These formats have no ghost flags, so ghost cells would count twice."""
    warn_of_blocks(data)
    merged = copy.copy(data[0] if len(data) == 1 else merge_pieces(data))
    if (owned := merged.ghosts._owned("cells")) is not None:
        merged = take_cells(Cargo(merged, None), owned)
    merged.metadata = {name: None for each in (data, *data) for name in each.metadata}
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
    _warn_of_rounding(data)
    return surface


def _warn_of_rounding(data: DataSet) -> None:
    lower, upper = bounds = data.bounds
    if data.geometry.values.dtype.scalar.bits > 32:
        with np.errstate(over="ignore"):
            error = np.spacing(np.float32(abs(bounds).max())) / 2
        if data.num_points and not error <= 1e-5 * (upper - lower).max():
            warn(f"the format has only f32, which moves points this far out by up to {error:.2g}")
