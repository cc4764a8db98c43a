"""`tack convert`: from a file, through filters, to another."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

import tack
from tack.cli import options
from tack.cli.filters import Step, apply_in_order
from tack.cli.messages import Progress, report_written
from tack.cli.ordered import FilteringCommand
from tack.cli.series import (
    check_choice,
    in_step,
    open_series,
    read_step,
    span_option,
    sphere_option,
    time_option,
)
from tack.paths import user_path


@click.command(cls=FilteringCommand)
@click.argument("file")
@click.argument("out", type=options.dataset_path, required=False, metavar="OUT")
@click.option(
    "-o", "--output", type=options.dataset_path, metavar="OUT", help="Another way to give OUT."
)
@options.step_option
@time_option
@span_option
@sphere_option
@options.device_option
def convert(
    file: str,
    out: Path | None,
    output: Path | None,
    steps: Sequence[Step],
    step: int | None,
    time: float | None,
    span: slice | None,
    sphere: bool,
    device: tack.Device,
) -> None:
    """Write the data in FILE to OUT, in the format that its suffix names.

    Every time step is kept, in a .vtkhdf or a .pvd, unless --step or --time chooses. FILE may be a
    pattern in quotes, for a file of each step.

    \b
    Examples:
      tack convert reactor.ex2 reactor.vtu --step -1
      tack convert "out_*.vtu" run.vtkhdf
      tack convert head.vti skin.stl --contour density=500
      tack convert flow.vtu --slice z --calc "ke=0.5*rho*dot(U,U)" -o section.csv
    """
    from tack import io
    from tack.io.writing.savers import holds_steps

    if out and output:
        raise click.UsageError("give OUT once, either after FILE or with -o")
    if (out := out or output) is None:
        raise click.UsageError("Missing argument 'OUT'.")
    is_chosen = step is not None or time is not None
    check_choice(step, time, span=span)
    with tack.device(device):
        if span:
            series = open_series(file, span=span, sphere=sphere)
            return _convert_series(series, Path(file).name, out, steps)
        if (
            not is_chosen
            and holds_steps(out)
            and len(series := open_series(file, sphere=sphere)) > 1
        ):
            return _convert_series(series, Path(file).name, out, steps)
        with Progress(len(steps) + 2) as progress:
            progress.step(f"Reading {Path(file).name}")
            data, times = read_step(file, step, time, sphere)
            if len(times) > 1:
                _check_choice(file, out, is_chosen, len(times))
            data = apply_in_order(data, steps, progress)
            progress.step(f"Writing {out.name}")
            io.write(out, data)
    report_written(out, data)


def _convert_series(series: Any, name: str, out: Path, steps: Sequence[Step]) -> None:
    times = series.times
    numbers = {time: number for number, time in enumerate(times)}

    def filtered(data: Any) -> Any:
        time = data.metadata["time"]
        with in_step(times, numbers[time]):
            data = apply_in_order(data, steps, progress)
        progress.step(f"Writing {out.name} at time {time:g}")
        return data

    with Progress(len(series.own_steps) * (len(steps) + 1) + 1) as progress:
        progress.step(f"Reading {name}")
        series.map(filtered).save(out)
    span = f"from time {times[0]:g} to {times[-1]:g}"
    click.echo(f"Wrote {click.format_filename(out)}: {len(times):,} steps, {span}")


def _check_choice(file: str, out: Path, is_chosen: bool, count: int) -> None:
    """One step of a series is written only if the user chose it, and never over the rest."""
    has = f"{file} has {count:,} time steps"
    if not is_chosen:
        raise ValueError(
            f"{has}, and {out.suffix} holds one: write .pvd or .vtkhdf to keep them all, or choose "
            f"with --time or with --step, from 0 to {count - 1}"
        )
    if out.exists() and user_path(file).exists() and out.samefile(user_path(file)):
        raise ValueError(
            f"{has}, and writing one over it would destroy the rest: write another file, or leave "
            "out --step and --time"
        )
