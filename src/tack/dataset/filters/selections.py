"""Choosing whole cells, or points."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from tack.algorithms import compress
from tack.algorithms.search import count_under
from tack.algorithms.selection import take
from tack.arrays.array import Array
from tack.arrays.creation import empty
from tack.dataset.core.carry import Cargo
from tack.dataset.core.dataset import DataSet
from tack.dataset.core.grids import uniform_grid, vertices
from tack.dataset.core.implicit import suited
from tack.dataset.core.lifting import AnyDataSet, collective
from tack.dataset.core.needs import needs_neighbours, needs_owners
from tack.dataset.core.operands import check_implicit, scalar_field
from tack.dataset.core.origins import Origins, Relation, Taken
from tack.dataset.core.partitioned import PartitionedDataSet, PerPiece
from tack.dataset.fields.field import Field
from tack.dataset.fields.sets import Set, flagged
from tack.dataset.fields.spaces import H1, Constant
from tack.dataset.ops.classes import ABOVE, MISSING, TIE, classes_of_cells, classified, having
from tack.dataset.ops.functions import sampled
from tack.dataset.ops.take import take_cells, take_faces
from tack.dataset.pieces.numbering import generate_global_ids
from tack.dataset.pieces.wrapper import on_pieces
from tack.dataset.shapes import VERTEX
from tack.lang.decorators import device_class, func
from tack.lang.math import isnan
from tack.lang.types import ScalarType, i64, u8
from tack.runtime.kernel import kernel


@on_pieces(DataSet)
def threshold(
    data: DataSet,
    field: str | Field,
    lower: float = -math.inf,
    upper: float = math.inf,
    *,
    all_points: bool = True,
    fields: Iterable[str] | None = None,
) -> DataSet:
    """The cells in which a scalar field is from `lower` to `upper`, both included, and has no NaN.

    Args:
        all_points: Whether all of a cell's values must be in the range, or only one.

    >>> import tack.dataset as td
    >>> line = td.uniform_grid((4,))
    >>> line.fields["u"] = [0.0, 1.0, 2.0, 3.0]
    >>> [td.threshold(line, "u", 1, 2, all_points=each).num_cells for each in (True, False)]
    [1, 3]
    """
    source, cargo = scalar_field("threshold", data, field), Cargo(data, fields)
    if not lower <= upper:
        raise ValueError(
            f"lower must not exceed upper, but they are {lower} and {upper}: swap them"
        )
    return take_cells(cargo, _cells_within(source, lower, upper, all_points))


@collective
def extract_cells(data: AnyDataSet, cells: Any, *, fields: Iterable[str] | None = None) -> Any:
    """Some cells, in the mesh's order: by their ids, a truth value for each, a set or its name.

    A set of faces gives those faces as cells, and a set of points the cells that have one of them.
    For pieces, ids are those that `generate_global_ids` gives.

    >>> import tack.dataset as td
    >>> td.extract_cells(td.uniform_grid((4, 2)), [0, 1])
    DataSet of 6 points and 2 pixel cells on cpu
    """
    if isinstance(data, PartitionedDataSet) and not isinstance(cells, str | PerPiece):
        cells = _by_global_ids(data, cells)
    return _extract_cells(data, cells, fields=fields)


def _by_global_ids(data: PartitionedDataSet, cells: Any) -> PerPiece:
    numbered = generate_global_ids(data)
    count = sum(data._gather(lambda piece: piece.ghosts._num_original("cells")))
    ids = Set(uniform_grid([count + 1 if count else 0], device="cpu"), "cells", cells).ids.astype(
        i64
    )
    sets = []
    for piece in numbered:
        is_chosen = empty(piece.num_cells, u8, device=piece.device)
        if piece.num_cells:
            _mark_among(piece.global_ids.cells, ids.to_device(piece.device), is_chosen)
        sets.append(Set(piece, "cells", is_chosen))
    return PerPiece(sets)


@on_pieces(DataSet)
def _extract_cells(data: DataSet, cells: Any, *, fields: Iterable[str] | None) -> DataSet:
    cargo = Cargo(data, fields)
    chosen = data.sets.resolve(cells) if isinstance(cells, str | Set) else Set(data, "cells", cells)
    needs_neighbours(chosen.on == "faces")
    if chosen.on == "points":
        return take_cells(
            cargo, flagged(classes_of_cells(data.topology.cell_points, chosen._mask()))
        )
    return (take_cells if chosen.on == "cells" else take_faces)(cargo, chosen.ids)


@on_pieces(DataSet)
def extract_geometry(
    data: DataSet, function: Any, *, all_points: bool = True, fields: Iterable[str] | None = None
) -> DataSet:
    """The cells whose points are all, or else any, inside an implicit function or on its surface.

    >>> import tack.dataset as td
    >>> td.extract_geometry(td.wavelet(), td.Box((0, 0, 0), (2, 2, 2))).num_cells
    8
    """
    check_implicit("extract_geometry", function)
    cargo, distances = Cargo(data, fields), sampled(suited(function, data), H1(data))
    return take_cells(cargo, _cells_within(distances, -math.inf, 0, all_points))


@on_pieces(DataSet)
def extract_points(data: DataSet, function: Any, *, fields: Iterable[str] | None = None) -> DataSet:
    """The points inside an implicit function or on its surface, as a point cloud.

    >>> import tack.dataset as td
    >>> td.extract_points(td.wavelet(), td.Sphere((0, 0, 0), 1))
    DataSet of 7 points and 7 vertex cells on cpu
      RTData: f32 on points
    """
    check_implicit("extract_points", function)
    cargo, distances = Cargo(data, fields), sampled(suited(function, data), H1(data))
    if data.topology.shape is VERTEX and data.num_cells == data.num_points:
        return take_cells(cargo, _cells_within(distances, -math.inf, 0, True))
    needs_owners()
    classes = classified(distances.values, _Range(-math.inf, 0, distances.values.dtype))
    ids = having(classes, lambda has: has == TIE)
    if (is_own := data.ghosts._is_original("points")) is not None:
        ids = compress(take(is_own, ids), ids)
    cloud = vertices(len(ids), data.device, data.topology.id_dtype)
    return cargo.onto(cloud, Origins(Taken(ids), None, Relation.SAMPLED))


def _cells_within(field: Field, lower: float, upper: float, all_points: bool) -> Any:
    classes = classified(field.values, _Range(lower, upper, field.values.dtype))
    if not isinstance(field.space, Constant):
        classes = classes_of_cells(field.space.cell_dofs(), classes)
    return having(classes, lambda has: has == TIE if all_points else has & TIE)


@device_class
class _Range:
    """Values within it are ties. Its limits are in their type, so that no integer is rounded."""

    def __init__(self, lower: float, upper: float, type: ScalarType) -> None:
        if not type.is_float:
            lower, upper = max(lower, type.min), min(upper, type.max)
            lower, upper = (math.ceil(lower), math.floor(upper)) if lower <= upper else (1, 0)
        with np.errstate(over="ignore"):
            self.lower, self.upper = type(lower), type(upper)

    @func
    def classify(self, value: Any) -> Any:
        return MISSING if isnan(value) else TIE if self.lower <= value <= self.upper else ABOVE


@kernel(lanes=1)
def _mark_among(ids: Array, chosen: Array, is_chosen: Array) -> None:
    for c in range(len(ids)):
        place = count_under(chosen, ids[c])
        is_chosen[c] = place < len(chosen) and chosen[place] == ids[c]
