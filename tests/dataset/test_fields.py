"""Spaces, projecting between them, and users' kernels."""

import itertools

import numpy as np
import pytest

import tack
import tack.dataset as td
from tests.dataset import meshes
from tests.dataset.meshes import SOLIDS, cells_of, filled, linear, quadratic

f8 = np.float64
SPACES = {
    "H1": td.H1,
    "H1 2": lambda data: td.H1(data, 2),
    "L2": td.L2,
    "L2 2": lambda data: td.L2(data, order=2),
    "Constant": td.Constant,
    "faces": lambda data: td.Values(data, "faces"),
    "edges": lambda data: td.Values(data, "edges"),
    "traces": td.SideTraces,
}


def test_quadratic_nodes_are_points_then_edges_then_quads_then_interiors():
    data = meshes.solids(kinds=SOLIDS, jitter=0.2, dtype=f8)
    points, topology, space = data.positions(), data.topology, td.H1(data, 2)
    quads = [face for face in topology.face_points if len(face) == 4]
    cubes = [ids for _, ids in cells_of(data) if len(ids) == 8]
    edges = topology.edge_points.numpy()
    middles = [points[part].mean(0) for part in (*edges, *quads, *cubes)]
    np.testing.assert_allclose(space.positions(), np.vstack([points, middles]), atol=1e-15)
    assert [
        row[: len(ids)].tolist()
        for row, (_, ids) in zip(space.cell_dofs(), cells_of(data), strict=True)
    ] == [ids for _, ids in cells_of(data)]


@pytest.mark.parametrize("target", SPACES)
@pytest.mark.parametrize("source", ["H1", "H1 2", "L2", "L2 2", "traces"])
def test_a_linear_field_projects_exactly_to_any_space(source, target):
    data = meshes.solids(2, [meshes.WEDGE], jitter=0.2, dtype=f8)
    space = SPACES[target](data)
    result = td.project(data, filled(SPACES[source](data), linear), space).numpy()
    expected = linear(space.positions())
    if target == "traces" and source != target:
        is_outer = data.topology.face_cells.numpy()[:, 1] < 0
        for start, stop in np.array([*itertools.pairwise(space.offsets.numpy())])[is_outer]:
            expected[(start + stop) // 2 : stop] = np.nan
    np.testing.assert_allclose(result, expected, atol=1e-13)


@pytest.mark.parametrize("target", SPACES)
@pytest.mark.parametrize("source", ["Constant", "faces", "edges"])
def test_a_uniform_field_projects_exactly_to_any_space(source, target):
    data = meshes.solids(2, [meshes.WEDGE], dtype=f8)
    field = filled(SPACES[source](data), lambda p: np.full(len(p), 0.1))
    result = td.project(data, field, SPACES[target](data)).numpy()
    assert set(result[~np.isnan(result)]) == {0.1}
    assert target == "traces" or not np.isnan(result).any()


def test_a_quadratic_keeps_its_curve_and_its_cell_means():
    data = meshes.solids(2, [meshes.WEDGE], jitter=0.2, dtype=f8)
    field, edges = filled(td.H1(data, 2), quadratic), td.Values(data, "edges")
    np.testing.assert_allclose(
        td.project(data, field, edges), quadratic(edges.positions()), atol=1e-14
    )
    assert td.integrate(data, td.project(data, field, td.Constant(data))) == pytest.approx(1.25)


@pytest.mark.parametrize(
    "make", [meshes.solids, lambda: td.uniform_grid((4, 3, 2)), lambda: td.uniform_grid((3, 1, 4))]
)
def test_cells_to_points_is_the_mean_over_a_point_s_cells(backend, make):
    data = make()
    values = np.random.default_rng(0).integers(0, 256, (data.num_cells, 2), np.uint8)
    rows = [set(row.tolist()) for row in data.topology.cell_points]
    expected = [values[[p in row for row in rows]].mean(0) for p in range(data.num_points)]
    result = td.project(data, td.Field(td.Constant(data), values), td.H1(data)).numpy()
    assert result.dtype == np.float32
    np.testing.assert_allclose(result, expected, rtol=1e-5)


def test_a_point_with_no_cell_gets_nan_from_cells_and_keeps_a_value_of_its_own():
    data = meshes.dataset([[0, 0, 0], [5, 0, 0], [2, 0, 0]], [(3, [0, 2])])
    data.fields.update(tag=[7], x=[0.0, 5.0, 2.0])
    np.testing.assert_array_equal(td.project(data, "tag", td.H1(data)), [7, np.nan, 7])
    np.testing.assert_array_equal(td.project(data, "x", td.H1(data, 2)), [0, 5, 2, 1])


def test_implicit_functions_are_signed_distances(backend):
    cloud = td.point_cloud(np.float32([[1, 1, 1], [4, 5, 1], [1, 1, 3.5]]))
    expected = {
        td.Plane((1, 1, 2), (0, 0, -7)): [1, 1, -1.5],
        td.Sphere((1, 1, 1), 2): [-2, 3, 0.5],
        td.Box((0, 0, 0), (1, 1, 4)): [0, 5, 0],
        td.Box((0, -1, -1), (9, 9, 4)): [-1, -2, -0.5],
        td.Cylinder((1, 1, 9), (0, 0, 3), 1): [-1, 4, -1],
    }
    for function, values in expected.items():
        np.testing.assert_allclose(td.interpolate(cloud, function, td.H1(cloud)), values, atol=1e-6)


@tack.kernel
def corner_mean(cells, u, out):
    for c in cells:
        total = 0.0
        for j in range(cells.num_points(c)):
            total += u.corner_value(c, j)
        out[cells.entity_id(c)] = total / cells.num_points(c)


@pytest.mark.quick
def test_one_kernel_serves_every_shape_and_any_set(backend):
    data = meshes.solids()
    data.fields["u"] = u = filled(td.H1(data), linear)
    data.sets["odd"] = "cells", np.arange(data.num_cells) % 2 == 1
    expected = np.array([u.numpy()[row].mean() for row in data.topology.cell_points])
    out = tack.zeros(data.num_cells)
    td.for_each(corner_mean, data, "odd", u, out)
    np.testing.assert_allclose(out.numpy(), expected * (np.arange(len(out)) % 2), rtol=1e-6)
    td.for_each(corner_mean, data, "cells", u, td.Field(td.Constant(data), out))
    np.testing.assert_allclose(out.numpy(), expected, rtol=1e-6)

    for domain, rows in (
        ("faces", data.topology.face_points),
        ("edges", data.topology.edge_points),
    ):
        rows = list(rows) if domain == "faces" else rows.numpy()
        out = tack.empty(len(rows))
        td.for_each(corner_mean, data, domain, u, out)
        np.testing.assert_allclose(out.numpy(), [u.numpy()[row].mean() for row in rows], rtol=1e-6)


def test_faces_offer_their_sides_and_points_their_cells(backend):
    @tack.kernel
    def jumps(faces, own, out):
        for f in faces:
            if faces.num_sides(f) == 2:
                across = faces.side_cell(f, 1) - faces.side_cell(f, 0)
                out[f] = own.side_value(f, 1, 1) - own.side_value(f, 0, 1) - across
            else:
                out[f] = faces.side_cell(f, 1)

    @tack.kernel
    def highest(points, out):
        for p in points:
            out[p] = points.cell_id(p, points.num_cells(p) - 1) + points.position(p).x

    data = meshes.solids()
    space, rows = td.L2(data), list(data.topology.cell_points)
    cell = np.repeat(np.arange(data.num_cells), np.diff(space.offsets))
    own, out = filled(space, lambda p: linear(p) + cell), tack.empty(data.topology.num_faces)
    for field in (own, td.project(data, own, td.SideTraces(data))):
        td.for_each(jumps, data, "faces", field, out)
        np.testing.assert_allclose(
            out, np.minimum(data.topology.face_cells.numpy()[:, 1], 0), atol=1e-4
        )
    out = tack.empty(data.num_points)
    td.for_each(highest, data, "points", out)
    last = [max(c for c, row in enumerate(rows) if p in row) for p in range(data.num_points)]
    np.testing.assert_allclose(out, last + data.positions()[:, 0], rtol=1e-6)


def test_a_jacobian_has_the_tangents_as_columns_and_polyhedra_have_none():
    @tack.kernel
    def jacobians(cells, out):
        for c in cells:
            out[c] = cells.jacobian(c, (0.25, 0.5, 0.5))

    axes = np.array([[0, -2, 0], [1, 0, 0], [0, 0, 4]])
    for dims, normal in (((2, 2, 2), 4), ((2, 2), 1)):
        out = tack.empty(1, tack.mat3())
        td.for_each(jacobians, td.uniform_grid(dims, direction=axes), "cells", out)
        np.testing.assert_allclose(out[0], [*axes[:2], [0, 0, normal]], atol=1e-6)
    with pytest.raises(tack.CompileError, match=r"under `if cells\.is_fixed`"):
        td.for_each(jacobians, meshes.solids(1, [meshes.POLYHEDRON]), "cells", out)


def test_faces_are_derived_only_for_a_kernel_that_uses_them():
    data = meshes.solids(1, [meshes.HEXAHEDRON])
    td.for_each(corner_mean, data, "cells", filled(td.H1(data), linear), tack.empty(1))
    assert "_faces" not in vars(data.topology)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda d: td.Field(td.H1(d), np.zeros(5)), ValueError, "on 9 points .* shape .5,"),
        (lambda d: td.Field(td.L2(d), np.zeros(9)), ValueError, "on 16 cells' own corners"),
        (lambda d: td.H1(d, 17), ValueError, "order must be an integer from 1 to 16"),
        (lambda d: td.L2(meshes.sheet(), 2), ValueError, "has a polygon"),
        (lambda d: td.Values(d, "cells"), ValueError, "'faces' or 'edges'"),
        (lambda d: td.H1(d.topology), TypeError, "takes a DataSet"),
        (lambda d: td.Set(d, "cells", [4]), ValueError, "holds 4, but the mesh has 4 cells"),
        (lambda d: td.Set(d, "cells", [True]), ValueError, "each of 4 cells"),
        (lambda d: td.integrate(d, td.uniform_grid((3, 3)).geometry), ValueError, "another mesh"),
        (lambda d: td.project(d, d.geometry, td.H1(meshes.sheet())), ValueError, "another mesh"),
        (lambda d: d.sets.update(a=td.boundary(meshes.sheet())), ValueError, "another mesh"),
        (lambda d: td.project(d, td.face_geometry(d).normal, td.H1(d)), ValueError, "change sign"),
        (lambda d: td.integrate(d, td.face_geometry(d).area), ValueError, "set of faces"),
        (lambda d: td.for_each(corner_mean, d, "cell"), KeyError, "'cells', 'faces'"),
        (lambda d: td.for_each(d, corner_mean, "cells"), TypeError, "kernel first"),
        (lambda d: td.Plane((0, 0, 0), (0, 0, 0)), ValueError, "normal must not be zero"),
        (lambda d: td.rectilinear_grid([0, 2, 1]), ValueError, "only rise or only fall"),
        (lambda d: setattr(d, "geometry", np.zeros((4, 3))), ValueError, "4 points, and the mesh"),
        (lambda d: setattr(d.ghosts, "cells", [0]), ValueError, "each of the 4 cells"),
    ],
)
def test_bad_input_names_its_cause(call, error, message):
    with pytest.raises(error, match=message):
        call(td.uniform_grid((3, 3)))


def test_truth_values_stay_truth_values():
    data = td.uniform_grid((3, 3, 3))
    data.fields.update(hot=np.arange(8) >= 5, high=data.positions()[:, 2] > 0.5)
    for mask in data.fields["hot"], data.fields["hot"].values, data.fields["hot"].numpy():
        assert td.Set(data, "cells", mask).numpy().tolist() == [5, 6, 7]
        assert td.extract_cells(data, mask).num_cells == 3
    with pytest.raises(ValueError, match="a mask of cells is needed, not a field on points"):
        td.Set(data, "cells", data.fields["high"])
    cut = td.slice_plane(data, (0, 0, 1.25), (0, 0, 1))
    np.testing.assert_array_equal(cut.fields["high"], np.full(cut.num_points, True), strict=True)
    assert cut.fields["hot"].numpy().dtype == bool and td.integrate(cut, "hot") == 3
    assert td.statistics(data, "hot").sum == td.threshold(data, "hot", True).num_cells == 3


def test_lists_keep_their_digits():
    corners = [[500000.1, 5000000.1], [500000.3, 5000000.1], [500000.1, 5000000.2]]
    times = [1_700_000_000.25, 1_700_000_000.5, 1e100]
    data = td.DataSet(td.UnstructuredTopology([5], [0, 3], [0, 1, 2]), corners, {"t": times})
    assert td.integrate(data) == pytest.approx(0.01)
    assert data.fields["t"].numpy().tolist() == times
    assert td.point_cloud([[2**24 + 1, 0]]).positions()[0, 0] == 2**24 + 1


def test_values_go_back_into_the_space_that_they_came_from():
    data = td.uniform_grid((3, 4))
    spaces = [td.H1(data, 2), td.L2(data), td.Values(data, "faces", oriented=True)]
    for k, space in enumerate(spaces):
        data.fields[f"{k}"] = td.Field(space, np.ones((space.size, 3)))
        data.fields["size"] = np.linalg.norm(data.fields[f"{k}"].numpy(), axis=1)
        assert data.fields.pop("size").space == space
    data.fields["area"] = area = td.Field(td.Values(data, "faces"), np.ones(17))
    with pytest.raises(ValueError, match=r"could be in Values.* pass Field\(field.space, values\)"):
        data.fields["new"] = area.numpy()
    data.fields.update(area=2 * area.numpy(), same=data.fields["2"].values)
    assert (data.fields["area"].space, data.fields["same"].space) == (area.space, spaces[2])
    with pytest.raises(ValueError, match="has 12 points, 6 cells, 35 quadratic nodes"):
        data.fields["new"] = np.ones(5)


def test_components_have_names():
    data = td.uniform_grid((4, 3), dtype=tack.f64)
    data.fields.update(disp=data.positions() * [2, 3, 0], s=np.tile(np.arange(6.0), (6, 1)))
    np.testing.assert_array_equal(data.fields["disp_y"], 3 * data.positions()[:, 1])
    assert [data.fields[name].values[0] for name in ("s_zx", "sXY", "s_yy")] == [5, 3, 1]
    assert "disp_x" in data.fields and "disp_xy" not in data.fields and "s_x" not in data.fields
    assert list(data.fields) == ["disp", "s"]
    for each in data, td.split(data, 2):
        slope = td.gradients(each, "disp_x", at="points")
        assert td.statistics(each, slope).mean == pytest.approx((2, 0, 0))
        assert td.probe(each, [[1.5, 1]], fields="disp_x").fields["disp_x"].values[0] == 3
        assert list(td.extract_cells(each, [0], fields="disp_x").fields) == ["disp_x"]


def test_a_hidden_point_hides_no_cells_of_the_points_that_it_meets():
    data = td.shrink(td.uniform_grid((3, 2)), 1)
    data.ghosts.points = np.uint8([2] * 4 + [0] * 4)
    assert td.integrate(td.merge_points(data)) == 1


def test_a_mesh_kernel_is_inspected_as_for_each_would_run_it():
    @tack.kernel
    def count_corners(cells, u, out):
        for c in cells:
            out[c] = cells.num_points(c) + u.first(c)

    data = meshes.solids(2, (meshes.HEXAHEDRON, meshes.WEDGE))
    u, out = td.Field(td.H1(data), np.ones(data.num_points, "f4")), tack.zeros(data.num_cells)
    text = tack.inspect(count_corners, data, "cells", u, out, target="cuda")
    assert text.count("__global__") == len(data.topology.shapes) > 1
    assert not out.numpy().any()
    pieces = td.PartitionedDataSet([data, data])
    both = tack.inspect(
        count_corners, pieces, "cells", pieces.geometry, tack.zeros(9, tack.vec3()), mode="ir"
    )
    assert both.count("function count_corners") == len(data.topology.shapes)
    with pytest.raises(TypeError, match="a domain follows"):
        tack.inspect(count_corners, data)


@pytest.mark.parametrize("type", ["u1", "i4", "i8"])
def test_a_zero_or_a_one_for_each_cell_is_a_mask(backend, type):
    data, mask = td.uniform_grid((3, 3, 3)), (np.arange(8) % 3 == 0).astype(type)
    for given in mask, td.Field(td.Constant(data), mask):
        assert td.Set(data, "cells", given).numpy().tolist() == [0, 3, 6]
    assert td.extract_cells(td.split(data, 2), mask).num_cells == 3
    assert td.Set(td.uniform_grid((3,)), "cells", np.array([0, 1], type)).numpy().tolist() == [0, 1]
    assert len(td.Set(data, "cells", np.arange(8, dtype=type))) == 8


def test_nodes_of_a_quadratic_mesh_give_a_geometry_and_a_set(backend):
    data = td.uniform_grid((2, 2))
    space = td.H1(data, order=2)
    x, y, _ = space.positions().T
    data.geometry = td.Field(space, np.c_[x, y * (1 + x * x)])
    data.geometry = data.geometry.numpy() + np.float32([1, 0, 0])
    assert (td.integrate(data), data.bounds[0, 0]) == (pytest.approx(4 / 3, 1e-5), 1)
    data.fields["right"] = x > 0.25
    for mask in data.fields["right"], x > 0.25:
        assert td.Set(data, "points", mask).numpy().tolist() == [1, 3]


def test_an_array_that_replaces_a_field_drops_no_boundary_values_silently(backend):
    data = td.uniform_grid((3, 2))
    wall = td.boundary(data)
    data.fields["u"] = td.Field(td.Constant(data), [1.0, np.nan], boundary={wall: 5})
    data.fields["u"] = data.fields["u"].numpy()
    assert td.integrate(data, "u", where=wall) == 30
    with pytest.warns(UserWarning, match="old ones are dropped: .*boundary="):
        data.fields["u"] = [2.0, 2.0]
    assert data.fields["u"].boundary is None
