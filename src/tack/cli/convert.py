"""`tack convert`: from a file, through filters, to another."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import click

import tack
from tack.cli import options
from tack.cli.filters import Step, apply_in_order
from tack.cli.messages import Progress, report_written
from tack.cli.ordered import FilteringCommand
from tack.cli.series import read_step
from tack.paths import user_path


@click.command(cls=FilteringCommand)
@click.argument("file")
@click.argument("out", type=options.dataset_path, required=False, metavar="OUT")
@click.option(
    "-o", "--output", type=options.dataset_path, metavar="OUT", help="Another way to give OUT."
)
@options.step_option
@options.device_option
def convert(
    file: str,
    out: Path | None,
    output: Path | None,
    steps: Sequence[Step],
    step: int | None,
    device: tack.Device,
) -> None:
    """Write the data in FILE to OUT, in the format that its suffix names.

    OUT holds one time step, so a FILE that has several needs --step.

    \b
    Examples:
      tack convert reactor.ex2 reactor.vtu --step -1
      tack convert head.vti skin.stl --contour density=500
      tack convert flow.vtu --slice z --calc "ke=0.5*rho*dot(U,U)" -o section.csv
    """
    from tack import io

    if out and output:
        raise click.UsageError("give OUT once, either after FILE or with -o")
    if (out := out or output) is None:
        raise click.UsageError("Missing argument 'OUT'.")
    with tack.device(device), Progress(len(steps) + 2) as progress:
        progress.step(f"Reading {Path(file).name}")
        data, times = read_step(file, step)
        if len(times) > 1:
            _check_choice(file, out, step, len(times))
        data = apply_in_order(data, steps, progress)
        progress.step(f"Writing {out.name}")
        io.write(out, data)
    report_written(out, data)


def _check_choice(file: str, out: Path, step: int | None, count: int) -> None:
    """Only one step of a series can be written, so the user must choose it, and keep the rest."""
    has = f"{file} has {count:,} time steps, and convert writes only one"
    choose = f"choose it with --step, from 0 to {count - 1}"
    if out.exists() and out.samefile(user_path(file)):
        raise ValueError(f"{has}, which would destroy the rest: {choose}, and write another file")
    if step is None:
        raise ValueError(f"{has}: {choose}")
