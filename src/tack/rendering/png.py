"""Encoding pixels as PNG. It uses zlib alone, so that a picture can be saved with no extra."""

from __future__ import annotations

import struct
import zlib

import numpy as np

from tack.rendering.types import Pixels

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_RGB, _RGBA = 2, 6
_UP_FILTER = 2


def encode_png(pixels: Pixels) -> bytes:
    """A PNG file, which has an alpha channel only if some pixel needs one."""
    height, width, _ = pixels.shape
    channels = 3 if pixels[..., 3].min() == 255 else 4
    # Each row is stored as the number of its filter, and its difference from the row above.
    rows = np.full((height, 1 + width * channels), _UP_FILTER, np.uint8)
    for channel in range(channels):
        values, stored = pixels[..., channel], rows[:, 1 + channel :: channels]
        stored[0], stored[1:] = values[0], values[1:] - values[:-1]
    # On shaded pictures, run lengths are both quicker and smaller than zlib's quick levels.
    compressor = zlib.compressobj(strategy=zlib.Z_RLE)
    data = compressor.compress(rows.data) + compressor.flush()
    header = struct.pack(">IIBB3x", width, height, 8, _RGB if channels == 3 else _RGBA)
    return _SIGNATURE + _chunk(b"IHDR", header) + _chunk(b"IDAT", data) + _chunk(b"IEND", b"")


def _chunk(kind: bytes, data: bytes) -> bytes:
    return len(data).to_bytes(4) + kind + data + zlib.crc32(kind + data).to_bytes(4)
