"""Linear cells that tile a mesh of higher order, and that can be split wherever they stray.

Each leaf knows its *root*, the cell that it lies in, and its corners' places there. So a field is
always evaluated from its own polynomial, and never from a copy on the leaves.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from tack import (
    Array,
    arange,
    array,
    atomic_min,
    constant,
    device_class,
    empty,
    full,
    func,
    kernel,
    select,
    vec3,
    zeros,
)
from tack.algorithms import append, scatter
from tack.algorithms.ids import id_type
from tack.algorithms.selection import take
from tack.algorithms.streams import Stream, reserve
from tack.arrays.computed import AnyArray
from tack.dataset.fields.field import Field
from tack.dataset.fields.spaces import H1, L2
from tack.dataset.model.dataset import DataSet
from tack.dataset.output.assemble import assemble
from tack.dataset.output.cells import CellArray
from tack.dataset.output.mapping import FieldSelection
from tack.dataset.output.origins import AppendedPoints, Origins, PointAverage, Relation
from tack.dataset.shapes import SHAPES, Shape
from tack.dataset.shapes.elements import corners_of
from tack.dataset.shapes.transitions import split, split_points
from tack.dataset.subdivision.refinement import check_growth
from tack.dataset.topology.averaging import float_type
from tack.dataset.topology.base import Topology
from tack.dataset.topology.faces import Faces
from tack.dataset.topology.ragged import CSR, RaggedArray
from tack.dataset.topology.sub_entities import sub_entities
from tack.dataset.views.launch import view_of
from tack.dataset.views.vectors import rounding_of
from tack.lang.types import i32, i64, u8
from tack.math import popcount, trailing_zeros

DROP, KEEP, HALVE = constant(0), constant(1), constant(2)
"""What may be wanted of a leaf. One that is kept is still split if its neighbour is halved."""

_EDGE_BITS = constant(12)
_CODES = max(SHAPES) + 1


class Leaves(NamedTuple):
    """The leaves of `source`, in the order of their roots.

    Attributes:
        data: The leaves as a mesh, with all but the fields that `finished` evaluates.
        places: For each corner of each leaf, where it is in its root's reference cell.
    """

    source: DataSet
    data: DataSet
    roots: Array
    places: Array

    @staticmethod
    def of(source: DataSet) -> Leaves:
        """The cells themselves, straightened."""
        others = {name: field for name, field in source.fields.items() if not _is_evaluated(field)}
        data, topology = source.with_members(others, source.sets), source.topology
        data.mesh.nodes, data.mesh.order = source.mesh.points, 1
        table = np.zeros((_CODES, 8, 3))
        for shape in topology.shapes:
            table[shape.code, : len(shape.corners)] = corners_of(shape)
        dtype, device = data.mesh.nodes.dtype, data.device
        places = empty(len(topology.connectivity), dtype, device=device)
        _place_corners(
            topology.cell_points, topology.types, array(table, dtype, device=device), places
        )
        roots = arange(data.num_cells, dtype=id_type(data.num_cells), device=device)
        return Leaves(source, data, roots, places)

    def finished(self) -> DataSet:
        """The leaves, with the source's geometry and fields at their corners."""
        source, topology = self.source, self.data.topology
        if topology is source.topology:
            return FieldSelection(source).map_onto(topology, Origins(None, None, Relation.CUT))
        out = self.data.with_members({}, self.data.sets)
        sites = {H1: self._at_points()}
        out.mesh.nodes = self._evaluated(source.geometry, *sites[H1])
        for name, field in source.fields.items():
            if _is_evaluated(field):
                kind: Any = type(field.space)
                if kind not in sites:
                    sites[kind] = self._at_corners()
                values = self._evaluated(field, *sites[kind])
                out.fields[name] = Field(kind(out), values, units=field.units)
            elif name in self.data.fields:
                out.fields[name] = self.data.fields[name]
        return out

    def _at_points(self) -> tuple[Array, Array]:
        """Each point's place in the first root that has it, on which all pieces agree."""
        data, rows = self.data, self.data.topology.cell_points
        firsts = full(data.num_points, data.num_cells, id_type(data.num_cells), device=data.device)
        places = empty(data.num_points, self.places.dtype, device=data.device)
        _find_first_leaves(rows, self.places, firsts, places)
        return take(self.roots, firsts), places

    def _at_corners(self) -> tuple[Array, Array]:
        roots = empty(len(self.places), self.roots.dtype, device=self.data.device)
        _repeat(self.data.topology.cell_points, self.roots, roots)
        return roots, self.places

    def _evaluated(self, field: Field, roots: Array, places: Array) -> Array:
        mesh = self.source.mesh
        out = empty(len(roots), float_type(field.values.dtype), device=roots.device)
        for shape in mesh.topology.shapes:
            u = field.view(view_of(shape)(mesh, None))
            _evaluate(u, mesh.topology.types, roots, places, out)
        return out


def _is_evaluated(field: Field) -> bool:
    """Linear integers are labels as often as amounts, so they are carried as in a cut."""
    space = field.space
    return isinstance(space, H1 | L2) and (space.order > 1 or field.values.dtype.scalar.is_float)


def nodes_as_points(selection: FieldSelection) -> DataSet:
    """Linear cells, halved until they have at least as many points as the fields have nodes."""
    leaves = Leaves.of(source := selection.as_dataset())
    levels = math.ceil(math.log2(highest_order(source)))
    check_growth(source, levels, "carry fewer fields of high order with fields=")
    for _ in range(levels):
        leaves = Splitting(leaves, full(len(leaves.roots), HALVE, u8, device=source.device)).done()[
            0
        ]
    return leaves.finished()


def highest_order(data: DataSet) -> int:
    """That of the geometry and all the fields."""
    return max([data.mesh.order, *(getattr(f.space, "order", 1) for f in data.fields.values())])


class Splitting:
    """A plan to halve some leaves, to split their neighbours to match, and to drop others.

    Args:
        wishes: For each leaf, `DROP`, `KEEP` or `HALVE`.

    Attributes:
        num_owned: How many leaves it makes that are no ghosts.
    """

    def __init__(self, leaves: Leaves, wishes: Array, *, halves: bool = True) -> None:
        data, self._leaves = leaves.data, leaves
        topology, device = data.topology, data.device
        self._points = _NewPoints(topology) if halves else None
        edges = topology.edges.of_cells if halves else None
        is_halved = zeros(topology.num_edges if halves else 0, u8, device=device)
        self._cases = empty(data.num_cells, i32, device=device)
        is_present = zeros(_CODES << _EDGE_BITS, u8, device=device)
        _find_cases(topology.types, edges, wishes, is_halved, self._cases, is_present)
        self._table = _Table(np.flatnonzero(is_present.numpy()).tolist(), topology)
        self.num_owned = _count(self._table, self._cases, data.ghosts.is_owned("cells"))

    def done(self) -> tuple[Leaves, Array]:
        """The new leaves, and each one's parent."""
        (source, data, roots, places), new = self._leaves, self._points
        count = new.count if new else data.num_points
        # No leaf has more than 30 children, or a child more than 8 corners.
        dtypes = [
            id_type(256 * data.num_cells),
            id_type(count),
            places.dtype,
            u8,
            id_type(len(roots)),
        ]
        given = self._table, self._cases, data.topology.cell_points, new, places
        offsets, ids, places, types, parents = scatter(_list_children, len(roots), dtypes, *given)
        rows = CSR(offsets if len(offsets) else zeros(1, i32, device=data.device), ids)
        points = AppendedPoints(data.num_points, PointAverage(*new.entities)) if new else None
        relation = Relation.CUT if new else Relation.WHOLE
        made = assemble(FieldSelection(data), [CellArray(types, rows, parents)], relation, points)
        return Leaves(source, made, take(roots, parents), places), parents


@device_class
class _NewPoints:
    """The ids of the middles of edges, quads and cells, which follow the old points'."""

    def __init__(self, topology: Topology) -> None:
        self.edges, self.quads = topology.edges, None
        if any(shape.quads for shape in topology.shapes):
            self.quads = Faces.matched(sub_entities(topology, "quads"), topology.num_points)
        self.first_edge = topology.num_points
        self.first_quad = self.first_edge + len(self.edges)
        self.first_cell = self.first_quad + len(self.quads or ())
        self.count = self.first_cell + topology.num_cells
        rows = self.edges, self.quads, topology.cell_points
        self.entities = [each for each in rows if each is not None]

    @func
    def point(self, c: int, k: int, size: int) -> Any:
        """The middle of `size` corners, which is the cell's point `k` after its corners."""
        if size == 2:
            return self.first_edge + self.edges.of_cells.item(c, k)
        k -= self.edges.of_cells.count(c)
        if self.quads is not None and k < self.quads.of_cells.count(c):
            return self.first_quad + self.quads.of_cells.item(c, k)
        return self.first_cell + c


@device_class
class _Table:
    """The children of the cases that occur. A case is a type code and the marks of the edges.

    Attributes:
        spans: For each case, its first child and how many it has.
        children: For each child its type code, its size, and its corners as `split_points`.
        corners: For each type code and split point, the corners that it is the middle of, as bits.
    """

    def __init__(self, cases: list[int], topology: Topology) -> None:
        spans, rows = np.zeros((_CODES << _EDGE_BITS, 2), np.int32), [[0] * 10]
        for case in filter(None, cases):
            family = split(SHAPES[case >> _EDGE_BITS], case % (1 << _EDGE_BITS))
            spans[case] = len(rows), len(family)
            rows += [[kind.code, len(nodes), *nodes, *[0] * 8][:10] for kind, nodes in family]
        corners = np.zeros((_CODES, 27), np.uint8)
        for shape in topology.shapes:
            bits = _corner_bits(shape)
            corners[shape.code, : len(bits)] = bits
        tables = spans, np.array(rows, np.uint8), corners
        self.spans, self.children, self.corners = (array(t, device=topology.device) for t in tables)


def _corner_bits(shape: Shape) -> list[int]:
    return [sum(1 << corner for corner in entity) for entity in split_points(shape)]


@kernel(lanes=1)
def _place_corners(rows: CSR, types: AnyArray, table: Array, places: Array) -> None:
    for c in range(len(rows)):
        for j in range(rows.count(c)):
            places[rows.start(c) + j] = table[types[c], j]


@kernel(lanes=1)
def _find_cases(
    types: AnyArray,
    edges: RaggedArray | None,
    wishes: Array,
    is_halved: Array,
    cases: Array,
    is_present: Array,
) -> None:
    """A leaf that is dropped has the case 0."""
    if edges is not None:
        for c in range(len(cases)):
            for k in range(edges.count(c) if wishes[c] == HALVE else 0):
                is_halved[edges.item(c, k)] = 1
    for c in range(len(cases)):
        case = i32(types[c]) << _EDGE_BITS
        if edges is not None:
            for k in range(edges.count(c)):
                case |= i32(is_halved[edges.item(c, k)]) << i32(k)
        cases[c] = case = 0 if wishes[c] == DROP else case
        if not is_present[case]:
            is_present[case] = 1


@kernel(lanes=1)
def _count(table: _Table, cases: Array, is_owned: AnyArray | None) -> int:
    total: int = i64(0)
    for c in range(len(cases)):
        if is_owned is None or is_owned[c]:
            total += table.spans[cases[c], 1]
    return total


@func
def _list_children(
    c: int, table: _Table, cases: Array, rows: CSR, new: Any, old_places: Array, *streams: Stream
) -> None:
    offsets, points, places, types, parents = streams
    if c == 0:
        append(offsets, 0)
    first, count = table.spans[cases[c], 0], table.spans[cases[c], 1]
    for child in range(first, first + count):
        for j in range(table.children[child, 1]):
            n = i64(table.children[child, 2 + j])
            bits = i32(table.corners[cases[c] >> _EDGE_BITS, n])
            size, total = popcount(bits), old_places.dtype(0)
            if new is None or size == 1:
                append(points, rows.item(c, n))
            else:
                append(points, new.point(c, n - rows.count(c), size))
            while bits:
                total += old_places[rows.start(c) + trailing_zeros(bits)]
                bits &= bits - 1
            append(places, total / size)
        append(offsets, reserve(points, 0))
        append(types, table.children[child, 0])
        append(parents, c)


@kernel(lanes=1)
def _find_first_leaves(rows: CSR, at_corners: Array, firsts: Array, places: Array) -> None:
    for c in range(len(rows)):
        for j in range(rows.count(c)):
            atomic_min(firsts, rows.item(c, j), c)
    for p in range(len(firsts)):
        places[p] = at_corners[rows.start(firsts[p]) + rows.find(firsts[p], p)]


@kernel(lanes=1)
def _repeat(rows: CSR, of_cells: Array, out: Array) -> None:
    for c in range(len(rows)):
        for j in range(rows.count(c)):
            out[rows.start(c) + j] = of_cells[c]


@func
def parametric(cells: Any, place: Any) -> Any:
    """A pyramid's parametric coordinates fill a cube, and its reference cell does not."""
    if cells.HAS_APEX and place.z < 1:
        return vec3(place.x / (1 - place.z), place.y / (1 - place.z), place.z)
    return place


@func
def _corner_at(cells: Any, place: Any) -> int:
    for j in range(1, cells.CORNERS):
        if all(place == cells.BETWEEN[j * (cells.CORNERS + 1)]):
            return j
    return 0


@kernel(lanes=1)
def _evaluate(u: Any, types: AnyArray, roots: Array, places: Array, out: Array) -> None:
    """What differs from a corner's value only by rounding is that value, so walls stay flat."""
    for i in range(len(out)):
        c, scalar = roots[i], out.dtype.scalar
        if types[c] == u.cells.code:
            if all((places[i] == 0) | (places[i] == 1)):
                out[i] = u.corner_value(c, _corner_at(u.cells, places[i]))
                continue
            relatives, first = u.relatives(c), scalar(u.first(c))
            value = scalar(first + u.basis.value(relatives, parametric(u.cells, places[i])))
            corners = tuple(scalar(u.corner_value(c, j)) for j in range(u.cells.CORNERS))
            size = sum(abs(corner - first) for corner in corners)
            noise = rounding_of(scalar) * (abs(first) + (16 if u.basis.IS_TABULATED else 2) * size)
            found = value
            for corner in corners:
                found = select(abs(value - corner) <= noise, corner, found)
            out[i] = found
