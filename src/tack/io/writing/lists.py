"""VTK's XML files that list others: the pieces of one mesh, and `.vtm`'s blocks."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from tack.dataset import PartitionedDataSet
from tack.interop.vtk import dataset_to_vtk
from tack.interop.vtk.arrays import named_arrays, numbers_of
from tack.interop.vtk.blocks import leaves_of, tree_of
from tack.io.writing import xml
from tack.io.writing.alike import make_alike
from tack.io.writing.lattice import place_in_one_grid
from tack.io.writing.staging import piece_path
from tack.io.writing.vtk_writers import TIME, pieces_of, rename, warn_of_blocks
from tack.notices import warn


def save_blocks(path: Path, data: PartitionedDataSet) -> None:
    pieces = pieces_of(data)
    tree = tree_of([*map(dataset_to_vtk, pieces)], [piece.name for piece in pieces])
    root, body = _elements("vtkMultiBlockDataSet")
    for index, (name, mesh) in enumerate(leaves_of(tree)):
        file = _save_piece(path, index, mesh)
        SubElement(body, "DataSet", index=str(index), name=xml.legal(name), file=file)
    _add_time(root, pieces[0].metadata)
    _save(path, root)


def save_pieces(path: Path, data: PartitionedDataSet) -> None:
    suffix, pieces = f".{path.suffix[2:].lower()}", pieces_of(data)
    meshes = [xml.exported(piece, suffix, ".pvtu or .vtm") for piece in pieces]
    warn_of_blocks(data)
    root, body = _elements(f"P{xml.KINDS[suffix].name}")
    body.set("GhostLevel", "0")
    _add_time(body, pieces[0].metadata)
    for mesh in meshes:
        rename(mesh, xml.legal)
    make_alike(meshes)
    _declare(SubElement(body, "PPointData"), named_arrays(meshes[0].GetPointData()))
    _declare(SubElement(body, "PCellData"), named_arrays(meshes[0].GetCellData()))
    if is_grid := suffix in (".vti", ".vtr", ".vts"):
        body.set("WholeExtent", _numbers(place_in_one_grid(meshes)))
    _declare_geometry(body, meshes[0])
    for index, mesh in enumerate(meshes):
        piece = SubElement(body, "Piece", Source=_save_piece(path, index, mesh))
        if is_grid:
            piece.set("Extent", _numbers(mesh.GetExtent()))
    _save(path, root)


def _declare_geometry(body: Element, first: Any) -> None:
    if first.IsA("vtkImageData"):
        body.set("Origin", _numbers(first.GetOrigin()))
        body.set("Spacing", _numbers(first.GetSpacing()))
        body.set("Direction", _numbers(first.GetDirectionMatrix().GetData()))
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


def _add_time(parent: Element, metadata: dict[str, Any]) -> None:
    if isinstance(time := metadata.get(TIME), float):
        attributes = {"type": "Float64", "Name": TIME, "NumberOfTuples": "1", "format": "ascii"}
        SubElement(SubElement(parent, "FieldData"), "DataArray", attributes).text = repr(time)


def _save_piece(path: Path, index: int, mesh: Any) -> str:
    file = piece_path(path, index, xml.suffix_of(mesh))
    xml.save_mesh(file, mesh)
    return file.relative_to(path.parent).as_posix()


def _elements(kind: str) -> tuple[Element, Element]:
    root = Element("VTKFile", type=kind, version="1.0")
    return root, SubElement(root, kind)


def _save(path: Path, root: Element) -> None:
    ElementTree.indent(root)
    path.write_bytes(ElementTree.tostring(root, "utf-8", xml_declaration=True) + b"\n")


def _numbers(values: Any) -> str:
    return " ".join(map(repr, np.ravel(values).tolist()))
