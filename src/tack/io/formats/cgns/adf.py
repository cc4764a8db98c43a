"""CGNS's nodes in ADF, the format that it had before HDF5, and that many meshers still write.

A node has a header of 246 bytes, which points to a table of its children and to its data. Addresses
and sizes are hexadecimal text in version A, and binary in version B.
"""

from __future__ import annotations

import math
import mmap
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal

import numpy as np

from tack.interop.host.ragged import HostArray
from tack.io.content import check_length
from tack.io.errors import BadFileError
from tack.io.formats.cgns.tree import Follow, Link, Node, text_of

_BLOCK, _ADDRESS, _TAG, _NAME = 4096, 12, 4, 32
_KINDS = {"I": "i", "U": "u", "R": "f", "C": "i", "B": "u", "X": "c"}


def is_adf(content: mmap.mmap) -> bool:
    return content[4:24] == b"ADF Database Version"


class AdfFile:
    def __init__(self, mapping: Callable[[], mmap.mmap], path: Path, follow: Follow) -> None:
        self._mapping, self.path, self.follow = mapping, path, follow
        check_length(content := self.content, 186, "its header")
        self.is_text = content[25:26] == b"A"
        if (numbers := content[100:101]) not in b"BL":
            raise BadFileError("its numbers are a Cray's or another machine's, and not IEEE's")
        self.order: Literal["big", "little"] = "big" if numbers == b"B" else "little"
        check_length(content, self.address(146), "its ADF data")

    @property
    def content(self) -> mmap.mmap:
        return self._mapping()

    def root(self) -> Node:
        return _AdfNode(self, self.address(134))

    def address(self, at: int) -> int:
        return self.number(at, 8) * _BLOCK + self.number(at + 8, 4)

    def number(self, at: int, width: int) -> int:
        if self.is_text:
            return self.hexadecimal(at, width)
        return int.from_bytes(self.content[at : at + width], self.order)

    def hexadecimal(self, at: int, width: int) -> int:
        return int(self.content[at : at + width], 16)

    def text(self, at: int) -> str:
        return text_of(self.content[at : at + _NAME])

    def expect(self, tag: bytes, at: int) -> None:
        if self.content[at : at + _TAG].lower() != tag.lower():
            raise BadFileError(f"its ADF data is damaged at byte {at:,}")


class _AdfNode(Node):
    def __init__(self, file: AdfFile, at: int) -> None:
        file.expect(b"NoDe", at)
        self._file, self._at = file, at
        self.name, self._type = file.text(at + 4), file.text(at + 96)

    @property
    def label(self) -> str:
        return self._file.text(self._at + 36)

    def values(self) -> HostArray:
        file, at = self._file, self._at
        if self._type == "MT":
            return np.empty(0, "i1")
        code = "i1" if self._type == "LK" else _KINDS[self._type[0]] + self._type[1:]
        type = np.dtype(code).newbyteorder(file.order)
        axes = range(file.hexadecimal(at + 128, 2))
        size = math.prod(file.number(at + 130 + 8 * axis, 8) for axis in axes) * type.itemsize
        content = bytearray()
        for start in self._chunks():
            file.expect(b"DaTa", start)
            first = start + _TAG + _ADDRESS
            content += file.content[first : min(file.address(start + _TAG), first + size)]
        if len(content) < size:
            raise BadFileError(f"its node {self.name!r} has less data than it declares")
        values = np.frombuffer(content, type, size // type.itemsize)
        return values.astype(type.newbyteorder("="), copy=False)

    def _chunks(self) -> list[int]:
        """Where the data is. Data that grew has a table of chunks, each with a start and an end."""
        file = self._file
        count, at = file.hexadecimal(self._at + 226, 4), file.address(self._at + 230)
        if count < 2:
            return [at] * count
        file.expect(b"DCtb", at)
        return [file.address(at + _TAG + _ADDRESS * (1 + 2 * n)) for n in range(count)]

    def _children(self) -> Iterator[Node]:
        file = self._file
        entries = file.address(self._at + 84) + _TAG + _ADDRESS
        for n in range(file.hexadecimal(self._at + 68, 8)):
            child = _AdfNode(file, file.address(entries + n * (_NAME + _ADDRESS) + _NAME))
            yield Link(child.name, child._target) if child._type == "LK" else child

    def _target(self) -> Node:
        path = self._file.path
        *file, place = re.split("[>:](?=[^>:]*$)", self.text())
        return self._file.follow(path.parent / ("".join(file) or path.name), place)
