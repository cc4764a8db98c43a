"""One of VTK's XML files as a step of a series.

Each file repeats its mesh. The points and the cells are decoded only if their stored bytes differ
from those of the step before.
"""

from __future__ import annotations

from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from tack.dataset.shapes import POLYHEDRON
from tack.interop.host.memory import recall
from tack.interop.vtk.arrays import new_vtk, vtk_of
from tack.io.checks.xml import extent_in, kind_of
from tack.io.content import mapped
from tack.io.formats.xml.arrays import Document, faults_as_unusual
from tack.io.loaders import Request
from tack.io.vtk_meshes import ROLES, UnusualError, cell_array, mark, points_at

_LISTS = {"UnstructuredGrid": ("Cells",), "PolyData": ("Verts", "Lines", "Strips", "Polys")}
_GRIDS = "ImageData", "RectilinearGrid", "StructuredGrid"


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
            [piece] = body.findall("Piece")
            mesh = new_vtk(f"CommonDataModel.vtk{body.tag}")
            if body.tag in _GRIDS:
                _set_grid(mesh, document, body, piece)
            else:
                _set_cells(mesh, document, piece, read)
            mesh.SetFieldData(document.field_data(body.find("FieldData")))
            for on, count in (
                ("Point", mesh.GetNumberOfPoints()),
                ("Cell", mesh.GetNumberOfCells()),
            ):
                for section in piece.findall(f"{on}Data")[-1:]:
                    _add_arrays(getattr(mesh, f"Get{on}Data")(), document, section, count, request)
    return mesh, time


def _body(document: Document) -> Element:
    kind = kind_of(document.content)
    body, version = document.root.find(kind), float(document.root.get("version", 0))
    if (
        body is None
        or kind not in (*_LISTS, *_GRIDS)
        or "TimeValues" in body.attrib
        or version >= 3
    ):
        raise UnusualError
    return body


def _times(document: Document, body: Element) -> list[float]:
    found = body.findall("FieldData/*[@Name='TimeValue']")
    if any(array.get("NumberOfTuples") != "1" for array in found):
        raise UnusualError
    return [float(document.values(array, 1).item()) for array in found[-1:]]


def _add_arrays(
    arrays: Any, document: Document, section: Element, count: int, request: Request
) -> None:
    names = [array.attrib["Name"] for array in section]
    if len({*names}) < len(names) or not all(names):
        raise UnusualError
    for name, array in zip(names, section, strict=True):
        if request.wants(name) or name == section.get("GlobalIds"):
            arrays.AddArray(document.vtk_array(array, count))
    for role in filter(section.get, ROLES):
        mark(arrays, section.attrib[role], role)


def _set_points(mesh: Any, document: Document, piece: Element, count: int) -> None:
    if not count:
        return
    [array] = piece.findall("Points/*")
    stamp = count, document.stored(array)
    mesh.SetPoints(recall("XML points", stamp, lambda: points_at(document.values(array, count))))


def _set_grid(mesh: Any, document: Document, body: Element, piece: Element) -> None:
    extent, whole = extent_in(piece.attrib["Extent"], ""), extent_in(body.attrib["WholeExtent"], "")
    dims = (np.diff(extent).ravel() + 1).tolist()
    if min(dims) < 1 or (extent != extent.clip(whole[:, :1], whole[:, 1:])).any():
        raise UnusualError
    mesh.SetExtent(extent.ravel().tolist())
    if body.tag == "StructuredGrid":
        _set_points(mesh, document, piece, dims[0] * dims[1] * dims[2])
    elif body.tag == "RectilinearGrid":
        for axis, array, count in zip("XYZ", piece.findall("Coordinates/*"), dims, strict=True):
            getattr(mesh, f"Set{axis}Coordinates")(vtk_of(document.values(array, count)))
    else:
        for name, count in (("Origin", 3), ("Spacing", 3), ("Direction", 9)):
            if name in body.attrib:
                numbers = np.array(body.attrib[name].split(), float).reshape(count).tolist()
                getattr(mesh, f"Set{name}{'Matrix' * (count == 9)}")(numbers)


def _set_cells(mesh: Any, document: Document, piece: Element, read: Any) -> None:
    kind = mesh.GetClassName().removeprefix("vtk")
    counts = {name: int(piece.get(f"NumberOf{name}", 0)) for name in _LISTS[kind]}
    sections = {
        name: {array.attrib["Name"]: array for array in piece.findall(f"{name}/*")}
        for name in filter(counts.get, counts)
    }

    def cells() -> Any:
        structure = mesh.NewInstance()
        for name, arrays in sections.items():
            if arrays.keys() - {"connectivity", "offsets", "types"}:
                structure.CopyStructure(read())
                break
            ends = document.values(arrays["offsets"], counts[name])
            ids = document.values(arrays["connectivity"], int(ends[-1]))
            lists = cell_array(np.insert(ends, 0, 0), ids)
            if name != "Cells":
                getattr(structure, f"Set{name}")(lists)
                continue
            types = document.values(arrays["types"], counts[name])
            if not 0 <= types.min() <= types.max() < 256 or (types == POLYHEDRON.code).any():
                raise UnusualError
            structure.SetCells(vtk_of(types.astype(np.uint8)), lists)
        return structure

    stored = {name: [*map(document.stored, arrays.values())] for name, arrays in sections.items()}
    mesh.CopyStructure(recall("XML cells", (counts, stored), cells))
    _set_points(mesh, document, piece, int(piece.attrib["NumberOfPoints"]))
