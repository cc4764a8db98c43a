"""A box of a grid's points, as a grid."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from tack.arrays import CartesianProduct, Strided, UniformCoordinates
from tack.arrays.array import Array
from tack.arrays.creation import empty
from tack.dataset.core.carry import Cargo
from tack.dataset.core.dataset import DataSet
from tack.dataset.core.lifting import on_pieces
from tack.dataset.core.origins import Origins, Relation, Taken
from tack.dataset.topology.structured import StructuredTopology
from tack.lang.intrinsics import ndindex
from tack.lang.tensors import vec3
from tack.runtime.kernel import kernel


@on_pieces(DataSet)
def extract_extent(
    data: DataSet,
    extent: Sequence[Any],
    stride: int | Sequence[int] = 1,
    *,
    fields: Iterable[str] | None = None,
) -> DataSet:
    """Every `stride`th point of a grid within an extent, as a grid of the same kind.

    Args:
        extent: The first and the last index along each axis, as `(i0, i1, j0, j1, k0, k1)` or as
            pairs. Indices count from 0, and what lies outside the grid is ignored.
        stride: For all axes or for each. A coarser cell takes the values of its first fine one.

    >>> import tack.dataset as td
    >>> td.extract_extent(td.wavelet(), (0, 20, 10, 20, 5, 5), 5).topology
    StructuredTopology((5, 3, 1))
    """
    grid, cargo = data.topology, Cargo(data, fields)
    if not isinstance(grid, StructuredTopology):
        raise ValueError("extract_extent needs a grid: use extract_geometry() with a Box instead")
    axes = _ranges(extent, stride, grid.point_dims)
    box = StructuredTopology(
        [len(axis) for axis in axes], id_dtype=grid.id_dtype, device=data.device
    )
    box = box._variant(data.device, is_aligned=grid._is_aligned, is_mirrored=grid._is_mirrored)
    steps = tuple(axis.step for axis in axes)
    points = _ids(box.point_dims, tuple(axis.start for axis in axes), steps, grid.point_dims, grid)
    # A layer of points on the far side belongs to the last layer of cells.
    first_cells = tuple(
        min(axis.start, n - 1) for axis, n in zip(axes, grid.cell_dims, strict=True)
    )
    cells = _ids(box.cell_dims, first_cells, steps, grid.cell_dims, grid)
    if any(axis.step > 1 and len(axis) > 1 for axis in axes):
        relation = Relation.SAMPLED
    else:
        relation = Relation.WHOLE if box.dimension == grid.dimension else Relation.REARRANGED
    return cargo.onto(box, Origins(Taken(points), cells, relation), _computed(data, axes))


def _ranges(extent: Any, stride: Any, dims: Sequence[int]) -> list[range]:
    limits = [operator.index(n) for n in np.ravel(extent)]
    strides = [operator.index(n) for n in (stride if np.iterable(stride) else [stride] * 3)]
    pairs = list(zip(limits[::2], limits[1::2], strict=False))
    if len(limits) not in (2, 4, 6) or any(first > last for first, last in pairs):
        raise ValueError(
            f"extent is the first and then the last index along each axis, not {extent}"
        )
    if len(strides) < len(pairs) or min(strides) < 1:
        raise ValueError(f"stride is a positive integer, or one for each axis, not {stride}")
    return [
        range(max(first, 0), min(last + 1, n), step)
        for (first, last), step, n in zip(
            [*pairs, (0, 2**62), (0, 2**62)], [*strides, 1, 1], dims, strict=False
        )
    ]


def _ids(dims: Any, first: Any, steps: Any, among: Any, grid: StructuredTopology) -> Array:
    out = empty(dims[::-1], grid.id_dtype, device=grid.device)
    _list_ids(first, steps, among, out)
    return out.reshape(-1)


def _computed(data: DataSet, axes: Sequence[range]) -> Any:
    """The new points, where they need no storage."""
    nodes = data._mesh.nodes
    if isinstance(nodes, CartesianProduct):
        given = zip((nodes.x, nodes.y, nodes.z), axes, strict=True)
        return CartesianProduct(
            *(
                Strided(x, axis.step, start=min(axis.start, len(x) - 1), size=len(axis)).copy()
                for x, axis in given
            )
        )
    if not isinstance(nodes, UniformCoordinates):
        return None
    steps = np.array(nodes.steps, float)
    origin = nodes.origin + steps @ [axis.start for axis in axes]
    dims, spacing = [len(axis) for axis in axes], [axis.step for axis in axes]
    return UniformCoordinates(
        dims, origin, spacing, nodes.dtype.scalar, direction=steps, device=data.device
    )


@kernel
def _list_ids(first: Any, steps: Any, among: Any, out: Array) -> None:
    for k, j, i in ndindex(*out.shape):
        x, y, z = first + steps * vec3(i, j, k)
        out[k, j, i] = x + among[0] * (y + among[1] * z)
