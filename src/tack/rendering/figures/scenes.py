"""A scene in Matplotlib's axes: in data coordinates if it is flat, and else as a picture."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from tack.dataset.ranks import allgather
from tack.rendering.annotations.fonts import width_of
from tack.rendering.annotations.labels import Text, placed_labels
from tack.rendering.annotations.marker import arrows
from tack.rendering.annotations.room import reach_from_centre, whole_view
from tack.rendering.bounds import Bounds
from tack.rendering.camera import Camera, Frameable, Margins
from tack.rendering.colors import WHITE, ink_on
from tack.rendering.figures.image import Extent, SceneImage
from tack.rendering.figures.keys import add_color_bars, add_legend
from tack.rendering.figures.text import axes_or_current, properties_of
from tack.rendering.planes import plane_of
from tack.rendering.stage import Stage
from tack.rendering.types import Floats
from tack.rendering.view import View

_POINTS_TO_AN_INCH = 72

_LARGEST_PICTURE = 6000
"""Zooming in on a picture draws it whole, with at most so many pixels across."""


def plot_stage(stage: Stage, ax: Any, camera: Camera | None, shadows: bool) -> Axes:
    axes = axes_or_current(ax)
    has_color = stage.background[3] and stage.background[:3] != WHITE
    ink = ink_on(stage.background) if has_color else matplotlib.rcParams["text.color"]
    if has_color:
        axes.set(facecolor=stage.background[:3])
    plane = None if camera else plane_of(stage.visible, stage.data_bounds)
    panel = _Picture(stage, axes, camera) if plane is None else _Plane(stage, axes, plane)
    image = SceneImage(axes, stage, panel.view_of, panel.extent, shadows)
    axes.set_aspect("equal")
    add_color_bars(axes, image)
    panel.annotate(ink)
    add_legend(axes, stage.legend)
    if stage.title:
        axes.set_title(stage.title, **properties_of(stage.title))
    if stage.comm is not None:
        axes.apply_aspect()
        image.draw_for_good()
    return axes


class _Plane:
    """Flat data, whose coordinates along the first two of the plane's `axes` are the data's."""

    def __init__(self, stage: Stage, ax: Axes, axes: Floats) -> None:
        self.stage, self.ax, self.axes, bounds = stage, ax, axes, stage.bounds
        lower, upper = bounds.extents(axes)[:, :2]
        # A line or a point would leave the axes no room.
        spare = np.where(upper - lower <= 1e-3 * bounds.size, bounds.size / 20, 0)
        self.extent: Extent = tuple(np.ravel([lower - spare, upper + spare], "F").tolist())

    def view_of(self, extent: Extent, size: tuple[int, int]) -> tuple[View, Extent]:
        (right, up, normal), bounds = self.axes, self.stage.bounds
        (x, y), (width, height) = np.reshape(extent, (2, 2)).mean(axis=1), np.diff(extent)[::2]
        centre, distance = x * right + y * up + normal * (normal @ bounds.centre), 2 * bounds.size
        camera = Camera(centre + np.cross(right, up) * distance, centre, up, 90, parallel=True)
        view = View(camera, size, bounds, 2 * distance / height)
        return view.stretched(height / size[1] * size[0] / width), extent

    def annotate(self, ink: Any) -> None:
        titles = self.stage.box.titles if self.stage.box else "xyz"
        for axis, direction in zip((self.ax.xaxis, self.ax.yaxis), self.axes, strict=False):
            title = _name_of(direction, titles)
            axis.set_label_text(title, **properties_of(title))
        if self.stage.labels:
            self.ax.apply_aspect()
            view, _ = self.view_of(self.extent, _size_in_points(self.ax))
            for text in placed_labels(self.stage.labels, view, _font_size(), []):
                place = self.axes[:2] @ view.from_pixels(text.anchor, 0.0)
                _add_label(self.ax, text, place, ink)


class _Picture(Frameable):
    """Data in space. The axes' coordinates are points from the picture's lower left corner."""

    def __init__(self, stage: Stage, ax: Axes, camera: Camera | None) -> None:
        self.stage, self.ax, self.em = stage, ax, _font_size()
        self.size = allgather(stage.comm, [_size_in_points(ax)])[0]
        self.is_fitted = camera is None
        self.camera = camera or Camera.fit(self, size=self.size)
        self.view = whole_view(self.camera, self.size, stage.bounds)
        self.extent: Extent = (0, self.size[0], 0, self.size[1])

    def view_of(self, extent: Extent, size: tuple[int, int]) -> tuple[View, Extent]:
        scale = min(max(size / np.diff(extent)[::2]), _LARGEST_PICTURE / max(self.size))
        width, height = (max(math.ceil(each * scale), 1) for each in self.size)
        (x, y), (across, up) = np.divide(self.size, 2), np.divide((width, height), 2 * scale)
        # The view has a whole number of the output's pixels, so it is a little larger.
        zoom = self.view.zoom * y / up
        view = View(self.camera, (width, height), self.stage.bounds, zoom)
        return view, (x - across, x + across, y - up, y + up)

    def annotate(self, ink: Any) -> None:
        ax, view = self.ax, self.view
        ax.set(xticks=[], yticks=[])
        ax.spines[:].set_visible(False)
        numbers: Sequence[Text] = []
        if box := self.stage.box_in(view, self.em):
            numbers = box.texts
            for lines, width, alpha in (box.grid, 0.5, 0.2), (box.frame, 0.7, 1.0):
                ends = [self._place(view.to_pixels(line)) for line in lines]
                style: Any = {"colors": ink, "linewidths": width, "alpha": alpha, "zorder": -1}
                ax.add_collection(LineCollection(ends, capstyle="round", **style), autolim=False)
        labels = placed_labels(self.stage.labels, view, self.em, numbers)
        for text in numbers:
            _add_text(ax, text, self._place(text.anchor), color=ink)
        for text in labels:
            _add_label(ax, text, self._place(text.anchor), ink)
        if self.stage.has_marker:
            _add_marker(ax, view.axes, self.em, ink)
        self._crop([*numbers, *labels])

    def _crop(self, texts: Sequence[Text]) -> None:
        """Leave out the picture's empty sides, so that the data is as large as the axes allow."""
        reach, middle = reach_from_centre(self.view, self.stage.bounds), np.divide(self.size, 2)
        corners = [middle - reach[:2], middle + reach[2:]]
        corners += [each.centre + side * each.half_size for each in texts for side in (-1, 1)]
        lower, upper = np.min(corners, axis=0) - self.em / 2, np.max(corners, axis=0) + self.em / 2
        if not self.is_fitted:
            lower, upper = np.maximum(lower, 0), np.minimum(upper, self.size)
        # The marker and the legend stand beside the data.
        widths = [width_of(each.label, self.em) + 5 * self.em for each in self.stage.legend]
        lower[0] -= 6 * self.em * self.stage.has_marker
        upper[0] += max(widths, default=0)
        (left, top), (right, bottom) = self._place(np.array([lower, upper]))
        self.ax.set(xlim=(left, right), ylim=(bottom, top))

    def _place(self, pixels: Floats) -> Floats:
        return np.asarray(pixels * (1, -1) + (0, self.size[1]))

    def _bounds(self) -> Bounds:
        return self.stage.bounds

    def _margins(self, size: tuple[int, int]) -> Margins:
        return Margins(*np.minimum(self.stage.box_margins(self.em), np.tile(size, 2) // 3).tolist())


def _name_of(direction: Floats, titles: Sequence[str]) -> str:
    """The coordinate along a unit vector: an axis's title, or a sum such as 0.6 x − 0.8 y."""
    terms = [
        (share, title) for share, title in zip(direction, titles, strict=True) if abs(share) > 5e-4
    ]
    if len(terms) == 1:
        return terms[0][1]
    text = " ".join(
        f"{'−' if share < 0 else '+'} {abs(share):.3g} {title}" for share, title in terms
    )
    return text[0].strip("+") + text[2:]


def _size_in_points(ax: Axes) -> tuple[int, int]:
    size = np.array(ax.bbox.size) * _POINTS_TO_AN_INCH / ax.figure.dpi
    return max(round(size[0]), 16), max(round(size[1]), 16)


def _font_size() -> int:
    return max(round(matplotlib.rcParams["font.size"]), 1)


def _add_text(ax: Axes, text: Text, place: Floats, **style: Any) -> None:
    """Text keeps its offset in points, and its near side its place, however the axes are scaled."""
    side = np.sign(text.offset) * (abs(text.offset) > text.half_size)
    x, y = (text.offset - side * text.half_size).tolist()
    style |= {"ha": ("right", "center", "left")[int(side[0]) + 1], "rotation": 90 * text.is_upward}
    style |= {"va": ("bottom", "center", "top")[int(side[1]) + 1], **properties_of(text.text)}
    ax.annotate(text.text, (place[0], place[1]), (x, -y), textcoords="offset points", **style)


def _add_label(ax: Axes, text: Text, place: Floats, ink: Any) -> None:
    paper = ax.get_facecolor()[:3]
    dot: Any = {"color": ink, "markeredgecolor": paper, "markeredgewidth": 0.7, "markersize": 4.5}
    ax.plot(*place, "o", scalex=False, scaley=False, **dot)
    style: dict[str, Any] = {"color": ink}
    style["bbox"] = {"facecolor": paper, "alpha": 0.8, "linewidth": 0, "boxstyle": "round,pad=0.15"}
    if text.leader(_font_size()).any():
        style["arrowprops"] = {"arrowstyle": "-", "color": ink, "linewidth": 0.6}
    _add_text(ax, text, place, **style)


def _add_marker(ax: Axes, axes: Any, em: int, ink: Any) -> None:
    start = complex(3 * em, 3 * em)
    for name, arrow, color in arrows(axes):
        tip = start + arrow.conjugate() * em
        label = tip + arrow.conjugate() / abs(arrow) * 0.6 * em
        style = {"arrowstyle": "-|>", "color": np.divide(color, 255), "shrinkA": 0, "shrinkB": 0}
        where: Any = {"xycoords": "axes points", "ha": "center", "va": "center", "color": ink}
        ax.annotate("", (tip.real, tip.imag), (start.real, start.imag), arrowprops=style, **where)
        ax.annotate(name, (label.real, label.imag), **where)
