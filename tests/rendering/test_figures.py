"""Datasets and scenes in Matplotlib's axes."""

import io
import re

import matplotlib
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

import tack.dataset as td
from tack.rendering import Scene
from tests.rendering.scenes import mesh, sphere


@pytest.fixture
def ax():
    return Figure((4, 3), dpi=80).subplots()


def pixels_of(ax):
    (canvas := FigureCanvasAgg(ax.figure)).draw()
    return np.asarray(canvas.buffer_rgba())[::-1, :, :3].astype(int)


def colors_at(ax, places):
    pixels = pixels_of(ax)
    x, y = ax.transData.transform(places).astype(int).T
    return pixels[y, x]


def grey_at(ax, places):
    return colors_at(ax, places)[:, 0] / 255


def sheet(dims=(5, 3, 1)):
    """Its field is a + 2 b in the plane's own coordinates, which run from 1 to 5 and to 3."""
    data = td.uniform_grid(dims, (1, 1, 1))
    data.fields["u"] = np.float32(data.positions()[:, np.array(dims) > 1] @ (1, 2))
    return data


PLACES = np.array([[1.3, 1.2], [4.6, 1.3], [2, 2.7], [4.5, 2.5]])
LEVELS = (PLACES @ (1, 2) - 3) / 8


@pytest.mark.parametrize(
    ("dims", "names"), [((5, 3, 1), "xy"), ((5, 1, 3), "xz"), ((1, 5, 3), "yz")]
)
@pytest.mark.parametrize("pieces", [1, 2])
def test_flat_data_lies_in_data_coordinates(ax, dims, names, pieces):
    data = sheet(dims) if pieces == 1 else td.split(sheet(dims), pieces)
    assert data.plot(ax, color="u", cmap="gray") is ax
    assert (ax.get_xlim(), ax.get_ylim()) == ((1, 5), (1, 3))
    assert ax.get_xlabel() + ax.get_ylabel() == names
    np.testing.assert_allclose(grey_at(ax, PLACES), LEVELS, atol=0.015)
    bar = ax.images[0].colorbar
    assert (bar.vmin, bar.vmax, bar.ax.get_ylabel()) == (3, 11, "u")


@pytest.mark.parametrize(
    "settings",
    [{"xlim": (5, 1)}, {"ylim": (9, 0), "aspect": "auto"}, {"xscale": "log", "aspect": "auto"}],
    ids=str,
)
def test_the_data_follows_the_axes(ax, settings):
    sheet().plot(ax, color="u", cmap="gray").set(**settings)
    np.testing.assert_allclose(grey_at(ax, PLACES), LEVELS, atol=0.025)


def test_a_second_dataset_joins_the_first_in_its_plane(ax):
    rod = td.uniform_grid((2,), (2, 1, 2), 1)
    rod.fields["u"] = [0.0, 0.0]
    sheet((5, 1, 3)).plot(ax, color="white")
    rod.plot(ax, color="black", line_width=6)
    assert (ax.get_xlim(), ax.get_ylim(), ax.get_ylabel()) == ((1, 5), (1, 3), "z")
    assert grey_at(ax, [[2.5, 2], [2.5, 1.5]]) == pytest.approx([0, 1], abs=0.2)


def test_zooming_draws_new_pixels(ax):
    data = sheet()
    data.fields["c"] = np.float32(np.arange(8) % 2)
    pixels_of(data.plot(ax, color="c", cmap="gray"))
    ax.set(xlim=(1.999, 2.001), ylim=(1.5, 1.502))
    assert grey_at(ax, [[1.99997, 1.501], [2.00003, 1.501]]).tolist() == [0, 1]


def test_an_oblique_plane_has_coordinates_of_true_lengths(ax):
    right, up = np.array([0.6, 0.8, 0]), np.array([-0.48, 0.36, 0.8])
    data = sheet()
    data.geometry = np.float32(data.positions() @ [right, up, 7 * np.cross(right, up)])
    data.plot(ax, color="u", cmap="gray")
    np.testing.assert_allclose([ax.get_xlim(), ax.get_ylim()], [(1, 5), (1, 3)], atol=1e-4)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("0.6 x + 0.8 y", "−0.48 x + 0.36 y + 0.8 z")
    np.testing.assert_allclose(grey_at(ax, PLACES), LEVELS, atol=0.015)


@pytest.mark.parametrize("dpi", [50, 200])
def test_a_pdf_has_pixels_at_its_resolution(ax, dpi):
    sheet().plot(ax, color="u", color_bar=False).figure.savefig(
        file := io.BytesIO(), format="pdf", dpi=dpi
    )
    (width,) = {*re.findall(rb"/Width (\d+)", file.getvalue())}
    assert int(width) == pytest.approx(ax.get_position().width * 4 * dpi, abs=2)


def test_a_panel_keeps_the_scene_as_it_was_and_follows_its_own_limits():
    left, right = Figure((8, 3), dpi=80).subplots(1, 2)
    scene = Scene().add(sheet(), color="u", cmap="gray")
    scene.plot(left)
    scene.actors[0].color = "-u"
    scene.plot(right).images[0].set_clim(-19, -3)
    np.testing.assert_allclose(grey_at(left, PLACES), LEVELS, atol=0.015)
    np.testing.assert_allclose(grey_at(right, PLACES), 1 - LEVELS / 2, atol=0.015)
    assert scene.actors[0].limits == (-11, -3)


def test_a_scene_in_space_is_round_with_its_labels_on_it(ax):
    scene = Scene().add(mesh(*sphere(8)), color="red", label="ball").add_label((0, 0, 0), "centre")
    pixels = pixels_of(scene.plot(ax))
    ax.get_legend().remove()
    y, x = np.argwhere(pixels_of(ax) @ (1, -1, 0) > 60).T
    assert np.ptp(x) == pytest.approx(np.ptp(y), rel=0.04) and np.ptp(y) > 140
    (label,) = ax.texts
    middle = (x.min() + x.max()) / 2, (y.min() + y.max()) / 2
    np.testing.assert_allclose(ax.transData.transform(label.xy), middle, atol=4)
    assert (pixels != pixels_of(ax)).any()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("layout", ["tight", "constrained"])
def test_a_box_is_laid_out_for_the_size_that_its_panel_ends_with(layout):
    left, _ = Figure((12, 6), dpi=80, layout=layout).subplots(1, 2)
    td.uniform_grid((2, 2, 2), spacing=7).plot(left, color="x", box=True)
    left.figure.set_size_inches(6, 2.5)
    pixels_of(left)
    boxes = [text.get_window_extent() for text in left.texts]
    assert {"x", "y", "z", "0"} <= {text.get_text() for text in left.texts}
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)
    assert all(left.bbox.padded(3).count_contains(box.corners()) == 4 for box in boxes)


def test_text_stays_text_in_an_svg_file_and_a_fields_name_is_no_math(tmp_path):
    data = td.uniform_grid((2, 2, 2))
    data.fields["$a$ <b>"] = data.positions()[:, 0]
    scene = Scene(title=r"$\frac{$").add(data, color="$a$ <b>", bar_format="{:.1f} K")
    scene.add_axes(("east", "north", "up")).add_label((1, 1, 1), "peak").save(tmp_path / "a.svg")
    texts = set(re.findall(r">([^<>]+)</text>", (tmp_path / "a.svg").read_text("utf-8")))
    assert texts >= {r"$\frac{$", "$a$ &lt;b&gt;", "east", "north", "up", "peak", "0.4 K", "1.0"}


def test_a_style_shows_through(ax):
    with matplotlib.rc_context({"axes.facecolor": "black"}):
        ax = Figure((4, 3), dpi=80).subplots()
    sheet().plot(ax, color="red").set(xlim=(0, 5))
    assert colors_at(ax, [[0.5, 2], [3, 2]]).tolist() == [[0, 0, 0], [255, 0, 0]]


@pytest.mark.parametrize("pieces", [1, 2])
def test_a_probed_line_is_a_line_plot(ax, pieces):
    line = td.probe_line(sheet(), (1, 1, 1), (7, 1, 1), 13)
    (line if pieces == 1 else td.split(line, pieces)).plot(ax, linestyle=":")
    (curve,), distances = ax.lines, np.arange(13) / 2
    expected = np.c_[distances, np.where(distances <= 4, 3 + distances, np.nan)]
    np.testing.assert_allclose(curve.get_xydata(), expected, rtol=1e-6)
    assert (ax.get_xlabel(), ax.get_ylabel(), curve.get_linestyle()) == ("distance", "u", ":")


def test_a_line_plot_takes_expressions_and_shows_cells_as_steps(ax):
    rod = td.uniform_grid((1, 3), spacing=2)
    rod.fields["v"] = np.float32([[3, 4], [6, 8]])
    rod.plot(ax, color="v").get_lines()
    rod.plot(ax, x="v[0]", y="2 * y", color="red")
    assert ax.lines[0].get_xydata().tolist() == [[0, 5], [2, 5], [2, 10], [4, 10]]
    assert ax.lines[1].get_xydata().tolist() == [[3, 0], [3, 4], [6, 4], [6, 8]]


def test_a_probe_has_gaps_in_integers_and_keeps_the_users_label(ax):
    data = sheet()
    data.fields["n"] = np.full(8, 3, np.int32)
    ax.set_xlabel("mine")
    td.probe_line(data, (1, 1, 1), (7, 1, 1), 13).plot(ax, y=["n", "u"])
    np.testing.assert_array_equal(ax.lines[0].get_ydata(), [3] * 9 + [np.nan] * 4)
    assert (len(ax.lines), ax.get_xlabel()) == (2, "mine")


def test_a_probe_over_flat_data_marks_its_line(ax):
    ax.set_xlabel("mine")
    sheet().plot(ax, color="black")
    td.probe_line(sheet(), (2, 2, 1), (4, 2, 1), 13).plot(ax, color="white", line_width=6)
    assert (ax.get_xlim(), ax.get_xlabel(), len(ax.lines)) == ((1, 5), "mine", 0)
    assert grey_at(ax, [[3, 2], [3, 1.5]]) == pytest.approx([1, 0], abs=0.2)


def test_data_in_another_view_is_refused(ax):
    ball = mesh(*sphere(8))
    for first, second in (sheet(), sheet((5, 1, 3))), (ball, ball), (ball, sheet()):
        ax.clear()
        first.plot(ax)
        with pytest.raises(ValueError, match="add both to one Scene"):
            second.plot(ax)
        assert len(ax.images) == 1


@pytest.mark.parametrize("dims", [(5, 3, 1), (5, 1, 3)])
def test_a_thin_domain_has_its_own_limits(ax, dims):
    data = sheet(dims)
    data.geometry = np.float32(data.positions() * (1, 1e-5, 1e-5))
    data.plot(ax, color="u", cmap="gray").set(aspect="auto")
    assert ax.get_ylim() == pytest.approx((1e-5, 3e-5))
    np.testing.assert_allclose(grey_at(ax, PLACES * (1, 1e-5)), LEVELS, atol=0.015)


def test_a_far_oblique_plane_is_measured_from_a_round_origin(ax):
    data, right = sheet(), np.array([2, -1, 0]) / 5**0.5
    corner, basis = np.array([51230, 56120, 0]), np.array([right, (0, 0, 1)])
    data.geometry = np.float32(data.positions()[:, :2] @ basis + corner + (0, 5, 0))
    data.plot(ax, color="u", cmap="gray")
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("0.894 (x − 51230)\n− 0.447 (y − 56120)", "z")
    found = ax.images[-1].to_data(PLACES @ basis + corner + (0, 5, 0))
    np.testing.assert_allclose(found, PLACES - (5**0.5, 0), atol=0.01)
    np.testing.assert_allclose(grey_at(ax, found), LEVELS, atol=0.015)


def test_a_point_in_space_has_a_place_in_a_picture(ax):
    scene, (points, triangles) = Scene().add(mesh(*sphere(8)), opacity=0), sphere(8)
    scene.add(mesh(0.1 * points + (0.5, 0.3, 0.6), triangles), color="red").plot(ax)
    y, x = np.argwhere(pixels_of(ax) @ (1, -1, 0) > 60).mean(axis=0) + 0.5
    found = ax.transData.transform(ax.images[-1].to_data((0.5, 0.3, 0.6)))
    np.testing.assert_allclose(found, (x, y), atol=1.5)


def test_a_small_box_far_from_zero_names_every_axis():
    data = td.uniform_grid((2, 2, 2))
    data.geometry = np.float32(data.positions() * (10, 10, 0.25) + (512340, 612340, 0))
    pixels_of(ax := data.plot(Figure((3, 2.5), dpi=80).subplots(), box=True))
    texts = [text.get_text() for text in ax.texts]
    assert {"x − 512340", "y − 612340", "z", "0", "10"} <= {*texts}
    boxes = [text.get_window_extent() for text in ax.texts]
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)


def test_wide_numbers_keep_apart(ax):
    sheet().plot(ax).set(xlim=(-0.0045, -0.0011), aspect="auto")
    pixels_of(ax)
    boxes = [label.get_window_extent() for label in ax.get_xticklabels()]
    assert len(boxes) > 2 and all(box.count_overlaps(boxes) == 1 for box in boxes)


def test_letters_of_another_font_stand_beside_math(ax, caplog):
    pixels_of(sheet().plot(ax, title="\N{SCRIPT SMALL G} $T_s$"))
    assert not caplog.records


def test_slivers_leave_a_plane_evenly_lit(ax):
    points = [(0, 0, 0), (4, 0, 0), (2, 0, 3), (2, 0, -3), (2, 0, 0)]
    for height in np.geomspace(2e-23, 1e-21, 8):
        points[4] = 2, height, 0
        ax.clear()
        mesh(np.array(points), [(0, 4, 2), (4, 1, 2), (0, 1, 4), (0, 3, 1)]).plot(ax, color="0.5")
        assert grey_at(ax, [[2, 0.3], [1, 0.2], [2, -0.3]]) == pytest.approx(0.5, abs=0.005)


def test_a_plot_that_lacks_what_was_asked_for_warns(ax):
    with pytest.warns(UserWarning, match="u runs from 3 to 11, and every level is outside"):
        sheet().plot(ax, color="u", contours=[20])
    with pytest.warns(UserWarning, match="the data is empty"):
        Scene().plot(ax)


def test_bad_calls_are_named(ax):
    for name, own in ("vmin", "clim"), ("levels", "contours"), ("alpha", "opacity"):
        with pytest.raises(TypeError, match=f"did you mean '{own}'"):
            sheet().plot(ax, **{name: 1})
    with pytest.raises(TypeError, match="pass one of them"):
        sheet().plot(Figure().subplots(2))
    with pytest.raises(TypeError, match="a field goes in color="):
        sheet().plot("u")
    with pytest.raises(TypeError, match="plot has no option 'size'"):
        sheet().plot(ax, size=(9, 9))
    with pytest.raises(ValueError, match="this data is not a line"):
        sheet().plot(ax, y="u")
