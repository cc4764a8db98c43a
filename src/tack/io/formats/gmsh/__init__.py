"""Gmsh's MSH files, as text or binary, in the versions 1, 2, 4.0 and 4.1."""

from __future__ import annotations

from functools import cached_property
from pathlib import Path

from tack.interop.host.memory import is_remembering, recall
from tack.io.content import stamp_of
from tack.io.formats.gmsh import views
from tack.io.formats.gmsh.mesh import read_mesh
from tack.io.formats.gmsh.sections import MshFile
from tack.io.loaders import Format, RawPiece, Request
from tack.notices import warn

_KNOWN = {
    *("MeshFormat", "Comments", "PhysicalNames", "Entities", "PartitionedEntities", "Nodes"),
    *("ParametricNodes", "Elements", "GhostElements", "InterpolationScheme", *views.KINDS),
}


class _Index:
    """What one look through a file has found, for all its steps."""

    def __init__(self, path: Path) -> None:
        self.file = MshFile(path)
        self.views = views.Views(self.file)
        names = dict.fromkeys(section.name for section in self.file.sections)
        self.file.close()
        self.unread = [f"${name}" for name in names if name not in _KNOWN]

    @staticmethod
    def of(path: Path) -> _Index:
        return recall("Gmsh index", stamp_of(path), lambda: _Index(path))

    @cached_property
    def stored_mesh(self) -> list[tuple[str, bytes]]:
        """All that decides the mesh, so that a file for each step has it parsed once too."""
        own = self.file.named(*_KNOWN.difference(views.KINDS, ["Comments"]))
        return [*dict.fromkeys((x.name, self.file.content[x.start : x.stop]) for x in own)]


def load(path: Path, request: Request) -> list[RawPiece]:
    index = _Index.of(path)
    time = request.time_among(index.views.times)
    if not request.share([path]):
        return []
    with (file := index.file).opened():
        stamp = index.stored_mesh if is_remembering() else None
        mesh, nodes, elements = recall("Gmsh mesh", stamp, lambda: read_mesh(file))
        mesh = mesh.for_one_step()
        views.add_fields(file, mesh, index.views, request, nodes, elements)
    if index.unread:
        warn(f"these sections of the file are left out: {', '.join(index.unread)}")
    return [mesh.as_piece("", time, is_outward=True)]


def times(path: Path) -> list[float]:
    """The list is empty unless some field has several steps."""
    return _Index.of(path).views.times


FORMAT = Format(load, times, has_slow_times=True)
