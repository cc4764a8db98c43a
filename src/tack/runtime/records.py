"""What comes back from a launch: its result, its printed lines and its errors.

Each scalar arrives at the start of an 8-byte word, in its own type.
"""

from __future__ import annotations

import itertools
import struct
from collections.abc import Callable, Iterator
from typing import Any

from tack.compiler.interface import Message, ResultLayout
from tack.lang.types import TYPES_BY_NAME

_ERRORS = {"index": IndexError, "value": ValueError}
_FORMATS = {
    name: struct.Struct({"i64": "q", "u64": "Q"}.get(name, type.dtype.char))
    for name, type in TYPES_BY_NAME.items()
}


def decode_result(layout: ResultLayout, words: bytes) -> Any:
    """Python numbers, in tuples as the layout has them."""
    return _decode(layout, words, itertools.count(0, 8))


def _decode(layout: ResultLayout, words: bytes, offsets: Iterator[int]) -> Any:
    if isinstance(layout, str):
        return _FORMATS[layout].unpack_from(words, next(offsets))[0]
    return tuple(_decode(inner, words, offsets) for inner in layout)


def launch(launcher: Callable[..., Any], messages: list[Message], flat: list[Any]) -> Any:
    """Launch a kernel that can report, then print its lines and raise its first error."""
    records: list[bytes] = []
    lines, errors = [], []
    try:
        outcome = launcher(flat, records)
    finally:
        for record in records:
            message = messages[decode_result("i64", record)]
            if message.kind == "print":
                lines.append(_text(message, record))
            else:
                errors.append(_ERRORS[message.kind](_text(message, record)))
        if lines:
            # One write, so that another thread's output cannot land in the middle of it.
            print("".join(lines), end="")
    if errors:
        raise errors[0]
    return outcome


def _text(message: Message, record: bytes) -> str:
    offsets = itertools.count(8, 8)
    pieces = []
    for text, type in message.fragments:
        if type is not None:
            value = _decode(type, record, offsets)
            # NumPy prints the shortest digits that identify an f32.
            text = format(value, text) if text else str(TYPES_BY_NAME[type].dtype.type(value))
        pieces.append(text)
    return "".join(pieces)
