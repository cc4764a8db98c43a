"""Stepping through the words, lines and arrays of a legacy VTK file, with no values read."""

from __future__ import annotations

import mmap
import re
from collections.abc import Callable
from typing import NamedTuple
from urllib.parse import unquote

import numpy as np

from tack.io.checks.ascii_values import check_last_number, line_at, skip_values
from tack.io.errors import BadFileError

_WORD = re.compile(rb"\s*+(\S{1,1024})")
_REST_OF_LINE = re.compile(rb"[^\n]*+\n")
_LONGEST_NAME = 255

_BITS = {
    "bit": 1,
    **dict.fromkeys(["char", "signed_char", "unsigned_char"], 8),
    **dict.fromkeys(["short", "unsigned_short"], 16),
    **dict.fromkeys(["int", "unsigned_int", "float", "vtkidtype"], 32),
    **dict.fromkeys(["long", "unsigned_long"], 8 * np.dtype("long").itemsize),
    **dict.fromkeys(["long_long", "unsigned_long_long", "double"], 64),
    **dict.fromkeys(["vtktypeint64", "vtktypeuint64"], 64),
}
_SIZED_TYPES = {
    "vtktypeint8": "signed_char",
    "vtktypeuint8": "unsigned_char",
    "vtktypeint16": "short",
    "vtktypeuint16": "unsigned_short",
    "vtktypeint32": "int",
    "vtktypeuint32": "unsigned_int",
}
"""The names that meshio writes and VTK's reader does not know, with VTK's own for each."""


class Stored(NamedTuple):
    """Where some values are, how many, and their type's name."""

    start: int
    stop: int
    size: int
    type: str


class Cursor:
    """Each method takes what it names from the file, or raises if that is not there.

    Attributes:
        at: The offset of the next byte.
        place: For messages, the part of the file that it is in.
        is_binary: Whether arrays are stored so.
        warn: Takes each doubt about the file.
        stored: The arrays so far.
        respellings: The start and end of each word so far that VTK needs another for, and that one.
    """

    def __init__(self, content: mmap.mmap, warn: Callable[[str], None]) -> None:
        self.warn = warn
        self.content, self.at, self.place, self.is_binary = content, 0, "its header", False
        self.respellings: list[tuple[int, int, str]] = []
        self.stored: list[Stored] = []

    def is_at_end(self) -> bool:
        return self.at == len(self.content)

    def skip_array(self, count: int, type: str) -> None:
        is_text = type in ("string", "utf8_string")
        if is_text or (self.is_binary and type != "variant"):
            self.line()
        start = self.at
        if is_text:
            self._skip_texts(count)
        elif type == "variant":
            self.skip_words(2 * count, "any", self.place)
        elif self.is_binary:
            self._skip_bytes((count * _BITS[type] + 7) // 8)
        else:
            self.skip_words(count, _kind(type), self.place)
            if self.is_at_end():
                check_last_number(self.content, start, self.place, self.warn)
        self.stored.append(Stored(start, self.at, count, type))

    def _skip_bytes(self, count: int) -> None:
        if count > (left := len(self.content) - self.at):
            raise BadFileError(
                f"it is cut short: {self.place} needs {count:,} bytes, and {left:,} are left"
            )
        self.at += count

    def _skip_texts(self, count: int) -> None:
        for _ in range(count):
            if not self.is_binary:
                self.line()
                continue
            # A text starts with its length, whose top two bits give that number's own size.
            start = self.at
            self._skip_bytes(1)
            size = 8 >> (self.content[start] >> 6)
            self._skip_bytes(size - 1)
            self._skip_bytes(int.from_bytes(self.content[start : self.at]) % 2 ** (8 * size - 2))

    def skip_words(self, count: int, kind: str, owner: str) -> None:
        self.at = skip_values(self.content, self.at, len(self.content), count, kind, owner)

    def peek(self) -> str:
        """The next word in upper case, or nothing at the end. It is not taken."""
        match = _WORD.match(self.content, self.at)
        return match[1].decode(errors="replace").upper() if match else ""

    def word(self) -> str:
        return self._take(_WORD)[1].decode(errors="replace")

    def line(self) -> bytes:
        return self._take(_REST_OF_LINE)[0]

    def _take(self, pattern: re.Pattern[bytes]) -> re.Match[bytes]:
        if not (match := pattern.match(self.content, self.at)):
            raise self.cut_short()
        self.at = match.end()
        return match

    def expect(self, *keywords: str) -> str:
        if (word := self.word()).upper() not in keywords:
            raise self.unexpected(word, " or ".join(keywords))
        return word.upper()

    def array_name(self) -> str:
        if len((word := self.word()).encode()) > _LONGEST_NAME:
            raise self.unexpected(word, f"a name of at most {_LONGEST_NAME} bytes")
        name = unquote(word)
        self.place = f"the array {name!r}"
        return name

    def type_name(self) -> str:
        if known := _SIZED_TYPES.get((word := self.word()).lower()):
            self.respellings.append((self.at - len(word), self.at, known))
            return known
        if word.lower() not in (*_BITS, "string", "utf8_string", "variant"):
            raise self.unexpected(word, "a type such as float (a space in a name is written %20)")
        return word.lower()

    def integer(self) -> int:
        if not re.fullmatch(r"[-+]?[0-9]+", word := self.word()):
            raise self.unexpected(word, "a whole number")
        return int(word)

    def count(self) -> int:
        if (number := self.integer()) < 0:
            raise self.unexpected(str(number), "a count")
        return number

    def cut_short(self) -> BadFileError:
        return BadFileError(f"it is cut short, in or after {self.place}")

    def unexpected(self, word: str, wanted: str) -> BadFileError:
        if self.is_at_end():
            return self.cut_short()
        return BadFileError(
            f"it has {word[:40]!r} on line {line_at(self.content, self.at):,}, "
            f"in or after {self.place}, where it should have {wanted}"
        )


def _kind(type: str) -> str:
    """How a type's values are spelled, for `skip_values`."""
    if type in ("float", "double"):
        return "float"
    return "byte" if type == "unsigned_char" else "unsigned" if "unsigned" in type else "signed"
