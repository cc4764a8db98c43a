"""Lagrange bases of orders 1 and 2, which kernels unroll. Higher ones are `tabulated`.

The linear basis spans the monomials whose exponents are the corners' coordinates, and the quadratic
one spans their products in pairs. A pyramid's are measured from its apex, which gives the space of
Bergot, Cohen and Duruflé (2010): on each face it is that face's own, so any two shapes conform.
"""

from __future__ import annotations

import functools
import itertools
from typing import Any, ClassVar

import numpy as np
import numpy.typing as npt

from tack import device_class, func
from tack.dataset.shapes.elements import element
from tack.dataset.shapes.reference import Shape
from tack.dataset.shapes.tables import with_tables


@device_class
class Sparse:
    """A matrix: for each row, the columns in which it is not zero, and its entries there."""

    COLUMNS: ClassVar[Any]
    ENTRIES: ClassVar[Any]

    @staticmethod
    def of(name: str, matrix: npt.NDArray[np.float64]) -> type[Sparse]:
        # A row of zeros keeps one, so that its sum has the items' shape.
        columns = [np.flatnonzero(row).tolist() or [0] for row in matrix]
        entries = [row[used].tolist() for row, used in zip(matrix, columns, strict=True)]
        return with_tables(Sparse, name, COLUMNS=columns, ENTRIES=entries)

    @classmethod
    @func
    def times(cls, items: Any) -> Any:
        return tuple(
            weighted_sum((entry, items[k]) for k, entry in zip(columns, entries, strict=True))
            for columns, entries in zip(cls.COLUMNS, cls.ENTRIES, strict=True)
        )


@device_class
class Basis:
    """A shape's basis, for kernels. `values` has a number, vector or matrix for each node.

    Attributes:
        IS_AFFINE: Whether the basis is a linear simplex's, whose derivatives are constant.
        EXPONENTS: The exponents of the monomials in `pc - ORIGIN` that span the basis.
        WEIGHTS: The matrix from the monomials' values to the nodes' weights.
        MODES: The matrix from the values relative to the first corner to monomial coefficients.
        SLOPES: For each axis, the terms of a derivative: a monomial, its power, and the exponents
            that are left.
    """

    IS_TABULATED = False
    IS_LINEAR: ClassVar[bool]
    IS_AFFINE: ClassVar[bool]
    COUNT: ClassVar[int]
    ORIGIN: ClassVar[Any]
    EXPONENTS: ClassVar[Any]
    WEIGHTS: ClassVar[type[Sparse]]
    MODES: ClassVar[type[Sparse]]
    SLOPES: ClassVar[Any]

    @classmethod
    @func
    def weights(cls, pc: Any) -> Any:
        return cls.WEIGHTS.times(cls.monomials(cls.powers(pc)))

    @classmethod
    @func
    def value(cls, values: Any, pc: Any) -> Any:
        return weighted_sum(zip(cls.weights(pc), values, strict=True))

    @classmethod
    @func
    def derivatives(cls, relatives: Any, pc: Any) -> Any:
        """The parametric derivatives, from the values relative to the first corner."""
        return cls.slopes(cls.MODES.times(relatives), cls.powers(pc))

    @classmethod
    @func
    def scaled(cls, values: Any, scale: Any) -> Any:
        return tuple(scale * value for value in values)

    @classmethod
    @func
    def slopes(cls, modes: Any, powers: Any) -> Any:
        """The parametric derivatives, from the monomials' coefficients, which a caller can keep."""
        x, y, z = powers
        return tuple(
            weighted_sum((n * (x[i] * y[j] * z[k]), modes[m]) for m, n, i, j, k in terms)
            for terms in cls.SLOPES
        )

    @classmethod
    @func
    def monomials(cls, powers: Any) -> Any:
        x, y, z = powers
        return tuple(x[i] * y[j] * z[k] for i, j, k in cls.EXPONENTS)

    @classmethod
    @func
    def powers(cls, pc: Any) -> Any:
        """The powers 0 to 2 of each coordinate."""
        x = tuple(pc[axis] - start if start else pc[axis] for axis, start in enumerate(cls.ORIGIN))
        padded = (*x, 0.0, 0.0, 0.0)
        return tuple((1.0, padded[axis], padded[axis] * padded[axis]) for axis in range(3))


@func
def weighted_sum(terms: Any) -> Any:
    total = -0.0  # Adding to this zero is free, and to the other is not.
    for weight, value in terms:
        total += weight * value
    return total


def slopes_in_middle(shape: Shape) -> npt.NDArray[np.float64]:
    """The parametric gradient of each corner's linear basis function, in the middle of a solid."""
    basis, middle = basis_of(shape, 1), np.array(shape.middle(shape.whole))
    # The functions are linear along each axis, so these differences are exact.
    ends = [[basis.weights(middle + sign * axis) for sign in (0.5, -0.5)] for axis in np.eye(3)]
    return np.transpose([np.subtract(*pair) for pair in ends])


@functools.cache
def basis_of(shape: Shape, order: int) -> type[Basis]:
    corners, nodes = element(shape, 1).coordinates, element(shape, order).coordinates
    origin = corners[shape.apex or 0].copy()
    linear = np.abs(corners - origin).astype(int)
    exponents = np.unique([sum(each) for each in itertools.product(linear, repeat=order)], axis=0)
    if order > 1:
        # The same space, in coefficients small enough for f32.
        origin[origin == 0] = 0.5
    vandermonde = np.prod((nodes - origin)[:, None] ** exponents, axis=2)
    # The coefficients are fractions over a small power of two, so rounding makes them exact.
    coefficients = np.round(np.linalg.inv(vandermonde).T * 1024) / 1024

    slopes = [
        [
            (m, powers[axis], *(powers - np.eye(3, dtype=int)[axis]))
            for m, powers in enumerate(exponents)
            if powers[axis]
        ]
        for axis in range(shape.dimension)
    ]
    return with_tables(
        Basis,
        f"{shape} {order}",
        IS_LINEAR=order == 1,
        IS_AFFINE=len(nodes) == shape.dimension + 1,
        COUNT=len(nodes),
        ORIGIN=origin[: shape.dimension],
        EXPONENTS=exponents,
        WEIGHTS=Sparse.of(f"{shape} {order} weights", coefficients),
        MODES=Sparse.of(f"{shape} {order} modes", coefficients.T * (np.arange(len(nodes)) > 0)),
        SLOPES=[np.array(terms) for terms in slopes],
    )
