"""Delivering arrays to pieces, on whichever rank and device they are."""

from __future__ import annotations

import bisect
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from tack.arrays.base import BaseArray
from tack.dataset.core.partitioned import PartitionedDataSet
from tack.dataset.core.ranks import everywhere, exchange, rank_and_size
from tack.dataset.fields.field import moved
from tack.dataset.topology.base import Topology
from tack.dataset.topology.lists import Packed
from tack.runtime.devices import Device, backend_of

Parcels = dict[tuple[int, int], Any]
"""By sender and receiver: arrays and plain values, in any nest of tuples, lists and dicts."""


class Post(NamedTuple):
    """Numbered receivers, of which each rank has a run.

    Attributes:
        firsts: Each rank's first number, and then how many there are.
        devices: Those of this rank's receivers.
    """

    comm: Any
    firsts: Sequence[int]
    devices: Sequence[Device]

    @staticmethod
    def to_pieces(data: PartitionedDataSet) -> Post:
        return Post(data.comm, data._firsts, [piece.device for piece in data])

    @staticmethod
    def to_ranks(data: PartitionedDataSet) -> Post:
        """Each rank receives on its first piece's device."""
        return Post(data.comm, range(len(data._firsts)), [home_device(data)])

    @staticmethod
    def to_first_rank(data: PartitionedDataSet) -> Post:
        rank, size = rank_and_size(data.comm)
        return Post(data.comm, [0, *[1] * size], [] if rank else [home_device(data)])

    @property
    def numbers(self) -> range:
        """Of this rank's receivers."""
        first = self.firsts[rank_and_size(self.comm)[0]]
        return range(first, first + len(self.devices))

    def deliver(self, parcels: Parcels) -> list[dict[int, Any]]:
        """What came for each receiver here, on its device, by sender in rising order.

        All that one rank has for another goes as one message.
        """
        numbers, outgoing = self.numbers, defaultdict[int, Parcels](dict)
        for pair, parcel in parcels.items():
            rank = bisect.bisect_right(self.firsts, pair[1]) - 1
            outgoing[rank][pair] = parcel if pair[1] in numbers else placed(parcel, "cpu")
        came = {p: x for sent in exchange(self.comm, outgoing).values() for p, x in sent.items()}
        received: list[dict[int, Any]] = [{} for _ in numbers]
        for sender, receiver in sorted(came):
            index = receiver - numbers.start
            received[index][sender] = placed(came[sender, receiver], self.devices[index])
        return received


def home_device(data: PartitionedDataSet) -> Device:
    return data[0].device if len(data) else backend_of(None).device


def from_all_ranks(data: PartitionedDataSet, parcels: Sequence[Any]) -> list[Any]:
    """Every rank's parcels, on each rank's home device."""
    sent = parcels if data.comm is None else placed(parcels, "cpu")
    return placed(everywhere(data.comm, sent), home_device(data))  # type: ignore[no-any-return]


def placed(parcel: Any, device: str | Device) -> Any:
    if isinstance(parcel, BaseArray):
        return moved("what another piece sent", parcel, backend_of(device).device)
    if isinstance(parcel, Packed):
        return Packed(*placed((parcel.offsets, parcel.values), device))
    if isinstance(parcel, Topology):
        return parcel.to_device(device)
    if isinstance(parcel, Mapping):
        return {key: placed(each, device) for key, each in parcel.items()}
    if isinstance(parcel, list | tuple):
        items = [placed(each, device) for each in parcel]
        return getattr(parcel, "_make", type(parcel))(items)
    return parcel
