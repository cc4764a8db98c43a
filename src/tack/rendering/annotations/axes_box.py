"""A box with ticks around the data: its far walls, and numbers along edges of its silhouette."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

import numpy as np

from tack.rendering.annotations.fonts import width_of
from tack.rendering.annotations.labels import Text
from tack.rendering.annotations.pen import printable
from tack.rendering.annotations.ticks import measured_from, round_origin, ticks
from tack.rendering.bounds import Bounds, corners_of
from tack.rendering.camera import Margins
from tack.rendering.types import Floats
from tack.rendering.view import View

_TICK, _GAP = 0.35, 0.7
"""A tick's length, and how far its number is from the edge, in units of the text's size."""

_MOST_TICKS = 6

_END_ON = 0.3
"""An edge is seen end on if it shows less than this share of its length."""

_FAR = 100
"""An axis that is so many of its lengths from zero is numbered from an origin in its title."""


class AxesBox(NamedTuple):
    """What `Scene.add_axes` was given."""

    titles: tuple[str, ...]
    has_grid: bool

    def margins(self, bounds: Bounds, em: int) -> Margins:
        """The pixels that numbers and titles may take around the box."""
        ends = zip(bounds.lower.tolist(), bounds.upper.tolist(), strict=True)
        found = (ticks(*_numbered(*each)[1:], _MOST_TICKS) for each in ends)
        number = max(width_of(label, em) for each in found for _, label in each)
        return Margins(round(number + 2 * em), em // 2, round(number), round(2.75 * em))


class BoxLayout:
    """The box in one view.

    Attributes:
        frame, grid: Pairs of positions: the edges and ticks, and the lines on the far walls.
        texts: The numbers and the titles.
    """

    def __init__(self, box: AxesBox, bounds: Bounds, view: View, em: int) -> None:
        self._view, self._em = view, em
        self._ends = np.array([bounds.lower, bounds.upper])
        self._ends[:, bounds.is_flat] = bounds.centre[bounds.is_flat]
        self._axes = [axis for axis in range(3) if self._ends[0, axis] < self._ends[1, axis]]
        self._corners = view.to_pixels(corners_of(*self._ends))
        away = view.axes[2] if view.is_parallel else bounds.centre - view.position
        self._far = np.where(np.greater(away, 0), self._ends[1], self._ends[0])
        self.frame: list[Floats] = []
        self.grid: list[Floats] = []
        self.texts: list[Text] = []
        titles = []
        for axis in self._axes:
            edges = [*self._edges_along(axis)]
            self.frame += [edge for edge in edges if self._is_on_far_wall(edge, axis)]
            if (edge := self._edge_to_number(edges)) is None:
                continue
            places, title = self._number(edge, printable(box.titles[axis]))
            titles.append(title)
            if box.has_grid and len(self._axes) == 3:
                self.grid += self._grid_lines(axis, places)
        for title in titles:
            self.texts.append(self._moved_clear(title))
        self.texts = [each for each in self.texts if each.text and each.is_within(view)]

    def _moved_clear(self, title: Text) -> Text:
        """A title, as much farther from its edge as keeps it off the other text."""
        step = title.offset / np.hypot(*title.offset) * self._em / 4
        while any(title.overlaps(other, self._em / 5) for other in self.texts):
            title = title._replace(offset=title.offset + step)
        return title

    def _edges_along(self, axis: int) -> Iterator[Floats]:
        choices = [self._ends[: 1 + (k != axis and k in self._axes), k] for k in range(3)]
        for start in itertools.product(*choices):
            edge = np.array([start, start])
            edge[:, axis] = self._ends[:, axis]
            yield edge

    def _is_on_far_wall(self, edge: Floats, axis: int) -> bool:
        return any(edge[0, k] == self._far[k] for k in range(3) if k != axis)

    def _outward(self, edge: Floats) -> Floats | None:
        """The direction away from the box in the picture, if an edge is on its silhouette."""
        start, end = self._view.to_pixels(edge)
        # A short edge is left out only if it is seen end on.
        across = self._view.to_pixels(edge[0] + np.multiply(self._view.axes[0], math.dist(*edge)))
        least = min(3 * self._em, _END_ON * math.dist(start, across))
        if not (length := math.dist(start, end)) > least:
            return None
        normal = np.array([end[1] - start[1], start[0] - end[0]]) / length
        beyond = (self._corners - start) @ normal
        sides = [side for side in (1, -1) if (side * beyond < 0.01).all()]
        return max((side * normal for side in sides), key=_preference, default=None)

    def _edge_to_number(self, edges: list[Floats]) -> Floats | None:
        ranked = [
            (_preference(way), k)
            for k, way in enumerate(map(self._outward, edges))
            if way is not None
        ]
        return edges[max(ranked)[1]] if ranked else None

    def _number(self, edge: Floats, title: str) -> tuple[list[float], Text]:
        """Add an edge with as many round ticks as have room. Give their places, and the title."""
        view, em, outward = self._view, self._em, self._outward(edge)
        assert outward is not None
        origin, low, high = _numbered(*edge[:, np.argmax(edge[1] - edge[0])].tolist())
        title = measured_from(title, origin).strip()
        choices = [ticks(low, high, most) for most in range(_MOST_TICKS, 0, -1)]
        # One number gives no scale, so the outermost two of a finer choice go before that.
        several = [each for each in choices if len(each) > 1]
        for found in *several, *([each[0], each[-1]] for each in several), choices[0][-1:]:
            points = np.reshape([edge[0] + (edge[1] - edge[0]) * p for p, _ in found], (-1, 3))
            anchors = view.to_pixels(points)
            numbers = [
                Text.beside(label, anchor, outward, _GAP * em, em)
                for (_, label), anchor in zip(found, anchors, strict=True)
            ]
            clear = [
                number
                for number in numbers
                if not any(number.overlaps(other, (em / 2, em / 5)) for other in self.texts)
            ]
            is_apart = not any(a.overlaps(b, em / 2) for a, b in itertools.pairwise(clear))
            if is_apart and len(clear) > 1:
                break
        tips = view.from_pixels(anchors + outward * _TICK * em, view.depths(points))
        self.frame += [edge, *np.stack([points, tips], axis=1)]
        self.texts += clear
        reach = max((n.offset @ outward + n.half_size @ abs(outward) for n in numbers), default=em)
        is_upward = abs(outward[0]) > (0.6 if origin else 0.9) and len(title) > 2
        middle = view.to_pixels(edge).mean(axis=0)
        text = Text.beside(title, middle, outward, float(reach) + em / 2, em, is_upward)
        if origin:  # A long title stays by the middle of its edge.
            text = text._replace(offset=text.offset * (is_upward, not is_upward))
        return [place for place, _ in found], text

    def _grid_lines(self, axis: int, places: list[float]) -> Iterator[Floats]:
        """Lines across the two far walls that an axis lies in, where it has ticks."""
        for across, place in itertools.product({0, 1, 2} - {axis}, places):
            if 1e-3 < place < 1 - 1e-3:
                line = np.array([self._far, self._far])
                line[:, across] = self._ends[:, across]
                line[:, axis] = self._ends[:, axis] @ (1 - place, place)
                yield line


def _numbered(low: float, high: float) -> tuple[Decimal, float, float]:
    """The origin of an axis's numbers, and its ends as measured from there."""
    origin = round_origin(low, high) if 0 < _FAR * (high - low) < abs(low) else Decimal(0)
    return origin, low - float(origin), high - float(origin)


def _preference(outward: Floats) -> float:
    """Numbers go below an edge, or to the left of one that is nearly upright."""
    return float(-outward[0] if abs(outward[0]) > 0.95 else outward[1])
