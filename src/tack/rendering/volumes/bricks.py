"""Bricks: boxes of a grid, with a field's levels as 16-bit codes that are quick to interpolate."""

from __future__ import annotations

from typing import Any, NamedTuple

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

CODES = tack.constant(8192)
"""How many codes span the colour scale. The other codes are for values beyond its limits."""

FIRST_CODE = tack.constant(3 * CODES + CODES // 2)
"""The code of the scale's lower limit. Zero is for NaN."""

TABLE_STEPS = tack.constant(1024)
"""How many steps a transfer function has."""


class Encoding(NamedTuple):
    """How levels become codes. If it `is_exact`, a code is the f32 level itself, NaN included."""

    octaves: float
    is_exact: bool = False


class Source(NamedTuple):
    """A grid's levels, the indices of a brick's first point, and each axis's coordinates."""

    levels: Array
    first: Any
    axes: list[Floats]


@tack.device_class
class Brick:
    """A box of a grid whose points are evenly spaced along three axes.

    Args:
        levels: The levels at the grid's points, as `(layers, rows, columns)`.
        first, last: The indices of the box's corners in the grid.
        origin: Where the box's first point is.
        sides: Columns that lead from there along the box's edges.

    Attributes:
        codes: Each point's code, with the next point's along x in its upper half unless exact.
        shifted: `codes` from a row, a layer, and both further on, so one index reads a cell.
        margins: How many layers of cells at each end along z are another brick's to draw.
        finest: The size of the smallest cells, against the mean along their axis.
    """

    def __init__(
        self, levels: Array, encoding: Encoding, first: Any, last: Any, origin: Any, sides: Any
    ) -> None:
        self.origin, self.sides = np.asarray(origin).tolist(), np.asarray(sides).tolist()
        self.cells: Any = tuple(map(int, np.subtract(last, first)))
        self.finest, self.margins = 1.0, (0, 0)
        self.row = _padded(self.cells[0] + 1)
        self.layer = _padded(self.row * (self.cells[1] + 1))
        dtype = f32 if encoding.is_exact else i32
        self.codes = tack.empty(self.layer * (self.cells[2] + 1), dtype, device=levels.device)
        self.shifted = tuple(self.codes[k:] for k in (self.row, self.layer, self.layer + self.row))
        self.has_gaps = _encode(levels, encoding.octaves, tuple(map(int, first)), self) > 0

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
    def walls(self, cell: Any) -> tuple[Any, Any]:
        """The positions of a cell's lower and upper corner."""
        return f32(cell), f32(cell + 1)

    @tack.func
    def share(self, position: Any, lower: Any, upper: Any) -> Any:
        """The place of a position between a cell's walls."""
        return clamp(position - lower, 0.0, 1.0)

    @tack.func
    def code(self, position: Any) -> Any:
        """The interpolated code at such a position, or 0 where there is no data."""
        left, right, share = self._cell_at(position)
        code = trilinear(left, right, share)
        if self.has_gaps and min(left, right).min() == 0:
            # The data ends halfway to a point that has none, which rounds off the grid's steps.
            known = trilinear(min(left, 1.0), min(right, 1.0), share)
            code = code / known if known >= 0.5 else 0.0
        return code

    @tack.func
    def partial_code(self, position: Any) -> tuple[Any, Any]:
        """The code from the points around a position that have data, and their total weight."""
        return self.partial_blend(*self._cell_at(position))

    @tack.func
    def partial_blend(self, left: Any, right: Any, share: Any) -> tuple[Any, Any]:
        """`partial_code`, from a cell's codes and a place in it."""
        if self.codes.dtype == f32:
            known = trilinear(f32(self.is_known(left)), f32(self.is_known(right)), share)
            left, right = (tack.select(self.is_known(each), each, 0.0) for each in (left, right))
        else:
            known = trilinear(min(left, 1.0), min(right, 1.0), share)
        return trilinear(left, right, share) / max(known, 1e-6), known

    @tack.func
    def is_known(self, codes: Any) -> Any:
        return ~isnan(codes) if self.codes.dtype == f32 else codes > 0

    @tack.func
    def locate(self, position: Any) -> tuple[Any, Any]:
        """Where the codes of a position's cell start, and the place of the position in the cell."""
        index = clamp(self.indices(position), 0.0, f32(tack.vec3(*self.cells)))
        i, j, k = low = min(i32(index), i32(tack.vec3(*self.cells)) - 1)
        return i + j * self.row + k * self.layer, index - f32(low)

    @tack.func
    def corners_at(self, first: int) -> tuple[Any, Any]:
        """The codes at a cell's lower and upper x."""
        own: Any = [codes[first] for codes in (self.codes, *self.shifted)]
        if self.codes.dtype == f32:
            return own, [codes[first + 1] for codes in (self.codes, *self.shifted)]
        return f32(own & 0xFFFF), f32(own >> 16 & 0xFFFF)

    @tack.func
    def _cell_at(self, position: Any) -> tuple[Any, Any, Any]:
        """The codes at a cell's lower and upper x, and the place of the position in it."""
        first, share = self.locate(position)
        left, right = self.corners_at(first)
        return left, right, share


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

    @tack.func
    def walls(self, cell: Any) -> tuple[Any, Any]:
        lower = [self.axes[k].coordinates[cell[k]] for k in range(3)]
        return lower, [self.axes[k].coordinates[cell[k] + 1] for k in range(3)]

    @tack.func
    def share(self, position: Any, lower: Any, upper: Any) -> Any:
        return clamp((position - lower) / max(upper - lower, 1e-9), 0.0, 1.0)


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


def brick_of(
    grid: DataSet, box: tuple[Indices, Indices], levels: Array, encoding: Encoding
) -> Brick:
    nodes, (first, last) = grid.geometry.values, box
    source = levels.reshape(nodes.dims[::-1]), encoding, first, last
    if isinstance(nodes, UniformCoordinates):
        steps = np.array(nodes.steps, float)
        # Not by `origin`, which is rounded: two bricks must agree on where they meet.
        return Brick(*source, nodes.base + steps @ (first + nodes.first), steps * (last - first))
    axes = zip((nodes.x, nodes.y, nodes.z), first, last, strict=True)
    coordinates = [axis.numpy()[start : end + 1].astype(float) for axis, start, end in axes]
    lower, upper = np.array([(axis[0], axis[-1]) for axis in coordinates]).T
    return RectilinearBrick(coordinates, *source, lower, np.diag(upper - lower))


def source_of(grid: DataSet, box: tuple[Indices, Indices], levels: Array) -> Source:
    nodes = grid.geometry.values
    if isinstance(nodes, UniformCoordinates):
        widths = np.hypot.reduce(np.array(nodes.steps, float), axis=0)
        axes = [np.arange(count) * width for count, width in zip(nodes.dims, widths, strict=True)]
    else:
        axes = [axis.numpy().astype(float) for axis in (nodes.x, nodes.y, nodes.z)]
    return Source(levels.reshape(nodes.dims[::-1]), tuple(map(int, box[0])), axes)


def _padded(count: int) -> int:
    """An odd number of cache lines: with strides of 2ⁿ, a ray's samples would evict one another."""
    return (count + 15) // 16 * 16 | 16


@tack.func
def trilinear(left: Any, right: Any, share: Any) -> Any:
    a, b, c, d = left + (right - left) * share.x
    front, back = a + (b - a) * share.y, c + (d - c) * share.y
    return front + (back - front) * share.z


@tack.func
def table_step(code: float) -> Any:
    """The step of a transfer function that a code falls in."""
    return i32(clamp((code - FIRST_CODE) * (TABLE_STEPS / CODES), 0.0, TABLE_STEPS - 1.0))


@tack.func
def code_of(level: Any, octaves: float) -> Any:
    code = i32(clamp(scale_position(level, octaves) * CODES + (FIRST_CODE + 0.5), 1.0, 65535.0))
    return 0 if isnan(level) else code


@tack.func
def encoded(level: Any, encoding: Encoding) -> Any:
    """A level's code as a float, in either encoding."""
    return f32(level) if encoding.is_exact else f32(code_of(level, encoding.octaves))


@tack.kernel
def _encode(levels: Array, octaves: float, first: Any, brick: Brick) -> int:
    """Fill a brick's codes, and give the number of NaNs."""
    nans = 0
    for k, j, i in tack.ndindex(brick.cells.z + 1, brick.cells.y + 1, brick.cells.x + 1):
        x, y, z = first + tack.vec3(i, j, k)
        own, after = levels[z, y, x], levels[z, y, min(x + 1, levels.shape[2] - 1)]
        point = i + j * brick.row + k * brick.layer
        if brick.codes.dtype == f32:
            brick.codes[point] = own
        else:
            brick.codes[point] = code_of(own, octaves) | code_of(after, octaves) << 16
        nans += isnan(own)
    return nans
