"""An extent of a grid's points, as a grid."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from tack import Array, empty, kernel, ndindex, vec3
from tack.arrays import CartesianProduct, Strided, UniformCoordinates
from tack.arrays.computed import AnyArray
from tack.dataset.fields.field import Field
from tack.dataset.fields.spaces import H1, Constant
from tack.dataset.model.dataset import DataSet
from tack.dataset.output.mapping import FieldSelection
from tack.dataset.output.origins import Origins, PointPermutation, Relation
from tack.dataset.topology.extents import Extent, ExtentIds
from tack.dataset.topology.places import Within, picked
from tack.dataset.topology.structured import StructuredTopology


def take_extent(selection: FieldSelection, extent: Extent) -> DataSet:
    """A box of a grid's points, as a grid with the same fields, flags and ids.

    The extent must be empty, or have cells of the grid's dimension.
    """
    data, grid = selection.data, selection.data.topology.grid
    assert grid
    axes = [*map(range, *extent)]
    box = _subgrid_topology(grid, axes)
    cells = Extent.of(box.cell_dims).shifted(extent.first)
    places = {"points": Within(extent, grid.point_dims), "cells": Within(cells, grid.cell_dims)}
    plain = {n: f for n, f in selection.fields.items() if f.space.kind in ((H1, 1), (Constant,))}
    has_faces = selection.sets or any(field.sparse_boundary is not None for field in plain.values())
    if len(plain) < len(selection.fields) or has_faces or data.mesh.order > 1:
        bare = DataSet(grid, data.geometry, selection.fields, selection.sets)
        output = take_ranges(FieldSelection(bare), axes)
    else:
        nodes = _computed_points(data, axes)
        output = DataSet(box, picked(data.mesh.nodes, places["points"]) if nodes is None else nodes)
        for name, field in plain.items():
            values = picked(field.values, places[field.space.entities])
            output.fields[name] = Field(field.space.on_mesh(output), values, units=field.units)
    for on, taken in (("points", extent), ("cells", cells)):
        flags, ids = getattr(data.ghosts, on), getattr(data.global_ids, on)
        setattr(output.ghosts, on, None if flags is None else picked(flags, places[on]))
        if isinstance(ids, ExtentIds):
            in_whole = taken.shifted(ids.first)
            setattr(output.global_ids, on, ExtentIds(in_whole, ids.whole, data.device))
        elif ids is not None:
            setattr(output.global_ids, on, picked(ids, places[on]))
    return output.named_as(data)


def take_ranges(selection: FieldSelection, axes: Sequence[range]) -> DataSet:
    """The points with these indices. A coarser cell takes the values of its first fine one."""
    data, grid = selection.data, selection.data.topology.grid
    assert grid
    box, steps = _subgrid_topology(grid, axes), tuple(axis.step for axis in axes)
    points = _ids(box.point_dims, tuple(axis.start for axis in axes), steps, grid.point_dims, grid)
    # A layer of points on the far side belongs to the last layer of cells.
    first_cells = tuple(min(a.start, n - 1) for a, n in zip(axes, grid.cell_dims, strict=True))
    cells = _ids(box.cell_dims, first_cells, steps, grid.cell_dims, grid)
    if any(axis.step > 1 and len(axis) > 1 for axis in axes):
        relation = Relation.SAMPLED
    else:
        is_whole = box.dimension == grid.dimension or not box.num_points
        relation = Relation.WHOLE if is_whole else Relation.REARRANGED
    origins = Origins(PointPermutation(points), cells, relation)
    return selection.map_onto(box, origins, _computed_points(data, axes))


def _subgrid_topology(grid: StructuredTopology, axes: Sequence[range]) -> StructuredTopology:
    box = StructuredTopology([*map(len, axes)], id_dtype=grid.id_dtype, device=grid.device)
    is_mirrored = grid.is_mirrored and box.dimension == grid.dimension
    return box.variant(grid.device, is_aligned=grid.is_aligned, is_mirrored=is_mirrored)


def _ids(
    dims: tuple[int, ...],
    first: tuple[int, ...],
    steps: tuple[int, ...],
    among: tuple[int, ...],
    grid: StructuredTopology,
) -> Array:
    out = empty(dims[::-1], grid.id_dtype, device=grid.device)
    _list_ids(first, steps, among, out)
    return out.reshape(-1)


def _computed_points(data: DataSet, axes: Sequence[range]) -> AnyArray | None:
    """The new points, where they need no storage."""
    nodes = data.mesh.nodes
    if isinstance(nodes, CartesianProduct):
        return CartesianProduct(*map(_picked_along, (nodes.x, nodes.y, nodes.z), axes))
    if not isinstance(nodes, UniformCoordinates):
        return None
    if all(axis.step == 1 for axis in axes):
        return nodes.part([axis.start for axis in axes], [*map(len, axes)])
    steps = np.array(nodes.steps, float)
    origin = nodes.origin + steps @ [axis.start for axis in axes]
    dims, spacing = [len(axis) for axis in axes], [axis.step for axis in axes]
    return UniformCoordinates(
        dims, origin, spacing, nodes.dtype.scalar, direction=steps, device=data.device
    )


def _picked_along(x: Array, axis: range) -> Array:
    return Strided(x, axis.step, start=max(min(axis.start, len(x) - 1), 0), size=len(axis)).copy()


@kernel
def _list_ids(first: Any, steps: Any, among: tuple[int, ...], out: Array) -> None:
    for k, j, i in ndindex(*out.shape):
        x, y, z = first + steps * vec3(i, j, k)
        out[k, j, i] = x + among[0] * (y + among[1] * z)
