"""A colour scale as Matplotlib's norm and colour map, so that changing those changes the actors."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib import colors, rcParams
from matplotlib.cm import ScalarMappable

from tack.rendering.actors.actor import Actor
from tack.rendering.color_scale import ColorScale
from tack.rendering.colors import ColorMap, parse_color_map


class LinkedScale:
    """The scale that some actors share, and the mappables that stand for it.

    A linear or a logarithmic norm keeps the actors' `center` and `bands`, which are worked into the
    mappables' colour map. Any other norm takes their place.

    Args:
        on_change: What to call once the actors have changed.
    """

    def __init__(self, actors: Sequence[Actor], on_change: Callable[[], None]) -> None:
        self.actors, self.mappables, self._on_change = actors, list[ScalarMappable](), on_change
        self._options = dict(actors[0].options)
        kind = colors.LogNorm if self.scale.is_log else colors.Normalize
        self._norm: Any = kind(self.scale.low, self.scale.high)
        self._shown, self._is_busy = _colormap_of(self.scale), False

    @property
    def scale(self) -> ColorScale:
        assert self.actors[0].scale is not None
        return self.actors[0].scale

    def attach(self, mappable: ScalarMappable, *, is_live: bool) -> ScalarMappable:
        """Give a mappable the scale. If it is live, its later changes reach the actors."""
        self.mappables.append(mappable)
        mappable.set_array([[float(self.scale.low), float(self.scale.high)]])  # For `autoscale`.
        self._show()
        if is_live:
            # Matplotlib holds a method only weakly.
            mappable.callbacks.connect("changed", lambda changed: self._follow(changed))
        return mappable

    def set_norm(self, norm: Any) -> None:
        """Colour the actors by a norm. The limits that it lacks are those that they have."""
        self._is_busy = True
        try:
            self._apply(norm)
        finally:
            self._is_busy = False
        self._show()
        self._on_change()

    def _follow(self, mappable: ScalarMappable) -> None:
        if self._is_busy:
            return
        if mappable.cmap is not self._shown:
            self._options["cmap"] = mappable.cmap
        # Setting both limits passes through states in which they make no sense.
        low, high = mappable.get_clim()
        if low is None or high is None or low < high:
            self.set_norm(mappable.norm)

    def _apply(self, norm: Any) -> None:
        is_log = isinstance(norm, colors.LogNorm)
        if not norm.scaled():
            # A log scale's default limits are those of the values above 0.
            for actor in self.actors if is_log else ():
                actor.update(log=True, clim=None, center=None)
            ends = [actor.limits for actor in self.actors]
            with norm.callbacks.blocked():  # A bar would fill in the second limit first.
                norm.autoscale_None(np.ma.masked_invalid(np.array(ends, float)))
        options = {name: self._options[name] for name in ("cmap", "center", "bands")}
        if is_log and options["center"] is not None and options["center"] <= 0:
            options["center"] = None
        is_even = type(norm) in (colors.Normalize, colors.LogNorm) or not norm.vmin < norm.vmax
        if not is_even:
            source = _colormap_of(parse_color_map(options["cmap"]))
            options = {"cmap": _steps_of(norm, source), "center": None, "bands": None}
        for actor in self.actors:
            actor.update(**options, clim=(norm.vmin, norm.vmax), log=is_log)
        self._norm, self._shown = norm, _colormap_of(self.scale) if is_even else source

    def _show(self) -> None:
        self._is_busy = True
        for mappable in self.mappables:
            mappable.set_norm(self._norm)
            mappable.set_cmap(self._shown)
        self._is_busy = False


def usual_cmap() -> Any:
    return rcParams["image.cmap"]


def check_norm(norm: Any, options: Any) -> None:
    if not isinstance(norm, colors.Normalize | None):
        raise TypeError(f"norm must be one of Matplotlib's, such as LogNorm(), not {norm!r}")
    if norm is not None and (options.get("clim") is not None or options.get("log")):
        raise ValueError("a norm has its own limits and spacing: leave out clim and log")


def _colormap_of(source: ColorScale | ColorMap) -> colors.Colormap:
    extremes: Any = {"bad": source.nan_color, "under": source.under, "over": source.over}
    cmap = colors.ListedColormap(source.colors).with_extremes(**extremes)
    ends: Any = (False, "min", "max", "both")
    cmap.colorbar_extend = ends[bool(source.under) + 2 * bool(source.over)]
    return cmap


def _steps_of(norm: Any, cmap: colors.Colormap) -> ColorMap:
    """The colours that a norm gives between its limits, and the values at which they change."""
    low, high = float(norm.vmin), float(norm.vmax)
    if isinstance(norm, colors.BoundaryNorm):
        edges = np.asarray(norm.boundaries, float)
    else:
        inner = np.asarray(norm.inverse(np.linspace(0, 1, cmap.N + 1)), float)
        edges = np.unique(np.r_[low, inner[(low < inner) & (inner < high)], high])
    outside = low - (high - low), high + (high - low)
    with np.errstate(all="ignore"):
        found = cmap(norm(np.r_[edges[:-1] / 2 + edges[1:] / 2, outside]))
    # A norm may have no value beyond its limits.
    is_bad = (found[-2:] == cmap.get_bad()).all(axis=1)
    under, over = (None if is_bad[k] else tuple(found[k - 2, :3].tolist()) for k in range(2))
    return ColorMap(found[:-2, :3], tuple(cmap.get_bad()[:3]), under, over, edges[1:-1])
