"""Finding an output's nodes, faces and edges among those of the cells that it was taken from."""

from __future__ import annotations

import math
from typing import Any

from tack import Array, atomic_max, device_class, empty, full, func, kernel, zeros
from tack.algorithms.ids import id_type
from tack.arrays.computed import AnyArray
from tack.dataset.fields.spaces import H1, L2, Constant, Space, Values
from tack.dataset.output.node_maps import find_nodes
from tack.dataset.output.origins import Origins, PointOrigins, Relation
from tack.dataset.topology.faces import Faces
from tack.dataset.topology.ragged import CSR, PermutedRows, RaggedArray
from tack.dataset.topology.sub_entities import SubEntities, sub_entities
from tack.lang.types import f32, i64


def sources(old: Space, new: Space, origins: Origins) -> Array:
    """For each new value, twice the place of the old one, plus 1 if it has turned around, or -1."""
    out = full(new.size, -1, id_type(2 * old.size), device=new.topology.device)
    if isinstance(new, Constant):
        _of_sides(old.topology.faces, origins.cells, origins.sides, out)
    elif isinstance(old, H1 | L2) and isinstance(new, H1 | L2) and old.order > 2:
        find_nodes(old, new, origins, out)
    else:
        renamed = getattr(origins.points, "ids", None)
        _of_entities(_Dofs(old), _Dofs(new), origins.cells, renamed, origins.relation, out)
    return out


def as_seen_by(space: Space, dofs: PermutedRows) -> Array:
    """`sources` for some cells' values in turn. Only an oriented value can be turned around."""
    rows = dofs.packed()
    out = empty(len(rows.values), i64, device=rows.device)
    _in_cells(_Dofs(space) if getattr(space, "oriented", False) else None, dofs.ids, rows, out)
    return out


def enclosing_faces(
    old: Faces, new: Faces, origins: Origins, marks: Array, is_oriented: bool
) -> Array:
    """For each new face of a cut, the mark of the marked old face that it lies in, or 0."""
    out = zeros(len(new), marks.dtype, device=new.device)
    _within(old, marks, is_oriented, new, origins.cells, origins.points, _InFace(old.entities), out)
    return out


def faces_around_cells(old: Faces, cells: RaggedArray, origins: Origins, marks: Array) -> Array:
    """For each new cell, the mark of the old face that it lies in, as a slice in a wall does."""
    out = zeros(len(cells), marks.dtype, device=cells.device)
    _cells_within(old, marks, cells, origins.cells, origins.points, _InFace(old.entities), out)
    return out


def moved(values: Any, sources: Array, is_oriented: bool) -> Array:
    out = empty(len(sources), values.dtype, device=sources.device)
    _move(values, sources, is_oriented, out)
    return out


@device_class
class _Dofs:
    """A space's values in each cell, and the sub-entities that they sit on."""

    def __init__(self, space: Space) -> None:
        topology, kind = space.topology, space.on if isinstance(space, Values) else "nodes"
        self.rows: RaggedArray = space.cell_dofs()
        self.entities: SubEntities = sub_entities(topology, kind)
        self.faces = topology.faces if kind == "faces" else None
        self.kind = kind

    @func
    def find(self, c: int, signature: tuple[int, int]) -> int:
        for n in range(self.entities.count(c)):
            own = self.entities.signature(c, n)
            if own[0] == signature[0] and own[1] == signature[1]:
                return n
        return -1

    @func
    def goes_along(self, c: int, n: int) -> bool:
        """Whether a cell's own copy of a face or an edge points the way that the mesh's does."""
        if self.faces is not None:
            return self.faces.side_of(c, n) == 0
        return self.kind != "edges" or self.entities.point(c, n, 0) < self.entities.point(c, n, 1)


@kernel(lanes=1)
def _of_entities(
    old: _Dofs,
    new: _Dofs,
    parents: AnyArray | None,
    renamed: AnyArray | None,
    relation: Relation,
    out: Array,
) -> None:
    for c in range(len(new.rows)):
        parent = c if parents is None else parents[c]
        for n in range(new.rows.count(c)):
            m = n
            if relation is not Relation.WHOLE:
                m = old.find(parent, new.entities.signature(c, n, renamed))
            if m < 0 or min(new.rows.item(c, n), old.rows.item(parent, m)) < 0:
                continue
            is_turned = new.goes_along(c, n) != old.goes_along(parent, m)
            if new.kind == "edges" and relation is not Relation.WHOLE:
                start = new.entities.point(c, n, 0)
                start = start if renamed is None else renamed[start]
                is_turned ^= start != old.entities.point(parent, m, 0)
            # Where merged cells disagree, the same one wins on every run.
            atomic_max(out, new.rows.item(c, n), 2 * old.rows.item(parent, m) + is_turned)


@kernel(lanes=1)
def _in_cells(dofs: _Dofs | None, cells: Array, rows: CSR, out: Array) -> None:
    for i in range(len(cells)):
        for n in range(rows.count(i)):
            is_turned = False if dofs is None else not dofs.goes_along(cells[i], n)
            out[rows.start(i) + n] = 2 * i64(rows.item(i, n)) + is_turned


@device_class
class _InFace:
    """A field that is 1 on the points of a cell's face, and 0 on others."""

    dtype = f32

    def __init__(self, entities: SubEntities) -> None:
        self.entities = entities

    @func
    def __call__(self, point: int, side: tuple[int, int]) -> Any:
        (c, k), found = side, f32(0)
        for j in range(self.entities.size(c, k)):
            found = f32(1) if self.entities.point(c, k, j) == point else found
        return found


@func
def _lies_in(p: int, points: PointOrigins | None, source: _InFace, side: tuple[int, int]) -> Any:
    """Whether a new point is a blend of the points of an old cell's face alone."""
    return f32(source(p, side) if points is None else points.interpolate(p, source, side)) >= 1


@kernel(lanes=1)
def _cells_within(
    old: Faces,
    marks: Array,
    cells: RaggedArray,
    parents: AnyArray | None,
    points: PointOrigins | None,
    source: _InFace,
    out: Array,
) -> None:
    for c in range(len(cells)):
        parent = c if parents is None else parents[c]
        for k in range(old.entities.count(parent)):
            is_within = marks[old.of_cells.item(parent, k)] != 0
            for j in range(cells.count(c) if is_within else 0):
                is_within &= _lies_in(cells.item(c, j), points, source, (parent, k))
            if is_within:
                out[c] = marks[old.of_cells.item(parent, k)]


@kernel(lanes=1)
def _within(
    old: Faces,
    marks: Array,
    is_oriented: bool,
    new: Faces,
    parents: AnyArray | None,
    points: PointOrigins | None,
    source: _InFace,
    out: Array,
) -> None:
    for c in range(len(new.of_cells)):
        parent = c if parents is None else parents[c]
        for k in range(old.entities.count(parent)):
            mark = marks[old.of_cells.item(parent, k)]
            for n in range(new.entities.count(c) if mark else 0):
                is_within = True
                for j in range(new.entities.size(c, n)):
                    is_within &= _lies_in(new.entities.point(c, n, j), points, source, (parent, k))
                if is_within and is_oriented:
                    is_turned = (old.side_of(parent, k) == 0) != (new.side_of(c, n) == 0)
                    out[new.of_cells.item(c, n)] = -mark if is_turned else mark
                elif is_within:
                    atomic_max(out, new.of_cells.item(c, n), mark)


@kernel(lanes=1)
def _of_sides(faces: Faces, cells: Array, sides: Array, out: Array) -> None:
    for i in range(len(out)):
        c, k = cells[i], sides[i]
        if k >= 0:
            out[i] = 2 * faces.of_cells.item(c, k) + (faces.side_of(c, k) != 0)


@kernel
def _move(values: Array, sources: Array, is_oriented: bool, out: Array) -> None:
    for i in range(len(out)):
        if sources[i] < 0:
            out[i] = out.dtype(math.nan if out.dtype.scalar.is_float else 0)
        else:
            value = values[sources[i] >> 1]
            out[i] = -value if is_oriented and sources[i] & 1 else value
