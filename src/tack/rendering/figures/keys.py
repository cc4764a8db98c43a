"""Matplotlib's own colour bars and legend, for a scene's scales and plain colours."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.ticker import FuncFormatter

from tack.notices import warn
from tack.rendering.actors.actor import Actor
from tack.rendering.annotations.entries import Bar, LegendEntry
from tack.rendering.annotations.pen import printable
from tack.rendering.figures.image import SceneImage, images_in
from tack.rendering.figures.scales import LinkedScale
from tack.rendering.figures.text import listed, properties_of, show_legend
from tack.rendering.figures.ticks import tick_bars

_SLENDER = 20
"""A colour bar's length over its breadth."""


def add_color_bars(ax: Axes, image: SceneImage, norm: Any) -> None:
    """Add each bar. The image has the first scale, or with none of its own, that of the axes."""
    groups: dict[bytes, list[Actor]] = {}
    for actor in image.stage.visible:
        if actor.scale and actor.scale.low <= actor.scale.high:
            groups.setdefault(actor.scale.appearance(), []).append(actor)
    scales = {key: LinkedScale(actors, image.outdate) for key, actors in groups.items()}
    bars, is_live = image.stage.bars, image.stage.comm is None
    if norm is not None and not scales and not image.stage.data_bounds.is_empty:
        warn("norm needs a field with values: pass its name as color=")
    for linked in scales.values() if norm is not None else ():
        linked.set_norm(norm)
    image.scales = [*scales.values()]
    if image.scales:
        image.scales[0].attach(image, is_live=is_live)
    elif earlier := [each for each in images_in(ax) if each.scales]:
        image.scales, image.colorbar = earlier[-1].scales[:1], earlier[-1].colorbar
        image.scales[0].attach(image, is_live=earlier[-1].stage.comm is None)
    for bar in bars:
        if own := scales.get(bar.scale.appearance()):
            is_first = own is image.scales[0] and not image.colorbar
            _add_bar(ax, bar, image if is_first else own.attach(ScalarMappable(), is_live=is_live))
            tick_bars(own)


def add_legend(ax: Axes, entries: list[LegendEntry]) -> None:
    """Add empty artists that have the labels, so that the user's own `legend` lists them too."""
    for label, rgb, dimension, opacity in entries:
        color: Any = (*rgb, opacity)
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
    made = ax.figure.colorbar(mappable, ax=ax, **options)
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
