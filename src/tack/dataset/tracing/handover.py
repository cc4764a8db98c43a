"""Following particles from piece to piece.

A particle that needs the flow at a position which its piece does not hold waits. The pieces are
asked who holds the position, and the particle goes there, with its step half taken. So every step
is the one that the whole dataset would give, and no piece needs ghosts.
"""

from __future__ import annotations

import functools
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from tack import Array, concat, constant, empty, full, func, kernel
from tack.arrays import CountingArray, Transform
from tack.dataset.locate.candidates import TreeSearch
from tack.dataset.model.dataset import DataSet
from tack.dataset.model.needs import PIECE_SHIFT
from tack.dataset.model.partitioned import PartitionedDataSet
from tack.dataset.output.mapping import FieldSelection
from tack.dataset.output.take import take_faces
from tack.dataset.pieces.addresses import grouped, piece_of, place_of
from tack.dataset.pieces.boxes import Boxes, boxes_of_highest, boxes_on_device, holds, widened
from tack.dataset.pieces.messages import Endpoints, moved_to
from tack.dataset.pieces.queries import Query, ask_pieces
from tack.dataset.ranks import all_reduce_max, rank_and_size
from tack.dataset.topology.faces import Faces
from tack.dataset.topology.masks import Equals, flagged
from tack.dataset.tracing.flow import UNKNOWN, Flow, bounds_of, may_be_curved
from tack.dataset.tracing.particles import Particles, Sites, chosen, joined, position_of
from tack.dataset.tracing.status import FOUND, NOT_FOUND, WAITING
from tack.dataset.tracing.stepping import Stepper, Stepping, pause_width
from tack.dataset.views.vectors import length
from tack.lang.types import f32, i32, i64, u8

_FOLD = constant(8)
"""A cell across a seam can be nearer only within so many distances, if they meet at 15° or more."""


class PieceFlow(Flow):
    """The flow in one piece, which knows where the others may be.

    Attributes:
        boundary: On a curved surface or a line, a search among the faces on this piece's boundary.
    """

    IS_PIECE = True

    def __init__(
        self,
        steps: Sequence[DataSet],
        names: Sequence[str],
        bounds: Any,
        others: Boxes,
    ) -> None:
        super().__init__(steps, names, bounds)
        self.boundary = _boundary_of(steps[0]) if self.is_curved else None
        self.others = boxes_on_device(others, steps[0].mesh.nodes)

    @func
    def verdict(
        self, cell: int, there: Any, distance: Any, moved: Any, answer: int, is_hairline: Any
    ) -> Any:
        """The cell that this piece has found, or -1, or `UNKNOWN` if the others must be asked.

        Args:
            answer: What the others have said of this position, or 0.
            is_hairline: Whether the particle is closing in on a boundary, and all but there. Asking
                about each of the last bits would cost all the pieces a round.
        """
        if answer:
            return cell if answer == FOUND else -1
        is_sure, reach = cell >= 0 or is_hairline, 0 * moved
        for cells in self.locator.views:
            # A polyhedron also holds the gap beyond a warped face, unless a neighbour does.
            if cells.dimension == 3 and not cells.is_fixed and cell >= 0 and distance > 0:
                is_sure = is_sure and not self.locator.has_shape(cell, cells)
        if self.boundary is not None:
            # Off a curved surface, a cell beyond this piece's boundary may be nearer.
            near = self.boundary.next(self.boundary.start(), there, _FOLD * distance + self.travel)
            is_sure = cell >= 0 and (distance <= self.locator.margin or near[0] < 0)
            reach = moved + distance
        return cell if is_sure or not self.may_be_elsewhere(there, reach) else UNKNOWN

    @func
    def may_be_elsewhere(self, position: Any, reach: Any) -> bool:
        for b in range(len(self.others)):
            if holds((self.others[b][0] - reach, self.others[b][1] + reach), position):
                return True
        return False


class PieceRun:
    """Advances the particles of all ranks until they stop. Every call is collective.

    Args:
        steps: One dataset in pieces, or two with the same cells.
        placed: By index on this rank, the particles that are in each piece.
        unplaced: This rank's particles whose pieces are yet to be found. The first are none.
    """

    def __init__(
        self,
        steps: Sequence[PartitionedDataSet],
        names: Sequence[str],
        stepping: Stepping,
        placed: dict[int, Particles],
        unplaced: list[Particles],
    ) -> None:
        self._data = data = steps[0]
        each = np.array([*map(boxes_of_highest, steps)])
        self._boxes = boxes = np.stack([each[:, :, 0].min(axis=0), each[:, :, 1].max(axis=0)], 1)
        bounds = bounds_of(steps)
        self._is_curved = may_be_curved(data.schema().dimension, bounds)

        @functools.cache
        def stepper_of(index: int) -> Stepper:
            pieces, number = [step[index] for step in steps], data.piece_numbers[index]
            return Stepper(
                PieceFlow(pieces, names, bounds, np.delete(boxes, number, axis=0)), stepping
            )

        self._stepping, self._stepper_of = stepping, stepper_of
        self._placed, self._unplaced = placed, joined(unplaced)
        self._stopped: dict[int, list[Particles]] = defaultdict(list)

    def flow_of(self, index: int) -> Flow:
        return self._stepper_of(index).flow  # type: ignore[no-any-return]

    def paths(self, records: bool) -> Iterator[tuple[int, Sites]]:
        """Run the particles. With `records`, give the sites of their steps in each piece."""
        data, sites = self._data, defaultdict[int, list[Sites]](list)
        width = pause_width(self._stepping.method, self._unplaced.sites.values.dtype.shape[0])
        unplaced = self._unplaced.with_pauses(width)
        _want_own_positions(unplaced, self._stepping)
        # A seed that no piece holds learns that in any piece that has cells.
        anywhere = int(np.argmax(np.isfinite(self._boxes).all(axis=(1, 2))))
        arrivals = {index: each.with_pauses(width) for index, each in self._placed.items()}
        waiting = [(anywhere, unplaced)]
        while True:
            for index, particles in arrivals.items():
                sites[index] += self._stepper_of(index).paths(particles, records)
                is_waiting = Equals(particles.status, WAITING)
                if len(ids := flagged(is_waiting)):
                    waiting.append((data.piece_numbers[index], chosen(particles, ids)))
                    particles = chosen(particles, flagged(Equals(is_waiting, 0)))
                self._stopped[index].append(particles._replace(pauses=None, wanted=None))
            if not all_reduce_max(data.comm, any(each.size for _, each in waiting)):
                break
            arrivals = self._answer_waiting(moved_to(waiting, unplaced.status.device))
            waiting = [(anywhere, chosen(unplaced, unplaced.sites.numbers[:0]))]
        return ((index, joined(each)) for index, each in sites.items() if each)

    def stopped(self) -> Iterator[tuple[int, Particles]]:
        return ((index, joined(each)) for index, each in self._stopped.items())

    def _answer_waiting(self, waiting: list[tuple[int, Particles]]) -> dict[int, Particles]:
        """Send each particle to the piece that holds its position, or else back to its own."""
        data, particles = self._data, joined([each for _, each in waiting])
        device, count = particles.status.device, particles.size
        wanted: Any = particles.wanted
        reach = Transform(wanted, _moved_of).max() if self._is_curved and count else 0
        query = Query(widened(self._boxes, reach), {"homes": i64}, self._answer)
        found, is_found = ask_pieces(data, query, Transform(wanted, position_of).copy(), wanted)
        pieces = concat([full(each.size, number, i32, device=device) for number, each in waiting])
        _direct(particles, found["homes"], is_found, pieces)
        rank, ids = rank_and_size(data.comm)[0], CountingArray(count, dtype=i64, device=device)
        sent = {(rank, to): chosen(particles, which) for to, which in grouped(pieces, ids).items()}
        came = Endpoints.of_pieces(data).deliver(sent)
        return {k: self._suited(k, [*each.values()]) for k, each in enumerate(came) if each}

    def _suited(self, index: int, arrivals: list[Particles]) -> Particles:
        """The particles as one table, in a piece's precision."""
        size = arrivals[0].sites.values.dtype.shape[0]
        none = Particles.none(self._data[index], size)
        return joined([none.with_pauses(pause_width(self._stepping.method, size)), *arrivals])

    def _answer(self, index: int, positions: Array, wanted: Array) -> tuple[Array, list[Array]]:
        scores, homes = (empty(len(wanted), type, device=wanted.device) for type in (f32, i64))
        _score(self.flow_of(index), self._data.piece_numbers[index], wanted, scores, homes)
        return scores, [homes]


def _boundary_of(data: DataSet) -> TreeSearch:
    topology, is_outer = data.topology, empty(data.topology.num_faces, u8, device=data.device)
    _mark_outer(topology.faces, is_outer)
    return TreeSearch(take_faces(FieldSelection(data, ()), flagged(is_outer)), None)


@func
def _moved_of(wanted: Any) -> Any:
    return wanted[4]


@kernel(lanes=1)
def _mark_outer(faces: Faces, is_outer: Array) -> None:
    for f in range(len(is_outer)):
        is_outer[f] = faces.sides.count(f) == 1


@kernel
def _want_own_positions(particles: Any, stepping: Stepping) -> None:
    for n in range(len(particles.status)):
        weight = stepping.control.weight(particles.sites.elapsed[n])
        particles.wanted[n] = [*particles.sites.values[n][:3], weight, stepping.reach]


@kernel(lanes=1)
def _score(flow: Flow, piece: int, wanted: Array, scores: Array, homes: Array) -> None:
    """The pieces compete as the cells of one mesh do, so a piece passed at its boundary may win.

    A score is a distance in margins, which is within the range of f32 at any scale.
    """
    margin = flow.locator.whole_margin
    for i in range(len(scores)):
        x, y, z, weight, moved = flow.locator.dtype.scalar(wanted[i])
        cell, _, there, distance = flow.locate([x, y, z], weight, -1, moved)
        is_lifted = flow.loader.kind.DIMENSION < 3
        is_near = cell >= 0 or (is_lifted and distance < moved)
        if is_lifted and cell >= 0 and distance <= flow.locator.margin:
            # All cells that hold the position tie, so the place that is truly nearest decides.
            distance = length(there - [x, y, z])
        scores[i] = (distance / margin if margin else distance) if is_near else math.inf
        homes[i] = (i64(piece) << PIECE_SHIFT) + cell if cell >= 0 else -1


@kernel
def _direct(particles: Particles, homes: Array, is_found: Array, pieces: Array) -> None:
    for n in range(len(pieces)):
        particles.status[n], particles.sites.cells[n] = NOT_FOUND, -1
        if is_found[n] and homes[n] >= 0:
            particles.status[n], particles.sites.cells[n] = FOUND, place_of(homes[n])
            pieces[n] = piece_of(homes[n])
