"""Bricks: boxes of a grid, with a field's levels as 16-bit codes that are quick to interpolate."""

from __future__ import annotations

from typing import Any

import numpy as np

import tack
from tack.arrays import UniformCoordinates
from tack.arrays.array import Array
from tack.dataset import DataSet
from tack.dataset.model.ghosts import original_extent
from tack.lang.types import f32, i32
from tack.math import clamp, isnan
from tack.rendering.bounds import corners_of
from tack.rendering.color_scale import scale_position
from tack.rendering.types import Floats, Indices

_CODES = tack.constant(8192)
"""How many codes span the colour scale. The other codes are for values beyond its limits."""

_FIRST_CODE = tack.constant(3 * _CODES + _CODES // 2)
"""The code of the scale's lower limit. Zero is for NaN."""

TABLE_STEPS = tack.constant(1024)
"""How many steps a transfer function has."""


@tack.device_class
class Brick:
    """A box of a grid whose points are evenly spaced along three axes.

    Args:
        levels: The levels at the grid's points, as `(layers, rows, columns)`.
        first, last: The indices of the box's corners in the grid.
        origin: Where the box's first point is.
        sides: Columns that lead from there along the box's edges.

    Attributes:
        codes: Each point's code, with the next point's along x in its upper half.
        shifted: `codes` from a row, a layer, and both further on, so one index reads a cell.
        margins: How many layers of cells at each end along z are another brick's to draw.
        finest: The size of the smallest cells, against the mean along their axis.
    """

    def __init__(
        self, levels: Array, octaves: float, first: Any, last: Any, origin: Any, sides: Any
    ) -> None:
        self.origin, self.sides = np.asarray(origin).tolist(), np.asarray(sides).tolist()
        self.cells: Any = tuple(map(int, np.subtract(last, first)))
        self.finest, self.margins = 1.0, (0, 0)
        self.row = _padded(self.cells[0] + 1)
        self.layer = _padded(self.row * (self.cells[1] + 1))
        self.codes = tack.empty(self.layer * (self.cells[2] + 1), i32, device=levels.device)
        self.shifted = tuple(self.codes[k:] for k in (self.row, self.layer, self.layer + self.row))
        self.has_gaps = _encode(levels, octaves, tuple(map(int, first)), self) > 0

    @property
    def corners(self) -> Any:
        """The box's eight corners, in the world."""
        return self.origin + corners_of(0, 1) @ np.transpose(self.sides)

    @property
    def spacing(self) -> float:
        """The least of the three axes' mean spacings."""
        return float((np.hypot.reduce(self.sides, axis=0) / self.cells).min())

    @tack.func
    def indices(self, position: Any) -> Any:
        """The fractional indices of a position, which is counted in cells of the mean size."""
        return position

    @tack.func
    def code(self, position: Any) -> Any:
        """The interpolated code at such a position, or 0 where there is no data."""
        left, right, share = self._cell_at(position)
        code = _trilinear(left, right, share)
        if self.has_gaps and min(left, right).min() == 0:
            # The data ends halfway to a point that has none, which rounds off the grid's steps.
            known = _trilinear(min(left, 1.0), min(right, 1.0), share)
            code = code / known if known >= 0.5 else 0.0
        return code

    @tack.func
    def partial_code(self, position: Any) -> tuple[Any, Any]:
        """The code from the points around a position that have data, and their total weight."""
        left, right, share = self._cell_at(position)
        known = _trilinear(min(left, 1.0), min(right, 1.0), share)
        return _trilinear(left, right, share) / max(known, 1e-6), known

    @tack.func
    def _cell_at(self, position: Any) -> tuple[Any, Any, Any]:
        """The codes at a cell's lower and upper x, and the place of the position in it."""
        index = clamp(self.indices(position), 0.0, f32(tack.vec3(*self.cells)))
        i, j, k = low = min(i32(index), i32(tack.vec3(*self.cells)) - 1)
        pairs: Any = [
            codes[i + j * self.row + k * self.layer] for codes in (self.codes, *self.shifted)
        ]
        return f32(pairs & 0xFFFF), f32(pairs >> 16 & 0xFFFF), index - f32(low)


class RectilinearBrick(Brick):
    """A box of a rectilinear grid, with its `coordinates` along each axis."""

    def __init__(self, axes: list[Floats], *args: Any) -> None:
        super().__init__(*args)
        self.coordinates = axes
        self.axes = tuple(_Axis(each, self.codes.device) for each in axes)
        self.finest = float(min(abs(np.diff(x)).min() * (len(x) - 1) / np.ptp(x) for x in axes))

    @tack.func
    def indices(self, position: Any) -> Any:
        return [self.axes[k].index(position[k]) for k in range(3)]


_GUESSES = tack.constant(8)


@tack.device_class
class _Axis:
    """Finds a coordinate's cell, starting from one of `_GUESSES` guesses for each mean cell."""

    def __init__(self, coordinates: Floats, device: tack.Device) -> None:
        cells = len(coordinates) - 1
        coordinates = (coordinates - coordinates[0]) / (coordinates[-1] - coordinates[0]) * cells
        guesses = (
            np.searchsorted(coordinates, np.arange(_GUESSES * cells + 1) / _GUESSES, "right") - 1
        )
        self.coordinates = tack.array(coordinates, f32, device=device)
        self.guesses = tack.array(guesses.clip(0, cells - 1), i32, device=device)

    @tack.func
    def index(self, x: float) -> Any:
        cell = self.guesses[i32(clamp(x * _GUESSES, 0.0, f32(len(self.guesses) - 1)))]
        while cell < len(self.coordinates) - 2 and x > self.coordinates[cell + 1]:
            cell += 1
        width = max(self.coordinates[cell + 1] - self.coordinates[cell], 1e-9)
        return f32(cell) + (x - self.coordinates[cell]) / width


def box_of(grid: DataSet) -> tuple[Indices, Indices] | None:
    """The first and last point of a uniform or rectilinear grid's own cells, if they are a box."""
    topology = grid.topology.grid
    if not (topology and grid.mesh.is_rectilinear) or min(topology.point_dims) < 2:
        return None
    extent = None if grid.ghosts.blanking("cells") is not None else original_extent(grid, "cells")
    return (np.array(extent.first), np.array(extent.stop)) if extent and extent.size else None


def brick_of(grid: DataSet, box: tuple[Indices, Indices], levels: Array, octaves: float) -> Brick:
    nodes, (first, last) = grid.geometry.values, box
    source = levels.reshape(nodes.dims[::-1]), octaves, first, last
    if isinstance(nodes, UniformCoordinates):
        steps = np.array(nodes.steps, float)
        # Not by `origin`, which is rounded: two bricks must agree on where they meet.
        return Brick(*source, nodes.base + steps @ (first + nodes.first), steps * (last - first))
    axes = zip((nodes.x, nodes.y, nodes.z), first, last, strict=True)
    coordinates = [axis.numpy()[start : end + 1].astype(float) for axis, start, end in axes]
    lower, upper = np.array([(axis[0], axis[-1]) for axis in coordinates]).T
    return RectilinearBrick(coordinates, *source, lower, np.diag(upper - lower))


def _padded(count: int) -> int:
    """An odd number of cache lines: with strides of 2ⁿ, a ray's samples would evict one another."""
    return (count + 15) // 16 * 16 | 16


@tack.func
def _trilinear(left: Any, right: Any, share: Any) -> Any:
    a, b, c, d = left + (right - left) * share.x
    front, back = a + (b - a) * share.y, c + (d - c) * share.y
    return front + (back - front) * share.z


@tack.func
def table_step(code: float) -> Any:
    """The step of a transfer function that a code falls in."""
    return i32(clamp((code - _FIRST_CODE) * (TABLE_STEPS / _CODES), 0.0, TABLE_STEPS - 1.0))


@tack.func
def code_of(level: Any, octaves: float) -> Any:
    code = i32(clamp(scale_position(level, octaves) * _CODES + (_FIRST_CODE + 0.5), 1.0, 65535.0))
    return 0 if isnan(level) else code


@tack.kernel
def _encode(levels: Array, octaves: float, first: Any, brick: Brick) -> int:
    """Fill a brick's codes, and give the number of NaNs."""
    nans = 0
    for k, j, i in tack.ndindex(brick.cells.z + 1, brick.cells.y + 1, brick.cells.x + 1):
        x, y, z = first + tack.vec3(i, j, k)
        own, after = levels[z, y, x], levels[z, y, min(x + 1, levels.shape[2] - 1)]
        pair = code_of(own, octaves) | code_of(after, octaves) << 16
        brick.codes[i + j * brick.row + k * brick.layer] = pair
        nans += isnan(own)
    return nans
