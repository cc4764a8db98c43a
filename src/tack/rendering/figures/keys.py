"""Matplotlib's own colour bars and legend, for a scene's scales and plain colours."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib import colors
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.ticker import FuncFormatter

from tack.rendering.annotations.colorbar import ticks_of
from tack.rendering.annotations.entries import Bar, LegendEntry
from tack.rendering.annotations.pen import printable
from tack.rendering.color_scale import ColorScale
from tack.rendering.figures.image import SceneImage
from tack.rendering.figures.text import listed, properties_of, show_legend

_SLENDER = 20
"""A colour bar's length over its breadth."""


def add_color_bars(ax: Axes, image: SceneImage) -> None:
    """Add each bar. The image has the first scale, so it can also have a bar of the user's."""
    scales = [a.scale for a in image.stage.visible if a.scale and a.scale.low <= a.scale.high]
    if scales:
        _follow(image, scales[0], image)
    for bar in image.stage.bars:
        if bar.scale.low <= bar.scale.high:
            is_first = bar.scale.appearance() == scales[0].appearance() and not image.colorbar
            _add_bar(ax, bar, image if is_first else _follow(ScalarMappable(), bar.scale, image))


def add_legend(ax: Axes, entries: list[LegendEntry]) -> None:
    """Add empty artists that have the labels, so that the user's own `legend` lists them too."""
    for label, color, dimension in entries:
        if dimension > 1:
            ax.fill([], [], facecolor=color, edgecolor="0.5", linewidth=0.5, label=listed(label))
        else:
            ax.plot([], [], "-" if dimension else "o", color=color, label=listed(label))
    if entries:
        show_legend(ax, loc="upper right", handlelength=1.25, borderaxespad=0.25)


def _add_bar(ax: Axes, bar: Bar, mappable: ScalarMappable) -> None:
    options: dict[str, Any] = {"location": bar.location, "aspect": _SLENDER}
    if bar.format:
        options["format"] = FuncFormatter(bar.format.__call__)
    if bar.scale.bands and bar.scale.low < bar.scale.high:
        options["ticks"] = [bar.scale.value_at(place) for place, _ in ticks_of(bar, 7, 0.09)]
    made = ax.figure.colorbar(mappable, ax=ax, **options)
    if bar.scale.bands:
        made.minorticks_off()
    title = printable(bar.title) if bar.is_named else bar.title
    made.set_label(title, **properties_of(title, is_typed=not bar.is_named))
    made.ax.set_axes_locator(_AsLongAs(ax, made.ax, int(bar.location in ("left", "right"))))


class _AsLongAs:
    """A colour bar's locator, which shortens it when axes of equal aspect shrink in their place."""

    def __init__(self, ax: Axes, bar: Axes, axis: int) -> None:
        self.ax, self.axis = ax, axis
        self.inner: Any = bar.get_axes_locator()

    def __call__(self, bar: Any, renderer: Any) -> Any:
        place = self.inner(bar, renderer).frozen()
        ends, (low, high) = place.get_points(), self.ax.get_position().get_points()[:, self.axis]
        middle, length = (low + high) / 2, np.ptp(ends[:, self.axis])
        kept = np.clip(high - low, 0.5 * length, length)
        ends[:, self.axis] = middle - kept / 2, middle + kept / 2
        return place

    def get_subplotspec(self) -> Any:
        """`tight_layout` asks a locator for this."""
        return self.inner.get_subplotspec()


def _follow(mappable: ScalarMappable, scale: ColorScale, image: SceneImage) -> ScalarMappable:
    """Give a mappable a scale, and have its `set_clim` and `set_cmap` reach the actors."""
    bad: Any = scale.nan_color
    mappable.set_cmap(colors.ListedColormap(scale.colors).with_extremes(bad=bad))
    mappable.set_norm((colors.LogNorm if scale.is_log else colors.Normalize)(scale.low, scale.high))
    actors = [
        a for a in image.stage.visible if a.scale and a.scale.appearance() == scale.appearance()
    ]
    known = {"cmap": mappable.cmap, "clim": mappable.get_clim(), "log": scale.is_log}

    def update(_: ScalarMappable) -> None:
        is_log = isinstance(mappable.norm, colors.LogNorm)
        now = {"cmap": mappable.cmap, "clim": mappable.get_clim(), "log": is_log}
        low, high = mappable.get_clim()
        # Setting both limits passes through states in which they make no sense.
        if now != known and low is not None and high is not None and low < high:
            known.update(now)
            for actor in actors:
                actor.update(**now, center=None)
            image.outdate()

    if image.stage.comm is None and scale.low < scale.high:
        mappable.callbacks.connect("changed", update)
    return mappable
