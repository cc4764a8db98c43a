"""The methods of vectors and matrices. `tack.lang.tensors` documents them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tack.lang.decorators import func
from tack.lang.intrinsics import require, shape_of
from tack.lang.math import sqrt
from tack.lang.prelude.decompositions import polar, svd, sym_eig
from tack.lang.prelude.inverses import determinant, inverse


@func
def components(t: Any) -> Any:
    return t if len(t.shape) == 1 else [component for row in t for component in row]


@func
def total(t: Any) -> Any:
    return sum(components(t))


@func
def lowest(t: Any) -> Any:
    return min(components(t))


@func
def highest(t: Any) -> Any:
    return max(components(t))


@func
def norm_sqr(t: Any) -> Any:
    return components(t) @ components(t)


@func
def norm(t: Any, eps: Any = None) -> Any:
    return sqrt(norm_sqr(t) if eps is None else norm_sqr(t) + eps)


@func
def normalized(v: Any, eps: Any = None) -> Any:
    return v / (norm(v) if eps is None else norm(v) + eps)


@func
def cast(t: Any, dtype: Any) -> Any:
    return dtype(t)


@func
def dot(v: Any, other: Any) -> Any:
    require(shape_of(v) == shape_of(other), "dot needs two vectors of one size")
    return v @ other


@func
def cross(v: Any, other: Any) -> Any:
    require(
        shape_of(v) == shape_of(other) and 2 <= len(v) <= 3,
        "cross needs two vectors of 2 components, or two of 3",
    )
    if len(v) == 2:
        return v[0] * other[1] - v[1] * other[0]
    return [v[k - 2] * other[k - 1] - v[k - 1] * other[k - 2] for k in range(3)]


@func
def outer_product(v: Any, other: Any) -> Any:
    require(len(shape_of(other)) == 1, "outer_product needs two vectors")
    return [[a * b for b in other] for a in v]


@func
def transpose(m: Any) -> Any:
    return [[row[j] for row in m] for j in range(m.shape[1])]


@func
def trace(m: Any) -> Any:
    require(m.shape[0] == m.shape[1], "trace needs a square matrix")
    return sum(m[k, k] for k in range(len(m)))


_COMMON = {"sum": total, "min": lowest, "max": highest, "norm": norm, "norm_sqr": norm_sqr}

VECTOR_METHODS: dict[str, Callable[..., Any]] = {
    **_COMMON,
    "cast": cast,
    "normalized": normalized,
    "dot": dot,
    "cross": cross,
    "outer_product": outer_product,
}
MATRIX_METHODS: dict[str, Callable[..., Any]] = {
    **_COMMON,
    "cast": cast,
    "transpose": transpose,
    "trace": trace,
    "determinant": determinant,
    "inverse": inverse,
    "svd": svd,
    "polar": polar,
    "sym_eig": sym_eig,
}
