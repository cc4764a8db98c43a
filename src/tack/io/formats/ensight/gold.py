"""The parts of an EnSight Gold case, decoded with no call of VTK's reader.

So another thread may read a step. A part's coordinates and its elements are decoded only if their
bytes differ from those of the step before.
"""

from __future__ import annotations

import mmap
from typing import Any

import numpy as np

from tack.dataset.model.ghosts import HIDDEN_POINT
from tack.interop.host.attributes import GHOSTS
from tack.interop.host.memory import is_remembering, recall
from tack.interop.host.ragged import HostArray, offsets_of
from tack.interop.vtk.arrays import new_vtk, vtk_of
from tack.interop.vtk.blocks import distinct_names
from tack.io.checks.ensight import Geometry, Part, Span, Values, can_check
from tack.io.content import mapped, stamp_of
from tack.io.errors import BadFileError, faults_in
from tack.io.formats.ensight.case import Case, Variable
from tack.io.loaders import RawPiece, Request
from tack.io.vtk_meshes import UnusualError, cell_array, mark, points_at

_CODES = {
    "point": 1,
    "bar2": 3,
    "bar3": 21,
    "tria3": 5,
    "tria6": 22,
    "quad4": 9,
    "quad8": 23,
    "tetra4": 10,
    "tetra10": 24,
    "pyramid5": 14,
    "pyramid13": 27,
    "penta6": 13,
    "penta15": 26,
    "hexa8": 12,
    "hexa20": 25,
    "nsided": 7,
    "nfaced": 42,
}
_NODE_IDS = "Node Ids"
_SYMMETRIC = [0, 1, 2, 3, 5, 4]
"""EnSight has XZ before YZ."""


def load(case: Case, time: float | None, request: Request) -> list[RawPiece]:
    if not case.is_plain:
        raise UnusualError
    name = case.geometry_name(time or 0)
    with faults_in(name):
        stamp = stamp_of(case.folder / name), request.rank, request.size
    geometry, names, shapes = recall("EnSight parts", stamp, lambda: _parts(case, name, request))
    meshes = {number: _for_one_step(shape) for number, shape in shapes.items()}
    for variable in case.variables:
        _add_variable(meshes, case, geometry, variable, time or 0, request)
    for mesh in meshes.values():
        for key, value in case.constants_at(time or 0).items():
            mesh.GetFieldData().AddArray(vtk_of(np.array([value], np.float32), key))
    one_mesh = None if case.cells_step is None else case.path
    return [RawPiece(meshes[k], names[k], time, stored_cells=one_mesh) for k in meshes]


def _parts(
    case: Case, name: str, request: Request
) -> tuple[Geometry, dict[int, str], dict[int, Any]]:
    """The geometry that has the elements, and the names and meshes of this rank's parts."""
    with faults_in(name), mapped(case.folder / name) as content:
        geometry = _geometry(content, may_lack_elements=case.cells_step is not None)
        own = request.share([*geometry.parts.items()])
        names = distinct_names([part.name for part in geometry.parts.values()])
        lacks_elements = not any(part.elements for part in geometry.parts.values())
        if case.cells_step is not None and lacks_elements:
            whole, cells = recall("EnSight elements", case, lambda: _all_cells(case, request))
            sizes = [{k: x.size for k, x in each.parts.items()} for each in (geometry, whole)]
            if sizes[0] != sizes[1]:
                raise BadFileError("only its coordinates should change, but their number does")
        else:
            whole, cells = geometry, {number: _cells(content, part) for number, part in own}
        meshes = {number: _mesh(content, part, cells[number]) for number, part in own}
    return whole, dict(zip(geometry.parts, names, strict=True)), meshes


def _geometry(content: mmap.mmap, *, may_lack_elements: bool) -> Geometry:
    if not can_check(content):
        raise UnusualError
    geometry = Geometry(content, may_lack_elements=may_lack_elements)
    for part in geometry.parts.values():
        if part.has_more or {"range", "with_ghost"} & {*part.kind} or not part.name:
            raise UnusualError
        if {keyword for keyword, _ in part.elements} - _CODES.keys():
            raise UnusualError
    return geometry


def _all_cells(case: Case, request: Request) -> tuple[Geometry, dict[int, Any]]:
    """Those of the one step that has the elements, where only the coordinates change."""
    name = case.name_with_elements()
    with faults_in(name), mapped(case.folder / name) as content:
        geometry = _geometry(content, may_lack_elements=False)
        own = request.share([*geometry.parts.items()])
        return geometry, {number: _cells(content, part) for number, part in own}


def _stamp(content: mmap.mmap, spans: list[Span]) -> Any:
    return [(x.form, content[x.start : x.stop]) for x in spans] if is_remembering() else None


def _cells(content: mmap.mmap, part: Part) -> Any:
    """A part's elements on no points, or None for a block."""
    if part.dims:
        return None
    stamp = [(keyword, _stamp(content, spans)) for keyword, spans in part.elements]
    return recall("EnSight cells", stamp, lambda: _decoded_cells(content, part))


def _decoded_cells(content: mmap.mmap, part: Part) -> Any:
    mesh, none = new_vtk("CommonDataModel.vtkUnstructuredGrid"), np.empty(0, np.int32)
    types, sizes, ids = [np.empty(0, np.uint8)], [none], [none]
    faces_of_cells, face_sizes, face_ids = [none], [none], [none]
    for (keyword, spans), count in zip(part.elements, part.counts, strict=True):
        *counts, nodes = (span.numbers(content) for span in spans)
        nodes -= 1
        faces_of_cells.append(counts[0] if keyword == "nfaced" else np.zeros(count, np.int32))
        if keyword == "nfaced":
            face_sizes.append(counts[1])
            face_ids.append(nodes)
            counts[0], nodes = _distinct(
                np.diff(offsets_of(counts[1])[offsets_of(counts[0])]), nodes
            )
        types.append(np.full(count, _CODES[keyword], np.uint8))
        sizes.append(counts[0] if counts else np.full(count, len(nodes) // (count or 1), np.int32))
        ids.append(nodes)
    codes, cells = vtk_of(np.concatenate(types)), _lists(sizes, ids)
    if count := sum(map(len, face_sizes)):
        faces = _lists(faces_of_cells, [np.arange(count)]), _lists(face_sizes, face_ids)
        mesh.SetPolyhedralCells(codes, cells, *faces)
    else:
        mesh.SetCells(codes, cells)
    return mesh


def _lists(sizes: list[HostArray], ids: list[HostArray]) -> Any:
    offsets, joined = offsets_of(np.concatenate(sizes)), np.concatenate(ids)
    return cell_array(offsets.astype(joined.dtype) if len(joined) < 2**31 else offsets, joined)


def _distinct(sizes: HostArray, nodes: HostArray) -> tuple[HostArray, HostArray]:
    """How many distinct nodes each run has, and those nodes in the order in which they come."""
    runs = np.repeat(np.arange(len(sizes)), sizes)
    firsts = np.sort(np.unique(runs << 32 | nodes.astype(np.uint32), return_index=True)[1])
    return np.bincount(runs[firsts], minlength=len(sizes)), nodes[firsts]


def _mesh(content: mmap.mmap, part: Part, cells: Any) -> Any:
    if "uniform" in part.kind:
        mesh, numbers = new_vtk("CommonDataModel.vtkImageData"), part.coordinates.numbers(content)
        mesh.SetOrigin(numbers[:3].tolist())
        mesh.SetSpacing(numbers[3:].tolist())
    elif "rectilinear" in part.kind:
        mesh = new_vtk("CommonDataModel.vtkRectilinearGrid")
        axes = np.split(part.coordinates.numbers(content), np.cumsum(part.dims)[:-1])
        for axis, values in zip("XYZ", axes, strict=True):
            getattr(mesh, f"Set{axis}Coordinates")(vtk_of(values))
    else:
        mesh = new_vtk(f"CommonDataModel.vtk{'Structured' if part.dims else 'Unstructured'}Grid")
        if cells is not None:
            mesh.CopyStructure(cells)
        stamp = _stamp(content, [part.coordinates])
        mesh.SetPoints(recall("EnSight points", stamp, lambda: _points(content, part)))
    if part.dims:
        mesh.SetDimensions(part.dims)
    if part.node_ids:
        mesh.GetPointData().AddArray(vtk_of(part.node_ids.numbers(content), _NODE_IDS))
        mark(mesh.GetPointData(), _NODE_IDS, "GlobalIds")
    if part.iblanks and (is_hidden := part.iblanks.numbers(content) == 0).any():
        mesh.GetPointData().AddArray(vtk_of(is_hidden * np.uint8(HIDDEN_POINT), GHOSTS))
    return mesh


def _points(content: mmap.mmap, part: Part) -> Any:
    return points_at(np.column_stack(np.split(part.coordinates.numbers(content), 3)))


def _for_one_step(kept: Any) -> Any:
    """The steps of a series share no array of a field."""
    mesh = kept.NewInstance()
    mesh.CopyStructure(kept)
    mesh.GetPointData().DeepCopy(kept.GetPointData())
    return mesh


def _add_variable(
    meshes: dict[int, Any],
    case: Case,
    geometry: Geometry,
    variable: Variable,
    time: float,
    request: Request,
) -> None:
    if not request.wants(variable.name):
        return
    name = case.name_at(variable.pattern, variable.time_set, time)
    with faults_in(name), mapped(case.folder / name) as content:
        if not can_check(content):
            raise UnusualError
        found = geometry.values_in(content, variable.components, variable.on_nodes)
        for number in (number for number in meshes if number in found):
            mesh, part = meshes[number], geometry.parts[number]
            if variable.on_nodes or part.dims:
                count = part.size if variable.on_nodes else mesh.GetNumberOfCells()
                runs: list[tuple[Values | None, int]] = [(found[number][-1], count)]
            else:
                runs = _by_element(found[number], part)
            tables = [_table(content, *run, variable.components) for run in runs]
            table = tables[0] if len(tables) == 1 else np.concatenate(tables)
            table = table[:, _SYMMETRIC] if variable.components == 6 else table
            holder = mesh.GetPointData() if variable.on_nodes else mesh.GetCellData()
            holder.AddArray(vtk_of(table, variable.name))


def _by_element(sections: list[Values], part: Part) -> list[tuple[Values | None, int]]:
    """A variable's sections in the geometry's order, which need not be its own."""
    left, runs = [*sections], []
    for (keyword, _), count in zip(part.elements, part.counts, strict=True):
        own = next((each for each in left if each.keyword == keyword), None)
        left = [each for each in left if each is not own]
        runs.append((own, count))
    return runs


def _table(content: mmap.mmap, section: Values | None, count: int, width: int) -> HostArray:
    """A row for each node or element. What the file leaves undefined is NaN."""
    if section is None:
        return np.full((count, width), np.nan, np.float32)
    values = section.values.numbers(content)
    if section.undefined:
        values[values == section.undefined.numbers(content)] = np.nan
    given = values[:, None] if width == 1 else np.column_stack(np.split(values, width))
    if not section.rows:
        return given
    rows, table = section.rows.numbers(content), np.full((count, width), np.nan, np.float32)
    if len(rows) and not 1 <= rows.min() <= rows.max() <= count:
        raise BadFileError(f"it has values at numbers outside 1 to {count:,}")
    table[rows - 1] = given
    return table
