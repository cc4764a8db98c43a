"""VTK's types of cell that are not among Tack's shapes, and the cells that they become."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from tack import from_dlpack
from tack.dataset import Polyhedra, shapes
from tack.dataset.shapes import SHAPES, Shape
from tack.dataset.topology import checks
from tack.dataset.topology.ragged import CSR
from tack.interop.host.ragged import HostArray, offsets_of, runs, table_of, take_rows
from tack.notices import warn

EMPTY, POLY_VERTEX, STRIP, QUADRATIC_POLYGON = 0, 2, 6, 36
_MANY = 2**62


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


_OF_ANY_ORDER = (
    *(shapes.LINE, shapes.TRIANGLE, shapes.QUAD, shapes.TETRAHEDRON),
    *(shapes.HEXAHEDRON, shapes.WEDGE, shapes.PYRAMID),
)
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
        code: _Kind(f"Lagrange {shape}", shape, range(len(shape.corners), _MANY), (size,))
        for code, shape in enumerate(_OF_ANY_ORDER, 68)
        for size in [len(shape.nodes)]
    },
    **{
        code: _Kind(f"Bézier {shape}", shape, range(len(shape.corners), _MANY))
        for code, shape in enumerate(_OF_ANY_ORDER, 75)
    },
}
_QUADRATIC_SIZES = {
    shape: [size for kind in _KINDS.values() if kind.shape is shape for size in kind.quadratic]
    for shape in _OF_ANY_ORDER
    if shape.dimension == 3
}


class QuadraticCells(NamedTuple):
    """Quadratic cells of one shape and size: their new numbers, and a row of nodes for each."""

    shape: Shape
    cells: HostArray
    nodes: HostArray


class CornerCells(NamedTuple):
    """Cells of Tack's shapes, and how they relate to the given ones.

    Attributes:
        cells: With their corners alone, in the given numbering of the nodes.
        parents: The given cell that each comes from, or None if that has the same number.
        curved: Those that are to be quadratic.
        points: The nodes that are to be points, or None if that is all of them.
    """

    cells: Cells
    parents: HostArray | None = None
    curved: tuple[QuadraticCells, ...] = ()
    points: HostArray | None = None


def reduce_to_corners(given: Cells, num_nodes: int) -> CornerCells:
    """Turn any of VTK's cells into Tack's. If all are such already, nothing is refused."""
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
    curved, points = _curved(given, kinds, has_more, cells.types, offsets_of(counts)), None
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
    given: Cells, kinds: dict[int, _Kind], has_more: HostArray, types: HostArray, firsts: HostArray
) -> tuple[QuadraticCells, ...]:
    """The cells that keep their further nodes. A warning names those that lose them."""
    loose = [SHAPES[code] for code in codes_in(types) if not SHAPES[code].is_fixed]
    sizes, curved, lost = np.diff(given.offsets), [], []
    for code, kind in kinds.items():
        is_left = has_more & (given.types == code)
        for size in () if loose else kind.quadratic:
            if len(cells := np.flatnonzero(is_left & (sizes == size))):
                nodes = table_of(given.offsets, given.connectivity, cells, size)
                curved.append(QuadraticCells(kind.shape, firsts[cells], nodes))
                is_left[cells] = False
        if count := np.count_nonzero(is_left):
            lost.append(f"{count:,} × {kind.name}")
    if lost:
        reason = f"a mesh with a {loose[0]} is linear" if loose else "they have no quadratic form"
        warn(f"some cells keep only their corners, since {reason}: {', '.join(lost)}")
    return tuple(curved)
