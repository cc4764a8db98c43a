"""Which surface each pixel shows, and how far away it is."""

import numpy as np
import pytest

import tack
from tack.rendering import Camera, Scene, render, samples
from tack.rendering.raster import bins
from tests.rendering.scenes import (
    OUTSIDE,
    SIZE,
    assert_same,
    cast,
    coverage,
    mesh,
    pixel_camera,
    portable,
    rays,
    segments,
    sheet,
    soup,
    sphere,
)
from tests.support import cpu_lanes, cpu_threads

INSIDE = Camera((-0.4, -0.45, 0), (1, 1, 0.3), (0, 0.2, 1), fov=100)


@pytest.mark.quick
def test_a_sphere_has_its_analytic_silhouette_and_depth():
    size = (200, 150)
    depth = render(mesh(*sphere(100)), camera=OUTSIDE, size=size).depth
    eye, directions = np.array(OUTSIDE.position), rays(OUTSIDE, size)
    lengths = np.linalg.norm(directions, axis=-1)
    closest = -directions @ eye / lengths
    miss = np.sqrt(eye @ eye - closest**2)
    pixel = 2 * np.tan(np.radians(15)) / size[1] * np.linalg.norm(eye)
    assert np.isfinite(depth[miss < 1 - pixel / 4]).all()
    assert np.isposinf(depth[miss > 1 + 0.75 * pixel]).all()
    inner = miss < 0.95
    expected = (closest[inner] - np.sqrt(1 - miss[inner] ** 2)) / lengths[inner]
    np.testing.assert_allclose(depth[inner], expected, atol=2e-3)


@pytest.mark.parametrize("camera", [OUTSIDE, INSIDE], ids=["outside", "inside"])
@portable
def test_crossing_triangles_agree_with_a_ray_caster(backend, camera):
    data = soup(np.random.default_rng(1).uniform(-1, 1, (12, 3, 3)))
    expected, seen, plain = cast(data, camera, (131, 97))
    depth = render(data, camera=camera, size=(131, 97)).depth
    assert len(np.unique(seen[plain])) > 5
    np.testing.assert_allclose(depth[plain], expected[plain], rtol=2e-3)


@pytest.mark.parametrize("reach", [10, 1e4])
@portable
def test_a_floor_that_passes_under_the_camera_is_clipped(backend, reach):
    floor = mesh(np.array([[-1, -1, 0], [1, -1, 0], [-1, 1, 0], [1, 1, 0]]) * reach, sheet(2, 2))
    camera = Camera((0.3, 0.1, 1), (1, 2, 0), (0, 0, 1), fov=60)
    directions = rays(camera)
    expected = -1 / directions[..., 2]
    depth = render(floor, camera=camera, size=SIZE).depth
    near = (expected > 0) & (expected < 4)
    assert near.mean() > 0.5
    np.testing.assert_allclose(depth[near], expected[near], rtol=5e-3)
    assert np.isposinf(depth[directions[..., 2] > 0.03]).all()


@pytest.mark.parametrize("steps", [3, 60])
@portable
def test_no_sample_is_missed_from_inside_a_closed_surface(backend, steps):
    data, rng = mesh(*sphere(steps)), np.random.default_rng(2)
    scene = Scene(background=None).add(data)
    for fov in (1, 30, 120, 179):
        camera = Camera(rng.uniform(-0.4, 0.4, 3), rng.normal(size=3), rng.normal(size=3), fov)
        assert (scene.render(camera=camera, size=(200, 152)).numpy()[..., 3] == 255).all()


@pytest.mark.parametrize("spacing", [2, 6, 20])
@portable
def test_each_sample_of_a_mesh_belongs_to_exactly_one_triangle(backend, spacing):
    # Corners on eighths of a pixel, and level, upright and diagonal edges, hit samples exactly.
    rng, size = np.random.default_rng(3), (4 * spacing - 2,) * 2
    y, x = np.mgrid[:5, :5] * spacing - 1 + np.array([1, 3]).reshape(2, 1, 1) / 8
    points = np.stack([x, y, 0 * x], -1)
    points[2, 1:4, :2] += rng.integers(-2 * spacing, 2 * spacing, (3, 2)) / 8
    triangles = [rng.permutation(corners) for corners in sheet(5, 5)]
    options = {"color": "black", "camera": pixel_camera(size), "size": size}
    counts = [np.rint(4 * coverage(render(mesh(points, t), **options))) for t in triangles]
    assert (np.sum(counts, axis=0) == 4).all()
    veil = render(mesh(points, triangles), opacity=0.5, background=None, **options).numpy()
    assert (abs(veil[..., 3] - 127.5) < 1).all(), "a sample that is drawn twice is more opaque"
    assert (render(mesh(points, triangles), **options).numpy()[..., :3] < 30).all()


@portable
def test_edges_are_smoothed_by_the_area_covered(backend):
    corners = [[-10, 10, 0], [110, 22, 0], [-10, 200, 0]]
    covered = coverage(render(soup(corners), color="black", camera=pixel_camera(), size=SIZE))
    y, x = np.mgrid[: SIZE[1], : SIZE[0]]
    exact = np.clip(y + 1 - (10 + (x + 0.5 + 10) / 10), 0, 1)
    # Half a sample's share, and the edge's rise over the 3/8 of a pixel that one is off centre.
    np.testing.assert_allclose(np.rint(4 * covered) / 4, exact, atol=1 / 8 + 3 / 80)
    assert len(np.unique(np.rint(covered * 4))) == 5


@pytest.mark.parametrize("length", [60, 15_000, 1e5])
@portable
def test_a_long_sliver_keeps_its_area(backend, length):
    along = np.array([1, 0.61, 0])
    start, end = [30, 20, 0] - along * length, [30, 20, 0] + along * length
    points = [start, end, start + np.array([0, 1.5, 0]), end + np.array([0, 1.5, 0])]
    image = render(mesh(points, sheet(2, 2)), color="black", camera=pixel_camera(), size=SIZE)
    assert np.rint(4 * coverage(image)).sum() / 4 == pytest.approx(1.5 * SIZE[0], rel=0.03)


@portable
def test_bad_triangles_leave_the_others_alone(backend):
    good = np.random.default_rng(4).uniform(-1, 1, (5, 3, 3))
    bad = np.array([good[0]] * 5) + 0.1
    bad[0, 0, 1], bad[1, 2, 0], bad[2, 1] = np.nan, np.inf, -np.inf
    bad[3, 1] = bad[3, 0]
    bad[4] = 0.25
    options = {"camera": OUTSIDE, "size": SIZE}
    mixed, alone = render(soup([*bad, *good]), **options), render(soup(good), **options)
    assert np.isfinite(alone.depth).sum() > 100
    np.testing.assert_allclose(mixed.depth, alone.depth, rtol=1e-3)
    np.testing.assert_allclose(mixed.numpy(), alone.numpy().astype(int), atol=1)


@pytest.mark.parametrize(
    "corners",
    [np.empty((0, 3, 3)), np.full((1, 3, 3), np.nan), np.zeros((1, 3, 3)), np.full((2, 3, 3), 1e9)],
    ids=["empty", "nan", "origin", "point"],
)
@portable
def test_nothing_to_see_gives_the_background(backend, corners):
    image = render(soup(corners), size=SIZE)
    assert (image.numpy() == 255).all()
    assert np.isposinf(image.depth).all()


@portable
def test_what_is_behind_the_camera_is_not_drawn(backend):
    image = render(mesh(*sphere(4)), camera=Camera((0, 3, 0), (0, 9, 0), (0, 0, 1)), size=SIZE)
    assert np.isposinf(image.depth).all()


def test_the_picture_is_the_same_for_any_threads():
    # Each triangle comes twice, wound both ways, so that there are ties everywhere.
    points, triangles = sphere(40)
    corners = points[triangles]
    data = soup([*corners, *corners[:, ::-1]])
    data.fields["id"] = np.arange(data.num_points, dtype=np.float32)
    images = []
    for threads in (1, 3, 4, 4, 4):
        with cpu_threads(threads):
            images.append(render(data, color="id", size=(400, 300)))
    for image in images[1:]:
        assert_same(image, images[0])


@portable
def test_a_picture_drawn_in_bands_or_batches_shows_the_same(backend, monkeypatch):
    data = soup(np.random.default_rng(5).uniform(-1, 1, (40, 3, 3)))
    whole = render(data, camera=INSIDE, size=SIZE)
    monkeypatch.setattr(samples, "MAX_TILES", 90)
    assert_same(render(data, camera=INSIDE, size=SIZE), whole)
    monkeypatch.setattr(bins, "MAX_ENTRIES", 50)
    assert_same(render(data, camera=INSIDE, size=SIZE), whole)


@pytest.mark.parametrize("size", [(1, 1), (16384, 3), (2, 16384)])
@portable
def test_extreme_sizes(backend, size):
    camera = Camera((0, 0, 2), (0, 0, 0), (0, 1, 0), fov=0.1)
    wall = soup([[-90, -50, 0], [90, -50, 0], [0, 90, 0]])
    image = render(wall, camera=camera, size=size)
    assert image.numpy().shape == (size[1], size[0], 4)
    np.testing.assert_allclose(image.depth, 2, rtol=1e-4)


def test_wild_scenes_stay_in_bounds():
    tack.set_debug(True)
    rng = np.random.default_rng(6)
    with cpu_lanes(1):
        for fov in (1e-30, 1e-3, 30, 179.999):
            corners = rng.normal(size=(60, 3, 3)) * 10.0 ** rng.integers(-6, 3, (60, 3, 1))
            corners[rng.random(corners.shape) < 0.02] = np.nan
            camera = Camera((0, 0, 0), rng.normal(size=3), rng.normal(size=3), fov)
            scene = Scene().add(soup(corners)).add(segments(corners[:, :2]), radius=1e-3)
            assert (scene.render(camera=camera, size=SIZE).depth > 0).all()
