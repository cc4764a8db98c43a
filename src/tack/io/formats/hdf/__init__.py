"""VTKHDF files."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from tack.io.checks.containers import check_container
from tack.io.errors import BadFileError
from tack.io.formats.hdf import amr, appended, steps
from tack.io.hdf5.metadata import add_saved_metadata
from tack.io.hdf5.units import add_saved_units
from tack.io.libraries import unshared_library
from tack.io.loaders import Format, RawPiece, Request
from tack.io.vtk_log import silence_hdf5
from tack.io.vtk_meshes import UnusualError
from tack.io.vtk_readers import output_of, pieces_of, reader_of, select, times_of


def load(path: Path, request: Request) -> Sequence[RawPiece]:
    _check(path)
    if amr.is_amr(path):
        return amr.load(path, request)
    pieces = _load_vtk_s_group(path, request)
    add_saved_metadata(path, pieces)
    add_saved_units(path, [piece.mesh for piece in pieces])
    return pieces


def _load_vtk_s_group(path: Path, request: Request) -> Sequence[RawPiece]:
    with suppress(UnusualError):
        return steps.load(path, request)
    with appended.held_open(path):
        return _load_by_vtk(path, request)


def _load_by_vtk(path: Path, request: Request) -> Sequence[RawPiece]:
    reader = _open(path)
    time = request.time_among((known := times_of(reader)) or appended.lone_time(path))
    select(request, reader)
    pieces: Sequence[RawPiece]
    if reader.GetOutputDataObject(0).IsA("vtkOverlappingAMR"):
        return amr.load(path, request)  # It names the extra that h5py is in.
    if reader.GetOutputDataObject(0).IsA("vtkPartitionedDataSet"):
        pieces = list(pieces_of(output_of(reader, time, request.rank, request.size), time))
    else:
        pieces = request.share(list(pieces_of(output_of(reader, time), time)))
    for piece in pieces if known else ():
        appended.drop_reader_s_time(piece.mesh)
    return pieces


def times(path: Path) -> list[float]:
    _check(path)
    if amr.is_amr(path):
        return amr.times(path)
    with suppress(UnusualError):
        return steps.times(path)
    with appended.held_open(path):
        return times_of(_open(path)) or appended.lone_time(path)


def finished_times(path: Path) -> list[float]:
    _check(path)
    with suppress(UnusualError):
        return steps.finished_times(path)
    return times(path)


def _check(path: Path) -> None:
    if check_container(path) != "HDF5":
        raise BadFileError("it is not an HDF5 file, as a VTKHDF file is")


def _open(path: Path) -> Any:
    with unshared_library():
        silence_hdf5()
    return reader_of(path, "IOHDF.vtkHDFReader")


FORMAT = Format(load, times, has_other_files=True, finished_times=finished_times)
