"""Colours and directions in one integer each, with ten bits to a component."""

from __future__ import annotations

from typing import Any

import numpy as np
import numpy.typing as npt

import tack
from tack.lang.types import f32, i32
from tack.math import clamp, sqrt


def packed_colors(colors: npt.ArrayLike) -> npt.NDArray[np.int32]:
    """`pack`, on the host, for rows of red, green and blue."""
    return np.asarray(np.rint(np.multiply(colors, 1023)) @ [1, 1 << 10, 1 << 20], np.int32)


def unpacked_colors(packed: npt.ArrayLike) -> npt.NDArray[np.float64]:
    """`unpack`, on the host."""
    return np.asarray((np.asarray(packed)[..., None] >> np.array([0, 10, 20]) & 1023) / 1023)


def unpacked_normals(packed: npt.ArrayLike) -> npt.NDArray[np.float64]:
    """Unit normals on the host. The z axis stands in for a triangle's that has no area."""
    normals = np.rint(unpacked_colors(packed) * 1023) - 512
    normals[~normals.any(axis=-1), 2] = 1
    return np.asarray(normals / np.linalg.norm(normals, axis=-1, keepdims=True))


@tack.func
def pack(color: Any) -> Any:
    """Red, green and blue from 0 to 1, as one integer."""
    r, g, b = i32(clamp(color, 0.0, 1.0) * 1023 + 0.5)
    return r | g << 10 | b << 20


@tack.func
def components(packed: int) -> Any:
    """A packed value's three components, each from 0 to 1023."""
    return f32(tack.vec3(packed, packed >> 10, packed >> 20) & 1023)


@tack.func
def unpack(packed: int) -> Any:
    return components(packed) * (1 / 1023)


@tack.func
def pack_normal(normal: Any) -> Any:
    """A unit vector as one integer. Zero is exact, so mirror images are too."""
    x, y, z = i32(round(normal * 511)) + 512
    return x | y << 10 | z << 20


@tack.func
def unpack_normal(packed: int) -> Any:
    return (components(packed) - 512) * (1 / 511)


@tack.func
def unit(vector: Any) -> Any:
    """A vector with the length 1, unless it is zero."""
    return vector * (1.0 / sqrt(max(vector.norm_sqr(), 1e-36)))
