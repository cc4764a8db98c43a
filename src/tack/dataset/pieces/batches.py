"""Running a filter once on many small pieces, since each run costs about a millisecond.

Consecutive small pieces of one form become one piece, a *batch*. If the filter looks across cells,
the batch is welded as the ghosts would have joined its pieces. The output is then split again.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from tack import Array, arange, array, concat, empty, func, kernel, zeros
from tack.algorithms import HashSet, argsort
from tack.algorithms.ids import id_type
from tack.algorithms.selection import take
from tack.arrays import ConstantArray
from tack.dataset.fields.field import Field
from tack.dataset.fields.sets import Set
from tack.dataset.fields.spaces import H1, Constant
from tack.dataset.model.collective import AnyDataSet, Arguments
from tack.dataset.model.dataset import DataSet
from tack.dataset.model.ghosts import DUPLICATE
from tack.dataset.model.members import Temporary
from tack.dataset.model.needs import NEIGHBOURS
from tack.dataset.model.partitioned import PartitionedDataSet, PerPiece
from tack.dataset.output.assemble import concat_cells
from tack.dataset.output.cells import CellArray
from tack.dataset.output.mapping import FieldSelection
from tack.dataset.output.origins import Origins, PointPermutation, Relation
from tack.dataset.output.splitting import split_by_labels
from tack.dataset.output.weld import position_keys
from tack.dataset.pieces.layout import layout_of
from tack.dataset.pieces.runs import (
    Argument,
    Call,
    Run,
    with_named_members,
    with_results,
    with_spaces_on,
)
from tack.dataset.pieces.seams import order_keys
from tack.dataset.ranks import all_reduce_max
from tack.dataset.topology.concatenate import run_starts
from tack.dataset.topology.links import transposed
from tack.dataset.topology.ragged import RaggedArray, fixed_rows
from tack.dataset.views.vectors import rounding_of
from tack.lang.intrinsics import type_of
from tack.lang.types import i32, i64, u8

SMALL = 40_000
"""The most points and cells in a piece that is batched. Copying a larger one saves nothing."""

FEWEST = 8
"""The fewest pieces in a batch."""

_LARGEST = 2**23
"""About the most points and cells in a batch, which bounds the memory that its copy takes."""

_PLAIN = (H1, 1), (Constant,)


def welded_batches(data: AnyDataSet) -> AnyDataSet:
    """The same dataset in fewer pieces, for a step that looks across cells."""
    if not isinstance(data, PartitionedDataSet):
        return data
    batches = Batches.of(Call(len, NEIGHBOURS, Arguments((), {})), data)
    if not batches:
        return data
    del (fewer := batches.data()).fields[PIECE]
    return fewer


class Batches:
    """This rank's pieces in runs. A run is a `_Batch`, or one piece that stays as it is."""

    def __init__(self, call: Call, data: PartitionedDataSet, runs: list[_Batch | DataSet]) -> None:
        self._call, self._data, self._runs = call, data, runs
        apart = data.with_pieces(run.apart if isinstance(run, _Batch) else run for run in runs)
        run = Run(self.call_on(apart), apart, carries=False)
        needs = run.agreed_needs(run.pieces, run.call.given)
        self.is_welded, self._apart = bool(needs.ghost_layers or needs.owners), apart

    @classmethod
    def of(
        cls,
        call: Call,
        data: PartitionedDataSet,
        *,
        with_grids: bool = True,
        only_welded: bool = False,
    ) -> Batches | None:
        """The batches for a call, or None if no rank has any. It is collective."""
        if not all_reduce_max(data.comm, sum(map(_is_small, data)) >= FEWEST):
            return None
        pieces, given = with_named_members(data, data.pieces, call.given)
        schema = data.schema()
        by_ids = not schema.lacks_ids["points"]
        if not by_ids and with_grids and all(data.gather(lambda p: p.topology.grid is not None)):
            # The points of grids that meet may differ by rounding.
            pieces, by_ids = layout_of(data).with_ids(pieces), True
        is_sorted = len(schema.blocks) == 1
        runs: list[_Batch | DataSet] = []
        for run in _runs(pieces, by_ids, with_grids):
            batch = _Batch(run, by_ids, is_sorted) if len(run) >= FEWEST else None
            runs += [batch] if batch and batch.is_weldable else run
        if not all_reduce_max(data.comm, len(runs) < len(pieces)):
            return None
        for piece in pieces:
            piece.fields[PIECE] = Field(
                Constant(piece), ConstantArray(piece.num_cells, 0, i32, device=piece.device)
            )
        batches = cls(call._replace(given=given), data, runs)
        return batches if batches.is_welded or not only_welded else None

    def data(self) -> PartitionedDataSet:
        """A piece for each run. The field `PIECE` says which given piece each cell is from."""
        if not (self.is_welded or self._apart.schema().lacks_ids["points"]):
            return self._apart
        welded = self._data.with_pieces(
            r.welded if isinstance(r, _Batch) else r for r in self._runs
        )
        if welded.schema().lacks_ids["points"]:
            welded = welded.with_pieces(layout_of(welded).with_ids([*welded]))
        if self.is_welded:
            return welded
        pairs = zip(self._runs, welded, strict=True)
        return welded.with_pieces(
            r.with_ids_of(p) if isinstance(r, _Batch) else p for r, p in pairs
        )

    def call_on(self, data: PartitionedDataSet) -> Call:
        return self._call._replace(given=with_spaces_on(self._call.given, data.pieces))

    def labelling_call(self) -> Call:
        """The call, such that the output's cells say their piece too."""
        given = self._call.given
        if (names := given.options.get("fields")) is None:
            return self._call
        fields = [*self._data.schema().chosen(names), PIECE]
        return self._call._replace(
            given=given._replace(options={**given.options, "fields": fields})
        )

    def split(self, outputs: Sequence[DataSet]) -> Iterator[DataSet]:
        """Each given piece's part of the runs' outputs."""
        for run, output in zip(self._runs, outputs, strict=True):
            labels = output.fields.pop(PIECE, None)
            for name in [name for name in output.fields if isinstance(name, Argument)]:
                del output.fields[name]
            if not isinstance(run, _Batch):
                yield output
                continue
            if labels is None:
                raise ValueError(
                    f"{self._call.function.__name__} has batches=True, so it must map the input's "
                    "cell fields onto its output"
                )
            parts = split_by_labels(output, labels.values, len(run.pieces))
            yield from map(DataSet.named_as, parts, run.pieces)

    def on_pieces(self, members: PerPiece) -> PerPiece:
        """A field or a set of the welded runs, on the given pieces."""
        own = (
            r.restricted(m) if isinstance(r, _Batch) else [m]
            for r, m in zip(self._runs, members, strict=True)
        )
        pairs: Any = zip(self._data, itertools.chain(*own), strict=True)
        return PerPiece((p.sets if isinstance(m, Set) else p.fields).resolve(m) for p, m in pairs)


PIECE = Temporary("the piece")


def _is_small(piece: DataSet) -> bool:
    return piece.num_points + piece.num_cells <= SMALL


def _runs(pieces: Sequence[DataSet], by_ids: bool, with_grids: bool) -> Iterator[list[DataSet]]:
    """Pieces that have sets, ghost cells or fields on anything but points and cells stay alone."""

    def form(piece: DataSet) -> Any:
        fields = [(name, f.space.kind, f.values.dtype, f.units) for name, f in piece.fields.items()]
        is_plain = (
            piece.mesh.order == 1
            and (with_grids or piece.topology.grid is None)
            # Flying edges would choose other diagonals than the mirrored cells do.
            and not (piece.topology.grid and piece.topology.grid.is_mirrored)
            and not piece.sets
            and piece.ghosts.cells is None
            and all(
                f.space.kind in _PLAIN and f.sparse_boundary is None for f in piece.fields.values()
            )
        )
        if not (is_plain and piece.num_cells and _is_small(piece)):
            return object()
        types = piece.device, piece.mesh.nodes.dtype, piece.topology.id_dtype
        return (
            by_ids or piece.name,
            piece.topology.dimension,
            piece.global_ids.has("cells"),
            types,
            fields,
        )

    for _, alike in itertools.groupby(pieces, form):
        run, size = [], 0
        for piece in alike:
            run.append(piece)
            if (size := size + piece.num_points + piece.num_cells) > _LARGEST:
                yield run
                run, size = [], 0
        yield from [run] if run else ()


class _Batch:
    """Some pieces of one form.

    Attributes:
        apart: The pieces as one dataset, each with its own points.
        is_weldable: Whether equal ids mean one place, and no piece has two points at one place.
            Otherwise it takes the search for seams to say which points are the same.

    Args:
        by_ids: Whether points are the same if their global ids are, or if their positions are.
        is_sorted: Whether global ids give the order of the whole's points and cells.
    """

    def __init__(self, pieces: list[DataSet], by_ids: bool, is_sorted: bool) -> None:
        self.pieces, self._is_sorted, first = pieces, is_sorted, pieces[0]
        self._starts = {
            on: run_starts([p.mesh.count(on) for p in pieces]) for on in ("points", "cells")
        }
        self.apart = apart = _appended(pieces, self._starts["points"], by_ids).named_as(first)
        apart.fields[PIECE] = Field(Constant(apart), self._labels("cells"))
        self._distinct = HashSet(
            apart.global_ids.points if by_ids else position_keys(apart.mesh.nodes)
        )
        self._owners = self._distinct.firsts.copy()
        members = transposed(fixed_rows(self._distinct.numbers, 1), len(self._distinct))
        self.is_weldable = not _find_owners(
            members, self._labels("points"), apart.mesh.nodes, apart.ghosts.points, self._owners
        )

    @cached_property
    def welded(self) -> DataSet:
        """The pieces with their shared points welded, in the whole's order."""
        apart, (points, cells, numbers) = self.apart, self._order
        type, dimension = apart.topology.id_dtype, apart.topology.dimension
        ordered = CellArray.of(apart.topology).chosen(cells)
        topology = concat_cells([ordered], [numbers], len(points), type, dimension)
        origins = Origins(PointPermutation(points), cells, Relation.WHOLE)
        return FieldSelection(apart).map_onto(topology, origins)

    def with_ids_of(self, welded: DataSet) -> DataSet:
        self.apart.global_ids.points = take(welded.global_ids.points, self._order[2])
        return self.apart

    def restricted(self, member: Field | Set) -> Iterator[Field | Set]:
        """A field or a set of the welded dataset, on each piece."""
        _, cells, numbers = self._order
        selection = FieldSelection(with_results(self.welded.with_members({}), [member]))
        selection.data.ghosts.points = None
        selection.data.global_ids.points = selection.data.global_ids.cells = None
        places, spans = argsort(cells), map(itertools.pairwise, self._starts.values())
        for piece, (a, b), (c, d) in zip(self.pieces, *spans, strict=True):
            origins = Origins(PointPermutation(numbers[a:b]), places[c:d], Relation.WHOLE)
            holder = selection.map_onto(piece.topology, origins, piece.mesh.nodes)
            yield holder.sets["0"] if isinstance(member, Set) else holder.fields["0"]

    @cached_property
    def _order(self) -> tuple[Array, Array, Array]:
        """The old point and the old cell of each welded one, and each old point's new number."""
        apart = self.apart

        def order(on: str, old: Array) -> Array:
            if not (self._is_sorted and apart.global_ids.has(on)):
                return argsort(old)
            return argsort(order_keys(take(getattr(apart.global_ids, on), old), old.astype(i64)))

        every = arange(apart.num_cells, device=apart.device)
        points, cells = order("points", self._owners), order("cells", every)
        return take(self._owners, points), cells, take(argsort(points), self._distinct.numbers)

    def _labels(self, on: str) -> Array:
        """The index of the piece that each point or cell is from."""
        starts = array(self._starts[on], i64, device=self.apart.device)
        labels = empty(self._starts[on][-1], i32, device=starts.device)
        _label(starts, labels)
        return labels


def _appended(pieces: Sequence[DataSet], starts: Sequence[int], by_ids: bool) -> DataSet:
    first, count = pieces[0], starts[-1]
    type = i64 if first.topology.id_dtype is i64 else id_type(count)
    numbers = arange(count, dtype=type, device=first.device)
    cells, shifted = [CellArray.of(p.topology) for p in pieces], [numbers[a:] for a in starts[:-1]]
    topology = concat_cells(cells, shifted, count, type, first.topology.dimension)
    whole = DataSet(topology, concat(piece.mesh.nodes for piece in pieces))
    for name, field in first.fields.items():
        values = concat(piece.fields[name].values for piece in pieces)
        whole.fields[name] = Field(field.space.on_mesh(whole), values, units=field.units)
    if any(piece.ghosts.points is not None for piece in pieces):
        whole.ghosts.points = flags = zeros(count, u8, device=first.device)
        for piece, (start, stop) in zip(pieces, itertools.pairwise(starts), strict=True):
            if piece.ghosts.points is not None:
                flags[start:stop] = piece.ghosts.points
    for on in ["points"] * by_ids + ["cells"] * first.global_ids.has("cells"):
        setattr(whole.global_ids, on, concat(getattr(piece.global_ids, on) for piece in pieces))
    return whole


@kernel(lanes=1)
def _label(starts: Array, labels: Array) -> None:
    for piece in range(len(starts) - 1):
        for i in range(starts[piece], starts[piece + 1]):
            labels[i] = piece


@kernel(lanes=1)
def _find_owners(
    members: RaggedArray, labels: Array, nodes: Array, flags: Array | None, owners: Array
) -> int:
    """Of equal points, the first that is no duplicate owns all. Give how many cannot be welded."""
    faults = 0
    for n in range(len(members)):
        for k in reversed(range(members.count(n))):
            p, before = members.item(n, k), members.item(n, max(k - 1, 0))
            if k and (labels[p] == labels[before] or not _are_near(nodes[p], nodes[before])):
                faults += 1
            if flags is None or not flags[p] & DUPLICATE:
                owners[n] = p
    return faults


@func
def _are_near(p: Any, q: Any) -> bool:
    """Whether only the rounding of a filter parts two positions."""
    return abs(p - q).max() <= 16 * rounding_of(type_of(p)) * abs(p).max()  # type: ignore[no-any-return]
