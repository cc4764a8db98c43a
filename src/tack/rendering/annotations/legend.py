"""The legend, which says what each plain colour stands for."""

from __future__ import annotations

import math
from collections.abc import Sequence

from tack.rendering.annotations.entries import LegendEntry
from tack.rendering.annotations.fonts import width_of
from tack.rendering.annotations.pen import Pen, as_bytes, wrapped


class Legend:
    """A swatch and a label for each entry, within `height` and `room` pixels for a label."""

    def __init__(self, entries: Sequence[LegendEntry], em: int, height: int, room: int) -> None:
        self.em, self.step = em, round(1.5 * em)
        self.rows: list[tuple[LegendEntry | None, str]] = [
            (None if number else entry, line)
            for entry in entries
            for number, line in enumerate(wrapped(entry.label, em, room, 2))
        ]
        if len(self.rows) > (most := max(height // self.step, 1)):
            hidden = sum(entry is not None for entry, _ in self.rows[most - 1 :])
            self.rows[most - 1 :] = [(None, f"and {hidden} more" if hidden else "…")]
        self.width = math.ceil(max((width_of(t, em) for _, t in self.rows), default=0)) + 4 * em

    def draw(self, pen: Pen, x: int, middle: int) -> None:
        em, left = self.em, x + self.em // 2
        for number, (entry, line) in enumerate(self.rows):
            y = middle + round((number - (len(self.rows) - 1) / 2) * self.step)
            pen.write(left + round(1.75 * em), y, line, em)
            if entry is None:
                continue
            color = as_bytes((*entry.color, entry.opacity))
            right, half = left + round(1.25 * em), round(0.4 * em)
            if entry.dimension == 0:
                pen.shapes.ellipse(
                    (left + half // 2, y - half, left + 5 * half // 2, y + half), color
                )
            elif entry.dimension == 1:
                pen.shapes.line((left, y, right, y), color, max(em // 5, 2))
            else:
                # A pale colour would be lost on the background without a border.
                pen.shapes.rectangle((left, y - half, right, y + half), color, (128, 128, 128))
