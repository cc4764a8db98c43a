"""A brick as a ray sees it: the light that it gives, and lets through, between two depths.

Steps are counted from the camera, so the bricks of one volume take the samples that a single one
would. They are shorter where cells are thin, so that none is stepped over.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

import tack
from tack.lang.types import f32, i32
from tack.math import clamp, exp2, floor, mix
from tack.rendering.bounds import corners_of
from tack.rendering.packing import components, packed_colors
from tack.rendering.raster.fragments import FragmentLists, volume_fragment
from tack.rendering.types import Floats
from tack.rendering.view import NEAR, View
from tack.rendering.volumes.bricks import TABLE_STEPS, RectilinearBrick, table_step
from tack.rendering.volumes.crossings import crossing
from tack.rendering.volumes.shading import Shading
from tack.rendering.volumes.volume import Volume

MIN_TRANSMITTANCE = tack.constant(1 / 512)
"""A ray ends once only this much light would get through."""

_FAINT = tack.constant(1e-5)
"""A sample that gives less of a pixel's light is not worth lighting."""

_RUN = tack.constant(8)
"""How many steps are taken between tests for the end."""

_SHORTEST = tack.constant(1e-6)
"""The shortest step, as a fraction of its depth."""

_TRUST = tack.constant(8.0)
"""A brick's code counts in full where the points that have data weigh 1/8 or more."""

MAX_STEPS = tack.constant(1 << 14)
"""More steps than any ray takes, unless the camera is too far for f32 to tell them apart."""


def medium_of(
    crossings: FragmentLists | None, view: View, volume: Volume, index: int, *slabs: float
) -> Medium:
    """One of a volume's bricks. If the volume is resampled, it has `crossings`."""
    if crossings is not None:
        return MeshMedium(crossings, view, volume, index, *slabs)
    is_rectilinear = isinstance(volume.bricks[index], RectilinearBrick)
    return (_RectilinearMedium if is_rectilinear else Medium)(view, volume, index, *slabs)


@tack.device_class
class Medium:
    """A brick and its transfer function, with lengths in eye units.

    Attributes:
        axes: The matrix from the eye's axes to the brick's edges.
        first: The brick's first point along those edges, measured from the camera.
        lower, upper: The corners of the box that this brick draws.
        table: Each step's packed colour and the bits of its density, and then nothing, for NaN.
        slab, stagger: The thickness of slabs or 0, and their shift as a fraction of that.
    """

    def __init__(self, view: View, volume: Volume, index: int, slab: float, stagger: float) -> None:
        brick, self.empty_space = volume.bricks[index], volume.empty_space[index]
        lengths = np.hypot.reduce(brick.sides, axis=0)
        inverse = np.linalg.inv(brick.sides / lengths)
        first = inverse @ np.subtract(brick.origin, view.position) / view.reach
        self.axes = tuple(map(tuple, (inverse @ np.transpose(view.axes)).tolist()))
        cell, (below, above) = lengths / brick.cells / view.reach, brick.margins
        self.first: Any = tuple(first.tolist())
        self.lower: Any = tuple((first + cell * (0, 0, below)).tolist())
        self.upper: Any = tuple((first + cell * np.subtract(brick.cells, (0, 0, above))).tolist())
        self.cells_per_unit: Any = tuple((1 / cell).tolist())
        self.brick, self.step = brick, volume.step / view.reach
        self.least_step = volume.least_step / view.reach
        self.slab, self.stagger = slab, stagger
        self.shading = Shading(view, brick, volume.normals[index]) if volume.normals else None
        densities = (volume.densities * view.reach).clip(0, 1e30).astype(np.float32)
        table = np.c_[packed_colors(volume.colors), densities.view(np.int32)]
        self.table = tack.array(np.r_[table, [[0, 0]]], tack.vec2(i32), device=brick.codes.device)

    @tack.func
    def intersect(self, pixel: int, origin: Any, direction: Any) -> tuple[Any, Any, Any]:
        """The depths at which a ray enters and leaves, and the ray in the brick's cells."""
        origin, direction = (tack.mat3(*self.axes) @ each for each in (origin, direction))
        inverse_direction = 1.0 / tack.select(direction == 0, 1e-20, direction)
        a, b = (self.lower - origin) * inverse_direction, (self.upper - origin) * inverse_direction
        ray = (origin - self.first) * self.cells_per_unit, direction * self.cells_per_unit
        return max(min(a, b).max(), NEAR), max(a, b).min(), ray

    @tack.func
    def slab_end(self, z: float) -> Any:
        if self.slab == 0:
            return f32(math.inf)
        return (floor(z / self.slab + self.stagger + 1.01) - self.stagger) * self.slab

    @tack.func
    def integrate(
        self, pixel: int, ray: Any, start: float, end: float, stretch: float, jitter: float
    ) -> tuple[Any, Any]:
        """The light from between two depths, and the transmittance.

        A unit of depth is `stretch` long.
        """
        steps = self._stride(start, end, 1.0 / abs(ray[1]).max(), stretch), stretch, jitter
        return self._gather(ray, start, end, steps, None, tack.vec3(0.0), f32(1))

    @tack.func
    def fragment(
        self, pixel: int, samples: int, nearness: Any, light: Any, transmittance: float
    ) -> Any:
        """The fragment for what `integrate` gave, with the nearness of the stretch's two ends."""
        opacity = 1.0 - transmittance if transmittance > MIN_TRANSMITTANCE else 1.0
        color = light / (1023 * (1.0 - transmittance))
        return volume_fragment(pixel, samples, nearness.x, color, opacity)

    @tack.func
    def _stride(self, start: float, end: float, cell: float, stretch: float) -> Any:
        """The depth of a step between two depths, where a cell is `cell` deep.

        A short chord gets a run of steps. No step is shorter than f32 can tell.
        """
        fitted = max((end - start) / (_RUN - 1), self.least_step / stretch)
        shortest = max(end * _SHORTEST, (end - start) / (MAX_STEPS // 2))
        return min(max(min(fitted, cell), shortest), self.step / stretch)

    @tack.func
    def _code(self, ray: Any, z: float, ends: Any) -> Any:
        return self.brick.code(ray[0] + ray[1] * z)

    @tack.func
    def _skip_empty_space(self, ray: Any, z: float, start: float, end: float, stride: float) -> Any:
        """`z` after any whole steps in which there is nothing to see."""
        origin, direction = ray
        steps_per_cell = 1.0 / (abs(direction).max() * stride)
        while z < end:
            gap = self.empty_space.around(self.brick.indices(origin + direction * max(z, start)))
            after = z + floor(gap * steps_per_cell) * stride
            if not after > z:
                break
            z = after
        return z

    @tack.func
    def _gather(
        self,
        ray: Any,
        start: float,
        end: float,
        steps: Any,
        ends: Any,
        light: Any,
        transmittance: float,
    ) -> tuple[Any, Any]:
        """Add the light from between two depths. In a mesh, `ends` has the crossings around."""
        stride, stretch, jitter = steps
        z, count = (floor(start / stride - jitter) + jitter) * stride, 0
        entries = tack.local_array(i32, _RUN)
        while z < end and transmittance > MIN_TRANSMITTANCE and count < MAX_STEPS:
            if ends is None:
                z = self._skip_empty_space(ray, z, start, end, stride)
            else:
                # Near a crossing, there may be more to see than the brick has.
                (front, back), _, _, fade = ends
                if z > front + fade:
                    last = z + max(floor((min(back - fade, end) - z) / stride), 0.0) * stride
                    z = min(self._skip_empty_space(ray, z, start, last, stride), last)
            if z >= end:
                break
            # Kept apart, the loops are short enough for a processor to overlap their rounds.
            for k in range(_RUN):
                before, after = _step(z, k, stride, start, end)
                code = self._code(ray, (before + after) * 0.5, ends)
                entries[k] = table_step(code) if code > 0 else TABLE_STEPS
            for k in range(_RUN):
                before, after = _step(z, k, stride, start, end)
                color, density = self.table[entries[k]]
                depth = tack.bitcast(density, f32) * stretch * (after - before)
                left = transmittance * exp2(-min(depth, 12.0))
                glow = components(color)
                if self.shading is not None and transmittance - left > _FAINT:
                    position = ray[0] + ray[1] * ((before + after) * 0.5)
                    glow = self.shading.shaded(glow, self.brick, position, ray[1])
                light, transmittance = light + glow * (transmittance - left), left
            z, count = z + _RUN * stride, count + _RUN
        return light, transmittance


class _RectilinearMedium(Medium):
    """A brick of a rectilinear grid, in which each zone of cells of like widths has its own step.

    Attributes:
        zones: For each axis and cell, where its zone starts and ends, and the zone's least width,
            in cells of the mean size.
    """

    def __init__(self, view: View, volume: Volume, *args: Any) -> None:
        super().__init__(view, volume, *args)
        brick: Any = self.brick
        zones = (_zones(axis, volume.step) for axis in brick.coordinates)
        self.zones = tuple(tack.array(z, tack.vec3(), device=brick.codes.device) for z in zones)

    @tack.func
    def integrate(
        self, pixel: int, ray: Any, start: float, end: float, stretch: float, jitter: float
    ) -> tuple[Any, Any]:
        origin, direction = ray
        z, light, transmittance = start, tack.vec3(0.0), f32(1)
        while z < end and transmittance > MIN_TRANSMITTANCE:
            ahead, stop, cell = z + z * _SHORTEST, end, f32(math.inf)
            index = self.brick.indices(origin + direction * ahead)
            for k, zones in enumerate(self.zones):
                lower, upper, width = zones[i32(clamp(index[k], 0.0, f32(len(zones) - 1)))]
                if direction[k] != 0:
                    wall = upper if direction[k] > 0 else lower
                    stop = min(stop, (wall - origin[k]) / direction[k])
                    cell = min(cell, width / abs(direction[k]))
            stop = max(stop, ahead)
            steps = self._stride(z, stop, cell, stretch), stretch, jitter
            light, transmittance = self._gather(ray, z, stop, steps, None, light, transmittance)
            z = stop
        return light, transmittance


def _zones(axis: Floats, step: float) -> Any:
    """The rows of one axis's `zones`. Cells that steps cannot miss count as infinitely wide."""
    widths = abs(np.diff(axis))
    octaves = np.floor(np.log2((widths / step).clip(_SHORTEST, 0.5)))
    starts = np.flatnonzero(np.diff(octaves, prepend=1))
    zone = np.searchsorted(starts, np.arange(len(widths)), "right") - 1
    bounds = np.r_[-math.inf, abs(axis[starts[1:]] - axis[0]), math.inf]
    least = np.where(octaves < -1, np.minimum.reduceat(widths, starts)[zone] / 2, math.inf)
    return np.c_[bounds[zone], bounds[zone + 1], least] / widths.mean()


class MeshMedium(Medium):
    """A brick of a resampled mesh, and where each pixel's ray crosses the mesh's faces.

    A ray is inside where its entries and exits do not cancel. There the brick gives the field,
    corrected to match the faces at both ends. Where the brick has no data, the faces alone do.
    """

    def __init__(self, crossings: FragmentLists, view: View, volume: Volume, *args: Any) -> None:
        super().__init__(view, volume, *args)
        depths = (corners_of(volume.lower, volume.upper) - view.position) @ view.axes[2]
        self.crossings, self.is_clipped = crossings, bool(depths.min() <= NEAR * view.reach)

    @tack.func
    def intersect(self, pixel: int, origin: Any, direction: Any) -> tuple[Any, Any, Any]:
        enter, leave, ray = super().intersect(pixel, origin, direction)
        first, last = self.crossings.of(pixel)
        return enter, leave if first < last else enter, ray

    @tack.func
    def integrate(
        self, pixel: int, ray: Any, start: float, end: float, stretch: float, jitter: float
    ) -> tuple[Any, Any]:
        first, last = self.crossings.of(pixel)
        # The ray ends outside, so any exits too many are from solids in which it starts.
        winding = i32(0)
        for f in range(first, last if self.is_clipped else first):
            winding -= crossing(self.crossings, f)[2]
        front, front_code, _ = crossing(self.crossings, first)
        front, winding, k = f32(0), max(winding, 0), first
        light, transmittance = tack.vec3(0.0), f32(1)
        while k < last and front < end and transmittance > MIN_TRANSMITTANCE:
            back, back_code, turn = crossing(self.crossings, k)
            if winding != 0 and max(front, start) < min(back, end):
                ends = self._ends(ray, tack.vec2(front, back), tack.vec2(front_code, back_code))
                steps = self._stride(front, back, math.inf, stretch), stretch, jitter
                light, transmittance = self._gather(
                    ray, max(front, start), min(back, end), steps, ends, light, transmittance
                )
            front, front_code, winding, k = back, back_code, winding + turn, k + 1
        return light, transmittance

    @tack.func
    def _ends(self, ray: Any, depths: Any, codes: Any) -> tuple[Any, Any, Any, Any]:
        """Two crossings' depths and codes, the brick's errors there, and how far those reach."""
        origin, direction = ray
        errors = tack.vec2(f32(0))
        for k in range(2):
            code, known = self.brick.partial_code(origin + direction * depths[k])
            errors[k] = codes[k] - code if known > 1e-6 and depths[k] > 0 else 0.0
        return depths, codes, errors, min(1.0 / abs(direction).max(), depths.y - depths.x)

    @tack.func
    def _code(self, ray: Any, z: float, ends: Any) -> Any:
        return self._corrected(z, ends, *self.brick.partial_code(ray[0] + ray[1] * z))

    @tack.func
    def _corrected(self, z: float, ends: Any, code: float, known: float) -> Any:
        """The code at a depth, from the brick's partial code there."""
        depths, codes, errors, fade = ends
        corrected = code + errors.dot(max(1.0 - abs(depths - z) * (1.0 / fade), 0.0))
        between = mix(codes.x, codes.y, (z - depths.x) * (1.0 / (depths.y - depths.x)))
        code = mix(between, corrected, clamp(known * _TRUST, 0.0, 1.0))
        return code if self.brick.codes.dtype == f32 else max(code, 1.0)


@tack.func
def _step(z: float, k: int, stride: float, start: float, end: float) -> tuple[Any, Any]:
    """The stretch of step `k` from `z` on that lies between `start` and `end`."""
    before = z + f32(k) * stride
    return min(max(before, start), end), min(before + stride, end)
