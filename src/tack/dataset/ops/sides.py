"""Finding the faces that only one cell has, without numbering all the faces of a mesh."""

from __future__ import annotations

from typing import Any

from tack.algorithms.selection import take
from tack.arrays.array import Array
from tack.arrays.creation import empty, zeros
from tack.dataset.fields.sets import flagged
from tack.dataset.ops.classify import classes_of_cells
from tack.dataset.ops.distinct import Distinct
from tack.dataset.topology.base import Equals, Topology
from tack.dataset.topology.ids import id_type, new_counts, to_offsets
from tack.dataset.topology.lists import Chosen, Lists
from tack.dataset.topology.parts import FixedParts, Parts, parts_of, scrambled
from tack.dataset.topology.shares import Shares, shares_of
from tack.dataset.topology.structured import StructuredTopology
from tack.dataset.views.launch import groups_of
from tack.lang.decorators import func
from tack.lang.intrinsics import ndindex
from tack.lang.tensors import vec2
from tack.lang.types import i64, u8, u32, u64
from tack.runtime.devices import backend_of
from tack.runtime.kernel import kernel


class Sides(Lists):
    """Row `i` has the points of part `places[i]` of the cell `cells[i]`."""

    def __init__(self, parts: Parts, cells: Array, places: Array) -> None:
        self.parts, self.cells, self.places = parts, cells, places
        self.dtype, self.device = parts.points.dtype, cells.device

    @func
    def __len__(self) -> int:
        return len(self.cells)

    @func
    def count(self, i: int) -> int:
        return self.parts.size(self.cells[i], self.places[i])

    @func
    def item(self, i: int, j: int) -> Any:
        return self.parts.point(self.cells[i], self.places[i], j)

    def chosen(self, ids: Array) -> Sides:
        return Sides(self.parts, take(self.cells, ids), take(self.places, ids))


def outer_sides(topology: Topology, num_points: int) -> Sides:
    """The faces that only one of a mesh's solids has, in the order of their cells.

    Each side adds a hash to its lowest point, with a sign for its winding. Those of an inner face
    cancel, so only the few sides at a point with something left need to be matched.
    """
    parts, cells, device = parts_of(topology, "faces"), topology.cell_points, topology.device
    if isinstance(topology, StructuredTopology):
        is_outer = empty(topology.cell_dims[::-1], u8, device=device)
        _mark_rim(topology.point_dims, is_outer)
        return sides_where(_has_one_side, topology._faces, parts, flagged(is_outer.reshape(-1)))
    # Two sums of 32 bits serve where atomics have no more.
    is_wide = u64 in backend_of(device).supported_atomic_dtypes
    sums = zeros(num_points * (1 if is_wide else 2), u64 if is_wide else u32, device=device)
    for shape, ids in groups_of(topology, None):
        if shape.dimension == topology.dimension:
            shares = shares_of(cells if ids is None else Chosen(cells, ids), num_points)
            _add_hashes(shares, parts_of(topology, "faces", shape), ids, sums)
    is_open = empty(num_points, u8, device=device)
    _mark_open(sums, is_open)
    near = flagged(classes_of_cells(cells, is_open))
    return unmatched(sides_where(_starts_at_marked, is_open, parts, near))


def sides_where(test: Any, context: Any, parts: Parts, cells: Array) -> Sides:
    """The parts of these cells for which `test(context, parts, c, k)` holds."""
    counts = new_counts(len(cells), cells.device)
    _list_sides(test, context, parts, cells, counts, None)
    starts, total = to_offsets(counts)
    type = id_type(len(parts.points))
    sides = Sides(parts, *(empty(total, type, device=cells.device) for _ in range(2)))
    _list_sides(test, context, parts, cells, starts, sides)
    return sides


def unmatched(sides: Sides) -> Sides:
    """The sides that have no other with the same points among them."""
    keys = empty(len(sides), vec2(i64), device=sides.device)
    _find_signatures(sides, keys)
    distinct = Distinct(keys)
    has_equal = zeros(len(sides), u8, device=sides.device)
    _mark_equals(distinct.numbers, distinct.firsts, has_equal)
    return sides.chosen(flagged(Equals(has_equal, 0)))


@func
def _has_one_side(faces: Any, parts: Parts, c: int, k: int) -> Any:
    return faces.sides.count(faces.of_cells.item(c, k)) == 1


@func
def _starts_at_marked(marks: Array, parts: Parts, c: int, k: int) -> Any:
    return marks[parts.signature(c, k)[0]] != 0 and _hashed_area(parts, c, k) != 0


@kernel
def _mark_rim(point_dims: Any, out: Array) -> None:
    for k, j, i in ndindex(*out.shape):
        axes = zip((i, j, k), point_dims, strict=True)
        out[k, j, i] = any(points > 1 and index in (0, points - 2) for index, points in axes)


@func
def _hashed_position(point: Any) -> Any:
    """A point's hash, as a position in a plane."""
    bits = scrambled(point)
    return vec2(bits >> 32, bits & 0xFFFF_FFFF)


@func
def _cross(a: Any, b: Any) -> Any:
    return a.x * b.y - a.y * b.x


@func
def _hashed_area(parts: Parts, c: int, k: int) -> Any:
    """It changes sign with the winding, and is zero for a face that has collapsed to a line."""
    area, previous = u64(0), _hashed_position(parts.point(c, k, parts.size(c, k) - 1))
    for j in range(parts.size(c, k)):
        place = _hashed_position(parts.point(c, k, j))
        area, previous = area + _cross(previous, place), place
    return area


@func
def _add_hash(shares: Shares, task: int, sums: Array, point: Any, area: Any) -> None:
    """Areas themselves would also cancel where two triangles lie against a quad."""
    if shares.owns(task, point):
        bits = i64(area) * (abs(i64(area)) >> 23 | 1)
        shares.add(sums, point if sums.dtype is u64 else 2 * point, sums.dtype(bits))
        if sums.dtype is u32:
            shares.add(sums, 2 * point + 1, u32((abs(bits) >> 32) * (-1 if bits < 0 else 1)))


@func
def _add_hashes_of(shares: Shares, task: int, parts: Any, c: int, sums: Array) -> None:
    if isinstance(parts, FixedParts):
        for ring in parts.rings(c):
            p = tuple(_hashed_position(point) for point in ring)
            _add_hash(shares, task, sums, ring.min(), _cross(p[2] - p[0], p[-1] - p[1]))
    else:
        for k in range(parts.count(c)):
            _add_hash(shares, task, sums, parts.signature(c, k)[0], _hashed_area(parts, c, k))


@kernel(lanes=1)
def _add_hashes(shares: Shares, parts: Parts, ids: Array | None, sums: Array) -> None:
    for task in range(len(shares)):
        for block in shares.blocks():
            for i in shares.rows(task, block):
                _add_hashes_of(shares, task, parts, i if ids is None else ids[i], sums)


@kernel
def _mark_open(sums: Array, is_open: Array) -> None:
    for p in range(len(is_open)):
        is_open[p] = (sums[p] if sums.dtype is u64 else sums[2 * p] | sums[2 * p + 1]) != 0


@kernel(lanes=1)
def _list_sides(
    test: Any, context: Any, parts: Parts, cells: Array, starts: Array, out: Sides | None
) -> None:
    """With no `out`, only count them, into `starts`."""
    for i in range(len(cells)):
        count = 0
        for k in range(parts.count(cells[i])):
            if test(context, parts, cells[i], k):
                if out is not None:
                    out.cells[starts[i] + count], out.places[starts[i] + count] = cells[i], k
                count += 1
        if out is None:
            starts[i] = count


@kernel(lanes=1)
def _find_signatures(sides: Sides, keys: Array) -> None:
    for i in range(len(keys)):
        lowest, bits = sides.parts.signature(sides.cells[i], sides.places[i])
        keys[i] = [i64(lowest), i64(bits)]


@kernel(lanes=1)
def _mark_equals(numbers: Array, firsts: Array, has_equal: Array) -> None:
    for i in range(len(numbers)):
        if firsts[numbers[i]] != i:
            has_equal[i] = has_equal[firsts[numbers[i]]] = 1
