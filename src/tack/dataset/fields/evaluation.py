"""Evaluating a function of position wherever a space's values sit."""

from __future__ import annotations

from typing import Any

from tack import Array, empty, kernel, ndindex, vec3
from tack.arrays import CartesianProduct, Transform, UniformCoordinates
from tack.dataset.fields.field import Field
from tack.dataset.fields.spaces import Space


def evaluate_function(function: Any, space: Space) -> Field:
    """The field of a `@tack.func` of position, or of an implicit function."""
    function, positions = getattr(function, "value", function), space.device_positions()
    values = Transform(positions, function)
    if not isinstance(positions, UniformCoordinates | CartesianProduct):
        return Field(space, values.copy())
    out = empty(positions.dims[::-1], values.dtype, device=values.device)
    _over_grid(positions, function, out)
    return Field(space, out.reshape(-1))


@kernel
def _over_grid(positions: Any, function: Any, out: Array) -> None:
    for k, j, i in ndindex(*out.shape):
        out[k, j, i] = function(positions.at(vec3(i, j, k)))
