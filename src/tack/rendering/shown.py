"""What `color=` means: a dataset with only the field that is shown, or else one colour."""

from __future__ import annotations

import math
from typing import Any

import tack.dataset as td
from tack.arrays import ConstantArray
from tack.dataset import Constant, DataSet, Field
from tack.dataset.core.carry import Cargo
from tack.dataset.core.lifting import AnyDataSet, of_all, of_each
from tack.dataset.core.members import unknown
from tack.dataset.core.operands import field_with_basis
from tack.dataset.core.partitioned import PerPiece
from tack.dataset.core.ranks import together
from tack.rendering.colors import parse_color
from tack.rendering.scale import SHOWN


def plain_color(data: AnyDataSet, color: Any) -> tuple[float, ...] | None:
    """The one colour that is meant, or None for a field. A field's name goes before a colour's."""
    names = field_names(data)
    if isinstance(color, Field | PerPiece) or (isinstance(color, str) and color in names):
        return None
    try:
        return parse_color("color", color, "a field, a field's name, or ")
    except ValueError:
        if not isinstance(color, str) or color.startswith("#"):
            raise
        return None


def showing(data: AnyDataSet, field: Any) -> tuple[AnyDataSet, str]:
    """The same cells with `field`, if there is one, as their only one. Also gives its name."""
    names = field_names(data)
    has_pieces = isinstance(data, DataSet) or data.num_pieces
    if isinstance(field, str) and field not in names and has_pieces:
        raise unknown("field", field, names)
    has_cells = any(of_all(lambda piece: piece.num_cells, data))
    with together(getattr(data, "comm", None)):
        pieces = of_each(_bare, data, field, has_cells)
    name = field if isinstance(field, str) else max(of_all(_name_of, data, field), default="")
    return pieces[0] if isinstance(data, DataSet) else data._holding(pieces), name


def field_names(data: AnyDataSet) -> list[str]:
    return list(dict.fromkeys(n for names in of_all(lambda p: list(p.fields), data) for n in names))


def _name_of(piece: DataSet, field: Any) -> str:
    return next((name for name, each in piece.fields.items() if each is field), "")


def _bare(piece: DataSet, given: Any, has_cells: bool) -> DataSet:
    """Points with no cells at all are a cloud, and a block that lacks the field has NaN."""
    bare = Cargo(piece, ()).gathered()
    if isinstance(given, str) and given not in piece.fields:
        missing = ConstantArray(piece.num_cells, math.nan, device=piece.device)
        bare.fields[SHOWN] = Field(Constant(bare), missing)
    elif given is not None:
        bare.fields[SHOWN] = field_with_basis("render", piece, given)
    if has_cells or not piece.num_points:
        return bare
    return td.point_cloud(bare.geometry, {name: f.values for name, f in bare.fields.items()})
