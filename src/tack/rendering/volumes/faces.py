"""The faces of a resampled mesh as triangles, with the field's codes at their corners."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import tack
from tack.algorithms import append, scatter
from tack.algorithms.streams import Stream, is_counting
from tack.arrays.array import Array
from tack.arrays.computed import AnyArray
from tack.dataset import DataSet
from tack.dataset.output.mapping import FieldSelection
from tack.dataset.output.take import take_faces
from tack.dataset.subdivision.leaves import nodes_as_points
from tack.dataset.topology.ragged import RaggedArray
from tack.lang.types import f32, i32
from tack.math import isfinite
from tack.rendering.color_field import COLOR_FIELD
from tack.rendering.types import Floats
from tack.rendering.volumes.bricks import Encoding, encoded


@dataclass
class FaceTriangles:
    """Triangles, each with three `corners` and three `codes`.

    Attributes:
        origin, unit: Where the `positions` are measured from, and in multiples of what.
        is_outside: Whether the triangles bound the mesh, and are wound outward.
    """

    positions: Array
    corners: Array
    codes: Array
    origin: Floats
    unit: float
    is_outside: bool

    def in_world(self) -> Array:
        """The positions as the data had them, but for rounding."""
        positions = tack.empty_like(self.positions)
        _move_back(self.positions, tuple(self.origin.tolist()), self.unit, positions)
        return positions

    def measures(self) -> tuple[float, float]:
        """These triangles' share of the volume that all enclose, and their area."""
        return _measure(self.positions, self.corners)


@dataclass
class FaceMaker:
    """Makes one mesh's triangles. The nodes of a mesh that `is_curved` become corners."""

    origin: Floats
    unit: float
    encoding: Encoding
    is_curved: bool

    def outer(self, surface: DataSet) -> FaceTriangles:
        return self._fanned(self._linear(surface), is_outside=True)

    def inner(self, solids: DataSet) -> FaceTriangles:
        solids = self._linear(solids)
        count = solids.topology.num_faces
        ids = tack.arange(count, dtype=solids.topology.id_dtype, device=solids.device)
        return self._fanned(take_faces(FieldSelection(solids), ids), is_outside=False)

    def _linear(self, data: DataSet) -> DataSet:
        return nodes_as_points(FieldSelection(data)) if self.is_curved else data

    def _fanned(self, surface: DataSet, *, is_outside: bool) -> FaceTriangles:
        """Polygons as fans about their centres.

        Diagonals would not do: the two sides of a thin, warped cell could get different ones, and
        then cross. Where the fan of a concave polygon folds over, its entries and exits cancel.
        """
        nodes, field = surface.geometry.values, surface.fields[COLOR_FIELD]
        positions = tack.empty(len(nodes) + surface.num_cells, nodes.dtype, device=surface.device)
        positions[: len(nodes)] = nodes
        mesh = surface.topology.cell_points, positions
        colors = field.space.cell_dofs(), field.values, self.encoding
        dtypes = tack.vec3(i32), tack.vec3()
        corners, codes = scatter(_fan, surface.num_cells, dtypes, mesh, colors)
        return FaceTriangles(positions, corners, codes, self.origin, self.unit, is_outside)


@tack.func
def _fan(
    c: int,
    mesh: tuple[RaggedArray, Array],
    colors: tuple[RaggedArray, AnyArray, Encoding],
    corners: Stream,
    codes: Stream,
) -> None:
    """A polygon's centre goes at the end of `positions`. A triangle fans from its last corner."""
    (polygons, positions), (dofs, levels, encoding) = mesh, colors
    count, centre = polygons.count(c), len(positions) - len(polygons) + c
    first, offset, code = positions[polygons.item(c, 0)], positions.dtype(0), f32(0)
    if not is_counting(corners):
        for j in range(count):
            offset += positions[polygons.item(c, j)] - first
            code += encoded(levels[dofs.item(c, j)], encoding)
        positions[centre], code = first + offset / count, code / count
    if count == 3:
        centre, code = polygons.item(c, 2), encoded(levels[dofs.item(c, 2)], encoding)
    for j in range(1 if count == 3 else count):
        side = j, (j + 1) % count
        append(corners, [*(polygons.item(c, k) for k in side), centre])
        append(codes, [*(encoded(levels[dofs.item(c, k)], encoding) for k in side), code])


@tack.kernel(lanes=1)
def _move_back(measured: Array, origin: Any, unit: float, positions: Array) -> None:
    for i in range(len(positions)):
        positions[i] = measured[i] * unit + origin


@tack.kernel(lanes=1)
def _measure(positions: Array, corners: Array) -> tuple[float, float]:
    volume = area = 0.0
    for t in range(len(corners)):
        a, b, c = (positions[i] for i in corners[t])
        normal = (b - a).cross(c - a)
        if isfinite(normal.sum()):
            volume += normal.dot(a) / 6
            area += normal.norm() / 2
    return volume, area
