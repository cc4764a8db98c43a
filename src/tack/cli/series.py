"""Files of several time steps, of which a command reads one or all."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import click

from tack.cli.ranks import world


def read_step(file: str, step: int | None) -> tuple[Any, list[float]]:
    """A step of a file, by default the first, and the times of all its steps."""
    from tack import io

    data = io.read(file, step=step or 0, comm=world())
    # Listing the times may read the file again.
    return data, io.times(file) if "time" in data.metadata else []


def chosen_times(file: str, step: int | None, all_steps: bool) -> list[float]:
    """The times that --all-steps goes through, which are none without it."""
    from tack import io

    if all_steps and step is not None:
        raise click.UsageError("--step and --all-steps exclude each other")
    times = io.times(file) if all_steps else []
    if all_steps and not times:
        raise ValueError(f"{file} has no time steps: leave out --all-steps")
    return times


@contextmanager
def in_step(times: Sequence[float], step: int | None) -> Iterator[None]:
    """Say in which step a name is unknown, since steps need not all have the same fields."""
    try:
        yield
    except KeyError as error:
        cause, newline, excerpt = str(error.args[0]).partition("\n")
        where = which_step(times, step).replace(", from", ", in")
        where = f" ({where[2:]})" if where and cause.endswith("?") else where
        raise KeyError(f"{cause}{where}{newline}{excerpt}") from None


def which_step(times: Sequence[float], step: int | None) -> str:
    """What a report adds about a step, which is nothing if the file has no other."""
    if (count := len(times)) < 2:
        return ""
    number = (step or 0) % count
    return f", from step {number} of {count} (0 to {count - 1}), at time {times[number]:g}"
