"""The cells that make up a volume, and the field on them that is interpolated."""

from __future__ import annotations

import math
from typing import Any

import tack
import tack.dataset as td
from tack.arrays import Transform
from tack.arrays.array import Array
from tack.arrays.computed import AnyArray
from tack.dataset import H1, DataSet, Field
from tack.dataset.model.collective import AnyDataSet
from tack.dataset.output.mapping import FieldSelection
from tack.dataset.output.take import take_cells
from tack.dataset.pieces.wrapper import map_all_pieces, map_own_pieces, on_pieces
from tack.dataset.topology.groups import cell_dimensions
from tack.dataset.topology.masks import flagged
from tack.dataset.topology.ragged import RaggedArray
from tack.lang.types import u8
from tack.math import isnan
from tack.rendering.bounds import anchored
from tack.rendering.color_field import COLOR_FIELD, converted, with_pieces
from tack.rendering.types import Floats


def on_grid_points(data: AnyDataSet) -> AnyDataSet:
    """Grids with their levels on the points. A cell that has NaN is left out of the averages."""
    data = with_pieces(data, map_own_pieces(_emptied_unless_solid, data))
    if set(_kinds(data)) <= {(H1, 1)}:
        return data
    if not any(map_all_pieces(lambda piece: _has_nan(piece.fields[COLOR_FIELD].values), data)):
        return _on_points(data)
    weighted = _on_points(converted(data, lambda levels: Transform(levels, _weighted).copy()))
    return converted(weighted, lambda sums: Transform(sums, _mean).copy())


@on_pieces(DataSet)
def solids_of(piece: DataSet) -> DataSet:
    """The solids that a piece owns, and in which the field is not NaN."""
    field, is_owned = piece.fields[COLOR_FIELD], piece.ghosts.is_owned("cells")
    if piece.topology.dimension < 3:
        return _emptied_unless_solid(piece)
    is_kept = tack.empty(piece.num_cells, u8, device=piece.device)
    dimensions = cell_dimensions(piece.topology)
    if not _mark_solids(field.space.cell_dofs(), field.values, is_owned, dimensions, is_kept):
        return FieldSelection(piece).as_dataset()
    return take_cells(FieldSelection(piece), flagged(is_kept))


def measured_from(data: AnyDataSet, origin: Floats, unit: float) -> AnyDataSet:
    """The mesh with its positions measured from `origin` in multiples of `unit`."""

    def moved(piece: DataSet) -> DataSet:
        piece, nodes = piece.with_members(piece.fields), piece.geometry.values
        positions = tack.empty(len(nodes), nodes.dtype, device=piece.device)
        _move(nodes, *anchored(origin, unit, nodes), unit, positions)
        piece.geometry = Field(piece.geometry.space, positions)
        return piece

    return with_pieces(data, map_own_pieces(moved, data))


def averaged(data: AnyDataSet) -> AnyDataSet:
    """A mesh with its levels on the points if they are on the cells."""
    return _on_points(data) if any(kind[0] is td.Constant for kind in _kinds(data)) else data


def _kinds(data: AnyDataSet) -> list[Any]:
    return map_all_pieces(lambda piece: piece.fields[COLOR_FIELD].space.kind, data)


def _on_points(data: AnyDataSet) -> AnyDataSet:
    mesh: Any = data
    data.fields[COLOR_FIELD] = td.project(data, COLOR_FIELD, H1(mesh))
    return data


def _emptied_unless_solid(piece: DataSet) -> DataSet:
    if piece.topology.dimension == 3:
        return piece
    no_cells = tack.empty(0, piece.topology.id_dtype, device=piece.device)
    return take_cells(FieldSelection(piece), no_cells)


@tack.func
def _weighted(level: Any) -> Any:
    return tack.vec2(0.0) if isnan(level) else tack.vec2(level, 1.0)


@tack.func
def _mean(weighted: Any) -> Any:
    return weighted.x / weighted.y if weighted.y > 1e-3 else math.nan


@tack.kernel(lanes=1)
def _has_nan(levels: AnyArray) -> int:
    found = 0
    for i in range(len(levels)):
        found = max(found, isnan(levels[i]))
    return found


@tack.kernel(lanes=1)
def _mark_solids(
    dofs: RaggedArray,
    levels: AnyArray,
    is_owned: AnyArray | None,
    dimensions: AnyArray | None,
    is_kept: Array,
) -> int:
    """Mark the cells to keep, and give the number of the others."""
    others = 0
    for c in range(len(is_kept)):
        is_solid = dimensions is None or dimensions[c] == 3
        keeps = is_solid and (is_owned is None or is_owned[c] != 0)
        for n in range(dofs.count(c)):
            keeps = keeps and (dofs.item(c, n) < 0 or not isnan(levels[dofs.item(c, n)]))
        is_kept[c] = keeps
        others += not keeps
    return others


@tack.kernel(lanes=1)
def _move(nodes: AnyArray, anchor: Any, shift: Any, unit: float, positions: Array) -> None:
    for i in range(len(positions)):
        positions[i] = (nodes[i] - anchor) / unit + shift
