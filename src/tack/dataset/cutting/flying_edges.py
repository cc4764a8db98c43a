"""Cutting a 3-D grid at some levels, by flying edges (Schroeder, Maynard and Geveci, 2015).

Each row of points along x is independent. One pass over the field classifies the points, a second
counts each row's crossed edges and triangles, and after a scan the last two write straight into
arrays of the exact size. Every crossed edge gives one point, so only ties need merging.

Here a point's class is one bit. A row is walked 63 cells at a time: the crossed edges are the
exclusive-or of two words, and an edge's number is a count of the set bits before it. A CPU's
thread takes whole rows. A GPU needs many more threads, so there a row is cut into segments.
"""

from __future__ import annotations

import functools
from dataclasses import replace
from typing import Any, TypeAlias

from tack import (
    Array,
    Device,
    array,
    constant,
    device_class,
    empty,
    func,
    kernel,
    local_array,
    select,
    vec3,
)
from tack.algorithms.streams import ScatterPlan, Stream, reserve, start_of
from tack.algorithms.tiles import ceil_div, takes_tiles
from tack.arrays import UniformCoordinates
from tack.arrays.array import as_bytes
from tack.arrays.computed import AnyArray
from tack.dataset.cutting.grid_surface import GridSurface, grid_edge
from tack.dataset.cutting.levels import Levels, Span
from tack.dataset.output.origins import level_of
from tack.dataset.output.tables import ShapeTables
from tack.dataset.shapes import VOXEL
from tack.dataset.shapes.cutting import contour_table
from tack.dataset.topology.structured import StructuredTopology
from tack.dataset.views.mesh import Mesh
from tack.lang.types import DTypeLike, i64, u32, u64
from tack.math import isfinite, popcount, trailing_zeros

_CELLS = constant(63)
"""The cells between the points of one word."""

_GPU_THREADS = 2**17
"""About as many as fill a large GPU."""

_Segment: TypeAlias = tuple[int, int, int, int, int]
"""Its row among all levels' rows, its place in the row, its level, and its y and z indices."""

_EDGES: Any = constant(tuple((*VOXEL.corners[a], (b - a).bit_length() - 1) for a, b in VOXEL.edges))
"""Where each of a voxel's edges starts, and its axis."""


def cut_grid(
    mesh: Mesh,
    values: AnyArray,
    levels: Levels,
    ids: DTypeLike | None,
    span: Span,
    *,
    with_parents: bool,
) -> GridSurface | None:
    """The triangles at all levels, or None if they cross a concave face, which no table serves."""
    grid, device = mesh.topology.grid, values.device
    assert grid
    signs = _Signs(grid, len(levels.given))
    # A GPU's threads take a byte each, so that their loads lie close together.
    words = as_bytes(signs.words) if takes_tiles(values) else signs.words
    ties, missing, under, over = _classify(values, levels, words, *levels.outermost())
    if not missing:
        span.add(under, over)

    voxels = grid.variant(device, is_aligned=True, is_mirrored=False)
    tables = None if mesh.is_rectilinear else ShapeTables(replace(mesh, topology=voxels))
    rows = len(levels.given) * grid.point_dims[1] * grid.point_dims[2]
    plan, table = ScatterPlan([rows * signs.segments], 6, device, by_item=True), _table_on(device)
    plan.count(0, _count_segment, signs, table, tables)
    *crossings, num_triangles, concave, orientation = plan.totals()
    if concave:
        return None

    surface = GridSurface.sized(
        mesh, levels, sum(crossings), num_triangles, ids, with_parents or missing > 0
    )
    plan.write(0, _list_edges, [None] * 6, signs, plan.ends, surface)
    _interpolate(signs, values, levels, mesh.nodes, surface)
    # A grid's cells all turn the same way, but for a few that are collapsed or tangled.
    is_mirrored = orientation < 0 if orientation else grid.is_mirrored
    plan.write(0, _write_triangles, [None] * 6, signs, plan.ends, table, is_mirrored, surface)
    del signs, words, plan
    return (
        surface.cleaned(ties, grid.cell_points, values if missing else None)
        if ties or missing
        else surface
    )


@functools.cache
def _table_on(device: Device) -> Array:
    return array(contour_table(VOXEL), device=device)


@device_class
class _Signs:
    """For each level, a bit for each point of a grid: set if the point has reached the level.

    Attributes:
        span, segments: The points in a segment of a row, and the segments in a row.
    """

    def __init__(self, grid: StructuredTopology, levels: int) -> None:
        self.dims, self.strides = grid.point_dims, grid.strides
        self.words = empty((levels, grid.num_points // 64 + 2), u64, device=grid.device)
        filling = min(max(levels * grid.num_points // _GPU_THREADS, 4), int(_CELLS))
        self.span = filling if takes_tiles(grid) else self.dims[0]
        self.segments = ceil_div(self.dims[0], self.span)

    @func
    def locate(self, item: int) -> _Segment:
        row, place = divmod(item, self.segments)
        sheet, j = divmod(row, self.dims[1])
        level, k = divmod(sheet, self.dims[2])
        return row, place, level, j, k

    @func
    def starts(self, place: int) -> range:
        """Where along x each word of a row's segment starts."""
        return range(place * self.span, min((place + 1) * self.span, self.dims[0]), _CELLS)

    @func
    def first_point(self, ends: Array, row: int, place: int, axis: int, ids: Any) -> Any:
        """The number of a segment's first crossing along an axis. A row's come axis by axis."""
        passed = (self.segments if a < axis else place if a == axis else 0 for a in range(3))
        return sum(ids(start_of(ends, a, row * self.segments + n)) for a, n in enumerate(passed))

    @func
    def bits(self, level: int, first: int) -> Any:
        """The bits of the 64 points from `first` on."""
        low, high = (self.words[level, (first >> 6) + n] for n in (0, 1))
        return low >> (first & 63) | high << 1 << (~first & 63)

    @func
    def around(self, level: int, i: int, j: int, k: int) -> list[int]:
        """The bits from `i` on in the four rows around a row of cells. A last row stands twice."""
        (_, ny, nz), (_, y, z) = self.dims, self.strides
        first, y, z = i + j * y + k * z, y if j < ny - 1 else 0, z if k < nz - 1 else 0
        return [self.bits(level, first + step) for step in (0, y, z, y + z)]

    @func
    def within(self, i: int, axis: int) -> Any:
        """A bit for each edge along an axis that starts in a row's word from `i` on."""
        return (u64(1) << min(self.dims[0] - i - (axis == 0), self.span, _CELLS)) - 1

    @func
    def cut_cells(self, rows: list[int], i: int) -> Any:
        """A bit for each cell that has corners on both sides of the level."""
        some, every = rows[0] | rows[1] | rows[2] | rows[3], rows[0] & rows[1] & rows[2] & rows[3]
        return (some | some >> 1) & ~(every & every >> 1) & self.within(i, 0)

    @func
    def cell(self, i: int, j: int, k: int) -> int:
        return i + (self.dims[0] - 1) * (j + (self.dims[1] - 1) * k)


@func
def _crossed(rows: list[int], y: int, z: int, axis: int) -> Any:
    """A bit for each crossed edge along an axis that starts in one of the four rows."""
    own = rows[y + 2 * z]
    return own ^ (own >> 1 if axis == 0 else rows[y + 2 * z + axis])


@func
def _case(rows: list[int], place: int) -> int:
    return sum((u32(row >> (place & 63)) & 3) << 2 * n for n, row in enumerate(rows))


@func
def _bits_of(values: Array, levels: Levels, level: int, first: int, count: int) -> tuple[int, int]:
    """The bits of some values, and their ties plus 256 times their missing values."""
    bits = special = u32(0)
    for j in range(count):
        value = values[first + j]
        bits |= u32(levels.reaches(level, value)) << (u32(j) & 31)
        special += u32(levels.equals(level, value)) | u32(not isfinite(value)) << 8
    return bits, special


@kernel(lanes=1)
def _classify(
    values: Array, levels: Levels, words: Array, lowest: int, highest: int
) -> tuple[int, int, int, int]:
    """Set the bits, and count the values that are on a level, and those that are missing.

    Also count the words with a value under the `lowest` level, and with one at the `highest`.
    """
    ties = missing = under = over = i64(0)
    width = words.dtype.scalar.bits
    for w in range(words.shape[1]):
        for level in range(len(words)):
            word = u64(0)
            for half in (0, 32) if width == 64 else (0,):
                first, count = width * w + half, min(width, 32)
                # A constant count lets the compiler test the values all at once.
                if first + count <= len(values):
                    bits, special = _bits_of(values, levels, level, first, count)
                else:
                    bits, special = _bits_of(values, levels, level, first, len(values) - first)
                word |= u64(bits) << half
                ties += i64(special & 255)
                missing += i64(special >> 8)
            words[level, w] = word
            under += level == lowest and i64(popcount(word)) < min(len(values) - width * w, width)
            over += level == highest and word != 0
    return ties, missing, under, over


@func
def _count_segment(
    item: int,
    signs: _Signs,
    table: Array,
    tables: ShapeTables | None,
    *streams: Stream,
) -> None:
    """The first streams count each axis's crossed edges. The last adds up cells' orientations."""
    _, _, _, triangles, concave, orientation = streams
    (_, ny, nz), (_, segment, level, j, k) = signs.dims, signs.locate(item)
    crossings, is_first = vec3(i64(0)), True
    for i in signs.starts(segment):
        rows = signs.around(level, i, j, k)
        crossings += [i64(popcount(_crossed(rows, 0, 0, a) & signs.within(i, a))) for a in range(3)]
        cells = signs.cut_cells(rows, i) if j < ny - 1 and k < nz - 1 else u64(0)
        while cells:
            place = i64(trailing_zeros(cells))
            reserve(triangles, table[_case(rows, place), 0])
            if tables is not None:
                c = signs.cell(i + place, j, k)
                reserve(concave, tables.has_concave_face(c, _case(rows, place), 4))
                reserve(orientation, tables.orientation(c) if is_first else 0)
                is_first = False
            cells &= cells - 1
    for axis in 0, 1, 2:
        reserve(streams[axis], crossings[axis])


@func
def _list_edges(item: int, signs: _Signs, ends: Array, out: GridSurface, *streams: Stream) -> None:
    """The positions get the indices of each edge's first end, for `_interpolate`."""
    row, segment, level, j, k = signs.locate(item)
    origin = j * signs.strides[1] + k * signs.strides[2]
    cursors = [signs.first_point(ends, row, segment, axis, i64) for axis in range(3)]
    for i in signs.starts(segment):
        rows = signs.around(level, i, j, k)
        for axis, stride in enumerate(signs.strides):
            crossed = _crossed(rows, 0, 0, axis) & signs.within(i, axis)
            while crossed:
                x = i + i64(trailing_zeros(crossed))
                out.ends[cursors[axis]] = grid_edge(out, origin + x, origin + x + stride, level)
                out.positions[cursors[axis]] = [x, j, k]
                cursors[axis] += 1
                crossed &= crossed - 1


@kernel
def _interpolate(
    signs: _Signs, values: Array, levels: Levels, nodes: Any, out: GridSurface
) -> None:
    """Put each edge's end under the level first, and find the crossing."""
    for p in range(len(out.ends)):
        edge = out.ends[p]
        a, b, level = edge[0], edge[1], level_of(edge)
        at_a, at_b = values[a], values[b]
        rises = levels.reaches(level, at_b)
        under, over = select(rises, a, b), select(rises, b, a)
        lower, higher = select(rises, at_a, at_b), select(rises, at_b, at_a)
        out.weights[p] = t = levels.fraction(level, lower, higher)
        out.ends[p] = grid_edge(out, select(levels.equals(level, higher), over, under), over, level)
        if isinstance(nodes, UniformCoordinates):
            along = [float(b - a == stride) for stride in signs.strides]
            out.positions[p] = nodes.at(out.positions[p] + along * select(rises, t, 1 - t))
        else:
            out.positions[p] = nodes[over] + (1 - t) * (nodes[under] - nodes[over])


@func
def _write_triangles(
    item: int,
    signs: _Signs,
    ends: Array,
    table: Array,
    is_mirrored: bool,
    out: GridSurface,
    *streams: Stream,
) -> None:
    (_, ny, nz), (row, segment, level, j, k) = signs.dims, signs.locate(item)
    if j == ny - 1 or k == nz - 1:
        return
    on_edge, ids = local_array(out.triangles.dtype.scalar, len(_EDGES)), out.triangles.dtype.scalar
    # For each of a voxel's edges, the number of the first crossing on such edges in this word.
    upcoming: Any = [
        signs.first_point(ends, row + y + ny * z, segment, axis, ids) for _, y, z, axis in _EDGES
    ]
    for i in signs.starts(segment):
        rows = signs.around(level, i, j, k)
        cells = signs.cut_cells(rows, i)
        if not cells:
            continue
        crossed = tuple(_crossed(rows, y, z, axis) for _, y, z, axis in _EDGES)
        while cells:
            place, before = i64(trailing_zeros(cells)), (cells - 1) & ~cells
            for e, edge in enumerate(_EDGES):
                earlier = before << 1 | 1 if edge[0] else before
                on_edge[e] = upcoming[e] + ids(popcount(crossed[e] & earlier))
            case = _case(rows, place)
            for t in range(table[case, 0]):
                p, q, r = (on_edge[table[case, 3 * t + n]] for n in (1, 2, 3))
                new = reserve(streams[3], 1)
                out.triangles[new] = [p, r, q] if is_mirrored else [p, q, r]
                if len(out.parents):
                    out.parents[new] = signs.cell(i + place, j, k)
            cells &= cells - 1
        upcoming += [ids(popcount(bits << 1)) for bits in crossed]
