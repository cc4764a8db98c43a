"""PLY files, as meshes. VTK's reader would round doubles, and leave out most properties."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from tack.interop.host.ragged import HostArray
from tack.interop.vtk.exporting import add_arrays
from tack.io.content import mapped, without_preamble
from tack.io.errors import BadFileError
from tack.io.formats.surfaces.ply_elements import Columns, Ragged, read_elements
from tack.io.formats.surfaces.poly_data import distinct_rows, poly_data, with_cells
from tack.notices import warn

_VECTORS = [
    ("Normals", "nx ny nz"),
    ("TCoords", "u v"),
    ("TCoords", "s t"),
    ("TCoords", "texture_u texture_v"),
    ("RGBA", "red green blue alpha"),
    ("RGB", "red green blue"),
    ("RGBA", "diffuse_red diffuse_green diffuse_blue diffuse_alpha"),
    ("RGB", "diffuse_red diffuse_green diffuse_blue"),
]
"""The properties that make up one field."""


def load_ply(given: Path) -> Any:
    with without_preamble(given) as path, mapped(path) as content:
        elements = read_elements(content)
    vertices = elements.get("vertex", {})
    if missing := [axis for axis in "xyz" if not isinstance(vertices.get(axis), np.ndarray)]:
        raise BadFileError(f"its header has no property vertex.{missing[0]}")
    points = np.column_stack([vertices.pop(axis) for axis in "xyz"])
    points = points.astype(np.result_type(points, np.float32), copy=False)
    on_points = _fields(vertices)
    kind, (sizes, ids), of_cells = _cells(elements)
    if len(wrong := np.flatnonzero((ids < 0) | (ids >= len(points)))):
        cell = np.searchsorted(sizes.cumsum(), wrong[0], "right")
        raise BadFileError(f"cell {cell:,} has the vertex {ids[wrong[0]]}, of {len(points):,}")

    texture = of_cells.get("texcoord")
    if isinstance(texture, Ragged) and len(ids) and np.array_equal(texture.sizes, 2 * sizes):
        # A vertex becomes a point for each place that it has in the texture.
        places = of_cells.pop("texcoord").values.reshape(-1, 2)
        firsts, split = distinct_rows(np.column_stack([ids, places]))
        points, on_points = points[ids[firsts]], {n: x[ids[firsts]] for n, x in on_points.items()}
        ids, on_points["TCoords"] = split, places[firsts]

    mesh = poly_data(points, sizes, ids, kind)
    add_arrays(mesh.GetPointData(), on_points)
    add_arrays(mesh.GetCellData(), _fields(of_cells))
    if rest := [f"{e}.{n}" for e in elements for n, x in elements[e].items() if _has_values(x)]:
        warn(f"these properties are left out: {', '.join(rest)}")
    return with_cells(mesh)


def _cells(elements: dict[str, Columns]) -> tuple[str, Ragged, Columns]:
    """Take the faces, or else the strips or the edges: their kind, ids and other properties."""
    for element in ("face", "tristrips"):
        if not any(map(_has_values, (columns := elements.get(element, {})).values())):
            continue
        lists = columns.pop("vertex_indices" if "vertex_indices" in columns else "vertex_index", 0)
        if not isinstance(lists, Ragged):
            raise BadFileError(f"its header has no property {element}.vertex_indices")
        if lists.values.dtype.kind == "f" and (lists.values % 1).any():
            raise BadFileError(f"{element}.vertex_indices has values that are not whole numbers")
        if element == "face":
            return "Polys", Ragged(lists.sizes, lists.values.astype(np.int64)), columns
        ids = np.insert(lists.values, lists.sizes.cumsum(), -1)  # Each -1 ends a strip.
        sizes = np.diff(np.flatnonzero(ids == -1), prepend=-1) - 1
        return "Strips", Ragged(sizes[sizes > 0], ids[ids != -1]), {}
    if {"vertex1", "vertex2"} <= (edges := elements.get("edge", {})).keys():
        ends = np.column_stack([edges.pop("vertex1"), edges.pop("vertex2")])
        return "Lines", Ragged(np.full(len(ends), 2), ends.ravel()), edges
    return "Polys", Ragged(np.empty(0, int), np.empty(0, int)), {}


def _fields(columns: Columns) -> dict[str, HostArray]:
    """Take the properties that are not lists."""
    numbers = {n: columns.pop(n) for n in [*columns] if not isinstance(columns[n], Ragged)}
    fields = {}
    for name, components in _VECTORS:
        if name not in fields and all(each in numbers for each in components.split()):
            fields[name] = np.column_stack([numbers.pop(each) for each in components.split()])
    return fields | numbers


def _has_values(column: HostArray | Ragged) -> bool:
    return len(column.values if isinstance(column, Ragged) else column) > 0
