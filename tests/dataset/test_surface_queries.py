"""Rays at surfaces, distances from them, and cutting by them."""

import itertools

import numpy as np
import pytest

import tack
import tack.dataset as td
from tests.dataset import meshes
from tests.dataset.meshes import filled, linear

SCATTERED = np.random.default_rng(0).uniform(-0.6, 1.6, (500, 3)).astype("f4")
LATTICE = np.array([*itertools.product(np.arange(-2, 7) / 4, repeat=3)], "f4")


def soup(corners):
    """Triangles as an STL file has them: each with points of its own."""
    count = len(corners)
    cells = td.UnstructuredTopology([5] * count, np.arange(count + 1) * 3, np.arange(3 * count))
    return td.DataSet(cells, np.reshape(corners, (-1, 3)).astype("f4"))


def box(lower=0.0, upper=1.0):
    """The corners of 48 triangles, wound at random."""
    corners = []
    for axis, side, i, j, k in itertools.product(range(3), *[(0, 1)] * 4):
        square = [(side, i / 2, j / 2), (side, (i + k) / 2, (j + 1 - k) / 2)]
        corners.append(np.roll([*square, (side, (i + 1) / 2, (j + 1) / 2)], axis, 1))
    corners = np.random.default_rng(1).permuted(np.tile([0, 1, 2], (48, 1)), axis=1), corners
    return lower + np.subtract(upper, lower) * np.array(
        [c[o] for o, c in zip(*corners, strict=True)]
    )


def from_box(p, lower=0.0, upper=1.0):
    beyond = np.maximum(lower - p, p - upper)
    return np.linalg.norm(np.maximum(beyond, 0), axis=1) + np.minimum(beyond.max(1), 0)


def same(found, expected, atol=2e-6):
    np.testing.assert_allclose(np.asarray(found), expected, atol=atol, rtol=0)


def test_distances_from_a_box_are_right_beside_and_in_line_with_its_edges_and_corners(backend):
    where = np.r_[SCATTERED, LATTICE, np.float32([[np.nan, 0, 0]])]
    same(td.signed_distance(soup(box()), where), from_box(where))
    same(td.signed_distance(soup(box()), where, signed=False), abs(from_box(where)))


@pytest.mark.parametrize("scale", [1e-25, 1e25])
def test_distances_and_rays_hold_at_any_scale(scale):
    surface, where = soup(box() * scale), SCATTERED * np.float32(scale)
    same(td.signed_distance(surface, where).numpy() / scale, from_box(SCATTERED))
    hit = td.cast_rays(surface, np.multiply([0.3, 0.3, 4], scale), (0, 0, -scale))
    same(hit.fields["distance"].numpy() / scale, [3])


def test_the_sign_is_right_around_a_needle():
    tips = np.array([[0, 0, 0], [0.02, 0, 0], [0, 0.02, 0], [0.3, 0.2, 1]])
    weights = np.random.default_rng(2).uniform(-0.2, 0.5, (2000, 3)) ** 3
    weights = np.c_[weights, 1 - weights.sum(1)]
    weights = weights[abs(weights).min(1) > 3e-4]
    found = td.signed_distance(soup([*itertools.combinations(tips, 3)]), weights @ tips).numpy()
    assert 0 < (found < 0).sum() < len(found)
    np.testing.assert_array_equal(found < 0, weights.min(1) > 0)


def test_a_shell_within_a_shell_is_a_cavity():
    where, nested = np.r_[SCATTERED, LATTICE], soup(np.r_[box(), box(0.25, 0.75), box(1.25, 1.5)])
    hollow = np.maximum(from_box(where), -from_box(where, 0.25, 0.75))
    same(td.signed_distance(nested, where), np.minimum(hollow, from_box(where, 1.25, 1.5)))


def test_repeated_cells_walls_between_bodies_and_rounded_seams_are_no_openings():
    halves = np.r_[box(0, [0.5, 1, 1]), box([0.5, 0, 0], 1)]
    rounded = box() * np.random.default_rng(3).choice([1, 1 + 2**-23], (48, 3, 3))
    for corners in np.r_[box(), box()[:1]], np.r_[box(), box()], halves, rounded:
        same(td.signed_distance(soup(corners), SCATTERED), from_box(SCATTERED))


def test_an_open_surface_has_distances_but_no_inside():
    holed, square = soup(box()[1:]), td.uniform_grid((2, 2))
    for call in lambda: td.signed_distance(holed, SCATTERED), lambda: td.clip(square, holed):
        with pytest.raises(ValueError, match=r"not closed.* 3 edges"):
            call()
    same(td.signed_distance(square, SCATTERED, signed=False), from_box(SCATTERED, 0, [1, 1, 0]))


def test_no_ray_slips_through_an_edge_or_a_corner(backend):
    """Any ray from inside must hit, and these aim at the corners and along the edges."""
    corners = box() - 0.5
    corners = corners / np.linalg.norm(corners, axis=2, keepdims=True) * [1, 0.7, 1.3] + 0.1
    shares = np.linspace(0, 1, 50)[:, None, None, None]
    aims = (shares * corners + (1 - shares) * np.roll(corners, 1, 1)).reshape(-1, 3)
    for origin in np.float32([[0.1, 0.1, 0.1], [0.23, -0.11, 0.37]]):
        hits = td.cast_rays(soup(corners), origin, (aims - origin).astype("f4")).fields
        same(hits["position"], aims)
        same(hits["distance"], np.linalg.norm(aims - origin, axis=1))


def test_rays_along_an_axis_hit_a_boundary_too_and_keep_to_their_limits():
    surface, origins = soup(box()), LATTICE[LATTICE[:, 2] == 1.5]
    is_over = ((origins[:, :2] >= 0) & (origins[:, :2] <= 1)).all(1)
    for limits, distance in [
        ({}, 0.5),
        ({"min_distance": 0.6}, 1.5),
        ({"max_distance": 0.5}, 0.5),
        ({"max_distance": 0.4}, np.nan),
    ]:
        hits = td.cast_rays(surface, origins, (0, 0, -7), **limits).fields
        same(hits["distance"], np.where(is_over, distance, np.nan))
        np.testing.assert_array_equal(hits["valid"], hits["cell"].numpy() >= 0)
    lost = td.cast_rays(surface, [0.5] * 3, [[0, 0, 0], [np.nan, 0, 1]])
    assert lost.fields["cell"].numpy().tolist() == [-1, -1]


def test_hits_on_solids_have_their_fields_and_cells_in_pieces_too():
    data = meshes.solids(2, (meshes.HEXAHEDRON,))
    data.fields.update(u=filled(td.H1(data), linear), distance=np.arange(8, dtype="i4"))
    origins = td.point_cloud(3 * (SCATTERED - 0.5) / abs(SCATTERED - 0.5).max(1)[:, None])
    origins.fields["in"] = td.Field(td.H1(origins), 0.5 - origins.positions())
    offsets = origins.positions() - 0.5
    ends = 0.5 + offsets / abs(offsets).max(1)[:, None] / 2
    cells = np.linalg.norm(ends[:, None] - td.Constant(data).positions(), axis=2).argmin(1)
    for surface, starts in (data, origins), (td.split(data, 3), td.split(origins, 2)):
        hits = td.merge_pieces(td.cast_rays(surface, starts, "in")).fields
        same(hits["position"], ends)
        same(hits["u"], linear(ends), 1e-5)
        same(hits["cell"], cells)
        same(hits["distance_sampled"], cells)


def test_blocks_that_touch_are_one_body_and_their_patches_enclose_nothing():
    blocks = [td.uniform_grid((2, 2, 2), (x, 0, 0), (0.5, 1, 1)) for x in (0, 0.5)]
    blocks.append(td.uniform_grid((4, 4), spacing=1 / 3))
    for block, name in zip(blocks, ("left", "right", "floor"), strict=True):
        block.name = name
    same(td.signed_distance(td.PartitionedDataSet(blocks), SCATTERED), from_box(SCATTERED))


def test_quadratic_cells_are_followed_to_the_tolerance():
    def bent(p):
        return p + np.outer(p[:, 0] * (1 - p[:, 0]), [0, 0, 1])

    sheet = td.uniform_grid((2, 2))
    sheet = td.DataSet(sheet.topology, filled(td.H1(sheet, 2), bent))
    feet = np.random.default_rng(4).uniform(0, 1, (50, 3)) * [1, 1, 0]
    hits = td.cast_rays(sheet, feet, (0, 0, 1), tolerance=1e-3)
    same(hits.fields["position"], bent(feet), 1e-3)


def test_filters_cut_and_select_by_a_surface_as_by_its_function():
    grid, limits = td.uniform_grid((9, 9, 9), -0.5, 0.25), ((0, 0, 0), (1, 0.9, 0.6))
    surface, function = soup(box(*np.array(limits))), td.Box(*limits)
    calls = td.extract_geometry, td.extract_points, td.slice, lambda d, by: td.clip(d, by, 0.37)
    for call in calls:
        found, expected = call(grid, surface), call(grid, function)
        assert found.num_cells == expected.num_cells > 0
        same(found.positions(), expected.positions(), 1e-5)


@tack.kernel
def query(locator, u, where, out):
    for i in range(len(out)):
        distance, cell, place = locator.closest(where[i])
        reach, _, hit = locator.cast_ray(where[i], 0.5 - where[i])
        inside, signed = locator.contains(where[i]), locator.signed_distance(where[i])
        out[i] = [distance, u.value(cell, place), inside, signed, reach, *locator.normal(hit)]


def test_kernels_make_the_same_queries():
    cube, where = td.uniform_grid((3, 3, 3), spacing=0.5), SCATTERED[from_box(SCATTERED) > 0]
    cube.fields["u"] = filled(td.H1(cube), linear)
    where, locator = np.r_[where, np.float32([[0.5, 0.5, 0.9]])], td.SurfaceLocator(cube)
    out = tack.empty(len(where), tack.vec(8, tack.f32))
    query(locator, locator.sampler("u"), tack.array(where, tack.vec3()), out)
    p, (*outside, inner) = where[:-1] - 0.5, out.numpy()
    most, distances = abs(p).max(1, keepdims=True), from_box(where[:-1])
    expected = [distances, linear(np.clip(where[:-1], 0, 1)), 0 * distances, distances]
    expected += [np.linalg.norm(p - p / most / 2, axis=1), np.sign(p) * (abs(p) == most)]
    misses = abs(outside - np.column_stack(expected)).max(0)
    # Squared distances tell places apart only to the square root of the rounding.
    assert misses[1] < 2**-11.5 * distances.max() * 4 and np.delete(misses, 1).max() < 1e-5
    same(inner, [0.1, *linear(np.array([[0.5, 0.5, 1]])), 1, -0.1, 0.9, 0, 0, -1], 1e-5)


def test_empty_input_is_ordinary_and_bad_input_is_named():
    surface, nothing = soup(box()), soup(np.empty((0, 3, 3)))
    assert td.signed_distance(nothing, [[0, 0, 0]]).numpy().tolist() == [np.inf]
    assert td.cast_rays(nothing, [0, 0, 0], [0, 0, 1]).fields["cell"].numpy().tolist() == [-1]
    assert td.cast_rays(surface, [], [0, 0, 1]).num_points == 0
    assert len(td.signed_distance(surface, []).numpy()) == 0
    for error, words, call in [
        (ValueError, "only lines", lambda: td.SurfaceLocator(td.uniform_grid((3,)))),
        (TypeError, "must be a dataset", lambda: td.signed_distance("part.stl", SCATTERED)),
        (ValueError, "500 origins and 729", lambda: td.cast_rays(surface, SCATTERED, LATTICE)),
        (ValueError, "max_dist", lambda: td.cast_rays(surface, [], [], max_distance=np.nan)),
        (KeyError, "no field 'p'", lambda: td.SurfaceLocator(surface).sampler("p")),
    ]:
        with pytest.raises(error, match=words):
            call()


@pytest.mark.parametrize("name", ["42400-IDGH.stl", "shark.ply"])
def test_real_surfaces_agree_with_vtk(sample, name):
    """The shark is wound inward, which VTK must first mend. VTK splits the quads for both."""
    import vtk
    from vtk.util.numpy_support import vtk_to_numpy

    reader = vtk.vtkSTLReader() if name.endswith(".stl") else vtk.vtkPLYReader()
    reader.SetFileName(str(sample(name)))
    triangles, normals = vtk.vtkTriangleFilter(), vtk.vtkPolyDataNormals()
    triangles.SetInputConnection(reader.GetOutputPort())
    normals.SetInputConnection(triangles.GetOutputPort())
    normals.AutoOrientNormalsOn()
    normals.SplittingOff()
    normals.Update()
    given, peer, rng = triangles.GetOutput(), normals.GetOutput(), np.random.default_rng(5)
    corners = vtk_to_numpy(given.GetPolys().GetConnectivityArray()).reshape(-1, 3)
    data = soup(vtk_to_numpy(given.GetPoints().GetData())[corners])
    (lower, upper), size = data.bounds, peer.GetLength()
    where = rng.uniform(lower, upper, (400, 3))
    function, tree = vtk.vtkImplicitPolyDataDistance(), vtk.vtkStaticCellLocator()
    function.SetInput(peer)
    tree.SetDataSet(peer)
    tree.BuildLocator()
    locator = td.SurfaceLocator(data, fields=[])
    expected = np.array([function.EvaluateFunction(p) for p in where])
    assert 0 < (expected < 0).sum() < len(where)
    same(td.signed_distance(locator, where), expected, 1e-6 * size)
    aims, t = rng.normal(size=where.shape), vtk.reference(0.0)
    aims *= size / np.linalg.norm(aims, axis=1, keepdims=True)
    expected = [
        size * t.get()
        if tree.IntersectWithLine(p, p + aim, 0, t, [0] * 3, [0] * 3, vtk.reference(0))
        else np.nan
        for p, aim in zip(where, aims, strict=True)
    ]
    same(td.cast_rays(locator, where, aims).fields["distance"], expected, 1e-5 * size)
