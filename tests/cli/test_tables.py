"""`tack probe`, `tack integrate` and `tack force`, on fields whose answers are known exactly."""

import csv
from pathlib import Path

import numpy as np
import pytest

import tack.dataset as td
from tack import io
from tests.cli.test_commands import listing, tack  # noqa: F401 (a fixture)
from tests.cli.test_files import series  # noqa: F401 (a fixture)
from tests.ranks import mpiexec

# ruff: noqa: F811


@pytest.fixture
def tank(tack):
    """A cube from 0 to 2 with `p` = 2 - z and `U` = (x, 0, 0), whole and in pieces."""
    data = td.uniform_grid((3, 3, 3), dtype="f8")
    data.fields.update(p=2 - data.positions()[:, 2], U=data.positions() * [1, 0, 0])
    data.sets["gate"] = ("faces", td.Values(data, "faces").positions()[:, 0] == 2)
    io.write("tank.vti", data)
    io.write("tank.pvti", td.split(data, 2))
    return data


def columns(text):
    names, *rows = csv.reader(text.splitlines())
    return dict(zip(names, zip(*rows, strict=True), strict=True))


def assert_has(text, expected):
    found = columns(text)
    for name, values in expected.items():
        np.testing.assert_allclose([float(x or "nan") for x in found[name]], values, atol=1e-6)


LINE = "probe --line 0.5,1,0:0.5,1,3 --count 4 --field p --field U_x*2"
PROFILE = {"distance": [0, 1, 2, 3], "p": [2, 1, 0, np.nan], "U_x*2": [1, 1, 1, np.nan]}
GATE = "force --pressure 3*p --where gate --about 0,1,0"
LOAD = {"force_x": [12], "force_z": [0], "moment_y": [8], "moment_z": [0]}


@pytest.mark.parametrize("file", ["tank.vti", "tank.pvti"])
@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("probe --point 0.5,1,0.25 --point 2,2", {"p": [1.75, 2], "U_x": [0.5, 2]}),
        (LINE, PROFILE),
        ("integrate --field U --flux U", {"measure": [8], "U_x": [8], "U_y": [0], "flux(U)": [8]}),
        ("integrate --where gate --calc q=p+1 --field q", {"measure": [4], "q": [8]}),
        (GATE, LOAD),
    ],
)
def test_the_numbers(tack, tank, file, line, expected):
    result = tack(line, file)
    assert result.status == 0 and bool(result.err) == (line == LINE)
    assert_has(result.out, expected)


def test_a_block_is_a_region_and_its_name_stays_text(tack):
    blocks = [td.uniform_grid((2, 2)), td.uniform_grid((4, 2), origin=(5, 0))]
    blocks[0].name, blocks[1].name = "=1+1", "tôle"
    io.write("a.vtm", td.PartitionedDataSet(blocks))
    assert tack("integrate a.vtm --where =1+1 --where tôle -o a.csv").out == "Wrote a.csv: 2 rows\n"
    assert Path("a.csv").read_text("utf-8") == "\ufeffwhere,measure\n'=1+1,1.0\ntôle,3.0\n"


def test_all_steps_give_a_history(tack, series):
    result = tack("integrate run.pvd --field u --all-steps")
    assert_has(result.out, {"time": [0, 0.5, 2], "measure": [1, 2, 3], "u": [0, 2, 6]})
    assert "the table is from step 0 of 3" in tack("integrate run.pvd").err


def test_convert_writes_a_table(tack, tank):
    assert tack("convert tank.vti --calc q=p+z -o a.csv").status == 0
    assert_has(Path("a.csv").read_text("ascii"), {"q": [2] * 27, "z": tank.positions()[:, 2]})


@pytest.mark.parametrize(
    ("line", "status", "expected"),
    [
        ("probe", 2, "give either --point"),
        ("probe --point 1", 2, "'1' is not a point"),
        ("probe --line 0,0,0", 2, "is not two points"),
        ("probe --point 1,1 --count 5", 2, "--count is for a --line"),
        ("probe --point 1,1 --field q -o a.csv", 1, "there is no field 'q'"),
        ("integrate -o a.vtu", 2, "must end in .csv"),
        ("integrate --where inlet", 1, "there is no set or block 'inlet'"),
        ("force", 2, "give --pressure"),
    ],
)
def test_a_mistake_is_one_line(tack, line, status, expected):
    result = tack(line, "ball.vti")
    assert (result.status, result.out, result.err.count("\n")) == (status, "", 1)
    assert expected in result.err and listing() == ["ball.vti"]


@pytest.mark.slow
def test_under_mpiexec_one_rank_prints_the_table(tack, tank, tmp_path):
    job = mpiexec(tmp_path, 3, "-m", "tack", *LINE.split(), "tank.pvti")
    assert job.returncode == 0
    assert_has(job.stdout, PROFILE)


def test_skipping_nan_tells_what_is_left(tack, tank):
    text = "where(p<1.5,5,nan)"
    found = tack(f"integrate tank.pvti --field {text} --skip-nan")
    assert_has(found.out, {"measure": [8], text: [20], f"measure({text})": [4]})


def test_a_plane_flow_is_not_silently_taken_for_a_wall(tack, tank):
    io.write("plane.vti", td.uniform_grid((3, 3)))
    assert "faces z" in tack("force plane.vti --pressure 1").err
    assert "faces z" not in tack("integrate tank.pvti --slice z=0.5 --flux U").err
