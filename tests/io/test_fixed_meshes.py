"""A mesh that stays is read once, and one that moves or changes is never taken for the old one."""

import shutil
import warnings

import h5py
import numpy as np
import pytest
from vtkmodules import vtkIOXML
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkIOHDF import vtkHDFReader

import tack.dataset as td
from tack import io
from tack.interop.vtk import dataset_to_vtk
from tack.io.formats import xml
from tests.io import solvers
from tests.io.files import edit, pieces_of
from tests.io.solvers import CELLS, POINTS, TIMES
from tests.io.steps import assert_as_read, listed, opened_as_read

MESHES = [(POINTS, CELLS), (POINTS, CELLS), (POINTS * 2, CELLS), (POINTS * 2, CELLS[::-1])]
"""It stays, then moves, and then changes, with all its sizes as they were."""


def bricks(points, cells, step):
    data = td.DataSet(td.UnstructuredTopology([12, 12], [0, 8, 16], cells.ravel()), points)
    data.fields["heat"], data.fields["load"] = solvers.heat(step), solvers.load(step)
    data.metadata["note"] = f"step {step}"
    return data


def assert_meshes(steps, meshes=MESHES):
    for step, (points, cells) in zip(steps, meshes, strict=True):
        assert np.array_equal(step.positions(), points)
        assert np.array_equal(step.topology.connectivity.numpy(), cells.ravel())


WRITERS = {
    "a.e": (solvers.exodus, "blocks"),
    "hdf.e": (lambda path: solvers.exodus(path, "NETCDF4", [("a", [0]), ("b", [1])]), "blocks"),
    "a.cgns": (lambda path: solvers.cgns(path, ["a", "b"]), "coordinates"),
    "a.case": (solvers.ensight, "EnSight parts"),
    "a.foam": (solvers.openfoam, "polyMesh"),
    "a.vtkhdf": (lambda path: solvers.vtkhdf(path, 2), "HDF cells"),
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_fixed_mesh_is_read_and_converted_once(tmp_path, name, work):
    write, topic = WRITERS[name]
    series = io.open(path := write(tmp_path / name))
    series[0]
    first = work.copy()
    steps = assert_as_read(series, [(path, k) for k in range(3)])
    assert series.times == TIMES and first[topic] and first["cells"]
    assert {*(work - first)} == set()
    for field in pieces_of(steps[0])[0].fields.values():
        field.values[:] = 0
    assert_as_read(series[::-1], [(path, k) for k in (2, 1, 0)])
    assert [*pieces_of(series.narrowed(["none"])[1])[0].fields] == []
    assert_as_read(series[1:2], [(path, 1)])


@pytest.mark.parametrize(
    "settings",
    [
        "",
        "SetDataModeToAscii",
        "SetDataModeToBinary SetCompressorTypeToNone",
        "SetDataModeToBinary SetCompressorTypeToLZMA SetHeaderTypeToUInt64",
        "EncodeAppendedDataOff SetCompressorTypeToLZ4",
        "EncodeAppendedDataOff SetCompressorTypeToNone SetByteOrderToBigEndian",
    ],
)
def test_xml_meshes_are_decoded_only_when_their_bytes_change(tmp_path, settings, work, monkeypatch):
    paths = [tmp_path / f"{k}.vtu" for k in range(4)]
    for k, path in enumerate(paths):
        data = bricks(*MESHES[k], k)
        data.metadata.clear()
        writer = vtkIOXML.vtkXMLUnstructuredGridWriter(file_name=str(path))
        writer.SetInputData(dataset_to_vtk(data))
        for method in (*settings.split(), "Write"):
            getattr(writer, method)()
    with monkeypatch.context() as patch:
        patch.delattr(xml, "_read")
        assert_meshes(list(io.open(paths)))
    assert [work[x] for x in ("XML points", "XML cells", "cells", "nodes")] == [2, 2, 2, 3]
    opened_as_read(listed(tmp_path / "a.pvd", paths))


@pytest.mark.parametrize("suffix", [".vtk", ".vtm", ".pvtu", ".vtkhdf", ".vts", ".vtp"])
def test_a_file_for_each_step(tmp_path, suffix):
    paths = [tmp_path / f"{k}{suffix}" for k in range(4)]
    for k, (points, cells) in enumerate(MESHES):
        data = bricks(points, cells, k)
        if suffix == ".vts":
            data = td.DataSet(td.StructuredTopology((3, 2, 2) if k < 3 else (12, 1, 1)), points)
        elif suffix == ".vtp":
            data = td.DataSet(
                td.UnstructuredTopology([9, 9], [0, 4, 8], cells[:, :4].ravel()), points
            )
        io.write(paths[k], data)
    steps = assert_as_read(io.open(paths), [(path, 0) for path in paths])
    assert [x.topology is steps[0].topology for x in steps] == [True, True, True, False]


def test_a_large_array_is_decompressed_by_several_threads(tmp_path):
    data, values = td.uniform_grid((70, 70, 70)), np.random.default_rng(0).random((2, 70**3))
    data = td.DataSet(td.StructuredTopology((70, 70, 70)), data.positions())
    for k in range(2):
        io.write(tmp_path / f"{k}.vts", data.with_members({"u": values[k]}))
    np.testing.assert_array_equal([s.fields["u"] for s in io.open(tmp_path / "*.vts")], values)


def test_cells_that_turn_inside_out_and_back(tmp_path):
    paths = [tmp_path / f"{k}.vtu" for k in range(4)]
    for k, sign in enumerate([1, -1, -1, 1]):
        io.write(paths[k], bricks(POINTS * sign, CELLS, k))
    series = io.open(paths)
    for k in range(4):
        with warnings.catch_warnings(record=True, action="always") as caught:
            step = series.reading_on(k, 1)
        assert len(caught) == (k in (1, 2))
        assert np.array_equal(step.topology.connectivity.numpy(), CELLS.ravel()) != (k in (1, 2))
        assert np.array_equal(step.fields["heat"].numpy(), solvers.heat(k))


def test_vtkhdf_steps_follow_their_offsets(tmp_path, work):
    with h5py.File(path := solvers.vtkhdf(tmp_path / "a.vtkhdf"), "a") as file:
        root = file["VTKHDF"]
        for name, values in {
            "Points": np.vstack([POINTS, POINTS * 2]),
            "Connectivity": np.append(CELLS, CELLS[::-1]),
            **{x: np.tile(root[x], 2) for x in root if x[0] in "NOT"},
            "Steps/PointOffsets": [0, 12, 12],
            "Steps/PartOffsets": [0, 0, 1],
            "Steps/CellOffsets": [0, 0, 2],
            "Steps/ConnectivityIdOffsets": [0, 0, 16],
        }.items():
            del root[name]
            root[name] = values
    assert_meshes(steps := opened_as_read(path), MESHES[1:])
    assert (work["HDF points"], work["HDF cells"]) == (2, 2)
    reader = vtkHDFReader(file_name=str(path))
    for time, step in zip(TIMES, steps, strict=True):
        reader.UpdateTimeStep(time)
        flow = reader.GetOutputDataObject(0).GetPointData().GetArray("flow")
        assert np.array_equal(step.fields["flow"].numpy(), vtk_to_numpy(flow))


def test_xdmf_steps_follow_their_items(tmp_path, work):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.update(p0=POINTS, p1=POINTS * 2, c0=CELLS, c1=CELLS[::-1])
    grids = "".join(
        f"""<Grid><Time Value="{k}"/>
        <Topology Type="Hexahedron"><DataItem Format="HDF">a.h5:/c{k // 3}</DataItem></Topology>
        <Geometry><DataItem Format="HDF">a.h5:/p{k // 2}</DataItem></Geometry>
        <Attribute Name="u" Center="Cell"><DataItem>{k} 1</DataItem></Attribute></Grid>"""
        for k in range(4)
    )
    (path := tmp_path / "a.xdmf").write_text(
        f'<Xdmf><Domain><Grid GridType="Collection" CollectionType="Temporal">{grids}</Grid>'
        "</Domain></Xdmf>"
    )
    assert_meshes(opened_as_read(path))
    assert [work[x] for x in ("document", "timeline", "geometry", "topology")] == [1, 1, 2, 2]


def test_an_openfoam_mesh_moves_and_changes(tmp_path, work):
    path = solvers.openfoam(tmp_path / "case/a.foam")
    other = solvers.openfoam(tmp_path / "other/a.foam", shift=5).parent / "constant/polyMesh"
    (tmp_path / "case/0.5/polyMesh").mkdir()
    shutil.copy(other / "points", tmp_path / "case/0.5/polyMesh")
    # The cells trade their numbers.
    owners = "\n".join("1" + "10" + "1111" + "0000")
    edit(other / "owner", "\n".join("0" + "01" + "0000" + "1111").encode(), owners.encode())
    edit(other / "neighbour", b"(\n1\n)", b"(\n0\n)")
    shutil.copytree(other, tmp_path / "case/2/polyMesh")
    steps = opened_as_read(path)
    assert [step.bounds[0, 1] for step in steps] == [0, 5, 5]
    firsts = [sorted(step.topology.connectivity.numpy()[:8]) for step in steps]
    assert firsts == [sorted(CELLS[k]) for k in (0, 0, 1)]
    assert (work["case"], work["polyMesh"], work["faces"]) == (1, 2, 2)
    series = io.open(path)
    shutil.rmtree(tmp_path / "case/0.25")
    with pytest.raises(io.ReadError, match=r"no folder for the time 0.25"):
        series[0]


def test_a_cgns_grid_moves(tmp_path):
    with h5py.File(path := solvers.cgns(tmp_path / "a.cgns"), "a") as file:
        zone = file["Base/bricks"]
        zone.copy("GridCoordinates", "Moved")
        for axis in "XYZ":
            zone[f"Moved/Coordinate{axis}/ data"][:] *= 2
        zone.copy("Steps/FlowSolutionPointers", "Steps/GridCoordinatesPointers")
        names = b"".join(x.ljust(32) for x in (b"GridCoordinates", b"Moved", b"GridCoordinates"))
        zone["Steps/GridCoordinatesPointers/ data"][:] = np.frombuffer(names, "i1").reshape(3, 32)
    assert_meshes(opened_as_read(path), [MESHES[k] for k in (0, 2, 0)])


@pytest.mark.parametrize("only_moves", [False, True])
def test_an_ensight_geometry_moves_and_changes(tmp_path, only_moves):
    path = solvers.ensight(tmp_path / "a.case", "<")
    meshes = [MESHES[0], MESHES[2], (POINTS * 3, CELLS)] if only_moves else MESHES[1:]
    first = (tmp_path / "bricks.geo").read_bytes()
    for k, (points, cells) in enumerate(meshes):
        content = first.replace(POINTS.T.astype("<f4").tobytes(), points.T.astype("<f4").tobytes())
        content = content[:-64] + (cells + 1).astype("<i4").tobytes()
        (tmp_path / f"geo.{k:02}").write_bytes(content[: -148 if only_moves and k else None])
    edit(path, b"bricks.geo", b"1 geo.**" + b" change_coords_only" * only_moves)
    assert_meshes(list(io.open(path)), meshes)


def test_a_restart_on_a_moved_mesh(tmp_path):
    paths = solvers.exodus(tmp_path / "a.e"), solvers.exodus(tmp_path / "b.e", points=POINTS * 2)
    assert_meshes(io.open(paths, times=range(6)), [MESHES[0]] * 3 + [MESHES[2]] * 3)
