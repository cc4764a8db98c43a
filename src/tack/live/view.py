"""`LiveView`, which decides when a session draws, and in which thread."""

from __future__ import annotations

import signal
import sys
import threading
import time
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, Protocol, Self

import tack
from tack.dataset.ranks import allgather, rank_and_size, together
from tack.live.content import Content, content_of
from tack.live.inbox import Inbox
from tack.live.session import Reply, Session

if TYPE_CHECKING:
    from tack.rendering import Camera, Image, Scene

_REST = 0.25
"""After so many seconds with no input, a draft is refined."""

_UPDATE_PAUSE = 0.05
"""The least seconds between the end of one update's frame and the start of the next."""


class Outlet(Protocol):
    """The way to the pages: a server or a widget."""

    @property
    def url(self) -> str | None: ...

    @property
    def is_watched(self) -> bool: ...

    def send(self, reply: Reply) -> None: ...

    def close(self) -> None: ...


class LiveView:
    """A view in a notebook or a browser, as `show` and `interact` return it.

    It draws in a thread of its own, from copies of the data, so the program may go on and change
    the data. With pieces on several ranks, all ranks make every call, and the view answers its page
    only within `update` and `wait`. As a context manager, it closes at the end of the block.
    """

    def __init__(
        self, session: Session, inbox: Inbox, outlet: Outlet | None, options: Mapping[str, Any]
    ) -> None:
        self._session, self._inbox, self._outlet, self._options = session, inbox, outlet, options
        self._comm = session.comm if rank_and_size(session.comm)[1] > 1 else None
        self._drawing, self._handing = threading.RLock(), threading.Lock()
        self._content: Content | None = None
        self._answered: dict[str, int] = {}
        self._next_update = self._rest_at = 0.0
        self._is_ending = self._is_waited_for = False
        self._closed = threading.Event()
        self._device = tack.get_default_device()
        self._on_redisplay: Callable[[], None] | None = None
        self._thread = threading.Thread(target=self._run, name="tack view", daemon=True)
        if self._comm is None:
            self._thread.start()

    @property
    def url(self) -> str | None:
        """The page's address, with its token. It is None in a notebook, and on all ranks but 0."""
        return self._outlet.url if self._outlet else None

    @property
    def camera(self) -> Camera:
        """The camera as it is now, for `render`."""
        with self._drawing:
            return self._session.camera

    @property
    def closed(self) -> bool:
        """Whether the view has ended."""
        return self._closed.is_set()

    def image(self) -> Image:
        """The picture at rest, with every update so far."""
        with self._drawing:
            self.catch_up()
            return self._session.image

    def catch_up(self) -> None:
        """Draw any update that waits, and refine a draft."""
        with self._drawing, tack.device(self._device):
            if (content := self._take_content()) is not None or self._session.is_rough:
                self._answer([], content)

    def update(self, shown: tack.dataset.DataSet | tack.dataset.PartitionedDataSet | Scene) -> None:
        """Show other data, with the camera, the filters and the looks that the view has now.

        The values are copied before this returns. It does not wait for the frame, and updates that
        come faster than frames are skipped. After the view has closed, it does nothing.

        Args:
            shown: A dataset, which takes the options that `show` was given, or a scene.

        Raises:
            TypeError: It is neither.
        """
        if self.closed:
            return
        content = content_of(
            shown, {} if isinstance(shown, tack.rendering.Scene) else self._options
        )
        with self._handing:
            self._content = content
        if self._comm is None:
            self._inbox.ring()
        else:
            self._turn()

    def wait(self) -> None:
        """Serve the view until its last tab is closed or Ctrl-C is pressed, and then close it.

        In a notebook it returns at once.
        """
        if self._on_redisplay or self.closed:
            return
        self._is_waited_for = True
        try:
            if self._comm is None:
                # On Windows, Ctrl-C does not end a wait that has no limit.
                while not self._closed.wait(0.5 if sys.platform == "win32" else None):
                    pass
            else:
                self._serve_together()
        except KeyboardInterrupt:
            pass
        finally:
            self.close()

    def close(self) -> None:
        """End the view. A notebook keeps its last frame."""
        self.end_soon()
        if self._comm is not None:
            self._finish()
        elif threading.current_thread() is not self._thread:
            self._thread.join()

    def end_soon(self) -> None:
        """Ask the view to end. Any thread or signal handler may, on one rank alone."""
        self._is_ending = True
        self._inbox.ring()

    def end_when_waited_for(self) -> None:
        """The last tab has closed. While a simulation runs, another may still be opened."""
        if self._is_waited_for:
            self.end_soon()

    def in_notebook(self, redisplay: Callable[[], None]) -> None:
        """Say how the view shows itself when it is the result of a cell."""
        self._on_redisplay = redisplay

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<LiveView{', closed' if self.closed else ''}>"

    def _ipython_display_(self) -> None:
        if self._on_redisplay and not self.closed:
            self._on_redisplay()
        else:
            print(repr(self))

    def _run(self) -> None:
        try:
            with tack.device(self._device):
                while not self.closed:
                    if not self._is_ending:
                        self._inbox.wait(self._patience())
                    self._turn()
        finally:
            self._finish()

    def _serve_together(self) -> None:
        """Ctrl-C only sets a flag, since an exception would leave the ranks out of step."""
        is_main = threading.current_thread() is threading.main_thread()
        handler = is_main and signal.signal(signal.SIGINT, lambda *_: self.end_soon())
        try:
            while not self.closed:
                if self._outlet and not self._is_ending:
                    self._inbox.wait(self._patience())
                _meet(self._comm)
                self._turn()
        finally:
            if is_main:
                signal.signal(signal.SIGINT, handler)

    def _patience(self) -> float | None:
        """The seconds until something is due, or None if only a message can bring work."""
        if not (self._session.is_rough or self._has_update()):
            return None
        due = self._rest_at if self._session.is_rough else self._next_update
        return max(due - time.monotonic(), 0)

    def _has_update(self) -> bool:
        return self._content is not None and self._outlet is not None and self._outlet.is_watched

    def _turn(self) -> None:
        """Answer all that has come, with one frame at most. The first rank decides for all."""
        with self._drawing:
            (messages, self._answered), now = self._inbox.take(), time.monotonic()
            if not messages and self._session.is_rough and now >= self._rest_at:
                messages = [{"type": "rest"}]
            # While the picture is dragged, only the page's messages bring frames.
            is_due = self._has_update() and now >= self._next_update and not self._session.is_rough
            is_last = self._is_ending and self._has_update()
            orders = [(messages, is_due or is_last, self._is_ending)] if self._outlet else []
            ((messages, is_due, is_ending),) = allgather(self._comm, orders)
            if messages or is_due:
                self._answer(messages, self._take_content())
            if is_ending:
                self._finish()

    def _take_content(self) -> Content | None:
        with self._handing:
            content, self._content = self._content, None
        return content

    def _answer(self, messages: list[Any], content: Content | None) -> None:
        start = time.monotonic()
        with together(self._comm):
            reply = self._session.answer(messages, content)
            if self._outlet and not self.closed:
                self._outlet.send(Reply(reply.state | {"answered": self._answered}, reply.frame))
        now = time.monotonic()
        self._rest_at = now + _REST
        if content is not None:
            # A simulation keeps at least half of the time.
            self._next_update = now + max(now - start, _UPDATE_PAUSE)

    def _finish(self) -> None:
        if not self.closed:
            if self._outlet:
                self._outlet.close()
            self._closed.set()


def _meet(comm: Any) -> None:
    """Wait for the first rank, which may wait for hours. MPI's own waiting would use a core."""
    request, start = comm.Ibarrier(), time.monotonic()
    while not request.Test():
        time.sleep(min((time.monotonic() - start) / 16, 0.05))
