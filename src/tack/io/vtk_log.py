"""Hearing what VTK's readers have to say. They raise nothing: they log, and carry on."""

from __future__ import annotations

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tack.extras import require
from tack.interop.vtk import text_of
from tack.io.errors import BadFileError
from tack.notices import warn

_LOCK = threading.RLock()
"""VTK has one log for the whole process."""

_PREAMBLE = re.compile(
    r"^(?:ERROR|(?:Generic )?Warning): In .*, line \d+\n(?:\w+ \(\w+\): )?", re.M
)
_FILE_NAME = re.compile(r"\s+for file: .*")

_HARMLESS = ("Reading file version", "Not all meta data", "Error reading InformationKey")
_WORTH_A_WARNING = ("No spacing read", "No origin read", "Another ")
"""What VTK says of files that are whole. Anything else that it logs is a fault."""


@contextmanager
def raising_logged_errors() -> Iterator[None]:
    """Keep VTK quiet in a block, and afterwards raise the first fault that it logged there."""
    core = require("vtkmodules.vtkCommonCore", "vis")
    window = core.vtkStringOutputWindow()
    with _LOCK, _logging_to(window, core):
        yield
    for entry in _PREAMBLE.split(text_of(window.GetOutput())):
        message = _FILE_NAME.sub("", " ".join(entry.split()))
        if message.startswith(_WORTH_A_WARNING):
            warn(f"VTK says: {message}")
        elif message and not message.startswith(_HARMLESS):
            raise BadFileError(f"VTK says: {message.partition(' for request: ')[0]}")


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
