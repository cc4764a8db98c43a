"""Which zones, grids and solutions belong to a time step."""

from __future__ import annotations

import re
from collections import defaultdict
from typing import NamedTuple

from tack.io.errors import BadFileError
from tack.io.formats.cgns.tree import Node, text_of

_DIGITS = re.compile(r"\d+")


def times_of(base: Node) -> list[float]:
    """A steady run may have only the numbers of its iterations, which then serve as times."""
    return base.derived("times", lambda: _times(base))


def _times(base: Node) -> list[float]:
    for steps in base.labelled("BaseIterativeData_t"):
        for name in ("TimeValues", "IterationValues"):
            if name in steps.children:
                return [*map(float, steps[name].values())]
    return []


class Step(NamedTuple):
    """One of the `total` steps of a base."""

    number: int
    total: int

    @staticmethod
    def of(base: Node, time: float | None, index: int) -> Step:
        """The base's last step that is not after `time`, which is the file's step `index`."""
        if not (times := times_of(base)) or time is None:
            return Step(0, 1)
        if -len(times) <= index < len(times) and times[index] == time:
            return Step(index % len(times), len(times))
        return Step(max((n for n, t in enumerate(times) if t <= time), default=0), len(times))

    def zones(self, base: Node) -> list[Node]:
        zones = base.labelled("Zone_t")
        for steps in base.labelled("BaseIterativeData_t"):
            if "ZonePointers" in steps.children:
                row = (
                    steps.derived("zones", steps["ZonePointers"].values)
                    .reshape(self.total, -1)[self.number]
                    .tobytes()
                )
                names = {name.rpartition("/")[2] for name in _zone_names(row, steps)}
                return [zone for zone in zones if zone.name in names]
        return zones

    def grid(self, zone: Node) -> Node:
        for names in _pointers(zone, "GridCoordinates"):
            if (name := self._among(names)) not in ("", "Null"):
                return zone[name]
        if not (grids := zone.labelled("GridCoordinates_t")):
            raise BadFileError("it has no coordinates")
        return zone.children.get("GridCoordinates", grids[0])

    def solutions(self, zone: Node) -> list[Node]:
        """Those that the step points to, and then those that no step points to.

        A zone can point to only one solution for each step, so writers number the others.
        """
        solutions, series = zone.derived("solutions", lambda: _solutions(zone))
        pointed = map(self._among, _pointers(zone, "FlowSolution"))
        chosen = [name for name in pointed if name in solutions]
        for names in series:
            chosen += [names[self.number]] if len(names) == self.total else names
        return [solutions[name] for name in dict.fromkeys(chosen)]

    def _among(self, names: list[str]) -> str:
        return names[self.number] if self.number < len(names) else ""


def _solutions(zone: Node) -> tuple[dict[str, Node], list[list[str]]]:
    """All by name, and in numbered runs the names of those that no step points to."""
    solutions = {each.name: each for each in zone.labelled("FlowSolution_t", "DiscreteData_t")}
    pointed = {name for names in _pointers(zone, "FlowSolution") for name in names}
    series = defaultdict(list)
    for name in (name for name in solutions if name not in pointed):
        series[_DIGITS.sub("", name)].append(name)
    for names in series.values():
        names.sort(key=lambda name: [*map(int, _DIGITS.findall(name))])
    return solutions, [*series.values()]


def _pointers(zone: Node, kind: str) -> list[list[str]]:
    """The lists, such as `FlowSolutionPointers`, that name a node for each step."""
    return zone.derived(
        kind,
        lambda: [
            _names(array.values().tobytes(), 32)
            for steps in zone.labelled("ZoneIterativeData_t")
            for name, array in steps.children.items()
            if name.startswith(kind) and name.endswith("Pointers")
        ],
    )


def _zone_names(row: bytes, steps: Node) -> list[str]:
    """A name has 32 characters, or 65 if it may start with a base's."""
    count = steps.derived("most", lambda: int(steps["NumberOfZones"].integers().max()))
    return _names(row, 65 if len(row) == 65 * count else 32)


def _names(content: bytes, width: int) -> list[str]:
    return [text_of(content[at : at + width]) for at in range(0, len(content), width)]
