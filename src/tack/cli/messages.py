"""What the commands say of their work: mistakes, warnings, progress and what they wrote."""

from __future__ import annotations

import io
import re
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any, Self

import click

from tack.cli.ranks import is_first, world
from tack.extras import MissingExtraError
from tack.runtime import progress, settings

_MISTAKES = (OSError, KeyError, ValueError, RuntimeError, MemoryError, MissingExtraError)
"""What the library raises for bad files, names, values and devices."""

_EXCERPT = re.compile(r"\n  .*\n +\^+\Z")
"""The end of an expression's error: a line of its text, and a line of carets."""


def run(command: Callable[[], object]) -> int:
    """Give a command's exit status. A mistake is one line, and so is each warning of a success."""
    debug = False
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.errors == "strict":
        # On Windows a pipe has an encoding of 256 characters, and names in files may have any.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        debug = settings.mode.debug
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("default", UserWarning)
            warnings.simplefilter("ignore", DeprecationWarning)  # A library's may be both.
            status, notes = _on_all_ranks(command, caught)
    except click.exceptions.NoArgsIsHelpError as error:
        if is_first():
            error.show()
        return error.exit_code
    except click.ClickException as error:
        _say("error", error.format_message() + _usage_after(error))
        return error.exit_code
    except click.Abort:
        return 130
    except _MISTAKES as error:
        if debug:
            raise
        _say("error", _describe(error))
        return 1
    for note in notes:
        _say("warning", note)
    return status if isinstance(status, int) else 0


def _on_all_ranks(command: Callable[[], object], caught: list[Any]) -> tuple[object, list[str]]:
    """A command's result and all ranks' warnings. Only one prints, and any error stops all."""
    if (comm := world()) is None:
        return command(), [*dict.fromkeys(str(warning.message) for warning in caught)]
    from tack.dataset.ranks import allgather, together

    with together(comm), redirect_stdout(sys.stdout if is_first() else io.StringIO()):
        result = command()
    return result, [*dict.fromkeys(allgather(comm, [str(warning.message) for warning in caught]))]


@contextmanager
def one_of_several(file: str, failed: list[str]) -> Iterator[None]:
    """Work on a file whose name its warnings get. A mistake adds it to `failed`, and no more."""
    from tack.dataset.ranks import together

    try:
        with warnings.catch_warnings(record=True) as caught, together(world()):
            yield
    except _MISTAKES as error:
        if settings.mode.debug:
            raise
        message = _describe(error)
        _say("error", message if Path(file).name in message else f"{file}: {message}")
        failed.append(file)
    else:
        for warning in caught:
            warnings.warn(f"{click.format_filename(file)}: {warning.message}", stacklevel=1)


def report_written(path: Path, *datasets: Any, origin: str = "") -> None:
    points = sum(data.num_points for data in datasets)
    size = f"{points:,} points and {sum(data.num_cells for data in datasets):,} cells"
    click.echo(f"Wrote {click.format_filename(path)}: {size}{origin}")


def _usage_after(error: click.ClickException) -> str:
    """How the command is used, unless the mistake is in one option's value."""
    is_in_value = type(error) is click.BadParameter
    if is_in_value or not isinstance(error, click.UsageError) or not (context := error.ctx):
        return ""
    pieces = " ".join(context.command.collect_usage_pieces(context))
    return f" (usage: {context.command_path} {pieces})"


def _describe(error: Exception) -> str:
    """An error's message, without the quotes and numbers that Python adds to some."""
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return str(error.args[0] if isinstance(error, KeyError) else error) or type(error).__name__


def _say(kind: str, message: str) -> None:
    if is_first():
        end = found.start() if (found := _EXCERPT.search(message)) else len(message)
        click.echo(f"tack: {kind}: {' '.join(message[:end].splitlines())}{message[end:]}", err=True)


class Progress:
    """A line with the current step and the time so far, on a terminal, once work has taken a while.

    A step is one long call, so a thread keeps the line up to date.
    """

    PATIENCE = 0.7
    """Seconds before the line appears."""

    def __init__(self, steps: int) -> None:
        self._steps, self._started, self._doing = steps, 0, "Starting"
        self._over = threading.Event()
        self._thread = threading.Thread(target=self._show)

    def __enter__(self) -> Self:
        if sys.stderr and sys.stderr.isatty() and is_first():
            progress.is_muted = True
            self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._over.set()
        progress.is_muted = False
        if self._thread.is_alive():
            self._thread.join()

    def restart(self) -> None:
        self._started = 0

    def step(self, doing: str) -> None:
        self._started, self._doing = self._started + 1, doing

    def _show(self) -> None:
        if self._over.wait(self.PATIENCE):
            return
        from tqdm import tqdm

        with tqdm(desc=self._text(), bar_format="{desc} [{elapsed}]", leave=False) as line:
            while not self._over.wait(0.1):
                line.set_description_str(self._text())

    def _text(self) -> str:
        step = f"{self._doing} (step {self._started} of {self._steps})"
        return ", ".join(filter(None, (step, progress.status())))
