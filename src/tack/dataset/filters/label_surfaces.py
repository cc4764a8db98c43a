"""A closed surface around each label of a segmentation, by Gibson's constrained surface nets."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from tack import Array, constant, empty, func, kernel, vec2
from tack.algorithms.streams import Stream
from tack.arrays.computed import AnyArray
from tack.arrays.inputs import integer
from tack.dataset import toolkit as tk
from tack.dataset.arguments.fields import called, scalar_field
from tack.dataset.arguments.numbers import count_in
from tack.dataset.cutting.grid_nets import GridLimits, GridNodes, grid_net
from tack.dataset.cutting.mesh_nets import MeshLimits, mesh_net
from tack.dataset.cutting.net_points import Points, points_of, ring_point
from tack.dataset.cutting.net_sheets import SHIFT, Corners, Neighbours
from tack.dataset.cutting.nets import BACKGROUND, Labels, Net
from tack.dataset.fields.field import Field
from tack.dataset.fields.spaces import H1, Constant
from tack.dataset.filters.low_pass import low_pass_moves, low_pass_series
from tack.dataset.model.dataset import DataSet
from tack.dataset.model.global_ids import made_id
from tack.dataset.model.needs import is_lower_block, known_max
from tack.dataset.output.blanking import has_hidden_cells, on_visible_cells
from tack.dataset.output.origins import PointOrigins
from tack.dataset.output.winding import inverted_among
from tack.dataset.topology.ragged import CSR
from tack.dataset.topology.structured import StructuredTopology
from tack.dataset.topology.sub_entities import hash64
from tack.dataset.views.vectors import length
from tack.lang.types import i32, i64, u32, u64
from tack.math import floor, sqrt

MAX_ITERATIONS = 1000

_PASS_BAND = 0.01
_LEAST_SIZE = constant(0.7)
"""The share of its width that the surface keeps around any node. Steps lose less than that."""

_PARTING = 0.05
"""Where a label touches itself, each sheet's point goes this share of the way to its middle."""

_IRREGULAR = "label_surfaces: some piece is no solid grid"


def _needs(data: DataSet, iterations: int) -> tk.Needs:
    """Each iteration looks one cell further. A grid may cease to be one when it gets ghosts."""
    layers = count_in("iterations", iterations, 0, MAX_ITERATIONS) + 3
    is_irregular = bool(data.num_cells) and (not _is_solid_grid(data) or has_hidden_cells(data))
    is_irregular &= not is_lower_block(data.topology)
    return tk.Needs(layers, maxima={_IRREGULAR: is_irregular}, is_provisional=True)


@tk.on_pieces(DataSet, needs=_needs)
@on_visible_cells
def label_surfaces(
    data: DataSet,
    field: str | Field,
    *,
    background: int | None = 0,
    iterations: int = 12,
    fields: Iterable[str] | None = None,
) -> DataSet:
    """Make a closed, smooth surface around each label, such as each organ of a segmented scan.

    Where two labels meet, each has the same triangles, facing the other. A label that reaches the
    outside of the mesh is closed there. Pieces give what the whole dataset gives.

    Args:
        field: Whole numbers on the points or on the cells. A point's label reaches halfway to the
            next point. NaN is background.
        background: The label that gets no surface, or None for all to get one.
        iterations: How much to smooth. With 0, the surfaces follow the voxels or the cells. No
            point moves by more than half a cell.
        fields: The names of the other fields and sets to carry to the output. By default, all.

    Returns:
        Triangles that face outward, or for a mesh of flat cells loops of lines. No point belongs to
            two labels. The cell field `label` says whose a cell is, and `neighbor` what is beyond
            it: a label, or else the background, or -1 if there is none.

    Raises:
        ValueError: The field holds other than whole numbers, or the mesh has only lines or points.

    Examples:
        >>> import tack.dataset as td
        >>> bar = td.uniform_grid((4, 2, 2))
        >>> bar.fields["part"] = [7, 7, 9]
        >>> parts = td.label_surfaces(bar, "part")
        >>> td.integrate(td.threshold(parts, "label", 7, 7))
        10.0
    """
    iterations = count_in("iterations", iterations, 0, MAX_ITERATIONS)
    background = None if background is None else integer(background, "background")
    given, selection = _labels_in(data, field), tk.FieldSelection(data, fields)
    same = [name for name, each in selection.fields.items() if each.values is given.values]
    selection = selection.without([*same, "label", "neighbor"])
    labels, is_on_points = Labels(given.values, background), isinstance(given.space, H1)
    if not data.num_cells or is_lower_block(data.topology):
        return _nothing(selection, given.values)
    if data.topology.dimension < 2:
        raise ValueError("label_surfaces needs solids or flat cells, not only lines or points")

    grid = data.topology.grid if _is_solid_grid(data) and not known_max(_IRREGULAR, False) else None
    net = (
        grid_net(grid, labels, is_on_points) if grid else mesh_net(data.mesh, labels, is_on_points)
    )
    corners = Corners(net)
    limits = (
        GridLimits(grid, net.places)
        if grid
        else MeshLimits(net, corners.links, int(SHIFT), is_on_points)
    )
    moves = _smoothed(corners, limits, iterations)
    copies = points_of(corners, limits, moves, _PARTING if iterations else 0.0)
    return _surfaces(selection, net, moves, copies, grid, given.values, background)


def _is_solid_grid(data: DataSet) -> bool:
    return data.topology.grid is not None and data.topology.dimension == 3


def _labels_in(data: DataSet, field: str | Field) -> Field:
    given = scalar_field("label_surfaces", data, field)
    if not isinstance(given.space, H1 | Constant):
        raise ValueError(
            f"label_surfaces needs one label for each point or cell, but {called(field)} is in "
            f"{given.space}"
        )
    if given.values.dtype.scalar.is_float and (count := _count_fractions(given.values)):
        raise ValueError(
            f"labels must be whole numbers under 2**31, but {called(field)} has {count:,} others: "
            "for a surface at a level, use contour"
        )
    return given


def _smoothed(corners: Corners, limits: Any, iterations: int) -> Array:
    """The nodes' moves: a low-pass filter's, within limits, and less where a small part shrinks."""
    series = low_pass_series(iterations, _PASS_BAND)
    (moves,) = low_pass_moves([Neighbours(corners)], [corners.places], series, lambda _: None)
    _limit(limits, moves)
    sizes = empty(len(corners.polygons), vec2(moves.dtype.scalar), device=moves.device)
    _measure(corners.polygons, corners.places, moves, sizes)
    _keep_size(corners, sizes, moves)
    return moves


def _surfaces(
    selection: tk.FieldSelection,
    net: Net,
    moves: Array,
    copies: Points,
    grid: StructuredTopology | None,
    values: AnyArray,
    background: int | None,
) -> DataSet:
    """Each polygon for each of its labels, on points that are the label's own."""
    data = selection.data
    ids, type = copies.ids.dtype, _label_type(values)
    is_reversed = grid is not None and _is_left_handed(data, grid)
    given = net.polygons, net.labels, net.parents, net.places, moves, copies.ids, is_reversed
    none = -1 if background is None else background
    types = [ids, net.parents.dtype.scalar, type, type]
    cells, parents, *sides = tk.scatter(_list_cells, len(net.polygons), types, *given, none)
    shape, positions = tk.TRIANGLE if data.topology.dimension == 3 else tk.LINE, None
    if not grid:
        positions = empty(len(copies.keys), moves.dtype, device=data.device)
        _place(copies.places, copies.moves, positions)
    nodes = GridNodes(grid, copies.places, copies.moves) if grid else net.nodes
    output = tk.assemble(
        selection,
        [tk.CellArray.of_shape(shape, cells, parents)],
        tk.Relation.SAMPLED,
        _CopyOrigins(nodes, copies.keys, are_copied=grid is not None),
        positions=positions,
        uses_all_points=True,
    )
    for name, each in zip(("label", "neighbor"), sides, strict=True):
        output.fields[name] = Field(Constant(output), each)
    return output


def _nothing(selection: tk.FieldSelection, values: AnyArray) -> DataSet:
    none = empty(0, i32, device=selection.data.device)
    output = tk.assemble(
        selection, [tk.CellArray.of_shape(tk.TRIANGLE, none, none)], tk.Relation.SAMPLED
    )
    for name in "label", "neighbor":
        output.fields[name] = Field(Constant(output), none.astype(_label_type(values)))
    return output


def _label_type(values: AnyArray) -> Any:
    return i64 if values.dtype in (u32, i64, u64) else i32


def _is_left_handed(data: DataSet, grid: StructuredTopology) -> bool:
    """Whether the grid's indices run against the right-hand rule, in most of its cells."""
    inverted = None if grid.is_aligned else inverted_among(data.mesh, None)
    return grid.is_mirrored != (inverted is not None and 2 * inverted.sum() > data.num_cells)


class _CopyOrigins(PointOrigins):
    """`nodes` has the origins of the net's nodes, or if those `are_copied`, of each copy."""

    def __init__(self, nodes: Any, keys: Array, are_copied: bool) -> None:
        self.nodes, self.keys, self.are_copied = nodes, keys, are_copied

    @func
    def __len__(self) -> int:
        return len(self.keys)

    @func
    def _node(self, p: int) -> Any:
        return p if self.are_copied else self.keys[p][0]

    @func
    def interpolate(self, p: int, source: Any, context: Any) -> Any:
        return self.nodes.interpolate(self._node(p), source, context)

    @func
    def global_id(self, p: int, ids: AnyArray) -> Any:
        return made_id(hash64(self.nodes.global_id(self._node(p), ids)) + u64(self.keys[p][1]))


@kernel
def _count_fractions(values: Array) -> int:
    count = i64(0)
    for i in range(len(values)):
        count += values[i] > floor(values[i]) or abs(values[i]) >= 2.0**31
    return count  # type: ignore[no-any-return]


@kernel(lanes=1)
def _limit(limits: Any, moves: Array) -> None:
    for p in range(len(moves)):
        moves[p] = limits.limited(p, moves[p])


@func
def _size(a: Any, b: Any, c: Any, d: Any, count: int) -> Any:
    """A segment's length, or the square root of a triangle's or a quad's doubled area."""
    return length(b - a) if count == 2 else sqrt(length((c - a).cross(d - b)))


@kernel(lanes=1)
def _measure(polygons: CSR, places: Array, moves: Array, sizes: Array) -> None:
    """Each polygon's size before and after the moves."""
    for q in range(len(sizes)):
        count = polygons.count(q)
        ring = tuple(polygons.item(q, j % count) for j in range(4))
        a, b, c, d = (places[p] - places[ring[0]] for p in ring)
        e, f, g, h = (moves[p] for p in ring)
        sizes[q] = [_size(a, b, c, d, count), _size(a + e, b + f, c + g, d + h, count)]


@kernel(lanes=1)
def _keep_size(corners: Corners, sizes: Array, moves: Array) -> None:
    """A part that is a voxel or two wide is all noise to the filter, and would vanish."""
    for p in range(len(moves)):
        total = sizes.dtype(0)
        for k in range(corners.links.count(p)):
            total += sizes[corners.links.item(p, k) >> SHIFT]
        before, after = total
        if after < _LEAST_SIZE * before:
            moves[p] *= (1 - _LEAST_SIZE) * before / (before - after)


@func
def _list_cells(
    q: int,
    polygons: CSR,
    labels: Array,
    parents: Array,
    places: Array,
    moves: Array,
    points: Array,
    is_reversed: bool,
    none: int,
    *streams: Stream,
) -> None:
    """A quad is cut along its shorter diagonal, and a triangle from a split edge's middle."""
    cells, parent_stream, own, beyond = streams
    count, start = polygons.count(q), 0
    if count == 4:
        a, b, c, d = (polygons.item(q, j % count) for j in range(4))
        one = places[c] - places[a] + (moves[c] - moves[a])
        other = places[d] - places[b] + (moves[d] - moves[b])
        start = int(other.dot(other) < one.dot(one))
    for side in range(2 if labels[q][1] > BACKGROUND else 1):
        neighbor = labels[q][1 - side]
        is_turned = is_reversed != (side == 1)
        for half in range(2 if count == 4 else 1):
            given = points, q, side, start + 2 * half, count
            hub = 0
            for j in range(5, 0, -2):
                hub = j if ring_point(*given, j) >= 0 else hub
            last = points.dtype(-1)
            for j in range(1, 6):
                point = ring_point(*given, (hub + j) % 6)
                if point < 0:
                    continue
                if last >= 0 or count == 2:
                    first = ring_point(*given, hub)
                    tk.append(cells, point if is_turned else first)
                    if count > 2:
                        tk.append(cells, last)
                    tk.append(cells, first if is_turned else point)
                    tk.append(parent_stream, parents[q][side])
                    tk.append(own, labels[q][side])
                    tk.append(beyond, neighbor if neighbor > BACKGROUND else none)
                last = point


@kernel(lanes=1)
def _place(places: Array, moves: Array, positions: Array) -> None:
    for p in range(len(positions)):
        positions[p] = places[p] + moves[p]
