"""AMReX's and BoxLib's plotfiles, which are folders."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path

from tack.interop.host.ragged import HostArray
from tack.io.amr_boxes import HostBox, Level, convert_box, hierarchy_in
from tack.io.errors import BadFileError, faults_in
from tack.io.formats.amrex.fabs import MultiFab
from tack.io.formats.amrex.header import Header
from tack.io.loaders import Format, RawPiece, Request
from tack.io.variables import load_fields
from tack.notices import warn

_COORDINATES = {1: "cylindrical", 2: "spherical"}


def load(path: Path, request: Request) -> list[RawPiece]:
    header = Header(path)
    time = request.time_among([header.time])
    fabs = [MultiFab(path, level.prefix, header) for level in header.levels]
    if len({fab.is_nodal for fab in fabs}) > 1:
        raise BadFileError("some of its levels have values on points, and others on cells")
    levels = [
        Level(level.spacing, fab.boxes) for level, fab in zip(header.levels, fabs, strict=True)
    ]
    hierarchy = hierarchy_in(tuple(range(header.dimension)), header.origin, levels)
    _warn_of_the_rest(path, header)
    boxes = [(fab, k) for fab in fabs for k in range(len(fab.boxes))]
    pieces = []
    for number in request.share(range(len(boxes))):
        fab, k = boxes[number]
        with faults_in(fab.source(k)), fab.opened(k) as component:
            variables: dict[str, Callable[[], HostArray]] = {
                name: partial(component, c) for c, name in enumerate(header.names)
            }
            given = (variables, {}) if fab.is_nodal else ({}, variables)
            arrays = load_fields(given[0], given[1], header.dimension, request)
        box = HostBox(hierarchy, number, *arrays, {"step": header.step}, {})
        pieces.append(RawPiece(box, time=time, convert=convert_box))
    return pieces


def _warn_of_the_rest(path: Path, header: Header) -> None:
    if header.coordinates in _COORDINATES:
        warn(
            f"{path} has {_COORDINATES[header.coordinates]} coordinates, which are read as x, y "
            "and z, so lengths and volumes are those of a flat grid"
        )
    if particles := sorted(each.parent.name for each in path.glob("*/Header")):
        warn(f"{path} has particles, which are left out: {', '.join(particles)}")
    own = path / f"{header.levels[0].prefix}_H"
    if others := sorted(each.name[:-2] for each in own.parent.glob("*_H") if each != own):
        warn(f"{path} has more than its variables, which is left out: {', '.join(others)}")


FORMAT = Format(load, lambda path: [Header(path).time], has_other_files=True)
