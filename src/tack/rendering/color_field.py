"""What `color=` means: one colour, or a field, which is the only one that goes into the picture."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import tack.dataset as td
from tack.arrays.computed import AnyArray
from tack.dataset import DataSet, Field
from tack.dataset.arguments.fields import field_with_basis
from tack.dataset.model.collective import AnyDataSet
from tack.dataset.model.partitioned import PerPiece
from tack.dataset.output.mapping import FieldSelection
from tack.dataset.pieces.formulas import name_or_field
from tack.dataset.pieces.ghosts import as_pieces
from tack.dataset.pieces.wrapper import map_all_pieces, map_own_pieces
from tack.rendering.colors import Rgb, parse_color

COLOR_FIELD = "color"
"""The name that the field has on its way into a picture."""


def plain_color(data: AnyDataSet, color: Any) -> Rgb | None:
    """The one colour that is meant, or None for a field. A field's name goes before a colour's."""
    schema = as_pieces(data).schema()
    if isinstance(color, Field | PerPiece) or (isinstance(color, str) and color in schema):
        return None
    if isinstance(color, str) and color == "y":  # The coordinate, and not Matplotlib's yellow.
        return None
    try:
        return parse_color("color", color, "a field, a field's name, or ")
    except ValueError:
        if not isinstance(color, str) or color.startswith("#"):
            raise
        return None  # The text is an expression, or a misspelt field whose error lists the names.


def with_color_field(data: AnyDataSet, field: Any) -> tuple[AnyDataSet, str]:
    """The dataset with `field`, if any, as its only field `COLOR_FIELD`, and the field's name.

    A block that lacks an integer field has no `COLOR_FIELD`, since integers have no NaN.
    """
    if isinstance(field, str):
        name, field = field, name_or_field(data, field)
    else:
        name = max(map_all_pieces(_name_of, data, field), default="")
    has_cells = any(map_all_pieces(lambda piece: piece.num_cells, data))
    return with_pieces(data, map_own_pieces(_with_only, data, field, has_cells)), name


def with_pieces(data: AnyDataSet, pieces: list[DataSet]) -> AnyDataSet:
    """The dataset with these pieces in place of its own."""
    return pieces[0] if isinstance(data, DataSet) else data.with_pieces(pieces)


def converted(data: AnyDataSet, convert: Callable[[AnyArray], AnyArray]) -> AnyDataSet:
    """The dataset with the floats that `convert` makes of the colour field's values."""

    def converted_piece(piece: DataSet) -> DataSet:
        fields = piece.fields.items()
        return piece.with_members({name: f.transformed(convert) for name, f in fields})

    return with_pieces(data, map_own_pieces(converted_piece, data))


def color_types(data: AnyDataSet) -> list[Any]:
    """The element types that the colour field has on all ranks' pieces."""
    found = map_all_pieces(lambda piece: [f.values.dtype for f in piece.fields.values()], data)
    return [type for types in found for type in types]


def color_units(data: AnyDataSet) -> str:
    """The colour field's units, if all ranks' pieces agree on them."""
    return as_pieces(data).schema().units(COLOR_FIELD)


def field_names(data: AnyDataSet) -> list[str]:
    """The names of the fields on all ranks' pieces."""
    return as_pieces(data).schema().fields


def _name_of(piece: DataSet, field: Any) -> str:
    values = getattr(field, "values", None)
    return next((name for name, each in piece.fields.items() if each.values is values), "")


def _with_only(piece: DataSet, field: Any, has_cells: bool) -> DataSet:
    """A piece with no other field. If no piece has any cells, its points become a cloud."""
    bare = FieldSelection(piece, ()).as_dataset()
    if field in piece.fields if isinstance(field, str) else field is not None:
        bare.fields[COLOR_FIELD] = field_with_basis("render", piece, field)
    if has_cells or not piece.num_points:
        return bare
    cloud = td.point_cloud(bare.geometry)
    for name, each in bare.fields.items():
        cloud.fields[name] = Field(td.H1(cloud), each.values, units=each.units)
    return cloud
