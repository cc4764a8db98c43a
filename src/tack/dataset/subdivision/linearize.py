"""Halving quadratic cells until linear ones can stand for them."""

from __future__ import annotations

import functools
import itertools
import math
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, ClassVar, NamedTuple, TypeAlias

import numpy as np

from tack import Array, constant, device_class, empty, func, kernel, zeros
from tack.algorithms import count_nonzero
from tack.algorithms.selection import take
from tack.arrays.reductions import numbers_in
from tack.dataset.arguments.numbers import as_number
from tack.dataset.fields.field import Field
from tack.dataset.model.dataset import DataSet
from tack.dataset.model.needs import Needs, Total, is_known, known_max
from tack.dataset.numerics.ranges import finite_range
from tack.dataset.output.mapping import FieldSelection
from tack.dataset.output.origins import Origins, Relation
from tack.dataset.output.take import take_cells
from tack.dataset.shapes import TETRAHEDRON, Shape
from tack.dataset.shapes.halving import TETRAHEDRON_DIAGONAL, children
from tack.dataset.shapes.tables import with_tables
from tack.dataset.subdivision.refinement import check_growth, refine_once
from tack.dataset.topology.groups import ids_by_shape
from tack.dataset.topology.masks import flagged
from tack.dataset.views.cells import CellView
from tack.dataset.views.launch import PerShape, launch
from tack.lang.types import u8
from tack.math import isfinite
from tack.notices import warn

TOLERANCE = 0.01
"""What `tolerance=None` aims at."""

CELL_BUDGET = 1_000_000
"""With `tolerance=None`, no halving but the first makes more cells than this."""

_MARGIN = constant(2)
"""How much more a quadratic can stray from a linear cell than it does at its nodes."""

_BYTES_PER_CELL = 128
"""Less than halving takes at its peak for each new flat or solid cell, even with no fields."""

_ADVICE = (
    "for a coarser subdivision of the quadratic cells, raise the tolerance, "
    "or carry fewer quadratic fields with fields="
)

_Near: TypeAlias = tuple[str, Sequence[float]] | None


def check_tolerance(tolerance: float | None) -> None:
    if tolerance is not None and not 1e-6 <= as_number("tolerance", tolerance) < math.inf:
        raise ValueError(
            f"tolerance is a fraction of a field's range, from 1e-6, not {tolerance!r}"
        )


def is_quadratic(data: DataSet) -> bool:
    return bool(_quadratic_fields(data))


def linearized(data: DataSet, tolerance: float | None, near: _Near = None) -> DataSet:
    """Linear cells on which each field and the geometry stray by at most that share of its range.

    All cells are halved alike, so they conform. `near` is a field and some levels: cells that
    cannot reach a level are dropped on the way. With no tolerance, the halving also stops at
    `CELL_BUDGET`, and a warning gives the error that is left.
    """
    with _naming_subdivision():
        (stage,) = deque(_stages(data, tolerance, near), maxlen=1)
        if tolerance is None and stage.error > TOLERANCE:
            warn(
                f"quadratic cells are subdivided to within {stage.error:.1%} of the fields' "
                f"ranges, since {TOLERANCE:.0%} would take over {CELL_BUDGET:,} cells: "
                "in Python, pass tolerance= to go further"
            )
        selection = FieldSelection(stage.data)
        if stage.is_halved:
            return refine_once(selection, 1)
        return selection.map_onto(stage.data.topology, Origins(None, None, Relation.CUT))


def needs_for_linearizing(data: DataSet, tolerance: float | None, near: _Near = None) -> Needs:
    """What `linearized` needs: the fields' ranges, and then one stage's measures at a time."""
    maxima: dict[Any, Any] = {
        ("range", name): _extremes(field) for name, field in _quadratic_fields(data).items()
    }
    if maxima and all(map(is_known, maxima)):
        with _naming_subdivision():
            for stage in _stages(data, tolerance, near):
                maxima |= stage.measures
                if not all(map(is_known, stage.measures)):
                    break
    return Needs(maxima=maxima, is_provisional=bool(maxima))


class _Stage(NamedTuple):
    """Quadratic cells on the way to linear ones.

    Attributes:
        measures: By topic, this piece's numbers on which all pieces must agree to go on alike.
        is_halved: Whether the cells are to be halved again.
        error: The most that linear cells then stray, as a share of a range.
    """

    data: DataSet
    measures: dict[Any, Any]
    is_halved: bool
    error: float


def _stages(data: DataSet, tolerance: float | None, near: _Near) -> Iterator[_Stage]:
    """The cells before each halving. The last stage has one halving left, or none."""
    ranges = [*map(_range, *zip(*_quadratic_fields(data).items(), strict=True))]
    aim = tolerance or TOLERANCE
    for depth in itertools.count():
        if near:
            data = take_cells(FieldSelection(data), _reaching(data, *near))
        measures = {
            ("deviations", depth): _deviations(data, ranges),
            Total(f"children at depth {depth}"): _count_children(data),
        }
        deviations, counts = map(known_max, measures, measures.values())
        (error, next_error), (cells, next_cells) = _MARGIN * deviations, counts
        budget = CELL_BUDGET if tolerance is None else math.inf
        if error <= aim or (depth and cells > budget):
            yield _Stage(data, measures, False, error)
            return
        # Each later halving leaves a quarter of the error.
        levels = 1 + math.ceil(math.log(max(1.0, next_error / aim), 4))
        if tolerance is not None:
            check_growth(data, levels - levels // 3 if near else levels, _ADVICE)
            if not near:
                _check_room(data, levels)
        yield _Stage(data, measures, True, next_error)
        # Near a level, many children are dropped before they are halved in their turn.
        if levels == 1 or (cells if near else next_cells) > budget:
            return
        data = refine_once(FieldSelection(data), 2)


@contextmanager
def _naming_subdivision() -> Iterator[None]:
    try:
        yield
    except MemoryError as error:
        raise MemoryError(f"{error}: {_ADVICE}") from None


def _check_room(data: DataSet, levels: int) -> None:
    """Ask now for the least memory that the last halving takes, so as to fail before the work."""
    cells, next_cells = _count_children(data).tolist()
    count = int(cells * (next_cells / max(cells, 1)) ** (levels - 1))
    if count > CELL_BUDGET:
        empty((count, _BYTES_PER_CELL), u8, device=data.device)


def _count_children(data: DataSet) -> Any:
    """How many cells one halving makes, and two. Ghost cells count in the piece that owns them."""
    is_owned, counts = data.ghosts.is_owned("cells"), np.zeros(2, np.int64)
    for shape, ids in ids_by_shape(data.topology):
        count = len(ids) if is_owned is None else count_nonzero(take(is_owned, ids))
        family = [child.shape for child in children(shape)]
        counts += count * np.array([len(family), sum(len(children(each)) for each in family)])
    return counts


def _quadratic_fields(data: DataSet) -> dict[str | None, Field]:
    named = ((None, data.geometry), *data.fields.items())
    return {name: field for name, field in named if getattr(field.space, "order", 1) > 1}


def _extremes(field: Field) -> Any:
    """The lowest values negated, and the highest, so that both are maxima."""
    return finite_range(field.values) * [[-1], [1]]


def _range(name: str | None, field: Field) -> float:
    """The widest of a field's components' ranges, or 0 if that is mere rounding."""
    lowest, highest = known_max(("range", name), _extremes(field)) * [[-1], [1]]
    size, type = float(np.fmax.reduce(highest - lowest, initial=0)), field.values.dtype.scalar
    eps = np.finfo(type.dtype).eps if type.is_float else 0
    noise = eps * np.fmax.reduce(abs(highest), initial=0)
    return size if size > 1e3 * noise else 0.0


def _deviations(data: DataSet, ranges: Sequence[float]) -> Any:
    """The largest deviation as a share of its field's range: now, and after one halving."""
    shares = [
        np.divide(pair, size)
        for field, size in zip(_quadratic_fields(data).values(), ranges, strict=True)
        if size
        for pair in launch(_largest_deviations, field.space.mesh, "cells", field, _TABLES)
    ]
    return np.max([(0.0, 0.0), *shares], axis=0)


def _reaching(data: DataSet, name: str, levels: Sequence[float]) -> Array:
    """The cells in which a quadratic field may reach one of the levels."""
    marks = zeros(data.num_cells, u8, device=data.device)
    for level in levels:
        launch(_mark_reaching, data.mesh, "cells", data.fields[name], _TABLES, level, marks)
    return flagged(marks)


@device_class
class _NodeTables:
    """What `_deviation_in` needs to know of a shape.

    Attributes:
        MEANS: For each node, the weights of the corners in a linear field's value there.
        QUADS: The corners of each four-sided face, or of the flat cell itself.
        DIAGONALS: For the edge that halving adds inside a tetrahedron, the weights of the nodes in
            its deviation. It is parallel to no other edge, so it may stray more than they did.
    """

    MEANS: ClassVar[Any]
    QUADS: ClassVar[Any]
    DIAGONALS: ClassVar[Any]


@functools.cache
def _tables_of(shape: Shape) -> type[_NodeTables]:
    means = [[(j in node) / len(node) for j in range(len(shape.corners))] for node in shape.nodes]
    diagonals = []
    if shape is TETRAHEDRON:
        # The value in the cell's middle, less the mean of the diagonal's ends.
        middle = [1 / 4 if len(node) == 2 else -1 / 8 for node in shape.nodes]
        ends = [node in TETRAHEDRON_DIAGONAL for node in shape.nodes]
        diagonals = [[weight - is_end / 2 for weight, is_end in zip(middle, ends, strict=True)]]
    return with_tables(_NodeTables, shape.name, MEANS=means, QUADS=shape.quads, DIAGONALS=diagonals)


_TABLES = PerShape(_tables_of)


@func
def _deviation_in(u: Any, c: int, tables: type[_NodeTables]) -> float:
    """How far a field in a cell is from a linear one, at most.

    A node is held against the mean of its corners, and a quad against its pairs of triangles.
    """
    values, most = u.relatives(c), 0.0
    if u.basis.ORDER > 1:
        for n, weights in enumerate(tables.MEANS):
            mean = sum(weights[j] * values[j] for j in range(len(weights)) if weights[j])
            for number in numbers_in(values[n] - mean):
                most = max(most, abs(number))
    for a, b, d, e in tables.QUADS:
        for number in numbers_in(values[a] - values[b] + values[d] - values[e]):
            most = max(most, abs(number) / 4)
    return most


@kernel(lanes=1)
def _largest_deviations(cells: CellView, u: Any, tables: type[_NodeTables]) -> tuple[float, float]:
    most, on_diagonals = 0.0, 0.0
    for c in cells:
        deviation, values = _deviation_in(u, c, tables), u.relatives(c)
        most = max(most, deviation if isfinite(deviation) else 0.0)
        for weights in tables.DIAGONALS:
            for number in numbers_in(sum(weights[n] * values[n] for n in range(len(weights)))):
                on_diagonals = max(on_diagonals, abs(number) if isfinite(number) else 0.0)
    return most, max(most / 4, on_diagonals)


@kernel(lanes=1)
def _mark_reaching(
    cells: CellView, u: Any, tables: type[_NodeTables], level: float, marks: Array
) -> None:
    for c in cells:
        values, slack = u.node_values(c), _MARGIN * _deviation_in(u, c, tables)
        marks[c] |= min(*values, values[0]) - slack <= level <= max(*values, values[0]) + slack
