"""XDMF files, in the versions 2 and 3: XML that describes arrays in text, HDF5 or raw files."""

from __future__ import annotations

from pathlib import Path

from tack.interop.host.memory import recall
from tack.io.formats.array_meshes import ArrayMesh
from tack.io.formats.xdmf.attributes import add_contents
from tack.io.formats.xdmf.blocks import blocks_of
from tack.io.formats.xdmf.document import Document, opened
from tack.io.formats.xdmf.series import Timeline, leaves_of
from tack.io.loaders import Format, RawPiece, Request


def load(path: Path, request: Request) -> list[RawPiece]:
    with opened(path) as document:
        timeline = _timeline(document)
        time = request.time_among(timeline.times)
        blocks = blocks_of(document, timeline.leaves_at(request.step))
        pieces = []
        for block in request.share(blocks):
            mesh = ArrayMesh(block.mesh)
            for leaf, cells in block.members:
                add_contents(mesh, document, leaf, cells, request)
            pieces.append(mesh.as_piece(block.name if len(blocks) > 1 else "", time))
        return pieces


def times(path: Path) -> list[float]:
    with opened(path) as document:
        return _timeline(document).times


def _timeline(document: Document) -> Timeline:
    return recall("timeline", document, lambda: Timeline(leaves_of(document)))


FORMAT = Format(load, times, has_other_files=True)
