"""What `color=` means: one colour, or a field, which is the only one that goes into the picture."""

from __future__ import annotations

import copy
from typing import Any

import tack.dataset as td
from tack.dataset import DataSet, Field
from tack.dataset.core.carry import Cargo
from tack.dataset.core.lifting import AnyDataSet
from tack.dataset.core.members import unknown
from tack.dataset.core.operands import field_with_basis
from tack.dataset.core.partitioned import PerPiece
from tack.dataset.pieces.ghosts import as_pieces
from tack.dataset.pieces.wrapper import map_all_pieces, map_own_pieces
from tack.lang.types import f32
from tack.rendering.colors import Rgb, parse_color

COLOR_FIELD = "color"
"""The name that the field has on its way into a picture."""


def plain_color(data: AnyDataSet, color: Any) -> Rgb | None:
    """The one colour that is meant, or None for a field. A field's name goes before a colour's."""
    names = field_names(data)
    if isinstance(color, Field | PerPiece) or (isinstance(color, str) and color in names):
        return None
    try:
        return parse_color("color", color, "a field, a field's name, or ")
    except ValueError:
        if not isinstance(color, str) or color.startswith("#"):
            raise
        return None  # It is taken for a misspelt field, whose error lists the right names.


def with_color_field(data: AnyDataSet, field: Any) -> tuple[AnyDataSet, str]:
    """The same cells with `field`, unless that is None, as `COLOR_FIELD`. Also gives its name."""
    if isinstance(field, str):
        name, data = field, _with_field_everywhere(data, field)
    else:
        name = max(map_all_pieces(_name_of, data, field), default="")
    pieces = map_own_pieces(
        _with_only, data, field, any(map_all_pieces(lambda piece: piece.num_cells, data))
    )
    return pieces[0] if isinstance(data, DataSet) else data._holding(pieces), name


def field_names(data: AnyDataSet) -> list[str]:
    """Those of all ranks' pieces."""
    return as_pieces(data)._schema().fields


def field_types(data: AnyDataSet, field: Any) -> list[Any]:
    """The element types that a field has on the pieces."""
    if isinstance(field, str) and field in field_names(data):
        return [as_pieces(data)._schema().form(field).dtype]
    return map_all_pieces(lambda piece, own: piece.fields._resolve(own).values.dtype, data, field)


def _with_field_everywhere(data: AnyDataSet, name: str) -> AnyDataSet:
    """Make floats of an integer field that some blocks lack, so that it can be NaN on those."""
    if isinstance(data, DataSet) or not data.num_pieces:
        return data
    if name not in (schema := data._schema()).fields:
        raise unknown("field", name, schema.fields)
    if name not in schema.lacking or schema.form(name).dtype.scalar.is_float:
        return data
    pieces = [*map(copy.copy, data)]
    for piece in pieces:
        if (field := piece.fields.get(name)) is not None:
            piece.fields[name] = Field(field.space, field.values.copy().astype(f32))
    return data._holding(pieces)


def _name_of(piece: DataSet, field: Any) -> str:
    values = getattr(field, "values", None)
    return next((name for name, each in piece.fields.items() if each.values is values), "")


def _with_only(piece: DataSet, field: Any, has_cells: bool) -> DataSet:
    """A piece with no other field. If no piece has any cells, its points become a cloud."""
    bare = Cargo(piece, ()).gathered()
    if field is not None:
        bare.fields[COLOR_FIELD] = field_with_basis("render", piece, field)
    if has_cells or not piece.num_points:
        return bare
    return td.point_cloud(bare.geometry, {name: f.values for name, f in bare.fields.items()})
