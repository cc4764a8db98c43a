"""A finished picture."""

from __future__ import annotations

import io
import math
import os
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import numpy.typing as npt

from tack.arrays.array import Array
from tack.extras import require
from tack.rendering.files import suffix_of, write_whole
from tack.rendering.options import positions
from tack.rendering.png import encode_png
from tack.rendering.types import Indices, Pixels
from tack.rendering.view import View

if TYPE_CHECKING:
    from tack.rendering.actors.actor import Actor


class Pick(NamedTuple):
    """What a pixel shows, as `Image.pick` gives it.

    Attributes:
        actor: The scene's actor.
        piece: The number of the dataset's piece among those of all ranks, or 0 if it is whole.
        cell: The cell's id in that piece.
        position: The place in the data's coordinates.
    """

    actor: Actor
    piece: int
    cell: int
    position: tuple[float, ...]


class Ids(NamedTuple):
    """Each pixel's actor and cell number, and each actor with the first numbers of its pieces."""

    numbers: Indices
    actors: Sequence[tuple[Actor, Sequence[int]]]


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
        self._view: View | None = None
        self._ids: Ids | None = None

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
        if self._depth is None or self._view is None:
            return np.full(self._pixels.shape[:2], np.inf, "f4")
        unit = self._view.reach
        depth = self._depth.numpy().astype("f4" if 1e-30 < unit < 1e30 else "f8", copy=False) * unit
        return np.asarray(self._view.padded(depth, self._size, np.inf))

    @property
    def actor_ids(self) -> npt.NDArray[np.int64]:
        """Each pixel's index in `Scene.actors`, or -1. The picture needs `ids=True`.

        The first surface, line or point counts, translucent or not. Volumes, outlines, edges and
        contour lines do not.
        """
        return self._ids_of_pixels[0]

    @property
    def piece_ids(self) -> npt.NDArray[np.int64]:
        """The number of the piece that each pixel shows, among those of all ranks, or -1."""
        return self._ids_of_pixels[1]

    @property
    def cell_ids(self) -> npt.NDArray[np.int64]:
        """The id of each pixel's cell, in the dataset or the piece that was added, or -1."""
        return self._ids_of_pixels[2]

    def pick(self, x: int, y: int) -> Pick | None:
        """Find what a pixel shows. The picture needs `ids=True`.

        Args:
            x: The pixel's column, from the left.
            y: Its row, from the top.

        Returns:
            The actor, the cell and the position, or None if the pixel shows no cell.

        Examples:
            >>> import tack.dataset as td
            >>> td.uniform_grid((3, 2)).render(size=(80, 40), ids=True).pick(60, 20).cell
            1
        """
        x, y, ids = math.floor(x), math.floor(y), self._ids_of_pixels
        if not (0 <= x < self._size[0] and 0 <= y < self._size[1]) or ids[0][y, x] < 0:
            return None
        assert self._view is not None and self._ids is not None
        actor, piece, cell = (int(each[y, x]) for each in ids)
        position = self._view.from_pixels((x + 0.5, y + 0.5), self.depth[y, x])
        return Pick(self._ids.actors[actor][0], piece, cell, tuple(position.tolist()))

    def to_pixels(self, points: npt.ArrayLike) -> npt.NDArray[np.float64]:
        """Find where points lie in the picture, whether or not something hides them.

        Args:
            points: Positions of the shape `(..., 3)`, or `(..., 2)` for z = 0.

        Returns:
            Each point's x from the picture's left edge and y from its top, in pixels, so that the
                first pixel's centre is `(0.5, 0.5)`. They are NaN behind the camera.

        Raises:
            ValueError: The points have another shape, or the image was not rendered.

        Examples:
            >>> import tack.dataset as td
            >>> td.uniform_grid((3, 3)).render(size=(80, 60)).to_pixels([1, 1, 0]).round().tolist()
            [40.0, 30.0]
        """
        if self._view is None:
            raise ValueError("an image of your own pixels has no camera")
        return self._view.to_pixels(positions("points", points))

    @property
    def _size(self) -> tuple[int, int]:
        return self._pixels.shape[1], self._pixels.shape[0]

    @cached_property
    def _ids_of_pixels(self) -> tuple[Indices, Indices, Indices]:
        if self._ids is None or self._view is None:
            raise ValueError("this picture has no ids: render it with ids=True")
        actors, cells = np.moveaxis(self._view.padded(self._ids.numbers, self._size, -1), -1, 0)
        pieces = np.full_like(cells, -1)
        for number, (_, starts) in enumerate(self._ids.actors):
            own = actors == number
            pieces[own] = np.searchsorted(starts, cells[own], "right") - 1
            cells[own] -= np.take(starts, pieces[own])
        return actors, pieces, cells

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


def rendered(pixels: Pixels, depth: Array, view: View, ids: Ids | None) -> Image:
    """An image whose depths and ids are those of a view, which may be only a part of it."""
    image = Image.__new__(Image)
    image._pixels, image._depth, image._view, image._ids = pixels, depth, view, ids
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
