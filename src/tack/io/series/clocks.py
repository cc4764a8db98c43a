"""Putting on one clock the files whose times count from different dates."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tack.io.errors import BadFileError

if TYPE_CHECKING:
    from tack.interop.xarray.times import Clock

_SAME_CALENDARS = {
    "": "standard",
    "gregorian": "standard",
    "365_day": "noleap",
    "366_day": "all_leap",
}


class Clocks:
    """The first file with times decides the units and the calendar."""

    def __init__(self) -> None:
        self._first: Clock | None = None

    def times_of(self, clock: Clock | None) -> tuple[list[float], str]:
        """The next file's times, and their units."""
        if clock is None:
            return [], ""
        first = self._first = self._first or clock
        ours, theirs = (_SAME_CALENDARS.get(x.calendar, x.calendar) for x in (clock, first))
        # These two calendars differ only before 1582.
        if ours != theirs and {ours, theirs} != {"standard", "proleptic_gregorian"}:
            raise BadFileError(f"its calendar is {ours}, and that of the first file is {theirs}")
        try:
            clock = clock.in_units(first.units)
        except (OverflowError, ValueError):
            raise BadFileError(
                f"its times are in {clock.units!r}, which do not convert to the first file's "
                f"{first.units!r}"
            ) from None
        return clock.times, first.units
