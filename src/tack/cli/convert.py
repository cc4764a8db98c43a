"""`tack convert`: from a file, through filters, to another."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import click

import tack
from tack.cli import options
from tack.cli.filters import FilteringCommand, Step, apply_in_order
from tack.cli.messages import Progress, report_written
from tack.cli.ranks import world


@click.command(cls=FilteringCommand)
@click.argument("file")
@click.argument("out", type=options.dataset_path)
@options.step_option
@options.device_option
def convert(file: str, out: Path, steps: Sequence[Step], step: int, device: tack.Device) -> None:
    """Write the data in FILE to OUT, in the format that its suffix names.

    \b
    Examples:
      tack convert reactor.ex2 reactor.vtu --step -1
      tack convert head.vti skin.stl --contour density=500
    """
    from tack import io

    with tack.device(device), Progress(len(steps) + 2) as progress:
        progress.step(f"Reading {Path(file).name}")
        data = apply_in_order(io.read(file, step=step, comm=world()), steps, progress)
        progress.step(f"Writing {out.name}")
        io.write(out, data)
    report_written(out, data)
