"""The faces of a resampled mesh as triangles, with the field's codes at their corners."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import tack
from tack.dataset import DataSet
from tack.dataset.output.mapping import FieldSelection
from tack.dataset.output.take import take_faces
from tack.dataset.subdivision.refinement import refine_once
from tack.dataset.topology.ids import new_counts, to_offsets
from tack.lang.types import f32, i32
from tack.math import isfinite
from tack.rendering.color_field import COLOR_FIELD
from tack.rendering.volumes.bricks import code_of


@dataclass
class Faces:
    """Triangles, whose `corners` and `codes` have three for each.

    Attributes:
        origin, unit: Where the `positions` are measured from, and in multiples of what.
        is_outside: Whether they bound the mesh, and are wound outward.
    """

    positions: tack.Array
    corners: tack.Array
    codes: tack.Array
    origin: Any
    unit: float
    is_outside: bool

    def in_world(self) -> tack.Array:
        """The positions as the data had them, but for rounding."""
        positions = tack.empty_like(self.positions)
        _move_back(self.positions, tuple(self.origin.tolist()), self.unit, positions)
        return positions

    def measures(self) -> tuple[float, float]:
        """These triangles' share of the volume that all enclose, and their area."""
        return _measure(self.positions, self.corners)


@dataclass
class FaceMaker:
    """Makes the `Faces` of one mesh. If that `is_curved`, its nodes become the corners."""

    origin: Any
    unit: float
    octaves: float
    is_curved: bool

    def outer(self, surface: DataSet) -> Faces:
        return self._fanned(self._linear(surface), is_outside=True)

    def inner(self, solids: DataSet) -> Faces:
        solids = self._linear(solids)
        count = solids.topology.num_faces
        ids = tack.arange(count, dtype=solids.topology.id_dtype, device=solids.device)
        return self._fanned(take_faces(FieldSelection(solids), ids), is_outside=False)

    def _linear(self, data: DataSet) -> DataSet:
        return refine_once(FieldSelection(data), 1) if self.is_curved else data

    def _fanned(self, surface: DataSet, *, is_outside: bool) -> Faces:
        """Polygons as fans about their middles.

        Diagonals would not do: the two sides of a thin, warped cell could get different ones, and
        then cross. Where the fan of a concave polygon folds over, its entries and exits cancel.
        """
        rings, nodes, device = surface.topology.cell_points, surface.geometry.values, surface.device
        counts = new_counts(surface.num_cells, device)
        _count_triangles(rings, counts)
        starts, total = to_offsets(counts)
        positions = tack.empty(len(nodes) + surface.num_cells, nodes.dtype, device=device)
        positions[: len(nodes)] = nodes
        corners = tack.empty(total, tack.vec3(i32), device=device)
        codes, field = tack.empty_like(corners, tack.vec3()), surface.fields[COLOR_FIELD]
        levels = field.space.cell_dofs(), field.values
        _fan(rings, *levels, self.octaves, starts, positions, corners, codes)
        return Faces(positions, corners, codes, self.origin, self.unit, is_outside)


@tack.kernel(lanes=1)
def _count_triangles(rings: Any, counts: Any) -> None:
    for c in range(len(rings)):
        counts[c] = 1 if rings.count(c) == 3 else rings.count(c)


@tack.kernel(lanes=1)
def _fan(
    rings: Any,
    dofs: Any,
    levels: Any,
    octaves: float,
    starts: Any,
    positions: Any,
    corners: Any,
    codes: Any,
) -> None:
    """The polygons' middles go at the end of `positions`. A triangle fans from its last corner."""
    for c in range(len(rings)):
        count, middle = rings.count(c), len(positions) - len(rings) + c
        first, offset, code = positions[rings.item(c, 0)], positions.dtype(0), f32(0)
        for j in range(count):
            offset += positions[rings.item(c, j)] - first
            code += f32(code_of(levels[dofs.item(c, j)], octaves))
        positions[middle], code = first + offset / count, code / count
        if count == 3:
            middle, code = rings.item(c, 2), f32(code_of(levels[dofs.item(c, 2)], octaves))
        for j in range(1 if count == 3 else count):
            side = j, (j + 1) % count
            corners[starts[c] + j] = [*(rings.item(c, k) for k in side), middle]
            ends = (f32(code_of(levels[dofs.item(c, k)], octaves)) for k in side)
            codes[starts[c] + j] = [*ends, code]


@tack.kernel(lanes=1)
def _move_back(measured: Any, origin: Any, unit: float, positions: Any) -> None:
    for i in range(len(positions)):
        positions[i] = measured[i] * unit + origin


@tack.kernel(lanes=1)
def _measure(positions: Any, corners: Any) -> tuple[float, float]:
    volume = area = 0.0
    for t in range(len(corners)):
        a, b, c = (positions[i] for i in corners[t])
        normal = (b - a).cross(c - a)
        if isfinite(normal.sum()):
            volume += normal.dot(a) / 6
            area += normal.norm() / 2
    return volume, area
