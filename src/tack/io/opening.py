"""`open`."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import Any

import numpy.typing as npt

from tack import Device
from tack.dataset import Series
from tack.dataset.model.collective import collective
from tack.interop.host.attributes import field_list
from tack.interop.host.placement import Placement
from tack.io.series.steps import Files, FileSteps
from tack.lang.types import DTypeLike


@collective
def open(
    source: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
    *,
    fields: str | Iterable[str] | None = None,
    dtype: DTypeLike | None = None,
    device: str | Device | None = None,
    comm: Any = None,
    isolate: bool = False,
    times: npt.ArrayLike | None = None,
    sphere: bool = False,
) -> Series:
    """Open the time steps of a file, or of several, as a series that reads each when it is needed.

    A step is what `read` gives for it. A mesh that does not change is read once, and in a loop the
    next step is read while this one is worked on.

    Args:
        source: A file that `read` takes, a pattern such as `out_*.vtu`, or a list of files. A file
            with no time has one step. Where files' times overlap, the later file's steps count.
        fields: The names of the fields to keep. By default, all.
        dtype: `tack.f32` or `tack.f64`, for the geometry and every float field. By default each
            keeps its own.
        device: Where the steps are to live. By default, on the device that is the default now.
        comm: An mpi4py communicator, all of whose ranks make this call. They share each step's
            pieces. If the first step is one mesh, they share the steps, and the series has `comm`.
        isolate: Whether to read each step in a child process, as for `read`.
        times: A time for each step, in place of the files' own. Files that have no distinct times
            get 0, 1, 2 and on.
        sphere: Whether longitudes and latitudes go on a sphere, as for `read`.

    Raises:
        ReadError: A file is missing, damaged or of another kind. A fault in a step's data is raised
            when that step is asked for, and so is the `KeyError` for a field that it lacks.
        ValueError: `times` do not rise, or are not one for each step.

    Examples:
        >>> import tempfile
        >>> import tack.dataset as td
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     for n in (2, 10, 9):
        ...         tack.io.write(f"{folder}/out_{n}.vti", td.uniform_grid((n, 2)))
        ...     [step.num_points for step in tack.io.open(f"{folder}/out_*.vti")]
        [4, 18, 20]
    """
    names = field_list(fields)
    files = Files(source, times, Placement(dtype, device), comm, isolate, sphere)
    sharing_steps = comm if files.comm is None else None
    return Series.of_steps(FileSteps(files, names, names or ()), files.times, sharing_steps)
