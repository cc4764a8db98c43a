"""The formats of surfaces: STL, PLY and OBJ."""

from __future__ import annotations

import re
from collections.abc import Callable
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

from tack.interop.vtk.arrays import new_vtk, numbers_of, vtk_of
from tack.io.checks.ascii_values import FLOAT, skip_values
from tack.io.checks.ply import check_ply
from tack.io.content import BYTE_ORDER_MARK, check_length, copy_of, mapped, without_preamble
from tack.io.errors import BadFileError, faults_in
from tack.io.vtk_readers import output_of, reader_of
from tack.notices import warn

_STL_TEXT = re.compile(rb"\s*solid[^\n]*\n\s*(?:facet|endsolid|color)", re.I)
_STL_END = re.compile(rb"endsolid[^\n]*\s*\Z", re.I)
_MISSPELLED_VERTEX = re.compile(rb"\n[ \t]*+vertex(?!(?:\s++%b(?!\S)){3})" % FLOAT, re.I)
"""A vertex with anything but three numbers: VTK would read 0,5 as 0."""

_PLUS_SIGNS = (b" +", b"\t+", b"\n+")
_PLUS_SIGN = re.compile(rb"(?<=\s)\+(?=[\d.])")
_BARE_POINT = re.compile(rb"(?<=[\s-])\.(?=\d)")
_TRAILING_COMMENT = re.compile(rb"(?<=\d)[ \t]+#[^\r\n]*")

_COLORS = {"red", "green", "blue", "alpha"}
_READ_FROM_PLY = {
    "vertex": {"x", "y", "z", "nx", "ny", "nz", "u", "v", "s", "t", "texture_u", "texture_v"}
    | _COLORS
    | {f"diffuse_{color}" for color in _COLORS},
    "face": {"vertex_indices", "vertex_index", "intensity", "texcoord"} | _COLORS,
}
"""The properties that VTK's reader knows."""


def load_stl(given: Path) -> Any:
    with without_preamble(given, BYTE_ORDER_MARK) as path:
        with mapped(path) as content:
            if not (is_text := bool(_STL_TEXT.match(content))):
                count = int.from_bytes(content[80:84], "little")
                check_length(content, 84 + 50 * count, f"its header and {count:,} triangles")
        if not is_text:
            return _read_stl(path)
        try:
            return _read_text_stl(path)
        except BadFileError:  # VTK refuses SOLID in capitals.
            return _read_respelled(_read_text_stl, path, path.read_bytes().lower())


def _read_text_stl(path: Path) -> Any:
    with mapped(path) as content:
        if not _STL_END.search(content, max(len(content) - 1024, 0)):
            raise BadFileError("it is cut short: it does not end with endsolid")
        if vertex := _MISSPELLED_VERTEX.search(content):
            skip_values(content, vertex.end(), len(content), 3, "float", "a vertex")
    return _read_stl(path)


def _read_stl(path: Path) -> Any:
    return output_of(reader_of(path, "IOGeometry.vtkSTLReader"))


def _read_ply(path: Path) -> Any:
    return output_of(reader_of(path, "IOPLY.vtkPLYReader"))


def _read_respelled(read: Callable[[Path], Any], path: Path, text: bytes) -> Any:
    """Read a copy with 1.5 for +1.5 and 0.5 for .5, which VTK refuses or even misreads."""
    with copy_of(path, BytesIO(_BARE_POINT.sub(b"0.", _PLUS_SIGN.sub(b"", text)))) as copy:
        return read(copy)


def load_ply(given: Path) -> Any:
    with without_preamble(given) as path, mapped(path) as content:
        elements, is_text = check_ply(content)
        if is_text and any(content.find(sign, 0) >= 0 for sign in _PLUS_SIGNS):
            mesh = _read_respelled(_read_ply, path, content[:])
        else:
            mesh = _read_ply(path)
    unknown = [
        f"{element.name}.{each.name}"
        for element in elements
        for each in element.properties
        if element.number and each.name not in _READ_FROM_PLY.get(element.name, ())
    ]
    if unknown:
        warn(f"VTK's reader leaves out these properties: {', '.join(unknown)}")
    return _with_cells(mesh)


def load_obj(given: Path) -> Any:
    with without_preamble(given, BYTE_ORDER_MARK) as path:
        try:
            return _read_obj(path)
        except BadFileError:
            return _read_respelled(_read_obj, path, _TRAILING_COMMENT.sub(b"", path.read_bytes()))


def _read_obj(path: Path) -> Any:
    """The format has no counts and no end mark. What shows a cut is vertices that no face has."""
    with mapped(path) as content:
        is_in_mid_line = content[-1:] != b"\n"
        with faults_in("a file that seems cut short" if is_in_mid_line else ""):
            mesh = output_of(reader_of(path, "IOGeometry.vtkOBJReader"))
        if not mesh.GetNumberOfPoints():
            raise BadFileError("it has no vertices, so it seems cut short")
        unused, lines = _unused_points(mesh), content[-256:].split(b"\n")
    faces = [line.strip() for line in lines if line.startswith(b"f")]
    ends_in_a_face = lines[-1].startswith(b"f")
    is_short = ends_in_a_face and len(faces[-1]) < min(map(len, faces[:-1]), default=0)
    if is_in_mid_line and (unused or is_short):
        sign = f"{unused:,} of its vertices are in no face" if unused else "its last face is short"
        raise BadFileError(
            f"it seems cut short: {sign}, and it ends with no line break. If it is whole, add one"
        )
    if unused:
        warn(f"{unused:,} of the file's vertices are in no face, so it may be cut short")
    elif ends_in_a_face:
        warn("the last face has no line break after it, so it may be cut short")
    return _with_cells(mesh)


def _unused_points(mesh: Any) -> int:
    unused = np.ones(mesh.GetNumberOfPoints(), bool)
    for cells in (mesh.GetVerts(), mesh.GetLines(), mesh.GetPolys()):
        unused[numbers_of(cells.GetConnectivityArray()).clip(0, len(unused) - 1)] = False
    return int(np.count_nonzero(unused))


def _with_cells(mesh: Any) -> Any:
    """Give each point a vertex cell if the file has no cells, so that it is a point cloud."""
    if not mesh.GetNumberOfCells():
        vertices, ids = new_vtk("CommonDataModel.vtkCellArray"), np.arange(mesh.GetNumberOfPoints())
        vertices.SetData(1, vtk_of(ids))
        mesh.SetVerts(vertices)
        mesh.GetCellData().Initialize()
    return mesh
