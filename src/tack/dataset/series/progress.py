"""Showing how far a pass over a series has come, once it has taken a while."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from typing import Any, TypeVar

from tack.runtime import progress

T = TypeVar("T")

PATIENCE = 2.0
"""The seconds after which a pass gets a progress bar."""

_is_shown = False
"""A pass within another, or beside it, gets no bar of its own."""


def with_progress(items: Sequence[T]) -> Iterator[T]:
    """The items, with a bar in a terminal or a notebook. The bar goes when the pass ends."""
    start, bar = time.monotonic(), None
    with ExitStack() as stack:
        for count, item in enumerate(items):
            if bar is not None:
                bar.update()
            elif time.monotonic() - start > PATIENCE and not _is_shown and progress.is_watched():
                bar = _bar(stack, count, len(items))
            yield item


def _bar(stack: ExitStack, done: int, total: int) -> Any:
    global _is_shown
    from tqdm import tqdm

    _is_shown = True
    stack.callback(globals().update, _is_shown=False)
    bar = tqdm(desc="Time steps", initial=done, total=total, leave=False, file=sys.stderr)
    return stack.enter_context(bar)
