"""Finding each cell's shape and corners from its faces."""

from __future__ import annotations

from typing import Any

import numpy as np

from tack import Array, constant, device_class, from_dlpack, func, kernel
from tack.algorithms.ids import id_type
from tack.dataset import Polyhedra
from tack.dataset.shapes import (
    HEXAHEDRON,
    POLYGON,
    POLYHEDRON,
    PYRAMID,
    QUAD,
    TETRAHEDRON,
    TRIANGLE,
    WEDGE,
)
from tack.dataset.topology.links import transposed
from tack.dataset.topology.ragged import CSR
from tack.interop.host.cell_types import Cells
from tack.interop.host.ragged import HostArray, offsets_of, runs, take_rows
from tack.io.errors import BadFileError
from tack.io.finite_volume.mesh import FaceMesh
from tack.lang.types import i64

_TRIANGLE, _QUAD, _POLYGON, _TETRAHEDRON, _PYRAMID, _WEDGE, _HEXAHEDRON, _POLYHEDRON = (
    constant(shape.code)
    for shape in (TRIANGLE, QUAD, POLYGON, TETRAHEDRON, PYRAMID, WEDGE, HEXAHEDRON, POLYHEDRON)
)
_OPEN = constant(0)


def cells_of(mesh: FaceMesh) -> Cells:
    """A solid is a polyhedron unless its faces are just those of a fixed shape."""
    ids = np.dtype(f"i{id_type(max(2 * len(mesh.corners), len(mesh.points))).itemsize}")

    def shared(values: HostArray) -> Array:
        return from_dlpack(np.require(values, ids, ["C", "A", "W"]))

    sides = CSR(shared(offsets_of(2 - mesh.is_boundary())), shared(mesh.sides[mesh.sides >= 0]))
    links = transposed(sides, mesh.num_cells).packed()
    link_offsets, cell_faces = links.offsets.numpy(), links.values.numpy()
    if (is_open := np.diff(link_offsets) < 3).any():
        raise BadFileError(f"cell {is_open.argmax():,} has too few faces to be closed")

    # Each cell gets room for all the corners of its faces.
    faces, sizes = CSR(shared(mesh.offsets), shared(mesh.corners)), np.empty(len(links), ids)
    _count_corners(links, faces, from_dlpack(sizes))
    starts = offsets_of(sizes)
    room = np.empty(starts[-1], ids)
    types, counts = np.zeros(mesh.num_cells, np.uint8), np.empty(mesh.num_cells, ids)
    if mesh.polyhedra is not None:
        types[mesh.polyhedra] = POLYHEDRON.code
    builder = _Builder(links, faces, shared(mesh.sides[:, 0]), CSR(shared(starts), shared(room)))
    build = _build_solids if mesh.dimension == 3 else _build_polygons
    build(builder, from_dlpack(types), from_dlpack(counts))
    if not types.all():
        raise BadFileError(f"the edges of cell {types.argmin():,} are not one closed loop")

    is_polyhedron = types == POLYHEDRON.code
    polyhedra = (
        _polyhedra(mesh, link_offsets, cell_faces, is_polyhedron) if is_polyhedron.any() else None
    )
    offsets = offsets_of(counts)
    connectivity = np.empty(offsets[-1], ids)
    _compact(builder.room, shared(offsets), from_dlpack(connectivity))
    return Cells(types, offsets, connectivity, polyhedra)


def _polyhedra(
    mesh: FaceMesh, link_offsets: HostArray, cell_faces: HostArray, is_polyhedron: HostArray
) -> Polyhedra:
    """The faces of these cells, wound outward."""
    cells, counts = np.flatnonzero(is_polyhedron), np.diff(link_offsets) * is_polyhedron
    faces = take_rows(link_offsets, cell_faces, cells)[1]
    is_outward = mesh.sides[faces, 0] == np.repeat(cells, counts[cells])
    sizes = np.diff(mesh.offsets)[faces]
    # A run of negated places goes backward through a face.
    firsts = np.where(is_outward, mesh.offsets[faces], 1 - mesh.offsets[faces + 1])
    points = mesh.corners[np.abs(runs(firsts, sizes))]
    return Polyhedra(offsets_of(counts), offsets_of(sizes), points)


@device_class
class _Builder:
    """Writes each cell's corners at the start of its row in `room`."""

    def __init__(self, links: CSR, faces: CSR, owners: Array, room: CSR) -> None:
        self.links, self.faces, self.owners, self.room = links, faces, owners, room

    @func
    def put(self, c: int, j: int, point: Any) -> None:
        self.room.flat[self.room.start(c) + j] = point

    @func
    def place(self, c: int, count: int, point: Any) -> int:
        """Where a point is among a cell's first corners, or -1."""
        for j in range(count):
            if self.room.item(c, j) == point:
                return j
        return -1

    @func
    def begin(self, c: int, f: int) -> None:
        """Start with a face, wound inward as the base of every fixed shape is."""
        size = self.faces.count(f)
        for j in range(size):
            self.put(c, j, self.faces.item(f, size - 1 - j if self.owners[f] == c else j))

    @func
    def collect(self, c: int, known: int) -> Any:
        """Append the cell's other points, and count them all."""
        count = i64(known)
        for k in range(self.links.count(c)):
            f = self.links.item(c, k)
            for j in range(self.faces.count(f)):
                if self.place(c, count, self.faces.item(f, j)) < 0:
                    self.put(c, count, self.faces.item(f, j))
                    count += 1
        return count

    @func
    def extrude(self, c: int, size: int) -> bool:
        """Put each top corner of a prism over its base corner. Is the cell such a prism?"""
        for j in range(size):
            self.put(c, size + j, -1)
        for k in range(self.links.count(c)):
            f = self.links.item(c, k)
            a = self.faces.item(f, self.faces.count(f) - 1)
            under_a = self.place(c, size, a)
            for j in range(self.faces.count(f)):
                b = self.faces.item(f, j)
                under_b = self.place(c, size, b)
                if (under_a < 0) != (under_b < 0):
                    self.put(c, size + max(under_a, under_b), a if under_a < 0 else b)
                a, under_a = b, under_b
        for j in range(size, 2 * size):
            if self.room.item(c, j) < 0 or self.place(c, j, self.room.item(c, j)) >= 0:
                return False
        return True

    @func
    def follower(self, c: int, before: Any, point: Any) -> Any:
        """The next point around a polygon, or -1."""
        for k in range(self.links.count(c)):
            f = self.links.item(c, k)
            for j in range(2):
                if self.faces.item(f, j) == point and self.faces.item(f, 1 - j) != before:
                    return self.faces.item(f, 1 - j)
        return -1


@kernel(lanes=1)
def _count_corners(links: CSR, faces: CSR, sizes: Array) -> None:
    for c in range(len(links)):
        sizes[c] = 0
        for k in range(links.count(c)):
            sizes[c] += faces.count(links.item(c, k))


@kernel(lanes=1)
def _build_solids(cells: _Builder, types: Array, counts: Array) -> None:
    for c in range(len(types)):
        sides, triangles, quads = cells.links.count(c), 0, 0
        base = triangle = cells.links.item(c, 0)
        for k in range(sides):
            f = cells.links.item(c, k)
            if cells.faces.count(f) == 3:
                triangle, triangles = f, triangles + 1
            elif cells.faces.count(f) == 4:
                base, quads = f, quads + 1
        base = triangle if triangles == 2 else base
        size = cells.faces.count(base)
        cells.begin(c, base)
        is_declared = types[c] == _POLYHEDRON
        is_prism = sides == size + 2 and quads == (3 if triangles == 2 else 6) and size <= 4
        if is_prism and not is_declared and cells.extrude(c, size):
            types[c], counts[c] = _WEDGE if size == 3 else _HEXAHEDRON, 2 * size
            continue
        types[c], counts[c] = _POLYHEDRON, cells.collect(c, size)
        is_cone = triangles == 4 and quads == sides - 4 and quads <= 1 and counts[c] == sides
        if is_cone and not is_declared:
            types[c] = _PYRAMID if quads else _TETRAHEDRON


@kernel(lanes=1)
def _build_polygons(cells: _Builder, types: Array, counts: Array) -> None:
    for c in range(len(types)):
        count = cells.links.count(c)
        cells.begin(c, cells.links.item(c, 0))
        types[c], counts[c] = _TRIANGLE if count == 3 else _QUAD if count == 4 else _POLYGON, count
        for j in range(2, count + 1):
            point = cells.follower(c, cells.room.item(c, j - 2), cells.room.item(c, j - 1))
            if point < 0 or cells.place(c, j, point) != (0 if j == count else -1):
                types[c] = _OPEN
            cells.put(c, j, point)


@kernel(lanes=1)
def _compact(room: CSR, offsets: Array, out: Array) -> None:
    for c in range(len(room)):
        for j in range(offsets[c + 1] - offsets[c]):
            out[offsets[c] + j] = room.item(c, j)
