"""Volumes of solids and layers that are far thinner than a step, against the light's integral."""

import numpy as np
import pytest

import tack.dataset as td
from tack.rendering import Camera, Scene
from tack.rendering.volumes import unresolved
from tests.rendering.scenes import OUTSIDE, SIZE, difference, portable, rays
from tests.rendering.test_volumes import BLACK, TURNED, chords, filled, tetrahedra

THIN = 1e-3


def placed(data, axes, scale=1, shift=0, dtype="f4"):
    """The same cells and fields, with positions along these axes."""
    positions = (data.positions().astype(float) @ np.transpose(axes) + shift) * scale
    fields = {name: field.numpy() for name, field in data.fields.items()}
    return td.DataSet(data.topology, positions.astype(dtype), fields)


def layered(layers, field):
    """The cube from -1 to 1 as tetrahedra."""
    grid = td.uniform_grid((4, 4, layers + 1), -1, (2 / 3, 2 / 3, 2 / layers))
    return filled(td.tetrahedralize(grid), field)


def transmitted(axes, density, camera=OUTSIDE):
    """The light that gets through the cube once it is put along these axes, out of 255.

    `density` takes a place in the cube, and gives how often a length of 1 halves the light.
    """
    inverse = np.linalg.inv(axes).T
    enter, leave, directions = chords(camera, axes=inverse)
    depths = enter + (leave - enter) * ((np.arange(200) + 0.5) / 200)[:, None, None]
    places = (camera.position + directions * depths[..., None]) @ inverse
    lengths = (leave - enter) * np.linalg.norm(directions, axis=-1)
    return 255 * 0.5 ** (density(*np.moveaxis(places, -1, 0)).mean(axis=0) * lengths)


def drawn(data, camera=OUTSIDE, **options):
    scene = Scene().add_volume(data, "u", cmap=BLACK, **{"resolution": 24, **options})
    return scene.render(camera=camera, size=SIZE).numpy()[..., 0]


def assert_light(image, expected, tolerance):
    """A ray that grazes an edge may fall to either side."""
    assert (expected < 200).sum() > 300
    assert (abs(image - expected) > tolerance).sum() <= 3


def halving(count):
    """Opacities whose densities rise evenly, to halve the light so often at the top."""
    return 1 - 0.5 ** np.linspace(0, count, 50)


@portable
@pytest.mark.parametrize("axes", [np.eye(3), TURNED], ids=["aligned", "turned"])
def test_a_plate_follows_beers_law(backend, axes):
    axes = axes * (1, 1, THIN)
    image = drawn(placed(filled(tetrahedra()), axes), opacity=0.5, thickness=2 * THIN)
    assert_light(image, transmitted(axes, lambda x, y, z: 0 * x + 0.5 / THIN), 1.5)


def test_a_plate_fills_the_picture_as_its_surface_does():
    plate = placed(filled(tetrahedra()), TURNED * (1, 1, THIN))
    scene = Scene().add_volume(plate, "u", opacity=1, resolution=24)
    shown = scene.render(size=SIZE).numpy()[..., 0] < 128
    covered = np.isfinite(Scene().add(plate).render(size=SIZE).depth)
    assert not (shown & ~covered).any() and shown.sum() > 0.9 * covered.sum() > 400


def test_a_plate_shows_with_the_default_thickness():
    axes = TURNED * (1, 1, THIN)
    bulk = 8 * THIN / (8 + 16 * THIN)
    expected = transmitted(axes, lambda x, y, z: 0 * x + 0.5 / bulk)
    grid = td.uniform_grid((2, 2, 2), -axes.sum(1), (2, 2, 2 * THIN), TURNED, dtype="f4")
    for data in (placed(filled(tetrahedra()), axes), filled(grid)):
        assert_light(drawn(data, opacity=1 - 0.5**0.5), expected, 1.5)


@pytest.mark.parametrize("axes", [np.eye(3), TURNED], ids=["aligned", "turned"])
@pytest.mark.parametrize("pieces", [1, 3])
def test_a_thin_channel_shows_the_field_between_its_walls(axes, pieces):
    def tent(x, y, z):
        return 1 - abs(z)

    axes = axes * (1, 1, THIN)
    channel = placed(layered(4, tent), axes)
    data = td.split(channel, pieces) if pieces > 1 else channel
    image = drawn(data, opacity=halving(1), thickness=THIN)
    assert_light(image, transmitted(axes, lambda *place: tent(*place) / THIN), 2.5)


def test_a_thin_layer_shows_within_a_thick_solid():
    def peak(x, y, z):
        return (1 - abs(z - 0.3) / THIN).clip(0)

    ticks = np.float32([-1, 0.3 - THIN, 0.3, 0.3 + THIN, 1])
    grid = filled(td.rectilinear_grid(np.float32([-1, 1]), np.float32([-1, 1]), ticks), peak)
    _, _, directions = chords(OUTSIDE)
    hits = OUTSIDE.position + directions * ((0.3 - OUTSIDE.position[2]) / directions[..., 2:])
    slant = np.linalg.norm(directions, axis=-1) / abs(directions[..., 2])
    expected = np.where(abs(hits).max(axis=-1) < 1, 255 * 0.5 ** (slant / 2), 255)
    for data in (grid, td.tetrahedralize(grid)):
        image = drawn(data, opacity=halving(0.5), thickness=THIN)
        assert (abs(image - expected) > 8).sum() <= 6
        assert (expected < 200).sum() > 250


def test_a_channel_with_too_many_cells_to_draw_still_shows(monkeypatch):
    monkeypatch.setattr(unresolved, "_MAX_CELLS", 300)
    axes = TURNED * (1, 1, THIN)
    channel = placed(layered(16, lambda x, y, z: 1 - z * z), axes)
    scene = Scene().add_volume(channel, "u", resolution=24)
    assert sum(len(faces.corners) for faces in scene.actors[0].volume.faces[1:]) <= 4 * 300
    image = drawn(channel, opacity=halving(1), thickness=THIN)
    expected = transmitted(axes, lambda x, y, z: (1 - z * z) / THIN)
    assert 0.75 < (255 - image).sum() / (255 - expected).sum() <= 1


def test_the_two_sides_of_a_warped_cell_stay_apart():
    cell = td.uniform_grid((2, 2, 2), -1, 2)
    x, y, z = cell.positions().T
    cells = td.UnstructuredTopology([12], [0, 8], [0, 1, 3, 2, 4, 5, 7, 6])
    shell = filled(td.DataSet(cells, np.c_[x, y, 0.3 * x * y + THIN * z].astype("f4")))
    above = Camera((0, 0, 3.5), (0, 0, 0), (0, 1, 0), parallel=True)
    image = drawn(shell, above, opacity=0.5, thickness=2 * THIN)
    np.testing.assert_allclose(image[:, 10:56], 127.5, atol=1.5)


def test_a_camera_inside_a_mesh_sees_what_is_ahead():
    camera = Camera((0.2, 0, 0.5), (1, 1, 0), (0, 0, 1), 90)
    image = drawn(placed(filled(tetrahedra()), TURNED), camera, opacity=0.5, thickness=1)
    assert_light(image, transmitted(TURNED, lambda x, y, z: 0 * x + 1, camera), 1.5)


def test_a_plate_shows_between_cells_of_nan():
    ticks = np.float32([-1, -THIN, THIN, 1])
    grid = td.rectilinear_grid(np.float32([-1, 1]), np.float32([-1, 1]), ticks)
    grid.fields["u"] = np.float32([np.nan, 1, np.nan])
    image = drawn(td.tetrahedralize(grid), opacity=0.5, thickness=2 * THIN)
    axes = np.diag([1, 1, THIN])
    assert_light(image, transmitted(axes, lambda x, y, z: 0 * x + 0.5 / THIN), 1.5)


def test_one_layer_of_a_grid_shows_between_cells_of_nan():
    grid = td.uniform_grid((2, 2, 8), (-2, -2, -0.35), (4, 4, 0.1))
    grid.fields["u"] = np.where(np.arange(7) == 3, 1, np.nan).astype("f4")
    camera = Camera((0, 0, 4), (0, 0, 0), (0, 1, 0))
    lengths = 0.2 * np.linalg.norm(rays(camera), axis=-1)
    image = drawn(grid, camera, opacity=0.5, thickness=0.2)
    np.testing.assert_allclose(image, 255 * 0.5 ** (lengths / 0.2), atol=7)


@pytest.mark.parametrize(
    ("dtype", "scale", "shift"), [("f4", 2.0**-50, 0), ("f4", 2.0**43, 0), ("f4", 1, 2**16)]
)
def test_scale_and_position_do_not_matter_to_a_mesh(dtype, scale, shift):
    axes, data = np.round(TURNED * 32) / 32, filled(tetrahedra(), lambda x, y, z: x + y * z)
    expected, image = (
        Scene().add_volume(placed(data, axes, *place), "u", resolution=24).render(size=SIZE)
        for place in ((), (scale, shift, dtype))
    )
    assert np.ptp(expected.numpy()) > 150
    assert (difference(image, expected) > 1).sum() <= 2
