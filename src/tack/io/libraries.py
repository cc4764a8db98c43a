"""Taking turns in the libraries that are not safe for threads.

VTK has one log for the whole process, and neither its HDF5 nor netCDF has a lock. The program may
call those itself at any moment, so the thread that reads ahead never does. It may use h5py, which
locks its own calls. All three may be built on one copy of HDF5, so Tack's own calls share a lock.
"""

from __future__ import annotations

import functools
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from tack.extras import require
from tack.io.forks import postponing_forks, wait_before_earlier_hooks

_LOCK = threading.RLock()

is_reading_ahead = ContextVar("is_reading_ahead", default=False)


class NotAheadError(Exception):
    """The rest of a step must be read by the thread that asks for it."""


@contextmanager
def unshared_library() -> Iterator[None]:
    """A block that may call VTK's readers and writers, or netCDF."""
    if is_reading_ahead.get():
        raise NotAheadError
    with postponing_forks(), _LOCK:
        yield


@contextmanager
def opened_hdf5(path: Path) -> Iterator[Any]:
    """An HDF5 file, with no lock on it that would stop its writer, nor heed of the writer's."""
    h5py = _h5py()
    # HDF5 refuses to open a file with and without locks at once. So until this one is closed, the
    # program's other threads are kept out of h5py.
    with postponing_forks(), _LOCK, h5py._objects.phil:
        try:
            # Each chunk is read once, so a cache of them would only add a copy.
            file = h5py.File(path, "r", locking=False, rdcc_nbytes=0)
        except OSError as error:
            if "locking" not in str(error):
                raise
            file = h5py.File(path, "r")  # This process has it open already.
        with file:
            yield file


@functools.cache
def _h5py() -> Any:
    module = require("h5py", "vis")
    wait_before_earlier_hooks()
    return module
