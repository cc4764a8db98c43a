"""Choosing so many points or cells, by weights, and alike on any number of ranks.

Each candidate draws a uniform number and divides it by its weight, and the lowest quotients win.
The draw follows from the candidate's global id.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from tack import Array, array, constant, empty, kernel
from tack.algorithms import argsort
from tack.algorithms.ids import id_type
from tack.algorithms.selection import take
from tack.dataset.model.dataset import DataSet
from tack.dataset.model.partitioned import PartitionedDataSet, PerPiece
from tack.dataset.pieces.wrapper import map_all_pieces
from tack.lang.types import f32, u32
from tack.math import isfinite, log

_GOLDEN_STEP = constant(round(2**32 * (math.sqrt(5) - 1) / 2), u32)
"""Its multiples, which wrap, spread evenly over the u32s."""

_LAST = constant(2000.0)
"""It is above the logarithm of every quotient."""


class Candidates(NamedTuple):
    """A piece's "points" or "cells". The weight of each is its size times its rate.

    Attributes:
        sizes: One with no size is chosen only after all the others.
        rates: One whose rate is not a positive number is never chosen. None stands for 1.
    """

    on: str
    sizes: Any
    rates: Any


def drawn(
    pieces: PartitionedDataSet, count: int, candidates: Callable[..., Candidates], *args: Any
) -> PerPiece:
    """For each of this rank's pieces, the rising ids of those that are chosen, on its device.

    Args:
        pieces: What `generate_global_ids` gives.
        candidates: A function of a piece and `args`.
    """

    def lowest(piece: DataSet, *args: Any) -> list[Any]:
        return _lowest_draws(piece, candidates(piece, *args), count)

    if not (found := map_all_pieces(lowest, pieces, *args)):
        return PerPiece()
    draws, global_ids, ids = map(np.concatenate, zip(*found, strict=True))
    owners = np.repeat(np.arange(len(found)), [len(each[0]) for each in found])
    winners = np.lexsort((global_ids, draws))[: min(count, np.isfinite(draws).sum())]
    winners = winners[np.lexsort((ids[winners], owners[winners]))]
    by_piece = np.split(ids[winners], np.searchsorted(owners[winners], range(1, len(found))))
    return PerPiece(
        array(
            by_piece[number], id_type(max(piece.num_points, piece.num_cells)), device=piece.device
        )
        for number, piece in zip(pieces.piece_numbers, pieces, strict=True)
    )


def _lowest_draws(piece: DataSet, candidates: Candidates, count: int) -> list[Any]:
    """The lowest draws in a piece, with the global and the local ids of those that drew them."""
    on, sizes, rates = candidates
    if not len(sizes):
        return [np.empty(0, "f4"), np.empty(0, "i8"), np.empty(0, "i8")]
    draws, ids = empty(len(sizes), f32, device=piece.device), getattr(piece.global_ids, on)
    _draw(ids, piece.ghosts.is_owned(on), sizes, rates, draws)
    lowest = argsort(draws)[:count]
    return [take(draws, lowest).numpy(), take(ids, lowest).numpy(), lowest.numpy()]


@kernel
def _draw(ids: Any, is_owned: Any, sizes: Any, rates: Any, draws: Array) -> None:
    """As logarithms, which no unit of length takes out of range. Infinity is never chosen."""
    for i in range(len(draws)):
        uniform, size = f32(u32(ids[i] + 1) * _GOLDEN_STEP) + 1, log(sizes[i])
        draw = log(uniform) - (size if isfinite(size) else -_LAST)
        if rates is not None:
            draw -= log(float(rates[i]))
        draws[i] = draw if isfinite(draw) and (is_owned is None or is_owned[i]) else math.inf
