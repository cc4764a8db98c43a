"""Grids, whose cells follow from their points' indices and so take no storage."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from functools import cached_property
from typing import Self

from tack import Array, Device, empty, func, kernel, ndindex
from tack.algorithms.ids import id_type
from tack.arrays.computed import AnyArray
from tack.dataset.shapes import HEXAHEDRON, LINE, PIXEL, QUAD, VERTEX, VOXEL
from tack.dataset.topology.averaging import float_type
from tack.dataset.topology.base import Topology
from tack.dataset.topology.faces import Faces
from tack.dataset.topology.grid_arithmetic import (
    FaceNumbers,
    GridCellFaces,
    GridCorners,
    GridLinks,
    GridSides,
    Lattice,
)
from tack.dataset.topology.masks import flagged
from tack.dataset.topology.ragged import RaggedArray
from tack.dataset.topology.sides import Sides, sides_where
from tack.dataset.topology.sub_entities import SubEntities, sub_entities
from tack.lang.types import DTypeLike, i64, u8
from tack.runtime.devices import backend_of


class StructuredTopology(Topology):
    """A grid of one to three dimensions, with x fastest. Its cells are lines, quads or hexahedra.

    As in VTK, the cells of a uniform or rectilinear grid are pixels or voxels instead.

    Attributes:
        point_dims: The number of points along x, y and z, padded with ones.
        cell_dims: The number of cells along each axis. An axis with one point counts as one.

    >>> import tack.dataset as td
    >>> td.StructuredTopology((3, 2)).cell_points.numpy().tolist()
    [[0, 1, 4, 3], [1, 2, 5, 4]]
    """

    cell_points: GridCorners

    def __init__(
        self,
        point_dims: Sequence[int],
        *,
        id_dtype: DTypeLike | None = None,
        device: str | Device | None = None,
    ) -> None:
        try:
            dims = tuple(map(operator.index, point_dims))
        except TypeError:
            raise TypeError(f"a grid's dims are 1 to 3 integers, not {point_dims!r}") from None
        if not 1 <= len(dims) <= 3 or min(dims) < 0 or math.prod(dims) >= 2**59:
            raise ValueError(f"a grid's dims are 1 to 3 numbers of points, not {dims}")
        self._lay_out(dims, id_dtype, device, is_aligned=False, is_mirrored=False)

    def _lay_out(
        self,
        dims: tuple[int, ...],
        id_dtype: DTypeLike | None,
        device: str | Device | None,
        *,
        is_aligned: bool,
        is_mirrored: bool,
    ) -> None:
        """Aligned cells are pixels or voxels. Mirrored ones suit left-handed axes, or face back."""
        self.point_dims = dims + (1,) * (3 - len(dims))
        self.cell_dims = tuple(n - 1 if n > 1 else n for n in self.point_dims)
        self.num_points, self.polyhedron_faces = math.prod(dims), None
        shapes = (VERTEX, LINE, PIXEL, VOXEL) if is_aligned else (VERTEX, LINE, QUAD, HEXAHEDRON)
        shape = shapes[sum(n > 1 for n in self.point_dims)]
        self.is_aligned, self.is_mirrored = is_aligned, is_mirrored and shape.dimension > 1
        corners = [shape.corners[c] for c in shape.mirror] if self.is_mirrored else shape.corners
        self.lattice = Lattice(self.point_dims, corners)
        ids = id_type(self.num_points, id_dtype)
        self._set_one_shape(shape, GridCorners(self.lattice, ids, backend_of(device).device))

    def variant(
        self, device: str | Device, *, is_mirrored: bool, is_aligned: bool | None = None
    ) -> Self:
        """A grid of the same size on some device, with its cells mirrored or aligned, or not."""
        is_aligned = self.is_aligned if is_aligned is None else is_aligned
        grid = type(self).__new__(type(self))
        grid._lay_out(
            self.point_dims, self.id_dtype, device, is_aligned=is_aligned, is_mirrored=is_mirrored
        )
        return grid

    @property
    def strides(self) -> tuple[int, int, int]:
        """How far apart the ids of neighbouring points are, along each axis."""
        return 1, self.point_dims[0], self.point_dims[0] * self.point_dims[1]

    @cached_property
    def point_cells(self) -> RaggedArray:
        """The cells at each point, in rising order."""
        return GridLinks(self.cell_points, self.num_points, self.id_dtype)

    @property
    def grid(self) -> Self:
        return self

    def array_shape(self, on: str) -> tuple[int, ...]:
        counts = self.point_dims if on == "points" else self.cell_dims
        dims = zip(counts, self.point_dims, strict=True)
        return tuple(count for count, points in dims if points != 1)[::-1]

    def outer_faces(self) -> Sides:
        is_outer = empty(self.cell_dims[::-1], u8, device=self.device)
        _mark_outer_cells(self.point_dims, is_outer)
        cells = flagged(is_outer.reshape(-1))
        return sides_where(_has_one_side, self.faces, self.faces.entities, cells)

    def mean_at_points(self, values: AnyArray) -> Array:
        out = empty(self.point_dims[::-1], float_type(values.dtype), device=self.device)
        _grid_cells_to_points(values, self.cell_dims, out)
        return out.reshape(-1)

    def to_device(self, device: str | Device) -> Self:
        if backend_of(device).device == self.device:
            return self
        return self.variant(device, is_mirrored=self.is_mirrored)

    def for_points(self, count: int) -> Self:
        if count != self.num_points:
            raise ValueError(
                f"a grid of {self.point_dims} has {self.num_points} points, not {count}"
            )
        return self

    @cached_property
    def faces(self) -> Faces:
        entities, corners = sub_entities(self, "faces"), self.cell_points
        if not (self.num_cells and self.dimension):
            return Faces.matched(entities, self.num_points)
        numbers = FaceNumbers(self.lattice, self.shapes[0].faces)
        ids = i64 if self.id_dtype is i64 else id_type(numbers.size)
        of_cells, sides = GridCellFaces(corners, numbers, ids), GridSides(corners, numbers)
        return Faces(entities, of_cells, sides, numbers.shift)

    def __repr__(self) -> str:
        return f"StructuredTopology({self.point_dims})"


@func
def _has_one_side(faces: Faces, entities: SubEntities, c: int, k: int) -> bool:
    return faces.sides.count(faces.of_cells.item(c, k)) == 1


@kernel
def _mark_outer_cells(point_dims: tuple[int, ...], out: Array) -> None:
    for k, j, i in ndindex(*out.shape):
        axes = zip((i, j, k), point_dims, strict=True)
        out[k, j, i] = any(points > 1 and index in (0, points - 2) for index, points in axes)


@kernel
def _grid_cells_to_points(cells: Array, dims: tuple[int, ...], out: Array) -> None:
    """On the outside a cell stands in for its missing neighbour, which leaves the mean alike."""
    nx, ny, nz = dims
    for k, j, i in ndindex(*out.shape):
        total = out.dtype(0)
        for z in (max(k - 1, 0), min(k, nz - 1)):
            for y in (max(j - 1, 0), min(j, ny - 1)):
                row = nx * (y + ny * z)
                left, right = cells[row + max(i - 1, 0)], cells[row + min(i, nx - 1)]
                total += out.dtype.scalar(left) / 8 + out.dtype.scalar(right) / 8
        out[k, j, i] = total
