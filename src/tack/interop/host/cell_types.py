"""VTK's types of cell that are not among Tack's shapes, and the cells that they become."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tack import from_dlpack
from tack.dataset import Polyhedra, shapes
from tack.dataset.shapes import SHAPES, Shape
from tack.dataset.shapes.elements import MAX_ORDER, element
from tack.dataset.topology import checks
from tack.dataset.topology.ragged import CSR
from tack.interop.host.file_elements import (
    WITH_BUBBLES,
    FileElement,
    Incomplete,
    Lagrange,
    WithBubbles,
    as_hexahedron,
)
from tack.interop.host.interpolation import CellGroup
from tack.interop.host.ragged import HostArray, offsets_of, runs, table_of, take_rows
from tack.notices import warn

EMPTY, POLY_VERTEX, STRIP, QUADRATIC_POLYGON = 0, 2, 6, 36
_MANY = 2**62

OF_ANY_ORDER = (
    *(shapes.LINE, shapes.TRIANGLE, shapes.QUAD, shapes.TETRAHEDRON),
    *(shapes.HEXAHEDRON, shapes.WEDGE, shapes.PYRAMID),
)
LAGRANGE, BEZIER, ON_EDGES = 68, 75, 200
"""The first codes for `OF_ANY_ORDER`. `ON_EDGES` is Tack's own, for Gmsh's incomplete cells."""

PYRAMID_AS_HEXAHEDRON = 207
"""Tack's own code for a Lagrange hexahedron that stands for a pyramid."""


class Cells(NamedTuple):
    """Cells on the host, in VTK's type codes and node order."""

    types: HostArray
    offsets: HostArray
    connectivity: HostArray
    polyhedra: Polyhedra | None = None


class _Kind(NamedTuple):
    """One of VTK's types of cell.

    Attributes:
        shape: What it becomes.
        sizes: How many nodes a cell may have.
        quadratic: With how many of those it is quadratic.
    """

    name: str
    shape: Shape
    sizes: range
    quadratic: tuple[int, ...] = ()


def _sized(name: str, shape: Shape, size: int) -> _Kind:
    return _Kind(name, shape, range(size, size + 1))


def _quadratic(shape: Shape, *sizes: int) -> _Kind:
    return _Kind(f"quadratic {shape}", shape, range(sizes[0], sizes[-1] + 1), sizes)


_PRISMS = {15: 5, 16: 6}
_KINDS = {
    EMPTY: _Kind("empty cell", shapes.VERTEX, range(_MANY)),
    POLY_VERTEX: _Kind("poly-vertex", shapes.VERTEX, range(_MANY)),
    STRIP: _Kind("triangle strip", shapes.TRIANGLE, range(_MANY)),
    15: _sized("pentagonal prism", shapes.POLYHEDRON, 10),
    16: _sized("hexagonal prism", shapes.POLYHEDRON, 12),
    21: _quadratic(shapes.LINE, 3),
    22: _quadratic(shapes.TRIANGLE, 6),
    23: _quadratic(shapes.QUAD, 8),
    24: _quadratic(shapes.TETRAHEDRON, 10),
    25: _quadratic(shapes.HEXAHEDRON, 20),
    26: _quadratic(shapes.WEDGE, 15),
    # VTK has no code for the pyramid with a node in its base, which other formats have.
    27: _quadratic(shapes.PYRAMID, 13, 14),
    28: _quadratic(shapes.QUAD, 9),
    29: _quadratic(shapes.HEXAHEDRON, 27),
    30: _quadratic(shapes.QUAD, 6),
    31: _quadratic(shapes.WEDGE, 12),
    32: _quadratic(shapes.WEDGE, 18),
    33: _quadratic(shapes.HEXAHEDRON, 24),
    34: _sized("triangle of 7 nodes", shapes.TRIANGLE, 7),
    35: _sized("cubic line", shapes.LINE, 4),
    QUADRATIC_POLYGON: _Kind("quadratic polygon", shapes.POLYGON, range(6, _MANY, 2)),
    37: _sized("pyramid of 19 nodes", shapes.PYRAMID, 19),
    **{
        code: _Kind(f"{name} {shape}", shape, range(len(shape.corners), _MANY))
        for name, first in (("Lagrange", LAGRANGE), ("Bézier", BEZIER), ("serendipity", ON_EDGES))
        for code, shape in enumerate(OF_ANY_ORDER, first)
    },
    PYRAMID_AS_HEXAHEDRON: _Kind("Lagrange pyramid", shapes.PYRAMID, range(8, _MANY)),
}
_QUADRATIC_SIZES = {
    shape: [size for kind in _KINDS.values() if kind.shape is shape for size in kind.quadratic]
    for shape in OF_ANY_ORDER
    if shape.dimension == 3
}


class CornerCells(NamedTuple):
    """Cells of Tack's shapes, and how they relate to the given ones.

    Attributes:
        cells: With their corners alone, in the given numbering of the nodes.
        parents: The given cell that each comes from, or None if that has the same number.
        curved: Those that have further nodes.
        points: The nodes that are to be points, or None if that is all of them.
    """

    cells: Cells
    parents: HostArray | None = None
    curved: tuple[CellGroup, ...] = ()
    points: HostArray | None = None


def reduce_to_corners(
    given: Cells, num_nodes: int, degrees: HostArray | None = None
) -> CornerCells:
    """Turn any of VTK's cells into Tack's. If all are such already, nothing is refused.

    `degrees` has each Lagrange or Bézier cell's along its axes, which otherwise are all the same.
    """
    codes = codes_in(given.types)
    kinds = {code: _KINDS[code] for code in codes if code in _KINDS}
    relabelled = _relabelled(given, codes)
    if not (kinds or relabelled):
        return CornerCells(given)
    given = _checked(given, codes, num_nodes)
    types, sizes, counts = _shapes(given, kinds | relabelled)
    parents = np.repeat(np.arange(len(counts)), counts)
    cells = Cells(
        types[parents],
        offsets_of(sizes[parents]),
        given.connectivity[_corner_places(given, parents, sizes, counts)],
        _faces(given, parents) if given.polyhedra or kinds.keys() & _PRISMS else None,
    )
    if empty := np.count_nonzero(counts == 0):
        warn(f"{empty:,} cells are empty, and are left out")
    if names := ", ".join(kind.name for kind in relabelled.values()):
        warn(f"cells of a linear type list a quadratic cell's nodes, and keep the corners: {names}")

    # A strip's nodes are all corners, and an empty cell's stay as unused points.
    has_more = (np.diff(given.offsets) > sizes) & (counts == 1)
    has_more &= ~np.isin(given.types, (STRIP, POLY_VERTEX))
    curved, points = _curved(given, degrees, has_more, cells.types, offsets_of(counts)), None
    if has_more.any():
        is_point = np.ones(num_nodes, bool)
        is_point[given.connectivity] = False
        is_point[cells.connectivity] = True
        points = np.flatnonzero(is_point)
    return CornerCells(cells, None if (counts == 1).all() else parents, curved, points)


def codes_in(types: HostArray) -> list[int]:
    """The distinct type codes, in rising order."""
    if not len(types):
        return []
    lowest, highest = int(types.min()), int(types.max())
    if lowest == highest:
        return [lowest]
    is_bytes = lowest >= 0 and highest < 256
    return [*map(int, np.flatnonzero(np.bincount(types)) if is_bytes else np.unique(types))]


def _relabelled(given: Cells, codes: list[int]) -> dict[int, _Kind]:
    """The linear types of solid whose cells were made linear by changing the type code alone.

    The code is believed, as in VTK: the further nodes may hold mere placeholders for values. A flat
    cell with too many nodes stays an error, since it might as well be a polygon.
    """
    solids = [shape for shape in _QUADRATIC_SIZES if shape.code in codes]
    if not solids or len(given.offsets) != len(given.types) + 1:
        return {}
    sizes, found = np.diff(given.offsets), {}
    for shape in solids if sizes.max() >= min(_QUADRATIC_SIZES[shapes.TETRAHEDRON]) else ():
        corners = len(shape.corners)
        odd = sizes[(given.types == shape.code) & (sizes != corners)]
        if len(odd) and np.isin(odd, _QUADRATIC_SIZES[shape]).all():
            found[shape.code] = _Kind(f"{len(odd):,} × {shape}", shape, range(corners, _MANY))
    return found


def _checked(given: Cells, codes: list[int], num_nodes: int) -> Cells:
    """Refuse what is wrong while cells still have the numbers that the user knows."""
    types, offsets, ids = (np.ascontiguousarray(each, np.int64) for each in given[:3])
    checks.check_offsets("offsets", from_dlpack(offsets), len(types), len(ids), "cell")
    if len(ids) and not 0 <= ids.min() <= ids.max() < num_nodes:
        lists = CSR(from_dlpack(offsets), from_dlpack(ids))
        checks.check_ids(lists, None if ids.min() < 0 else num_nodes)
    sizes = np.diff(offsets)
    for code in codes:
        if code in _KINDS:
            name, _, allowed, _ = _KINDS[code]
            is_bad = (sizes < allowed.start) | (sizes >= allowed.stop) | (sizes % allowed.step > 0)
            if (is_bad := is_bad & (types == code)).any():
                cell = is_bad.argmax()
                raise ValueError(f"cell {cell} is a {name}, which cannot have {sizes[cell]} nodes")
        elif code not in SHAPES:
            cell = (types == code).argmax()
            raise ValueError(f"cell {cell} has the type code {code}, which Tack does not read")
    return Cells(types, offsets, ids, given.polyhedra)


def _shapes(given: Cells, kinds: dict[int, _Kind]) -> tuple[HostArray, HostArray, HostArray]:
    """For each given cell: the type and the size of those that it becomes, and their number."""
    types, sizes = given.types.astype(np.uint8), np.diff(given.offsets)
    counts = np.ones(len(types), np.int64)
    for code, kind in kinds.items():
        chosen, corners = given.types == code, len(kind.shape.corners)
        if code in (EMPTY, POLY_VERTEX, STRIP):
            counts[chosen] = 0 if code == EMPTY else np.maximum(sizes[chosen] - corners + 1, 0)
        types[chosen] = kind.shape.code
        sizes[chosen] = corners or sizes[chosen] // (2 if code == QUADRATIC_POLYGON else 1)
    return types, sizes, counts


def _corner_places(
    given: Cells, parents: HostArray, sizes: HostArray, counts: HostArray
) -> HostArray:
    """Where the new cells' corners are in the given connectivity.

    Corners come first among a cell's nodes, and each triangle of a strip starts one further on.
    """
    shifts = runs(0, counts)
    places = runs(given.offsets[parents] + shifts, sizes[parents])
    is_turned = (shifts % 2 == 1) & (given.types[parents] == STRIP)
    turned = offsets_of(sizes[parents])[:-1][is_turned]
    places[turned] += 1
    places[turned + 1] -= 1
    return places


def _faces(given: Cells, parents: HostArray) -> Polyhedra:
    """The faces of the given polyhedra and of the prisms, in the order of the new cells."""
    owners, sizes, points = [], [], []
    if given.polyhedra:
        starts, offsets, ids = (np.asarray(each, np.int64) for each in given.polyhedra)
        owners.append(np.repeat(np.arange(len(given.types)), np.diff(starts)))
        sizes.append(np.diff(offsets))
        points.append(ids)
    for code, n in _PRISMS.items():
        prisms = np.flatnonzero(given.types == code)
        faces = [[0, *range(n - 1, 0, -1)], [*range(n, 2 * n)]]
        faces += [[j, (j + 1) % n, (j + 1) % n + n, j + n] for j in range(n)]
        corners = table_of(given.offsets, given.connectivity, prisms, 2 * n)
        owners.append(np.repeat(prisms, len(faces)))
        sizes.append(np.tile([*map(len, faces)], len(prisms)))
        points.append(corners[:, np.concatenate(faces)].ravel())
    cells = np.concatenate(owners)
    order = np.argsort(cells, kind="stable")
    return Polyhedra(
        offsets_of(np.bincount(cells, minlength=len(given.types))[parents]),
        *take_rows(offsets_of(np.concatenate(sizes)), np.concatenate(points), order),
    )


def _curved(
    given: Cells,
    degrees: HostArray | None,
    has_more: HostArray,
    types: HostArray,
    firsts: HostArray,
) -> tuple[CellGroup, ...]:
    """The cells that keep their further nodes. A warning names those that lose them."""
    loose = [SHAPES[code] for code in codes_in(types) if not SHAPES[code].is_fixed]
    curved, lost = [], []
    for code in (code for code in codes_in(given.types[has_more]) if code in _KINDS):
        kind, of_kind = _KINDS[code], np.flatnonzero(has_more & (given.types == code))
        if loose:
            lost.append(f"{len(of_kind):,} × {kind.name}")
            continue
        for size, own, cells in _alike(
            given, degrees if LAGRANGE <= code < ON_EDGES else None, of_kind
        ):
            if (found := _element(code, size, own)) is None:
                stated = f" for the degrees {own}" if own else ""
                raise ValueError(
                    f"cell {cells[0]} is a {kind.name} with {size:,} nodes, which is no "
                    f"element{stated} up to the order {MAX_ORDER}"
                )
            nodes = table_of(given.offsets, given.connectivity, cells, size)
            curved.append(CellGroup(kind.shape, firsts[cells], nodes, found))
    if lost:
        warn(
            f"some cells keep only their corners, since a mesh with a {loose[0]} is linear: "
            + ", ".join(lost)
        )
    return tuple(curved)


def _alike(
    given: Cells, degrees: HostArray | None, cells: HostArray
) -> Iterator[tuple[int, tuple[int, ...], HostArray]]:
    """Some cells, grouped by their number of nodes and their degrees."""
    sizes = given.offsets[cells + 1] - given.offsets[cells]
    for size in codes_in(sizes):
        chosen = cells[sizes == size]
        if degrees is None:
            yield size, (), chosen
            continue
        rows, groups = np.unique(degrees[chosen].astype(int), axis=0, return_inverse=True)
        for group, row in enumerate(rows.tolist()):
            yield size, tuple(row), chosen[groups.ravel() == group]


def _element(code: int, size: int, degrees: tuple[int, ...]) -> FileElement | None:
    shape, orders = _KINDS[code].shape, range(2, MAX_ORDER + 1)
    if _KINDS[code].quadratic:
        return Incomplete.quadratic(shape, size)
    if code == PYRAMID_AS_HEXAHEDRON:
        return next((as_hexahedron(order) for order in orders if (order + 1) ** 3 == size), None)
    if code >= ON_EDGES:
        order, rest = divmod(size - len(shape.corners), len(shape.edges))
        return Incomplete.on_edges(shape, order + 1) if order + 1 in orders and not rest else None
    if (shape, size) in WITH_BUBBLES and code < BEZIER:
        return WithBubbles.of(shape)
    is_bezier, degrees = code >= BEZIER, degrees[: shape.dimension]
    if is_bezier and shape is shapes.PYRAMID:
        return None
    if shape in (shapes.QUAD, shapes.HEXAHEDRON, shapes.WEDGE) and len(set(degrees)) > 1:
        is_sound = min(degrees) > 0 and max(degrees) in orders
        found = Lagrange(shape, max(degrees), degrees, is_bezier) if is_sound else None
        return found if found and len(found.lattice) == size else None
    order = next((order for order in orders if len(element(shape, order).rows) == size), 0)
    if order == 2 and not is_bezier and shape is not shapes.PYRAMID:
        return Incomplete.quadratic(shape, size)
    return Lagrange(shape, order, (order,) * shape.dimension, is_bezier) if order else None
