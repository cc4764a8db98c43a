"""What moves a particle: the flow alone, or a user's function with a state of its own."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from tack import constant, device_class, func, random, select
from tack.arrays.reductions import numbers_in
from tack.dataset.arguments.fields import in_space
from tack.dataset.shapes.tables import with_tables
from tack.lang.intrinsics import require, shape_of, type_of
from tack.lang.types import u64
from tack.math import sqrt

_MEMORY = constant(1 / 16)
"""This much of a relaxation time makes a variance 3% too small."""


class Particle(NamedTuple):
    """What the `physics` function of `pathlines` is told of a particle, as its first argument.

    Attributes:
        position: Three components.
        time: The time of the series.
        flow: The velocity of the flow at that position and time, with three components.
        noise: White noise in three components, which is constant within a step. A velocity of
            `sqrt(2 * D) * noise` is diffusion with the coefficient `D`.
        seed: The index of the particle's seed.
    """

    position: Any
    time: Any
    flow: Any
    noise: Any
    seed: Any


class Parameter(NamedTuple):
    """One of a physics function's parameters after the first.

    Attributes:
        size: For an entry of the state, its number of components. For a field, 0.
        input: The field that it is or starts from, among the flow's inputs, or -1.
    """

    size: int
    input: int


@device_class
class Physics:
    """The rates of a particle's values. This base has none but a position that follows the flow.

    Attributes:
        LAYOUT: For each `Parameter`, its start and stop among the values, and its input.
    """

    LAYOUT: ClassVar[Any] = None

    @func
    def started(self, values: Any, inputs: Any) -> Any:
        """A particle's values at its seed."""
        return values

    @func
    def rates(self, values: Any, time: Any, flow: Any, inputs: Any, noise: Any, number: int) -> Any:
        return flow

    @func
    def state_error(self, error: Any, before: Any, after: Any) -> Any:
        """The greatest error of an entry of the state, relative to that entry."""
        return 0.0


class _UsersPhysics(Physics):
    def __init__(self, function: Callable[..., Any], num_seeds: int, stream: int) -> None:
        self.function, self.num_seeds, self.stream = function, num_seeds, stream

    @func
    def started(self, values: Any, inputs: Any) -> Any:
        for start, stop, input in self.LAYOUT:
            if stop > start and input >= 0:
                for k, number in enumerate(numbers_in(inputs[input])):
                    values[start + k] = number
        return values

    @func
    def rates(self, values: Any, time: Any, flow: Any, inputs: Any, noise: Any, number: int) -> Any:
        particle = Particle(values[:3], time, flow, noise, number % self.num_seeds)
        arguments = tuple(_argument(values, inputs, *each) for each in self.LAYOUT)
        given = self.function(particle, *arguments)
        state = tuple((start, stop) for start, stop, _ in self.LAYOUT if stop > start)
        rates = given if len(state) else (given,)
        require(
            len(rates) == 1 + len(state) and shape_of(rates[0]) == (3,),
            "physics must return the particle's velocity in three components, and then the rate "
            "of change of each parameter that is in the state",
        )
        out = 0 * values
        for (start, stop), rate in zip(((0, 3), *state), rates, strict=True):
            require(
                shape_of(rate) == () or shape_of(rate) == (stop - start,),
                "physics must return rates that have the components of their state. A vector "
                "starts from a tuple, such as (0, 0, 0)",
            )
            out[start:stop] += rate
        return type_of(values).scalar(out)

    @func
    def state_error(self, error: Any, before: Any, after: Any) -> Any:
        size, greatest = max(abs(before), abs(after)), 0 * error[0]
        for start, stop, _ in self.LAYOUT:
            if stop > start:
                greatest = max(greatest, abs(error[start:stop]).max() / size[start:stop].max())
        return greatest

    @func
    def longest_noise(self, rates: Any, values: Any, time: Any) -> Any:
        """How long noise may stay constant: far less than the state takes to forget a kick."""
        if len(values) == 3:
            return time
        quiet = rates(values, 0 * values[:3])
        kick = time * (rates(values, 0 * values[:3] + 1 / sqrt(time)) - quiet)
        kick[:3] = 0 * kick[:3]
        if not abs(kick).max() > 0:
            return time
        response = rates(values + kick, 0 * values[:3]) - quiet
        shares = select(kick == 0, 0, abs(response / kick))
        return min(time, _MEMORY / shares.max())

    @func
    def noise(self, number: int, steps: int, time: Any) -> Any:
        """The noise of a step that takes some `time`. It does not depend on who computes it."""
        state = random.seed(number, u64(self.stream) + u64(steps))
        x, state = random.normal(state)
        y, state = random.normal(state)
        z, state = random.normal(state)
        return type_of(time)([x, y, z]) / sqrt(time)


@func
def _argument(values: Any, inputs: Any, start: int, stop: int, input: int) -> Any:
    if stop == start:
        given = inputs[input]
        return in_space(given) if shape_of(given) == (2,) else given
    return values[start] if stop == start + 1 else values[start:stop]


def users_physics(
    function: Callable[..., Any], parameters: Sequence[Parameter], num_seeds: int, random_seed: int
) -> Physics:
    stream = int(np.random.SeedSequence(random_seed).generate_state(1, np.uint64)[0]) >> 1
    return _laid_out(tuple(parameters))(function, max(num_seeds, 1), stream)


@functools.cache
def _laid_out(parameters: tuple[Parameter, ...]) -> type[_UsersPhysics]:
    starts = itertools.accumulate((each.size for each in parameters), initial=3)
    layout = [
        (start, start + each.size, each.input)
        for start, each in zip(starts, parameters, strict=False)
    ]
    return with_tables(_UsersPhysics, str(layout), LAYOUT=layout)
