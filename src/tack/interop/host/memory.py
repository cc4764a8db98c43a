"""What one step of a series has read or converted, kept for the next step.

A reader calls `recall` around the work that steps may have in common, with a stamp of all that the
work depends on. Outside a series, `recall` only does the work.
"""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple, TypeVar

import numpy as np

from tack.arrays.computed import AnyArray
from tack.notices import collected_warnings, warn

T = TypeVar("T")

_CHUNK = 1 << 18
"""How many values are compared at a time, so that a difference ends the comparison early."""


class _Entry(NamedTuple):
    stamp: Any
    value: Any
    warnings: list[str]


class Memory:
    """The results of the latest step's calls of `recall`.

    A step's nth call on a topic meets the nth of the step before, so each piece finds its own.
    """

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._entries: dict[tuple[str, int], _Entry] = {}
        self._calls = Counter[str]()

    @contextmanager
    def step(self) -> Iterator[None]:
        """Serve `recall` in this block, and then forget whatever the block did not ask for."""
        with self._lock:
            self._calls.clear()
            token = _current.set(self)
            try:
                yield
            finally:
                _current.reset(token)
            calls = self._calls
            self._entries = {key: x for key, x in self._entries.items() if key[1] < calls[key[0]]}

    def recall(self, topic: str, stamp: Any, make: Callable[[], T]) -> T:
        key = topic, self._calls[topic]
        self._calls[topic] += 1
        if key not in self._entries or not are_same(self._entries[key].stamp, stamp):
            self._entries.pop(key, None)
            with collected_warnings() as messages:
                self._entries[key] = _Entry(stamp, make(), messages)
        # The newer stamp's arrays are the likelier to come again as the very same objects.
        entry = self._entries[key] = self._entries[key]._replace(stamp=stamp)
        for message in entry.warnings:
            warn(message)
        return entry.value  # type: ignore[no-any-return]


_current: ContextVar[Memory | None] = ContextVar("memory", default=None)


def recall(topic: str, stamp: Any, make: Callable[[], T]) -> T:
    """What `make` gave in the step before if the stamp is the same, or else what it gives now.

    Nothing may change the result or the stamp afterwards, so neither may become a field's values.
    """
    memory = _current.get()
    return make() if memory is None else memory.recall(topic, stamp, make)


def is_remembering() -> bool:
    """Whether a step of a series is being read."""
    return _current.get() is not None


def are_same(one: Any, other: Any) -> bool:
    """Whether two stamps are equal. Tuples are compared item by item, and arrays bit for bit."""
    if one is other:
        return True
    if isinstance(one, np.ndarray) or isinstance(other, np.ndarray):
        return type(one) is type(other) and _have_same_bits(one, other)
    if isinstance(one, tuple | list) and isinstance(other, tuple | list):
        return len(one) == len(other) and all(map(are_same, one, other))
    if isinstance(one, dict) and isinstance(other, dict):
        return are_same([*one.items()], [*other.items()])
    # Tack's arrays compare element by element, and are the same only if they are one object.
    return type(one) is type(other) and not isinstance(one, AnyArray) and bool(one == other)


def _have_same_bits(one: Any, other: Any) -> bool:
    if (one.dtype, one.shape) != (other.dtype, other.shape):
        return False
    if one.__array_interface__ == other.__array_interface__:  # They view the same memory.
        return True
    ours, theirs = (each.ravel().view(f"u{min(each.itemsize, 8)}") for each in (one, other))
    return all(
        np.array_equal(ours[at : at + _CHUNK], theirs[at : at + _CHUNK])
        for at in range(0, len(ours), _CHUNK)
    )
