"""VTK's XML files that list others: the pieces of one mesh, and `.vtm`'s blocks.

Each rank writes its own pieces, and the first the list.
"""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from tack.dataset import DataSet, PartitionedDataSet
from tack.dataset.ranks import rank_and_size
from tack.interop.vtk import dataset_to_vtk
from tack.interop.vtk.arrays import named_arrays, numbers_of
from tack.interop.vtk.blocks import distinct_names, labelled
from tack.io.writing import xml
from tack.io.writing.common_arrays import unify_arrays
from tack.io.writing.grid_pieces import placed_in_one_grid
from tack.io.writing.staging import piece_path
from tack.io.writing.vtk_writers import TIME, pieces_of, rename, warn_of_blocks
from tack.notices import warn

_NO_EXTENT = (0, -1) * 3


def save_blocks(path: Path, data: PartitionedDataSet) -> None:
    pieces, first = pieces_of(data), data.piece_numbers.start
    labels = distinct_names(data.allgather([piece.name for piece in pieces]))
    files = [
        save_piece(path, number, labelled(dataset_to_vtk(piece), piece.name, labels[number]))
        for number, piece in enumerate(pieces, first)
    ]
    root, body = elements("vtkMultiBlockDataSet")
    for index, (label, file) in enumerate(zip(labels, data.allgather(files), strict=True)):
        SubElement(body, "DataSet", index=str(index), name=xml.legal(label), file=file)
    add_time(root, data, pieces)
    save_index(path, root, data)


def save_pieces(path: Path, data: PartitionedDataSet) -> None:
    suffix = f".{path.suffix[2:].lower()}"
    data.schema().chosen(None)
    warn_of_blocks(data)
    root, body = elements(f"P{xml.KINDS[suffix].name}")
    pieces, is_grid = pieces_of(data), suffix in (".vti", ".vtr", ".vts")
    add_time(body, data, pieces)
    if is_grid and data.num_points:
        numbered, extents, whole = placed_in_one_grid(data, pieces, suffix)
    else:
        meshes = (xml.exported(piece, suffix, ".pvtu or .vtm") for piece in pieces)
        numbered = dict(enumerate(meshes, data.piece_numbers.start))
        extents, whole = dict.fromkeys(numbered, _NO_EXTENT), _NO_EXTENT
    for mesh in numbered.values():
        rename(mesh, xml.legal)
    unify_arrays([*numbered.values()], data.comm)

    declared = [_declarations(mesh) for mesh in [*numbered.values()][:1]]
    first = data.allgather(declared)[0]
    body.attrib.update(first.attrib)
    body.extend(first)
    has_ghosts = any(data.gather(lambda piece: len(piece.ghosts.duplicates("cells"))))
    body.set("GhostLevel", str(int(has_ghosts)))
    entries = [
        {"Source": save_piece(path, number, mesh)}
        | ({"Extent": numbers(extents[number])} if is_grid else {})
        for number, mesh in numbered.items()
    ]
    for entry in data.allgather(entries):
        SubElement(body, "Piece", entry)
    if is_grid:
        body.set("WholeExtent", numbers(whole))
    save_index(path, root, data)


def _declarations(mesh: Any) -> Element:
    """What a list says of all its pieces, from one of them."""
    body = Element("body")
    for tag, arrays in (("PPointData", mesh.GetPointData()), ("PCellData", mesh.GetCellData())):
        marked = {
            role: getattr(arrays, f"Get{role}")() for role in ("GlobalIds", "Normals", "TCoords")
        }
        roles = {role: array.GetName() for role, array in marked.items() if array is not None}
        _declare(SubElement(body, tag, roles), named_arrays(arrays))
    _declare_geometry(body, mesh)
    return body


def _declare_geometry(body: Element, first: Any) -> None:
    if first.IsA("vtkImageData"):
        body.set("Origin", numbers(first.GetOrigin()))
        body.set("Spacing", numbers(first.GetSpacing()))
        body.set("Direction", numbers(first.GetDirectionMatrix().GetData()))
        if not first.GetDirectionMatrix().IsIdentity():
            warn("VTK's own reader of .pvti files ignores a grid's direction: .pvts would keep it")
    elif first.IsA("vtkRectilinearGrid"):
        axes = [(axis, getattr(first, f"Get{axis}Coordinates")()) for axis in "XYZ"]
        _declare(SubElement(body, "PCoordinates"), axes)
    else:
        _declare(SubElement(body, "PPoints"), [("Points", first.GetPoints().GetData())])


def _declare(section: Element, arrays: Iterable[tuple[str, Any]]) -> None:
    for name, array in arrays:
        type = numbers_of(array).dtype.name.title().replace("Uint", "UInt")
        width = str(array.GetNumberOfComponents())
        SubElement(section, "PDataArray", type=type, Name=name, NumberOfComponents=width)


def add_time(parent: Element, data: PartitionedDataSet, pieces: list[DataSet]) -> None:
    time = data.allgather([piece.metadata.get(TIME) for piece in pieces[:1]])[0]
    if isinstance(time, float):
        attributes = {"type": "Float64", "Name": TIME, "NumberOfTuples": "1", "format": "ascii"}
        SubElement(SubElement(parent, "FieldData"), "DataArray", attributes).text = repr(time)


def save_piece(path: Path, index: int, mesh: Any) -> str:
    file = piece_path(path, index, xml.suffix_of(mesh))
    xml.save_mesh(file, mesh)
    return file.relative_to(path.parent).as_posix()


def elements(kind: str) -> tuple[Element, Element]:
    root = Element("VTKFile", type=kind, version="1.0")
    return root, SubElement(root, kind)


def save_index(path: Path, root: Element, data: PartitionedDataSet) -> None:
    ElementTree.indent(root)
    if rank_and_size(data.comm)[0] == 0:
        path.write_bytes(ElementTree.tostring(root, "utf-8", xml_declaration=True) + b"\n")


def numbers(values: Any) -> str:
    return " ".join(map(repr, np.ravel(values).tolist()))
