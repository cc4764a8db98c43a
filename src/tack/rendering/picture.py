"""`render`: from a dataset to a picture."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

import tack
from tack.dataset import Constant, DataSet, Field, merge_pieces
from tack.dataset.core.lifting import AnyDataSet
from tack.dataset.core.operands import field_with_basis
from tack.lang.types import u32
from tack.rendering.camera import Camera, close_fit
from tack.rendering.colorbar import ColorBar
from tack.rendering.extent import Extent
from tack.rendering.framebuffer import bands
from tack.rendering.image import Image
from tack.rendering.normals import point_normals
from tack.rendering.paint import CellPaint, FixedPaint, PointPaint, color_scale, parse_color
from tack.rendering.projection import project
from tack.rendering.rasterizer import draw
from tack.rendering.shading import SurfaceShader
from tack.rendering.surface import Surface, drawable, surface_of
from tack.rendering.view import LARGEST_SIDE, View

_PLAIN = (0.42, 0.64, 0.88)
_BACKGROUND = (1.0, 1.0, 1.0)


def render(
    data: AnyDataSet,
    *,
    color: str | Field | Sequence[float] | None = None,
    cmap: Any = "viridis",
    clim: tuple[float, float] | None = None,
    size: tuple[int, int] = (1024, 768),
    camera: Camera | None = None,
) -> Image:
    """A lit picture of a dataset. A volume is drawn by its outside.

    Args:
        color: A field or its name, which gets a colour bar, or one colour such as `"orange"`,
            `"#ffa500"` or `(1.0, 0.65, 0.0)`. A vector field is shown by its magnitude.
        cmap: A matplotlib colour map or its name.
        clim: The values at the ends of the colour map. By default, the field's range.
        size: The width and height in pixels, each at most 16,384.
        camera: By default, one that fills the picture with the data.

    >>> import tack.dataset as td
    >>> tack.rendering.render(td.contour(td.tangle(24), "tangle", 0), size=(320, 240))
    <Image of 320 × 240 pixels>
    """
    data = merge_pieces(data)
    size = _checked_size(size)
    if not isinstance(camera, Camera | None):
        raise TypeError(f"camera must be a Camera, not {type(camera).__name__}")
    surface, paint, bar = _painted(data, color, cmap, clim, size)
    extent = Extent(surface.positions)
    view = View(camera or close_fit(extent, size, bar.margin if bar else 0), size, extent)
    packed, depth = _draw_surface(surface, paint, view, data.device)
    pixels = packed.numpy().view(np.uint8).reshape(*packed.shape, 4)
    if bar:
        bar.draw(pixels)
    return Image(pixels, depth)


def _checked_size(size: Any) -> tuple[int, int]:
    try:
        width, height = map(operator.index, size)
    except (TypeError, ValueError):
        raise TypeError(f"size must be two whole numbers, width and height, not {size!r}") from None
    if not (1 <= width <= LARGEST_SIDE and 1 <= height <= LARGEST_SIDE):
        raise ValueError(
            f"size must be from 1 to {LARGEST_SIDE:,} pixels each way, not {width} × {height}"
        )
    return width, height


def _painted(
    data: DataSet, color: Any, cmap: Any, clim: Any, size: tuple[int, int]
) -> tuple[Surface, Any, ColorBar | None]:
    """The surface, what colours it, and its legend. A field's name goes before a colour's."""
    bare = DataSet(data.topology, data.geometry)
    if not isinstance(color, Field) and not (isinstance(color, str) and color in data.fields):
        try:
            paint = FixedPaint(_PLAIN if color is None else parse_color(color))
        except ValueError:
            if not isinstance(color, str) or color.startswith("#"):
                raise
        else:
            return surface_of(drawable(bare)), paint, None
    bare.fields["color"] = field = field_with_basis("render", data, color)
    scale, drawn = color_scale(field.values, cmap, clim), drawable(bare)
    surface, kind = (
        surface_of(drawn),
        CellPaint if isinstance(field.space, Constant) else PointPaint,
    )
    name = color if isinstance(color, str) else _name_of(field, data)
    title = f"{name} magnitude" if math.prod(field.values.dtype.shape) > 1 else name
    bar = ColorBar(scale, title.strip(), size) if ColorBar.fits(size) else None
    return surface, kind(surface.values(drawn.fields["color"]), scale), bar


def _name_of(field: Field, data: DataSet) -> str:
    return next((name for name, each in data.fields.items() if each is field), "")


def _draw_surface(
    surface: Surface, paint: Any, view: View, device: tack.Device
) -> tuple[tack.Array, tack.Array]:
    """Each pixel's RGBA bytes in one number, and its depth."""
    eyes, triangle_sets = project(view, surface.positions, surface.connectivity)
    normals = point_normals(surface.positions, surface.connectivity)
    shader = SurfaceShader(view, eyes, normals, surface.connectivity, paint)
    pixels = tack.empty((view.height, view.width), u32, device=device)
    depth = tack.empty((view.height, view.width), device=device)
    for frame in bands(view, device):
        for triangles in triangle_sets:
            draw(frame, triangles, shader)
        frame.resolve(view, _BACKGROUND, pixels, depth)
    return pixels, depth
