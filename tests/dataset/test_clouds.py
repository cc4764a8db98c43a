"""Neighbour searches against SciPy's, and the operations on point clouds."""

import numpy as np
import pytest
from scipy.spatial import cKDTree

import tack
import tack.dataset as td

rng = np.random.default_rng(0)
CLOUDS = {
    "even": (rng.uniform(size=(3000, 3)), 0.08),
    "graded": (rng.normal(size=(3000, 3)) * 10.0 ** rng.uniform(-5, 0, (3000, 1)), 1e-4),
    "flat and far": (rng.uniform(size=(500, 3)) * [1, 1, 0] + 1000, 0.1),
    "tiny": (rng.uniform(size=(300, 3)) * 1e-25, 2e-26),
    "lattice": (np.indices((6, 6, 6)).reshape(3, -1).T, 1),
    "one place": (np.ones((40, 3)), 0),
    "few": (np.eye(3), 5),
}


@tack.kernel
def find_closest(locator, positions, out):
    for i in range(len(out)):
        out[i] = locator.closest(positions[i])


@pytest.mark.parametrize("name", CLOUDS)
def test_neighbours_are_scipy_s(backend, name):
    points, radius = CLOUDS[name][0].astype("f4"), CLOUDS[name][1]
    others = np.vstack([points[::7] + np.float32(radius / 10), points[:3] * 3 - 2 * points[-1]])
    locator, tree = td.PointLocator(td.point_cloud(points)), cKDTree(points)
    for where, positions in ((None, points), (others, others)):
        found = [row.tolist() for row in locator.neighbors(radius, where=where)]
        assert found == tree.query_ball_point(positions, radius, return_sorted=True).tolist()
        ids, distances = (each.numpy() for each in locator.nearest(8, where=where))
        np.testing.assert_allclose(distances, tree.query(positions, 8)[0], rtol=1e-6)
        actual = np.linalg.norm(points[ids].astype(float) - positions[:, None], axis=2)
        np.testing.assert_allclose(np.where(ids < 0, np.inf, actual), distances, rtol=1e-6)
        assert all(len(set(row)) == min(8, len(points) + 1) for row in ids.tolist())
    closest = tack.empty(len(others), tack.i32)
    find_closest(locator, tack.array(others, tack.vec3()), closest)
    np.testing.assert_allclose(
        np.linalg.norm(points[closest].astype(float) - others, axis=1), distances[:, 0], 1e-6
    )


def test_nan_has_no_neighbours_and_is_none():
    points = np.float32([[0, 0, 0], [np.nan, 0, 0], [1, 0, 0], [np.inf, 0, 0]])
    locator = td.PointLocator(td.point_cloud(points))
    assert [row.tolist() for row in locator.neighbors(9)] == [[0, 2], [], [0, 2], []]
    assert locator.nearest(3).ids.numpy().tolist() == [[0, 2, -1], [-1] * 3, [2, 0, -1], [-1] * 3]
    assert td.PointLocator(td.point_cloud(points[:0])).nearest(
        1, where=[0, 0, 0]
    ).ids.numpy().tolist() == [[-1]]
    assert td.voxel_downsample(td.point_cloud(points), 5).positions().tolist() == [[0.5, 0, 0]]
    for call in (lambda: locator.nearest(0), lambda: locator.neighbors(-1)):
        with pytest.raises(ValueError, match="must be"):
            call()


def test_downsampling_takes_each_voxel_s_mean(backend):
    points = CLOUDS["even"][0].astype("f4") - np.float32(0.5)
    thinned = td.voxel_downsample(td.point_cloud(points, {"id": np.arange(3000, dtype="i4")}), 0.25)
    _, firsts, voxels = np.unique(
        np.floor(points / 0.25), axis=0, return_index=True, return_inverse=True
    )
    np.testing.assert_array_equal(thinned.fields["id"], np.sort(firsts))
    np.testing.assert_allclose(
        thinned.positions(), [points[voxels == v].mean(0) for v in np.argsort(firsts)], atol=1e-6
    )


def test_depositing_keeps_the_total_and_the_centre_of_mass(backend):
    points = np.vstack([CLOUDS["even"][0], np.eye(3), [[1, 1, 1]]]).astype("f4")
    mass = np.random.default_rng(1).uniform(1, 2, len(points)).astype("f4")
    cloud, grid = (
        td.point_cloud(points, {"mass": mass}),
        td.uniform_grid((5, 3, 9), spacing=(0.25, 0.5, 0.125)),
    )
    spread = td.deposit(cloud, "mass", grid).numpy().astype(float)
    assert spread.sum() == pytest.approx(mass.sum(dtype=float), 1e-6)
    np.testing.assert_allclose(spread @ grid.positions(), mass.astype(float) @ points, 1e-6)
    counts = np.histogramdd(points[:, ::-1], (8, 2, 4), [(0, 1)] * 3)[0]
    np.testing.assert_array_equal(td.deposit(cloud, None, grid, at="cells"), counts.ravel())
    with pytest.warns(UserWarning, match=f"{(points[:, 0] > 0.5).sum():,} points are outside"):
        td.deposit(cloud, "mass", td.uniform_grid((2, 2, 2), spacing=(0.5, 1, 1)))


def test_sph_reproduces_a_linear_field_on_a_lattice(backend):
    points = (np.indices((9, 9, 9)).reshape(3, -1).T * 0.1).astype("f4")
    cloud = td.point_cloud(points, {"u": 1 + points[:, 0], "volume": np.full(729, 1e-3, "f4")})
    where = [[0.4, 0.4, 0.4], [0.35, 0.42, 0.38], [3, 0, 0]]
    for volumes, tolerance in ((None, 1e-3), ("volume", 5e-3)):
        found = td.sph_interpolate(cloud, where, 0.3, volumes=volumes).fields
        np.testing.assert_allclose(found["u"], [1.4, 1.35, np.nan], rtol=tolerance)
        assert found["valid"].numpy().tolist() == [1, 1, 0]
