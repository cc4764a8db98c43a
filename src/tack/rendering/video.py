"""Pictures as an MP4 file, in the form of H.264 that browsers and presentation programs play."""

from __future__ import annotations

import itertools
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from fractions import Fraction
from typing import Any

import numpy as np

from tack.extras import require
from tack.paths import user_path
from tack.rendering.image import Image
from tack.scratch import replacing

_ENCODER = {
    "crf": "16",
    # With no look-ahead and no threads that work on other frames, the encoder queues no picture.
    "tune": "zerolatency",
    # Players guess the colours of a video that has no tags, and they guess differently.
    "colorspace": "bt709",
    "color_primaries": "bt709",
    "color_trc": "iec61966-2-1",
    "color_range": "tv",
}

_LARGEST_SIDE = 16384
"""The encoder's limit."""

_INDEX_FIRST = {"movflags": "+faststart"}
"""A browser can then play the file while it loads."""


def write_mp4(path: str | os.PathLike[str], images: Iterator[Image], fps: float) -> None:
    """Replace a file with a video. If that fails, the old file is still there."""
    av = require("av", "video")
    rate = Fraction(fps).limit_denominator(1001)
    frames = (_frame(av, image) for image in images)
    with ExitStack() as cleanup:
        with _naming(path):
            draft, _ = cleanup.enter_context(replacing(user_path(path)))
            # The draft's path is absolute, so FFmpeg cannot take a name with a colon for a URL.
            video = av.open(str(draft), "w", "mp4", _INDEX_FIRST)
        cleanup.callback(_abandon, video)
        stream = video.add_stream("libx264", rate, dict(_ENCODER))
        # Errors from drawing a frame are not the file's, so they pass as they are.
        for number, frame in enumerate(itertools.chain(frames, [None])):
            if frame is not None:
                frame.pts = number
                if number == 0:
                    stream.width, stream.height = frame.width, frame.height
                    stream.pix_fmt = frame.format.name
            with _naming(path):
                for packet in stream.encode(frame):
                    packet.duration = 1
                    video.mux(packet)
        with _naming(path):
            video.close()
            cleanup.close()


def _frame(av: Any, image: Image) -> Any:
    """An image over white. 4:2:0 needs even sides, so an odd one repeats its last row or column."""
    pixels = image.numpy()
    height, width, _ = pixels.shape
    if max(height, width) > _LARGEST_SIDE:
        raise ValueError(
            f"an MP4 has at most {_LARGEST_SIDE:,} pixels each way, not {width} × {height}"
        )
    if pixels[..., 3].min() < 255:
        alpha = pixels[..., 3:].astype(np.uint16)
        pixels[..., :3] = 255 - ((255 - pixels[..., :3]) * alpha + 127) // 255
    if height % 2 or width % 2:
        pixels = np.pad(pixels, [(0, height % 2), (0, width % 2), (0, 0)], "edge")
    frame = av.VideoFrame.from_ndarray(pixels, "rgba")
    return frame.reformat(format="yuv420p", dst_colorspace="ITU709", dst_color_range="MPEG")


def _abandon(video: Any) -> None:
    """Close a video that may be unfinished, without hiding the error that stopped it."""
    with suppress(OSError):
        video.close()


@contextmanager
def _naming(path: str | os.PathLike[str]) -> Iterator[None]:
    """Errors name the user's file, and not its draft."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
