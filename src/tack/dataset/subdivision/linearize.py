"""Halving quadratic cells until linear ones can stand for them."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from tack import Array, constant, device_class, func, kernel, zeros
from tack.arrays.reductions import numbers_in
from tack.dataset.arguments.numbers import as_number
from tack.dataset.fields.field import Field
from tack.dataset.model.dataset import DataSet
from tack.dataset.model.needs import Needs, is_known, known_max
from tack.dataset.numerics.ranges import finite_range
from tack.dataset.output.mapping import FieldSelection
from tack.dataset.output.origins import Origins, Relation
from tack.dataset.output.take import take_cells
from tack.dataset.shapes import Shape
from tack.dataset.shapes.tables import with_tables
from tack.dataset.subdivision.refinement import check_growth, refine_once
from tack.dataset.topology.masks import flagged
from tack.dataset.views.cells import CellView
from tack.dataset.views.launch import PerShape, launch
from tack.lang.types import u8
from tack.math import isfinite

TOLERANCE = 0.01

_MARGIN = constant(2)
"""How much more a quadratic can stray from a linear cell than it does at its nodes."""

_ADVICE = "raise the tolerance, or carry fewer fields"


def check_tolerance(tolerance: float) -> None:
    if not 1e-6 <= as_number("tolerance", tolerance) < math.inf:
        raise ValueError(
            f"tolerance is a fraction of a field's range, from 1e-6, not {tolerance!r}"
        )


def is_quadratic(data: DataSet) -> bool:
    return bool(_quadratic_fields(data))


def linearized(
    data: DataSet, tolerance: float, near: tuple[str, Sequence[float]] | None = None
) -> DataSet:
    """Linear cells on which each field and the geometry stray by at most that share of its range.

    All cells are halved alike, so they conform. `near` is a field and some levels: cells that
    cannot reach a level are dropped on the way.
    """
    data, levels, _ = _nearly_linear(data, tolerance, near)
    if levels:
        return refine_once(FieldSelection(data), 1)
    return FieldSelection(data).map_onto(data.topology, Origins(None, None, Relation.CUT))


def needs_for_linearizing(
    data: DataSet, tolerance: float, near: tuple[str, Sequence[float]] | None = None
) -> Needs:
    """What `linearized` needs: first the fields' ranges, and then each halving's deviation."""
    ranges: dict[Any, Any] = {
        ("range", name): _extremes(field) for name, field in _quadratic_fields(data).items()
    }
    if not ranges or not all(map(is_known, ranges)):
        return Needs(maxima=ranges, is_provisional=bool(ranges))
    deviations = _nearly_linear(data, tolerance, near)[2]
    return Needs(maxima=ranges | deviations, is_provisional=True)


def _nearly_linear(
    data: DataSet, tolerance: float, near: tuple[str, Sequence[float]] | None
) -> tuple[DataSet, int, dict[Any, float]]:
    """The cells when 0 or 1 halvings are left, that number, and the deviations on the way."""
    ranges = [*map(_range, *zip(*_quadratic_fields(data).items(), strict=True))]
    deviations: dict[Any, float] = {}
    while True:
        if near:
            data = take_cells(FieldSelection(data), _reaching(data, *near))
        fields = zip(_quadratic_fields(data).values(), ranges, strict=True)
        topic = "deviation", len(deviations)
        deviations[topic] = max((_deviation(f) / size for f, size in fields if size), default=0.0)
        # Each halving leaves a quarter of the error.
        excess = _MARGIN * known_max(topic, deviations[topic]) / tolerance
        if (levels := math.ceil(math.log(max(1.0, excess), 4))) < 2:
            check_growth(data, levels, _ADVICE)
            return data, levels, deviations
        check_growth(data, levels - levels // 3 if near else levels, _ADVICE)
        data = refine_once(FieldSelection(data), 2)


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


def _deviation(field: Field) -> float:
    by_shape = launch(_largest_deviation, field.space.mesh, "cells", field, _TABLES)
    return float(max(by_shape, default=0))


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
    """

    MEANS: ClassVar[Any]
    QUADS: ClassVar[Any]


@functools.cache
def _tables_of(shape: Shape) -> type[_NodeTables]:
    means = [[(j in node) / len(node) for j in range(len(shape.corners))] for node in shape.nodes]
    return with_tables(_NodeTables, shape.name, MEANS=means, QUADS=shape.quads)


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
def _largest_deviation(cells: CellView, u: Any, tables: type[_NodeTables]) -> float:
    most = 0.0
    for c in cells:
        deviation = _deviation_in(u, c, tables)
        most = max(most, deviation if isfinite(deviation) else 0.0)
    return most


@kernel(lanes=1)
def _mark_reaching(
    cells: CellView, u: Any, tables: type[_NodeTables], level: float, marks: Array
) -> None:
    for c in cells:
        values, slack = u.node_values(c), _MARGIN * _deviation_in(u, c, tables)
        marks[c] |= min(*values, values[0]) - slack <= level <= max(*values, values[0]) + slack
