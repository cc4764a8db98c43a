"""A plotfile's `Header`: its variables, its domain and its levels."""

from __future__ import annotations

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tack.io.errors import BadFileError, faults_in

_BOX = re.compile(r"\(\s*\(([-\d, ]+)\)\s*\(([-\d, ]+)\)\s*\(([\d, ]+)\)\s*\)")


class Lines:
    """The lines of a text file, read in turn. An error names the line."""

    def __init__(self, path: Path) -> None:
        self.lines, self.place = path.read_text("utf-8-sig", "replace").splitlines(), 0
        self.skip_while("")

    def text(self, what: str) -> str:
        if self.place >= len(self.lines):
            raise BadFileError(f"it is cut short: it ends before {what}")
        self.place += 1
        return self.lines[self.place - 1].strip()

    def skip_while(self, start: str) -> None:
        """Pass over empty lines, and those that start so."""
        while self.place < len(self.lines) and self.lines[self.place].strip()[:1] in start:
            self.place += 1

    def parsed(self, what: str, parse: Callable[[str], Any]) -> Any:
        text = self.text(what)
        try:
            return parse(text)
        except (ValueError, IndexError, OverflowError):
            raise BadFileError(
                f"line {self.place} should be {what}, but is {text[:60]!r}"
            ) from None

    def count(self, what: str) -> int:
        return self.parsed(what, natural)  # type: ignore[no-any-return]

    def floats(self, what: str, count: int) -> Any:
        def parse(text: str) -> Any:
            return np.asarray_chkfinite(text.upper().replace("D", "E").split(), float).reshape(
                count
            )

        return self.parsed(what, parse)


def natural(text: str) -> int:
    if (number := int(text)) < 0:
        raise ValueError
    return number


def boxes_in(text: str, dimension: int) -> Any:
    """Three rows for each box in some text: its two ends, and 1 for each nodal axis."""
    rows = [[part.split(",") for part in match] for match in _BOX.findall(text)]
    boxes = np.array(rows, np.int64).reshape(len(rows), 3, dimension)
    return np.pad(boxes, [(0, 0), (0, 0), (0, 3 - dimension)])


class HeaderLevel(NamedTuple):
    """`extents` are the corners of each box in space, and `prefix` names the level's files."""

    spacing: Any
    extents: Any
    prefix: str


class Header:
    def __init__(self, folder: Path) -> None:
        with faults_in("Header"):
            self._read(Lines(folder / "Header"))

    def _read(self, lines: Lines) -> None:
        if "checkpoint" in lines.text("its version").lower():
            raise BadFileError(
                "it is that of a checkpoint, and only a plotfile names its variables"
            )
        count = lines.count("the number of variables")
        self.names = [lines.text("a variable's name") for _ in range(count)]
        if len(set(self.names)) < count:
            repeated = next(name for name in self.names if self.names.count(name) > 1)
            raise BadFileError(f"it has two variables called {repeated!r}")
        self.dimension = d = lines.parsed(
            "the dimension", lambda text: ("", "1", "2", "3").index(text, 1)
        )
        self.time = float(lines.floats("the time", 1)[0])
        levels = range(lines.count("the finest level") + 1)
        lower, upper = lines.floats("the lower corner", d), lines.floats("the upper corner", d)
        # A ratio is given for x alone, so the spacings must tell the ratios.
        lines.text("the ratios")
        first, last, _ = lines.parsed(
            "the levels' domains", lambda text: boxes_in(text, d)[0, :, :d]
        )
        lines.skip_while("(")
        self.step = lines.parsed("the levels' steps", lambda text: int(text.split()[0]))
        spacings = [lines.floats("a level's spacing", d) for _ in levels]
        if not np.allclose(spacings[0] * (last - first + 1), upper - lower, rtol=1e-4, atol=0):
            raise BadFileError("its corners, its domain and its first spacing do not agree")
        self.origin = lower - first * spacings[0]
        self.coordinates = lines.parsed("the coordinate system", int)
        lines.count("the width of the boundary")
        self.levels = []
        for level in levels:
            boxes = lines.parsed("a level and its count of boxes", lambda x: natural(x.split()[1]))
            lines.text("a level's step")
            ends = [lines.floats("the ends of a box", 2) for _ in range(boxes * d)]
            extents = np.reshape(ends, (boxes, d, 2)).swapaxes(1, 2)
            self.levels.append(HeaderLevel(spacings[level], extents, lines.text("a level's files")))
