"""meshio's meshes as datasets, and back."""

import meshio
import numpy as np
import pytest

import tack.dataset as td
from tack.interop.meshio import dataset_to_meshio, meshio_to_dataset

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "ignore:.*no f64")

CORNERS = [(x, y, z) for z in (0, 1) for x, y in ((0, 0), (1, 0), (1, 1), (0, 1))]
POINTS = np.array([*CORNERS, (0.5, 0.5, 2), (2, 0, 0), (2, 0, 1)])
ROOF = [[4, 7, 6, 5], [4, 5, 8], [5, 6, 8], [6, 7, 8], [7, 4, 8]]


def house():
    """A cube with a roof and a porch, and one side of it again as a polygon."""
    cells = [
        ("hexahedron", [range(8)]),
        ("polyhedron5", [[np.array(face) for face in ROOF]]),
        ("wedge", [[1, 9, 2, 5, 10, 6]]),
        ("polygon", [[0, 1, 5, 8, 4]]),
    ]
    return meshio.Mesh(
        POINTS,
        cells,
        point_data={"u": POINTS[:, :2] * 3},
        cell_data={"tag": [np.array([n], "i2") for n in (7, 8, 9, 10)]},
        field_data={"mass": np.array([2.5])},
        point_sets={"top": np.array([8])},
        cell_sets={"added": [None, [0], [0], []]},
    )


@pytest.mark.backends("cpu-auto", "opencl", "metal")
def test_cells_data_and_sets_there_and_back(backend):
    data = meshio_to_dataset(house())
    assert data.topology.types.numpy().tolist() == [12, 42, 13, 7]
    assert td.integrate(data) == pytest.approx(1 + 1 / 3 + 1 / 2)
    assert data.fields["tag"].numpy().tolist() == [7, 8, 9, 10]
    assert (data.sets["added"].numpy().tolist(), data.metadata) == ([1, 2], {"mass": 2.5})

    back, given = dataset_to_meshio(data), house()
    np.testing.assert_array_equal(back.points, POINTS)
    np.testing.assert_array_equal(back.point_data["u"], given.point_data["u"])
    np.testing.assert_array_equal(back.cell_data["tag"], given.cell_data["tag"], strict=True)
    for ours, theirs in zip(back.cells, given.cells, strict=True):
        assert ours.type == theirs.type
        np.testing.assert_equal(ours.data, theirs.data)
    assert [ids.tolist() for ids in back.cell_sets["added"]] == [[], [0], [0], []]
    assert (back.point_sets["top"].tolist(), back.field_data["mass"].tolist()) == ([8], [2.5])


def test_cells_are_grouped_by_kind_and_keep_their_values():
    cells = td.UnstructuredTopology([5, 4, 5], [0, 3, 6, 9], [0, 1, 2, 0, 4, 5, 0, 2, 3])
    mesh = dataset_to_meshio(td.DataSet(cells, POINTS, {"tag": [7, 8, 9]}))
    assert [(block.type, block.data.tolist()) for block in mesh.cells] == [
        ("triangle", [[0, 1, 2], [0, 2, 3]]),
        ("line", [[0, 4], [4, 5]]),
    ]
    assert [tags.tolist() for tags in mesh.cell_data["tag"]] == [[7, 9], [8, 8]]


def test_a_quadratic_field_on_a_grid_gives_cells_that_vtk_knows():
    from vtkmodules.vtkCommonDataModel import vtkTriQuadraticHexahedron

    grid = td.uniform_grid((2, 2, 2))
    space = td.H1(grid, order=2)
    grid.fields["xx"] = td.Field(space, space.positions()[:, 0] ** 2)
    grid.fields["y"] = grid.positions()[:, 1]
    mesh = dataset_to_meshio(grid)
    [block] = mesh.cells
    assert block.type == "hexahedron27"
    places = np.reshape(vtkTriQuadraticHexahedron().GetParametricCoords(), (27, 3))
    np.testing.assert_array_equal(mesh.points[block.data[0]], places)
    np.testing.assert_allclose(mesh.point_data["y"], mesh.points[:, 1])
    assert td.integrate(meshio_to_dataset(mesh), "xx") == pytest.approx(1 / 3)


def test_higher_orders_come_in_gmsh_s_order_and_go_in_vtk_s():
    inner = [(1, 0), (2, 0), (3, 1), (3, 2), (2, 3), (1, 3), (0, 2), (0, 1)]
    points = np.array(
        [(0, 0), (3, 0), (3, 3), (0, 3), *inner, (1, 1), (2, 1), (2, 2), (1, 2)], "f4"
    )
    given = meshio.Mesh(points, [("quad16", [range(16)])], {"u": points[:, 0] ** 3})
    mesh = dataset_to_meshio(data := meshio_to_dataset(given))
    assert mesh.cells[0].type == "VTK_LAGRANGE_QUADRILATERAL"
    assert mesh.points[mesh.cells[0].data[0, 8:10], :2].tolist() == [[1, 3], [2, 3]]
    for each in (data, meshio_to_dataset(mesh)):
        assert td.integrate(each, "u") == pytest.approx(3**5 / 4)


def test_what_meshio_cannot_hold_is_named():
    grid = td.uniform_grid((2, 2))
    grid.fields["own"] = td.Field(td.L2(grid), np.zeros(4))
    grid.sets["edge"] = td.Set(grid, "faces", [0])
    with pytest.warns(UserWarning, match="no place for 'own', 'edge'"):
        assert dataset_to_meshio(grid).point_data == {}


def test_empty_and_wrong_meshes():
    empty = meshio_to_dataset(meshio.Mesh(np.empty((0, 3)), []))
    assert (empty.num_cells, dataset_to_meshio(empty).cells) == (0, [])
    with pytest.raises(ValueError, match=r"cell 0 .*11"):
        meshio_to_dataset(meshio.Mesh(POINTS, [("triangle", [[0, 1, 11]])]))
    with pytest.raises(TypeError, match=r"must be a meshio\.Mesh, not DataSet"):
        meshio_to_dataset(empty)
