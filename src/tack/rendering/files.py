"""Writing a picture's file whole or not at all."""

from __future__ import annotations

import os
from collections.abc import Collection
from pathlib import Path

from tack.paths import user_path
from tack.scratch import replacing

STILLS = (".png", ".jpg", ".jpeg")
FIGURES = (".pdf", ".svg")
MODELS = (".glb",)


def suffix_of(path: str | os.PathLike[str], allowed: Collection[str] = STILLS) -> str:
    """A path's suffix in lower case, which must be one of the `allowed` suffixes."""
    suffix = Path(path).suffix.lower()
    if suffix not in allowed:
        *others, last = allowed
        raise ValueError(f"{os.fspath(path)!r} must end in {', '.join(others)} or {last}")
    return suffix


def write_whole(path: str | os.PathLike[str], content: bytes) -> None:
    """Replace a file, keeping its permissions. If that fails, the old one is still there."""
    try:
        with replacing(user_path(path)) as (draft, _):
            draft.write_bytes(content)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
