"""A box of a grid's points, as a grid."""

from __future__ import annotations

import bisect
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from tack.arrays.inputs import integer
from tack.dataset.model.collective import D, collective
from tack.dataset.model.dataset import DataSet, check_dataset
from tack.dataset.model.partitioned import PartitionedDataSet
from tack.dataset.output.mapping import FieldSelection
from tack.dataset.output.subgrid import take_ranges
from tack.dataset.pieces.lacking import completed
from tack.dataset.pieces.layout import layout_of
from tack.dataset.pieces.tiling import Tiling
from tack.dataset.topology.extents import Extent, ExtentIds

_ADVICE = "use extract_geometry() with a Box instead"


@collective
def extract_extent(
    data: D,
    extent: Sequence[Any],
    stride: int | Sequence[int] = 1,
    *,
    fields: Iterable[str] | None = None,
) -> D | Any:
    """Take a box of a grid's points, or every few of them.

    Args:
        extent: The first and the last index along each axis, as `(i0, i1, j0, j1, k0, k1)` or as
            pairs. Indices count from 0, and what lies outside the grid is ignored. An axis that is
            left out is taken whole. For pieces, the indices are those of the grid that they make
            up.
        stride: The step between the points that are taken, for all axes or for each. A coarser cell
            takes the values of its first fine one.
        fields: The names of the fields and sets to carry to the output. By default, all.

    Returns:
        A grid of the same kind.

    Raises:
        ValueError: `data` is no grid, a first index is past its last, or a stride is not positive.

    Examples:
        >>> import tack.dataset as td
        >>> td.extract_extent(td.wavelet(), (0, 20, 10, 20, 5, 5), 5).topology
        StructuredTopology((5, 3, 1))
    """
    if not isinstance(data, PartitionedDataSet):
        check_dataset(data)
        if (grid := data.topology.grid) is None:
            raise ValueError(f"extract_extent needs a grid: {_ADVICE}")
        return take_ranges(FieldSelection(data, fields), _ranges(extent, stride, grid.point_dims))
    if not (tiling := layout_of(data).tiling):
        raise ValueError(f"extract_extent needs pieces that make up one grid: {_ADVICE}")
    axes = _ranges(extent, stride, tiling.box.dims)
    layers = max(axis.step if len(axis) > 1 else 1 for axis in axes) - 1
    names = data.schema().chosen(fields)
    pieces = layout_of(data).halo(layers).around(completed(data, names), names)
    return data.with_pieces(
        _of_piece(FieldSelection(piece, names), tiling, number, layers, axes)
        for number, piece in zip(data.piece_numbers, pieces, strict=True)
    )


def _of_piece(
    selection: FieldSelection, tiling: Tiling, number: int, layers: int, axes: list[range]
) -> DataSet:
    """One piece's output: the new cells whose first fine cell the piece owns.

    The piece has `layers` of ghosts, so that it has those cells' far corners too.
    """
    if not (core := tiling.cores[number]).size:
        return selection.as_dataset()
    frame, own = (
        e.seen_from(tiling.box) for e in (tiling.grown(core, layers), tiling.cells_of(core))
    )
    taken = []
    for axis, low, high, count in zip(axes, *own, tiling.cells_of(tiling.box).dims, strict=True):
        starts = axis[:-1] if len(axis) > 1 else [min(index, count - 1) for index in axis]
        first, stop = bisect.bisect_left(starts, low), bisect.bisect_left(starts, high)
        taken.append((first, stop + (len(axis) > 1 and stop > first)))
    extent = Extent.between(*zip(*taken, strict=True))
    extent = extent if extent.size else Extent.of((0, 0, 0))
    ranges = [axis[a:b] for axis, a, b in zip(axes, *extent, strict=True)]
    local = [
        range(r.start - first, r[-1] - first + 1, r.step) if r else range(0)
        for r, first in zip(ranges, frame.first, strict=True)
    ]
    output = take_ranges(selection, local)
    cells = Extent.of(output.topology.cell_dims).shifted(extent.first)  # type: ignore[attr-defined]
    for on, box, less in (("points", extent, 0), ("cells", cells, 1)):
        setattr(output.ghosts, on, output.ghosts.blanking(on))
        whole = [max(len(axis) - less, 1) for axis in axes]
        setattr(output.global_ids, on, ExtentIds(box, whole, output.device))
    return output


def _ranges(extent: Sequence[Any], stride: int | Sequence[int], dims: Sequence[int]) -> list[range]:
    """The indices to take along each of the three axes."""
    limits = [integer(n, "each index of extent") for n in np.ravel(extent)]
    strides = [integer(n, "stride") for n in (stride if np.iterable(stride) else [stride] * 3)]
    pairs = list(zip(limits[::2], limits[1::2], strict=False))
    if len(limits) not in (2, 4, 6) or any(first > last for first, last in pairs):
        raise ValueError(
            f"extent is the first and then the last index along each axis, not {extent}"
        )
    if len(strides) < len(pairs) or min(strides) < 1:
        raise ValueError(f"stride is a positive integer, or one for each axis, not {stride}")
    return [
        range(max(first, 0), min(last + 1, n), step)
        for (first, last), step, n in zip(
            [*pairs, (0, 2**62), (0, 2**62)], [*strides, 1, 1], dims, strict=False
        )
    ]
