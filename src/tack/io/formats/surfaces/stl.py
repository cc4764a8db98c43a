"""STL files. VTK reads the binary form. Text is read here, since VTK would round it to f32."""

from __future__ import annotations

import mmap
import re
from pathlib import Path
from typing import Any

import numpy as np

from tack.interop.host.set_arrays import MEMBERS
from tack.interop.vtk.exporting import add_arrays
from tack.io.checks.ascii_values import FLOAT, line_at, skip_values
from tack.io.content import BYTE_ORDER_MARK, check_length, mapped, without_preamble
from tack.io.errors import BadFileError
from tack.io.formats.surfaces.poly_data import distinct_rows, poly_data
from tack.io.precision import narrowed
from tack.io.vtk_readers import output_of, reader_of
from tack.notices import warn

_TEXT = re.compile(rb"\s*solid[^\n]*\n\s*(?:facet|endsolid|color)", re.I)
_END = re.compile(rb"endsolid[^\n]*\s*\Z", re.I)
_SOLID = re.compile(rb"\s*+solid([^\n]*+)(?:\s++color[^\n]*+|(?!))?+")
_SOLID_END = re.compile(rb"\s*+endsolid[^\n]*+\s*+")
_FACET = re.compile(
    rb"\s*+facet[^\n]*+\s++outer\s++loop%b\s++endloop\s++endfacet"
    % (rb"\s++vertex((?:[ \t]++[-+.\de]++){3})" * 3)
)
_MISSPELLED_VERTEX = re.compile(rb"\n[ \t]*+vertex(?!(?:\s++%b(?!\S)){3})" % FLOAT, re.I)
_MAX_SETS = 256


def load_stl(given: Path) -> Any:
    with without_preamble(given, BYTE_ORDER_MARK) as path, mapped(path) as content:
        if _TEXT.match(content):
            return _read_text(content)
        count = int.from_bytes(content[80:84], "little")
        check_length(content, 84 + 50 * count, f"its header and {count:,} triangles")
        return output_of(reader_of(path, "IOGeometry.vtkSTLReader"))


def _read_text(content: mmap.mmap) -> Any:
    """As in the binary form, equal corners become one point, and collapsed triangles go."""
    if not _END.search(content, max(len(content) - 1024, 0)):
        raise BadFileError("it is cut short: it does not end with endsolid")
    text, at = content[:].lower(), 0
    names, ends, vertices = [], [], list[bytes]()
    while at < len(text):
        if not (solid := _SOLID.match(text, at)):
            raise _fault(content, at)
        at = solid.end()
        while facet := _FACET.match(text, at):
            vertices += facet.groups()
            at = facet.end()
        if not (end := _SOLID_END.match(text, at)):
            raise _fault(content, at)
        at = end.end()
        names.append(content[slice(*solid.span(1))].strip().decode(errors="backslashreplace"))
        ends.append(len(vertices) // 3)
    try:
        corners = np.array(b"".join(vertices).split(), float).reshape(-1, 3)
    except ValueError:
        raise _fault(content, 0) from None

    firsts, ids = distinct_rows(corners)
    triangles = ids.reshape(-1, 3)
    kept = np.flatnonzero((triangles != np.roll(triangles, 1, axis=1)).all(axis=1))
    mesh = poly_data(narrowed(corners[firsts]), np.full(len(kept), 3), triangles[kept].ravel())
    distinct, labels = np.unique(names, return_inverse=True)
    if len(distinct) > _MAX_SETS:
        warn(f"the file has over {_MAX_SETS} solids, so their names are left out")
    elif len(distinct) > 1:
        owners = labels[np.searchsorted(ends, kept, "right")]
        sets = {MEMBERS + name: owners == k for k, name in enumerate(distinct) if name}
        add_arrays(mesh.GetCellData(), sets)
    return mesh


def _fault(content: mmap.mmap, at: int) -> BadFileError:
    if vertex := _MISSPELLED_VERTEX.search(content, at):
        skip_values(content, vertex.end(), len(content), 3, "float", "a vertex")
    return BadFileError(f"it has no facet of three vertices after line {line_at(content, at):,}")
