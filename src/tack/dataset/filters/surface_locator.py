"""Rays, nearest points and insides of a surface, for kernels."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable
from typing import Any

from tack import Device, device_class, func
from tack.dataset.fields.field import Field, moved
from tack.dataset.fields.spaces import Constant
from tack.dataset.filters.skin import CELL, enclosing, skin_of
from tack.dataset.locate.triangles import TriangleSearch
from tack.dataset.model.collective import AnyDataSet, collective
from tack.dataset.model.dataset import DataSet
from tack.dataset.model.members import Temporary, unknown
from tack.dataset.topology.averaging import float_type
from tack.lang.types import i64


@device_class
class SurfaceLocator:
    """Casts rays at a surface, and finds its nearest point and its inside. Kernels can take one.

    It is also an implicit function, whose value is the signed distance. A position is inside if a
    ray from it crosses the surface an odd number of times, so the winding does not matter, and a
    shell within a shell is a cavity. Make a new locator after the surface has moved.

    Args:
        surface: Flat cells, or solids, whose outside is taken. If it is in pieces, all ranks make
            the locator together, and each gets the whole surface.
        fields: The names of the fields that samplers may read. By default, all.
        tolerance: How closely triangles follow curved cells and fields, as in `clip`.

    Raises:
        ValueError: The surface has only lines or points, or a kernel asks for the inside of one
            that is not closed.

    Examples:
        >>> import tack.dataset as td
        >>> @tack.kernel
        ... def measure(cube, out):
        ...     for i in range(len(out)):
        ...         out[i] = cube.signed_distance(tack.vec3(0.75 * i, 0.5, 0.5))
        >>> out = tack.empty(3)
        >>> measure(td.SurfaceLocator(td.uniform_grid((2, 2, 2))), out)
        >>> out.numpy().tolist()
        [0.0, -0.25, 0.5]
    """

    @collective
    def __init__(
        self,
        surface: AnyDataSet,
        *,
        fields: Iterable[str] | None = None,
        tolerance: float | None = None,
    ) -> None:
        self._skin = Skin(skin_of(surface, fields, tolerance))

    @functools.cached_property
    def _search(self) -> TriangleSearch:
        return self._skin.search(self._skin.data.device)

    @functools.cached_property
    def _closed(self) -> TriangleSearch:
        return self._skin.closed_search(self._skin.data.device)

    @functools.cached_property
    def _cells(self) -> Any:
        return self._skin.data.fields[CELL].values

    def sampler(self, field: str) -> SurfaceSampler:
        """Make a device object that reads a field at the places that this locator gives.

        Args:
            field: The name of one of the surface's fields.

        Returns:
            An object whose `value(cell, place)` is the field there. With no cell it is NaN, or for
                integers on cells 0. Integers on points are interpolated as floats.

        Raises:
            KeyError: The locator has no such field.
        """
        if field not in self._skin.names:
            raise unknown("field", field, dict.fromkeys(self._skin.names))
        return SurfaceSampler(self._search, self._skin.data.fields[field])

    @func
    def cast_ray(
        self, origin: Any, direction: Any, min_distance: float = 0.0, max_distance: float = math.inf
    ) -> tuple[Any, Any, Any]:
        """In a kernel, find where a ray first hits the surface, from either side.

        Args:
            origin: Where the ray starts.
            direction: Where it heads. Its length does not matter.
            min_distance: Nearer hits are passed over.
            max_distance: Further hits are passed over.

        Returns:
            The distance, the cell, and a place in it. A miss gives infinity and the cell -1.
        """
        distance, place = self._search.first_hit(origin, direction, min_distance, max_distance)
        return distance, self._cell(place), place

    @func
    def closest(self, position: Any, max_distance: float = math.inf) -> tuple[Any, Any, Any]:
        """In a kernel, find the surface's nearest point.

        Args:
            position: A vector of three components.
            max_distance: How far to search. A short search is quicker.

        Returns:
            The distance, the cell, and a place in it, or else infinity and the cell -1.
        """
        distance, place = self._search.nearest(position, max_distance)
        return distance, self._cell(place), place

    @func
    def position(self, place: Any) -> Any:
        """In a kernel, the position of a place, or NaN if nothing was found."""
        return self._search.position(place)

    @func
    def normal(self, place: Any) -> Any:
        """In a kernel, the unit normal at a place, by its cell's winding, or else NaN."""
        return self._search.normal(place)

    @func
    def contains(self, position: Any) -> Any:
        """In a kernel, whether a position is inside the closed surface, or on it."""
        return self._closed.contains(position)

    @func
    def signed_distance(self, position: Any) -> Any:
        """In a kernel, the distance from the closed surface, which is negative inside."""
        return self._closed.signed_distance(position, math.inf)

    @func
    def value(self, p: Any) -> Any:
        """The signed distance of a point from the surface."""
        return self.signed_distance(p)

    @func
    def _cell(self, place: Any) -> Any:
        return i64(self._cells[self._search.triangle(place)]) if place[0] >= 0 else i64(-1)


class Skin:
    """A surface's triangles, which kernels do not see, and the searches in them on each device."""

    def __init__(self, data: DataSet) -> None:
        self.data, self._searches = data, dict[tuple[Device, bool], TriangleSearch]()
        self.names = [name for name in data.fields if not isinstance(name, Temporary)]

    @staticmethod
    def of(surface: Any, fields: Iterable[str] | None, tolerance: float | None) -> Skin:
        if isinstance(surface, SurfaceLocator):
            return surface._skin
        return Skin(skin_of(surface, fields, tolerance))

    @functools.cached_property
    def enclosing(self) -> tuple[Any, Any]:
        return enclosing(self.data)

    def search(self, device: Device) -> TriangleSearch:
        return self._search(device, self.data.mesh.points, self.data.topology.connectivity)

    def closed_search(self, device: Device) -> TriangleSearch:
        return self._search(device, *self.enclosing)

    def _search(self, device: Device, points: Any, triangles: Any) -> TriangleSearch:
        key = device, triangles is self.data.topology.connectivity
        if key not in self._searches:
            arrays = (moved("the surface", each, device) for each in (points, triangles))
            self._searches[key] = TriangleSearch(*arrays)
        return self._searches[key]

    def __tack_argument__(self, flat: list[Any]) -> Any:
        return "static", None


@device_class
class SurfaceSampler:
    """A field at the places that a `SurfaceLocator` finds."""

    def __init__(self, search: TriangleSearch, field: Field) -> None:
        space, self._search, self._values = field.space, search, field.values
        self._dofs = None if isinstance(space, Constant) else space.cell_dofs()
        self._dtype = (
            field.values.dtype if isinstance(space, Constant) else float_type(field.values.dtype)
        )

    @func
    def value(self, cell: int, place: Any) -> Any:
        """The field at a place. With no cell it is NaN, or for integers on cells 0."""
        scalar = self._dtype.scalar
        if cell < 0:
            return self._dtype(math.nan if scalar.is_float else 0)
        t = self._search.triangle(place)
        if self._dofs is None:
            return self._values[t]
        a, b, c = (scalar(self._values[self._dofs.item(t, j)]) for j in range(3))
        return scalar(a + (place[1][1] * (b - a) + place[1][2] * (c - a)))
