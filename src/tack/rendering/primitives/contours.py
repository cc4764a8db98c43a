"""Contour lines over triangles, cut from the very values that their colours interpolate."""

from __future__ import annotations

from collections.abc import Sequence

import tack
from tack.algorithms import append, scatter
from tack.algorithms.search import count_up_to
from tack.algorithms.streams import Stream
from tack.arrays.array import Array
from tack.dataset.shapes import LINE
from tack.lang.types import f32, i32
from tack.math import isfinite
from tack.rendering.primitives.simplices import Simplices


def contour_lines(triangles: Simplices, values: Array, levels: Sequence[float]) -> Simplices | None:
    """The lines where the `values` at the triangles' corners cross some rising levels, if any."""
    cuts = tack.array(levels, f32, device=values.device)
    types = triangles.positions.dtype, tack.vec3(i32)
    positions, ends = scatter(_cut, len(values), types, *triangles.mesh, values, cuts)
    return Simplices(LINE, positions, ends) if len(ends) else None


@tack.func
def _cut(
    t: int, positions: Array, corners: Array, values: Array, levels: Array, *streams: Stream
) -> None:
    """Append a line for each level that some corners have reached, and others have not."""
    (points, ends), own = streams, values[t]
    if all(isfinite(own)):
        for k in range(count_up_to(levels, own.min()), count_up_to(levels, own.max())):
            last = 0
            for a, b in ((0, 1), (1, 2), (2, 0)):
                if (own[a] < levels[k]) != (own[b] < levels[k]):
                    start, end = positions[corners[t][a]], positions[corners[t][b]]
                    share = (levels[k] - own[a]) / (own[b] - own[a])
                    last = append(points, start + (end - start) * share)
            append(ends, tack.vec3(last - 1, last, last))
