"""Reading several small steps each time that a file is opened.

A file that stayed open between steps would keep its writer out, and opening one may take longer
than reading a step.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from typing import Generic, TypeVar

from tack.notices import collected_warnings, warn

T = TypeVar("T")

MOST_STEPS, MOST_BYTES = 128, 8 << 20


class Batches(Generic[T]):
    """The steps that follow at the caller's stride. Batches grow for as long as they are used up.

    Args:
        opened: Opens the file, and gives a function that reads a step.
        size_of: The bytes of a step.
    """

    def __init__(
        self,
        opened: Callable[[], AbstractContextManager[Callable[[int], T]]],
        size_of: Callable[[T], int],
    ) -> None:
        self._opened, self._size_of = opened, size_of
        self._held: dict[int, tuple[T, list[str]]] = {}
        self._last, self._stride, self._count = 0, 0, 1

    def take(self, step: int) -> T:
        """A step, which is not kept."""
        stride = step - self._last
        if step in self._held:
            value, messages = self._held.pop(step)
            for message in messages:
                warn(message)
        else:
            count = min(4 * self._count, MOST_STEPS) if stride == self._stride != 0 else 1
            with self._opened() as read:
                value, self._held, self._count = read(step), {}, count
                count = min(count, MOST_BYTES // max(self._size_of(value), 1))
                # A later step's fault is raised when that step is asked for.
                with suppress(Exception):
                    for later in (step + k * stride for k in range(1, count)):
                        if later >= 0:
                            with collected_warnings() as messages:
                                self._held[later] = read(later), messages
        self._last, self._stride = step, stride
        return value
