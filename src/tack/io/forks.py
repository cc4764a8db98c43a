"""Making a fork wait for other threads' reads.

A child has only the thread that forked. It would inherit a reader's locks, its half-imported
modules and its redirected logs, with no thread to finish them.
"""

from __future__ import annotations

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_CHANGE = threading.Condition()
_reading: list[int] = []
"""The thread of each open `postponing_forks` block."""

_forking: list[int] = []


@contextmanager
def postponing_forks() -> Iterator[None]:
    """No other thread forks during this block. Blocks may nest, and run in several threads."""
    thread = threading.get_ident()
    with _CHANGE:
        _CHANGE.wait_for(lambda: thread in _reading or not _forking)
        _reading.append(thread)
    try:
        yield
    finally:
        with _CHANGE:
            _reading.remove(thread)
            _CHANGE.notify_all()


def _before_fork() -> None:
    _CHANGE.acquire()
    _forking.append(thread := threading.get_ident())
    _CHANGE.wait_for(lambda: {*_reading} <= {thread})


def _after_fork_in_parent() -> None:
    _forking.remove(threading.get_ident())
    _CHANGE.notify_all()
    _CHANGE.release()


def _after_fork_in_child() -> None:
    _forking.clear()
    _CHANGE.release()


def wait_before_earlier_hooks() -> None:
    """Have a fork wait for reads before any hook that exists by now takes a lock that they need."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(
            before=_before_fork,
            after_in_parent=_after_fork_in_parent,
            after_in_child=_after_fork_in_child,
        )


wait_before_earlier_hooks()  # A read may compile kernels, and the compiler has such a hook.
