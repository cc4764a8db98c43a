"""Progress shows on a terminal, and nowhere else."""

import io
import sys
import time

import pytest

from tack.cli.messages import Progress


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.timing
def test_a_long_step_is_shown_and_then_wiped(monkeypatch):
    monkeypatch.setattr(sys, "stderr", Terminal())
    monkeypatch.setattr(Progress, "PATIENCE", 0)
    monkeypatch.setattr("tack.runtime.progress.PATIENCE", 0)  # Earlier tests have compiled kernels.
    deadline = time.monotonic() + 30
    with Progress(2) as progress:
        progress.step("Reading {a}.vtk")
        while "Reading {a}.vtk (step 1 of 2) [00:" not in sys.stderr.getvalue():
            assert time.monotonic() < deadline
            time.sleep(0.01)
    assert sys.stderr.getvalue().endswith(" \r")
    assert "\r [00:" not in sys.stderr.getvalue()


@pytest.mark.parametrize(("stream", "patience"), [(io.StringIO, 0), (Terminal, 600)])
def test_a_log_and_quick_work_get_nothing(monkeypatch, stream, patience):
    monkeypatch.setattr(sys, "stderr", stream())
    monkeypatch.setattr(Progress, "PATIENCE", patience)
    with Progress(1) as progress:
        progress.step("Reading")
        time.sleep(0.2)
    assert sys.stderr.getvalue() == ""
