"""`tack render`'s looks and animations."""

from pathlib import Path

import numpy as np
import PIL.Image
import pytest

import tack.dataset as td
from tack import io
from tack.io.series.steps import Files
from tack.rendering import Camera, Scene, render
from tests.cli.test_commands import drawn, pixels, tack  # noqa: F401 (a fixture)
from tests.ranks import mpiexec

# ruff: noqa: F811

SIZE = (200, 150)


def assert_shows(path, image):
    np.testing.assert_array_equal(pixels(path), image.numpy()[..., :3])


def test_options_mean_what_they_do_in_python(tack):
    line = "--color distance --cmap magma --clim 1:9 --log --opacity 0.5 --outline --axes"
    result = tack(f"render ball.vti -o a.png --size 200x150 {line} --background black --title A")
    assert (result.status, result.err) == (0, "")
    scale = {"color": "distance", "cmap": "magma", "clim": (1, 9), "log": True}
    rest = {"outline": True, "axes": True, "title": "A", "background": "black", "opacity": 0.5}
    assert_shows("a.png", render(io.read("ball.vti"), size=SIZE, **scale, **rest))


def test_the_only_field_is_the_default_colour(tack):
    scan = io.read("ball.vti", fields=["distance"])
    io.write("scan.vti", scan)
    cut = td.slice_plane(scan, (0, 0, 5), "z")
    for line, data, looks in [
        ("--slice z=5", cut, {"color": "distance"}),
        ("--slice z=5 --cmap gray", cut, {"color": "distance", "cmap": "gray"}),
        ("--slice z=5 --color none", cut, {}),
        ("--contour distance=3", td.contour(scan, "distance", 3), {}),
    ]:
        assert tack(f"render scan.vti -o a.png --size 200x150 {line}").status == 0
        assert_shows("a.png", render(data, size=SIZE, **looks))


def test_the_options_of_figures_mean_what_they_do_in_python(tack):
    data = io.read("ball.vti")
    data.fields["v"] = data.positions()
    io.write("ball.vti", data)
    line = "--slice z=5 --color distance --bands 4 --center 3 --lic v --contour-lines 2,4"
    line += " --contour-field x --contour-color red --bar-location bottom --bar-format .1f"
    line += " --bar-title r --layer --slice z=5 --clip x --legend half --box a,b,c --label 2,2,5=P"
    result = tack(f"render ball.vti -o a.png --size 320x300 {line}")
    assert (result.status, result.err) == (0, "")
    cut, bar = td.slice_plane(data, (0, 0, 5), "z"), {"bar_location": "bottom", "bar_format": ".1f"}
    lines = {"contours": [2, 4], "contour_field": "x", "contour_color": "red", "lic": "v"}
    scene = Scene().add(cut, color="distance", bands=4, center=3, color_bar="r", **bar, **lines)
    scene.add(td.clip(cut, td.Plane(data.bounds.mean(axis=0), (1, 0, 0))), label="half")
    scene.add_label((2, 2, 5), "P").add_axes(("a", "b", "c"))
    assert_shows("a.png", scene.render(size=(320, 300)))


def test_a_figure_or_a_model_is_written_by_its_suffix(tack):
    line = "render ball.vti --slice y --color distance --size 320x240 -o"
    assert [tack(line, name).status for name in ("a.svg", "a.pdf", "a.glb")] == [0, 0, 0]
    assert all(f">{text}</text>" in Path("a.svg").read_text("utf-8") for text in ("z", "distance"))
    assert [Path(name).read_bytes()[:4] for name in ("a.pdf", "a.glb")] == [b"%PDF", b"glTF"]
    assert "is no animation" in tack(line, "b.pdf", "--orbit", "3").err


def test_a_volume_holds_what_the_filters_leave(tack):
    data, line = io.read("ball.vti"), "render ball.vti -o a.png --size 200x150 --opacity 0,0.5"
    scene = Scene().add_volume(data, "x", opacity=[0, 0.5])
    assert tack(line, "--color", "x", "--volume").status == 0
    assert_shows("a.png", scene.render(size=SIZE))
    assert tack(f"{line} --volume x --contour distance=4 --parallel --view -y").status == 0
    scene.add(td.contour(data, "distance", 4))
    camera = Camera.fit(scene, azimuth=-90, elevation=0, parallel=True, size=SIZE)
    assert_shows("a.png", scene.render(size=SIZE, camera=camera))


def test_layers_of_one_field_share_a_scale_and_a_bar(tack):
    line = "render ball.vti -o a.png --size 320x300 --calc u=2*x --slice x=1 --color u --layer"
    data = io.read("ball.vti")
    data.fields["u"] = 2 * data.fields["x"].numpy()
    near, far = (td.slice_plane(data, (x, 0, 0), "x") for x in (1, 9))
    assert tack(f"{line} --slice x=9 --color u --cmap magma").status == 0
    scale = {"color": "u", "cmap": "magma", "clim": (2, 18)}
    assert_shows("a.png", Scene().add(near, **scale).add(far, **scale).render(size=(320, 300)))
    assert tack(f"{line} --slice x=9 --color distance --log").status == 0
    scene = Scene().add(near, color="u").add(far, color="distance", cmap="plasma", log=True)
    assert_shows("a.png", scene.render(size=(320, 300)))


def test_a_colour_may_be_an_expression_or_a_component(tack):
    data = io.read("ball.vti")
    data.fields["v"] = data.positions()
    io.write("ball.vti", data)
    for color in "v_y", "where(x<=5,distance,0)":
        assert tack("render ball.vti -o a.png --size 200x150 --color", color).status == 0
        assert_shows("a.png", render(data, color=color, size=SIZE))


def test_filters_carry_only_the_fields_that_expressions_use(tack):
    data = io.read("ball.vti")
    data.fields["id"] = np.arange(data.num_cells)  # Glyphs at points would warn of losing it.
    io.write("ball.vti", data)
    line = "render ball.vti -o a.png --size 40x30 --slice z --calc q=2*x --glyphs q+y=5 --color"
    result = tack(line, "a=b c - pi")
    assert (result.status, result.err) == (0, "") and drawn("a.png").any()


def test_a_colour_that_no_surface_takes_is_a_warning(tack):
    result = tack("render ball.vti -o a.png --size 40x30 --volume x --color distance")
    assert result.status == 0 and "--color and --edges are for surfaces" in result.err


@pytest.mark.parametrize(
    ("words", "look"), [("--shade", {"shade": True}), ("--mode maximum", {"mode": "maximum"})]
)
def test_a_volume_is_shaded_or_projected(tack, words, look):
    assert tack(f"render ball.vti -o a.png --size 200x150 --volume distance {words}").status == 0
    scene = Scene().add_volume(io.read("ball.vti"), "distance", **look)
    assert_shows("a.png", scene.render(size=SIZE))


def test_an_integral_shares_no_scale_with_its_field(tack):
    line = "--volume distance --mode integral --layer --color distance --opacity 0.2"
    assert tack(f"render ball.vti -o a.png --size 400x300 {line}").err == ""
    scene = Scene().add_volume(data := io.read("ball.vti"), "distance", mode="integral")
    scene.add(data, color="distance", cmap="plasma", opacity=0.2)
    assert_shows("a.png", scene.render(size=(400, 300)))


def test_time_steps_share_the_scale_of_an_integral(tack):
    entries = ""
    for step in (1, 2):
        data = td.uniform_grid((2, 2, 2))
        data.fields["u"] = np.full(8, step, np.float32)
        io.write(f"{step}.vti", data)
        entries += f'<DataSet timestep="{step}" file="{step}.vti"/>'
    Path("a.pvd").write_text(
        f'<VTKFile type="Collection"><Collection>{entries}</Collection></VTKFile>'
    )
    line = "--volume u --mode integral --cmap gray --view z --parallel --size 40x40"
    assert tack(f"render a.pvd --all-steps -o a.png {line}").err == ""
    # The second step's diagonal sets the limit: 2√3, rounded up.
    middles = [pixels(f"a-000{step}.png")[20, 20, 0] for step in range(2)]
    np.testing.assert_allclose(middles, [255 / 3.5, 2 * 255 / 3.5], atol=1.5)


def test_an_orbit_goes_once_around(tack):
    line = "render ball.vti --contour distance=4 --color x --size 90x90 --view x --orbit 4"
    assert tack(line, "-o", "a.png").out == "Wrote a-0000.png to a-0003.png: 4 frames\n"
    # From purple to yellow: the middle of the ball is at the highest, mean, lowest and mean x.
    green = [pixels(f"a-000{k}.png")[45, 45, 1] for k in range(4)]
    assert green[0] > green[1] + 40 and green[1] > green[2] + 40 and abs(green[3] - green[1]) < 9
    assert tack(line, "-o", "a.gif", "--fps", 4).out == "Wrote a.gif: 4 frames\n"
    with PIL.Image.open("a.gif") as gif:
        assert (gif.n_frames, gif.info["duration"]) == (4, 250)


@pytest.mark.parametrize("scale", ["", "--clim 0,2 --view z"], ids=["found", "given"])
def test_time_steps_share_one_camera_and_one_colour_scale(tack, scale):
    entries = ""
    for step in range(3):
        data = td.triangulate(td.uniform_grid((2, 2), origin=(step, 0)))
        data.fields["u"] = np.full(4, step, np.float32)
        io.write(f"{step}.vtu", data)
        entries += f'<DataSet timestep="{step}" file="{step}.vtu"/>'
    Path("a.pvd").write_text(
        f'<VTKFile type="Collection"><Collection>{entries}</Collection></VTKFile>'
    )
    result = tack(
        "render a.pvd --all-steps --color u --cmap gray --background red -o a.png --size 100x40 "
        + scale
    )
    assert (result.status, result.err) == (0, "")
    rows = np.array([pixels(f"a-000{step}.png")[20, [20, 50, 80], :2] for step in range(3)])
    assert (rows[~np.eye(3, dtype=bool)] == (255, 0)).all()
    np.testing.assert_allclose(rows[..., 1].diagonal(), [0, 128, 255], atol=1)


def test_time_steps_are_read_once_if_the_scale_and_the_camera_are_given(tack, monkeypatch):
    def step(k):
        data = td.uniform_grid((5, 5))
        data.fields["u"] = (k + 1 - data.positions()[:, 0]).astype(np.float32)
        return data

    td.Series(step, range(4)).save("a.pvd")
    read, load = [], Files.convert
    monkeypatch.setattr(Files, "convert", lambda s, k, *a: read.append(k) or load(s, k, *a))
    line = "render a.pvd --clip u=0 --color u --background red --size 90x90"
    assert tack(line, "--all-steps", "-o", "twice.png", "--clim", "0,4").err == ""
    assert tack(line, "--all-steps", "-o", "once.png", "--clim", "0,4", "--view", "z").err == ""
    assert read == [0, 1, 2, 3] * 3
    for k in range(4):
        np.testing.assert_array_equal(pixels(f"once-000{k}.png"), pixels(f"twice-000{k}.png"))
    assert "steps 1 and 2, at time 1.5" in tack(line, "--time", "1.5", "-o", "between.png").out


@pytest.mark.parametrize(
    ("line", "status", "expected"),
    [
        ("-o a.gif", 2, "add --orbit FRAMES or --all-steps"),
        ("-o a.mp4", 2, "an MP4 is an animation: add --orbit"),
        ("-o a.gif --orbit 2 --fps 60", 2, "at most 50: for more, write an .mp4"),
        ("-o a.png --shade", 2, "--shade needs a --volume"),
        ("-o a.png --color x --mode maximum", 2, "--mode needs a --volume"),
        ("-o a.png --volume x --mode mip", 2, "'maximum', 'integral'"),
        ("-o a.png --volume x --mode integral --shade", 2, "--shade does not go with"),
        ("-o a.gif --orbit 0", 2, "--orbit"),
        ("-o a.gif --all-steps --step 1", 2, "exclude each other"),
        ("-o a.png --volume", 1, "--volume needs a field's name: the fields are 'distance'"),
        ("-o a.png --volume q", 1, "there is no field 'q'"),
        ("-o a.png --color x --cmap virdis", 2, "try 'viridis'"),
        ("-o a.png --color x --clim 3", 2, "is not LOW:HIGH"),
        ("-o a.png --color x --component y", 1, "component must be"),
        ("-o a.png --color x --clim 5:1", 2, "the lower limit comes first, as in 1:5"),
        ("-o a.png --cmap magma", 2, "--cmap needs a field: add --color FIELD"),
        ("-o a.png --component x", 2, "--component needs a field"),
        ("-o a.png --color x --rgb", 1, "rgb needs a field of red, green and blue"),
        ("-o a.png --volume x --rgb", 2, "--rgb is for surfaces"),
        ("-o a.png --background blak", 2, "'--background': it must be none, or a colour"),
        ("-o a.png --line-width 0", 2, "'--line-width': it must be a number from 0.1 to"),
        ("-o a.gif --all-steps", 1, "ball.vti has no time steps"),
        ("-o a.png --opacity 50", 2, "from 0 to 1"),
        ("-o a.png --opacity 0,1", 2, "only a --volume"),
    ],
)
def test_a_mistake_is_one_line(tack, line, status, expected):
    result = tack(f"render ball.vti {line}")
    assert (result.status, result.err.count("\n")) == (status, 1) and expected in result.err
    assert not list(Path().glob("a.*"))


@pytest.mark.slow
def test_under_mpiexec_the_ranks_draw_one_picture(tack, tmp_path):
    io.write("ball.pvtu", td.split(td.contour(io.read("ball.vti"), "distance", 4), 2))
    line = "render ball.pvtu --color x --size 200x150 --orbit 2 -o"
    assert tack(line, "one.png").status == 0
    job = mpiexec(tmp_path, 3, "-m", "tack", *line.split(), "all.png")
    assert (job.returncode, job.stdout) == (0, "Wrote all-0000.png to all-0001.png: 2 frames\n")
    assert drawn("all-0001.png").mean() > 0.1
    np.testing.assert_array_equal(pixels("all-0001.png"), pixels("one-0001.png"))
