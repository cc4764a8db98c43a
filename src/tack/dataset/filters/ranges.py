"""The range of a scalar field over all pieces, for choosing levels and explaining empty results."""

from __future__ import annotations

import math
from typing import Any

from tack import concat
from tack.algorithms.selection import take
from tack.dataset.amr.cuts import cut_field
from tack.dataset.amr.leaves import leaves_of
from tack.dataset.amr.reductions import counted_once
from tack.dataset.arguments.fields import scalar_field
from tack.dataset.fields.field import Field
from tack.dataset.fields.spaces import H1, Constant
from tack.dataset.model.collective import AnyDataSet
from tack.dataset.model.dataset import DataSet
from tack.dataset.model.needs import Needs
from tack.dataset.numerics.precision import for_means
from tack.dataset.numerics.ranges import finite_range
from tack.dataset.output.blanking import has_hidden_cells, projected_from_visible
from tack.dataset.pieces.wrapper import map_all_pieces
from tack.dataset.reductions.ownership import counted_ids


def value_range(data: AnyDataSet, field: str | Field) -> list[Any]:
    """The lowest and the highest finite value, in the field's type, or an empty list.

    Boundary values count, and hidden values do not.
    """
    data, _, field = counted_once(data, None, field)
    return _outermost(map_all_pieces(_stored_ends, data, field))


def cut_range(data: AnyDataSet, field: str | Field) -> list[Any]:
    """`value_range` of what a contour cuts, which for a cell field is its mean at the points."""
    if leaves := leaves_of(data):
        return value_range(data, cut_field("contour", data, leaves, field))
    return _outermost(map_all_pieces(_cut_ends, data, field, needs=_averaging_needs))


def range_text(subject: str, ends: list[Any]) -> str:
    if not ends:
        return f"{subject} has no finite values"
    return f"{subject} ranges from {ends[0]!s} to {ends[1]!s}"


def _outermost(pieces: list[list[Any]]) -> list[Any]:
    ends = [end for piece in pieces for end in piece]
    return [min(ends), max(ends)] if ends else []


def _averaging_needs(data: DataSet, field: str | Field) -> Needs:
    return Needs(isinstance(data.fields.resolve(field).space, Constant))


def _cut_ends(data: DataSet, field: str | Field) -> list[Any]:
    source = scalar_field("contour", data, field)
    if not isinstance(source.space, Constant):
        return _stored_ends(data, source)
    # The means at the ghosts' outer points lack some of their cells.
    means = projected_from_visible(data, for_means(source), H1(data))
    return _ends(_owned_values(data, means))


def _stored_ends(data: DataSet, field: str | Field) -> list[Any]:
    source = data.fields.resolve(field)
    values = _owned_values(data, source) if has_hidden_cells(data) else source.values
    if source.sparse_boundary is not None:
        values = concat([values, source.stored_boundary_values()])
    return _ends(values)


def _owned_values(data: DataSet, field: Field) -> Any:
    ids = counted_ids(data, field.space, None)
    return field.values if ids is None else take(field.values, ids)


def _ends(values: Any) -> list[Any]:
    if not len(values):
        return []
    scalar = values.dtype.scalar
    ends = finite_range(values)[:, 0] if scalar.is_float else (values.min(), values.max())
    return [scalar(end) for end in ends if math.isfinite(end)]
