"""Fields' values at chosen positions."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Iterable
from typing import Any

import numpy as np
import numpy.typing as npt

from tack.arrays import CountingArray
from tack.arrays.array import Array
from tack.arrays.creation import empty
from tack.dataset.core.carry import Cargo
from tack.dataset.core.dataset import DataSet, check_dataset
from tack.dataset.core.implicit import as_point
from tack.dataset.core.lifting import AnyDataSet, collective
from tack.dataset.core.partitioned import PartitionedDataSet
from tack.dataset.core.schema import Form
from tack.dataset.fields.field import Field
from tack.dataset.fields.spaces import H1
from tack.dataset.locate.cells import CellLocator, margin_in
from tack.dataset.locate.locator import as_dataset
from tack.dataset.locate.sampling import (
    Found,
    add_result,
    add_samples,
    find,
    sampled_at,
    sampled_types,
)
from tack.dataset.ops.own import without_duplicates
from tack.dataset.pieces.asking import carried_fields, sampled_in_pieces, stand_in
from tack.dataset.pieces.routing import boxes_of, widened
from tack.dataset.topology.structured import StructuredTopology
from tack.lang.types import f32, u8
from tack.runtime.kernel import kernel


@collective
def probe(
    data: AnyDataSet, where: Any, *, fields: Iterable[str] | None = None, tolerance: float = 0.0
) -> Any:
    """The fields at some positions, or at a dataset's points, from the cell that holds each.

    The result is a point cloud, or that dataset's mesh. Its field `valid` is 1 where a cell was
    found, which includes their vertices, edges and faces. Elsewhere floats are NaN, and integers 0.
    Each position goes to the piece that holds it. Every rank passes the same ones and gets the
    whole result, unless `where` is in pieces too.

    Args:
        tolerance: How far from a cell a position may be, as one must be from a curved surface.

    >>> import tack.dataset as td
    >>> line = td.uniform_grid((2,))
    >>> line.fields["u"] = [0.0, 8.0]
    >>> samples = td.probe(line, [[0.25, 0, 0], [2, 0, 0]]).fields
    >>> samples["u"].numpy().tolist(), samples["valid"].numpy().tolist()
    ([2.0, nan], [1, 0])
    """
    if not 0 <= tolerance < math.inf:
        raise ValueError(f"tolerance is a distance, finite and not negative, not {tolerance!r}")
    if isinstance(data, PartitionedDataSet):
        return probed_in_pieces(data, where, carried_fields(data, fields), tolerance)
    check_dataset(data)
    if isinstance(where, PartitionedDataSet):
        names = [*Cargo(data, fields).fields]
        return where._holding(probe(data, p, fields=names, tolerance=tolerance) for p in where)
    cargo, target = Cargo(data, fields), as_dataset("where", where, data)
    locator, output = CellLocator(data), Cargo(target, ()).gathered()
    positions = target._mesh.points
    found = find(locator, positions, tolerance + locator._margin_for(positions))
    add_samples(output, cargo, locator, found)
    is_valid = empty(output.num_points, u8, device=data.device)
    _mark_valid(found, is_valid)
    add_result(output, "valid", Field(H1(output), is_valid))
    return output._named_as(data)


@collective
def probe_line(
    data: AnyDataSet,
    start: npt.ArrayLike,
    end: npt.ArrayLike,
    count: int = 100,
    *,
    fields: Iterable[str] | None = None,
    tolerance: float = 0.0,
) -> DataSet:
    """`probe` at evenly spaced points from one end of a line to the other, with their `distance`.

    >>> import tack.dataset as td
    >>> td.probe_line(td.wavelet(), (0, 0, 0), (6, 8, 0), 3).fields["distance"].numpy().tolist()
    [0.0, 5.0, 10.0]
    """
    if operator.index(count) < 2:
        raise ValueError(f"count must be at least 2, for the two ends, but is {count}")
    first, last = as_point("start", start), as_point("end", end)
    check_dataset(like := stand_in(data) if isinstance(data, PartitionedDataSet) else data)
    scalar, device = like._mesh.nodes.dtype.scalar, like.device
    positions = np.linspace(first, last, count).astype(scalar.dtype)
    line: DataSet = probe(
        data,
        DataSet(StructuredTopology([count], device=device), positions),
        fields=fields,
        tolerance=tolerance,
    )
    distances = CountingArray(
        count, 0.0, math.dist(first, last) / (count - 1), scalar, device=device
    )
    add_result(line, "distance", Field(H1(line), distances.copy()))
    return line


def probed_in_pieces(
    data: PartitionedDataSet,
    where: Any,
    fields: dict[str, Form],
    tolerance: float,
    *,
    marks_valid: bool = True,
) -> Any:
    """The nearest cell wins, as it does within one dataset."""
    types, pieces, schema, bounds = (
        sampled_types(fields),
        data._completed(),
        data._schema(),
        data.bounds,
    )

    @functools.cache
    def locator_of(index: int) -> CellLocator:
        own = without_duplicates(Cargo(pieces[index], types).gathered())
        locator = CellLocator(own)._within(bounds)
        locator.dimension = schema.dimension
        return locator

    def answer(index: int, positions: Array) -> tuple[Any, list[Array]]:
        locator = locator_of(index)
        found = find(locator, positions, tolerance + locator._margin_for(positions), measures=True)
        return found.distances, [sampled_at(locator.sampler(name), found) for name in types]

    boxes = widened(boxes_of(data), tolerance + margin_in(bounds, f32))
    return sampled_in_pieces(data, where, boxes, types, answer, marks_valid=marks_valid)


@kernel(lanes=1)
def _mark_valid(found: Found, is_valid: Array) -> None:
    for i in range(len(is_valid)):
        is_valid[i if found.order is None else found.order[i]] = found.cells[i] >= 0
