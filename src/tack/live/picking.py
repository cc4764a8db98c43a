"""What a click says: the position, the cell and the fields' values there."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

import tack.dataset as td
from tack.dataset.fields.field import with_units_shown
from tack.dataset.pieces.ghosts import as_pieces
from tack.live.cuts import width_of
from tack.live.digits import decade, number_text
from tack.live.plan import Source
from tack.rendering import Camera, Pick

_MOST_FIELDS = 200

Row = tuple[str, str]


def readout(pick: Pick, source: Source, camera: Camera, height: int) -> dict[str, list[Row]]:
    """Names beside their text. It is collective.

    Args:
        source: That of the picked actor's data.
        height: The picture's, in pixels.
    """
    whole = as_pieces(pick.actor.data)
    own = [piece for k, piece in zip(whole.piece_numbers, whole, strict=True) if k == pick.piece]
    ((block, values),) = whole.allgather([(each.name, _rows(each, pick)) for each in own])
    blocks = whole.allgather([each.name for each in whole])
    place = [("Position", _position_text(pick.position, camera, height))]
    is_cut = source.step and source.name != "calc"
    place += [("Cell", f"{pick.cell} of the {source.name}" if is_cut else str(pick.cell))]
    if block and len(set(blocks)) > 1:
        place += [("Block", block)]
    if len(blocks) > 1 and (not block or blocks.count(block) > 1):
        place += [("Piece", str(pick.piece))]
    units = whole.schema().units
    rows = [(with_units_shown(name, units(name)), _text(source, name, x)) for name, x in values]
    return {"place": place, "values": rows}


def _position_text(position: tuple[float, ...], camera: Camera, height: int) -> str:
    """A pick is good to a part of a pixel, and to the precision of an f32 depth."""
    distance = math.dist(camera.position, camera.look_at if camera.parallel else position)
    pixel = 2 * math.tan(math.radians(camera.fov) / 2) * distance / height
    decimals = -decade(max(pixel / 4, 1e-5 * distance))
    return ", ".join(f"{round(x, decimals) + 0.0:.15g}" for x in position)


def _rows(piece: td.DataSet, pick: Pick) -> list[tuple[str, Any]]:
    """The shown field comes first, and those that have no value there come last."""
    color = pick.actor.options.get("color")
    shown = color if isinstance(color, str) else None
    names = sorted(piece.fields, key=lambda name: name != shown)[:_MOST_FIELDS]
    values = _values(piece, pick, names)
    names = [name for name in names if name in values]
    names.sort(key=lambda name: name != shown and bool(np.isnan(values[name]).all()))
    return [(name, np.ravel(values[name])) for name in names]


def _values(piece: td.DataSet, pick: Pick, names: list[str]) -> dict[str, Any]:
    """The cell's own values. Floats on nodes are interpolated, and integers are the nearest's."""
    if not piece.num_cells:
        return {name: piece.fields[name].values[pick.cell] for name in names}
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
    return found


def _text(source: Source, name: str, numbers: Any) -> str:
    if numbers.dtype.kind != "f":
        return ", ".join(map(str, numbers.tolist()))
    width = width_of(source, name) if np.isfinite(numbers).any() else 0
    most = 15 if numbers.itemsize == 8 else 9
    return ", ".join(number_text(x, width, most) for x in numbers.tolist())
