"""Selections, surfaces, subdivision, and filters that move points or draw shapes."""

import numpy as np
import pytest

import tack.dataset as td
from tests.dataset import meshes, surfaces
from tests.dataset.meshes import SOLIDS, cells_of, faces_of, filled, linear, quadratic, volume_of
from tests.dataset.test_cutting import is_on_cube, outer_faces

f8 = np.float64


def numbered(data):
    data.fields["cell"] = td.Field(td.Constant(data), np.arange(data.num_cells, dtype="i4"))
    data.fields["point"] = td.Field(td.H1(data), np.arange(data.num_points, dtype="i4"))
    return data


def test_threshold_keeps_whole_cells_with_their_points(backend):
    data = numbered(meshes.solids())
    rows, cells = list(data.topology.cell_points), cells_of(data)
    for all_points, test in ((True, all), (False, any)):
        kept = td.threshold(data, "point", 20, 69.5, all_points=all_points)
        expected = [c for c, row in enumerate(rows) if test(20 <= p <= 69 for p in row)]
        assert kept.fields["cell"].numpy().tolist() == expected != []
        old = kept.fields["point"].numpy()
        assert old.tolist() == sorted({p for c in expected for p in rows[c]})
        np.testing.assert_array_equal(kept.positions(), data.positions()[old])
        for c, cell in zip(expected, cells_of(kept), strict=True):
            assert [old[face].tolist() for face in faces_of(cell)] == faces_of(cells[c])
    assert td.threshold(data, "cell", 3, 5).num_cells == 3
    assert td.threshold(data, "cell", 3.2, 3.8).num_points == 0


def test_nan_at_one_corner_takes_one_cell_away():
    grid = td.uniform_grid((3, 3, 3))
    grid.fields["u"] = np.where(np.arange(27) == 0, np.nan, np.arange(27.0))
    assert td.threshold(grid, "u", -1e30, 1e30).num_cells == 7
    assert td.threshold(grid, "u", -1e30, 1e30, all_points=False).num_cells == 7
    assert np.isfinite(td.contour(grid, "u", 6.5).positions()).all()


def test_selections_by_id_set_function_and_extent():
    grid = numbered(td.uniform_grid((5, 4, 3)))
    assert td.extract_cells(grid, [7, 2]).fields["cell"].numpy().tolist() == [2, 7]
    assert td.extract_cells(grid, td.Set(grid, "points", [1])).num_cells == 2
    assert td.integrate(td.extract_cells(grid, td.boundary(grid))) == 52
    ball = td.Sphere((0, 0, 0), 1.8)
    assert [td.extract_geometry(grid, ball, all_points=a).num_cells for a in (True, False)] == [
        1,
        8,
    ]
    with pytest.warns(UserWarning, match="no place for them: 'cell'"):
        assert td.extract_points(grid, ball).fields["point"].numpy().tolist() == [
            0,
            1,
            5,
            6,
            20,
            21,
            25,
            26,
        ]

    curved = numbered(td.DataSet(td.StructuredTopology((5, 4, 3)), grid.positions()))
    for data in (grid, curved, numbered(td.rectilinear_grid(range(5), range(4), range(3)))):
        part = td.extract_extent(data, (0, 9, 1, 2, 2, 2), (2, 1, 1))
        ids = np.arange(60).reshape(3, 4, 5)[2, 1:3, ::2].ravel()
        assert type(part.geometry.values) is type(data.geometry.values)
        np.testing.assert_array_equal(part.fields["point"], ids)
        np.testing.assert_array_equal(part.positions(), data.positions()[ids])
        assert part.fields["cell"].numpy().tolist() == [16, 18]
    assert td.extract_extent(grid, [(7, 9), (0, 1)]).num_cells == 0


@pytest.mark.parametrize(
    "make", [meshes.solids, lambda: td.uniform_grid((3, 5, 2), 0, (0.5, 0.25, 1))]
)
def test_the_surface_is_closed_wound_outward_and_has_the_faces_fields(backend, make):
    data = make()
    expected = len(outer_faces(data))
    for mirror in (1, -1):
        data.geometry = data.positions() * np.float32([mirror, 1, 1])
        data.fields["normal"] = td.face_geometry(data).normal
        surface = td.extract_surface(data)
        assert surface.num_cells == expected
        triangles = td.triangulate(surface)
        assert not surfaces.open_edges(triangles)
        assert surfaces.enclosed_volume(triangles) == pytest.approx(1)
        assert (
            surfaces.normals(triangles) * triangles.fields["normal"].numpy()
        ).sum() == pytest.approx(6)


def test_a_surface_keeps_shells_that_stick_out_but_not_labels_of_faces():
    points = [*meshes.reference_corners(meshes.TETRA), [0, -1, 0]]
    data = numbered(meshes.dataset(points, [(5, [0, 1, 2]), (10, [0, 1, 2, 3]), (5, [0, 4, 1])]))
    assert td.extract_surface(data).fields["cell"].numpy().tolist() == [1, 1, 1, 1, 2]


def test_a_quadratic_surface_and_its_edges_stay_quadratic():
    data = meshes.solids(2, SOLIDS, dtype=f8)
    data.fields["u"] = filled(td.H1(data, 2), quadratic)
    for part in (td.extract_surface(data), td.extract_edges(data)):
        np.testing.assert_allclose(part.fields["u"], filled(td.H1(part, 2), quadratic), atol=1e-14)
    assert part.num_cells == data.topology.num_edges


def test_feature_edges_are_open_sharp_or_branching(backend):
    assert td.integrate(td.feature_edges(meshes.solids())) == pytest.approx(12)
    assert td.feature_edges(meshes.solids(), 91).num_cells == 0
    roof = [[0, 0, 0], [0, 2, 0], [1, 0, -0.5], [-1, 0, -0.5]]
    for second in ([0, 1, 3], [1, 0, 3]):
        fold = meshes.dataset(roof, [(5, [0, 2, 1]), (5, second)])
        assert [td.feature_edges(fold, angle).num_cells for angle in (53, 54)] == [5, 4]


@pytest.mark.parametrize("jitter", [0, 0.2])
@pytest.mark.parametrize("split", [td.tetrahedralize, td.refine, td.as_polyhedra])
def test_subdividing_conforms_and_keeps_each_cell_s_volume(backend, split, jitter):
    data = numbered(meshes.solids(jitter=jitter))
    data.fields["u"] = filled(td.H1(data), linear)
    data.sets["floor"] = td.Set(data, "faces", td.Values(data, "faces").positions()[:, 2] == 0)
    finer = split(data)
    points, parents = finer.positions(), finer.fields["cell"].numpy()
    volumes = np.array([volume_of(points, cell) for cell in cells_of(finer)])
    assert volumes.min() > 0
    expected = [volume_of(data.positions(), cell) for cell in cells_of(data)]
    np.testing.assert_allclose(np.bincount(parents, volumes), expected, rtol=1e-5)
    assert all(is_on_cube(points[face]) for face in outer_faces(finer))
    np.testing.assert_allclose(finer.fields["u"], linear(points), rtol=1e-6)
    assert td.integrate(finer, where="floor") == pytest.approx(1)
    shapes = {shape.code for shape in finer.topology.shapes}
    assert shapes == {td.tetrahedralize: {10}, td.refine: set(SOLIDS), td.as_polyhedra: {42}}[split]


def test_refining_keeps_quadratic_fields_flat_cells_and_lines():
    data = meshes.solids(2, SOLIDS, jitter=0.2, dtype=f8)
    data.fields.update(u=filled(td.H1(data, 2), quadratic), own=filled(td.L2(data, 2), quadratic))
    finer = td.refine(data)
    for name, space in (("u", td.H1), ("own", td.L2)):
        np.testing.assert_allclose(
            finer.fields[name], filled(space(finer, 2), quadratic), atol=1e-13
        )
    sheet = td.refine(meshes.sheet(jitter=0.2), 2)
    assert td.integrate(sheet) == pytest.approx(1)
    assert td.integrate(sheet, where=td.boundary(sheet)) == pytest.approx(4)
    assert (td.surface_normals(sheet).numpy() == [0, 0, 1]).all()
    curves = td.refine(meshes.curves())
    assert (curves.num_points, td.integrate(curves), td.triangulate(curves).num_cells) == (
        11,
        7,
        10,
    )


def test_halving_tetrahedra_again_and_again_makes_no_slivers():
    tetrahedron = meshes.dataset(meshes.reference_corners(10), [(10, [0, 1, 2, 3])], f8)
    worst = [td.cell_quality(td.refine(tetrahedron, levels)).numpy().min() for levels in (2, 5)]
    assert worst[1] == pytest.approx(worst[0])


def test_concave_polygons_are_triangulated_without_overlap(backend):
    rng, points, cells, area = np.random.default_rng(0), [], [], 0
    for count in range(4, 40):
        angles = (np.arange(count) + rng.uniform(0, 0.9, count)) * 2 * np.pi / count
        ring = rng.uniform(0.1, 1, (count, 1)) * np.c_[np.cos(angles), np.sin(angles), 0 * angles]
        cells.append((meshes.POLYGON, list(range(len(points), len(points) + count))))
        points += [*ring]
        area += np.cross(ring, np.roll(ring, -1, 0))[:, 2].sum() / 2
    comb = [[0, 0], [1, 0], [3, 0], [3, 2], [2, 2], [2, 1], [1, 1], [1, 2], [0, 2], [0, 1]]
    cells.append((meshes.POLYGON, list(range(len(points), len(points) + 10))))
    points += [[x, y, 0] for x, y in comb]
    triangles = td.triangulate(meshes.dataset(np.array(points)[:, [2, 0, 1]], cells))
    assert triangles.num_cells == sum(len(ids) - 2 for _, ids in cells)
    assert surfaces.normals(triangles)[:, 0].min() > 0
    assert surfaces.area(triangles) == pytest.approx(area + 5)


def test_merging_points_undoes_shrinking_and_follows_chains(backend):
    data = meshes.solids(2)
    for factor, tolerance in ((1, 0), (1, 1e-30), (0.999, 0.002)):
        apart = td.shrink(data, factor)
        assert td.integrate(apart) == pytest.approx(factor**3)
        merged = td.merge_points(apart, tolerance)
        assert merged.num_points == data.num_points < apart.num_points
        assert merged.topology.num_faces == data.topology.num_faces
    points = np.random.default_rng(0).uniform(size=(300, 3)).astype("f4")
    reach = np.linalg.norm(points[:, None] - points, axis=2) <= 0.1
    lowest = np.linalg.matrix_power(reach, 256).argmax(1)
    merged = td.merge_points(td.point_cloud(points), 0.1)
    np.testing.assert_array_equal(
        merged.positions()[merged.topology.connectivity.numpy()], points[lowest]
    )
    assert td.merge_points(data, 10).num_cells == 0


def test_warp_and_transform_move_points():
    grid = td.uniform_grid((3, 3))
    grid.fields.update(swirl=grid.positions()[:, 1::-1], height=np.arange(9, dtype="u1"))
    moved = td.warp(grid, "swirl", 0.5)
    np.testing.assert_array_equal(
        moved.positions(), grid.positions() @ [[1, 0.5, 0], [0.5, 1, 0], [0, 0, 1]]
    )
    assert (moved.topology.types[0], grid.topology.types[0]) == (meshes.QUAD, meshes.PIXEL)
    assert td.warp(grid, "height", -1).bounds[0].tolist() == [0, 0, -8]
    bulged = td.warp(grid, filled(td.H1(grid, 2), lambda p: p[:, :2] * p[:, 1::-1] ** 2 * [0, 1]))
    assert td.integrate(bulged) == pytest.approx(4 + 16 / 3)
    assert td.warp(grid, td.project(grid, "swirl", td.L2(grid))).num_points == 16

    matrix = np.array([[0, 2, 0, 5], [1, 0, 0, 0], [0, 1, 3, -1], [0, 0, 0, 1]])
    for data in (
        meshes.solids(),
        td.uniform_grid((2, 2, 2)),
        td.rectilinear_grid([0, 1], [0, 1], [0, 1]),
    ):
        mapped = td.transform(data, matrix)
        np.testing.assert_allclose(
            mapped.positions(), data.positions() @ matrix[:3, :3].T + matrix[:3, 3], atol=1e-6
        )
        assert sum(
            volume_of(mapped.positions(), cell) for cell in cells_of(mapped)
        ) == pytest.approx(6)
    with pytest.raises(ValueError, match="last row 0 0 0 1"):
        td.transform(grid, matrix.T)


@pytest.mark.parametrize(
    ("shape", "volume"),
    [("cube", 1), ("sphere", np.pi / 6), ("cone", np.pi / 48), ("arrow", 0.0055)],
)
def test_glyphs_are_closed_shapes_along_their_vectors(backend, shape, volume):
    vectors = np.float32([[0, 0, 2], [0, 0, 0], [np.nan, 1, 1], [-0.6, 0.8, 0]])
    cloud = numbered(td.point_cloud(np.eye(4, 3, dtype="f4") * 9, {"v": vectors}))
    shapes = td.glyphs(cloud, "v", shape=shape, scale=0.5)
    assert not surfaces.open_edges(shapes)
    assert surfaces.enclosed_volume(shapes) == pytest.approx(volume * 1.125, rel=0.11)
    owners = shapes.fields["point"].numpy()
    assert set(owners) == set(shapes.fields["cell"].numpy()) == {0, 3}
    along = (shapes.positions()[owners == 3] - cloud.positions()[3]) @ vectors[3]
    assert (along.min(), along.max()) == pytest.approx(
        (0, 0.5) if shape == "arrow" else (-0.25, 0.25), abs=1e-6
    )


def test_glyphs_of_cells_are_about_a_cell_long_by_default():
    grid = td.uniform_grid((4, 3), spacing=2)
    grid.fields["v"] = np.tile(np.float32([0, 1e-6]), (6, 1))
    assert td.glyphs(grid, "v").bounds[:, 1] == pytest.approx([1, 5])


def test_tubes_keep_their_radius_and_do_not_twist(backend):
    turns = np.repeat(np.linspace(0, 6, 60), [2] + [1] * 59)
    helix = np.c_[np.cos(turns), np.sin(turns), turns]
    tube = td.tubes(
        numbered(meshes.dataset(helix, [(4, list(range(61))), (3, [5, 5])])), 0.1, sides=16
    )
    arms = tube.positions() - helix[tube.fields["point"].numpy()]
    np.testing.assert_allclose(np.linalg.norm(arms, axis=1), 0.1, rtol=1e-4)
    assert len(surfaces.open_edges(tube)) == 32
    assert surfaces.area(tube) == pytest.approx(0.2 * np.pi * 6 * 2**0.5, rel=0.01)
    assert (surfaces.normals(tube) * arms[tube.triangles()[:, 0]]).sum(1).min() > 0


def test_a_surface_keeps_a_discontinuous_quadratic_s_corners():
    grid = td.uniform_grid((3, 3, 3))
    grid.fields["u"] = meshes.filled(td.L2(grid, 2), meshes.quadratic)
    u = td.extract_surface(grid).fields["u"]
    np.testing.assert_allclose(u, meshes.quadratic(u.space.positions()), atol=1e-5)


def test_numpy_s_own_floats_need_no_f64_on_the_device(backend):
    square, half = td.uniform_grid((2, 2)), np.float64(0.5)
    assert td.warp(square, square.geometry, half).bounds[1].tolist() == [1.5, 1.5, 0]
    assert td.shrink(square, half).bounds[1].tolist() == [0.75, 0.75, 0]
