"""Real datasets open whole, and are refused when cut short."""

import shutil
import warnings

import numpy as np
import pytest
from vtkmodules import vtkIOGeometry, vtkIOHDF, vtkIOLegacy, vtkIOPLY, vtkIOXML
from vtkmodules.util.numpy_support import vtk_to_numpy

import tack.dataset as td
from tack import io
from tests.io.files import cause, pieces_of

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

VESSELS = "blood_vessels/T0000000500.pvtu"
GHOSTS = "ogs_mechanics_ghost/mesh_ts_1_t_1_000000.pvtu"
BLOW = "blow_multiblock/ex-blow_5.vtm"

BY_VTK = [
    *("ironProt.vtk", "vase.vti", "cth.vtr", "office.binary.vtk", "multicomb_0.vts"),
    *("CylinderLinear.vtk", "CylinderQuadratic.vtk", "notch_disp.vtu", "polyhedron2pieces.vtu"),
    *("faultx2_8x8x6.vtk", "supportedElements.vtu", "elements.vtu", "mechanics_3D_sphere.vtu"),
    *("hexahedron_lz4.vtu", "brainImageSmooth.vtk", "political.vtp", "uniform-001371-5x5x5.vtp"),
    *("can-vtu.hdf", "42400-IDGH.stl", "shark.ply", "trumpet.obj"),
    *(VESSELS, GHOSTS, BLOW, "many_blocks/many_blocks.vtm"),
]
OTHERS = ["disk_out_ref.ex2", "hex_tetra_pyramics.msh", "fichera-mixed.mesh", "escher-p2.mesh"]

READERS = {
    ".vtk": vtkIOLegacy.vtkDataSetReader,
    ".hdf": vtkIOHDF.vtkHDFReader,
    ".stl": vtkIOGeometry.vtkSTLReader,
    ".obj": vtkIOGeometry.vtkOBJReader,
    ".ply": vtkIOPLY.vtkPLYReader,
    ".vti": vtkIOXML.vtkXMLImageDataReader,
    ".vtr": vtkIOXML.vtkXMLRectilinearGridReader,
    ".vts": vtkIOXML.vtkXMLStructuredGridReader,
    ".vtu": vtkIOXML.vtkXMLUnstructuredGridReader,
    ".vtp": vtkIOXML.vtkXMLPolyDataReader,
}


def by_vtk(path):
    reader = READERS[path.suffix]()
    reader.SetFileName(str(path))
    if path.suffix == ".vtk":
        reader.ReadAllScalarsOn()
        reader.ReadAllVectorsOn()
    reader.Update()
    mesh = reader.GetOutput()
    return mesh.GetPartition(0) if mesh.IsA("vtkPartitionedDataSet") else mesh


def files_of(path):
    """The files of its meshes, in the order in which a list names them."""
    if path.suffix in READERS:
        return [path]
    text, files = path.read_text(), path.parent.rglob("*.vt[up]")
    return sorted(files, key=lambda file: text.index(file.name))


def numeric(arrays):
    found = map(arrays.GetArray, range(arrays.GetNumberOfArrays()))
    return {each.GetName(): vtk_to_numpy(each) for each in found if each is not None}


def places_of_nodes(mesh, data):
    """Where each of VTK's points is among the values of an H1 field."""
    if data.geometry.space.size == data.num_points:
        assert data.num_points == mesh.GetNumberOfPoints()
        some = np.linspace(0, data.num_points - 1, 50).astype(int)
        expected = [mesh.GetPoint(index) for index in some]
        np.testing.assert_allclose(data.positions()[some], expected, rtol=1e-6)
        return slice(None)
    places = {tuple(node): index for index, node in enumerate(data.geometry.numpy().tolist())}
    return [places[tuple(node)] for node in vtk_to_numpy(mesh.GetPoints().GetData()).tolist()]


@pytest.mark.parametrize("name", BY_VTK)
def test_every_node_cell_and_array_is_there(sample, name):
    meshes = map(by_vtk, files_of(sample(name)))
    for data, mesh in zip(pieces_of(io.read(sample(name))), meshes, strict=True):
        cells = mesh.GetNumberOfCells()
        if name == "brainImageSmooth.vtk":  # A strip of n points has n - 2 triangles.
            cells = mesh.GetStrips().GetNumberOfConnectivityIds() - 2 * cells
        assert data.num_cells == cells

        places = places_of_nodes(mesh, data)
        on_points, on_cells = numeric(mesh.GetPointData()), numeric(mesh.GetCellData())
        on_cells.pop("vtkGhostType", None)
        assert len(data.fields) == len(on_points) + len(on_cells)
        for array, values in on_points.items():
            assert isinstance(data.fields[array].space, td.H1)
            np.testing.assert_array_equal(data.fields[array].numpy()[places], values, strict=True)
        for array, values in on_cells.items():
            field = data.fields[f"{array}_cells" if array in on_points else array]
            assert isinstance(field.space, td.Constant)
            np.testing.assert_array_equal(field.numpy(), values, strict=True)
        for array, values in numeric(mesh.GetFieldData()).items():
            np.testing.assert_array_equal(np.ravel(data.metadata[array]), values.ravel())


def test_blocks_whose_indices_repeat_are_all_read(sample):
    data = io.read(sample(BLOW))
    assert (len(data), data.num_cells) == (16, 1057)
    assert sum(piece.num_points for piece in data) == 945


def test_the_exodus_sample_has_what_netcdf_finds(sample):
    netcdf = pytest.importorskip("netCDF4")
    data = io.read(sample("disk_out_ref.ex2"))
    with netcdf.Dataset(sample("disk_out_ref.ex2")) as file:
        file.set_auto_mask(False)
        nodes = data.fields["GlobalNodeId"].numpy() - 1
        np.testing.assert_array_equal(np.sort(nodes), np.arange(8499))
        np.testing.assert_array_equal(data.positions(), file["coord"][:].T[nodes])
        corners = np.sort(nodes[data.topology.connectivity.numpy()].reshape(-1, 8))
        np.testing.assert_array_equal(corners, np.sort(file["connect1"][:]) - 1)
        names = ["Temp", "V", "Pres", "AsH3", "GaMe3", "CH4", "H2"]
        values = np.column_stack([data.fields[name].numpy() for name in names])
        np.testing.assert_array_equal(values, file["vals_nod_var"][0].T[nodes])

        faces = nodes[data.topology.face_points.numpy()] + 1
        sides = np.array([*map(list, ["0154", "1265", "2376", "0473", "0321", "4567"])], int)
        for index, id in enumerate(file["ss_prop1"][:], 1):
            elements, which = (file[f"{each}_ss{index}"][:] - 1 for each in ("elem", "side"))
            expected = file["connect1"][:][elements[:, None], sides[which]]
            found = faces[data.sets[f"side_set_{id}"].numpy()]
            assert set(map(frozenset, found)) == set(map(frozenset, expected))
        for index, id in enumerate(file["ns_prop1"][:], 1):
            found = nodes[data.sets[f"node_set_{id}"].ids.numpy()]
            np.testing.assert_array_equal(np.sort(found), np.sort(file[f"node_ns{index}"][:]) - 1)
    assert len(data.sets) == 10


def test_the_gmsh_sample(sample):
    data = io.read(sample("hex_tetra_pyramics.msh"))
    codes, counts = np.unique(data.topology.types.numpy(), return_counts=True)
    assert dict(zip(codes, counts, strict=True)) == {3: 172, 9: 432, 10: 1532, 12: 136, 14: 220}
    assert data.num_points == 746
    assert set(data.fields) == {"gmsh:dim_tags", "gmsh:physical", "gmsh:geometrical"}


@pytest.mark.parametrize(
    ("name", "cells", "order"), [("fichera-mixed.mesh", 14, 1), ("escher-p2.mesh", 42, 2)]
)
def test_the_mfem_samples(sample, name, cells, order):
    data = io.read(sample(name))
    assert (data.num_points, data.num_cells, data.geometry.space.order) == (26, cells, order)
    assert data.fields["attribute"].numpy().tolist() == [1] * cells


@pytest.mark.parametrize(
    ("name", "measure", "tolerance"),
    [
        ("faultx2_8x8x6.vtk", 3.84e8, 1e-5),
        ("mechanics_3D_sphere.vtu", 3.6610, 5e-5),
        (GHOSTS, 1, 1e-6),
        ("fichera-mixed.mesh", 7, 1e-6),
    ],
)
def test_volumes_and_areas(sample, name, measure, tolerance):
    assert td.integrate(io.read(sample(name))) == pytest.approx(measure, rel=tolerance)


@pytest.mark.parametrize("name", ["faultx2_8x8x6.vtk", "mechanics_3D_sphere.vtu"])
def test_cells_that_are_inside_out_get_one_warning(sample, name):
    with warnings.catch_warnings(record=True, action="always") as caught:
        io.read(sample(name))
    assert ["inside out" in str(warning.message) for warning in caught] == [True]


@pytest.mark.parametrize("name", BY_VTK + OTHERS)
def test_cut_short(tmp_path, sample, name, capfd):
    path = tmp_path / name
    if "/" in name:
        shutil.copytree(sample(name).parent, path.parent, copy_function=shutil.copyfile)
        victims = [path, files_of(path)[0]]
    else:
        victims = [shutil.copyfile(sample(name), path)]
    for victim in victims:
        whole = victim.read_bytes()
        for fraction in (0.002, 0.03, 0.3, 0.6, 0.9, 0.99):
            victim.write_bytes(whole[: int(len(whole) * fraction)])
            assert "cut short" in (found := cause(path)) or "does not start" in found, fraction
        victim.write_bytes(whole)
    assert capfd.readouterr() == ("", "")
