"""Where the points of a filtered time step came from.

A threshold that moves on by a cell has the same cells as before, in other places. Only this tells
it from a mesh that has moved.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

from tack import Device
from tack.arrays import CountingArray
from tack.arrays.computed import AnyArray
from tack.lang.types import i64

is_making_a_step = ContextVar("is_making_a_step", default=False)
"""While it is set, filters start a lineage for a dataset that has none."""


class Lineage:
    """A number for each point, which follows from the points of the step that it was made of.

    The numbers are made when they are first read, which for most steps is never.
    """

    def __init__(self, make: Callable[[], AnyArray]) -> None:
        self.numbers = functools.cache(make)

    @staticmethod
    def starting(count: int, device: Device) -> Lineage:
        return Lineage(lambda: CountingArray(count, dtype=i64, device=device))

    def mapped(self, function: Callable[[AnyArray], AnyArray]) -> Lineage:
        return Lineage(lambda: function(self.numbers()))

    def __reduce__(self) -> tuple[Any, ...]:
        """It means nothing in another process."""
        return type(None), ()
