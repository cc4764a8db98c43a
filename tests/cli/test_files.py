"""`tack info` and `tack convert`, and choosing a time step."""

import sys
from io import BytesIO, TextIOWrapper
from pathlib import Path

import numpy as np
import pytest
from vtkmodules.vtkFiltersGeneral import vtkSpatioTemporalHarmonicsAttribute
from vtkmodules.vtkFiltersHybrid import vtkGenerateTimeSteps
from vtkmodules.vtkFiltersSources import vtkSphereSource
from vtkmodules.vtkIOHDF import vtkHDFWriter

import tack.dataset as td
from tack import io
from tests.cli.test_commands import listing, tack  # noqa: F401 (it is a fixture)
from tests.dataset import meshes

# ruff: noqa: F811


@pytest.fixture
def series(tack):
    """`run.pvd`, in whose three steps a plate's `u` is the step's number."""
    entries = ""
    for step, time in enumerate((0, 0.5, 2)):
        data = td.uniform_grid((2, 2 + step))
        data.fields["u"] = np.full(data.num_points, step, "f4")
        io.write(f"{step}.vti", data)
        entries += f'<DataSet timestep="{time}" file="{step}.vti"/>'
    text = f'<VTKFile type="Collection"><Collection>{entries}</Collection></VTKFile>'
    Path("run.pvd").write_text(text, encoding="utf-8")


def test_info_of_a_grid(tack):
    result = tack("info ball.vti")
    assert (result.status, result.err) == (0, "")
    assert result.out.splitlines() == [
        "ball.vti",
        "  Grid    uniform, 12 × 12 × 12 points",
        "  Points  1,728",
        "  Cells   1,331 (voxel)",
        "  Bounds  x 0 to 11, y 0 to 11, z 0 to 11",
        "Fields",
        f"  distance  f32  on points  0 to {108**0.5:.6g}",
        "  x         f32  on points  0 to 11",
        f"  a=b c     f32  on points  0 to {108**0.5:.6g}",
        "  holed     f32  on points  0.1 to 1.1, 144 NaN",
    ]


def test_info_of_blocks(tack):
    cells = [(5, [0, 1, 2]), (9, [0, 1, 2, 3]), (5, [0, 2, 3])]
    mixed, grid = meshes.dataset(np.eye(4, 3), cells), td.uniform_grid((3, 2))
    mixed.name, grid.name, mixed.ghosts.cells = "shell", "plate", [0, 0, 1]
    grid.fields["id\nnext"] = np.int64([2**60, 2**60 + 1])
    grid.sets["ends"] = td.Set(grid, "points", [0, 5])
    data = td.PartitionedDataSet([mixed, grid])
    data.metadata.update(title="long " * 20, table=np.eye(2))
    io.write("a.vtm", data)
    assert [" ".join(line.split()) for line in tack("info a.vtm").out.splitlines()] == [
        *("a.vtm", "Pieces 2", "Points 10"),
        "Cells 4 (1 triangle, 1 quad, 2 pixel), and 1 ghost or hidden",
        "Bounds x 0 to 2, y 0 to 1, z 0 to 1",
        *("Blocks", "shell 2 cells", "plate 2 cells", "Fields"),
        f"'id\\nnext' i64 on cells {2**60} to {2**60 + 1}, in 1 of the pieces",
        *("Sets", "ends 2 points"),
        *("Metadata", f"title {'long ' * 11}lo...", "table 2 × 2 of float64"),
    ]


def test_info_of_several_files_goes_on_after_a_bad_one(tack):
    data = td.point_cloud([[0, 0], [1, 0]], {"v": np.float32([[3, 0, -4], [0, 12, 5]])})
    data.metadata["note"] = np.frombuffer(b"first run\0\0by hand\0\0\0\0", "i1").reshape(2, -1)
    data.metadata["flags"] = np.int8([1, 0, 65])
    io.write("a.vtu", data)
    result = tack("info a.vtu none.vtu a.vtu")
    assert (result.status, result.err.count("\n")) == (1, 1) and "none.vtu" in result.err
    assert result.out == "\n".join([tack("info a.vtu").out] * 2)
    for text in "-4 to 12, magnitude 5 to 13", "first run, by hand", "3 of int8":
        assert f"  {text}\n" in result.out


def test_each_command_takes_a_step(tack, series):
    described = " ".join(tack("info run.pvd --step -1").out.split())
    assert "Steps 3, at times 0 to 2 Shown step 2, at time 2" in described
    assert tack("convert run.pvd a.vtu --step 1").out == "Wrote a.vtu: 6 points and 2 cells\n"
    data = io.read("a.vtu")
    assert (data.fields["u"].numpy().tolist(), io.times("a.vtu")) == ([1] * 6, [0.5])
    assert "8 points" in tack("render run.pvd -o a.png --step 2 --size 40x30").out
    result = tack("info run.pvd --step 3")
    assert (result.status, result.err.count("\n")) == (1, 1) and "steps are 0 to 2" in result.err


def test_convert_drops_no_step_unless_asked_and_never_destroys_one(tack, series):
    Path("run.vtkhdf").write_bytes(before := waves_in_three_steps())
    files = listing()
    for line in (
        "run.pvd a.vtu",
        "run.vtkhdf run.vtkhdf --time 1",
        "run.vtkhdf ./run.vtkhdf --step 1",
    ):
        result = tack(f"convert {line}")
        assert (result.status, result.out, result.err.count("\n")) == (1, "", 1)
        assert "3 time steps" in result.err and "--step" in result.err
    assert (listing(), Path("run.vtkhdf").read_bytes()) == (files, before)
    assert tack("convert run.pvd a.vtu --step 0").status == tack("convert a.vtu a.vtu").status == 0


def waves_in_three_steps():
    times, waves = vtkGenerateTimeSteps(), vtkSpatioTemporalHarmonicsAttribute()
    times.GenerateTimeStepValues(0, 3, 1)
    waves.AddHarmonic(1, 1, 1, 0, 0, 0)
    writer = vtkHDFWriter(file_name="waves.vtkhdf", write_all_time_steps=True)
    (vtkSphereSource() >> times >> waves >> writer).update()
    return Path("waves.vtkhdf").read_bytes()


@pytest.mark.parametrize(
    ("options", "ending"),
    [
        ("", "from step 0 of 3 (0 to 2), at time 0"),
        ("--step -1", "from step 2 of 3 (0 to 2), at time 2"),
        ("--orbit 2", "2 frames, from step 0 of 3 (0 to 2), at time 0"),
        ("--orbit 2 --all-steps", "2 frames, from 2 of 3 steps"),
    ],
)
def test_render_says_which_steps_it_drew(tack, series, options, ending):
    assert tack(f"render run.pvd -o a.png --size 40x30 {options}").out.endswith(f"{ending}\n")


def test_convert_through_a_filter_names_what_is_lost(tack):
    result = tack("convert ball.vti --contour distance=3.5", "Bille é.STL")
    assert result.err.startswith("tack: warning: the format has no place for the fields 'a=b c'")
    radii = np.linalg.norm(io.read("Bille é.STL").positions() - 5, axis=1)
    assert result.status == 0 and len(radii) > 100 and abs(radii - 3.5).max() < 0.05


def test_a_name_that_the_output_s_encoding_lacks_is_escaped(tack, monkeypatch):
    Path("ball.vti").rename("温度.vti")
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", pipe := TextIOWrapper(BytesIO(), "cp1252"))
        assert tack("info 温度.vti").status == 0
    assert pipe.buffer.getvalue().startswith(b"\\u6e29\\u5ea6.vti")


def test_a_name_that_starts_with_a_tilde_and_is_no_user_s(tack):
    assert tack("convert ball.vti ~old.vti").status == 0
    assert tack("info ~old.vti").status == 0 and "~old.vti" in listing()


def test_a_file_may_be_converted_onto_itself(tack):
    before = io.read("ball.vti").fields["holed"].numpy()
    assert tack("convert ball.vti ball.vti").status == 0
    np.testing.assert_array_equal(io.read("ball.vti").fields["holed"], before)


@pytest.mark.parametrize(
    ("line", "status", "expected"),
    [
        ("info none.vtu", 1, "none.vtu: there is no such file"),
        ("info ball.vti --step last", 2, "'last' is not a valid integer"),
        ("convert ball.vti", 2, "Missing argument 'OUT'"),
        ("convert none.vtu a.obj", 2, "its suffix is .obj, and Tack writes .vti"),
        ("convert ball.vti a.png", 2, "for a picture of a dataset, render it"),
        ("convert none.vtu no/a.vtu", 2, "there is no folder"),
        ("convert ball.vti a.stl", 1, "cannot write a.stl: the format holds surfaces"),
        ("convert ball.vti a.vtu --contour q=1", 1, "there is no field 'q'"),
    ],
)
def test_a_mistake_is_one_line_and_changes_no_file(tack, line, status, expected):
    result = tack(line)
    assert (result.status, result.out, result.err.count("\n")) == (status, "", 1)
    assert expected in result.err and listing() == ["ball.vti"]
