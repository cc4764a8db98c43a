"""Gmsh's MSH files, as text or binary, in the versions 1, 2, 4.0 and 4.1."""

from __future__ import annotations

from pathlib import Path

from tack.io.formats.gmsh import views
from tack.io.formats.gmsh.mesh import read_mesh
from tack.io.formats.gmsh.sections import MshFile
from tack.io.loaders import Format, RawPiece, Request
from tack.notices import warn

_KNOWN = {
    *("MeshFormat", "Comments", "PhysicalNames", "Entities", "PartitionedEntities", "Nodes"),
    *("ParametricNodes", "Elements", "GhostElements", "InterpolationScheme", *views.KINDS),
}


def load(path: Path, request: Request) -> list[RawPiece]:
    file = MshFile(path)
    found = views.views_in(file)
    time = request.time_among([*views.steps_of(found).values()])
    if not request.share([path]):
        return []
    mesh, nodes, elements = read_mesh(file)
    views.add_fields(mesh, found, request, nodes, elements)
    if unread := dict.fromkeys(f"${s.name}" for s in file.sections if s.name not in _KNOWN):
        warn(f"these sections of the file are left out: {', '.join(unread)}")
    return [mesh.as_piece("", time, is_outward=True)]


def times(path: Path) -> list[float]:
    """The list is empty unless some field has several steps."""
    return [*views.steps_of(views.views_in(MshFile(path))).values()]


FORMAT = Format(load, times, has_slow_times=True)
