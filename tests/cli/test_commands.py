"""The commands as a user meets them: what they write, what they say, and their exit status."""

import importlib.metadata
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import PIL.Image
import pytest

from tack import cli, io
from tack.runtime import cache
from tack.runtime.devices import DEVICE_TYPES
from tests.io.files import image, write


@pytest.fixture
def tack(capfd, tmp_path, monkeypatch):
    """Runs a command line in this process, in a folder that holds `ball.vti`.

    Its `distance` is from a point off the centre, and its `x` rises along that axis.
    """
    z, y, x = np.indices((12, 12, 12), "f4").reshape(3, -1)
    distance = np.sqrt((x - 5) ** 2 + (y - 5) ** 2 + (z - 5) ** 2)
    holed = np.where(x == 0, np.nan, x / 10)
    fields = {"distance": distance, "x": x, "a=b c": distance, "holed": holed}
    write(tmp_path / "raw.vti", image((12, 12, 12), fields)).rename(tmp_path / "ball.vti")
    monkeypatch.chdir(tmp_path)

    def run(line, *more):
        status = cli.execute([*line.split(), *map(str, more)])
        out, err = capfd.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    return run


def listing(folder="."):
    return sorted(path.name for path in Path(folder).iterdir())


def pixels(path):
    with PIL.Image.open(path) as picture:
        return np.asarray(picture.convert("RGB")).astype(int)


def drawn(path):
    return (pixels(path) != 255).any(axis=2)


def test_a_real_file_in_a_new_process_with_no_display(tmp_path, sample):
    environment = {name: value for name, value in os.environ.items() if "DISPLAY" not in name}
    arguments = ["render", sample("ironProt.vtk"), "--contour", "scalars=127.5", "-o", "p.png"]
    process = subprocess.run(
        [sys.executable, "-m", "tack", *arguments],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert (process.returncode, process.stderr) == (0, "")
    assert process.stdout.startswith("Wrote p.png: 7,424 points")
    assert listing(tmp_path) == ["p.png"]
    covered = drawn(tmp_path / "p.png")
    assert covered.shape == (768, 1024) and 0.1 < covered.mean() < 0.6


def test_a_ball_is_a_disc_of_the_colour_and_size_asked_for(tack):
    result = tack("render ball.vti -o b.PNG --size 200x100 --color red --contour", "a=b c=4")
    assert (result.status, result.err) == (0, "")
    covered = drawn("b.PNG")
    assert covered.shape == (100, 200)
    height, width = covered.any(axis=1).sum(), covered.any(axis=0).sum()
    assert covered.sum() == pytest.approx(np.pi / 4 * width * height, rel=0.05)
    assert width == pytest.approx(height, rel=0.05)
    red, green, blue = np.median(pixels("b.PNG")[covered], axis=0)
    assert red > 100 and max(green, blue) < red / 3


def test_the_view_is_from_the_side_that_it_names(tack):
    def centre(view):
        command = "render ball.vti --contour distance=4 --color x -o v.png --size 90x90 --view"
        assert tack(command, view).status == 0
        return pixels("v.png")[45, 45]

    # The colour map runs from purple to yellow.
    (_, green, blue), (_, far_green, far_blue) = centre("x"), centre("-x")
    assert green > 2 * blue and far_blue > 2 * far_green
    assert centre("0,0").tolist() == centre("+X").tolist()
    assert centre("-180,0").tolist() == pytest.approx(centre("-x").tolist(), abs=2)


def test_a_tall_picture_from_a_chosen_view_cuts_nothing_off(tack):
    assert tack("render ball.vti -o t.png --size 60x240 --view 30,20").status == 0
    columns = drawn("t.png").any(axis=0)
    assert columns.mean() > 0.5 and not columns[0] and not columns[-1]


@pytest.mark.parametrize(
    ("contour", "expected"),
    [
        ("x=99", "the surface at 99 is empty: 'x' ranges from 0.0 to 11.0"),
        ("holed=-1.5", "the surface at -1.5 is empty: 'holed' ranges from 0.1 to 1.1"),
    ],
)
def test_a_level_outside_the_range(tack, contour, expected):
    result = tack("render ball.vti -o e.png --size 40x30 --contour", contour)
    assert (result.status, result.err) == (0, f"tack: warning: {expected}\n")
    assert not drawn("e.png").any()


def test_a_later_filter_gets_the_result_of_the_one_before(tack):
    result = tack("render ball.vti -o a.png --contour distance=4 --contour x=2.5")
    points, cells = (word for word in result.out.split() if word.isdigit())
    assert points == cells != "0", "a closed loop of lines"
    result = tack("render ball.vti -o a.png --contour distance=4 --streamlines x")
    assert result.status == 1
    assert "cannot apply --streamlines x to the result of --contour distance=4: " in result.err


def test_the_range_of_a_real_integer_field(tack, sample):
    result = tack("render -o e.png --size 40x30 --contour scalars=300", sample("ironProt.vtk"))
    assert "'scalars' ranges from 0 to 255\n" in result.err


@pytest.mark.quick
@pytest.mark.parametrize(
    ("line", "status", "expected"),
    [
        ("render absent.vtk -o old.png", 1, "cannot read absent.vtk: there is no such file"),
        ("render cut.vti -o old.png", 1, "cannot read cut.vti: it is cut short"),
        ("render ball.vti -o old.png --contour q=1", 1, ": there is no field 'q': the fields are"),
        ("render ball.vti -o old.png --color q", 1, "'distance', 'x', 'a=b c', 'holed'"),
        ("render ball.vti -o old.png --device cpu:7", 1, "there is no device cpu:7"),
        ("render ball.vti -o old.png --device gpu", 2, "'gpu' is not a device"),
        ("render ball.vti -o old.png --contour 3", 2, "'3' is not NAME=LEVEL"),
        ("render ball.vti -o old.png --contour x=1;5", 2, "'1;5' is not a number"),
        ("render ball.vti -o old.png --contour x=nan", 2, "'nan' is not a number"),
        ("render ball.vti -o old.png --size 800", 2, "'800' is not WIDTHxHEIGHT"),
        ("render ball.vti -o old.png --size 0x10", 2, "from 1 to"),
        ("render ball.vti -o old.png --size 99999x10", 2, "from 1 to"),
        ("render ball.vti -o old.png --view top", 2, "one of x, -x, y"),
        ("render ball.vti -o old.png --colour x", 2, "--color"),
        ("render ball.vti a.png", 2, "(usage: tack render -o OUT [OPTIONS] FILE)"),
        ("convert ball.vti a.vtu -o b.vtu", 2, "(usage: tack convert [OPTIONS] FILE OUT)"),
        ("paint", 2, "No such command"),
    ],
)
def test_a_mistake_is_one_line_and_changes_no_file(tack, line, status, expected):
    Path("old.png").write_text("old")
    Path("cut.vti").write_bytes(Path("ball.vti").read_bytes()[:5000])
    result = tack(line)
    assert (result.status, result.out) == (status, "")
    assert result.err.startswith("tack: error: ") and result.err.count("\n") == 1
    assert expected in result.err
    assert listing() == ["ball.vti", "cut.vti", "old.png"]
    assert Path("old.png").read_text() == "old"


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("absent/a.png", "there is no folder"),
        ("ball.vti/a.png", "there is no folder"),
        ("ball.vti", "must end in .gif, .mp4, .png"),
        (".", "is a folder"),
        ("a" * 300 + ".png", "too long"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_output_is_noticed_before_the_file_is_read(tack, output, expected):
    result = tack("render absent.vtk -o", output)
    assert result.status and expected in result.err and result.err.count("\n") == 1


def test_a_folder_that_may_not_be_written(tack, monkeypatch):
    monkeypatch.setattr(os, "access", lambda *_: False)  # The administrator may write anywhere.
    assert "you may not write to" in tack("demo").err


def test_interrupting_leaves_no_traceback(tack, monkeypatch):
    def interrupted(path, **options):
        raise KeyboardInterrupt

    monkeypatch.setattr(io, "read", interrupted)
    result = tack("render ball.vti -o a.png")
    assert (result.status, result.err.strip(), listing()) == (130, "", ["ball.vti"])


def test_a_missing_extra_is_one_line(tack, monkeypatch):
    monkeypatch.setitem(sys.modules, "vtkmodules.vtkIOXML", None)
    result = tack("render ball.vti -o a.png")
    assert result.status == 1 and "`vis` extra" in result.err and result.err.count("\n") == 1


def test_debug_mode_keeps_the_traceback(tack):
    sys.modules["tack"].set_debug(True)
    with pytest.raises(io.ReadError):
        tack("render absent.vtk -o a.png")


@pytest.mark.parametrize("has_extras", [True, False])
def test_the_demo_says_where_its_picture_is(tack, tmp_path, monkeypatch, has_extras):
    with monkeypatch.context() as patch:
        for name in () if has_extras else [*sys.modules, "matplotlib", "vtkmodules"]:
            if name.startswith(("matplotlib", "PIL", "vtk")):
                patch.setitem(sys.modules, name, None)
        result = tack("demo --size 320x240")
    assert (result.status, result.err.count("\n")) == (0, not has_extras)
    assert has_extras or ("no colour bar" in result.err and "`vis` extra" in result.err)
    assert str(tmp_path / "tack-demo.png") in result.out
    assert 0.25 < drawn("tack-demo.png").mean() < 0.7
    assert len(np.unique(pixels("tack-demo.png").reshape(-1, 3), axis=0)) > 2000


def test_cache_info_and_clear(tack, tmp_path, monkeypatch):
    monkeypatch.setenv("TACK_CACHE", "write")
    monkeypatch.setenv("TACK_CACHE_DIR", str(tmp_path / "kernels"))
    assert "Entries:  0\n" in tack("cache info").out
    for name in "ab":
        cache.store(cache.key(name), {}, bytes(2**19))
    (tmp_path / "kernels" / "notes.txt").write_text("mine")

    info = tack("cache info").out
    assert str(tmp_path / "kernels") in info
    assert "Entries:  2\n" in info and "1.0 MiB of 1,024.0 MiB" in info
    with monkeypatch.context() as patch:
        patch.setenv("TACK_CACHE", "read")
        assert tack("cache clear").err.startswith("tack: error: TACK_CACHE is 'read'")
    assert tack("cache clear").out.startswith("Removed 2 entries")
    assert listing("kernels") == ["notes.txt"]

    monkeypatch.setenv("TACK_CACHE_SIZE", "lots")
    assert tack("cache info").err.startswith("tack: error: TACK_CACHE_SIZE is 'lots'")


def test_devices_version_and_help(tack):
    cpu, capabilities, *others = tack("devices").out.splitlines()
    assert cpu.startswith("cpu ") and capabilities.split()[:2] == ["f64:", "yes,"]
    assert all(any(line.startswith(name) for line in others) for name in DEVICE_TYPES[1:])
    assert importlib.metadata.version("tack-compute") in tack("--version").out
    assert all(name in tack("").err for name in ("cache", "demo", "devices", "render"))
    assert "--contour NAME=LEVEL" in tack("render -h").out
