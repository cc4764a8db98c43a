"""What a filter says that it needs of the other pieces, in code that is written for one dataset.

On a plain dataset these calls do nothing. On a piece that lacks what is asked for they raise
`Unmet`, and the wrapper in `pieces.wrapper` provides it and runs the filter again.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from tack.arrays import CountingArray
from tack.lang.constants import constant
from tack.lang.types import i64
from tack.runtime.devices import Device

PIECE_SHIFT = constant(40)
"""A point's or a cell's *address* is its piece's number, shifted by this, plus its own."""


class Needs(NamedTuple):
    """What a filter needs of the other pieces, or what it has been given.

    Attributes:
        layers: Of ghost cells. Points and cells then have the order that the whole gives them.
        owners: Whether the points' flags must say which piece counts each.
        maxima: By topic, some numbers' highest values over all pieces.
    """

    layers: int = 0
    owners: bool = False
    maxima: Mapping[str, Any] = {}

    def __or__(self, other: Needs) -> Needs:
        maxima = {**self.maxima, **other.maxima}
        for topic in self.maxima.keys() & other.maxima:
            maxima[topic] = np.fmax(self.maxima[topic], other.maxima[topic])
        return Needs(max(self.layers, other.layers), self.owners or other.owners, maxima)


class Unmet(Exception):
    def __init__(self, needs: Needs) -> None:
        self.needs = needs


_running: ContextVar[tuple[int, Needs] | None] = ContextVar("piece", default=None)


@contextmanager
def as_piece(number: int, met: Needs) -> Iterator[None]:
    token = _running.set((number, met))
    try:
        yield
    finally:
        _running.reset(token)


def needs_neighbours(layers: int = 1) -> None:
    if (running := _running.get()) and layers > running[1].layers:
        raise Unmet(Needs(layers))


def needs_owners() -> None:
    if (running := _running.get()) and not (running[1].owners or running[1].layers):
        raise Unmet(Needs(owners=True))


def greatest(topic: str, numbers: npt.ArrayLike) -> Any:
    """The highest that any piece has for each of these numbers."""
    if not (running := _running.get()):
        return numbers
    if topic not in running[1].maxima:
        raise Unmet(Needs(maxima={topic: numbers}))
    return running[1].maxima[topic]


def unshared_ids(count: int, device: Device) -> CountingArray | None:
    """Global ids for points that no other piece has."""
    running = _running.get()
    return addresses(running[0], count, device) if running else None


def addresses(piece: int, count: int, device: Device) -> CountingArray:
    return CountingArray(count, piece << PIECE_SHIFT, 1, i64, device=device)
