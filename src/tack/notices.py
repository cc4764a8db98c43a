"""Warnings about what was left out of a dataset, or changed in it."""

import inspect
import warnings


def warn(message: str) -> None:
    """Warn at the line where the user's program called into Tack."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith(("tack.", "contextlib")):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)
