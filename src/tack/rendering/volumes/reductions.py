"""A brick as a ray sees it in a projection: the maximum or the integral between two depths.

A stretch gives a *partial result*, which is listed as a fragment is, with its value's bits and
whether it met data in place of a colour and an opacity.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import tack
from tack.lang.types import f32, i32
from tack.math import clamp, floor, sqrt
from tack.rendering.raster.fragments import FragmentLists, collect, pixel_word
from tack.rendering.raster.framebuffer import Framebuffer
from tack.rendering.samples import Band, from_bits
from tack.rendering.view import View
from tack.rendering.volumes.bricks import trilinear
from tack.rendering.volumes.marching import passes_through
from tack.rendering.volumes.media import MAX_STEPS, Medium, MeshMedium

if TYPE_CHECKING:
    from tack.rendering.volumes.projections import Projection

_GAUSS = tack.constant(0.5 - 0.5 / math.sqrt(3))
"""Two points, this far from the ends of an interval, integrate a cubic exactly."""

_ROUNDING = tack.constant(1e-6)

_GAP_SAMPLES = tack.constant(8)
"""The samples in a cell that has data at only some of its corners."""


class _GridReduction(Medium):
    """Walks from cell to cell. In each, the field along a ray is a cubic, which is taken exactly.

    So no peak and no thin layer is missed, and it does not matter where bricks meet.
    """

    is_maximum: bool

    @tack.func
    def fragment(self, pixel: int, samples: int, nearness: Any, found: Any, _: float) -> Any:
        return _partial_result(pixel, samples, nearness.y, found)

    @tack.func
    def integrate(
        self, pixel: int, ray: Any, start: float, end: float, stretch: float, jitter: float
    ) -> tuple[Any, Any]:
        brick, direction, cells = self.brick, ray[1], i32(tack.vec3(*self.brick.cells))
        if self.is_maximum:
            # Rounding must not cut off a thin cell at the brick's wall, where peaks often are.
            start, end = start * (1 - _ROUNDING), end * (1 + _ROUNDING)
        # Depths that count from the start tell thinner cells apart.
        origin, z, last = ray[0] + direction * start, f32(0), end - start
        cell = clamp(i32(floor(clamp(brick.indices(origin), 0.0, f32(cells)))), 0, cells - 1)
        is_rising, inverse = direction >= 0, 1.0 / direction
        value, has_data, is_inside = f32(0), False, True
        entered: Any = [False, False, False]
        while is_inside:
            lower, upper = brick.walls(cell)
            exits = (tack.select(is_rising, upper, lower) - origin) * inverse
            is_outermost = tack.select(is_rising, cell == cells - 1, cell == 0)
            exits = tack.select(is_outermost | (direction == 0), math.inf, exits)
            after = clamp(exits.min(), z, last)
            is_inside = exits.min() < last
            leaves = (exits == exits.min()) & is_inside
            left, right = brick.corners_at(cell.x + cell.y * brick.row + cell.z * brick.layer)
            if not self.is_maximum or max(left, right).max() > value:
                near, far = (brick.share(origin + direction * t, lower, upper) for t in (z, after))
                # The ray is exactly on a wall that it crosses, however thin the cell.
                near = tack.select(entered, f32(~is_rising), near)
                far = tack.select(leaves, f32(is_rising), far)
                own, is_known = self._in_cell(left, right, near, far)
                value = max(value, own) if self.is_maximum else value + own * (after - z) * stretch
                has_data = has_data or is_known
            cell += tack.select(leaves, tack.select(is_rising, 1, -1), 0)
            z, entered = after, leaves
        return tack.vec3(value, f32(has_data), 0.0), f32(1)

    @tack.func
    def _in_cell(self, left: Any, right: Any, near: Any, far: Any) -> tuple[Any, Any]:
        """The maximum or the mean between two places in a cell, and whether there is data."""
        brick, along = self.brick, far - near
        value, has_data = f32(0), True
        if brick.has_gaps and not all(brick.is_known(left) & brick.is_known(right)):
            has_data = False
            for k in range(_GAP_SAMPLES):
                share = near + along * ((f32(k) + 0.5) * (1 / _GAP_SAMPLES))
                own, known = brick.partial_blend(left, right, share)
                if known >= 0.5:
                    value = max(value, own) if self.is_maximum else value + own / _GAP_SAMPLES
                    has_data = True
        elif self.is_maximum:
            a, b, c, d = (trilinear(left, right, near + along * (k / 3)) for k in range(4))
            value = _peak(a, b, c, d)
        else:
            a, b = (trilinear(left, right, near + along * t) for t in (_GAUSS, 1 - _GAUSS))
            value = (a + b) * 0.5
        return value, has_data


class _MeshReduction(MeshMedium):
    """Takes the steps that light takes through a mesh, and for a maximum their ends too."""

    is_maximum: bool

    @tack.func
    def fragment(self, pixel: int, samples: int, nearness: Any, found: Any, _: float) -> Any:
        return _partial_result(pixel, samples, nearness.y, found)

    @tack.func
    def _gather(
        self, ray: Any, start: float, end: float, steps: Any, ends: Any, found: Any, clear: float
    ) -> tuple[Any, Any]:
        stride, stretch, _ = steps
        value, first, before, count = found.x, floor(start / stride), start, 0
        if self.is_maximum:
            value = max(value, self._code(ray, start, ends))
        while before < end and count < MAX_STEPS:
            count += 1
            after = clamp((first + f32(count)) * stride, before, end)
            if self.is_maximum:
                value = max(value, self._code(ray, after, ends))
            else:
                value += self._code(ray, (before + after) * 0.5, ends) * (after - before) * stretch
            before = after
        return tack.vec3(value, 1.0, 0.0), clear

    @tack.func
    def _code(self, ray: Any, z: float, ends: Any) -> Any:
        """The correction near a face must make no peak that the brick and the faces lack."""
        (code, known), at_faces = self.brick.partial_code(ray[0] + ray[1] * z), ends[1]
        corrected = self._corrected(z, ends, code, known)
        return clamp(corrected, min(code, at_faces.min()), max(code, at_faces.max()))


class _GridMaximum(_GridReduction):
    is_maximum = True


class _GridIntegral(_GridReduction):
    is_maximum = False


class _MeshMaximum(_MeshReduction):
    is_maximum = True


class _MeshIntegral(_MeshReduction):
    is_maximum = False


def _reduction_of(
    crossings: FragmentLists | None, view: View, projection: Projection, index: int
) -> Medium:
    """One of a projection's bricks. If the projection is resampled, it has `crossings`."""
    placed, is_maximum = (view, projection, index, 0.0, 0.0), projection.is_maximum
    if crossings is None:
        return (_GridMaximum if is_maximum else _GridIntegral)(*placed)
    return (_MeshMaximum if is_maximum else _MeshIntegral)(crossings, *placed)


def partial_results(
    band: Band,
    view: View,
    frame: Framebuffer,
    projection: Projection,
    crossings: FragmentLists | None,
) -> FragmentLists:
    """Those of all bricks, on the frame's device. All ranks that share the data make this call."""
    device = frame.nearness.device
    media = (
        _reduction_of(crossings and crossings.to_device(brick.codes.device), view, projection, k)
        for k, brick in enumerate(projection.bricks)
    )
    passes = passes_through(band, view, frame, FragmentLists.sorted(band, [], device), media)
    return FragmentLists.sorted(band, collect(band, passes, projection.comm, device), device)


@tack.func
def reduced(partials: FragmentLists, pixel: int, is_maximum: bool) -> tuple[Any, Any, Any]:
    """Each sample's value, whether its ray met data, and the nearness where the data ends."""
    values, has_data, nearness = tack.vec4(f32(0)), tack.vec4(i32(0)), f32(0)
    for f in range(*partials.of(pixel)):
        where, _, bits, met_data = partials.fragments[f]
        if met_data != 0:
            samples: Any = from_bits(where)
            own = tack.select(samples != 0, tack.bitcast(bits, f32), 0.0)
            values = max(values, own) if is_maximum else values + own
            has_data, nearness = has_data | samples, partials.nearness(f)
    return values, has_data != 0, nearness


@tack.func
def _partial_result(pixel: int, samples: int, nearness: float, found: Any) -> Any:
    near, value = (tack.bitcast(f32(x), i32) for x in (nearness, found.x))
    return [pixel_word(pixel) | samples, near, value, i32(found.y)]


@tack.func
def _peak(a: float, b: float, c: float, d: float) -> Any:
    """The maximum of the cubic that has these values at 0, 1, 2 and 3, between 0 and 3."""
    cubic = (d - a + 3 * (b - c)) * (1 / 6)
    square = (a - b + (c - b)) * 0.5 - 3 * cubic
    slope = b - a - square - cubic
    # The root of the derivative at which it falls, in the form that does not cancel.
    root = sqrt(max(square * square - 3 * cubic * slope, 0.0))
    over, under = (slope, root - square) if square <= 0 else (root + square, -3 * cubic)
    t = clamp(over / under, 0.0, 3.0) if under != 0 else 0.0
    return max(a, d, a + t * (slope + t * (square + t * cubic)))
