"""Tecplot's text files. Each zone is a block."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from functools import partial
from itertools import pairwise
from pathlib import Path

from tack.interop.host.memory import recall
from tack.interop.vtk.blocks import distinct_names
from tack.io.content import stamp_of
from tack.io.errors import BadFileError, faults_in
from tack.io.formats.tecplot.cells import cells_of
from tack.io.formats.tecplot.records import records_of
from tack.io.formats.tecplot.zones import ZoneRecord
from tack.io.loaders import Format, RawPiece, Request
from tack.io.variables import load_fields
from tack.io.zones import Zone, points_of
from tack.notices import collected_warnings, warn

_COORDINATE = re.compile(
    r"(?:coord(?:inate)?|points?|pos(?:ition)?)?[ _-]?([xyz])"
    r"(?:[ _-]?coord(?:inate)?|\s*[(\[].*[)\]]|\s*[/,].*)?",
    re.I,
)
"""Such as `X`, `CoordinateX`, `x [m]` and `x/c`."""


class _Index:
    """A file's records and each time's zones, from one look through it."""

    def __init__(self, path: Path) -> None:
        self.file = file = records_of(path, warn)
        self.times = sorted({zone.time for zone in file.zones if zone.time is not None})
        self.dimension = max(zone.dimension for zone in file.zones)
        self._zones = _zones_by_time(file.zones, self.times)
        self._in_use: set[ZoneRecord] = set()

    @staticmethod
    def of(path: Path) -> _Index:
        return recall("Tecplot index", stamp_of(path), lambda: _Index(path))

    def turn_to(self, time: float | None) -> list[ZoneRecord]:
        """The zones at a time. Those that they share nothing with let go of their numbers."""
        zones = sorted({*self._zones[None], *self._zones[time]}, key=lambda zone: zone.number)
        earlier, self._in_use = self._in_use, {x for zone in zones for x in zone.sources()}
        for zone in earlier - self._in_use:
            zone.forget()
        return zones


def load(path: Path, request: Request) -> list[RawPiece]:
    index = _Index.of(path)
    file, time = index.file, request.time_among(index.times)
    records = index.turn_to(time)
    names = distinct_names([each.title or f"zone_{each.number}" for each in records])
    axes = _axes(file.variables, index.dimension)
    pieces = []
    for record, name in request.share([*zip(records, names, strict=True)]):
        with faults_in(f"zone {record.number}"):
            zone = _zone(record, file.variables, axes, request)
        zone.metadata = file.metadata | record.metadata
        pieces.append(zone.as_piece(name, time))
        pieces[-1].stored_cells = path, record.source_of(None).number
    if file.annotations:
        warn(f"the file's {' and '.join(sorted(file.annotations))} records are left out")
    return pieces


def times(path: Path) -> list[float]:
    """Doubts about the file's values are left for `load` to warn of."""
    with collected_warnings():
        return _Index.of(path).times


def _zones_by_time(
    zones: list[ZoneRecord], times: list[float]
) -> dict[float | None, list[ZoneRecord]]:
    """A strand's zones last until its next ones. The static zones are under None."""
    strands = defaultdict(set)
    for zone in zones:
        if zone.strand and zone.time is not None:
            strands[zone.strand].add(zone.time)
    ends = {(strand, a): b for strand, own in strands.items() for a, b in pairwise(sorted(own))}
    found = defaultdict(list)
    for zone in zones:
        found[zone.time].append(zone)
        if zone.time is not None and (end := ends.get((zone.strand, zone.time))) is not None:
            for time in times[bisect_right(times, zone.time) : bisect_left(times, end)]:
                found[time].append(zone)
    return found


def _axes(variables: list[str], dimension: int) -> list[int | None]:
    """The variables that are x, y and z. If their names do not tell, they are the first ones."""
    candidates = defaultdict(list)
    for index, name in enumerate(variables):
        if match := _COORDINATE.fullmatch(name):
            candidates[match[1].lower()].append(index)
    # Of several, such as the mass fractions Y(H2) and Y(O2), only a bare letter is a coordinate.
    found = {
        axis: index
        for axis, indices in candidates.items()
        for index in reversed(indices)
        if len(indices) == 1 or len(variables[index]) == 1
    }
    if len(found) >= (count := max(dimension, 1)):
        return [found.get(axis) for axis in "xyz"]
    if len(variables) < count:
        raise BadFileError(f"it has {len(variables)} variables, and needs {count} coordinates")
    warn(
        "too few variables are called X, Y or Z, so the coordinates are "
        + ", ".join(map(repr, variables[:count]))
    )
    return [*range(count)]


def _zone(record: ZoneRecord, names: list[str], axes: list[int | None], request: Request) -> Zone:
    if record.on_cells & set(axes):
        raise BadFileError("its coordinates are cell-centred, which Tack does not read")
    sizes = record.shape, record.num_points, record.num_cells
    sources = [
        (record.source_of(axis), axis in record.passive) for axis in axes if axis is not None
    ]
    points = recall(
        "Tecplot points",
        (sizes, sources),
        lambda: points_of([None if axis is None else record.variable(axis) for axis in axes]),
    )
    named = [axis for axis in axes if axis is not None and _COORDINATE.fullmatch(names[axis])]
    on_points, on_cells = (
        {
            name: partial(record.variable, index)
            for index, name in enumerate(names)
            if index not in (*named, *record.passive) and (index in record.on_cells) == is_on_cells
        }
        for is_on_cells in (False, True)
    )
    fields = load_fields(on_points, on_cells, sum(axis is not None for axis in axes), request)
    stamp = sizes, record.source_of(None)
    return Zone(points, recall("Tecplot cells", stamp, lambda: cells_of(record)), fields)


FORMAT = Format(load, times, has_slow_times=True)
