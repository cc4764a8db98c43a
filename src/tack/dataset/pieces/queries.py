"""Asking the pieces that may hold some positions about them, and keeping the best answers."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from tack import Array, array, concat, empty, full, kernel
from tack.algorithms.selection import take
from tack.arrays.computed import AnyArray
from tack.dataset.arguments.anatomy import keep_space
from tack.dataset.locate.sampling import Samples
from tack.dataset.model.dataset import DataSet
from tack.dataset.model.partitioned import PartitionedDataSet
from tack.dataset.model.schema import missing, type_on
from tack.dataset.pieces.boxes import Boxes, by_box
from tack.dataset.pieces.messages import Endpoints, gather_from_ranks, home_device
from tack.dataset.ranks import rank_and_size, share
from tack.dataset.sources.grids import point_cloud
from tack.lang.types import ElementType, f32, u8


class Query(NamedTuple):
    """A question about positions, which each piece answers for those in its box.

    Attributes:
        types: The types of the values in an answer, by name.
        answer: Takes a piece's index on this rank, some positions and their details. It gives each
            position's score, and a list of its values. The lowest score wins, and an infinite one
            is no answer.
    """

    boxes: Boxes
    types: Mapping[str, ElementType]
    answer: Callable[..., tuple[Array, Sequence[Array]]]


def ask_pieces(
    data: PartitionedDataSet, query: Query, positions: Array, *details: Array
) -> Samples:
    """The best answer for each of this rank's positions, or where there is none NaN and 0.

    Args:
        details: Whatever else the pieces must know of each position.
    """
    ranks, device, count = Endpoints.of_ranks(data), home_device(data), len(positions)
    rank, routes = ranks.numbers.start, by_box(positions, query.boxes)
    requests = {
        (rank, number): [take(each, which) for each in (positions, *details)]
        for number, which in routes.items()
    }
    replies = {
        (data.piece_numbers[index], asker): query.answer(index, *request)
        for index, came in enumerate(Endpoints.of_pieces(data).deliver(requests))
        for asker, request in came.items()
    }
    best, is_answered = full(count, math.inf, f32, device=device), full(count, 0, u8, device=device)
    outs = {name: missing(count, type, device) for name, type in query.types.items()}
    for number, (scores, values) in ranks.deliver(replies)[0].items():
        is_better = empty(len(scores), u8, device=device)
        _compare_scores(routes[number], scores, best, is_better, is_answered)
        for given, out in zip(values, outs.values(), strict=True):
            _put_better(routes[number], is_better, given, out)
    return Samples(outs, is_answered)


def ask_for_all_ranks(data: PartitionedDataSet, query: Query, positions: AnyArray) -> Samples:
    """`ask_pieces` for positions that all ranks have. A rank asks about its share, and gets all."""
    shares = gather_from_ranks(data, [ask_pieces(data, query, own_share(data, positions))])
    values = {name: concat([each.values[name] for each in shares]) for name in query.types}
    return Samples(values, concat([each.is_valid for each in shares]))


def empty_prototype(data: PartitionedDataSet) -> DataSet:
    """An empty dataset with the pieces' precision and name, on this rank's home device."""
    device = home_device(data)
    type = type_on(data.schema().geometry.dtype, device)
    cloud = point_cloud(array(np.empty((0, 3)), type, device=device))
    cloud.name, cloud.metadata = data.name, dict(data.metadata)
    keep_space(cloud, data)
    return cloud


def own_share(data: PartitionedDataSet, values: AnyArray) -> Array:
    """This rank's run of values that all ranks have."""
    run: Any = share(range(len(values)), *rank_and_size(data.comm))
    return array(values[run.start : run.stop])


@kernel(lanes=1)
def _compare_scores(
    which: Array, scores: Array, best: Array, is_better: Array, is_answered: Array
) -> None:
    for i in range(len(which)):
        is_better[i] = scores[i] < best[which[i]]
        if is_better[i]:
            best[which[i]], is_answered[which[i]] = scores[i], 1


@kernel(lanes=1)
def _put_better(which: Array, is_better: Array, values: Array, out: Array) -> None:
    for i in range(len(which)):
        if is_better[i]:
            out[which[i]] = values[i]
