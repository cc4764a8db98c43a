"""Colour scales: which number of a field is shown, between which limits, in which colours."""

from __future__ import annotations

import copy
import math
import operator
from typing import Any, TypeAlias

import numpy as np

import tack
from tack.algorithms.selection import take
from tack.arrays.array import Array
from tack.arrays.computed import AnyArray
from tack.arrays.reductions import numbers_in
from tack.dataset import DataSet
from tack.dataset.fields.field import with_units_shown
from tack.dataset.model.collective import AnyDataSet
from tack.dataset.numerics.ranges import finite_range
from tack.dataset.pieces.ghosts import as_pieces
from tack.dataset.reductions.ownership import counted_ids
from tack.lang.intrinsics import shape_of
from tack.lang.types import f32, f64, i32, u16, u64
from tack.math import clamp, isfinite, isnan, sqrt
from tack.notices import warn
from tack.rendering.color_field import COLOR_FIELD, color_types, color_units, converted
from tack.rendering.colors import NAN_GREY, Color, parse_color, parse_color_map
from tack.rendering.options import as_numbers, count, finite
from tack.rendering.packing import pack
from tack.rendering.types import Floats
from tack.runtime.devices import backend_of

_OFF_SCALE = tack.constant(1e37)
"""A level that stands in for infinity, which would interpolate to NaN."""

_MAGNITUDE = tack.constant(-1)

_BRIGHTEST = 16
"""Floats up to this are colours from 0 to 1, some too bright. Larger floats are bytes."""

Limits: TypeAlias = tuple[float | None, float | None]
"""The values at a colour map's ends. None stands for the default."""

SCALE_OPTIONS = ("cmap", "clim", "log", "component", "nan_color", "bands", "center")

_MAX_BANDS = 256


class ColorScale:
    """Maps a field's values to colours. All ranks make a scale together.

    A value first becomes a *level*, an f32 that can be interpolated across a cell. `scale_position`
    then puts a level on the scale, where the limits are 0 and 1.

    Args:
        data: What `with_color_field` gives. The other arguments are those of `Scene.add`.

    Attributes:
        low, high: The limits. They are NaN if the field has no value to set them by, and
            integers if an integer field sets them.
        colors: A row of red, green and blue for each step.
        under, over, borders: As in a `ColorMap`.
        name, title: The field's name, and what its colour bar says by default.
        quantity: The title without the field's units.
        has_nan: Whether the field has a NaN.
        bands: How many discrete colours there are, or 0 if the colours blend.
    """

    def __init__(
        self,
        data: AnyDataSet,
        name: str,
        *,
        cmap: Any,
        clim: Limits | None = None,
        log: bool = False,
        component: int | str | None = None,
        nan_color: Color | None = None,
        bands: int | None = None,
        center: float | None = None,
    ) -> None:
        self.colors, self.nan_color, self.under, self.over, self.borders = parse_color_map(cmap)
        if nan_color is not None:
            self.nan_color = parse_color("nan_color", nan_color)
        self.is_log = bool(log)
        types = color_types(data)
        width = max((type.size for type in types), default=1)
        self.component, suffix = component_named(component, width)
        self._has_integers = not all(type.scalar.is_float for type in types)
        self._is_exact = self._has_integers and (width == 1 or component is not None)
        self._takes_levels = False
        self.name, self.quantity = name, f"{name} {suffix}".strip()
        self.title = with_units_shown(self.quantity, color_units(data))
        lows, highs, nans = zip(
            (math.inf, -math.inf, 0), *as_pieces(data).gather(self._range), strict=True
        )
        self.low, self.high, self.has_nan = min(lows), max(highs), any(nans)
        if isinstance(clim, tuple | list) and [end is None for end in clim] == [True, True]:
            clim = None
        if clim is not None:
            self.low, self.high = _limits(with_ends(clim, self.low, self.high), self.is_log)
        elif self.low > self.high:
            self.low = self.high = math.nan
            if self.is_log and data.num_cells:
                warn(f"a log scale needs values above 0, and {name or 'the field'} has none")
        self.bands = 0 if bands is None else count("bands", bands, 1, _MAX_BANDS)
        ends = (0.0, 1.0) if center is None else self._center_on(center, is_fixed=clim is not None)
        if self.bands or ends != (0, 1):
            steps = self.bands or len(self.colors)
            places = np.linspace(*ends, steps) if steps > 1 else np.array([0.5])
            self.colors = self.colors[np.rint(places * (len(self.colors) - 1)).astype(int)]

    def _center_on(self, center: float, is_fixed: bool) -> tuple[float, float]:
        """Give a value the map's middle colour, and give the part of the map that is then used.

        The limits move to be equally far from that value, unless they are fixed.
        """
        middle = float(finite("center", center))
        if self.is_log and middle <= 0:
            raise ValueError(f"a log scale needs a center that is above 0, not {center!r}")
        warp, unwarp = (np.log, np.exp) if self.is_log else (np.asarray, np.asarray)
        offsets = warp(np.array([self.low, self.high], float)) - warp(middle)
        if not (reach := abs(offsets).max()) > 0:
            return 0.0, 1.0
        if is_fixed:
            return 0.5 + offsets[0] / reach / 2, 0.5 + offsets[1] / reach / 2
        self.low, self.high = unwarp(warp(middle) + np.array([-reach, reach])).tolist()
        return 0.0, 1.0

    def value_at(self, place: float) -> float:
        """The value at a place on the scale, from 0 to 1."""
        if self.octaves:
            return float(self.low * 2 ** (self.octaves * place))
        value = self.low * (1 - place) + self.high * place
        return 0.0 if abs(value) < 1e-12 * (self.high / 2 - self.low / 2) else value

    def level_of(self, value: float) -> float:
        """A value's level, on a linear scale whose limits differ."""
        return float((value / 2 - self.low / 2) / (self.high / 2 - self.low / 2))

    def place_of(self, values: Any) -> Floats:
        """The places of values on a scale whose limits differ."""
        if self.octaves:
            return np.asarray((np.log2(values) - math.log2(self.low)) / self.octaves)
        return np.asarray((np.divide(values, 2) - self.low / 2) / (self.high / 2 - self.low / 2))

    def colors_at(self, places: Floats) -> Floats:
        """The colours at places on the scale, from 0 to just under 1."""
        if self.borders is None:
            return np.take(self.colors, (places * len(self.colors)).astype(int), axis=0)
        return np.take(self.colors, self.place_of(self.borders).searchsorted(places), axis=0)

    def palette(self) -> bytes:
        """What two scales have in common if they differ at most in their limits."""
        extremes = *self.nan_color, *(self.under or [-1]), *(self.over or [-1])
        return bytes(np.r_[self.is_log, self.bands, extremes, self.colors.ravel()].tobytes())

    def appearance(self) -> bytes:
        """What two scales have in common if one colour bar shows both."""
        return np.array([self.low, self.high, self.has_nan], float).tobytes() + self.palette()

    @property
    def octaves(self) -> float:
        """How often the value doubles between the limits, or 0 unless the scale is logarithmic."""
        is_log = self.is_log and self.low < self.high
        return math.log2(self.high) - math.log2(self.low) if is_log else 0.0

    def for_filters(self, data: AnyDataSet) -> tuple[AnyDataSet, ColorScale]:
        """The data to filter, and its scale. Integers become levels, which f32 can interpolate."""
        if not self._has_integers:
            return data, self
        scale = copy.copy(self)
        scale._takes_levels = True
        return converted(data, self.levels), scale

    def levels(self, values: AnyArray) -> AnyArray:
        """The level of each of a field's values."""
        if self._takes_levels:
            return values
        base, low, high = None, self.low, self.high
        if self._is_exact and not self.octaves and low <= high:
            limits = _integer_limits(values)
            base = limits.dtype.type(min(max(round(low), limits.min), limits.max))
            low, high = low - int(base), high - int(base)
        # Halves, since the width of the range may be more than a float holds.
        start, width = low / 2, high / 2 - low / 2
        if self.octaves:
            start, width = 0.0, math.sqrt(low) * math.sqrt(high) / 2
        levels = tack.empty(len(values), device=values.device)
        _find_levels(self._precise(values), self.component, base, start, width, levels)
        return levels

    def _precise(self, values: AnyArray) -> AnyArray:
        """Vectors of wide integers as f64 for their magnitudes, if the device has it."""
        is_wide = self._has_integers and not self._is_exact and values.dtype.scalar.bits > 16
        has_f64 = backend_of(values.device).supports_f64
        return values.copy().astype(f64) if is_wide and has_f64 else values

    def _range(self, piece: DataSet) -> tuple[float, float, int]:
        """A piece's extremes and count of NaNs. Values on a seam may count twice."""
        if (field := piece.fields.get(COLOR_FIELD)) is None:
            return math.inf, -math.inf, piece.num_cells
        owned = counted_ids(piece, field.space, None)
        values = field.values if owned is None else take(field.values, owned)
        if field.sparse_boundary is not None and piece.topology.dimension == 3:
            values = tack.concat([values, field.stored_boundary_values()])  # Faces are seen.
        if not self._is_exact:
            least = 0.0 if self.is_log else -math.inf
            return _finite_range(self._precise(values), self.component, least)
        limits = _integer_limits(values)
        floor, ceiling = map(limits.dtype.type, (1 if self.is_log else limits.min, limits.max))
        low, high = _integer_range(values, self.component, floor, ceiling)
        return (low, high, 0) if low <= high else (math.inf, -math.inf, 0)


class RgbScale:
    """Takes a field's components as red, green and blue. All ranks make a scale together."""

    def __init__(self, data: AnyDataSet, *, clim: Limits | None, nan_color: Color | None) -> None:
        types = color_types(data)
        for type in types:
            if type.shape not in ((3,), (4,)):
                raise ValueError(f"rgb needs a field of red, green and blue, and this holds {type}")
        self._has_integers = not all(type.scalar.is_float for type in types)
        if is_open(clim):
            full = max(as_pieces(data).gather(_full_brightness), default=1.0)
            clim = with_ends(clim or (None, None), 0.0, full)
        self.low, self.high = _limits(clim, False)
        self.nan_color = NAN_GREY if nan_color is None else parse_color("nan_color", nan_color)

    def for_filters(self, data: AnyDataSet) -> tuple[AnyDataSet, RgbScale]:
        """The data as floats, which are NaN on a block that lacks the field, and this scale."""
        if self._has_integers:
            data = converted(data, lambda values: values.copy().astype(f32))
        return data, self

    def packed(self, values: AnyArray) -> Array:
        """A packed colour for each of the values."""
        colors = tack.empty(len(values), i32, device=values.device)
        _pack_colors(values, self.low, self.high - self.low, self.nan_color, colors)
        return colors


def _full_brightness(piece: DataSet) -> float:
    """The value of full brightness. Files keep bytes in floats and in wider integers too."""
    if (field := piece.fields.get(COLOR_FIELD)) is None:
        return 1.0
    scalar, highest = field.values.dtype.scalar, np.ravel(finite_range(field.values)[1])[:3]
    if scalar.is_float:
        return 255.0 if (highest > _BRIGHTEST).any() else 1.0
    return 65535.0 if scalar is u16 and (highest > 255).any() else 255.0


@tack.func
def scale_position(level: Any, octaves: float) -> Any:
    """Where a level lies on its scale, which runs from 0 to 1."""
    if octaves > 0:
        return 0.5 + math.log2(0.0 if level < 0 else level) / octaves
    return level


def component_named(component: Any, width: int) -> tuple[int, str]:
    """The index of the component that is shown, and what the colour bar calls it."""
    if component is None:
        return int(_MAGNITUDE), "magnitude" * (width > 1)
    if (index := component_index(component, width)) is None:
        letters = f", or one of {', '.join('xyz'[:width])}" * (1 < width <= 3)
        raise ValueError(
            f"component must be a whole number from 0 to {width - 1} for this field{letters}, "
            f"not {component!r}"
        )
    return index, "" if width == 1 else "xyz"[index] if width <= 3 else f"[{index}]"


def component_index(component: Any, width: int) -> int | None:
    """The index that a number or a letter stands for, if a field of this width has it."""
    if isinstance(component, str):
        return "xyz".index(component) if width <= 3 and component in [*"xyz"[:width]] else None
    is_known = hasattr(component, "__index__") and 0 <= component < width
    return operator.index(component) if is_known else None


def is_open(clim: Any) -> bool:
    """Whether a limit is left to its default."""
    return clim is None or (isinstance(clim, tuple | list) and any(end is None for end in clim))


def with_ends(clim: Any, low: float, high: float) -> Any:
    """The limits with a default in place of each None. A default never passes the other limit."""
    if not is_open(clim) or len(clim) != 2:
        return clim
    given = [float(finite("each end of clim", end)) for end in clim if end is not None]
    defaults = min([low, *given]), max([high, *given])
    return tuple(
        default if end is None else end for end, default in zip(clim, defaults, strict=True)
    )


def _limits(clim: Limits | None, is_log: bool) -> tuple[float, float]:
    limits = as_numbers(clim)
    if limits.shape != (2,) or not -math.inf < limits[0] <= limits[1] < math.inf:
        raise ValueError(f"clim must be two finite numbers, the lower first, not {clim!r}")
    if is_log and limits[0] <= 0:
        raise ValueError(f"a log scale needs a clim that is above 0, not {clim!r}")
    return float(limits[0]), float(limits[1])


def _integer_limits(values: AnyArray) -> Any:
    """The limits of a 64-bit type that holds all of these integers."""
    return np.iinfo(np.uint64 if values.dtype.scalar is u64 else np.int64)


@tack.func
def _component_of(value: Any, component: int) -> Any:
    components = [each for each in numbers_in(value)]  # noqa: C416 - kernels have no `list`
    return components[clamp(component, 0, len(components) - 1)]


@tack.func
def _difference(value: Any, base: Any) -> Any:
    """The difference of two integers as a float. It is rounded last, and cannot overflow."""
    distance = float(u64(max(value, base)) - u64(min(value, base)))
    return distance if value >= base else -distance


@tack.func
def _scalar_of(value: Any, component: int) -> Any:
    """A value's component or its magnitude, which is scaled so that no square overflows."""
    components: Any = [float(number) for number in numbers_in(value)]
    if len(components) == 1 or component != _MAGNITUDE:
        return _component_of(components, component)
    largest = abs(components).max()
    scaled = components / largest
    squares = scaled.norm_sqr()
    if shape_of(value) == (6,):  # A symmetric tensor has each shear twice.
        squares += scaled[3] * scaled[3] + scaled[4] * scaled[4] + scaled[5] * scaled[5]
    return sqrt(squares) * largest if 0 < largest < math.inf else abs(components).sum()


@tack.kernel(lanes=1)
def _finite_range(values: AnyArray, component: int, floor: float) -> tuple[float, float, int]:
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
def _integer_range(values: AnyArray, component: int, floor: Any, ceiling: Any) -> tuple[Any, Any]:
    """The extremes of the values from `floor` on. If there are none, the lower is the greater."""
    low, high = ceiling, floor
    for i in range(len(values)):
        value = _component_of(values[i], component)
        if value >= floor:
            low = min(low, value)
            high = max(high, value)
    return low, high


@tack.kernel(lanes=1)
def _find_levels(
    values: AnyArray, component: int, base: Any, start: float, width: float, levels: Array
) -> None:
    """Integers are measured from the integer `base`, unless that is None."""
    for i in range(len(levels)):
        if base is None:
            half = _scalar_of(values[i], component) / 2
        else:
            half = _difference(_component_of(values[i], component), base) / 2
        level = 0.5 if half == start and width == 0 else (half - start) / width
        levels[i] = half if isnan(half) else clamp(level, -_OFF_SCALE, _OFF_SCALE)


@tack.kernel(lanes=1)
def _pack_colors(values: AnyArray, low: float, width: float, nan_color: Any, colors: Array) -> None:
    for i in range(len(colors)):
        color: Any = [f32((float(values[i][k]) - low) / width) for k in range(3)]
        colors[i] = pack(f32(nan_color) if any(isnan(values[i] * 1.0)) else color)
