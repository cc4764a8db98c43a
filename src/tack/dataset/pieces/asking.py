"""Asking about positions the pieces that may hold them, and keeping the best answer for each."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from tack.algorithms.selection import take
from tack.arrays.array import Array
from tack.arrays.creation import array, concat, empty, full
from tack.dataset.core.carry import Cargo
from tack.dataset.core.dataset import DataSet
from tack.dataset.core.grids import point_cloud
from tack.dataset.core.partitioned import PartitionedDataSet
from tack.dataset.core.ranks import rank_and_size, share
from tack.dataset.core.schema import Form, missing, type_on
from tack.dataset.fields.field import Field
from tack.dataset.fields.spaces import H1
from tack.dataset.locate.locator import as_dataset
from tack.dataset.locate.sampling import add_result
from tack.dataset.ops.assemble import firsts
from tack.dataset.pieces.post import Post, from_all_ranks, home_device, placed
from tack.dataset.pieces.routing import Boxes, by_box
from tack.lang.types import ElementType, f32, u8
from tack.runtime.kernel import kernel

Answer = Callable[..., tuple[Array, Sequence[Array]]]
"""From a piece's index here and its questions to each one's score, and its values of each type.

The lowest score wins, and an infinite one is no answer.
"""


def asked(
    data: PartitionedDataSet,
    boxes: Boxes,
    questions: Sequence[Array],
    types: Sequence[ElementType],
    answer: Answer,
) -> tuple[Array, list[Array]]:
    """Whether each of this rank's questions has an answer, and its values, or NaN and 0.

    Args:
        questions: The positions, and then whatever else the pieces must know of each.
    """
    ranks, device = Post.to_ranks(data), home_device(data)
    rank, routes = ranks.numbers.start, by_box(questions[0], boxes)
    parcels = {(rank, k): [take(each, which) for each in questions] for k, which in routes.items()}
    replies = {
        (number, asker): answer(index, *its_questions)
        for index, (number, came) in enumerate(
            zip(data._numbers, Post.to_pieces(data).deliver(parcels), strict=True)
        )
        for asker, its_questions in came.items()
    }
    count = len(questions[0])
    best, is_answered = full(count, math.inf, f32, device=device), full(count, 0, u8, device=device)
    outs = [missing(count, type, device) for type in types]
    for number, (scores, values) in ranks.deliver(replies)[0].items():
        is_better = empty(len(scores), u8, device=device)
        _judge(routes[number], scores, best, is_better, is_answered)
        for given, out in zip(values, outs, strict=True):
            _put_better(routes[number], is_better, given, out)
    return is_answered, outs


def sampled_in_pieces(
    data: PartitionedDataSet,
    where: Any,
    boxes: Boxes,
    types: Mapping[str, Any],
    answer: Answer,
    *,
    marks_valid: bool = True,
) -> Any:
    """`where` with these fields. Unless it is in pieces too, every rank gets it all."""
    like = stand_in(data)
    if isinstance(where, PartitionedDataSet):
        outputs = [Cargo(piece, ()).gathered() for piece in where]
        parts = [placed(piece._mesh.points, like.device) for piece in where]
        scalar = max(
            (part.dtype.scalar for part in (like._mesh.nodes, *parts)), key=lambda s: s.bits
        )
        positions = concat([part.astype(scalar) for part in parts or [like._mesh.nodes]])
    else:
        outputs = [Cargo(as_dataset("where", where, like), ()).gathered()]
        positions = own_share(data, outputs[0]._mesh.points)
    is_valid, values = asked(data, boxes, [positions], [*types.values()], answer)
    columns = [*values, is_valid]
    if not isinstance(where, PartitionedDataSet):
        columns = [*map(concat, zip(*from_all_ranks(data, [columns]), strict=True))]
    for output, start in zip(outputs, firsts([each.num_points for each in outputs]), strict=False):
        parts = [placed(each[start : start + output.num_points], output.device) for each in columns]
        output.fields.update({n: Field(H1(output), x) for n, x in zip(types, parts, strict=False)})
        if marks_valid:
            add_result(output, "valid", Field(H1(output), parts[-1]))
    return (
        where._holding(outputs)
        if isinstance(where, PartitionedDataSet)
        else outputs[0]._named_as(like)
    )


def carried_fields(data: PartitionedDataSet, names: Any) -> dict[str, Form]:
    """Those that a filter's `fields=` chooses."""
    schema = data._schema()
    return {name: schema.form(name) for name in schema.kept(schema.chosen(names))}


def stand_in(data: PartitionedDataSet) -> DataSet:
    """An empty dataset with the pieces' precision and name, on this rank's home device."""
    device = home_device(data)
    type = type_on(data._schema().geometry.dtype, device)
    cloud = point_cloud(array(np.empty((0, 3)), type, device=device))
    cloud.name, cloud.metadata = data.name, dict(data.metadata)
    return cloud


def own_share(data: PartitionedDataSet, values: Any) -> Array:
    """This rank's run of values that all ranks have."""
    run: Any = share(range(len(values)), *rank_and_size(data.comm))
    return array(values[run.start : run.stop])


@kernel(lanes=1)
def _judge(which: Array, scores: Array, best: Array, is_better: Array, is_answered: Array) -> None:
    for i in range(len(which)):
        is_better[i] = scores[i] < best[which[i]]
        if is_better[i]:
            best[which[i]], is_answered[which[i]] = scores[i], 1


@kernel(lanes=1)
def _put_better(which: Array, is_better: Array, values: Array, out: Array) -> None:
    for i in range(len(which)):
        if is_better[i]:
            out[which[i]] = values[i]
