"""The thread that reads the next step, and files that others hold."""

import gc
import threading
import warnings
import weakref

import h5py
import netCDF4
import numpy as np
import pytest

import tack.dataset as td
from tack import io
from tack.io import vtk_log
from tack.io.series.steps import Files
from tests.io import solvers
from tests.io.files import edit
from tests.support import run_script


def settle():
    for thread in threading.enumerate():
        if thread.name == "tack read-ahead":
            thread.join()


@pytest.mark.parametrize(
    "name", ["exodus.e", "cgns.cgns", "openfoam.foam", "vtkhdf.vtkhdf", "ensight.case"]
)
def test_later_steps_are_read_in_another_thread(tmp_path, not_ahead, name):
    assert len(list(io.open(getattr(solvers, name.partition(".")[0])(tmp_path / name)))) == 3
    assert not_ahead == [0]


def test_vtk_and_netcdf_are_called_by_the_programs_thread_alone(tmp_path, monkeypatch):
    threads = set()
    paths = [solvers.exodus(tmp_path / f"{k}.e") for k in range(2)]
    for owner, name in ((vtk_log, "_logging_to"), (netCDF4, "Dataset")):

        def spy(*arguments, call=getattr(owner, name)):  # noqa: B008
            threads.add(threading.current_thread())
            return call(*arguments)

        monkeypatch.setattr(owner, name, spy)
    pairs = zip(
        io.open(paths, times=range(6)), io.open(solvers.ensight(tmp_path / "a.case")), strict=False
    )
    assert len(list(pairs)) == 3
    settle()
    assert threads == {threading.main_thread()}


def test_a_warning_comes_with_its_own_step(tmp_path):
    path = solvers.openfoam(tmp_path / "a.foam")
    edit(tmp_path / "0.5/load", b"inlet { type zeroGradient; }", b"")
    steps, counts = iter(io.open(path)), []
    for _ in range(3):
        with warnings.catch_warnings(record=True, action="always") as caught:
            next(steps)
            settle()
        counts.append([each.filename for each in caught])
    assert counts == [[], [__file__], []]


def test_an_abandoned_loop_keeps_nothing(tmp_path, monkeypatch):
    loaded, load = [], Files.load

    def spy(*arguments):
        loaded.append(weakref.ref((pieces := load(*arguments))[0]))
        return pieces

    monkeypatch.setattr(Files, "load", spy)
    next(iter(io.open(solvers.vtkhdf(tmp_path / "a.vtkhdf"))))
    settle()
    gc.collect()
    assert [each() for each in loaded] == [None, None]


def test_a_vtkhdf_file_that_is_being_written(tmp_path):
    with h5py.File(path := solvers.vtkhdf(tmp_path / "a.vtkhdf"), "a") as file:
        del file["VTKHDF/CellData/load"]
        file["VTKHDF/CellData/load"] = np.arange(4.0)
        file.flush()
        with pytest.warns(UserWarning, match="after the time 0.5 are missing or not finished"):
            assert io.open(path)[-1].fields["load"].numpy().tolist() == [2, 3]
        # Another process meets this one's lock. It forks and exits while it reads ahead.
        script = f"""
            import os, time, warnings
            from tack import io
            from tack.io.formats.hdf import steps
            warnings.simplefilter("ignore")
            series, times = io.open({str(path)!r}), steps._opened
            steps._opened = lambda path: (time.sleep(0.1), times(path))[1]
            loop = iter(series)
            next(loop)
            if hasattr(os, "fork"):
                if not os.fork():
                    os._exit(int(next(loop).fields["load"].numpy()[0] != 2))
                assert not os.wait()[1]
            print(next(iter(series[::-1])).fields["load"].numpy())
            """
        assert "[2. 3.]" in str(run_script(tmp_path, script, timeout=60))


@pytest.mark.parametrize(("fields", "most"), [(None, 2), ([], 3)])
def test_particles_hold_a_third_step_only_if_it_fits_into_two(tmp_path, monkeypatch, fields, most):
    box = td.uniform_grid((9, 2))
    for k in range(6):
        io.write(
            tmp_path / f"{k}.vti", box.with_members({"U": [[1.0, 0, 0]] * 18, "V": np.eye(18)})
        )
    arrays, held, ahead, load, convert = [], [], [], Files.load, Files.convert

    def spy_on_load(self, number, request):
        held.append(1 + sum(each() is not None for each in arrays))
        ahead.append(threading.current_thread() is not threading.main_thread())
        return load(self, number, request)

    def spy_on_convert(*arguments):
        arrays.append(weakref.ref((pieces := convert(*arguments))[0].fields["U"].values))
        return pieces

    monkeypatch.setattr(Files, "load", spy_on_load)
    monkeypatch.setattr(Files, "convert", spy_on_convert)
    monkeypatch.setattr(threading.Thread, "start", started_and_joined)
    gc.disable()
    try:
        ends = td.flow_map(io.open(tmp_path / "*.vti"), "U", [[1, 0.5]], fields=fields)
    finally:
        gc.enable()
    assert ends.positions()[0, 0] == pytest.approx(6)
    assert (max(held), ahead) == (most, [False] + [True] * 5)


def started_and_joined(thread, start=threading.Thread.start):
    start(thread)
    if thread.name == "tack read-ahead":
        thread.join()
