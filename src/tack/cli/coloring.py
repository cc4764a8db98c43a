"""The colour scales of a picture's layers. Layers that show one field share a scale and a bar."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from tack.cli.appearance import Layer
    from tack.rendering.color_scale import ColorScale

_COLOR_MAPS = ("viridis", "plasma", "cool", "copper")
"""Each layer that brings a new field takes the next, unless it has a --cmap."""

Limits = dict[tuple[str, bool], tuple[float, float]]
"""The limits of colour scales, by each one's title and whether it is logarithmic."""


class Part(NamedTuple):
    """A layer's surfaces or its volume. `field` is None unless a colour map colours it."""

    layer: Layer
    data: Any
    field: str | None
    is_volume: bool

    @property
    def quantity(self) -> tuple[str | None, int | None, bool]:
        """What the colours stand for: a field's component, or its integral, in other units."""
        return self.field, self.layer.component, self.is_integral

    @property
    def is_integral(self) -> bool:
        return self.is_volume and self.layer.mode == "integral"


def widen(limits: Limits, scale: ColorScale) -> None:
    if scale.low <= scale.high:
        low, high = limits.get(key := (scale.title, scale.is_log), (scale.low, scale.high))
        limits[key] = min(low, scale.low), max(high, scale.high)


def scale_options(parts: Sequence[Part], over_time: Limits) -> list[dict[str, Any]]:
    """Each part's colour options for `Scene.add`.

    Args:
        over_time: The limits of all time steps, for a scale that has no --clim.
    """
    options = _inherited(parts)
    if not over_time and all(part.layer is parts[0].layer for part in parts):
        return options
    mapped = [(part, each) for part, each in zip(parts, options, strict=True) if part.field]
    scales = [(_scale_of(part, each), each) for part, each in mapped]
    limits, bars = dict(over_time), []
    for scale, each in scales:
        if not each["clim"]:
            widen(limits, scale)
    # The bar goes to a part that has NaN, if any has, since it then shows NaN's colour.
    for scale, each in sorted(scales, key=lambda pair: not pair[0].has_nan):
        each["clim"] = each["clim"] or limits.get((scale.title, scale.is_log))
        bar = scale.title, each["cmap"], each["clim"], each["log"], each["bands"], each["center"]
        each["color_bar"] = bar not in bars or not each["clim"]
        bars.append(bar)
    return options


def _inherited(parts: Sequence[Part]) -> list[dict[str, Any]]:
    """What a layer does not say of its scale comes from the first that shows the same field."""
    unused, defaults, options = itertools.cycle(_COLOR_MAPS), dict[int, str](), []
    for part in parts:
        layer, field = part.layer, part.field
        same = [each.layer for each in parts if each.quantity == part.quantity]
        if field and id(same[0]) not in defaults:
            defaults[id(same[0])] = next(unused)
        sources = [layer, *same] if field else [layer]
        default = defaults[id(same[0])] if field else _COLOR_MAPS[0]
        options.append(
            {
                "cmap": next((each.cmap for each in sources if each.cmap), default),
                "clim": next((each.clim for each in sources if each.clim), None),
                "log": any(each.log for each in sources),
                "component": layer.component,
                **{name: _first_given(sources, name) for name in ("bands", "center")},
            }
        )
    return options


def bar_options(part: Part, parts: Sequence[Part], has_bar: bool) -> dict[str, Any]:
    """A part's options for its colour bar, which it too may take from others of its field."""
    sources = [part.layer, *(each.layer for each in parts if each.quantity == part.quantity)]
    title, location = _first_given(sources, "bar_title"), _first_given(sources, "bar_location")
    is_shown = has_bar and location != "none"
    return {
        "color_bar": is_shown and (True if title is None else title),
        "bar_location": location if is_shown and location else "right",
        "bar_format": _first_given(sources, "bar_format"),
    }


def _first_given(layers: Sequence[Layer], option: str) -> Any:
    return next((value for each in layers if (value := getattr(each, option)) is not None), None)


def _scale_of(part: Part, options: dict[str, Any]) -> ColorScale:
    from tack.rendering.color_field import with_color_field
    from tack.rendering.color_scale import ColorScale
    from tack.rendering.volumes.projections import integral_scale

    scale = ColorScale(*with_color_field(part.data, part.field), **options)
    return integral_scale(scale) if part.is_integral else scale


def are_scales_given(parts: Sequence[Part]) -> bool:
    """Whether no colour scale depends on the data's range."""
    return all(
        each["clim"] for part, each in zip(parts, _inherited(parts), strict=True) if part.field
    )
