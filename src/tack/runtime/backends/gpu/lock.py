"""A lock for a driver whose calls must not interleave."""

from __future__ import annotations

import collections
import contextlib
import threading
from collections.abc import Callable

from tack.runtime.backends.gpu.driver import DriverError


class DriverLock:
    """A finalizer may run while its own thread holds this, so it calls `soon` and never waits."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._chores: collections.deque[Callable[[], object]] = collections.deque()

    def __enter__(self) -> None:
        self._lock.acquire()

    def __exit__(self, *_: object) -> None:
        self._lock.release()
        self._do_chores()

    def soon(self, chore: Callable[[], object]) -> None:
        """Do something under the lock: now if it is free, and else when it is released."""
        self._chores.append(chore)
        self._do_chores()

    def _do_chores(self) -> None:
        while self._chores and self._lock.acquire(blocking=False):
            try:
                with contextlib.suppress(DriverError, IndexError):
                    self._chores.popleft()()
            finally:
                self._lock.release()
