"""What the readers of these formats share."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np

from tack.dataset import DataSet
from tack.dataset.shapes import VERTEX
from tack.interop.host.importing import HostMesh, to_dataset
from tack.interop.host.placement import Placement
from tack.interop.host.ragged import HostArray, offsets_of
from tack.io.checks.ascii_values import check_last_number
from tack.io.content import mapped
from tack.io.formats.array_meshes import joined
from tack.io.loaders import Format, RawPiece, Request
from tack.notices import warn

_LAST_NUMBER = re.compile(rb"\s[-+.\deE]*\d\Z")


def format_of(
    read: Callable[[Path], Sequence[HostMesh]],
    has_other_files: bool = False,
    convert: Callable[[HostMesh, Placement], DataSet] = to_dataset,
) -> Format:
    """A format with no times, whose files hold a mesh for each zone."""

    def load(path: Path, request: Request) -> Sequence[RawPiece]:
        request.time_among([])
        meshes = read(path)
        names = [f"zone_{k + 1}" for k in range(len(meshes))] if len(meshes) > 1 else [""]
        zones = zip(meshes, names, strict=True)
        return request.share([RawPiece(mesh, name, convert=convert) for mesh, name in zones])

    return Format(load, has_other_files=has_other_files)


def text_in(path: Path, comment: bytes = b"#") -> bytes:
    """A file's text after a line break, with no comments."""
    with mapped(path) as content:
        text = b"\n" + content[:].removeprefix(b"\xef\xbb\xbf")
        last = _LAST_NUMBER.search(content, max(len(content) - 256, 0))
        if last and comment not in text[text.rfind(b"\n") :]:
            check_last_number(content, last.start(), "the file")
    return re.sub(comment + rb"[^\n]*", b"", text) if comment in text else text


def mesh_of(points: HostArray, blocks: Iterable[tuple[int, HostArray]]) -> HostMesh:
    """A mesh of blocks, each a type of cell and a table of nodes. With none it is a point cloud."""
    codes, tables = zip(*[*blocks] or [(VERTEX.code, np.arange(len(points))[:, None])], strict=True)
    counts = [*map(len, tables)]
    return HostMesh(
        points if points.dtype.kind == "f" else points.astype(float),
        np.repeat(np.array(codes, np.uint8), counts),
        offsets_of(np.repeat([table.shape[1] for table in tables], counts)),
        joined([table.ravel() for table in tables]),
    )


def warn_of_sections(names: Iterable[str]) -> None:
    if listed := ", ".join(dict.fromkeys(names)):
        warn(f"these sections are left out: {listed}")
