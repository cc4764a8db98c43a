"""VTK's datasets for tests, and comparing Tack's."""

import numpy as np
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
from vtkmodules.vtkCommonCore import vtkPoints
from vtkmodules.vtkCommonDataModel import vtkUnstructuredGrid
from vtkmodules.vtkFiltersVerdict import vtkCellSizeFilter

import tack.dataset as td


def named(name, values):
    array = numpy_to_vtk(np.ascontiguousarray(values), deep=True)
    array.SetName(name)
    return array


def with_arrays(mesh, points=None, on_points=None, on_cells=None):
    if points is not None:
        mesh.SetPoints(vtkPoints())
        mesh.GetPoints().SetData(named("", np.asarray(points, np.float32)))
    for attributes, arrays in ((mesh.GetPointData(), on_points), (mesh.GetCellData(), on_cells)):
        for name, values in (arrays or {}).items():
            attributes.AddArray(named(name, values))
    return mesh


def unstructured(points, cells, on_points=None, on_cells=None):
    """`cells` are pairs of a type code and the nodes."""
    grid = with_arrays(vtkUnstructuredGrid(), points, on_points, on_cells)
    grid.Allocate()
    for code, ids in cells:
        grid.InsertNextCell(code, len(ids), [*map(int, ids)])
    return grid


def arrays_of(attributes):
    arrays = map(attributes.GetArray, range(attributes.GetNumberOfArrays()))
    return {
        array.GetName(): np.asarray(vtk_to_numpy(array)) for array in arrays if array is not None
    }


def sizes_of(mesh, kind="Volume"):
    """As VTK measures the cells."""
    sizes = vtkCellSizeFilter()
    sizes.SetInputData(mesh)
    sizes.Update()
    return arrays_of(sizes.GetOutput().GetCellData())[kind]


def types_of(mesh):
    return [mesh.GetCellType(cell) for cell in range(mesh.GetNumberOfCells())]


def same(actual, expected, what=""):
    np.testing.assert_array_equal(np.asarray(actual), np.asarray(expected), what, strict=True)


def assert_equal(actual, expected):
    """The same cells, nodes, fields, sets and ghosts, to the bit, and at least the metadata."""
    assert type(actual) is type(expected)
    for name, value in expected.metadata.items():
        np.testing.assert_array_equal(actual.metadata[name], value, name)
    if isinstance(expected, td.PartitionedDataSet):
        for pair in zip(actual, expected, strict=True):
            assert_equal(*pair)
        return
    assert type(actual.topology) is type(expected.topology)
    assert type(actual.geometry.values) is type(expected.geometry.values)
    for lists in zip(*map(_lists, (actual.topology, expected.topology)), strict=True):
        np.testing.assert_array_equal(*map(np.asarray, lists))
    same(actual.geometry, expected.geometry)
    assert (sorted(actual.fields), sorted(actual.sets)) == (
        sorted(expected.fields),
        sorted(expected.sets),
    )
    for name, field in expected.fields.items():
        assert repr(actual.fields[name]) == repr(field)
        same(actual.fields[name], field, name)
    for name, chosen in expected.sets.items():
        assert actual.sets[name].on == chosen.on
        np.testing.assert_array_equal(actual.sets[name].numpy(), chosen.numpy(), name)
    same(actual.ghosts.points, expected.ghosts.points)
    same(actual.ghosts.cells, expected.ghosts.cells)


def _lists(topology):
    if isinstance(topology, td.StructuredTopology):
        return topology.point_dims, topology.shape.code
    return topology.types, topology.offsets, topology.connectivity, *(topology.polyhedra or ())


TURN = [[0.6, -0.8, 0], [0.8, 0.6, 0], [0, 0, 1]]


def positions_of(mesh):
    return np.array([mesh.GetPoint(point) for point in range(mesh.GetNumberOfPoints())])


def furnished(data, faces=True):
    """With fields, sets, ghosts and metadata."""
    points, cells = np.arange(data.num_points), np.arange(data.num_cells)
    data.fields["p"] = td.Field(td.H1(data), data.positions()[:, :2])
    data.fields["p_cells"] = td.Field(td.Constant(data), cells.astype("i2"))
    data.fields["Température"] = td.Field(td.Constant(data), np.float32(cells / 3))
    data.sets.update(odd=td.Set(data, "points", points[1::2]), first=td.Set(data, "cells", [0]))
    if faces:
        data.sets["some"] = td.Set(data, "faces", np.arange(0, data.topology.num_faces, 3))
    data.ghosts.points, data.ghosts.cells = points == 1, cells == 1
    data.metadata.update(time=0.1, cycle=3, note="é & <", rows=np.eye(2), words=["a", "b c"])
    return data


GRIDS = {
    "vtkImageData": lambda: td.uniform_grid((4, 3, 2), (0.1, 2, 3), (0.1, -2, 0.5), TURN),
    "vtkRectilinearGrid": lambda: td.rectilinear_grid([0, 1, 4], [3, 2, 0, -1], [0, 0.3]),
    "vtkStructuredGrid": lambda: td.DataSet(
        td.StructuredTopology((3, 4)), np.float32(np.mgrid[:3, :4].T.reshape(-1, 2) ** 2)
    ),
}
