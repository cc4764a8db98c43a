"""The options of `Scene.add` that are not about fields, once checked."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from tack.dataset.subdivision.linearize import check_tolerance
from tack.rendering.colors import Rgb, parse_color
from tack.rendering.options import PIXEL_WIDTHS, positive, within

_LINE_COLOR = (0.1, 0.11, 0.14)
"""The default colour of edges and contour lines."""


@dataclass(frozen=True)
class Style:
    opacity: float
    edge_color: Rgb | None
    contour_color: Rgb
    line_width: float | None
    point_size: float | None
    radius: float | None
    feature_angle: float | None
    tolerance: float | None

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> Style:
        def checked(name: str, check: Any, *limits: float) -> Any:
            return None if options[name] is None else check(name, options[name], *limits)

        check_tolerance(options["tolerance"])
        return cls(
            opacity=within("opacity", options["opacity"], 0, 1),
            edge_color=_edge_color(options["edges"]),
            contour_color=checked("contour_color", parse_color) or _LINE_COLOR,
            line_width=checked("line_width", within, *PIXEL_WIDTHS),
            point_size=checked("point_size", within, *PIXEL_WIDTHS),
            radius=checked("radius", positive),
            feature_angle=checked("feature_angle", within, 0, 90),
            tolerance=options["tolerance"],
        )


def _edge_color(edges: Any) -> Rgb | None:
    if edges is None or isinstance(edges, int | np.bool):
        return _LINE_COLOR if edges else None
    return parse_color("edges", edges, "True or ")
