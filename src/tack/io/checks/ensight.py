"""Finding the sections of an EnSight Gold case's files, and checking that they are whole.

Where one ends early, VTK's reader makes up the values, or leaves out the cells, or crashes.
"""

from __future__ import annotations

import math
import mmap
import re
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from tack.interop.host.ragged import HostArray
from tack.io.checks.ascii_values import check_last_number, skip_values
from tack.io.content import check_length
from tack.io.errors import BadFileError
from tack.io.text_rows import parse_numbers

_ELEMENT = re.compile(r"(?:g_)?(?:point|(?:bar|tria|quad|tetra|pyramid|penta|hexa)(\d+)|n(\w+)ed)")
_LEVELS_OF_COUNTS = {None: 0, "sid": 1, "fac": 2}
_MORE = re.compile(rb"\s*+\S")


def can_check(content: mmap.mmap) -> bool:
    """Whether a file can be checked: not one of Fortran's records, nor one with all time steps."""
    head = content[:200].lower()
    return b"fortran binary" not in head and b"begin time step" not in head


class Span(NamedTuple):
    """Where some numbers are.

    Attributes:
        form: Their type in NumPy, which starts with a byte order unless they are text.
    """

    start: int
    stop: int
    form: str

    def numbers(self, content: mmap.mmap) -> HostArray:
        """A copy, as f32 or i32."""
        type = self.form[-2:]
        if type != self.form:
            count = (self.stop - self.start) // 4
            return np.frombuffer(content, self.form, count, self.start).astype(type)
        text = content[self.start : self.stop]
        with np.errstate(over="ignore"):
            return parse_numbers(text, float if type == "f4" else int, "a section").astype(type)


@dataclass
class Part:
    """A part of a geometry.

    Attributes:
        kind: The words that start its nodes, such as `block rectilinear`.
        size: How many nodes it has.
        dims: Those of a block, and otherwise none.
        elements: Each section's keyword, with its counts of faces and nodes if any, and its nodes.
        counts: How many elements each of those has.
        has_more: Whether it is a block with ids or ghost flags.
    """

    name: str
    kind: list[str]
    size: int
    coordinates: Span
    dims: list[int] = field(default_factory=list)
    node_ids: Span | None = None
    iblanks: Span | None = None
    elements: list[tuple[str, list[Span]]] = field(default_factory=list)
    counts: list[int] = field(default_factory=list)
    has_more: bool = False

    def sizes_of(self, keyword: str, on_nodes: bool) -> list[int]:
        """How many nodes or elements each section with a keyword has."""
        if keyword == self.kind[0] and (on_nodes or not self.dims):
            return [self.size]
        if keyword == self.kind[0]:
            return [math.prod(max(n - 1, 1) for n in self.dims) if self.size else 0]
        return [n for (x, _), n in zip(self.elements, self.counts, strict=True) if x == keyword]


class Values(NamedTuple):
    """A section of a variable: perhaps of some `rows` only, or with a number for `undefined`."""

    keyword: str
    values: Span
    rows: Span | None
    undefined: Span | None


class Geometry:
    """The parts in a geometry file, by their numbers. It is checked as they are found."""

    def __init__(self, content: mmap.mmap, *, may_lack_elements: bool = False) -> None:
        self.parts: dict[int, Part] = {}
        self._is_binary = content[:8].lower() == b"c binary"
        file = _Cursor(content, self._is_binary)
        for _ in range(2 + self._is_binary):
            file.line()
        self._has_node_ids, self._has_element_ids = (
            file.keywords()[-1] in ("given", "ignore") for _ in range(2)
        )
        number, words = None, file.keywords()
        if words[0] == "extents":
            file.skip_extents()
            words = file.keywords()
        while True:
            if words[0] == "part":
                number, name = file.part_number(), file.line().rstrip("\r\n")
                self.parts[number] = self._part(file, name, file.keywords())
            elif number is None:
                raise file.unexpected(words[0])
            else:
                self._section(file, self.parts[number], words[0])
            if file.is_at_end():
                break
            words = file.keywords()
        last = self.parts[number]
        if words[0] == "part" and last.size and not (last.dims or may_lack_elements):
            raise BadFileError(f"it is cut short: part {number} has nodes and no elements")

    def values_in(
        self, content: mmap.mmap, components: int, on_nodes: bool
    ) -> dict[int, list[Values]]:
        """The sections in a variable's file, by the numbers of their parts."""
        file = _Cursor(content, self._is_binary)
        file.line()
        found: dict[int, list[Values]] = {}
        number, part = None, None
        while number is None or not file.is_at_end():
            keyword, *options = file.keywords()
            if keyword == "part":
                part = self.parts.get(number := file.part_number())
                if file.is_at_end() and (part is None or part.size):
                    raise file.cut_short()
                continue
            if number is None or not (sizes := part and part.sizes_of(keyword, on_nodes)):
                raise BadFileError(
                    f"it has {keyword!r} in part {number}, and the geometry does not"
                )
            earlier = sum(each.keyword == keyword for each in found.setdefault(number, []))
            count, rows = sizes[min(earlier, len(sizes) - 1)], None
            if "partial" in options:
                rows = file.skip(count := file.total(1), "i4")
            undefined = file.skip(1) if "undef" in options else None
            found[number].append(Values(keyword, file.skip(count * components), rows, undefined))
        return found

    def _part(self, file: _Cursor, name: str, words: list[str]) -> Part:
        if words[0] == "coordinates":
            count = file.total(1)
            node_ids = file.skip(count, "i4") if self._has_node_ids else None
            return Part(name, words, count, file.skip(3 * count), node_ids=node_ids)
        if words[0] != "block":
            raise file.unexpected(words[0])
        dims = [file.total(1) for _ in range(3)]
        if "range" in words:
            dims = [1 - file.total(1) + file.total(1) for _ in range(3)]
        count = math.prod(dims)
        size = 6 if "uniform" in words else sum(dims) if "rectilinear" in words else 3 * count
        part = Part(name, words, count, file.skip(size), dims)
        part.iblanks = file.skip(count, "i4") if "iblanked" in words else None
        return part

    def _section(self, file: _Cursor, part: Part, keyword: str) -> None:
        if keyword in ("node_ids", "element_ids", "ghost_flags"):
            file.skip(sum(part.sizes_of("block", on_nodes=keyword == "node_ids")))
            part.has_more = True
            return
        if not (element := _ELEMENT.fullmatch(keyword)) or element[2] not in _LEVELS_OF_COUNTS:
            raise file.unexpected(keyword)
        part.counts.append(count := file.total(1))
        file.skip(count * self._has_element_ids)
        spans = []
        for _ in range(_LEVELS_OF_COUNTS[element[2]]):
            count = file.total(count)
            spans.append(file.latest)
        part.elements.append((keyword, [*spans, file.skip(count * int(element[1] or 1), "i4")]))


class _Cursor:
    """Steps through a text or binary file. In the latter a line has 80 bytes, and a number four."""

    def __init__(self, content: mmap.mmap, is_binary: bool) -> None:
        self._content, self._is_binary, self._at = content, is_binary, 0
        self._order, self._place = "<", "its header"
        self.latest = Span(0, 0, "f4")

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
        self.skip(count, "i4", "unsigned")
        stored = self._content[start : self._at]
        if self._is_binary:
            return int(np.frombuffer(stored, f"{self._order}u4").sum())
        return sum(map(int, stored.split()))

    def skip(self, count: int, type: str = "f4", kind: str = "float") -> Span:
        """Take some numbers, which are then the `latest`. `kind` is how they must be spelled."""
        start, content = self._at, self._content
        if self._is_binary:
            self._at += 4 * count
            check_length(content, self._at, self._place)
        elif count:
            self._at = skip_values(content, start, len(content), count, kind, self._place)
            if self._at == len(content):
                check_last_number(content, start, self._place)
        self.latest = Span(start, self._at, self._order * self._is_binary + type)
        return self.latest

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
