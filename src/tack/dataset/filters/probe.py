"""Fields' values at chosen positions."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import numpy.typing as npt

from tack import Array, empty, kernel
from tack.arrays import CountingArray
from tack.dataset.arguments.numbers import count_in, not_negative
from tack.dataset.fields.field import Field
from tack.dataset.fields.spaces import H1
from tack.dataset.filters.on_boxes import on_boxes, probe_boxes
from tack.dataset.locate.cells import CellSearch, Located
from tack.dataset.locate.geographic import sagitta, sample_around
from tack.dataset.locate.sampling import (
    Samples,
    add_result,
    fields_to_sample,
    locate_all,
    sample_fields,
)
from tack.dataset.model.collective import AnyDataSet, collective
from tack.dataset.model.dataset import DataSet, check_dataset
from tack.dataset.model.partitioned import PartitionedDataSet
from tack.dataset.output.mapping import FieldSelection
from tack.dataset.pieces.probing import (
    as_target,
    carried_fields,
    cell_query,
    sample_pieces,
    sample_whole,
)
from tack.dataset.pieces.queries import empty_prototype
from tack.dataset.sources.implicit import as_point
from tack.dataset.topology.structured import StructuredTopology
from tack.lang.types import u8


@on_boxes(probe_boxes)
@collective
def probe(
    data: AnyDataSet,
    where: Any,
    *,
    fields: Iterable[str] | None = None,
    tolerance: float = 0.0,
    nearest: bool = False,
) -> DataSet | Any:
    """Sample the fields at some positions, each from the cell that holds it.

    A cell holds the positions on its vertices, edges and faces too. On a face where a cell field
    has a boundary value, that is the sample. Integers on points are
    interpolated as f32, or as f64 if f32 would round them. Integers on cells keep their type. Among
    pieces, a position goes to the one that holds it. Every rank passes the same positions and gets
    the whole result, unless `where` is in pieces too.

    On a map from netCDF or xarray, longitudes wrap. A globe holds the positions on its sphere.

    Args:
        where: Positions of the shape `(n, 3)` or `(n, 2)`, or a dataset to sample at its points.
        fields: The names of the fields to sample. By default, all.
        tolerance: The distance from the mesh within which a position takes the values at the
            nearest place. One on a curved surface needs some.
        nearest: Whether to take the value at the cell's nearest point, in the field's own type, as
            labels need. In a linear quad or hexahedron, that is the nearest along each of its axes.

    Returns:
        A point cloud, or the mesh of `where`, with the samples as point fields. The field `valid`
            is true where a cell was found. Elsewhere floats are NaN, and integers 0. A sampled
            field of that name becomes `valid_sampled`.

    Raises:
        ValueError: `where` has another shape, `tolerance` is negative, or the two datasets
            name different spaces, such as RAS and LPS, in their metadata.

    Examples:
        >>> import tack.dataset as td
        >>> line = td.uniform_grid((2,))
        >>> line.fields["u"] = [0.0, 8.0]
        >>> samples = td.probe(line, [[0.25, 0, 0], [2, 0, 0]]).fields
        >>> samples["u"].numpy().tolist(), samples["valid"].numpy().tolist()
        ([2.0, nan], [True, False])
    """
    tolerance = not_negative("tolerance", tolerance)
    if isinstance(data, PartitionedDataSet):
        forms = carried_fields(data, fields, nearest)
        query = cell_query(data, forms, max(tolerance, sagitta(data)), nearest=nearest)
        return sample_pieces(data, where, query, wraps=True)
    check_dataset(data)
    tolerance = max(tolerance, sagitta(data))
    selection, where = FieldSelection(data, fields), as_target(where, data)
    locator, sampled = CellSearch(data), fields_to_sample(selection.fields)

    def sample(positions: Any) -> Samples:
        found = locate_all(locator, positions, locator.margin_for(positions), tolerance=tolerance)
        is_valid = empty(len(positions), u8, device=data.device)
        _mark_valid(found, is_valid)
        return Samples(sample_fields(locator, sampled, found, nearest), is_valid)

    return sample_whole(data, where, lambda target: sample_around(data, sample, target.mesh.points))


@collective
def probe_line(
    data: AnyDataSet,
    start: npt.ArrayLike,
    end: npt.ArrayLike,
    count: int = 100,
    *,
    fields: Iterable[str] | None = None,
    tolerance: float = 0.0,
    nearest: bool = False,
) -> DataSet:
    """Sample the fields at evenly spaced points on a straight line.

    Args:
        start: The first point.
        end: The last point.
        count: How many points there are, both ends included.
        fields: The names of the fields to sample. By default, all.
        tolerance: A distance, as in `probe`.
        nearest: As in `probe`.

    Returns:
        A chain of lines with the fields that `probe` gives, and each point's `distance` from
            `start`.

    Raises:
        ValueError: An end is not two or three finite numbers, or `count` is under 2.

    Examples:
        >>> import tack.dataset as td
        >>> td.probe_line(td.wavelet(), (0, 0, 0), (6, 8, 0), 3).fields["distance"].numpy().tolist()
        [0.0, 5.0, 10.0]
    """
    count = count_in("count", count, 2)
    first, last = as_point("start", start), as_point("end", end)
    check_dataset(like := empty_prototype(data) if isinstance(data, PartitionedDataSet) else data)
    scalar, device = like.mesh.nodes.dtype.scalar, like.device
    positions = np.linspace(first, last, count).astype(scalar.dtype)
    where = DataSet(StructuredTopology([count], device=device), positions)
    line: DataSet = probe(data, where, fields=fields, tolerance=tolerance, nearest=nearest)
    step = math.dist(first, last) / (count - 1)
    distances = CountingArray(count, 0.0, step, scalar, device=device)
    add_result(line, "distance", Field(H1(line), distances.copy()))
    return line


@kernel(lanes=1)
def _mark_valid(found: Located, is_valid: Array) -> None:
    for i in range(len(is_valid)):
        is_valid[i if found.order is None else found.order[i]] = found.cells[i] >= 0
