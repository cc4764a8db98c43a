"""Labels are resampled without blending, and never across anatomical spaces."""

import numpy as np
import pytest
from matplotlib.figure import Figure

import tack.dataset as td
from tack.rendering import Scene
from tests.dataset import meshes

FLIP = np.diag([-1, -1, 1])
LARGE = 2**24 + 1


@pytest.mark.backends("cpu")
def test_a_sheared_scan_gives_the_voxel_that_holds_a_position(backend):
    axes = np.array([[-1, 0.6, 0], [0, 1, 0.8], [0, 0, 1]])
    grid = td.uniform_grid((5, 4, 3), direction=axes)
    grid.fields["label"] = LARGE + 2 * np.arange(60, dtype=np.int32)
    indices = np.random.default_rng(1).uniform(0, (4, 3, 2), (50, 3))
    expected = [*(LARGE + 2 * indices.round().astype(int) @ (1, 5, 20)), 0]
    positions = [*(indices @ axes.T).tolist(), [0, 0, 9]]
    for data in grid, td.split(grid, 2):
        samples = td.probe(data, positions, nearest=True).fields["label"].numpy()
        assert (samples.dtype, samples.tolist()) == (np.int32, expected)


@pytest.mark.backends("cpu")
def test_a_tetrahedron_gives_its_nearest_corner(backend):
    corners = np.array([[0, 0, 0], [3, 0, 0], [1, 1, 0], [0, 1, 2]])
    data = meshes.dataset(corners, [(meshes.TETRA, [0, 1, 2, 3])])
    data.fields["label"] = np.int32([0, 17, 4, 9])
    positions = np.random.default_rng(2).dirichlet([1] * 4, 40) @ corners
    nearest = np.linalg.norm(positions[:, None] - corners, axis=2).argmin(axis=1)
    samples = data.probe(positions.tolist(), nearest=True).fields["label"].numpy()
    assert samples.tolist() == np.take([0, 17, 4, 9], nearest).tolist()


def scan(space):
    grid = td.uniform_grid((3, 3, 3))
    grid.metadata["space"] = space
    return grid


MEETINGS = {
    "probe": td.probe,
    "pieces": lambda a, b: td.probe(td.PartitionedDataSet([a]), td.PartitionedDataSet([b])),
    "sph": lambda a, b: td.sph_interpolate(a, b, 1),
    "history": lambda a, b: td.probe_history(td.Series([a]), td.PartitionedDataSet([b])),
    "distance": td.signed_distance,
    "clip": td.clip,
    "rays": lambda a, b: td.cast_rays(a, b, (0, 0, 1)),
    "seeds": lambda a, b: td.streamlines(a, a.geometry, b),
    "merge": lambda a, b: td.merge_pieces(td.PartitionedDataSet([a, b])),
    "scene": lambda a, b: Scene().add_outline(a).add_outline(b),
    "axes": lambda a, b: Scene().add_outline(b).plot(Scene().add_outline(a).plot(Figure().gca())),
}


@pytest.mark.parametrize("name", MEETINGS)
def test_different_spaces_do_not_meet(name):
    with pytest.raises(ValueError, match=r"LPS space .* RAS.*np.diag\(\[-1, -1, 1\]\)"):
        MEETINGS[name](scan("RAS"), scan("LPS"))


@pytest.mark.parametrize(
    ("matrix", "expected"),
    [
        (FLIP, "RAS"),
        (np.diag([2, 1, -3, 1]), "LPI"),
        (np.eye(4) + np.eye(4, k=3), "LPS"),
        ([[0, -1, 0], [1, 0, 0], [0, 0, 1]], None),
    ],
)
def test_a_transform_renames_the_space_or_drops_it(matrix, expected):
    data = scan("LPS")
    whole = td.PartitionedDataSet([data])
    whole.metadata["space"] = "LPS"
    moved = whole.transform(matrix)
    for each in data.transform(matrix), moved, moved[0]:
        assert each.metadata.get("space") == expected
    assert data.metadata == whole.metadata == {"space": "LPS"}
