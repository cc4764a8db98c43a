"""The cells that may hold a position: from a tree of their boxes, or in a grid by arithmetic."""

from __future__ import annotations

from typing import Any

import numpy as np

from tack import Array, device_class, empty, func, kernel, mat, vec
from tack.arrays import CartesianProduct, Transform, UniformCoordinates
from tack.dataset.locate.bvh import Boxes, BoxTree, no_box
from tack.dataset.locate.hilbert import HilbertCurve
from tack.dataset.model.dataset import DataSet
from tack.dataset.model.ghosts import INVISIBLE
from tack.dataset.topology.structured import StructuredTopology
from tack.dataset.topology.sub_entities import sub_entities
from tack.dataset.views.mesh import Mesh
from tack.lang.types import i64, u64
from tack.math import floor, isfinite


def search_for(data: DataSet) -> Any:
    """A search has `start` and `next`, as a `BoxTree` has, and `idle`: a walk that is over.

    It gives no hidden cell. Arithmetic could not pass from one to the visible cell that it touches.
    """
    grid, mesh, hidden = data.topology.grid, data.mesh, data.ghosts.blanking("cells")
    if grid and hidden is None and mesh.is_rectilinear:
        return (_Uniform if mesh.is_uniform else _Rectilinear)(grid, mesh.nodes)
    return TreeSearch(data, hidden)


@device_class
class TreeSearch:
    def __init__(self, data: DataSet, hidden: Array | None) -> None:
        mesh = data.mesh
        boxes = empty(data.num_cells, mat(2, 3, mesh.nodes.dtype.scalar), device=data.device)
        _find_boxes(_CellBoxes(mesh), boxes)
        if hidden is not None:
            _empty_hidden(hidden, boxes)
        self.curve, self.order = HilbertCurve.through(Transform(boxes, _middle), data.bounds)
        self.tree = BoxTree(Boxes(boxes, self.order), mesh.nodes.dtype.scalar, data.device)

    @func
    def idle(self) -> Any:
        return i64(0), i64(0), u64(0), u64(0), u64(0)

    @func
    def start(self, position: Any, reach: Any) -> Any:
        return self.tree.start(position - reach, position + reach)

    @func
    def next(self, walk: Any, position: Any, reach: Any) -> tuple[Any, Any]:
        leaf, walk = self.tree.next(walk, position - reach, position + reach)
        return i64(self.order[leaf]) if leaf >= 0 else -1, walk


@device_class
class _CellBoxes:
    def __init__(self, mesh: Mesh) -> None:
        self.corners, self.nodes = mesh.topology.cell_points, mesh.nodes
        self.dofs = mesh.cell_nodes(mesh.order) if mesh.order > 1 else None
        self.parts: Any = sub_entities(mesh.topology, "nodes") if mesh.order > 1 else None

    @func
    def box(self, c: int) -> tuple[Any, Any]:
        (lower, upper), total = no_box(self.nodes.dtype), self.nodes.dtype(0)
        for j in range(self.corners.count(c)):
            corner = self.nodes[self.corners.item(c, j)]
            lower, upper, total = min(lower, corner), max(upper, corner), total + 0 * corner
        bulge = self.nodes.dtype(0)
        if self.dofs is not None:
            # A curved cell strays from its straight one by under twice what its nodes do.
            for n in range(self.corners.count(c), self.dofs.count(c)):
                node, stray = self.nodes[self.dofs.item(c, n)], self.nodes.dtype(0)
                for j in range(self.parts.size(c, n)):
                    stray += node - self.nodes[self.parts.point(c, n, j)]
                bulge = max(bulge, 2 * abs(stray) / self.parts.size(c, n))
        return (lower - bulge, upper + bulge) if all(isfinite(total)) else no_box(self.nodes.dtype)


@device_class
class _Grid:
    """The one cell that is nearest. A walk is that cell, until it has been given."""

    def __init__(self, grid: StructuredTopology) -> None:
        self.dims: Any = grid.cell_dims

    @func
    def idle(self) -> Any:
        return i64(-1)

    @func
    def start(self, position: Any, reach: Any) -> Any:
        index: Any = max(min(self.indices(position), self.dims - 1), 0)
        i, j, k = index
        return i + self.dims[0] * (j + self.dims[1] * k) if self.dims.min() else -1

    @func
    def next(self, walk: Any, position: Any, reach: Any) -> tuple[Any, Any]:
        return walk, i64(-1)

    @func
    def indices(self, position: Any) -> Any:
        raise NotImplementedError


class _Uniform(_Grid):
    def __init__(self, grid: StructuredTopology, nodes: UniformCoordinates) -> None:
        super().__init__(grid)
        steps = np.array(nodes.steps, float) * (np.array(grid.point_dims) > 1)
        self.base, self.inverse = nodes._base, tuple(map(tuple, np.linalg.pinv(steps).tolist()))
        self.first = tuple(x * (n > 1) for x, n in zip(nodes._first, grid.point_dims, strict=True))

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
    """The axis may fall."""
    low, high = i64(0), len(axis) - 1
    while high - low > 1:
        middle = (low + high) >> 1
        low, high = (middle, high) if (x >= axis[middle]) == (axis[-1] > axis[0]) else (low, middle)
    return low


@func
def _middle(box: Any) -> Any:
    return (box[0] + box[1]) / 2


@kernel
def _find_boxes(cells: _CellBoxes, boxes: Array) -> None:
    for c in range(len(boxes)):
        lower, upper = cells.box(c)
        boxes[c] = [lower, upper]


@kernel(lanes=1)
def _empty_hidden(flags: Array, boxes: Array) -> None:
    for c in range(len(boxes)):
        if flags[c] & INVISIBLE:
            boxes[c] = [*no_box(vec(3, boxes.dtype.scalar))]
