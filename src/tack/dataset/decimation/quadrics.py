"""Garland and Heckbert's quadrics: sums of squared distances to planes.

A quadric is ten numbers: A as XX YY ZZ XY YZ XZ, then b, then c. Its error at `d` is
`d·A·d + 2 b·d + c`, where `d` is measured from the point that holds it, so that f32 is enough.
"""

from __future__ import annotations

from typing import Any

from tack import constant, func, vec3

_DAMPING = constant(2e-5)
"""The share of A's trace that holds a point in the directions in which the planes leave it free."""


@func
def of_plane(normal: Any, weight: Any) -> Any:
    """The quadric of a plane through the point that holds it."""
    x, y, z = normal
    return weight * [x * x, y * y, z * z, x * y, y * z, x * z, 0.0, 0.0, 0.0, 0.0]


@func
def weight_of(q: Any) -> Any:
    return q[0] + q[1] + q[2]


@func
def half_gradient(q: Any, d: Any) -> Any:
    return vec3(
        q[0] * d.x + q[3] * d.y + q[5] * d.z + q[6],
        q[3] * d.x + q[1] * d.y + q[4] * d.z + q[7],
        q[5] * d.x + q[4] * d.y + q[2] * d.z + q[8],
    )


@func
def error_at(q: Any, d: Any) -> Any:
    return d.dot(half_gradient(q, d) + vec3(q[6], q[7], q[8])) + q[9]


@func
def shifted(q: Any, d: Any) -> Any:
    """The same quadric, as the point at `d` holds it."""
    b = half_gradient(q, d)
    return [q[0], q[1], q[2], q[3], q[4], q[5], b.x, b.y, b.z, error_at(q, d)]


@func
def solve(q: Any, right: Any) -> Any:
    """The damped A's inverse times a vector, by LDLᵀ. Cramer's rule would lose f32's digits."""
    damping = _DAMPING * weight_of(q) + 1e-30
    first = 1 / (q[0] + damping)
    yx, zx = q[3] * first, q[5] * first
    second, coupling = 1 / (q[1] + damping - yx * q[3]), q[4] - yx * q[5]
    zy, rest = coupling * second, right.y - yx * right.x
    z = (right.z - zx * right.x - zy * rest) / (q[2] + damping - zx * q[5] - zy * coupling)
    y = rest * second - zy * z
    return vec3(right.x * first - yx * y - zx * z, y, z)


@func
def minimum(q: Any) -> Any:
    """Where the error is least. A second step takes out the damping's pull on a corner."""
    d = -solve(q, vec3(q[6], q[7], q[8]))
    return d - solve(q, half_gradient(q, d))
