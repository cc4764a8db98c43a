"""`tack view`: `tack render`'s picture as a live view in the browser."""

from __future__ import annotations

import copy
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

import tack
from tack.cli.appearance import Appearance
from tack.cli.ordered import LayeredCommand
from tack.cli.ranks import is_first, world
from tack.cli.render import check_one_camera, layers_of, render
from tack.cli.series import check_choice

_IN_A_VIEW = {
    "output": "The name to offer for the saved picture, which is a PNG.",
    "size": "The picture's size in pixels. By default it fills the window.",
    "orbit": "Turn the camera until it is touched, once in so many frames.",
    "all_steps": "Start by playing the file's time steps.",
    "span": "Play only these time steps, as a slice in Python does.",
    "fps": "The most frames in a second while playing or turning.",
}
"""The help of `tack render`'s options that mean something else here."""


def _options_of_render() -> list[click.Parameter]:
    """All but the filters, which the command's class adds."""
    filters = {each.name for each in LayeredCommand("").params}
    found: list[Any] = [copy.copy(each) for each in render.params if each.name not in filters]
    for each in found:
        if each.name in _IN_A_VIEW:
            each.help, each.required = _IN_A_VIEW[each.name], False
        if each.name == "size":
            each.default, each.show_default = None, False
    return found


@click.command(cls=LayeredCommand, params=_options_of_render())
@click.option("--no-browser", is_flag=True, help="Only print the address.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=0,
    metavar="N",
    help="The port on this machine's loopback. By default, any that is free.",
)
def view(
    file: str,
    output: Path | None,
    layers: Sequence[dict[str, Any]],
    size: tuple[int, int] | None,
    view: tuple[float, float] | None,
    camera: tuple[Any, ...] | None,
    parallel: bool,
    shadows: bool,
    orbit: int | None,
    all_steps: bool,
    fps: float,
    step: int | None,
    time: float | None,
    span: slice | None,
    sphere: bool,
    device: tack.Device,
    no_browser: bool,
    port: int,
    **appearance_values: Any,
) -> None:
    """Look around the data in FILE, in a browser, until Ctrl-C. It takes render's options.

    It first prints the page's address. From another machine, forward that port with ssh -L.

    \b
    Examples:
      tack view flow.vtu --slice z --color p
      tack view head.vti --contour density=500 --no-browser --port 8000
    """
    from tack.cli.viewed import ViewedFile
    from tack.dataset.ranks import together
    from tack.live import LiveView
    from tack.live.inbox import Inbox
    from tack.live.server import Server
    from tack.live.session import Session, Setup
    from tack.rendering import Camera

    check_choice(step, time, all_steps, span)
    check_one_camera(camera, view, None)
    appearance, stack = Appearance(**appearance_values), layers_of(layers)
    name = (output or Path(Path(file).name or "view")).with_suffix(".png").name
    page = {"play": all_steps or bool(span), "fps": fps, "orbit": orbit, "filename": name}
    placed = Camera(*camera, parallel=parallel) if camera else None
    setup, inbox = Setup(size, placed, shadows, view, parallel, page), Inbox()
    with together(world()):
        server = Server(inbox, port) if is_first() else None
    with tack.device(device):
        try:
            if server:
                click.echo(server.url)
            viewed = ViewedFile(file, stack, appearance, step, time, span, device, sphere)
            session = Session(viewed, setup)
        except BaseException:
            if server:
                server.close()
            raise
        if server and sys.stderr.isatty():
            click.echo("Press Ctrl-C to end the view.", err=True)
        if server and not no_browser:
            server.open_browser()
        LiveView(session, inbox, server, {}).wait()
