"""Taubin, Zhang and Golub's windowed sinc filter, on the positions of linked points."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.polynomial import chebyshev

from tack import Array, kernel, zeros
from tack.arrays.computed import AnyArray
from tack.dataset.topology.rings import Rings
from tack.math import isfinite

_BETA = 8.0
"""The shape of Kaiser's window, whose ripple is then about 1e-4."""

Refresh = Callable[[Sequence[Array]], None]
"""Overwrites the values on each piece's ghost points with their owners'."""


def low_pass_series(degree: int, pass_band: float) -> list[float]:
    """The Chebyshev series of g, where the filter is x + g(W)(Wx - x) and W averages neighbours.

    In that form only differences of positions are filtered, so a distant origin costs no digits.
    """
    if not degree:
        return [0.0]
    n = np.arange(degree + 1)
    window = np.kaiser(2 * degree + 1, _BETA)[degree:]
    # The window blurs the cutoff by half its main lobe, which must not reach the pass band.
    cutoff = min(math.acos(1 - pass_band) + math.hypot(_BETA, math.pi) / degree, math.pi)
    response = window * np.sinc(n * cutoff / math.pi) * np.where(n, 2, 1)
    response /= response.sum()
    response[0] -= 1
    return [float(each) for each in chebyshev.chebdiv(response, [-1, 1])[0]]


def low_pass_moves(
    rings: Sequence[Any], positions: Sequence[AnyArray], series: list[float], refresh: Refresh
) -> list[Array]:
    """The displacement of each point of each piece, by Clenshaw's recurrence.

    Args:
        rings: Each piece's `Rings`, or a class with their `places`, `neighbours` and `links`.
    """
    pulls, last, older = (
        [zeros(len(each), each.dtype, device=each.device) for each in positions] for _ in range(3)
    )
    for ring, points, pull, first in zip(rings, positions, pulls, last, strict=True):
        _find_pulls(ring, points, pull, series[-1], first)
    refresh(last)
    for k in reversed(range(len(series) - 1)):
        for operands in zip(rings, pulls, last, older, strict=True):
            _recur(*operands, series[k], 2.0 if k else 1.0)
        refresh(older)
        last, older = older, last
    return last


@kernel(lanes=1)
def _find_pulls(rings: Rings, positions: Array, pulls: Array, term: float, first: Array) -> None:
    """From each point to the mean of its neighbours. A missing position pulls no other."""
    for p in range(len(pulls)):
        total = pulls.dtype(0)
        for k in rings.places(p):
            total += positions[rings.neighbours[k]] - positions[p]
        if all(isfinite(total)):
            total /= max(rings.links.count(p), 1)
            pulls[p], first[p] = total, term * total


@kernel(lanes=1)
def _recur(rings: Rings, pulls: Array, last: Array, older: Array, term: float, gain: float) -> None:
    for p in range(len(pulls)):
        total = pulls.dtype(0)
        for k in rings.places(p):
            total += last[rings.neighbours[k]]
        older[p] = term * pulls[p] + total * (gain / max(rings.links.count(p), 1)) - older[p]
