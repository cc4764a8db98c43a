"""`write` and `append`."""

from __future__ import annotations

import math
import os
from pathlib import Path
from typing import Any

from tack.dataset import DataSet, PartitionedDataSet, Series
from tack.dataset.arguments.numbers import as_number
from tack.dataset.model.collective import AnyDataSet, collective
from tack.dataset.model.dataset import check_dataset
from tack.dataset.pieces.ghosts import as_pieces
from tack.dataset.ranks import rank_and_size, together
from tack.dataset.series.series import check_series, check_step
from tack.io.writing.appending import append_step
from tack.io.writing.savers import LISTS_OF_STEPS, check_suffix, holds_steps, write_file
from tack.io.writing.series import write_series
from tack.io.writing.vtk_writers import at_time, time_of
from tack.paths import user_path


@collective
def write(path: str | os.PathLike[str], data: DataSet | PartitionedDataSet | Series) -> None:
    """Write a dataset or a series to a file, whole or not at all.

    What the format cannot hold is named in a warning. Pieces are merged for a format of one mesh.
    With a communicator all ranks make this call: each writes its own pieces of a `.vtm` or a
    `.pvtu` and the like, or its own pieces or steps of a `.pvd`, and rank 0 all of other formats.

    Args:
        path: The file. Its suffix gives the format: `.vtu` for any mesh and `.vtm` for any pieces,
            or `.vti`, `.vtr`, `.vts`, `.vtp`, their parallel forms such as `.pvtu`, `.vtkhdf`,
            `.vtk`, `.stl` or `.ply`, or `.csv` for a table of the points or the cells. For a
            series, `.vtkhdf` stores a fixed mesh once, and `.pvd` or such as `.vtu.series` lists a
            file for each step. `.vthb` and `.vtkhdf` keep the levels of AMR.
        data: A dataset, its pieces, or a series, whose steps are made one at a time.

    Raises:
        ValueError: The suffix is unknown, or its format cannot hold this kind of mesh or these
            steps.
        OSError: The file could not be written. An old one is then still whole.
    """
    path = _checked_path(path, "write")
    if isinstance(data, Series):
        check_series(data)
        return write_series(path, data) if holds_steps(path) else _write_only_step(path, data)
    _check_data(data)
    if path.suffix.lower() in LISTS_OF_STEPS:
        return write_series(path, Series([data], [time_of(data) or 0.0]))
    write_file(path, as_pieces(data))


@collective
def append(
    path: str | os.PathLike[str], data: DataSet | PartitionedDataSet, time: float | None = None
) -> None:
    """Add a step to the series in a file, which is made if there is none.

    Nothing stays open, so a restarted program goes on in the same way. Whenever the process is
    killed, all earlier steps stay readable, and other programs may read them at any time. With
    pieces on several ranks, all make this call.

    Args:
        path: A `.vtkhdf`, which stores a mesh again only if it has changed, or a `.pvd` or such as
            `.vtu.series`, which lists a file for each step.
        data: A dataset or its pieces.
        time: The step's time. By default, `data.metadata["time"]`.

    Raises:
        ValueError: The time is not after the file's last, or the step does not fit the format.
        OSError: The step could not be written, or another process is writing the file. The file
            is then as it was.

    Examples:
        >>> import tempfile
        >>> import tack.dataset as td
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     for time in (0.0, 0.5):
        ...         tack.io.append(f"{folder}/run.vtkhdf", td.wavelet(), time)
        ...     tack.io.times(f"{folder}/run.vtkhdf")
        [0.0, 0.5]
    """
    path = _checked_path(path, "append")
    if not holds_steps(path):
        raise ValueError(f"cannot append to {path}: the format holds one step, {_WAY_OUT}")
    if isinstance(data, Series):
        raise TypeError("append takes one step, not a series: call it for each step")
    _check_data(data)
    if time is None and (time := time_of(data)) is None:
        raise ValueError(
            'the step has no metadata["time"], so give its time: append(path, data, t)'
        )
    if not math.isfinite(time := float(as_number("time", time))):
        raise ValueError(f"time must be finite, not {time}")
    # Ranks that each add up their own time steps may differ by rounding.
    append_step(path, at_time(data, as_pieces(data).allgather([time])[0]))


_WAY_OUT = "so use .vtkhdf or .pvd"


def _checked_path(path: Any, function: str) -> Path:
    if isinstance(path, DataSet | PartitionedDataSet | Series):
        raise TypeError(f"the path comes first: {function}(path, data)")
    check_suffix(checked := user_path(path))
    return checked


def _check_data(data: AnyDataSet) -> None:
    if not isinstance(data, PartitionedDataSet):
        check_dataset(data)


def _write_only_step(path: Path, series: Series) -> None:
    if len(series) > 1:
        raise ValueError(
            f"cannot write {path}: the format holds one step and the series has {len(series):,}, "
            f"{_WAY_OUT}, or choose a step, as in series[-1]"
        )
    with together(series.comm):
        if rank_and_size(series.comm)[0] == 0:
            write(path, check_step(series[0]))
