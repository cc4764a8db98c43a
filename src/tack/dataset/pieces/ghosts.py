"""Adding ghost cells to pieces, bringing their values up to date, and removing them."""

from __future__ import annotations

import operator
from typing import Any, TypeVar

from tack.arrays.array import Array
from tack.dataset.core.dataset import DataSet, check_dataset
from tack.dataset.core.lifting import AnyDataSet, collective, own_part
from tack.dataset.core.members import unknown
from tack.dataset.core.partitioned import PartitionedDataSet, PerPiece
from tack.dataset.core.schema import Form, Schema
from tack.dataset.fields.field import Field
from tack.dataset.ops.own import without_duplicates
from tack.dataset.pieces.layout import layout_of
from tack.dataset.pieces.transfer import ON, Load
from tack.lang.types import u8

D = TypeVar("D", DataSet, PartitionedDataSet)


@collective
def ghost_cells(pieces: AnyDataSet, layers: int = 1) -> PartitionedDataSet:
    """Each piece with copies of the other pieces' cells around it, in place of any that it had.

    A layer is the cells that share a point with those so far. Points are the same if their global
    ids are, or without those if their positions are identical and their pieces have one name. The
    lowest piece owns a shared point and its values. Pieces of a grid stay grids, and in any other
    the ghosts come last.

    >>> import tack.dataset as td
    >>> halves = td.ghost_cells(td.split(td.uniform_grid((5,)), 2))
    >>> halves[1].ghosts.cells.numpy().tolist(), halves[1].ghosts.points.numpy().tolist()
    ([1, 0, 0], [1, 1, 0, 0])
    """
    pieces = as_pieces(pieces)
    if operator.index(layers) < 0:
        raise ValueError(f"layers must not be negative, but is {layers}")
    schema = pieces._schema()
    schema.check(schema.fields)
    halo = layout_of(pieces).fit.halo(layers, in_order=False)
    return pieces._holding(halo.around(pieces._completed(), None))


@collective
def update_ghosts(pieces: D, *fields: str | PerPiece) -> D:
    """Overwrite these fields' values on ghosts, or all fields', with those of their owners.

    This changes the arrays in place, and returns `pieces`. The plan of the exchange is kept with
    them, so later calls send only values, in one message to each neighbouring rank.

    >>> import tack.dataset as td
    >>> halves = td.split(td.uniform_grid((5,)), 2, ghost_layers=1)
    >>> halves.fields["u"] = [[1.0, 2.0, 0.0], [0.0, 3.0, 4.0]]
    >>> [u.numpy().tolist() for u in td.update_ghosts(halves, "u").fields["u"]]
    [[1.0, 2.0, 3.0], [2.0, 3.0, 4.0]]
    """
    data = as_pieces(pieces)
    loads, layout = [], layout_of(data)
    for given in fields or data._schema().fields:
        form, own = _resolved(data, given)
        if form.kind in ON.values():
            values = [each.values for each in own]
            loads.append(Load(form.kind, values, values))
        else:
            # A face or a node on a seam is in no ghost cell unless there is a layer of those.
            holders = [p._with({"": each}) for p, each in zip(data, own, strict=True)]
            halo = layout.halo(1)
            for each, new in zip(
                own, halo.returned(halo.around(holders, None), holders), strict=True
            ):
                each.values[:] = new.fields[""].values
    layout.fit.refresh.move(loads)
    return pieces


def remove_ghosts(data: D) -> D:
    """Without the cells that are copies of other pieces'. A grid stays one if it can.

    >>> import tack.dataset as td
    >>> halves = td.split(td.uniform_grid((5,)), 2, ghost_layers=1)
    >>> [piece.num_cells for piece in td.remove_ghosts(halves)]
    [2, 2]
    """
    if isinstance(data, PartitionedDataSet):
        return data._holding(map(without_duplicates, data))
    check_dataset(data)
    return without_duplicates(data)


def as_pieces(data: AnyDataSet) -> PartitionedDataSet:
    if isinstance(data, PartitionedDataSet):
        return data
    check_dataset(data)
    whole = PartitionedDataSet([data])
    whole.name, whole.metadata = data.name, dict(data.metadata)
    return whole


def _resolved(data: PartitionedDataSet, given: Any) -> tuple[Form, list[Field]]:
    """A field in each piece, stored. One that a block lacks has nowhere to go there."""
    if isinstance(given, str):
        if given not in (schema := data._schema()).fields:
            raise unknown("field", given, schema.fields)
        form, own = schema.form(given), []
        for piece in data:
            field = (piece if given in piece.fields else schema.completed(piece)).fields[given]
            if not (isinstance(field.values, Array) and field.values.writable):
                field = Field(field.space, field.values.copy())
                piece.fields.update({given: field} if given in piece.fields else {})
            own.append(field)
        return form, own
    if not isinstance(given, PerPiece):
        raise TypeError(f"a field is a name, or what a filter gave for these pieces, not {given!r}")
    own = [p.fields.resolve(own_part(given, k, len(data))) for k, p in enumerate(data)]
    holders = (piece._with({"given": each}) for piece, each in zip(data, own, strict=True))
    schema = Schema.joining(data._everywhere([Schema(zip(data._numbers, holders, strict=True))]))
    return schema.form("given") if data.num_pieces else Form(ON["points"], u8), own
