"""The voxels that follow a header, or that lie in a file of their own."""

from __future__ import annotations

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tack.interop.host.ragged import HostArray
from tack.io.errors import BadFileError
from tack.io.formats.scans.recognition import is_gzipped, opened

_CHUNK = 1 << 22


def binary_values(file: Path, offset: int, dtype: np.dtype[Any], shape: Sequence[int]) -> HostArray:
    """An array at an offset, or with -1 at the file's end. It is mapped, or else decompressed."""
    size = math.prod(shape) * dtype.itemsize
    if not is_gzipped(file):
        length = file.stat().st_size
        offset = max(length - size, 0) if offset < 0 else offset
        check_enough(file, length - offset, size)
        return np.memmap(file, dtype, "r", offset, tuple(shape))
    content = bytearray()
    with opened(file) as stream:
        stream.seek(max(offset, 0))
        # Only at its end does gzip check the data.
        while chunk := stream.read(_CHUNK):
            content += chunk
            del content[slice(size, None) if offset >= 0 else slice(-size)]
    check_enough(file, len(content), size)
    return np.frombuffer(content, dtype).reshape(shape)


def check_enough(file: Path, found: int, needed: int, unit: str = "bytes") -> None:
    if found < needed:
        raise BadFileError(
            f"it is cut short: {file.name} has {max(found, 0):,} {unit} of voxels, "
            f"and the header needs {needed:,}"
        )
