"""What `io.open` takes, the times that it gives, and its errors."""

import json
import shutil

import netCDF4
import pytest

import tack
import tack.dataset as td
from tack import io
from tack.io.series.paths import in_natural_order
from tests.io import solvers
from tests.io.files import cause, edit
from tests.io.steps import assert_as_read, listed, opened_as_read
from tests.ranks import run_on_ranks


def save(path, value, time=None):
    grid = td.uniform_grid((2, 2))
    grid.fields["u"], grid.fields["v"] = [float(value)] * 4, [[1.0, 2.0, 3.0]] * 4
    grid.metadata.update({} if time is None else {"time": time})
    io.write(path, grid)
    return path


def values(series):
    return [step.fields["u"].numpy()[0] for step in series]


def exodus_at(path, times):
    with netCDF4.Dataset(solvers.exodus(path), "a") as file:
        file["time_whole"][:] = times
    return path


@pytest.mark.parametrize(
    "names",
    [
        "out out_1 out_2 out_10",
        "out_0 out_0.05 out_0.25 out_0.5 out_1 out_1.5 out_10.125",
        "out_0.0 out_0.25 out_0.5 out_1.0",
        "out_0.10 out_0.25 out_1.00",
        "case_1.2 case_1.9 case_1.10 case_1.11 case_2.1",
        "t_-2 t_-0.5 t_5e-05 t_0.001 t_2 t_1e+06",
        "run-2/a-9 run-2/a-10 run-10/a-1",
    ],
)
def test_natural_order(names):
    names = [f"{name}.vtu" for name in names.split()]
    assert in_natural_order(names[::-1]) == names


def test_patterns_lists_and_names_that_look_like_patterns(tmp_path, monkeypatch):
    (folder := tmp_path / "run[1]").mkdir()
    paths = [save(folder / f"a{n}.vti", n) for n in (10, 9, 1)]
    save(folder / ".a0.vti", 0)
    assert values(series := io.open(folder / "*.vti")) == [1, 9, 10]
    assert series.times == [0, 1, 2]
    assert_as_read(io.open(iter(paths)), [(path, 0) for path in paths])
    assert values(io.open(save(folder / "a[19].vti", 7))) == [7]
    assert io.open(paths[0]).times == [0]
    monkeypatch.chdir(folder)
    series = io.open("a?.vti")
    monkeypatch.chdir(tmp_path)
    assert values(series) == [1, 9]
    with pytest.raises(FileNotFoundError, match="no file has or matches"):
        io.open(folder / "b*.vti")
    with pytest.raises(ValueError, match="empty"):
        io.open([])
    with pytest.raises(TypeError, match="not DataSet"):
        io.open([series[0]])


@pytest.mark.parametrize("suffix", [".vti", ".vtk"])
def test_the_times_of_files(tmp_path, suffix):
    paths = [save(tmp_path / f"{k}{suffix}", k, t) for k, t in enumerate([0.5, 0.25, 3, 3])]
    series = io.open(paths[:3])
    assert (series.times, values(series)) == ([0.25, 0.5, 3], [1, 0, 2])
    assert io.open(paths[2:]).times == [0, 1]
    with pytest.warns(UserWarning, match="2 steps are at the time 3"):
        assert io.open(paths).times == [0, 1, 2, 3]
    series = io.open(paths, times=[2, 4, 6, 8])
    assert [step.metadata["time"] for step in series] == [2, 4, 6, 8]
    assert values(series) == [0, 1, 2, 3]
    with pytest.raises(ValueError, match="2 times for 3 steps"):
        io.open(paths[:3], times=[1, 2])


@pytest.mark.parametrize("stored", [b"ASCII\n%b0.1", b"BINARY\n%b\x3f\xb9\x99\x99\x99\x99\x99\x9a"])
def test_a_long_legacy_file_gives_its_time_from_its_start(tmp_path, stored):
    head = stored % b"DATASET POLYDATA\nFIELD FieldData 1\nTIME 1 1 double\n"
    (path := tmp_path / "a.vtk").write_bytes(
        b"# vtk DataFile Version 3.0\n\n" + head + b"\n?" * 10**5
    )
    assert io.open(path).times == [0.1]


def test_restarts_are_joined(tmp_path):
    first, second = exodus_at(tmp_path / "a.e", [0, 1, 2]), tmp_path / "a.e-s002"
    series = io.open([first, exodus_at(second, [1, 1.5, 4])])
    assert series.times == io.open(tmp_path / "a.e*").times == [0, 1, 1.5, 4]
    assert_as_read(series, [(first, 0), (second, 0), (second, 1), (second, 2)])
    with pytest.warns(UserWarning, match=r"a.e is left out"):
        io.open([first, shutil.copy(first, second)])


@pytest.mark.parametrize(
    ("times", "kept"),
    [([1, 2, 2], [0, 2]), ([1, 3, 2], [0, 2, 1]), ([0, 0, 0], [0, 1, 2]), ([1, 2, "nan"], [0, 1])],
)
def test_times_that_do_not_rise(tmp_path, times, kept):
    path = exodus_at(tmp_path / "a.e", [*map(float, times)])
    with pytest.warns(UserWarning, match="pass times="):
        assert_as_read(io.open(path), [(path, step) for step in kept])
    assert len(io.open(path, times=[1, 2, 3])) == 3


def test_a_series_file(tmp_path):
    (tmp_path / "é").mkdir()
    for k in range(3):
        save(tmp_path / f"é/{k}.vti", k, time=9)
    files = [{"name": f"é\\{k}.vti", "time": t} for k, t in [(0, 0), (2, "2.5"), (1, 1e-3)]]
    (path := tmp_path / "a.vti.series").write_text(json.dumps({"files": files}), "utf-16")
    assert io.times(path) == [0, 1e-3, 2.5]
    assert io.read(path, step=-1).metadata["time"] == 2.5
    assert values(opened_as_read(path)) == [0, 1, 2]
    for text, words in {
        '{"files": [': "JSON is cut short",
        "[]": 'no list of "files"',
        '{"files": [{"time": 1}]}': 'no "name"',
        '{"files": [{"name": "a"}]}': 'no "time" for a',
        '{"files": [{"name": "a", "time": "1,5"}]}': 'the time "1,5" for a',
        '{"files": [{"name": "b.vti", "time": 1}]}': "in b.vti: there is no such file",
        '{"files": [{"name": "a.vti.series", "time": 1}]}': "a series too",
    }.items():
        path.write_text(text)
        assert words in cause(path)


def test_fields_and_precision(tmp_path):
    paths = [save(tmp_path / f"{k}.vti", k) for k in range(2)]
    assert [*io.open(paths).narrowed(["u", "nothing"])[1].fields] == ["u"]
    series = io.open(paths, fields=["u", "v"], dtype=tack.f32)
    assert series[0].fields["u"].values.dtype is tack.f32
    assert series.narrowed(["v_y"])[0].fields["v_y"].numpy().tolist() == [2] * 4
    assert [*series.narrowed(["v_y"])[0].fields] == ["v"]
    with pytest.raises(KeyError, match=r"'w'.*'u'"):
        io.open(paths, fields="w")[0]


@pytest.mark.slow
def test_steps_are_read_in_isolation(tmp_path):
    assert values(io.open([save(tmp_path / f"{k}.vti", k) for k in range(2)], isolate=True)) == [
        0,
        1,
    ]


def test_a_fault_belongs_to_its_step(tmp_path):
    paths = [save(tmp_path / f"{k}.vti", k) for k in range(3)]
    steps = iter(series := io.open(listed(tmp_path / "a.pvd", paths)))
    edit(paths[1], b'Extent="0 1', b'Extent="0 2')
    next(steps)
    with pytest.raises(io.ReadError, match=r"step 1 from .*a\.pvd: in 1\.vti: .* 6 values"):
        next(steps)
    assert values(series[::2]) == [0, 2]


def test_a_file_whose_steps_have_changed_is_refused(tmp_path):
    series = io.open(exodus_at(tmp_path / "a.e", [0, 1, 2]))
    exodus_at(tmp_path / "b.e", [0, 5, 6]).replace(tmp_path / "a.e")
    with pytest.raises(io.ReadError, match=r"step 1 .* changed since it was opened"):
        series[1]


def test_an_unfinished_list_opens_with_its_finished_steps(tmp_path):
    paths = [save(tmp_path / f"{k}.vti", k) for k in range(3)]
    whole = (path := listed(tmp_path / "a.pvd", paths)).read_text()
    path.write_text(whole[: whole.index("2.vti")])
    with pytest.warns(UserWarning, match="it has 2 whole steps"):
        assert values(io.open(path)) == [0, 1]
    assert "cut short" in cause(path)
    path.write_text(whole)
    paths[2].unlink()
    paths[1].write_bytes(paths[1].read_bytes()[:-30])
    with pytest.warns(UserWarning, match="after the time 0 are missing or not finished"):
        assert values(io.open(path)) == [0]


def test_ranks_share_the_pieces_or_the_steps(tmp_path):
    solvers.vtkhdf(tmp_path / "parts.vtkhdf", pieces=3)
    paths = [save(tmp_path / f"{k}.vti", k) for k in range(4)]
    rows = [f'<DataSet timestep="{k // 2}" file="{x.name}"/>' for k, x in enumerate(paths)]
    listed(tmp_path / "a.pvd", []).write_text(
        f'<VTKFile type="Collection"><Collection>{"".join(rows)}</Collection></VTKFile>'
    )
    run_on_ranks(
        tmp_path,
        2,
        """
        import os
        from tack import io
        series = io.open("parts.vtkhdf", comm=comm)
        assert series.comm is None
        for k, step in enumerate(series):
            read = io.read("parts.vtkhdf", step=k, comm=comm)
            assert (step.comm, len(step), step.num_pieces) == (comm, 2 - comm.rank, 3)
            for ours, theirs in zip(step, read, strict=True):
                assert np.array_equal(ours.positions(), theirs.positions())
                assert np.array_equal(ours.fields["heat"].numpy(), theirs.fields["heat"].numpy())
        series = io.open("?.vti", comm=comm)
        assert series.comm is comm and type(series[comm.rank]) is td.DataSet
        own = [step.fields["u"].numpy()[0] for step in series.own_steps]
        assert own == [2 * comm.rank, 2 * comm.rank + 1]
        series = io.open("a.pvd", comm=comm)
        if comm.rank:
            os.remove("3.vti")
        with pytest.raises(io.ReadError, match="step 1 from .* in 3.vti"):
            list(series)
        with pytest.raises(io.ReadError, match="no such file"):
            io.open("none.pvd", comm=comm)
        """,
    )


def test_steps_live_on_the_device_that_was_the_default_at_opening(tmp_path, gpu_backend):
    series = io.open(solvers.vtkhdf(tmp_path / "a.vtkhdf"), dtype=tack.f32)
    device = tack.get_default_device()
    with tack.device("cpu"):
        steps = list(series)
    assert device.type != "cpu" and {step.device for step in steps} == {device}
    assert steps[2].fields["load"].numpy().tolist() == [12, 22]
