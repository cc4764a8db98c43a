"""Parsing long runs of integers. NumPy takes five times as long, and knows no hexadecimals."""

from __future__ import annotations

import numpy as np

from tack import Array, constant, from_dlpack, kernel
from tack.interop.host.ragged import HostArray
from tack.io.errors import BadFileError
from tack.lang.types import i64

_BLANK, _OPEN, _CLOSE, _MINUS, _OTHER = map(constant, range(16, 21))
_MARKS = {**dict.fromkeys(" \t\r\n", _BLANK), "(": _OPEN, ")": _CLOSE, "-": _MINUS}
_MEANINGS = bytes(
    int(c, 16) if c in "0123456789abcdefABCDEF" else _MARKS.get(c, _OTHER)
    for c in map(chr, range(256))
)
"""For each byte, the digit or the mark that it is."""

_MAX_DIGITS = constant(15)


def integers(text: bytes, base: int = 10) -> HostArray:
    return _parsed(text, base, 0)[1]


def integer_lists(text: bytes) -> tuple[HostArray, HostArray]:
    """The offsets and the items of the lists in brackets. Numbers outside them are passed over."""
    return _parsed(text, 10, 1)


def _parsed(text: bytes, base: int, depth: int) -> tuple[HostArray, HostArray]:
    # Pages that are never written take no memory.
    values, offsets = np.empty(len(text) // 2 + 1, np.int64), np.empty(len(text) // 2 + 1, np.int64)
    ends, offsets[0] = np.zeros(3, np.int64), 0
    given, meanings = (np.frombuffer(bytearray(x), np.uint8) for x in (text or b" ", _MEANINGS))
    _parse(*map(from_dlpack, (given, meanings, values, offsets, ends)), base, depth)
    count, lists, fault = ends.tolist()
    if fault < len(text):
        start = max(text.rfind(blank, 0, fault) for blank in (b" ", b"\n", b"(")) + 1
        word = text[start : start + 40].split()[0].decode(errors="replace")
        kind = "whole" if base == 10 else "hexadecimal"
        raise BadFileError(f"it has {word!r} where it should have a {kind} number")
    return offsets[: lists + 1], values[:count]


@kernel(lanes=1)
def _parse(
    text: Array, meanings: Array, values: Array, offsets: Array, ends: Array, base: int, wanted: int
) -> None:
    """Keeps the numbers at one depth of brackets, and stops at the first fault."""
    for _ in range(1):
        i = count = lists = depth = i64(0)
        while i < len(text):
            mark = meanings[text[i]]
            if mark < base or mark == _MINUS:
                first = end = i + i64(mark == _MINUS)
                value = i64(0)
                while end < len(text) and meanings[text[end]] < base:
                    value = value * base + meanings[text[end]]
                    end += 1
                is_ended = end == len(text) or _BLANK <= meanings[text[end]] <= _CLOSE
                if not (is_ended and 0 < end - first <= _MAX_DIGITS):
                    break
                if depth == wanted:
                    values[count] = -value if mark == _MINUS else value
                    count += 1
                i = end - 1
            elif mark == _OPEN and depth < wanted:
                depth += 1
            elif mark == _CLOSE and depth:
                depth, lists = depth - 1, lists + 1
                offsets[lists] = count
            elif mark != _BLANK:
                break
            i += 1
        ends[0], ends[1], ends[2] = count, lists, i
