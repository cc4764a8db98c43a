"""UGRID files, which meshio reads.

`meshio.read` ends the process when a file is bad, so the format's own reader is called instead.
"""

from __future__ import annotations

import os
from pathlib import Path

from tack.interop.meshio import convert_meshio, meshio_module
from tack.io.checks.ascii_values import check_last_number
from tack.io.content import mapped
from tack.io.errors import BadFileError
from tack.io.loaders import Format, RawPiece, Request


def load(path: Path, request: Request) -> list[RawPiece]:
    request.time_among([])
    if not request.share([path]):
        return []
    with mapped(path) as content:
        if b"\0" not in content[:64] and content[-1:].isdigit():
            check_last_number(content, len(content) - len(content[-64:].split()[-1]), "the file")
    reader = meshio_module().ugrid
    try:
        mesh = reader.read(os.fspath(path))
    except MemoryError:
        raise
    except Exception as error:  # The reader checks little, so a bad file may raise anything.
        cause = " ".join(f"{type(error).__name__}: {error}".split()).rstrip(":")[:200]
        raise BadFileError(
            f"it is cut short or damaged: meshio's ugrid reader says {cause}"
        ) from None
    return [RawPiece(mesh, convert=convert_meshio)]


FORMAT = Format(load)
