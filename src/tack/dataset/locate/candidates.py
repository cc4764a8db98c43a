"""The cells that may hold a position: from a tree of their boxes, or in a grid by arithmetic."""

from __future__ import annotations

from typing import Any

import numpy as np

from tack import Array, array, device_class, empty, func, kernel, mat, vec
from tack.algorithms import BVH
from tack.algorithms.box_tree import empty_box
from tack.arrays import CartesianProduct, UniformCoordinates
from tack.arrays.computed import AnyArray
from tack.dataset.model.dataset import DataSet
from tack.dataset.model.ghosts import INVISIBLE
from tack.dataset.shapes import SHAPES
from tack.dataset.shapes.elements import element
from tack.dataset.topology.structured import StructuredTopology
from tack.dataset.views.mesh import Mesh
from tack.lang.types import i64
from tack.math import floor, isfinite


def candidates_of(data: DataSet, later: Mesh | None = None) -> Any:
    """The `start` and `next` that kernels call, as a `BVH` has them. No candidate is hidden.

    Arithmetic could not pass from a hidden cell to the visible cell that it touches.
    """
    grid, mesh, hidden = data.topology.grid, data.mesh, data.ghosts.blanking("cells")
    if hidden is not None or later is not None:
        return TreeSearch(data, hidden, later)
    if grid and mesh.is_rectilinear:
        return (_Uniform if mesh.is_uniform else _Rectilinear)(grid, mesh.nodes)
    return mesh.kept("tree", lambda: TreeSearch(data, None))


class TreeSearch(BVH):
    """A hierarchy of the cells' boxes, which cover their way to a `later` mesh if there is one."""

    def __init__(self, data: DataSet, hidden: Array | None, later: Mesh | None = None) -> None:
        mesh = data.mesh
        boxes = empty(data.num_cells, mat(2, 3, mesh.nodes.dtype.scalar), device=data.device)
        _find_boxes(_CellBoxes(mesh), later and _CellBoxes(later), boxes)
        if hidden is not None:
            _empty_hidden(hidden, boxes)
        self._build(boxes, data.bounds, exact=False)

    def order_of(self, positions: AnyArray) -> Array:
        """An order of some positions in which searches for them spare the cache."""
        return self._curve.order_of(positions)

    @func
    def next(self, cursor: Any, position: Any, reach: Any) -> tuple[Any, Any]:
        return self.next_overlapping(cursor, position - reach, position + reach)


@device_class
class _CellBoxes:
    def __init__(self, mesh: Mesh) -> None:
        self.corners, self.nodes = mesh.topology.cell_points, mesh.nodes
        self.dofs = mesh.cell_nodes(mesh.order) if mesh.order > 1 else None
        if mesh.order > 1:
            self.types = mesh.topology.types
            self.weights, self.growths = _bulge_tables(mesh)

    @func
    def box(self, c: int) -> tuple[Any, Any]:
        (lower, upper), total = empty_box(self.nodes.dtype), self.nodes.dtype(0)
        for j in range(self.corners.count(c)):
            corner = self.nodes[self.corners.item(c, j)]
            lower, upper, total = min(lower, corner), max(upper, corner), total + 0 * corner
        if self.dofs is not None:
            low, high = self._bulge(c)
            lower, upper = lower + low, upper + high
        return (lower, upper) if all(isfinite(total)) else empty_box(self.nodes.dtype)

    @func
    def _bulge(self, c: int) -> tuple[Any, Any]:
        """A box around how far a curved cell strays from its straight one."""
        dofs: Any = self.dofs
        low = high = self.nodes.dtype(0)
        for n in range(self.corners.count(c), dofs.count(c)):
            node, stray = self.nodes[dofs.item(c, n)], self.nodes.dtype(0)
            for j in range(self.corners.count(c)):
                stray += self.weights[self.types[c], n, j] * (node - self.nodes[dofs.item(c, j)])
            low, high = min(low, stray), max(high, stray)
        more = self.growths[self.types[c]] * (high - low)
        return low - more, high + more


def _bulge_tables(mesh: Mesh) -> tuple[Array, Array]:
    """By type code: the corners' weights at each node, and how far a field may leave its range."""
    elements = [element(shape, mesh.order) for shape in mesh.topology.shapes]
    weights = np.zeros((max(SHAPES) + 1, max(map(len, elements), default=0), 8))
    growths = np.zeros(len(weights))
    for each in elements:
        weights[each.shape.code, : len(each), : len(each.shape.corners)] = each.corner_weights
        growths[each.shape.code] = (each.lebesgue_constant - 1) / 2
    scalar, device = mesh.nodes.dtype.scalar, mesh.topology.device
    return array(weights, scalar, device=device), array(growths, scalar, device=device)


@device_class
class _Grid:
    """The nearest cell is the one candidate. A cursor says whether that cell is still to come."""

    def __init__(self, grid: StructuredTopology) -> None:
        self.dims: Any = grid.cell_dims

    @func
    def start(self) -> Any:
        return self.dims.min() > 0

    @func
    def next(self, cursor: Any, position: Any, reach: Any) -> tuple[Any, Any]:
        if not cursor:
            return i64(-1), False
        index: Any = max(min(self.indices(position), self.dims - 1), 0)
        i, j, k = index
        return i + self.dims[0] * (j + self.dims[1] * k), False

    @func
    def indices(self, position: Any) -> Any:
        raise NotImplementedError


class _Uniform(_Grid):
    def __init__(self, grid: StructuredTopology, nodes: UniformCoordinates) -> None:
        super().__init__(grid)
        steps = np.array(nodes.steps, float) * (np.array(grid.point_dims) > 1)
        self.base, self.inverse = nodes.base, tuple(map(tuple, np.linalg.pinv(steps).tolist()))
        self.first = tuple(x * (n > 1) for x, n in zip(nodes.first, grid.point_dims, strict=True))

    @func
    def indices(self, position: Any) -> Any:
        index = floor(self.inverse @ (position - self.base)) - self.first
        return i64(min(max(index, 0.0), 2.0**60))


class _Rectilinear(_Grid):
    def __init__(self, grid: StructuredTopology, nodes: CartesianProduct) -> None:
        super().__init__(grid)
        self.axes = nodes.x, nodes.y, nodes.z

    @func
    def indices(self, position: Any) -> Any:
        return [_interval(self.axes[k], position[k]) for k in range(3)]


@func
def _interval(axis: Array, x: Any) -> Any:
    """The interval of an axis that is nearest to `x`. The axis may fall."""
    low, high = i64(0), len(axis) - 1
    while high - low > 1:
        middle = (low + high) >> 1
        low, high = (middle, high) if (x >= axis[middle]) == (axis[-1] > axis[0]) else (low, middle)
    return low


@kernel
def _find_boxes(cells: _CellBoxes, later: _CellBoxes | None, boxes: Array) -> None:
    for c in range(len(boxes)):
        lower, upper = cells.box(c)
        if later is not None:
            low, high = later.box(c)
            lower, upper = min(lower, low), max(upper, high)
        boxes[c] = [lower, upper]


@kernel(lanes=1)
def _empty_hidden(flags: Array, boxes: Array) -> None:
    for c in range(len(boxes)):
        if flags[c] & INVISIBLE:
            boxes[c] = [*empty_box(vec(3, boxes.dtype.scalar))]
