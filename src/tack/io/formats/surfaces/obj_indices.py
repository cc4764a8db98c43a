"""Checking an OBJ file's indices. Where corners have several, as in `1/2/3`, VTK does not."""

from __future__ import annotations

import mmap
from typing import Any

import numpy as np

from tack import Array, constant, from_dlpack, func, kernel
from tack.io.errors import BadFileError
from tack.lang.types import i64

_LISTS = {b"v": "vertex", b"vt": "texture coordinate", b"vn": "normal"}
_V, _T, _N, _F, _L, _P = map(constant, b"vtnflp")
_ZERO, _NINE, _MINUS, _SLASH, _BACKSLASH, _HASH = map(constant, b"09-/\\#")
_SPACE, _RETURN, _NEWLINE = map(constant, b" \r\n")
_HIGHEST = constant(10**15)


def check_indices(text: mmap.mmap) -> list[bytes]:
    """Gives the keywords of the lists that corners refer to, and that the file lacks altogether."""
    tallies = np.zeros((3, len(_LISTS)), np.int64)
    # With blank lines at the end, the kernel may look ahead unchecked.
    codes = np.frombuffer(bytearray().join([text, b"\n\n\n"]), np.uint8)
    _scan(*map(from_dlpack, (codes, *tallies)))
    lacking = []
    for (keyword, noun), count, highest, early in zip(_LISTS.items(), *tallies, strict=True):
        if not count and keyword != b"v":
            lacking += [keyword] if highest or early else []
        elif highest > count:
            raise BadFileError(f"a face has the {noun} {highest:,}, and there are {count:,}")
        elif early:
            raise BadFileError(f"a face has the {noun} {-early:,}, which is before the first")
    return lacking


@kernel(lanes=1)
def _scan(text: Array, counts: Array, highest: Array, early: Array) -> None:
    """For each list: its length, its highest index, and a relative one that goes too far back."""
    for _ in range(1):
        i = i64(0)
        while i + 2 < len(text):
            first, second = text[i], text[i + 1]
            if first <= _SPACE:
                i += 1
                continue
            if first == _V and second <= _SPACE:
                counts[0] += 1
            elif first == _V and second in (_T, _N) and text[i + 2] <= _SPACE:
                counts[1 if second == _T else 2] += 1
            elif first in (_F, _L, _P) and second <= _SPACE:
                i = _scan_corners(text, i + 1, counts, highest, early)
            while not _ends_line(text[i]):
                i += 1


@func
def _scan_corners(text: Array, start: Any, counts: Array, highest: Array, early: Array) -> Any:
    """Gives where the corners end."""
    i, slot, index, is_relative = start, 0, i64(0), False
    while True:
        code = text[i]
        if _ZERO <= code <= _NINE:
            index = min(10 * index + (code - _ZERO), _HIGHEST)
        else:
            if not is_relative:
                highest[slot] = max(highest[slot], index)
            elif index > counts[slot]:
                early[slot] = index
            if _ends_line(code) or code == _HASH:
                return i
            slot = min(slot + 1, 2) if code == _SLASH else 0 if code <= _SPACE else slot
            index, is_relative = i64(0), code == _MINUS
            if code == _BACKSLASH and _ends_line(text[i + 1]):
                i, slot = i + (2 if text[i + 1] == _RETURN and text[i + 2] == _NEWLINE else 1), 0
        i += 1


@func
def _ends_line(code: Any) -> bool:
    return code in (_NEWLINE, _RETURN)
