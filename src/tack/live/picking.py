"""What a click says: the position, the cell and the fields' values there."""

from __future__ import annotations

from typing import Any

import numpy as np

import tack.dataset as td
from tack.dataset.pieces.ghosts import as_pieces
from tack.rendering import Pick

_MOST_FIELDS = 200

Row = tuple[str, str]


def readout(pick: Pick, noun: str | None) -> dict[str, list[Row]]:
    """Names beside their text. `noun` is the filter whose result has the cell. It is collective."""
    whole = as_pieces(pick.actor.data)
    own = [piece for k, piece in zip(whole.piece_numbers, whole, strict=True) if k == pick.piece]
    ((name, values),) = whole.allgather([(each.name, _values(each, pick)) for each in own])
    place = [("Position", _text(pick.position))]
    place += [("Cell", f"{pick.cell} of the {noun}" if noun else str(pick.cell))]
    if whole.num_pieces > 1:
        place += [("Block", name) if name else ("Piece", str(pick.piece))]
    return {"place": place, "values": values}


def _values(piece: td.DataSet, pick: Pick) -> list[Row]:
    """The cell's own values. Floats on nodes are interpolated, and integers are the nearest's."""
    names = [*piece.fields][:_MOST_FIELDS]
    if not piece.num_cells:
        return [(name, _text(piece.fields[name].values[pick.cell])) for name in names]
    nodal = [name for name in names if isinstance(piece.fields[name].space, td.H1 | td.L2)]
    found = {
        name: piece.fields[name].values[pick.cell]
        for name in names
        if isinstance(piece.fields[name].space, td.Constant)
    }
    if nodal:
        cell = td.extract_cells(piece, [pick.cell], fields=nodal)
        # A line or a point is seen at some distance from itself.
        reach = 2 * float(np.linalg.norm(cell.bounds - pick.position, axis=1).sum())
        probed = td.probe(cell, [pick.position], fields=nodal, tolerance=reach)
        found |= {name: probed.fields[name].numpy()[0] for name in nodal}
        for name in nodal:
            if not (field := cell.fields[name]).values.dtype.scalar.is_float:
                distances = np.linalg.norm(field.space.positions() - pick.position, axis=1)
                found[name] = field.numpy()[distances.argmin()]
    return [(name, _text(found[name])) for name in names if name in found]


def _text(value: Any) -> str:
    numbers = np.ravel(value).tolist()
    return ", ".join(f"{x:.6g}" if isinstance(x, float) else str(x) for x in numbers)
