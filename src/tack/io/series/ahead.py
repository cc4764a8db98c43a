"""Reading one step in another thread."""

from __future__ import annotations

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Generic, TypeVar

from tack.io.libraries import is_reading_ahead
from tack.notices import collected_warnings, warn

T = TypeVar("T")


class ReadAhead(Generic[T]):
    """A read that starts now. Its thread ends with it, so nothing is left to stop or to close."""

    def __init__(self, read: Callable[[], T]) -> None:
        self._outcome: list[tuple[T, list[str]]] = []
        # The interpreter's exit waits for this one step. It would stop a daemon inside HDF5.
        self._thread = threading.Thread(
            target=_run, args=(read, self._outcome), name="tack read-ahead", daemon=False
        )
        with suppress(RuntimeError):  # No thread can start, as at the interpreter's exit.
            self._thread.start()

    def result(self) -> T | None:
        """What was read, after its warnings. If the read failed, the caller is to repeat it."""
        self.wait()
        if not self._outcome:
            return None
        value, messages = self._outcome.pop()
        for message in messages:
            warn(message)
        return value

    def wait(self) -> None:
        if self._thread.is_alive():
            self._thread.join()


def _run(read: Callable[[], T], outcome: list[tuple[T, list[str]]]) -> None:
    is_reading_ahead.set(True)
    with suppress(Exception), collected_warnings() as messages:
        outcome.append((read(), messages))
