"""Line integral convolution (Cabral and Leedom, 1993) on surfaces, in the picture's own pixels.

The vectors are projected onto the surface and then onto the screen. Noise is averaged along their
streamlines, which end at the surface's silhouettes. A second pass over the sharpened result makes
the streaks clean.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import tack
from tack.arrays.array import Array
from tack.arrays.computed import AnyArray
from tack.dataset.arguments.fields import in_space
from tack.lang.types import f32, i32
from tack.math import clamp, copysign, floor, mix
from tack.random import seed, uniform
from tack.rendering.packing import pack, unit, unpack
from tack.rendering.primitives.triangles import TrianglesInView
from tack.rendering.raster.nearest import nearest_values
from tack.rendering.view import View

_GRAIN = 1.5
"""The width of a grain of noise, in pixels of a picture of the default size."""

_STEPS = tack.constant(12)
"""A streamline takes this many steps each way, each a grain long."""

_JUMP = tack.constant(8.0)
"""A step that changes the depth by more than so many of its lengths has left the surface."""

_DARKEN, _LIGHTEN = tack.constant(0.42), tack.constant(0.3)
"""How far the streaks go from the surface's colour, towards black and towards white."""


def component_of(values: AnyArray, axis: int) -> Array:
    out = tack.empty(len(values), f32, device=values.device)
    _take_component(values, axis, out)
    return out


def with_streaks(
    view: View, surface: Sequence[TrianglesInView], device: tack.Device, comm: Any
) -> list[TrianglesInView]:
    """An actor's triangles, with streaks along their `flow`. All ranks make this call."""
    shape, grain = (view.height, view.width), max(_GRAIN * view.line_scale, 1.0)
    blank = tack.zeros(shape, tack.vec2(), device=device)
    flow = _ScreenFlow(view, *nearest_values(view, map(_Directions, surface), blank, comm), grain)
    texture, scratch = (tack.empty(shape, f32, device=device) for _ in range(2))
    _fill_with_noise(grain, texture)
    _convolve(flow, texture, _STEPS, scratch)
    _sharpen(flow, scratch, texture)
    _convolve(flow, texture, _STEPS // 2, scratch)
    return [_Streaked(each, scratch.to_device(each.eye_points.device)) for each in surface]


class _Streaked(TrianglesInView):
    """Triangles whose colours are lighter or darker where the picture's `streaks` say."""

    def __init__(self, plain: TrianglesInView, streaks: Array) -> None:
        vars(self).update(vars(plain))
        self.streaks = streaks

    @tack.func
    def color(self, t: int, weights: Any, position: Any) -> Any:
        streak = clamp(self.streaks[_pixel_at(self.streaks, position)], -1.0, 1.0)
        color = unpack(self.paint.at(t, weights))
        return pack(
            mix(color, 1.0, streak * _LIGHTEN) if streak > 0 else color * (1 + streak * _DARKEN)
        )


@tack.device_class
class _Directions:
    def __init__(self, primitives: TrianglesInView) -> None:
        self.primitives = primitives

    @tack.func
    def value(self, i: int, position: Any) -> Any:
        """The direction on the screen of the vector's part along the surface, or zero."""
        view, (t, weights, face) = self.primitives.view, self.primitives.intersect(i, position)
        vector = view.rotated([each[t].dot(weights) for each in self.primitives.flow])
        vector *= 1.0 / abs(vector).max()
        along, (_, ray) = vector - face * vector.dot(face), view.ray(position)
        seen = tack.vec2(along.x - ray.x * along.z, along.y - ray.y * along.z)
        return unit(seen) if seen.norm_sqr() > 1e-10 else tack.vec2(0.0)


@tack.device_class
class _ScreenFlow:
    def __init__(self, view: View, nearness: Array, directions: Array, grain: float) -> None:
        self.view, self.nearness, self.directions, self.grain = view, nearness, directions, grain

    @tack.func
    def step(self, position: Any, heading: Any) -> tuple[Any, Any]:
        """A step by the midpoint rule, and its direction, which is zero where the line ends."""
        middle = self.directions[_pixel_at(self.nearness, position + heading * (self.grain / 2))]
        end = position + middle * copysign(self.grain, middle.dot(heading))
        z = self.view.depth(self.nearness[_pixel_at(self.nearness, position)])
        rise = self.view.depth(self.nearness[_pixel_at(self.nearness, end)]) - z
        is_joined = abs(rise) < _JUMP * self.grain * self.view.pixel_width(z)
        is_inside = 0 <= end.x < self.view.width and 0 <= end.y < self.view.height
        return end, (end - position) * (f32(is_joined and is_inside) / self.grain)


@tack.func
def _pixel_at(picture: Array, position: Any) -> tuple[Any, Any]:
    x, y = i32(floor(position))
    return clamp(y, 0, picture.shape[0] - 1), clamp(x, 0, picture.shape[1] - 1)


@tack.func
def _bilinear(texture: Array, position: Any) -> Any:
    u, v = position - 0.5 - floor(position - 0.5)
    a, b, c, d = (
        texture[_pixel_at(texture, position + tack.vec2(x, y))]
        for y, x in ((-0.5, -0.5), (-0.5, 0.5), (0.5, -0.5), (0.5, 0.5))
    )
    return mix(mix(a, b, u), mix(c, d, u), v)


@tack.kernel(lanes=1)
def _take_component(values: AnyArray, axis: int, out: Array) -> None:
    for i in range(len(out)):
        out[i] = in_space(values[i])[axis]


@tack.kernel(lanes=1)
def _fill_with_noise(grain: float, texture: Array) -> None:
    for y, x in tack.ndindex(*texture.shape):
        number, _ = uniform(seed(int(f32(x) / grain), int(f32(y) / grain)))
        texture[y, x] = 1.0 if number < 0.5 else -1.0


@tack.kernel(lanes=1)
def _convolve(flow: _ScreenFlow, texture: Array, steps: int, out: Array) -> None:
    """The texture's weighted mean along each pixel's streamline. Still places have no streaks."""
    for y, x in tack.ndindex(*out.shape):
        total, weight = texture[y, x], f32(1)
        for side in range(2):
            position = f32(tack.vec2(x, y)) + 0.5
            heading, k = flow.directions[y, x] * f32(1 - 2 * side), 0
            while k < steps and any(heading != 0):
                position, heading = flow.step(position, heading)
                k += 1
                share = (1.0 - f32(k) / f32(steps + 1)) * f32(any(heading != 0))
                total, weight = total + share * _bilinear(texture, position), weight + share
        out[y, x] = total / weight if any(flow.directions[y, x] != 0) else 0.0


@tack.kernel(lanes=1)
def _sharpen(flow: _ScreenFlow, texture: Array, out: Array) -> None:
    """Raise the contrast across the streaks, which averaging has taken."""
    for y, x in tack.ndindex(*out.shape):
        position, (u, v) = f32(tack.vec2(x, y)) + 0.5, flow.directions[y, x]
        across = tack.vec2(-v, u) * (1.5 * flow.grain)
        beside = _bilinear(texture, position + across) + _bilinear(texture, position - across)
        out[y, x] = clamp(5.0 * (texture[y, x] - 0.3 * beside), -1.2, 1.2)
