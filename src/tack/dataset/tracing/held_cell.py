"""The cell that a particle is in, held in registers, so that most stages read no memory.

A linear cell of any fixed shape maps the unit cube or square by a multilinear polynomial, and has
its velocity as another. A particle holds their coefficients, the *modes*, until it leaves the cell.
Particles in cells of different shapes therefore run the same instructions, in a CPU's lanes.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from tack import constant, device_class, func, identity
from tack.dataset.arguments.fields import in_space
from tack.dataset.fields.field import Field
from tack.dataset.fields.spaces import H1
from tack.dataset.locate.cells import CellSearch
from tack.dataset.locate.parametric import relative_at
from tack.dataset.shapes import HEXAHEDRON, QUAD, Shape
from tack.dataset.shapes.basis import Sparse, basis_of
from tack.dataset.shapes.elements import element
from tack.dataset.shapes.tables import with_tables
from tack.dataset.views.vectors import duals, frame, rounding_of
from tack.lang.types import i32, i64
from tack.math import sqrt

_MAX_ITERATIONS = constant(6)
"""A position that takes more is left to the locator."""


class HeldCell(NamedTuple):
    """One cell. A *pair* has a value in the first time step, and its change if it has any.

    Attributes:
        axes: The gradients of the parametric coordinates, in the middle.
        normals: On a surface, a pair of normals.
        has_modes: Whether the cell is linear and of a fixed shape. The rest is only for those.
        geometry: A pair of matrices: the first corner, and relative to it the middle and the modes.
        velocity: A pair of matrices of modes.
        close: How near a position counts as reached, for the rounding of the cell's own size.
        slack: How far a parametric coordinate may be out of its range.
        middle: The parametric coordinates of the middle.
        simplex_axes: 1 for each axis along which the coordinates add up to at most 1.
    """

    cell: Any
    axes: Any
    normals: Any
    has_modes: Any
    geometry: Any
    velocity: Any
    close: Any
    slack: Any
    middle: Any
    simplex_axes: Any

    @func
    def crossings(self, vector: Any) -> Any:
        """How many cells like this one a displacement crosses."""
        return abs(self.axes @ vector).max()


@device_class
class CellLoader:
    """Loads a mesh's cells with the velocity of one or two time steps, and evaluates those held.

    Attributes:
        basis: The polynomials that all the shapes with modes have in common, or None if none has.
        to_modes: For each of the locator's views, the matrix from its corners' values to modes.
    """

    def __init__(self, locator: CellSearch, velocities: Sequence[Field]) -> None:
        views, spaces = locator.views, [each.space for each in velocities]
        is_linear = locator.source.data.mesh.order == 1 and {s.kind for s in spaces} == {(H1, 1)}
        shapes = [v.SHAPE for v in views if is_linear and v.is_fixed and v.dimension > 1]
        common = shapes[0] if len(shapes) == 1 else HEXAHEDRON if locator.dimension == 3 else QUAD
        basis = basis_of(common, 1)
        self.basis: Any = basis if shapes else None
        self.to_modes = tuple(
            _to_modes(v.SHAPE, common) if v.SHAPE in shapes else None for v in views
        )
        self.velocities = tuple(each.values for each in velocities)
        self.locator = locator
        self.kind: Any = _kind(
            len(basis.EXPONENTS) if shapes else 1,
            1 + any(each is not None for each in locator.later_views),
            len(velocities),
            locator.dimension,
            len(shapes) == len(views),
        )

    @func
    def nothing(self) -> HeldCell:
        kind, zero = self.kind, self.locator.dtype(0)
        return HeldCell(
            i64(-1),
            [zero for _ in range(3)],
            tuple(zero for _ in range(kind.GEOMETRIES)),
            i32(0),
            tuple([zero for _ in range(kind.MODES + 2)] for _ in range(kind.GEOMETRIES)),
            tuple([zero for _ in range(kind.MODES)] for _ in range(kind.VELOCITIES)),
            zero.x,
            zero,
            zero,
            zero,
        )

    @func
    def load(self, c: int) -> HeldCell:
        held, locator = self.nothing(), self.locator
        each = zip(locator.views, locator.later_views, self.to_modes, strict=True)
        for cells, later, to_modes in each:
            if cells.dimension and locator.has_shape(c, cells):
                steps = (cells,) if later is None else (cells, later)
                held = held._replace(axes=_axes(cells, c))
                if cells.dimension == 2:
                    held = held._replace(normals=_pair(tuple(step.normal(c) for step in steps)))
                if to_modes is not None:
                    held = self._with_modes(held, steps, to_modes, c)
        return held._replace(cell=c)

    @func
    def _with_modes(self, held: HeldCell, steps: Any, to_modes: Any, c: int) -> HeldCell:
        scalar, cells = self.locator.dtype.scalar, steps[0]
        ids = cells.geometry.dofs.row(c, cells.CORNERS)
        geometry = tuple(self._geometry_of(step, to_modes, c) for step in steps)
        return held._replace(
            has_modes=i32(1),
            geometry=_pair(geometry),
            velocity=_pair(
                tuple(scalar(_velocity_modes(u, to_modes, ids)) for u in self.velocities)
            ),
            close=4 * rounding_of(scalar) * sum(abs(mode).sum() for mode in tuple(geometry[0])[2:]),
            # Well within the locator's margin, so that it too finds whatever is found here.
            slack=min(
                scalar([abs(axis).sum() for axis in held.axes]) * self.locator.margin / 4, 1 / 64
            ),
            middle=scalar(cells.MIDDLE),
            simplex_axes=scalar([k < cells.SIMPLEX_AXES for k in range(3)]),
        )

    @func
    def _geometry_of(self, cells: Any, to_modes: Any, c: int) -> Any:
        modes = to_modes.times(cells.geometry.relatives(c))
        return [cells.geometry.first(c), relative_at(self.basis, modes, cells.MIDDLE), *modes]

    @func
    def fit(self, held: HeldCell, position: Any, weight: Any) -> tuple[Any, Any, Any]:
        """Whether the cell holds a position, its parametric coordinates, and the position in it."""
        if self.basis is None:
            return False, position, position
        basis, margin = self.basis, self.locator.dtype.scalar(self.locator.margin)
        rows = tuple(at_weight(held.geometry, weight))
        origin, centre, modes = rows[0], rows[1], rows[2:]
        target, normal = position - origin, self.normal(held, weight)
        rounding = rounding_of(self.locator.dtype.scalar)
        pc = held.middle + self._step(held.axes, target - centre)
        iteration, is_settled = i32(0), False
        while True:
            miss = target - relative_at(basis, modes, pc)
            off = 0.0 if normal is None else miss.dot(normal)
            is_settled = (
                is_settled
                or abs(miss if normal is None else miss - off * normal).sum() <= held.close
            )
            if is_settled or iteration == _MAX_ITERATIONS or not abs(pc - held.middle).max() < 1:
                break
            step = self._step([*duals(frame(basis.slopes(modes, basis.powers(pc))))], miss)
            pc, iteration = pc + step, iteration + 1
            is_settled = abs(step).sum() <= sqrt(rounding) / 2
        slack = held.slack
        is_within = all((-slack <= pc) & (pc <= 1 + slack))
        is_within &= pc.dot(held.simplex_axes) <= 1 + slack[:2].min()
        is_inside = held.has_modes != 0 and is_settled and is_within and abs(off) <= margin / 2
        there = position if normal is None else position - off * normal
        return is_inside, min(max(pc, 0.0), 1.0), there

    @func
    def velocity(self, held: HeldCell, pc: Any, weight: Any) -> Any:
        return relative_at(self.basis, at_weight(held.velocity, weight), pc)

    @func
    def normal(self, held: HeldCell, weight: Any) -> Any:
        """A surface's normal. For other meshes it is None."""
        if self.kind.DIMENSION != 2:
            return None
        normal = at_weight(held.normals, weight)
        return normal if len(held.normals) == 1 else normal.normalized()

    @func
    def _step(self, axes: Any, miss: Any) -> Any:
        return [axes[k].dot(miss) if k < self.kind.DIMENSION else 0.0 for k in range(3)]


@device_class
class _Kind:
    """How many modes a cell has, in how many steps its geometry and velocity differ, and more."""

    MODES: ClassVar[int]
    GEOMETRIES: ClassVar[int]
    VELOCITIES: ClassVar[int]
    DIMENSION: ClassVar[int]
    ALL_HAVE_MODES: ClassVar[bool]


@functools.cache
def _kind(*counts: int) -> type[_Kind]:
    return with_tables(_Kind, str(counts), **dict(zip(_Kind.__annotations__, counts, strict=True)))


@functools.cache
def _to_modes(shape: Shape, common: Shape) -> type[Sparse]:
    corners = [basis_of(shape, 1).weights(corner) for corner in element(common, 1).coordinates]
    matrix = np.array(basis_of(common, 1).MODES.times(np.array(corners)))
    return Sparse.of(f"{shape} as {common}", matrix * (np.arange(matrix.shape[1]) > 0))


@func
def _velocity_modes(velocities: Any, to_modes: Any, ids: Any) -> Any:
    """The first mode is the constant one."""
    values = tuple(in_space(velocities[point]) for point in ids)
    modes = to_modes.times(tuple(value - values[0] for value in values))
    return [values[0] + modes[0], *modes[1:]]


@func
def _axes(cells: Any, c: int) -> Any:
    """A cell that is not of a fixed shape counts as a cube of its measure."""
    if cells.is_fixed:
        geometry = cells.geometry
        axes = duals(frame(geometry.basis.derivatives(geometry.relatives(c), cells.MIDDLE)))
        return [axes[k] if k < cells.dimension else 0 * axes[0] for k in range(3)]
    measure, side = cells.scaled_measure(c)
    return identity(3) / (side * abs(measure) ** (1 / cells.dimension))


@func
def _pair(values: Any) -> Any:
    """The value in the first step, and if there is a second, the change."""
    return values if len(values) == 1 else (values[0], values[1] - values[0])


@func
def at_weight(pair: Any, weight: Any) -> Any:
    return pair[0] if len(pair) == 1 else pair[0] + weight * pair[1]
