"""Tecplot's text files. Each zone is a block."""

from __future__ import annotations

import re
from collections import defaultdict
from functools import partial
from pathlib import Path

from tack.interop.vtk.blocks import distinct_names
from tack.io.errors import BadFileError, faults_in
from tack.io.formats.tecplot.cells import cells_of
from tack.io.formats.tecplot.records import records_of
from tack.io.formats.tecplot.zones import ZoneRecord
from tack.io.loaders import Format, RawPiece, Request
from tack.io.variables import load_fields
from tack.io.zones import Zone, points_of
from tack.notices import warn

_COORDINATE = re.compile(
    r"(?:coord(?:inate)?|points?|pos(?:ition)?)?[ _-]?([xyz])"
    r"(?:[ _-]?coord(?:inate)?|\s*[(\[].*[)\]]|\s*[/,].*)?",
    re.I,
)
"""Such as `X`, `CoordinateX`, `x [m]` and `x/c`."""


def load(path: Path, request: Request) -> list[RawPiece]:
    file = records_of(path, warn)
    time = request.time_among(_times(file.zones))
    records = _shown_at(time, file.zones)
    names = distinct_names([each.title or f"zone_{each.number}" for each in records])
    axes = _axes(file.variables, max(each.dimension for each in file.zones))
    pieces = []
    for record, name in request.share([*zip(records, names, strict=True)]):
        with faults_in(f"zone {record.number}"):
            zone = _zone(record, file.variables, axes, request)
        zone.metadata = file.metadata | record.metadata
        pieces.append(zone.as_piece(name, time))
    if file.annotations:
        warn(f"the file's {' and '.join(sorted(file.annotations))} records are left out")
    return pieces


def times(path: Path) -> list[float]:
    """Doubts about the file's values are left for `load` to warn of."""
    return _times(records_of(path, lambda doubt: None).zones)


def _times(zones: list[ZoneRecord]) -> list[float]:
    return sorted({zone.time for zone in zones if zone.time is not None})


def _shown_at(time: float | None, zones: list[ZoneRecord]) -> list[ZoneRecord]:
    """The static zones, and from each strand that spans this time its latest zones."""
    strands = defaultdict(set)
    for zone in zones:
        if zone.strand and zone.time is not None:
            strands[zone.strand].add(zone.time)
    latest = {
        strand: max(each for each in times if each <= time)
        for strand, times in strands.items()
        if time is not None and min(times) <= time <= max(times)
    }
    return [zone for zone in zones if zone.time in (None, latest.get(zone.strand, time))]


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
    points = points_of([None if axis is None else record.variable(axis) for axis in axes])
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
    return Zone(points, cells_of(record), fields)


FORMAT = Format(load, times, has_slow_times=True)
