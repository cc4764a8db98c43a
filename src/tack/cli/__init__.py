"""The `tack` command. Each subcommand imports the layers that it needs only when it runs."""

from __future__ import annotations

import gc
from collections.abc import Sequence

import click

from tack.cli.convert import convert
from tack.cli.demo import demo
from tack.cli.info import info
from tack.cli.integrals import force, integrate
from tack.cli.messages import run
from tack.cli.probe import probe
from tack.cli.ranks import is_first
from tack.cli.render import render
from tack.cli.system import cache, devices
from tack.cli.view import view


@click.group(
    commands=[cache, convert, demo, devices, force, info, integrate, probe, render, view],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="tack-compute")
@click.pass_context
def _tack(context: click.Context) -> None:
    """Inspect, convert, measure and draw scientific data, with compiled kernels and no display."""
    # The commands that read no file have nothing to share among ranks.
    if not is_first() and context.invoked_subcommand in ("cache", "demo", "devices"):
        context.exit()


def execute(arguments: Sequence[str] | None = None) -> int:
    """Run a command, by default this process's, and give its exit status."""
    return run(lambda: _tack.main(arguments, prog_name="tack", standalone_mode=False))


def main() -> int:
    """The entry point of the `tack` program."""
    # Most objects here come from imports and live to the end. Searching them for cycles, during
    # the run and again at exit, would take a sixth of a short command's time.
    gc.set_threshold(1_000_000)
    status = execute()
    gc.freeze()
    return status
