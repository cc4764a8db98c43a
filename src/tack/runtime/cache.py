"""The disk cache of compiled code. It is disposable, so no trouble with it stops a program.

A key is a folder, and holds one entry for each set of helpers and constants that its kernel has
been compiled with. An entry is a checksum, a line of JSON and machine code. It is never a pickle,
and it is written by renaming a finished file, so readers and racing writers see all or nothing.
"""

from __future__ import annotations

import contextlib
import functools
import hashlib
import json
import os
import re
import stat
import sys
import time
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import platformdirs

from tack.lang.source import PACKAGE_FOLDER
from tack.paths import user_path
from tack.runtime import settings

_MAX_VARIANTS = 32
"""How many of a key's entries are tried, newest first."""

_KEY = re.compile(r"[0-9a-f]{40}")
_ENTRY = re.compile(r"[0-9a-f]{40}\.(tack|\w+\.part)")
_CHECKSUM_SIZE = 20


class Usage(NamedTuple):
    entries: int
    bytes: int


def folder() -> Path:
    chosen = os.environ.get("TACK_CACHE_DIR")
    return user_path(chosen) if chosen else platformdirs.user_cache_path("tack-compute")


def mode() -> str:
    return settings.choice("TACK_CACHE", ("write", "read", "off")) or "write"


def limit() -> int:
    return settings.size("TACK_CACHE_SIZE", "1G")


def is_trusted() -> bool:
    """Whether only this user, or the administrator, can put code in the folder."""
    try:
        return _is_private(folder().stat())
    except OSError:
        return True


def key(*parts: str) -> str:
    """A key for these parts, this version of Tack's source and this Python."""
    return _digest(json.dumps([_own_source(), sys.version, *parts]).encode()).hex()


def entries(key: str) -> Iterator[tuple[Any, bytes]]:
    """The header and code of each sound entry. One that the caller stops at counts as used."""
    if not _is_open("write", "read"):
        return
    for path, _ in sorted(_files(folder() / key), key=lambda f: -f[1].st_mtime)[:_MAX_VARIANTS]:
        content = _read(path)
        checksum, payload = content[:_CHECKSUM_SIZE], content[_CHECKSUM_SIZE:]
        if path.suffix == ".tack" and checksum == _digest(key.encode() + payload):
            header, _, code = payload.partition(b"\n")
            try:
                yield json.loads(header), code
            except GeneratorExit:
                _touch(path)
                raise


def store(key: str, header: Any, code: bytes) -> None:
    if not _is_open("write"):
        return
    most_bytes = limit()
    line = json.dumps(header).encode()
    payload = line + b"\n" + code
    checksum = _digest(key.encode() + payload)
    path = folder() / key / f"{_digest(line).hex()}.tack"
    partial = path.with_suffix(f".{os.urandom(8).hex()}.part")
    try:
        folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        path.parent.mkdir(mode=0o755, exist_ok=True)
        partial.touch(mode=0o644)
        partial.write_bytes(checksum + payload)
        partial.replace(path)
    except OSError:
        _remove(partial)
    # Measuring the cache costs more than most compiles, so it is done about once for every
    # fiftieth of the limit that is written.
    if int.from_bytes(checksum) % max(most_bytes, 1) < 50 * len(payload):
        _trim(most_bytes)


def usage() -> Usage:
    """Files that writers have not finished take up bytes, but are not entries."""
    files = list(_all_files())
    finished = sum(path.suffix == ".tack" for path, _ in files)
    return Usage(finished, sum(status.st_size for _, status in files))


def clear() -> None:
    """Remove every entry, and nothing else that the folder may hold."""
    _trim(-1)


def _is_open(*modes: str) -> bool:
    if mode() not in modes:
        return False
    if not is_trusted():
        warnings.warn(
            f"others can write to {folder()}, so kernels are not cached there: "
            "make it private with `chmod go-w`, or set TACK_CACHE_DIR",
            RuntimeWarning,
            stacklevel=1,
        )
        return False
    return True


def _is_private(status: os.stat_result) -> bool:
    if sys.platform == "win32":
        return True
    return status.st_uid in (0, os.getuid()) and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)


def _read(path: Path) -> bytes:
    """Gives nothing for a file that someone else may have written, as when the folder was open."""
    with contextlib.suppress(OSError), path.open("rb") as file:
        if _is_private(os.fstat(file.fileno())):
            return file.read()
    return b""


def _trim(most_bytes: int) -> None:
    """Remove the least recently used entries until the rest fit."""
    files = sorted(_all_files(), key=lambda file: file[1].st_mtime)
    total = sum(status.st_size for _, status in files)
    for path, status in files:
        abandoned = path.suffix == ".part" and time.time() - status.st_mtime > 3600
        if total > most_bytes or abandoned:
            total -= status.st_size
            _remove(path)


def _all_files() -> Iterator[tuple[Path, os.stat_result]]:
    with contextlib.suppress(OSError):
        for path in folder().iterdir():
            if _KEY.fullmatch(path.name):
                yield from _files(path)


def _files(key_folder: Path) -> Iterator[tuple[Path, os.stat_result]]:
    with contextlib.suppress(OSError):
        for path in key_folder.iterdir():
            if _ENTRY.fullmatch(path.name):
                with contextlib.suppress(OSError):
                    yield path, path.stat()


def _remove(path: Path) -> None:
    with contextlib.suppress(OSError):
        path.unlink(missing_ok=True)
        path.parent.rmdir()


def _touch(path: Path) -> None:
    if mode() == "write":
        with contextlib.suppress(OSError):
            os.utime(path)


def _digest(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()[:_CHECKSUM_SIZE]


@functools.cache
def _own_source() -> str:
    files = sorted(
        path for pattern in ("*.py", "*.ll") for path in Path(PACKAGE_FOLDER).rglob(pattern)
    )
    return _digest(b"\0".join(path.read_bytes() for path in files)).hex()
