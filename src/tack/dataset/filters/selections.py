"""Choosing whole cells, or points."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from tack import Array, constant, device_class, empty, func, kernel
from tack.algorithms import compress
from tack.algorithms.search import count_under
from tack.algorithms.selection import take
from tack.dataset import toolkit as tk
from tack.dataset.amr.leaf_mesh import on_leaves
from tack.dataset.arguments.fields import check_implicit, scalar_field
from tack.dataset.arguments.numbers import as_number
from tack.dataset.fields.evaluation import evaluate_function
from tack.dataset.fields.field import Field
from tack.dataset.fields.sets import Set
from tack.dataset.fields.spaces import H1, Constant
from tack.dataset.filters.distance import takes_surface
from tack.dataset.locate.clouds import is_cloud
from tack.dataset.model.collective import D, collective
from tack.dataset.model.dataset import DataSet
from tack.dataset.model.partitioned import PartitionedDataSet, PerPiece
from tack.dataset.output.blanking import on_visible_cells, visible_among
from tack.dataset.output.classify import MISSING
from tack.dataset.output.origins import Origins, PointPermutation
from tack.dataset.output.take import take_cells, take_faces
from tack.dataset.pieces.numbering import generate_global_ids
from tack.dataset.sources.grids import uniform_grid, vertices
from tack.dataset.sources.implicit import suited
from tack.dataset.topology.masks import flagged
from tack.lang.types import ScalarType, bool_, i64, u8
from tack.math import isnan

_WITHIN, _OUTSIDE = constant(2), constant(4)


@tk.on_pieces(DataSet, batches=True)
def threshold(
    data: DataSet,
    field: str | Field,
    lower: float = -math.inf,
    upper: float = math.inf,
    *,
    all_points: bool = True,
    fields: Iterable[str] | None = None,
) -> DataSet:
    """Keep the whole cells in which a scalar field is within a range.

    A cell that has a NaN is left out. A condition, such as `"T > 500"`, needs no limits.

    Args:
        field: A scalar field on points or cells, or its name.
        lower: The lowest value that is within the range.
        upper: The highest value that is within it.
        all_points: Whether all of a cell's values must be within the range, or only one.
        fields: The names of the fields and sets to carry to the output. By default, all.

    Returns:
        An unstructured mesh of those cells, in order, with no unused points.

    Raises:
        ValueError: The field is not scalar, a limit is NaN, or `lower` exceeds `upper`.

    Examples:
        >>> import tack.dataset as td
        >>> line = td.uniform_grid((4,))
        >>> line.fields["u"] = [0.0, 1.0, 2.0, 3.0]
        >>> [td.threshold(line, "u", 1, 2, all_points=each).num_cells for each in (True, False)]
        [1, 3]
    """
    source, selection = scalar_field("threshold", data, field), tk.FieldSelection(data, fields)
    if math.isnan(as_number("lower", lower)) or math.isnan(as_number("upper", upper)):
        raise ValueError(f"lower and upper must not be NaN, but they are {lower} and {upper}")
    if lower > upper:
        raise ValueError(
            f"lower must not exceed upper, but they are {lower} and {upper}: swap them"
        )
    if source.values.dtype is bool_ and (lower, upper) == (-math.inf, math.inf):
        lower = 1
    return _take_visible(selection, _cells_within(source, lower, upper, all_points))


@collective
@on_leaves
def extract_cells(data: D, cells: Any, *, fields: Iterable[str] | None = None) -> D | Any:
    """Keep some cells.

    Args:
        cells: Their ids, a mask as `Set` takes one, or a `Set` or its name. A set of faces gives
            those faces as cells, and a set of points the cells that have one of them. For pieces,
            ids are those that `generate_global_ids` gives.
        fields: The names of the fields and sets to carry to the output. By default, all.

    Returns:
        An unstructured mesh of those cells, in the input's order, with no unused points.

    Raises:
        ValueError: An id is out of range, or there are too many or too few truth values.

    Examples:
        >>> import tack.dataset as td
        >>> td.extract_cells(td.uniform_grid((4, 2)), [0, 1])
        DataSet of 6 points and 2 pixel cells on cpu
    """
    if isinstance(data, PartitionedDataSet) and not isinstance(cells, str | PerPiece):
        cells = _by_global_ids(data, cells)
    return _extract_cells(data, cells, fields=fields)


def _by_global_ids(data: PartitionedDataSet, cells: Any) -> PerPiece:
    """A set for each piece, of its cells among those that the whole's ids or mask choose."""
    if isinstance(cells, Set) and cells.on != "cells":
        raise ValueError(f"this set of {cells.on} belongs to one mesh: make one of the pieces")
    numbered = generate_global_ids(data)
    count = sum(data.gather(lambda piece: piece.ghosts.num_original("cells")))
    # A set of a line of so many cells checks the ids, or the mask, as for one dataset.
    line = uniform_grid([count + 1 if count else 0], device="cpu")
    ids = Set(line, "cells", cells).ids.astype(i64)
    sets = []
    for piece in numbered:
        is_chosen = empty(piece.num_cells, u8, device=piece.device)
        if piece.num_cells:
            _mark_among(piece.global_ids.cells, ids.to_device(piece.device), is_chosen)
        sets.append(Set(piece, "cells", is_chosen))
    return PerPiece(sets)


def _extraction_needs(data: DataSet, cells: Any) -> tk.Needs:
    return tk.Needs(isinstance(cells, str | Set) and data.sets.resolve(cells).on == "faces")


@tk.on_pieces(DataSet, needs=_extraction_needs)
def _extract_cells(data: DataSet, cells: Any, *, fields: Iterable[str] | None) -> DataSet:
    selection = tk.FieldSelection(data, fields)
    chosen = data.sets.resolve(cells) if isinstance(cells, str | Set) else Set(data, "cells", cells)
    if chosen.on == "points":
        return _take_visible(
            selection, flagged(tk.classify_cells(data.topology.cell_points, chosen.mask()))
        )
    if chosen.on == "faces":
        return _take_visible_faces(selection.as_dataset(), chosen)
    return _take_visible(selection, chosen.ids)


@takes_surface("function", cuts=False)
@tk.on_pieces(DataSet, batches=True)
def extract_geometry(
    data: DataSet, function: Any, *, all_points: bool = True, fields: Iterable[str] | None = None
) -> DataSet:
    """Keep the whole cells that are inside an implicit function. Its surface counts as inside.

    Args:
        function: A `Plane`, `Sphere`, `Box` or `Cylinder`, a closed surface, or any device class
            with a `value(p)` that is negative inside.
        all_points: Whether all of a cell's points must be inside, or only one.
        fields: The names of the fields and sets to carry to the output. By default, all.

    Returns:
        An unstructured mesh of those cells, in order, with no unused points.

    Raises:
        TypeError: `function` is no implicit function.

    Examples:
        >>> import tack.dataset as td
        >>> td.extract_geometry(td.wavelet(), td.Box((0, 0, 0), (2, 2, 2))).num_cells
        8
    """
    check_implicit("extract_geometry", function)
    selection, distances = (
        tk.FieldSelection(data, fields),
        evaluate_function(suited(function, data), H1(data)),
    )
    return _take_visible(selection, _cells_within(distances, -math.inf, 0, all_points))


@takes_surface("function", cuts=False)
@collective
@on_visible_cells
@tk.on_pieces(DataSet, needs=lambda data: tk.Needs(owners=not is_cloud(data)))
def extract_points(data: DataSet, function: Any, *, fields: Iterable[str] | None = None) -> DataSet:
    """Keep the points that are inside an implicit function. Its surface counts as inside.

    Args:
        function: An implicit function, as for `extract_geometry`.
        fields: The names of the fields and sets to carry to the output. By default, all.

    Returns:
        A point cloud. Unless `data` is one too, only what is on the points is carried.

    Raises:
        TypeError: `function` is no implicit function.

    Examples:
        >>> import tack.dataset as td
        >>> td.extract_points(td.wavelet(), td.Sphere((0, 0, 0), 1))
        DataSet of 7 points and 7 vertex cells on cpu
          RTData: f32 on points
    """
    check_implicit("extract_points", function)
    selection, distances = (
        tk.FieldSelection(data, fields),
        evaluate_function(suited(function, data), H1(data)),
    )
    if is_cloud(data):
        return take_cells(selection, _cells_within(distances, -math.inf, 0, True))
    classes = tk.classify(distances.values, _Range(-math.inf, 0, distances.values.dtype).classify)
    (ids,) = tk.select_cells(classes, tk.Having(_WITHIN))
    if (is_own := data.ghosts.is_original("points")) is not None:
        ids = compress(take(is_own, ids), ids)
    cloud = vertices(len(ids), data.device, data.topology.id_dtype)
    return selection.map_onto(cloud, Origins(PointPermutation(ids), None, tk.Relation.SAMPLED))


def _take_visible(selection: tk.FieldSelection, cells: Array) -> DataSet:
    return take_cells(selection, visible_among(selection.data, "cells", cells))


@on_visible_cells
def _take_visible_faces(data: DataSet, chosen: Set) -> DataSet:
    return take_faces(tk.FieldSelection(data), chosen.ids, chosen.sides)


def _cells_within(field: Field, lower: float, upper: float, all_points: bool) -> Array:
    classes = tk.classify(field.values, _Range(lower, upper, field.values.dtype).classify)
    if not isinstance(field.space, Constant):
        classes = tk.classify_cells(field.space.cell_dofs(), classes)
    return tk.select_cells(classes, tk.Having(_WITHIN, none=_OUTSIDE if all_points else 0))[0]


@device_class
class _Range:
    """Classifies values by whether they are within two limits.

    The limits are in the values' type, so that no integer is rounded.
    """

    def __init__(self, lower: float, upper: float, type: ScalarType) -> None:
        if not type.is_float:
            lower, upper = max(lower, type.min), min(upper, type.max)
            lower, upper = (math.ceil(lower), math.floor(upper)) if lower <= upper else (1, 0)
        with np.errstate(over="ignore"):
            self.lower, self.upper = type(lower), type(upper)

    @func
    def classify(self, value: float) -> int:
        return (
            MISSING if isnan(value) else _WITHIN if self.lower <= value <= self.upper else _OUTSIDE
        )


@kernel(lanes=1)
def _mark_among(ids: Array, chosen: Array, is_chosen: Array) -> None:
    for c in range(len(ids)):
        place = count_under(chosen, ids[c])
        is_chosen[c] = place < len(chosen) and chosen[place] == ids[c]
