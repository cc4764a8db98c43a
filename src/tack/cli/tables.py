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
from tack.cli.ranks import is_first, world
from tack.cli.series import chosen_times, in_step, read_step, which_step
from tack.notices import warn

Row = dict[str, Any]
"""Text and numbers, by their columns' names."""

_OPTIONS = (
    click.option(
        "-o",
        "--output",
        type=options.table_path,
        metavar="OUT.csv",
        help="The file to write. By default the table goes to standard output.",
    ),
    options.step_option,
    click.option("--all-steps", is_flag=True, help="Give rows for every time step."),
    options.device_option,
)


def table_options(command: Callable[..., Any]) -> Callable[..., Any]:
    return functools.reduce(lambda inner, option: option(inner), reversed(_OPTIONS), command)


def tabulate(
    rows_of: Callable[[Any], Iterable[Row]],
    *,
    file: str,
    steps: Sequence[Step],
    output: Path | None,
    step: int | None,
    all_steps: bool,
    device: tack.Device,
) -> None:
    """Read and filter each chosen time step, and write the rows that `rows_of` gives for it."""
    from tack.io import read

    times = chosen_times(file, step, all_steps)
    numbers, rows = range(len(times)) if all_steps else [step], list[Row]()
    with tack.device(device), Progress(len(numbers) * (len(steps) + 2)) as progress:
        for number in numbers:
            progress.step(f"Reading {Path(file).name}")
            if all_steps:
                data = read(file, step=number or 0, comm=world())
            else:
                data, times = read_step(file, step)
            with in_step(times, number):
                data = apply_in_order(data, steps, progress)
                progress.step("Measuring")
                start = {"time": times[number or 0]} if all_steps else {}
                rows += [joined(start, row) for row in rows_of(data)]
    origin = f", from {len(times):,} steps" if all_steps else which_step(times, step)
    if output is None:
        _write(sys.stdout, rows, escapes=True)
        if origin and step is None and not all_steps:
            warn(f"the table is{origin[1:]}: choose with --step or --all-steps")
    elif is_first():
        _save(output, rows)
        count = f"{len(rows):,} row{'s' * (len(rows) != 1)}"
        click.echo(f"Wrote {click.format_filename(output)}: {count}{origin}")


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
        return "" if value is None or value != value else str(value + 0)

    names = [*dict.fromkeys(name for row in rows for name in row)]
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(map(cell, names))
    writer.writerows([cell(row.get(name)) for name in names] for row in rows)
