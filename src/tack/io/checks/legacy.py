"""Checking that a legacy VTK file holds what it declares, before VTK's reader sees it.

That reader takes a file at its word. It allocates whatever a count claims, passes over some faults
in silence, and crashes when the file ends inside certain lines. So the declarations are walked
first. Values are only counted, and reading them is left to VTK.
"""

from __future__ import annotations

import math
import mmap
import re
from collections.abc import Callable
from typing import NamedTuple

from tack.io.checks.legacy_cells import skip_cells
from tack.io.checks.legacy_cursor import Cursor, Stored
from tack.io.errors import BadFileError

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


class Declared(NamedTuple):
    """An array in `POINT_DATA`, in `CELL_DATA`, or of the whole dataset, in `FIELD`.

    Attributes:
        keyword: What declares it, such as `NORMALS`.
        names: Those of its components, if it has any.
    """

    section: str
    keyword: str
    name: str
    components: int
    names: list[bytes]
    stored: Stored


class Declarations:
    """What a legacy file declares. Making one reads the header, and `check` walks the rest.

    Attributes:
        kind: The word after DATASET, in upper case.
        respellings: As for `Cursor`. `check` fills the list.
        arrays: `check` fills this list too.
    """

    def __init__(self, content: mmap.mmap, warn: Callable[[str], None]) -> None:
        self.file = Cursor(content, warn)
        self.respellings = self.file.respellings
        self._section = self._keyword = "FIELD"
        self.arrays: list[Declared] = []
        self._arrays: set[tuple[str, str]] = set()
        self._counts: dict[str, int] = {}
        self._dims: list[int] = []
        version = re.search(rb"\d+", self.file.line())
        self.version = int(version[0]) if version else 0
        self.file.line()
        self.file.is_binary = self.file.expect("ASCII", "BINARY") == "BINARY"
        self.file.expect("DATASET")
        self.kind = self.file.expect(*_KEYWORDS)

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
        while self.file.peek() not in ("", "POINT_DATA", "CELL_DATA"):
            keyword = _SYNONYMS.get(word := self.file.word().upper(), word)
            if keyword == "FIELD":
                self._field()
            elif keyword in _KEYWORDS[self.kind]:
                self.file.place = word
                self._counts[keyword] = self.mesh_section(word)
            else:
                raise self.file.unexpected(word, "a keyword")
        missing = [keyword for keyword in _KEYWORDS[self.kind] if keyword not in self._counts]
        if self.kind == "POLYDATA":
            missing = [keyword for keyword in missing if keyword not in _CELL_LISTS]
        elif missing == ["CELLS", "CELL_TYPES"] or not self._counts.get("CELLS", 1):
            missing = []
        if not self.file.peek():
            if missing or (self.file.is_at_end() and self.kind == "STRUCTURED_POINTS"):
                raise self.file.cut_short()
            if self._counts.get("POINTS") and not (self._dims or self._cells()):
                self.file.warn(
                    "the file ends after its points, with no cells, so it may be cut short"
                )
        if needed := [keyword for keyword in missing if keyword not in ("ORIGIN", "SPACING")]:
            raise BadFileError(f"it has no {needed[0]}")

    def mesh_section(self, keyword: str) -> int:
        """Walk what follows one of the mesh's keywords, and give the number of its rows."""
        if keyword in _CELL_LISTS:
            return self._cell_list()
        if keyword == "DIMENSIONS":
            self._dims = [self.file.count() for _ in range(3)]
        elif keyword == "EXTENT":
            limits = [(self.file.integer(), self.file.integer()) for _ in range(3)]
            self._dims = [max(last - first + 1, 0) for first, last in limits]
        elif keyword in ("ORIGIN", "SPACING", "ASPECT_RATIO"):
            self.file.skip_words(3, "float", keyword)
        else:
            count, components = self.file.count(), 3 if keyword == "POINTS" else 1
            self.file.skip_array(
                count * components, "int" if keyword == "CELL_TYPES" else self.file.type_name()
            )
            self._metadata(components)
            return count
        return 3

    def _cell_list(self) -> int:
        """Walk a list of cells, and give their number.

        Before version 5, each cell is its number of points and then their ids.
        """
        count, size = self.file.count(), self.file.count()
        if self.version < 5:
            if size < count:
                raise BadFileError(
                    f"{self.file.place} has {count:,} cells in only {size:,} numbers"
                )
            skip_cells(self.file, count, size)
            return count
        if count:
            for keyword, length in (("OFFSETS", count), ("CONNECTIVITY", size)):
                self.file.expect(keyword)
                self.file.skip_array(length, self.file.type_name())
                self._metadata(1)
        return max(count - 1, 0)

    def _cells(self) -> int:
        return sum(self._counts.get(keyword, 0) for keyword in _CELL_LISTS)

    def _attributes(self, sizes: dict[str, int]) -> None:
        """Walk the sections of point and cell arrays, whose lengths must be `sizes`."""
        tuples = 0
        while self.file.peek():
            keyword = self.file.word().upper()
            if keyword not in sizes:
                self._attribute(keyword, tuples)
                continue
            self.file.place, tuples = keyword, self.file.count()
            if self.file.is_at_end():
                raise self.file.cut_short()
            if tuples != sizes[keyword]:
                raise BadFileError(f"{keyword} is {tuples:,}, but its grid has {sizes[keyword]:,}")
            if not self.file.peek():
                self.file.warn(f"the file ends with no arrays in {keyword}, so it may be cut short")
            self._section = keyword

    def _attribute(self, keyword: str, tuples: int) -> None:
        self._keyword = keyword
        color_type = "unsigned_char" if self.file.is_binary else "float"
        if keyword == "FIELD":
            self._field()
        elif keyword == "SCALARS":
            name, type = self.file.array_name(), self.file.type_name()
            components = self.file.count() if self.file.peek().isdecimal() else 1
            self.file.expect("LOOKUP_TABLE")
            self.file.word()
            self._array(name, tuples, components, type)
        elif keyword in _COMPONENTS:
            self._array(self.file.array_name(), tuples, _COMPONENTS[keyword], self.file.type_name())
        elif keyword == "TEXTURE_COORDINATES":
            self._array(self.file.array_name(), tuples, self.file.count(), self.file.type_name())
        elif keyword == "COLOR_SCALARS":
            self._array(self.file.array_name(), tuples, self.file.count(), color_type)
        elif keyword == "LOOKUP_TABLE":
            self.file.place = f"the lookup table {self.file.word()!r}"
            self.file.skip_array(4 * self.file.count(), color_type)
        else:
            raise self.file.unexpected(keyword, "a keyword")

    def _field(self) -> None:
        self.file.place = f"FIELD {self.file.word()}"
        for _ in range(self.file.count()):
            if (name := self.file.array_name()) != "NULL_ARRAY":
                components, tuples = self.file.count(), self.file.count()
                self._array(name, tuples, components, self.file.type_name())

    def _array(self, name: str, tuples: int, components: int, type: str) -> None:
        if not components:
            raise BadFileError(f"{self.file.place} has no components")
        self.file.skip_array(tuples * components, type)
        if (self._section, name) in self._arrays:
            self.file.warn(
                f"two arrays in {self._section} are named {name!r}, and only the last is read"
            )
        self._arrays.add((self._section, name))
        stored, names = self.file.stored[-1], self._metadata(components)
        self.arrays.append(Declared(self._section, self._keyword, name, components, names, stored))

    def _metadata(self, components: int) -> list[bytes]:
        """Walk up to an empty line or the end, and give the components' names that are there."""
        names: list[bytes] = []
        if self.file.peek() != "METADATA":
            return names
        self.file.word()
        self.file.line()
        while line := self.file.line().strip():
            if line.upper() == b"COMPONENT_NAMES":
                names = [self.file.line().rstrip(b"\r\n") for _ in range(components)]
            if self.file.is_at_end():
                break
        return names
