"""A sequence of pictures as a GIF or an MP4 file, or as numbered ones."""

from __future__ import annotations

import io
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from tack.extras import require
from tack.rendering.files import STILLS, suffix_of, write_whole
from tack.rendering.image import Image, on_white
from tack.rendering.options import within
from tack.rendering.video import write_mp4

SUFFIXES = (".gif", ".mp4", *STILLS)

MIN_FPS, MAX_FPS = 0.01, 1000

MAX_GIF_FPS = 50
"""Viewers slow down a GIF that asks for more frames in a second."""


def save_animation(
    path: str | os.PathLike[str], images: Iterable[Image], *, fps: float = 20
) -> list[Path]:
    """Write pictures as a GIF that loops, as an MP4 video, or as numbered frames.

    Args:
        path: A `.gif` file, or an `.mp4` file, which needs the `video` extra. Or `name.png` or
            `name.jpg`, for the frames `name-0000.png` and so on.
        images: Pictures of one size. They are taken one at a time, so a generator may draw them.
            In an MP4, an odd width or height grows by one pixel.
        fps: The frames in a second, from 0.01 to 1,000, or in a GIF to 50.

    Returns:
        The files that were written.

    Raises:
        ValueError: The suffix is unknown, there is no image, or the sizes differ.
        OSError: A file could not be written. An old file of that name is then still whole.
    """
    if isinstance(images, str | os.PathLike):
        raise TypeError("the path comes first: save_animation(path, images)")
    suffix = suffix_of(path, SUFFIXES)
    fps = within("fps", fps, MIN_FPS, MAX_GIF_FPS if suffix == ".gif" else MAX_FPS)
    frames, target = _checked(images), Path(path)
    if suffix == ".gif":
        write_whole(path, _gif(frames, round(1000 / fps, -1)))
        return [target]
    if suffix == ".mp4":
        write_mp4(path, frames, fps)
        return [target]
    written = []
    for number, image in enumerate(frames):
        written.append(target.with_stem(f"{target.stem}-{number:04}"))
        image.save(written[-1])
    return written


def _checked(images: Iterable[Image]) -> Iterator[Image]:
    first = None
    for number, image in enumerate(images):
        if not isinstance(image, Image):
            raise TypeError(f"frame {number} must be an Image, not {type(image).__name__}")
        first = first or repr(image)  # It gives the size, and keeps no pixels in memory.
        if repr(image) != first:
            raise ValueError(
                f"frames must have one size, but frame 0 is {first} and frame {number} {image}"
            )
        yield image
    if first is None:
        raise ValueError("an animation needs at least one image")


def _gif(images: Iterator[Image], delay: float) -> bytes:
    file, frames = io.BytesIO(), map(_with_palette, images)
    next(frames).save(file, "GIF", save_all=True, append_images=frames, duration=delay, loop=0)
    return file.getvalue()


def _with_palette(image: Image) -> Any:
    """A frame in its best 256 colours, dithered so that gradients show no bands."""
    picture, methods = on_white(image.numpy()), require("PIL.Image", "vis").Quantize
    frame = picture.quantize(palette=picture.quantize(255, methods.MAXCOVERAGE))
    # Pillow rounds colours to six bits, so the background would flicker without its own entry.
    pixels, palette = np.asarray(picture), frame.getpalette()[: 3 * 255]
    frame.putpalette([*palette, *pixels[0, 0].tolist()])
    is_background = (pixels == pixels[0, 0]).all(axis=2)
    frame.frombytes(np.where(is_background, len(palette) // 3, frame).astype(np.uint8).tobytes())
    return frame
