"""Replacing a file, and its pieces' files, only once the new ones are whole."""

from __future__ import annotations

import re
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tack.scratch import replacing

_PIECE = re.compile(r"piece_\d+\.vt[irsup]")
_NOT_IN_A_LIST = re.compile(r"[\x00-\x1f\\\ud800-\udfff]")
"""XML has no control characters or stray bytes, and readers take a backslash for a slash."""


def folder_of(path: Path) -> Path:
    """Where a list's pieces are: `flow_pvtu` for `flow.pvtu`."""
    return path.with_name(_NOT_IN_A_LIST.sub("_", f"{path.stem}_{path.suffix[1:]}"))


def piece_path(path: Path, index: int, suffix: str) -> Path:
    folder_of(path).mkdir(exist_ok=True)
    return folder_of(path) / f"piece_{index}{suffix}"


@contextmanager
def staged(path: Path) -> Iterator[Path]:
    """As `replacing`, for a file and its pieces, which go beside a link, where readers look."""
    with replacing(path) as (draft, undo):
        yield draft
        if folder_of(draft).exists():
            _swap_pieces(folder_of(draft), folder_of(path), draft.parent, undo)


def _swap_pieces(new: Path, folder: Path, aside: Path, undo: ExitStack) -> None:
    """Move a folder's old pieces aside and the new ones in. Its other files stay."""
    if not folder.is_dir():
        folder.mkdir()
        undo.callback(folder.rmdir)
    moves = [
        (old, aside) for old in folder.iterdir() if _PIECE.fullmatch(old.name) and old.is_file()
    ]
    for file, place in moves + [(file, folder) for file in new.iterdir()]:
        shutil.move(file, place)
        undo.callback(shutil.move, place / file.name, file)
