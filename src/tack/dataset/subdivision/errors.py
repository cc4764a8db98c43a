"""How far a field of higher order strays from linear leaves, judged at a lattice in each."""

from __future__ import annotations

import functools
import math
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from tack import Array, Device, array, constant, device_class, func, kernel, local_array, vec2
from tack.arrays.computed import AnyArray
from tack.arrays.reductions import numbers_in
from tack.dataset.fields.field import Field
from tack.dataset.shapes import PYRAMID, TETRAHEDRON, Shape
from tack.dataset.shapes.elements import element
from tack.dataset.shapes.halving import TETRAHEDRON_DIAGONAL
from tack.dataset.shapes.tables import with_tables
from tack.dataset.subdivision.leaves import Leaves, parametric
from tack.dataset.topology.averaging import float_type
from tack.dataset.topology.ragged import CSR
from tack.dataset.views.launch import view_of
from tack.dataset.views.vectors import rounding_of
from tack.lang.types import ElementType, ScalarType
from tack.math import isfinite

MARGIN = constant(2)
"""How much more a field can stray from a linear cell than it does at the samples."""

OUT_OF_REACH = constant(-1.0)
"""In place of the error of a leaf in which a field reaches none of some levels."""


class Cut(NamedTuple):
    """What is about to be cut.

    Attributes:
        name: That of the field being cut.
        keeps_cells: Whether the cells that reach none of the levels are wanted.
        function: The implicit function that the field has the nodes' values of, or None.
    """

    name: str
    levels: Sequence[float]
    keeps_cells: bool
    function: Any = None


def measure(
    leaves: Leaves,
    groups: Mapping[Shape, Array | None],
    depth: int,
    field: Field,
    size: float,
    cut: Cut | None,
    errors: Array,
) -> None:
    """Raise the `errors` of some leaves to a field's, as a share of `size`.

    Args:
        groups: By shape, leaves that have been halved `depth` times, and never split otherwise.
        cut: If given, the field counts only where it may reach one of these levels.
        errors: For each leaf its error, and a bound on its children's, or else infinity.
    """
    mesh, topology, order = leaves.source.mesh, leaves.data.topology, field.space.kind[1]
    type, scale = float_type(field.values.dtype), MARGIN / size if size else 0.0
    # On a small leaf the terms of high degree have died away.
    samples = min(order, max(3, math.ceil(2 * order / 2**depth)))
    levels, unreached = None, 0.0 if cut and cut.keeps_cells else float(OUT_OF_REACH)
    if cut:
        with np.errstate(over="ignore"):
            levels = array(np.array(cut.levels, type.scalar.dtype), device=topology.device)
    tree = topology.cell_points, leaves.roots, leaves.places if depth else None, mesh.topology.types
    for shape, chosen in groups.items():
        lattice = _lattice(shape, samples, type.scalar, topology.device)
        reach = max(MARGIN, element(shape, samples).lebesgue_constant if order > 2 else 0.0)
        for root in mesh.topology.shapes:
            if root is shape or (depth and (root, shape) == (PYRAMID, TETRAHEDRON)):
                cells = view_of(root)(mesh, None)
                u = (
                    _Implicit(cut.function, cells)
                    if depth and cut and cut.function
                    else field.view(cells)
                )
                _measure(
                    u, type, lattice, *tree, chosen, scale, levels, float(reach), unreached, errors
                )


@device_class
class _Implicit:
    """A function of position, as a field with a basis. Between the nodes it is no polynomial."""

    def __init__(self, function: Any, cells: Any) -> None:
        self.cells, self.basis = cells, _ImplicitBasis(function, cells)

    @func
    def first(self, c: int) -> Any:
        return 0.0

    @func
    def relatives(self, c: int) -> Any:
        return self.cells.geometry.node_values(c)


@device_class
class _ImplicitBasis:
    IS_TABULATED, IS_LINEAR = True, False

    def __init__(self, function: Any, cells: Any) -> None:
        self.function, self.geometry = getattr(function, "value", function), cells.geometry.basis

    @func
    def value(self, nodes: Any, pc: Any) -> Any:
        return self.function(self.geometry.value(nodes, pc))


@device_class
class _Lattice:
    """The samples in a leaf of one shape, the first of which are its corners.

    Attributes:
        weights: For each sample, the corners' weights in a linear field's value there.
        MEANS: The same as constants, up to order 2.
        QUADS: The corners of each four-sided face, or of the flat cell itself.
        DIAGONALS: For the edge that halving adds in a quadratic tetrahedron, the samples' weights
            in its deviation. It is parallel to no other edge, so it may stray more than they did.
    """

    CORNERS: ClassVar[int]
    MEANS: ClassVar[Any]
    QUADS: ClassVar[Any]
    DIAGONALS: ClassVar[Any]

    def __init__(self, weights: Array) -> None:
        self.weights = weights


@functools.cache
def _lattice(shape: Shape, order: int, scalar: ScalarType, device: Device) -> _Lattice:
    weights = array(element(shape, order).corner_weights, scalar, device=device)
    return _class_for(shape, order if order <= 2 else 0)(weights)


@functools.cache
def _class_for(shape: Shape, order: int) -> type[_Lattice]:
    diagonals: Any = []
    if (shape, order) == (TETRAHEDRON, 2):
        # The value in the cell's middle, less the mean of the diagonal's ends.
        diagonals = element(shape, 2).tabulate([shape.middle(shape.whole)])
        diagonals -= [(node in TETRAHEDRON_DIAGONAL) / 2 for node in shape.nodes]
    return with_tables(
        _Lattice,
        f"{shape} {order}",
        CORNERS=len(shape.corners),
        MEANS=element(shape, order).corner_weights if order else (),
        QUADS=shape.quads,
        DIAGONALS=diagonals,
    )


@func
def _largest(value: Any) -> Any:
    return max(0.0, *(abs(number) for number in numbers_in(value)))


@func
def _sample(u: Any, c: int, relatives: Any, lattice: _Lattice, corners: Any, n: int) -> Any:
    """The relative value at a leaf's sample. With no `corners`, the leaf is the root itself."""
    if corners is None:
        return u.relative(c, n)
    place = sum(lattice.weights[n, j] * corner for j, corner in enumerate(corners))
    return u.basis.value(relatives, parametric(u.cells, place))


@func
def _unrolled(u: Any, type: Any, c: int, lattice: _Lattice, corners: Any) -> tuple[Any, Any, Any]:
    """Up to order 2: the values at the corners, and the deviations of the samples and diagonals."""
    values = relatives = u.relatives(c)
    if corners is not None:
        samples = local_array(type, len(lattice.MEANS))
        for n in range(len(lattice.weights)):
            samples[n] = _sample(u, c, relatives, lattice, corners, n)
        values = tuple(samples[n] for n in range(len(lattice.MEANS)))
    most, on_diagonals = 0.0, 0.0
    for n, weights in enumerate(lattice.MEANS):
        mean = sum(weights[j] * values[j] for j in range(len(weights)) if weights[j])
        most = max(most, _largest(values[n] - mean))
    for weights in lattice.DIAGONALS:
        on_diagonals = _largest(sum(weights[n] * values[n] for n in range(len(weights))))
    # A pyramid's field is no polynomial, so nothing bounds its children's deviations.
    return values[: lattice.CORNERS], most, math.inf if u.cells.HAS_APEX else on_diagonals


@func
def _tabulated(u: Any, type: Any, c: int, lattice: _Lattice, corners: Any) -> tuple[Any, Any, Any]:
    values, relatives, most = local_array(type, lattice.CORNERS), u.relatives(c), 0.0
    for n in range(len(lattice.weights)):
        value = _sample(u, c, relatives, lattice, corners, n)
        if n < lattice.CORNERS:
            values[n] = value
        else:
            mean = sum(lattice.weights[n, j] * values[j] for j in range(lattice.CORNERS))
            most = max(most, _largest(value - mean))
    return tuple(values[j] for j in range(lattice.CORNERS)), most, math.inf


@kernel(lanes=1)
def _measure(
    u: Any,
    type: ElementType,
    lattice: _Lattice,
    rows: CSR,
    roots: Array,
    places: Array | None,
    root_types: AnyArray,
    ids: Array | None,
    scale: float,
    levels: Array | None,
    reach: float,
    unreached: float,
    errors: Array,
) -> None:
    """A sample is held against its corners' mean, and a quad against its pairs of triangles."""
    for i in range(len(roots if ids is None else ids)):
        leaf, count = i if ids is None else ids[i], lattice.CORNERS
        c = roots[leaf]
        if root_types[c] != u.cells.code or errors[leaf][0] == OUT_OF_REACH:
            continue
        corners = (
            None if places is None else tuple(places[rows.start(leaf) + j] for j in range(count))
        )
        deviations = _tabulated if u.basis.IS_TABULATED else _unrolled
        values, most, in_children = deviations(u, type, c, lattice, corners)
        for a, b, d, e in lattice.QUADS:
            most = max(most, _largest(values[a] - values[b] + values[d] - values[e]) / 4)
        noise = 16 * rounding_of(type.scalar) * max(0.0, *(_largest(value) for value in values))
        if isfinite(most) and scale > 0 and not u.basis.IS_LINEAR:
            found = vec2(most - noise, max(most / 4, in_children)) * scale
            errors[leaf] = max(errors[leaf], errors.dtype.scalar(found))
        if levels is not None:
            ends = tuple(u.first(c) + value for value in values)
            slack = reach * most + noise + 2 * rounding_of(type.scalar) * abs(ends[0])
            low, high, is_reached = min(*ends, ends[0]) - slack, max(*ends, ends[0]) + slack, False
            for k in range(len(levels)):
                is_reached |= low <= levels[k] <= high
            if not is_reached:
                errors[leaf] = unreached
