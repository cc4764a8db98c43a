"""Leaving out the last steps of a list, if a running simulation has not yet written their files."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from pathlib import Path

from tack.io.checks.xml import kind_of
from tack.io.content import mapped
from tack.io.errors import BadFileError
from tack.notices import warn

_XML = {".vti", ".vtr", ".vts", ".vtu", ".vtp"}


def finished(
    path: Path, times: list[float], files_of: Callable[[int], Iterable[Path]]
) -> list[float]:
    """The times up to the last step whose files are all there, and whole as far as is seen at once.

    If there is no such step, all times stay, so that reading one names its fault.
    """
    for count in range(len(times), 0, -1):
        try:
            for file in files_of(count - 1):
                file.stat()
                if file.suffix.lower() in _XML:
                    with mapped(file) as content:
                        kind_of(content)
        except (BadFileError, FileNotFoundError):
            continue
        return up_to(path, times, count)
    return times


def up_to(path: Path, times: list[float], count: int) -> list[float]:
    if count < len(times):
        warn(
            f"{path} lists {len(times):,} steps, but those after the time {times[count - 1]:g} "
            "are missing or not finished, and are left out"
        )
    return times[:count]
