"""A field as the maximum or the integral along each ray, and the colour scale of that value."""

from __future__ import annotations

import copy
import math
from typing import Any

import numpy as np
import numpy.typing as npt

from tack.dataset.model.collective import AnyDataSet
from tack.rendering.color_scale import ColorScale
from tack.rendering.volumes.bricks import TABLE_STEPS, Encoding
from tack.rendering.volumes.integral_limits import usual_limits
from tack.rendering.volumes.volume import Volume, colors_on, opacities_on

MODES = ("composite", "maximum", "integral")


def check_mode(mode: Any, shade: Any, thickness: float | None) -> None:
    if not (isinstance(mode, str) and mode in MODES):
        raise ValueError(f"mode must be 'composite', 'maximum' or 'integral', not {mode!r}")
    if mode != "composite" and (shade or thickness is not None):
        option = "shade" if shade else "thickness"
        raise ValueError(f"{option} is for mode='composite': the {mode} of a ray is one value")


class Projection(Volume):
    """A field of which each ray shows one value. All ranks make a projection together.

    Args:
        scale: The field's scale, with `clim` as its limits if that is given.
        clim, opacity: As in `Scene.add_volume`.

    Attributes:
        unit: For an integral, the field's value at the level 1.
        has_usual_limits: Whether it is an integral whose limits come from a few trial views.
        opacities: The opacity of each step of the colour scale, or None by default.
    """

    def __init__(
        self,
        data: AnyDataSet,
        scale: ColorScale,
        mode: str,
        clim: tuple[float, float] | None,
        opacity: npt.ArrayLike | None,
        resolution: int | None,
    ) -> None:
        self.is_maximum, self.scale, self.unit = mode == "maximum", scale, 1.0
        if self.is_maximum:
            self._build(data, scale, Encoding(scale.octaves), resolution)
        else:
            # Values count in full, whatever the colour scale's limits and however small they are.
            levels = _from_zero(data, scale)
            self._build(data, levels, Encoding(0.0, is_exact=True), resolution)
            self.unit, self.scale = levels.high, integral_scale(scale)
        self.colors, self.densities = colors_on(scale), np.zeros(TABLE_STEPS)
        self.empty_space = [None] * len(self.bricks)
        self.has_usual_limits = not self.is_maximum and clim is None
        limits = usual_limits(self, scale) if self.has_usual_limits else (scale.low, scale.high)
        self.scale.low, self.scale.high = limits
        self.opacities = None if opacity is None else opacities_on(self.scale, opacity)


def integral_scale(scale: ColorScale) -> ColorScale:
    """The scale of a field's integral along rays, with no limits yet."""
    integral, title = copy.copy(scale), scale.quantity
    is_sum = any(sign in title for sign in "+-")
    integral.title = f"∫ ({title}) ds" if is_sum else f"∫ {title} ds" if title else "integral"
    integral.low, integral.high, integral.has_nan = math.nan, math.nan, False
    return integral


def _from_zero(data: AnyDataSet, scale: ColorScale) -> ColorScale:
    """A linear scale from 0 to the field's largest size."""
    component = None if scale.component < 0 else scale.component
    own = ColorScale(data, "", cmap="viridis", clim=None, log=False, component=component)
    own.low, own.high = 0.0, float(np.nan_to_num(max(abs(own.low), abs(own.high)))) or 1.0
    return own
