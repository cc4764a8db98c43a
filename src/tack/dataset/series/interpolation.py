"""A dataset between two steps."""

from __future__ import annotations

import copy
from collections import defaultdict
from typing import Any

from tack import Array, empty, kernel, select
from tack.arrays.computed import AnyArray
from tack.dataset.fields.boundary_values import BoundaryValues, faces_of_any, on_faces
from tack.dataset.fields.field import Field
from tack.dataset.fields.projection import projected
from tack.dataset.fields.spaces import H1, L2, Constant
from tack.dataset.model.collective import AnyDataSet
from tack.dataset.model.dataset import DataSet
from tack.dataset.pieces.ghosts import as_pieces
from tack.dataset.series.resampling import resampled
from tack.dataset.series.sharing import have_same_cells, pieces_of, with_pieces
from tack.math import isnan


def between(near: AnyDataSet, far: AnyDataSet, weight: float) -> AnyDataSet:
    """The nearer step, with its floats and positions moved by `weight` toward the farther one's."""
    pieces = [*map(copy.copy, pieces_of(near))]
    if have_same_cells(near, far):
        for piece, other in zip(pieces, pieces_of(far), strict=True):
            _move_toward(piece, other, weight)
    else:
        _move_toward_samples(near, pieces, far, weight)
    return with_pieces(near, pieces)  # type: ignore[no-any-return]


def _move_toward(piece: DataSet, other: DataSet, weight: float) -> None:
    if piece.mesh.nodes is not other.mesh.nodes:
        piece.mesh.nodes = _blend(piece.mesh.nodes, other.mesh.nodes, weight)
    for name, field in [*piece.fields.items()]:
        if name not in other.fields:
            continue
        field, theirs = _in_one_order(field, other.fields[name])
        if _can_blend(field, theirs):
            values = _blend(field.values, theirs.values, weight)
            boundary = _blend_boundaries(field, theirs, weight)
            units = field.units if field.units == theirs.units else ""
            piece.fields[name] = Field(field.space, values, boundary=boundary, units=units)


def _in_one_order(*fields: Field) -> list[Field]:
    """An adaptive solver may change a field's order from step to step."""
    kinds = {field.space.kind for field in fields}
    if len(kinds) == 1 or {kind[0] for kind in kinds} not in ({H1}, {L2}):
        return [*fields]
    kind, order = max(kinds, key=lambda each: each[1])
    return [projected(field, kind(field.space.mesh, order)) for field in fields]


def _blend_boundaries(near: Field, far: Field, weight: float) -> BoundaryValues | None:
    """In a step in which a face has no boundary value, it has its cell's."""
    if not (given := [f.sparse_boundary for f in (near, far) if f.sparse_boundary is not None]):
        return None
    ids, faces = faces_of_any(given), near.space.topology.faces
    ours, theirs = (on_faces(f.values, f.sparse_boundary, faces, ids) for f in (near, far))
    return BoundaryValues(ids, _blend(ours, theirs, weight), len(faces))


def _can_blend(one: Field, other: Field) -> bool:
    """Integers are labels as often as amounts, so they keep the nearer step's values."""
    ours, theirs = one.values.dtype, other.values.dtype
    return ours.scalar.is_float and ours.shape == theirs.shape and one.space == other.space


def _move_toward_samples(
    near: AnyDataSet, pieces: list[DataSet], far: AnyDataSet, weight: float
) -> None:
    """Where the farther step has no cell, the nearer one's values stay."""
    ours, theirs = as_pieces(near).schema(), as_pieces(far).schema()
    by_space: dict[Any, list[str]] = defaultdict(list)
    for name in filter(theirs.__contains__, ours.fields):
        form, other = ours.form(name), theirs.form(name)
        is_alike = (form.kind[0], form.dtype.shape) == (other.kind[0], other.dtype.shape)
        if is_alike and form.dtype.scalar.is_float and (form.is_nodal or form.kind[0] is Constant):
            by_space[form.kind].append(name)
    for (kind, *options), names in by_space.items():
        spaces = [kind(piece, *options) for piece in pieces]
        for piece, samples in zip(pieces, resampled(far, names, near, spaces), strict=True):
            for name in filter(piece.fields.__contains__, names):
                field = piece.fields[name]
                values = _blend(field.values, samples[name].values, weight, has_gaps=True)
                units = field.units if field.units == theirs.units(name) else ""
                piece.fields[name] = Field(
                    field.space, values, boundary=field.sparse_boundary, units=units
                )


def _blend(near: AnyArray, far: AnyArray, weight: float, *, has_gaps: bool = False) -> Array:
    out = empty(len(near), near.dtype, device=near.device)
    _blend_into(near, far, weight, has_gaps, out)
    return out


@kernel
def _blend_into(near: AnyArray, far: AnyArray, weight: float, has_gaps: bool, out: Array) -> None:
    for i in range(len(out)):
        a, b = near[i], far[i]
        out[i] = select((a == b) | (isnan(b) & has_gaps), a, a + weight * (b - a))
