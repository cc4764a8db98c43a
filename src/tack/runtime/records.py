"""What comes back from a launch: its result, its printed lines and its errors.

Each scalar arrives at the start of an 8-byte word, in its own type.
"""

from __future__ import annotations

import itertools
import struct
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from tack.compiler.interface import Interface, Message, ResultLayout
from tack.lang.types import TYPES_BY_NAME
from tack.runtime.races import race_error

_ERRORS = {"index": IndexError, "value": ValueError, "launch": ValueError}
_FORMATS = {
    name: struct.Struct({"i64": "q", "u64": "Q"}.get(name, type.dtype.char))
    for name, type in TYPES_BY_NAME.items()
    if not type.is_complex
}


def decode_result(layout: ResultLayout, words: bytes, known: Sequence[Any] = ()) -> Any:
    """Python numbers, grouped as the layout has them. `known` has the classes of its records."""
    return _decode(layout, words, itertools.count(0, 8), known)


def _decode(
    layout: ResultLayout, words: bytes, offsets: Iterator[int], known: Sequence[Any] = ()
) -> Any:
    if isinstance(layout, str):
        return _FORMATS[layout].unpack_from(words, next(offsets))[0]
    if isinstance(layout, list):
        return tuple(_decode(inner, words, offsets, known) for inner in layout)
    items = {name: _decode(x, words, offsets, known) for name, x in layout["items"].items()}
    if "class" not in layout:
        return complex(**items)
    cls = known[layout["class"]]
    if issubclass(cls, tuple):
        return tuple.__new__(cls, items.values())
    record = object.__new__(cls)
    for name, item in items.items():
        object.__setattr__(record, name, item)
    return record


def launch(
    launcher: Callable[..., Any],
    interface: Interface,
    current: Callable[[], Interface],
    flat: list[Any],
) -> Any:
    """Launch a kernel that can report, then print its lines and raise its first error.

    An error quotes the `current` interface, since a cached kernel may have moved in its file.
    """
    records: list[bytes] = []
    try:
        outcome = launcher(flat, records)
    finally:
        errors = _print(records, interface.messages) if records else records
    if errors and interface.messages[decode_result("i64", errors[0])].kind == "retry":
        return Ellipsis
    if errors:
        raise _error(errors[0], current())
    return outcome


def _print(records: list[bytes], messages: list[Message]) -> list[bytes]:
    """Gives the records that are not lines to print."""
    lines, others = [], []
    for record in records:
        message = messages[decode_result("i64", record)]
        if message.kind == "print":
            lines.append(_text(message, record))
        else:
            others.append(record)
    # One write, so that another thread's output cannot land in the middle of it.
    print("".join(lines), end="")
    return others


def _error(record: bytes, interface: Interface) -> Exception:
    message = interface.messages[decode_result("i64", record)]
    if message.kind != "race":
        return _ERRORS[message.kind](_text(message, record))
    shown = 1 + sum(type is not None for _, type in message.fragments)
    numbers = [number for (number,) in struct.iter_unpack("q", record[8 * shown :])]
    return race_error(_text(message, record), numbers, interface.sites)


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
