"""CGNS files. Each zone is a block."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tack.io.checks.containers import check_container
from tack.io.parts import Part, Request
from tack.io.vtk_readers import output_of, parts_of, reader_of, select, times_of


def load(path: Path, request: Request) -> Sequence[Part]:
    reader = _open(path)
    time = request.time_among(times_of(reader))
    reader.EnableAllBases()
    select(request, reader)
    return list(parts_of(output_of(reader, time, request.rank, request.size), time))


def times(path: Path) -> list[float]:
    return times_of(_open(path))


def _open(path: Path) -> Any:
    check_container(path)  # If it is not HDF5, it may be CGNS's own ADF.
    reader = reader_of(path, "IOCGNSReader.vtkCGNSReader")
    reader.SetController(None)  # Under VTK's own MPI it would wait for the other ranks.
    return reader
