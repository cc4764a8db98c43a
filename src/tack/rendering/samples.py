"""Where a picture is sampled: four times in a pixel, and in tiles of 4 × 4 pixels.

A tile is the unit of work. Its pixels are neighbouring iterations, which share a list of
primitives.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import tack
from tack.lang.types import f32, i32
from tack.rendering.view import View

TILE = tack.constant(4)
TILE_PIXELS = tack.constant(TILE * TILE)

SAMPLES = tack.constant(4)
SAMPLE_GRID = tack.constant(8)
"""Samples lie on a grid with this many steps to a pixel."""

# A rotated square: edges that are level or upright meet the samples one at a time.
SAMPLE_X = tack.constant((3, 7, 1, 5))
SAMPLE_Y = tack.constant((1, 3, 5, 7))

OFF_CENTRE = tack.constant((0.5013, 0.5017))
"""Where a volume's ray crosses its pixel. In a symmetric view, the centre lies on a seam."""

MAX_TILES = 1 << 17
"""A larger picture is drawn in bands, so that its samples never take more than 96 MiB."""


@tack.device_class
class Band:
    """Some rows of tiles, from the row `top` on. Its pixels are numbered tile by tile."""

    def __init__(self, top: int, rows: int, columns: int) -> None:
        self.top, self.rows, self.columns, self.tiles = top, rows, columns, rows * columns

    def halves(self) -> tuple[Band, Band]:
        upper = Band(self.top, self.rows // 2, self.columns)
        return upper, Band(self.top + upper.rows, self.rows - upper.rows, self.columns)

    @tack.func
    def __iter__(self) -> Any:
        return tack.ndindex(self.rows, self.columns, TILE_PIXELS)

    @tack.func
    def locate(self, row: int, column: int, pixel: int) -> tuple[Any, Any, Any]:
        """The tile's number, its first pixel's x and y, and the pixel's x and y within it."""
        in_tile = tack.vec2(i32(pixel) & (TILE - 1), i32(pixel) // TILE)
        return row * self.columns + column, i32(tack.vec2(column, self.top + row)) * TILE, in_tile


def bands(view: View) -> Iterator[Band]:
    rows, columns = math.ceil(view.height / TILE), math.ceil(view.width / TILE)
    step = max(MAX_TILES // columns, 1)
    return (Band(top, min(step, rows - top), columns) for top in range(0, rows, step))


@tack.func
def sample_offset(k: int) -> Any:
    """Where sample `k` lies, from its pixel's corner."""
    return f32(tack.vec2(SAMPLE_X[k], SAMPLE_Y[k])) * (1 / SAMPLE_GRID)


@tack.func
def sample_position(pixel: Any, k: int) -> Any:
    """Where sample `k` of the pixel at an x and y lies in the picture."""
    return f32(pixel) + sample_offset(k)


@tack.func
def as_bits(mask: Any) -> Any:
    """A truth value for each sample, as one integer."""
    return sum(i32(mask[k]) << k for k in range(SAMPLES))


@tack.func
def from_bits(bits: int) -> Any:
    return [bits >> k & 1 for k in range(SAMPLES)]
