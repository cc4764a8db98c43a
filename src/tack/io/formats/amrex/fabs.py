"""A level's values: a MultiFab, whose own header lists each box and where its FAB is stored."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from tack.interop.host.ragged import HostArray
from tack.io.errors import BadFileError, faults_in
from tack.io.formats.amrex.header import Header, Lines, boxes_in, natural

_REALS = re.compile(r"\(\(\d+,\s*\((\d+ \d+ \d+)[\d ]*\)\),\s*\(\d+,\s*\(([\d ]+)\)\)\)")
_IEEE = {"32 8 23": 4, "64 11 52": 8}
"""The bits of a number, of its exponent and of its fraction, and so its size."""


class MultiFab:
    """A level's boxes and their values.

    Attributes:
        boxes: The indices of each box's first and last cell.
    """

    def __init__(self, folder: Path, prefix: str, header: Header) -> None:
        self._prefix, self._dimension = _within(prefix), header.dimension
        self._folder, self._count = folder, len(header.names)
        with faults_in(f"{prefix}_H"):
            self._read(Lines(folder / f"{self._prefix}_H"))
            self._check(header, next(each for each in header.levels if each.prefix == prefix))

    def source(self, k: int) -> str:
        return str(self._prefix.parent / self._places[k][0])

    @contextmanager
    def opened(self, k: int) -> Iterator[Callable[[int], HostArray]]:
        """A function that reads one of a box's components, without its ghost cells."""
        (lower, upper), offset = self._ends[k], self._places[k][1]
        stored, dtype = np.array([lower - self._ghosts, upper + self._ghosts]), self._dtype
        with (self._folder / self.source(k)).open("rb") as file:
            length = os.fstat(file.fileno()).st_size
            file.seek(min(offset, length))
            if dtype is None:
                dtype, stored = self._fab_header(file.readline(1024), k)
                offset = file.tell()
            shape = (stored[1] - stored[0] + 1)[::-1].tolist()
            size = math.prod(shape) * dtype.itemsize
            if (needed := offset + size * self._count) > length:
                raise BadFileError(
                    f"it is cut short: it has {length:,} bytes, and needs {needed:,}"
                )
            file.seek(needed)
            if self._dtype is None and file.read(3) not in (b"", b"FAB"):
                raise BadFileError(f"it has stray bytes after the box that ends at byte {needed:,}")
            valid = tuple(map(slice, (lower - stored[0])[::-1], (upper - stored[0] + 1)[::-1]))

            def component(c: int) -> HostArray:
                file.seek(offset + c * size)
                return np.fromfile(file, dtype, math.prod(shape)).reshape(shape)[valid].ravel()

            yield component

    def _read(self, lines: Lines) -> None:
        d = self._dimension
        if (version := lines.count("the version")) not in (1, 2, 3, 4):
            raise BadFileError(f"it has the version {version}, and Tack reads 1 to 4")
        lines.count("the way it was written")
        if (count := lines.count("the number of components")) != self._count:
            raise BadFileError(f"it has {count} components, and Header {self._count} variables")
        ghosts = lines.parsed(
            "the ghost cells",
            lambda x: np.full(d, [*map(natural, x.strip("()").split(","))]),
        )
        self._ghosts = np.pad(ghosts, (0, 3 - d))
        count = lines.parsed("the number of boxes", lambda text: natural(text[1:].split()[0]))
        rows = [lines.parsed("a box", lambda text: boxes_in(text, d)[0]) for _ in range(count)]
        boxes = np.reshape(rows, (count, 3, 3)).astype(np.int64)
        lines.parsed("the ) after the boxes", [")"].index)
        lines.parsed("the number of boxes again", [str(count)].index)
        self._places = [lines.parsed("a FabOnDisk", _place) for _ in range(count)]
        if len(set(self._places)) < count:
            raise BadFileError("it gives two boxes the same values")
        # Later versions describe the numbers here, and not before each box's values.
        self._dtype = _type_of("".join(lines.lines[lines.place :])) if version > 1 else None
        if len(kinds := np.unique(boxes[:, 2, :d])) > 1:
            raise BadFileError("its values are on faces or edges, and Tack reads cells and points")
        self.is_nodal, self._ends = bool(kinds.any()), boxes[:, :2]
        self.boxes = boxes[:, :2] - boxes[:, 2:] * [[0], [1]]

    def _check(self, header: Header, level: Any) -> None:
        """The two headers give each box once in indices and once in space."""
        if len(level.extents) != len(self.boxes):
            raise BadFileError(f"it has {len(self.boxes)} boxes, and Header {len(level.extents)}")
        found = (level.extents - header.origin) / level.spacing - [[0], [1]]
        # Some writers give a box of points one cell more.
        is_off = abs(found - self.boxes[..., : header.dimension]) > 0.5 + self.is_nodal
        for k in np.flatnonzero(is_off.any(axis=(1, 2))):
            raise BadFileError(f"its box {k} is not where Header says")

    def _fab_header(self, line: bytes, k: int) -> tuple[np.dtype[Any], Any]:
        """The type of a box's numbers, and the indices that they span."""
        text, place = line.decode("ascii", "replace"), f"at byte {self._places[k][1]:,}"
        try:
            (box,), count = boxes_in(text, self._dimension), int(text.rsplit(")")[-1])
        except (ValueError, OverflowError):
            cause = "no box starts" if line else "it is cut short: it ends before the box"
            raise BadFileError(f"{cause} {place}") from None
        lower, upper = self._ends[k]
        is_grown = (lower - box[0] == box[1] - upper).all() and (box[0] <= lower).all()
        if count != self._count or not is_grown:
            raise BadFileError(f"the box {place} is not the one that {self._prefix}_H lists")
        return _type_of(text), box[:2]


def _within(name: str) -> PurePosixPath:
    path = PurePosixPath(name.replace("\\", "/"))
    if path.is_absolute() or ".." in path.parts or not path.name or {*name} & {"\0", ":"}:
        raise BadFileError(f"it names the file {name!r}, which is not within the plotfile")
    return path


def _place(text: str) -> tuple[PurePosixPath, int]:
    name, offset = text.removeprefix("FabOnDisk:").split()
    return _within(name), natural(offset)


def _type_of(text: str) -> np.dtype[Any]:
    if (match := _REALS.search(text)) and (size := _IEEE.get(match[1])):
        order = [*map(int, match[2].split())]
        for mark, places in (">", range(1, size + 1)), ("<", range(size, 0, -1)):
            if order == [*places]:
                return np.dtype(f"{mark}f{size}")
    raise BadFileError("its numbers are not described as IEEE floats of 4 or 8 bytes")
