"""Why a file could not be read."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tack.io.checks.disguises import GZIP_SUFFIXES, disguise_of


class ReadError(OSError):
    """A file is missing, cut short, damaged or of a kind that Tack does not read.

    The message gives the path and the cause. For a missing file it is a `FileNotFoundError` too.
    """


class MissingFileError(ReadError, FileNotFoundError):
    """No file has this path. Handlers of either base catch it."""


class BadFileError(Exception):
    """A cause alone, raised by a format's reader. `as_read_error` adds the path."""


class NoSuchStepError(IndexError, ValueError):
    """A file has fewer time steps. Handlers of either base catch it."""


@contextmanager
def faults_in(place: str) -> Iterator[None]:
    """Say where a fault arose, in a file that is made of others."""
    try:
        yield
    except (BadFileError, OSError) as fault:
        raise BadFileError(f"in {place}: {_cause(fault)}" if place else _cause(fault)) from None


@contextmanager
def as_read_error(path: Path, step: int | None = None) -> Iterator[None]:
    """Raise any fault of a file in this block as a `ReadError`, which may name a series' step."""
    what = path if step is None else f"step {step} from {path}"
    try:
        yield
    except ReadError:
        raise
    except BadFileError as fault:
        raise ReadError(f"cannot read {what}: {disguise_of(_head_of(path)) or fault}") from None
    except OSError as fault:
        error = MissingFileError if isinstance(fault, FileNotFoundError) else ReadError
        raise error(f"cannot read {what}: {_cause(fault)}") from None
    except MemoryError:
        raise ReadError(f"cannot read {what}: it claims more memory than there is") from None


def _head_of(path: Path) -> bytes:
    with suppress(OSError):
        if path.is_file() and path.suffix.lower() not in GZIP_SUFFIXES:
            with path.open("rb") as file:
                return file.read(1024)
    return b""


def _cause(fault: Exception) -> str:
    if isinstance(fault, FileNotFoundError):
        return "there is no such file"
    return getattr(fault, "strerror", None) or str(fault)
