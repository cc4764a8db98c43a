"""From the options that name fields to the colours, contour lines and flow of simplices."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np

import tack.dataset as td
from tack.arrays.array import Array
from tack.dataset import DataSet
from tack.dataset.model.collective import AnyDataSet
from tack.dataset.pieces.ghosts import as_pieces
from tack.dataset.pieces.wrapper import map_all_pieces, map_own_pieces
from tack.dataset.shapes import TRIANGLE
from tack.notices import warn
from tack.rendering.annotations.ticks import ticks
from tack.rendering.color_field import (
    COLOR_FIELD,
    color_types,
    plain_color,
    with_color_field,
    with_pieces,
)
from tack.rendering.color_scale import SCALE_OPTIONS, ColorScale, RgbScale
from tack.rendering.colors import WHITE, Rgb
from tack.rendering.options import as_numbers, count
from tack.rendering.primitives.cells import AtCorners
from tack.rendering.primitives.contours import contour_lines
from tack.rendering.primitives.paint import Coloring, Paint, field_paint, plain_paint
from tack.rendering.primitives.simplices import Simplices
from tack.rendering.raster.lic import component_of

FIELD_OPTIONS = {"color", "contour_field", "lic"}
PAINT_OPTIONS = {"rgb", "contours", *FIELD_OPTIONS, *SCALE_OPTIONS}

_CONTOUR_FIELD, _FLOW_FIELD = "contour", "flow"

_MAX_CONTOURS = 1000


class Painted(NamedTuple):
    """Simplices with all that fields decide about them.

    Attributes:
        flow: For line integral convolution, a vector's x, y and z at each triangle's corners.
        contours: The contour lines on triangles.
    """

    simplices: Simplices
    paint: Paint
    flow: tuple[Array, ...] = ()
    contours: Simplices | None = None


class Painter:
    """Paints simplices as an actor's options say. All ranks make a painter together.

    Attributes:
        coloring: One colour, or the scale of a field.
        data: The dataset with only the fields that painting needs.
        names: The names that those fields have there.
        has_raw_fields: Whether they keep their own values. Integers become levels on a scale.
    """

    def __init__(self, data: AnyDataSet, options: Mapping[str, Any], default: Rgb) -> None:
        color = options["color"]
        plain = default if color is None else plain_color(data, color)
        self.data, name = with_color_field(data, None if plain else color)
        self.coloring: Coloring = plain or _scale_of(self.data, name, options)
        self._filtered, self.names = self.coloring, [COLOR_FIELD]
        self.has_raw_fields = all(type.scalar.is_float for type in color_types(self.data))
        if not isinstance(self.coloring, tuple):
            self.data, self._filtered = self.coloring.for_filters(self.data)
        if color is None and _has_scale(options):
            warn("cmap, clim, log, component and rgb need a field: pass its name as color=")
        self._levels: list[float] = []
        if has_contours(options):
            self._add_contours(data, options)
        if options["lic"] is not None:
            self._add_flow(data, options["lic"])

    def __call__(self, simplices: Simplices, at_corners: AtCorners) -> Painted:
        if isinstance(self._filtered, tuple):
            painted = Painted(simplices, plain_paint(self._filtered, simplices.corners.device))
        else:
            paint = field_paint(partial(at_corners, COLOR_FIELD), self._filtered)
            painted = Painted(simplices, paint)
        if simplices.kind is TRIANGLE and _FLOW_FIELD in self.names:
            flow = (at_corners(_FLOW_FIELD, partial(component_of, axis=k)) for k in range(3))
            painted = painted._replace(flow=tuple(flow))
        if simplices.kind is TRIANGLE and self._levels:
            levels = at_corners(_CONTOUR_FIELD, self._contour_scale.levels)
            painted = painted._replace(contours=contour_lines(simplices, levels, self._levels))
        return painted

    def _add_contours(self, data: AnyDataSet, options: Mapping[str, Any]) -> None:
        field, component, bar = options["contour_field"], None, None
        if field is None:
            if not isinstance(self.coloring, ColorScale):
                raise ValueError("contours need a field: pass its name as contour_field= or color=")
            field, component, bar = options["color"], options["component"], self.coloring
        shown, name = with_color_field(data, field)
        shown = _on_points(shown)
        scale = ColorScale(shown, name, cmap=[WHITE], component=component)
        values = _contour_values(options["contours"], bar or scale)
        if (
            values
            and scale.low <= scale.high
            and not any(scale.low <= v <= scale.high for v in values)
        ):
            warn(
                f"there are no contour lines: {scale.title or 'the field'} runs from "
                f"{scale.low:.6g} to {scale.high:.6g}, and every level is outside that"
            )
        if scale.low < scale.high:
            self._levels = sorted({scale.level_of(value) for value in values})
        self.has_raw_fields &= all(type.scalar.is_float for type in color_types(shown))
        shown, self._contour_scale = scale.for_filters(shown)
        self._carry(_CONTOUR_FIELD, shown)

    def _add_flow(self, data: AnyDataSet, field: Any) -> None:
        shown, _ = with_color_field(data, field)
        for type in color_types(shown):
            if type.shape not in ((2,), (3,)):
                raise ValueError(f"lic needs vectors of two or three components, not {type}")
        self._carry(_FLOW_FIELD, _on_points(shown))

    def _carry(self, name: str, shown: AnyDataSet) -> None:
        """Add the one field of `shown` to the data."""
        pieces = [piece.with_members(piece.fields) for piece in as_pieces(self.data)]
        for piece, other in zip(pieces, as_pieces(shown), strict=True):
            if COLOR_FIELD in other.fields:
                piece.fields[name] = other.fields[COLOR_FIELD]
        self.data = with_pieces(self.data, pieces)
        self.names.append(name)


def _scale_of(shown: AnyDataSet, name: str, options: Mapping[str, Any]) -> ColorScale | RgbScale:
    if options["rgb"]:
        return RgbScale(shown, clim=options["clim"], nan_color=options["nan_color"])
    return ColorScale(shown, name, **{option: options[option] for option in SCALE_OPTIONS})


def _has_scale(options: Mapping[str, Any]) -> bool:
    has_other_map = not (isinstance(options["cmap"], str) and options["cmap"] == "viridis")
    is_given = any(options[name] is not None for name in ("clim", "component", "bands", "center"))
    return bool(has_other_map or is_given or options["log"] or options["rgb"])


def has_contours(options: Mapping[str, Any]) -> bool:
    return options["contour_field"] is not None or not _is_off(options["contours"])


def _is_off(contours: Any) -> bool:
    return contours is None or contours is False


def _contour_values(contours: Any, scale: ColorScale) -> list[float]:
    """The values that `contours=` stands for, on a colour bar's scale or the field's own."""
    if contours is True or _is_off(contours):
        if not scale.bands:
            found = ticks(scale.low, scale.high, 12, is_log=scale.is_log)
            return [scale.value_at(place) for place, _ in found if 1e-3 < place < 1 - 1e-3]
        contours = scale.bands - 1
    elif hasattr(contours, "__index__") and not np.ndim(contours):
        contours = count("contours", contours, 1, _MAX_CONTOURS)
    else:
        values = as_numbers(contours)
        if values.ndim != 1 or len(values) > _MAX_CONTOURS or not np.isfinite(values).all():
            raise ValueError(
                f"contours must be True, a count, or a list of up to {_MAX_CONTOURS:,} finite "
                f"values, not {contours!r}"
            )
        return list(values)
    return [scale.value_at((k + 1) / (contours + 1)) for k in range(contours)]


def _on_points(shown: Any) -> AnyDataSet:
    """The dataset with its one field averaged to the points, if that is on cells."""

    def is_on_cells(piece: DataSet) -> bool:
        return any(isinstance(field.space, td.Constant) for field in piece.fields.values())

    if not any(map_all_pieces(is_on_cells, shown)):
        return cast(AnyDataSet, shown)
    averaged = td.project(shown, COLOR_FIELD, td.H1(shown))
    pieces = map_own_pieces(lambda p, field: p.with_members({COLOR_FIELD: field}), shown, averaged)
    return with_pieces(shown, pieces)
