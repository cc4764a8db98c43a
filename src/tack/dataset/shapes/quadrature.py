"""Gauss rules on the reference cells. A triangle or tetrahedron is a collapsed square or cube."""

from __future__ import annotations

import functools
import itertools
import math
from typing import Any

import numpy as np

from tack import Device, array, device_class, vec3
from tack.dataset.shapes.reference import Shape
from tack.dataset.shapes.tables import with_tables
from tack.lang.types import ScalarType


@device_class
class Rule:
    POINTS: Any
    WEIGHTS: Any


@functools.cache
def rule_for(
    shape: Shape, geometry_order: int, field_order: int, scalar: ScalarType, device: Device
) -> Any:
    """A `Rule` that is exact for a field times the Jacobian's determinant.

    Up to order 2 its tables are constants. Above, they are arrays of this type on this device.
    """
    if max(geometry_order, field_order) <= 2:
        return _constant_rule(shape, geometry_order, field_order)
    rule, (points, weights) = Rule(), _tables(shape, geometry_order, field_order)
    rule.POINTS = array(np.array(points), vec3(scalar), device=device)
    rule.WEIGHTS = array(np.array(weights), scalar, device=device)
    return rule


@functools.cache
def _constant_rule(shape: Shape, geometry_order: int, field_order: int) -> type[Rule]:
    points, weights = _tables(shape, geometry_order, field_order)
    name = f"{shape} {geometry_order} {field_order}"
    return with_tables(Rule, name, POINTS=points, WEIGHTS=weights)


def _tables(shape: Shape, geometry_order: int, field_order: int) -> tuple[list[Any], list[float]]:
    """A bent line or surface has a square root in its measure, and gets two more points an axis."""
    axes, simplex = range(shape.dimension), shape.simplex_axes
    bent = 4 * (geometry_order > 1 and shape.dimension < 3)
    degree = shape.dimension * geometry_order + field_order + bent
    along = [
        _gauss((degree - simplex) // 2 + 1, axis)
        if axis < simplex
        else _gauss((degree + 1) // 2, 0)
        for axis in axes
    ]
    points, weights = [], []
    for choice in itertools.product(*along):
        point = [x for x, _ in choice]
        for axis in range(simplex):
            point[axis] *= math.prod(1 - x for x, _ in choice[axis + 1 : simplex])
        points.append(point + [0.0] * (3 - len(point)))
        weights.append(math.prod((weight for _, weight in choice), start=1.0))
    return points, weights


def _gauss(count: int, power: int) -> list[tuple[float, float]]:
    """Points and weights on 0..1 for the weight `(1 - x) ** power`, after Golub and Welsch."""
    n = np.arange(1, count)
    s = 2 * n + power
    diagonal = [-power / (power + 2), *(-(power**2) / (s * (s + 2)))]
    beside = 2 * n * (n + power) / (s * np.sqrt(s * s - 1))
    roots, vectors = np.linalg.eigh(np.diag(diagonal) + np.diag(beside, -1))
    # Rounded, so that the last bit does not depend on the machine's linear algebra.
    points, weights = np.round([(roots + 1) / 2, vectors[0] ** 2 / (power + 1)], 15).tolist()
    return list(zip(points, weights, strict=True))
