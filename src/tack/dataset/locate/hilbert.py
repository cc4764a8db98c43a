"""Ordering positions along a Hilbert curve, so that neighbours in the order are so in space."""

from __future__ import annotations

from typing import Any

import numpy as np
import numpy.typing as npt

from tack.algorithms import sort_by_key
from tack.arrays import CountingArray
from tack.arrays.array import Array
from tack.arrays.creation import empty
from tack.dataset.topology.ids import id_type
from tack.lang.decorators import device_class, func
from tack.lang.types import u32, u64
from tack.runtime.kernel import kernel


@device_class
class HilbertCurve:
    """A curve through the cube around some bounds, of 2¹⁰ steps a side, or if fine of 2²¹."""

    def __init__(self, bounds: npt.NDArray[Any], *, is_fine: bool) -> None:
        lower, upper = np.nan_to_num(bounds, posinf=0, neginf=0)
        self.dtype, self.bits = (u64, 21) if is_fine else (u32, 10)
        self.lower = tuple(lower.tolist())
        self.scale = 2**self.bits / (float(max(upper - lower)) or 1.0)

    @classmethod
    def through(cls, positions: Any, bounds: npt.NDArray[Any]) -> tuple[HilbertCurve, Array]:
        """A curve that tells these apart, and their order along it."""
        for is_fine in (False, True):
            curve = cls(bounds, is_fine=is_fine)
            keys, order = curve.sort(positions)
            if _count_crowded(keys) <= len(keys) // 64:
                break
        return curve, order

    def keys(self, positions: Any) -> Array:
        keys = empty(len(positions), self.dtype, device=positions.device)
        _find_keys(self, positions, keys)
        return keys

    def sort(self, positions: Any) -> tuple[Array, Array]:
        """Their keys in rising order, and which position has each."""
        count = len(positions)
        ids = CountingArray(count, dtype=id_type(count), device=positions.device)
        return sort_by_key(self.keys(positions), ids)

    @func
    def key(self, position: Any) -> Any:
        """By Skilling's method (2004): undo the curve's turns from the top down, then Gray-code."""
        steps = (position - self.lower) * self.scale
        x, y, z = u32(min(max(steps, 0.0), (1 << self.bits) - 1))
        for level in reversed(range(1, self.bits)):
            bit = u32(1 << level)
            x ^= bit - 1 if x & bit else 0
            x, y = _turned(x, y, bit)
            x, z = _turned(x, z, bit)
        y ^= x
        z ^= y
        key, flip = self.dtype(0), u32(0)
        for level in reversed(range(self.bits)):
            shift = u32(level) & 31
            key = key << 3 | ((x >> shift & 1) << 2 | (y >> shift & 1) << 1 | z >> shift & 1) ^ flip
            flip ^= 7 * (z >> shift & 1)
        return key


@func
def _turned(x: Any, other: Any, bit: Any) -> tuple[Any, Any]:
    """Under this bit: `x` reflected if the other has it, and else the two exchanged."""
    differing = (x ^ other) & (bit - 1)
    return (x ^ (bit - 1), other) if other & bit else (x ^ differing, other ^ differing)


@kernel
def _find_keys(curve: HilbertCurve, positions: Array, keys: Array) -> None:
    for i in range(len(keys)):
        keys[i] = curve.key(positions[i])


@kernel
def _count_crowded(keys: Array) -> int:
    count = 0
    for i in range(8, len(keys)):
        count += keys[i] == keys[i - 8]
    return count
