"""Advancing particles, each by a state machine that takes one sample of the flow at a time.

A particle's stages depend on each other, so speed comes from running several particles in lanes.
For that the loops are inside out. The outer loop searches for a cell, and the inner one takes all
the stages and steps that stay in that cell. So lanes search together, and wait for memory together.

A particle can also stop between any two stages, and go on in another piece.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from tack import Array, constant, device_class, func, kernel
from tack.arrays import Transform
from tack.arrays.reductions import numbers_in
from tack.dataset.topology.masks import flagged
from tack.dataset.tracing.controls import Control, Outcome
from tack.dataset.tracing.flow import UNKNOWN, Flow
from tack.dataset.tracing.held_cell import HeldCell
from tack.dataset.tracing.methods import Method
from tack.dataset.tracing.particles import Particle, Particles, Sites, chosen
from tack.dataset.tracing.physics import Physics
from tack.dataset.tracing.status import FOUND, NOT_FOUND, WAITING, StreamStatus
from tack.dataset.views.vectors import length
from tack.lang.intrinsics import type_of
from tack.lang.types import i32, i64
from tack.math import isfinite, sqrt

_BUFFER = 2**19
"""The points that all particles share in one round, so that memory follows those that are made."""

_MANY = 256
"""So many particles repay the time that compiling for lanes takes."""

_NUDGE = constant(64)
"""In margins."""

_MAX_FAULTS = constant(200)
"""The most substeps of a step that may fail. Closing in on a boundary takes one for each bit."""

_MAX_TRIES = constant(1000)
"""After so many other substeps a step is over, so that `steps` limits the work."""


class Step(NamedTuple):
    """A step under way. It is taken in substeps, if one that is tried fails or is too rough.

    Attributes:
        stage: The stage whose sample is due. At 0 that is at the particle itself.
        ending: The status with which the particle ends, once it has been sampled where it is.
        dt: The time of the substep that is being tried.
        left: The step's time that is still to go.
        slopes: The rates of the particle's values at the stages so far.
    """

    stage: Any
    tries: Any
    has_moved: Any
    faults: Any
    ending: Any
    dt: Any
    left: Any
    noise: Any
    slopes: Any


class Sample(NamedTuple):
    """Where and when a step needs the flow.

    Attributes:
        moved: How far the position is from the particle, relative to a mesh that moves.
    """

    values: Any
    elapsed: Any
    weight: Any
    moved: Any


class Stepping(NamedTuple):
    """How particles step, in any flow.

    Attributes:
        reach: How far off a surface a seed may be, for its own rounding.
    """

    method: type[Method]
    control: Control
    physics: Physics
    reach: float


@device_class
class Stepper:
    """Advances particles through one flow, in place."""

    def __init__(self, flow: Flow, stepping: Stepping) -> None:
        self.flow: Any = flow
        self.control: Any
        self.physics: Any
        self.method, self.control, self.physics, self.reach = stepping

    def paths(self, particles: Particles, records: bool) -> Iterator[Sites]:
        """Run the particles until they stop. With `records`, give each step's site, in rounds."""
        if not records:
            self._launch(particles, _running(particles), None, 1)
        while records and len(running := _running(particles)):
            room = min(max(_BUFFER // len(running), 4), self.control.steps + 1)
            made = particles.sites.blank(len(running) * room)
            self._launch(particles, running, made, room)
            yield chosen(made, flagged(Transform(made.numbers, _is_filled)))

    def _launch(self, particles: Particles, running: Array, made: Sites | None, room: int) -> None:
        in_lanes = len(running) >= _MANY and self.flow.loader.kind.ALL_HAVE_MODES
        (_advance_in_lanes if in_lanes else _advance)(self, particles, running, made, room)

    @func
    def run(self, particles: Particles, n: int, made: Sites | None, first: int, room: int) -> None:
        flow, loader = self.flow, self.flow.loader
        p, step, answer = particles.get(n), self._resumed(particles, n), i32(particles.status[n])
        held, cell, count = loader.nothing(), particles.sites.cells[n], i64(0)
        place, sample = (i64(0), held.middle), self._sample(p, step)
        while p.status == 0 and count < room:
            hint = -1 if held.has_modes else max(cell, held.cell)
            cell, found, there, distance = flow.locate(
                sample.values[:3], sample.weight, hint, sample.moved
            )
            if flow.IS_PIECE:
                is_hairline = (
                    step.faults and held.crossings(sample.values[:3] - p.values[:3]) < 2**-10
                )
                cell = flow.verdict(cell, there, distance, sample.moved, answer, is_hairline)
                answer = 0
                if cell == UNKNOWN:
                    p = self._paused(particles, n, p, step, sample)
                    break
            if cell >= 0 and cell != held.cell:
                held = loader.load(cell)
            is_located = True
            while p.status == 0 and count < room:
                is_inside, pc, position = loader.fit(held, sample.values[:3], sample.weight)
                if is_inside and (cell >= 0 or not is_located):
                    cell, place = held.cell, (i64(0), pc)
                elif is_located:
                    place, position = found, there
                else:
                    break
                is_located, steps = False, p.steps
                p, step = self._after(p, step, sample, held, cell, place, position)
                if made is not None and p.steps > steps:
                    made.put(first + count, p, cell, place)
                    count += 1
                sample = self._sample(p, step)
        particles.put(n, p, cell, place)

    @func
    def _sample(self, p: Particle, step: Step) -> Sample:
        slope, fraction = self.method.toward(step.stage, step.slopes)
        shift, elapsed = step.dt * slope, p.elapsed + step.dt * fraction
        weight = self.control.weight(elapsed)
        moved = abs(shift[:3]).sum() + self.flow.travel * (weight - self.control.weight(p.elapsed))
        return Sample(p.values + shift, elapsed, weight, moved if step.stage else self.reach)

    @func
    def _after(
        self,
        p: Particle,
        step: Step,
        sample: Sample,
        held: HeldCell,
        cell: int,
        place: Any,
        position: Any,
    ) -> tuple[Particle, Step]:
        """Go on with a step, now that its sample has a place in a cell, or is outside."""
        flow, values, is_seed = self.flow, sample.values, p.steps < 0
        values[:3] = position if step.stage or is_seed else values[:3]
        velocity, inputs = (
            flow.velocity(held, place, sample.weight),
            flow.inputs(cell, place, sample.weight),
        )
        values = self.physics.started(values, inputs) if is_seed else values
        slope = self._slope(p.number, values, sample, held, velocity, inputs, step.noise)
        fault = i32(0) if all(isfinite(slope)) else i32(StreamStatus.MET_NAN)
        if cell < 0:
            fault = StreamStatus.STARTED_OUTSIDE if is_seed else StreamStatus.LEFT_MESH
        is_over, is_stuck = step.stage == 0, False
        if is_over:
            p = p._replace(values=values, status=step.ending if step.ending else fault)
            step = step._replace(has_moved=step.has_moved | is_seed)
        elif fault:
            step = self._halved(step, sample, fault)
        elif step.stage < self.method.STAGES:
            step = _with_slope(step, step.stage, slope)._replace(stage=step.stage + 1)
        else:
            p, step = self._judged(p, step, values, slope, held)
            is_over = not step.left > 0
            is_stuck = is_over and not step.has_moved
        if is_over:
            speed = length(slope[:3])
            p = p._replace(steps=p.steps + step.has_moved, fastest=max(p.fastest, speed))
            p = p._replace(status=i32(self.control.status(p, speed, is_stuck, flow.locator.margin)))
            step = self._planned(p, step, sample, held, velocity, inputs, slope, speed)
        return p, step

    @func
    def _slope(
        self,
        number: int,
        values: Any,
        sample: Sample,
        held: HeldCell,
        velocity: Any,
        inputs: Any,
        noise: Any,
    ) -> Any:
        time = self.control.time(number, sample.elapsed, type_of(sample.elapsed))
        rates = self.physics.rates(values, time, velocity, inputs, noise, number)
        rates[:3] = self.flow.tangential(held, rates[:3], sample.weight)
        return self.control.sign(number) * rates

    @func
    def _planned(
        self,
        p: Particle,
        step: Step,
        sample: Sample,
        held: HeldCell,
        velocity: Any,
        inputs: Any,
        slope: Any,
        speed: Any,
    ) -> Step:
        """The next step. Its time is chosen before its noise is drawn, so as not to bias that."""
        control, margin, noise = self.control, self.flow.locator.margin, step.noise
        if self.physics.LAYOUT is None:
            dt = control.plan(p, 1 / held.crossings(slope), 4 * margin / speed)
        else:
            dt = control.plan(p, 1 / held.crossings(velocity), 4 * margin / length(velocity))
            for turn in range(4):
                noise = (
                    0 * noise + 1 / sqrt(3 * dt)
                    if turn < 3
                    else self.physics.noise(p.number, p.steps, dt)
                )
                slope = self._slope(p.number, p.values, sample, held, velocity, inputs, noise)
                if turn < 3:
                    least = 4 * margin / length(slope[:3])
                    dt = min(dt, control.plan(p, 1 / held.crossings(slope[:3]), least))
        zero, first = i32(0), dt
        if self.flow.loader.kind.DIMENSION == 2 and self.flow.is_curved and p.steps == 0:
            # A seed on a fold has a slope in each cell. A nudge finds the cell that it enters.
            first = min(dt, _NUDGE * margin / speed)
        step = Step(i32(1), zero, zero, zero, zero, first, dt, noise, step.slopes)
        return _with_slope(step, 0, slope)

    @func
    def _halved(self, step: Step, sample: Sample, fault: int) -> Step:
        """Half the substep, which closes in on a boundary, until the particle is at that."""
        # A surface takes back a position that is a margin beyond it, so shorter steps never fail.
        margins = 1 / 4 if self.flow.loader.kind.DIMENSION == 3 else 4
        is_there = not sample.moved > margins * self.flow.locator.margin
        if not self.control.IS_STEADY and fault == StreamStatus.MET_NAN:
            is_there = not step.dt > self.control.resolution(step.dt)
        if is_there or step.faults >= _MAX_FAULTS:
            return step._replace(stage=i32(0), ending=fault)
        return step._replace(stage=i32(1), faults=step.faults + 1, dt=step.dt / 2)

    @func
    def _judged(
        self, p: Particle, step: Step, values: Any, slope: Any, held: HeldCell
    ) -> tuple[Particle, Step]:
        """Accept a substep that has come to its end, or try a shorter one."""
        control, margin, dt = self.control, self.flow.locator.margin, step.dt
        first, shift = step.slopes[0][:3], values[:3] - p.values[:3]
        error = dt * self.method.error(step.slopes, slope)
        speed, advance = length(first), length(shift)
        outcome = Outcome(
            held.crossings(error[:3]),
            self.physics.state_error(error, p.values, values),
            length(slope[:3] - first) / speed,
            held.crossings(shift),
        )
        factor, room = control.factor(outcome), control.room(p)
        is_too_long = advance > room + margin / 4
        is_nudge = step.tries == step.faults == 0 and dt < step.left
        is_rough = (
            not is_nudge and factor < 0.9 and (advance > 4 * margin or outcome.state_error > 0)
        )
        step = step._replace(stage=i32(1), tries=step.tries + 1)
        if step.tries <= (32 if control.IS_STEADY else _MAX_TRIES) and (is_too_long or is_rough):
            dt *= room / advance if is_too_long else factor
            # With noise, a step that was cut short would be more likely the more noise it has.
            return p, step._replace(dt=dt, left=dt if self.physics.LAYOUT is None else step.left)
        p = p._replace(values=values, elapsed=p.elapsed + dt, length=p.length + advance)
        left = 0 * dt if step.tries > _MAX_TRIES else step.left - dt
        has_moved = step.has_moved | (advance > 0 or not control.IS_STEADY)
        growth = math.inf if is_nudge else 2.0 if control.IS_STEADY else min(factor, 2.0)
        step = step._replace(has_moved=has_moved, dt=min(growth * dt, left), left=left)
        return p._replace(planned=dt * factor), _with_slope(step, 0, slope)

    @func
    def _resumed(self, particles: Particles, n: int) -> Step:
        values = particles.sites.values.dtype(0)
        size, zero = len(values), i32(0)
        if particles.pauses is None:
            slopes = [values for _ in range(self.method.STAGES)]
            return Step(zero, zero, zero, zero, zero, values[0], values[0], values[:3], slopes)
        pause, particles.pauses[n] = particles.pauses[n], 0
        slopes = [pause[10 + k * size : 10 + (k + 1) * size] for k in range(self.method.STAGES)]
        stage, tries, has_moved, faults, ending = i32(pause[:5])
        return Step(
            stage, tries, has_moved, faults, ending, pause[5], pause[6], pause[7:10], slopes
        )

    @func
    def _paused(
        self, particles: Particles, n: int, p: Particle, step: Step, sample: Sample
    ) -> Particle:
        particles.pauses[n] = [*step[:7], *step.noise, *numbers_in(step.slopes)]
        particles.wanted[n] = [*sample.values[:3], sample.weight, sample.moved]
        return p._replace(status=i32(WAITING))


def pause_width(method: type[Method], num_values: int) -> int:
    """How many numbers a `Step` has."""
    return 10 + method.STAGES * num_values


@func
def _with_slope(step: Step, stage: int, slope: Any) -> Step:
    slopes = [slope if stage == k else each for k, each in enumerate(step.slopes)]
    return step._replace(slopes=slopes)


def _running(particles: Particles) -> Array:
    return flagged(Transform(particles.status, _is_running))


@func
def _is_running(status: int) -> bool:
    return status in (0, FOUND, NOT_FOUND)


@func
def _is_filled(number: int) -> bool:
    return number >= 0


@kernel(lanes=1)
def _advance(
    stepper: Stepper, particles: Particles, running: Array, made: Sites | None, room: int
) -> None:
    for i in range(len(running)):
        stepper.run(particles, running[i], made, i * room, room)


@kernel(lanes=8)
def _advance_in_lanes(
    stepper: Stepper, particles: Particles, running: Array, made: Sites | None, room: int
) -> None:
    for i in range(len(running)):
        stepper.run(particles, running[i], made, i * room, room)
