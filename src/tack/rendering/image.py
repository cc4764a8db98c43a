"""A finished picture."""

from __future__ import annotations

import io
import os
from functools import cached_property
from typing import Any

import numpy as np
import numpy.typing as npt

from tack.arrays.array import Array
from tack.extras import require
from tack.rendering.files import suffix_of, write_whole
from tack.rendering.png import encode_png
from tack.rendering.types import Pixels


class Image:
    """A picture, as `render` returns it or made from your own pixels.

    It shows itself in a notebook, and `np.asarray` gives its pixels.

    Args:
        pixels: Red, green, blue and perhaps alpha, with the top row first: a NumPy or Tack array of
            the shape `(height, width, 3)` or `(height, width, 4)`, or a 2-D Tack array of such
            vectors. Integers run from 0 to 255. Floats run from 0 to 1 and are clipped, with NaN as
            0. They are copied.

    Raises:
        ValueError: The shape is none of these, or an integer is out of range.

    Examples:
        >>> red = tack.rendering.Image(np.full((30, 40, 3), (1.0, 0.0, 0.0)))
        >>> red.numpy()[0, 0].tolist()
        [255, 0, 0, 255]
        >>> tack.rendering.Image(np.hstack([red, red]))
        <Image of 80 × 30 pixels>
    """

    def __init__(self, pixels: npt.ArrayLike) -> None:
        self._pixels = _as_rgba(np.asarray(pixels))
        self._depth: Array | None = None
        self._unit = 1.0

    def numpy(self) -> npt.NDArray[np.uint8]:
        """A copy of the pixels, as `(height, width, 4)` bytes of RGBA with the top row first."""
        return self._pixels.copy()

    @cached_property
    def depth(self) -> npt.NDArray[np.floating]:
        """How far ahead of the camera each pixel's first surface is, as `(height, width)` floats.

        It is measured along the line of sight, in the data's units, and is infinite where there is
        no surface. Translucent surfaces count, and volumes do not. It is f32, or f64 for a scene
        whose size is over 1e30 or under 1e-30.
        """
        depth = np.full(self._pixels.shape[:2], np.inf, "f4" if 1e-30 < self._unit < 1e30 else "f8")
        if self._depth is not None:
            depth[:, : self._depth.shape[1]] = self._depth.numpy()
        depth *= self._unit
        return depth

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the picture to a file.

        Args:
            path: It ends in `.png`, `.jpg` or `.jpeg`. In JPEG, a transparent background is white.

        Raises:
            ValueError: The suffix is none of these.
            OSError: The file could not be written. An old file is then still whole.
        """
        encode = encode_png if suffix_of(path) == ".png" else _encode_jpeg
        write_whole(path, encode(self._pixels))

    def __array__(
        self, dtype: npt.DTypeLike | None = None, copy: bool | None = None
    ) -> npt.NDArray[Any]:
        return np.asarray(self.numpy(), dtype)

    def __repr__(self) -> str:
        height, width, _ = self._pixels.shape
        return f"<Image of {width} × {height} pixels>"

    def _repr_png_(self) -> bytes:
        return encode_png(self._pixels)


def rendered(pixels: Pixels, depth: Array, unit: float) -> Image:
    """An image with depths in multiples of `unit`, which may lack the colour bars' columns."""
    image = Image.__new__(Image)
    image._pixels, image._depth, image._unit = pixels, depth, unit
    return image


def on_white(pixels: Pixels) -> Any:
    """Pillow's image of the pixels over white, for a format that has no transparency."""
    image = require("PIL.Image", "vis")
    picture = image.fromarray(pixels)
    return image.alpha_composite(image.new("RGBA", picture.size, "white"), picture).convert("RGB")


def _encode_jpeg(pixels: Pixels) -> bytes:
    file = io.BytesIO()
    # Colour at full resolution keeps thin lines and text sharp.
    on_white(pixels).save(file, "JPEG", quality=95, subsampling=0)
    return file.getvalue()


def _as_rgba(given: npt.NDArray[Any]) -> Pixels:
    if given.ndim != 3 or given.shape[2] not in (3, 4) or not given.size:
        raise ValueError(f"pixels must have the shape (height, width, 3 or 4), not {given.shape}")
    if given.dtype.kind == "f":
        given = np.rint(np.nan_to_num(given).clip(0, 1) * 255)
    elif given.dtype.kind not in "iu" or given.min() < 0 or given.max() > 255:
        raise ValueError("pixels must be floats from 0 to 1, or whole numbers from 0 to 255")
    pixels = np.full((*given.shape[:2], 4), 255, np.uint8)
    pixels[..., : given.shape[2]] = given
    return pixels
