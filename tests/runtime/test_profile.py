"""What `tack.profile` counts, and the notice that kernels are being compiled."""

import io
import re
import sys
import threading
from types import SimpleNamespace

import pytest

import tack
from tack.runtime import progress


def new_kernels():
    @tack.kernel
    def double(x):
        for i in range(len(x)):
            x[i] *= 2

    @tack.kernel
    def count(x):
        total = 0
        for i in range(len(x)):
            total += x[i] > 0
        return total

    return double, count


def test_launches_readbacks_and_compiles(backend):
    double, count = new_kernels()
    x = tack.array([1, 2, 3], tack.i32)
    for _ in range(3):
        double(x)  # By now it has a shortcut.
    with tack.profile() as outer:
        for _ in range(4):
            double(x)
        with tack.profile() as inner:
            assert (count(x), x[0], x.numpy()[2]) == (3, 128, 384)
    double(x), x.numpy()
    assert (outer.launches, outer.readbacks, outer.compiles) == (5, 3, 1)
    assert (inner.launches, inner.readbacks, inner.compiles) == (1, 3, 1)
    heading, costliest, other, total, readbacks = (
        re.split("  +", x) for x in str(outer).split("\n")
    )
    assert heading == ["Kernel", "Calls", "Run time", "Compiles", "Compile time"]
    rows = {row[0].rpartition(".")[2]: (row[1], row[3]) for row in (costliest, other, total)}
    assert rows == {"count": ("1", "1"), "double": ("4", "0"), "Total": ("5", "1")}
    assert readbacks == ["Readbacks: 3"]


def test_a_declined_launch_and_a_cached_kernel_do_not_count(monkeypatch, tmp_path):
    def add():
        @tack.kernel
        def kernel(x, out):
            for i in range(len(x)):
                out[i] = x[i] + 1

        return kernel

    monkeypatch.setenv("TACK_CACHE", "write")
    monkeypatch.setenv("TACK_CACHE_DIR", str(tmp_path))
    x, counts = tack.zeros(4), []
    for _ in range(2):
        with tack.profile() as p:
            add()(x, x)
        counts.append((p.launches, p.compiles))
    assert counts == [(1, 2), (1, 0)]


def test_other_threads_count_and_an_error_ends_the_profile():
    (double, _), x = new_kernels(), tack.zeros(3)
    with pytest.raises(KeyError), tack.profile() as p:
        threads = [threading.Thread(target=double, args=[x]) for _ in range(4)]
        [thread.start() for thread in threads], [thread.join() for thread in threads]
        raise KeyError
    double(x)
    assert (p.launches, p.compiles) == (4, 1)


def test_a_profile_that_is_entered_again_adds_up_and_counts_each_launch_once():
    (double, _), x, p = new_kernels(), tack.zeros(3), tack.profile()
    with p:
        double(x)
    double(x)
    with p:
        with p:
            double(x)
        double(x)
    assert p.launches == 3


def test_an_empty_profile_prints():
    with tack.profile() as p:
        pass
    assert str(p).split("\n")[1].split() == ["Total", "0", "0.000", "ms", "0", "0.000", "ms"]


class Terminal(io.StringIO):
    def isatty(self):
        return True


def screen(text):
    cells, at = [], 0
    for character in text:
        cells[at : at + 1] = cells[at : at + 1] if character == "\b" else [character]
        at += -1 if character == "\b" else 1
    return "".join(cells[:at]), "".join(cells[at:]).strip()


def test_a_terminal_shows_a_long_compile_and_keeps_its_line(monkeypatch):
    monkeypatch.setattr(sys, "stderr", Terminal())
    monkeypatch.setattr(progress, "PATIENCE", 0)
    print("Step 1: ", end="", file=sys.stderr)
    new_kernels()[0](tack.array([1.0]))
    assert "Tack is compiling kernels" in sys.stderr.getvalue()
    assert screen(sys.stderr.getvalue()) == ("Step 1: ", "")


def test_many_compiles_get_one_notice_and_a_steady_status(monkeypatch):
    monkeypatch.setattr(sys, "stderr", Terminal())
    now = [0.0]
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: now[0]))
    monkeypatch.setattr(progress, "_burst", progress._Burst(None))
    monkeypatch.setattr(progress, "PATIENCE", 600)
    for _ in range(40):
        with progress.compiling():
            now[0] += 100
        now[0] += 1
        assert progress.status() == "compiling kernels"
    assert sys.stderr.getvalue() == "Tack is compiling kernels...\n"
    now[0] += 600
    assert progress.status() == ""


@pytest.mark.parametrize(("stream", "patience"), [(io.StringIO, 0), (Terminal, 600)])
def test_a_log_and_a_quick_compile_get_nothing(monkeypatch, stream, patience):
    monkeypatch.setattr(sys, "stderr", stream())
    monkeypatch.setattr(progress, "PATIENCE", patience)
    new_kernels()[0](tack.array([1.0]))
    assert sys.stderr.getvalue() == ""
