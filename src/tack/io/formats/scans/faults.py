"""What the libraries that read scans raise and log, as faults of the file."""

from __future__ import annotations

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from tack.extras import MissingExtraError
from tack.io.errors import BadFileError


@contextmanager
def library_faults() -> Iterator[None]:
    """On a damaged file the libraries raise errors of every class, from wherever they trip."""
    try:
        yield
    except (BadFileError, MissingExtraError, MemoryError, Warning):
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.errno:
            raise
        cause = " ".join(str(error).split())[:300] or type(error).__name__
        raise BadFileError(f"it is cut short or damaged: {cause}") from None


@contextmanager
def logged_by(logger: str) -> Iterator[list[logging.LogRecord]]:
    """Keep the warnings and errors that a library logs in this thread, and print none of them."""
    records, thread = [], threading.get_ident()

    def divert(record: logging.LogRecord) -> bool:
        if is_ours := record.thread == thread and record.levelno >= logging.WARNING:
            records.append(record)
        return not is_ours

    logging.getLogger(logger).addFilter(divert)
    try:
        yield records
    finally:
        logging.getLogger(logger).removeFilter(divert)


def some_of(names: list[str]) -> str:
    """The first few of many files, for a message."""
    return ", ".join(names[:3]) + (f" and {len(names) - 3:,} more" if len(names) > 3 else "")
