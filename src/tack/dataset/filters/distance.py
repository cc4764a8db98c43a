"""The distance from a surface: as a field, and as the implicit function that filters cut by."""

from __future__ import annotations

import functools
import inspect
import math
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from tack import Array, constant, device_class, empty, func, kernel
from tack.algorithms.box_tree import empty_box
from tack.algorithms.tiles import ceil_div
from tack.arrays.computed import AnyArray
from tack.dataset.arguments.anatomy import check_same_space
from tack.dataset.arguments.numbers import finite
from tack.dataset.fields.field import Field
from tack.dataset.fields.spaces import H1
from tack.dataset.filters.surface_locator import Skin, SurfaceLocator
from tack.dataset.locate.locator import as_dataset
from tack.dataset.locate.triangles import TriangleSearch
from tack.dataset.model.collective import collective
from tack.dataset.model.dataset import DataSet
from tack.dataset.model.partitioned import PartitionedDataSet
from tack.dataset.subdivision.linearize import has_higher_order
from tack.dataset.topology.ragged import RaggedArray
from tack.dataset.views.vectors import length
from tack.lang.types import i64
from tack.math import isfinite

P = ParamSpec("P")
R = TypeVar("R")

_RUN = constant(8)


@collective
def signed_distance(
    surface: Any, where: Any, *, signed: bool = True, tolerance: float | None = None
) -> Field | Any:
    """Measure the distance from a closed surface, which is negative inside.

    A position is inside if a ray from it crosses the surface an odd number of times. So the cells'
    winding does not matter, points need not be merged, and a shell within a shell is a cavity.

    Args:
        surface: Flat cells, solids, whose outside is taken, or a `SurfaceLocator`.
        where: A dataset to measure at its points, or positions of the shape `(n, 3)`.
        signed: If False, no distance is negative, and the surface may be open.
        tolerance: How closely triangles follow curved cells, as in `clip`.

    Returns:
        A field on the points of `where`, in the surface's precision. It is NaN at a position that
            is not finite.

    Raises:
        ValueError: The surface is not closed, or has only lines or points.

    Examples:
        >>> import tack.dataset as td
        >>> cube = td.uniform_grid((2, 2, 2))
        >>> td.signed_distance(cube, [[0.5, 0.5, 0.5], [4, 5, 1]]).numpy().tolist()
        [-0.5, 5.0]
    """
    skin = Skin.of(surface, (), tolerance)
    check_same_space(skin.data, where)
    search_on = skin.closed_search if signed else skin.search

    def measure(target: DataSet) -> Field:
        search, positions = search_on(target.device), target.mesh.nodes
        order = search.order_of(positions) if target.topology.grid is None else None
        out = empty(len(positions), search.corners.dtype.scalar, device=target.device)
        _measure(search, positions, order, signed, out)
        return Field(H1(target, target.mesh.order), out)

    if isinstance(where, PartitionedDataSet):
        return where.per_piece(measure)
    return measure(where if isinstance(where, DataSet) else as_dataset("where", where, skin.data))


def takes_surface(name: str, *, cuts: bool) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """A decorator that lets a filter take a closed surface as its implicit function `name`.

    Args:
        cuts: Whether the filter cuts at its `value`, or at 0. Otherwise it needs only the sign.
    """

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        signature, surfaces = inspect.signature(function), DataSet | PartitionedDataSet

        @collective
        def by_surface(*args: Any, **options: Any) -> R:
            bound = signature.bind(*args, **options)
            given = bound.arguments
            level = finite("value", given.get("value", 0.0)) if cuts else None
            skin = Skin.of(given[name], (), given.get("tolerance"))
            check_same_space(skin.data, bound.args[0])
            given[name] = _Enclosure(skin, level)
            return function(*bound.args, **bound.kwargs)

        @functools.wraps(function)
        def by_anything(*args: P.args, **options: P.kwargs) -> R:
            given = args[1] if len(args) > 1 else options.get(name)
            is_surface = isinstance(given, surfaces | SurfaceLocator)
            return (by_surface if is_surface else function)(*args, **options)

        return by_anything

    return decorate


@device_class
class _Enclosure:
    """A closed surface as an implicit function, which is exact only as far out as a filter looks.

    A cell that a level crosses has all its points within its own diameter of that level. With no
    level, only the sign is right.
    """

    def __init__(self, skin: Skin, level: float | None) -> None:
        self.skin, self.level = skin, level
        self.search, self.reach = skin.closed_search(skin.data.device), math.inf

    def suited_to(self, data: DataSet) -> _Enclosure:
        suited = _Enclosure(self.skin, self.level)
        suited.search = self.skin.closed_search(data.device)
        if self.level is not None and not has_higher_order(data):
            widest = _largest_diameter(data.topology.cell_points, data.mesh.points)
            suited.reach = 1.01 * (abs(self.level) + float(widest))
        return suited

    @func
    def value(self, p: Any) -> Any:
        if self.level is None:
            return -1.0 if self.search.contains(p) else 1.0
        return self.search.signed_distance(p, self.reach)


@kernel(lanes=1)
def _measure(
    search: TriangleSearch, positions: AnyArray, order: Array | None, signed: bool, out: Array
) -> None:
    """Each search in a run of positions starts from the triangle that the one before found."""
    for run in range(ceil_div(len(out), _RUN)):
        leaf = i64(-1)
        for i in range(_RUN * run, min(_RUN * (run + 1), len(out))):
            p = i if order is None else order[i]
            distance, (leaf, _) = search.nearest(positions[p], math.inf, leaf)
            if signed:
                distance = search.with_sign(positions[p], distance)
            out[p] = distance if all(isfinite(positions[p])) else math.nan


@kernel(lanes=1)
def _largest_diameter(cells: RaggedArray, points: AnyArray) -> Any:
    largest = points.dtype.scalar(0)
    for c in range(len(cells)):
        lower, upper = empty_box(points.dtype)
        for j in range(cells.count(c)):
            lower, upper = (
                min(lower, points[cells.item(c, j)]),
                max(upper, points[cells.item(c, j)]),
            )
        largest = max(largest, length(upper - lower))
    return largest
