"""Makes each pixel from its translucent layers, its lit samples and the background."""

from __future__ import annotations

import math
from typing import Any

import tack
from tack.arrays.array import Array
from tack.lang.types import f32, u32
from tack.math import clamp
from tack.rendering.packing import unpack, unpack_normal
from tack.rendering.raster.fragments import FragmentLists
from tack.rendering.raster.framebuffer import Framebuffer
from tack.rendering.raster.lighting import lit
from tack.rendering.samples import SAMPLES, TILE_PIXELS, Band
from tack.rendering.view import View

_SAME_SURFACE = tack.constant(16.0)
"""Samples within this many pixel widths behind a pixel's nearest one share in its depth."""


@tack.kernel
def resolve(
    band: Band,
    view: View,
    frame: Framebuffer,
    layers: FragmentLists,
    light: Array,
    background: Any,
    pixels: Array,
    depth: Array,
) -> None:
    """Write RGBA bytes and eye depths. `light` is what shadows leave each sample, or is empty."""
    for row, column, pixel in band:
        tile, corner, in_tile = band.locate(row, column, pixel)
        color, transmittance, front = _blend(layers, tile * TILE_PIXELS + pixel)
        nearness = frame.nearest(tile, pixel)
        if nearness.max() > 0:
            for k in range(SAMPLES):
                sample = tile, k, pixel
                shade = light[sample] if len(light) else tack.vec2(1.0)
                paint, normal = unpack(frame.paints[sample]), unpack_normal(frame.normals[sample])
                color += lit(paint, normal, *shade) * (transmittance[k] if nearness[k] > 0 else 0.0)
            transmittance = tack.select(nearness > 0, 0.0, transmittance)
            front = max(front, _front_nearness(nearness, view))
        behind = transmittance.sum() * background.w
        alpha = 1.0 - transmittance.sum() + behind
        color = (color + tack.vec3(background.x, background.y, background.z) * behind) / alpha
        x, y = corner + in_tile
        if x < view.width and y < view.height:
            r, g, b, a = u32(clamp(tack.vec4(*color, alpha), 0.0, 1.0) * 255 + 0.5)
            pixels[y, x] = r | g << 8 | b << 16 | a << 24
            depth[y, x] = view.depth(front) if front > 0 else math.inf


@tack.func
def _blend(layers: FragmentLists, pixel: int) -> tuple[Any, Any, Any]:
    """A pixel's fragments, blended from front to back.

    Gives their colour, how much each sample lets through, and the first surface's nearness.
    """
    color, transmittance, front = tack.vec3(0.0), tack.vec(SAMPLES)(1 / SAMPLES), f32(0)
    for f in range(*layers.of(pixel)):
        own, opacity = layers.color_and_opacity(f)
        color += own * transmittance.dot(opacity)
        transmittance *= 1.0 - opacity
        front = max(front, layers.nearness(f) if layers.is_surface(f) else 0.0)
        if transmittance.max() < 1e-5:
            break
    return color, transmittance, front


@tack.func
def _front_nearness(nearness: Any, view: View) -> Any:
    """The front surface's mean nearness, which is the centre's if the surface fills the pixel."""
    z = view.depth(nearness.max())
    limit = min(view.nearness(z + _SAME_SURFACE * view.pixel_width(z)), nearness.max())
    front = (nearness >= limit) & (nearness > 0)
    return tack.select(front, nearness, 0.0).sum() / front.sum()
