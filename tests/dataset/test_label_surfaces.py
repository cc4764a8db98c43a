"""`label_surfaces`, held against counted voxels, known volumes, and the laws of closed surfaces."""

import numpy as np
import pytest

import tack.dataset as td
from tests.dataset import meshes


def cells_of(surfaces):
    return surfaces.topology.cell_points.numpy()


def volumes_of(surfaces):
    """By the divergence theorem, so a surface that faces inward has a negative volume."""
    corners = surfaces.positions().astype(float)[cells_of(surfaces)]
    width = corners.shape[1]
    parts = np.linalg.det(corners[:, :, :width]) / (6 if width == 3 else 2)
    labels = surfaces.fields["label"].numpy()
    return {int(label): parts[labels == label].sum() for label in np.unique(labels)}


def check_closed_and_matching(surfaces, none=0):
    cells, points = cells_of(surfaces), surfaces.positions()
    label, neighbor = (surfaces.fields[name].numpy() for name in ("label", "neighbor"))
    owners = np.unique(np.column_stack([cells.ravel(), np.repeat(label, 3)]), axis=0)
    assert len(owners) == surfaces.num_points
    edges = np.column_stack([cells.ravel(), np.roll(cells, -1, axis=1).ravel()])
    distinct = {*map(tuple, edges.tolist())}
    assert len(distinct) == len(edges)
    assert distinct == {(b, a) for a, b in distinct}
    places = np.unique(points, axis=0, return_inverse=True)[1].ravel()[cells]

    def walls(triangles, one, other):
        turned = [np.roll(row, -row.argmin()).tolist() for row in triangles[neighbor != none]]
        return sorted(zip(turned, one[neighbor != none], other[neighbor != none], strict=True))

    assert walls(places, label, neighbor) == walls(places[:, ::-1], neighbor, label)


def check_nothing_welds(surfaces):
    """As a reader of one label's STL file sees it: by positions, each edge has two triangles."""
    places = np.unique(surfaces.positions().astype("f4"), axis=0, return_inverse=True)[1].ravel()
    cells, label = places[cells_of(surfaces)], surfaces.fields["label"].numpy()
    edges = np.column_stack([cells.ravel(), np.roll(cells, -1, axis=1).ravel(), label.repeat(3)])
    assert len(np.unique(edges, axis=0)) == len(edges)


def labelled(data, labels, space=td.H1):
    data.fields["part"] = td.Field(space(data), np.ravel(labels).astype(np.int32))
    return data


def noise(count, labels=3):
    return np.random.default_rng(5).integers(0, labels, count)


SHEARED = [[-1, 0.2, 0], [0, 1, 0.4], [0, 0, 1]]


def test_noise_in_a_mirrored_grid_is_closed_and_fills_it(backend):
    grid = td.uniform_grid((9, 8, 7), spacing=(1, 2, 3), direction=SHEARED)
    labels = noise(grid.num_points).reshape(7, 8, 9)
    labelled(grid, labels)
    weights = np.ones((7, 8, 9))
    weights[[0, -1]] /= 2
    weights[:, [0, -1]] /= 2
    weights[:, :, [0, -1]] /= 2
    blocks = grid.label_surfaces("part", iterations=0)
    assert volumes_of(blocks) == pytest.approx({n: 6 * weights[labels == n].sum() for n in (1, 2)})
    smooth = td.label_surfaces(grid, "part", background=None)
    check_closed_and_matching(smooth, none=-1)
    check_nothing_welds(smooth)
    assert min(volumes_of(smooth).values()) > 0
    assert sum(volumes_of(smooth).values()) == pytest.approx(8 * 14 * 18)


@pytest.mark.parametrize("space", [td.H1, td.Constant])
def test_solids_of_mixed_shapes(backend, space):
    data = meshes.solids(3, (meshes.TETRA, meshes.HEXAHEDRON), jitter=0.2)
    labels = noise(space(data).size)
    labelled(data, labels, space)
    surfaces = td.label_surfaces(data, "part", background=None, fields=[])
    check_closed_and_matching(surfaces, none=-1)
    assert min(volumes_of(surfaces).values()) > 0
    assert sum(volumes_of(surfaces).values()) == pytest.approx(1, rel=1e-5)


@pytest.mark.backends("cpu")
class TestOnGrids:
    def test_cells_give_their_own_volumes(self, backend):
        grid = td.uniform_grid((13, 12, 11), spacing=0.5)
        labels = noise(grid.num_cells, 2)
        surfaces = td.label_surfaces(labelled(grid, labels, td.Constant), "part", iterations=0)
        check_closed_and_matching(surfaces)
        assert volumes_of(surfaces) == pytest.approx({1: labels.sum() / 8})

    def test_a_ball_becomes_round_and_keeps_its_volume(self, backend):
        grid = td.uniform_grid((25, 25, 25), origin=-12.2)
        labelled(grid, np.linalg.norm(grid.positions(), axis=1) < 9)
        grid.fields["x"] = grid.positions()[:, 0].copy()
        ball = td.label_surfaces(grid, "part")
        a, b, c = ball.positions()[cells_of(ball)].transpose(1, 0, 2)
        area = np.linalg.norm(np.cross(b - a, c - a), axis=1).sum() / 2
        assert area == pytest.approx(4 * np.pi * 9**2, rel=0.02)  # That of the voxels is 1.5 times.
        assert volumes_of(ball)[1] == pytest.approx(4 / 3 * np.pi * 9**3, rel=0.02)
        assert [*ball.fields] == ["x", "label", "neighbor"]
        np.testing.assert_allclose(ball.fields["x"].numpy(), ball.positions()[:, 0], atol=1e-5)

    @pytest.mark.parametrize("background", [0, None])
    def test_bars_that_touch_in_an_edge_are_parted(self, backend, background):
        labels = np.zeros((8, 8, 8))
        labels[2:6, 2:4, 2:4] = labels[2:6, 4:6, 4:6] = 1
        grid = labelled(td.uniform_grid((8, 8, 8)), labels)
        surfaces = td.label_surfaces(grid, "part", background=background)
        check_closed_and_matching(surfaces, none=-1 if background is None else 0)
        own = np.unique(cells_of(surfaces)[surfaces.fields["label"].numpy() == 1])
        assert len(np.unique(surfaces.positions()[own], axis=0)) == len(own) == 2 * (45 - 3)

    def test_a_lone_voxel_does_not_vanish(self, backend):
        grid = labelled(td.uniform_grid((5, 5, 5)), np.arange(125) == 62)
        assert volumes_of(td.label_surfaces(grid, "part"))[1] > 1 / 3

    def test_pieces_give_the_same_triangles(self, backend):
        grid = labelled(td.uniform_grid((25, 6, 5)), noise(750))
        whole = td.label_surfaces(grid, "part", iterations=5)
        joined = td.merge_pieces(td.label_surfaces(td.split(grid, 3), "part", iterations=5))
        check_closed_and_matching(joined)
        check_nothing_welds(joined)
        ours, theirs = (np.unique(x.positions()[cells_of(x)], axis=0) for x in (joined, whole))
        np.testing.assert_array_equal(ours, theirs)

    def test_only_background_gives_nothing(self, backend):
        surfaces = td.label_surfaces(labelled(td.uniform_grid((3, 3, 3)), [0] * 27), "part")
        assert (surfaces.num_cells, [*surfaces.fields]) == (0, ["label", "neighbor"])

    def test_bad_input(self, backend):
        grid = td.uniform_grid((2, 2, 2))
        grid.fields["u"] = np.float32([0, 1, 2, 0.5, np.nan, np.inf, 0, 0])
        with pytest.raises(ValueError, match=r"whole numbers .* 'u' has 2 others"):
            td.label_surfaces(grid, "u")
        with pytest.raises(ValueError, match="needs solids or flat cells"):
            td.label_surfaces(labelled(td.uniform_grid((3,)), [1, 1, 2]), "part")
        with pytest.raises(TypeError, match="background"):
            td.label_surfaces(grid, "u", background=0.5)


@pytest.mark.backends("cpu")
def test_a_flat_mesh_gives_loops(backend):
    image = td.uniform_grid((8, 7))
    labels = noise(image.num_cells)
    loops = td.label_surfaces(labelled(image, labels, td.Constant), "part", iterations=0)
    starts, ends = np.sort(cells_of(loops), axis=0).T
    assert (starts == ends).all()
    assert volumes_of(loops) == pytest.approx({n: (labels == n).sum() for n in (1, 2)})
