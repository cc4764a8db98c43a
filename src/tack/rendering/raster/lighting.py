"""Lights that move with the camera."""

from __future__ import annotations

import math
from typing import Any

import tack
from tack.math import sqrt


def _towards(right: float, up: float, back: float) -> tuple[float, float, float]:
    length = math.hypot(right, up, back)
    return right / length, -up / length, -back / length


KEY = tack.constant(_towards(-0.3, 0.9, 0.6))
_FILL = tack.constant(_towards(0.9, 0.0, 0.5))

_HIGHLIGHT = tack.constant(_towards(-0.3, 0.9, 1.8))
"""Halfway from the key light to the line of sight. Being fixed, it leaves flat data no glare."""

_FACE_ON_GLOSS = tack.constant(0.001)


@tack.func
def lit(paint: Any, normal: Any, sunlit: float, openness: float) -> Any:
    """A key light over the left shoulder, a fill from the right, the sky, and a soft highlight.

    A surface that is seen face on has the very colour of its paint. Light adds up as the
    squares of the colours. Shadows leave `sunlit` of the key light, and `openness` of the rest.
    """
    facing = abs(normal.z)
    key = max(normal.dot(KEY), 0.0)
    fill = max(normal.dot(_FILL), 0.0)
    sky = 0.5 - 0.5 * normal.y
    diffuse = 0.04 + (0.14 * sky + 0.36 * facing + 0.1 * fill) * openness + 0.9 * key * sunlit
    diffuse = min(diffuse, (1.0 + diffuse) / 2)  # Little over 1, where bright paints would clip.
    # The 64th power by squaring, which is far quicker than `pow`. The floor prevents underflow.
    gloss = max(normal.dot(_HIGHLIGHT), 0.5)
    for _ in range(6):
        gloss *= gloss
    return min(sqrt(paint**2 * diffuse + 0.2 * max(gloss - _FACE_ON_GLOSS, 0.0) * sunlit), 1.0)
