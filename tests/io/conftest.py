"""Fixtures for reading and for writing."""

import locale
import subprocess

import pytest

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
