"""The marker in a corner that shows where x, y and z point."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from tack.rendering.annotations.pen import Pen

_COLORS = ((205, 60, 50), (50, 150, 70), (55, 105, 215))


def arrows(axes: Any) -> Iterator[tuple[str, complex, tuple[int, ...]]]:
    """Each axis's name, arrow and colour for a camera's `axes`, the farthest first.

    An arrow is in units of the text's size, with y down. An axis that is seen end on is left out.
    """
    directions = np.transpose(axes)
    for axis in np.argsort(-directions[:, 2], kind="stable"):
        if abs(arrow := complex(*directions[axis, :2]) * 2.2) >= 0.4:
            yield "xyz"[axis], arrow, _COLORS[axis]


def draw_marker(pen: Pen, axes: Any, side: int, em: int) -> None:
    for name, arrow, color in arrows(axes):
        start, ahead = complex(side, side) / 2, arrow / abs(arrow) * em
        tip = start + arrow * em
        neck, label = tip - 0.5 * ahead, tip + 0.6 * ahead
        points = [
            (p.real, p.imag) for p in (start, neck, tip, neck + 0.2j * ahead, neck - 0.2j * ahead)
        ]
        pen.shapes.line(points[:2], color, em // 8)
        pen.shapes.polygon(points[2:], color)
        pen.write(label.real, label.imag, name, em, 0.5)
