"""Replacing a file, and its pieces' files, only once the new ones are whole."""

from __future__ import annotations

import errno
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tack.scratch import check_replaceable, is_written_by_another, replacing, scratch_beside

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


class Draft(ExitStack):
    """As `replacing`, for a file that one process writes at a time. Only `commit` replaces it.

    Attributes:
        path: Where to write the new file.
        undo: What to do if the draft is not committed.
    """

    def __init__(self, target: Path) -> None:
        super().__init__()
        self._target = Path(os.path.realpath(target))
        check_replaceable(self._target)
        with ExitStack() as stack:
            scratch = stack.enter_context(scratch_beside(self._target))
            if is_written_by_another(self._target, scratch):
                raise BlockingIOError(errno.EAGAIN, "another process is writing it")
            (scratch / "new").mkdir()
            self.path, self.undo = scratch / "new" / target.name, stack.enter_context(ExitStack())
            self.push(stack.pop_all())

    def commit(self) -> None:
        if self._target.exists():
            shutil.copymode(self._target, self.path)
        # Ctrl-C may come right after the rename, and must not undo what the new file needs.
        undo = self.undo.pop_all()
        self.callback(lambda: undo.close() if self.path.exists() else None)
        self.path.replace(self._target)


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
