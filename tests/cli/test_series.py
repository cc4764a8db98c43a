"""Commands on all of a file's time steps, on a time between them, and on patterns."""

from pathlib import Path

import pytest

from tack import io
from tests.cli.test_commands import listing, tack  # noqa: F401 (a fixture)
from tests.cli.test_tables import assert_has
from tests.io.stepping import values_by_vtk
from tests.io.test_write import triangles
from tests.ranks import run_on_ranks

# ruff: noqa: F811


@pytest.fixture
def run(tack):
    """Files for the times 0, 0.5 and 2, with `u` = 1 + 4 t on two triangles, and their list."""
    for name, time in (("out_8", 0), ("out_9", 0.5), ("out_10", 2)):
        data = triangles()
        data.fields["u"], data.metadata["time"] = [1.0 + 4 * time] * 4, time
        io.write(f"{name}.vtu", data)
        io.append("run.vtu.series", data)


DOUBLED = {0: [2] * 4, 0.5: [6] * 4, 2: [18] * 4}


@pytest.mark.parametrize(("file", "out"), [("out_*.vtu", "a.vtkhdf"), ("run.vtu.series", "a.pvd")])
def test_convert_filters_and_keeps_every_step(tack, run, file, out):
    result = tack(f"convert {file} {out} --calc v=2*u")
    assert (result.out, result.err) == (f"Wrote {out}: 3 steps, from time 0 to 2\n", "")
    assert values_by_vtk(Path(out), "v") == DOUBLED
    assert tack(f"convert {out} {out} --calc w=2*u").status == 0
    assert values_by_vtk(Path(out), "w") == DOUBLED


def test_a_time_is_interpolated(tack, run):
    assert tack("convert out_*.vtu a.pvd --time 1.25").status == 0
    assert values_by_vtk(Path("a.pvd")) == {1.25: [6] * 4}
    assert tack("convert out_*.vtu a.pvd --step -1").status == 0
    assert values_by_vtk(Path("a.pvd")) == {2: [9] * 4}
    described = " ".join(tack("info run.vtu.series --time 1.25").out.split())
    assert "Shown time 1.25, between steps 1 and 2" in described and "on points 6 " in described
    result = tack("probe out_*.vtu --point 1,0,0 --time 0.25 -o a.csv")
    assert result.out == "Wrote a.csv: 1 row, from steps 0 and 1, at time 0.25\n"
    assert_has(Path("a.csv").read_text(), {"u": [2]})


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("convert out_*.vtu a.vtu", 1, "write .pvd or .vtkhdf to keep them all, or choose"),
        ("convert out_*.vtu a.pvd --time 3", 1, "--time is 3, but the series runs from 0 to 2"),
        ("convert out_*.vtu a.pvd --step 3", 1, "steps are 0 to 2"),
        ("convert out_*.vtu a.pvd --calc v=w", 1, "in step 0 of 3"),
        ("convert none_*.vtu a.pvd", 1, "no file has or matches"),
        ("info out_*.vtu --step 1 --time 1", 2, "--step and --time exclude each other"),
        ("integrate out_*.vtu --all-steps --time 1", 2, "--time and --all-steps exclude"),
        ("info ball.vti --time 0", 1, "has no time steps: leave out --time"),
    ],
)
def test_mistakes(tack, run, line, status, message):
    files, result = listing(), tack(line)
    assert (result.status, result.err.count("\n"), listing()) == (status, 1, files)
    assert message in result.err


ON_RANKS = """
from tack.cli import execute
for line in [
    "convert out_*.vtu a.pvd --calc v=2*u",
    "convert run.vtu.series a.vtkhdf --calc v=2*u",
    "convert a.vtkhdf b.pvd --time 1.25",
    "probe a.pvd --point 1,0,0 --all-steps -o a.csv",
]:
    assert execute(line.split()) == 0
"""


def test_ranks_share_the_steps(tack, run):
    assert run_on_ranks(Path.cwd(), 2, ON_RANKS).count("Wrote") == 4
    assert values_by_vtk(Path("a.pvd"), "v") == values_by_vtk(Path("a.vtkhdf"), "v") == DOUBLED
    assert values_by_vtk(Path("b.pvd")) == {1.25: [6] * 4}
    assert_has(Path("a.csv").read_text(), {"time": [0, 0.5, 2], "u": [1, 3, 9]})


def test_a_range_chooses_among_the_steps(tack, run):
    assert "2 steps, from time 0.5 to 2" in tack("convert run.vtu.series a.pvd --steps 1:").out
    assert io.times("a.pvd") == [0.5, 2]
    table = tack("probe run.vtu.series --point 0.1,0.1,0 --steps ::2").out
    assert [row.split(",")[0] for row in table.split()] == ["time", "0.0", "2.0"]
    assert "none of the steps" in tack("convert run.vtu.series b.pvd --steps 5:").err
    assert "no range" in tack("convert run.vtu.series b.pvd --steps 5").err
