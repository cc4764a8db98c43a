"""Volumes, against Beer's law and the integral of light along a ray."""

import matplotlib
import numpy as np
import pytest

import tack.dataset as td
from tack.rendering import Camera, Scene
from tests.rendering.scenes import (
    OUTSIDE,
    SIZE,
    assert_same,
    difference,
    pixel_camera,
    portable,
    rays,
    wall,
)

BLACK, RED, BLUE = (matplotlib.colors.ListedColormap([name]) for name in ("black", "red", "blue"))

TURNED = np.linalg.qr(np.random.default_rng(0).normal(size=(3, 3)))[0]


def filled(grid, function=lambda x, y, z: 0 * x + 1):
    grid.fields["u"] = function(*grid.positions().T).astype(np.float32)
    return grid


def cube(**options):
    return td.uniform_grid((9, 5, 17), -1, (0.25, 0.5, 0.125), **options)


def slab(near, far):
    return filled(td.uniform_grid((2, 2, 2), (-20, -20, near), (100, 100, far - near)))


def chords(camera, size=SIZE, axes=None):
    """The depths at which each ray enters and leaves the cube, and its direction."""
    directions, axes = rays(camera, size), np.eye(3) if axes is None else axes
    sides = (np.array([-1, 1])[:, None, None, None] - camera.position @ axes) / (directions @ axes)
    enter = sides.min(0).max(-1).clip(0)
    return enter, np.maximum(sides.max(0).min(-1), enter), directions


@portable
@pytest.mark.parametrize(
    "camera", [OUTSIDE, Camera((0.2, 0, 0.5), (1, 1, 0), (0, 0, 1), 90)], ids=["out", "in"]
)
@pytest.mark.parametrize("axes", [np.eye(3), TURNED], ids=["aligned", "turned"])
def test_a_uniform_medium_follows_beers_law(backend, camera, axes):
    grid = filled(td.uniform_grid((9, 5, 17), -axes.sum(1), (0.25, 0.5, 0.125), axes))
    scene = Scene().add_volume(grid, "u", cmap=BLACK, opacity=0.3, thickness=0.5)
    enter, leave, directions = chords(camera, axes=axes)
    lengths = (leave - enter) * np.linalg.norm(directions, axis=-1)
    image = scene.render(camera=camera, size=SIZE)
    assert np.ptp(lengths) > 0.5
    np.testing.assert_allclose(image.numpy()[..., 0], 255 * 0.7 ** (lengths / 0.5), atol=1)


def uneven():
    return td.rectilinear_grid([-1, -0.99, -0.9, 0.3, 1], [1, 0, -1], [-1, 0.5, 0.501, 1])


def tetrahedra():
    corners = [[x, y, z] for z in (-1, 1) for y in (-1, 1) for x in (-1, 1)]
    ids = [0, 1, 2, 4, 1, 3, 2, 7, 1, 4, 5, 7, 2, 6, 4, 7, 1, 2, 4, 7]
    return td.DataSet(td.UnstructuredTopology([10] * 5, range(0, 21, 4), ids), np.float32(corners))


@pytest.mark.parametrize("make", [cube, uneven, tetrahedra])
def test_light_is_the_integral_of_the_transfer_function(make):
    def field(x, y, z):
        return x + 0.5 * y - 2 * z

    pairs, clim = [(-2, 0.9), (0, 0), (1, 0.1), (2, 0.6)], (-2.5, 2.5)
    options = {"opacity": pairs, "clim": clim, "thickness": 0.4, "resolution": 20}
    image = (
        Scene().add_volume(filled(make(), field), "u", **options).render(camera=OUTSIDE, size=SIZE)
    )

    enter, leave, directions = chords(OUTSIDE)
    expected = np.ones((*enter.shape, 3))
    step = (leave - enter) * np.linalg.norm(directions, axis=-1) / 300
    for share in (np.arange(300)[::-1] + 0.5) / 300:
        points = OUTSIDE.position + directions * (enter + share * (leave - enter))[..., None]
        u = field(*np.moveaxis(points, -1, 0))
        opacity = 1 - (1 - np.interp(u, *np.transpose(pairs))) ** (step / 0.4)
        expected += (matplotlib.colormaps["viridis"](u / 5 + 0.5)[..., :3] - expected) * opacity[
            ..., None
        ]
    np.testing.assert_allclose(image.numpy()[..., :3], 255 * expected, atol=2)


def test_surfaces_cut_a_volume_where_they_lie_in_it():
    options = {"camera": pixel_camera(parallel=True), "size": SIZE}
    veil, back = wall(10, upper=(999, 30)), wall(30, upper=(40.5, 999))
    red, blue = (
        Scene().add(wall(0), color=c).render(**options).numpy()[0, 0, :3] for c in ("red", "blue")
    )
    scene = Scene().add(veil, color="red", opacity=0.5).add(back, color="blue")
    scene.add_volume(slab(0, 50), "u", cmap=BLACK, opacity=0.25, thickness=10)
    pixels, white = scene.render(**options).numpy()[..., :3], np.full(3, 255)
    behind = {10: blue * 0.75**2, 50: white * 0.75**4}
    behind[40] = (behind[10] + behind[50]) / 2
    for column, light in behind.items():
        np.testing.assert_allclose(pixels[40, column], 0.75 * light, atol=1.5)
        np.testing.assert_allclose(pixels[10, column], 0.75 * (red + light) / 2, atol=1.5)


def test_volumes_that_overlap_mix_in_any_order():
    def drawn(*parts):
        scene = Scene(background="black")
        for data, cmap, opacity in parts:
            scene.add_volume(data, "u", cmap=cmap, opacity=opacity, thickness=40, color_bar=False)
        return scene.render(camera=pixel_camera(parallel=True), size=SIZE)

    red, blue = (slab(0, 80), RED, 0.5), (slab(40, 80), BLUE, 0.75)
    assert_same(drawn(red, blue), drawn(blue, red))
    # The far half has densities of 1 and 2 halvings, and is seen through the near one.
    expected = 255 * np.array([0.5 + 0.5 * 7 / 8 / 3, 0, 0.5 * 7 / 8 * 2 / 3])
    np.testing.assert_allclose(drawn(red, blue).numpy()[20, 20, :3], expected, atol=3)


def test_nan_is_empty_from_halfway_to_it():
    grid = td.uniform_grid((2, 2, 5), (-20, -20, 0), (100, 100, 10))
    options = {"cmap": BLACK, "opacity": 0.5, "thickness": 25}
    for limit, expected in ((25, 127.5), (-1, 255)):
        filled(grid, lambda x, y, z, limit=limit: np.where(z < limit, 1, np.nan))
        image = (
            Scene()
            .add_volume(grid, "u", **options)
            .render(camera=pixel_camera(parallel=True), size=SIZE)
        )
        np.testing.assert_allclose(image.numpy()[..., 0], expected, atol=1.5)


def test_a_field_on_cells_is_averaged_to_the_points():
    grid = cube()
    grid.fields["u"] = np.random.default_rng(0).random(grid.num_cells, np.float32)
    at_points = td.project(grid, "u", td.H1(grid))
    images = (Scene().add_volume(grid, u, clim=(0, 1)).render(size=SIZE) for u in ("u", at_points))
    assert_same(*images)


@pytest.mark.parametrize(("scale", "shift"), [(1, 1e9), (1e-20, 0), (1e20, 0)])
def test_scale_and_position_do_not_matter(scale, shift):
    here = filled(cube(), lambda x, y, z: x * y + z)
    there = td.uniform_grid((9, 5, 17), (shift - 1) * scale, np.array([0.25, 0.5, 0.125]) * scale)
    there.fields["u"] = here.fields["u"].values
    expected, image = (Scene().add_volume(data, "u").render(size=SIZE) for data in (here, there))
    assert np.ptp(expected.numpy()) > 150
    assert difference(image, expected).max() <= 1


def test_flat_data_is_drawn_as_a_surface():
    flat = filled(wall(0, 0, 1), lambda x, y, z: x)
    assert_same(
        Scene().add_volume(flat, "u").render(size=SIZE),
        Scene().add(flat, color="u").render(size=SIZE),
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"opacity": [0, 2]}, "opacity must be a number from 0 to 1"),
        ({"opacity": []}, "opacity must be"),
        ({"opacity": "linear"}, "opacity must be"),
        ({"opacity": [(5, 0), (1, 1)]}, "pairs whose values rise"),
        ({"thickness": 0}, "thickness must be more than 0"),
        ({"resolution": 5000}, "resolution must be a number from 2 to 1,024"),
        ({"cmap": "virdis"}, "no colour map 'virdis'"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        Scene().add_volume(filled(cube()), "u", **options)


@portable
@pytest.mark.parametrize("is_even", [True, False])
def test_leaping_over_empty_space_misses_no_speck(backend, is_even):
    rng = np.random.default_rng(1)
    axes = np.cumsum(rng.uniform(0.5, 1, (3, 70)), axis=1).astype(np.float32)
    grid = td.uniform_grid((70,) * 3) if is_even else td.rectilinear_grid(*axes)
    grid.fields["u"] = np.float32(rng.random(grid.num_points) < 1e-4)
    scene = Scene().add_volume(
        grid, "u", cmap=BLACK, opacity=[0, 0, 0.9, 1], thickness=0.5, color_bar=False
    )
    leaping = scene.render(size=(300, 300))
    (gaps,) = scene.actors[0].volume.empty_space
    assert (gaps.distances.numpy() > 1).mean() > 0.5
    gaps.distances.fill(0)
    assert (leaping.numpy()[..., 0] < 200).sum() > 100
    assert difference(leaping, scene.render(size=(300, 300))).max() <= 2
