"""The page as a notebook's widget, with a still picture beside it for when the kernel is gone."""

from __future__ import annotations

import base64
import json
import secrets
import sys
import threading
from collections.abc import Callable
from functools import cache
from typing import Any

from tack.extras import require
from tack.live.assets import script, text_of
from tack.live.inbox import Inbox
from tack.live.session import Reply

_STILL_DELAY = 0.4
"""The still picture is replaced at most once in so many seconds."""


def notebook() -> Any:
    """IPython's shell, if this process is a notebook's kernel."""
    shell = "IPython" in sys.modules and sys.modules["IPython"].get_ipython()
    return shell if hasattr(shell, "kernel") else None


@cache
def _widget_class() -> Any:
    files = {"_esm": script("notebook.js"), "_css": text_of("view.css")}
    return type("TackView", (require("anywidget", "view").AnyWidget,), files)


class Widget:
    """It shows itself when it is made.

    A saved notebook has no live widgets, so the last frame is also an ordinary output, which the
    page hides for as long as it is alive.

    Attributes:
        catch_up: Draws any update that is still waiting. It is called when a cell ends.
    """

    url, is_watched = None, True

    def __init__(self, inbox: Inbox, first: Reply) -> None:
        self._display, self._shell = require("IPython.display", "view").display, notebook()
        self._name, self._lock = f"tack-still-{secrets.token_hex(8)}", threading.Lock()
        self._frame = first.frame
        self._timer: threading.Timer | None = None
        self.catch_up: Callable[[], object] = lambda: None
        self._widget = _widget_class()()
        self._widget.on_msg(lambda _, packet, buffers: inbox.put_packet(packet))
        self._is_in_this_cell = False
        self.display()
        self._still = self._display(self._bundle(), raw=True, display_id=True)
        self._shell.events.register("post_run_cell", self._after_cell)

    def display(self) -> None:
        """Show the widget, unless this cell has done so."""
        if not self._is_in_this_cell:
            self._is_in_this_cell = True
            model = {"version_major": 2, "version_minor": 0, "model_id": self._widget.model_id}
            text = "Run this cell for a live view."
            self._display(
                {"application/vnd.jupyter.widget-view+json": model, "text/plain": text}, raw=True
            )

    def send(self, reply: Reply) -> None:
        self._widget.send(json.dumps(reply.state | {"still": self._name}), [reply.frame])
        if reply.state.get("format") == "png":
            with self._lock:
                self._frame = reply.frame
                if self._timer is None:
                    self._timer = threading.Timer(_STILL_DELAY, self._publish)
                    self._timer.daemon = True
                    self._timer.start()

    def close(self) -> None:
        self._shell.events.unregister("post_run_cell", self._after_cell)
        self._publish()
        self._widget.send(json.dumps({"closed": True}), [b""])
        self._widget.close()

    def _after_cell(self, _: Any) -> None:
        self._is_in_this_cell = False
        self.catch_up()
        self._publish()

    def _publish(self) -> None:
        with self._lock:
            if self._timer:
                self._timer.cancel()
                self._timer = None
                self._still.update(self._bundle(), raw=True)

    def _bundle(self) -> dict[str, str]:
        png = base64.b64encode(self._frame).decode()
        image = f'<img class="{self._name}" alt="The last frame" src="data:image/png;base64,{png}">'
        return {"text/html": image, "image/png": png}
