"""Colour scales: which number of a field is shown, between which limits, in which colours."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np

import tack
from tack.algorithms.selection import take
from tack.arrays.reductions import numbers_in
from tack.dataset import DataSet
from tack.dataset.core.lifting import AnyDataSet
from tack.dataset.ops.counting import counted_ids
from tack.dataset.pieces.ghosts import as_pieces
from tack.dataset.pieces.wrapper import map_all_pieces
from tack.lang.types import f32, i32
from tack.math import clamp, isfinite, isnan, sqrt
from tack.notices import warn
from tack.rendering.color_field import COLOR_FIELD
from tack.rendering.colors import NAN_GREY, Color, parse_color, parse_color_map
from tack.rendering.options import as_numbers
from tack.rendering.packing import pack

_OFF_SCALE = tack.constant(1e37)
"""Stands in for infinity, which would interpolate to NaN."""

_MAGNITUDE = tack.constant(-1)


class ColorScale:
    """Maps a field's values to colours. All ranks make it together.

    A value first becomes a *level*, an f32 that can be interpolated across a cell. `scale_position`
    then puts a level on the scale, where the limits are 0 and 1.

    Args:
        data: Pieces that have `COLOR_FIELD`. The other arguments are those of `Scene.add`.

    Attributes:
        low, high: The limits. They are NaN if the field has no value to set them by.
        colors: A row of red, green and blue for each step.
        name, title: The field's name, and what the colour bar says.
        has_nan: Whether the field has any.
    """

    def __init__(
        self,
        data: AnyDataSet,
        name: str,
        *,
        cmap: Any,
        clim: Any,
        log: bool,
        component: int | None,
        nan_color: Color | None = None,
    ) -> None:
        self.colors, self.nan_color = parse_color_map(cmap)
        if nan_color is not None:
            self.nan_color = parse_color("nan_color", nan_color)
        self.is_log = bool(log)
        widths = map_all_pieces(lambda piece: piece.fields[COLOR_FIELD].values.dtype.size, data)
        self.component, suffix = _component(component, max(widths, default=1))
        self.name, self.title = name, f"{name} {suffix}".strip()
        lows, highs, nans = zip(
            (math.inf, -math.inf, 0), *as_pieces(data)._gather(self._range), strict=True
        )
        self.low, self.high, self.has_nan = min(lows), max(highs), any(nans)
        if clim is not None:
            self.low, self.high = _limits(clim, self.is_log)
        elif self.low > self.high:
            self.low = self.high = math.nan
            if self.is_log and data.num_cells:
                warn(f"a log scale needs values above 0, and {name or 'the field'} has none")

    def shares_bar_with(self, other: ColorScale) -> bool:
        return self._legend() == other._legend()

    def _legend(self) -> tuple[str, bytes]:
        numbers = self.low, self.high, self.is_log, self.has_nan, *self.nan_color
        return self.title, np.r_[numbers, self.colors.ravel()].tobytes()

    @property
    def octaves(self) -> float:
        """How often the value doubles between the limits, or 0 unless the scale is logarithmic."""
        is_log = self.is_log and self.low < self.high
        return math.log2(self.high) - math.log2(self.low) if is_log else 0.0

    def levels(self, values: Any) -> tack.Array:
        """The level of each of a field's values."""
        # Halves, since the width of the range may be more than a float holds.
        start, width = self.low / 2, self.high / 2 - self.low / 2
        if self.octaves:
            start, width = 0.0, math.sqrt(self.low) * math.sqrt(self.high) / 2
        levels = tack.empty(len(values), device=values.device)
        _find_levels(values, self.component, start, width, levels)
        return levels

    def _range(self, piece: DataSet) -> tuple[float, float, int]:
        """A piece's extremes and count of NaNs. Values on a seam may count twice."""
        field = piece.fields[COLOR_FIELD]
        owned = counted_ids(piece, field.space, None)
        values = field.values if owned is None else take(field.values, owned)
        return _finite_range(values, self.component, 0.0 if self.is_log else -math.inf)


class RgbScale:
    """For a field whose components are red, green and blue, and which has these element types."""

    def __init__(self, types: list[Any], *, clim: Any, nan_color: Color | None) -> None:
        for type in types:
            if type.shape not in ((3,), (4,)):
                raise ValueError(f"rgb needs a field of red, green and blue, and this holds {type}")
        full = 1.0 if all(type.scalar.is_float for type in types) else 255.0
        self.low, self.high = (0.0, full) if clim is None else _limits(clim, is_log=False)
        self.nan_color = NAN_GREY if nan_color is None else parse_color("nan_color", nan_color)

    def packed(self, values: Any) -> tack.Array:
        """A packed colour for each of the values."""
        colors = tack.empty(len(values), i32, device=values.device)
        _pack_colors(values, self.low, self.high - self.low, self.nan_color, colors)
        return colors


@tack.func
def scale_position(level: Any, octaves: float) -> Any:
    """Where a level lies on its scale, which runs from 0 to 1."""
    if octaves > 0:
        return 0.5 + math.log2(0.0 if level < 0 else level) / octaves
    return level


def _component(component: Any, width: int) -> tuple[int, str]:
    """The index of the component that is shown, and what the colour bar calls it."""
    if component is None:
        return int(_MAGNITUDE), "magnitude" * (width > 1)
    if not hasattr(component, "__index__") or not 0 <= component < width:
        raise ValueError(
            f"component must be a whole number from 0 to {width - 1} for this field, "
            f"not {component!r}"
        )
    index = operator.index(component)
    return index, "" if width == 1 else "xyz"[index] if width <= 3 else f"[{index}]"


def _limits(clim: Any, is_log: bool) -> tuple[float, float]:
    limits = as_numbers(clim)
    if limits.shape != (2,) or not -math.inf < limits[0] <= limits[1] < math.inf:
        raise ValueError(f"clim must be two finite numbers, the lower first, not {clim!r}")
    if is_log and limits[0] <= 0:
        raise ValueError(f"a log scale needs a clim that is above 0, not {clim!r}")
    return float(limits[0]), float(limits[1])


@tack.func
def _scalar_of(value: Any, component: int) -> Any:
    """A value's component or its magnitude, which is scaled so that no square overflows."""
    parts: Any = [float(number) for number in numbers_in(value)]
    if len(parts) == 1 or component != _MAGNITUDE:
        return parts[clamp(component, 0, len(parts) - 1)]
    largest = abs(parts).max()
    is_scalable = 0 < largest < math.inf
    return sqrt((parts / largest).norm_sqr()) * largest if is_scalable else abs(parts).sum()


@tack.kernel(lanes=1)
def _finite_range(values: Any, component: int, floor: float) -> tuple[float, float, int]:
    """The extremes of the finite values over `floor`, and the number of NaNs."""
    low, high, nans = math.inf, -math.inf, 0
    for i in range(len(values)):
        value = _scalar_of(values[i], component)
        if isfinite(value) and value > floor:
            low = min(low, value)
            high = max(high, value)
        nans += isnan(value)
    return low, high, nans


@tack.kernel(lanes=1)
def _find_levels(values: Any, component: int, start: float, width: float, levels: Any) -> None:
    for i in range(len(levels)):
        half = _scalar_of(values[i], component) / 2
        level = 0.5 if half == start and width == 0 else (half - start) / width
        levels[i] = half if isnan(half) else clamp(level, -_OFF_SCALE, _OFF_SCALE)


@tack.kernel(lanes=1)
def _pack_colors(values: Any, low: float, width: float, nan_color: Any, colors: Any) -> None:
    for i in range(len(colors)):
        color: Any = [f32((float(values[i][k]) - low) / width) for k in range(3)]
        colors[i] = pack(f32(nan_color) if any(isnan(values[i] * 1.0)) else color)
