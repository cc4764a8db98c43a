"""Any mesh as bricks of one uniform grid: a slab of it for each rank.

Each piece is probed at the grid's points within its own bounds, and sends those samples to the
ranks whose slabs they lie in. So bricks never overlap, however the pieces interlock.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

import tack
import tack.dataset as td
from tack.dataset import DataSet
from tack.dataset.core.carry import Cargo
from tack.dataset.core.ranks import allgather, exchange, rank_and_size, share, together
from tack.dataset.ops.take import take_cells
from tack.lang.types import f32
from tack.rendering.bounds import Bounds
from tack.rendering.color_field import COLOR_FIELD
from tack.rendering.color_scale import ColorScale
from tack.rendering.volumes.bricks import Brick
from tack.runtime.devices import backend_of

MAX_POINTS = 1024
"""The most points along the grid's longest side."""


def resampled(
    pieces: Sequence[DataSet], scale: ColorScale, resolution: int | None, comm: Any
) -> list[Brick]:
    """This rank's slab as a brick, if it has one. All ranks call it together."""
    with together(comm):
        pieces = [piece for piece in map(_owned_part, pieces) if piece.num_cells]
    bounds = Bounds([(piece.geometry.values, 0.0) for piece in pieces], comm)
    if not bounds.widths.all():
        return []
    cells = _cells_across(bounds, sum(allgather(comm, [p.num_cells for p in pieces])), resolution)
    spacing, (rank, size) = bounds.widths / cells, rank_and_size(comm)
    slabs: Any = [share(range(cells[2]), each, size) for each in range(size)]
    home = pieces[0].device if pieces else backend_of(None).device
    outgoing: dict[int, list[Any]] = {}
    with together(comm):
        for piece in pieces:
            first, levels = _sampled(piece, scale, bounds.lower, spacing, cells)
            for owner, layers in enumerate(slabs):
                low = max(layers.start, first[2])
                high = min(layers.stop + 1, first[2] + len(levels))
                if layers and low < high:
                    block, start = levels[low - first[2] : high - first[2]], low - layers.start
                    sent = block if owner == rank else block.numpy()
                    outgoing.setdefault(owner, []).append(((*first[:2], start), sent))
    incoming, layers = exchange(comm, outgoing), slabs[rank]
    if not incoming:
        return []
    last = np.array([*cells[:2], len(layers)])
    slab = tack.full(tuple(last[::-1] + 1), math.nan, device=home)
    for blocks in incoming.values():
        for start, block in blocks:
            _paste(tack.array(block, f32, device=home), tuple(map(int, start)), slab)
    origin = bounds.lower + spacing * (0, 0, layers.start)
    return [Brick(slab, scale.octaves, (0, 0, 0), last, origin, np.diag(spacing * last))]


def _owned_part(piece: DataSet) -> DataSet:
    owned = piece.ghosts._owned("cells")
    return piece if owned is None else take_cells(Cargo(piece, None), owned)


def _cells_across(bounds: Bounds, num_cells: int, resolution: int | None) -> Any:
    """By default the grid has eight cells for each of the mesh's, but from 1 to 4 million."""
    shape = bounds.widths / bounds.widths.max()
    usual = (np.clip(8 * num_cells, 1 << 20, 1 << 22) / shape.prod()) ** (1 / 3)
    longest = min(usual, MAX_POINTS - 1) if resolution is None else resolution - 1
    return np.ceil(shape * int(longest) - 1e-6).clip(1).astype(int)


def _sampled(
    piece: DataSet, scale: ColorScale, origin: Any, spacing: Any, cells: Any
) -> tuple[Any, tack.Array]:
    """Probe a piece: the indices of the first grid point around it, and levels from there."""
    own = Bounds([(piece.geometry.values, 0.0)])
    first = np.floor((own.lower - origin) / spacing).clip(0, cells).astype(int)
    dims = np.ceil((own.upper - origin) / spacing).clip(0, cells).astype(int) - first + 1
    scalar = piece.geometry.values.dtype.scalar
    grid = td.uniform_grid(
        dims, origin + first * spacing, spacing, dtype=scalar, device=piece.device
    )
    values = td.probe(piece, grid, fields=[COLOR_FIELD]).fields[COLOR_FIELD].values
    return first, scale.levels(values).reshape(tuple(dims[::-1]))


@tack.kernel(lanes=1)
def _paste(block: Any, start: Any, slab: Any) -> None:
    """Copy a block into the slab, but for its NaNs, to which `max` prefers a number."""
    for k, j, i in tack.ndindex(*block.shape):
        x, y, z = start + tack.vec3(i, j, k)
        slab[z, y, x] = max(slab[z, y, x], block[k, j, i])
