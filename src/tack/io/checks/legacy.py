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

from tack.io.checks.ascii_values import check_last_number, line_at, skip_values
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

_AXES = ("X_COORDINATES", "Y_COORDINATES", "Z_COORDINATES")
_CELL_LISTS = ("CELLS", "VERTICES", "LINES", "POLYGONS", "TRIANGLE_STRIPS")
_SYNONYMS = {"EXTENT": "DIMENSIONS", "ASPECT_RATIO": "SPACING"}
_KEYWORDS = {
    "STRUCTURED_POINTS": ("DIMENSIONS", "ORIGIN", "SPACING"),
    "RECTILINEAR_GRID": ("DIMENSIONS", *_AXES),
    "STRUCTURED_GRID": ("DIMENSIONS", "POINTS"),
    "UNSTRUCTURED_GRID": ("POINTS", "CELLS", "CELL_TYPES"),
    "POLYDATA": ("POINTS", *_CELL_LISTS[1:]),
}
"""What describes the mesh, for each kind of dataset."""


class Declarations:
    """A cursor over a legacy file. Making one reads the header.

    Attributes:
        kind: The word after DATASET, in upper case.
    """

    def __init__(self, content: mmap.mmap, checks_each_cell: bool) -> None:
        self._content, self._at, self._checks_each_cell = content, 0, checks_each_cell
        self._place = "its header"
        self._section = "FIELD"
        self._arrays: set[tuple[str, str]] = set()
        self._counts: dict[str, int] = {}
        self._dims: list[int] = []
        version = re.search(rb"\d+", self._line())
        self._version = int(version[0]) if version else 0
        self._line()
        self._binary = self._expect("ASCII", "BINARY") == "BINARY"
        self._expect("DATASET")
        self.kind = self._expect(*_KEYWORDS)

    def check(self) -> None:
        """Walk the rest of the file."""
        self._structure()
        points, cells = self._counts.get("POINTS", 0), self._cells()
        if "DIMENSIONS" in _KEYWORDS[self.kind]:
            points = math.prod(self._dims)
            cells = math.prod(max(n - 1, 1) for n in self._dims) if points else 0
            needed = {"POINTS": points, **dict(zip(_AXES, self._dims, strict=True))}
        else:
            needed = {"CELL_TYPES": cells}
        for keyword, count in needed.items():
            if (given := self._counts.get(keyword, count)) != count:
                raise BadFileError(f"{keyword} is {given:,}, but its grid has {count:,}")
        self._attributes({"POINT_DATA": points, "CELL_DATA": cells})

    def _structure(self) -> None:
        """Walk up to the arrays on points and cells, and note the size of each section."""
        while self._peek() not in ("", "POINT_DATA", "CELL_DATA"):
            keyword = _SYNONYMS.get(word := self._word().upper(), word)
            if keyword == "FIELD":
                self._field()
            elif keyword in _KEYWORDS[self.kind]:
                self._place = word
                self._counts[keyword] = self._part_of_structure(word)
            else:
                raise self._unexpected(word, "a keyword")
        missing = [keyword for keyword in _KEYWORDS[self.kind] if keyword not in self._counts]
        if self.kind == "POLYDATA":
            missing = [keyword for keyword in missing if keyword not in _CELL_LISTS]
        elif missing == ["CELLS", "CELL_TYPES"] or not self._counts.get("CELLS", 1):
            missing = []
        if not self._peek():
            if missing or (self._at == len(self._content) and self.kind == "STRUCTURED_POINTS"):
                raise self._cut_short()
            if self._counts.get("POINTS") and not (self._dims or self._cells()):
                warn("the file ends after its points, with no cells, so it may be cut short")
        if needed := [keyword for keyword in missing if keyword not in ("ORIGIN", "SPACING")]:
            raise BadFileError(f"it has no {needed[0]}")

    def _part_of_structure(self, keyword: str) -> int:
        if keyword in _CELL_LISTS:
            return self._cell_list()
        if keyword == "DIMENSIONS":
            self._dims = [self._count() for _ in range(3)]
        elif keyword == "EXTENT":
            limits = [(self._integer(), self._integer()) for _ in range(3)]
            self._dims = [max(last - first + 1, 0) for first, last in limits]
        elif keyword in ("ORIGIN", "SPACING", "ASPECT_RATIO"):
            self._skip_words(3, "float", keyword)
        else:
            count, components = self._count(), 3 if keyword == "POINTS" else 1
            self._values(count * components, "int" if keyword == "CELL_TYPES" else self._type())
            self._metadata(components)
            return count
        return 3

    def _cell_list(self) -> int:
        """Before version 5, each cell is its number of points and then their ids."""
        count, size = self._count(), self._count()
        if self._version < 5:
            if size < count:
                raise BadFileError(f"{self._place} has {count:,} cells in only {size:,} numbers")
            start = self._at
            self._values(size, "int")
            if self._checks_each_cell and count:
                self._check_each_cell(self._content[start : self._at], count, size)
            return count
        if count:
            for keyword, length in (("OFFSETS", count), ("CONNECTIVITY", size)):
                self._expect(keyword)
                self._values(length, self._type())
                self._metadata(1)
        return max(count - 1, 0)

    def _check_each_cell(self, stored: bytes, count: int, size: int) -> None:
        """VTK follows a cell's number of points past the end of the list."""
        if self._binary:
            numbers = np.frombuffer(stored[-4 * size :], ">i4").astype(np.int64).data
        else:
            numbers = np.fromstring(stored, np.int64, sep=" ").data
        at = 0
        for cell in range(count):
            if at == size or not 0 <= numbers[at] < size - at:
                claim = "nothing left" if at == size else f"{numbers[at]:,} points"
                raise BadFileError(f"cell {cell:,} has {claim}, and {self._place} {size:,} numbers")
            at += 1 + numbers[at]

    def _cells(self) -> int:
        return sum(self._counts.get(keyword, 0) for keyword in _CELL_LISTS)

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
        self._metadata(components)

    def _metadata(self, components: int) -> None:
        """Component names and the like, up to an empty line or the end."""
        if self._peek() != "METADATA":
            return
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
                check_last_number(self._content, start, self._place)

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
