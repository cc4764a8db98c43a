"""Adding ghost cells to pieces, bringing their values up to date, and removing them."""

from __future__ import annotations

from typing import Any, TypeVar

from tack import Array
from tack.dataset.amr.leaf_mesh import on_leaves
from tack.dataset.arguments.numbers import count_in
from tack.dataset.fields.field import Field
from tack.dataset.model.collective import AnyDataSet, collective, own_item
from tack.dataset.model.dataset import DataSet, check_dataset
from tack.dataset.model.members import unknown
from tack.dataset.model.partitioned import PartitionedDataSet, PerPiece
from tack.dataset.model.schema import Form, Schema
from tack.dataset.output.duplicates import without_duplicates
from tack.dataset.pieces.lacking import completed
from tack.dataset.pieces.layout import layout_of
from tack.dataset.pieces.transfer import ON, Payload
from tack.lang.types import u8

D = TypeVar("D", DataSet, PartitionedDataSet)


@collective
@on_leaves
def ghost_cells(pieces: AnyDataSet, layers: int = 1) -> PartitionedDataSet:
    """Give each piece copies of the other pieces' cells around it, in place of any that it had.

    Filters fetch the ghosts that they need, so only your own kernels need this. Points are the same
    if their global ids are, or without those if their positions are identical and their pieces have
    one name. The lowest piece owns a shared point and its values.

    Args:
        layers: How deep the ghosts are. A layer is the cells that share a point with those so far.

    Returns:
        New pieces, whose `ghosts` flag the copies. Pieces of a grid stay grids, and in any other
            the ghosts come last.

    Raises:
        ValueError: `layers` is negative, or the pieces give a field different types or widths.

    Examples:
        >>> import tack.dataset as td
        >>> halves = td.ghost_cells(td.split(td.uniform_grid((5,)), 2))
        >>> halves[1].ghosts.cells.numpy().tolist(), halves[1].ghosts.points.numpy().tolist()
        ([1, 0, 0], [1, 1, 0, 0])
    """
    pieces = as_pieces(pieces)
    layers = count_in("layers", layers, 0)
    schema = pieces.schema()
    schema.check(schema.fields)
    halo = layout_of(pieces).adjacency.halo(layers, in_order=False)
    return pieces.with_pieces(halo.around(completed(pieces, keeping=schema.fields), None))


@collective
def update_ghosts(pieces: D, *fields: str | PerPiece) -> D:
    """Overwrite the values on ghosts with those of their owners, in place.

    The plan of the exchange is kept with the pieces, so later calls send only values, in one
    message to each neighbouring rank.

    Args:
        *fields: The fields' names, or what a filter gave for these pieces. By default, all.

    Returns:
        The same `pieces`.

    Raises:
        KeyError: No piece has a field of that name.
        ValueError: The pieces give a field different types or widths.

    Examples:
        >>> import tack.dataset as td
        >>> halves = td.split(td.uniform_grid((5,)), 2, ghost_layers=1)
        >>> halves.fields["u"] = [[1.0, 2.0, 0.0], [0.0, 3.0, 4.0]]
        >>> [u.numpy().tolist() for u in td.update_ghosts(halves, "u").fields["u"]]
        [[1.0, 2.0, 3.0], [2.0, 3.0, 4.0]]
    """
    data = as_pieces(pieces)
    if data.hierarchy:
        data.schema().chosen([name for name in fields if isinstance(name, str)])
        return pieces  # Boxes have no ghosts.
    payloads, layout = [], layout_of(data)
    for given in fields or data.schema().fields:
        form, own = _stored_fields(data, given)
        if form.kind in ON.values():
            values = [each.values for each in own]
            payloads.append(Payload(form.kind, values, values))
        else:
            # A face or a node on a seam is in no ghost cell unless there is a layer of those.
            holders = [p.with_members({"": each}) for p, each in zip(data, own, strict=True)]
            halo = layout.halo(1)
            updated = halo.returned(halo.around(holders, None), holders)
            for each, new in zip(own, updated, strict=True):
                each.values[:] = new.fields[""].values
    layout.adjacency.refresh.move(payloads)
    return pieces


def remove_ghosts(pieces: D) -> D:
    """Drop the cells that are copies of other pieces'.

    Args:
        pieces: A dataset in pieces, or one piece.

    Returns:
        The same kind of dataset. A grid stays one if what is left is a box. Hidden cells stay, and
            so do their flags.

    Examples:
        >>> import tack.dataset as td
        >>> halves = td.split(td.uniform_grid((5,)), 2, ghost_layers=1)
        >>> [piece.num_cells for piece in td.remove_ghosts(halves)]
        [2, 2]
    """
    if isinstance(pieces, PartitionedDataSet):
        return pieces.with_pieces(map(without_duplicates, pieces))
    check_one_piece(pieces)
    return without_duplicates(pieces)


def as_pieces(data: AnyDataSet) -> PartitionedDataSet:
    """Pieces as they are, and a `DataSet` as the one piece of a dataset."""
    if isinstance(data, PartitionedDataSet):
        return data
    check_one_piece(data)
    whole = PartitionedDataSet([data])
    whole.name, whole.metadata = data.name, dict(data.metadata)
    return whole


def check_one_piece(given: object) -> None:
    if isinstance(given, list | tuple):
        raise TypeError("pieces must be one dataset, not a list: use PartitionedDataSet(pieces)")
    check_dataset(given)


def _stored_fields(data: PartitionedDataSet, given: Any) -> tuple[Form, list[Field]]:
    """A field's form, and the field in each piece with values that can be written.

    A piece that lacks the field gets a temporary one to write to.
    """
    if isinstance(given, str):
        if given not in (schema := data.schema()).fields:
            raise unknown("field", given, schema.fields)
        form, own = schema.form(given), []
        whole = completed(data, [given], keeping=[given]) if given in schema.lacking else data
        for piece, filled in zip(data, whole, strict=True):
            field = (piece if given in piece.fields else schema.completed(filled)).fields[given]
            if not (isinstance(field.values, Array) and field.values.writable):
                field = field.transformed(lambda values: values.copy())
                piece.fields.update({given: field} if given in piece.fields else {})
            own.append(field)
        return form, own
    if not isinstance(given, PerPiece):
        raise TypeError(f"a field is a name, or what a filter gave for these pieces, not {given!r}")
    own = [p.fields.resolve(own_item(given, k, len(data))) for k, p in enumerate(data)]
    holders = (piece.with_members({"given": each}) for piece, each in zip(data, own, strict=True))
    schema = Schema.gathered(data.comm, data.piece_numbers, holders)
    return schema.form("given") if data.num_pieces else Form(ON["points"], u8), own
