"""Serves the page and its socket on loopback, to whoever has the token in the address."""

from __future__ import annotations

import asyncio
import contextlib
import json
import os
import secrets
import socket
import sys
import threading
import webbrowser
from collections.abc import Callable
from typing import Any

from tack.extras import require
from tack.live.assets import script, text_of
from tack.live.inbox import LARGEST_MESSAGE, Inbox
from tack.live.session import Reply

_LOOPBACK = "127.0.0.1"
_OWN_HOSTS = _LOOPBACK, "localhost", "::1"
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
        "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_MOST_PAGES = 16

_UNSEEN_FRAMES = 2
"""A page gets no more replies until it has seen one of so many, so a slow link has no backlog."""

_RELOAD = 2.0
"""The seconds in which a page that was closed may come back, as it does when it is reloaded."""


class Server:
    """It runs in a thread of its own.

    Args:
        port: The port, or 0 for any that is free.

    Attributes:
        on_deserted: It is called once the last page has been closed, but not if a link breaks.
    """

    def __init__(self, inbox: Inbox, port: int = 0) -> None:
        self._aiohttp, self._web = require("aiohttp", "view"), require("aiohttp.web", "view")
        self._inbox, self._token, self._ticket = inbox, secrets.token_urlsafe(24), ""
        self._pages: set[_Page] = set()
        self.on_deserted: Callable[[], None] = lambda: None
        self._files = {
            "": (text_of("index.html"), "text/html"),
            "view.css": (text_of("view.css"), "text/css"),
            "view.js": (script("browser.js"), "text/javascript"),
        }
        try:
            listener = socket.create_server((_LOOPBACK, port))
        except OSError as error:
            raise OSError(
                f"cannot listen on port {port}: {os.strerror(error.errno or 0)}"
            ) from None
        self._origin = f"http://{_LOOPBACK}:{listener.getsockname()[1]}"
        self.url = f"{self._origin}/{self._token}/"
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._start(listener), self._loop).result()

    @property
    def is_watched(self) -> bool:
        return bool(self._pages)

    def open_browser(self) -> None:
        """Other users can read a browser's arguments, so it gets an address that works once."""
        screens = "DISPLAY", "WAYLAND_DISPLAY", "BROWSER"
        # With no screen, Python would start a text browser in the terminal.
        if sys.platform in ("darwin", "win32") or any(map(os.environ.get, screens)):
            self._ticket = secrets.token_urlsafe(24)
            address = f"{self._origin}/{self._ticket}/"
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()

    def send(self, reply: Reply) -> None:
        self._loop.call_soon_threadsafe(self._offer, reply)

    def close(self) -> None:
        asyncio.run_coroutine_threadsafe(self._stop(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _offer(self, reply: Reply) -> None:
        for page in self._pages:
            page.offer(reply)

    async def _start(self, listener: socket.socket) -> None:
        application = self._web.Application(client_max_size=LARGEST_MESSAGE)
        application.router.add_get("/{path:.*}", self._answer)
        self._runner = self._web.AppRunner(application, access_log=None, shutdown_timeout=0.5)
        await self._runner.setup()
        await self._web.SockSite(self._runner, listener).start()

    async def _stop(self) -> None:
        await asyncio.gather(*(page.end() for page in self._pages))
        await self._runner.cleanup()

    async def _answer(self, request: Any) -> Any:
        given, slash, name = request.match_info["path"].partition("/")
        # A tunnel may change the port. Another name is a site's that resolves to this machine.
        if request.host.rsplit(":", 1)[0].strip("[]") not in _OWN_HOSTS:
            return self._plain(403, "A view is served only as localhost.")
        if self._ticket and _matches(given, self._ticket):
            self._ticket = ""
            return self._plain(302, "", Location=f"/{self._token}/")
        if not _matches(given, self._token):
            return self._plain(403, "Use the whole address that Tack printed.")
        if not slash:
            return self._plain(302, "", Location=f"/{self._token}/")
        if name == "socket":
            return await self._converse(request)
        if name not in self._files:
            return self._plain(404, "There is no such page.")
        text, kind = self._files[name]
        return self._web.Response(text=text, content_type=kind, headers=_HEADERS)

    def _plain(self, status: int, text: str, **headers: str) -> Any:
        return self._web.Response(status=status, text=text, headers=_HEADERS | headers)

    async def _converse(self, request: Any) -> Any:
        if request.headers.get("Origin") != f"http://{request.host}":
            return self._plain(403, "Only the view's own page may connect.")
        if len(self._pages) >= _MOST_PAGES:
            return self._plain(503, f"A view has at most {_MOST_PAGES} pages.")
        link = self._web.WebSocketResponse(max_msg_size=LARGEST_MESSAGE, compress=False, timeout=1)
        await link.prepare(request)
        self._pages.add(page := _Page(link))
        writer, client = asyncio.create_task(page.write()), ""
        try:
            async for message in link:
                if message.type is not self._aiohttp.WSMsgType.TEXT:
                    break
                if message.data == "seen":
                    page.has_seen()
                else:
                    client = self._inbox.put_packet(message.data) or client
        finally:
            writer.cancel()
            self._pages.remove(page)
            self._inbox.put_leave(client)
        if link.close_code == self._aiohttp.WSCloseCode.GOING_AWAY:
            self._loop.call_later(_RELOAD, lambda: self._pages or self.on_deserted())
        return link


class _Page:
    """One socket. Replies that it has not taken yet merge into one, with the latest frame."""

    def __init__(self, link: Any) -> None:
        self._link, self._unseen, self._wake = link, 0, asyncio.Event()
        self._waiting: Reply | None = None

    def offer(self, reply: Reply) -> None:
        state, frame = self._waiting or Reply({})
        self._waiting = Reply(state | reply.state, reply.frame or frame)
        self._wake.set()

    def has_seen(self) -> None:
        self._unseen = max(self._unseen - 1, 0)
        self._wake.set()

    async def write(self) -> None:
        with contextlib.suppress(ConnectionError):
            while await self._wake.wait():
                self._wake.clear()
                if self._unseen < _UNSEEN_FRAMES:
                    await self._flush()

    async def end(self) -> None:
        self.offer(Reply({"closed": True}))
        with contextlib.suppress(ConnectionError, TimeoutError):
            async with asyncio.timeout(1):
                await self._flush()
                await self._link.close()

    async def _flush(self) -> None:
        """A reply is the length of its JSON in four bytes, that JSON, and the frame."""
        if reply := self._waiting:
            self._waiting, self._unseen = None, self._unseen + 1
            text = json.dumps(reply.state).encode()
            await self._link.send_bytes(len(text).to_bytes(4) + text + reply.frame)


def _matches(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())
