"""A ZONE record: what its header declares, and which of its numbers are what."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tack.dataset import shapes
from tack.interop.host.ragged import HostArray
from tack.io.errors import BadFileError
from tack.io.formats.tecplot.numbers import number_of, numbers_in, surplus

_SHAPES = {
    "LINESEG": shapes.LINE,
    "TRIANGLE": shapes.TRIANGLE,
    "QUADRILATERAL": shapes.QUAD,
    "TETRAHEDRON": shapes.TETRAHEDRON,
    "BRICK": shapes.HEXAHEDRON,
    "POLYGON": shapes.POLYGON,
    "POLYHEDRON": shapes.POLYHEDRON,
}
_ASSIGNMENT = re.compile(r"\[([^\]]*)\](?:\s*=\s*(\w+))?")


class Text(NamedTuple):
    """Where a zone's numbers are. They stay in the file, which may have many steps."""

    path: Path
    start: int
    size: int

    def read(self, most: int | None = None) -> bytes:
        with self.path.open("rb") as file:
            file.seek(self.start)
            return file.read(min(self.size, most or self.size))


class ZoneRecord:
    """One zone. Variables are known by their indices.

    Attributes:
        shape: That of the elements, or None in an ordered zone.
        time: None if the zone is static.
        passive: The variables that have no values here.
    """

    def __init__(
        self, settings: dict[str, str], text: Text, width: int, earlier: list[ZoneRecord]
    ) -> None:
        self._settings, self._text, self._width = settings, text, width
        self.number, self.title = len(earlier) + 1, settings.get("T", "")
        self.metadata: dict[str, str] = {}
        self.shape = self._shape()
        self.strand = self.count("STRANDID")
        is_static = "SOLUTIONTIME" not in settings or ("STRANDID" in settings and not self.strand)
        self.time = None if is_static else number_of(settings["SOLUTIONTIME"].encode())
        self.on_cells = {index for index, at in self._locations() if at.startswith("CELL")}
        self.passive = {index for index, _ in self._assigned("PASSIVEVARLIST")}
        self._shared, self._shares_cells = self._sharing(earlier)
        for index, source in self._shared.items():
            self.on_cells |= source.on_cells & {index}
            self.passive |= source.passive & {index}
        self._own = [n for n in range(width) if n not in self._shared and n not in self.passive]
        if "NV" in settings:
            raise BadFileError(
                "its nodes are numbered by a variable (NV), which Tack does not read"
            )

    @property
    def dimension(self) -> int:
        if self.shape:
            return self.shape.dimension
        return sum(self.count(key) > 1 for key in "IJK")

    @cached_property
    def dims(self) -> list[int]:
        """An ordered zone's points along each index. With no I, it has as many as are there."""
        if self._settings.keys() & set("IJK"):
            return [max(self.count(key), 1) for key in "IJK"]
        return [max(-(-len(self._numbers) // max(len(self._own), 1)), 1), 1, 1]

    @property
    def num_points(self) -> int:
        return self.count("NODES", "N", "I") if self.shape else math.prod(self.dims)

    @property
    def num_cells(self) -> int:
        if self.shape:
            return self.count("ELEMENTS", "E", "J")
        return math.prod(max(size - 1, 1) for size in self.dims)

    def count(self, *keys: str) -> int:
        """The value of the first of these settings that the header has, or 0."""
        for key in (key for key in keys if key in self._settings):
            if not re.fullmatch(r"\+?\d+|-1", value := self._settings[key]):
                raise BadFileError(f"its {key} is {value!r}, which is not a count")
            return int(value)
        return 0

    def source_of(self, index: int | None) -> ZoneRecord:
        """The zone that has a variable's numbers, or for None those of the elements."""
        return (self._shares_cells if index is None else self._shared.get(index)) or self

    def sources(self) -> set[ZoneRecord]:
        return {self, self.source_of(None), *self._shared.values()}

    def forget(self) -> None:
        """Let go of the numbers that were parsed."""
        for name in ("_numbers", "_columns"):
            vars(self).pop(name, None)

    def variable(self, index: int) -> HostArray:
        """A copy of a variable's values."""
        source = self.source_of(index)
        values = np.zeros(self.num_points) if index in self.passive else source._columns[index]
        if len(values) != self._length(index):
            raise BadFileError(f"it shares a variable with zone {source.number}, of another size")
        return values.copy()

    def connectivity(self) -> HostArray:
        """The numbers after the variables' values."""
        source = self.source_of(None)
        numbers = source._checked_numbers[sum(map(source._length, source._own)) :]
        with np.errstate(invalid="ignore"):
            ids = numbers.astype(np.int64)
        if (is_bad := ids != numbers).any():
            raise BadFileError(f"its connectivity has {numbers[is_bad][0]}, which is not an id")
        return ids

    def _shape(self) -> shapes.Shape | None:
        settings = self._settings
        if not (name := settings.get("ZONETYPE", settings.get("ET", "")).upper()):
            is_ordered = not settings.get("F", "").upper().startswith("FE")
            return None if is_ordered and not self.count("E", "ELEMENTS") else shapes.QUAD
        if name != "ORDERED" and name.removeprefix("FE") not in _SHAPES:
            raise BadFileError(f"its type is {name}, which Tack does not read")
        return _SHAPES.get(name.removeprefix("FE"))

    def _assigned(self, key: str) -> Iterator[tuple[int, str]]:
        """Each variable in a setting such as `([1-3,5]=A, [4]=B)`, with its value."""
        for listed, value in _ASSIGNMENT.findall(self._settings.get(key, "")):
            for first, last in re.findall(r"(\d+)(?:\s*-\s*(\d+))?", listed):
                for index in range(int(first) - 1, min(int(last or first), self._width)):
                    yield index, value.upper()

    def _locations(self) -> Iterator[tuple[int, str]]:
        if "[" in (given := self._settings.get("VARLOCATION", "")):
            return self._assigned("VARLOCATION")
        return enumerate(re.findall(r"\w+", given.upper()))

    def _sharing(
        self, earlier: list[ZoneRecord]
    ) -> tuple[dict[int, ZoneRecord], ZoneRecord | None]:
        """The zones that hold this zone's shared variables, and its shared connectivity."""

        def zone(number: str | int) -> ZoneRecord:
            if not (str(number).isdigit() and 1 <= int(number) <= len(earlier)):
                raise BadFileError(f"it shares with zone {number}, which does not come before it")
            return earlier[int(number) - 1]

        duplicated = re.findall(r"\w+", self._settings.get("D", "").upper())
        sources = {int(each) - 1: zone(len(earlier)) for each in duplicated if each.isdigit()}
        sources |= {n: zone(given or len(earlier)) for n, given in self._assigned("VARSHARELIST")}
        number = len(earlier) if "FECONNECT" in duplicated else self.count("CONNECTIVITYSHAREZONE")
        cells = zone(number) if number else None
        shared = {index: source._shared.get(index, source) for index, source in sources.items()}
        return shared, cells and (cells._shares_cells or cells)

    def _length(self, index: int) -> int:
        return self.num_cells if index in self.on_cells else self.num_points

    @cached_property
    def _declared(self) -> int | None:
        """How many numbers the header declares, or None if it leaves that open."""
        if not (self.shape or self._settings.keys() & set("IJK")):
            return None
        count = sum(map(self._length, self._own))
        if not self.shape or self._shares_cells:
            return count
        if self.shape.is_fixed:
            return count + self.num_cells * len(self.shape.corners) if self.num_cells else None
        faces = self.count("FACES")
        if self.shape is shapes.POLYGON:
            return count + 4 * faces
        return count + 3 * faces + self.count("TOTALNUMFACENODES")

    @cached_property
    def _numbers(self) -> HostArray:
        # What follows the cells only tells Tecplot which zones are neighbours.
        has_more = self.count("FACENEIGHBORCONNECTIONS") + self.count("NUMCONNECTEDBOUNDARYFACES")
        limit = None if has_more else self._declared
        numbers = numbers_in(self._text.read(), limit)
        if limit is not None and len(numbers) > limit:
            raise surplus(limit)
        return numbers[: self._declared]

    @property
    def _checked_numbers(self) -> HostArray:
        needed = self._declared or sum(map(self._length, self._own))
        if (count := len(self._numbers)) < needed:
            raise BadFileError(f"it is cut short: it has {count:,} of its {needed:,} numbers")
        return self._numbers

    @cached_property
    def _columns(self) -> dict[int, HostArray]:
        numbers, ends = self._checked_numbers, np.cumsum([*map(self._length, self._own)])
        if self._is_in_blocks():
            return dict(zip(self._own, np.split(numbers, ends), strict=False))
        rows = numbers[: ends[-1]].reshape(-1, len(self._own))
        return dict(zip(self._own, rows.T, strict=True))

    def _is_in_blocks(self) -> bool:
        """With no packing named, the first line tells: by points, it has one of each variable."""
        if self.on_cells.intersection(self._own):
            return True
        if packing := self._settings.get("DATAPACKING", self._settings.get("F")):
            return "BLOCK" in packing.upper()
        lines = self._text.read(1 << 16).splitlines()
        counts = (len(numbers_in(line, None)) for line in lines)
        return self._declared is not None and next(filter(None, counts), 0) != len(self._own)
