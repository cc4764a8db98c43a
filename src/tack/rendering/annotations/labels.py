"""Text that belongs to places in the data, laid out so that no two pieces of it overlap."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tack.rendering.annotations.fonts import width_of
from tack.rendering.annotations.pen import printable
from tack.rendering.types import Floats
from tack.rendering.view import View

_DIRECTIONS = ((1, -1), (1, 1), (-1, -1), (-1, 1), (1, 0), (-1, 0), (0, -1), (0, 1))
"""Where a label may lie from its point, in the order of preference."""


class Label(NamedTuple):
    """What `Scene.add_label` was given."""

    position: Floats
    text: str


class Text(NamedTuple):
    """A line of text, whose centre is `offset` pixels from an `anchor` in the picture."""

    text: str
    anchor: Floats
    offset: Floats
    half_size: Floats
    is_upward: bool = False

    @classmethod
    def beside(
        cls,
        text: str,
        anchor: Floats,
        direction: Floats,
        gap: float,
        em: int,
        is_upward: bool = False,
    ) -> Text:
        """Text that starts `gap` pixels from an anchor, in a unit direction."""
        half = np.array([width_of(text, em), 0.9 * em])[:: -1 if is_upward else 1] / 2
        # It moves to the side of a square around the anchor, so that it stays by the anchor.
        offset = direction * gap + np.clip(2 * direction, -1, 1) * half
        return cls(text, anchor, offset, half, is_upward)

    @property
    def centre(self) -> Floats:
        return self.anchor + self.offset

    def leader(self, em: int) -> Floats:
        """The way from the anchor to text that had to move away from it, or else zero."""
        way = np.clip(0, self.offset - self.half_size, self.offset + self.half_size)
        return np.asarray(way * (np.hypot(*way) > em))

    def overlaps(self, other: Text, gap: float | tuple[float, float]) -> bool:
        return bool(
            (abs(self.centre - other.centre) < self.half_size + other.half_size + gap).all()
        )

    def is_within(self, view: View) -> bool:
        start, size = self.centre - view.corner, (view.width, view.height)
        return bool(((start >= self.half_size) & (start + self.half_size <= size)).all())


def placed_labels(
    labels: Sequence[Label], view: View, em: int, taken: Sequence[Text]
) -> list[Text]:
    """Each label whose point is in view, on the first side of it where there is room."""
    placed: list[Text] = []
    for position, text in labels:
        anchor = view.to_pixels(position)
        if not Text("", anchor, np.zeros(2), np.zeros(2)).is_within(view):
            continue
        choices = [
            Text.beside(printable(text), anchor, np.divide(way, np.hypot(*way)), gap * em, em)
            for gap in (0.55, 2.2)
            for way in _DIRECTIONS
        ]
        inside = [each for each in choices if each.is_within(view)] or choices
        others = [*taken, *placed]
        free = (each for each in inside if not any(each.overlaps(o, em / 5) for o in others))
        placed.append(next(free, inside[0]))
    return placed
