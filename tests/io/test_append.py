"""Appending steps: restarts, kills, full disks, and readers that look on."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

import tack.dataset as td
from tack import io
from tack.scratch import scratch_beside
from tests.io.stepping import values_by_vtk
from tests.io.test_write import listing, triangles
from tests.io.test_write_series import both, with_u

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

posix = pytest.mark.skipif(os.name == "nt", reason="it forks, and limits files as POSIX does")


def cloud(step, count=700):
    return with_u(td.point_cloud(np.zeros((count, 3), np.float32)), step)


def assert_holds(path, count, points=700):
    expected = {step: [100.0 * step + k for k in range(points)] for step in range(count)}
    assert values_by_vtk(path) == expected
    found = {step.metadata["time"]: step.fields["u"].numpy().tolist() for step in io.open(path)}
    assert found == expected


@pytest.mark.parametrize("suffix", [".vtkhdf", ".pvd", ".vtu.series"])
def test_steps_follow_a_written_series_and_each_other(tmp_path, suffix):
    td.Series([cloud(7)] * 4).save(path := tmp_path / f"a{suffix}")
    td.Series([cloud(0)]).save(path)
    io.append(path, data := cloud(1), 1)
    assert "time" not in data.metadata
    (data := cloud(2)).metadata["time"] = np.float32(2)
    io.append(path, data)
    assert_holds(path, 3)


def test_an_append_stores_only_what_has_changed_and_the_headers(tmp_path):
    path, sizes = tmp_path / "a.vtkhdf", []
    td.Series(lambda step: cloud(step, 1024), range(60)).save(path)
    for step in range(60, 76):
        io.append(path, cloud(step, 1024), step)
        sizes.append(path.stat().st_size)
    assert_holds(path, 76, 1024)
    field, points = 1024 * 8, 1024 * 12
    assert field < np.median(np.diff(sizes)) < field + points


@both
def test_a_time_that_is_not_later_is_refused(tmp_path, suffix):
    for step in range(3):
        io.append(path := tmp_path / f"a{suffix}", cloud(step), step)
    before = listing(tmp_path)
    for time in (2, 0.5):
        with pytest.raises(ValueError, match=r"last step is at time 2\.0.*\[:n\]\.save"):
            io.append(path, cloud(9), time)
    assert listing(tmp_path) == before
    io.open(path)[:1].save(path)
    io.append(path, cloud(1), 1)
    assert_holds(path, 2)


def test_a_step_that_does_not_fit_changes_nothing(tmp_path):
    io.append(path := tmp_path / "a.vtkhdf", cloud(0, 1024), 0)
    before = listing(tmp_path)
    with pytest.raises(ValueError, match="lacks the point array 'u'"):
        io.append(path, triangles(), 1)
    assert path.stat().st_size == len(before[path.name])
    assert_holds(path, 1, 1024)


@pytest.mark.parametrize(
    ("name", "time", "fault"),
    [
        ("a.vtu", 1, r"holds one step, so use \.vtkhdf or \.pvd"),
        ("a.pvd", None, r'no metadata\["time"\]'),
        ("a.pvd", float("nan"), "time"),
        ("text.pvd", 1, "not a list of steps"),
        ("text.vtkhdf", 1, "did not write it as a series"),
        ("single.vtkhdf", 1, r"io\.open\(path\)\.save\(path\)"),
    ],
)
def test_mistakes(tmp_path, name, time, fault):
    for each in ("text.pvd", "text.vtkhdf"):
        (tmp_path / each).write_text("notes")
    io.write(tmp_path / "single.vtkhdf", cloud(0))
    before = listing(tmp_path)
    with pytest.raises(ValueError, match=fault):
        io.append(tmp_path / name, cloud(1), time)
    assert listing(tmp_path) == before


def test_another_program_s_changes_are_not_overwritten(tmp_path):
    io.append(path := tmp_path / "a.vtkhdf", cloud(0), 0)
    with pytest.importorskip("h5py").File(path, "r+") as file:
        file.attrs["solver"] = 3
    with pytest.raises(ValueError, match="has been changed since"):
        io.append(path, cloud(1), 1)
    assert_holds(path, 1)


def test_another_program_s_list_keeps_its_entries(tmp_path):
    io.write(tmp_path / "first.vtu", cloud(0))
    entry = '<!-- mine --><DataSet timestep="0" group="" file="first.vtu"/>'
    path = tmp_path / "a.pvd"
    path.write_text(f'<VTKFile type="Collection"><Collection>{entry}</Collection></VTKFile>')
    io.append(path, cloud(1), 1)
    assert entry in path.read_text()
    assert_holds(path, 2)


def test_a_list_that_was_renamed_keeps_its_steps(tmp_path):
    io.append(path := tmp_path / "a.pvd", cloud(0), 0)
    path.rename(tmp_path / "old.pvd")
    io.append(path, cloud(5), 5)
    assert_holds(tmp_path / "old.pvd", 1)


@both
def test_two_writers_do_not_mix(tmp_path, suffix):
    io.append(path := tmp_path / f"a{suffix}", cloud(0), 0)
    with scratch_beside(path), pytest.raises(BlockingIOError, match="another process"):
        io.append(path, cloud(1), 1)
    assert_holds(path, 1)


def test_a_reader_that_has_the_file_open_keeps_its_steps(tmp_path):
    td.Series([cloud(0), cloud(1)]).save(path := tmp_path / "a.vtkhdf")
    with pytest.importorskip("h5py").File(path) as file:
        for step in range(2, 12):
            io.append(path, cloud(step), step)
        assert file["VTKHDF/Steps"].attrs["NSteps"] == 2
        assert file["VTKHDF/PointData/u"][700:].tolist() == [*range(100, 800)]
    assert_holds(path, 12)


KILLED = """
import itertools, os, pathlib, resource, shutil, signal, sys, numpy as np, tack.dataset as td
from tack import io

def cloud(step):
    data = td.point_cloud(np.zeros((700, 3), np.float32))
    data.fields["u"] = td.Field(td.H1(data), np.arange(700) + 100.0 * step)
    return data

def kill_at(calls):
    def count(frame, event, function):
        changes = "write Write replace rename mkdir unlink rmdir truncate fsync".split()
        if event == "c_call" and function.__name__ in changes and not next(calls):
            os.kill(os.getpid(), signal.SIGKILL)
    sys.setprofile(count)

def limit_to(size):
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

def attempt(folder, prepare):
    shutil.copytree("whole", folder)
    if not (child := os.fork()):
        prepare()
        try:
            io.append(f"{folder}/{name}", data, 2)
        except OSError as error:
            os._exit(1 + (name not in str(error)))
        os._exit(0)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])

os.mkdir("whole")
name, data = sys.argv[1], cloud(2)
td.Series([cloud(0), cloud(1)]).save(f"whole/{name}")
for call in itertools.accumulate(np.random.default_rng(0).integers(1, 4, 99).tolist()):
    if attempt(f"killed{call}", lambda: kill_at(itertools.count(call, -1))) != -signal.SIGKILL:
        break
size = os.path.getsize(f"whole/{name}")
for room in (0, 60):
    assert attempt(f"full{room}", lambda: limit_to(size + room)) == 1
"""


@posix
@both
def test_a_kill_or_a_full_disk_leaves_all_finished_steps(tmp_path, suffix):
    name, counts = f"a{suffix}", []
    command = [sys.executable, "-c", KILLED, name]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    shutil.rmtree(tmp_path / "whole")
    for folder in tmp_path.iterdir():
        counts.append(count := len(io.times(folder / name)))
        assert count == 2 or (count == 3 and "killed" in folder.name)
        assert_holds(folder / name, count)
        io.append(folder / name, cloud(count), count)
        assert_holds(folder / name, count + 1)
        assert not [*folder.glob(".*")]
    assert counts.count(2) > 4 and counts.count(3) > 1
