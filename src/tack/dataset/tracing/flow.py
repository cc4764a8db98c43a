"""The flow on one mesh, at one moment or between two time steps, as kernels read it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
import numpy.typing as npt

from tack import constant, device_class, func, kernel
from tack.arrays.computed import AnyArray
from tack.dataset.arguments.fields import in_space
from tack.dataset.locate.candidates import TreeSearch
from tack.dataset.locate.cells import CellSearch
from tack.dataset.locate.moving import blend, geometry_at
from tack.dataset.locate.parametric import value_at
from tack.dataset.model.collective import AnyDataSet
from tack.dataset.model.dataset import DataSet
from tack.dataset.tracing.held_cell import CellLoader, HeldCell
from tack.dataset.views.vectors import length

UNKNOWN = constant(-2)
"""What stands in place of a cell where a piece must first ask the others."""


@device_class
class Flow:
    """The fields that move particles. A `weight` says how far a moment is from step to step.

    Particles run in the cells of the highest dimension. On a surface or a line, a position is
    *lifted*: it may be off the mesh by as much as it has `moved`, and is brought back.

    Args:
        steps: One dataset, or two with one topology.
        names: The velocity, and then the other fields that the particles' physics reads.
        bounds: The `bounds_of` the whole dataset, if these are pieces.

    Attributes:
        travel: The furthest that a node moves between the steps.
        tree: The search for cells, unless the mesh is a plain grid, which has no walls within it.
    """

    IS_PIECE: ClassVar[bool] = False

    def __init__(
        self, steps: Sequence[DataSet], names: Sequence[str], bounds: npt.NDArray[Any] | None = None
    ) -> None:
        self.steps, earlier, later = steps, steps[0].mesh, steps[-1].mesh
        is_moving = later.nodes is not earlier.nodes
        locator = CellSearch(steps[0], later if is_moving else None).among_highest()
        bounds = bounds_of(steps) if bounds is None else bounds
        self.locator = locator.within(bounds) if np.isfinite(bounds).all() else locator
        self.is_curved = may_be_curved(locator.dimension, bounds)
        self.travel = _furthest(earlier.nodes, later.nodes) if is_moving else 0.0
        self.samplers = tuple(
            tuple(locator.sampler(step.fields[name]) for step in steps) for name in names
        )
        self._velocity, self.cell_points = names[0], earlier.topology.cell_points
        self.tree = locator.candidates if isinstance(locator.candidates, TreeSearch) else None
        self.loader = CellLoader(locator, [step.fields[names[0]] for step in steps])

    def is_velocity(self, name: str) -> bool:
        """Whether a field's samples are just the velocities that particles have met."""
        dtype = self.steps[0].fields[name].values.dtype
        return dtype.scalar is self.locator.dtype.scalar and all(
            step.fields[name].values is step.fields[self._velocity].values for step in self.steps
        )

    @func
    def locate(
        self, position: Any, weight: Any, hint: int, moved: Any
    ) -> tuple[Any, Any, Any, Any]:
        """The cell at a position, the place in it, the position there, and the cell's distance.

        The distance is given even from past the cell's boundary, where the cell is -1.
        """
        locator, is_lifted = self.locator, self.loader.kind.DIMENSION < 3
        cell, place, distance = locator.nearest(
            position, hint, moved if is_lifted else 0.0, is_lifted, weight
        )
        for cells, later in zip(locator.views, locator.later_views, strict=True):
            if is_lifted and cell >= 0 and locator.has_shape(cell, cells):
                position = value_at(cells, geometry_at(cells, later, weight), cell, place)
        return cell, place, position, distance

    @func
    def may_be_elsewhere(self, position: Any, reach: Any) -> bool:
        """Whether another piece may hold a position."""
        return False

    @func
    def velocity(self, held: HeldCell, place: Any, weight: Any) -> Any:
        if self.loader.basis is not None:  # noqa: SIM102
            if self.loader.kind.ALL_HAVE_MODES or held.has_modes:
                return self.loader.velocity(held, place[1], weight)
        return in_space(self._value(self.samplers[0], held.cell, place, weight))

    @func
    def inputs(self, cell: int, place: Any, weight: Any) -> Any:
        """The values of the fields other than the velocity."""
        return tuple(self._value(each, cell, place, weight) for each in self.samplers[1:])

    @func
    def tangential(self, held: HeldCell, vector: Any, weight: Any) -> Any:
        """On a surface, the part of a vector that lies in it."""
        normal = self.loader.normal(held, weight)
        return vector if normal is None else vector - vector.dot(normal) * normal

    @func
    def _value(self, samplers: Any, cell: int, place: Any, weight: Any) -> Any:
        values = tuple(self.locator.dtype.scalar(each.value(cell, place)) for each in samplers)
        return values[0] if len(values) == 1 else blend(values[0], values[1], weight)


def bounds_of(steps: Sequence[AnyDataSet]) -> npt.NDArray[Any]:
    """The corners of the steps' boxes."""
    return np.vstack([step.bounds for step in steps])


def may_be_curved(dimension: int, bounds: npt.NDArray[Any]) -> bool:
    """Whether a mesh is a line, or a surface that lies in no plane of constant x, y or z."""
    return dimension < 2 or (dimension == 2 and bool(np.ptp(bounds, axis=0).all()))


@kernel
def _furthest(earlier: AnyArray, later: AnyArray) -> float:
    furthest = 0.0
    for i in range(len(earlier)):
        furthest = max(furthest, length(later[i] - earlier[i]))
    return furthest
