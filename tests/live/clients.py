"""What the live view's tests share: one small grid, and two ways to play the page."""

import asyncio
import io
import itertools
import json

import numpy as np
from PIL import Image

import tack.dataset as td

SIZE = 240, 180
QUIET = {"block": False, "browser": False}

HOSTILE = "<img src=x onerror=alert(1)> '\"$(touch pwned)`id`\\"
"""A name that would do something if it were taken as markup or code."""


def grid():
    """A cube from 0 to 4, on which T = x + 2y + 3z."""
    data = td.uniform_grid((5, 5, 5))
    data.fields["T"] = data.positions() @ [1.0, 2.0, 3.0]
    return data


def pixels(file):
    return np.asarray(Image.open(io.BytesIO(file) if type(file) is bytes else file).convert("RGBA"))


def setting(id, value):
    return {"type": "set", "id": id, "value": value}


class Socket:
    """A page's socket to a view that the test has started."""

    def __init__(self, url, **options):
        import aiohttp

        async def connect():
            self._web = aiohttp.ClientSession()
            try:
                return await self._web.ws_connect(f"{url}socket", **options)
            except aiohttp.WSServerHandshakeError:
                await self._web.close()
                raise

        options.setdefault("origin", url.rsplit("/", 2)[0])
        self._runner, self._numbers = asyncio.Runner(), itertools.count(1)
        try:
            self.link = self.run(connect())
        except aiohttp.WSServerHandshakeError:
            self._runner.close()
            raise

    def run(self, coroutine):
        return self._runner.run(asyncio.wait_for(coroutine, 120))

    def send(self, *messages):
        number = next(self._numbers)
        self.run(self.link.send_json({"client": "test", "number": number, "messages": messages}))
        return number

    def receive(self, *, is_seen=True):
        data = self.run(self.link.receive_bytes())
        if is_seen:
            self.run(self.link.send_str("seen"))
        end = 4 + int.from_bytes(data[:4])
        return json.loads(data[4:end]), data[end:]

    def ask(self, *messages):
        number = self.send(*messages)
        while (reply := self.receive())[0]["answered"].get("test", 0) < number:
            pass
        return reply

    def close(self, code=1000):
        if not self._web.closed:
            self.run(self.link.close(code=code))
            self.run(self._web.close())
            self._runner.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()
