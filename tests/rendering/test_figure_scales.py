"""Colour scales in Matplotlib's axes: the picture agrees with its bar, whatever is changed."""

import matplotlib
import numpy as np
import pytest
from matplotlib import colors
from matplotlib.figure import Figure

from tack.rendering import Scene
from tests.rendering.test_figures import LEVELS, PLACES, colors_at, grey_at, pixels_of, sheet

VALUES = PLACES @ (1, 2)


@pytest.fixture
def ax():
    return Figure((4, 3), dpi=80).subplots()


def assert_colors(ax, cmap, places):
    expected = 255 * matplotlib.colormaps.get_cmap(cmap)(places)[:, :3]
    np.testing.assert_allclose(colors_at(ax, PLACES), expected, atol=7)


def numbers_on(bar):
    pixels_of(bar.ax)
    return [label.get_text() for label in bar.ax.get_yticklabels()]


@pytest.mark.parametrize("is_option", [True, False])
@pytest.mark.parametrize(
    "make",
    [
        lambda: colors.TwoSlopeNorm(5, 3, 11),
        lambda: colors.PowerNorm(2),
        lambda: colors.SymLogNorm(1, vmin=-1e5, vmax=1e5),
        lambda: colors.BoundaryNorm([4, 7.3, 8, 9], 256, extend="both"),
        lambda: colors.CenteredNorm(6),
        colors.LogNorm,
    ],
)
def test_any_norm_colours_the_picture(ax, make, is_option):
    sheet().plot(ax, color="u", cmap="gray", norm=make() if is_option else None)
    if not is_option:
        ax.images[-1].set_norm(make())
    (norm := make()).autoscale_None(np.array([3.0, 11.0]))
    assert_colors(ax, "gray", norm(VALUES))
    bar = ax.images[-1].colorbar
    assert_colors(ax, bar.cmap, bar.norm(VALUES))


def test_center_and_bands_outlive_a_new_map_and_new_limits(ax):
    image = sheet().plot(ax, color="u", center=5, clim=(3, 11)).images[-1]
    image.set_cmap("gray")
    image.set_clim(3, 10)
    assert_colors(ax, "gray", 0.5 + (VALUES - 5) / 10)
    assert_colors(ax, image.colorbar.cmap, image.colorbar.norm(VALUES))
    ax.clear()
    image = sheet().plot(ax, color="u", bands=3).images[-1]
    image.set_cmap("gray")
    image.set_clim(0, 12.6)
    assert_colors(ax, "gray", VALUES // 4.2 / 2)
    assert numbers_on(image.colorbar) == ["0", "4.2", "8.4", "12.6"]


def test_the_users_bar_has_the_scale_under_an_overlay_and_its_bands(ax):
    sheet().plot(ax, color="u", cmap="gray", log=True, clim=(2, 16), bands=3, color_bar=False)
    sheet().plot(ax, color="k", opacity=0)
    assert numbers_on(ax.figure.colorbar(ax.images[-1])) == ["2", "4", "8", "16"]
    ax.images[-1].set_cmap("gray_r")
    assert_colors(ax, "gray_r", np.floor(np.log2(VALUES / 2)) / 2)


def test_values_beyond_the_limits_take_the_maps_own_colours(ax):
    cmap = matplotlib.colormaps["gray"].with_extremes(under="blue", over="red")
    sheet().plot(ax, color="u", cmap=cmap, clim=(5, 9))
    assert_colors(ax, cmap, (VALUES - 5) / 4)
    assert ax.images[-1].colorbar.extend == "both"


def test_a_style_gives_the_map_and_an_outlines_colour():
    with matplotlib.rc_context({"image.cmap": "gray", "axes.facecolor": "black"}):
        ax = sheet().plot(Figure((4, 3), dpi=200).subplots(), color="u", outline=True)
    ax.set(xlim=(0, 6), ylim=(0, 4))
    assert_colors(ax, "gray", LEVELS)
    assert grey_at(ax, np.c_[np.linspace(0.97, 1.03, 9), np.full(9, 1.2)]).max() > 0.7


@pytest.mark.parametrize("log", [False, True])
def test_surfaces_of_one_field_share_a_scale_and_read_no_data_again(ax, log):
    data = sheet()
    scene = Scene().add(data, color="u", cmap="gray", log=log)
    data.fields["u"] = np.full(15, 19, np.float32)
    data.geometry = np.float32(data.positions() + np.array([0, 3, 0]))
    first, second = scene.add(data, color="u", cmap="gray", log=log).actors
    assert first.limits == second.limits == (3, 19)
    assert len(scene.plot(ax).figure.axes) == 2
    assert_colors(ax, "gray", (colors.LogNorm if log else colors.Normalize)(3, 19)(VALUES))
    assert grey_at(ax, [[3, 5]]) == 1
    second.clim = 1, 2
    assert len(scene.plot(Figure().subplots()).figure.axes) == 3 and first.limits == (3, 11)


def test_open_limits_and_components_by_name():
    data = sheet()
    data.fields["v"] = np.float32(data.positions() * (1, 2, 3))
    (actor,) = Scene().add(data, color="v", component="y", clim=(None, 5)).actors
    assert actor.limits == (2, 5)
    assert actor.update(color="2 * v", clim=(0, None)).limits == (0, 12)
    assert actor.update(color="u", clim=None).limits == (3, 11)


@pytest.mark.parametrize("name", ["k", "w", "C1", "tab:blue"])
def test_matplotlibs_colours_are_known_and_a_swatch_has_the_opacity(ax, name):
    sheet().plot(ax, color=name, label="a", opacity=0.5)
    assert ax.patches[0].get_facecolor() == pytest.approx(colors.to_rgba(name, 0.5))
    assert Scene().add(sheet(), color="y").actors[0].limits == (1, 3)


def test_a_small_bars_ticks_keep_clear_of_its_numbers():
    pixels = sheet().render(color="u", size=(400, 300)).numpy()[90:, :, :3].astype(int)
    right = np.flatnonzero((np.ptp(pixels, axis=2) > 30).any(axis=0))[-1]
    inked = np.flatnonzero((pixels[:, right + 1 :] < 200).any(axis=(0, 2)))
    assert inked[:2].tolist() == [0, 1] and inked[2] - inked[1] > 4
