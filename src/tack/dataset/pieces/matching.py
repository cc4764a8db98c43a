"""Finding the points that pieces share, and which piece owns each.

Each piece sends its boundary points to the pieces whose bounding boxes contain them, with a claim
to own each point. The least claim wins.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tack import Array, bitcast, concat, constant, func, kernel, ones, vec, zeros
from tack.algorithms import HashSet
from tack.algorithms.selection import take
from tack.arrays.computed import ComputedArray
from tack.arrays.reductions import extent
from tack.dataset.model.dataset import DataSet
from tack.dataset.model.ghosts import DUPLICATE
from tack.dataset.model.needs import addresses
from tack.dataset.model.partitioned import PartitionedDataSet
from tack.dataset.pieces.boxes import Boxes, boxes_of, by_box, widened
from tack.dataset.pieces.messages import Endpoints, Messages
from tack.dataset.ranks import all_reduce_max
from tack.dataset.topology.groups import groups_of
from tack.dataset.topology.links import transposed
from tack.dataset.topology.masks import Equals, flagged, mark_rows, mask_of_rows
from tack.dataset.topology.ragged import RaggedArray, fixed_rows
from tack.dataset.views.vectors import length
from tack.lang.types import ScalarType, f32, f64, i32, i64, u8

_IN_GHOSTS_ONLY, _FLAGGED = constant(2**62), constant(2**61)
"""Added to a point's address, these make a weaker claim."""

_REACH = 1 / 32
"""How near points with equal ids must be, in piece diagonals. Blocks often repeat their ids."""


class Match(NamedTuple):
    """One piece's points.

    Attributes:
        owners: The address of each point in its owner, or -1 if only ghost cells have the point.
        is_shared: Whether another piece has the point.
        is_kept: Whether the point stays when the ghost cells go.
    """

    owners: Array
    is_shared: Array
    is_kept: Array


def match_points(data: PartitionedDataSet) -> list[Match]:
    """The owner of each point, for each of this rank's pieces.

    Solids offer the points of their outer faces. But ghost cells and cells of a lower dimension may
    lie inside another piece, so a first round tells that piece which of its points those are.
    """
    matcher = _Matcher(data)
    candidates = [_Candidates(piece) for piece in data]
    if all_reduce_max(data.comm, any(len(each.deep) for each in candidates)):
        offers = matcher.offered([each.deep for each in candidates], None)
        for each, keys, came in zip(candidates, matcher.keys, offers, strict=True):
            each.add_those_among(keys, [offer[0] for offer in came.values()])

    chosen = [each.chosen(matcher.has_neighbours(k)) for k, each in enumerate(candidates)]
    found = []
    for number, piece, each in zip(data.piece_numbers, data, candidates, strict=True):
        owners = addresses(number, piece.num_points, piece.device).copy()
        _weaken_claims(piece.ghosts.points, each.is_kept, owners)
        found.append(Match(owners, zeros(len(owners), u8, device=piece.device), each.is_kept))
    offers = matcher.offered(chosen, [match.owners for match in found])
    for k, (match, came) in enumerate(zip(found, offers, strict=True)):
        if came:
            own = HashSet(matcher.keys[k].of(chosen[k]))
            for sender, offer in came.items():
                reach = matcher.reach(sender, data.piece_numbers[k])
                _accept_offers(own, chosen[k], data[k].mesh.points, offer, reach, match)
        _claims_to_owners(match.owners)
    return found


def number_repeats(keys: Array) -> Array:
    """Make keys distinct: the last component of each becomes the count of equal keys before it."""
    if len((distinct := HashSet(keys)).firsts) < len(keys):
        _count_equals(transposed(fixed_rows(distinct.numbers, 1), len(distinct.firsts)), keys)
    return keys


class _Matcher:
    """Sends a piece's points to the pieces that may have them too."""

    def __init__(self, data: PartitionedDataSet) -> None:
        self.data, self.endpoints, schema = data, Endpoints.of_pieces(data), data.schema()
        self.by_ids = not schema.lacks_ids["points"]
        is_narrow = any(data.gather(lambda p: p.num_points and p.mesh.nodes.dtype.scalar is f32))
        self.scalar = f32 if is_narrow else f64
        self.keys = [_Keys(piece, self.by_ids, self.scalar) for piece in data]
        self.names, boxes = np.array(data.gather(lambda piece: piece.name), object), boxes_of(data)
        rounding = np.finfo(self.scalar.dtype).eps * abs(boxes).max(axis=(1, 2), initial=0)
        self.room = rounding + self.by_ids * _REACH * np.linalg.norm(
            boxes[:, 1] - boxes[:, 0], axis=1
        )
        self.boxes = widened(boxes, self.room)
        self.spans = np.array(data.gather(_span_of_ids) if self.by_ids else [], np.int64)

    def reach(self, one: int, other: int) -> float:
        """How far apart two pieces' points may be, and still be the same."""
        return float(self.room[one] + self.room[other]) if self.by_ids else np.inf

    def has_neighbours(self, index: int) -> bool:
        lower, upper = self._others(index).transpose(1, 0, 2)
        own = self.boxes[self.data.piece_numbers[index]]
        return bool(((lower <= own[1]) & (upper >= own[0])).all(axis=1).any())

    def offered(self, ids: Sequence[Array], claims: Sequence[Array] | None) -> list[dict[int, Any]]:
        """These points' keys, or with `claims` their keys, positions and claims."""
        messages: Messages = {}
        for k, (number, piece) in enumerate(zip(self.data.piece_numbers, self.data, strict=True)):
            if not len(ids[k]):
                continue
            positions = take(piece.mesh.points, ids[k]).astype(self.scalar)
            offer = (
                [take(self.keys[k], ids[k])]
                if claims is None
                else [self.keys[k].of(ids[k]), positions, take(claims[k], ids[k])]
            )
            for other, which in by_box(positions, self._others(k)).items():
                messages[number, other] = tuple(take(each, which) for each in offer)
        return self.endpoints.deliver(messages)

    def _others(self, index: int) -> Boxes:
        """The boxes of the pieces that one may join, with room for its own points to be off."""
        number = self.data.piece_numbers[index]
        if self.by_ids:
            (least, most), (lows, highs) = self.spans[number], self.spans.T
            may_join = (lows <= most) & (highs >= least)
        else:
            may_join = self.names == self.names[number]
        may_join[number] = False
        return np.where(may_join[:, None, None], widened(self.boxes, self.room[number]), np.nan)


def _span_of_ids(piece: DataSet) -> tuple[int, int]:
    return extent(piece.global_ids.points) if piece.num_points else (0, -1)


class _Candidates:
    """The points of a piece that another may have.

    Attributes:
        deep: The points that may be inside another piece's solids: those of ghost and lower cells.
    """

    def __init__(self, piece: DataSet) -> None:
        self.topology = topology = piece.topology
        cells, count, device = topology.cell_points, piece.num_points, piece.device
        self.marks, self.is_kept = zeros(count, u8, device=device), ones(count, u8, device=device)
        if (is_own := piece.ghosts.is_original("cells")) is not None:
            self.marks = mask_of_rows(cells, flagged(Equals(is_own, 0)), count)
            self.is_kept = Equals(self.marks, 0).copy()
            mark_rows(cells, flagged(is_own), self.is_kept)
        for shape, ids in groups_of(topology, None).items() if topology.dimension == 3 else ():
            if shape.dimension < 3:
                mark_rows(cells, ids, self.marks)
        if topology.dimension < 3:
            self.marks.fill(1)
        self.deep = flagged(self.marks)

    def add_those_among(self, keys: _Keys, offered: Sequence[Array]) -> None:
        if offered and self.topology.dimension == 3:
            _mark_known(HashSet(concat(offered)), keys, self.marks)

    def chosen(self, has_neighbours: bool) -> Array:
        if has_neighbours and self.topology.dimension == 3:
            mark_rows(self.topology.outer_faces(), None, self.marks)
        return flagged(self.marks if has_neighbours else self.marks[:0])


class _Keys(ComputedArray):
    """A point's global id or the bits of its position, and then a zero."""

    def __init__(self, piece: DataSet, by_ids: bool, scalar: ScalarType) -> None:
        super().__init__(piece.num_points, vec(4, i64), piece.device)
        self.ids = piece.global_ids.points if by_ids else None
        self.points: Any = piece.mesh.points if self.ids is None else None
        self.scalar = scalar

    def of(self, ids: Array) -> Array:
        """Points of one piece never join: the second at a place joins another piece's second."""
        return number_repeats(take(self, ids))

    @func
    def element(self, index: int) -> Any:
        if self.ids is not None:
            return [self.ids[index], 0, 0, 0]
        position, integer = self.scalar(self.points[index]), i32 if self.scalar is f32 else i64
        return [*(i64(bitcast(x, integer)) if x != 0 else 0 for x in position), 0]


@kernel(lanes=1)
def _count_equals(groups: RaggedArray, keys: Array) -> None:
    for g in range(len(groups)):
        for k in range(groups.count(g)):
            keys[groups.item(g, k)][keys.dtype.size - 1] = k


@kernel(lanes=1)
def _mark_known(known: HashSet, keys: _Keys, marks: Array) -> None:
    for p in range(len(marks)):
        if not marks[p] and known.find(keys[p]) >= 0:
            marks[p] = 1


@kernel
def _weaken_claims(flags: Array | None, is_kept: Array, claims: Array) -> None:
    for p in range(len(claims)):
        is_flagged = False if flags is None else flags[p] & DUPLICATE != 0
        claims[p] += (0 if is_kept[p] else _IN_GHOSTS_ONLY) + (_FLAGGED if is_flagged else 0)


@kernel(lanes=1)
def _accept_offers(
    own: HashSet, ids: Array, points: Array, offer: tuple[Array, ...], reach: float, match: Match
) -> None:
    keys, positions, claims = offer
    for i in range(len(keys)):
        number = own.find(keys[i])
        if number >= 0 and length(points[ids[number]] - positions[i]) <= reach:
            p = ids[number]
            match.owners[p], match.is_shared[p] = min(match.owners[p], claims[i]), 1


@kernel
def _claims_to_owners(claims: Array) -> None:
    for p in range(len(claims)):
        claims[p] = -1 if claims[p] >= _IN_GHOSTS_ONLY else claims[p] & (_FLAGGED - 1)
