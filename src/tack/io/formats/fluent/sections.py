"""The sections of Fluent's legacy files: `(index (header)(body))`, in text or binary."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tack.interop.host.ragged import HostArray
from tack.io.content import unpacked
from tack.io.errors import BadFileError
from tack.io.finite_volume.integers import integers

_WITH_NUMBERS = (10, 11, 12, 13, 18, 40, 41, 58, 59, 61, 62, 300)
_START = re.compile(rb"[^(]*+\(\s*+(\d{1,9})")
_HEADER = re.compile(rb"\s*+\(([^()]*+)\)\s*+(\()?")
_BRACKET = re.compile(rb'(?:[^()"]++|"(?:[^"\\]++|\\.|(?!))*+"|\([^()"]*+\)|(?!))*+([()])', re.S)
"""The next bracket that is neither in a string nor one of an innermost pair."""

_BINARY_END = re.compile(rb"End of Binary Section[\s\d]*+\)(\))?")


class Section(NamedTuple):
    """A section that holds no numbers has all its text as its body.

    Attributes:
        kind: The index that the section has in a text file.
        float_size: The bytes of each float, or 0 in text.
    """

    kind: int
    header: list[bytes]
    body: bytes
    float_size: int = 0
    byte_order: str = "<"

    def fields(self, count: int, base: int = 16) -> list[int]:
        """The first numbers of the header, with zeros for any that it leaves out."""
        try:
            return [int(word, base) for word in [*self.header, *[b"0"] * count][:count]]
        except ValueError:
            raise BadFileError(f"a section {self.kind} has a damaged header") from None

    def integers(self, size: int = 4) -> HostArray:
        return self._binary(f"i{size}") if self.float_size else integers(self.body, 16)

    def floats(self, rows: int, width: int) -> HostArray:
        try:
            values = (
                self._binary(f"f{self.float_size}")
                if self.float_size
                else np.fromstring(self.body.strip(), sep=" ")
            )
        except ValueError:
            raise BadFileError(f"a section {self.kind} has a word that is no number") from None
        if len(values) != rows * width or width < 1:
            raise BadFileError(
                f"a section {self.kind} has {len(values):,} numbers, and not {rows * width:,}"
            )
        return values.reshape(rows, width)

    def _binary(self, code: str) -> HostArray:
        type = np.dtype(self.byte_order + code)
        count, spare = divmod(len(self.body), type.itemsize)
        # Ansys Meshing puts a line break after the numbers, and meshio one before them too.
        if spare and self.body[: spare - 1] + self.body[-1:] != b"\n" * min(spare, 2):
            raise BadFileError(
                f"a binary section {self.kind} has lost or gained bytes, as when Git or FTP "
                "changes the line ends"
            )
        return np.frombuffer(self.body, type, count, spare // 2).astype(code, copy=False)


def sections_of(path: Path) -> Iterator[Section]:
    content, position, order = unpacked(path), 0, "<"
    while start := _START.match(content, position):
        index, position = int(start[1]), start.end()
        precision, kind = divmod(index, 1000)
        header = _HEADER.match(content, position)
        if precision in (2, 3) and header and header[2]:
            if not (mark := _BINARY_END.search(content, header.end())):
                raise BadFileError(f"it is cut short, in a section {index}")
            # The body's bracket is before the mark, or in some versions after it.
            end = content.rfind(b"\n" if mark[1] else b")", header.end(), mark.start())
            body, position = content[header.end() : max(end, 0)], mark.end()
            yield Section(kind, header[1].split(), body, 4 * (precision - 1), order)
        elif kind in _WITH_NUMBERS and header:
            if (end := content.find(b")", header.end()) if header[2] else header.end()) < 0:
                raise BadFileError(f"it is cut short, in a section {index}")
            position = _end_of_section(content, end + bool(header[2]), index)
            yield Section(kind, header[1].split(), content[header.end() : end])
        else:
            position = _end_of_section(content, position, index)
            words = header[1].split() if header else []
            if index == 4 and words:  # The machine's configuration starts with its byte order.
                order = "<" if words[0] == b"60" else ">"
            yield Section(index, words, content[start.end() : position - 1])
    if b"(" in content[position:]:
        raise BadFileError(f"it is cut short or damaged: no section starts at byte {position:,}")


def _end_of_section(content: bytes, position: int, index: int) -> int:
    depth = 1
    while depth:
        if not (bracket := _BRACKET.match(content, position)):
            raise BadFileError(f"it is cut short, in a section {index}")
        depth, position = depth + (1 if bracket[1] == b"(" else -1), bracket.end()
    return position
