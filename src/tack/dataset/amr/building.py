"""Making an AMR dataset of a simulation's boxes, or of a file's."""

from __future__ import annotations

import copy
import math
import operator
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from tack import Array, Device, from_dlpack
from tack.dataset.amr.boxes import boxes_of, scales_of
from tack.dataset.amr.coverage import check_fit, covered_flags, with_hidden
from tack.dataset.amr.values import Window
from tack.dataset.arguments.numbers import one_of
from tack.dataset.fields.field import Field, moved, widest_float
from tack.dataset.fields.spaces import H1, Constant
from tack.dataset.model.collective import collective
from tack.dataset.model.dataset import DataSet
from tack.dataset.model.hierarchy import Hierarchy
from tack.dataset.model.partitioned import PartitionedDataSet
from tack.dataset.ranks import all_reduce_max, allgather
from tack.dataset.sources.grids import uniform_grid
from tack.lang.types import DTypeLike, f64
from tack.runtime.devices import backend_of

_MOST_LEVELS = 60
_LARGEST_INDEX = 2**52


@collective
def amr(
    boxes: Iterable[tuple[int, Sequence[int], Sequence[int], Mapping[str, Any]]],
    *,
    origin: npt.ArrayLike = 0.0,
    spacing: npt.ArrayLike = 1.0,
    ratios: Any = 2,
    ghost_layers: int | Sequence[int] = 0,
    axes: str = "zyx",
    dtype: DTypeLike | None = None,
    device: str | Device | None = None,
    comm: Any = None,
) -> PartitionedDataSet:
    """Make a dataset of the boxes of an adaptively refined mesh, over their own arrays.

    Each box becomes a uniform grid, in which the cells that finer boxes cover are flagged. Arrays
    on the dataset's device are shared whatever their strides, so filters see their latest values.

    Args:
        boxes: For each of this rank's boxes: its level, the indices of its first cell, those of its
            last cell, and its arrays by name. Indices are x, y and z, or fewer, and count the cells
            of the box's level. An array has a value for each cell or for each point, and any
            components last.
        origin: The lower corner of the cell with the indices 0.
        spacing: The size of a cell of level 0, for all axes or for each.
        ratios: How much finer each level is than the one before. It is one integer, or a list with
            an item for each level after the first: an integer, or one for each axis.
        ghost_layers: How many ghost cells the arrays have at each end, of all axes or of each.
            They are never read.
        axes: The order of the arrays' axes: "zyx", or "xyz" as in Fortran and AMReX.
        dtype: The positions' type. By default f64 if an array has it, or if f32 would blur cells.
        device: By default that of the first Tack array, or else the default device.
        comm: An mpi4py communicator, all of whose ranks make this call.

    Returns:
        A `PartitionedDataSet` with a piece for each box, and a `hierarchy`.

    Raises:
        ValueError: An array does not fit its box, two boxes of one level overlap, or a cell is only
            partly covered.

    Examples:
        >>> import tack.dataset as td
        >>> coarse = 0, (0, 0), (3, 3), {"density": np.ones((4, 4))}
        >>> fine = 1, (2, 2), (5, 3), {"density": np.full((2, 4), 5.0)}
        >>> data = td.amr([coarse, fine], spacing=0.5)
        >>> data.num_cells, td.integrate(data, "density")
        (22, 6.0)
    """
    one_of("axes", axes, ("zyx", "xyz"))
    given = [*map(_checked, boxes)]
    rows = allgather(comm, [(box.level, box.lower, box.upper) for box in given])
    if len(counts := {len(lower) for _, lower, _ in rows}) != 1:
        raise ValueError("all boxes must have as many indices" if rows else "there are no boxes")
    hierarchy = hierarchy_of(tuple(range(counts.pop())), origin, spacing, ratios, rows)
    layers = _per_axis("ghost_layers", ghost_layers, hierarchy.axes, 0, int)
    if layers.min() < 0:
        raise ValueError(f"ghost_layers must not be negative, but is {ghost_layers!r}")

    arrays = [values for box in given for values in box.fields.values()]
    place = backend_of(
        device or next((x.device for x in arrays if isinstance(x, Array)), None)
    ).device
    fields = [
        {name: _cropped(name, box, layers, axes, place) for name in box.fields} for box in given
    ]
    has_f64 = any(values.dtype.scalar is f64 for each in fields for _, values in each.values())
    if all_reduce_max(comm, has_f64) and dtype is None:
        dtype = widest_float(place)
    first = sum(allgather(comm, [len(given)])[: comm.Get_rank()]) if comm else 0
    pieces = grids_of(hierarchy, range(first, first + len(given)), dtype, place)
    for piece, own in zip(pieces, fields, strict=True):
        piece.fields.update({name: Field(space(piece), x) for name, (space, x) in own.items()})
    if len(names := set(allgather(comm, [*{frozenset(each) for each in fields}]))) > 1:
        odd = min(frozenset.union(*names) - frozenset.intersection(*names))
        raise ValueError(f"all boxes must have the same fields, but only some have {odd!r}")
    return as_amr(PartitionedDataSet(pieces, comm), hierarchy)


def hierarchy_of(
    axes: tuple[int, ...], origin: Any, spacing: Any, ratios: Any, rows: Sequence[Any]
) -> Hierarchy:
    """A checked hierarchy. Each row is a level, and the first and last indices along `axes`."""
    count = max(level for level, _, _ in rows)
    if count > _MOST_LEVELS:
        raise ValueError(f"a box has the level {count}, and the limit is {_MOST_LEVELS}")
    listed = [*ratios][:count] if np.iterable(ratios) else [ratios] * count
    if len(listed) < count:
        raise ValueError(f"ratios needs an item for each of {count} finer levels, not {ratios!r}")
    steps = np.array([_per_axis("a ratio", r, axes, 1, int) for r in listed], np.int64).reshape(
        -1, 3
    )
    steps[:, ~np.isin(range(3), axes)] = 1
    if (steps < 1).any() or (steps.max(axis=1) < 2).any():
        raise ValueError(f"each level must be finer than the one before, but ratios is {ratios!r}")
    start = _per_axis("origin", origin, axes, 0, float)
    size = np.where(np.isin(range(3), axes), _per_axis("spacing", spacing, axes, 1, float), 1.0)
    if size.min() <= 0:
        raise ValueError(f"spacing must be above zero, but is {spacing!r}")
    levels, ends = np.array([row[0] for row in rows], np.int64), np.zeros((2, len(rows), 3))
    ends[..., axes] = np.array([row[1:] for row in rows], float).swapaxes(0, 1)
    scales = np.cumprod(np.vstack([steps, [1.0] * 3])[::-1], axis=0)[::-1]
    if not ((abs(ends) + 1) * scales[levels]).max() < _LARGEST_INDEX:
        raise ValueError("the boxes reach past 2**52 cells of the finest level, which is the limit")
    return Hierarchy(axes, start, size, steps, levels, *ends.astype(np.int64))


def grids_of(
    hierarchy: Hierarchy, numbers: Iterable[int], dtype: DTypeLike | None, device: Device
) -> list[DataSet]:
    """Some of a hierarchy's boxes, with no fields. All have the type that the finest needs."""
    scales, origin = scales_of(hierarchy), hierarchy.origin
    spacings, thick = hierarchy.spacing / (scales[0] // scales), np.isin(range(3), hierarchy.axes)
    if dtype is None:
        reach = (
            np.maximum(-hierarchy.lower, hierarchy.upper + 1) * spacings[hierarchy.levels]
        ).max()
        cell = uniform_grid([*thick + 1], abs(origin) + reach, spacings[-1], device=device)
        dtype = cell.mesh.nodes.dtype.scalar
    grids, patterns = [], hierarchy.memory.setdefault(("grids", dtype, device), {})
    for number in numbers:
        level, lower = int(hierarchy.levels[number]), hierarchy.lower[number]
        dims = tuple((hierarchy.upper[number] - lower + 1 + thick).tolist())
        if (level, dims) not in patterns:
            pattern = uniform_grid(dims, origin, spacings[level], dtype=dtype, device=device)
            patterns[level, dims] = pattern.topology, pattern.mesh.nodes
        topology, nodes = patterns[level, dims]
        grids.append(DataSet(copy.copy(topology), nodes.part(lower, dims)))
    return grids


def as_amr(data: PartitionedDataSet, hierarchy: Hierarchy) -> PartitionedDataSet:
    """The grids of a hierarchy, with their covered cells flagged. Cells that are hidden stay so."""
    boxes = boxes_of(data, hierarchy)
    check_fit(boxes, hierarchy)
    for piece, covered in zip(data, covered_flags(boxes), strict=True):
        if piece.ghosts.cells is None:
            piece.ghosts.cells = covered
        else:
            piece.ghosts.cells = with_hidden(covered, piece.ghosts.cells)
    return data.with_pieces(data).as_boxes_of(hierarchy)


class _Box(NamedTuple):
    level: int
    lower: tuple[int, ...]
    upper: tuple[int, ...]
    fields: Mapping[str, Any]


def _checked(given: Any) -> _Box:
    try:
        level, lower, upper, fields = given
        ends = (tuple(map(operator.index, end)) for end in (lower, upper))
        box = _Box(operator.index(level), next(ends), next(ends), {**fields})
    except (TypeError, ValueError):
        raise TypeError(
            "a box is its level, the indices of its first and of its last cell, and a dict of "
            "arrays, as in (0, (0, 0, 0), (15, 15, 15), {'density': values})"
        ) from None
    if not 1 <= len(box.lower) == len(box.upper) <= 3 or box.level < 0:
        raise ValueError(f"a box has a level from 0 on, and 1 to 3 indices at each end: {box[:3]}")
    if any(map(operator.gt, box.lower, box.upper)):
        raise ValueError(f"a box's last cell {box.upper} is before its first, {box.lower}")
    return box


def _per_axis(name: str, given: Any, axes: tuple[int, ...], padding: int, kind: type) -> Any:
    values, out = np.asarray(given), np.full(3, padding, np.int64 if kind is int else float)
    is_number = values.dtype.kind in ("iu" if kind is int else "iuf")
    if not (is_number and values.shape in ((), (len(axes),), (3,)) and np.isfinite(values).all()):
        noun = "integer" if kind is int else "finite number"
        raise ValueError(f"{name} must be one {noun}, or one for each axis, not {given!r}")
    out[... if values.shape == (3,) else [*axes]] = values
    return out


def _cropped(name: str, box: _Box, layers: Any, axes: str, device: Device) -> tuple[Any, Any]:
    """The kind of space that a box's array is in, and its values without the ghosts."""
    given, count = box.fields[name], len(box.lower)
    if isinstance(given, np.ndarray) and not given.dtype.isnative:
        given = given.astype(given.dtype.newbyteorder("="))
    values = from_dlpack(given if hasattr(given, "__dlpack__") else np.asarray(given))
    values = values.view(values.dtype.scalar)
    order = [*range(count)][:: 1 if axes == "xyz" else -1]
    cells = tuple(box.upper[a] - box.lower[a] + 1 + 2 * int(layers[a]) for a in order)
    points = tuple(n + 1 for n in cells)
    if values.shape[:count] not in (cells, points) or values.ndim > count + 2:
        raise ValueError(
            f"{name!r} has the shape {values.shape} in the box from {box.lower} to {box.upper}, "
            f"which with axes={axes!r} and its ghost layers has {cells} cells and {points} points"
        )
    space = Constant if values.shape[:count] == cells else H1
    if layers.any():
        values = values[tuple(slice(layers[a], -layers[a] or None) for a in order)]
    if axes == "xyz":
        values = values.transpose(*reversed(range(count)), *range(count, values.ndim))
    values = values[..., 0] if values.shape[count:] == (1,) else values
    if values.device != device:
        values = moved(repr(name), values, device)
    if values.is_contiguous:
        return space, values.reshape(math.prod(values.shape[:count]), *values.shape[count:])
    return space, Window(values[(None,) * (3 - count)])
