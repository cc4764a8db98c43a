"""OpenFOAM cases, each named by its folder or by a `.foam` file there, whose content is not read.

A region is a block, and so is a cloud of particles. A time that is still decomposed has a piece for
each processor.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tack.interop.host.importing import to_dataset
from tack.interop.host.memory import recall
from tack.io.errors import BadFileError, faults_in
from tack.io.finite_volume.conversion import convert
from tack.io.finite_volume.mesh import FaceMesh
from tack.io.formats.openfoam.clouds import read_cloud
from tack.io.formats.openfoam.dictionaries import UnknownValueError
from tack.io.formats.openfoam.fields import add_field, field_names
from tack.io.formats.openfoam.folders import Folder, Piece, decompositions
from tack.io.formats.openfoam.mesh import read_mesh
from tack.io.loaders import Format, RawPiece, Request
from tack.notices import warn

_DEFAULT_REGION = "defaultRegion"


def is_case(folder: Path) -> bool:
    marks = ("constant", "system/controlDict", "processor0/constant", "processors*/constant")
    return any(any(folder.glob(mark)) for mark in marks)


def times(path: Path) -> list[float]:
    return _listing(path)[1]


def load(path: Path, request: Request) -> list[RawPiece]:
    runs, times = _listing(path)
    time = request.time_among(times)
    pieces = _run_at(runs, time, request)
    for number, piece in enumerate(pieces):
        folder = piece.folders[0].path if piece.folders else piece.case / f"processor{number}"
        if not folder.is_dir():
            raise BadFileError(f"its folder {folder.name} is missing")
        if time is not None and not piece.has_time(time):
            raise BadFileError(f"{folder.name} has no folder for the time {time:g}")
    # One processor's mesh is the case's own, if it has no copy.
    home = runs[0][0] if len(pieces) == 1 and not pieces[0].regions(time) else None
    try:
        return [
            x for own in request.share(pieces) for x in _blocks(own, home or own, time, request)
        ]
    except UnknownValueError as cause:
        raise BadFileError(f"its mesh cannot be read: {cause}") from None


def _listing(path: Path) -> tuple[list[list[Piece]], list[float]]:
    """The case as one piece and then each of its decompositions, and the times of them all."""

    def listed() -> tuple[list[list[Piece]], list[float]]:
        runs = [[Piece(case, [Folder(case)])], *decompositions(case)]
        return runs, sorted({time for run in runs for time in run[0].times})

    case = path if path.is_dir() else path.parent
    return recall("case", case, listed)


def _run_at(runs: list[list[Piece]], time: float | None, request: Request) -> list[Piece]:
    """Of the runs that have a time, the one that has got furthest. The case itself wins a tie."""
    holders = [run for run in runs if time is None or time in run[0].times]
    holders.sort(
        key=lambda run: (not run[0].regions(time), -next(reversed(run[0].times), -math.inf))
    )
    if time is None or len(holders) == 1:
        return holders[0]
    own, others = (set(field_names(run[0], run[0].times[time])) for run in holders[:2])
    if holders[0] is runs[0] and (lacking := sorted(filter(request.wants, others - own))):
        if request.fields or not own:
            return holders[1]
        warn(f"only the processors have {', '.join(lacking)}: name them in fields= to read those")
    return holders[0]


def _blocks(piece: Piece, home: Piece, time: float | None, request: Request) -> Iterator[RawPiece]:
    """The regions and clouds of a piece, whose meshes are in `home`."""
    where = "" if home.folders[0].path == home.case else home.folders[0].path.name
    if not (regions := home.regions(time)):
        raise BadFileError(f"{where or 'its folder'} has no constant/polyMesh")
    for region in regions:
        name = region if region != "." else _DEFAULT_REGION if len(regions) > 1 else ""
        if (mesh := _region(piece, home, region, time, request)).num_cells:
            yield RawPiece(mesh, name, time, where, convert=convert)
        if time is None:
            continue
        clouds = Path(piece.times[time], region, "lagrangian").as_posix()
        for cloud in piece.subfolders(clouds):
            with _or_left_out(folder := f"{clouds}/{cloud}", Request()):
                if particles := read_cloud(piece, folder, request):
                    block = f"{name}/lagrangian/{cloud}".lstrip("/")
                    yield RawPiece(particles, block, time, where, convert=to_dataset)


def _region(
    piece: Piece, home: Piece, region: str, time: float | None, request: Request
) -> FaceMesh:
    """A region's mesh with its fields."""
    mesh, patches = read_mesh(home, region, time)
    if time is not None:
        folder = Path(piece.times[time], region).as_posix()
        for field in filter(request.wants, field_names(piece, folder)):
            with _or_left_out(name := f"{folder}/{field}", request), piece.open(name) as file:
                add_field(mesh, patches, field, file, time)
    return mesh


@contextmanager
def _or_left_out(name: str, request: Request) -> Iterator[None]:
    """A value that cannot be known is an error in a field that was asked for by name."""
    try:
        yield
    except UnknownValueError as cause:
        if request.fields:
            with faults_in(name):
                raise BadFileError(cause) from None
        warn(f"{name} is left out: {cause}")


FORMAT = Format(load, times, has_other_files=True, has_one_mesh=True)
