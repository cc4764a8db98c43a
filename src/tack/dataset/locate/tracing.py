"""Following many lines through a flow.

Lines advance in rounds, each into a buffer of one size that the running lines share. So memory
follows the points that are made, and not the most that could be.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from tack import Array, arange, concat, constant, device_class, empty, func, kernel, vec, zeros
from tack.algorithms import compress
from tack.algorithms.ids import id_type
from tack.algorithms.selection import take
from tack.algorithms.streams import Stream, append, reserve, scatter
from tack.arrays.computed import AnyArray
from tack.dataset.locate.integrators import LEAVING, WAITING, Flow, StreamStatus
from tack.dataset.topology.masks import Equals
from tack.dataset.views.vectors import length, rounding_of
from tack.lang.types import ScalarType, f32, f64, i32, i64, u8
from tack.math import isfinite

_BUFFER = 2**18
_MAX_TRIES = constant(400)
"""The most tries for one step. Closing in on a boundary takes two for each bit of precision."""


class Limits(NamedTuple):
    """What the user asked of each line. `step_size` is 0 to follow the cells."""

    step_size: float
    steps: int
    length: float
    tolerance: float


class Paths(NamedTuple):
    """The points that one round made, line by line.

    Attributes:
        starts: Where each of `lines` starts among the points.
        before: How many steps each line had taken earlier.
        points: Each point's position, and then its time.
    """

    lines: Array
    starts: Array
    before: Array
    points: Array
    cells: Array


class State(NamedTuple):
    """Where some lines are.

    Line `n` starts at seed `n % seeds`, in the direction of `signs[n // seeds]`.

    Attributes:
        numbers: Each line's `n`.
        progress: Each line's time and length so far, its next step's time, and its highest speed.
        status: A `StreamStatus`, or 0 while the line runs.
        pauses: Where a step was broken off between pieces, what it needs to go on. Else zeros.
    """

    numbers: Array
    positions: Array
    velocities: Array
    cells: Array
    steps: Array
    progress: Array
    status: Array
    pauses: Array

    @staticmethod
    def started(cells: Array, positions: Array, velocities: Array, directions: int) -> State:
        """Lines at their seeds, from what `flow_at` gives there."""
        count, device = len(cells) * directions, cells.device
        state = State(
            arange(count, dtype=i64, device=device),
            concat([positions] * directions),
            concat([velocities] * directions),
            concat([cells] * directions),
            zeros(count, i64, device=device),
            zeros(count, vec(4, positions.dtype.scalar), device=device),
            empty(count, u8, device=device),
            zeros(count, vec(6, positions.dtype.scalar), device=device),
        )
        _start(state)
        return state

    @staticmethod
    def joining(states: Sequence[State], scalar: ScalarType) -> State:
        def suited(array: Array) -> Array:
            return array.astype(scalar) if array.dtype.scalar in {f32, f64} - {scalar} else array

        columns = ([*map(suited, arrays)] for arrays in zip(*states, strict=True))
        return State._make(concat(arrays) if len(arrays) > 1 else arrays[0] for arrays in columns)

    def chosen(self, ids: Array) -> State:
        return State._make(take(column, ids) for column in self)


def flow_at(flow: Flow, positions: AnyArray, moved: AnyArray) -> list[Array]:
    """`Flow.at` for each position."""
    types = i64, flow.locator.dtype, flow.locator.dtype
    found = [empty(len(positions), type, device=positions.device) for type in types]
    _flow_at(flow, positions, moved, *found)
    return found


@device_class
class Lines:
    """Advances the lines of a `State` through a flow, in place."""

    def __init__(self, flow: Any, state: State, signs: tuple[int, ...], num_seeds: int) -> None:
        self.flow, self.signs, self.num_seeds = flow, signs, num_seeds
        self.numbers, self.positions, self.velocities, self.cells = state[:4]
        self.steps, self.progress, self.status, self.pauses = state[4:]

    def advanced(self, limits: Limits, *, records: bool) -> list[Paths]:
        """Run the lines until they stop. With `records`, give the points that they made."""
        if records:
            return [*self._rounds(limits)]
        _advance(self, self._running(), limits, limits.steps, None, None)
        return []

    def _rounds(self, limits: Limits) -> Iterator[Paths]:
        device, count = self.cells.device, self.flow.locator.source.data.num_cells
        while len(lines := self._running()):
            room, before = max(min(_BUFFER // len(lines), limits.steps), 1), take(self.steps, lines)
            points = empty((len(lines), room), self.progress.dtype, device=device)
            cells = empty(points.shape, id_type(count), device=device)
            _advance(self, lines, limits, room, points, cells)
            types = i64, points.dtype, cells.dtype
            made = self.steps, lines, before, points, cells
            starts, *packed = scatter(_pack, len(lines) + 1, types, *made)
            yield Paths(take(self.numbers, lines), starts, before, *packed)

    def _running(self) -> Array:
        return compress(Equals(self.status, 0), arange(len(self.status), device=self.status.device))

    @func
    def step(self, n: int, limits: Limits) -> Any:
        """Take a step, or as much of one as stays in the mesh. Give whether the line moved.

        `left` is the step's time that is still to go, and `dt` the substep being tried. A substep
        that fails is halved, which closes in on a boundary. A substep that is too rough or too long
        shortens the whole step.
        """
        flow, sign = self.flow, self.signs[self.numbers[n] // self.num_seeds]
        start = position = self.positions[n]
        velocity = self.velocities[n]
        cell = self.cells[n]
        time, distance, planned, fastest = self.progress[n]
        rounding, least = rounding_of(self.positions.dtype.scalar), self._least_time(n)
        crossing = self._crossing_time(n, limits)
        left = dt = self._first_try(limits, planned, crossing)
        status = first = had_moved = i32(0)
        if flow.IS_PIECE and self.pauses[n][0] > 0:
            left, dt, crossing, least, tried, moved = self.pauses[n]
            first, had_moved, self.pauses[n] = i32(tried), i32(moved), 0
        for attempt in range(first, _MAX_TRIES):
            fault, its_cell, end, its_velocity, error = flow.step(
                position, velocity, cell, sign * dt
            )
            if flow.IS_PIECE and flow.geometry is None and fault == WAITING and attempt >= 32:
                # The line has closed in on a boundary. Asking the other pieces about each of the
                # last bits would cost them all a round, and its ghosts reach further than that.
                # A surface's line also closes in on folds, and goes on from those.
                is_hairline = dt * length(velocity) <= 256 * flow.locator.margin
                fault = StreamStatus.LEFT_MESH if is_hairline else fault
            if flow.IS_PIECE and fault in (WAITING, LEAVING):
                has_moved = had_moved or any(position != start)
                self.pauses[n] = [left, dt, crossing, least, attempt, has_moved]
                self.positions[n], self.velocities[n], self.cells[n] = position, velocity, cell
                self.progress[n], self.status[n] = [time, distance, planned, fastest], fault
                flow.wanted[0][n], flow.wanted[1][n] = end, its_velocity.x
                return False
            speed, advance = length(velocity), length(end - position)
            if fault:
                dt /= 2
                if not dt * speed > flow.locator.margin / 8 or attempt >= _MAX_TRIES - 2:
                    status = fault
                    break
                continue
            factor = self._factor(
                limits, error / (crossing * speed), length(its_velocity - velocity) / speed
            )
            is_too_long = distance + advance > limits.length * (1 + 8 * rounding)
            if attempt < 32 and (is_too_long or (factor < 0.9 and dt > least)):
                left = dt = dt * ((limits.length - distance) / advance if is_too_long else factor)
                continue
            position, velocity, cell = end, its_velocity, its_cell
            time = time + sign * dt
            distance = distance + advance
            left = left - dt
            planned = dt * factor
            dt = min(2 * dt, left)
            if not left > 0:
                break
        has_moved, fastest = had_moved or any(position != start), max(fastest, length(velocity))
        self.positions[n], self.velocities[n], self.cells[n] = position, velocity, cell
        self.progress[n] = [time, distance, max(planned, self._least_time(n)), fastest]
        self.steps[n] += has_moved
        if status == 0 and (not has_moved or length(velocity) <= 8 * rounding * fastest):
            status = StreamStatus.STALLED
        if distance >= limits.length * (1 - 8 * rounding) - flow.locator.margin:
            status = StreamStatus.OUT_OF_LENGTH
        if status == 0 and self.steps[n] >= limits.steps:
            status = StreamStatus.OUT_OF_STEPS
        self.status[n] = LEAVING if status == 0 and flow.is_foreign(cell) else status
        return has_moved

    @func
    def _crossing_time(self, n: int, limits: Limits) -> Any:
        if self.flow.method.ERROR is None and limits.step_size:
            return self.positions.dtype.scalar(1)
        return max(
            self.flow.crossing_time(self.cells[n], self.velocities[n]), 4 * self._least_time(n)
        )

    @func
    def _least_time(self, n: int) -> Any:
        """A sliver or a kink must not make a step too short to move."""
        return 4 * self.flow.locator.margin / length(self.velocities[n])

    @func
    def _first_try(self, limits: Limits, planned: Any, crossing: Any) -> Any:
        """The time of a step, before its error or the boundary shortens it."""
        if self.flow.method.ERROR is not None and planned:
            return min(planned, 4 * crossing)
        if limits.step_size:
            return limits.step_size
        return min(crossing / 2, planned if planned else math.inf)

    @func
    def _factor(self, limits: Limits, error: Any, change: Any) -> Any:
        """How much longer a step could have been, by its error or by how the velocity changed."""
        if self.flow.method.ERROR is not None:
            return min(max(0.9 * (limits.tolerance / error) ** 0.2, 0.2), 4.0)
        return 0.5 if change > 0.25 and not limits.step_size else 2.0


@kernel(lanes=1)
def _flow_at(
    flow: Flow, asked: Array, moved: Array, cells: Array, positions: Array, velocities: Array
) -> None:
    for i in range(len(asked)):
        position = positions.dtype.scalar(asked[i])
        cells[i], positions[i], velocities[i] = flow.at(position, -1, moved[i])


@kernel(lanes=1)
def _start(state: State) -> None:
    for n in range(len(state.status)):
        velocity = state.velocities[n]
        state.progress[n][3] = length(velocity)
        status = StreamStatus.STALLED if all(velocity == 0) else 0
        status = status if all(isfinite(velocity)) else StreamStatus.MET_NAN
        state.status[n] = status if state.cells[n] >= 0 else StreamStatus.STARTED_OUTSIDE


@kernel(lanes=1)
def _advance(
    lines: Lines, chosen: Array, limits: Limits, room: int, points: Any, cells: Any
) -> None:
    for i in range(len(chosen)):
        n, made = chosen[i], i64(0)
        while lines.status[n] == 0 and made < room:
            if lines.step(n, limits):
                if points is not None:
                    points[i, made] = [*lines.positions[n], lines.progress[n][0]]
                    cells[i, made] = lines.cells[n]
                made += 1


@func
def _pack(
    i: int, steps: Array, lines: Array, before: Array, points: Array, cells: Array, *out: Stream
) -> None:
    """Append what a line has made in a round. The item after the last line only ends its row."""
    starts, packed_points, packed_cells = out
    append(starts, reserve(packed_points, 0))
    for j in range(steps[lines[i]] - before[i] if i < len(lines) else 0):
        append(packed_points, points[i, j])
        append(packed_cells, cells[i, j])
