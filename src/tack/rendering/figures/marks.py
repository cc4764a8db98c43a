"""Text, labels and the axes marker as Matplotlib's artists, whose sizes are in points."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.transforms import BboxBase

from tack.rendering.annotations.labels import Text
from tack.rendering.annotations.marker import arrows
from tack.rendering.figures.text import properties_of
from tack.rendering.types import Floats

MARKER_SIDE = 5
"""That of the marker's square, in units of the text's size."""

_POINTS_TO_AN_INCH = 72


def size_in_points(ax: Axes, position: BboxBase) -> tuple[int, int]:
    """The size of a position in the figure of some axes."""
    pixels = np.multiply(position.size, ax.figure.bbox.size)
    width, height = np.rint(pixels * _POINTS_TO_AN_INCH / ax.figure.dpi).tolist()
    return max(int(width), 16), max(int(height), 16)


def font_size() -> int:
    return max(round(matplotlib.rcParams["font.size"]), 1)


def add_text(ax: Axes, text: Text, place: Floats, em: int, **style: Any) -> Artist:
    """Text keeps its offset in points, and its near side its place, however the axes are scaled."""
    side = np.sign(text.offset) * (abs(text.offset) > text.half_size)
    x, y = (text.offset - side * text.half_size).tolist()
    style |= {"ha": ("right", "center", "left")[int(side[0]) + 1], "rotation": 90 * text.is_upward}
    style |= {"va": ("bottom", "center", "top")[int(side[1]) + 1], **properties_of(text.text)}
    return ax.annotate(
        text.text, (place[0], place[1]), (x, -y), textcoords="offset points", size=em, **style
    )


def add_label(ax: Axes, text: Text, place: Floats, em: int, ink: Any) -> list[Artist]:
    paper = ax.get_facecolor()[:3]
    dot: Any = {"color": ink, "markeredgecolor": paper, "markeredgewidth": 0.7, "markersize": 4.5}
    (point,) = ax.plot(*place, "o", scalex=False, scaley=False, **dot)
    style: dict[str, Any] = {"color": ink}
    style["bbox"] = {"facecolor": paper, "alpha": 0.8, "linewidth": 0, "boxstyle": "round,pad=0.15"}
    if text.leader(em).any():
        style["arrowprops"] = {"arrowstyle": "-", "color": ink, "linewidth": 0.6}
    return [point, add_text(ax, text, place, em, **style)]


def add_marker(ax: Axes, axes: Any, ink: Any) -> Iterator[Artist]:
    em = font_size()
    start = complex(em, em) * MARKER_SIDE / 2
    for name, arrow, color in arrows(axes):
        tip = start + arrow.conjugate() * 0.75 * em
        label = tip + arrow.conjugate() / abs(arrow) * 0.5 * em
        style = {"arrowstyle": "-|>", "color": np.divide(color, 255), "shrinkA": 0, "shrinkB": 0}
        where: Any = {"xycoords": "axes points", "ha": "center", "va": "center", "color": ink}
        ends = (tip.real, tip.imag), (start.real, start.imag)
        yield ax.annotate("", *ends, arrowprops=style | {"mutation_scale": 0.7 * em}, **where)
        yield ax.annotate(name, (label.real, label.imag), **where)
