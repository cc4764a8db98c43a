"""The text of an EnSight case, which names the files of each step."""

from __future__ import annotations

import bisect
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tack.io.checks.ensight import Geometry, can_check
from tack.io.content import mapped
from tack.io.errors import BadFileError, faults_in
from tack.io.vtk_meshes import UnusualError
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


_PLAIN = {
    *("type", "model", "constant per case", "maximum time steps", "time set", "number of steps"),
    *("filename start number", "filename increment", "filename numbers", "time values"),
}


class Variable(NamedTuple):
    name: str
    components: int
    on_nodes: bool
    time_set: str
    pattern: str


class Case:
    """The text of a case: its time sets, and the files of its geometry and variables.

    Attributes:
        is_plain: Whether it is a Gold case with only the usual entries, and a file for each step.
        is_fixed: Whether all steps have one geometry.
        cells_step: If only the coordinates change, the step whose geometry has the elements.
    """

    def __init__(self, path: Path) -> None:
        self.path, self.folder, self.is_plain = path, path.parent, True
        self.variables: list[Variable] = []
        self._constants: list[list[str]] = []
        self._times: dict[str, list[np.float32]] = {}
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
            self.is_plain &= keyword in _PLAIN or bool(_VARIABLE.fullmatch(keyword))
            if keyword == "constant per case":
                self._constants.append(words)
            elif keyword == "type":
                self.is_gold = "gold" in value.lower()
            elif keyword == "model" or _VARIABLE.fullmatch(keyword):
                self._add_file(keyword, words)
            elif keyword == "time set":
                time_set = self._time_sets[words[0]] = {}
            else:
                time_set[keyword] = words
        self.is_plain &= self.is_gold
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
        self.is_plain &= len(words) == has_time_set + 1 + (keyword != "model")
        if kind := _VARIABLE.fullmatch(keyword):
            form = _COMPONENTS[kind[1]], kind[2] == "node"
            self.variables.append(Variable(words[-2].strip('"'), *form, *self._files[-1][1:]))
        else:
            self.is_fixed = len(words) == 1 and "*" not in words[0] and self.cells_step is None

    def geometry_name(self, time: float) -> str:
        time_set, pattern = self._model()
        return self.name_at(pattern, time_set, time)

    def name_with_elements(self) -> str:
        """The geometry that has the elements, where only the coordinates change."""
        times = self._times_of(self._model()[0]) or [np.float32(0)]
        return self.geometry_name(float(times[min(self.cells_step or 0, len(times) - 1)]))

    def _model(self) -> tuple[str, str]:
        return next(file[1:] for file in self._files if file[0] == "model")

    def constants_at(self, time: float) -> dict[str, float]:
        """The words of each are a time set, if any, its name, and a value for each step."""
        found = {}
        for words in self._constants:
            has_time_set = words[0].isdecimal() and len(words) > 2
            at = has_time_set + 1 + (self._step_at(words[0], time) if has_time_set else 0)
            try:
                found[words[has_time_set]] = float(words[at])
            except (IndexError, ValueError):
                raise UnusualError from None
        return found

    def geometry_at(self, time: float) -> Geometry | None:
        """Check the geometry at a time and give its sizes, or None if it cannot be checked."""
        if (name := self.geometry_name(time)) not in self._geometries:
            with faults_in(name), mapped(self.folder / name) as content:
                # Steps that have coordinates alone cannot be checked.
                is_known = self.is_gold and self.cells_step is None and can_check(content)
                self._geometries = {name: Geometry(content) if is_known else None}
        return self._geometries[name]

    def check_variables(self, time: float) -> None:
        geometry = self.geometry_at(time)
        for variable in self.variables:
            name = self.name_at(variable.pattern, variable.time_set, time)
            with faults_in(name), mapped(self.folder / name) as content:
                if geometry and can_check(content):
                    geometry.values_in(content, variable.components, variable.on_nodes)

    def _time_set(self, number: str) -> dict[str, list[str]]:
        return self._time_sets.get(number or next(iter(self._time_sets), ""), {})

    def _times_of(self, time_set: str) -> list[np.float32]:
        """One of VTK's readers keeps times as f32."""
        if time_set not in self._times:
            try:
                words = self._time_set(time_set).get("time values", ())
                self._times[time_set] = [*map(np.float32, words)]
            except ValueError:
                raise BadFileError("its time values are not all numbers") from None
        return self._times[time_set]

    def _step_at(self, time_set: str, time: float) -> int:
        """The last step that is not after a time, or else the first."""
        return max(bisect.bisect(self._times_of(time_set), np.float32(time)) - 1, 0)

    def name_at(self, pattern: str, time_set: str, time: float) -> str:
        """A run of asterisks stands for the number of the step at `time`."""
        if "*" not in pattern:
            return pattern
        try:
            steps, step = self._time_set(time_set), self._step_at(time_set, time)
            if "filename numbers" in steps:
                number = int(steps["filename numbers"][step])
            else:
                number = int(steps["filename start number"][0])
                number += step * int(steps["filename increment"][0])
        except (LookupError, ValueError):
            raise BadFileError(f"its TIME section does not give the numbers in {pattern}") from None
        return re.sub(r"\*+", lambda stars: str(number).zfill(len(stars[0])), pattern)
