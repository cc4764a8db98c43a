"""Files of several time steps, of which a command reads one or all."""

from __future__ import annotations

import bisect
import glob
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import click

from tack.cli import options
from tack.cli.ranks import is_first, world
from tack.paths import user_path

time_option = click.option(
    "--time",
    type=options.number,
    metavar="T",
    help="A time at which to interpolate between the two steps around it.",
)


sphere_option = click.option(
    "--sphere",
    is_flag=True,
    help="Put a netCDF or zarr file's longitudes and latitudes on a globe.",
)


def _as_slice(context: click.Context, parameter: click.Parameter, text: str | None) -> slice | None:
    if text is None:
        return None
    if not (match := re.fullmatch(r"(-?\d+)?:(-?\d+)?(?::([1-9]\d*))?", text)):
        raise click.BadParameter(f"{text!r} is no range such as 1: or 10:50:2")
    return slice(*(None if number is None else int(number) for number in match.groups()))


span_option = click.option(
    "--steps",
    "span",
    callback=_as_slice,
    metavar="START:STOP[:STRIDE]",
    help="Go through these time steps, as a slice in Python does. 1: leaves out the first.",
)


def check_choice(
    step: int | None, time: float | None, all_steps: bool = False, span: slice | None = None
) -> None:
    given = {"--step": step, "--time": time, "--all-steps": all_steps or None, "--steps": span}
    if len(names := [name for name in given if given[name] is not None]) > 1:
        raise click.UsageError(f"{names[0]} and {names[1]} exclude each other")


def open_series(
    file: str, option: str = "", span: slice | None = None, sphere: bool = False
) -> Any:
    """The series of a file or a pattern. For an `option` that needs steps, it must have times."""
    from tack import io

    series, option = io.open(file, comm=world(), sphere=sphere), "--steps" if span else option
    if option and len(series) == 1 and not _is_pattern(file) and not io.times(file):
        raise ValueError(f"{file} has no time steps: leave out {option}")
    if span and not len(series[span]):
        raise ValueError(f"--steps chooses none of the steps, which are 0 to {len(series) - 1}")
    return series[span] if span else series


def read_step(
    file: str, step: int | None, time: float | None = None, sphere: bool = False
) -> tuple[Any, list[float]]:
    """The data at a step or a time, by default the first step, and the times of all steps.

    Under `mpiexec` it is in pieces on all ranks, as `tack.io.read` gives it.
    """
    from tack import io

    check_choice(step, time)
    if time is not None:
        series = open_series(file, "--time", sphere=sphere)
        time = series.within("--time", time)
        return on_all_ranks(series, lambda: series.at(time)), series.times
    if _is_pattern(file):
        series = open_series(file, sphere=sphere)
        if not -len(series) <= (step or 0) < len(series):
            raise ValueError(f"there is no step {step}: the steps are 0 to {len(series) - 1}")
        return on_all_ranks(series, lambda: series[step or 0]), series.times
    data = io.read(file, step=step or 0, comm=world(), sphere=sphere)
    # Listing the times may read the file again.
    return data, io.times(file) if "time" in data.metadata else []


def on_all_ranks(series: Any, load: Callable[[], Any]) -> Any:
    """A step of a series as pieces of all ranks. If it is one mesh, the first rank loads it."""
    from tack.dataset import PartitionedDataSet
    from tack.dataset.pieces.ghosts import as_pieces

    if series.comm is None:
        return load()
    own = [as_pieces(load())] if is_first() else []
    whole = PartitionedDataSet([piece for each in own for piece in each], series.comm)
    whole.name, whole.metadata = whole.allgather([(each.name, each.metadata) for each in own])[0]
    return whole


def _is_pattern(file: str) -> bool:
    return glob.has_magic(file) and not user_path(file).exists()


@contextmanager
def in_step(times: Sequence[float], step: int | None, time: float | None = None) -> Iterator[None]:
    """Say in which step a name is unknown, since steps need not all have the same fields."""
    try:
        yield
    except KeyError as error:
        cause, newline, excerpt = str(error.args[0]).partition("\n")
        where = which_step(times, step, time).replace(", from", ", in")
        where = f" ({where[2:]})" if where and cause.endswith("?") else where
        raise KeyError(f"{cause}{where}{newline}{excerpt}") from None


def which_step(times: Sequence[float], step: int | None, time: float | None = None) -> str:
    """What a report adds about a step or a time, which is nothing if the file has no other."""
    if (count := len(times)) < 2:
        return ""
    if time is not None and time not in times:
        return f", from {between_steps(times, time)}, at time {time:g}"
    number = (step or 0) % count if time is None else times.index(time)
    return f", from step {number} of {count} (0 to {count - 1}), at time {times[number]:g}"


def between_steps(times: Sequence[float], time: float) -> str:
    after = bisect.bisect(times, time)
    return f"steps {after - 1} and {after}"


def time_shown(data: Any, time: float | None) -> float | None:
    """The time that --time gave, which is a step's own if it missed that only by rounding."""
    return None if time is None else float(data.metadata["time"])
