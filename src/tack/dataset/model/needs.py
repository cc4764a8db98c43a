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
from tack.dataset.topology.base import Topology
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


class _Piece(NamedTuple):
    number: int
    met: Needs
    whole_dimension: int


_running: ContextVar[_Piece | None] = ContextVar("piece", default=None)


@contextmanager
def as_piece(number: int, met: Needs, whole_dimension: int) -> Iterator[None]:
    token = _running.set(_Piece(number, met, whole_dimension))
    try:
        yield
    finally:
        _running.reset(token)


def needs_neighbours(layers: int = 1) -> None:
    if (running := _running.get()) and layers > running.met.layers:
        raise Unmet(Needs(layers))


def needs_owners() -> None:
    if (running := _running.get()) and not (running.met.owners or running.met.layers):
        raise Unmet(Needs(owners=True))


def greatest(topic: str, numbers: npt.ArrayLike) -> Any:
    """The highest that any piece has for each of these numbers."""
    if not (running := _running.get()):
        return numbers
    # This piece may have stopped for another need in the round in which the others asked.
    known = running.met.maxima.get(topic)
    if known is None or not np.array_equal(np.fmax(known, numbers), known, equal_nan=True):
        raise Unmet(Needs(maxima={topic: numbers}))
    return known


def any_piece(topic: str, holds: bool) -> bool:
    """Whether something rare holds in any piece. Unless it does, it costs no second run."""
    running = _running.get()
    if holds or (running and topic in running.met.maxima):
        return bool(greatest(topic, holds))
    return False


def is_lower_block(topology: Topology) -> bool:
    """Whether another piece has a higher dimension. Merged with it, these cells have no faces."""
    running = _running.get()
    return running is not None and topology.dimension < running.whole_dimension


def unshared_ids(count: int, device: Device) -> CountingArray | None:
    """Global ids for points that no other piece has."""
    running = _running.get()
    return addresses(running.number, count, device) if running else None


def addresses(piece: int, count: int, device: Device) -> CountingArray:
    return CountingArray(count, piece << PIECE_SHIFT, 1, i64, device=device)


global_max = greatest
