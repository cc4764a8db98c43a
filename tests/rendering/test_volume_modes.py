"""Shaded volumes, maxima and integrals, against NumPy, SciPy and closed forms."""

import matplotlib
import numpy as np
import pytest
from scipy.interpolate import RegularGridInterpolator

import tack.dataset as td
from tack.rendering import Camera, Scene
from tack.rendering.samples import OFF_CENTRE
from tack.rendering.scene import color_scales_of
from tests.rendering.scenes import OUTSIDE, SIZE, difference, pixel_camera, portable, rays, wall
from tests.rendering.test_thin_solids import THIN, layered, placed
from tests.rendering.test_volumes import TURNED, chords, cube, filled, slab, tetrahedra, uneven

GREYS = matplotlib.colors.ListedColormap(np.linspace(0, 1, 256)[:, None].repeat(3, 1))

FACE_ON, INSIDE = pixel_camera(parallel=True), Camera((0.2, 0, 0.5), (1, 1, 0), (0, 0, 1), 90)


def projected(data, mode, clim, camera=OUTSIDE, scene=None, **options):
    """Each pixel's value as its colour tells it, in 255ths of the scale. NaN is for no data."""
    scene = scene or Scene(background=None)
    scene.add_volume(data, "u", mode=mode, clim=clim, cmap=GREYS, **options)
    pixels = scene.render(camera=camera, size=SIZE).numpy()
    return np.where(pixels[..., 3] == 255, pixels[..., 0], np.nan)


def in_255ths(values, clim):
    return np.interp(values, clim, (-0.5, 255.5)).clip(0, 255)


def along_rays(field, camera, axes=None, count=400):
    """The maximum and the integral of a function on the cube, by many samples of each ray."""
    axes = np.eye(3) if axes is None else axes
    directions = rays(camera, within=np.array(OFF_CENTRE)) @ axes
    origin = camera.position @ axes
    sides = (np.array([-1, 1])[:, None, None, None] - origin) / directions
    enter, leave = sides.min(0).max(-1).clip(0), sides.max(0).min(-1)
    depths = np.linspace(enter, np.where(enter < leave, leave, np.nan), count)
    values = field(*np.moveaxis(origin + directions * depths[..., None], -1, 0))
    lengths = depths * np.linalg.norm(directions @ np.linalg.inv(axes), axis=-1)
    return {"maximum": values.max(0), "integral": np.trapezoid(values, lengths, axis=0)}


def limits(data, **options):
    (scale,) = color_scales_of(Scene().add_volume(data, "u", mode="integral", **options))
    return scale.low, scale.high


@portable
@pytest.mark.parametrize("is_even", [True, False], ids=["uniform", "rectilinear"])
def test_along_an_axis_noise_gives_numpys_max_and_trapezoid(backend, is_even):
    rng = np.random.default_rng(0)
    x, y = (np.arange(side) + offset for side, offset in zip(SIZE, OFF_CENTRE, strict=True))
    z = np.arange(12.0) if is_even else np.cumsum(10 ** rng.uniform(-3, 0.7, 12))
    # A ray goes through each column of points. The outermost rays may graze the grid or miss it.
    grid = td.uniform_grid((*SIZE, 12), (x[0], y[0], 0))
    grid = grid if is_even else td.rectilinear_grid(*map(np.float32, (x, y, z)))
    values = rng.uniform(-1, 1, (12, *SIZE[::-1])) ** 3
    grid.fields["u"] = np.float32(values.ravel())
    for mode, expected in ("maximum", values.max(0)), ("integral", np.trapezoid(values, z, axis=0)):
        clim = expected.min(), expected.max()
        found = projected(grid, mode, clim, FACE_ON)
        np.testing.assert_allclose(found[1:-1, 1:-1], in_255ths(expected, clim)[1:-1, 1:-1], atol=1)


@pytest.mark.parametrize("make", [cube, uneven])
@pytest.mark.parametrize("camera", [OUTSIDE, INSIDE], ids=["out", "in"])
def test_a_slanted_ray_takes_the_trilinear_field_exactly(make, camera):
    grid = make()
    points = grid.positions().astype(float).reshape(*grid.topology.grid.point_dims[::-1], 3)
    values = np.random.default_rng(1).uniform(-1, 1, points.shape[:3])
    grid.fields["u"] = np.float32(values.ravel())
    axes = points[:, 0, 0, 2], points[0, :, 0, 1], points[0, 0, :, 0]
    field = RegularGridInterpolator(axes, values, bounds_error=False, fill_value=None)
    expected = along_rays(lambda x, y, z: field((z, y, x)), camera, count=150)
    found = projected(grid, "integral", (-1, 1), camera)
    np.testing.assert_allclose(found, in_255ths(expected["integral"], (-1, 1)), atol=2.5)
    # Samples can only fall short of a peak, and do where it is sharp.
    excess = projected(grid, "maximum", (-1, 1), camera) - in_255ths(expected["maximum"], (-1, 1))
    np.testing.assert_array_equal(np.isnan(excess), np.isnan(found))
    assert np.nanmin(excess) > -1 and np.nanmedian(excess) < 1


def test_a_peak_inside_a_cell_is_found():
    def field(x, y, z):
        return x * y - 2 * x * y * z + 0.3 * y * z

    grid = filled(td.uniform_grid((2, 2, 2), -1, 2), field)
    expected = in_255ths(along_rays(field, OUTSIDE)["maximum"], (-1, 2))
    np.testing.assert_allclose(projected(grid, "maximum", (-1, 2)), expected, atol=1)


@pytest.mark.parametrize("parallel", [False, True], ids=["perspective", "parallel"])
def test_a_gaussian_has_its_closed_forms(parallel):
    centre, width = np.array([0.1, -0.05, 0.0]), 0.25
    grid = td.uniform_grid((81, 71, 61), -TURNED.sum(1), (2 / 80, 2 / 70, 2 / 60), TURNED)
    filled(grid, lambda *p: 7 * np.exp(-np.sum((p - centre[:, None]) ** 2, 0) / (2 * width**2)))
    origins, directions = np.array(OUTSIDE.position), rays(OUTSIDE)
    if parallel:
        origins, directions = origins + (directions * np.linalg.norm(origins)), -origins
    directions = directions / np.linalg.norm(directions, axis=-1, keepdims=True)
    squares = np.sum(np.cross(centre - origins, directions) ** 2, axis=-1)
    expected = in_255ths(np.exp(-squares / (2 * width**2)), (0, 1))
    camera = Camera(OUTSIDE.position, OUTSIDE.look_at, OUTSIDE.up, parallel=parallel)
    for mode, peak in ("maximum", 7), ("integral", 7 * width * np.sqrt(2 * np.pi)):
        found = np.nan_to_num(projected(grid, mode, (0, peak), camera))
        np.testing.assert_allclose(found, expected, atol=2)
    assert limits(grid) == (0, 4.4)  # The peak is 4.387.


@portable
@pytest.mark.parametrize("mode", ["maximum", "integral"])
def test_a_mesh_is_projected_within_its_faces(backend, mode):
    def field(x, y, z):
        return x + 0.5 * y - 2 * z

    found = projected(filled(tetrahedra(), field), mode, (-3, 3), resolution=20)
    np.testing.assert_allclose(found, in_255ths(along_rays(field, OUTSIDE)[mode], (-3, 3)), atol=1)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_layer_that_the_resampled_grid_misses_still_counts(sign):
    def field(x, y, z):
        return sign * (1 - abs(z))

    axes = TURNED * (1, 1, THIN)
    duct, clim = placed(layered(2, field), axes), (-4 * THIN, 4 * THIN)
    expected = along_rays(field, OUTSIDE, np.linalg.inv(axes).T)
    for mode, scale in ("maximum", (-1, 1)), ("integral", clim):
        errors = abs(projected(duct, mode, scale, resolution=24) - in_255ths(expected[mode], scale))
        assert (errors < 2).sum() > 300 and (errors >= 2).sum() <= 3


def test_a_mesh_gains_no_peak_near_its_faces():
    data = layered(2, lambda x, y, z: np.float32(z > -0.5) * (x > -0.5))
    assert np.nanmax(projected(data, "maximum", (0, 2), resolution=6)) <= 128
    assert limits(data, resolution=6)[0] == 0


def test_small_values_count_beside_a_huge_one_and_on_a_log_scale():
    grid = filled(td.uniform_grid((4, 2, 2), (-20, -20, 0), (100, 100, 50)))
    grid.fields["u"] = np.float32([3e-6, 3e-6, 0, 1e9] * 4)
    np.testing.assert_allclose(projected(grid, "integral", (0, 3e-4), FACE_ON), 127.5, atol=1)
    found = projected(grid, "integral", (1.5e-5, 1.5e-1), FACE_ON, log=True)
    np.testing.assert_allclose(found, 63.5, atol=1)


def test_nan_adds_nothing_from_halfway_to_it():
    grid = td.uniform_grid((2, 2, 5), (-20, -20, 0), (100, 100, 10))
    filled(grid, lambda x, y, z: np.where(z < 25, -2, np.nan))
    np.testing.assert_allclose(projected(grid, "integral", (-100, 0), FACE_ON), 127.5, atol=1)
    np.testing.assert_allclose(projected(grid, "maximum", (-3, 1), FACE_ON), 63.5, atol=1)
    filled(grid, lambda x, y, z: x * np.nan)
    for mode in "maximum", "integral":
        assert np.isnan(projected(grid, mode, None, FACE_ON)).all()


@pytest.mark.parametrize(
    ("mode", "cut", "whole"), [("maximum", 20 / 50, 1), ("integral", 20**2 / 50**2, 1)]
)
def test_a_ray_stops_at_an_opaque_surface(mode, cut, whole):
    ramp, clim = filled(slab(0, 50), lambda x, y, z: z), (0, 50 if mode == "maximum" else 1250)
    scene = Scene().add(wall(20, upper=(40.5, 999)), color="red")
    found = projected(ramp, mode, clim, FACE_ON, scene, opacity=1)
    expected = 255 * np.array([cut, (cut + whole) / 2, whole])
    np.testing.assert_allclose(found[20, 39:42], expected, atol=1.5)


def test_by_default_surfaces_show_through_a_projection():
    scene = Scene().add(wall(20, upper=(30, 999)), color="red")
    scene.add(wall(30, lower=(50, -999)), color="blue", opacity=0.5)
    scene.add_volume(slab(0, 50), "u", mode="maximum", clim=(0, 2), cmap=["black", "lime"])
    pixels = scene.render(camera=FACE_ON, size=SIZE).numpy()[20, [10, 40, 60], :3]
    np.testing.assert_allclose(pixels, [[153, 51, 0], [0, 128, 0], [0, 64, 128]], atol=1.5)


def test_an_integrals_bar_has_its_own_title_and_range():
    grid = filled(cube(), lambda x, y, z: 0 * x - 5)
    scene = Scene().add_volume(grid, "u", mode="integral").add_volume(grid, "u", mode="maximum")
    found = [(scale.title, scale.low, scale.high) for scale in color_scales_of(scene)]
    assert found == [("∫ u ds", -18, 0), ("u", -5, -5)]  # The diagonal gives -17.3.
    assert limits(filled(cube()), log=True) == (0.1, 3.5)
    assert limits(grid, clim=(1, 2)) == (1, 2)


@pytest.mark.filterwarnings("error")
def test_rays_along_a_plate_do_not_set_its_range_and_a_view_along_it_says_so():
    plate = filled(td.uniform_grid((2, 2, 2), 0, (100, 100, 1)))
    assert limits(plate) == (0, 3.5)  # The median view goes through √3 of it.
    scene = Scene().add_volume(plate, "u", mode="integral")
    scene.render(size=SIZE)
    with pytest.warns(UserWarning, match="∫ u ds goes beyond its colour bar"):
        scene.render(size=SIZE, camera=Camera.fit(plate, azimuth=0, elevation=2))


@pytest.mark.parametrize(("scale", "shift"), [(1, 1e9), (1e-20, 0), (1e20, 0)])
def test_scale_and_position_do_not_matter(scale, shift):
    here = filled(cube(), lambda x, y, z: x * y + z)
    there = td.uniform_grid((9, 5, 17), (shift - 1) * scale, np.array([0.25, 0.5, 0.125]) * scale)
    there.fields["u"] = here.fields["u"].values
    for look in {"shade": True}, {"mode": "integral"}:
        images = [Scene().add_volume(data, "u", **look).render(size=SIZE) for data in (here, there)]
        assert np.ptp(images[0].numpy()) > 150 and difference(*images).max() <= 2


@pytest.mark.parametrize("look", [{"shade": True}, {"mode": "maximum"}, {"mode": "integral"}])
def test_pieces_of_noise_have_no_seams(look):
    grid = cube()
    grid.fields["u"] = np.random.default_rng(2).random(grid.num_points, np.float32)
    other = filled(td.uniform_grid((2, 2, 2), 1.1, 0.3))
    other.name = "another block"
    uncut, cut = (
        Scene().add_volume(data, "u", **look).render(camera=OUTSIDE, size=SIZE)
        for data in map(td.PartitionedDataSet, ([grid, other], [*td.split(grid, 8), other]))
    )
    assert np.ptp(uncut.numpy()) > 100 and difference(cut, uncut).max() <= 3


def turned():
    return td.uniform_grid((9, 5, 17), -TURNED.sum(1), (0.25, 0.5, 0.125), TURNED)


@portable
@pytest.mark.parametrize("make", [turned, uneven, tetrahedra])
@pytest.mark.parametrize("slopes", [(1, -2, -1), (-2, 1, 0.3)])
def test_a_level_is_lit_as_its_contour_is(backend, make, slopes):
    data, grey = filled(make(), lambda *position: np.dot(slopes, position)), "#808080"
    looks = {"cmap": [grey, grey], "opacity": 1, "thickness": 0.01, "resolution": 20}
    volume = Scene().add_volume(data, "u", shade=True, **looks).render(camera=OUTSIDE, size=SIZE)
    along = np.linalg.svd([slopes])[2][1:]
    plane = td.DataSet(wall(0).topology, np.float32([[-1, -1], [1, -1], [-1, 1], [1, 1]] @ along))
    surface = Scene().add(plane, color=grey).render(camera=OUTSIDE, size=SIZE)
    expected = surface.numpy()[23, 33].astype(int)
    enter, leave, _ = chords(OUTSIDE, axes=TURNED if make is turned else None)
    assert abs(expected[0] - 128) > 8
    assert abs(volume.numpy()[leave - enter > 0.2] - expected).max() <= 2


def test_shading_keeps_the_opacity_and_leaves_an_even_field_unlit():
    def images(data):
        for shade in False, True:
            scene = Scene(background=None).add_volume(data, "u", opacity=0.05, shade=shade)
            yield scene.render(camera=OUTSIDE, size=SIZE).numpy()

    plain, shaded = images(filled(cube(), lambda x, y, z: np.where(x < 0.4, y * z, np.nan)))
    np.testing.assert_array_equal(plain[..., 3], shaded[..., 3])
    assert abs(plain.astype(int) - shaded).max() > 30
    np.testing.assert_array_equal(*images(filled(cube())))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"mode": "mip"}, "mode must be 'composite', 'maximum' or 'integral', not 'mip'"),
        ({"mode": "maximum", "shade": True}, "shade is for mode='composite'"),
        ({"mode": "integral", "thickness": 1}, "thickness is for mode='composite'"),
        ({"mode": "integral", "opacity": 2}, "opacity must be"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        Scene().add_volume(filled(cube()), "u", **options)
