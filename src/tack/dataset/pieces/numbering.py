"""Numbering things from 0 over all pieces, in the order of their keys."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from tack import Array, Device, array, concat, empty, full
from tack.algorithms import searchsorted, sort, unique
from tack.algorithms.selection import take
from tack.arrays import ConstantArray, Strided
from tack.dataset.amr.leaf_mesh import on_leaves
from tack.dataset.model.collective import AnyDataSet, collective
from tack.dataset.model.dataset import DataSet
from tack.dataset.model.partitioned import PartitionedDataSet
from tack.dataset.pieces.ghosts import as_pieces
from tack.dataset.pieces.layout import layout_of
from tack.dataset.pieces.messages import Endpoints
from tack.dataset.pieces.transfer import ON, Payload
from tack.dataset.topology.concatenate import concat_shifted
from tack.dataset.topology.masks import flagged
from tack.dataset.topology.places import Listed, Within, copy_places
from tack.lang.types import i64, u8

_SAMPLES = 64
"""How many of each rank's keys are sampled, to share the keys out evenly."""


@collective
@on_leaves
def generate_global_ids(pieces: AnyDataSet) -> PartitionedDataSet:
    """Number the points and the cells of all pieces from 0, with no gaps.

    A shared point or a ghost has its owner's id, or -1 if it has no owner. Ids that were there keep
    their order, and pieces of a grid get that grid's.

    Returns:
        New pieces over the same arrays, with `global_ids`, and with `ghosts` that flag each shared
            point in all pieces but one.

    Examples:
        >>> import tack.dataset as td
        >>> halves = td.PartitionedDataSet(td.uniform_grid((3,), origin=x) for x in (2, 0))
        >>> [piece.global_ids.points.numpy().tolist() for piece in td.generate_global_ids(halves)]
        [[2, 3, 4], [0, 1, 2]]
    """
    data = as_pieces(pieces)
    layout = layout_of(data)
    outputs = layout.with_owners([*data])
    if layout.tiling:
        return data.with_pieces(layout.with_ids(outputs))
    for on in ON:
        owned = [_originals(piece, on) for piece in outputs]
        keys = [*map(take, layout.seams.order(on), owned)]
        ids = [full(piece.mesh.count(on), -1, i64, device=piece.device) for piece in outputs]
        for numbers, places, out in zip(dense_numbers(data, keys), owned, ids, strict=True):
            copy_places(numbers, Within.all_of((1, 1, len(numbers))), out, Listed(places))
        layout.seams.refresh.move([Payload(ON[on], ids, ids)])
        for piece, its_ids in zip(outputs, ids, strict=True):
            setattr(piece.global_ids, on, its_ids)
    return data.with_pieces(outputs)


def dense_numbers(data: PartitionedDataSet, keys: Sequence[Array]) -> list[Array]:
    """For each piece's keys, how many distinct ones in all pieces are lower.

    Each rank sorts one range of the keys, and no more than about its share of them.
    """
    endpoints = Endpoints.of_ranks(data)
    rank, size, device = endpoints.numbers.start, len(endpoints.firsts) - 1, endpoints.devices[0]
    own = _distinct([each.to_device(device) for each in keys], device)
    samples = np.sort(data.allgather(Strided(own, len(own) // _SAMPLES + 1).numpy().tolist()))
    limits = (
        samples[np.arange(1, size) * len(samples) // size] if len(samples) else [0] * (size - 1)
    )
    cuts = [0, *searchsorted(own, array(limits, i64, device=device)).numpy().tolist(), len(own)]
    (came,) = endpoints.deliver(
        {(rank, k): own[cuts[k] : cuts[k + 1]] for k in range(size) if cuts[k] < cuts[k + 1]}
    )
    held = _distinct([*came.values()], device)
    before = sum(data.allgather([len(held)])[:rank])
    replies = {
        (rank, k): concat_shifted([searchsorted(held, asked)], i64, [before])
        for k, asked in came.items()
    }
    (back,) = endpoints.deliver(replies)
    numbers = concat([own[:0], *back.values()])
    return [
        take(numbers, searchsorted(own, each.to_device(device))).to_device(each.device)
        for each in keys
    ]


def _originals(piece: DataSet, on: str) -> Array:
    if (is_own := piece.ghosts.is_original(on)) is None:
        is_own = ConstantArray(piece.mesh.count(on), 1, u8, device=piece.device)
    return flagged(is_own)


def _distinct(arrays: Sequence[Array], device: Device) -> Array:
    return unique(sort(concat([empty(0, i64, device=device), *arrays])))[0]
