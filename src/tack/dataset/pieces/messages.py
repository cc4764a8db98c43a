"""Delivering arrays to pieces, on whichever rank and device they are."""

from __future__ import annotations

import bisect
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from tack import Device
from tack.arrays.base import BaseArray
from tack.dataset.fields.field import moved
from tack.dataset.model.partitioned import PartitionedDataSet
from tack.dataset.ranks import allgather, exchange, rank_and_size
from tack.dataset.topology.base import Topology
from tack.dataset.topology.ragged import CSR
from tack.runtime.devices import backend_of

Messages = dict[tuple[int, int], Any]
"""By sender and receiver: arrays and plain values, in any nest of tuples, lists and dicts."""


class Endpoints(NamedTuple):
    """The senders or receivers of messages: pieces, or ranks. Each rank has a run of them.

    Attributes:
        firsts: Each rank's first number, and then how many there are.
        devices: The devices of this rank's endpoints.
    """

    comm: Any
    firsts: Sequence[int]
    devices: Sequence[Device]

    @staticmethod
    def of_pieces(data: PartitionedDataSet) -> Endpoints:
        return Endpoints(data.comm, data.first_pieces, [piece.device for piece in data])

    @staticmethod
    def of_ranks(data: PartitionedDataSet) -> Endpoints:
        """Each rank receives on its first piece's device."""
        return Endpoints(data.comm, range(len(data.first_pieces)), [home_device(data)])

    @staticmethod
    def of_first_rank(data: PartitionedDataSet) -> Endpoints:
        rank, size = rank_and_size(data.comm)
        return Endpoints(data.comm, [0, *[1] * size], [] if rank else [home_device(data)])

    @property
    def numbers(self) -> range:
        """The numbers of this rank's endpoints."""
        first = self.firsts[rank_and_size(self.comm)[0]]
        return range(first, first + len(self.devices))

    def deliver(self, messages: Messages) -> list[dict[int, Any]]:
        """What came for each receiver here, on its device, by sender in rising order.

        All that one rank has for another goes as one message.
        """
        numbers, outgoing = self.numbers, defaultdict[int, Messages](dict)
        for pair, message in messages.items():
            rank = bisect.bisect_right(self.firsts, pair[1]) - 1
            outgoing[rank][pair] = message if pair[1] in numbers else moved_to(message, "cpu")
        came = {p: x for sent in exchange(self.comm, outgoing).values() for p, x in sent.items()}
        received: list[dict[int, Any]] = [{} for _ in numbers]
        for sender, receiver in sorted(came):
            index = receiver - numbers.start
            received[index][sender] = moved_to(came[sender, receiver], self.devices[index])
        return received


def home_device(data: PartitionedDataSet) -> Device:
    """Where this rank keeps what belongs to no one piece."""
    return data[0].device if len(data) else backend_of(None).device


def gather_from_ranks(data: PartitionedDataSet, messages: Sequence[Any]) -> list[Any]:
    """Every rank's messages, on each rank's home device."""
    sent = messages if data.comm is None else moved_to(messages, "cpu")
    return moved_to(allgather(data.comm, sent), home_device(data))  # type: ignore[no-any-return]


def moved_to(message: Any, device: str | Device) -> Any:
    """A message, with all its arrays on a device."""
    if isinstance(message, BaseArray):
        return moved("what another piece sent", message, backend_of(device).device)
    if isinstance(message, CSR):
        return CSR(*moved_to((message.offsets, message.values), device))
    if isinstance(message, Topology):
        return message.to_device(device)
    if isinstance(message, Mapping):
        return {key: moved_to(each, device) for key, each in message.items()}
    if isinstance(message, list | tuple):
        items = [moved_to(each, device) for each in message]
        return getattr(message, "_make", type(message))(items)
    return message
