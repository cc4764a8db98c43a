"""A file's path, and its bytes for the checks that come before its reader."""

from __future__ import annotations

import gzip
import mmap
import re
import shutil
import tempfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from tack.io.errors import BadFileError

BYTE_ORDER_MARK = re.compile(rb"\xef\xbb\xbf")
_PREAMBLE = re.compile(rb"(?:\xef\xbb\xbf)?\s*")
"""Editors put a byte-order mark first, and scripts an empty line."""


def unpacked(path: Path) -> bytes:
    """A file's bytes, decompressed if its name ends in `.gz`."""
    content = path.read_bytes()
    try:
        return gzip.decompress(content) if path.suffix.lower() == ".gz" else content
    except (EOFError, zlib.error) as fault:
        raise BadFileError(f"it is cut short or damaged: {fault}") from None


def stamp_of(path: Path) -> tuple[Any, ...]:
    """What tells a file from any other, and from itself after a change."""
    status = path.stat()
    return path, status.st_ino, status.st_size, status.st_mtime_ns


@contextmanager
def mapped(path: Path) -> Iterator[mmap.mmap]:
    """A file's bytes, mapped so that only the pages that are looked at are read."""
    if not path.stat().st_size:
        raise BadFileError("it is empty")
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        yield content


@contextmanager
def without_preamble(path: Path, preamble: re.Pattern[bytes] = _PREAMBLE) -> Iterator[Path]:
    """The file, or a copy that lacks what comes before its first word, which readers trip over."""
    with path.open("rb") as file:
        if not (match := preamble.match(file.read(1024))) or not match.end():
            yield path
            return
        file.seek(match.end())
        with copy_of(path, file) as copy:
            yield copy


@contextmanager
def copy_of(path: Path, content: BinaryIO) -> Iterator[Path]:
    """A temporary file of the same name, with other content."""
    with tempfile.TemporaryDirectory() as folder:
        with Path(folder, path.name).open("wb") as copy:
            shutil.copyfileobj(content, copy)
        yield Path(folder, path.name)


@contextmanager
def respelled(path: Path, respellings: Sequence[tuple[int, int, str]]) -> Iterator[Path]:
    """The file, or a copy in which the bytes from each start to each end are another word."""
    if not respellings:
        yield path
        return
    with tempfile.TemporaryDirectory() as folder:
        with path.open("rb") as file, Path(folder, path.name).open("wb") as copy:
            for start, end, word in respellings:
                copy.write(file.read(start - file.tell()))
                copy.write(word.encode())
                file.seek(end)
            shutil.copyfileobj(file, copy)
        yield Path(folder, path.name)


def check_length(content: mmap.mmap, needed: int, owner: str) -> None:
    """Refuse a file that ends before the offset `needed`."""
    if len(content) < needed:
        raise BadFileError(
            f"it is cut short: it has {len(content):,} bytes, and needs {needed:,} for {owner}"
        )
