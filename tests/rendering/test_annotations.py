"""Colour bars, titles, the axes marker and the outline."""

import matplotlib
import numpy as np
import pytest

from tack.rendering import Camera, Scene, render
from tack.rendering.annotations.ticks import ticks
from tests.rendering.scenes import difference, mesh, sphere


def number(label):
    label = label.replace("×10", "e") if "×" in label else label
    label = "1e" + label[2:] if label.startswith("10") and not label.isascii() else label
    return float(label.translate(str.maketrans("−⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "--0123456789")))


def ball(**fields):
    data = mesh(*sphere(8))
    for name, axis in fields.items():
        data.fields[name] = data.positions()[:, axis]
    return data


def lettered(image):
    return np.isinf(image.depth) & (image.numpy() != 255).any(axis=-1)


def test_the_colour_bar_shows_the_map_beside_the_data():
    data = mesh(*sphere(8))
    data.fields["z"] = data.positions()[:, 2]
    image = render(data, color="z", cmap="plasma", size=(400, 400))
    rightmost = np.isfinite(image.depth).any(axis=0).nonzero()[0].max()
    beside = image.numpy()[:, rightmost + 1 :, :3].astype(int)
    colored = np.ptp(beside, axis=-1) > 20
    column = colored.sum(axis=0).argmax()
    bar = beside[colored[:, column], column]
    assert len(bar) == 200
    expected = matplotlib.colormaps["plasma"](np.linspace(1, 0, 200))[:, :3] * 255
    np.testing.assert_allclose(bar, expected, atol=5)
    assert (beside.max(axis=-1) < 128).sum() > 20, "there is no lettering"


@pytest.mark.parametrize("name", ["", "red", "$\\frac{$ <b>\n\0", "温度" * 5000], ids=len)
@pytest.mark.parametrize("value", [1.0, np.nan])
def test_any_field_name_is_a_title_that_leaves_room_for_the_data(name, value):
    data = mesh(*sphere(4))
    data.fields[name] = np.full(data.num_points, value, np.float32)
    image = render(data, color=name, size=(320, 240))
    seen = np.isfinite(image.depth)
    assert seen.mean() > 0.3
    assert (image.numpy()[:, 240:][~seen[:, 240:]] != 255).any()


@pytest.mark.parametrize(
    ("low", "high", "labels"),
    [
        (0, 1, ["0.0", "0.2", "0.4", "0.6", "0.8", "1.0"]),
        (37.35, 276.83, ["50", "100", "150", "200", "250"]),
        (-2e-9, 2.5e-9, ["−2×10⁻⁹", "−1×10⁻⁹", "0", "1×10⁻⁹", "2×10⁻⁹"]),
        (1e9, 1e9 + 2.1, [f"{1e9 + k / 2:.1f}" for k in range(5)]),
        (3, 3, ["3"]),
    ],
)
def test_ticks_are_round_and_lie_at_their_values(low, high, labels):
    places, texts = zip(*ticks(low, high, 5), strict=True)
    assert list(texts) == labels
    values = list(map(number, texts))
    np.testing.assert_allclose(low + np.array(places) * (high - low), values, 1e-12, 1e-20)


def test_a_log_scale_of_under_a_decade_has_ticks_all_along():
    assert [label for _, label in ticks(0.5, 4.3, 7, is_log=True)] == ["0.5", "0.7", "1", "2", "3"]


@pytest.mark.parametrize("is_log", [False, True])
def test_any_range_gets_a_few_ticks_at_their_values(is_log):
    rng, warp = np.random.default_rng(0), np.log if is_log else np.asarray
    for low, ratio in 10 ** rng.uniform((-30, -4), (30, 1.5), (300, 2)):
        high = low * 10**ratio
        places, labels = zip(*ticks(low, high, 6, is_log=is_log), strict=True)
        assert 2 <= len(set(labels)) == len(labels) <= 7
        assert max(map(len, labels)) <= 15
        expected = (warp(list(map(number, labels))) - warp(low)) / (warp(high) - warp(low))
        np.testing.assert_allclose(places, expected, atol=1e-6)
        assert min(places) > -1e-3 and max(places) < 1 + 1e-3


def test_each_scale_gets_one_bar_while_there_is_room():
    data, size = ball(x=0, y=1, z=2), (600, 400)

    def bars(*names, **options):
        scene = Scene()
        for name in names:
            scene.add(data, color=name, **options)
        image = scene.render(size=size)
        yellow = lettered(image) & (np.abs(image.numpy() - [253, 231, 37, 255]).max(-1) < 6)
        return (yellow[1:, 1:] & ~yellow[:-1, 1:] & ~yellow[1:, :-1]).sum()

    assert [bars("x"), bars("x", "x"), bars("x", "y"), bars("x", "y", "z")] == [1, 1, 2, 3]
    assert bars("x", color_bar=False) == bars("x", color_bar=None) == 0
    size = (200, 120)
    with pytest.warns(UserWarning, match="no room for the colour bars of 'y', 'z'"):
        bars("x", "y", "z")


@pytest.mark.parametrize("title", ["Mach 2, α = 5°", "$\\frac{$ <b>\n\0", "long " * 5000], ids=len)
def test_a_title_is_centred_over_the_data(title):
    image = render(ball(), title=title, size=(400, 300))
    top = np.isfinite(image.depth).any(axis=1).argmax()
    columns = lettered(image)[:top].any(axis=0).nonzero()[0]
    assert 10 < top < 70
    assert columns[0] + columns[-1] == pytest.approx(400, abs=6)
    assert np.ptp(columns) > 50


def test_mathematical_markup_is_drawn_as_it_is_typed():
    def width(title):
        return np.ptp(lettered(render(ball(), title=title, size=(400, 300)))[:25].nonzero()[1])

    assert width(r"$\alpha$") > width("alpha") > 3 * width("α")


def test_the_axes_marker_points_where_the_camera_sees_the_axes():
    camera = Camera((0, 0, 30), (0, 0, 0), (1, 0, 0))  # x is up, and y to the left.
    corner = render(ball(), axes=True, camera=camera).numpy()[-112:, :112, :3].astype(int)

    def arrow(channel):
        is_its = corner[..., channel] > np.delete(corner, channel, -1).max(-1) + 50
        return np.argwhere(is_its) - 56

    assert arrow(0).mean(axis=0) == pytest.approx((-20, 0), abs=4)
    assert arrow(1).mean(axis=0) == pytest.approx((0, -20), abs=4)
    assert not len(arrow(2))


def test_the_outline_is_the_box_around_the_data():
    camera = Camera((0, 0, 2 / np.tan(np.radians(15))), (0, 0, 0), (0, 1, 0), parallel=True)
    options = {"camera": camera, "size": (100, 100)}
    added = difference(render(ball(), outline=True, **options), render(ball(), **options)) > 40
    frame = np.zeros((100, 100), bool)
    frame[24:76, 24:76] = True
    frame[26:74, 26:74] = False
    assert not (added & ~frame).any()
    assert added[frame].mean() > 0.8
