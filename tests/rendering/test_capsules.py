"""Lines, points and edges, against the exact shapes."""

import numpy as np
import pytest

import tack.dataset as td
from tack.rendering import Camera, render
from tests.rendering.scenes import (
    OUTSIDE,
    RAMP,
    SIZE,
    difference,
    levels,
    mesh,
    pixel_camera,
    portable,
    rays,
    segments,
)

WIDE = Camera((0.9, -1.3, 0.4), (0.4, 0, 0), (0, 0, 1), fov=90)


def covered(data, **options):
    options = {"camera": pixel_camera(), "size": SIZE, **options}
    return render(data, background=None, **options).numpy()[..., 3] / 255


def trace(ends, radius, camera, size):
    """By stepping along each ray as far as the nearest rod is. Gives depths and closest misses."""
    directions, (a, b) = rays(camera, size), np.moveaxis(np.asarray(ends, float), 1, 0)
    depth, least = np.zeros(size[::-1]), np.inf
    for _ in range(150):
        arm = (camera.position + directions * depth[..., None])[..., None, :] - a
        along = ((arm * (b - a)).sum(-1) / (((b - a) ** 2).sum(-1) + 1e-30)).clip(0, 1)
        gap = np.linalg.norm(arm - along[..., None] * (b - a), axis=-1).min(-1) - radius
        depth, least = (
            np.minimum(depth + gap / np.linalg.norm(directions, axis=-1), 99),
            np.minimum(least, gap),
        )
    return np.where(least < 1e-5, depth, np.inf)


@portable
@pytest.mark.parametrize("camera", [OUTSIDE, WIDE], ids=["far", "near"])
def test_a_point_is_an_exact_sphere(backend, camera):
    size = (200, 150)
    depth = render(td.point_cloud([[0, 0, 0]]), radius=1, camera=camera, size=size).depth
    eye, directions = np.array(camera.position), rays(camera, size)
    lengths = np.linalg.norm(directions, axis=-1)
    closest = -directions @ eye / lengths
    miss = np.sqrt(eye @ eye - closest**2)
    pixel = 2 * np.tan(np.radians(camera.fov / 2)) / size[1] * np.linalg.norm(eye)
    assert np.isfinite(depth[miss < 1 - pixel / 4]).all()
    assert np.isposinf(depth[miss > 1 + pixel / 2]).all()
    inner = miss < 0.9
    expected = (closest[inner] - np.sqrt(1 - miss[inner] ** 2)) / lengths[inner]
    np.testing.assert_allclose(depth[inner], expected, atol=1e-3)


@pytest.mark.parametrize("camera", [OUTSIDE, WIDE], ids=["far", "near"])
def test_thick_lines_have_the_depth_of_round_rods(camera):
    ends = [[(-1, 0, 0), (1, 0.5, 0.3)], [(0, 1, -0.6), (1.4, -4, 0)], [(0, 0, 0.9), (0, 0, 0.9)]]
    expected = trace(ends, 0.2, camera, SIZE)
    depth = render(segments(ends), radius=0.2, camera=camera, size=SIZE).depth
    assert np.isfinite(depth[np.isfinite(expected)]).mean() > 0.99
    with np.errstate(invalid="ignore"):
        is_smooth = np.hypot(*np.gradient(expected)) < 0.1
    assert is_smooth.sum() > 150
    assert np.quantile(abs(depth[is_smooth] - expected[is_smooth]), 0.95) < 0.005


@pytest.mark.parametrize("width", [1, 2.5, 7])
@pytest.mark.parametrize(("slope", "reach"), [(0.13, 50), (0.37, 1e4)])
def test_a_line_has_its_width_at_any_length_and_depth(width, slope, reach):
    along, middle = np.array([1, slope, 0]) * reach, np.array([33, 23.5, 0])
    for z in (0, 300):
        line = segments([[middle - 9 * along + (0, 0, z), middle + 9 * along + (0, 0, z)]])
        area = covered(line, line_width=width).sum()
        assert area == pytest.approx(width * SIZE[0] * np.hypot(1, slope), rel=0.04)


def test_a_line_that_passes_the_camera_is_cut_there():
    camera = Camera((0, 0, 0), (0, 1, 0), (0, 0, 1), fov=60)
    depth = render(segments([[(0, -5, -1), (0, 8, -1)]]), camera=camera, size=(41, 60)).depth
    with np.errstate(divide="ignore"):
        expected = -1 / rays(camera, (41, 60))[40:, 20, 2]
    np.testing.assert_allclose(depth[40:, 20], expected, rtol=0.1)
    assert np.isinf(depth[:35]).all() and np.isinf(depth[:, :19]).all()


def test_points_have_their_size_in_pixels_and_their_colour():
    cloud = td.point_cloud(
        np.float32([[20, 20, 0], [50, 25, 40], [np.nan, 0, 0]]), {"u": [0, 4, 1]}
    )
    assert covered(cloud, point_size=12).sum() == pytest.approx(2 * np.pi * 36, rel=0.03)
    options = {"camera": pixel_camera(parallel=True), "size": SIZE, "point_size": 12}
    image = render(cloud, color="u", clim=(-4, 12), cmap=RAMP, **options)
    assert levels(image)[[20, 25], [20, 50]] == pytest.approx([0.25, 0.5], abs=0.02)


def test_a_field_runs_along_a_line():
    line = segments([[(0, 20, 0), (66, 20, 0)]])
    line.fields["u"] = np.float32([0, 1])
    image = render(line, color="u", cmap=RAMP, line_width=6, camera=pixel_camera(), size=SIZE)
    np.testing.assert_allclose(levels(image)[20], (np.arange(66) + 0.5) / 66, atol=0.03)


@pytest.mark.parametrize("place", [0, 1e9])
def test_a_single_point_is_a_dot_in_the_middle(place):
    alpha = covered(
        td.point_cloud(np.full((1, 3), place, np.float32)), camera=None, size=(400, 300)
    )
    assert 10 < alpha.sum() < 100
    assert np.argwhere(alpha).mean(axis=0) == pytest.approx((149.5, 199.5), abs=0.6)


def test_points_that_no_cell_has_are_a_cloud_or_else_are_left_out():
    points = [[10, 10, 0], [20, 10, 0], [10, 20, 0], [50, 30, 0]]
    assert covered(mesh(points, []), point_size=4)[30, 50] == 1
    stray, plain = (render(mesh(points[:count], [0, 1, 2]), size=SIZE) for count in (4, 3))
    assert not difference(stray, plain).any()


def test_edges_are_the_cells_own_and_hidden_ones_stay_hidden():
    grid = td.uniform_grid((3, 2, 3), origin=(10, 10, 0), spacing=20)
    options = {"color": "white", "camera": pixel_camera(), "size": SIZE, "background": "white"}
    image = render(grid, edges="black", line_width=2, **options)
    y, x = np.mgrid[: SIZE[1], : SIZE[0]] + 0.5
    from_edge = np.minimum(abs(x % 20 - 10), abs(y % 20 - 10))
    is_near = (abs(x - 30) < 20) & (abs(y - 20) < 10)
    assert (image.numpy()[is_near & (from_edge < 1), 0] < 130).all()
    assert (image.numpy()[is_near & (from_edge > 1), 0] > 240).all()


def test_cells_of_each_dimension_are_drawn_together():
    points = [[5, 5, 0], [25, 5, 0], [5, 25, 0], [30, 30, 0], [60, 30, 0], [50, 10, 0]]
    cells = td.UnstructuredTopology([5, 3, 1], [0, 3, 5, 6], range(6))
    data = td.DataSet(cells, np.float32(points), {"id": np.float32([0, 1, 2])})
    options = {"camera": pixel_camera(), "size": SIZE, "line_width": 4, "point_size": 6}
    image = render(data, color="id", cmap=RAMP, **options)
    assert levels(image)[[9, 30, 10], [9, 45, 50]] == pytest.approx([0, 0.5, 1], abs=0.03)


def test_the_joints_of_a_translucent_line_do_not_show():
    points = np.c_[np.arange(-5, 75, 2.0), np.full(40, 20), np.zeros(40)]
    line = segments(np.stack([points[:-1], points[1:]], axis=1))
    np.testing.assert_allclose(covered(line, line_width=8, opacity=0.4)[17:23], 0.4, atol=0.01)
