"""Ticks for Matplotlib's axes: numbers that keep apart, and the borders of a bar's bands."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib import ticker

from tack.rendering.annotations.colorbar import ticks_of
from tack.rendering.annotations.entries import Bar
from tack.rendering.annotations.fonts import width_of
from tack.rendering.figures.scales import LinkedScale

_MOST_BANDS = 11
"""A bar numbers every border of up to so many bands."""


class SpacedLocator(ticker.AutoLocator):
    """Matplotlib's usual ticks along x, or fewer where their numbers are too wide for that."""

    def __call__(self) -> Any:
        axis: Any = self.axis
        (low, high), size = axis.get_view_interval(), axis.get_major_ticks(1)[0].label1.get_size()
        points = axis.axes.bbox.width * 72 / axis.figure.dpi
        for bins in range(int(np.clip(axis.get_tick_space(), 1, 9)), 0, -1):
            self.set_params(nbins=bins)
            found = self.tick_values(low, high)
            labels = axis.get_major_formatter().format_ticks(found)
            widest = (
                max(width_of(each, 100) for each in labels) / 100 if "$" not in labels[0] else 0
            )
            if (widest + 0.8) * size * abs(high - low) <= (found[1] - found[0]) * points:
                break
        return found


def tick_bars(linked: LinkedScale) -> None:
    """Tick a scale's bars at its bands' borders, or at round values if it has under a decade.

    Ticks and formats that the user has chosen stay.
    """
    if not (linked.scale.bands or 0 < linked.scale.octaves < np.log2(10)):
        return
    for bar in filter(None, (each.colorbar for each in linked.mappables)):
        if isinstance(bar.locator, ticker.AutoLocator | ticker.LogLocator):
            bar.locator = own = _BarLocator(linked)
            if isinstance(bar.formatter, ticker.ScalarFormatter | ticker.LogFormatter):
                bar.formatter = ticker.FuncFormatter(own.label)
            bar.minorticks_off()


class _BarLocator(ticker.Locator):
    def __init__(self, linked: LinkedScale) -> None:
        self._linked, self._labels = linked, dict[float, str]()

    def __call__(self) -> list[float]:
        axis: Any = self.axis
        room = axis.get_tick_space() * (1.5 if axis.axis_name == "y" else 0.8)
        scale, gap = self._linked.scale, 1 / float(np.clip(room, 1, _MOST_BANDS))
        found = ticks_of(Bar(scale, "", False, "right", None), 7, gap)
        self._labels = {scale.value_at(place): label for place, label in found}
        return [*self._labels]

    def label(self, value: float, _position: Any = None) -> str:
        return self._labels.get(value, f"{value:.4g}")
