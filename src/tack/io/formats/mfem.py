"""`.mesh` files, which are MFEM's if they say so and otherwise Medit's."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tack.extras import require
from tack.interop.mfem import convert_mfem
from tack.io.checks.mfem import check_mfem, check_nodes
from tack.io.content import mapped, without_preamble
from tack.io.errors import BadFileError
from tack.io.formats.meshers import medit
from tack.io.loaders import Format, RawPiece, Request

_AROUND_THE_CAUSE = re.compile(r"^.*?Exception\):|\.\.\. in function:.*", re.S)


def load(given: Path, request: Request) -> Sequence[RawPiece]:
    with without_preamble(given) as path, mapped(path) as content:
        if content[:4] != b"MFEM":
            return medit.FORMAT.load(given, request)
        request.time_among([])
        if not request.share([path]):
            return []
        check_mfem(content)
        mfem = require("mfem.ser", "mfem")
        try:
            with _silent(mfem):
                # The last two keep each element's corners in the file's order.
                mesh = mfem.Mesh(os.fspath(path), 1, 0, False)
        except (RuntimeError, UnicodeDecodeError) as error:
            cause = " ".join(_AROUND_THE_CAUSE.sub("", str(error)).split())
            raise BadFileError(f"MFEM says: {cause}") from None
        if (nodes := mesh.GetNodes()) is not None:
            check_nodes(content, nodes.Size())
    return [RawPiece(mesh, convert=convert_mfem)]


@contextmanager
def _silent(mfem: Any) -> Iterator[None]:
    """MFEM prints what it raises, and remarks on cells that Tack will rewind."""
    streams = [stream for stream in (mfem.out, mfem.err) if stream.IsEnabled()]
    for stream in streams:
        stream.Disable()
    try:
        yield
    finally:
        for stream in streams:
            stream.Enable()


FORMAT = Format(load, medit.FORMAT.times, has_slow_times=True)
