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

from tack.io.checks.legacy_cells import skip_cells
from tack.io.checks.legacy_cursor import Cursor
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


class Declarations:
    """What a legacy file declares. Making one reads the header, and `check` walks the rest.

    Attributes:
        kind: The word after DATASET, in upper case.
        respellings: As for `Cursor`. `check` fills the list.
    """

    def __init__(self, content: mmap.mmap, warn: Callable[[str], None]) -> None:
        self._file = Cursor(content, warn)
        self.respellings = self._file.respellings
        self._section = "FIELD"
        self._arrays: set[tuple[str, str]] = set()
        self._counts: dict[str, int] = {}
        self._dims: list[int] = []
        version = re.search(rb"\d+", self._file.line())
        self._version = int(version[0]) if version else 0
        self._file.line()
        self._file.is_binary = self._file.expect("ASCII", "BINARY") == "BINARY"
        self._file.expect("DATASET")
        self.kind = self._file.expect(*_KEYWORDS)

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
        while self._file.peek() not in ("", "POINT_DATA", "CELL_DATA"):
            keyword = _SYNONYMS.get(word := self._file.word().upper(), word)
            if keyword == "FIELD":
                self._field()
            elif keyword in _KEYWORDS[self.kind]:
                self._file.place = word
                self._counts[keyword] = self._structure_section(word)
            else:
                raise self._file.unexpected(word, "a keyword")
        missing = [keyword for keyword in _KEYWORDS[self.kind] if keyword not in self._counts]
        if self.kind == "POLYDATA":
            missing = [keyword for keyword in missing if keyword not in _CELL_LISTS]
        elif missing == ["CELLS", "CELL_TYPES"] or not self._counts.get("CELLS", 1):
            missing = []
        if not self._file.peek():
            if missing or (self._file.is_at_end() and self.kind == "STRUCTURED_POINTS"):
                raise self._file.cut_short()
            if self._counts.get("POINTS") and not (self._dims or self._cells()):
                self._file.warn(
                    "the file ends after its points, with no cells, so it may be cut short"
                )
        if needed := [keyword for keyword in missing if keyword not in ("ORIGIN", "SPACING")]:
            raise BadFileError(f"it has no {needed[0]}")

    def _structure_section(self, keyword: str) -> int:
        if keyword in _CELL_LISTS:
            return self._cell_list()
        if keyword == "DIMENSIONS":
            self._dims = [self._file.count() for _ in range(3)]
        elif keyword == "EXTENT":
            limits = [(self._file.integer(), self._file.integer()) for _ in range(3)]
            self._dims = [max(last - first + 1, 0) for first, last in limits]
        elif keyword in ("ORIGIN", "SPACING", "ASPECT_RATIO"):
            self._file.skip_words(3, "float", keyword)
        else:
            count, components = self._file.count(), 3 if keyword == "POINTS" else 1
            self._file.skip_array(
                count * components, "int" if keyword == "CELL_TYPES" else self._file.type_name()
            )
            self._metadata(components)
            return count
        return 3

    def _cell_list(self) -> int:
        """Walk a list of cells, and give their number.

        Before version 5, each cell is its number of points and then their ids.
        """
        count, size = self._file.count(), self._file.count()
        if self._version < 5:
            if size < count:
                raise BadFileError(
                    f"{self._file.place} has {count:,} cells in only {size:,} numbers"
                )
            skip_cells(self._file, count, size)
            return count
        if count:
            for keyword, length in (("OFFSETS", count), ("CONNECTIVITY", size)):
                self._file.expect(keyword)
                self._file.skip_array(length, self._file.type_name())
                self._metadata(1)
        return max(count - 1, 0)

    def _cells(self) -> int:
        return sum(self._counts.get(keyword, 0) for keyword in _CELL_LISTS)

    def _attributes(self, sizes: dict[str, int]) -> None:
        """Walk the sections of point and cell arrays, whose lengths must be `sizes`."""
        tuples = 0
        while self._file.peek():
            keyword = self._file.word().upper()
            if keyword not in sizes:
                self._attribute(keyword, tuples)
                continue
            self._file.place, tuples = keyword, self._file.count()
            if self._file.is_at_end():
                raise self._file.cut_short()
            if tuples != sizes[keyword]:
                raise BadFileError(f"{keyword} is {tuples:,}, but its grid has {sizes[keyword]:,}")
            if not self._file.peek():
                self._file.warn(
                    f"the file ends with no arrays in {keyword}, so it may be cut short"
                )
            self._section = keyword

    def _attribute(self, keyword: str, tuples: int) -> None:
        color_type = "unsigned_char" if self._file.is_binary else "float"
        if keyword == "FIELD":
            self._field()
        elif keyword == "SCALARS":
            name, type = self._file.array_name(), self._file.type_name()
            components = self._file.count() if self._file.peek().isdecimal() else 1
            self._file.expect("LOOKUP_TABLE")
            self._file.word()
            self._array(name, tuples, components, type)
        elif keyword in _COMPONENTS:
            self._array(
                self._file.array_name(), tuples, _COMPONENTS[keyword], self._file.type_name()
            )
        elif keyword == "TEXTURE_COORDINATES":
            self._array(self._file.array_name(), tuples, self._file.count(), self._file.type_name())
        elif keyword == "COLOR_SCALARS":
            self._array(self._file.array_name(), tuples, self._file.count(), color_type)
        elif keyword == "LOOKUP_TABLE":
            self._file.place = f"the lookup table {self._file.word()!r}"
            self._file.skip_array(4 * self._file.count(), color_type)
        else:
            raise self._file.unexpected(keyword, "a keyword")

    def _field(self) -> None:
        self._file.place = f"FIELD {self._file.word()}"
        for _ in range(self._file.count()):
            if (name := self._file.array_name()) != "NULL_ARRAY":
                components, tuples = self._file.count(), self._file.count()
                self._array(name, tuples, components, self._file.type_name())

    def _array(self, name: str, tuples: int, components: int, type: str) -> None:
        if not components:
            raise BadFileError(f"{self._file.place} has no components")
        self._file.skip_array(tuples * components, type)
        if (self._section, name) in self._arrays:
            self._file.warn(
                f"two arrays in {self._section} are named {name!r}, and only the last is read"
            )
        self._arrays.add((self._section, name))
        self._metadata(components)

    def _metadata(self, components: int) -> None:
        """Component names and the like, up to an empty line or the end."""
        if self._file.peek() != "METADATA":
            return
        self._file.word()
        self._file.line()
        while line := self._file.line().strip():
            if line.upper() == b"COMPONENT_NAMES":
                for _ in range(components):
                    self._file.line()
            if self._file.is_at_end():
                break
