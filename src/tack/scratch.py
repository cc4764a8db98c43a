"""Replacing a file whole or not at all: it is written in a hidden folder, and then renamed.

A writer holds a lock in its folder, which the system releases however the process ends. So a folder
whose lock is free was left by a writer that was killed. The names follow from the file's, so the
next writer finds such folders without listing their parent, which may hold a million files.
"""

from __future__ import annotations

import errno
import hashlib
import itertools
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO, Any

_LOCK = "lock"
_SEARCHED = 16
"""How many of a file's folders are looked at. Only writers that overlap go past the first."""


@contextmanager
def replacing(path: Path) -> Iterator[tuple[Path, ExitStack]]:
    """A draft to write, in an empty folder, which then replaces the file and keeps its permissions.

    A link is written through. The stack is for undoing other changes: it unwinds only on failure,
    and while the draft's folder still exists.
    """
    target = Path(os.path.realpath(path))
    check_replaceable(target)
    with scratch_beside(target) as scratch, ExitStack() as undo:
        (drafts := scratch / "new").mkdir()
        yield (draft := drafts / path.name), undo
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
        undo.pop_all()


def check_replaceable(target: Path) -> None:
    if target.is_dir():
        raise IsADirectoryError(errno.EISDIR, "it is a folder")
    if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
        raise PermissionError(errno.EACCES, "it is not a file that you may write")
    if not target.parent.is_dir():
        raise FileNotFoundError(errno.ENOENT, f"there is no folder {target.parent}")


@contextmanager
def scratch_beside(target: Path) -> Iterator[Path]:
    """A temporary folder beside a file. The folders of killed writers are removed first."""
    folder = partial(_folder, target)
    for old in map(folder, range(_SEARCHED)):
        with suppress(OSError):
            if old.is_dir() and not old.is_symlink() and (lock := _claim(old, is_own=False)):
                _remove(old, lock)
    for new in map(folder, itertools.count()):
        # Not by `tempfile`: on Windows, files from its folders stay closed to all other users.
        with suppress(FileExistsError):
            new.mkdir()
            if lock := _claim(new, is_own=True):
                break
    try:
        yield new
    finally:
        _remove(new, lock)


def is_written_by_another(target: Path, own: Path) -> bool:
    """Whether a living writer holds another of a file's folders."""
    for folder in {_folder(target, number) for number in range(_SEARCHED)} - {own}:
        with suppress(OSError), (folder / _LOCK).open("r+b") as lock:
            try:
                _lock(lock.fileno())
            except (BlockingIOError, PermissionError):
                return True
    return False


def _folder(target: Path, number: int) -> Path:
    digest = hashlib.sha256(os.fsencode(target.name)).hexdigest()[:16]
    return target.with_name(f".{digest}-{number}.part")


def _claim(folder: Path, *, is_own: bool) -> Any:
    """A folder's lock file, open and locked. None if another process has it, or has removed it."""
    with ExitStack() as cleanup, suppress(FileNotFoundError):
        cleanup.callback(_remove_if_empty, folder)
        lock = cleanup.enter_context((folder / _LOCK).open("ab"))
        try:
            _lock(lock.fileno())
        except OSError as error:
            # On a file system with no locks, a writer goes ahead but takes no other's folder.
            if not is_own or isinstance(error, BlockingIOError | PermissionError):
                return None
        if os.path.samestat(os.fstat(lock.fileno()), (folder / _LOCK).stat()):
            cleanup.pop_all()
            return lock
    return None


def _lock(descriptor: int) -> None:
    if sys.platform == "win32":
        import msvcrt

        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
    else:
        import fcntl

        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)


def _remove(folder: Path, lock: IO[bytes]) -> None:
    """Windows and NFS keep a file that is open, so the folder may go only after its lock."""
    with lock:
        shutil.rmtree(folder, ignore_errors=True)
    if sys.platform == "win32":
        with suppress(OSError):
            (folder / _LOCK).unlink()
    _remove_if_empty(folder)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
