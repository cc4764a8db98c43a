"""Smoothing and decimating, held against exact shapes, the laws of topology, and VTK."""

import functools
from collections import Counter

import numpy as np
import pytest
from scipy.spatial import ConvexHull

import tack.dataset as td
from tack import io
from tests.dataset import meshes, surfaces
from tests.ranks import run_on_ranks
from tests.support import cpu_threads

FILTERS = [td.smooth, td.decimate]
VERTEX, LINE, TRIANGLE, POLYGON, PIXEL = 1, 3, 5, 7, 8


def of_triangles(points, triangles):
    cells = td.UnstructuredTopology(
        np.full(len(triangles), TRIANGLE), np.arange(len(triangles) + 1) * 3, np.ravel(triangles)
    )
    return td.DataSet(cells, np.float32(points))


@functools.cache
def sphere(count=3000):
    z, turn = 1 - (2 * np.arange(count) + 1) / count, np.arange(count) * np.pi * (3 - 5**0.5)
    points = np.c_[np.sqrt(1 - z * z)[:, None] * np.c_[np.cos(turn), np.sin(turn)], z]
    triangles = ConvexHull(points).simplices
    is_inward = np.linalg.det(points[triangles]) < 0
    triangles[is_inward] = triangles[is_inward, ::-1]
    return points, triangles


def rough_sphere():
    points, triangles = sphere()
    return of_triangles(points * np.random.default_rng(0).normal(1, 0.01, (3000, 1)), triangles)


def sheet(n=21):
    """A square of triangles in the plane z = 0."""
    ids = np.arange(n * n).reshape(n, n)
    a, b, c, d = (e.ravel() for e in (ids[:-1, :-1], ids[:-1, 1:], ids[1:, 1:], ids[1:, :-1]))
    points = np.c_[ids.ravel() % n, ids.ravel() // n, np.zeros(n * n)]
    return points, np.r_[np.c_[a, b, c], np.c_[a, c, d]]


def radii(surface):
    return np.linalg.norm(surface.positions(), axis=1)


def edge_counts(surface):
    """How many edges have one triangle, two, and so on."""
    ends = np.sort(surface.triangles()[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2))
    return Counter(np.unique(ends, axis=0, return_counts=True)[1].tolist())


def euler(surface):
    return surface.num_points - edge_counts(surface).total() + surface.num_cells


def check_is_a_ball(surface):
    assert set(surfaces.directed_edges(surface).values()) == {1}
    assert not surfaces.open_edges(surface) and euler(surface) == 2
    assert (np.linalg.det(surface.positions()[surface.triangles()]) > 0).all()


def test_smoothing_takes_out_noise_and_does_not_shrink(backend):
    rough = rough_sphere()
    rough.fields["u"], rough.sets["some"] = radii(rough), td.Set(rough, "cells", [3, 5])
    smooth = td.smooth(rough)
    check_is_a_ball(smooth)
    assert radii(smooth).std() < 0.5 * radii(rough).std()
    assert radii(smooth).mean() == pytest.approx(1, abs=5e-4)
    # The filter is linear, so the noise that is left is the difference from the exact sphere's.
    noisy, exact = (radii(td.smooth(e, 100, 0.02)) for e in (rough, of_triangles(*sphere())))
    assert (noisy - exact).std() < 0.2 * radii(rough).std()
    assert (smooth.fields["u"].numpy() == radii(rough)).all()
    assert smooth.sets["some"].numpy().tolist() == [3, 5]
    assert (td.smooth(rough, 0).positions() == rough.positions()).all()


@pytest.mark.parametrize(("waves", "gain"), [(2, 1), (15, 0)])
def test_smoothing_keeps_long_waves_and_stops_short_ones(waves, gain):
    """A product of sines is an eigenvector of the mean over a grid's neighbours."""
    grid = td.uniform_grid((21, 21))
    x, y, _ = grid.positions().T
    grid.fields["z"] = z = 0.1 * np.sin(waves * np.pi * x / 20) * np.sin(waves * np.pi * y / 20)
    found = td.smooth(td.warp(grid, "z")).positions()
    np.testing.assert_allclose(found, np.c_[x, y, gain * z], atol=1e-4)


def test_smoothing_reads_pixels_and_polygons_however_they_are_wound():
    points = sheet(6)[0] + np.random.default_rng(1).normal(0, 0.1, (36, 3))
    quads = [[p, p + 1, p + 7, p + 6] for p in range(29) if p % 6 < 5]
    alike = meshes.dataset(points, [(POLYGON, q) for q in quads])
    forms = (POLYGON, [0, 1, 2, 3]), (POLYGON, [3, 2, 1, 0]), (PIXEL, [0, 1, 3, 2])
    cells = [(forms[k % 3][0], np.take(q, forms[k % 3][1])) for k, q in enumerate(quads)]
    expected = td.smooth(alike).positions()
    assert (expected != alike.positions()).any(axis=1).sum() == 16
    found = td.smooth(meshes.dataset(points, cells)).positions()
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_smoothing_does_not_fold_a_sheet_around_a_notch(backend):
    """The mean of the inner point's neighbours lies outside their polygon."""
    ring = [(0, 0), (9, -1), (9, 1), (1, 1), (1, 9), (-1, 9)]
    points = np.c_[[(0.5, 0.5), *ring], np.zeros(7)]
    fan = of_triangles(points, [(0, 1 + k, 1 + (k + 1) % 6) for k in range(6)])
    assert (surfaces.normals(fan)[:, 2] > 0).all()
    assert (surfaces.normals(td.smooth(fan))[:, 2] > 0).all()


@pytest.mark.parametrize("keep", [0.9, 0.1, 0.01])
def test_a_decimated_sphere_is_closed_and_keeps_its_volume(backend, keep):
    fine = of_triangles(*sphere())
    coarse = td.decimate(fine, keep)
    check_is_a_ball(coarse)
    assert coarse.num_cells == pytest.approx(keep * fine.num_cells, abs=2)
    volume = surfaces.enclosed_volume(fine)
    assert surfaces.enclosed_volume(coarse) == pytest.approx(volume, rel=1e-5)
    # Equal triangles on a sphere sag by 9.7 / n, and the points take three quarters of that.
    assert abs(radii(coarse) - 1).max() < 20 / coarse.num_cells


def test_decimating_stops_at_the_least_mesh_of_a_topology():
    ball = td.decimate(of_triangles(*sphere(200)), 1e-9)
    assert 4 <= ball.num_cells <= 8 and edge_counts(ball).keys() == {2}
    points, triangles = sheet(20)
    around, along = points.T[:2] * 2 * np.pi / 19
    reach = 2 + np.cos(around)
    points = np.c_[reach * np.cos(along), reach * np.sin(along), np.sin(around)]
    torus = td.decimate(of_triangles(points, triangles % 20 % 19 + triangles // 20 % 19 * 20), 1e-9)
    assert torus.num_cells < 60 and edge_counts(torus).keys() == {2} and euler(torus) == 0


def test_decimating_keeps_corners_and_boundaries(backend):
    box = td.decimate(td.extract_surface(td.uniform_grid((9, 9, 9))), 12 / 768)
    assert box.num_cells == 12
    np.testing.assert_allclose(abs(box.positions() - 4), 4, atol=1e-3)
    points, triangles = sheet()
    is_kept = (abs(points[triangles].mean(axis=1)[:, :2] - 10) > 3).any(axis=1)
    frame = td.decimate(of_triangles(points, triangles[is_kept]), 0.03)
    assert frame.num_cells <= 22 and euler(frame) == 0
    assert (surfaces.normals(frame)[:, 2] > 0).all()
    assert surfaces.area(frame) == pytest.approx(400 - 36, rel=1e-5)


def test_decimating_takes_values_from_the_nearest_place(backend):
    points, triangles = sheet()
    fine, middles = of_triangles(points, triangles), points[triangles].mean(axis=1)
    fine.fields["linear"] = np.float32(points @ [2, 3, 0])
    fine.fields["label"] = np.int32(points[:, 0])
    fine.fields["x"] = td.Field(td.Constant(fine), np.float32(middles[:, 0]))
    fine.sets["left"] = td.Set(fine, "cells", middles[:, 0] < 7)
    coarse = td.decimate(fine, 0.1)
    points = coarse.positions()
    x = points[coarse.triangles()].mean(axis=1)[:, 0]
    np.testing.assert_allclose(coarse.fields["linear"].numpy(), points @ [2, 3, 0], atol=1e-3)
    assert abs(coarse.fields["label"].numpy() - points[:, 0]).max() < 0.7
    assert abs(coarse.fields["x"].numpy() - x).max() < 0.7
    is_left = np.isin(np.arange(len(x)), coarse.sets["left"].numpy())
    assert is_left[x < 6.99].all() and not is_left[x > 7.01].any()
    assert not td.decimate(fine, fields=[]).fields


def test_decimating_needs_no_common_winding():
    points, triangles = sphere()
    turned = np.where(
        np.random.default_rng(0).random((5996, 1)) < 0.5, triangles, triangles[:, ::-1]
    )
    coarse = td.decimate(of_triangles(points, turned))
    assert coarse.num_cells == 600 and edge_counts(coarse).keys() == {2} and euler(coarse) == 2
    assert abs(radii(coarse) - 1).max() < 0.03


@pytest.mark.parametrize("run", FILTERS)
def test_lines_and_branches_stay(run):
    points, triangles = sheet(11)
    points = np.r_[points + np.random.default_rng(2).normal(0, 0.05, (121, 3)), [[5, 5, 3]]]
    cells = [(TRIANGLE, t) for t in [*triangles, (60, 61, 121)]]
    data = meshes.dataset(points, [*cells, (LINE, (24, 96)), (VERTEX, (30,))])
    result = run(data)
    assert result.topology.types.numpy()[-2:].tolist() == [LINE, VERTEX]
    ends = result.positions()[result.topology.connectivity.numpy()[-3:]]
    assert (ends == data.positions()[[24, 96, 30]]).all()
    assert {*map(tuple, data.positions()[[60, 61]])} <= {*map(tuple, result.positions())}
    assert not {*map(tuple, data.positions()[[26, 90]])} & {*map(tuple, result.positions())}


@pytest.mark.parametrize("run", FILTERS)
def test_tangles_hubs_and_missing_positions_come_through(run):
    rng = np.random.default_rng(3)
    for count in 4, 30, 300:
        tangle = of_triangles(rng.random((count, 3)), rng.integers(count, size=(200, 3)))
        assert np.isfinite(run(tangle).positions()).all()
    turn = np.arange(5000) * 2 * np.pi / 5000
    points = np.r_[np.c_[np.cos(turn), np.sin(turn), 0 * turn], [[0, 0, 1], [0, 0, -1]]]
    rim = np.c_[np.arange(5000), np.arange(1, 5001) % 5000]
    cones = run(of_triangles(points, np.r_[np.c_[rim, [5000] * 5000], np.c_[rim, [5001] * 5000]]))
    assert edge_counts(cones).keys() == {2}
    assert cones.num_cells == (1000 if run is td.decimate else 10000)
    points, triangles = sheet()
    points[220] = np.nan
    assert np.isnan(run(of_triangles(points, triangles)).positions()).any(axis=1).sum() == 1
    assert run(of_triangles(np.zeros((441, 3)), triangles)).num_cells > 0
    assert run(of_triangles(np.zeros((0, 3)), np.zeros((0, 3), int))).num_cells == 0


@pytest.mark.parametrize("run", FILTERS)
def test_neither_the_scale_nor_the_threads_matter(run):
    rough = rough_sphere()
    expected = run(rough)
    for scale in 2.0**-40, 2.0**40:
        with cpu_threads(1 if scale < 1 else 3):
            found = run(of_triangles(rough.positions() * scale, rough.triangles()))
        assert (found.triangles() == expected.triangles()).all()
        assert (found.positions() == expected.positions() * scale).all()


def test_pieces_have_no_cracks():
    rough = rough_sphere()
    pieces = td.split(rough, 5)
    smooth = td.merge_pieces(td.smooth(pieces))
    np.testing.assert_allclose(smooth.positions(), td.smooth(rough).positions(), atol=1e-6)
    coarse = td.merge_pieces(td.decimate(td.split(smooth, 5), 0.1))
    check_is_a_ball(coarse)
    on_seams = sum(piece.num_points for piece in pieces) - rough.num_points
    assert 600 < coarse.num_cells < 600 + 2 * on_seams


@pytest.mark.parametrize("run", FILTERS)
def test_blocks_that_touch_still_do(run):
    points, triangles = sphere()
    is_north = points[triangles].mean(axis=1)[:, 2] > 0
    halves = [of_triangles(points, triangles[mask]) for mask in (is_north, ~is_north)]
    halves[0].name, halves[1].name = "north", "south"
    result = run(td.PartitionedDataSet(halves))
    welded = td.merge_points(td.merge_pieces(result))
    assert not surfaces.open_edges(welded) and [p.name for p in result] == ["north", "south"]
    assert welded.num_cells < (1000 if run is td.decimate else 6000)


@pytest.mark.slow
def test_ranks_leave_no_cracks(tmp_path):
    source = """
        ball = td.contour(td.wavelet(10), "RTData", 220.5)
        smooth = td.smooth(td.split(ball, 5, comm=comm))
        merged, coarse = td.merge_pieces(smooth), td.merge_pieces(td.decimate(smooth, 0.3))
        if comm.rank == 0:
            assert abs(merged.positions() - td.smooth(ball).positions()).max() < 1e-4
            assert coarse.num_cells < 0.6 * ball.num_cells
            assert coarse.num_points - coarse.num_cells / 2 == ball.num_points - ball.num_cells / 2
            assert 2 * coarse.topology.num_edges == 3 * coarse.num_cells
    """
    run_on_ranks(tmp_path, 3, source)


def real_surface(path):
    data = td.merge_pieces(io.read(path))
    if data.topology.dimension == 3:
        return td.contour(data, next(iter(data.fields)), 100.5, fields=[])
    return td.triangulate(td.merge_points(data, fields=[]))


def by_vtk(surface, algorithm):
    from tack.interop.vtk import vtk_to_dataset

    algorithm.SetInputData(as_polydata(surface))
    algorithm.Update()
    return vtk_to_dataset(algorithm.GetOutput())


def as_polydata(surface):
    import vtk
    from vtk.util.numpy_support import numpy_to_vtk

    out, points, cells = vtk.vtkPolyData(), vtk.vtkPoints(), vtk.vtkCellArray()
    points.SetData(numpy_to_vtk(surface.positions(), deep=True))
    cells.SetData(3, numpy_to_vtk(np.int64(surface.triangles()).ravel(), True, vtk.VTK_ID_TYPE))
    out.SetPoints(points)
    out.SetPolys(cells)
    return out


def errors(found, original):
    """The RMS distance by VTK, from even samples of each surface to the other, and of volumes."""
    import vtk

    rng, squares = np.random.default_rng(0), []
    for one, other in (found, original), (original, found):
        areas = np.linalg.norm(surfaces.normals(one), axis=1)
        corners = one.positions()[rng.choice(one.triangles(), 2000, p=areas / areas.sum())]
        locator, square = vtk.vtkStaticCellLocator(), vtk.reference(0.0)
        locator.SetDataSet(as_polydata(other))
        locator.BuildLocator()
        for x in np.einsum("ij,ijk->ik", rng.dirichlet([1, 1, 1], 2000), corners):
            locator.FindClosestPoint(x, [0.0] * 3, vtk.reference(0), vtk.reference(0), square)
            squares.append(float(square))
    volumes = [*map(surfaces.enclosed_volume, (found, original))]
    return np.sqrt(np.mean(squares)), abs(volumes[0] / volumes[1] - 1)


def test_a_decimated_part_s_hausdorff_distance_is_no_more_than_by_vtk(sample):
    import vtk

    original, algorithm = real_surface(sample("42400-IDGH.stl")), vtk.vtkQuadricDecimation()
    algorithm.SetTargetReduction(0.9)

    def farthest(one, other):
        distance = vtk.vtkImplicitPolyDataDistance()
        distance.SetInput(as_polydata(other))
        corners = one.positions()[one.triangles()]
        middles = (corners + np.roll(corners, 1, axis=1)).reshape(-1, 3) / 2
        places = np.unique(np.r_[one.positions(), middles], axis=0)
        return max(abs(distance.EvaluateFunction(x)) for x in places)

    def hausdorff(found):
        return max(farthest(found, original), farthest(original, found))

    assert hausdorff(td.decimate(original)) <= hausdorff(by_vtk(original, algorithm))


@pytest.mark.parametrize("name", ["42400-IDGH.stl", "shark.ply", "ironProt.vtk"])
def test_real_surfaces_stray_no_more_than_by_vtk(sample, name):
    import vtk

    original = real_surface(sample(name))
    decimation, sinc = vtk.vtkQuadricDecimation(), vtk.vtkWindowedSincPolyDataFilter()
    decimation.SetTargetReduction(0.9)
    sinc.NormalizeCoordinatesOn()
    for run, algorithm in (td.decimate, decimation), (td.smooth, sinc):
        ours, theirs = run(original), by_vtk(original, algorithm)
        assert ours.num_cells == pytest.approx(theirs.num_cells, abs=2)
        assert not surfaces.open_edges(ours) and euler(ours) == euler(original)
        (distance, volume), limits = errors(ours, original), errors(theirs, original)
        assert distance <= limits[0]
        if run is td.smooth and name.endswith(".stl"):
            # VTK turns 431 of this CAD model's slivers over. Holding them back adds 0.4% of volume.
            assert volume < 0.005
        else:
            assert volume <= limits[1]


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: td.smooth(td.uniform_grid((2, 2, 2))), "extract_surface"),
        (lambda: td.decimate(td.split(td.uniform_grid((3, 2, 2)), 2)), "extract_surface"),
        (lambda: td.decimate(td.uniform_grid((5,))), "only lines"),
        (lambda: td.decimate(td.uniform_grid((2, 2)), 0), "keep is a share"),
        (lambda: td.decimate(td.uniform_grid((2, 2)), 500), "keep is a share"),
        (lambda: td.smooth(td.uniform_grid((2, 2)), -1), "iterations"),
        (lambda: td.smooth(td.uniform_grid((2, 2)), pass_band=np.nan), "pass_band"),
    ],
)
def test_bad_input_is_named(call, words):
    with pytest.raises(ValueError, match=words):
        call()
