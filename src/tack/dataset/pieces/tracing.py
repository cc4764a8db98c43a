"""Following lines from piece to piece.

A line runs in one piece, with a layer of ghosts, and is handed over when it reaches another's cell.
A step that needs the flow beyond that layer waits while the other pieces are asked, and is then
tried again with their answers. So every step is the one that the whole dataset would give.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

from tack import Array, concat, empty, kernel
from tack.algorithms import argsort
from tack.algorithms.selection import take
from tack.arrays import ConstantArray, CountingArray
from tack.dataset.locate.cells import CellSearch
from tack.dataset.locate.integrators import LEAVING, WAITING, Flow, Method
from tack.dataset.locate.tracing import Limits, Lines, Paths, State
from tack.dataset.model.dataset import DataSet
from tack.dataset.model.needs import addresses
from tack.dataset.model.partitioned import PartitionedDataSet
from tack.dataset.pieces.addresses import grouped, piece_of, place_of
from tack.dataset.pieces.boxes import boxes_of_highest, widened
from tack.dataset.pieces.layout import layout_of
from tack.dataset.pieces.messages import Endpoints, Messages, gather_from_ranks, moved_to
from tack.dataset.pieces.piece_flow import PieceFlow
from tack.dataset.pieces.queries import Query, ask_pieces, empty_prototype, own_share
from tack.dataset.pieces.transfer import ON, Payload
from tack.dataset.ranks import all_reduce_max, rank_and_size
from tack.dataset.topology.concatenate import run_starts
from tack.dataset.topology.masks import Equals, flagged
from tack.dataset.views.vectors import length
from tack.lang.types import f32, i32, i64


class PieceTracer:
    """Lines through the pieces' field of this name. When they end, every rank has them all."""

    def __init__(
        self,
        data: PartitionedDataSet,
        pieces: Sequence[DataSet],
        velocity: str,
        method: type[Method],
    ) -> None:
        self._data, self._endpoints = data, Endpoints.of_pieces(data)
        self._boxes = boxes_of_highest(data)
        self._like, halo = empty_prototype(data), layout_of(data).halo(1)
        grown, bounds = halo.around(pieces, [velocity]), data.bounds
        homes = [
            addresses(k, g.num_cells, g.device).copy()
            for k, g in zip(data.piece_numbers, grown, strict=True)
        ]
        halo.among.move([Payload(ON["cells"], homes, homes)])

        @functools.cache
        def flow_of(index: int) -> PieceFlow:
            locator = CellSearch(grown[index]).within(bounds).among_highest()
            local = Flow(locator, grown[index].fields[velocity], method)
            return PieceFlow(local, data.piece_numbers[index], homes[index], self._boxes)

        self._flow_of, self._is_lifted = flow_of, data.schema().dimension < 3

    def follow(
        self, seeds: Any, signs: tuple[int, ...], reach: float, limits: Limits, *, records: bool
    ) -> tuple[State, State, list[Paths]]:
        """The lines at their seeds and at their ends, and if it `records`, the points between."""
        own = own_share(self._data, seeds).astype(self._like.mesh.nodes.dtype.scalar)
        reaches = ConstantArray(len(own), reach, own.dtype.scalar, device=own.device).copy()
        found = gather_from_ranks(self._data, [self._ask(own, reaches)])
        cells, positions, velocities = map(concat, zip(*found, strict=True))
        starts = State.started(cells, positions, velocities, len(signs))
        here = State(*(own_share(self._data, each) for each in starts))
        ended, rounds = [here.chosen(here.numbers[:0])], []
        messages = self._route(rank_and_size(self._data.comm)[0], here, here.cells.copy(), ended)
        while all_reduce_max(self._data.comm, bool(messages)):
            arrivals, messages, waiting = self._endpoints.deliver(messages), Messages(), {}
            for index, came in enumerate(arrivals):
                if not came:
                    continue
                flow, number = self._flow_of(index), self._data.piece_numbers[index]
                state = State.joining([*came.values()], flow.locator.dtype.scalar)
                lines = Lines(flow.for_lines(len(state.status)), state, signs, len(seeds))
                rounds += lines.advanced(limits, records=records)
                if len(which := flagged(Equals(state.status, WAITING))):
                    waiting[index] = [take(each, which) for each in flow.wanted]
                messages |= self._route(number, state, flow.homes_of(state.cells), ended)
            if all_reduce_max(self._data.comm, bool(waiting)):
                self._answer_waiting(waiting)
        ends = State.joining(gather_from_ranks(self._data, ended), own.dtype.scalar)
        return starts, ends.chosen(argsort(ends.numbers)), gather_from_ranks(self._data, rounds)

    def _route(self, sender: int, state: State, homes: Array, ended: list[State]) -> Messages:
        """The lines that go on, for the pieces that they are in. The others join `ended`."""
        pieces, nowhere = empty(len(homes), i32, device=homes.device), self._data.num_pieces
        _find_destinations(state, homes, nowhere, pieces)
        groups = grouped(pieces, CountingArray(len(homes), dtype=i64, device=homes.device))
        if nowhere in groups:
            ended.append(state.chosen(groups.pop(nowhere)))
        return {(sender, piece): state.chosen(which) for piece, which in groups.items()}

    def _answer_waiting(self, waiting: dict[int, list[Array]]) -> None:
        """Ask about the positions that each piece's lines wait for, and tell its flow."""
        nodes = self._like.mesh.nodes
        none = nodes, empty(0, nodes.dtype.scalar, device=nodes.device)
        columns = zip(none, *moved_to([*waiting.values()], nodes.device), strict=True)
        answers = self._ask(
            *(concat([x.astype(nodes.dtype.scalar) for x in each]) for each in columns)
        )
        starts = run_starts([len(positions) for positions, _ in waiting.values()])
        for k, (index, questions) in enumerate(waiting.items()):
            found = moved_to(
                [each[starts[k] : starts[k + 1]] for each in answers], questions[0].device
            )
            self._flow_of(index).learn(questions, found)

    def _ask(self, positions: Array, moved: Array) -> list[Array]:
        """What `Flow.at` gives in the whole dataset, with addresses for cells."""

        def answer(index: int, positions: Array, moved: Array) -> tuple[Array, Sequence[Array]]:
            flow, scores = self._flow_of(index), empty(len(moved), f32, device=moved.device)
            types = i64, flow.locator.dtype, flow.locator.dtype
            found = tuple(empty(len(moved), type, device=moved.device) for type in types)
            _answer(flow.local, flow.homes, positions, moved, scores, found)
            return scores, found

        reach = moved.max() if self._is_lifted and len(moved) else 0
        types = {"homes": i64, "positions": positions.dtype, "velocities": positions.dtype}
        query = Query(widened(self._boxes, reach), types, answer)
        found, is_found = ask_pieces(self._data, query, positions, moved)
        _mark_missing(is_found, positions, found["homes"], found["positions"])
        return [*found.values()]


@kernel(lanes=1)
def _answer(
    flow: Flow, homes: Array, asked: Array, moved: Array, scores: Array, found: tuple[Array, ...]
) -> None:
    """The pieces compete as the cells of one mesh do, so a piece passed at its boundary may win.

    A score is a distance in margins, which is within the range of f32 at any scale.
    """
    margin = flow.locator.whole_margin
    for i in range(len(scores)):
        position = flow.locator.dtype.scalar(asked[i])
        cell, found[1][i], found[2][i], distance = flow.nearest(position, -1, moved[i])
        is_near = cell >= 0 or (flow.geometry is not None and distance < moved[i])
        if cell >= 0 and distance <= flow.locator.margin:
            # All cells that hold the position tie, so the place that is truly nearest decides.
            distance = length(found[1][i] - position)
        scores[i] = (distance / margin if margin else distance) if is_near else math.inf
        found[0][i] = homes[cell] if cell >= 0 else -1


@kernel
def _mark_missing(is_found: Array, asked: Array, homes: Array, positions: Array) -> None:
    for i in range(len(homes)):
        if not is_found[i]:
            homes[i], positions[i] = -1, asked[i]


@kernel
def _find_destinations(state: State, homes: Array, nowhere: int, pieces: Array) -> None:
    for n in range(len(pieces)):
        pieces[n] = nowhere
        if state.status[n] in (0, WAITING, LEAVING):
            pieces[n], state.cells[n], state.status[n] = piece_of(homes[n]), place_of(homes[n]), 0
