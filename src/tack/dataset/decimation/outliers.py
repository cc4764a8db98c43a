"""Bringing back the few points that keeping the volume has pushed far from the input."""

from __future__ import annotations

import math
from typing import Any

from tack import Array, empty_like, func, kernel
from tack.dataset.decimation.sources import TriangleInterpolation
from tack.dataset.decimation.surface import Stars, star
from tack.dataset.views.vectors import near_unit
from tack.lang.types import f32
from tack.math import isfinite

_REACH = 3
"""How far a point may be from the input, in multiples of the points' root mean square distance."""


def pull_back(moved: Array, stars: Stars, sources: TriangleInterpolation, positions: Array) -> None:
    """Move outliers towards their nearest places, unless a triangle would turn far."""
    offsets = empty_like(moved)
    total = _find_offsets(moved, sources, positions, offsets)
    _pull(moved.copy(), stars, offsets, f32(_REACH * math.sqrt(total / max(len(moved), 1))), moved)


@kernel(lanes=1)
def _find_offsets(
    moved: Array, sources: TriangleInterpolation, positions: Array, offsets: Array
) -> Any:
    total = f32(0)
    for p in range(len(moved)):
        corners, weights = sources.corners[p], sources.weights[p]
        offset: Any = sum(weights[j] * (positions[corners[j]] - moved[p]) for j in range(3))
        offsets[p] = offset if all(isfinite(offset)) else offsets.dtype(0)
        total += f32(offsets[p].norm_sqr())
    return total


@kernel(lanes=1)
def _pull(before: Array, stars: Stars, offsets: Array, reach: Any, after: Array) -> None:
    for p in range(len(before)):
        if offsets[p].norm() > reach:
            position = _pulled(before, offsets, reach, p)
            is_safe = True
            for k in star(stars, p):
                u, v = stars.others[k]
                old = _normal(before[p], before[u], before[v])
                # A neighbour may be pulled too, or may stay.
                for first in (before[u], _pulled(before, offsets, reach, u)):
                    for second in (before[v], _pulled(before, offsets, reach, v)):
                        new = _normal(position, first, second)
                        is_safe = is_safe and new.dot(old) > 0.8 * new.norm() * old.norm()
            if is_safe:
                after[p] = position


@func
def _pulled(positions: Array, offsets: Array, reach: Any, p: int) -> Any:
    return positions[p] + offsets[p] * max(1 - reach / offsets[p].norm(), 0)


@func
def _normal(a: Any, b: Any, c: Any) -> Any:
    return near_unit((b - a).cross(c - a))
