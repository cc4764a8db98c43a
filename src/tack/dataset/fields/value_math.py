"""What vectors and tensors give, value by value, in the type that they come in."""

from __future__ import annotations

from typing import Any

from tack import func
from tack.arrays.reductions import numbers_in
from tack.dataset.views.vectors import length
from tack.lang.intrinsics import shape_of, type_of
from tack.math import isfinite, isnan, sqrt


@func
def joined(*values: Any) -> Any:
    """All the components of some numbers, vectors and matrices, as one vector."""
    numbers = tuple(number for value in values for number in numbers_in(value))
    return [numbers[k] for k in range(len(numbers))]


@func
def from_rows(*rows: Any) -> Any:
    return [rows[i] for i in range(len(rows))]


@func
def as_matrix(value: Any) -> Any:
    """A tensor as 3×3. A smaller matrix is padded with zeros.

    Nine components go by rows, six are XX, YY, ZZ, XY, YZ and XZ, and four are the first of those.
    """
    t, shape = joined(value), shape_of(value)
    if len(shape) == 2:
        return [
            [value[i, j] if i < shape[0] and j < shape[1] else 0 for j in range(3)]
            for i in range(3)
        ]
    if len(t) == 4:
        return [[t[0], t[3], 0], [t[3], t[1], 0], [0, 0, t[2]]]
    if len(t) == 6:
        return [[t[0], t[3], t[5]], [t[3], t[1], t[4]], [t[5], t[4], t[2]]]
    return [[t[3 * i + j] for j in range(3)] for i in range(3)]


@func
def magnitude(value: Any) -> Any:
    """Six components are a symmetric tensor, so the last three count twice."""
    return _norm(joined(as_matrix(value) if shape_of(value) == (6,) else value))


@func
def _norm(vector: Any) -> Any:
    return length(vector) if all(isfinite(vector)) else abs(vector).sum()


@func
def normalized(vector: Any) -> Any:
    """A vector of no length, as a flow has on a wall, stays as it is."""
    size = _norm(vector)
    return vector if size == 0 else vector / size


@func
def dot(a: Any, b: Any) -> Any:
    return sum(a[k] * b[k] for k in range(min(len(a), len(b))))


@func
def cross(a: Any, b: Any) -> Any:
    return _in_space(a).cross(_in_space(b))


@func
def _in_space(vector: Any) -> Any:
    return [vector[k] if k < len(vector) else 0 for k in range(3)]


@func
def product(tensor: Any, other: Any) -> Any:
    """A tensor times a vector or a tensor, or a vector times a tensor."""
    return _as_factor(tensor) @ _as_factor(other)


@func
def _as_factor(value: Any) -> Any:
    return _in_space(value) if shape_of(value) in ((2,), (3,)) else as_matrix(value)


@func
def transpose(tensor: Any) -> Any:
    return as_matrix(tensor).transpose()


@func
def trace(tensor: Any) -> Any:
    return as_matrix(tensor).trace()


@func
def determinant(tensor: Any) -> Any:
    return (tensor if shape_of(tensor) == (2, 2) else as_matrix(tensor)).determinant()


@func
def symmetric_part(tensor: Any) -> Any:
    return as_matrix(tensor) / 2 + transpose(tensor) / 2


@func
def deviator(tensor: Any) -> Any:
    matrix, mean = as_matrix(tensor), trace(tensor) / 3
    return [[matrix[i, j] - (mean if i == j else 0) for j in range(3)] for i in range(3)]


@func
def von_mises(tensor: Any) -> Any:
    """Differences come first, so that a high pressure does not round the shear away."""
    s: Any = symmetric_part(tensor)
    normal: Any = [s[0, 0] - s[1, 1], s[1, 1] - s[2, 2], s[2, 2] - s[0, 0]]
    shear: Any = [s[0, 1], s[1, 2], s[0, 2]]
    return _norm(joined(sqrt(type_of(s)(0.5)) * normal, sqrt(type_of(s)(3)) * shear))


@func
def principal(tensor: Any) -> Any:
    """The eigenvalues of the symmetric part, the greatest first."""
    s = symmetric_part(tensor)
    values = s.sym_eig()[0] + 0 * s.sum()
    return [values[2], values[1], values[0]]


@func
def curl(gradient: Any) -> Any:
    g = as_matrix(gradient)
    return [g[2, 1] - g[1, 2], g[0, 2] - g[2, 0], g[1, 0] - g[0, 1]]


@func
def q_criterion(gradient: Any) -> Any:
    g = as_matrix(gradient)
    return -(g @ g).trace() / 2


@func
def lambda2(gradient: Any) -> Any:
    """Jeong and Hussain's middle eigenvalue of S² + Ω², which is the symmetric part of ∇u ∇u."""
    g = as_matrix(gradient)
    return principal(g @ g)[1]


@func
def least(a: Any, b: Any) -> Any:
    """NaN stays, as in arithmetic, where `min` would give the other number."""
    return a if a < b or is_nan(a) else b


@func
def greatest(a: Any, b: Any) -> Any:
    return a if a > b or is_nan(a) else b


@func
def is_nan(number: Any) -> Any:
    return type_of(number).is_float and isnan(number)


@func
def clamped(number: Any, low: Any, high: Any) -> Any:
    return least(greatest(number, low), high)
