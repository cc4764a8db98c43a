"""Vector algebra that holds at any scale.

No product here has more than two lengths, so it is in range wherever an area is.
"""

from __future__ import annotations

from typing import Any

from tack import bitcast, func, select, vec3
from tack.lang.intrinsics import require, shape_of, type_of
from tack.lang.types import f32, f64, i32, i64, u64


@func
def rounding_of(scalar: Any) -> Any:
    """The gap between 1 and the next float of a type."""
    return 2.0**-23 if scalar is f32 else 2.0**-52


@func
def inverse_power(size: Any) -> Any:
    """One over the power of two at or under `size`. Scaling by it rounds nothing."""
    if type_of(size) is f32:
        return bitcast(0x7F00_0000 - (bitcast(size, i32) & 0x7F80_0000), f32)
    return bitcast((0x7FE << 52) - (bitcast(size, i64) & 0x7FF << 52), f64)


@func
def difference(a: Any, b: Any, as_float: Any = float) -> Any:
    """`a - b` as floats. Wide integers are subtracted first, since a float may round them."""
    scalar = type_of(a).scalar
    if scalar.is_float or scalar.bits < 32:
        return as_float(a) - as_float(b)
    if scalar.bits == 32:
        return as_float(i64(a) - i64(b))
    size = as_float(u64(max(a, b)) - u64(min(a, b)))
    return select(a < b, -size, size)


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
def near_unit(v: Any) -> Any:
    """`v` scaled to a length near 1, which takes one length out of a product and keeps its sign."""
    return v * inverse_power(abs(v).sum())


@func
def duals(axes: Any) -> tuple[Any, Any, Any]:
    """The gradients of the coordinates along three axes."""
    a, b, c = axes
    shrink = inverse_power(abs(c).sum())
    c *= shrink
    scale = 1 / a.dot(b.cross(c))
    return b.cross(c) * scale, c.cross(a) * scale, a.cross(b) * scale * shrink


@func
def outer(value: Any, direction: Any) -> Any:
    """A term of a gradient: a vector for a number, and a row for each component of a vector."""
    require(len(shape_of(value)) < 2, "a field of matrices has no gradient")
    return value.outer_product(direction) if len(shape_of(value)) else value * direction


@func
def handedness(axes: Any) -> int:
    """1 if three axes are right-handed, -1 if left-handed, and 0 if flat but for rounding."""
    a, b, c = (axis * (1 / abs(axis).max()) for axis in axes)
    volume = a.cross(b).dot(c)
    return int(volume > 1e-5) - int(volume < -1e-5)
