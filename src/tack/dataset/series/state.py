"""Reading the `physics` and the `state` that a user gives to particles."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Container, Mapping, Sequence
from typing import Any

import numpy as np

from tack import Array, array, vec, zeros
from tack.dataset.arguments.numbers import count_in
from tack.dataset.tracing.physics import Parameter, Physics, users_physics

_MOST_COMPONENTS = 64


class State:
    """What each parameter of a physics function stands for: an entry of the state, or a field.

    Attributes:
        texts: The fields that the function reads or that entries start from, in their order.
    """

    def __init__(
        self, function: Callable[..., Any] | None, given: Mapping[str, Any] | None
    ) -> None:
        if not isinstance(given, Mapping | None):
            raise TypeError(
                "state must be a dict from the names of the physics function's parameters to "
                f"their first values, not {type(given).__name__}"
            )
        self._function, self._given = function, dict(given or {})
        self._names = [] if function is None else _parameters_of(function, self._given)
        for name in self._given.keys() - self._names:
            raise ValueError(f"state has {name!r}, which is no parameter of a physics function")
        sources = {name: self._given.get(name, name) for name in self._names}
        self._read = [name for name, source in sources.items() if isinstance(source, str)]
        self.texts: list[str] = [sources[name] for name in self._read]

    def check_fields(self, fields: Container[str]) -> None:
        for name in self._names:
            if name not in self._given and name not in fields:
                raise ValueError(
                    f"physics has the parameter {name!r}, which is neither in state nor a field"
                )

    def at_seeds(
        self, seeds: Array, shapes: Sequence[tuple[int, ...]], random_seed: int
    ) -> tuple[Array, Physics, dict[str, int]]:
        """The particles' first values, their physics, and the size of each entry of the state.

        Args:
            shapes: The shape of a value of each of the `texts`.
        """
        if self._function is None:
            return seeds, Physics(), {}
        sizes, columns = {}, {}
        for name in filter(self._given.__contains__, self._names):
            if name in self._read:
                size = math.prod(shapes[self._read.index(name)])
            else:
                columns[name] = _as_rows(name, self._given[name], seeds)
                size = columns[name].shape[1]
            # The flow in a plane has three components too.
            sizes[name] = 3 if size == 2 and name in self._read else size
        if (total := sum(sizes.values())) > _MOST_COMPONENTS:
            raise ValueError(f"state has {total:,} components, and may have {_MOST_COMPONENTS}")
        scalar = seeds.dtype.scalar
        values = zeros((len(seeds), 3 + total), scalar, device=seeds.device)
        values[:, :3], start = seeds.view(scalar), 3
        for name, size in sizes.items():
            if name in columns:
                values[:, start : start + size] = columns[name]
            start += size
        parameters = [
            Parameter(sizes.get(name, 0), self._read.index(name) if name in self._read else -1)
            for name in self._names
        ]
        physics = users_physics(
            self._function, parameters, len(seeds), count_in("random_seed", random_seed, 0)
        )
        return values.view(vec(3 + total, scalar)), physics, sizes


def _parameters_of(function: Any, state: Container[str]) -> list[str]:
    """Those after the particle, but for the last ones if they keep their defaults."""
    if not callable(function):
        raise TypeError(f"physics must be a @tack.func, not {type(function).__name__}")
    parameters = [*inspect.signature(function).parameters.values()]
    if not parameters or any(each.kind is not each.POSITIONAL_OR_KEYWORD for each in parameters):
        raise TypeError("physics must take the particle, and then its state and fields by name")
    while parameters[-1].default is not inspect.Parameter.empty and parameters[1:]:
        if parameters[-1].name in state:
            break
        parameters.pop()
    return [each.name for each in parameters[1:]]


def _as_rows(name: str, given: Any, seeds: Array) -> Array:
    """A row for each seed. A tuple is one vector for all, even with as many seeds as components."""
    count = len(seeds)
    try:
        values = np.asarray(given, seeds.dtype.scalar.dtype)
    except (TypeError, ValueError):
        raise TypeError(f"the state {name!r} must be numbers, not {given!r}") from None
    is_each = values.shape[:1] == (count,) and not (
        isinstance(given, tuple) and values.ndim == 1 and count <= 4
    )
    if is_each and values.ndim <= 2:
        rows = values.reshape(count, math.prod(values.shape[1:]))
    elif values.ndim == 0 or (values.ndim == 1 and (isinstance(given, tuple) or len(values) <= 4)):
        rows = np.tile(values, (count, 1))
    else:
        rows = np.empty((count, 0))
    if not rows.shape[1]:
        raise ValueError(
            f"the state {name!r} must be one number, one vector as a tuple, or one of those for "
            f"each of the {count:,} seeds, but has the shape {values.shape}"
        )
    return array(rows, seeds.dtype.scalar, device=seeds.device)
