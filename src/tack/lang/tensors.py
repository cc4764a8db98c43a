"""Vectors and matrices: their constructors, and their interface for type checkers.

A constructor called with nothing, or with a scalar type, gives an element type for arrays. Called
with numbers it gives a value, which on the host is a tuple with arithmetic, for an argument or a
constant.
"""

from __future__ import annotations

import operator
from collections.abc import Iterator
from typing import Any, Protocol, Self, cast, overload

import numpy as np

from tack.lang.host_vectors import of_shape, on_host
from tack.lang.types import DTypeLike, ScalarType, TensorType, f32, scalar_type

MAX_COMPONENTS = 4096
"""The most components of one vector or matrix. Each is a value of its own in the compiled code."""


class _Tensor(Protocol):
    """Operators work by component, and numbers broadcast. Comparisons give masks."""

    @property
    def shape(self) -> tuple[int, ...]: ...
    def __len__(self) -> int: ...
    def __iter__(self) -> Iterator[Any]: ...
    def __getitem__(self, index: Any, /) -> Any: ...
    def __setitem__(self, index: Any, value: Any, /) -> None: ...
    def __neg__(self) -> Self: ...
    def __pos__(self) -> Self: ...
    def __abs__(self) -> Self: ...
    def __invert__(self) -> Self: ...
    def __round__(self) -> Self: ...
    def __add__(self, other: Any, /) -> Self: ...
    def __radd__(self, other: Any, /) -> Self: ...
    def __sub__(self, other: Any, /) -> Self: ...
    def __rsub__(self, other: Any, /) -> Self: ...
    def __mul__(self, other: Any, /) -> Self: ...
    def __rmul__(self, other: Any, /) -> Self: ...
    def __truediv__(self, other: Any, /) -> Self: ...
    def __rtruediv__(self, other: Any, /) -> Self: ...
    def __floordiv__(self, other: Any, /) -> Self: ...
    def __rfloordiv__(self, other: Any, /) -> Self: ...
    def __mod__(self, other: Any, /) -> Self: ...
    def __rmod__(self, other: Any, /) -> Self: ...
    def __pow__(self, other: Any, /) -> Self: ...
    def __rpow__(self, other: Any, /) -> Self: ...
    def __and__(self, other: Any, /) -> Self: ...
    def __rand__(self, other: Any, /) -> Self: ...
    def __or__(self, other: Any, /) -> Self: ...
    def __ror__(self, other: Any, /) -> Self: ...
    def __xor__(self, other: Any, /) -> Self: ...
    def __rxor__(self, other: Any, /) -> Self: ...
    def __lshift__(self, other: Any, /) -> Self: ...
    def __rshift__(self, other: Any, /) -> Self: ...
    def __matmul__(self, other: Any, /) -> Any: ...
    def __rmatmul__(self, other: Any, /) -> Any: ...
    def __lt__(self, other: Any, /) -> Any: ...
    def __le__(self, other: Any, /) -> Any: ...
    def __gt__(self, other: Any, /) -> Any: ...
    def __ge__(self, other: Any, /) -> Any: ...
    def __eq__(self, other: Any, /) -> Any: ...
    def __ne__(self, other: Any, /) -> Any: ...

    def sum(self) -> Any:
        """The sum of the components."""

    def min(self) -> Any:
        """The lowest component."""

    def max(self) -> Any:
        """The highest component."""

    def norm_sqr(self) -> float:
        """The sum of the components' squares."""

    def norm(self, eps: float | None = None) -> float:
        """The Euclidean length; for a matrix, the Frobenius norm. `eps` is added under the root."""

    def cast(self, dtype: Any) -> Self:
        """`dtype(self)`, for a type such as `int` or `tack.f32`."""


class Vector(_Tensor, Protocol):
    """A vector in a kernel. It is a value: assigning it copies it."""

    def __new__(cls, components: Any, /) -> Self:
        return cast(Self, on_host(components))

    x: Any
    y: Any
    z: Any
    w: Any

    def dot(self, other: Any) -> float:
        """The dot product."""

    def cross(self, other: Any) -> Any:
        """The cross product: a vector for three components, a number for two."""

    def normalized(self, eps: float | None = None) -> Vector:
        """The vector over its length, to which `eps` is added."""

    @staticmethod
    def zero(dtype: Any, n: int) -> Vector:
        """A vector of `n` zeros."""
        return cast(Vector, of_shape((n,), [dtype(0)]))

    def outer_product(self, other: Any) -> Matrix:
        """The matrix whose `[i, j]` is `self[i] * other[j]`."""


class Matrix(_Tensor, Protocol):
    """A matrix in a kernel. `m[i, j]` is a component and `m[i]` a row."""

    def __new__(cls, rows: Any, /) -> Self:
        return cast(Self, on_host(rows))

    @staticmethod
    def zero(dtype: Any, rows: int, columns: int) -> Matrix:
        """A matrix of zeros."""
        return cast(Matrix, of_shape((rows, columns), [dtype(0)]))

    @staticmethod
    def identity(dtype: Any, n: int) -> Matrix:
        """The `n` × `n` identity matrix."""
        return cast(Matrix, on_host([[dtype(i == j) for j in range(n)] for i in range(n)]))

    @staticmethod
    def rows(vectors: Any) -> Matrix:
        """The matrix with these rows."""
        return cast(Matrix, on_host(vectors))

    @staticmethod
    def cols(vectors: Any) -> Matrix:
        """The matrix with these columns."""
        return cast(Matrix, on_host(vectors).transpose())

    def transpose(self) -> Matrix:
        """The matrix with rows and columns exchanged."""

    def trace(self) -> Any:
        """The sum of the diagonal."""

    def determinant(self) -> float:
        """The determinant, up to 4×4."""

    def inverse(self) -> Matrix:
        """The inverse, up to 4×4. A singular matrix gives infinities or NaN."""

    def svd(self) -> tuple[Matrix, Matrix, Matrix]:
        """`(U, S, V)` with `self == U @ S @ V.transpose()`, for 2×2 and 3×3."""

    def polar(self) -> tuple[Matrix, Matrix]:
        """`(R, S)` with `self == R @ S`, `R` a rotation and `S` symmetric, for 2×2 and 3×3."""

    def sym_eig(self) -> tuple[Vector, Matrix]:
        """A symmetric 2×2 or 3×3 matrix's rising eigenvalues, and eigenvectors as columns."""


class _VectorConstructor(Protocol):
    @overload
    def __call__(self, dtype: ScalarType | type | str = ..., /) -> TensorType: ...
    @overload
    def __call__(self, *components: Any) -> Vector: ...


class _MatrixConstructor(Protocol):
    @overload
    def __call__(self, dtype: ScalarType | type | str = ..., /) -> TensorType: ...
    @overload
    def __call__(self, *rows_or_components: Any) -> Matrix: ...


def vec(n: int, dtype: DTypeLike = f32) -> TensorType:
    """The element type of vectors with `n` components."""
    return _tensor_type((n,), dtype)


def mat(rows: int, columns: int, dtype: DTypeLike = f32) -> TensorType:
    """The element type of `rows` × `columns` matrices."""
    return _tensor_type((rows, columns), dtype)


def identity(n: int) -> Matrix:
    """The `n` × `n` identity matrix, of weak floats."""
    return cast(Matrix, on_host(np.eye(mat(n, n).shape[0]).tolist()))


def is_type_spelling(value: object) -> bool:
    return isinstance(value, ScalarType | type | str | np.dtype)


def _tensor_type(shape: tuple[int, ...], dtype: DTypeLike) -> TensorType:
    result = TensorType(tuple(map(operator.index, shape)), scalar_type(dtype))
    if min(result.shape) < 1 or result.size > MAX_COMPONENTS:
        raise ValueError(f"a vector or matrix has 1 to {MAX_COMPONENTS} components, not {shape}")
    return result


def _constructor(name: str, *shape: int) -> Any:
    def construct(*args: Any) -> Any:
        if len(args) <= 1 and all(map(is_type_spelling, args)):
            return _tensor_type(shape, args[0] if args else f32)
        return of_shape(shape, args)

    construct.__name__ = construct.__qualname__ = name
    construct.__doc__ = (
        f"`{name}()` and `{name}(dtype)` are element types. With numbers or rows it is a value, "
        "and one number fills every component."
    )
    CONSTRUCTOR_SHAPES[construct] = shape
    return construct


CONSTRUCTOR_SHAPES: dict[object, tuple[int, ...]] = {}

vec2: _VectorConstructor = _constructor("vec2", 2)
vec3: _VectorConstructor = _constructor("vec3", 3)
vec4: _VectorConstructor = _constructor("vec4", 4)
mat2: _MatrixConstructor = _constructor("mat2", 2, 2)
mat3: _MatrixConstructor = _constructor("mat3", 3, 3)
mat4: _MatrixConstructor = _constructor("mat4", 4, 4)
