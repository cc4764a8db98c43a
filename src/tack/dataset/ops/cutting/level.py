"""A level, as kernels compare a field's values with it."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from tack.dataset.ops.classify import ABOVE, BELOW, MISSING, TIE
from tack.lang.decorators import device_class, func
from tack.lang.math import isfinite, isinf
from tack.lang.types import ScalarType, u64


@device_class
class Level:
    """Values are compared in their own type, so that large integers are not rounded first.

    Attributes:
        threshold: The level as a float of the field's type, or the lowest integer that reaches it.
        shortfall: How far an integer field's level is under its threshold.
    """

    def __init__(self, level: float, type: ScalarType) -> None:
        self.type = type
        if type.is_float:
            with np.errstate(over="ignore"):
                self.threshold, self.shortfall = type(level), 0.0
        else:
            # Every value reaches the lowest integer, so past either end nothing is crossed.
            whole = math.ceil(level) if type.min < level <= type.max else type.min
            self.threshold, self.shortfall = type(whole), float(whole - level)

    @func
    def is_reached_by(self, value: Any) -> Any:
        return value >= self.threshold

    @func
    def equals(self, value: Any) -> Any:
        return value == self.threshold and self.shortfall == 0

    @func
    def classify(self, value: Any) -> Any:
        side = TIE if self.equals(value) else ABOVE if self.is_reached_by(value) else BELOW
        return MISSING if not isfinite(value) else side if self.shortfall >= 0 else BELOW

    @func
    def fraction(self, under: Any, over: Any) -> Any:
        """How far the level is from a value under it to one that reaches it: 1 at a tie."""
        if not self.type.is_float:
            rise = float(u64(self.threshold) - u64(under)) - self.shortfall
            return rise / float(u64(over) - u64(under))
        scale = 0.5 if isinf(over - under) else 1.0
        return (scale * self.threshold - scale * under) / (scale * over - scale * under)
