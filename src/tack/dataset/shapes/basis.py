"""Lagrange bases of orders 1 and 2, derived from a shape's corners.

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

from tack.dataset.shapes.reference import Shape
from tack.dataset.shapes.tables import with_tables
from tack.lang.decorators import device_class, func


@device_class
class Polynomials:
    """One polynomial for each node: a row of coefficients of the monomials in `pc - ORIGIN`."""

    ORIGIN: ClassVar[Any]
    EXPONENTS: ClassVar[Any]
    COEFFICIENTS: ClassVar[Any]

    @classmethod
    @func
    def at(cls, pc: Any) -> Any:
        x = tuple(pc[axis] - start if start else pc[axis] for axis, start in enumerate(cls.ORIGIN))
        monomials = tuple(_monomial(x, powers) for powers in cls.EXPONENTS)
        return tuple(
            weighted_sum((c, m) for c, m in zip(row, monomials, strict=True) if c)
            for row in cls.COEFFICIENTS
        )

    @classmethod
    @func
    def of_rises(cls, rises: Any, pc: Any) -> Any:
        """The sum of each polynomial times its node's rise from the first node."""
        weights, rows = cls.at(pc), cls.COEFFICIENTS
        return weighted_sum(
            (weights[n], rises[n]) for n in range(1, len(rises)) if any(rows[n] != 0)
        )


@device_class
class Basis:
    """A shape's basis, for kernels. `values` has a number, vector or matrix for each node."""

    ORDER: ClassVar[int]
    COUNT: ClassVar[int]
    NODES: ClassVar[Any]
    WEIGHTS: ClassVar[type[Polynomials]]
    SLOPES: ClassVar[tuple[type[Polynomials], ...]]

    @classmethod
    @func
    def value(cls, values: Any, pc: Any) -> Any:
        return weighted_sum(zip(cls.WEIGHTS.at(pc), values, strict=True))

    @classmethod
    @func
    def derivatives(cls, values: Any, pc: Any) -> Any:
        """Along each parametric axis. Differences keep a large common part from costing digits."""
        rises = tuple(value - values[0] for value in values)
        return tuple(slopes.of_rises(rises, pc) for slopes in cls.SLOPES)


@func
def weighted_sum(terms: Any) -> Any:
    total = -0.0  # Adding to this zero is free, and to the other is not.
    for weight, value in terms:
        total += weight * value
    return total


@func
def _monomial(x: Any, powers: Any) -> Any:
    product = 1.0
    for factor in (base for axis, base in enumerate(x) for _ in range(powers[axis])):
        product *= factor
    return product


def node_coordinates(shape: Shape, order: int) -> npt.NDArray[np.float64]:
    """Each node's parametric coordinates, padded to three."""
    middles = [shape.middle(part) for part in (shape.vertices, shape.nodes)[order - 1]]
    return np.pad(np.array(middles, float), ((0, 0), (0, 3 - shape.dimension)))


@functools.cache
def basis_of(shape: Shape, order: int) -> type[Basis]:
    corners, nodes = node_coordinates(shape, 1), node_coordinates(shape, order)
    origin = corners[shape.apex or 0].copy()
    linear = np.abs(corners - origin).astype(int)
    exponents = np.unique([sum(each) for each in itertools.product(linear, repeat=order)], axis=0)
    if order == 2:
        # The same space, in coefficients small enough for f32.
        origin[origin == 0] = 0.5
    vandermonde = np.prod((nodes - origin)[:, None] ** exponents, axis=2)
    # They are all fractions with a small power of two below, so rounding makes them exact.
    coefficients = np.round(np.linalg.inv(vandermonde).T * 1024) / 1024

    def polynomials(name: str, powers: Any, factors: Any) -> type[Polynomials]:
        name = f"{shape} {order} {name}"
        return with_tables(
            Polynomials,
            name,
            ORIGIN=origin[: shape.dimension],
            EXPONENTS=powers,
            COEFFICIENTS=factors,
        )

    def slopes(axis: int) -> type[Polynomials]:
        varies = exponents[:, axis] > 0
        lowered = exponents[varies] - np.eye(3, dtype=int)[axis]
        return polynomials(f"d{axis}", lowered, (coefficients * exponents[:, axis])[:, varies])

    return with_tables(
        Basis,
        f"{shape} {order}",
        ORDER=order,
        COUNT=len(nodes),
        NODES=nodes,
        WEIGHTS=polynomials("weights", exponents, coefficients),
        SLOPES=[slopes(axis) for axis in range(shape.dimension)],
    )
