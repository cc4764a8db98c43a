"""Each of VTK's kinds of cell, against VTK's own."""

import numpy as np
import pytest
from vtkmodules.vtkCommonCore import reference, vtkIdList
from vtkmodules.vtkCommonDataModel import vtkCellArray, vtkPolyData
from vtkmodules.vtkFiltersCore import vtkTriangleFilter

import tack
import tack.dataset as td
from tack.interop.host.importing import HostMesh, to_dataset
from tack.interop.host.placement import Placement
from tack.interop.host.side_sets import Sides
from tack.interop.vtk import dataset_to_vtk, vtk_to_dataset
from tests.dataset import meshes
from tests.interop.grids import arrays_of, sizes_of, types_of, unstructured, with_arrays

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

QUADRATIC = [21, 22, 23, 24, 25, 26, 28, 29, 30, 31, 32, 33]
LAGRANGE = {68: 21, 69: 22, 70: 28, 71: 24, 72: 29, 73: 32}
LINEAR = [3, 5, 9, 10, 12, 13]


def nodes_of(code):
    nodes = np.reshape(meshes.vtk_cell(LAGRANGE.get(code, code)).GetParametricCoords(), (-1, 3))
    return nodes.copy()


def one_of_each(codes):
    """Bent cells, side by side, whose nodes are numbered at random and have random values."""
    rng, groups = np.random.default_rng(0), [nodes_of(code) for code in codes]
    points = np.concatenate([nodes + np.array([2 * k, 0, 0]) for k, nodes in enumerate(groups)])
    order = rng.permutation(len(points))
    rows = np.split(np.argsort(order), np.cumsum([*map(len, groups)])[:-1])
    points = points[order] + rng.uniform(-0.03, 0.03, points.shape)
    on_points = {
        "u": rng.uniform(-1, 1, (len(points), 3)).astype("f4"),
        "id": np.arange(len(points)),
    }
    return unstructured(points, [*zip(codes, rows, strict=True)], on_points)


def vtk_values(grid, pc):
    """Each cell's position and `u` at a parametric point."""
    u, rows = arrays_of(grid.GetPointData())["u"], []
    for cell in map(grid.GetCell, range(grid.GetNumberOfCells())):
        ids = [cell.GetPointId(j) for j in range(cell.GetNumberOfPoints())]
        position, weights = [0.0] * 3, [0.0] * len(ids)
        cell.EvaluateLocation(reference(0), pc, position, weights)
        rows.append([position, weights @ u[ids]])
    return np.array(rows)


@tack.kernel
def evaluate(cells, u, pc, out):
    for c in cells:
        out[c, 0], out[c, 1] = cells.position(c, pc), u.value(c, pc)


def test_quadratic_values_are_vtk_s_and_come_back():
    codes = [*QUADRATIC, *LAGRANGE, *LINEAR]
    grid = one_of_each(codes)
    data = vtk_to_dataset(grid)
    assert data.num_points == len(data.topology.connectivity)
    assert data.fields["u"].space == data.geometry.space == td.H1(data, order=2)
    assert set(data.fields["id"].numpy().tolist()) == set(range(grid.GetNumberOfPoints()))
    back, out = dataset_to_vtk(data), tack.zeros((len(codes), 2), tack.vec3())
    assert set(types_of(back)) == set(LAGRANGE.values())
    for pc in ((0.11, 0.23, 0.37), (0.6, 0.15, 0.2)):
        td.for_each(evaluate, data, "cells", data.fields["u"], pc, out)
        np.testing.assert_allclose(out.numpy(), vtk_values(grid, pc), rtol=1e-6, atol=3e-6)
        np.testing.assert_allclose(vtk_values(back, pc), vtk_values(grid, pc), rtol=1e-6, atol=3e-6)


def test_quadratic_pyramids_have_vtk_s_base_and_no_node_there():
    grid = one_of_each([27])
    data = vtk_to_dataset(grid)
    middle = [data.geometry.numpy()[-1], data.fields["u"].numpy()[-1]]
    np.testing.assert_allclose(middle, vtk_values(grid, (0.5, 0.5, 0))[0], atol=1e-6)
    back = dataset_to_vtk(data)
    assert (types_of(back), back.GetNumberOfPoints()) == ([27], 13)
    np.testing.assert_array_equal(*(vtk_values(each, (0.2, 0.3, 0.4)) for each in (back, grid)))
    data.fields["u"].values[-1] = (5, 5, 5)
    with pytest.warns(UserWarning, match="no node in their base, so 'u' loses"):
        dataset_to_vtk(data)


PAIR = [[0, 0, 0], [1, 0, 0], [0, 1, 0], [0.5, 0, 0], [0.6, 0.6, 0], [0, 0.5, 0], [1, 1, 0]]


def test_a_linear_cell_takes_its_quadratic_neighbour_s_edge_and_unused_nodes_stay():
    grid = unstructured([*PAIR, [9, 9, 9]], [(5, [1, 6, 2]), (22, range(6))])
    data = vtk_to_dataset(grid)
    assert data.positions()[:, 0].tolist() == [0, 1, 0, 1, 9]
    edges = data.geometry.numpy()[data.geometry.space.cell_dofs()[0][3:]]
    np.testing.assert_allclose(edges, [[1, 0.5, 0], [0.5, 1, 0], [0.6, 0.6, 0]])


def test_two_nodes_on_one_edge_are_named():
    points = [*PAIR, [1, 0.5, 0], [0.5, 1, 0], [0.5, 0.5, 0]]
    with pytest.warns(UserWarning, match="1 nodes are on an edge or a face that has another"):
        vtk_to_dataset(unstructured(points, [(22, range(6)), (22, [1, 6, 2, 7, 8, 9])]))


@pytest.mark.parametrize(
    ("cells", "types", "message"),
    [
        ([(36, range(6))], [7], "quadratic polygon"),
        ([(22, range(6)), (7, [0, 1, 2])], [5, 7], "a mesh with a polygon is linear"),
    ],
)
def test_a_mesh_with_polygons_keeps_its_corners(cells, types, message):
    points = np.float32(PAIR[: 1 + max(max(ids) for _, ids in cells)])
    with pytest.warns(UserWarning, match=message):
        data = vtk_to_dataset(unstructured(points, cells, {"x": points[:, 0]}))
    assert data.topology.types.numpy().tolist() == types
    assert (data.positions().tolist(), data.fields["x"].numpy().tolist()) == (PAIR[:3], [0, 1, 0])


@pytest.mark.parametrize(("linear", "code"), [(10, 24), (12, 25), (12, 29), (13, 26), (14, 27)])
def test_a_linear_solid_with_a_quadratic_one_s_nodes_keeps_its_corners(linear, code):
    nodes, count = nodes_of(code), meshes.vtk_cell(linear).GetNumberOfPoints()
    values = np.where(np.arange(len(nodes)) < count, nodes[:, 0], np.nan)

    def read(size):
        cells = np.array([linear]), np.array([0, size]), np.arange(size)
        mesh = HostMesh(nodes, *cells, point_arrays={"x": values})
        return to_dataset(mesh, Placement(None, None))

    with pytest.warns(UserWarning) as caught:
        data = read(len(nodes))
    assert "list a quadratic cell's nodes, and keep the corners: 1 ×" in str(caught[0].message)
    assert data.topology.types.numpy().tolist() == [linear]
    assert data.positions().tolist() == nodes[:count].tolist()
    assert data.fields["x"].numpy().tolist() == nodes[:count, 0].tolist()
    with pytest.raises(ValueError, match=f"offsets gives it {len(nodes) - 1}"):
        read(len(nodes) - 1)


def test_linear_lagrange_cells_are_plain_ones():
    data = vtk_to_dataset(unstructured(PAIR, [(69, [0, 1, 2]), (77, [0, 1, 6, 2])]))
    assert meshes.cells_of(data) == [(5, [0, 1, 2]), (9, [0, 1, 6, 2])]
    assert data.geometry.space.order == 1


def test_strips_and_poly_vertices_split_as_vtk_splits_them():
    surface = with_arrays(vtkPolyData(), PAIR, on_cells={"tag": np.arange(6)})
    lists = {"Verts": [[6], [0, 1, 2]], "Lines": [[0, 1]], "Polys": [[0, 1, 2]]}
    for name, rows in (lists | {"Strips": [[0, 3, 5, 1, 2, 6], [1, 6, 2]]}).items():
        getattr(surface, f"Set{name}")(cells := vtkCellArray())
        for row in rows:
            cells.InsertNextCell(len(row), row)
    splitter = vtkTriangleFilter()
    splitter.SetInputData(surface)
    splitter.Update()
    data, expected = vtk_to_dataset(surface), vtk_to_dataset(splitter.GetOutput())
    assert meshes.cells_of(data) == meshes.cells_of(expected)
    assert data.fields["tag"].numpy().tolist() == [0, 1, 1, 1, 2, 3, 4, 4, 4, 4, 5]


def test_prisms_become_polyhedra_and_inside_out_cells_turn():
    points = np.concatenate([nodes_of(15), nodes_of(16), nodes_of(10)])
    a, b, c, d = range(22, 26)
    shell = vtkIdList()
    for number in (4, 3, a, c, b, 3, a, b, d, 3, b, c, d, 3, c, a, d):
        shell.InsertNextId(number)
    cells = [(16, range(10, 22)), (0, []), (10, [a, c, b, d]), (15, range(10))]
    grid = unstructured(points, cells, on_cells={"tag": np.arange(5)})
    grid.InsertNextCell(42, shell)
    with pytest.warns(UserWarning) as caught:
        data = vtk_to_dataset(grid)
    assert [str(warning.message) for warning in caught] == [
        "1 cells are empty, and are left out",
        "1 cells were inside out, and are rewound",
    ]
    assert data.topology.types.numpy().tolist() == [42, 10, 42, 42]
    assert data.fields["tag"].numpy().tolist() == [0, 2, 3, 4]
    volumes = [meshes.volume_of(points, cell) for cell in meshes.cells_of(data)]
    np.testing.assert_allclose(volumes, abs(sizes_of(grid)[[0, 2, 3, 4]]), rtol=1e-5)


def host_mesh(**changes):
    lists = {"types": [5, 22], "offsets": [0, 3, 9], "connectivity": [1, 6, 2, *range(6)]} | changes
    arrays = {k: v if isinstance(v, dict) else np.array(v) for k, v in lists.items()}
    return to_dataset(HostMesh(np.array(PAIR, ">f4")[:, :2], **arrays), Placement(None, None))


def test_sets_by_their_nodes_and_arrays_of_any_layout():
    data = host_mesh(
        point_arrays={"on": np.arange(7) > 1, "half": np.arange(14, dtype="f2")[::2]},
        cell_arrays={"on": np.array([7, 8], ">i2"), "vtkGhostType": np.array([1, 0])},
        node_sets={"edge": [1, 4, 6]},
        cell_sets={"first": [0]},
        side_sets={"edge": Sides(np.array([0, 3]), np.array([2, 1, 4]))},
    )
    values = {name: field.numpy()[:4].tolist() for name, field in data.fields.items()}
    assert values == {"on": [0, 0, 1, 1], "half": [0, 2, 4, 12], "on_cells": [7, 8]}
    assert data.ghosts.cells.numpy().tolist() == [1, 0]
    assert [data.sets[name].numpy().tolist() for name in ("edge_points", "first")] == [[1, 3], [0]]
    assert sorted(data.topology.face_points[data.sets["edge"].ids[0]]) == [1, 2]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"types": [5, 41]}, "cell 1 has the type code 41"),
        ({"types": [5, 24]}, "cell 1 is a quadratic tetrahedron, which cannot have 6 nodes"),
        ({"types": [9, 22]}, "cell 0 is a quad, with 4 corners"),
        ({"offsets": [0, 10, 9]}, "offsets must not decrease"),
        ({"connectivity": [1, 6, 2, 0, 1, 2, 3, 4, 7]}, "cell 1 .* there are 7 points"),
        ({"connectivity": [1, 6, 2, 0, 1, 2, 3, 4, -1]}, "cell 1 .* none may be negative"),
        ({"point_arrays": {"u": np.zeros(4)}}, "'u' has 4 values for 7 points"),
        ({"node_sets": {"far": [7]}}, "'far' has 7, but there are 7 points"),
    ],
)
def test_what_is_wrong_is_named(changes, message):
    with pytest.raises(ValueError, match=message):
        host_mesh(**changes)
