"""Exodus's element blocks, and the types of their elements."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from tack.dataset import shapes
from tack.interop.host.cell_types import Cells
from tack.interop.host.ragged import HostArray, offsets_of, take_rows
from tack.interop.host.side_sets import Sides
from tack.io.elements import (
    HEX20,
    QUADRATIC,
    WEDGE15,
    Element,
    from_one,
    linear,
    polygons_of,
    polyhedra_of,
)
from tack.io.errors import BadFileError
from tack.io.formats.exodus.database import Database
from tack.notices import warn

_SHAPES = {
    start: shape
    for starts, shape in {
        "SPH CIR POI NOD PAR": shapes.VERTEX,
        "BAR BEA TRU EDG ROD LIN SPR STR": shapes.LINE,
        "TRI": shapes.TRIANGLE,
        "QUA SHE": shapes.QUAD,
        "TET": shapes.TETRAHEDRON,
        "PYR": shapes.PYRAMID,
        "WED": shapes.WEDGE,
        "HEX": shapes.HEXAHEDRON,
        "NSI": shapes.POLYGON,
        "NFA": shapes.POLYHEDRON,
    }.items()
    for start in starts.split()
}
"""Programs spell the types in many ways, so the first three letters count."""

_ELEMENTS = QUADRATIC | {
    (shapes.HEXAHEDRON, 27): Element(
        shapes.HEXAHEDRON, 29, (*HEX20.columns, 23, 24, 25, 26, 21, 22, 20)
    ),
    (shapes.WEDGE, 12): Element(shapes.WEDGE, 31, range(12)),
    # These have further nodes in the middles of triangles or of the cell.
    (shapes.TRIANGLE, 7): QUADRATIC[shapes.TRIANGLE, 6],
    **{(shapes.TETRAHEDRON, n): QUADRATIC[shapes.TETRAHEDRON, 10] for n in (11, 14, 15)},
    **{(shapes.PYRAMID, n): QUADRATIC[shapes.PYRAMID, 14] for n in (18, 19)},
    (shapes.WEDGE, 16): WEDGE15,
    (shapes.WEDGE, 20): Element(shapes.WEDGE, 32, (*WEDGE15.columns, 19, 17, 18)),
    (shapes.WEDGE, 21): Element(shapes.WEDGE, 32, (*WEDGE15.columns, 20, 18, 19)),
}


class ElementBlock(NamedTuple):
    """An element block that is not empty.

    Attributes:
        number: Its place in the file, from 1, which the names of its arrays have.
        first: The index of its first element among all the file's.
    """

    number: int
    id: Any
    name: str
    type: str
    first: int
    size: int
    width: int

    @property
    def shape(self) -> shapes.Shape:
        if self.type.startswith("SHE") and self.width < 4:
            is_line = self.width == 2 or self.type.startswith("SHELLLINE")
            return shapes.LINE if is_line else shapes.TRIANGLE
        if self.type.startswith("SHE") and self.width in (6, 7):
            return shapes.TRIANGLE
        if self.type[:3] not in _SHAPES:
            raise self.unreadable()
        return _SHAPES[self.type[:3]]

    def unreadable(self) -> BadFileError:
        return BadFileError(
            f"the block {self.name!r} has {self.type} elements of {self.width} nodes, "
            "which Tack does not read"
        )


def blocks_of(file: Database) -> list[ElementBlock]:
    blocks, first = [], 0
    for number, id, name in file.objects("eb", "block"):
        if size := file.size(f"num_el_in_blk{number}"):
            stored = f"connect{number}" if f"connect{number}" in file else f"facconn{number}"
            type = file.attribute("elem_type", stored).upper()
            width = file.size(f"num_nod_per_el{number}")
            blocks.append(ElementBlock(number, id, name, type, first, size, width))
            first += size
    return blocks


def cells_of(file: Database, block: ElementBlock, points: HostArray) -> Cells:
    """A block's cells, with the file's indices of their nodes."""
    owner, shape = f"the block {block.name!r}", block.shape
    if shape is shapes.POLYHEDRON:
        offsets, nodes = _faces(file)
        rows = from_one(file.integers(f"facconn{block.number}"), len(offsets) - 1, owner, "face")
        faces = Sides(*take_rows(offsets, nodes, rows.ravel()))
        counts = file.integers(f"ebepecnt{block.number}")
        return polyhedra_of(counts, faces, _are_inward(counts, faces, points))
    nodes = from_one(file.integers(f"connect{block.number}"), len(points), owner, "node")
    if shape is shapes.POLYGON:
        return polygons_of(offsets_of(file.integers(f"ebepecnt{block.number}")), nodes.ravel())
    if block.width < len(shape.corners):
        raise block.unreadable()
    element = _ELEMENTS.get((shape, block.width), linear(shape))
    if (kept := len(element.columns)) < block.width:
        order = "linear" if element.code == shape.code else "quadratic"
        warn(
            f"the {block.type} elements of {block.name!r} become {order}, "
            f"and keep {kept} of their {block.width} nodes"
        )
    return element.cells(nodes)


def _are_inward(counts: HostArray, faces: Sides, points: HostArray) -> HostArray:
    """The file does not say which way a face points, so it is judged from its cell's middle."""
    starts, sizes = faces.offsets[:-1], np.diff(faces.offsets)
    middles = np.add.reduceat(points[faces.nodes], starts) / sizes[:, None]
    centres = np.add.reduceat(middles, offsets_of(counts)[:-1]) / counts[:, None]
    normals = np.cross(*(points[faces.nodes[starts + k]] - middles for k in (0, 1)))
    return np.asarray((normals * (middles - np.repeat(centres, counts, axis=0))).sum(axis=1) < 0)


def _faces(file: Database) -> tuple[HostArray, HostArray]:
    """The offsets and nodes of the faces in all face blocks, which polyhedra are made of."""
    counts, nodes = [], []
    for number in range(1, file.size("num_fa_blk") + 1):
        if size := file.size(f"num_fa_in_blk{number}"):
            nodes.append(file.integers(f"fbconn{number}").ravel())
            stored = f"fbepecnt{number}"
            is_ragged = stored in file
            counts.append(file.integers(stored) if is_ragged else [len(nodes[-1]) // size] * size)
    indices = from_one(np.concatenate(nodes), file.size("num_nodes"), "a face block", "node")
    return offsets_of(np.concatenate(counts)), indices
