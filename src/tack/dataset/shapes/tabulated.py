"""The basis for orders above 2. Its tables are arrays, so one compiled kernel serves every order.

A field in a cell is a sum of the element's modes. Neighbouring modes along an axis differ by one
linear factor, so Horner's rule sums them, with their derivatives, in one pass and with no scratch.
"""

from __future__ import annotations

import functools
from typing import Any, ClassVar, NamedTuple

import numpy as np

from tack import Device, array, device_class, func, vec2, vec3
from tack.dataset.shapes.elements import element
from tack.dataset.shapes.reference import Shape
from tack.dataset.shapes.tables import with_tables
from tack.lang.types import ScalarType, i32


class Polynomial(NamedTuple):
    """`offset + scale * u` in cell `c`, where `source.coefficient(c, m)` gives the modes of `u`."""

    source: Any
    c: Any
    offset: Any
    scale: Any


@device_class
class TabulatedBasis:
    """What a `Basis` offers, with a `Polynomial` in place of the nodes' values.

    Attributes:
        places: Each node's parametric coordinates.
        starts, columns, entries: The matrix from the nodes' values to the modes, as CSR.
    """

    IS_LINEAR = IS_AFFINE = False
    IS_TABULATED = True
    DIMENSION: ClassVar[int]
    SIMPLEX_AXES: ClassVar[int]
    HAS_APEX: ClassVar[bool]

    def __init__(self, shape: Shape, order: int, scalar: ScalarType, device: Device) -> None:
        own = element(shape, order)
        rows, columns = np.nonzero(own.to_modes)
        self.order = order
        self.factors = array(own.factors, vec2(scalar), device=device)
        self.places = array(own.coordinates, vec3(scalar), device=device)
        self.starts = array(np.searchsorted(rows, np.arange(len(own) + 1)), i32, device=device)
        self.columns = array(columns, i32, device=device)
        self.entries = array(own.to_modes[rows, columns], scalar, device=device)

    @func
    def value(self, u: Polynomial, pc: Any) -> Any:
        return u.offset + u.scale * self._sum(u, pc)[0]

    @func
    def derivatives(self, u: Polynomial, pc: Any) -> Any:
        return tuple(u.scale * slope for slope in self._sum(u, pc)[1 : 1 + self.DIMENSION])

    @func
    def scaled(self, u: Polynomial, scale: Any) -> Polynomial:
        return Polynomial(u.source, u.c, scale * u.offset, scale * u.scale)

    @func
    def _sum(self, u: Polynomial, pc: Any) -> Any:
        """The value and its three derivatives. Every sum and factor below is such a quadruple."""
        scalar, order = self.entries.dtype, self.order
        x, y, z = (scalar(pc[axis] if axis < self.DIMENSION else 0.0) for axis in range(3))
        zero, one = u.source.zero(), scalar([1, 0, 0, 0])
        total, up, first = (zero, zero, zero, zero), one, 0
        for k in range(order + 1 if self.DIMENSION == 3 else 1):
            size = order - k if self.SIMPLEX_AXES == 3 or self.HAS_APEX else order
            layer, across = (zero, zero, zero, zero), one
            for j in range(size + 1 if self.DIMENSION > 1 else 1):
                length = size - j if self.SIMPLEX_AXES > 1 else size
                row = _times(self._sum_row(u, first, length, x, y, z), across)
                if self.SIMPLEX_AXES <= 1:
                    layer = _times(layer, self._factor(size, size - j, 1 - y, 1, -1))
                layer = tuple(a + b for a, b in zip(layer, row, strict=True))
                across = [*_times(across, self._factor(self._table_row(size), j, y, 1, 1))]
                first += length + 1
            if self.HAS_APEX:
                total = _times(total, scalar([1 - z, 0, 0, -1]))
            elif self.SIMPLEX_AXES < 3:
                total = _times(total, self._factor(order, order - k, 1 - z, 2, -1))
            total = tuple(a + b for a, b in zip(total, _times(layer, up), strict=True))
            table_row = 0 if self.SIMPLEX_AXES == 3 or self.HAS_APEX else order
            up = [*_times(up, self._factor(table_row, k, z, 2, 1))]
        return total

    @func
    def _sum_row(self, u: Polynomial, first: int, length: int, x: Any, y: Any, z: Any) -> Any:
        """A row of modes, as a function of x and of the barycentric coordinate opposite to it."""
        rest = 1 - sum((x, y, z)[: max(self.SIMPLEX_AXES, 1)])
        row, zero = self._table_row(length), u.source.zero()
        value, by_x, by_rest = zero, zero, zero
        along, slope = self.entries.dtype(1), self.entries.dtype(0)
        for i in range(length + 1):
            coefficient = u.source.coefficient(u.c, first + i)
            root, rate = self.factors[row, length - i]
            factor = (rest - root) * rate
            by_rest = by_rest * factor + value * rate
            by_x = by_x * factor + coefficient * slope
            value = value * factor + coefficient * along
            root, rate = self.factors[row, i]
            along, slope = along * (x - root) * rate, (slope * (x - root) + along) * rate
        by_y, by_z = (-by_rest if axis < self.SIMPLEX_AXES else zero for axis in (1, 2))
        return value, by_x - by_rest, by_y, by_z

    @func
    def _table_row(self, size: int) -> int:
        return 0 if self.SIMPLEX_AXES > 1 else size

    @func
    def _factor(self, row: int, i: int, coordinate: Any, axis: int, sign: int) -> Any:
        root, rate = self.factors[row, i]
        slopes = tuple(sign * rate if each == axis else 0 * rate for each in range(3))
        return [(coordinate - root) * rate, *slopes]


@func
def _times(u: Any, v: Any) -> Any:
    """The product rule."""
    return (u[0] * v[0], *(u[k] * v[0] + u[0] * v[k] for k in (1, 2, 3)))


@functools.cache
def tabulated_basis(shape: Shape, order: int, scalar: ScalarType, device: Device) -> TabulatedBasis:
    return _class_for(shape)(shape, order, scalar, device)


@functools.cache
def _class_for(shape: Shape) -> type[TabulatedBasis]:
    return with_tables(
        TabulatedBasis,
        shape.name,
        DIMENSION=shape.dimension,
        SIMPLEX_AXES=shape.simplex_axes,
        HAS_APEX=shape.apex is not None,
    )
