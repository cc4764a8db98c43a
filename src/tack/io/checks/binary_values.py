"""Checking the header that comes before each binary array of a VTK XML file.

Uncompressed, it is one number: the size in bytes. Compressed, it has the number of blocks, their
size, the last one's size if that is less, and then what each was compressed to. VTK allocates
whatever these claim, which aborts the process if one is damaged.
"""

from __future__ import annotations

import base64
import mmap
from typing import Any, NamedTuple

import numpy as np

from tack.io.errors import BadFileError


class Encoding(NamedTuple):
    word: np.dtype[Any]
    is_base64: bool
    is_compressed: bool


def declared_size(content: mmap.mmap, start: int, encoding: Encoding, owner: str) -> int:
    """How many bytes the array at `start` says that it has, once they are decompressed."""
    try:
        if encoding.is_compressed:
            blocks, full, last = header_words(content, start, 3, encoding)
            size = (blocks - 1) * full + (last or full) if blocks else 0
            stored = sum(header_words(content, start, 3 + blocks, encoding)[3:])
            fits = last <= full
        else:
            [size] = [stored] = header_words(content, start, 1, encoding)
            fits = True
    except ValueError:
        fits = False
    if not fits:
        raise BadFileError(f"the header of {owner} is damaged")
    if stored > len(content) - start:
        raise BadFileError(f"it is cut short: {owner} needs {stored:,} bytes")
    return size


def header_words(content: mmap.mmap, start: int, count: int, encoding: Encoding) -> list[int]:
    size = count * encoding.word.itemsize
    if size > len(content):
        raise ValueError
    if encoding.is_base64:
        header = base64.b64decode(content[start : start + (size + 2) // 3 * 4])
    else:
        header = content[start : start + size]
    words: list[int] = np.frombuffer(header, encoding.word, count).tolist()
    return words
