"""Where `--streamlines` starts its lines, when it is given only their number."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

import tack.dataset as td
from tack.dataset.core.lifting import AnyDataSet
from tack.dataset.pieces.wrapper import map_all_pieces

_GOLDEN_FRACTION = (math.sqrt(5) - 1) / 2


def seeds_in_flow(data: AnyDataSet, velocity: str, count: int) -> Any:
    """The centroids of so many cells, each as likely to be chosen as its size times its speed.

    Each cell draws an exponential waiting time at that rate, and the shortest win (Efraimidis and
    Spirakis, 2006). The draw follows from the cell's global id, so ranks make no difference.
    """
    pieces: Any = td.generate_global_ids(data)
    speeds = td.project(pieces, td.magnitude(pieces, velocity), td.Constant(pieces))
    drawn = map_all_pieces(_shortest_waits, pieces, speeds, count)
    waits, centroids = (np.concatenate(each) for each in zip(*drawn, strict=True))
    return centroids[np.argsort(waits)[:count]]


def _shortest_waits(piece: Any, speed: Any, count: int) -> tuple[Any, Any]:
    """Those of a piece's own cells, and the cells' centroids."""
    measure, centroid = td.cell_geometry(piece)
    rates = np.nan_to_num(measure.numpy() * speed.numpy().astype(float), posinf=0)
    owned = piece.ghosts._is_owned("cells")
    cells = np.flatnonzero(rates * (1 if owned is None else owned.numpy()))
    ids = piece.global_ids.cells.numpy()[cells] if len(cells) else cells
    waits = -np.log1p(-((ids + 1) * _GOLDEN_FRACTION % 1)) / rates[cells]
    first = np.argsort(waits)[:count]
    return waits[first], centroid.numpy()[cells[first]]
