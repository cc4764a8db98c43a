"""Hearing what VTK's readers have to say. They raise nothing: they log, and carry on."""

from __future__ import annotations

import ctypes
import locale
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tack.extras import require
from tack.interop.vtk.arrays import text_of, vtk_module
from tack.io.errors import BadFileError
from tack.io.libraries import unshared_library
from tack.notices import warn

_PREAMBLE = re.compile(
    r"^(ERROR|Warning|Generic Warning): In .*, line \d+\n(?:\w+ \(\w+\): )?", re.M
)
_AFTERTHOUGHT = re.compile(r" for (?:file|request): .*")

_HARMLESS = (
    "Reading file version",
    "Error reading InformationKey",
    "An array named",  # Floats are marked as ids, and VTK reads them as an ordinary array.
    "Only vtkDataObjectTree are supported",  # EnSight's reader has no mesh to keep yet.
    # On Windows, its first look at a legacy grid stops at binary metadata. Tack makes its own.
    "Not all meta data",
    "Could not read dimensions or extents",
)
"""What VTK says of files that are whole."""

_MISSING_DATA = re.compile(
    r"error|fail|missing|premature|unexpected|mismatch|invalid|unsupported|\bEOF\b"
    r"|can ?not|can't|could ?n[o']t|unable|no (?:points|data|. coord)"
    r"|boundaryField not found",
    re.I,
)
"""How VTK's warnings say that part of a file was not read."""


@contextmanager
def raising_logged_errors() -> Iterator[None]:
    """Keep VTK quiet in a block, and afterwards raise the first fault that it logged there."""
    core = require("vtkmodules.vtkCommonCore", "vis")
    window = core.vtkStringOutputWindow()
    with unshared_library(), _logging_to(window, core), _decimal_points():
        yield
    _, *entries = _PREAMBLE.split(text_of(window.GetOutput()))
    for level, entry in zip(entries[::2], entries[1::2], strict=True):
        message = _AFTERTHOUGHT.sub("", " ".join(entry.split()))
        if message.startswith(_HARMLESS):
            continue
        if level == "ERROR" or _MISSING_DATA.search(message):
            raise BadFileError(f"VTK says: {message}")
        warn(f"VTK says: {message}")


def silence_hdf5() -> None:
    """Stop VTK's own copy of HDF5 printing its stack at each fault, which VTK logs anyway.

    This lasts, since after a failed write HDF5 would complain again as the process ends.
    """
    library = ctypes.CDLL(vtk_module("IOHDF").__file__)
    if set_printer := getattr(library, "vtkhdf5_H5Eset_auto2", None):
        set_printer(ctypes.c_int64(0), None, None)


@contextmanager
def _logging_to(window: Any, core: Any) -> Iterator[None]:
    """Send messages to a window instead of standard error, then restore the program's settings."""
    outer_window = core.vtkOutputWindow.GetInstance()
    outer_display = core.vtkObject.GetGlobalWarningDisplay()
    outer_verbosity = core.vtkLogger.GetCurrentVerbosityCutoff()
    try:
        core.vtkOutputWindow.SetInstance(window)
        core.vtkObject.SetGlobalWarningDisplay(1)
        core.vtkLogger.SetStderrVerbosity(core.vtkLogger.VERBOSITY_OFF)
        yield
    finally:
        core.vtkLogger.SetStderrVerbosity(outer_verbosity)
        core.vtkObject.SetGlobalWarningDisplay(outer_display)
        core.vtkOutputWindow.SetInstance(outer_window)


@contextmanager
def _decimal_points() -> Iterator[None]:
    """Some readers parse numbers in the program's locale, where 1.5 may be 1."""
    if locale.localeconv()["decimal_point"] == ".":
        yield
        return
    outer = locale.setlocale(locale.LC_NUMERIC)
    locale.setlocale(locale.LC_NUMERIC, "C")
    try:
        yield
    finally:
        locale.setlocale(locale.LC_NUMERIC, outer)
