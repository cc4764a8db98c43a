"""Opens a view where the program runs: in its notebook, or else in a browser."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping
from typing import Any

import tack.dataset as td
from tack.dataset.ranks import rank_and_size, together
from tack.extras import require
from tack.live.functions import Function
from tack.live.inbox import Inbox
from tack.live.server import Server
from tack.live.session import Session, Setup
from tack.live.subjects import Fixed, OverTime, Subject
from tack.live.view import LiveView
from tack.live.widget import Widget, notebook
from tack.rendering.camera import check_camera
from tack.rendering.options import count


def show(shown: Any, **options: Any) -> LiveView:
    """As `tack.rendering.show`."""
    kind = OverTime if isinstance(shown, td.Series) else Fixed
    return _open(lambda looks: kind(shown, looks), **options)


def interact(
    function: Callable[..., Any], options: Mapping[str, Any], controls: Mapping[str, Any]
) -> LiveView:
    """As `tack.rendering.interact`."""
    return _open(lambda looks: Function(function, looks, controls), **options)


def _open(
    subject: Callable[[Mapping[str, Any]], Subject],
    /,
    *,
    size: tuple[int, int] | None = None,
    camera: Any = None,
    shadows: bool = False,
    block: bool | None = None,
    browser: bool = True,
    port: int = 0,
    **looks: Any,
) -> LiveView:
    require("aiohttp", "view")
    check_camera(camera)
    port = count("port", port, 0, 65535)
    session, inbox = Session(subject(looks), Setup(size, camera, shadows)), Inbox()
    rank, ranks = rank_and_size(session.comm)
    if notebook() and ranks == 1:
        widget = Widget(inbox, session.still())
        view = LiveView(session, inbox, widget, looks)
        view.in_notebook(widget.display)
        widget.catch_up = view.catch_up
        return view
    with together(session.comm):
        server = None if rank else Server(inbox, port)
    view = LiveView(session, inbox, server, looks)
    if server:
        print(server.url, flush=True)
        server.on_deserted = view.end_when_waited_for
        if browser:
            server.open_browser()
    is_at_a_prompt = hasattr(sys, "ps1") or bool(sys.flags.interactive)
    if block or (block is None and (ranks > 1 or not is_at_a_prompt)):
        view.wait()
    return view
