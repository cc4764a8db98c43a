"""Eigenvectors, singular values and polar factors of 2×2 and 3×3 matrices, by Jacobi's method.

A step turns the plane of the first two axes so that the leading 2×2 block becomes diagonal. For
3×3 the axes are then renamed in a cycle, so one step's code serves all three planes. The factors
are products of rotations, and so stay orthogonal for any input. They are kept transposed, because
rows are what a matrix is made of.
"""

from __future__ import annotations

import math
from typing import Any

from tack.lang.constants import constant
from tack.lang.decorators import func
from tack.lang.intrinsics import bitcast, require, select, type_of
from tack.lang.math import copysign, isfinite, sqrt
from tack.lang.tensors import identity
from tack.lang.types import u32, u64

_MAX_SWEEPS = constant(12)
"""Convergence is quadratic, and takes about four."""


@func
def sym_eig(m: Any) -> Any:
    require(2 <= m.shape[0] == m.shape[1] <= 3, "sym_eig needs a 2×2 or 3×3 matrix")
    a, scale = _normalized(m)
    a, v = 0.5 * (a + a.transpose()), type_of(a)(identity(len(m)))
    if len(m) == 2:
        a, v = _symmetric_step(a, v)
    else:
        for _sweep in range(_MAX_SWEEPS):
            if _is_diagonal(a):
                break
            for _plane in range(3):
                a, v = _symmetric_step(a, v)
                a, v = _cycled_axes(a), _cycled(v)
    values = [a[k, k] for k in range(len(m))]
    values, v, _ = _sorted(values, values, v, v)
    return values * scale, v.transpose()


@func
def svd(m: Any) -> Any:
    require(2 <= m.shape[0] == m.shape[1] <= 3, "svd needs a 2×2 or 3×3 matrix")
    a, scale = _normalized(m)
    u = v = type_of(a)(identity(len(m)))
    if len(m) == 2:
        a, u, v = _two_sided_step(a, u, v)
    else:
        for _sweep in range(_MAX_SWEEPS):
            if _is_diagonal(a):
                break
            for _plane in range(3):
                a, u, v = _two_sided_step(a, u, v)
                a, u, v = _cycled_axes(a), _cycled(u), _cycled(v)
    values: Any = [a[k, k] for k in range(len(m))]
    values, u, v = _sorted(-abs(values), values, u, v)
    # U stays a rotation if its columns change sign in pairs, so the last value takes the odd one.
    signs = copysign(1, values)
    signs[-1] = signs[0] if len(m) == 2 else signs[0] * signs[1]
    values = values * signs * scale
    for k, sign in enumerate(signs):
        u[k] *= sign
    s = [[values[i] if i == j else 0 for j in range(len(m))] for i in range(len(m))]
    return u.transpose(), s, v.transpose()


@func
def polar(m: Any) -> Any:
    require(2 <= m.shape[0] == m.shape[1] <= 3, "polar needs a 2×2 or 3×3 matrix")
    a, scale = _normalized(m)
    if len(m) == 2:
        rotation = _turned(identity(2), _polar_turn(a)).transpose()
    else:
        u, _, v = svd(a)
        rotation = u @ v.transpose()
    stretch = rotation.transpose() @ a
    return rotation, 0.5 * (stretch + stretch.transpose()) * scale


# Steps. A turn is the cosine and sine of an angle.


@func
def _symmetric_step(a: Any, v: Any) -> Any:
    turn = _jacobi_turn(a)
    a = _turned(_turned(a, turn).transpose(), turn)
    a[0, 1] = 0
    symmetric = [[a[min(i, j), max(i, j)] for j in range(len(a))] for i in range(len(a))]
    return symmetric, _turned(v, turn)


@func
def _two_sided_step(a: Any, u: Any, v: Any) -> Any:
    """One turn makes the block symmetric, and a second, on both sides, makes it diagonal."""
    first = _polar_turn(a)
    right = _jacobi_turn(_turned(a, first))
    left = [first[0] * right[0] - first[1] * right[1], first[0] * right[1] + first[1] * right[0]]
    a = _turned(_turned(a, left).transpose(), right).transpose()
    a[0, 1] = a[1, 0] = 0
    return a, _turned(u, left), _turned(v, right)


@func
def _polar_turn(a: Any) -> Any:
    """The turn of the rows that makes the leading block symmetric, with the greatest trace."""
    return _turn_towards(a[0, 0] + a[1, 1], a[1, 0] - a[0, 1])


@func
def _jacobi_turn(a: Any) -> Any:
    """The smaller of the turns of rows and columns that make a symmetric block diagonal."""
    gap, coupling = a[0, 0] - a[1, 1], a[0, 1] + a[1, 0]
    radius = sqrt(gap * gap + coupling * coupling)
    return _turn_towards(abs(gap) + radius, select(gap < 0, -coupling, coupling))


@func
def _turn_towards(x: Any, y: Any) -> Any:
    """The direction of (x, y). A vector too short to square safely gives no turn."""
    length = sqrt(x * x + y * y)
    return select(length > _epsilon(x) ** 2, [x / length, y / length], [1, 0])


@func
def _turned(rows: Any, turn: Any) -> Any:
    cosine, sine = turn
    rows[0], rows[1] = cosine * rows[0] + sine * rows[1], cosine * rows[1] - sine * rows[0]
    return rows


@func
def _cycled(rows: Any) -> Any:
    return [rows[1], rows[2], rows[0]]


@func
def _cycled_axes(a: Any) -> Any:
    return _cycled([_cycled(row) for row in a])


@func
def _is_diagonal(a: Any) -> Any:
    coupling = max(abs(a[k, k - shift]) for k in range(3) for shift in (1, 2))
    return not coupling > _epsilon(a) / 2


# Before and after


@func
def _epsilon(x: Any) -> float:
    return 2.0**-24 if type_of(x).bits == 32 else 2.0**-53


@func
def _normalized(m: Any) -> Any:
    """Floats near 1, and the power of two that gives `m` back, or NaN if `m` is not finite."""
    real = type_of(float(m))
    a = real(m)
    if real.bits == 32:
        word, exponent, limit = u32, 0x7F80_0000, 2.0**126
    else:
        word, exponent, limit = u64, 0x7FF0_0000_0000_0000, 2.0**1022
    largest = min(max(abs(a).max(), 1 / limit), limit)
    scale = bitcast(bitcast(largest, word) & exponent, real)
    a *= 1 / scale
    return a, select(isfinite(a.sum()), scale, math.nan)


@func
def _sorted(keys: Any, values: Any, u: Any, v: Any) -> Any:
    """Values and rows by rising key. Each exchange is a quarter turn, so rotations stay so."""
    for k in (0,) if len(keys) == 2 else (0, 1, 0):
        exchange = keys[k] > keys[k + 1]
        keys, values = _exchanged_if(exchange, keys, k, 1), _exchanged_if(exchange, values, k, 1)
        u, v = _exchanged_if(exchange, u, k, -1), _exchanged_if(exchange, v, k, -1)
    return values, u, v


@func
def _exchanged_if(condition: Any, items: Any, k: int, sign: int) -> Any:
    first, second = items[k], items[k + 1]
    items[k], items[k + 1] = (
        select(condition, second, first),
        select(condition, sign * first, second),
    )
    return items
