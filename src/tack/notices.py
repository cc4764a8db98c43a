"""Telling a user's calls from the library's own, for warnings and for checks."""

import inspect
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_said: ContextVar[set[str] | None] = ContextVar("said", default=None)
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
    if (said := _said.get()) is not None:
        if message in said:
            return
        said.add(message)
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith(("tack.", "contextlib")):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)


@contextmanager
def warning_once() -> Iterator[None]:
    """Give each warning once in a block, such as a loop over time steps."""
    token = _said.set(set())
    try:
        yield
    finally:
        _said.reset(token)


def is_called_by_user() -> bool:
    """Whether the function that asks was called from outside the library."""
    return not sys._getframe(2).f_globals.get("__name__", "").startswith("tack.")
