"""Shadows and ambient occlusion, against where light can reach."""

import numpy as np
import pytest

import tack
import tack.dataset as td
from tack.rendering import Scene, render
from tack.rendering.raster.occluders import Occluders
from tack.rendering.view import View
from tests.rendering.scenes import (
    OUTSIDE,
    SIZE,
    difference,
    mesh,
    pixel_camera,
    portable,
    sheet,
    soup,
    sphere,
    wall,
)


@tack.kernel(lanes=1)
def _cast(tree, origins, directions, limit, out):
    for i in range(len(out)):
        out[i] = tree.is_occluded(origins[i], directions[i], limit)


@pytest.mark.parametrize("count", [1, 16, 17, 600])
def test_the_hierarchy_agrees_with_trying_every_triangle(count):
    rng = np.random.default_rng(count)
    corners = rng.uniform(-1, 1, (count, 1, 3)) + rng.normal(size=(count, 3, 3)) / count**0.4
    scene = Scene().add(soup([*corners, np.full((3, 3), np.nan)]))
    (triangles,) = scene.actors[0].primitives
    (shapes,) = triangles.in_view(View(OUTSIDE, SIZE, scene._bounds()))
    a, b, c = np.moveaxis(shapes.eye_points.numpy()[:-3].reshape(-1, 3, 3).astype(float), 1, 0)
    starts, ends = a.mean(axis=0) + rng.normal(size=(2, 1500, 3)) / 12
    starts[:300, 0], starts[:100, 1] = ends[:300, 0], ends[:100, 1]
    blocked = tack.empty(len(starts), tack.u8)
    origins, directions = (tack.array(each, tack.vec3()) for each in (starts, (ends - starts) / 2))
    _cast(Occluders(shapes, triangles.simplices), origins, directions, 2.0, blocked)

    systems = np.stack(np.broadcast_arrays(b - a, c - a, (starts - ends)[:, None]), axis=-1)
    u, v, t = np.linalg.solve(systems, (starts[:, None] - a)[..., None])[..., 0].T
    margin = np.min([u, v, 1 - u - v, t, 1 - t], axis=0).max(axis=0)
    assert 0.01 < (margin > 0).mean() < 0.98
    np.testing.assert_array_equal(
        blocked.numpy()[abs(margin) > 1e-3], margin[abs(margin) > 1e-3] > 0
    )


def darkening(scene, size):
    options = {"camera": pixel_camera(size, parallel=True), "size": size}
    plain, shadowed = (scene.render(shadows=s, **options).numpy()[..., 0] for s in (False, True))
    return shadowed / plain


@portable
def test_a_sphere_casts_its_shadow_away_from_the_light(backend):
    points, triangles = sphere(12)
    scene = Scene().add(wall(0, 0, 150), color="white")
    ratio = darkening(scene.add(mesh(points * 15 + (40, 20, -60), triangles)), (150, 150))
    check_the_shadow(ratio)


def test_so_does_a_point():
    scene = Scene().add(wall(0, 0, 150), color="white")
    check_the_shadow(darkening(scene.add(td.point_cloud([[40, 20, -60]]), radius=15), (150, 150)))


def check_the_shadow(ratio):
    y, x = np.mgrid[:150, :150] + 0.5
    to_light = np.array([-0.3, -0.9, -0.6]) / np.linalg.norm([0.3, 0.9, 0.6])
    miss = np.linalg.norm(np.cross(np.dstack([x - 40, y - 20, 0 * x + 60]), to_light), axis=-1)
    is_floor = np.hypot(x - 40, y - 20) > 17
    assert (ratio[miss < 6] < 0.82).all()
    assert (ratio[is_floor & (miss > 28)] > 0.99).all()
    light = ratio**2
    halfway = (light[miss < 6].mean() + 1) / 2
    assert (light[is_floor] < halfway).sum() == pytest.approx((miss < 15).sum(), rel=0.1)


def test_a_hollow_is_darker_the_deeper_in_it():
    # A trough that runs towards the key light, which so reaches all of it.
    along, across = np.array([[1, 3, 0], [3, -1, 0]]) / np.sqrt(10)
    points = [along * s + across * t + (50, 50, -abs(t)) for s in (-70, 70) for t in (-50, 0, 50)]
    ratio = darkening(Scene().add(mesh(points, sheet(2, 3)), color="white"), (100, 100))
    y, x = np.mgrid[:100, :100] - 49.5
    out = np.where(abs(x * along[0] + y * along[1]) < 20, abs(x * across[0] + y * across[1]), -1)
    bottom, side, top = (ratio[abs(out - t) < 2].mean() for t in (4, 17, 35))
    assert bottom + 0.015 < side < top - 0.015 and top > 0.98


def test_a_convex_shape_does_not_shadow_its_lit_side():
    images = [render(mesh(*sphere(30)), size=(120, 120), shadows=s) for s in (False, True)]
    assert np.quantile(difference(*images), 0.99) <= 2
