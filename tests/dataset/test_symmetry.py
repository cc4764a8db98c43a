"""Mirror images and rotated copies."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import tack.dataset as td
from tests.dataset import meshes
from tests.dataset.meshes import filled


def sector(origin=(0, 0, 0)):
    """A cube with fields that any turn about `origin` maps to themselves."""
    data = meshes.solids(2, (meshes.TETRA, meshes.HEXAHEDRON), jitter=0.1)
    arms = data.positions() - np.float32(origin)
    data.fields["arm"], data.fields["stress"] = arms, arms[:, :, None] * arms[:, None]
    data.sets["skin"] = td.boundary(data)
    return data


def check_turned(found, origin, count):
    assert td.flux(found, "arm", where="skin") == pytest.approx(3 * count, 1e-5)
    assert td.flux(td.extract_surface(found), "arm") == pytest.approx(3 * count, 1e-5)
    whole = td.merge_pieces(found)
    arms = whole.positions() - origin
    np.testing.assert_allclose(whole.fields["arm"], arms, atol=1e-5)
    np.testing.assert_allclose(whole.fields["stress"], arms[:, :, None] * arms[:, None], atol=1e-4)
    assert min(meshes.volume_of(whole.positions(), c) for c in meshes.cells_of(whole)) > 0
    return whole


@pytest.mark.parametrize("pieces", [False, True])
@pytest.mark.backends("cpu-auto", "metal")
def test_a_reflection_turns_fields_and_rewinds_cells(backend, pieces):
    origin, normal = np.array([2, 0, 1]), np.array([1, 2, 2]) / 3
    data = sector(origin)
    found = td.reflect(td.split(data, 3, 1) if pieces else data, origin, 3 * normal)
    points = data.positions()
    image = points - 2 * np.outer((points - origin) @ normal, normal)
    np.testing.assert_allclose(
        check_turned(found, origin, 2).positions(), [*points, *image], atol=1e-5
    )
    alone = td.reflect(data, origin, normal, keep_original=False)
    np.testing.assert_allclose(alone.positions(), image, atol=1e-5)


@pytest.mark.backends("cpu-auto", "metal")
def test_copies_turn_by_the_right_hand_rule(backend):
    center, axis = np.array([3, 1, 0]), np.array([2, 1, 2]) / 3
    data = sector(center)
    found = td.rotated_copies(data, 3, axis=axis, center=center, angle=50)
    turns = [Rotation.from_rotvec(50 * k * axis, degrees=True) for k in range(3)]
    expected = np.concatenate([turn.apply(data.positions() - center) + center for turn in turns])
    np.testing.assert_allclose(check_turned(found, center, 3).positions(), expected, atol=1e-5)


def test_a_grid_s_copies_are_apart_until_they_are_welded():
    grid = td.uniform_grid((3, 3, 2))
    for data in grid, td.split(grid, 2):
        ring = td.rotated_copies(data, 4)
        assert td.integrate(td.extract_surface(ring)) == pytest.approx(4 * 16)
        assert td.integrate(td.extract_surface(td.merge_points(ring))) == pytest.approx(48)


def test_vectors_that_leave_their_plane_gain_a_component_in_every_copy():
    sheet = td.uniform_grid((2, 2), origin=(0, 1))
    sheet.fields["u"] = filled(td.H1(sheet), lambda p: p[:, :2])
    found = td.rotated_copies(sheet, 4, axis=(1, 0, 0))
    np.testing.assert_allclose(found.fields["u"], found.positions(), atol=1e-6)


def test_blocks_keep_their_names():
    blocks = [td.uniform_grid((2, 2), origin=(x, 0)) for x in (1, 2)]
    blocks[0].name, blocks[1].name = "hub", "blade"
    found = td.reflect(td.PartitionedDataSet(blocks), (0, 0, 0), (1, 0, 0))
    assert found.blocks["blade"].bounds[:, 0].tolist() == [-3, 3]
    assert td.merge_pieces(found).num_points == 16
