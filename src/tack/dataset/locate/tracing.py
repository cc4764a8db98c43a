"""Following many lines through a flow.

They advance in rounds, each into a buffer of one size that the lines still running share. So memory
follows the points that are made, and not the most that could be.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from tack.algorithms import compress
from tack.algorithms.selection import take
from tack.arrays.array import Array
from tack.arrays.creation import arange, empty, zeros
from tack.dataset.locate.integrators import Flow, StreamStatus
from tack.dataset.topology.base import Equals
from tack.dataset.topology.ids import id_type, new_counts, to_offsets
from tack.dataset.views.vectors import length, rounding_of
from tack.lang.constants import constant
from tack.lang.decorators import device_class, func
from tack.lang.math import isfinite
from tack.lang.tensors import vec
from tack.lang.types import i32, i64, u8
from tack.runtime.kernel import kernel

_BUFFER = 2**18
_MOST_TRIES = constant(400)
"""For one step. Closing in on a boundary takes two for each bit of precision."""


class Limits(NamedTuple):
    """`step_size` is 0 to follow the cells."""

    step_size: float
    steps: int
    length: float
    tolerance: float


class Stretch(NamedTuple):
    """The points that one round made, line by line.

    Attributes:
        starts: Where each of `lines` starts among them.
        before: How many steps it had taken earlier.
        points: Each one's position, and then its time.
    """

    lines: Array
    starts: Array
    before: Array
    points: Array
    cells: Array


@device_class
class Lines:
    """Line `n` starts at seed `n % seeds`, and goes in the direction of `signs[n // seeds]`.

    Attributes:
        progress: Each one's time and length so far, its next step's time, and its highest speed.
    """

    def __init__(self, flow: Flow, seeds: Any, signs: tuple[int, ...], reach: float) -> None:
        count, type, device = len(seeds) * len(signs), flow.locator.dtype, seeds.device
        self.flow, self.signs, self.num_seeds = flow, signs, len(seeds)
        self.positions, self.velocities = (empty(count, type, device=device) for _ in range(2))
        self.cells, self.steps = (zeros(count, i64, device=device) for _ in range(2))
        self.progress = zeros(count, vec(4, type.scalar), device=device)
        self.status = empty(count, u8, device=device)
        _start(self, seeds, reach)

    def run(self, limits: Limits) -> None:
        """To their ends, with no record of the way."""
        _advance(self, self._running(), limits, limits.steps, None, None)

    def stretches(self, limits: Limits) -> Iterator[Stretch]:
        device = self.cells.device
        while len(lines := self._running()):
            room, before = max(min(_BUFFER // len(lines), limits.steps), 1), take(self.steps, lines)
            points = empty((len(lines), room), self.progress.dtype, device=device)
            cells = empty(
                points.shape, id_type(self.flow.locator._source.data.num_cells), device=device
            )
            _advance(self, lines, limits, room, points, cells)
            counts = new_counts(len(lines), device)
            _count_new(self.steps, lines, before, counts)
            starts, total = to_offsets(counts)
            packed = (empty(total, each.dtype, device=device) for each in (points, cells))
            stretch = Stretch(lines, starts, before, *packed)
            _pack(points, cells, stretch)
            yield stretch

    def _running(self) -> Array:
        return compress(Equals(self.status, 0), arange(len(self.status), device=self.status.device))

    @func
    def step(self, n: int, limits: Limits) -> Any:
        """Take a step, or as much of one as stays in the mesh. Give whether the line moved."""
        flow, sign = self.flow, self.signs[n // self.num_seeds]
        start = position = self.positions[n]
        velocity, cell, (time, distance, planned, fastest) = (
            self.velocities[n],
            self.cells[n],
            self.progress[n],
        )
        rounding, crossing = (
            rounding_of(self.positions.dtype.scalar),
            self._crossing_time(n, limits),
        )
        left = part = self._first_try(limits, planned, crossing)
        status = i32(0)
        for attempt in range(_MOST_TRIES):
            fault, its_cell, end, its_velocity, error = flow.step(
                position, velocity, cell, sign * part
            )
            speed, advance = length(velocity), length(end - position)
            if fault:
                part /= 2
                if not part * speed > flow.locator.margin / 8 or attempt >= _MOST_TRIES - 2:
                    status = fault
                    break
                continue
            factor = self._factor(
                limits, error / (crossing * speed), length(its_velocity - velocity) / speed
            )
            is_too_long = distance + advance > limits.length * (1 + 8 * rounding)
            if attempt < 32 and (is_too_long or (factor < 0.9 and part > self._least_time(n))):
                left = part = part * (
                    (limits.length - distance) / advance if is_too_long else factor
                )
                continue
            position, velocity, cell = end, its_velocity, its_cell
            time, distance, left, planned = (
                time + sign * part,
                distance + advance,
                left - part,
                part * factor,
            )
            part = min(2 * part, left)
            if not left > 0:
                break
        has_moved, fastest = any(position != start), max(fastest, length(velocity))
        self.positions[n], self.velocities[n], self.cells[n] = position, velocity, cell
        self.progress[n] = [time, distance, max(planned, self._least_time(n)), fastest]
        self.steps[n] += has_moved
        if status == 0 and (not has_moved or length(velocity) <= 8 * rounding * fastest):
            status = StreamStatus.STALLED
        if distance >= limits.length * (1 - 8 * rounding) - flow.locator.margin:
            status = StreamStatus.OUT_OF_LENGTH
        self.status[n] = (
            StreamStatus.OUT_OF_STEPS if status == 0 and self.steps[n] >= limits.steps else status
        )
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
        if self.flow.method.ERROR is not None:
            return (
                min(planned, 4 * crossing)
                if planned
                else limits.step_size
                if limits.step_size
                else crossing / 2
            )
        return (
            limits.step_size
            if limits.step_size
            else min(crossing / 2, planned if planned else math.inf)
        )

    @func
    def _factor(self, limits: Limits, error: Any, change: Any) -> Any:
        """How much longer a step could have been, by its error or by how the velocity changed."""
        if self.flow.method.ERROR is not None:
            return min(max(0.9 * (limits.tolerance / error) ** 0.2, 0.2), 4.0)
        return 0.5 if change > 0.25 and not limits.step_size else 2.0


@kernel(lanes=1)
def _start(lines: Lines, seeds: Array, reach: float) -> None:
    for n in range(len(lines.status)):
        seed = lines.positions.dtype.scalar(seeds[n % len(seeds)])
        cell, position, velocity = lines.flow.at(seed, -1, reach)
        lines.cells[n], lines.positions[n], lines.velocities[n] = cell, position, velocity
        lines.progress[n][3] = length(velocity)
        status = StreamStatus.STALLED if all(velocity == 0) else 0
        status = status if all(isfinite(velocity)) else StreamStatus.MET_NAN
        lines.status[n] = status if cell >= 0 else StreamStatus.STARTED_OUTSIDE


@kernel(lanes=1)
def _advance(
    lines: Lines, chosen: Array, limits: Limits, room: int, points: Any, cells: Any
) -> None:
    for i in range(len(chosen)):
        n, made = chosen[i], i64(0)
        while lines.status[n] == 0 and made < room:
            if lines.step(n, limits):
                if points is not None:
                    points[i, made], cells[i, made] = (
                        [*lines.positions[n], lines.progress[n][0]],
                        lines.cells[n],
                    )
                made += 1


@kernel
def _count_new(steps: Array, lines: Array, before: Array, counts: Array) -> None:
    for i in range(len(lines)):
        counts[i] = steps[lines[i]] - before[i]


@kernel(lanes=1)
def _pack(points: Array, cells: Array, stretch: Stretch) -> None:
    for i in range(len(stretch.lines)):
        for place in range(stretch.starts[i], stretch.starts[i + 1]):
            j = place - stretch.starts[i]
            stretch.points[place], stretch.cells[place] = points[i, j], cells[i, j]
