"""Contour lines and line integral convolution over surfaces."""

import numpy as np
import pytest
from scipy import ndimage

import tack.dataset as td
from tack.rendering import Camera, render
from tests.rendering.scenes import SIZE, difference, pixel_camera, portable, wall

LARGER = (150, 110)


def ramp():
    data = wall(0, (0, 0), (60, 40))
    data.fields["u"] = 1 + data.positions()[:, 0]
    return data


@portable
@pytest.mark.parametrize(
    ("options", "columns"),
    [
        ({"contours": [11.5, 44.5, 99]}, [10.5, 43.5]),
        ({"contours": 2}, [20, 40]),
        ({"contours": True, "bands": 4}, [15, 30, 45]),
        ({"contours": True, "clim": (2, 100)}, [9, 19, 29, 39, 49, 59]),
        ({"contours": 1, "log": True}, [61**0.5 - 1]),
        ({"contours": [900], "contour_field": "30 * x", "color": "white"}, [30]),
    ],
    ids=str,
)
def test_contour_lines_lie_where_the_field_has_their_values(options, columns, backend):
    options = {"color": "u", "cmap": ["white"], "contour_color": "black"} | options
    image = render(ramp(), line_width=2, camera=pixel_camera(parallel=True), size=SIZE, **options)
    ink = 1 - image.numpy()[20, :, 0] / 255
    x = np.arange(SIZE[0]) + 0.5
    near = abs(x - np.c_[columns]) < 2
    assert ink[~near.any(axis=0)].max() < 0.02
    np.testing.assert_allclose(near @ (ink * x) / (near @ ink), columns, atol=0.25)


def test_contours_of_a_cell_field_cross_seams_as_if_there_were_none():
    grid = td.uniform_grid((7, 5), spacing=10)
    grid.fields["c"] = np.float32(np.arange(24) % 6)
    options = {"color": "white", "contour_field": "c", "contours": [2.2], "size": SIZE}
    whole = render(grid, camera=pixel_camera(), **options)
    assert whole.numpy()[5:35, :, 0].argmin(axis=1) == pytest.approx(26.5, abs=1)
    assert difference(whole, render(td.split(grid, 3), camera=pixel_camera(), **options)).max() <= 2


def streak_angle(pixels):
    """The direction in degrees, from 0 to 180, along which the brightness changes least."""
    dy, dx = (ndimage.gaussian_filter(pixels[..., 1] * 1.0, 1, k) for k in ((1, 0), (0, 1)))
    across = np.arctan2(2 * (dx * dy).sum(), (dx**2 - dy**2).sum()) / 2
    return (np.degrees(across) + 90) % 180


def assert_along(pixels, direction):
    assert pixels[..., 1].std() > 8
    off = streak_angle(pixels) - np.degrees(np.arctan2(direction[1], direction[0]))
    assert abs((off + 90) % 180 - 90) < 7


def whirl():
    grid = td.uniform_grid((16, 12), spacing=10)
    x, y, _ = grid.positions().T
    grid.fields["v"] = np.float32([55 - y, x - 75]).T
    return grid


@portable
def test_streaks_follow_the_vectors(backend):
    pixels = render(
        whirl(), color="gray", lic="v", camera=pixel_camera(LARGER), size=LARGER
    ).numpy()
    for x, y in (125, 55), (75, 15), (110, 90), (35, 85):
        assert_along(pixels[y - 10 : y + 10, x - 10 : x + 10], (55 - y, x - 75))


def test_streaks_follow_the_part_of_the_vectors_along_a_tilted_surface():
    floor = wall(0, -9, 9)
    floor.fields["v"] = np.float32([[1, 2, 30]] * 2)
    camera = Camera((2, -4, 4), (0, 0, 0), (0, 0, 1))
    image = render(floor, color="gray", lic="v", camera=camera, size=LARGER)
    start, end = image.to_pixels([[0, 0, 0], [0.01, 0.02, 0]])
    assert_along(image.numpy()[35:75, 55:95], end - start)


def test_streaks_cross_seams_and_leave_still_places_plain():
    options = {"color": "gray", "lic": "v", "camera": pixel_camera(LARGER), "size": LARGER}
    assert (
        difference(render(whirl(), **options), render(td.split(whirl(), 3), **options)) > 2
    ).mean() < 0.01
    still = whirl()
    still.fields["v"] = np.float32(np.where(still.positions()[:, :1] < 70, 0, [np.nan, 0]))
    assert (render(still, **options).numpy()[..., :3] == 128).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lic": "u"}, "lic needs vectors"),
        ({"contours": 3}, "contours need a field"),
        ({"color": "u", "contours": 0}, "contours must be a whole number from 1"),
        ({"color": "u", "contours": 2.5}, "contours must be True, a count, or a list"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        render(ramp(), **options)
