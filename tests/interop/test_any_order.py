"""VTK's cells of any order, against VTK's own shape functions."""

import re

import numpy as np
import pytest
from vtkmodules.vtkCommonCore import reference
from vtkmodules.vtkCommonDataModel import vtkGenericCell
from vtkmodules.vtkIOXML import vtkXMLUnstructuredGridReader, vtkXMLUnstructuredGridWriter

import tack
import tack.dataset as td
from tack import io
from tack.interop.meshio import dataset_to_meshio
from tack.interop.vtk import dataset_to_vtk, vtk_to_dataset
from tack.interop.vtk.arrays import vtk_of
from tests.dataset import meshes
from tests.interop.grids import arrays_of, types_of, unstructured

pytestmark = [pytest.mark.filterwarnings("error::UserWarning"), pytest.mark.backends("cpu")]

PLACE = (0.11, 0.23, 0.37)
SIZES = {
    68: [4, 9],
    69: [7, 10, 28],
    70: [16, 49],
    71: [15, 20, 84],
    72: [64, 216],
    73: [21, 40, 126],
}
LAGRANGE = [(code, size, None) for code, sizes in SIZES.items() for size in sizes]
UNEVEN = [(70, 15, (2, 4, 0)), (72, 24, (3, 1, 2)), (73, 24, (2, 2, 3))]
OTHERS = [(34, 7, None), (25, 20, None), (26, 15, None), (30, 6, None), (12, 8, None)]
BEZIER = [(c + 7, n, d) for c, n, d in LAGRANGE + UNEVEN if n not in (7, 15, 21) or d]


def degrees_of(code, size):
    """Those of a cell that has the same along each axis."""
    if code in (73, 80):
        return ({21: 2, 40: 3, 126: 5}[size],) * 3
    return (round(size ** (1 / {70: 2, 77: 2}.get(code, 3))) - 1,) * 3


def side_by_side(kinds, **on_points):
    """Cells with nodes where VTK says that they are, a little bent, and with random values."""
    rng, counts = np.random.default_rng(0), [size for _, size, _ in kinds]
    rows = np.split(np.arange(sum(counts)), np.cumsum(counts)[:-1])
    cells = [(code, row) for (code, _, _), row in zip(kinds, rows, strict=True)]
    degrees = np.array([given or degrees_of(code, size) for code, size, given in kinds], float)

    def grid_at(points):
        grid = unstructured(points, cells, {"u": rng.uniform(-1, 1, len(points)), **on_points})
        grid.GetPoints().SetData(vtk_of(points))
        grid.GetCellData().SetHigherOrderDegrees(vtk_of(degrees, "d"))
        return grid

    blank, points = grid_at(np.zeros((sum(counts), 3))), []
    for c in range(len(kinds)):
        points.append(
            np.reshape(blank.GetCell(c).GetParametricCoords(), (-1, 3)) + np.array([2 * c, 0, 0])
        )
    return grid_at(np.concatenate(points) + rng.uniform(-1e-3, 1e-3, (sum(counts), 3)))


def by_vtk(grid):
    """Each cell's position and `u` at one parametric point."""
    u, rows, cell = arrays_of(grid.GetPointData())["u"], [], vtkGenericCell()
    for c in range(grid.GetNumberOfCells()):
        grid.GetCell(c, cell)
        ids = [cell.GetPointId(j) for j in range(cell.GetNumberOfPoints())]
        position, weights = [0.0] * 3, [0.0] * len(ids)
        cell.EvaluateLocation(reference(0), PLACE, position, weights)
        rows.append([*position, weights @ u[ids]])
    return np.array(rows)


@tack.kernel(lanes=1)
def evaluate(cells, u, pc, out):
    for c in cells:
        out[c] = [*cells.position(c, pc), u.value(c, pc)]


def by_tack(data):
    out = tack.zeros(data.num_cells, tack.vec(4, tack.f64))
    td.for_each(evaluate, data, "cells", data.fields["u"], PLACE, out)
    return out.numpy()


def read_by_vtk(path):
    reader = vtkXMLUnstructuredGridReader(file_name=str(path))
    reader.Update()
    return reader.GetOutput()


@pytest.mark.parametrize("kinds", [LAGRANGE + UNEVEN + OTHERS, BEZIER], ids=["Lagrange", "Bézier"])
def test_values_are_vtk_s_and_are_written_as_lagrange_cells(kinds, tmp_path):
    grid = side_by_side(kinds)
    data, expected = vtk_to_dataset(grid), by_vtk(grid)
    assert (data.geometry.space.order, list(data.fields)) == (8, ["u"])
    np.testing.assert_allclose(by_tack(data), expected, atol=1e-9)
    io.write(tmp_path / "a.vtu", data)
    back = read_by_vtk(tmp_path / "a.vtu")
    assert set(types_of(back)) == set(SIZES)
    np.testing.assert_allclose(by_vtk(back), expected, atol=1e-9)


@pytest.mark.parametrize("suffix", ["vtu", "vtk", "vtkhdf"])
def test_a_cubic_file_keeps_every_bit(suffix, tmp_path):
    grid = side_by_side([(71, 20, None), (72, 64, None), (73, 40, None)], n=np.arange(124))
    io.write(path := tmp_path / f"a.{suffix}", vtk_to_dataset(grid))
    back, given = dataset_to_vtk(io.read(path)), arrays_of(grid.GetPointData())
    found = arrays_of(back.GetPointData())
    assert sorted(found["n"]) == list(range(124))
    assert np.array_equal(found["u"], given["u"][found["n"]])
    np.testing.assert_allclose(by_vtk(back), by_vtk(grid), atol=1e-13)


def test_a_rational_arc_is_a_circle_whichever_fields_are_read(tmp_path):
    on_points = {"w": np.array([1, 1, 0.5**0.5]), "u": np.array([0.0, 1, 1])}
    grid = unstructured(np.zeros((3, 3)), [(75, range(3))], on_points)
    grid.GetPoints().SetData(vtk_of(np.array([(1.0, 0, 0), (0, 1, 0), (1, 1, 0)])))
    grid.GetPointData().SetRationalWeights(grid.GetPointData().GetArray("w"))
    saved_by_vtk(tmp_path / "a.vtu", grid)
    with pytest.warns(UserWarning, match="rational .* at order 7"):
        data = io.read(tmp_path / "a.vtu", fields="u")
    assert td.integrate(data) == pytest.approx(np.pi / 2, 1e-6)
    np.testing.assert_allclose(by_tack(data), by_vtk(grid), atol=1e-5)


def saved_by_vtk(path, grid):
    writer = vtkXMLUnstructuredGridWriter(file_name=str(path))
    writer.SetInputData(grid)
    writer.SetDataModeToAscii()
    writer.Write()
    return path


def test_a_series_has_the_degrees_whichever_fields_are_read(tmp_path):
    grid = side_by_side([(72, 36, (2, 2, 3))])
    series = io.open([saved_by_vtk(tmp_path / "a.vtu", grid)], fields="u")
    np.testing.assert_allclose(by_tack(series[0]), by_vtk(grid), atol=1e-9)


def test_old_files_have_two_edges_of_a_hexahedron_the_other_way_round(tmp_path):
    path = saved_by_vtk(tmp_path / "a.vtu", grid := side_by_side([(72, 64, None)]))
    path.write_text(re.sub(r'version="2\.\d"', 'version="1.0"', path.read_text()))
    expected = by_vtk(read_by_vtk(path))
    assert not np.allclose(expected, by_vtk(grid))
    np.testing.assert_allclose(by_tack(io.open([path])[0]), expected, atol=1e-9)


def test_a_size_that_no_order_has_is_refused():
    with pytest.raises(ValueError, match="cell 0 is a Lagrange triangle with 8 nodes"):
        vtk_to_dataset(unstructured(np.zeros((8, 3)), [(69, range(8))], {}))


@pytest.mark.parametrize("order", [3, 6])
def test_pyramids_are_shown_as_hexahedra_and_come_back(order, tmp_path):
    data = meshes.solids(2, (meshes.PYRAMID, meshes.HEXAHEDRON), jitter=0.2, dtype="f8")
    space = td.H1(data, order)
    data.fields["u"] = td.Field(space, np.random.default_rng(0).random(space.size))
    data.sets["skin"] = td.Set(
        data, "faces", np.flatnonzero(data.topology.face_cells.numpy()[:, 1] < 0)
    )
    io.write(path := tmp_path / "a.vtu", data)
    np.testing.assert_allclose(by_vtk(read_by_vtk(path)), by_tack(data), atol=1e-10)
    back = io.read(path)
    assert (back.topology.shapes, list(back.fields)) == (data.topology.shapes, ["u"])
    np.testing.assert_allclose(by_tack(back), by_tack(data), atol=1e-10)
    assert td.integrate(back, where="skin") == pytest.approx(6)
    pieces = [
        td.threshold(data, td.Field(td.Constant(data), data.topology.types), t, t) for t in (12, 14)
    ]
    io.write(path := tmp_path / "a.pvtu", td.PartitionedDataSet(pieces))
    assert [piece.topology.shape.code for piece in io.read(path)] == [12, 14]


def test_serendipity_cells_are_written_as_they_came(sample, tmp_path):
    with pytest.warns(UserWarning, match="rewound"):
        data = io.read(sample("notch_disp.vtu"))
    for each in (data, td.merge_pieces(td.split(data, 3))):
        io.write(tmp_path / "a.vtu", each)
        back = read_by_vtk(tmp_path / "a.vtu")
        assert (set(types_of(back)), back.GetNumberOfPoints()) == ({25, 26}, 12717)
    assert {block.type for block in dataset_to_meshio(data).cells} == {"hexahedron20", "wedge15"}
    space = data.geometry.space
    data.fields["u"] = td.Field(space, np.random.default_rng(0).random(space.size))
    assert set(types_of(dataset_to_vtk(data))) == {29, 32}
