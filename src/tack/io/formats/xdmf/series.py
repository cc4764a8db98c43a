"""The tree of XDMF's grids, as leaves that each belong to one time step or to all."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple
from xml.etree.ElementTree import Element

from tack.io.errors import BadFileError
from tack.io.formats.xdmf.document import Document, setting
from tack.io.formats.xdmf.items import array_in


class Step(NamedTuple):
    """A time, and how many earlier steps of the series have that time too."""

    time: float
    repeat: int = 0


class Leaf(NamedTuple):
    """A grid that is not a collection.

    Attributes:
        name: Its path through the collections in space.
        parents: The elements that hold it, from the Domain on.
        series: The collection in time that it is in.
    """

    grid: Element
    name: str
    parents: tuple[Element, ...]
    series: Element | None = None
    step: Step | None = None


def leaves_of(document: Document) -> list[Leaf]:
    leaves: list[Leaf] = []
    for domain in document.children(document.root, "Domain"):
        for grid in document.children(domain, "Grid"):
            leaves += _descend(document, Leaf(grid, grid.get("Name", ""), (domain,)))
    if not leaves:
        raise BadFileError("it has no Grid with a mesh")
    return leaves


class Timeline:
    """The steps of all the series that have several. One series keeps the order of the file."""

    def __init__(self, leaves: list[Leaf]) -> None:
        by_series = _steps_by_series(leaves)
        longer = [steps for steps in by_series.values() if len(steps) > 1]
        series = longer or [*by_series.values()]
        self._steps = [*series[0]] if len(series) == 1 else sorted({s for x in series for s in x})
        self.times, self._leaves = [step.time for step in self._steps], leaves
        self._places: dict[Step | None, list[int]] = {}
        for place, leaf in enumerate(leaves):
            # A series of one step belongs to all the steps of the longer ones.
            is_always = longer and len(by_series[leaf.series]) == 1
            self._places.setdefault(None if is_always else leaf.step, []).append(place)

    def leaves_at(self, step: int) -> list[Leaf]:
        own = self._places.get(self._steps[step], []) if self._steps else []
        return [self._leaves[place] for place in sorted(own + self._places.get(None, []))]


def _steps_by_series(leaves: list[Leaf]) -> dict[Element | None, dict[Step, None]]:
    series: dict[Element | None, dict[Step, None]] = defaultdict(dict)
    for leaf in leaves:
        if leaf.step:
            series[leaf.series][leaf.step] = None
    return series


def _descend(document: Document, node: Leaf) -> Iterator[Leaf]:
    kind = setting(node.grid, "GridType", "Type", default="uniform")
    is_series = kind == "collection" and setting(node.grid, "CollectionType") == "temporal"
    if not (is_series or node.step) and (times := _times(document, node.grid)):
        node = node._replace(step=Step(times[0]))
    if kind == "uniform":
        yield node
        return
    if kind not in ("collection", "tree"):
        raise BadFileError(f"it has a Grid of the type {kind}, which Tack does not read")
    listed = _times(document, node.grid) if is_series else []
    node, seen = node._replace(parents=(*node.parents, node.grid)), Counter[float]()
    for index, grid in enumerate(document.children(node.parents[-1], "Grid")):
        if is_series:
            time = [*_times_within(document, grid), *listed[index : index + 1], float(index)][0]
            child = node._replace(grid=grid, series=node.grid, step=Step(time, seen[time]))
            seen[time] += 1
        else:
            name = f"{node.name}/{grid.get('Name', index)}".removeprefix("/")
            child = node._replace(grid=grid, name=name)
        yield from _descend(document, child)


def _times_within(document: Document, grid: Element) -> list[float]:
    """The time of a step, which a collection in space may leave to its members."""
    if times := _times(document, grid):
        return times
    return [
        t for each in document.children(grid, "Grid")[:1] for t in _times_within(document, each)
    ]


def _times(document: Document, grid: Element) -> list[float]:
    for time in grid.findall("Time") or document.children(grid, "Time"):
        if value := setting(time, "Value"):
            return [*map(float, value.split())]
        values = [*map(float, array_in(document, time).ravel())]
        if setting(time, "TimeType", "Type") == "hyperslab":
            start, stride, _ = values
            return [start + stride * k for k in range(len(document.children(grid, "Grid")) or 1)]
        return values
    return []
