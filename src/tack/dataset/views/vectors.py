"""Vector algebra that holds at any scale."""

from __future__ import annotations

from typing import Any

from tack.lang.decorators import func
from tack.lang.intrinsics import require, shape_of
from tack.lang.tensors import vec3
from tack.lang.types import f32


@func
def rounding_of(scalar: Any) -> Any:
    """The gap between 1 and the next float of a type."""
    return 2.0**-23 if scalar is f32 else 2.0**-52


@func
def length(v: Any) -> Any:
    """Squaring an area could leave the range of f32 where the area itself does not."""
    largest = abs(v).max()
    return 0.0 if largest == 0 else largest * (v / largest).norm()


@func
def unit(v: Any) -> Any:
    """The direction of `v`, or NaN if it has none."""
    return (v / abs(v).max()).normalized()


@func
def across(direction: Any) -> Any:
    """Some unit vector at right angles to a unit vector."""
    x, y, z = direction
    return (vec3(-y, x, 0.0) if abs(z) < 0.7 else vec3(0.0, -z, y)).normalized()


@func
def frame(tangents: Any) -> tuple[Any, Any, Any]:
    """One to three tangents, and then unit normals, as three right-handed axes."""
    if len(tangents) == 3:
        return tangents  # type: ignore[no-any-return]
    if len(tangents) == 2:
        return tangents[0], tangents[1], unit(tangents[0].cross(tangents[1]))
    along = unit(tangents[0])
    return tangents[0], across(along), along.cross(across(along))


@func
def duals(axes: Any) -> tuple[Any, Any, Any]:
    """The gradients of the coordinates along three axes."""
    a, b, c = axes
    scale = 1 / a.dot(b.cross(c))
    return b.cross(c) * scale, c.cross(a) * scale, a.cross(b) * scale


@func
def outer(value: Any, direction: Any) -> Any:
    """A term of a gradient: a vector for a number, and a row for each component of a vector."""
    require(len(shape_of(value)) < 2, "a field of matrices has no gradient")
    return value.outer_product(direction) if len(shape_of(value)) else value * direction
