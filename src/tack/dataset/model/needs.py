"""What a filter for one dataset needs of the other pieces, which it states before it runs."""

from __future__ import annotations

import functools
import operator
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from tack import Device, constant
from tack.arrays import CountingArray
from tack.dataset.topology.base import Topology
from tack.lang.types import i64

PIECE_SHIFT = constant(40)
"""A point's or a cell's *address* is its piece's number, shifted by this, plus its own number."""


@dataclass(frozen=True)
class Needs:
    """What a filter needs of the other pieces. Each piece gets the most that any piece needs.

    `a | b` is what two steps need together.

    Attributes:
        ghost_layers: The layers of other pieces' cells to add around the piece. Points and cells
            then have the order that they have in the whole dataset, so sums round as they do there.
        owners: Whether the points' ghost flags must say which one piece counts each shared point.
        maxima: By topic, this piece's numbers, of which `global_max` gives the highest of all.
        is_provisional: Whether to ask for the needs again once these are met.

    >>> from tack.dataset import toolkit as tk
    >>> (tk.Needs(ghost_layers=2) | tk.Needs(ghost_layers=1, owners=True)).ghost_layers
    2
    """

    ghost_layers: int = 0
    owners: bool = False
    maxima: Mapping[Hashable, Any] = field(default_factory=dict)
    is_provisional: bool = False

    def __or__(self, other: Needs) -> Needs:
        maxima = {**self.maxima, **other.maxima}
        for topic in self.maxima.keys() & other.maxima:
            maxima[topic] = np.fmax(self.maxima[topic], other.maxima[topic])
        return Needs(
            int(max(self.ghost_layers, other.ghost_layers)),
            self.owners or other.owners,
            maxima,
            self.is_provisional or other.is_provisional,
        )

    def covers(self, other: Needs) -> bool:
        """Whether meeting these needs meets the other's."""
        both = self | other
        return (both.ghost_layers, both.owners) == (self.ghost_layers, self.owners) and all(
            topic in self.maxima and np.array_equal(numbers, self.maxima[topic], equal_nan=True)
            for topic, numbers in both.maxima.items()
        )


NEIGHBOURS = Needs(ghost_layers=1)


@dataclass(frozen=True)
class Total:
    """A topic of `Needs.maxima` on which the pieces' counts are added: the maximum is the sum."""

    name: str


def of_all(needs: Sequence[Needs]) -> Needs:
    """What some pieces need together."""
    totals: dict[Hashable, Any] = {}
    for each in needs:
        for topic, counts in each.maxima.items():
            if isinstance(topic, Total):
                totals[topic] = totals.get(topic, 0) + counts
    return functools.reduce(operator.or_, needs, Needs(maxima=totals))


class RunningPiece(NamedTuple):
    """The piece that a filter is running on, and the needs that have been met for it."""

    number: int
    topology: Topology
    met: Needs
    whole_dimension: int


_running: ContextVar[RunningPiece | None] = ContextVar("piece", default=None)


def running_piece() -> RunningPiece | None:
    return _running.get()


@contextmanager
def as_piece(piece: RunningPiece) -> Iterator[None]:
    token = _running.set(piece)
    try:
        yield
    finally:
        _running.reset(token)


def global_max(topic: Hashable, numbers: Any) -> Any:
    """The highest that any piece has for each of this piece's numbers. NaN counts as no number.

    On a dataset that is not in pieces, it gives the numbers back.

    Raises:
        KeyError: The filter's `Needs` have no maxima on this topic.

    >>> from tack.dataset import toolkit as tk
    >>> tk.global_max("peak", 3.0)
    3.0
    """
    if not is_known(topic):
        raise KeyError(f"the filter did not declare {topic!r}: add it to the maxima of its Needs")
    return known_max(topic, numbers)


def known_max(topic: Hashable, numbers: Any) -> Any:
    """`global_max` for a step that any filter may call: an undeclared topic stays this piece's."""
    piece = running_piece()
    return np.fmax(piece.met.maxima.get(topic, numbers), numbers) if piece else numbers


def is_known(topic: Hashable) -> bool:
    return not (piece := running_piece()) or topic in piece.met.maxima


def is_lower_block(topology: Topology) -> bool:
    """Whether another piece has a higher dimension. Merged with it, these cells have no faces."""
    running = running_piece()
    return running is not None and topology.dimension < running.whole_dimension


def unshared_ids(count: int, device: Device) -> CountingArray | None:
    """Global ids for points that no other piece has."""
    running = running_piece()
    return addresses(running.number, count, device) if running else None


def addresses(piece: int, count: int, device: Device) -> CountingArray:
    return CountingArray(count, piece << PIECE_SHIFT, 1, i64, device=device)
