"""Reading an Exodus file's arrays with no call of netCDF, so that another thread may do it.

A classic netCDF file's header says where each array is, and a netCDF-4 file is an HDF5 file.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from tack.interop.host.memory import recall
from tack.interop.host.ragged import HostArray
from tack.io.checks.containers import NetCdfHeader, Variable
from tack.io.content import mapped
from tack.io.libraries import opened_hdf5

Reader = Callable[[str, Any], HostArray]
"""Gives an array's values at an index."""


@contextmanager
def direct_reader(path: Path, container: str, stamp: Any) -> Iterator[Reader]:
    if container == "netCDF":
        with mapped(path) as content:
            variables = recall("netCDF header", stamp, lambda: NetCdfHeader(content).variables())
            yield partial(_from_classic, content, variables)
    else:
        with opened_hdf5(path) as file:
            yield partial(_from_hdf5, file)


def _from_classic(content: Any, variables: dict[str, Variable], name: str, index: Any) -> Any:
    start, dtype, shape, strides = variables[name]
    if 0 in shape:
        return np.empty(shape, dtype.newbyteorder("="))[index]
    # The copy lets go of the mapping, which could not be closed before that.
    return np.ndarray(shape, dtype, content, start, strides)[index].astype(dtype.newbyteorder("="))


def _from_hdf5(file: Any, name: str, index: Any) -> Any:
    array = file[name]
    if index is not ... and isinstance(step := index[0], int) and step >= len(array):
        # As in netCDF, an array has its fill value in the steps that were not written.
        return np.full(array.shape[1:], array.fillvalue)[index[1:]]
    return array[index]
