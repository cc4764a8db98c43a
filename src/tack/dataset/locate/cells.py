"""Finding the cell that holds a position, and reading fields there."""

from __future__ import annotations

import itertools
import math
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from tack import Array, constant, device_class, empty, func, kernel
from tack.algorithms.bulk import typical_size
from tack.arrays.computed import AnyArray
from tack.dataset.arguments.fields import field_with_basis
from tack.dataset.fields.field import Field
from tack.dataset.fields.spaces import Constant
from tack.dataset.locate.candidates import candidates_of
from tack.dataset.locate.locator import Source
from tack.dataset.locate.moving import geometry_at
from tack.dataset.locate.parametric import fit, value_at
from tack.dataset.model.dataset import DataSet
from tack.dataset.numerics.precision import for_means
from tack.dataset.numerics.ranges import finite_range
from tack.dataset.topology.averaging import float_type
from tack.dataset.views.cells import CellView
from tack.dataset.views.launch import view_of
from tack.dataset.views.mesh import Mesh
from tack.dataset.views.vectors import rounding_of
from tack.lang.types import ScalarType, i32, i64
from tack.math import isfinite

_ROUNDINGS = constant(4)
_OUTLYING = 256
"""A position is an outlier if it is so many times as large as the typical one."""


@device_class
class CellLocator:
    """Finds the cell at a position, in any mesh. It is a device class, so kernels can take one.

    In a kernel, `cell, place = locator.locate(position)` finds a position, and `sampler.value(cell,
    place)` reads a field there. Uniform and rectilinear grids locate by arithmetic, and other
    meshes get a tree of boxes. Hidden cells hold no position. A locator cannot tell when positions
    are changed in place, so make a new one then.

    Args:
        data: One `DataSet`, or one piece of a dataset.

    Raises:
        ValueError: It is used after the dataset's `geometry` has been replaced.

    Examples:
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
        self._search = CellSearch(data)

    @property
    @func
    def margin(self) -> float:
        """How far outside a position may be and still be found: the rounding of coordinates.

        An outlier does not widen the margin, except at positions that are as far out.
        """
        return self._search.margin

    @margin.setter
    def margin(self, margin: float) -> None:
        self._search.margin = margin

    def sampler(self, field: str | Field) -> Sampler:
        """Make a device object that reads a field at the places that `locate` gives.

        Args:
            field: A field on points or cells, or its name.

        Returns:
            An object whose `value(cell, place)` is the field there. Outside it is NaN, or for
                integers on cells 0. Integers on points are interpolated as floats.

        Raises:
            ValueError: The field is on faces or edges.
        """
        return self._search.sampler(field).following_changes()

    @func
    def locate(self, position: Any, hint: int = -1) -> tuple[Any, Any]:
        """In a kernel, find the cell that holds a position.

        Where cells of several dimensions meet, the highest wins.

        Args:
            position: A vector of three components.
            hint: A cell to try first, such as the one that was found last.

        Returns:
            The cell, or -1 outside, and a place in it to pass on to a sampler.
        """
        cell, place, _ = self._search.nearest(position, hint, 0.0, False)
        return cell, place


@device_class
class CellSearch:
    """The locator that filters use, with all that a `CellLocator` keeps from its users.

    Args:
        later: The same cells at the next time step, if their nodes move.
    """

    def __init__(self, data: DataSet, later: Mesh | None = None) -> None:
        self.source = Source(data)
        mesh, topology = data.mesh, data.topology
        self.views: Any = tuple(view_of(shape)(mesh, None) for shape in topology.shapes)
        self.later_views: Any = tuple(later and type(each)(later, None) for each in self.views)
        self.types, self.dtype = None if topology.shape else topology.types, mesh.nodes.dtype
        self.candidates, self.dimension = candidates_of(data, later), topology.dimension
        bounds = data.bounds
        self.within(bounds if np.isfinite(bounds).all() else finite_range(mesh.nodes))

    def sampler(self, field: str | Field) -> Sampler:
        self.source.check()
        source = field_with_basis("sampling", self.source.data, field)
        return Sampler(self, source if isinstance(source.space, Constant) else for_means(source))

    def within(self, bounds: npt.NDArray[Any]) -> CellSearch:
        """A piece allows for as much rounding as its whole does."""
        self.whole_margin = rounding_margin(bounds, self.dtype.scalar)
        typical = self.source.data.mesh.kept("size", lambda: typical_size(self.source.nodes))
        self.margin = bulk_margin(bounds, self.dtype.scalar, typical)
        return self

    def among_highest(self) -> CellSearch:
        """Pass over the cells of lower dimensions, such as a flow's boundary patches."""
        self.dimension = max((cells.dimension for cells in self.views), default=0)
        is_kept = [cells.dimension == self.dimension for cells in self.views]
        self.views, self.later_views = (
            tuple(itertools.compress(each, is_kept)) for each in (self.views, self.later_views)
        )
        return self

    def margin_for(self, positions: AnyArray) -> float:
        return extra_margin(self.margin, self.dtype.scalar, positions)

    @func
    def nearest(
        self, position: Any, hint: int, reach: Any, is_lifted: bool, weight: Any = 0.0
    ) -> tuple[Any, Any, Any]:
        """The nearest cell within `reach`, the place in it, and its distance.

        A position that `is_lifted` may be that far off a surface, but not beyond its boundary.
        A moving mesh is taken at `weight` of the way to the next step.
        """
        scalar = self.dtype.scalar
        p = scalar(position)
        margin = max(scalar(self.margin), _ROUNDINGS * rounding_of(scalar) * abs(p).max())
        reach = scalar(reach + margin)
        cell, place, least = i64(-1), (i64(0), self.dtype(0)), reach
        c, cursor, is_past_boundary = i64(hint), self.candidates.start(), i32(0)
        while all(isfinite(p)):
            if c >= 0:
                beyond, off, its_place, is_highest = self._fit(c, p, weight)
                distance = beyond + off + (0.0 if is_highest else margin / 4)
                if distance <= least:
                    cell, place, least = c, its_place, distance
                    is_past_boundary = beyond > margin + off
                    if is_highest and beyond <= 0 and off <= margin:
                        break
            c, cursor = self.candidates.next(cursor, p, reach)
            if c < 0:
                break
            c = -1 if c == hint else c
        return -1 if is_lifted and is_past_boundary else cell, place, least

    @func
    def has_shape(self, c: int, cells: CellView) -> Any:
        """Whether cell `c` has the shape that one of the `views` is for."""
        return self.types is None or self.types[c] == cells.code

    @func
    def _fit(self, c: int, p: Any, weight: Any) -> tuple[Any, Any, Any, Any]:
        for cells, later in zip(self.views, self.later_views, strict=True):
            if self.has_shape(c, cells):
                beyond, off, place = fit(cells, geometry_at(cells, later, weight), c, p)
                return beyond, off, place, cells.dimension == self.dimension
        return self.dtype.scalar(math.inf), self.dtype.scalar(0), (i64(0), self.dtype(0)), False


def rounding_margin(bounds: npt.NDArray[Any], scalar: ScalarType) -> float:
    """A few roundings of the largest coordinate in a box."""
    return float(_ROUNDINGS * rounding_of(scalar) * np.nan_to_num(abs(bounds).max(), posinf=0))


def bulk_margin(bounds: npt.NDArray[Any], scalar: ScalarType, typical: float) -> float:
    """The `rounding_margin` of a box, unless positions of the `typical_size` need far less."""
    largest = np.minimum(abs(bounds).max(), _OUTLYING * typical, dtype=float)
    return rounding_margin(largest, scalar)


def extra_margin(margin: float, scalar: ScalarType, positions: AnyArray) -> float:
    """How much more margin some positions need, if they have less precision than the mesh."""
    return float(margin * max(rounding_of(positions.dtype.scalar) / rounding_of(scalar) - 1, 0))


class Located(NamedTuple):
    """Where some positions are. Entry `i` is for the position `order[i]`, or with no order for `i`.

    Attributes:
        cells: Each position's cell, or -1.
        numbers, coordinates: Each position's place in its cell. See `parametric`.
        distances: Each position's distance from its cell, in their own order, in units of the
            whole dataset's margin, or infinity.
    """

    order: Array | None
    cells: Array
    numbers: Array
    coordinates: Array
    distances: Array | None


@device_class
class Sampler:
    """A field at the places that a locator finds. An integer field on points gives floats."""

    def __init__(self, locator: CellSearch, field: Field) -> None:
        is_constant = isinstance(field.space, Constant)
        self._values, self._types = field.values, locator.types
        self._dtype = field.values.dtype if is_constant else float_type(field.values.dtype)
        self._views = None if is_constant else tuple(field.view(cells) for cells in locator.views)

    def following_changes(self) -> Sampler:
        """This sampler, which now keeps nothing that a change of the values in place outdates."""
        for view in self._views or ():
            if view.modes:
                view.modes.stored = None
        return self

    @func
    def value(self, cell: int, place: Any) -> Any:
        """The field at a place in a cell. Outside it is NaN, or for integers on cells 0."""
        if cell >= 0:
            if self._views is None:
                return self._values[cell]
            for u in self._views:
                if self._types is None or self._types[cell] == u.cells.code:
                    return self._dtype.scalar(value_at(u.cells, u, cell, place))
        return self._dtype(math.nan if self._dtype.scalar.is_float else 0)


def sample_located(sampler: Sampler, found: Located) -> Array:
    """A field's value at each position, in the positions' own order."""
    out = empty(len(found.cells), sampler._dtype, device=found.cells.device)
    _sample(sampler, found, out)
    return out


@kernel(lanes=1)
def _sample(sampler: Sampler, found: Located, out: Array) -> None:
    for i in range(len(out)):
        place = found.numbers[i], found.coordinates[i]
        out[i if found.order is None else found.order[i]] = sampler.value(found.cells[i], place)
