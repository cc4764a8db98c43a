"""All the particles of one call, from their release to their ends."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from tack import Array, arange, array, func
from tack.algorithms import argsort
from tack.algorithms.selection import take
from tack.algorithms.streams import Stream, append, scatter
from tack.arrays import Transform
from tack.arrays.array import copyto
from tack.arrays.computed import AnyArray
from tack.dataset.locate.candidates import TreeSearch
from tack.dataset.model.collective import AnyDataSet
from tack.dataset.model.dataset import DataSet
from tack.dataset.model.partitioned import PartitionedDataSet
from tack.dataset.pieces.messages import moved_to
from tack.dataset.ranks import allgather, rank_and_size, share
from tack.dataset.topology.masks import Equals, flagged
from tack.dataset.tracing.controls import Control
from tack.dataset.tracing.flow import Flow
from tack.dataset.tracing.handover import PieceRun
from tack.dataset.tracing.inputs import Inputs
from tack.dataset.tracing.methods import Method
from tack.dataset.tracing.observations import Observations, Observer
from tack.dataset.tracing.particles import (
    Particles,
    Sites,
    by_column,
    chosen,
    is_known,
    joined,
    position_of,
)
from tack.dataset.tracing.physics import Physics
from tack.dataset.tracing.status import StreamStatus
from tack.dataset.tracing.stepping import Stepper, Stepping
from tack.lang.types import i64

_MANY = 1024
"""So many particles are worth sorting."""


class Swarm:
    """This rank's particles. They stay on the device, and in pieces each stays with its piece.

    Args:
        records: Whether to keep each particle's whole path.
        comm: The ranks that have the pieces, or that share the seeds of a whole dataset.
    """

    def __init__(
        self,
        inputs: Inputs,
        method: type[Method],
        physics: Physics,
        observer: Observer,
        reach: float,
        *,
        records: bool,
        comm: Any,
    ) -> None:
        self._inputs, self._method, self._physics, self._reach = inputs, method, physics, reach
        self._observer, self._records = observer, records
        self.like, self.units, self.comm = inputs.like, inputs.units, comm
        self._nobody = Particles.none(inputs.like, 3 + sum(observer.state.values()))
        self._by_piece: dict[int, Particles] = {}
        self._unplaced: list[Particles] = []
        self._paths: list[Observations] = []
        self._ends: list[Observations] = []
        self._present: list[Observations] = []

    def release(self, values: AnyArray, first: int, elapsed: float = 0.0) -> None:
        """Add this rank's share of some particles, which are numbered from `first` on."""
        own: Any = share(range(len(values)), *rank_and_size(self.comm))
        numbers = arange(first + own.start, first + own.stop, dtype=i64, device=values.device)
        values = array(values[own.start : own.stop], self._nobody.sites.values.dtype).copy()
        self._unplaced.append(Particles.seeded(numbers, values, elapsed))

    def leave_mesh(self) -> None:
        """Forget the particles' cells, since the next flow has others."""
        self._unplaced += self._without_cells([*self._by_piece.values()])
        self._by_piece = {}

    def run(
        self,
        steps: Sequence[AnyDataSet],
        control: Control,
        *,
        others: Sequence[AnyDataSet] = (),
        reports: bool = True,
    ) -> None:
        """Advance all the particles until they end, or are out of time.

        Args:
            steps: One dataset or two with the same cells, as `Inputs` has prepared them.
            others: The same flow on another mesh, in which those that leave the first may go on.
            reports: Whether `ends` is to have those that are out of time too.
        """
        self._none, self._present = self._ended(self._nobody, control, None), []
        placed, unplaced, self._unplaced = self._by_piece, self._unplaced, []
        self._by_piece, ended = self._run_in(steps, control, placed, unplaced, reports)
        self._ends += [self._ended(each, control, flow) for each, flow in ended]
        if not others:
            return
        left = self._without_cells(
            [_with_status(each, StreamStatus.LEFT_MESH) for each, _ in ended]
        )
        for particles in left:
            particles.status.fill(0)
        saved, ended = self._run_in(others, control, {}, left, reports)
        self._unplaced += self._without_cells([*saved.values()])
        # One that was never in the other mesh has its end in the first.
        for particles, flow in ended:
            inside = flagged(Transform(particles.sites.cells, is_known))
            self._ends.append(self._ended(chosen(particles, inside), control, flow))

    def _run_in(
        self,
        steps: Sequence[AnyDataSet],
        control: Control,
        placed: dict[int, Particles],
        unplaced: list[Particles],
        reports: bool,
    ) -> tuple[dict[int, Particles], list[tuple[Particles, Flow]]]:
        """By piece, the particles that are out of time. Then the others, with their flows."""
        stepping = Stepping(self._method, control, self._physics, self._reach)
        kind: Any = PieceRun if isinstance(steps[0], PartitionedDataSet) else _WholeRun
        run = kind(steps, self._inputs.names, stepping, placed, [self._nobody, *unplaced])
        for index, sites in run.paths(self._records):
            self._paths.append(self._observer.observe(sites, control, run.flow_of(index)))
        present, ended = {}, []
        for index, particles in run.stopped():
            is_present = Equals(particles.status, int(StreamStatus.OUT_OF_TIME))
            if len(ids := flagged(Equals(is_present, 0))):
                ended.append((chosen(particles, ids), run.flow_of(index)))
                particles = _with_status(particles, StreamStatus.OUT_OF_TIME)
            if particles.size:
                if reports:
                    self._present.append(self._ended(particles, control, run.flow_of(index)))
                present[index] = _restarted(particles)
        return present, ended

    def _without_cells(self, tables: list[Particles]) -> list[Particles]:
        here: list[Particles] = moved_to(tables, self.like.device)
        for particles in here:
            particles.sites.cells.fill(-1)
        return here

    def paths(self) -> list[Observations]:
        """The points of all ranks' paths, in rounds. The swarm lets go of them."""
        rounds, self._paths = self._paths, []
        return self._gathered(rounds)

    def ends(self) -> Observations:
        """All ranks' particles where they last stopped, with their `status`, by rising number."""
        ends = joined([self._none, *self._gathered(self._ends), *self._gathered(self._present)])
        order = argsort(ends.numbers)
        return chosen(
            ends, scatter(_latest, len(order), [order.dtype], ends.numbers, ends.steps, order)[0]
        )

    def own_present(self) -> Observations:
        """This rank's particles that are out of time, by rising number."""
        present = joined([self._none, *moved_to(self._present, self.like.device)])
        return chosen(present, argsort(present.numbers))

    def _ended(self, particles: Particles, control: Control, flow: Flow | None) -> Observations:
        seen = self._observer.observe(particles.sites, control, flow)
        results = seen.results | {"status": particles.status.copy()}
        return seen._replace(numbers=seen.numbers.copy(), steps=seen.steps.copy(), results=results)

    def _gathered(self, own: list[Observations]) -> list[Observations]:
        sent = own if self.comm is None else allgather(self.comm, moved_to(own, "cpu"))
        return moved_to(sent, self._inputs.like.device)  # type: ignore[no-any-return]


class _WholeRun:
    """What `PieceRun` does, in one mesh."""

    def __init__(
        self,
        steps: Sequence[DataSet],
        names: Sequence[str],
        stepping: Stepping,
        placed: dict[int, Particles],
        unplaced: list[Particles],
    ) -> None:
        self._stepper = Stepper(Flow(steps, names), stepping)
        new = self._sort(joined(unplaced), are_placed=False)
        self._particles = joined([new, *(self._sort(x, are_placed=True) for x in placed.values())])

    def flow_of(self, index: int) -> Flow:
        return self._stepper.flow  # type: ignore[no-any-return]

    def paths(self, records: bool) -> Iterator[tuple[int, Sites]]:
        return ((0, sites) for sites in self._stepper.paths(self._particles, records))

    def stopped(self) -> Iterator[tuple[int, Particles]]:
        return enumerate([self._particles])

    def _sort(self, particles: Particles, *, are_placed: bool) -> Particles:
        """Put many particles, in place, in an order in which neighbours read the same memory."""
        search, sites = self._stepper.flow.locator.candidates, particles.sites
        if particles.size >= _MANY and (are_placed or isinstance(search, TreeSearch)):
            positions = Transform(sites.values, position_of)
            order = argsort(sites.cells) if are_placed else search.order_of(positions)
            by_column(lambda column: copyto(column, take(column, order)), particles)
        return particles


def _with_status(particles: Particles, status: StreamStatus) -> Particles:
    return chosen(particles, flagged(Equals(particles.status, int(status))))


@func
def _latest(i: int, numbers: Array, steps: Array, order: Array, out: Stream) -> None:
    """A particle that went on in another mesh has ended twice. Its later end has more steps."""
    own = order[i]
    for step in (-1, 1):
        j = i + step
        while 0 <= j < len(order) and numbers[order[j]] == numbers[own]:
            other = order[j]
            if steps[other] > steps[own] or (steps[other] == steps[own] and step > 0):
                return
            j += step
    append(out, own)


def _restarted(particles: Particles) -> Particles:
    """The particles as they start the next interval."""
    particles.status.fill(0)
    particles.sites.elapsed.fill(0)
    return particles
