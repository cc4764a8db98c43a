"""A sequence of pictures as a GIF file, or as numbered ones."""

from __future__ import annotations

import io
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from tack.extras import require
from tack.rendering.files import STILLS, suffix_of, write_whole
from tack.rendering.image import Image
from tack.rendering.options import within

SUFFIXES = (".gif", *STILLS)

FASTEST = 50
"""Frames in a second. Viewers slow down a GIF that asks for more."""


def save_animation(
    path: str | os.PathLike[str], images: Iterable[Image], *, fps: float = 20
) -> list[Path]:
    """Write a GIF that loops, or for `name.png` the frames `name-0000.png` and so on.

    The images are taken one at a time, so they may come from a generator. Gives the files written.

    Args:
        fps: A GIF's frames in a second, from 0.01 to 50.
    """
    suffix, delay = suffix_of(path, SUFFIXES), 1000 / within("fps", fps, 0.01, FASTEST)
    frames, target = _checked(images), Path(path)
    if suffix == ".gif":
        write_whole(path, _gif(frames, round(delay, -1)))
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
        first = first or image
        if image._pixels.shape != first._pixels.shape:
            raise ValueError(
                f"frames must have one size: the first is {first}, and {number} {image}"
            )
        yield image
    if first is None:
        raise ValueError("an animation needs at least one image")


def _gif(images: Iterator[Image], delay: float) -> bytes:
    file, frames = io.BytesIO(), map(_with_palette, images)
    next(frames).save(file, "GIF", save_all=True, append_images=frames, duration=delay, loop=0)
    return file.getvalue()


def _with_palette(image: Image) -> Any:
    """In the 256 colours that suit it best, dithered so that gradients show no bands."""
    picture, methods = image._on_white(), require("PIL.Image", "vis").Quantize
    return picture.quantize(palette=picture.quantize(method=methods.MAXCOVERAGE))
