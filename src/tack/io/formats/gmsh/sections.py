"""The sections of an MSH file, and the numbers in them."""

from __future__ import annotations

import mmap
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tack.interop.host.ragged import HostArray, offsets_of
from tack.io.content import unpacked
from tack.io.errors import BadFileError
from tack.io.text_rows import parse_numbers, whole, word_counts

_OPENING = re.compile(rb"\$(\w+)[ \t\r]*(?:\n|\Z)")
_FORMAT = re.compile(rb"\s*(\d(?:\.\d+)?)\s+([01])\s+([48])\s*?\n(.{4})?", re.S)
_VERSION_1 = {b"NOD": "Nodes", b"NOE": "Nodes", b"ELM": "Elements"}


class Section(NamedTuple):
    """What lies between `$Name` and `$EndName`."""

    name: str
    start: int
    stop: int


def _content_of(path: Path) -> bytes | mmap.mmap:
    if not path.stat().st_size:
        raise BadFileError("it is empty")
    if path.suffix.lower() == ".gz":
        return unpacked(path)
    # The map lasts as long as the arrays that view it, so a mesh keeps only copies of those.
    with path.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


class MshFile:
    """A file's sections and its format.

    Attributes:
        byte_order: "<" or ">" if it is binary, and empty if it is text.
    """

    def __init__(self, path: Path) -> None:
        content, self._path = _content_of(path), path
        self.content, self.sections = content, [*_sections(content)]
        self.version, self.byte_order, self.size_width = 1.0, "", 8
        if not self.sections:
            raise BadFileError("it is cut short, or is no Gmsh file: it has no $MeshFormat")
        for section in self.named("MeshFormat")[:1]:
            if not (match := _FORMAT.match(content[section.start : section.stop])):
                raise BadFileError("its $MeshFormat is damaged")
            self.version, self.size_width = float(match[1]), int(match[3])
            if match[2] == b"1":
                self.byte_order = ">" if match[4] == b"\0\0\0\1" else "<"
        if not (self.version < 3 or self.version in (4, 4.1)):
            raise BadFileError(f"it is in version {self.version:g} of MSH: save it as 4.1 or 2.2")

    @contextmanager
    def opened(self) -> Iterator[None]:
        """A block that reads the content. A series maps no file between steps, as it may change."""
        self.content = self.content or _content_of(self._path)
        try:
            yield
        finally:
            self.close()

    def close(self) -> None:
        """What was decompressed is kept."""
        if isinstance(self.content, mmap.mmap):
            self.content = b""

    def named(self, *names: str) -> list[Section]:
        return [section for section in self.sections if section.name in names]


class Cursor:
    """Takes a section's values in turn. A kind is "int", "size" or "double", as in the manual."""

    def __init__(self, file: MshFile, section: Section) -> None:
        self.owner, self.is_text = f"${section.name}", not file.byte_order
        self._content, self._at, self._stop = file.content, section.start, section.stop
        types = {"int": "i4", "size": f"i{file.size_width}", "double": "f8"}
        self._types = {kind: np.dtype(file.byte_order + type) for kind, type in types.items()}
        self._parsed: HostArray | None = None

    def line(self) -> bytes:
        """The next line that is not blank. Binary files too have their headings as text."""
        while (end := self._content.find(b"\n", self._at, self._stop)) >= 0:
            line, self._at = self._content[self._at : end].strip(), end + 1
            if line:
                return line
        raise self._too_short()

    def rest(self) -> Section:
        """What has not been taken yet."""
        return Section(self.owner[1:], self._at, self._stop)

    def count_line(self) -> int:
        if not (line := self.line()).isdigit():
            raise BadFileError(
                f"{self.owner} has {line[:40].decode(errors='replace')!r} as a count"
            )
        return int(line)

    def take(self, kind: str, count: int) -> HostArray:
        """So many values, as i64 or f64."""
        values = self.words(count) if self.is_text else self._binary(self._types[kind], count)
        return values.astype(float, copy=False) if kind == "double" else self.whole(values)

    def one(self, kind: str) -> int:
        return int(self.take(kind, 1)[0])

    def tagged_rows(self, count: int, width: int) -> tuple[HostArray, HostArray]:
        """The tags and the values of rows that have an int, and then `width` doubles."""
        if self.is_text:
            rows = self.words(count * (width + 1)).reshape(count, width + 1)
            return self.whole(rows[:, 0]), rows[:, 1:]
        rows = self._binary(np.dtype("u1"), count * (4 + 8 * width)).reshape(count, 4 + 8 * width)
        tags = rows[:, :4].copy().view(self._types["int"]).ravel()
        return self.whole(tags), self.doubles(rows[:, 4:])

    def lines(self, declared: int, dtype: type[int] | type[float]) -> tuple[HostArray, HostArray]:
        """The numbers of the remaining text, and the offsets of its lines among them."""
        text = self._content[self._at - 1 : self._stop]
        offsets = offsets_of((counts := word_counts(text))[counts > 0])
        if (held := len(offsets) - 1) != declared:
            raise BadFileError(f"{self.owner} declares {declared:,}, and has {held:,} lines")
        return parse_numbers(text, dtype, self.owner), offsets

    def ints(self) -> HostArray:
        """The rest of a binary section as i32. `doubles` joins pairs of them again."""
        return self._binary(self._types["int"], (self._stop - self._at) // 4).astype(
            "i4", copy=False
        )

    def doubles(self, raw: HostArray) -> HostArray:
        stored = np.ascontiguousarray(raw, raw.dtype.newbyteorder(self._types["int"].byteorder))
        return stored.view(self._types["double"]).astype(float)

    def whole(self, values: HostArray) -> HostArray:
        return whole(values, self.owner)

    def finish(self) -> None:
        has_words = self._parsed is not None and len(self._parsed)
        if has_words or self._content[self._at : self._stop].strip():
            raise BadFileError(f"{self.owner} has more values than it declares")

    def words(self, count: int | None = None) -> HostArray:
        """The next numbers of a text section, by default all."""
        if self._parsed is None:
            text, self._at = self._content[self._at : self._stop], self._stop
            self._parsed = parse_numbers(
                text, int if self.owner == "$Elements" else float, self.owner
            )
        count = len(self._parsed) if count is None else count
        if not 0 <= count <= len(self._parsed):
            raise self._too_short()
        taken, self._parsed = self._parsed[:count], self._parsed[count:]
        return taken

    def _binary(self, dtype: np.dtype[np.generic], count: int) -> HostArray:
        start, self._at = self._at, self._at + count * dtype.itemsize
        if not start <= self._at <= self._stop:
            raise self._too_short()
        return np.frombuffer(self._content, dtype, count, start)

    def _too_short(self) -> BadFileError:
        return BadFileError(f"it is cut short: {self.owner} has fewer values than it declares")


def _sections(content: bytes | mmap.mmap) -> Iterator[Section]:
    at, is_binary = 0, False
    while opening := _OPENING.search(content, at):
        name = opening[1]
        # Gmsh takes any end mark, and so files with a misspelt one are in use.
        mark = b"$END" if name in _VERSION_1 else b"$End"
        closing = mark + name * (is_binary or name == b"Comments")
        stop = content.find(closing, opening.end())
        if stop < 0 or len(content) < stop + len(mark + name):
            raise BadFileError(f"it is cut short: ${name.decode()} has no end")
        yield Section(_VERSION_1.get(name, name.decode()), opening.end(), stop)
        is_binary |= name == b"MeshFormat" and b"\0" in content[opening.end() : stop]
        at = stop + len(mark)
