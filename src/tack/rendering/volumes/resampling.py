"""Any mesh as a volume: a slab of one uniform grid for each rank, and faces for what it misses.

Each piece is probed at the grid's points within its own bounds, and sends those samples to the
ranks whose slabs they lie in. So bricks never overlap, however the pieces interlock. The grid
knows nothing of the mesh's shape, which its outer faces give.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

import tack
import tack.dataset as td
from tack.arrays.array import Array
from tack.dataset import DataSet
from tack.dataset.model.collective import AnyDataSet
from tack.dataset.pieces.wrapper import map_all_pieces, map_own_pieces, on_pieces
from tack.dataset.ranks import allgather, exchange, rank_and_size, share, together
from tack.dataset.subdivision.leaves import highest_order
from tack.dataset.subdivision.linearize import has_higher_order, linearized, needs_for_linearizing
from tack.lang.types import f32
from tack.rendering.bounds import Bounds, bounds_of
from tack.rendering.color_field import COLOR_FIELD
from tack.rendering.types import Floats, Indices
from tack.rendering.volumes.bricks import Brick, Encoding, Source
from tack.rendering.volumes.faces import FaceMaker, FaceTriangles
from tack.rendering.volumes.solids import averaged, measured_from, solids_of
from tack.rendering.volumes.unresolved import unresolved_cells
from tack.runtime.devices import backend_of

MAX_POINTS = 1024
"""The most points along the grid's longest side."""

_FEW_CELLS = 1 << 12
"""A quadratic mesh with fewer cells is refined, so that flat faces follow its curves."""


class _Subgrid(NamedTuple):
    """The levels at a box of the grid's points, and the x, y and z indices of its first point."""

    first: Indices
    levels: Any

    @property
    def last(self) -> Any:
        return self.first + self.levels.shape[::-1] - 1


def resampled(
    data: AnyDataSet, encoding: Encoding, resolution: int | None, comm: Any
) -> tuple[list[tuple[Brick, Source]], list[FaceTriangles], float]:
    """This rank's slab if it has one, its faces, and the mesh's volume over its area.

    All ranks make this call, with levels as the colour field.
    """
    data = solids_of(data)
    bounds = bounds_of(data)
    if not bounds.widths.all():
        return [], [], math.inf
    # In a box of the size 1, no filter is troubled by the mesh's scale or position.
    data = averaged(measured_from(data, bounds.lower, bounds.size))
    if max(map_all_pieces(highest_order, data), default=1) > 2:
        data = _linearized(data)
    is_curved = any(map_all_pieces(has_higher_order, data))
    while is_curved and data.num_cells < _FEW_CELLS:
        data = td.refine(data)
    pieces, cells = _with_cells(data), _cells_across(bounds, data.num_cells, resolution)
    spacing = bounds.widths / bounds.size / cells
    with together(comm):
        subgrids = [_sampled(piece, spacing, cells) for piece in pieces]
    bricks = _slab(subgrids, cells, bounds, encoding, comm)
    around = _grids_around(subgrids, spacing, encoding, comm)
    unresolved = unresolved_cells(pieces, around, encoding, is_curved, comm)
    maker = FaceMaker(bounds.lower, bounds.size, encoding, is_curved)
    surfaces = _with_cells(td.extract_surface(data))
    with together(comm):
        outer = [maker.outer(surface) for surface in surfaces]
        inner = [maker.inner(piece) for piece in unresolved if piece.num_cells]
    volume, area = np.sum([(0, 0), *allgather(comm, [each.measures() for each in outer])], axis=0)
    return bricks, outer + inner, float(volume / area * bounds.size) if volume > 0 else math.inf


@on_pieces(DataSet, needs=lambda data: needs_for_linearizing(data, None))
def _linearized(data: DataSet) -> DataSet:
    """Above order 2, refining would multiply the nodes of cells that have many already."""
    return linearized(data, None)


def _slab(
    subgrids: Sequence[_Subgrid], cells: Indices, bounds: Bounds, encoding: Encoding, comm: Any
) -> list[tuple[Brick, Source]]:
    """This rank's layers of the grid, and one more at each end, where a crossing may lie."""
    layers: Any = share(range(cells[2]), *rank_and_size(comm))
    low, high = max(layers.start - 1, 0), min(layers.stop + 1, int(cells[2]))
    box = (np.array([0, 0, low]), np.array([*cells[:2], high])) if layers else None
    if not (slab := _gathered(subgrids, box, comm)):
        return []
    brick = _brick(slab, encoding, bounds.lower, bounds.widths / cells)
    brick.margins = layers.start - low, high - layers.stop
    counts, spacing = slab.levels.shape[::-1], bounds.widths / cells
    axes = [np.arange(count) * width for count, width in zip(counts, spacing, strict=True)]
    return [(brick, Source(slab.levels, (0, 0, 0), axes))]


def _grids_around(
    subgrids: Sequence[_Subgrid], spacing: Floats, encoding: Encoding, comm: Any
) -> list[Brick]:
    """The grid around this rank's subgrids, with all pieces' samples, on each of their devices."""
    firsts, lasts = [subgrid.first for subgrid in subgrids], [subgrid.last for subgrid in subgrids]
    box = (np.min(firsts, axis=0), np.max(lasts, axis=0)) if subgrids else None
    if not (around := _gathered(subgrids, box, comm)):
        return []
    devices = {subgrid.levels.device for subgrid in subgrids}
    copies = (_Subgrid(around.first, around.levels.to_device(device)) for device in devices)
    return [_brick(subgrid, encoding, 0, spacing) for subgrid in copies]


def _with_cells(data: AnyDataSet) -> list[DataSet]:
    return [piece for piece in map_own_pieces(lambda piece: piece, data) if piece.num_cells]


def _cells_across(bounds: Bounds, num_cells: int, resolution: int | None) -> Any:
    """By default the grid has eight cells for each of the mesh's, but from 1 to 4 million."""
    shape = bounds.widths / bounds.widths.max()
    usual = (np.clip(8 * num_cells, 1 << 20, 1 << 22) / shape.prod()) ** (1 / 3)
    longest = min(usual, MAX_POINTS - 1) if resolution is None else resolution - 1
    return np.ceil(shape * int(longest) - 1e-6).clip(1).astype(int)


def _sampled(piece: DataSet, spacing: Floats, cells: Indices) -> _Subgrid:
    """Probe a piece at the grid's points around it."""
    own = Bounds([(piece.geometry.values, 0.0)])
    first = np.floor(own.lower / spacing).clip(0, cells - 1).astype(int)
    dims = np.ceil(own.upper / spacing).clip(first + 1, cells).astype(int) - first + 1
    scalar = piece.geometry.values.dtype.scalar
    grid = td.uniform_grid(dims, first * spacing, spacing, dtype=scalar, device=piece.device)
    levels = td.probe(piece, grid, fields=[COLOR_FIELD]).fields[COLOR_FIELD].values
    return _Subgrid(first, levels.reshape(tuple(dims[::-1])))


def _gathered(
    subgrids: Sequence[_Subgrid], box: tuple[Indices, Indices] | None, comm: Any
) -> _Subgrid | None:
    """All ranks' samples in this rank's box, which is a first and a last point or None."""
    outgoing: dict[int, list[_Subgrid]] = {}
    for rank, wanted in enumerate(allgather(comm, [box])):
        if wanted is None:
            continue
        for subgrid in subgrids:
            first, last = np.maximum(subgrid.first, wanted[0]), np.minimum(subgrid.last, wanted[1])
            if (first <= last).all():
                (x, y, z), (x_end, y_end, z_end) = first - subgrid.first, last - subgrid.first + 1
                levels = subgrid.levels[z:z_end, y:y_end, x:x_end]
                sent = levels if rank == rank_and_size(comm)[0] else levels.numpy()
                outgoing.setdefault(rank, []).append(_Subgrid(first, sent))
    incoming = exchange(comm, outgoing)
    if box is None:
        return None
    device = subgrids[0].levels.device if subgrids else backend_of(None).device
    whole = tack.full(tuple((box[1] - box[0] + 1)[::-1]), math.nan, device=device)
    for first, levels in (subgrid for each in incoming.values() for subgrid in each):
        _paste(tack.array(levels, f32, device=device), tuple(map(int, first - box[0])), whole)
    return _Subgrid(box[0], whole)


def _brick(subgrid: _Subgrid, encoding: Encoding, origin: Floats | float, spacing: Floats) -> Brick:
    """A subgrid as a brick. The origin and the spacing are the whole grid's."""
    cells, start = subgrid.last - subgrid.first, origin + spacing * subgrid.first
    return Brick(subgrid.levels, encoding, (0, 0, 0), cells, start, np.diag(spacing * cells))


@tack.kernel(lanes=1)
def _paste(subgrid: Array, start: Any, slab: Array) -> None:
    """Copy a subgrid into the slab, but for its NaNs, to which `max` prefers a number."""
    for k, j, i in tack.ndindex(*subgrid.shape):
        x, y, z = start + tack.vec3(i, j, k)
        slab[z, y, x] = max(slab[z, y, x], subgrid[k, j, i])
