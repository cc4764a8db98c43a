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

from tack import Array, constant, device_class, func, kernel, vec
from tack.arrays import Transform
from tack.arrays.reductions import numbers_in
from tack.dataset.topology.masks import flagged
from tack.dataset.tracing.controls import Control, Outcome
from tack.dataset.tracing.flow import UNKNOWN, Flow
from tack.dataset.tracing.held_cell import HeldCell
from tack.dataset.tracing.methods import Method
from tack.dataset.tracing.particles import Particle, Particles, Site, Sites, chosen, is_known
from tack.dataset.tracing.physics import Physics
from tack.dataset.tracing.status import FOUND, NOT_FOUND, WAITING, StreamStatus
from tack.dataset.tracing.walls import locate_along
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
    """

    stage: Any
    tries: Any
    has_moved: Any
    faults: Any
    ending: Any
    dt: Any
    left: Any
    noise: Any


_STEP_WIDTH = constant(10)


class Sample(NamedTuple):
    """Where and when a step needs the flow. `residual` is what rounding took off the `values`."""

    values: Any
    residual: Any
    elapsed: Any
    weight: Any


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
            yield chosen(made, flagged(Transform(made.numbers, is_known)))

    def _launch(self, particles: Particles, running: Array, made: Sites | None, room: int) -> None:
        in_lanes = len(running) >= _MANY and self.flow.loader.kind.ALL_HAVE_MODES
        (_advance_in_lanes if in_lanes else _advance)(self, particles, running, made, room)

    @func
    def run(self, particles: Particles, n: int, made: Sites | None, first: int, room: int) -> None:
        """Advance particle `n` until it stops, or has filled its `room` among those `made`."""
        flow, loader, answer = self.flow, self.flow.loader, i32(particles.status[n])
        p, (step, slopes) = particles.get(n), self._resumed(particles, n)
        held, sample, count = loader.nothing(), self._sample(p, step, slopes), i64(0)
        site = Site(particles.sites.cells[n], (i64(0), held.middle), sample.values[:3], held.middle)
        # A particle that goes on where it stopped will be found in its cell with no search.
        is_located = site.cell < 0 or answer != 0
        while p.status == 0 and count < room:
            if is_located:
                site = self._located(p, step, slopes, sample, held, site, answer)
                if flow.IS_PIECE and site.cell == UNKNOWN:
                    p = self._paused(particles, n, p, step, slopes, sample)
                    break
            if site.cell >= 0 and site.cell != held.cell:
                held = loader.load(site.cell)
            while True:
                is_inside, pc, position = loader.fit(held, sample.values[:3], sample.weight)
                if not ((is_inside or is_located) and p.status == 0 and count < room):
                    break
                if is_inside and (site.cell >= 0 or not is_located):
                    site = Site(held.cell, (i64(0), pc), position, site.velocity)
                site = site._replace(velocity=flow.velocity(held, site.place, sample.weight))
                is_located, steps = False, p.steps
                p, step, slopes = self._after(p, step, slopes, sample, held, site)
                if made is not None and p.steps > steps:
                    made.put(first + count, p, site)
                    count += 1
                sample = self._sample(p, step, slopes)
            is_located, answer = True, 0
        particles.put(n, p, site)

    @func
    def _sample(self, p: Particle, step: Step, slopes: Any) -> Sample:
        slope, fraction = self.method.toward(step.stage, slopes)
        shift, elapsed = step.dt * slope + p.residual, p.elapsed + step.dt * fraction
        values = p.values + shift if step.stage else p.values
        return Sample(values, shift - (values - p.values), elapsed, self.control.weight(elapsed))

    @func
    def _moved(self, p: Particle, step: Step, sample: Sample) -> Any:
        """How far a sample is from its particle, relative to a mesh that may move too."""
        shift, passed = (
            sample.values[:3] - p.values[:3],
            sample.weight - self.control.weight(p.elapsed),
        )
        return abs(shift).sum() + self.flow.travel * passed if step.stage else self.reach

    @func
    def _located(
        self,
        p: Particle,
        step: Step,
        slopes: Any,
        sample: Sample,
        held: HeldCell,
        site: Site,
        answer: int,
    ) -> Site:
        flow, position, moved = self.flow, sample.values[:3], self._moved(p, step, sample)
        hint = -1 if held.has_modes else max(site.cell, held.cell)
        if self.physics.LAYOUT is None or flow.tree is None:
            cell, place, there, distance = flow.locate(position, sample.weight, hint, moved)
            is_blocked = False
        else:
            own, carried = slopes[0][:3], self.control.sign(p.number) * site.velocity
            strays = step.stage > 0 and carried.dot(own) < own.dot(own) / 2
            cell, place, there, distance, is_blocked = locate_along(
                flow, held, site.position, position, sample.weight, hint, moved, strays
            )
        if flow.IS_PIECE:
            is_hairline = step.faults and 0 < held.crossings(position - p.values[:3]) < 2**-10
            cell = flow.verdict(cell, there, distance, moved, answer, is_hairline)
        cell = -1 if is_blocked else cell
        return Site(cell, place, there if cell >= 0 else site.position, site.velocity)

    @func
    def _after(
        self, p: Particle, step: Step, slopes: Any, sample: Sample, held: HeldCell, site: Site
    ) -> tuple[Particle, Step, Any]:
        """Go on with a step, now that its sample has a site."""
        flow, values, is_seed = self.flow, sample.values, p.steps < 0
        values[:3] = site.position if step.stage or is_seed else values[:3]
        inputs = flow.inputs(site.cell, site.place, sample.weight)
        values = self.physics.started(values, inputs) if is_seed else values
        slope = self._slope(p.number, values, sample, held, site.velocity, inputs, step.noise)
        fault = i32(0) if all(isfinite(slope)) else i32(StreamStatus.MET_NAN)
        if site.cell < 0:
            fault = StreamStatus.STARTED_OUTSIDE if is_seed else StreamStatus.LEFT_MESH
        # `stage` is the one whose slope this is. That is 0 at the end of a substep that counts.
        stage, is_over, is_stuck = step.stage, step.stage == 0, False
        if is_over:
            p = p._replace(values=values, status=step.ending if step.ending else fault)
            step = step._replace(has_moved=step.has_moved | is_seed)
        elif fault:
            step, stage = self._halved(step, self._moved(p, step, sample), fault), i32(-1)
        if stage == self.method.STAGES:
            p, step, counts = self._judged(p, step, values, slopes, slope, held)
            p = p._replace(residual=sample.residual if counts else p.residual)
            stage, is_over = i32(0 if counts else -1), not step.left > 0
            is_stuck = is_over and not step.has_moved
        step = step._replace(stage=step.stage + (stage > 0))
        if is_over:
            speed = length(slope[:3])
            p = p._replace(steps=p.steps + step.has_moved, fastest=max(p.fastest, speed))
            p = p._replace(status=i32(self.control.status(p, speed, is_stuck, flow.locator.margin)))
            step, slope = self._planned(p, step, sample, held, site.velocity, inputs, slope, speed)
        return p, step, [slope if stage == k else each for k, each in enumerate(slopes)]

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
    ) -> tuple[Step, Any]:
        """The next step and its first slope. Its time is chosen before its noise is drawn."""
        control, margin, noise = self.control, self.flow.locator.margin, step.noise
        if self.physics.LAYOUT is None:
            dt = control.plan(p, 1 / held.crossings(slope), 4 * margin / speed)
        else:
            rates: Any = lambda values, noise: self._slope(  # noqa: E731
                p.number, values, sample, held, velocity, inputs, noise
            )
            dt = control.plan(p, 1 / held.crossings(velocity), 4 * margin / length(velocity))
            # Noise is the weaker, the longer the step is.
            for _ in range(3):
                typical = rates(p.values, 0 * noise + 1 / sqrt(3 * dt))[:3]
                longest = control.plan(p, 1 / held.crossings(typical), 4 * margin / length(typical))
                dt = min(dt, longest)
            dt = min(dt, self.physics.longest_noise(rates, p.values, dt))
            noise = self.physics.noise(p.number, p.steps, dt)
            slope = rates(p.values, noise)
        if not control.IS_STEADY and p.elapsed + dt > p.elapsed:
            dt = p.elapsed + dt - p.elapsed  # The clock can show this time exactly.
        zero, first = i32(0), dt
        if self.flow.loader.kind.DIMENSION == 2 and self.flow.is_curved and p.steps == 0:
            # A seed on a fold has a slope in each cell. A nudge finds the cell that it enters.
            first = min(dt, _NUDGE * margin / speed)
        return Step(i32(1), zero, zero, zero, zero, first, dt, noise), slope

    @func
    def _halved(self, step: Step, moved: Any, fault: int) -> Step:
        """Half the substep, which closes in on a boundary, until the particle is at that."""
        # A surface takes back a position that is a margin beyond it, so shorter steps never fail.
        margins = 1 / 4 if self.flow.loader.kind.DIMENSION == 3 else 4
        is_there = not moved > margins * self.flow.locator.margin
        if not self.control.IS_STEADY and fault == StreamStatus.MET_NAN:
            is_there = not step.dt > self.control.resolution(step.dt)
        if is_there or step.faults >= _MAX_FAULTS:
            return step._replace(stage=i32(0), ending=fault)
        return step._replace(stage=i32(1), faults=step.faults + 1, dt=step.dt / 2)

    @func
    def _judged(
        self, p: Particle, step: Step, values: Any, slopes: Any, slope: Any, held: HeldCell
    ) -> tuple[Particle, Step, bool]:
        """Accept a substep that has come to its end, or try a shorter one."""
        control, margin, dt = self.control, self.flow.locator.margin, step.dt
        first, shift = slopes[0][:3], values[:3] - p.values[:3]
        error = dt * self.method.error(slopes, slope)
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
            return (
                p,
                step._replace(dt=dt, left=dt if self.physics.LAYOUT is None else step.left),
                False,
            )
        p = p._replace(values=values, elapsed=p.elapsed + dt, length=p.length + advance)
        left = 0 * dt if step.tries > _MAX_TRIES else step.left - dt
        has_moved = step.has_moved | (advance > 0 or not control.IS_STEADY)
        growth = math.inf if is_nudge else 2.0 if control.IS_STEADY else min(factor, 2.0)
        step = step._replace(has_moved=has_moved, dt=min(growth * dt, left), left=left)
        return p._replace(planned=dt * factor), step, True

    @func
    def _resumed(self, particles: Particles, n: int) -> tuple[Step, Any]:
        """The step that a particle broke off, if any, and the slopes of its stages so far."""
        size, stages = particles.sites.values.dtype.shape[0], self.method.STAGES
        pause = vec(_STEP_WIDTH + stages * size, particles.progress.dtype.scalar)(0)
        if particles.pauses is not None:
            pause, particles.pauses[n] = particles.pauses[n], 0
        stage, tries, has_moved, faults, ending = i32(pause[:5])
        step = Step(stage, tries, has_moved, faults, ending, pause[5], pause[6], pause[7:10])
        return step, [pause[_STEP_WIDTH:][k * size : (k + 1) * size] for k in range(stages)]

    @func
    def _paused(
        self, particles: Particles, n: int, p: Particle, step: Step, slopes: Any, sample: Sample
    ) -> Particle:
        particles.pauses[n] = [*step[:7], *step.noise, *numbers_in(slopes)]
        particles.wanted[n] = [*sample.values[:3], sample.weight, self._moved(p, step, sample)]
        return p._replace(status=i32(WAITING))


def pause_width(method: type[Method], num_values: int) -> int:
    """How many numbers a step and its slopes have."""
    return _STEP_WIDTH + method.STAGES * num_values


def _running(particles: Particles) -> Array:
    return flagged(Transform(particles.status, _is_running))


@func
def _is_running(status: int) -> bool:
    return status in (0, FOUND, NOT_FOUND)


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
