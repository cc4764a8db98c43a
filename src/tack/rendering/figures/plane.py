"""Flat data in Matplotlib's axes, in its own coordinates."""

from __future__ import annotations

from collections.abc import Sequence
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import AutoLocator

from tack.rendering.annotations.labels import placed_labels
from tack.rendering.annotations.ticks import measured_from, round_origin
from tack.rendering.bounds import FLAT, Bounds
from tack.rendering.camera import Camera
from tack.rendering.figures.image import Extent
from tack.rendering.figures.marks import add_label, font_size, size_in_points
from tack.rendering.figures.text import properties_of
from tack.rendering.figures.ticks import SpacedLocator
from tack.rendering.stage import Stage
from tack.rendering.types import Floats
from tack.rendering.view import View

_FAR = 5
"""An oblique plane that is so many of its sizes from zero is measured from a point near it."""

_NEGLIGIBLE = 5e-4


class Plane(NamedTuple):
    """The unit vectors right, up and normal, and the point that oblique ones are measured from."""

    axes: Floats
    origin: tuple[Decimal, ...]

    @classmethod
    def near(cls, axes: Floats, bounds: Bounds) -> Plane:
        """A label has rounded factors, which only coordinates of the data's own size can bear."""
        size, lower = bounds.size, bounds.lower.tolist()
        origin = (round_origin(x, x + size) if abs(x) > _FAR * size else Decimal(0) for x in lower)
        return cls(axes, tuple(origin))

    @property
    def offsets(self) -> Floats:
        """What the axes' x and y are less than the distances along the unit vectors."""
        is_named = abs(self.axes[:2]) > _NEGLIGIBLE
        is_alone = is_named & (is_named.sum(axis=1, keepdims=True) == 1)
        return np.asarray((self.axes[:2] - is_alone) @ np.array(self.origin, float))

    def name_of(self, axis: int, titles: Sequence[str]) -> str:
        """What the axes' x or y is: a title, or a sum such as 0.6 x − 0.8 y."""
        found = zip(self.axes[axis], titles, self.origin, strict=True)
        terms = [term for term in found if abs(term[0]) > _NEGLIGIBLE]
        if len(terms) == 1:
            return terms[0][1]
        text = ("\n" if any(origin for *_, origin in terms) else " ").join(
            f"{'−' if share < 0 else '+'} {abs(share):.3g} "
            + (f"({measured_from(title, origin)})" if origin else title)
            for share, title, origin in terms
        )
        return text[0].strip("+") + text[2:]


class PlanePanel:
    """Flat data, whose coordinates in a plane are those of the axes."""

    def __init__(self, stage: Stage, ax: Axes, plane: Plane) -> None:
        self.stage, self.ax, self.plane, bounds = stage, ax, plane, stage.bounds
        lower, upper = bounds.extents(plane.axes)[:, :2] - plane.offsets
        # A line or a point would leave the axes no room. An area keeps its limits, however thin.
        least = FLAT * bounds.size * all(actor.is_overlay for actor in stage.visible)
        spare = np.where(upper - lower <= least, bounds.size / 20, 0)
        self.extent: Extent = tuple(np.ravel([lower - spare, upper + spare], "F").tolist())

    def to_data(self, points: Floats) -> Floats:
        return np.asarray(points @ self.plane.axes[:2].T - self.plane.offsets)

    def view_of(self, extent: Extent, size: tuple[int, int]) -> tuple[View, Extent]:
        (right, up, normal), bounds = self.plane.axes, self.stage.bounds
        x, y = np.reshape(extent, (2, 2)).mean(axis=1) + self.plane.offsets
        width, height = np.diff(extent)[::2]
        centre, distance = x * right + y * up + normal * (normal @ bounds.centre), 2 * bounds.size
        camera = Camera(centre + np.cross(right, up) * distance, centre, up, 90, parallel=True)
        view = View(camera, size, bounds, 2 * distance / height)
        return view.stretched(height / size[1] * size[0] / width), extent

    def annotate(self, ink: Any) -> None:
        titles, box = self.stage.axis_titles, self.stage.box
        are_given = box is not None and box.titles != tuple("xyz")
        for number, axis in enumerate((self.ax.xaxis, self.ax.yaxis)):
            title = self.plane.name_of(number, titles)
            if are_given or not axis.get_label_text():
                axis.set_label_text(title, **properties_of(title))
        if type(self.ax.xaxis.get_major_locator()) is AutoLocator:
            self.ax.xaxis.set_major_locator(SpacedLocator())
        if self.stage.labels:
            self.ax.apply_aspect()
            view, _ = self.view_of(self.extent, size_in_points(self.ax, self.ax.get_position()))
            for text in placed_labels(self.stage.labels, view, font_size(), []):
                place = self.to_data(view.from_pixels(text.anchor, 0.0))
                add_label(self.ax, text, place, font_size(), ink)
