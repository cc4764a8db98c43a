"""Medit's meshes, as text (`.mesh`) and in binary (`.meshb`). Both are lists of named sections."""

from __future__ import annotations

import mmap
import re
from pathlib import Path
from typing import Any

import numpy as np

from tack.dataset import shapes
from tack.extras import require
from tack.interop.host.importing import HostMesh
from tack.interop.host.ragged import HostArray
from tack.io.content import check_length, mapped
from tack.io.errors import BadFileError
from tack.io.formats.meshers.common import format_of, mesh_of, text_in, warn_of_sections
from tack.io.precision import narrowed
from tack.io.text_rows import numbers_in, whole

_SHAPES = {
    "Edges": shapes.LINE,
    "Triangles": shapes.TRIANGLE,
    "Quadrilaterals": shapes.QUAD,
    "Tetrahedra": shapes.TETRAHEDRON,
    "Prisms": shapes.WEDGE,
    "Pyramids": shapes.PYRAMID,
    "Hexahedra": shapes.HEXAHEDRON,
    "Hexaedra": shapes.HEXAHEDRON,
}
_OTHER_CELLS = re.compile(rf"(?:{'|'.join(_SHAPES)})[PQ]\d|Poly(?:gons|hedra).*|Pentahedra")
_KEYWORD = re.compile(rb"\n[ \t]*+([A-Z]\w*+)")
_COUNT = re.compile(rb"\s*+(\d++)")

_Sections = list[tuple[str, Any]]
"""Each keyword, and for vertices and cells their table and their references."""


def _read(path: Path) -> list[HostMesh]:
    with mapped(path) as content:
        order = {b"\1\0\0\0": "<", b"\0\0\0\1": ">"}.get(content[:4])
        sections = (
            _binary_sections(path, content, order) if order else _text_sections(text_in(path))
        )
    names = [name for name, _ in sections]
    if other := next(filter(_OTHER_CELLS.fullmatch, names), None):
        raise BadFileError(f"it has {other}, and Tack reads only Medit's linear elements")
    cells: list[Any] = [
        (_SHAPES[name].code, *tables) for name, tables in sections if name in _SHAPES
    ]
    if "Vertices" not in names or not (cells or "End" in names):
        raise BadFileError("it is cut short: it has no Vertices, or neither elements nor End")
    points, references = dict(sections)["Vertices"]
    mesh = mesh_of(points, [(code, nodes - 1) for code, nodes, _ in cells])
    mesh.point_arrays = {"medit:ref": references}
    if cells:
        mesh.cell_arrays = {"medit:ref": np.concatenate([each for *_, each in cells])}
    warn_of_sections(name for name, tables in sections if tables is None and name != "End")
    return [mesh]


def _text_sections(text: bytes) -> _Sections:
    _, *chunks = _KEYWORD.split(text)
    sections, header = _Sections(), {"MeshVersionFormatted": 2, "Dimension": 3}
    for name, body in zip(map(bytes.decode, chunks[::2]), chunks[1::2], strict=True):
        if name not in (*header, "Vertices", *_SHAPES):
            sections += [(name, None)] if body.strip() != b"0" else []
            continue
        if not (count := _COUNT.match(body)):
            raise BadFileError(f"it is cut short or damaged: it has no number after {name}")
        if name in header:
            header[name] = int(count[1])
            continue
        width = 1 + (len(_SHAPES[name].corners) if name in _SHAPES else header["Dimension"])
        rows = numbers_in(body[count.end() :], int(count[1]) * width, name).reshape(-1, width)
        table: HostArray = rows[:, :-1]
        if name in _SHAPES:
            table = whole(table, name)
        elif header["MeshVersionFormatted"] < 2:
            table = narrowed(table.astype(float))
        sections.append((name, (table, whole(rows[:, -1], name))))
    return sections


def _binary_sections(path: Path, content: mmap.mmap, order: str) -> _Sections:
    """Each section starts with its keyword's code and the next section's offset."""

    def take(type: Any, at: int, count: int = 1) -> HostArray:
        count = max(count, 0)
        check_length(content, at + count * np.dtype(type).itemsize, "a section")
        return np.fromfile(path, type, count, offset=at)

    if not 1 <= (version := take(f"{order}i4", 4)[0]) <= 4:
        raise BadFileError(f"its version is {version}, and Tack reads 1 to 4")
    real, offset, integer = (
        np.dtype(f"{order}{kind}{8 if version >= first else 4}")
        for kind, first in (("f", 2), ("u", 3), ("i", 4))
    )
    keywords = require("meshio.medit._medit_internal", "vis").medit_codes
    sections, at, dimension = _Sections(), 8, 3
    while at and at != len(content):
        code = int(take(f"{order}i4", at)[0])
        name = keywords.get(code, [f"keyword {code}"])[0].removeprefix("Gmf")
        if name == "End":
            return [*sections, (name, None)]
        body = at + 4 + offset.itemsize
        if 0 < (at := int(take(offset, at + 4)[0])) < body:
            raise BadFileError(f"the section after {name} starts before it")
        if name == "Dimension":
            if (dimension := int(take(f"{order}i4", body)[0])) not in (2, 3):
                raise BadFileError(f"its Dimension is {dimension}, and should be 2 or 3")
        elif name == "Vertices" or name in _SHAPES:
            row = (integer, len(_SHAPES[name].corners)) if name in _SHAPES else (real, dimension)
            type = [("table", *row), ("reference", integer)]
            rows = take(type, body + integer.itemsize, int(take(integer, body)[0]))
            sections.append((name, (rows["table"], rows["reference"])))
        else:
            sections.append((name, None))
    if at:
        raise BadFileError("it is cut short: it has no End")
    return sections


FORMAT = format_of(_read)
