"""Joining groups that run across pieces, by passing their least labels on until none changes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from tack import Array, full, kernel
from tack.algorithms.selection import take
from tack.arrays import Permutation
from tack.arrays.computed import AnyArray
from tack.dataset.pieces.transfer import ON, Payload, Transfer
from tack.dataset.ranks import all_reduce_max
from tack.dataset.topology.links import transposed
from tack.dataset.topology.ragged import RaggedArray, fixed_rows
from tack.lang.types import i64


class Groups(NamedTuple):
    """A halo mesh's points or cells: each one's group, how many those are, and which are ghosts."""

    numbers: Array
    size: int
    ghosts: Array


def least_labels(
    among: Transfer, on: str, groups: Sequence[Groups], labels: Sequence[AnyArray]
) -> list[Array]:
    """For each group, the least label in it and in all that hang together with it.

    A round costs only the ghosts, and there are as many as a group takes to cross its seams.
    """
    labels, least, of_ghosts = [each.copy() for each in labels], [], []
    for (numbers, size, ghosts), its_labels in zip(groups, labels, strict=True):
        least.append(full(size, i64.max, i64, device=numbers.device))
        _lower(transposed(fixed_rows(numbers, 1), size), None, its_labels, least[-1])
        of_ghosts.append(transposed(fixed_rows(take(numbers, ghosts), 1), size))
    sent = [Permutation(each, group.numbers) for each, group in zip(least, groups, strict=True)]
    while True:
        among.move([Payload(ON[on], sent, labels)])
        changes = [*map(_lower, of_ghosts, (group.ghosts for group in groups), labels, least)]
        if not all_reduce_max(among.ends[0].comm, any(changes)):
            return least


@kernel(lanes=1)
def _lower(members: RaggedArray, places: Array | None, labels: Array, least: Array) -> int:
    """Lower each group's label to its members' least, and give whether any label has changed."""
    has_changed = 0
    for g in range(len(least)):
        label = least[g]
        for k in range(members.count(g)):
            member = members.item(g, k)
            label = min(label, labels[member if places is None else places[member]])
        has_changed = max(has_changed, label < least[g])
        least[g] = label
    return has_changed
