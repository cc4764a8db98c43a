"""Finding the cell that holds a position, and reading fields there."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from tack.dataset.core.dataset import DataSet
from tack.dataset.core.operands import field_with_basis
from tack.dataset.fields.averaging import float_type
from tack.dataset.fields.field import Field
from tack.dataset.fields.spaces import Constant
from tack.dataset.locate.fitting import fit, value_at
from tack.dataset.locate.locator import Locator
from tack.dataset.locate.searches import search_for
from tack.dataset.ops.reducing import finite_range
from tack.dataset.views.launch import view_of
from tack.dataset.views.vectors import rounding_of
from tack.lang.decorators import device_class, func
from tack.lang.math import isfinite
from tack.lang.types import ScalarType, i32, i64


class CellLocator(Locator):
    """A device class that finds the cell at a position, in any mesh.

    In a kernel, `cell, place = locator.locate(position)` gives -1 outside. `sampler(field)` makes
    another device object, whose `value(cell, place)` is the field there, or NaN outside.

    Attributes:
        margin: How far outside a position may be and still be found: the rounding of coordinates.

    >>> import tack.dataset as td
    >>> @tack.kernel
    ... def read(locator, u, out):
    ...     for i in range(len(out)):
    ...         out[i] = u.value(*locator.locate(tack.vec3(0.75 * i, 0.0, 0.0)))
    >>> line = td.uniform_grid((2,))
    >>> line.fields["u"] = [0.0, 8.0]
    >>> locator, out = td.CellLocator(line), tack.empty(3)
    >>> read(locator, locator.sampler("u"), out)
    >>> out.numpy().tolist()
    [0.0, 6.0, nan]
    """

    def __init__(self, data: DataSet) -> None:
        super().__init__(data)
        mesh, topology = data._mesh, data.topology
        self.views: Any = tuple(view_of(shape)(mesh, None, ()) for shape in topology.shapes)
        self.types, self.dtype = None if topology.shape else topology.types, mesh.nodes.dtype
        self.search, self.dimension = search_for(data), topology.dimension
        self._within(data.bounds if np.isfinite(data.bounds).all() else finite_range(mesh.nodes))

    def sampler(self, field: str | Field) -> Sampler:
        """For a field on points or cells, or its name."""
        self._source.check()
        return Sampler(self, field_with_basis("sampling", self._source.data, field))

    def _within(self, bounds: Any) -> CellLocator:
        """A piece allows for as much rounding as its whole does."""
        self.margin = margin_in(bounds, self.dtype.scalar)
        return self

    def _margin_for(self, positions: Any) -> float:
        return more_margin(self.margin, self.dtype.scalar, positions)

    @func
    def locate(self, position: Any, hint: int = -1) -> tuple[Any, Any]:
        """`hint` is a cell to try first. Where cells meet, the highest dimension wins."""
        cell, place, _ = self._nearest(position, hint, 0.0, False)
        return cell, place

    @func
    def _nearest(
        self, position: Any, hint: int, reach: Any, is_lifted: bool
    ) -> tuple[Any, Any, Any]:
        """The same for the nearest cell within `reach`, and then its distance.

        A position that `is_lifted` may be that far off a surface, but not beyond its rim.
        """
        p, reach = self.dtype.scalar(position), self.dtype.scalar(reach + self.margin)
        cell, place, least = i64(-1), (i64(0), self.dtype(0)), reach
        c, is_begun, is_past_rim = i64(hint), i32(0), i32(0)
        walk = self.search.idle()
        while all(isfinite(p)):
            if c >= 0:
                beyond, off, its_place, is_highest = self._fit(c, p)
                distance = beyond + off + (0.0 if is_highest else self.margin / 4)
                if distance <= least:
                    cell, place, least = c, its_place, distance
                    is_past_rim = beyond > self.margin + off
                    if is_highest and beyond <= 0 and off <= self.margin:
                        break
            if not is_begun:
                walk, is_begun = self.search.start(p, reach), True
            c, walk = self.search.next(walk, p, reach)
            if c < 0:
                break
            c = -1 if c == hint else c
        return -1 if is_lifted and is_past_rim else cell, place, least

    @func
    def _fit(self, c: int, p: Any) -> tuple[Any, Any, Any, Any]:
        for cells in self.views:
            if self.types is None or self.types[c] == cells.code:
                beyond, off, place = fit(cells, c, p)
                return beyond, off, place, cells.dimension == self.dimension
        return self.dtype.scalar(math.inf), self.dtype.scalar(0), (i64(0), self.dtype(0)), False


def margin_in(bounds: Any, scalar: ScalarType) -> float:
    return float(4 * rounding_of(scalar) * np.nan_to_num(abs(bounds).max(), posinf=0))


def more_margin(margin: float, scalar: ScalarType, positions: Any) -> float:
    """How much more positions need, if they have less precision than the mesh."""
    return float(margin * max(rounding_of(positions.dtype.scalar) / rounding_of(scalar) - 1, 0))


@device_class
class Sampler:
    """A field at the places that a locator finds. An integer field on points gives floats."""

    def __init__(self, locator: CellLocator, field: Field) -> None:
        is_constant = isinstance(field.space, Constant)
        self.values, self.types = field.values, locator.types
        self.dtype = field.values.dtype if is_constant else float_type(field.values.dtype)
        self.views = None if is_constant else tuple(field._view(cells) for cells in locator.views)

    @func
    def value(self, cell: int, place: Any) -> Any:
        """Outside it is NaN, or for integers on cells 0."""
        if cell >= 0:
            if self.views is None:
                return self.values[cell]
            for u in self.views:
                if self.types is None or self.types[cell] == u.cells.code:
                    return self.dtype.scalar(value_at(u.cells, u, cell, place))
        return self.dtype(math.nan if self.dtype.scalar.is_float else 0)
