"""One of VTK's XML files as a step of a series.

Each file repeats its mesh. The points and the cells are decoded only if their stored bytes differ
from those of the step before.
"""

from __future__ import annotations

import itertools
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element

import numpy as np

from tack.dataset.shapes import POLYHEDRON
from tack.interop.host.memory import recall
from tack.interop.host.ragged import HostArray
from tack.interop.vtk.arrays import new_vtk, vtk_of
from tack.io.checks.xml import kind_of
from tack.io.content import mapped
from tack.io.formats.xml.arrays import Document, faults_as_unusual
from tack.io.formats.xml.pieces import LISTS, GridPieces, ListedPieces, Pieces
from tack.io.loaders import Request
from tack.io.vtk_meshes import MESH_ROLES, ROLES, UnusualError, cell_array, mark, points_at

_GRIDS = "ImageData", "RectilinearGrid", "StructuredGrid"

_RENUMBERED = 72, 79
"""The hexahedra of any order, whose nodes VTK's reader reorders in files before version 2.1."""


def own_times(path: Path) -> list[float]:
    with mapped(path) as content, faults_as_unusual():
        document = Document(content)
        return _times(document, _body(document))


def decoded(path: Path, request: Request, read: Any) -> tuple[Any, float | None]:
    """A file's mesh and its time. `read` has VTK read the mesh, for cells that only it knows."""
    with mapped(path) as content:
        with faults_as_unusual():
            document = Document(content)
            body = _body(document)
            times = _times(document, body)
        time = request.time_among(times)
        with faults_as_unusual():
            pieces = (GridPieces if body.tag in _GRIDS else ListedPieces)(body)
            mesh = new_vtk(f"CommonDataModel.vtk{body.tag}")
            if isinstance(pieces, GridPieces):
                _set_grid(mesh, document, body, pieces)
            else:
                _set_cells(mesh, document, pieces, read)
            mesh.SetFieldData(document.field_data(body.find("FieldData")))
            for on in ("Point", "Cell"):
                _add_arrays(getattr(mesh, f"Get{on}Data")(), document, pieces, on, request)
    return mesh, time


def _body(document: Document) -> Element:
    kind = kind_of(document.content)
    body, version = document.root.find(kind), float(document.root.get("version", 0))
    if body is None or kind not in (*LISTS, *_GRIDS) or "TimeValues" in body.attrib or version >= 3:
        raise UnusualError
    return body


def _times(document: Document, body: Element) -> list[float]:
    found = body.findall("FieldData/*[@Name='TimeValue']")
    if any(array.get("NumberOfTuples") != "1" for array in found):
        raise UnusualError
    return [float(document.values(array, 1).item()) for array in found[-1:]]


def _add_arrays(arrays: Any, document: Document, pieces: Pieces, on: str, request: Request) -> None:
    sections = [(x.findall(f"{on}Data") or [Element("")])[-1] for x in pieces.elements]
    names = [array.attrib["Name"] for array in sections[0]]
    if len({*names}) < len(names) or not all(names):
        raise UnusualError
    for name, *own in zip(names, *sections, strict=True):
        if any(array.get("Name") != name for array in own):
            raise UnusualError
        if request.wants(name) or name in map(sections[0].get, MESH_ROLES):
            values = None if len(own) == 1 else _joined(document, pieces, on, own)
            arrays.AddArray(document.vtk_array(own[0], pieces.counts[on][0], values))
    for role in filter(sections[0].get, ROLES):
        mark(arrays, sections[0].attrib[role], role)


def _joined(document: Document, pieces: Pieces, on: str, arrays: list[Element]) -> HostArray:
    values = [document.values(*each) for each in zip(arrays, pieces.counts[on], strict=True)]
    if len({(each.dtype, each.shape[1:]) for each in values}) > 1:
        raise UnusualError
    return values[0] if len(values) == 1 else pieces.joined(on, values)


def _set_points(mesh: Any, document: Document, pieces: Pieces) -> None:
    if not sum(pieces.counts["Point"]):
        return
    arrays = [array for piece in pieces.elements for array in piece.findall("Points/*")]
    stamp = [piece.attrib for piece in pieces.elements], [*map(document.stored, arrays)]
    mesh.SetPoints(
        recall("XML points", stamp, lambda: points_at(_joined(document, pieces, "Point", arrays)))
    )


def _set_grid(mesh: Any, document: Document, body: Element, pieces: GridPieces) -> None:
    mesh.SetExtent(pieces.extent.ravel().tolist())
    if body.tag == "StructuredGrid":
        _set_points(mesh, document, pieces)
    elif body.tag == "RectilinearGrid":
        stored = [piece.findall("Coordinates/*") for piece in pieces.elements]
        for axis, *arrays in zip("XYZ", *stored, strict=True):
            getattr(mesh, f"Set{axis}Coordinates")(vtk_of(_joined(document, pieces, axis, arrays)))
    else:
        for name, count in (("Origin", 3), ("Spacing", 3), ("Direction", 9)):
            if name in body.attrib:
                numbers = np.array(body.attrib[name].split(), float).reshape(count).tolist()
                getattr(mesh, f"Set{name}{'Matrix' * (count == 9)}")(numbers)


class _List(NamedTuple):
    """One piece's list of cells: its arrays, how many cells it has, and the piece's first point."""

    arrays: dict[str, Element]
    size: int
    first: int


def _set_cells(mesh: Any, document: Document, pieces: ListedPieces, read: Any) -> None:
    firsts = [0, *itertools.accumulate(pieces.counts["Point"])]
    lists = {
        name: [
            _List(
                {array.attrib["Name"]: array for array in piece.findall(f"{name}/*")}, size, first
            )
            for piece, size, first in zip(pieces.elements, sizes, firsts, strict=False)
            if size
        ]
        for name, sizes in pieces.lists.items()
        if any(sizes)
    }

    def cells() -> Any:
        structure = mesh.NewInstance()
        for name, own in lists.items():
            if any(each.arrays.keys() - {"connectivity", "offsets", "types"} for each in own):
                structure.CopyStructure(read())
                break
            if name != "Cells":
                getattr(structure, f"Set{name}")(_cell_array(document, own))
                continue
            types = np.concatenate([document.values(x.arrays["types"], x.size) for x in own])
            if not 0 <= types.min() <= types.max() < 256 or (types == POLYHEDRON.code).any():
                raise UnusualError
            if np.isin(types, _RENUMBERED).any() and float(document.root.get("version", 0)) < 2.1:
                structure.CopyStructure(read())
                break
            structure.SetCells(vtk_of(types.astype(np.uint8)), _cell_array(document, own))
        return structure

    stamp = {
        name: [(x.size, x.first, [*map(document.stored, x.arrays.values())]) for x in own]
        for name, own in lists.items()
    }
    mesh.CopyStructure(recall("XML cells", stamp, cells))
    _set_points(mesh, document, pieces)


def _cell_array(document: Document, lists: list[_List]) -> Any:
    ends = [document.values(each.arrays["offsets"], each.size) for each in lists]
    ids = [
        document.values(each.arrays["connectivity"], int(own[-1]))
        for each, own in zip(lists, ends, strict=True)
    ]
    if len(lists) == 1 and not lists[0].first:
        return cell_array(np.insert(ends[0], 0, 0), ids[0])
    starts = itertools.accumulate(map(len, ids), initial=0)
    offsets = [own + np.int64(start) for own, start in zip(ends, starts, strict=False)]
    ids = [own + np.int64(each.first) for own, each in zip(ids, lists, strict=True)]
    return cell_array(np.concatenate([np.zeros(1, np.int64), *offsets]), np.concatenate(ids))
