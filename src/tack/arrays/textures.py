"""Volumes that kernels sample between their elements."""

from __future__ import annotations

import functools
from typing import Any, Literal

import numpy as np

from tack.arrays.array import Array, copyto
from tack.arrays.creation import empty
from tack.lang.decorators import device_class, func
from tack.lang.math import max, min
from tack.lang.types import f32, i64


def texture3d(array: Any, interp: Literal["linear", "nearest"] = "linear") -> Texture3D:
    """A snapshot of a 3-D array of f32, for kernels to sample. `update()` takes a new one.

    `texture.sample(u, v, w)` interpolates it. `u` runs along the last axis and `w` along the first,
    from 0 at the first sample to 1 at the last. A place outside is clamped.

    >>> texture = tack.texture3d(tack.array([[[0.0, 10.0, 30.0]]]))
    >>> float(texture.sample(0.75, 0, 0))
    20.0
    """
    if not isinstance(array, Array | np.ndarray):
        raise TypeError(f"array must be a Tack or NumPy array, not {type(array).__name__}")
    if array.dtype is not f32 and (isinstance(array, Array) or array.dtype.type is not np.float32):
        raise TypeError(f"a texture holds f32, not {array.dtype}: convert the array with astype()")
    if array.ndim != 3 or not array.size:
        raise ValueError(f"a texture has three dimensions and is not empty, unlike {array.shape}")
    if interp not in ("linear", "nearest"):
        raise ValueError(f"interp is {interp!r}, but must be 'linear' or 'nearest'")
    return Texture3D(array, interp)


@device_class
class Texture3D:
    """What `tack.texture3d` gives. Pass it to a kernel."""

    def __init__(self, source: Any, interp: str) -> None:
        self._interp = interp
        device = source.device if isinstance(source, Array) else None
        self._samples = empty(source.shape, f32, device=device)
        # A kernel call takes every array that an object holds, so the source is kept out of sight.
        self._take_snapshot = functools.partial(copyto, self._samples, source)
        self.update()

    def __repr__(self) -> str:
        return f"Texture3D(shape={self.shape}, interp={self._interp!r})"

    def update(self) -> None:
        """Read the array again."""
        self._take_snapshot()

    @property
    @func
    def shape(self) -> tuple[int, ...]:
        """That of the array."""
        return self._samples.shape

    @func
    def sample(self, u: float, v: float, w: float) -> float:
        """The f32 value at a place. `u` runs along the last axis and `w` along the first.

        0 and 1 are the first and last samples. A place outside them is clamped, and NaN means 0.
        """
        depth, height, width = self.shape
        x, y, z = _bracket(u, width), _bracket(v, height), _bracket(w, depth)
        if self._interp == "nearest":
            nearest: float = self._samples[_nearer(*z), _nearer(*y), _nearer(*x)]
            return nearest
        return _blend(self._in_layer(z[0], y, x), self._in_layer(z[1], y, x), z[2])

    @func
    def _in_layer(self, k: int, y: Any, x: Any) -> float:
        return _blend(self._in_row(k, y[0], x), self._in_row(k, y[1], x), y[2])

    @func
    def _in_row(self, k: int, j: int, x: Any) -> float:
        return _blend(self._samples[k, j, x[0]], self._samples[k, j, x[1]], x[2])


@func
def _bracket(coordinate: float, extent: int) -> tuple[int, int, float]:
    """The samples on either side of a coordinate, and how far it is from the first to the next."""
    place = min(max(f32(coordinate), 0), 1) * f32(extent - 1)
    low = min(i64(place), extent - 1)
    return low, min(low + 1, extent - 1), place - f32(low)


@func
def _nearer(low: int, high: int, fraction: float) -> int:
    return low if fraction < 0.5 else high


@func
def _blend(a: float, b: float, fraction: float) -> float:
    """Exact at a sample, and between equal ones."""
    return a + fraction * (b - a)
