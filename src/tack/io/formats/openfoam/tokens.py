"""The words and the long lists of an OpenFOAM file, which may be text or binary."""

from __future__ import annotations

import re
from typing import Any

import numpy as np

from tack.interop.host.ragged import HostArray, offsets_of
from tack.io.errors import BadFileError
from tack.io.finite_volume.decimals import decimals
from tack.io.finite_volume.integers import integer_lists, integers

WIDTHS = {"scalar": 1, "vector": 3, "sphericalTensor": 1, "symmTensor": 6, "tensor": 9}
NUMERIC = {**WIDTHS, "label": 1, "bool": 1, "vector2D": 2}
"""How many numbers an element of each type has."""

_COMMENT = rb"//[^\r\n]*+|/\*.*?\*/"
_GAP = rb"(?:\s++|%b|\xef\xbb\xbf|(?!))*+" % _COMMENT
_LETTERS = rb"""(?:[^\s{}()\[\];"/]++|/(?![/*])|(?!))++"""
_SPECIAL = rb"""\#\{.*?\#\}|"(?:[^"\\]++|\\.|(?!))*+"|\$\{\{.*?\}\}|\$\{[^{}]*+\}|[{}()\[\];]"""
_TOKEN = re.compile(rb"%b(%b|%b|\Z)" % (_GAP, _SPECIAL, _LETTERS), re.S)
_KEYWORD = re.compile(rb"%b(%b|%b(?:\([^\s;{}]*\))?|\Z)" % (_GAP, _SPECIAL, _LETTERS), re.S)
"""A keyword may have brackets in it, as `div(phi,U)` has."""

_TWO_BRACKETS = re.compile(rb"\)\s*+\)")
_COMMENTED_LIST = re.compile(rb"(?:[^()/]++|%b|\([^()]*+\)|(?!))*+\)" % _COMMENT, re.S)
_NO_BRACKETS = bytes.maketrans(b"()", b"  ")
_MAX_REPEATS = 2**31


class Tokens:
    """A cursor in a file's content.

    Attributes:
        types: The NumPy type of each kind of number, as the header's `arch` gives it.
    """

    def __init__(self, content: bytes) -> None:
        self.content, self.position = content, 0
        self.set_format("ascii", "")

    def set_format(self, format: str, arch: str) -> None:
        self.is_binary = format == "binary"
        order = ">" if "MSB" in arch else "<"
        self.types: dict[str, np.dtype[Any]] = {
            "label": np.dtype(order + ("i8" if "label=64" in arch or not self.is_binary else "i4")),
            "scalar": np.dtype(order + ("f4" if "scalar=32" in arch else "f8")),
            "bool": np.dtype("u1"),
        }
        if "scalar=128" in arch and self.is_binary:
            raise BadFileError("it has floats of 128 bits, which Tack does not read")

    def next(self, *, is_keyword: bool = False) -> str:
        """The next token, which is empty at the end."""
        match = (_KEYWORD if is_keyword else _TOKEN).match(self.content, self.position)
        if not match:
            raise BadFileError("it is cut short, in a comment or a string")
        self.position = match.end()
        return match[1].decode(errors="replace")

    def peek(self) -> str:
        position, token = self.position, self.next()
        self.position = position
        return token

    def expect(self, wanted: str) -> None:
        if (token := self.next()) != wanted:
            raise self.fault(token, repr(wanted))

    def fault(self, token: str, wanted: str) -> BadFileError:
        if not token:
            return BadFileError(f"it is cut short, where it should have {wanted}")
        line = self.content.count(b"\n", 0, self.position) + 1
        return BadFileError(
            f"it has {token[:40]!r} on line {line:,}, where it should have {wanted}"
        )

    def count(self) -> int | None:
        """The length before a list, which text may leave out."""
        if self.peek() == "(" and not self.is_binary:
            return None
        if not re.fullmatch("[0-9]{1,18}", token := self.next()):
            raise self.fault(token, "the length of a list")
        return int(token)

    def numbers(self, element: str) -> HostArray:
        """A list whose elements have this type, as a row for each."""
        width, type = NUMERIC[element], self.types.get(element, self.types["scalar"])
        count = self.count()
        if count == 0 and self.peek() not in ("(", "{"):
            values = np.empty(0, type)
        elif self.peek() == "{":
            values = self._repeated(count or 0, width, type)
        elif self.is_binary:
            values = self._binary((count or 0) * width, type)
        else:
            is_nested = width > 1 or element == "sphericalTensor"
            values = parsed(self.text_of_list(is_nested=is_nested), type)
        if len(values) % width or count not in (None, len(values) // width):
            raise BadFileError(
                f"a list of {count or 'some'} {element}s has {len(values):,} numbers"
            )
        return values.reshape(-1, width) if width > 1 else values

    def label_lists(self) -> tuple[HostArray, HostArray]:
        """The offsets and the items of a list of lists of labels."""
        count = self.count()
        if self.is_binary:
            self.expect("(")
            rows = [self.numbers("label") for _ in range(count or 0)]
            self.expect(")")
            return offsets_of(np.array([*map(len, rows)])), np.concatenate(
                [*rows, np.empty(0, int)]
            )
        offsets, items = integer_lists(self.text_of_list(is_nested=True))
        if count not in (None, len(offsets) - 1):
            raise BadFileError(f"a list of {count:,} faces has {len(offsets) - 1:,}")
        return offsets, items

    def text_of_list(self, *, is_nested: bool) -> bytes:
        """What is between a list's brackets, without comments."""
        self.expect("(")
        start, content = self.position, self.content
        end = content.find(b")", start) + 1
        if is_nested and content.find(b"(", start, end) >= 0:
            end = match.end() if (match := _TWO_BRACKETS.search(content, start)) else 0
        if has_comments := not end or content.find(b"/", start, end) >= 0:
            if not (match := _COMMENTED_LIST.match(content, start)):
                raise BadFileError("it is cut short, in a list")
            end = match.end()
        self.position, text = end, content[start : end - 1]
        return re.sub(_COMMENT, b" ", text, flags=re.S) if has_comments else text

    def _binary(self, count: int, type: np.dtype[Any]) -> HostArray:
        self.expect("(")
        start, end = self.position, self.position + count * type.itemsize
        if end >= len(self.content):
            raise BadFileError(f"it is cut short: a list has fewer than its {count:,} numbers")
        if self.content[end] != ord(")"):
            raise BadFileError(f"a list does not end after its {count:,} numbers of {type.name}")
        self.position = end + 1
        return np.frombuffer(self.content, type, count, start).astype(type.newbyteorder("="))

    def _repeated(self, count: int, width: int, type: np.dtype[Any]) -> HostArray:
        """A list of equal elements is written as `3{0}`."""
        self.expect("{")
        if count > _MAX_REPEATS:
            raise BadFileError(f"it repeats a value {count:,} times, over the limit of 2^31")
        if (end := self.content.find(b"}", self.position)) < 0:
            raise BadFileError("it is cut short, in a list")
        element, self.position = parsed(self.content[self.position : end], type), end + 1
        return np.tile(element[: width + 1], count)


def parsed(text: bytes, type: np.dtype[Any]) -> HostArray:
    """The numbers in a text, whatever brackets are around them."""
    if type.kind == "i":
        return integers(text)
    if type.kind == "u":
        words = text.translate(_NO_BRACKETS).split()
        return np.array([word in (b"1", b"true", b"on", b"yes") for word in words], type)
    return decimals(text).astype(type.name, copy=False)
