"""Light, colour maps and the colour bar."""

import numpy as np
import pytest

import tack.dataset as td
from tack.rendering import Camera, Scene, render
from tack.rendering.scene import color_scales_of
from tests.rendering.scenes import (
    OUTSIDE,
    RAMP,
    SIZE,
    cast,
    difference,
    levels,
    mesh,
    pixel_camera,
    portable,
    rays,
    sheet,
    soup,
    sphere,
    wall,
)


@portable
def test_a_coarse_sphere_is_shaded_like_a_fine_one(backend):
    options = {"camera": OUTSIDE, "size": (120, 120)}
    points, triangles = sphere(12)
    fine = render(mesh(*sphere(100)), **options)
    inner = fine.depth < np.sqrt(29) - 0.6

    def error(data):
        return np.abs(render(data, **options).numpy().astype(int) - fine.numpy())[inner].mean()

    assert np.ptp(fine.numpy()[inner][:, 2]) > 60
    assert error(mesh(points, triangles)) < 0.8
    assert error(soup(points[triangles])) > 2


def test_both_sides_are_lit_alike():
    points, triangles = sphere(8)
    windings = triangles, triangles[:, ::-1], np.random.default_rng(0).permuted(triangles, axis=1)
    outward, *others = (render(mesh(points, t), camera=OUTSIDE, size=SIZE) for t in windings)
    assert max(difference(outward, other).max() for other in others) <= 1


@pytest.mark.parametrize("color", ["orange", "#ffa500", (1, 165 / 255, 0)])
def test_a_surface_seen_face_on_has_its_colour(color):
    pixels = render(wall(0), color=color, camera=pixel_camera(), size=SIZE).numpy()
    np.testing.assert_allclose(pixels, np.broadcast_to((255, 165, 0, 255), pixels.shape), atol=0)


@pytest.mark.parametrize("distance", [1.5, 0.2], ids=["whole", "clipped"])
@portable
def test_point_values_are_interpolated_in_perspective(backend, distance):
    data = soup([[-1, -1, 0], [1, -1, 0], [0, 1, 0]])
    data.fields["y"] = data.positions()[:, 1]
    camera = Camera((0, -distance, 0.4), (0, 0.2, 0), (0, 0, 1), fov=70)
    depth, seen, plain = cast(data, camera)
    inside = plain & (seen == 0)
    y = camera.position[1] + rays(camera)[inside][:, 1] * depth[inside]
    image = render(data, color="y", cmap=RAMP, camera=camera, size=SIZE)
    assert np.ptp(y) > 0.8
    np.testing.assert_allclose(levels(image)[inside], (y + 1) / 2, atol=0.025)


def test_cell_values_colour_the_triangle_that_is_nearest():
    data = soup(np.random.default_rng(1).uniform(-1, 1, (12, 3, 3)))
    data.fields["id"] = np.arange(12, dtype=np.uint8)
    _, seen, plain = cast(data, OUTSIDE, (131, 97))
    image = render(data, color="id", cmap=RAMP, camera=OUTSIDE, size=(131, 97))
    inside = plain & (seen >= 0)
    np.testing.assert_allclose(levels(image)[inside], seen[inside] / 11, atol=0.03)


def swatches(values, **options):
    """A picture of one triangle for each value, and a pixel in each."""
    corners = np.array([[0, 0, 0], [10, 0, 0], [0, 10, 0]])
    data = soup([corners + np.array([10 * k, 20, 0]) for k in range(len(values))])
    field = td.Field(td.Constant(data), np.array(values, np.float32))
    image = render(data, color=field, cmap=RAMP, camera=pixel_camera(), size=SIZE, **options)
    return image, (22, 10 * np.arange(len(values)) + 2)


@pytest.mark.parametrize(
    ("values", "clim", "expected"),
    [
        ([-5, 0, 1, 4, 9], (0, 4), [0, 0, 0.25, 1, 1]),
        ([-np.inf, 2, 3, 4, np.inf], None, [0, 0, 0.5, 1, 1]),
        ([7, 7], None, [0.5, 0.5]),
        ([1, 2, 3], (2, 2), [0, 0.5, 1]),
        ([-3e38, 0, 3e38], None, [0, 0.5, 1]),
        ([1e-30, 2e-30, 5e-30], None, [0, 0.25, 1]),
        ([[0, 0], [3e30, -4e30], [0, 1e31]], None, [0, 0.5, 1]),
    ],
)
def test_values_take_their_place_between_the_limits(values, clim, expected):
    image, where = swatches(values, clim=clim)
    np.testing.assert_allclose(levels(image)[where], expected, atol=0.02)


@pytest.mark.parametrize(
    ("dtype", "first", "clim"),
    [("i4", 1_700_000_000, (-2.5, 6)), ("i8", -(2**63), None), ("u8", 2**64 - 9, None)],
)
def test_large_integers_keep_their_differences(dtype, first, clim):
    images, grid = [], td.uniform_grid((5, 2, 2))
    for start, type in ((first, dtype), (0, "f4")):
        grid.fields["t"] = np.array([start + k % 5 for k in range(20)], type)
        limits = clim and (start + clim[0], start + clim[1])
        scene = Scene().add(grid, color="t", clim=limits, opacity=0.3)
        images.append(scene.add_volume(grid, "t", clim=limits).render(size=SIZE))
        assert (color_scales_of(scene)[0].low, color_scales_of(scene)[0].high) == (
            limits or (start, start + 4)
        )
    assert np.ptp(images[1].numpy()) > 150
    assert difference(*images).max() <= 1


def test_a_symmetric_tensor_is_colored_by_the_magnitude_of_its_matrix():
    data = wall(0, (0, 0), SIZE)
    data.fields["s"] = np.float32([[0, 0, 0, 1, 0, 0], [1, 2, 3, 4, 5, 6]] * 2)
    (scene := Scene().add(data, color="s")).render(size=SIZE)
    assert (color_scales_of(scene)[0].low, color_scales_of(scene)[0].high) == pytest.approx(
        np.sqrt([2, 168])
    )


def test_vectors_of_large_integers_keep_the_differences_of_their_magnitudes():
    data = wall(0, (0, 0), SIZE)
    data.fields["v"] = np.outer(300_000_000 + np.array([0, 1, 0, 1]), (3, 4)).astype("i4")
    image = render(data, color="v", cmap=RAMP, camera=pixel_camera(), size=SIZE)
    np.testing.assert_allclose(levels(image)[20], (np.arange(SIZE[0]) + 0.5) / SIZE[0], atol=0.02)


@pytest.mark.parametrize("values", [[np.nan, 1, 2], [np.nan, np.nan]])
def test_nan_is_grey(values):
    image, where = swatches(values)
    red, green, blue, _ = image.numpy()[where][0]
    assert 100 < red == green == blue < 200


@pytest.mark.parametrize("dims", [(3, 4, 5), (4, 1, 3), (5, 4)])
@pytest.mark.parametrize("azimuth", [35, 215])
def test_a_grid_is_drawn_by_its_outside(dims, azimuth):
    size, grid = (131, 97), td.uniform_grid(dims)
    upper, slope = grid.bounds[1], np.array([1.0, 2.0, 3.0])
    grid.fields["ramp"] = (grid.positions() @ slope).astype(np.float32)
    grid.fields["id"] = np.arange(grid.num_cells, dtype=np.float32)
    camera = Camera.fit(grid, azimuth=azimuth, elevation=40 if azimuth < 180 else -40)
    options = {"cmap": RAMP, "camera": camera, "size": size}
    by_point, by_cell = render(grid, color="ramp", **options), render(grid, color="id", **options)

    eye, directions = np.array(camera.position), rays(camera, size)
    slabs = (grid.bounds[:, None, None] - eye) / directions
    enters, leaves = slabs.min(axis=0).max(axis=-1), slabs.max(axis=0).min(axis=-1)
    hits = eye + directions * enters[..., None]
    mid_cell = (enters <= leaves) & ((np.abs(hits % 1 - 0.5) < 0.3).sum(axis=-1) == 2)
    cells = np.clip(hits[mid_cell], 0, np.maximum(upper - 0.5, 0)).astype(int)
    ids = np.ravel_multi_index(cells.T, grid.topology.cell_dims, order="F")
    assert mid_cell.sum() > 300
    np.testing.assert_allclose(by_point.depth[mid_cell], enters[mid_cell], rtol=1e-4)
    ramp = hits[mid_cell] @ slope / (upper @ slope)
    np.testing.assert_allclose(levels(by_point)[mid_cell], ramp, atol=0.025)
    np.testing.assert_allclose(levels(by_cell)[mid_cell], ids / (grid.num_cells - 1), atol=0.025)


@pytest.mark.parametrize(
    ("bend", "feature_angle", "is_sharp"), [(45, 35, 1), (25, 35, 0), (25, 0, 1), (45, 60, 0)]
)
def test_an_edge_stays_sharp_if_it_bends_by_more_than_the_feature_angle(
    bend, feature_angle, is_sharp
):
    drop = 30 * np.tan(np.radians(bend / 2))
    points = [[x, y, 0 if x == 33 else drop] for y in (-9, 60) for x in (3, 33, 63)]
    options = {"camera": pixel_camera(parallel=True), "size": SIZE, "feature_angle": feature_angle}
    row = render(mesh(points, sheet(2, 3)), **options).numpy()[20, 5:61, 2].astype(int)
    if is_sharp:
        assert np.ptp(row[:28]) == np.ptp(row[28:]) == 0 < row[27] - row[28] - 5
    else:
        assert np.abs(np.diff(row)).max() <= 2 and np.ptp(row) >= 5


@pytest.mark.parametrize(
    ("values", "options", "expected"),
    [
        ([-1, 0, 1e-30, 1e-10, 1e10], {"log": True}, [0, 0, 0, 0.5, 1]),
        ([1, 10, 1000], {"log": True, "clim": (0.1, 1000)}, [0.25, 0.5, 1]),
        ([[9, -2], [0, 0], [5, 6]], {"component": 1}, [0, 0.25, 1]),
    ],
)
def test_a_log_scale_and_a_component(values, options, expected):
    image, where = swatches(values, **options)
    np.testing.assert_allclose(levels(image)[where], expected, atol=0.02)


def test_nan_takes_the_colour_asked_for():
    image, where = swatches([np.nan, 1], nan_color="magenta")
    np.testing.assert_allclose(image.numpy()[where][0], (255, 0, 255, 255), atol=10)


@pytest.mark.parametrize("log", [False, True])
def test_values_are_interpolated_before_they_are_looked_up(log):
    data = wall(0, (0, 0), SIZE)
    data.fields["u"] = np.float32([1, 100, 1, 100])
    image = render(data, color="u", cmap=RAMP, log=log, camera=pixel_camera(), size=SIZE)
    u = 1 + 99 * (np.arange(SIZE[0]) + 0.5) / SIZE[0]
    expected = np.log10(u) / 2 if log else (u - 1) / 99
    np.testing.assert_allclose(levels(image)[20, 1:], expected[1:], atol=0.02)


def test_a_discontinuous_field_jumps_between_cells():
    data = wall(0, (0, 0), (40, 40))
    x, y, _ = td.L2(data).positions().T
    data.fields["u"] = td.Field(td.L2(data), np.r_[x[:3], 80 - y[3:]].astype(np.float32))
    image = render(data, color="u", cmap=RAMP, camera=pixel_camera(), size=SIZE)
    y, x = np.mgrid[:40, :40] + 0.5
    expected = np.where(x > y, x, 80 - y) / 80
    np.testing.assert_allclose(levels(image)[:40, :40][x != y], expected[x != y], atol=0.02)


def test_quadratic_fields_and_shapes_are_subdivided():
    data = wall(0, (0, 0), (60, 20))
    space = td.H1(data, order=2)
    x, y, z = space.positions().T
    data.fields["u"] = td.Field(space, ((x / 30 - 1) ** 2).astype(np.float32))
    data.geometry = td.Field(space, np.c_[x, y + 20 * (x / 30 - 1) ** 2, z].astype(np.float32))
    image = render(data, color="u", cmap=RAMP, camera=pixel_camera(), size=SIZE, tolerance=0.005)
    y, x = np.mgrid[: SIZE[1], : SIZE[0]] + 0.5
    u = (x / 30 - 1) ** 2
    beyond = np.maximum(abs(y - 20 * u - 10) - 10, x - 60)
    assert np.isinf(image.depth[beyond > 1.3]).all()
    np.testing.assert_allclose(levels(image)[beyond < -1.3], u[beyond < -1.3], atol=0.03)


def test_a_log_scale_of_nothing_positive_warns():
    with pytest.warns(UserWarning, match="a log scale needs values above 0"):
        swatches([0, -1], log=True)


def test_a_list_of_colours_is_a_gradient():
    data = wall(0, (0, 0), SIZE)
    data.fields["x"] = data.positions()[:, 0]
    cmap = ["blue", (1, 1, 1), "#ff0000"]
    row = render(data, color="x", cmap=cmap, camera=pixel_camera(), size=SIZE).numpy()[20, :, :3]
    t = 2 * (np.arange(SIZE[0]) + 0.5) / SIZE[0] - 1
    np.testing.assert_allclose(row, 255 * np.c_[1 + t, 1 - abs(t), 1 - t].clip(0, 1), atol=2)


@pytest.mark.parametrize(
    ("full", "dtype", "clim"),
    [
        (1, "f4", None),
        (255, "u1", None),
        (10, "f4", (0, 10)),
        (255, "f4", None),
        (255, "u2", None),
        (65535, "u2", None),
    ],
)
def test_red_green_and_blue_are_interpolated(full, dtype, clim):
    data = wall(0, (0, 0), SIZE)
    data.fields["dye"] = (full * np.array([[0, 0, 1], [1, 0, 1], [0, 1, 1], [1, 1, 1]])).astype(
        dtype
    )
    image = render(data, color="dye", rgb=True, clim=clim, camera=pixel_camera(), size=SIZE)
    y, x = np.mgrid[: SIZE[1], : SIZE[0]] + 0.5
    expected = 255 * np.dstack([x / SIZE[0], y / SIZE[1], np.ones_like(x)])
    np.testing.assert_allclose(image.numpy()[..., :3], expected, atol=1)


@pytest.mark.backends("cpu-auto", "metal")
def test_red_green_and_blue_on_cells_are_clipped_and_may_be_nan(backend):
    image, where = swatches([[2, -1, 0.2], [0, np.nan, 0]], rgb=True, nan_color="cyan")
    assert image.numpy()[where][:, :3].tolist() == [[255, 0, 51], [0, 255, 255]]
