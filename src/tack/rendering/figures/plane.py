"""Flat data in Matplotlib's axes, in its own coordinates."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from tack.rendering.annotations.labels import placed_labels
from tack.rendering.camera import Camera
from tack.rendering.figures.image import Extent
from tack.rendering.figures.marks import add_label, font_size, size_in_points
from tack.rendering.figures.text import properties_of
from tack.rendering.stage import Stage
from tack.rendering.types import Floats
from tack.rendering.view import View


class PlanePanel:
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
            view, _ = self.view_of(self.extent, size_in_points(self.ax, self.ax.get_position()))
            for text in placed_labels(self.stage.labels, view, font_size(), []):
                place = self.axes[:2] @ view.from_pixels(text.anchor, 0.0)
                add_label(self.ax, text, place, font_size(), ink)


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
