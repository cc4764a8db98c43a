"""ParaView's `.series` files: JSON that gives a file of any format for each time."""

from __future__ import annotations

import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from tack.interop.host.memory import recall
from tack.io import formats
from tack.io.errors import BadFileError, faults_in
from tack.io.formats.unfinished import finished
from tack.io.loaders import Format, RawPiece, Request


class _Listing(NamedTuple):
    """The files, in order of time."""

    times: list[float]
    names: list[str]


def load(path: Path, request: Request) -> Sequence[RawPiece]:
    listing = _listing(path)
    time, name = request.time_among(listing.times), listing.names[request.step]
    with faults_in(name):
        if (format := formats.of(file := path.parent / name)) is FORMAT:
            raise BadFileError("it is a series too, and should be one step")
        pieces = format.load(file, request._replace(step=0, may_grow=False))
    for piece in pieces:
        piece.time, piece.source = time, ", in ".join(filter(None, (name, piece.source)))
    return pieces


def times(path: Path) -> list[float]:
    return _listing(path).times


def finished_times(path: Path) -> list[float]:
    listing = _listing(path)
    return finished(path, listing.times, lambda step: [path.parent / listing.names[step]])


def _listing(path: Path) -> _Listing:
    return recall("series", path, lambda: _parsed(path))


def _parsed(path: Path) -> _Listing:
    try:
        document = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise BadFileError(f"its JSON is cut short or damaged: {error}") from None
    files = document.get("files") if isinstance(document, dict) else None
    if not (isinstance(files, list) and files):
        raise BadFileError('it has no list of "files", each with a "name" and a "time"')
    steps = sorted(map(_step, range(len(files)), files), key=lambda step: step[0])
    return _Listing([time for time, _ in steps], [name for _, name in steps])


def _step(number: int, entry: Any) -> tuple[float, str]:
    name = entry.get("name") if isinstance(entry, dict) else None
    if not (name and isinstance(name, str)) or "\0" in name:
        raise BadFileError(f'entry {number} of its "files" has no "name" of a file')
    try:
        time = float(str(entry["time"]))
    except KeyError:
        raise BadFileError(f'it has no "time" for {name}') from None
    except ValueError:
        time = math.nan
    if not math.isfinite(time):
        given = json.dumps(entry["time"])[:40]
        raise BadFileError(f"it has the time {given} for {name}, which should be a number")
    return time, name.replace("\\", "/")  # It may have been written on Windows.


FORMAT = Format(load, times, has_other_files=True, finished_times=finished_times)
