"""Checking that the files of an EnSight Gold case hold what they declare.

Where one ends early, VTK's reader makes up the values, or leaves out the cells, or crashes.
"""

from __future__ import annotations

import math
import mmap
import re

import numpy as np

from tack.io.checks.ascii_values import check_last_number, skip_values
from tack.io.content import check_length
from tack.io.errors import BadFileError

Sizes = dict[tuple[int, str], int]
"""How many nodes or elements each section has, by its part's number and its keyword."""

_ELEMENT = re.compile(r"(?:g_)?(?:point|(?:bar|tria|quad|tetra|pyramid|penta|hexa)(\d+)|n(\w+)ed)")
_LEVELS_OF_COUNTS = {None: 0, "sid": 1, "fac": 2}
_MORE = re.compile(rb"\s*+\S")
_BLOCK_CELLS = "block cells"


def can_check(content: mmap.mmap) -> bool:
    """Whether a file can be checked: not one of Fortran's records, nor one with all time steps."""
    head = content[:200].lower()
    return b"fortran binary" not in head and b"begin time step" not in head


class Geometry:
    """The sizes in a geometry file, which is checked as they are found."""

    def __init__(self, content: mmap.mmap) -> None:
        self._sizes: Sizes = {}
        self._is_binary = content[:8].lower() == b"c binary"
        file = _Cursor(content, self._is_binary)
        for _ in range(2 + self._is_binary):
            file.line()
        self._node_ids, self._element_ids = (
            file.keywords()[-1] in ("given", "ignore") for _ in range(2)
        )
        part, words = 0, file.keywords()
        if words[0] == "extents":
            file.skip_extents()
            words = file.keywords()
        while True:
            if words[0] == "part":
                part = file.part_number()
                file.line()
                self._nodes(file, part, file.keywords())
            else:
                self._section(file, part, words[0])
            if file.is_at_end():
                break
            words = file.keywords()
        if words[0] == "part" and self._sizes.get((part, "coordinates")):
            raise BadFileError(f"it is cut short: part {part} has nodes and no elements")

    def check_variable(self, content: mmap.mmap, components: int, on_nodes: bool) -> None:
        file = _Cursor(content, self._is_binary)
        file.line()
        part = None
        while part is None or not file.is_at_end():
            keyword, *options = file.keywords()
            if keyword == "part":
                part = file.part_number()
                if file.is_at_end() and self._sizes.get((part, "coordinates"), 1):
                    raise file.cut_short()
                continue
            section = _BLOCK_CELLS if keyword == "block" and not on_nodes else keyword
            if (count := self._sizes.get((part or 0, section))) is None:
                raise BadFileError(f"it has {keyword!r} in part {part}, and the geometry does not")
            if "partial" in options:
                count = file.total(1)
                file.skip(count)
            file.skip(("undef" in options) + count * components)

    def _nodes(self, file: _Cursor, part: int, words: list[str]) -> None:
        if words[0] == "coordinates":
            count = self._sizes[part, "coordinates"] = file.total(1)
            file.skip(count * (3 + self._node_ids))
            return
        if words[0] != "block":
            raise file.unexpected(words[0])
        dims = [file.total(1) for _ in range(3)]
        if "range" in words:
            dims = [1 - file.total(1) + file.total(1) for _ in range(3)]
        count = self._sizes[part, "block"] = math.prod(dims)
        self._sizes[part, _BLOCK_CELLS] = math.prod(max(n - 1, 1) for n in dims) if count else 0
        file.skip(6 if "uniform" in words else sum(dims) if "rectilinear" in words else 3 * count)
        file.skip(count * ("iblanked" in words))

    def _section(self, file: _Cursor, part: int, keyword: str) -> None:
        if keyword in ("node_ids", "element_ids", "ghost_flags"):
            file.skip(self._sizes.get((part, "block" if keyword[0] == "n" else _BLOCK_CELLS), 0))
            return
        if not (element := _ELEMENT.fullmatch(keyword)) or element[2] not in _LEVELS_OF_COUNTS:
            raise file.unexpected(keyword)
        count = self._sizes[part, keyword] = file.total(1)
        file.skip(count * self._element_ids)
        for _ in range(_LEVELS_OF_COUNTS[element[2]]):
            count = file.total(count)
        file.skip(count * int(element[1] or 1))


class _Cursor:
    """Steps through a text or binary file. In the latter a line has 80 bytes, and a number four."""

    def __init__(self, content: mmap.mmap, is_binary: bool) -> None:
        self._content, self._is_binary, self._at = content, is_binary, 0
        self._order, self._place = "<", "its header"

    def is_at_end(self) -> bool:
        if self._is_binary:
            return self._at == len(self._content)
        return not _MORE.match(self._content, self._at)

    def line(self) -> str:
        start = self._at
        self._at = start + 80 if self._is_binary else self._content.find(b"\n", start) + 1
        if not start < self._at <= len(self._content):
            raise self.cut_short()
        return self._content[start : self._at].partition(b"\0")[0].decode(errors="replace")

    def keywords(self) -> list[str]:
        while not (words := self.line().lower().split()):
            pass
        return words

    def part_number(self) -> int:
        """Take a part's number. Those are small, which tells the byte order."""
        if self._is_binary:
            self._order = "<" if any(self._content[self._at : self._at + 2]) else ">"
        number = self.total(1)
        self._place = f"part {number}"
        if not self._is_binary:
            self.line()
        return number

    def total(self, count: int) -> int:
        """The sum of the next whole numbers."""
        start = self._at
        self.skip(count, "unsigned")
        stored = self._content[start : self._at]
        if self._is_binary:
            return int(np.frombuffer(stored, f"{self._order}u4").sum())
        return sum(map(int, stored.split()))

    def skip(self, count: int, kind: str = "float") -> None:
        start, content = self._at, self._content
        if self._is_binary:
            self._at += 4 * count
            check_length(content, self._at, self._place)
        elif count:
            self._at = skip_values(content, start, len(content), count, kind, self._place)
            if self._at == len(content):
                check_last_number(content, start, self._place)

    def skip_extents(self) -> None:
        if self._is_binary:
            self.skip(6)
        else:
            for _ in range(3):  # Two to a line, which may touch.
                self.line()

    def cut_short(self) -> BadFileError:
        return BadFileError(f"it is cut short, in or after {self._place}")

    def unexpected(self, word: str) -> BadFileError:
        return BadFileError(f"it has {word[:40]!r} in {self._place}, where a keyword should be")
