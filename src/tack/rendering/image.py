"""A finished picture."""

from __future__ import annotations

import io
import os
import zlib
from functools import cached_property
from typing import Any

import numpy as np
import numpy.typing as npt

import tack
from tack.extras import require
from tack.rendering.files import suffix_of, write_whole


class Image:
    """What `render` returns. It shows itself in a notebook."""

    def __init__(self, pixels: npt.NDArray[np.uint8], depth: tack.Array) -> None:
        self._pixels, self._depth = pixels, depth

    def numpy(self) -> npt.NDArray[np.uint8]:
        """A copy of the pixels, as `(height, width, 4)` bytes of RGBA with the top row first."""
        return self._pixels.copy()

    @cached_property
    def depth(self) -> npt.NDArray[np.float32]:
        """How far ahead of the camera each pixel's first surface is, as `(height, width)` floats.

        It is measured along the line of sight, and is infinite where there is no surface.
        """
        return self._depth.numpy()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a PNG or JPEG file, by its suffix. If that fails, the old file is still there."""
        write_whole(path, self._repr_png_() if suffix_of(path) == ".png" else self._jpeg())

    def __array__(
        self, dtype: npt.DTypeLike | None = None, copy: bool | None = None
    ) -> npt.NDArray[Any]:
        return np.asarray(self.numpy(), dtype)

    def __repr__(self) -> str:
        height, width, _ = self._pixels.shape
        return f"<Image of {width} × {height} pixels>"

    def _repr_png_(self) -> bytes:
        file, picture = io.BytesIO(), require("PIL.Image", "vis").fromarray(self._pixels)
        # On shaded pictures, run lengths are both quicker and smaller than zlib's quick levels.
        (picture.convert("RGB") if self._is_opaque() else picture).save(
            file, "PNG", compress_type=zlib.Z_RLE
        )
        return file.getvalue()

    def _jpeg(self) -> bytes:
        file = io.BytesIO()
        # Colour at full resolution keeps thin lines and letters sharp.
        self._on_white().save(file, "JPEG", quality=95, subsampling=0)
        return file.getvalue()

    def _is_opaque(self) -> bool:
        return bool(self._pixels[..., 3].min() == 255)

    def _on_white(self) -> Any:
        """As Pillow's image, for a format that has no transparency."""
        image = require("PIL.Image", "vis")
        picture = image.fromarray(self._pixels)
        return image.alpha_composite(image.new("RGBA", picture.size, "white"), picture).convert(
            "RGB"
        )
