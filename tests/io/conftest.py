"""Fixtures for reading and for writing."""

import locale
import subprocess
import threading
from collections import Counter

import pytest

from tack.interop.host.memory import Memory
from tack.io.series.steps import Files
from tests.skipping import lacking


@pytest.fixture
def decimal_commas(tmp_path, monkeypatch):
    """The program's locale writes 1,5, and must still do so afterwards."""
    (tmp_path / "commas.txt").write_text(
        'LC_NUMERIC\ndecimal_point ","\nthousands_sep "."\ngrouping 3\nEND LC_NUMERIC\n'
    )
    monkeypatch.setenv("LOCPATH", str(tmp_path))
    outer = locale.setlocale(locale.LC_NUMERIC)
    try:
        command = ["localedef", "-c", "-i", tmp_path / "commas.txt", tmp_path / "commas"]
        subprocess.run(command, capture_output=True, check=False)
        locale.setlocale(locale.LC_NUMERIC, "commas")
    except (OSError, locale.Error):
        lacking("localedef cannot make a locale")
    yield
    written = locale.str(1.5)
    locale.setlocale(locale.LC_NUMERIC, outer)
    assert written == "1,5"


@pytest.fixture
def work(monkeypatch):
    """How often each topic's work was done, and not recalled."""
    counts, recall = Counter(), Memory.recall

    def counting(self, topic, stamp, make):
        return recall(self, topic, stamp, lambda: [make(), counts.update([topic])][0])

    monkeypatch.setattr(Memory, "recall", counting)
    return counts


@pytest.fixture
def not_ahead(monkeypatch):
    """The steps that the program's own thread has loaded."""
    here, load = [], Files.load

    def spy(self, number, request):
        if threading.current_thread() is threading.main_thread():
            here.append(number)
        return load(self, number, request)

    monkeypatch.setattr(Files, "load", spy)
    return here
