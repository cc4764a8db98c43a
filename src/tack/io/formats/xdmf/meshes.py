"""XDMF's Topology and Geometry."""

from __future__ import annotations

import math
import re
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from tack.dataset import Polyhedra, shapes
from tack.dataset.topology.polyhedra import from_nested
from tack.interop.host.cell_types import POLY_VERTEX, Cells
from tack.interop.host.memory import recall
from tack.interop.host.ragged import HostArray, offsets_of, runs
from tack.io.errors import BadFileError
from tack.io.formats.array_meshes import (
    Grid,
    Unstructured,
    curvilinear,
    point_cloud,
    rectilinear,
    uniform,
)
from tack.io.formats.number_streams import row_starts
from tack.io.formats.xdmf.document import Document, setting, whole_numbers
from tack.io.formats.xdmf.items import array_in, arrays_in, as_integers

_TYPES = {
    "polyvertex": (1, POLY_VERTEX, 0),
    "polyline": (2, shapes.POLYLINE.code, 0),
    "polygon": (3, shapes.POLYGON.code, 0),
    "triangle": (4, 5, 3),
    "quadrilateral": (5, 9, 4),
    "tetrahedron": (6, 10, 4),
    "pyramid": (7, 14, 5),
    "wedge": (8, 13, 6),
    "hexahedron": (9, 12, 8),
    "polyhedron": (16, shapes.POLYHEDRON.code, 0),
    "edge_3": (34, 21, 3),
    "quadrilateral_9": (35, 28, 9),
    "triangle_6": (36, 22, 6),
    "quadrilateral_8": (37, 23, 8),
    "tetrahedron_10": (38, 24, 10),
    "pyramid_13": (39, 27, 13),
    "wedge_15": (40, 26, 15),
    "wedge_18": (41, 32, 18),
    "hexahedron_20": (48, 25, 20),
    "hexahedron_24": (49, 33, 24),
    "hexahedron_27": (50, 29, 27),
}
"""Each type's number in a Mixed topology, VTK's code, and its nodes, or 0 if each cell says."""

_SHORT_NAMES = {
    "tri": "triangle",
    "quad": "quadrilateral",
    "tet": "tetrahedron",
    "hex": "hexahedron",
}
_SIZES = {number: size for number, _, size in _TYPES.values()}
_POLYHEDRON = _TYPES["polyhedron"][0]
_FIRST, _FIRST_TWO, _NONE = range(1), range(2), range(0)


def read_mesh(document: Document, topology: Element, geometry: Element) -> Grid | Unstructured:
    kind = setting(topology, "TopologyType", "Type")
    if kind.endswith("mesh"):
        dims = whole_numbers(setting(topology, "Dimensions", "NumberOfElements"))[::-1]
        return _grid(document, geometry, dims)
    points = _points(document, geometry)
    if kind in ("notopology", "polyvertex") and not document.children(topology, "DataItem"):
        return point_cloud(points)
    stamp = document, document.spelling(topology)
    return Unstructured(points, recall("topology", stamp, lambda: _cells(document, topology, kind)))


def _layout(geometry: Element) -> str:
    return setting(geometry, "GeometryType", "Type", default="xyz")


def _grid(document: Document, geometry: Element, dims: list[int]) -> Grid:
    """Dimensions, an origin and a spacing list z first. Axes come with x first."""
    if _layout(geometry).startswith("origin_"):
        origin, spacing = (each.ravel()[::-1] for each in arrays_in(document, geometry))
        return uniform(dims + [1] * (len(origin) - len(dims)), origin, spacing)
    if _layout(geometry).startswith("vx"):
        grid = rectilinear([_floats(axis).ravel() for axis in arrays_in(document, geometry)])
        if [*grid.dims] != dims + [1] * (len(grid.dims) - len(dims)):
            raise BadFileError(f"a grid of {dims} points has axes of {grid.dims}, with x first")
        return grid
    if len(points := _points(document, geometry)) != math.prod(dims):
        raise BadFileError(f"a grid of {dims} points has {len(points):,} positions")
    return curvilinear(dims, points)


def _floats(values: HostArray) -> HostArray:
    return values if values.dtype.kind == "f" else values.astype(float)


def _points(document: Document, geometry: Element) -> HostArray:
    stamp = document, document.spelling(geometry)
    return recall("geometry", stamp, lambda: _read_points(document, geometry))


def _read_points(document: Document, geometry: Element) -> HostArray:
    layout = _layout(geometry)
    if layout in ("xyz", "xy", "x"):
        values = array_in(document, geometry)
        # Some writers call their points XYZ and give them two columns, or the reverse.
        has_columns = values.ndim > 1 and values.shape[-1] in (2, 3)
        points = values.reshape(-1, values.shape[-1] if has_columns else len(layout))
    elif layout in ("x_y_z", "x_y"):
        points = np.column_stack([each.ravel() for each in arrays_in(document, geometry)])
    elif layout == "none":
        points = np.empty((0, 3))
    else:
        raise BadFileError(f"it has a Geometry of the type {layout}, which Tack does not read")
    if any(origin := [*map(float, setting(geometry, "Origin").split())]):
        points = points + origin[: points.shape[1]]
    return _floats(points)


def _cells(document: Document, topology: Element, kind: str) -> Cells:
    kind = re.sub(r"^[a-z]+", lambda word: _SHORT_NAMES.get(word[0], word[0]), kind)
    if kind != "mixed" and (kind not in _TYPES or kind == "polyhedron"):
        raise BadFileError(f"it has a Topology of the type {kind}, which Tack does not read")
    if setting(topology, "Order"):
        raise BadFileError("it has a Topology with an Order of its own, which Tack does not read")
    base = int(setting(topology, "BaseOffset", "Offset", default="0"))
    count = math.prod(whole_numbers(setting(topology, "NumberOfElements", "Dimensions"))[:1])
    given = int(setting(topology, "NodesPerElement", default="0"))
    if kind == "mixed":
        cells = _mixed(as_integers(array_in(document, topology), "a Topology").ravel(), base)
    else:
        _, code, size = _TYPES[kind]
        if document.children(topology, "DataItem"):
            ids = as_integers(array_in(document, topology), "a Topology")
        else:  # The cells take the points in turn, and a later check counts those.
            ids = np.arange(base, base + count * (size or given))
        size = size or given or (ids.shape[-1] if ids.ndim > 1 else 0)
        size = size or (1 if kind == "polyvertex" else ids.size // max(count, 1))
        if size < 1 or ids.size % size or ids.size < size * count * bool(ids.size):
            raise BadFileError(f"a Topology has {ids.size:,} ids for {count:,} cells of {size}")
        offsets = np.arange(0, ids.size + 1, size)
        nodes = ids.ravel() - base if base else ids.ravel()
        cells = Cells(np.full(len(offsets) - 1, code, np.uint8), offsets, nodes)
    if kind in ("mixed", "polyvertex", "polyline"):
        sizes = np.diff(cells.offsets)
        cells.types[(cells.types == POLY_VERTEX) & (sizes == 1)] = shapes.VERTEX.code
        cells.types[(cells.types == shapes.POLYLINE.code) & (sizes == 2)] = shapes.LINE.code
    return cells


def _mixed(numbers: HostArray, base: int) -> Cells:
    """Each cell has its type, then its size unless the type fixes that, and then its nodes."""
    starts = row_starts(numbers, _mixed_row, "a Mixed topology")
    codes, heads = np.zeros((2, max(_SIZES) + 1), np.uint8)
    for number, code, size in _TYPES.values():
        codes[number], heads[number] = code, 1 if size else 2
    kinds = numbers[starts]
    firsts = starts + heads[kinds]
    sizes, polyhedra = np.diff(starts, append=len(numbers)) - heads[kinds], None
    if len(cells := np.flatnonzero(kinds == _POLYHEDRON)):
        nested = [_faces(numbers.data, at)[0] for at in starts[cells].tolist()]
        faces = Polyhedra(*map(np.asarray, from_nested(nested, codes[kinds])))
        polyhedra, numbers = faces._replace(face_points=faces.face_points - base), numbers.copy()
        for cell, own_faces in zip(cells, nested, strict=True):
            points = [*dict.fromkeys(point for face in own_faces for point in face)]
            numbers[firsts[cell] : firsts[cell] + len(points)], sizes[cell] = points, len(points)
    return Cells(codes[kinds], offsets_of(sizes), numbers[runs(firsts, sizes)] - base, polyhedra)


def _mixed_row(numbers: Any, at: int) -> tuple[int, range]:
    if size := _SIZES.get(number := numbers[at]):
        return 1 + size, _FIRST
    if size is None:
        raise BadFileError(f"a Mixed topology has the type {number}, which Tack does not read")
    if number == _POLYHEDRON:
        return _faces(numbers, at)[1] - at, _NONE
    return 2 + numbers[at + 1] if numbers[at + 1] >= 0 else 0, _FIRST_TWO


def _faces(numbers: Any, start: int) -> tuple[list[list[int]], int]:
    """A polyhedron's faces, and where they end. A count precedes them, and each one's points."""
    faces, at = [], start + 2
    for _ in range(numbers[start + 1]):
        stop = at + 1 + max(numbers[at], 0)
        faces.append(numbers[at + 1 : stop].tolist())
        at = stop
    return faces, at
