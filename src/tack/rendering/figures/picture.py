"""Data in space in Matplotlib's axes: a picture, with text that is laid out when it is drawn."""

from __future__ import annotations

import itertools
import math
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from tack.dataset.ranks import allgather
from tack.rendering.annotations.axes_box import BoxLayout
from tack.rendering.annotations.fonts import width_of
from tack.rendering.annotations.labels import Text, placed_labels
from tack.rendering.annotations.room import reach_from_centre, whole_view
from tack.rendering.bounds import Bounds
from tack.rendering.camera import Camera, Frameable, Margins
from tack.rendering.figures import marks
from tack.rendering.figures.image import Extent
from tack.rendering.stage import Stage
from tack.rendering.types import Floats
from tack.rendering.view import View

_LARGEST_PICTURE = 6000
"""Zooming in on a picture draws it whole, with at most so many pixels across."""

_SMALLEST_SHARE = 0.4
"""Text never shrinks the data to less than this share of what the axes could show."""


class _Layout(NamedTuple):
    """The text and the box in a view whose pixels are points, `scale` to a unit of the axes."""

    view: View
    scale: float
    box: BoxLayout | None
    numbers: list[Text]
    labels: list[Text]

    def place(self, pixels: Floats) -> Floats:
        """The axes' coordinates of some of the view's pixels."""
        centre = self.view.width / 2, self.view.height / 2
        return np.asarray((pixels - centre) * (1, -1) / self.scale)


class PicturePanel(Frameable):
    """The axes' coordinates run right and up from the centre of the camera's picture.

    A figure's layout resizes axes as it is drawn. So this is also their locator, which Matplotlib
    calls first, and which then fits the limits and the text to the room that there is.
    """

    def __init__(self, stage: Stage, ax: Axes, camera: Camera | None) -> None:
        self.stage, self.ax, self.em = stage, ax, marks.font_size()
        size = allgather(stage.comm, [marks.size_in_points(ax, ax.get_position(True))])[0]
        self.camera = camera or Camera.fit(self, size=size)
        view = whole_view(self.camera, size, stage.bounds)
        self._magnification = view.zoom * view.height
        # How far the data reaches left, up, right and down, within the camera's picture.
        self.reach = reach_from_centre(view, stage.bounds).clip(1, np.tile(size, 2) / 2)
        left, top, right, bottom = self.reach.tolist()
        self.extent: Extent = (-left, right, -bottom, top)
        self._inner_locator, self._artists = ax.get_axes_locator(), list[Artist]()
        self._state: Any = None

    def view_of(self, extent: Extent, size: tuple[int, int]) -> tuple[View, Extent]:
        scale = min(max(size / np.diff(extent)[::2]), _LARGEST_PICTURE / (2 * self.reach.max()))
        view = self._view_at(scale, 0.05 * self.reach.max() * scale)
        across, up = view.width / 2 / scale, view.height / 2 / scale
        return view, (-across, across, -up, up)

    def to_data(self, points: Floats) -> Floats:
        view = self._view_at(1, 0)
        return _Layout(view, 1, None, [], []).place(view.to_pixels(points))

    def annotate(self, ink: Any) -> None:
        ax, self._ink = self.ax, ink
        ax.set(xticks=[], yticks=[])
        ax.spines[:].set_visible(False)
        if self.stage.has_marker:
            for artist in marks.add_marker(ax, self._view_at(1, 0).axes, ink):
                artist.set_in_layout(False)
        self._own_limits = ax.get_xlim(), ax.get_ylim()
        self._fit(ax.get_position(True))
        ax.set_axes_locator(self)

    def __call__(self, ax: Any, renderer: Any) -> Any:
        inner: Any = self._inner_locator
        self._fit(position := inner(ax, renderer) if inner else ax.get_position(True))
        return position

    def get_subplotspec(self) -> Any:
        """`tight_layout` asks a locator for this."""
        return self.ax.get_subplotspec()

    def _bounds(self) -> Bounds:
        return self.stage.bounds

    def _margins(self, size: tuple[int, int]) -> Margins:
        return Margins()

    def _fit(self, position: Any) -> None:
        """Set the limits unless the user has, and lay out the text for them."""
        ax, room = self.ax, np.array(marks.size_in_points(self.ax, position))
        limits = ax.get_xlim(), ax.get_ylim()
        if self._state == (*room, limits):
            return
        if limits == self._own_limits:
            layout, margins = self._largest_layout(room)
            left, top, right, bottom = self.reach + margins / layout.scale
            ax.set(xlim=(-left, right), ylim=(-bottom, top))
            limits = self._own_limits = ax.get_xlim(), ax.get_ylim()
        else:
            layout = self._layout_at(min(room / abs(np.diff(limits).ravel())))
        self._state = *room, limits
        self._show(layout)

    def _largest_layout(self, room: Floats) -> tuple[_Layout, Floats]:
        """The layout that fits in a size, and the points that it needs around the data."""
        spans, overhangs = self.reach[:2] + self.reach[2:], np.zeros(4)

        def scale_with(margins: Floats) -> float:
            return float(min((room - margins[:2] - margins[2:]) / spans))

        # The text needs room, and what text there is depends on the room that is left.
        for _pass in range(3):
            margins = max((overhangs + self.em / 4 + keys for keys in self._keys()), key=scale_with)
            layout = self._layout_at(max(scale_with(margins), _SMALLEST_SHARE * min(room / spans)))
            middle = layout.view.width / 2, layout.view.height / 2
            for text in layout.numbers + layout.labels:
                ends = np.r_[middle - text.centre, text.centre - middle] + np.tile(
                    text.half_size, 2
                )
                overhangs = np.maximum(overhangs, ends - self.reach * layout.scale)
        return layout, margins

    def _keys(self) -> list[Floats]:
        """The ways to make room for the marker and the legend: beside the data, or in line."""
        em, legend = self.em, self.stage.legend
        side = marks.MARKER_SIDE * em * self.stage.has_marker
        width = max((width_of(each.label, em) + 3.5 * em for each in legend), default=0)
        height = em * (1.5 * len(legend) + bool(legend))
        ways = [(side, 0, 0, 0), (0, 0, 0, side)], [(0, 0, width, 0), (0, height, 0, 0)]
        return [np.add(*pair) for pair in itertools.product(*ways)]

    def _view_at(self, scale: float, border: float) -> View:
        """A view of the data and a border around it, with `scale` pixels to a unit of the axes."""
        halves = np.maximum(self.reach[:2], self.reach[2:]) * scale + border
        size = math.ceil(2 * halves[0]), math.ceil(2 * halves[1])
        return View(self.camera, size, self.stage.bounds, self._magnification * scale / size[1])

    def _layout_at(self, scale: float) -> _Layout:
        view = self._view_at(scale, 12 * self.em)
        numbers = box.texts if (box := self.stage.box_in(view, self.em)) else []
        labels = placed_labels(self.stage.labels, view, self.em, numbers)
        return _Layout(view, scale, box, numbers, labels)

    def _show(self, layout: _Layout) -> None:
        ax, ink, made = self.ax, self._ink, list[Artist]()
        for artist in self._artists:
            artist.remove()
        if box := layout.box:
            for lines, width, alpha in (box.grid, 0.4, 0.2), (box.frame, 0.6, 1.0):
                ends = [layout.place(layout.view.to_pixels(line)) for line in lines]
                style: Any = {"colors": ink, "linewidths": width, "alpha": alpha, "zorder": -1}
                made.append(ax.add_collection(LineCollection(ends, **style), autolim=False))
        for text in layout.numbers:
            made.append(marks.add_text(ax, text, layout.place(text.anchor), self.em, color=ink))
        for text in layout.labels:
            made += marks.add_label(ax, text, layout.place(text.anchor), self.em, ink)
        for artist in made:
            artist.set_in_layout(False)
        self._artists = made
