"""An image in Matplotlib's axes whose pixels Tack draws whenever the figure is drawn."""

from __future__ import annotations

import math
from typing import Any, Protocol, TypeAlias

import numpy as np
import numpy.typing as npt
from matplotlib.artist import allow_rasterization
from matplotlib.axes import Axes
from matplotlib.image import AxesImage
from matplotlib.transforms import Bbox, IdentityTransform

from tack.dataset.ranks import allgather
from tack.rendering.figures.scales import LinkedScale
from tack.rendering.figures.ticks import tick_bars
from tack.rendering.options import LARGEST_SIDE, positions
from tack.rendering.stage import Stage
from tack.rendering.types import Floats, Pixels
from tack.rendering.view import View

Extent: TypeAlias = tuple[float, float, float, float]
"""Left, right, bottom and top, in the axes' data coordinates."""


class Panel(Protocol):
    """How a stage lies in some axes."""

    extent: Extent

    def view_of(self, extent: Extent, size: tuple[int, int]) -> tuple[View, Extent]:
        """Take what is to be shown, and its size in pixels. Give a view, and what that shows."""

    def to_data(self, points: Floats) -> Floats:
        """The axes' x and y of points in space."""


_RANKS_DPI = 300

_LINE_DPI, _PIXEL_DPI = 180, 100
"""The resolutions at which default widths, and those that users give, are so many pixels."""

_OVERHANG = 0.1
"""How many inches lines and points may reach beyond the data."""


class SceneImage(AxesImage):
    """A stage, drawn anew for the part of it that the axes show, at the figure's resolution."""

    def __init__(self, ax: Axes, stage: Stage, panel: Panel, shadows: bool) -> None:
        super().__init__(ax, interpolation="nearest", origin="upper")
        self.stage, self.panel, self._shadows = stage, panel, shadows
        self.scales: list[LinkedScale] = []
        self._drawn: tuple[Any, Pixels, Extent] | None = None
        self._is_final = False
        self.set_data(np.ones((1, 1)))  # Matplotlib skips an image with no data.
        ax.add_image(self)
        self.set_extent(panel.extent)
        self.set_clip_path(ax.patch)

    def to_data(self, points: npt.ArrayLike) -> Floats:
        """The axes' data coordinates, x and y, at which points in space are seen."""
        return self.panel.to_data(positions("points", points))

    @allow_rasterization  # type: ignore[untyped-decorator]
    def draw(self, renderer: Any) -> None:
        # Matplotlib does not say when the user makes a bar of an image.
        for linked in self.scales:
            tick_bars(linked)
        super().draw(renderer)

    def outdate(self) -> None:
        """Note that an actor has changed."""
        self._drawn, self.stale = None, True

    def draw_for_good(self) -> None:
        """Draw now and never again, since all ranks must draw together."""
        scale = _RANKS_DPI / self.figure.dpi
        wanted = allgather(
            self.stage.comm, [self._wanted(scale, Bbox([[-np.inf] * 2, [np.inf] * 2]))]
        )[0]
        if wanted is not None:
            self._draw(*wanted)
        self._is_final = True

    def make_image(self, renderer: Any, magnification: float = 1.0, unsampled: bool = False) -> Any:
        if not self._is_final:
            window = self.axes.bbox
            if (wanted := self._wanted(magnification, window)) is None:
                return None, 0, 0, None
            if self._drawn is None or self._drawn[0] != wanted:
                self._draw(*wanted)
        if self._drawn is None:
            return None, 0, 0, None
        _, pixels, extent = self._drawn
        start, end = self.get_transform().transform(np.reshape(extent, (2, 2)).T)
        is_exact = np.allclose((end - start) * magnification, pixels.shape[1::-1], 0, 0.01)
        if is_exact and self.get_transform().is_affine and self.get_alpha() is None:
            # Matplotlib has the bottom row first, and rounds a corner down.
            return pixels[::-1].copy(), *(start + 1e-4), IdentityTransform()
        # A plain image sees to reversed and logarithmic axes, and to this one's alpha.
        plain = AxesImage(self.axes, interpolation="nearest", origin="upper")
        plain.update_from(self)
        plain.get_extent = lambda: extent  # type: ignore[method-assign]
        plain.set_interpolation("antialiased" if self._is_final else "nearest")
        plain.set_data(pixels)
        return plain.make_image(renderer, magnification, unsampled)

    def get_cursor_data(self, event: Any) -> None:
        """The toolbar has no value to show."""

    def _wanted(self, scale: float, window: Bbox) -> tuple[Extent, tuple[int, int], float] | None:
        """The part in a window, out to whole pixels of the output; its size; and the resolution."""
        dpi, to_display = self.figure.dpi, self.get_transform()
        corners = to_display.transform(np.reshape(self.get_extent(), (2, 2)).T)
        whole = Bbox([corners.min(axis=0), corners.max(axis=0)]).padded(_OVERHANG * dpi)
        if (shown := Bbox.intersection(whole, window)) is None:
            return None
        lower, upper = (
            np.floor(shown.get_points()[0] * scale),
            np.ceil(shown.get_points()[1] * scale),
        )
        if not (upper > lower).all():
            return None
        xs, ys = np.sort(
            to_display.inverted().transform(np.array([lower, upper]) / scale).T
        ).tolist()
        shrunk = max((upper - lower).max() / LARGEST_SIDE, 1.0)
        width, height = (math.ceil(each / shrunk - 1e-6) for each in upper - lower)
        return (*xs, *ys), (width, height), float(dpi * scale / shrunk)

    def _draw(self, extent: Extent, size: tuple[int, int], dpi: float) -> None:
        view, shown = self.panel.view_of(extent, size)
        view.line_scale, view.pixel_scale = dpi / _LINE_DPI, dpi / _PIXEL_DPI
        pixels, _ = self.stage.draw(view, self._shadows, (*self.stage.background[:3], 0.0))
        self._drawn = (extent, size, dpi), pixels, shown


def images_in(ax: Axes) -> list[SceneImage]:
    """Those of Tack's images in some axes that show anything."""
    own = (each for each in ax.images if isinstance(each, SceneImage))
    return [each for each in own if not each.stage.data_bounds.is_empty]
