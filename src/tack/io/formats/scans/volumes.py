"""What all formats of scans have in common: voxels that lie somewhere in space, at some times."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tack.dataset import H1, DataSet, Field, rectilinear_grid, uniform_grid
from tack.dataset.series.calendar import TIME_BOUNDS
from tack.interop.host.importing import structured_grid
from tack.interop.host.memory import recall
from tack.interop.host.placement import Placement
from tack.interop.host.ragged import HostArray
from tack.io.content import stamp_of
from tack.io.errors import BadFileError
from tack.io.formats.scans.faults import library_faults
from tack.io.formats.scans.recognition import files_in
from tack.io.loaders import Format, RawPiece, Request
from tack.io.precision import narrowed
from tack.notices import collected_warnings

VALUES = "values"
"""The name of a scan's field, since no format gives it one."""

MAX_STEPS = 1_000_000

Fields = Mapping[str, HostArray]
"""Each array has the axes z, y, x and components."""


class Grid(NamedTuple):
    """Where the voxels' centres are.

    Attributes:
        axes: Its columns are the steps to the next voxel along each axis.
        slice_origins: Each slice's first point, if the slices are not evenly spaced.
    """

    dims: Sequence[int]
    origin: HostArray
    axes: HostArray
    slice_origins: HostArray | None = None


class Volume(NamedTuple):
    """A scan whose header has been read.

    Attributes:
        times: Those of its steps, or none if it has only one.
        load: Reads a step's fields.
    """

    grid: Grid
    times: list[float]
    load: Callable[[int], Fields]
    metadata: dict[str, Any]
    name: str = ""


def scan_format(describe: Callable[[Path], list[Volume]]) -> Format:
    """The format whose files, or folders, `describe` reads the headers of."""

    def volumes_in(path: Path) -> list[Volume]:
        if path.is_file() and not path.stat().st_size:
            raise BadFileError("it is empty")
        stamp = [*map(stamp_of, files_in(path))]
        with library_faults():
            return recall("scan", stamp, lambda: describe(path))

    def load(path: Path, request: Request) -> list[RawPiece]:
        volumes = volumes_in(path)
        time = request.time_among(times := _times_of(volumes))
        step = request.step % (len(times) or 1)
        present = [each for each in volumes if not each.times or step < len(each.times)]
        pieces = []
        for volume in request.share(present):
            with library_faults():
                fields = volume.load(step if volume.times else 0)
            name = volume.name if len(volumes) > 1 else ""
            if times and request.keeps_time:
                frame = {TIME_BOUNDS: _frame(times, step)}
                volume = volume._replace(metadata=volume.metadata | frame)
            pieces.append(RawPiece((volume, fields), name, time, convert=_dataset))
        return pieces

    def list_times(path: Path) -> list[float]:
        with collected_warnings():  # Reading a step gives them.
            return _times_of(volumes_in(path))

    return Format(load, list_times, has_other_files=True)


def even_times(count: int, interval: float = 1.0, start: float = 0.0) -> list[float]:
    """The times of a header's steps. Many headers leave the interval as 0."""
    if count > MAX_STEPS:
        raise BadFileError(f"it has {count:,} time steps, and Tack reads up to {MAX_STEPS:,}")
    interval = interval if 0 < interval < math.inf else 1.0
    start = start if math.isfinite(start) else 0.0
    return [start + interval * k for k in range(count)] if count > 1 else []


def by_step(read: Callable[[], HostArray], count: int) -> Callable[[int], HostArray]:
    """A loader of one step of an array whose first axis is time. A series reads the array once."""
    if count == 1:
        return lambda step: np.require(read()[0], requirements=["C", "W", "E"])
    kept = functools.cache(read)
    return lambda step: np.array(kept()[step], order="C")


def scaled_type(stored: np.dtype[Any]) -> np.dtype[Any]:
    """The type of values after a slope and an intercept: f32 if that holds every stored value."""
    return np.result_type(stored, np.float32)


def scaled(values: HostArray, slope: float, intercept: float) -> HostArray:
    """The values with a slope and an intercept applied, and rounded once."""
    if (slope, intercept) == (1, 0):
        return values
    out = np.empty(values.shape, scaled_type(values.dtype))
    for k, layer in enumerate(values):
        out[k] = layer * np.float64(slope) + intercept
    return out


def check_sizes(sizes: Sequence[int]) -> None:
    if not len(sizes) or min(sizes) < 1:
        raise BadFileError(f"its sizes should be positive, but are {[*map(int, sizes)]}")


def _frame(times: Sequence[float], step: int) -> list[float]:
    """A frame lasts until the next one starts, and the last as long as the one before it."""
    before = min(step, len(times) - 2)
    return [times[step], times[step] + times[before + 1] - times[before]]


def _times_of(volumes: Sequence[Volume]) -> list[float]:
    """Volumes that disagree on the times share only the numbers of their steps."""
    distinct = {tuple(volume.times) for volume in volumes if volume.times}
    if len(distinct) > 1:
        return even_times(max(map(len, distinct)))
    return [*distinct.pop()] if distinct else []


def _dataset(loaded: tuple[Volume, Fields], placement: Placement) -> DataSet:
    volume, fields = loaded
    data = _mesh(volume.grid, placement)
    for name, values in fields.items():
        if values.dtype.kind == "c":
            values = np.stack([values.real, values.imag], axis=-1)
        rows = values.reshape(data.num_points, -1)
        rows = rows[:, 0] if rows.shape[1] == 1 else rows
        data.fields[name] = Field(H1(data), placement.adopt(name, rows))
    data.metadata.update({name: value for name, value in volume.metadata.items() if value})
    return data


def _mesh(grid: Grid, placement: Placement) -> DataSet:
    axes, dtype, device = _independent_axes(grid), placement.dtype, placement.device
    if (starts := grid.slice_origins) is None:
        spacing = np.linalg.norm(axes, axis=0)
        return uniform_grid(
            grid.dims, grid.origin + 0.0, spacing, axes / spacing + 0.0, dtype=dtype, device=device
        )
    along_x, along_y = (np.outer(range(grid.dims[k]), axes[:, k]) for k in (0, 1))
    if np.count_nonzero(axes[:, :2]) == 2 == np.count_nonzero(axes.diagonal()[:2]) and (
        not np.ptp(starts[:, :2], axis=0).any()
    ):
        x, y = starts[0, 0] + along_x[:, 0], starts[0, 1] + along_y[:, 1]
        return rectilinear_grid(
            *(a.tolist() for a in (x, y, starts[:, 2])), dtype=dtype, device=device
        )
    one_slice = (along_y[:, None] + along_x).reshape(-1, 3)
    type = dtype.dtype if dtype else narrowed(np.vstack([starts, starts[0] + one_slice])).dtype
    points = np.empty((len(starts), *one_slice.shape), type)
    np.add(starts[:, None], one_slice, out=points, casting="same_kind")
    return structured_grid(grid.dims, points.reshape(-1, 3), placement)


def _independent_axes(grid: Grid) -> HostArray:
    """An axis with one voxel and no step is put at right angles to the others."""
    axes = np.array(grid.axes, float)
    if not (np.isfinite(axes).all() and np.isfinite(grid.origin).all()):
        raise BadFileError("its origin, spacing or direction is not finite")
    for k in range(3):
        if grid.dims[k] == 1 and not axes[:, k].any():
            normal = np.cross(axes[:, k - 2], axes[:, k - 1])
            axes[:, k] = normal / np.linalg.norm(normal) if normal.any() else np.eye(3)[k]
    lengths = np.linalg.norm(axes, axis=0)
    if not lengths.all() or np.linalg.matrix_rank(axes / lengths) < 3:
        raise BadFileError(f"its voxels have no volume: their edges are {axes.T.tolist()}")
    return axes
