"""Contours, slices and clips of meshes that mix all shapes."""

import itertools
from collections import Counter

import numpy as np
import pytest

import tack.dataset as td
from tests.dataset import meshes, surfaces
from tests.dataset.meshes import SOLIDS, cells_of, faces_of, filled, linear, quadratic, volume_of

f8 = np.float64
U_SHAPE = np.c_[[0, 3, 3, 2, 2, 1, 1, 0], [0, 0, 2, 2, 1, 1, 2, 2]]
S_SHAPE = np.c_[[0, 3, 3, 4, 4, 5, 5, 2, 2, 1, 1, 0], [0, 0, 2, 2, 0, 0, 3, 3, 1, 1, 3, 3]]


def noisy(seed, has_ties, n=4, **options):
    data, rng = meshes.solids(n, seed=seed, **options), np.random.default_rng(seed)
    values = rng.integers(-1, 2, data.num_points) if has_ties else rng.normal(size=data.num_points)
    data.fields["u"] = values.astype(data.positions().dtype)
    return data


def is_on_cube(points):
    """Whether they all lie in one face of the unit cube."""
    return any((points == side).all(axis=0).any() for side in (0, 1))


def outer_faces(data):
    """Those that no other cell has, after checking that each cell is closed."""
    cells = cells_of(data)
    for cell in cells:
        sides = Counter(s for f in faces_of(cell) for s in zip(f, f[1:] + f[:1], strict=True))
        assert all(sides[side[::-1]] == count for side, count in sides.items()), cell
    counts = Counter(frozenset(face) for cell in cells for face in faces_of(cell))
    return [list(face) for face, count in counts.items() if count == 1]


@pytest.mark.parametrize("has_ties", [False, True])
def test_contours_of_noise_are_watertight_and_wound_alike(backend, has_ties):
    for seed in range(6):
        surface = td.contour(noisy(seed, has_ties, jitter=0.2), "u", 0)
        points, triangles = surface.positions(), surface.triangles()
        assert len(triangles) > 100
        assert all(is_on_cube(points[list(edge)]) for edge in surfaces.open_edges(surface))
        assert all(len(set(t)) == 3 for t in triangles.tolist())
        assert len(np.unique(points, axis=0)) == len(np.unique(triangles)) == len(points)
        assert has_ties or max(surfaces.directed_edges(surface).values()) == 1


def test_normals_point_to_lower_values_also_in_cells_that_are_inside_out(backend):
    data = meshes.solids(jitter=0.2)
    for mirror in (1, -1):
        data.geometry = data.positions() * np.float32([mirror, 1, 1])
        surface = td.contour(data, filled(td.H1(data), lambda p: p[:, 2]), [0.3, 0.55])
        np.testing.assert_allclose(surfaces.normals(surface).sum(0), [0, 0, -2], atol=1e-5)
        assert surfaces.area(surface) == pytest.approx(2, abs=1e-5)


@pytest.mark.parametrize("has_ties", [False, True])
def test_the_sides_of_a_clip_add_up_and_have_no_inner_walls(backend, has_ties):
    for seed in range(6):
        data, volumes = noisy(seed, has_ties, n=3), []
        for inside in (False, True):
            part = td.clip(data, "u", inside=inside)
            points, u = part.positions(), part.fields["u"].numpy()
            assert (u.max() <= 0) if inside else (u.min() >= 0)
            for face in outer_faces(part):
                assert is_on_cube(points[face]) or abs(u[face]).max() < 1e-6
            assert len(np.unique(part.topology.connectivity.numpy())) == part.num_points
            volumes.append(td.integrate(part))
        assert 0.05 < volumes[0] < 0.95
        assert sum(volumes) == pytest.approx(1, abs=2e-6)


def test_a_clip_by_a_plane_keeps_linear_fields_and_whole_cells(backend):
    """The corner x + y + z < 0.9 has the volume 0.9³/6, and its centroid at 0.9/4 on each axis."""
    data = meshes.solids(4)
    data.fields.update(u=filled(td.H1(data), linear), own=filled(td.L2(data), linear))
    data.fields["type"] = td.Field(td.Constant(data), data.topology.types.numpy())
    data.sets["floor"] = td.Set(data, "faces", td.Values(data, "faces").positions()[:, 2] == 0)
    corner = td.clip(data, td.Plane((0.3, 0.3, 0.3), (1, 1, 1)), inside=True)
    assert td.integrate(corner) == pytest.approx(0.9**3 / 6, 1e-5)
    for name in ("u", "own"):
        assert td.integrate(corner, name) == pytest.approx(0.9**3 / 6 * (1 + 6 * 0.225), 1e-5)
    assert td.integrate(corner, where="floor") == pytest.approx(0.9**2 / 2, 1e-5)
    whole = sum(data.positions()[row].sum(1).max() < 0.9 for row in data.topology.cell_points)
    assert whole > 0
    np.testing.assert_array_equal(
        corner.topology.types[:whole], corner.fields["type"].numpy()[:whole]
    )
    assert min(volume_of(corner.positions(), cell) for cell in cells_of(corner)) > 0


def test_cut_tetrahedra_are_tetrahedra_and_wedges():
    part = td.clip(noisy(0, False, 2, kinds=[meshes.TETRA]), "u")
    assert {shape.code for shape in part.topology.shapes} == {meshes.TETRA, meshes.WEDGE}


def test_two_cubes_stored_as_polyhedra_are_clipped_at_half_height():
    half = td.clip(td.as_polyhedra(td.uniform_grid((3, 2, 2))), td.Plane((0, 0, 0.5), (0, 0, 1)))
    surface = td.triangulate(td.extract_surface(half))
    assert (td.integrate(half), td.integrate(surface)) == pytest.approx((1, 7))
    assert not surfaces.open_edges(surface)


def test_explicit_hexahedra_are_contoured_in_every_cell_order():
    grid = td.uniform_grid((3, 3, 2))
    cubes = [
        (meshes.HEXAHEDRON, [ids[j] for j in (0, 1, 3, 2, 4, 5, 7, 6)]) for _, ids in cells_of(grid)
    ]
    for cells in itertools.permutations(cubes):
        data = meshes.dataset(grid.positions(), cells)
        assert surfaces.area(td.contour(data, filled(td.H1(data), lambda p: p[:, 2]), 0.5)) == 4


def curvilinear():
    grid = td.uniform_grid((4, 5, 3), spacing=(1 / 3, 1 / 4, 1 / 2))
    return td.DataSet(td.StructuredTopology((4, 5, 3)), grid.positions()[:, [1, 0, 2]])


@pytest.mark.parametrize(
    "make",
    [
        meshes.solids,
        curvilinear,
        lambda: td.uniform_grid((11, 4, 7), spacing=(0.1, 1 / 3, 1 / 6)),
        lambda: td.rectilinear_grid([0, 0.1, 1], [1, 0.5, 0], [0, 2 / 3, 1]),
    ],
)
def test_a_slice_faces_its_normal_on_outer_and_inner_faces_alike(backend, make):
    data = make()
    for axis, place, sign in itertools.product(np.eye(3), (0, 0.41, 2 / 3, 1), (1, -1)):
        section = td.slice_plane(data, place * axis, sign * axis)
        np.testing.assert_allclose(surfaces.normals(section).sum(0), sign * axis, atol=1e-5)
        assert surfaces.area(section) == pytest.approx(1, abs=1e-5)
    assert td.slice_plane(data, (0, 0, 1.001), (0, 0, 1)).num_cells == 0


def test_surfaces_give_lines_and_lines_give_vertices(backend):
    sheet, diagonal = meshes.sheet(jitter=0.2), td.Plane((0.6, 0, 0), (1, 1, 0))
    assert td.integrate(td.slice(sheet, diagonal)) == pytest.approx(0.6 * 2**0.5)
    assert td.integrate(td.slice_plane(sheet, (0, 0, 0), (-1, 0, 0))) == pytest.approx(1)
    for inside, area in ((True, 0.18), (False, 0.82)):
        assert td.integrate(td.clip(sheet, diagonal, inside=inside)) == pytest.approx(area)
    curves, slab = meshes.curves(), td.Box((0.5, -1, -1), (2, 1, 3))
    assert td.slice_plane(curves, (2, 0, 0), (1, 0, 0)).positions().tolist() == [[2, 2, 1]]
    for inside, length in ((True, 5), (False, 2)):
        part = td.clip(curves, td.Plane((2, 0, 0), (1, 0, 0)), inside=inside)
        assert td.integrate(part) == pytest.approx(length)
    assert td.integrate(td.clip(curves, slab)) + td.integrate(
        td.clip(curves, slab, inside=True)
    ) == pytest.approx(7)


def test_a_plane_cuts_a_concave_polygon_where_it_lies():
    data = meshes.dataset(U_SHAPE, [(meshes.POLYGON, list(range(8)))])
    for sign, area in ((1, 1), (-1, 4)):
        plane = td.Plane((0, 1.5, 0), (0, sign, 0))
        assert td.integrate(td.slice(data, plane)) == pytest.approx(2)
        assert td.integrate(td.clip(data, plane)) == pytest.approx(area)


def prisms(outline, layers=2):
    """A stack of unit height each. A face that two share is listed from another corner by each."""
    n = len(outline)
    points = [[x, y, z] for z in range(layers + 1) for x, y in outline]
    cells = []
    for z in range(layers):
        below, above = np.arange(n) + n * z, np.arange(n) + n * (z + 1)
        walls = np.column_stack([below, np.roll(below, -1), np.roll(above, -1), above]).tolist()
        cells.append(
            (meshes.POLYHEDRON, [np.roll(below, 3)[::-1].tolist(), above.tolist(), *walls])
        )
    return meshes.dataset(points, cells)


@pytest.mark.parametrize(
    ("outline", "width", "over", "under"), [(U_SHAPE, 2, 1, 4), (S_SHAPE, 3, 5.5, 5.5)]
)
def test_a_plane_cuts_a_polyhedron_s_concave_faces_where_they_lie(outline, width, over, under):
    """Signed volumes would add up even if a cut bridged a gap, but areas would not."""
    data = prisms(outline)
    for sign, area in ((1, over), (-1, under)):
        plane = td.Plane((0, 1.5, 0), (0, sign, 0))
        section = td.slice(data, plane)
        assert surfaces.area(section) == pytest.approx(2 * width)
        assert (surfaces.normals(section)[:, 1] * sign > 0).all()
        part = td.clip(data, plane)
        assert td.integrate(part) == pytest.approx(2 * area)
        heights = part.positions()[:, 2]
        assert not any((heights[face] == 1).all() for face in outer_faces(part))
        faces = [face for cell in cells_of(part) for face in faces_of(cell)]
        lids = [part.positions()[face, :2] for face in faces if (heights[face] == 2).all()]
        twice = [abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) for x, y in map(np.transpose, lids)]
        assert sum(twice) / 2 == pytest.approx(area)


def test_a_discontinuous_field_is_cut_cell_by_cell():
    data = td.uniform_grid((3, 2, 2))
    space = td.L2(data)
    data.fields["u"] = filled(space, lambda p: p[:, 2] + np.repeat([0, 0.25], 8))
    steps = td.contour(data, "u", 0.5)
    assert sorted(steps.positions()[:, 2]) == [0.25] * 4 + [0.5] * 4
    part = td.clip(data, "u", 0.5, id_dtype=np.int64)
    assert td.integrate(part) == pytest.approx(0.5 + 0.75)
    assert part.topology.connectivity.numpy().dtype == np.int64


def test_cells_with_nan_are_left_out_and_integers_are_cut_exactly():
    data = meshes.solids(2, [meshes.HEXAHEDRON])
    z = data.positions()[:, 2]
    data.fields.update(
        u=np.where(data.positions().any(1), z, np.nan), n=2**60 + (z * 2).astype(int)
    )
    assert td.integrate(td.contour(data, "u", 0.25)) == pytest.approx(0.75)
    assert td.integrate(td.clip(data, "u", 0.25, inside=True, fields=[])) == pytest.approx(0.1875)
    assert td.contour(data, "n", 2**60 + 1, fields=[]).bounds[:, 2].tolist() == [0.5, 0.5]
    assert td.clip(data, "n", 2**70).num_cells == 0


@pytest.mark.parametrize("kinds", [[meshes.TETRA], SOLIDS], ids=["tetrahedra", "all"])
def test_a_quadratic_field_s_contour_meets_its_tolerance(kinds):
    data = meshes.solids(2, kinds, jitter=0.1, dtype=f8)
    data.fields["u"] = filled(td.H1(data, 2), quadratic)
    span, errors = np.ptp(data.fields["u"].numpy()), []
    for tolerance in (0.01, 0.001):
        surface = td.contour(data, "u", 1.0, tolerance=tolerance)
        points = surface.positions()
        samples = np.vstack([points, points[surface.triangles()].mean(1)])
        errors.append(abs(quadratic(samples) - 1).max() / span)
        assert errors[-1] < tolerance
        assert all(
            is_on_cube(points[list(edge)].round(12)) for edge in surfaces.open_edges(surface)
        )
    assert errors[1] < errors[0] / 3


def test_curved_cells_are_clipped_along_their_curves():
    """The map (x, y, z + x² z) has the determinant 1 + x², and so 13/24 of volume where x < 1/2."""
    data = meshes.solids(1, [meshes.HEXAHEDRON], dtype=f8)
    data.geometry = filled(
        td.H1(data, 2), lambda p: p + np.outer(p[:, 0] ** 2 * p[:, 2], [0, 0, 1])
    )
    part = td.clip(data, td.Plane((0.5, 0, 0), (1, 0, 0)), inside=True, tolerance=0.002)
    assert td.integrate(part) == pytest.approx(13 / 24, abs=0.002 * 2 * 0.5)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda d: td.contour(d, d.geometry, 0), ValueError, "scalar field.* magnitude"),
        (lambda d: td.contour(d, td.face_geometry(d).area, 0), ValueError, "on faces: use project"),
        (lambda d: td.slice_plane(d, (0, 0, 0), (0, 0, 0)), ValueError, "give a direction"),
        (lambda d: td.slice(d, "u"), TypeError, "needs an implicit function"),
        (lambda d: td.clip(d, "v"), KeyError, "the fields are 'u'"),
        (lambda d: td.clip(d, "u", np.nan), ValueError, "finite number"),
        (lambda d: td.contour(d, "u", 0, tolerance=0), ValueError, "fraction of a field's range"),
        (lambda d: td.threshold(d, "u", 2, 1), ValueError, "swap them"),
        (lambda d: td.threshold(d, "u", np.nan), ValueError, "must not be NaN"),
        (lambda d: td.refine(d, 12), ValueError, "limit"),
        (lambda d: td.refine(d, 1.5), TypeError, "levels must be an integer, not float"),
        (lambda d: td.clip(d, 1.0), TypeError, "by must be a field, its name, or an implicit"),
        (lambda d: td.clip(d, "u", "1"), TypeError, "value must be a number, not '1'"),
        (lambda d: td.tubes(d, None), TypeError, "radius must be a number, not None"),
        (lambda d: td.extract_extent(d, (0, 1.5)), TypeError, "index of extent must be an integer"),
        (lambda d: td.glyphs(d, "u", shape=["cone"]), ValueError, "shape must be 'arrow', 'cone'"),
    ],
)
def test_bad_input_says_what_to_do(call, error, message):
    data = td.uniform_grid((3, 3, 3))
    data.fields["u"] = np.zeros(27, "f4")
    with pytest.raises(error, match=message):
        call(data)
