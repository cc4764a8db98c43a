"""Showing that kernels are being compiled, in a terminal or a notebook, once that takes a while."""

from __future__ import annotations

import math
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

PATIENCE = 1.0
"""The seconds of compiling after which it is shown, and the pause that starts the count anew."""

is_muted = False
"""Set by a program that shows `status()` on a progress line of its own."""


class _Burst:
    """Compiles that follow one another closely, as those of one filter do."""

    def __init__(self, display: _Terminal | _Notebook | None) -> None:
        self.count, self.seconds, self.ended = 0, 0.0, -math.inf
        self.is_compiling = False
        self.display, self.place = display, _place()

    def is_under_way(self) -> bool:
        return self.is_compiling or time.monotonic() - self.ended < PATIENCE

    def show(self) -> None:
        if self.display and not is_muted:
            self.display.show("Tack is compiling kernels...", is_one_of_many=self.count > 0)


class _Terminal:
    """It writes after whatever is on the line, and takes its text back before others write.

    Others may write between any two kernels. Taking the text back each time would make it flicker,
    so for many kernels it is written once, and stays.
    """

    def __init__(self) -> None:
        self._width, self._stays = 0, False

    def show(self, text: str, *, is_one_of_many: bool) -> None:
        if not self._stays:
            self._width, self._stays = 0 if is_one_of_many else len(text), is_one_of_many
            print(text, end="\n" if self._stays else "", file=sys.stderr, flush=True)

    def finish(self, summary: str) -> None:
        back, self._width = "\b" * self._width, 0
        print(back + " " * len(back) + back, end="", file=sys.stderr, flush=True)


class _Notebook:
    """One line of the cell's output, which is rewritten in place."""

    def __init__(self) -> None:
        self._handle: Any = None

    def show(self, text: str, *, is_one_of_many: bool = False) -> None:
        if self._handle:
            self._handle.update({"text/plain": text}, raw=True)
        else:
            display = sys.modules["IPython.display"].display
            self._handle = display({"text/plain": text}, raw=True, display_id=True)

    def finish(self, summary: str) -> None:
        if self._handle:
            self.show(summary)


def _display() -> _Terminal | _Notebook | None:
    if type(sys.stderr).__module__.startswith("ipykernel."):
        return _Notebook()
    return _Terminal() if sys.stderr and not sys.stderr.closed and sys.stderr.isatty() else None


def is_watched() -> bool:
    """Whether a terminal or a notebook shows the standard error, and no other progress line."""
    return not is_muted and _display() is not None


def _place() -> tuple[Any, Any]:
    """Where output goes now: the stream, and in a notebook the run of a cell."""
    return sys.stderr, getattr(sys.stderr, "parent_header", {}).get("msg_id")


_burst = _Burst(None)


@contextmanager
def compiling() -> Iterator[None]:
    """Around one compile. The compiler's lock must be held."""
    global _burst
    start = time.monotonic()
    if start - _burst.ended >= PATIENCE or _burst.place != _place():
        _burst = _Burst(_display())
    burst, timer = _burst, None
    burst.is_compiling = True
    if burst.seconds >= PATIENCE:
        burst.show()
    elif burst.display:
        (timer := threading.Timer(PATIENCE - burst.seconds, burst.show)).start()
    try:
        yield
    finally:
        if timer:
            timer.cancel()
            timer.join()
        burst.is_compiling, burst.ended = False, time.monotonic()
        burst.count, burst.seconds = burst.count + 1, burst.seconds + burst.ended - start
        if burst.display:
            kernels = f"{burst.count} kernel{'s' * (burst.count > 1)}"
            burst.display.finish(f"Tack compiled {kernels} in {burst.seconds:.1f} s")


def status() -> str:
    """A few words while kernels are being compiled, short pauses included, and else none."""
    return "compiling kernels" if _burst.is_under_way() else ""
