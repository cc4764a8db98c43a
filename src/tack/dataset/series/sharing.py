"""Putting a step on the mesh of the step before it, as far as the two are equal.

What is derived from a mesh, such as its faces, its seams and its tree of boxes, is then derived
once. Steps are compared by value, so this holds for any file and for any function's results.
"""

from __future__ import annotations

import copy
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

from tack.arrays import CartesianProduct, UniformCoordinates
from tack.arrays.frozen import snapshot
from tack.dataset.fields.field import Field
from tack.dataset.model.collective import AnyDataSet
from tack.dataset.model.dataset import DataSet
from tack.dataset.model.lineage import Lineage
from tack.dataset.model.partitioned import PartitionedDataSet
from tack.dataset.ranks import all_reduce_max
from tack.dataset.series.equality import are_equal, are_equal_nodes, are_equal_topologies, axes_of
from tack.dataset.series.identity import Evidence, Motion, Rooted, seen_motion, stated_motion
from tack.dataset.topology.base import Topology
from tack.dataset.views.mesh import Mesh


class _Known(NamedTuple):
    """A piece of the latest step with none of the fields, and what its source said of it."""

    piece: DataSet
    evidence: Evidence


class SharedMesh:
    """The mesh of the latest step, or of each of its pieces."""

    def __init__(self) -> None:
        self._known: Sequence[_Known] = ()
        self._memory: dict[str, Any] = {}

    def adopt(self, step: AnyDataSet) -> AnyDataSet:
        """A copy of a step that shares what it can with the latest one, and is now the latest."""
        given = pieces_of(step)
        evidence = [*map(Evidence.of, given)]
        known = [*self._known, *[None] * len(given)][: len(given)]
        # A file of one block is named after itself, so its name may change with each step.
        has_blocks = isinstance(step, PartitionedDataSet) and len(step.schema().blocks) > 1
        motion = partial(_motion, is_piece=not isinstance(step, DataSet), has_blocks=has_blocks)
        motions = [*map(motion, given, evidence, known)]
        # A piece may be clear of its old place only because it is a small part of what has moved.
        if all_reduce_max(getattr(step, "comm", None), Motion.MOVED in motions):
            motions = [Motion.MOVED if each is Motion.APART else each for each in motions]
        pieces = [*map(_adopted, given, evidence, known, motions)]
        self._known = [*map(_Known, (piece.with_members({}) for piece in pieces), evidence)]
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
    are_alike &= getattr(one, "hierarchy", None) == getattr(other, "hierarchy", None)
    return not all_reduce_max(getattr(one, "comm", None), not are_alike)


def _motion(
    piece: DataSet, evidence: Evidence, known: _Known | None, *, is_piece: bool, has_blocks: bool
) -> Motion | None:
    """None if the cells differ."""
    if known is None or not are_equal_topologies(piece.topology, known.piece.topology):
        return None
    if has_blocks and piece.name != known.piece.name:
        return Motion.OTHER_CELLS
    if are_equal_nodes(piece.mesh.nodes, known.piece.mesh.nodes):
        return Motion.NONE
    stated = stated_motion(known.evidence, evidence, is_piece=is_piece)
    return seen_motion(known.piece, piece) if stated is Motion.UNKNOWN else stated


def _adopted(
    piece: DataSet, evidence: Evidence, known: _Known | None, motion: Motion | None
) -> DataSet:
    """Unless the piece was made of another series' step, its lineage starts in this series."""
    if known is None or motion is None:
        adopted = _apart(piece, piece.topology)
        lineage: Lineage | None = Rooted.of(piece, object())
    elif motion in (Motion.OTHER_CELLS, Motion.APART):
        former = getattr(known.piece.lineage, "root", None)
        adopted = _apart(piece, copy.copy(piece.topology))
        lineage = Rooted.of(piece, object(), former)
    else:
        adopted = _sharing(piece, known.piece, stands_still=motion is Motion.NONE)
        lineage = known.piece.lineage
    adopted.lineage = evidence.made_by if isinstance(evidence.made_by, Rooted) else lineage
    return adopted


def _sharing(piece: DataSet, known: DataSet, *, stands_still: bool) -> DataSet:
    mesh = piece.mesh
    nodes = known.mesh.nodes if stands_still else _fixed(mesh.nodes)
    shared = _on_mesh(piece, Mesh(known.topology, nodes, mesh.num_points, mesh.order))
    if all(are_equal(getattr(piece.ghosts, on), getattr(known.ghosts, on)) for on in _MARKED):
        shared.ghosts.share(known.ghosts)
    for on in _MARKED:
        if are_equal(piece.global_ids.as_held(on), known.global_ids.as_held(on)):
            shared.global_ids.share(known.global_ids, on)
    return shared


_MARKED = "points", "cells"


def _apart(piece: DataSet, topology: Topology) -> DataSet:
    mesh = piece.mesh
    return _on_mesh(piece, Mesh(topology, _fixed(mesh.nodes), mesh.num_points, mesh.order))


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
        return CartesianProduct(*map(snapshot, axes_of(nodes)), dtype=nodes.dtype.scalar)
    return nodes if isinstance(nodes, UniformCoordinates) else snapshot(nodes)
