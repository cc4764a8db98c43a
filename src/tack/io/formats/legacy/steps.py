"""A legacy file as a step of a series, decoded with no call of VTK's reader.

Each file repeats its mesh. A section of that is checked and decoded only if its bytes differ from
those of the step before.
"""

from __future__ import annotations

import mmap
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from tack.dataset.shapes import POLYHEDRON
from tack.interop.host.memory import recall
from tack.interop.host.ragged import HostArray
from tack.interop.vtk.arrays import new_vtk, vtk_of
from tack.io.checks.legacy import Declarations
from tack.io.formats.legacy.values import numbers_at, vtk_array
from tack.io.loaders import Request
from tack.io.vtk_meshes import UnusualError, cell_array, mark, points_at
from tack.notices import warn

_MESHES = {
    "STRUCTURED_POINTS": "ImageData",
    "RECTILINEAR_GRID": "RectilinearGrid",
    "STRUCTURED_GRID": "StructuredGrid",
    "UNSTRUCTURED_GRID": "UnstructuredGrid",
    "POLYDATA": "PolyData",
}
_LISTS = {"VERTICES": "Verts", "LINES": "Lines", "POLYGONS": "Polys", "TRIANGLE_STRIPS": "Strips"}
_SETTINGS = {
    "DIMENSIONS": ("SetDimensions", int),
    "EXTENT": ("SetExtent", int),
    "ORIGIN": ("SetOrigin", float),
    "SPACING": ("SetSpacing", float),
    "ASPECT_RATIO": ("SetSpacing", float),
}
_ROLES = {"NORMALS": "Normals", "TEXTURE_COORDINATES": "TCoords", "GLOBAL_IDS": "GlobalIds"}
_HOLDERS = {"POINT_DATA": "GetPointData", "CELL_DATA": "GetCellData", "FIELD": "GetFieldData"}


class _Section(NamedTuple):
    stored: bytes
    rows: int
    arrays: list[HostArray]


class _Contents(Declarations):
    """The declarations, with the numbers of the mesh's sections by their keywords."""

    def __init__(self, content: mmap.mmap) -> None:
        super().__init__(content, warn)
        self.settings: dict[str, list[bytes]] = {}
        self.sections: dict[str, list[HostArray]] = {}

    def mesh_section(self, keyword: str) -> int:
        file, start = self.file, self.file.at
        if keyword in _SETTINGS:
            rows = super().mesh_section(keyword)
            self.settings[keyword] = file.content[start : file.at].split()
            return rows
        kept: list[_Section] = recall(f"legacy {keyword}", (self.version, file.is_binary), list)
        if not (kept and self._skip(kept[0].stored)):
            kept.clear()
            before, rows = len(file.stored), super().mesh_section(keyword)
            arrays = [numbers_at(file, each) for each in file.stored[before:]]
            kept.append(_Section(file.content[start : file.at], rows, arrays))
        if kept[0].rows:
            self.sections[keyword] = kept[0].arrays
        return kept[0].rows

    def _skip(self, known: bytes) -> bool:
        """Take these bytes, if they come next and are the whole of their section."""
        file, start, stop = self.file, self.file.at, self.file.at + len(known)
        with memoryview(file.content) as whole, whole[start:stop] as stored:
            if len(stored) != len(known) or not known.startswith(stored):
                return False
        file.at = stop
        has_ended = file.is_binary or any(
            map(bytes.isspace, (known[-1:], file.content[stop : stop + 1]))
        )
        if not has_ended or file.peek() == "METADATA":
            file.at = start
        return file.at == stop


def decoded(content: mmap.mmap, request: Request, read: Callable[[], Any]) -> Any:
    """A file's mesh. `read` has VTK read it, for cells that only VTK knows."""
    contents = _Contents(content)
    contents.check()
    mesh, sections = new_vtk(f"CommonDataModel.vtk{_MESHES[contents.kind]}"), contents.sections
    if lists := {key: sections[key] for key in (*_LISTS, "CELLS", "CELL_TYPES") if key in sections}:
        mesh.CopyStructure(recall("legacy cells", lists, lambda: _cells(mesh, lists, read)))
    for keyword, words in contents.settings.items():
        setter, type = _SETTINGS[keyword]
        getattr(mesh, setter)([*map(type, words)])
    for [positions] in filter(None, [sections.get("POINTS")]):
        mesh.SetPoints(points_at(positions.reshape(-1, 3)))
    for axis in (axis for axis in "XYZ" if f"{axis}_COORDINATES" in sections):
        getattr(mesh, f"Set{axis}Coordinates")(vtk_of(sections[f"{axis}_COORDINATES"][0].copy()))
    _add_arrays(mesh, contents, request)
    return mesh


def _cells(like: Any, lists: dict[str, list[HostArray]], read: Callable[[], Any]) -> Any:
    structure = like.NewInstance()
    for keyword in lists.keys() & _LISTS.keys():
        getattr(structure, f"Set{_LISTS[keyword]}")(_cell_array(lists[keyword]))
    for [types] in filter(None, [lists.get("CELL_TYPES")]):
        if not 0 <= types.min() <= types.max() < 256 or (types == POLYHEDRON.code).any():
            structure.CopyStructure(read())
        else:
            structure.SetCells(vtk_of(types.astype(np.uint8)), _cell_array(lists["CELLS"]))
    return structure


def _cell_array(arrays: list[HostArray]) -> Any:
    """From offsets and ids, or from one array in which each cell starts with its size."""
    if len(arrays) == 2:
        return cell_array(*arrays)
    cells, numbers = new_vtk("CommonDataModel.vtkCellArray"), new_vtk("CommonCore.vtkIdTypeArray")
    numbers.DeepCopy(vtk_of(arrays[0]))
    cells.ImportLegacyFormat(numbers)
    return cells


def _add_arrays(mesh: Any, contents: _Contents, request: Request) -> None:
    """Of several arrays with one role, the first has it."""
    roles: dict[tuple[str, str], str] = {}
    if len({(array.section, array.name) for array in contents.arrays}) < len(contents.arrays):
        raise UnusualError
    for array in contents.arrays:
        if array.keyword in _ROLES:
            roles.setdefault((array.section, array.keyword), array.name)
        if array.section == "FIELD" or array.keyword == "GLOBAL_IDS" or request.wants(array.name):
            getattr(mesh, _HOLDERS[array.section])().AddArray(vtk_array(contents.file, array))
    for (section, keyword), name in roles.items():
        mark(getattr(mesh, _HOLDERS[section])(), name, _ROLES[keyword])
