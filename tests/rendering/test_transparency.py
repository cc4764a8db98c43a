"""Translucent surfaces, against blending by hand."""

import itertools

import numpy as np
import pytest

from tack.rendering import Scene, render
from tack.rendering.raster import fragments
from tests.rendering.scenes import (
    OUTSIDE,
    SIZE,
    assert_same,
    cast,
    mesh,
    pixel_camera,
    portable,
    segments,
    soup,
    sphere,
    wall,
)

COLORS = np.random.default_rng(0).uniform(0, 1, (6, 3))


def drawn(*layers, camera=OUTSIDE, size=SIZE):
    scene = Scene()
    for data, color, opacity in layers:
        scene.add(data, color=color, opacity=opacity)
    return scene.render(camera=camera, size=size)


@portable
def test_crossing_triangles_are_blended_from_back_to_front(backend):
    size, corners = (131, 97), np.random.default_rng(5).uniform(-1.5, 1.5, (6, 3, 3))
    layers = list(zip(map(soup, corners), COLORS, [0.3, 0.5, 1, 0.7, 0.2, 0.9], strict=True))
    depths, _, plain = map(
        np.array, zip(*(cast(soup(each), OUTSIDE, size) for each in corners), strict=True)
    )
    alone = np.array([drawn((data, color, 1), size=size).numpy() for data, color, _ in layers])
    expected, (y, x) = np.full((*size[::-1], 4), 255.0), np.indices(size[::-1])
    for k in np.argsort(-depths, axis=0):
        opacity = np.take([each[2] for each in layers], k) * np.isfinite(depths[k, y, x])
        expected += (alone[k, y, x] - expected) * opacity[..., None]
    with np.errstate(invalid="ignore"):
        is_clear = plain.all(0) & ~(np.diff(np.sort(depths, axis=0), axis=0) < 0.2).any(0)
    image = drawn(*layers, size=size)
    assert (np.isfinite(depths).sum(0)[is_clear] >= 3).sum() > 50
    np.testing.assert_allclose(image.numpy()[is_clear], expected[is_clear], atol=2)
    np.testing.assert_allclose(image.depth[is_clear], depths.min(0)[is_clear], rtol=2e-3)


def test_the_order_of_adding_does_not_matter():
    points, triangles = sphere(6)
    layers = [
        (mesh(points, triangles), "red", 0.4),
        (mesh(points, triangles), "blue", 0.6),  # At the very same depths.
        (mesh(points * 0.6 + 0.4, triangles), "green", 1),
        (segments([[(-1, -1, -1), (1, 1, 1)]]), "black", 0.5),
    ]
    first, *others = itertools.starmap(drawn, itertools.permutations(layers))
    for image in others:
        assert_same(image, first)


def test_hundreds_of_layers_all_count_in_their_order():
    depths = np.random.default_rng(1).permutation(300)
    data = soup([[[-999, -999, z], [2999, -999, z], [-999, 2999, z]] for z in depths])
    data.fields["z"] = depths.astype(np.float32)
    options = {"camera": pixel_camera(parallel=True), "size": SIZE, "background": "black"}
    white = render(wall(0), color="white", **options).numpy()[9, 9, 0]
    pixel = render(data, color="z", cmap="gray", opacity=0.01, **options).numpy()[9, 9, 0]
    z = np.arange(300)
    assert pixel == pytest.approx((white * z / 299 * 0.01 * 0.99**z).sum(), abs=1.5)


def test_a_band_with_too_many_fragments_is_drawn_in_halves(monkeypatch):
    layer = mesh(*sphere(6)), "red", 0.4
    whole = drawn(layer)
    monkeypatch.setattr(fragments, "MAX_FRAGMENTS", 900)
    assert_same(drawn(layer), whole)
    monkeypatch.setattr(fragments, "MAX_FRAGMENTS", 9)
    with pytest.raises(MemoryError, match="over 9 translucent fragments"):
        drawn(layer)


def test_what_has_no_opacity_is_not_seen():
    assert (drawn((mesh(*sphere(6)), "red", 0)).numpy() == 255).all()
