"""A field above order 2, as the coefficients of its element's modes in each cell."""

from __future__ import annotations

from functools import cached_property
from typing import Any

from tack import Array, device_class, empty, func, kernel
from tack.arrays.computed import AnyArray
from tack.dataset.shapes import Shape
from tack.dataset.shapes.tabulated import tabulated_basis
from tack.dataset.topology.averaging import float_type
from tack.dataset.topology.base import Topology
from tack.dataset.views.vectors import difference


@device_class
class Modes:
    """The modes of the values relative to the first corner, in the cells of one shape."""

    def __init__(
        self, values: AnyArray, dofs: Any, order: int, shape: Shape, topology: Topology
    ) -> None:
        self.values, self.dofs, self.dtype = values, dofs, float_type(values.dtype)
        self.basis = tabulated_basis(shape, order, self.dtype.scalar, topology.device)
        self._shape, self._topology = shape, topology

    @cached_property
    def stored(self) -> Array | None:
        """All cells' coefficients. If this is set to None, each is found whenever it is used."""
        out = empty(len(self.dofs.values), self.dtype, device=self._topology.device)
        _store(self, self._topology.cells_by_shape.get(self._shape), out)
        return out

    @func
    def zero(self) -> Any:
        return self.dtype(0)

    @func
    def coefficient(self, c: int, m: int) -> Any:
        stored = self.stored
        return self.from_nodes(c, m) if stored is None else stored[self.dofs.start(c) + m]

    @func
    def from_nodes(self, c: int, m: int) -> Any:
        basis, total, first = self.basis, self.zero(), self.values[self.dofs.item(c, 0)]
        for k in range(basis.starts[m], basis.starts[m + 1]):
            value = self.values[self.dofs.item(c, basis.columns[k])]
            total += basis.entries[k] * difference(value, first, self.dtype.scalar)
        return total


@kernel(lanes=1)
def _store(u: Modes, ids: Array | None, out: Array) -> None:
    for i in range(len(u.dofs if ids is None else ids)):
        c = i if ids is None else ids[i]
        for m in range(u.dofs.count(c)):
            out[u.dofs.start(c) + m] = u.from_nodes(c, m)
