"""Putting a step on the mesh of the step before it, as far as the two are equal.

What is derived from a mesh, such as its faces, its seams and its tree of boxes, is then derived
once. Steps are compared by value, so this holds for any file and for any function's results.
"""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import Any

from tack import kernel
from tack.arrays import CartesianProduct, UniformCoordinates
from tack.arrays.computed import AnyArray
from tack.arrays.frozen import snapshot
from tack.arrays.reductions import numbers_in
from tack.dataset.fields.field import Field
from tack.dataset.model.collective import AnyDataSet
from tack.dataset.model.dataset import DataSet
from tack.dataset.model.lineage import Lineage
from tack.dataset.model.partitioned import PartitionedDataSet
from tack.dataset.ranks import all_reduce_max
from tack.dataset.topology.base import Topology
from tack.dataset.views.mesh import Mesh


class SharedMesh:
    """The mesh of the latest step, or of each of its pieces, with none of the fields."""

    def __init__(self) -> None:
        self._pieces: Sequence[DataSet] = ()
        self._memory: dict[str, Any] = {}

    def adopt(self, step: AnyDataSet) -> AnyDataSet:
        """A copy of a step that shares what it can with the latest one, and is now the latest."""
        given, known = pieces_of(step), self._pieces
        # A file of one block is named after itself, so its name may change with each step.
        has_blocks = (
            len(step.schema().blocks) > 1 if isinstance(step, PartitionedDataSet) else False
        )
        pieces = [
            _sharing(piece, known[k] if k < len(known) else None, has_blocks)
            for k, piece in enumerate(given)
        ]
        self._pieces = [piece.with_members({}) for piece in pieces]
        if isinstance(step, DataSet):
            return pieces[0]
        return step.with_pieces(pieces).caching_in(self._memory)


def pieces_of(data: AnyDataSet) -> Sequence[DataSet]:
    return data.pieces if isinstance(data, PartitionedDataSet) else [data]


def with_pieces(like: AnyDataSet, pieces: Sequence[DataSet]) -> Any:
    """The inverse of `pieces_of`."""
    return like.with_pieces(pieces) if isinstance(like, PartitionedDataSet) else pieces[0]


def have_same_cells(one: AnyDataSet, other: AnyDataSet) -> bool:
    """Whether two steps share their topologies, in all pieces on all ranks."""
    ours, theirs = pieces_of(one), pieces_of(other)
    are_alike = len(ours) == len(theirs) and all(
        a.mesh.is_like(b.mesh) and a.mesh.order == b.mesh.order
        for a, b in zip(ours, theirs, strict=True)
    )
    return not all_reduce_max(getattr(one, "comm", None), not are_alike)


def _sharing(piece: DataSet, known: DataSet | None, has_blocks: bool) -> DataSet:
    mesh = piece.mesh
    if known is None or not _are_equal_topologies(piece.topology, known.topology):
        return _apart(piece, mesh.topology)
    stands_still = _are_equal_nodes(mesh.nodes, known.mesh.nodes)
    is_other_block = has_blocks and piece.name != known.name
    if is_other_block or not (stands_still or _may_have_moved(known, piece)):
        return _apart(piece, copy.copy(mesh.topology))
    nodes = known.mesh.nodes if stands_still else _fixed(mesh.nodes)
    shared = _on_mesh(piece, Mesh(known.topology, nodes, mesh.num_points, mesh.order))
    shared.lineage = piece.lineage or known.lineage
    if all(are_equal(getattr(piece.ghosts, on), getattr(known.ghosts, on)) for on in _MARKED):
        shared.ghosts.share(known.ghosts)
    for on in _MARKED:
        if are_equal(piece.global_ids.as_held(on), known.global_ids.as_held(on)):
            shared.global_ids.share(known.global_ids, on)
    return shared


_MARKED = "points", "cells"


def _apart(piece: DataSet, topology: Topology) -> DataSet:
    """The piece on a mesh of its own. Unless it was made of another step, its lineage starts."""
    mesh = piece.mesh
    apart = _on_mesh(piece, Mesh(topology, _fixed(mesh.nodes), mesh.num_points, mesh.order))
    apart.lineage = piece.lineage or Lineage.starting(mesh.num_points, piece.device)
    return apart


def _may_have_moved(known: DataSet, piece: DataSet) -> bool:
    """Whether nothing says that the points in other places are other points."""
    if known.lineage and piece.lineage:
        return are_equal(known.lineage.numbers(), piece.lineage.numbers())
    have_ids = known.global_ids.has("points") and piece.global_ids.has("points")
    return not have_ids or are_equal(known.global_ids.points, piece.global_ids.points)


def _on_mesh(piece: DataSet, mesh: Mesh) -> DataSet:
    """The piece's members, on a mesh that numbers everything alike."""
    moved = piece.with_members({})
    vars(moved.mesh).update(vars(mesh))
    for name, field in piece.fields.items():
        space = field.space.on_mesh(moved)
        moved.fields[name] = Field(
            space, field.values, boundary=field.sparse_boundary, units=field.units
        )
    moved.sets.update({name: each.on_mesh(moved.mesh) for name, each in piece.sets.items()})
    return moved


def _fixed(nodes: Any) -> Any:
    """Positions that nothing can change, so that steps may share them."""
    if isinstance(nodes, CartesianProduct):
        return CartesianProduct(*map(snapshot, _axes(nodes)), dtype=nodes.dtype.scalar)
    return nodes if isinstance(nodes, UniformCoordinates) else snapshot(nodes)


def _axes(nodes: CartesianProduct) -> tuple[AnyArray, ...]:
    return nodes.x, nodes.y, nodes.z


def _are_equal_nodes(one: Any, other: Any) -> bool:
    if one.dtype != other.dtype or getattr(one, "dims", None) != getattr(other, "dims", None):
        return False
    if isinstance(one, UniformCoordinates) and isinstance(other, UniformCoordinates):
        return (one.base, one.first, one.steps) == (other.base, other.first, other.steps)
    if isinstance(one, CartesianProduct) and isinstance(other, CartesianProduct):
        return all(map(are_equal, _axes(one), _axes(other)))
    return are_equal(one, other)


def _are_equal_topologies(one: Topology, other: Topology) -> bool:
    if one is other:
        return True
    if _outline(one) != _outline(other):
        return False
    return all(map(are_equal, _lists(one), _lists(other)))


def _outline(topology: Topology) -> tuple[Any, ...]:
    grid = topology.grid
    sizes = topology.num_points, topology.num_cells, topology.dimension
    return topology.device, topology.shapes, sizes, grid and (grid.point_dims, grid.is_mirrored)


def _lists(topology: Topology) -> list[AnyArray]:
    """The arrays that the outline does not imply."""
    if topology.grid:
        return []
    lists = [topology.connectivity]
    if not (topology.shape and topology.shape.is_fixed):
        lists += [topology.offsets, topology.types]
    if faces := topology.polyhedron_faces:
        lists += [faces.starts, faces.corners.offsets, faces.corners.values]
    return lists


def are_equal(one: Any, other: Any) -> bool:
    """Whether two arrays are equal, NaN for NaN. Anything else equals only itself."""
    if one is other or not (isinstance(one, AnyArray) and isinstance(other, AnyArray)):
        return one is other
    are_alike = (len(one), one.dtype, one.device) == (len(other), other.dtype, other.device)
    return are_alike and not _count_differences(one, other)


@kernel
def _count_differences(one: AnyArray, other: AnyArray) -> int:
    count = 0
    for i in range(len(one)):
        for a, b in zip(numbers_in(one[i]), numbers_in(other[i]), strict=True):
            count += a != b and (a == a or b == b)
    return count
