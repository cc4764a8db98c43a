"""Names such as `disp_x` and `stress_xy`, which stand for a component of another field."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Callable

from tack import Array
from tack.arrays import Strided
from tack.arrays.computed import AnyArray
from tack.dataset.fields.field import Field

VELOCITY = "velocity"
FLUENT_AXES = ("SV_U", "SV_V", "SV_W")
"""Fluent's names for the components of `VELOCITY`. Both take the same endings, such as a phase."""

_BY_ROWS = [row + column for row in "xyz" for column in "xyz"]
_SYMMETRIC = {"xx": 0, "yy": 1, "zz": 2, "xy": 3, "yz": 4, "xz": 5, "yx": 3, "zy": 4, "zx": 5}
_PLACES: dict[tuple[int, ...], dict[str, int]] = {
    (2,): {"x": 0, "y": 1},
    (3,): {"x": 0, "y": 1, "z": 2},
    (6,): _SYMMETRIC,
    **{shape: {axes: k for k, axes in enumerate(_BY_ROWS)} for shape in ((9,), (3, 3))},
}


def places_in(shape: tuple[int, ...]) -> dict[str, int]:
    """A value's components by their names, such as "xy", and by their indices, such as "0,1"."""
    indices = enumerate(itertools.product(*map(range, shape))) if shape else ()
    plane = {axes: k for axes, k in _SYMMETRIC.items() if k < 4 and shape == (4,)}
    return _PLACES.get(shape, plane) | {",".join(map(str, index)): k for k, index in indices}


def component_named(
    name: object, shape_of: Callable[[str], tuple[int, ...] | None]
) -> tuple[str, int] | None:
    """The field that a name is a component of, and which.

    Args:
        shape_of: Gives the shape of a field's elements, or None if there is no such field.
    """
    if not isinstance(name, str):
        return None
    for axis, stem in enumerate(FLUENT_AXES):
        if name.startswith(stem) and shape_of(owner := VELOCITY + name[len(stem) :]) == (3,):
            return owner, axis
    if not re.search("[xyzXYZ]$", name):
        return None
    for length in (1, 2):
        stem, axes = name[:-length], name[-length:].lower()
        for owner in (stem, stem.removesuffix("_")):
            if (place := _PLACES.get(shape_of(owner) or (), {}).get(axes)) is not None:
                return owner, place
    return None


def component_names(shape: tuple[int, ...]) -> list[str]:
    """What follows a field's name for each component, by rows: its axes, or else its number."""
    places = _PLACES.get(shape, {})
    return [*places][: math.prod(shape)] or [*map(str, range(math.prod(shape)))]


def component_of(field: Field, place: int) -> Field:
    """A copy of one component, which is counted by rows."""
    type = field.values.dtype

    def taken(values: AnyArray) -> Array:
        numbers = values.materialized().flattened()
        return Strided(numbers, type.size, start=min(place, len(numbers)), size=len(values)).copy()

    return field.transformed(taken)
