"""What VTK's reader needs help with in a VTKHDF file to which steps are appended."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tack.interop.vtk.arrays import vtk_module
from tack.interop.vtk.metadata import metadata_of
from tack.io.hdf5.store import Store
from tack.io.libraries import unshared_library
from tack.io.vtk_log import silence_hdf5


@contextmanager
def held_open(path: Path) -> Iterator[None]:
    """Have VTK find the same steps each time that it opens a file in this block.

    Its reader counts the steps, opens the file again, and overruns a buffer if there are then more
    times. HDF5 reads no new headers of a file that the process has open.
    """
    library = ctypes.CDLL(vtk_module("IOHDF").__file__)
    with unshared_library():
        silence_hdf5()
        file = -1
        if opener := getattr(library, "vtkhdf5_H5Fopen", None):
            opener.restype = ctypes.c_int64
            file = opener(os.fsencode(path), 0, ctypes.c_int64(0))
        try:
            yield
        finally:
            if file >= 0:
                library.vtkhdf5_H5Fclose(ctypes.c_int64(file))


def lone_time(path: Path) -> list[float]:
    """The time of a series of one step, which VTK takes for a file with no time."""
    with path.open("rb") as file:
        if (store := Store.resumed(file)) is None:
            return []
        return [float(next(store.arrays["/VTKHDF/Steps/Values"].runs(store.space))[0])]


def drop_reader_s_time(mesh: Any) -> None:
    """Remove the field data `Time` that VTK's reader adds, if the file has its own `TimeValue`."""
    if {"Time", "TimeValue"} <= metadata_of(mesh).keys():
        mesh.GetFieldData().RemoveArray("Time")
