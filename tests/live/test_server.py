"""A view's server and thread. Every request goes to a server that the test has started."""

import http.client
import queue
import signal
import socket
import subprocess
import sys
import threading
import time
import webbrowser
from urllib.parse import urlsplit

import aiohttp
import numpy as np
import pytest

import tack.dataset as td
from tack.live import server
from tack.rendering import interact, render
from tests.live.clients import QUIET, SIZE, Socket, grid, pixels, setting
from tests.ranks import run_on_ranks

HELLO = {"type": "hello"}


@pytest.fixture
def view():
    with grid().show(color="T", size=SIZE, **QUIET) as view:
        yield view


def get(url, path=None, **headers):
    address = urlsplit(url)
    connection = http.client.HTTPConnection(address.hostname, address.port, timeout=60)
    connection.request("GET", path or address.path, headers=headers)
    (response := connection.getresponse()).read()
    connection.close()
    return response


def test_it_listens_on_loopback_with_a_token_of_its_own(view):
    ((host, _),) = view._outlet._runner.addresses
    assert host == urlsplit(view.url).hostname == "127.0.0.1"
    with grid().show(size=SIZE, **QUIET) as other:
        assert get(view.url, urlsplit(other.url).path).status == 403
    assert len(urlsplit(view.url).path) > 32


def test_it_serves_only_its_page_and_only_with_the_token(view):
    own = urlsplit(view.url).path
    for name in "", "view.js", "view.css":
        assert (response := get(view.url, own + name)).status == 200
        assert "default-src 'none'" in response.headers["Content-Security-Policy"]
    for path in "/", "/view.js", "/socket", f"{own[:-2]}/view.js", "/%C3%A9/":
        assert get(view.url, path).status == 403
    for name in "../server.py", "%2e%2e/server.py", "dom.js", "page/index.html":
        assert get(view.url, own + name).status in (403, 404)
    assert get(view.url, Host="elsewhere.invalid").status == 403


def test_a_socket_checks_its_origin_but_suits_a_tunnel(view):
    for origin in None, "null", "http://elsewhere.invalid", "http://127.0.0.1:1":
        with pytest.raises(aiohttp.WSServerHandshakeError, match="403"):
            Socket(view.url, origin=origin)
    with Socket(view.url, origin="http://localhost:9", headers={"Host": "localhost:9"}) as page:
        assert page.ask(HELLO)[1]


def test_the_browser_s_address_works_once(monkeypatch):
    monkeypatch.setenv("BROWSER", "any")
    monkeypatch.setattr(webbrowser, "open", (opened := queue.SimpleQueue()).put)
    with grid().show(size=SIZE, block=False) as view:
        assert (address := opened.get(timeout=60)) != view.url
        assert get(address).headers["Location"] == urlsplit(view.url).path
        assert get(address).status == 403


def test_bad_and_large_messages_do_no_harm(view):
    with Socket(view.url) as page:
        for text in "{", "[]", '{"client": 1, "number": 1e999, "messages": []}', "[" * 60_000:
            page.run(page.link.send_str(text))
            assert "does not know" in page.receive()[0]["error"]
        page.run(page.link.send_str(" " * 70_000))
        assert page.run(page.link.receive()).data == aiohttp.WSCloseCode.MESSAGE_TOO_BIG
    with Socket(view.url) as page:
        assert np.array_equal(pixels(page.ask(HELLO)[1]), render(grid(), color="T", size=SIZE))


def test_mistakes_in_opening_are_raised():
    with pytest.raises(ValueError, match="at most 4,096"):
        grid().show(size=(5000, 10), **QUIET)
    with pytest.raises(TypeError, match="did you mean 'color'"):
        grid().show(colour="T", **QUIET)
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(OSError, match="port"):
        grid().show(size=SIZE, port=taken.getsockname()[1], **QUIET)


def test_only_the_latest_input_is_drawn():
    levels, is_drawing, may_go_on = [], threading.Event(), threading.Event()

    def surface(level):
        levels.append(level)
        if level == 5:
            is_drawing.set()
            may_go_on.wait(60)
        return td.contour(grid(), "T", level)

    with (
        interact(surface, {"size": SIZE, **QUIET}, level=(0, 24)) as view,
        Socket(view.url) as page,
    ):
        for level in range(5, 20):
            last = page.send(setting("argument/level", level) | {"moving": True})
            assert is_drawing.wait(60)
        while view._inbox._numbers["test"] < last:
            time.sleep(0.01)
        may_go_on.set()
        assert [page.receive()[0]["format"] for _ in range(3)] == ["jpeg", "jpeg", "png"]
    assert levels == [12, 5, 19]


def test_an_idle_view_never_wakes(view, monkeypatch):
    waits = queue.SimpleQueue()
    with Socket(view.url) as page:
        page.ask(HELLO)
        monkeypatch.setattr(view._inbox, "wait", lambda s, f=view._inbox.wait: (waits.put(s), f(s)))
        page.ask({"type": "orbit", "x": 0.1, "y": 0})
        assert waits.get(timeout=60) is None


def test_a_simulation_may_write_over_what_it_has_shown(view):
    data, expected = grid(), grid()
    expected.fields["T"] = expected.fields["T"].numpy() ** 2
    with Socket(view.url) as page:
        page.ask(setting("0/cmap", 1))
        for step in range(21):
            data.fields["T"].values[:] = grid().fields["T"].numpy() ** (step / 10)
            view.update(data)
            data.fields["T"].values[:] = 0.0
        picture = render(expected, color="T", cmap="plasma", size=SIZE, camera=view.camera)
        assert np.array_equal(view.image(), picture)
        while not np.array_equal(pixels(page.receive()[1]), picture):
            pass


def test_waiting_ends_with_the_last_tab_but_not_with_a_broken_link(view, monkeypatch):
    monkeypatch.setattr(server, "_RELOAD", 0)
    (waiting := threading.Thread(target=view.wait)).start()
    Socket(view.url).close(aiohttp.WSCloseCode.INTERNAL_ERROR)
    with Socket(view.url) as page:
        page.ask(HELLO)
        assert waiting.is_alive()
        page.close(aiohttp.WSCloseCode.GOING_AWAY)
    waiting.join(60)
    assert view.closed


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send Ctrl-C to one process")
def test_the_command_prints_its_address_and_ends_with_ctrl_c(tmp_path):
    grid().save(file := tmp_path / "cube.vtkhdf")
    line = [sys.executable, "-m", "tack", "view", file, "--color=T", "--no-browser"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as process:
        try:
            with Socket(process.stdout.readline().strip()) as page:
                assert page.ask(HELLO)[0]["title"] == "cube.vtkhdf"
        finally:
            process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0 and process.stdout.read() == ""


def test_ranks_answer_within_update_and_wait(tmp_path):
    source = """
        import threading
        from tests.live.clients import QUIET, SIZE, Socket, grid, pixels, setting

        own = td.uniform_grid((5, 5, 5), origin=(5 * comm.rank, 0, 0))
        own.fields["T"] = grid().fields["T"].numpy()
        data = td.PartitionedDataSet([own], comm)
        view, replies = data.show(size=SIZE, **QUIET), []

        def look():
            with Socket(view.url) as page:
                replies.append(page.ask(setting("0/expression", "Q")))
                page.ask(setting("0/field", 1), {"type": "orbit", "x": 0.1, "y": 0, "moving": True})
                replies.append(page.ask({"type": "hello"}))
                page.close(1001)

        if comm.rank == 0:
            tack.live.server._RELOAD = 0
            threading.Thread(target=look).start()
        while not comm.allreduce(len(replies)):
            view.update(data)
        view.wait()
        expected = data.render(color="T", size=SIZE, camera=view.camera)
        if comm.rank == 0:
            assert "'Q'" in replies[0][0]["error"]
            print(np.array_equal(pixels(replies[1][1]), expected))
    """
    address, verdict = run_on_ranks(tmp_path, 2, source, timeout=120).split()
    assert address.startswith("http://127.0.0.1:") and verdict == "True"
