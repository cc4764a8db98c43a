"""The actor of `Scene.add_volume`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from tack.rendering.actors.actor import Actor
from tack.rendering.annotations.entries import BAR_OPTIONS, Bar
from tack.rendering.bounds import Bounds
from tack.rendering.color_field import with_color_field
from tack.rendering.color_scale import SCALE_OPTIONS, ColorScale, is_open, with_ends
from tack.rendering.options import finite, positive, within
from tack.rendering.volumes.projections import Projection, check_mode
from tack.rendering.volumes.resampling import MAX_POINTS
from tack.rendering.volumes.volume import Volume, opacities_on

_TRANSFER_OPTIONS = {"cmap", "bands", "opacity", "thickness"}
"""A change to these options leaves a medium's bricks as they are."""


class VolumeActor(Actor):
    """A field as a medium, or as a projection along the rays."""

    def _apply(self, changed: set[str]) -> None:
        check_volume_options(self._options)
        if changed - BAR_OPTIONS:
            self.volume = self._volume(changed - BAR_OPTIONS, self._options)
            self.scale, self.bounds = self.volume.scale, Bounds(self.volume.clouds(), self.comm)
        self.bar = Bar.of(self.scale, self._options)

    def _volume(self, changed: set[str], options: Mapping[str, Any]) -> Volume:
        mode, clim, opacity, center = (options[k] for k in ("mode", "clim", "opacity", "center"))
        thickness, resolution = options["thickness"], options["resolution"]
        thickness, resolution = thickness and float(thickness), resolution and int(resolution)
        if mode == "integral" and clim is not None and is_open(clim):
            plain = self._volume(changed, {**options, "clim": None, "center": None}).scale
            return self._volume(
                changed, {**options, "clim": with_ends(clim, plain.low, plain.high)}
            )
        if mode == "integral" and center is not None and clim is None:
            # An integral's limits are known only once it has been made.
            plain = self._volume(changed, {**options, "center": None}).scale
            reach = abs(finite("center", center) - (plain.low, plain.high)).max()
            return self._volume(changed, {**options, "clim": (center - reach, center + reach)})
        shown, name = with_color_field(self.data, options["field"])
        scale = ColorScale(shown, name, **{k: options[k] for k in SCALE_OPTIONS if k in options})
        scale.under = scale.over = None  # Bricks tell no value beyond a limit from the limit.
        if mode != "composite":
            return Projection(shown, scale, mode, clim, opacity, resolution)
        opacities = opacities_on(scale, opacity)
        if self.volume and changed <= _TRANSFER_OPTIONS and self.limits == (scale.low, scale.high):
            return self.volume.with_transfer_function(scale, opacities, thickness)
        return Volume(shown, scale, opacities, thickness, resolution, shade=options["shade"])


def check_volume_options(options: Mapping[str, Any]) -> None:
    if options["field"] is None:
        raise TypeError("field must be a name or a Field, not None")
    check_mode(options["mode"], options["shade"], options["thickness"])
    if options["thickness"] is not None:
        positive("thickness", options["thickness"])
    if options["resolution"] is not None:
        within("resolution", options["resolution"], 2, MAX_POINTS)
