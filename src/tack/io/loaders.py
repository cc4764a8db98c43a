"""What a format's loader is asked for, and what it gives."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from tack.dataset import DataSet, ranks
from tack.dataset.series.identity import ORIGINAL_IDS
from tack.interop.host import boundary_arrays, set_arrays, truth_arrays
from tack.interop.host.attributes import EXODUS_IDS, GHOSTS, GLOBAL_IDS, SHAPING
from tack.interop.host.placement import Placement
from tack.interop.vtk.importing import convert_vtk
from tack.io.errors import NoSuchStepError

if TYPE_CHECKING:
    from tack.interop.xarray.times import Clock

T = TypeVar("T")
Converter = Callable[[Any, Placement], DataSet]


NO_SPHERE = "only netCDF files and zarr stores with longitudes and latitudes go on a sphere"


class Request(NamedTuple):
    """A time step, the fields that must be loaded if not all, and this process among others.

    Attributes:
        may_grow: Whether the file may be one that a simulation has not finished.
        time_units: Those to give the time in, if the file's own say from which date it counts.
        keeps_time: Whether the step keeps that time. If it gets another, those units do not hold.
        sphere: Whether longitudes and latitudes go on a sphere.
    """

    step: int = 0
    fields: tuple[str, ...] | None = None
    rank: int = 0
    size: int = 1
    may_grow: bool = False
    time_units: str = ""
    keeps_time: bool = True
    sphere: bool = False

    def time_among(self, times: Sequence[float]) -> float | None:
        """The time of the step. A file with no times has one step."""
        count = len(times) or 1
        if not -count <= self.step < count:
            steps = f"steps are 0 to {count - 1}" if count > 1 else "only step is 0"
            raise NoSuchStepError(f"there is no step {self.step}: the file's {steps}")
        return times[self.step] if times else None

    def wants(self, array: str) -> bool:
        """Whether to load an array: it belongs to a wanted field, or perhaps to no field."""
        if (
            self.fields is None
            or array in (GHOSTS, ORIGINAL_IDS, *SHAPING, *GLOBAL_IDS.values(), *EXODUS_IDS.values())
            or set_arrays.is_mask(array, np.empty(0, "u1"), "cells")
        ):
            return True
        owners = {array.removeprefix(each.PREFIX) for each in (boundary_arrays, truth_arrays)}
        names = "|".join(map(re.escape, {array, *owners}))
        return any(
            re.fullmatch(f"(?:{names})(?:_cells)*(?:_?[xyzXYZ]{{1,2}})?", name)
            for name in self.fields
        )

    def share(self, pieces: Sequence[T]) -> Sequence[T]:
        """This rank's run of the pieces. Rank 0 has the first."""
        return ranks.share(pieces, self.rank, self.size)


@dataclass
class RawPiece:
    """One piece of a block of a file, as its reader gave it.

    Attributes:
        name: The name of its block, or empty if the file is all one block.
        source: For messages, the file that it came from, if another file lists that one.
        convert: Makes a dataset of `mesh`.
        stored_cells: It is equal for steps whose file says that they are of one mesh.
    """

    mesh: Any
    name: str = ""
    time: float | None = None
    source: str = ""
    convert: Converter = convert_vtk
    stored_cells: Any = None


class Format(NamedTuple):
    """How to load this rank's pieces of a file, and to list its times.

    Attributes:
        clock: The times with their units and calendar, for a format that has those.
        finished_times: The times for a series, if `times` will not do: of the steps that a running
            simulation has finished, and found without a look at the data.
        has_slow_times: Whether listing the times may read the whole file.
        prepare: Does beforehand what the thread that reads a file ahead may not do.
        has_one_mesh: Whether a file's steps with equal cells are always one mesh, which may move.
        has_longitudes: Whether it heeds a request for a sphere.
    """

    load: Callable[[Path, Request], Sequence[RawPiece]]
    times: Callable[[Path], list[float]] = lambda path: []
    has_other_files: bool = False
    clock: Callable[[Path], Clock | None] | None = None
    finished_times: Callable[[Path], list[float]] | None = None
    has_slow_times: bool = False
    has_one_mesh: bool = False
    has_longitudes: bool = False
    prepare: Callable[[Path], object] = lambda path: None

    @staticmethod
    def of_one_mesh(
        load: Callable[[Path], Any], convert: Converter = convert_vtk, has_other_files: bool = False
    ) -> Format:
        """A format that has neither pieces nor times."""

        def load_piece(path: Path, request: Request) -> list[RawPiece]:
            request.time_among([])
            return [RawPiece(load(path), convert=convert) for _ in request.share([path])]

        return Format(load_piece, has_other_files=has_other_files)
