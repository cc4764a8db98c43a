"""Keeping results within the range and the digits of a float, where data is at its extremes.

Ordinary data takes none of these detours.
"""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from tack import Array, empty, kernel
from tack.algorithms.statistics import scale_for
from tack.algorithms.tiles import ceil_div
from tack.arrays import UniformCoordinates
from tack.arrays.computed import AnyArray
from tack.dataset.fields.boundary_values import with_nan
from tack.dataset.fields.field import Field
from tack.dataset.model.needs import Needs, known_max
from tack.dataset.model.schema import type_on
from tack.dataset.numerics.ranges import finite_range
from tack.dataset.topology.averaging import float_type
from tack.dataset.views.mesh import Mesh
from tack.dataset.views.vectors import difference
from tack.lang.types import ScalarType, f32, f64, shaped
from tack.math import isfinite
from tack.runtime.devices import backend_of

_F32_INTEGERS = 2**24
"""An f32 holds every integer up to this."""

_SAMPLES = 256

LARGE_INTEGERS = "large integers"
"""The topic that is declared for every filter that is given a field of wide integers."""


def integrals_in_range(mesh: Mesh, dimension: int, over: Callable[[Mesh], list[Any]]) -> list[Any]:
    """`over(mesh)`: some integrals over cells of a dimension.

    If they leave their type's range, they are taken again on a mesh of about unit size.
    """
    totals, scalar = over(mesh), mesh.nodes.dtype.scalar
    least = math.sqrt(np.finfo(scalar.dtype).tiny)
    if all(least < np.abs(total).max() < math.inf for total in totals):
        return totals
    scale = scale_for(_width(mesh), scalar)
    if 2**-10 < scale < 2**10:
        return totals
    totals = [np.array(total, float) for total in over(_scaled(mesh, scale))]
    for _ in range(dimension):
        totals = [total / scale for total in totals]
    return totals


def scalar_with_lengths(mesh: Mesh, field: Field) -> ScalarType:
    """The float type for a field's products with a mesh's lengths and areas, or their inverses."""
    scalar = float_type(field.values.dtype).scalar
    if scalar is f64 or mesh.nodes.dtype.scalar is f32:
        return scalar
    return f64 if known_max("extreme size", _has_extreme_size(mesh)) else f32


def needs_for_lengths(mesh: Mesh) -> Needs:
    """What `scalar_with_lengths` needs."""
    is_extreme = mesh.nodes.dtype.scalar is f64 and _has_extreme_size(mesh)
    return Needs(maxima={"extreme size": is_extreme})


def _has_extreme_size(mesh: Mesh) -> bool:
    return is_extreme(_width(mesh))


def is_extreme(width: float) -> bool:
    """Whether a mesh's lengths and their inverses would take a field out of f32's range."""
    return 0 < width < 1e-9 or width > 1e12


def has_large_integers(values: AnyArray) -> bool:
    """Whether the values are integers that f32 would round."""
    return _may_be_large(values) and bool(np.abs(finite_range(values)).max() > _F32_INTEGERS)


def needs_f64(*fields: Field) -> bool:
    """Whether any piece has large integers in one of these fields, and this device has f64."""
    wide = [field.values for field in fields if _may_be_large(field.values)]
    are_large = wide and known_max(LARGE_INTEGERS, any(map(has_large_integers, wide)))
    return bool(are_large) and backend_of(fields[0].values.device).supports_f64


def _may_be_large(values: AnyArray) -> bool:
    return not values.dtype.scalar.is_float and values.dtype.scalar.bits >= 32


def for_means(field: Field) -> Field:
    """A field to interpolate or average. Integers that f32 would round become f64, if possible."""
    if field.values.dtype.scalar.is_float or not needs_f64(field):
        return field
    return field.astype(f64)


def for_differences(field: Field) -> Field:
    """A field of which only differences matter. Large integers become floats less the first."""
    values = field.values
    if not has_large_integers(values):
        return field
    if field.sparse_boundary is not None:
        return field.astype(with_nan(values.dtype, values.device))
    type = type_on(shaped(values.dtype.shape, f64), values.device)
    out = empty(len(values), type, device=values.device)
    _less_first(values, out)
    return Field(field.space, out)


def _width(mesh: Mesh) -> float:
    """About the longest side of the box around a mesh, from a sample of its nodes."""
    nodes = mesh.nodes
    lowest, highest = _sampled_box(nodes, len(nodes) // _SAMPLES + 1)
    return float(np.fmax.reduce(np.subtract(highest, lowest), initial=0))


def _scaled(mesh: Mesh, scale: float) -> Mesh:
    nodes = mesh.nodes
    if isinstance(nodes, UniformCoordinates):
        scaled = nodes.transformed(scale * np.eye(3), 0, nodes.dtype.scalar, nodes.device)
        return dataclasses.replace(mesh, nodes=scaled)
    out = empty(len(nodes), nodes.dtype, device=nodes.device)
    multiply(nodes, scale, out)
    return dataclasses.replace(mesh, nodes=out)


@kernel(lanes=1)
def _sampled_box(nodes: AnyArray, stride: int) -> tuple[Any, Any]:
    lowest = highest = nodes.dtype(math.nan)
    for i in range(ceil_div(len(nodes), stride)):
        if all(isfinite(nodes[i * stride])):
            lowest = min(lowest, nodes[i * stride])
            highest = max(highest, nodes[i * stride])
    return lowest, highest


@kernel
def multiply(values: Array, scale: float, out: Array) -> None:
    for i in range(len(out)):
        out[i] = values[i] * scale


@kernel
def _less_first(values: Array, out: Array) -> None:
    for i in range(len(out)):
        out[i] = difference(values[i], values[0], out.dtype.scalar)
