"""Telling a user's calls from the library's own, for warnings and for checks."""

import inspect
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_collected: ContextVar[list[str] | None] = ContextVar("warnings", default=None)


@contextmanager
def collected_warnings() -> Iterator[list[str]]:
    """Keep this thread's warnings in a list. Python's own filters are shared by all threads."""
    messages: list[str] = []
    token = _collected.set(messages)
    try:
        yield messages
    finally:
        _collected.reset(token)


def warn(message: str) -> None:
    """Warn at the line where the user's program called into Tack."""
    if (messages := _collected.get()) is not None:
        messages.append(message)
        return
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith(("tack.", "contextlib")):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)


def is_called_by_user() -> bool:
    """Whether the function that asks was called from outside the library."""
    return not sys._getframe(2).f_globals.get("__name__", "").startswith("tack.")
