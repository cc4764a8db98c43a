"""Checking that a legacy VTK file holds what it declares, before VTK's reader sees it.

That reader takes a file at its word. It allocates whatever a count claims, passes over some faults
in silence, and crashes when the file ends inside certain lines. So the declarations are walked
first. Values are only counted, and reading them is left to VTK.
"""

from __future__ import annotations

import math
import mmap
import re
from urllib.parse import unquote

import numpy as np

from tack.io.ascii_values import line_at, skip_values
from tack.io.errors import BadFileError
from tack.notices import warn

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

_COMPONENTS = {
    **dict.fromkeys(["GLOBAL_IDS", "PEDIGREE_IDS", "EDGE_FLAGS"], 1),
    **dict.fromkeys(["VECTORS", "NORMALS"], 3),
    "TENSORS6": 6,
    "TENSORS": 9,
}
"""The attributes that are declared by a name and a type alone."""


class Declarations:
    """A cursor over a legacy file. Making one reads the header, from the offset `start`.

    Attributes:
        kind: The word after DATASET, in upper case.
    """

    def __init__(self, content: mmap.mmap, start: int) -> None:
        self._content, self._at = content, start
        self._place = "its header"
        self._section = "FIELD"
        self._arrays: set[tuple[str, str]] = set()
        self._line()
        self._line()
        self._binary = self._expect("ASCII", "BINARY") == "BINARY"
        self._expect("DATASET")
        self.kind = self._word().upper()
        self._line()

    def check_image(self) -> None:
        """Walk the rest of a file of STRUCTURED_POINTS."""
        dims = self._grid()
        cells = math.prod(max(n - 1, 1) for n in dims) if all(dims) else 0
        self._attributes({"POINT_DATA": math.prod(dims), "CELL_DATA": cells})

    def _grid(self) -> list[int]:
        dims, placed = None, set()
        while self._peek() not in ("", "POINT_DATA", "CELL_DATA"):
            match keyword := self._word().upper():
                case "DIMENSIONS":
                    dims = [self._count() for _ in range(3)]
                case "EXTENT":
                    limits = [(self._integer(), self._integer()) for _ in range(3)]
                    dims = [max(last - first + 1, 0) for first, last in limits]
                case "ORIGIN" | "SPACING" | "ASPECT_RATIO":
                    self._skip_words(3, "float", keyword)
                    placed.add(keyword)
                case "FIELD":
                    self._field()
                case _:
                    raise self._unexpected(keyword, "a keyword")
        if not self._peek() and (dims is None or len(placed) < 2 or self._at == len(self._content)):
            raise self._cut_short()
        if dims is None:
            raise BadFileError("it has no DIMENSIONS")
        return dims

    def _attributes(self, sizes: dict[str, int]) -> None:
        """Walk the sections of point and cell arrays, whose lengths must be `sizes`."""
        tuples = 0
        while self._peek():
            keyword = self._word().upper()
            if keyword not in sizes:
                self._attribute(keyword, tuples)
                continue
            self._place, tuples = keyword, self._count()
            if not self._peek():
                raise self._cut_short()
            if tuples != sizes[keyword]:
                raise BadFileError(f"{keyword} is {tuples:,}, but its grid has {sizes[keyword]:,}")
            self._section = keyword

    def _attribute(self, keyword: str, tuples: int) -> None:
        color_type = "unsigned_char" if self._binary else "float"
        if keyword == "FIELD":
            self._field()
        elif keyword == "SCALARS":
            name, type = self._name(), self._type()
            components = self._count() if self._peek().isdecimal() else 1
            self._expect("LOOKUP_TABLE")
            self._word()
            self._array(name, tuples, components, type)
        elif keyword in _COMPONENTS:
            self._array(self._name(), tuples, _COMPONENTS[keyword], self._type())
        elif keyword == "TEXTURE_COORDINATES":
            self._array(self._name(), tuples, self._count(), self._type())
        elif keyword == "COLOR_SCALARS":
            self._array(self._name(), tuples, self._count(), color_type)
        elif keyword == "LOOKUP_TABLE":
            self._place = f"the lookup table {self._word()!r}"
            self._values(4 * self._count(), color_type)
        else:
            raise self._unexpected(keyword, "a keyword")

    def _field(self) -> None:
        self._place = f"FIELD {self._word()}"
        for _ in range(self._count()):
            if (name := self._name()) != "NULL_ARRAY":
                components, tuples = self._count(), self._count()
                self._array(name, tuples, components, self._type())

    def _array(self, name: str, tuples: int, components: int, type: str) -> None:
        if not components:
            raise BadFileError(f"{self._place} has no components")
        self._values(tuples * components, type)
        if (self._section, name) in self._arrays:
            warn(f"two arrays in {self._section} are named {name!r}, and only the last is read")
        self._arrays.add((self._section, name))
        if self._peek() == "METADATA":
            self._metadata(components)

    def _metadata(self, components: int) -> None:
        """Component names and the like, up to an empty line or the end."""
        self._word()
        self._line()
        while line := self._line().strip():
            if line.upper() == b"COMPONENT_NAMES":
                for _ in range(components):
                    self._line()
            if self._at == len(self._content):
                break

    def _values(self, count: int, type: str) -> None:
        if type in ("string", "utf8_string"):
            self._line()
            self._skip_texts(count)
        elif type == "variant":
            self._skip_words(2 * count, "any", self._place)
        elif self._binary:
            self._line()
            self._skip_bytes((count * _BITS[type] + 7) // 8)
        else:
            start = self._at
            self._skip_words(count, _kind(type), self._place)
            if self._at == len(self._content):
                self._judge_last_number(self._content[max(start, self._at - 256) :].split())

    def _judge_last_number(self, numbers: list[bytes]) -> None:
        """With no line break after it, the last number may have lost digits: nothing can tell."""
        if not numbers:
            return
        doubt = (
            f"the last number of {self._place}, {numbers[-1].decode(errors='replace')}, has no "
            "line break after it, so it may be cut short. If it is whole, add one"
        )
        if len(numbers[-1]) < min(map(len, numbers[1:-1]), default=0):
            raise BadFileError(doubt)
        warn(doubt)

    def _skip_bytes(self, count: int) -> None:
        if count > (left := len(self._content) - self._at):
            raise BadFileError(
                f"it is cut short: {self._place} needs {count:,} bytes, and {left:,} are left"
            )
        self._at += count

    def _skip_texts(self, count: int) -> None:
        for _ in range(count):
            if not self._binary:
                self._line()
                continue
            # A text starts with its length, whose top two bits give that number's own size.
            start = self._at
            self._skip_bytes(1)
            size = 8 >> (self._content[start] >> 6)
            self._skip_bytes(size - 1)
            self._skip_bytes(int.from_bytes(self._content[start : self._at]) % 2 ** (8 * size - 2))

    def _skip_words(self, count: int, kind: str, owner: str) -> None:
        self._at = skip_values(self._content, self._at, len(self._content), count, kind, owner)

    def _peek(self) -> str:
        """The next word in upper case, or nothing at the end."""
        match = _WORD.match(self._content, self._at)
        return match[1].decode(errors="replace").upper() if match else ""

    def _word(self) -> str:
        return self._take(_WORD)[1].decode(errors="replace")

    def _line(self) -> bytes:
        return self._take(_REST_OF_LINE)[0]

    def _take(self, pattern: re.Pattern[bytes]) -> re.Match[bytes]:
        if not (match := pattern.match(self._content, self._at)):
            raise self._cut_short()
        self._at = match.end()
        return match

    def _expect(self, *keywords: str) -> str:
        if (word := self._word()).upper() not in keywords:
            raise self._unexpected(word, " or ".join(keywords))
        return word.upper()

    def _name(self) -> str:
        if len((word := self._word()).encode()) > _LONGEST_NAME:
            raise self._unexpected(word, f"a name of at most {_LONGEST_NAME} bytes")
        name = unquote(word)
        self._place = f"the array {name!r}"
        return name

    def _type(self) -> str:
        if (word := self._word()).lower() not in (*_BITS, "string", "utf8_string", "variant"):
            raise self._unexpected(word, "a type such as float (a space in a name is written %20)")
        return word.lower()

    def _integer(self) -> int:
        if not re.fullmatch(r"[-+]?[0-9]+", word := self._word()):
            raise self._unexpected(word, "a whole number")
        return int(word)

    def _count(self) -> int:
        if (number := self._integer()) < 0:
            raise self._unexpected(str(number), "a count")
        return number

    def _cut_short(self) -> BadFileError:
        return BadFileError(f"it is cut short, in or after {self._place}")

    def _unexpected(self, word: str, wanted: str) -> BadFileError:
        if self._at == len(self._content):
            return self._cut_short()
        return BadFileError(
            f"it has {word[:40]!r} on line {line_at(self._content, self._at):,}, "
            f"in or after {self._place}, where it should have {wanted}"
        )


def _kind(type: str) -> str:
    """How a type's values are spelled, for `skip_values`."""
    if type in ("float", "double"):
        return "float"
    return "byte" if type == "unsigned_char" else "unsigned" if "unsigned" in type else "signed"
