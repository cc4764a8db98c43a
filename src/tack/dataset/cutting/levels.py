"""The levels of a cut, as kernels compare a field's values with them."""

from __future__ import annotations

import bisect
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tack import Device, array, device_class, func, vec
from tack.algorithms.tiles import ceil_div
from tack.arrays.computed import AnyArray
from tack.dataset.output.classify import ABOVE, BELOW, MISSING, TIE
from tack.dataset.views.mesh import Mesh
from tack.lang.types import ElementType, ScalarType, f32, f64, i64, u8, u32, u64
from tack.math import isfinite, isinf

_MOST_INTERVALS = {u8: 7, u32: 31}
"""How many intervals have a bit of their own in a class of each type."""


@dataclass
class Span:
    """What cutting has seen of the values. With both, no level lies outside their range."""

    has_under_lowest: bool = False
    has_over_highest: bool = False

    def add(self, under_lowest: int, over_highest: int) -> None:
        self.has_under_lowest |= under_lowest > 0
        self.has_over_highest |= over_highest > 0


@device_class
class Levels:
    """Values are compared in their own type, so that large integers are not rounded first.

    Attributes:
        given: The levels, as the caller gave them.
        thresholds: Each level in the field's type. For integers, the lowest that reaches it.
        shortfalls: How far each level of an integer field is under its threshold.
        precision: The float type of the weights that place a crossing on its edge.
    """

    def __init__(self, levels: Sequence[float], values: AnyArray, mesh: Mesh) -> None:
        type, device = values.dtype.scalar, values.device
        self.given, self.type = list(levels), type
        self.precision = f64 if f64 in (type, mesh.nodes.dtype.scalar) else f32
        # Every value reaches the lowest integer, so past either end of the type nothing is crossed.
        reached = [
            level
            if type.is_float
            else math.ceil(level)
            if type.min < level <= type.max
            else type.min
            for level in levels
        ]
        shortfalls = [0.0 if type.is_float else a - b for a, b in zip(reached, levels, strict=True)]
        with np.errstate(over="ignore"):
            columns = np.array(reached, type.dtype), np.array(shortfalls, self.precision.dtype)
        # One level is passed with the launch, which spares a copy to the device.
        self.thresholds, self.shortfalls = (
            (column[0],) if len(column) == 1 else array(column, device=device) for column in columns
        )

    def outermost(self) -> tuple[int, int]:
        """The numbers of the lowest and of the highest level."""
        return self.given.index(min(self.given)), self.given.index(max(self.given))

    def edge_type(self, ids: ScalarType) -> ElementType:
        """The type of the edges for `merge_edges`."""
        return vec(2 if len(self.given) == 1 else 3, ids)

    @func
    def reaches(self, k: int, value: float) -> bool:
        return (value >= self.thresholds[k]) & (self.type.is_float or self.shortfalls[k] >= 0)  # type: ignore[no-any-return]

    @func
    def equals(self, k: int, value: float) -> bool:
        return (value == self.thresholds[k]) & (self.type.is_float or self.shortfalls[k] == 0)  # type: ignore[no-any-return]

    @func
    def side(self, value: float, k: int = 0) -> int:
        """The class of a value at level `k`."""
        side = TIE if self.equals(k, value) else ABOVE if self.reaches(k, value) else BELOW
        return side if isfinite(value) else MISSING

    @func
    def fraction(self, k: int, under: float, over: float) -> Any:
        """How far a level is from a value under it to one that reaches it: 1 at a tie."""
        threshold = self.thresholds[k]
        if not self.type.is_float:
            rise = float(u64(threshold) - u64(under)) - self.shortfalls[k]
            return rise / float(u64(over) - u64(under))
        scale = 0.5 if isinf(over - under) else 1.0
        return (scale * threshold - scale * under) / (scale * over - scale * under)


@device_class
class Intervals:
    """Classes for the intervals between levels, so that one pass classifies for all the levels.

    With more levels than bits, several share an interval, whose cells are then tried for each.

    Attributes:
        bounds: The numbers of the levels that part the intervals, in rising order of the levels.
        masks: For each level, the classes that may be under it, and those that may reach it.
        are_exact: Whether each level has a bound of its own.
    """

    def __init__(self, levels: Levels, device: Device) -> None:
        given = levels.given
        self.levels, self.dtype = levels, u8 if len(given) < _MOST_INTERVALS[u8] else u32
        order = sorted(range(len(given)), key=given.__getitem__)
        bounds = order[:: ceil_div(len(order), _MOST_INTERVALS[self.dtype] - 1)]
        self.are_exact = len(bounds) == len(given)
        rising = [given[k] for k in bounds]
        masks = [
            [(4 << bisect.bisect_left(rising, level)) - 2, -2 << bisect.bisect_right(rising, level)]
            for level in given
        ]
        self.bounds, self.masks = (array(each, i64, device=device) for each in (bounds, masks))

    @func
    def classify(self, value: float) -> int:
        passed = u32(0)
        for n in range(len(self.bounds)):
            passed += self.levels.reaches(self.bounds[n], value)
        return u32(2) << passed if isfinite(value) else MISSING
