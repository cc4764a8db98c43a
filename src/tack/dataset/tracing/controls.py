"""How long a particle's steps are, and when it stops: in a steady flow, and in an unsteady one."""

from __future__ import annotations

import math
from typing import Any, ClassVar, NamedTuple

from tack import device_class, func
from tack.dataset.tracing.particles import Particle
from tack.dataset.tracing.status import StreamStatus
from tack.dataset.views.vectors import rounding_of
from tack.lang.intrinsics import type_of
from tack.math import ceil, sqrt


class Outcome(NamedTuple):
    """What a step that stayed in the mesh came to.

    Attributes:
        error: The position's, in cells. An error of rounding counts as none.
        state_error: The error of the user's state, relative to that state.
        change: How much the velocity changed, relative to itself.
        crossed: How many cells like the last one the step spans.
    """

    error: Any
    state_error: Any
    change: Any
    crossed: Any


@device_class
class Control:
    """What a user asked of each particle.

    Attributes:
        step_size: The time of a step, or 0 to follow the cells.
        tolerance: The error of a step in cells, or infinity if steps do not adapt to errors.
    """

    IS_STEADY: ClassVar[bool]
    step_size: float
    steps: int
    tolerance: float

    @func
    def sign(self, number: int) -> Any:
        """1 for a particle that runs forward in time, and otherwise -1."""
        raise NotImplementedError

    @func
    def time(self, number: int, elapsed: Any, scalar: Any) -> Any:
        raise NotImplementedError

    @func
    def weight(self, elapsed: Any) -> Any:
        """How far a moment is from the flow's first step to its second."""
        raise NotImplementedError

    @func
    def plan(self, p: Particle, crossing: Any, least: Any) -> Any:
        """The time of the next step, given the time to cross a cell, and the least that moves."""
        raise NotImplementedError

    @func
    def factor(self, outcome: Outcome) -> Any:
        """How much longer a step could have been. Under 0.9, it is tried again."""
        raise NotImplementedError

    @func
    def room(self, p: Particle) -> Any:
        """How much further a particle may go."""
        return type_of(p.length)(math.inf)

    @func
    def status(self, p: Particle, speed: Any, is_stuck: Any, margin: Any) -> Any:
        """A particle's status after a step, given the one that the flow has left it with."""
        raise NotImplementedError


class Steady(Control):
    """For streamlines. Particle `n` starts at seed `n % seeds`, toward `signs[n // seeds]`."""

    IS_STEADY = True

    def __init__(
        self,
        signs: tuple[int, ...],
        num_seeds: int,
        step_size: float,
        steps: int,
        max_length: float,
        tolerance: float,
    ) -> None:
        self.first_sign, self.num_seeds = float(signs[0]), num_seeds
        self.step_size, self.steps = step_size, steps
        self.max_length, self.tolerance = max_length, tolerance

    @func
    def sign(self, number: int) -> Any:
        return self.first_sign if number < self.num_seeds else -self.first_sign

    @func
    def time(self, number: int, elapsed: Any, scalar: Any) -> Any:
        return 0 + self.sign(number) * scalar(elapsed)

    @func
    def weight(self, elapsed: Any) -> Any:
        return type_of(elapsed)(0)

    @func
    def plan(self, p: Particle, crossing: Any, least: Any) -> Any:
        """A sliver or a kink must not make a step too short to move."""
        crossing, planned = max(crossing, 4 * least), max(p.planned, least)
        if self.tolerance < math.inf and p.planned:
            return min(planned, 4 * crossing)
        if self.step_size:
            return self.step_size
        return min(crossing / 2, planned if p.planned else math.inf)

    @func
    def factor(self, outcome: Outcome) -> Any:
        if self.tolerance < math.inf:
            return _factor_for(outcome.error / self.tolerance)
        return 0.5 if outcome.change > 0.25 and not self.step_size else 2.0

    @func
    def room(self, p: Particle) -> Any:
        return self.max_length - p.length

    @func
    def status(self, p: Particle, speed: Any, is_stuck: Any, margin: Any) -> Any:
        status, rounding = p.status, 8 * rounding_of(type_of(speed))
        if status == 0 and (is_stuck or speed <= rounding * p.fastest):
            status = StreamStatus.STALLED
        if p.steps and p.length >= self.max_length * (1 - rounding) - margin:
            status = StreamStatus.OUT_OF_LENGTH
        return StreamStatus.OUT_OF_STEPS if status == 0 and p.steps >= self.steps else status


class Unsteady(Control):
    """For pathlines, through one interval in which the flow is linear in time.

    No step crosses an interval's end, where the flow has a kink that would spoil a method's order.

    Args:
        times: When the interval starts and ends. It may run backward.
        weights: How far those times are from the flow's first step to its second.
        state_tolerance: The error of a step in the user's state, relative to that state.
    """

    IS_STEADY = False

    def __init__(
        self,
        times: tuple[float, float],
        weights: tuple[float, float],
        step_size: float,
        steps: int,
        tolerance: float,
        state_tolerance: float,
    ) -> None:
        (self.start, self.end), self.first_weight = times, weights[0]
        self.duration, self.direction = (
            abs(self.end - self.start),
            math.copysign(1, self.end - self.start),
        )
        self.weight_rate = (weights[1] - weights[0]) / (self.duration or 1)
        self.step_size, self.steps = step_size, steps
        self.tolerance, self.state_tolerance = tolerance, state_tolerance

    @func
    def sign(self, number: int) -> Any:
        return self.direction

    @func
    def time(self, number: int, elapsed: Any, scalar: Any) -> Any:
        is_end = self._is_over(elapsed)
        return scalar(self.end) if is_end else self.start + self.direction * scalar(elapsed)

    @func
    def weight(self, elapsed: Any) -> Any:
        return min(self.first_weight + self.weight_rate * elapsed, 1.0)

    @func
    def plan(self, p: Particle, crossing: Any, least: Any) -> Any:
        """Equal steps fill the rest of the interval, so that the last is no sliver."""
        rest, crossing = self.duration - p.elapsed, max(crossing, 4 * least)
        longest = self.step_size if self.step_size else crossing / 2
        if p.planned and (self.tolerance < math.inf or p.planned < longest):
            longest = min(p.planned, 4 * crossing if self.step_size else longest)
        return rest / max(ceil(rest / longest - 2**-7), 1.0)

    @func
    def factor(self, outcome: Outcome) -> Any:
        excess = max(outcome.error / self.tolerance, outcome.state_error / self.state_tolerance)
        # A flow may start within a step, or carry a particle into far smaller cells.
        return min(_factor_for(excess), math.inf if self.step_size else 2 / outcome.crossed)

    @func
    def status(self, p: Particle, speed: Any, is_stuck: Any, margin: Any) -> Any:
        if p.status == 0 and self._is_over(p.elapsed):
            return StreamStatus.OUT_OF_TIME
        return StreamStatus.OUT_OF_STEPS if p.status == 0 and p.steps >= self.steps else p.status

    @func
    def resolution(self, like: Any) -> Any:
        """The least time that can be told within the interval."""
        return 4 * rounding_of(type_of(like)) * self.duration

    @func
    def _is_over(self, elapsed: Any) -> Any:
        return self.duration - elapsed <= self.resolution(elapsed)


@func
def _factor_for(excess: Any) -> Any:
    """For an error that is so many times the tolerance, and grows with a step's fourth power."""
    return min(max(0.9 / sqrt(sqrt(excess)), 0.2), 4.0)
