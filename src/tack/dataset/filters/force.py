"""The force and the moment of a pressure and a shear stress on a surface."""

from __future__ import annotations

import functools
import itertools
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from tack import func, kernel, vec3
from tack.algorithms.statistics import scale_for
from tack.dataset.amr.leaf_mesh import on_leaves
from tack.dataset.arguments.fields import (
    called,
    check_scalar,
    check_vector,
    field_with_basis,
    in_space,
)
from tack.dataset.fields.field import Field
from tack.dataset.fields.sets import Set
from tack.dataset.filters.patches import (
    Patch,
    area_vector,
    chosen_patch,
    needs_for_patches,
    over_patches,
)
from tack.dataset.model.collective import AnyDataSet, collective
from tack.dataset.model.dataset import DataSet
from tack.dataset.numerics.coordinates import finite_box
from tack.dataset.numerics.precision import for_means
from tack.dataset.output.blanking import on_visible_cells
from tack.dataset.pieces.formulas import name_or_field
from tack.dataset.pieces.wrapper import map_all_pieces
from tack.dataset.reductions.degenerate import past_degenerate_cells
from tack.dataset.reductions.display import as_html, as_text
from tack.dataset.reductions.totals import sum_highest_dimension
from tack.dataset.shapes.quadrature import Rule
from tack.dataset.sources.implicit import as_point
from tack.dataset.views.cells import CellView
from tack.dataset.views.launch import PerShape, launch
from tack.dataset.views.vectors import length
from tack.lang.host_vectors import HostTensor, on_host


class Load(NamedTuple):
    """What acts on a surface, as two vectors that take part in arithmetic.

    Attributes:
        force: The total force.
        moment: The total moment about the point that was given, by the right-hand rule.
    """

    force: HostTensor
    moment: HostTensor

    def __add__(self, other: Any) -> Load:
        return Load(self.force + other.force, self.moment + other.moment)

    def __mul__(self, factor: Any) -> Load:
        return Load(self.force * factor, self.moment * factor)

    def __rmul__(self, factor: Any) -> Load:
        return self.__mul__(factor)

    def __repr__(self) -> str:
        return as_text("Load", [*self._asdict().items()])

    def _repr_html_(self) -> str:
        return as_html("Load", [*self._asdict().items()])


@collective
@on_leaves
def force(
    data: AnyDataSet,
    pressure: str | Field | None,
    *,
    shear: str | Field | None = None,
    where: str | Set | list[str | Set] | None = None,
    about: npt.ArrayLike = (0, 0, 0),
    skip_nan: bool = False,
) -> Load:
    """The force and the moment that a fluid exerts on a wall.

    The force is the integral of `pressure * n + shear`, where the normal `n` points out of the
    fluid and into the wall. A patch of a fluid's mesh has such normals, and keeps them when it is
    extracted. On a body's own mesh or surface the normals point into the fluid, so negate the
    pressure there. A cell field's boundary values are used where it has any.

    Args:
        data: Solids, which stand for their outside, or a surface. Its normals are as in `flux`.
        pressure: A scalar field or its name, or None for the shear alone. OpenFOAM's incompressible
            solvers store the pressure over the density, so multiply their result by the density.
        shear: The force of the fluid on the wall for each unit of area, as a field of two or three
            components or its name. OpenFOAM's `wallShearStress` is the negative of that, so that
            name alone stands for `-wallShearStress`.
        where: A set of faces or of cells, its name, or a list of such, whose loads are added. On a
            mesh of flat cells the faces are edges, and the result is for each unit of depth.
        about: The point about which the moment is taken.
        skip_nan: Whether each field adds nothing on the faces where it has a NaN.

    Returns:
        A named tuple of two vectors, `force` and `moment`.

    Raises:
        ValueError: A field has another width or there is none, or the set is of points.

    Examples:
        >>> import tack.dataset as td
        >>> tank = td.uniform_grid((2, 2, 2), dtype="f8")
        >>> tank.fields["p"] = 12 * (1 - tank.positions()[:, 2])
        >>> tank.sets["gate"] = ("faces", td.Values(tank, "faces").positions()[:, 0] == 1)
        >>> td.force(tank, "p", where="gate")
        Load
          force   (6, 0, 0)
          moment  (0, 2, -3)
    """
    centre = as_point("about", about)
    if pressure is None and shear is None:
        raise ValueError("force needs a pressure or a shear, but both are None")
    if isinstance(shear, str) and shear == "wallShearStress":
        shear = "-wallShearStress"
    if isinstance(shear, str) and "SV_WALL_SHEAR" in shear and "/" not in shear:
        raise ValueError(
            "Fluent's SV_WALL_SHEAR is no stress, but the force of each face on the fluid: the "
            "viscous force on a wall is -statistics(data, 'SV_WALL_SHEAR', where=wall).sum"
        )
    pressure, shear = name_or_field(data, pressure), name_or_field(data, shear)
    total, patches = np.zeros((2, 3)), where if isinstance(where, list) else [where]
    for patch, (field, is_shear) in itertools.product(patches, ((pressure, False), (shear, True))):
        if field is not None:
            given = field, patch, skip_nan, is_shear, centre
            total += sum_highest_dimension(
                map_all_pieces(_terms, data, *given, needs=needs_for_patches)
            )
    return Load(*on_host(total.tolist()))


@on_visible_cells
@past_degenerate_cells
def _terms(
    data: DataSet,
    field: str | Field,
    where: str | Set | None,
    skip_nan: bool,
    is_shear: bool,
    about: tuple[float, ...],
) -> list[tuple[int, Any]]:
    """Pairs of a force and a moment, each with the dimension of the cells that it belongs to."""
    chosen, u = chosen_patch(data, where), data.fields.resolve(field)
    has_faces = data.topology.dimension == 3 if chosen is None else chosen.on == "faces"
    if getattr(u.space, "oriented", False):
        raise ValueError(f"{called(field)} changes sign with its face, so it is no stress")
    if not (has_faces and u.space.entities == "faces"):
        u = field_with_basis("force", data, field)
    u = check_vector("shear", u, field) if is_shear else check_scalar("pressure", u, field)
    return over_patches(functools.partial(_on_patch, about), data, for_means(u), chosen, skip_nan)


def _on_patch(about: tuple[float, ...], patch: Patch, dimension: int) -> list[Any]:
    """The kernel measures from the patch's middle in units of its size, which keeps the digits."""
    mesh, box = patch.data.mesh, np.nan_to_num(finite_box(patch.data))
    scalar, order = mesh.nodes.dtype.scalar, getattr(patch.u.space, "order", 1) + mesh.order
    pivot, scale = box.mean(axis=0).astype(scalar.dtype), scale_for(np.ptp(box, 0).max(), scalar)
    rule = PerShape(lambda shape: mesh.rule(shape, order, patch.u.values.dtype.scalar))
    given = patch.u, patch.ups, rule, tuple(pivot.tolist()), float(scale)
    terms = []
    for found in launch(_load, mesh, "cells", *given, ids=patch.ids, dimension=dimension):
        total, moment = np.array(found, float) * (1 if patch.u.values.dtype.shape else patch.sign)
        for _ in range(dimension):
            total, moment = total / scale, moment / scale
        terms.append(np.array([total, moment / scale + np.cross(pivot - np.array(about), total)]))
    return terms


@func
def _stress_times_area(u: Any, value: Any, area: Any, sense: Any) -> Any:
    """`sense` is -1 for a triangle of a concave polygon's fan that lies outside the polygon."""
    return in_space(value) * (sense * length(area)) if len(u.dtype.shape) else float(value) * area


@func
def _on_fan(cells: CellView, u: Any, c: int, up: Any, origin: Any, scale: Any) -> tuple[Any, Any]:
    """The load on a polygon's fan of triangles, or on a polyline's segments."""
    count, relative = cells.num_points(c), cells.geometry.relative
    hub, at_hub = scale * cells.geometry.mean_relative(c), u.value(c)
    facing = cells.normal(c) if cells.dimension == 2 else up
    total = moment = vec3(0.0)
    for j in range(cells.dimension == 1, count):
        i = j - 1 if j else count - 1
        a, b = scale * relative(c, i), scale * relative(c, j)
        at_a, at_b = float(u.corner_value(c, i)), float(u.corner_value(c, j))
        # Simpson's rule and the rule of a triangle's edges' middles are exact for quadratics.
        if cells.dimension == 1:
            area, sense = area_vector((b - a,), up) / 6, 1
            samples = (a, at_a), ((a + b) / 2, 2 * (at_a + at_b)), (b, at_b)
        else:
            area = area_vector((a - hub, b - hub), up) / 12
            sense = -1 if area.dot(facing) < 0 else 1
            samples = (
                ((a + b) / 2, at_a + at_b),
                ((a + hub) / 2, at_a + at_hub),
                ((b + hub) / 2, at_b + at_hub),
            )
        for place, value in samples:
            part = _stress_times_area(u, value, area, sense)
            total, moment = total + part, moment + (origin + place).cross(part)
    return total, moment


@kernel(lanes=1)
def _load(
    cells: CellView, u: Any, ups: Any, rule: Rule, pivot: Any, scale: float
) -> tuple[Any, Any]:
    total = moment = vec3(0.0)
    for c in cells:
        up = vec3(0.0, 0.0, 1.0) if ups is None else ups.at(c)
        origin = scale * (cells.geometry.first(c) - pivot)
        if cells.is_fixed:
            basis = cells.geometry.basis
            relatives = basis.scaled(cells.geometry.relatives(c), scale)
            for q in range(len(rule.WEIGHTS)):
                pc = rule.POINTS[q]
                area = rule.WEIGHTS[q] * area_vector(basis.derivatives(relatives, pc), up)
                part = _stress_times_area(u, u.value(c, pc), area, 1)
                total += part
                moment += (origin + basis.value(relatives, pc)).cross(part)
        else:
            part, turning = _on_fan(cells, u, c, up, origin, scale)
            total += part
            moment += turning
    return total, moment
