"""A grid's corners, faces and links, by arithmetic.

Only the axes with more than one point count here. They come first, and the rest have one cell.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from tack import Device, device_class, func, vec3
from tack.arrays.computed import ComputedArray
from tack.arrays.generated import grid_indices
from tack.dataset.shapes.reference import SubEntity
from tack.dataset.topology.matching import shift_for, side_code
from tack.dataset.topology.ragged import CSR, RaggedArray, even_offsets
from tack.lang.types import ScalarType, i64


@device_class
class Lattice:
    """A grid's sizes, and the steps between its points.

    Attributes:
        cells, points: How many there are along each axis.
        corners: Each corner's step from a cell's lowest point, along the three axes.
    """

    def __init__(self, dims: Sequence[int], corners: Sequence[Sequence[int]]) -> None:
        active = [n for n in dims if n != 1]
        self.points = (*active, 1, 1, 1)[:3]
        self.cells = (*(max(n - 1, 0) for n in active), 1, 1, 1)[:3]
        self.corners = tuple((*corner, 0, 0, 0)[:3] for corner in corners)
        nx, ny, _ = self.points
        self.steps = tuple(x + nx * (y + ny * z) for x, y, z in self.corners)

    @func
    def cell_indices(self, c: int) -> Any:
        return grid_indices(c, self.cells[0], self.cells[1])

    @func
    def lowest_point(self, c: int) -> Any:
        i, j, k = self.cell_indices(c)
        return i + self.points[0] * (j + self.points[1] * k)


class _Connectivity(ComputedArray):
    def __init__(self, lattice: Lattice, dtype: ScalarType, device: Device) -> None:
        self.lattice = lattice
        super().__init__(math.prod(lattice.cells) * len(lattice.steps), dtype, device)

    @func
    def element(self, index: int) -> Any:
        cell, corner = divmod(index, len(self.lattice.steps))
        return self.dtype.scalar(self.lattice.lowest_point(cell) + self.lattice.steps[corner])


class GridCorners(CSR):
    def __init__(self, lattice: Lattice, dtype: ScalarType, device: Device) -> None:
        values = _Connectivity(lattice, dtype, device)
        super().__init__(even_offsets(math.prod(lattice.cells), len(lattice.steps), values), values)

    @func
    def count(self, i: int) -> int:
        return len(self.flat.lattice.steps)

    @func
    def item(self, i: int, j: int) -> Any:
        lattice = self.flat.lattice
        return self.dtype(lattice.lowest_point(i) + lattice.steps[j])

    @func
    def row(self, i: int, count: int) -> Any:
        first = self.flat.lattice.lowest_point(i)
        return self.dtype([first + self.flat.lattice.steps[j] for j in range(count)])


class _GridRows(RaggedArray):
    def __init__(self, corners: GridCorners, size: int, dtype: ScalarType) -> None:
        # Holding the connectivity also tells a kernel which device this is on.
        self.grid, self.size, self.dtype, self.device = corners.flat, size, dtype, corners.device

    @func
    def __len__(self) -> int:
        return self.size


class GridLinks(_GridRows):
    @func
    def _box(self, p: int) -> tuple[Any, Any]:
        """The lowest cell at a point, and how many there are along each axis."""
        lattice = self.grid.lattice
        index = grid_indices(p, lattice.points[0], lattice.points[1])
        lowest = max(index - 1, 0)
        return lowest, min(index + 1, lattice.cells) - lowest

    @func
    def count(self, i: int) -> Any:
        nx, ny, nz = self._box(i)[1]
        return nx * ny * nz

    @func
    def item(self, i: int, j: int) -> Any:
        lowest, (nx, ny, _) = self._box(i)
        row = j >> (nx - 1)
        x, y, z = lowest + vec3(j & (nx - 1), row & (ny - 1), row >> (ny - 1))
        cells = self.grid.lattice.cells
        return self.dtype(x + cells[0] * (y + cells[1] * z))


@device_class
class FaceNumbers:
    """Faces across the first axis come first. Each axis's are numbered as a grid one cell longer.

    Attributes:
        axes, ends: For each of a cell's faces, the axis that it is across, and at which end.
        local: The reverse: which face is at `2 * axis + end`.
        firsts: The number of each axis's first face.
        strides, slabs: For each axis, how far apart neighbouring cells are, and whole runs of them.
    """

    def __init__(self, lattice: Lattice, faces: Sequence[SubEntity]) -> None:
        places = [_place([lattice.corners[c] for c in face], len(faces) // 2) for face in faces]
        self.axes, self.ends = (tuple(column) for column in zip(*places, strict=True))
        self.local = tuple(sorted(range(len(faces)), key=places.__getitem__))
        cells, dimension = lattice.cells, len(faces) // 2
        self.strides = tuple(math.prod(cells[:axis]) for axis in range(dimension))
        self.slabs = tuple(math.prod(cells[: axis + 1]) for axis in range(dimension))
        counts = [math.prod(cells) // n * (n + 1) for n in cells[:dimension]]
        self.firsts = tuple(sum(counts[:axis]) for axis in range(dimension))
        self.size, self.shift = sum(counts), shift_for(len(faces))


def _place(corners: Sequence[Sequence[int]], dimension: int) -> tuple[int, int]:
    axis = next(a for a in range(dimension) if len({corner[a] for corner in corners}) == 1)
    return axis, corners[0][axis]


class GridCellFaces(_GridRows):
    def __init__(self, corners: GridCorners, numbers: FaceNumbers, dtype: ScalarType) -> None:
        super().__init__(corners, len(corners), dtype)
        self.numbers = numbers

    @func
    def count(self, i: int) -> int:
        return len(self.numbers.axes)

    @func
    def item(self, i: int, j: int) -> Any:
        numbers, axis = self.numbers, self.numbers.axes[j]
        layers = numbers.ends[j] + i // numbers.slabs[axis]
        return self.dtype(numbers.firsts[axis] + i + numbers.strides[axis] * layers)


class GridSides(_GridRows):
    def __init__(self, corners: GridCorners, numbers: FaceNumbers) -> None:
        super().__init__(corners, numbers.size, i64)
        self.numbers = numbers

    @func
    def _around(self, f: int) -> tuple[Any, Any, Any, Any]:
        """A face's axis, the cell after it, and whether there is one before and one after."""
        numbers = self.numbers
        axis = sum(f >= first for first in numbers.firsts) - 1
        stride, slab, place = numbers.strides[axis], numbers.slabs[axis], f - numbers.firsts[axis]
        run, within = divmod(place, slab + stride)
        return axis, place - stride * run, within >= stride, within < slab

    @func
    def count(self, i: int) -> Any:
        _, _, has_before, has_after = self._around(i)
        return has_before + has_after

    @func
    def item(self, i: int, j: int) -> Any:
        axis, after, has_before, _ = self._around(i)
        end = int(has_before and j == 0)
        cell = after - end * self.numbers.strides[axis]
        return side_code(cell, self.numbers.local[2 * axis + end], self.numbers.shift)
