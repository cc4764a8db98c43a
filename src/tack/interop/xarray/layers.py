"""A horizontal layer of cells that is no plain grid, and its mesh at one level or between many."""

from __future__ import annotations

import itertools
from typing import NamedTuple

import numpy as np

from tack.algorithms.ids import id_type
from tack.dataset import DataSet, UnstructuredTopology
from tack.dataset.shapes import HEXAHEDRON, POLYGON, QUAD, TRIANGLE, WEDGE
from tack.interop.host.placement import Placement
from tack.interop.host.ragged import HostArray, offsets_of
from tack.interop.xarray.grids import GridMesh
from tack.notices import warn

_RESOLUTION = 1 << 20
"""Corners are one point if they are within a few of so many parts of the layer's size."""

_SAMPLE = 2000


class Layer(NamedTuple):
    """Cells, each with equally many corners, of which some may repeat.

    Attributes:
        nodes: `(n, 3)` positions in the plane of x and y, or on the unit sphere.
        sources: For each node, or for each cell if the values are on cells, its value's place.
    """

    nodes: HostArray
    corners: HostArray
    sources: HostArray
    is_on_cells: bool


def quads_of(lattice: HostArray) -> HostArray:
    """For each cell between the items of the first two axes, its four corners along a new axis."""
    corners = lattice[:-1, :-1], lattice[:-1, 1:], lattice[1:, 1:], lattice[1:, :-1]
    return np.stack(corners, axis=2).reshape(-1, 4, *lattice.shape[2:])


def in_turn(corners: HostArray) -> HostArray:
    """The order of `quads_of` for `(ny, nx, 4, 3)` corners, as neighbouring cells share them."""
    ny, nx = corners.shape[:2]
    if min(ny, nx) < 2:
        return np.arange(4)
    j, i = np.divmod(np.linspace(0, (ny - 1) * (nx - 1) - 1, _SAMPLE).astype(int), nx - 1)
    own, right, above = corners[j, i], corners[j, i + 1], corners[j + 1, i]

    def gap(order: tuple[int, ...]) -> float:
        a, b, c, d = order
        steps = own[:, [b, c, d, c]] - np.concatenate([right[:, [a, d]], above[:, [a, b]]], axis=1)
        return float(np.nansum(np.sqrt(abs(steps))))

    return np.array(min(itertools.permutations(range(4)), key=gap))


def lattice_of(corners: HostArray) -> HostArray:
    """The inverse of `quads_of`, for `(ny, nx, 4, 3)` corners that `are_shared`."""
    top = np.concatenate([corners[-1:, :, 3], corners[-1:, -1:, 2]], axis=1)
    return np.concatenate([np.concatenate([corners[:, :, 0], corners[:, -1:, 1]], axis=1), top])


def are_shared(corners: HostArray) -> bool:
    """Whether each cell has its corners where its neighbours have theirs."""
    given, lattice = corners.reshape(-1, 4, 3), lattice_of(corners)
    gaps, sizes = abs(quads_of(lattice) - given).max(axis=(1, 2)), np.ptp(given, axis=1).max(axis=1)
    return bool((gaps <= 0.01 * sizes).all())


def welded(corners: HostArray, sources: HostArray | None = None) -> Layer:
    """The layer of `(m, k, 3)` corners. With no `sources` for those, the values are on cells."""
    cells = np.flatnonzero(np.isfinite(corners).all(axis=(1, 2)))
    _warn_of_lost(len(corners) - len(cells), "have no position")
    nodes = corners[cells].reshape(-1, 3)
    firsts = numbers = np.arange(len(nodes))
    if len(nodes):
        places = (nodes - nodes.min(axis=0)) * (_RESOLUTION / (np.ptp(nodes, axis=0).max() or 1))
        # Two near points are in one box of at least one of these four lattices.
        for shift in (0, 0.25, 0.5, 0.75):
            keys = (places[firsts] + shift).astype(np.int64) @ [1, 1 << 21, 1 << 42]
            _, kept, inverse = np.unique(keys, return_index=True, return_inverse=True)
            order = np.argsort(kept)
            firsts, numbers = firsts[kept[order]], np.argsort(order)[inverse][numbers]
    ids = numbers.reshape(len(cells), corners.shape[1])
    if sources is None:
        return Layer(nodes[firsts], ids, cells, True)
    return Layer(nodes[firsts], ids, sources[cells].ravel()[firsts], False)


def mesh_of_layer(
    layer: Layer, levels: HostArray, is_sphere: bool, placement: Placement
) -> GridMesh:
    """The mesh at one height or radius, or between several."""
    layer = _facing_up(_with_area(layer), is_sphere)
    is_new = _is_new(layer.corners)
    counts, size = is_new.sum(axis=1), len(layer.nodes)
    if len(levels) == 1:
        types = np.select([counts == 3, counts == 4], [TRIANGLE.code, QUAD.code], POLYGON.code)
        ids = layer.corners[is_new]
    else:
        lower, upper = (0, size) if levels[1] > levels[0] else (size, 0)
        both = np.concatenate([layer.corners + lower, layer.corners + upper], axis=1)
        ids = (both[np.tile(is_new, 2)] + size * np.arange(len(levels) - 1)[:, None]).ravel()
        types = np.tile(np.where(counts == 3, WEDGE.code, HEXAHEDRON.code), len(levels) - 1)
        counts = np.tile(2 * counts, len(levels) - 1)
    heights = levels.astype(float)[:, None, None]
    nodes = layer.nodes * heights if is_sphere else layer.nodes + heights * [0, 0, 1]
    type = id_type(max(size * len(levels), len(ids)))
    topology = UnstructuredTopology(
        types.astype(np.uint8), offsets_of(counts), ids, id_dtype=type, device=placement.device
    )
    data = DataSet(topology, placement.adopt("the geometry", nodes.reshape(-1, 3)))
    return GridMesh(data, layer.is_on_cells, layer.sources, has_levels=len(levels) > 1)


def _is_new(corners: HostArray) -> HostArray:
    return np.asarray(corners != np.roll(corners, 1, axis=1))


def _with_area(layer: Layer) -> Layer:
    """Without the cells that have under three corners, and the nodes that no cell has."""
    is_kept = _is_new(layer.corners).sum(axis=1) > 2
    _warn_of_lost(int((~is_kept).sum()), "have no area")
    corners, is_used = layer.corners[is_kept], np.zeros(len(layer.nodes), bool)
    is_used[corners] = True
    sources = layer.sources[is_kept if layer.is_on_cells else is_used]
    return Layer(layer.nodes[is_used], (is_used.cumsum() - 1)[corners], sources, layer.is_on_cells)


def _facing_up(layer: Layer, is_sphere: bool) -> Layer:
    nodes, corners = layer.nodes, layer.corners
    first, area = nodes[corners[:, 0]], np.zeros(len(corners))
    for one, other in itertools.pairwise(corners.T[1:]):
        normal = np.cross(nodes[one] - first, nodes[other] - first)
        area += (normal * first).sum(axis=1) if is_sphere else normal[:, 2]
    return layer._replace(corners=np.where(area[:, None] < 0, corners[:, ::-1], corners))


def _warn_of_lost(count: int, why: str) -> None:
    if count:
        warn(f"{count:,} of the grid's cells {why}, so they are left out")
