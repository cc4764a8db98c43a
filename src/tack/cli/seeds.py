"""Where `--streamlines` starts its lines, when it is given only their number."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

import tack
import tack.dataset as td
from tack.algorithms import argsort, gather
from tack.dataset.model.collective import AnyDataSet
from tack.dataset.pieces.wrapper import map_all_pieces
from tack.math import isfinite, log

_GOLDEN_STEP = tack.constant(round(2**32 * (math.sqrt(5) - 1) / 2), tack.u32)
"""Its multiples, which wrap, spread evenly over the u32s."""


def seeds_in_flow(data: AnyDataSet, velocity: str, count: int) -> Any:
    """The centroids of so many cells, each about as likely as its size times its speed.

    Each cell draws a uniform number and divides it by that weight, and the lowest quotients win.
    The draw follows from the cell's global id, so ranks make no difference.
    """
    pieces: Any = td.generate_global_ids(data)
    speeds = td.project(pieces, td.magnitude(pieces, velocity), td.Constant(pieces))
    drawn = map_all_pieces(_lowest_draws, pieces, speeds, count)
    draws, ids, centroids = (np.concatenate(each) for each in zip(*drawn, strict=True))
    return centroids[np.lexsort((ids, draws))[: min(count, np.isfinite(draws).sum())]]


def _lowest_draws(piece: Any, speed: Any, count: int) -> list[Any]:
    """Those of a piece's cells, and the cells' ids and centroids."""
    if not piece.num_cells:
        return [np.empty(0), np.empty(0), np.empty((0, 3))]
    (measure, centroid), ids = td.cell_geometry(piece), piece.global_ids.cells
    draws = tack.empty(piece.num_cells, device=piece.device)
    _draw(ids, piece.ghosts.is_owned("cells"), measure.values, speed.values, draws)
    lowest = argsort(draws)[:count]
    return [gather(each, lowest).numpy() for each in (draws, ids, centroid.values)]


@tack.kernel
def _draw(ids: Any, is_owned: Any, measures: Any, speeds: Any, draws: tack.Array) -> None:
    """As logarithms, which no unit of length takes out of range. Infinity is never chosen."""
    for c in range(len(draws)):
        uniform = tack.f32(tack.u32(ids[c] + 1) * _GOLDEN_STEP) + 1
        draw = log(uniform) - log(measures[c]) - log(speeds[c])
        draws[c] = draw if isfinite(draw) and (is_owned is None or is_owned[c]) else math.inf
