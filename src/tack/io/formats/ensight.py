"""EnSight cases. Each part is a block.

VTK reads the case. Its text is looked at here only to find the files of one step, and check them.
"""

from __future__ import annotations

import bisect
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tack.interop.host.memory import is_remembering, recall
from tack.interop.vtk.arrays import new_vtk, text_of
from tack.io.checks.ensight import Geometry, can_check
from tack.io.content import mapped, stamp_of
from tack.io.errors import BadFileError, faults_in
from tack.io.loaders import Format, RawPiece, Request
from tack.io.vtk_readers import output_of, pieces_of, times_of
from tack.notices import warn

_ENTRY = re.compile(r"^[ \t]*([a-z][a-z ]*):(.*(?:\n[ \t]*[-+.\d].*)*)", re.M)
"""A keyword and its value, which numbers on further lines continue."""

_STRAY_LINE = re.compile(
    r"^[ \t]*+(?!(?:FORMAT|GEOMETRY|VARIABLE|TIME|FILE|MATERIAL|BLOCK_CONTINUATION|SCRIPTS)\s*$)"
    r"[A-Za-z][^:\n]*$",
    re.M,
)
_WORD = re.compile(r'"[^"]*"|\S+')
_VARIABLE = re.compile(r"(scalar|vector|tensor symm|tensor asym) per (node|element)")
_UNREADABLE = re.compile(r"tensor per \w+|(?:time values|filename numbers) file")
"""VTK would never finish with a tensor that is neither symm nor asym."""

_COMPONENTS = {"scalar": 1, "vector": 3, "tensor symm": 6, "tensor asym": 9}


def load(path: Path, request: Request) -> Sequence[RawPiece]:
    case = recall("case", stamp_of(path), lambda: _Case(path))
    # A reader keeps its geometry, also where the coordinates change. So only a fixed one is reused.
    stamp = case, case.is_fixed or object()
    reader, steps = recall("reader", stamp, lambda: (x := _open(path, case), times_of(x)))
    time = request.time_among(steps)
    recall("variables", (case, time), lambda: case.check_variables(time or 0))
    for on in ("Point", "Cell") if case.is_gold else ():
        selection = getattr(reader, f"Get{on}ArraySelection")()
        for name in map(selection.GetArrayName, range(selection.GetNumberOfArrays())):
            selection.SetArraySetting(name, request.wants(text_of(name)))
    if not case.is_gold:
        return request.share(_pieces(reader, time))
    if not _select_parts(reader, request):
        return []
    if not (pieces := _pieces(reader, time)):
        raise BadFileError("VTK's reader finds none of its parts in this step")
    if case.cells_step is not None and not any(x.mesh.GetNumberOfCells() for x in pieces):
        whole = recall("elements", case, lambda: _with_elements(path, case, request))
        for piece, other in zip(pieces, whole, strict=False):
            _take_cells(piece.mesh, other.mesh)
    return pieces


def _select_parts(reader: Any, request: Request) -> bool:
    """Have the reader load this rank's parts, and say whether there are any."""
    parts = reader.GetPartSelection()
    own = request.share(range(parts.GetNumberOfArrays()))
    for index in range(parts.GetNumberOfArrays()):
        parts.SetArraySetting(parts.GetArrayName(index), index in own)
    return bool(own)


def _with_elements(path: Path, case: _Case, request: Request) -> list[RawPiece]:
    """The parts in the one step that has their elements, where only the coordinates change."""
    steps = times_of(reader := _open(path, case))
    _select_parts(reader, request)
    return _pieces(reader, Request(min(case.cells_step or 0, len(steps) - 1)).time_among(steps))


def _take_cells(mesh: Any, other: Any) -> None:
    if (
        points := mesh.GetPoints()
    ) is None or mesh.GetNumberOfPoints() != other.GetNumberOfPoints():
        raise BadFileError("only its coordinates should change, but a part's number of them does")
    mesh.CopyStructure(other)
    mesh.SetPoints(points)


def _pieces(reader: Any, time: float | None) -> list[RawPiece]:
    """Meshes whose arrays are their own, since the reader may give its again in the next step."""
    reader.Modified()  # Or it would give the same arrays again for the same time.
    pieces = list(pieces_of(output_of(reader, time), time))
    for piece in pieces:
        given, piece.mesh = piece.mesh, piece.mesh.NewInstance()
        piece.mesh.ShallowCopy(given)
        if is_remembering():
            piece.mesh.GetPointData().DeepCopy(given.GetPointData())
            piece.mesh.GetCellData().DeepCopy(given.GetCellData())
    return pieces


def times(path: Path) -> list[float]:
    return times_of(_open(path, _Case(path)))


def _open(path: Path, case: _Case) -> Any:
    case.geometry_at(-np.inf)  # The reader looks through the first for the names of its parts.
    kind = "EnSightGoldCombined" if case.is_gold else "GenericEnSight"
    reader = new_vtk(f"IOEnSight.vtk{kind}Reader")
    reader.SetCaseFileName(os.fsencode(path.absolute()))
    return reader


class _Case:
    """The text of a case: its time sets, and the files of its geometry and variables.

    Attributes:
        is_fixed: Whether all steps have one geometry.
        cells_step: If only the coordinates change, the step whose geometry has the elements.
    """

    def __init__(self, path: Path) -> None:
        self._folder = path.parent
        self._files: list[tuple[str, str, str]] = []
        self._geometries: dict[str, Geometry | None] = {}
        self._time_sets: dict[str, dict[str, list[str]]] = {}
        self.cells_step: int | None = None
        self.is_gold, self.is_fixed, time_set = False, True, dict[str, list[str]]()
        text = path.read_bytes().decode(errors="surrogateescape")
        if stray := _STRAY_LINE.search(text):  # VTK would read it for ever.
            raise BadFileError(f"it is cut short or damaged, at {stray[0].strip()[:40]!r}")
        for keyword, value in _ENTRY.findall(text):
            if not (words := _WORD.findall(value)):
                raise BadFileError(f"it has nothing after '{keyword}:'")
            if _UNREADABLE.fullmatch(keyword):
                raise BadFileError(f"it has '{keyword}:', which Tack does not read")
            if "measured" in keyword:
                warn(f"particles are left out: '{keyword}: {words[-1]}'")
            if keyword == "type":
                self.is_gold = "gold" in value.lower()
            elif keyword == "model" or _VARIABLE.fullmatch(keyword):
                self._add_file(keyword, words)
            elif keyword == "time set":
                time_set = self._time_sets[words[0]] = {}
            else:
                time_set[keyword] = words
        if not any(keyword == "model" for keyword, _, _ in self._files):
            raise BadFileError("it has no 'model:' line, as an EnSight case does")
        for _, number, name in self._files:
            if number and "time values" not in self._time_sets.get(number, {}):
                raise BadFileError(f"it has no time values for the time set {number} of {name}")
        for steps in self._time_sets.values():
            count, held = steps.get("number of steps", [""])[0], len(steps.get("time values", ()))
            if count.isdecimal() and held < int(count):
                raise BadFileError(f"it is cut short: it has {held} times for {count} steps")

    def _add_file(self, keyword: str, words: list[str]) -> None:
        """The words are a time set and a file set, if any, a variable's name, and the file's."""
        if "change_coords_only" in words:
            at = words.index("change_coords_only")
            words, step = words[:at], "".join(words[at + 1 : at + 2])
            self.cells_step = int(step) if step.isdecimal() else 0
        if len(words) < 1 + (keyword != "model"):
            raise BadFileError(f"it has no file's name after '{keyword}:'")
        has_time_set = words[0].isdecimal() and len(words) > 1 + (keyword != "model")
        self._files.append((keyword, words[0] if has_time_set else "", words[-1].strip('"')))
        if keyword == "model":
            self.is_fixed = len(words) == 1 and "*" not in words[0] and self.cells_step is None

    def geometry_at(self, time: float) -> Geometry | None:
        """Check the geometry at a time and give its sizes, or None if it cannot be checked."""
        time_set, pattern = next(file[1:] for file in self._files if file[0] == "model")
        if (name := self._name_at(pattern, time_set, time)) not in self._geometries:
            with faults_in(name), mapped(self._folder / name) as content:
                # Steps that have coordinates alone cannot be checked.
                is_known = self.is_gold and self.cells_step is None and can_check(content)
                self._geometries = {name: Geometry(content) if is_known else None}
        return self._geometries[name]

    def check_variables(self, time: float) -> None:
        geometry = self.geometry_at(time)
        for keyword, time_set, pattern in self._files:
            if kind := _VARIABLE.fullmatch(keyword):
                name = self._name_at(pattern, time_set, time)
                with faults_in(name), mapped(self._folder / name) as content:
                    if geometry and can_check(content):
                        geometry.check_variable(content, _COMPONENTS[kind[1]], kind[2] == "node")

    def _name_at(self, pattern: str, time_set: str, time: float) -> str:
        """A run of asterisks stands for the number of the last step that is not after `time`."""
        if "*" not in pattern:
            return pattern
        try:
            steps = self._time_sets[time_set or next(iter(self._time_sets), "")]
            # One of VTK's readers keeps times as f32.
            times = [np.float32(each) for each in steps["time values"]]
            step = max(bisect.bisect(times, np.float32(time)) - 1, 0)
            if "filename numbers" in steps:
                number = int(steps["filename numbers"][step])
            else:
                number = int(steps["filename start number"][0])
                number += step * int(steps["filename increment"][0])
        except (LookupError, ValueError):
            raise BadFileError(f"its TIME section does not give the numbers in {pattern}") from None
        return re.sub(r"\*+", lambda stars: str(number).zfill(len(stars[0])), pattern)


FORMAT = Format(load, times, has_other_files=True)
