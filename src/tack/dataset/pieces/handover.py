"""Following lines from piece to piece.

A line runs in one piece, with a layer of ghosts, and is handed over when it reaches another's cell.
A step that needs the flow beyond that layer waits while the other pieces are asked, and is then
tried again with their answers. So every step is the one that the whole dataset would give.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tack.algorithms import argsort, compress
from tack.algorithms.selection import take
from tack.arrays import ConstantArray, CountingArray
from tack.arrays.array import Array
from tack.arrays.creation import concat, empty, zeros
from tack.dataset.core.dataset import DataSet
from tack.dataset.core.needs import addresses
from tack.dataset.core.partitioned import PartitionedDataSet
from tack.dataset.core.ranks import highest, rank_and_size
from tack.dataset.fields.sets import flagged
from tack.dataset.locate.cells import CellLocator
from tack.dataset.locate.integrators import LEAVING, UNKNOWN, WAITING, Flow, Method
from tack.dataset.locate.tracing import Limits, Lines, State, Stretch, flow_at
from tack.dataset.ops.assemble import firsts
from tack.dataset.ops.distinct import Distinct
from tack.dataset.pieces.asking import asked, own_share, stand_in
from tack.dataset.pieces.layout import layout_of
from tack.dataset.pieces.post import Parcels, Post, from_all_ranks, placed
from tack.dataset.pieces.routing import (
    boxes_of,
    grouped,
    holds,
    on_device,
    piece_of,
    place_of,
    widened,
)
from tack.dataset.pieces.transfer import ON, Load
from tack.dataset.topology.base import Equals
from tack.dataset.views.vectors import length
from tack.lang.decorators import func
from tack.lang.intrinsics import bitcast
from tack.lang.tensors import vec, vec3
from tack.lang.types import f32, i32, i64, u8
from tack.runtime.kernel import kernel


class Journeys:
    """Lines through the pieces' field of this name. When they end, every rank has them all."""

    def __init__(
        self,
        data: PartitionedDataSet,
        pieces: Sequence[DataSet],
        velocity: str,
        method: type[Method],
    ) -> None:
        self._data, self._post, self._boxes = data, Post.to_pieces(data), boxes_of(data)
        self._like, halo = stand_in(data), layout_of(data).halo(1)
        grown, bounds = halo.around(pieces, [velocity]), data.bounds
        homes = [
            addresses(k, g.num_cells, g.device).copy()
            for k, g in zip(data._numbers, grown, strict=True)
        ]
        halo.among.move([Load(ON["cells"], homes, homes)])

        @functools.cache
        def flow_of(index: int) -> _PieceFlow:
            locator = CellLocator(grown[index])._within(bounds)
            local = Flow(locator, grown[index].fields[velocity], method)
            return _PieceFlow(local, data._numbers[index], homes[index], self._boxes)

        self._flow_of, self._is_lifted = flow_of, data._schema().dimension < 3

    def follow(
        self, seeds: Any, signs: tuple[int, ...], reach: float, limits: Limits, *, records: bool
    ) -> tuple[State, State, list[Stretch]]:
        """The lines at their seeds and at their ends, and if it `records`, their ways."""
        own = own_share(self._data, seeds).astype(self._like._mesh.nodes.dtype.scalar)
        reaches = ConstantArray(len(own), reach, own.dtype.scalar, device=own.device).copy()
        found = from_all_ranks(self._data, [self._ask(own, reaches)])
        cells, positions, velocities = map(concat, zip(*found, strict=True))
        starts = State.started(cells, positions, velocities, len(signs))
        here = State(*(own_share(self._data, part) for part in starts))
        ended, stretches = [here.chosen(here.numbers[:0])], []
        parcels = self._sorted_out(
            rank_and_size(self._data.comm)[0], here, here.cells.copy(), ended
        )
        while highest(self._data.comm, bool(parcels)):
            arrivals, parcels, waiting = self._post.deliver(parcels), Parcels(), {}
            for index, came in enumerate(arrivals):
                if not came:
                    continue
                flow, number = self._flow_of(index), self._data._numbers[index]
                state = State.joining([*came.values()], flow.locator.dtype.scalar)
                lines = Lines(flow.for_lines(len(state.status)), state, signs, len(seeds))
                stretches += lines.advanced(limits, records=records)
                if len(which := flagged(Equals(state.status, WAITING))):
                    waiting[index] = [take(each, which) for each in flow.wanted]
                parcels |= self._sorted_out(number, state, flow.homes_of(state.cells), ended)
            if highest(self._data.comm, bool(waiting)):
                self._answer(waiting)
        ends = State.joining(from_all_ranks(self._data, ended), own.dtype.scalar)
        return starts, ends.chosen(argsort(ends.numbers)), from_all_ranks(self._data, stretches)

    def _sorted_out(self, sender: int, state: State, homes: Array, ended: list[State]) -> Parcels:
        """The lines that go on, for the pieces that they are in. The others join `ended`."""
        pieces, nowhere = empty(len(homes), i32, device=homes.device), self._data.num_pieces
        _dispatch(state, homes, nowhere, pieces)
        groups = grouped(pieces, CountingArray(len(homes), dtype=i64, device=homes.device))
        if nowhere in groups:
            ended.append(state.chosen(groups.pop(nowhere)))
        return {(sender, piece): state.chosen(which) for piece, which in groups.items()}

    def _answer(self, waiting: dict[int, list[Array]]) -> None:
        nodes = self._like._mesh.nodes
        none = nodes, empty(0, nodes.dtype.scalar, device=nodes.device)
        columns = zip(none, *placed([*waiting.values()], nodes.device), strict=True)
        answers = self._ask(
            *(concat([x.astype(nodes.dtype.scalar) for x in each]) for each in columns)
        )
        starts = firsts([len(positions) for positions, _ in waiting.values()])
        for (index, questions), start, stop in zip(
            waiting.items(), starts, starts[1:], strict=False
        ):
            found = placed([each[start:stop] for each in answers], questions[0].device)
            self._flow_of(index).learn(questions, found)

    def _ask(self, positions: Array, moved: Array) -> list[Array]:
        """What `Flow.at` gives in the whole dataset, with addresses for cells."""

        def answer(index: int, positions: Array, moved: Array) -> tuple[Array, Sequence[Array]]:
            flow, scores = self._flow_of(index), empty(len(moved), f32, device=moved.device)
            cells, *found = flow_at(flow.local, positions, moved)
            _score(flow.homes, positions, found[0], cells, scores)
            return scores, [cells, *found]

        reach = moved.max() if self._is_lifted and len(moved) else 0
        types = [i64, positions.dtype, positions.dtype]
        is_found, found = asked(
            self._data, widened(self._boxes, reach), [positions, moved], types, answer
        )
        _mark_missing(is_found, positions, *found[:2])
        return found


class _Answers(NamedTuple):
    keys: Array
    homes: Array
    positions: Array
    velocities: Array


class _PieceFlow(Flow):
    """A cell of another piece is given as its address, plus the number of cells here.

    Attributes:
        homes: Each cell's address among the halo's meshes.
        wanted: For each line that waits, the position to ask about, and how far it has come there.
    """

    IS_PIECE = True

    def __init__(self, local: Flow, number: int, homes: Array, boxes: Any) -> None:
        self.local, self.number, self.homes = local, number, homes
        self.locator = locator = local.locator
        self.method = local.method
        self.others = on_device(np.delete(boxes, number, axis=0), locator._source.nodes)
        types, device = (vec(4, i64), i64, locator.dtype, locator.dtype), homes.device
        self._keep(_Answers(*(empty(0, type, device=device) for type in types)))

    def for_lines(self, count: int) -> _PieceFlow:
        types = self.locator.dtype, self.locator.dtype.scalar
        self.wanted = tuple(empty(count, type, device=self.homes.device) for type in types)
        return self

    def homes_of(self, cells: Array) -> Array:
        out = empty(len(cells), i64, device=cells.device)
        _find_homes(self.homes, cells, out)
        return out

    def learn(self, questions: Sequence[Array], found: Sequence[Array]) -> None:
        """A step that is tried again asks all that it did before, so the rest can be forgotten."""
        keys = empty(len(found[0]), self.answers.keys.dtype, device=self.homes.device)
        _find_keys(*questions, keys)
        pairs = zip(self.answers, (keys, *found), strict=True)
        self._keep(
            _Answers(
                *(
                    concat([compress(self.is_used, old), new.astype(old.dtype)])
                    for old, new in pairs
                )
            )
        )

    def _keep(self, answers: _Answers) -> None:
        self.answers, self.known = answers, Distinct(answers.keys)
        self.is_used = zeros(len(answers.keys), u8, device=self.homes.device)

    @func
    def at(self, position: Any, hint: int, moved: Any) -> tuple[Any, Any, Any]:
        count, scalar = len(self.homes), self.locator.dtype.scalar
        cell, there, velocity = self.local.at(position, hint if hint < count else -1, moved)
        if cell >= 0 or not self._may_be_elsewhere(position, moved):
            return cell, there, velocity
        number = self.known.find(_key_of(position, moved, scalar))
        if number < 0:
            return i64(UNKNOWN), position, vec3(scalar(moved))
        entry = self.known.firsts[number]
        home, self.is_used[entry] = self.answers.homes[entry], 1
        return (
            count + home if home >= 0 else -1,
            self.answers.positions[entry],
            self.answers.velocities[entry],
        )

    @func
    def crossing_time(self, c: int, velocity: Any) -> Any:
        return self.local.crossing_time(c, velocity)

    @func
    def is_foreign(self, cell: int) -> Any:
        return cell >= len(self.homes) or piece_of(self.homes[cell]) != self.number

    @func
    def _may_be_elsewhere(self, position: Any, moved: Any) -> Any:
        reach = 0 if self.local.geometry is None else moved
        for b in range(len(self.others)):
            if holds((self.others[b][0] - reach, self.others[b][1] + reach), position):
                return True
        return False


@func
def _key_of(position: Any, moved: Any, scalar: Any) -> Any:
    return [i64(bitcast(scalar(x), i32 if scalar is f32 else i64)) for x in (*position, moved)]


@kernel
def _find_keys(positions: Array, moved: Array, keys: Array) -> None:
    for i in range(len(keys)):
        keys[i] = _key_of(positions[i], moved[i], moved.dtype)


@kernel(lanes=1)
def _find_homes(homes: Array, cells: Array, out: Array) -> None:
    for n in range(len(out)):
        out[n] = homes[cells[n]] if cells[n] < len(homes) else cells[n] - len(homes)


@kernel(lanes=1)
def _score(homes: Array, asked: Array, found: Array, cells: Array, scores: Array) -> None:
    for i in range(len(scores)):
        scores[i] = length(found[i] - asked[i]) if cells[i] >= 0 else math.inf
        cells[i] = homes[cells[i]] if cells[i] >= 0 else -1


@kernel
def _mark_missing(is_found: Array, asked: Array, homes: Array, positions: Array) -> None:
    for i in range(len(homes)):
        if not is_found[i]:
            homes[i], positions[i] = -1, asked[i]


@kernel
def _dispatch(state: State, homes: Array, nowhere: int, pieces: Array) -> None:
    for n in range(len(pieces)):
        pieces[n] = nowhere
        if state.status[n] in (0, WAITING, LEAVING):
            pieces[n], state.cells[n], state.status[n] = piece_of(homes[n]), place_of(homes[n]), 0
