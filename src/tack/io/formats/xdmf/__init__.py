"""XDMF files, in the versions 2 and 3: XML that describes arrays in text, HDF5 or raw files."""

from __future__ import annotations

from pathlib import Path

from tack.io.formats.array_meshes import ArrayMesh
from tack.io.formats.xdmf.attributes import add_contents
from tack.io.formats.xdmf.blocks import blocks_of
from tack.io.formats.xdmf.document import opened
from tack.io.formats.xdmf.series import leaves_at, leaves_of, steps_of
from tack.io.loaders import Format, RawPiece, Request


def load(path: Path, request: Request) -> list[RawPiece]:
    with opened(path) as document:
        leaves = leaves_of(document)
        steps = steps_of(leaves)
        time = request.time_among([step.time for step in steps])
        blocks = blocks_of(document, leaves_at(leaves, steps[request.step] if steps else None))
        pieces = []
        for block in request.share(blocks):
            mesh = ArrayMesh(block.mesh)
            for leaf, cells in block.members:
                add_contents(mesh, document, leaf, cells, request)
            pieces.append(mesh.as_piece(block.name if len(blocks) > 1 else "", time))
        return pieces


def times(path: Path) -> list[float]:
    with opened(path) as document:
        return [step.time for step in steps_of(leaves_of(document))]


FORMAT = Format(load, times, has_other_files=True)
