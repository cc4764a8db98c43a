"""Fields that only some blocks have, at the points which those share with the others."""

from __future__ import annotations

from collections.abc import Collection

from tack.dataset.fields.field import Field
from tack.dataset.model.dataset import DataSet
from tack.dataset.model.partitioned import PartitionedDataSet
from tack.dataset.pieces.layout import layout_of
from tack.dataset.pieces.seams import Seams
from tack.dataset.pieces.transfer import ON, Payload, Plan, Route, Transfer


def completed(
    data: PartitionedDataSet, names: Collection[str] | None = None, *, keeping: Collection[str] = ()
) -> list[DataSet]:
    """Copies of the pieces, with NaN for a field that one lacks and nothing for a set.

    But the owner of a point takes such a field's value from a piece that shares the point. Its NaN
    would otherwise replace that value, in merging and in ghosts. So this call is collective.

    Args:
        names: The fields that will be used. By default, all.
        keeping: Named fields that are only carried. If they hold integers, they stay in their
            own pieces. Other integer fields that a piece lacks become float fields.
    """
    schema = data.schema()
    floats = [name for name in schema.lacking_integers(names) if name not in keeping]
    pieces = [schema.completed(piece, floats) for piece in data]
    if schema.lacks_ids["points"] and len(schema.blocks) == data.num_pieces:
        return pieces
    for name in sorted(schema.lacking if names is None else schema.lacking & {*names}):
        if not _is_float_on_points(data, name, floats):
            continue
        has_it = data.allgather([name in piece.fields for piece in data])
        values = [
            piece.fields[name].values if has_it[number] else piece.fields[name].values.copy()
            for number, piece in zip(data.piece_numbers, pieces, strict=True)
        ]
        _to_owners(layout_of(data).seams, has_it).move([Payload(ON["points"], values, values)])
        for piece, its_values in zip(pieces, values, strict=True):
            field = piece.fields[name]
            piece.fields[name] = Field(field.space, its_values, units=field.units)
    return pieces


def _is_float_on_points(data: PartitionedDataSet, name: str, floats: Collection[str]) -> bool:
    try:
        form = data.schema().form(name)
    except ValueError:
        return False  # The pieces disagree, which is an error only for a call that uses the field.
    return form.kind == ON["points"] and (form.dtype.scalar.is_float or name in floats)


def _to_owners(seams: Seams, has_it: list[bool]) -> Transfer:
    """From the pieces that have a field to the owners that lack it: a refresh, run backward."""
    refresh = seams.refresh
    sends, receives = (
        [Route(r.target, r.source, r.places) for r in routes if has_it[r.target] > has_it[r.source]]
        for routes in reversed(refresh.plan(ON["points"]))
    )
    return Transfer(
        refresh.ends, refresh.targets, refresh.sources, lambda _: Plan(sends, receives), 0
    )
