"""Gathers what arrives while a frame is drawn, so that the next frame answers it all."""

from __future__ import annotations

import contextlib
import json
import queue
import threading
from typing import Any

LARGEST_MESSAGE = 1 << 16
"""The most bytes in a message from a page."""

MOST_CLIENTS = 32
"""So many pages are remembered, since a notebook's may go without a word."""

_MOST_WAITING = 256


class Inbox:
    """Any thread may put messages in, and one takes them.

    A page sends a packet: its `client` name, the packet's `number` and some `messages`.
    """

    def __init__(self) -> None:
        self._lock, self._bell = threading.Lock(), queue.SimpleQueue[None]()
        self._messages: list[dict[str, Any]] = []
        self._numbers: dict[str, int] = {}

    def put_packet(self, text: Any) -> str:
        """Take a packet as JSON, and give its client. A bad one becomes an unknown message."""
        try:
            packet = json.loads(text if len(text) <= LARGEST_MESSAGE else "")
            client, number = str(packet["client"])[:32], int(packet["number"])
            messages = [{**each, "client": client} for each in packet["messages"]]
        except (ValueError, TypeError, KeyError, OverflowError, RecursionError):
            client, number, messages = "", 0, [{"type": "unknown"}]
        with self._lock:
            for message in messages:
                if self._messages and _replaces(message, self._messages[-1]):
                    self._messages.pop()
                self._messages.append(message)
            del self._messages[:-_MOST_WAITING]
            self._numbers.pop(client, None)
            self._numbers = dict([*self._numbers.items(), (client, number)][-MOST_CLIENTS:])
        self.ring()
        return client

    def put_leave(self, client: str) -> None:
        """Say that a page has gone."""
        with self._lock:
            self._messages.append({"type": "leave", "client": client})
        self.ring()

    def ring(self) -> None:
        """End a `wait`. A signal handler may call this."""
        self._bell.put(None)

    def wait(self, seconds: float | None) -> None:
        with contextlib.suppress(queue.Empty):
            self._bell.get(timeout=seconds)

    def take(self) -> tuple[list[dict[str, Any]], dict[str, int]]:
        """The messages, and the number of each page's latest packet."""
        with self._lock:
            while not self._bell.empty():
                self._bell.get()
            messages, self._messages = self._messages, []
            return messages, dict(self._numbers)


def _replaces(new: dict[str, Any], old: dict[str, Any]) -> bool:
    """Whether a message makes the one before it needless, as a slider's next value does."""
    is_alike = all(new.get(key) == old.get(key) for key in ("client", "type", "id"))
    return is_alike and (
        new.get("type") in ("size", "pick")
        or (new.get("type") == "set" and bool(old.get("moving")))
    )
