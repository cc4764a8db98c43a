"""Cross-sections."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy.typing as npt

from tack import device_class, func
from tack.algorithms import count_nonzero
from tack.arrays.computed import AnyArray
from tack.dataset import toolkit as tk
from tack.dataset.arguments.fields import check_implicit
from tack.dataset.cutting.prepare import needs_for_preparing, prepare
from tack.dataset.fields.evaluation import evaluate_function
from tack.dataset.fields.spaces import H1
from tack.dataset.filters.contour import level_sets
from tack.dataset.filters.distance import takes_surface
from tack.dataset.filters.on_boxes import on_boxes, slice_boxes
from tack.dataset.model.collective import D, collective
from tack.dataset.model.dataset import DataSet
from tack.dataset.output.blanking import has_hidden_cells
from tack.dataset.sources.implicit import Plane, suited
from tack.lang.types import DTypeLike


def _needs(
    data: DataSet, function: Any, fields: Iterable[str] | None, tolerance: float | None
) -> tk.Needs:
    """A face in the level is drawn only if no other piece has a cell behind that face."""
    negated, selection = _negated(data, function), tk.FieldSelection(data, fields)
    needs = needs_for_preparing("slice", selection, negated, [0.0], tolerance, keeps_cells=False)
    return needs | tk.Needs(_touches(data, function, evaluate_function(negated, H1(data)).values))


@takes_surface("function", cuts=True)
@on_boxes(slice_boxes)
@tk.on_pieces(DataSet, needs=_needs, batches=True)
def slice(
    data: DataSet,
    function: Any,
    *,
    fields: Iterable[str] | None = None,
    tolerance: float | None = None,
    id_dtype: DTypeLike | None = None,
) -> DataSet:
    """Cut a mesh where an implicit function is zero.

    Solids give triangles, whose normals point to the function's higher values. Flat cells give
    lines, and lines give vertices. Outer faces of the mesh that lie exactly there are included.

    Args:
        function: A `Plane`, `Sphere`, `Box` or `Cylinder`, a closed surface, or any device class
            with a `value(p)`.
        fields: The names of the fields and sets to carry to the output. By default, all.
        tolerance: Curved cells are subdivided until linear ones stray from them by at most this
            fraction of the range of the geometry and of each carried field. By default it is 0.01,
            or as near to that as a million cells or one halving come.
        id_dtype: The type of the output's point ids. By default i32, unless there are too many or
            the input has i64.

    Returns:
        The cross-section, with fields as `contour` gives them.

    Raises:
        TypeError: `function` is no implicit function.

    Examples:
        >>> import tack.dataset as td
        >>> ball = td.slice(td.wavelet(), td.Sphere((0, 0, 0), 8))
        >>> round(td.integrate(ball), -1)
        800.0
    """
    negated, selection = _negated(data, function), tk.FieldSelection(data, fields)
    prepared = prepare("slice", selection, negated, [0.0], tolerance, keeps_cells=False)
    # Other meshes find their faces in the level at little cost. A grid would lose its quick way.
    data = prepared.selection.data
    is_plain = data.topology.grid is None and not has_hidden_cells(data)
    touches = is_plain or _touches(data, function, prepared.values)
    return level_sets(prepared, [0.0], id_dtype, has_outer_faces=touches)


@collective
def slice_plane(
    data: D,
    origin: npt.ArrayLike,
    normal: npt.ArrayLike,
    *,
    fields: Iterable[str] | None = None,
    tolerance: float | None = None,
    id_dtype: DTypeLike | None = None,
) -> D | Any:
    """Cut a mesh with a plane. This is `slice` by `Plane(origin, normal)`.

    Args:
        origin: A point on the plane.
        normal: The direction that the cross-section faces, of any length, or an axis such as "x".
        fields: The names of the fields and sets to carry to the output. By default, all.
        tolerance: Curved cells are subdivided until linear ones stray from them by at most this
            fraction of the range of the geometry and of each carried field. By default it is 0.01,
            or as near to that as a million cells or one halving come.
        id_dtype: The type of the output's point ids. By default i32, unless there are too many or
            the input has i64.

    Returns:
        The cross-section.

    Raises:
        ValueError: `origin` or `normal` is not two or three finite numbers, or `normal` is zero.

    Examples:
        >>> import tack.dataset as td
        >>> td.integrate(td.slice_plane(td.wavelet(), (0, 0, 10), (0, 0, 1)))
        400.0
    """
    return slice(data, Plane(origin, normal), fields=fields, tolerance=tolerance, id_dtype=id_dtype)


def _negated(data: DataSet, function: Any) -> _Negated:
    check_implicit("slice", function)
    return _Negated(suited(function, data))


def _touches(data: DataSet, function: Any, values: AnyArray) -> bool:
    """Whether an outer face may lie where the function is zero."""
    if isinstance(function, Plane) and data.mesh.is_rectilinear and not has_hidden_cells(data):
        # A plane that has some of a box on each side holds none of its faces.
        return bool(len(values) > 0 and values.min() >= 0)
    return count_nonzero(values) < len(values)


@device_class
class _Negated:
    """A contour's normals point to lower values, and a slice's must point to higher ones."""

    def __init__(self, function: Any) -> None:
        self.function = function

    @func
    def value(self, p: Any) -> Any:
        return -self.function.value(p)
