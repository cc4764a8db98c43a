"""What the commands that give a table share: their options, their time steps and their CSV."""

from __future__ import annotations

import csv
import functools
import io
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import click

import tack
from tack.cli import options
from tack.cli.filters import Step, apply_in_order
from tack.cli.messages import Progress
from tack.cli.ranks import is_first
from tack.cli.series import (
    check_choice,
    in_step,
    open_series,
    read_step,
    span_option,
    sphere_option,
    time_option,
    time_shown,
    which_step,
)
from tack.notices import warn

Row = dict[str, Any]
"""Text, numbers and dates, by their columns' names."""

RowsOf = Callable[[Any], Iterable[Row]]

_OPTIONS = (
    click.option(
        "-o",
        "--output",
        type=options.table_path,
        metavar="OUT.csv",
        help="The file to write. By default the table goes to standard output.",
    ),
    options.step_option,
    time_option,
    click.option("--all-steps", is_flag=True, help="Give rows for every time step."),
    span_option,
    sphere_option,
    options.device_option,
)


def table_options(command: Callable[..., Any]) -> Callable[..., Any]:
    return functools.reduce(lambda inner, option: option(inner), reversed(_OPTIONS), command)


def tabulate(
    rows_of: RowsOf,
    *,
    file: str,
    steps: Sequence[Step],
    output: Path | None,
    step: int | None,
    time: float | None,
    all_steps: bool,
    span: slice | None,
    sphere: bool,
    device: tack.Device,
) -> None:
    """Read and filter each chosen time step, and write the rows that `rows_of` gives for it."""
    check_choice(step, time, all_steps, span)
    all_steps = all_steps or span is not None
    with tack.device(device):
        if all_steps:
            series = open_series(file, "--all-steps", span, sphere)
            rows = _history(rows_of, series, steps, Path(file).name)
            origin = f", from {len(series):,} steps"
        else:
            with Progress(len(steps) + 2) as progress:
                progress.step(f"Reading {Path(file).name}")
                data, times = read_step(file, step, time, sphere)
                with in_step(times, step, time := time_shown(data, time)):
                    rows = _measured(rows_of, data, steps, progress)
            origin = which_step(times, step, time)
    if output is None:
        _write(sys.stdout, rows, escapes=True)
        if origin and step is None and time is None and not all_steps:
            warn(f"the table is{origin[1:]}: choose with --step, --time or --all-steps")
    elif is_first():
        _save(output, rows)
        count = f"{len(rows):,} row{'s' * (len(rows) != 1)}"
        click.echo(f"Wrote {click.format_filename(output)}: {count}{origin}")


def _history(rows_of: RowsOf, series: Any, steps: Sequence[Step], name: str) -> list[Row]:
    """The rows of all time steps. Ranks share the time steps, unless those are in pieces."""
    from tack.dataset.ranks import allgather
    from tack.dataset.series.calendar import dates_of, time_heading

    own, times, rows = series.own_steps, series.times, list[Row]()
    numbers, datasets = {time: number for number, time in enumerate(times)}, iter(own)
    with Progress(len(own) * (len(steps) + 2)) as progress:
        for time in own.times:
            progress.step(f"Reading {name} at time {time:g}")
            with in_step(times, numbers[time]):
                measured = _measured(rows_of, data := next(datasets), steps, progress)
            when: Row = {time_heading(data): time}
            if dates := dates_of([time], data.metadata):
                when["date"] = dates[0]
            rows += [joined(when, row) for row in measured]
            del data
    return allgather(series.comm, rows)


def _measured(rows_of: RowsOf, data: Any, steps: Sequence[Step], progress: Progress) -> list[Row]:
    data = apply_in_order(data, steps, progress)
    progress.step("Measuring")
    return [*rows_of(data)]


def joined(made_up: Row, row: Row) -> Row:
    """Both rows' columns. As in every table, a name that is made up gives way to a field's own."""
    start = {}
    for name, value in made_up.items():
        while name in row:
            name += "_"
        start[name] = value
    return start | row


def _save(path: Path, rows: list[Row]) -> None:
    from tack.io.writing.staging import staged

    _write(table := io.StringIO(), rows, escapes=False)
    text = table.getvalue()
    with staged(path) as draft:
        # Excel reads a file as UTF-8 only if it has a byte order mark.
        draft.write_text(text, "ascii" if text.isascii() else "utf-8-sig", "backslashreplace")


def _write(stream: Any, rows: list[Row], *, escapes: bool) -> None:
    """NaN is an empty cell. With `escapes`, a name's control characters cannot drive a terminal."""
    from tack.io.writing.table import as_text

    def cell(value: Any) -> str:
        if isinstance(value, str):
            return as_text(repr(value)[1:-1] if escapes and not value.isprintable() else value)
        if hasattr(value, "strftime"):
            return str(value)
        return "" if value is None or value != value else str(value + 0)

    names = [*dict.fromkeys(name for row in rows for name in row)]
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(map(cell, names))
    writer.writerows([cell(row.get(name)) for name in names] for row in rows)
