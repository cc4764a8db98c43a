"""The steps that Tack decodes by itself are what VTK's readers give, ahead and on one mesh."""

import numpy as np
import pytest
from vtkmodules import vtkIOLegacy, vtkIOXML
from vtkmodules.util.numpy_support import numpy_to_vtk
from vtkmodules.vtkFiltersSources import vtkSphereSource
from vtkmodules.vtkImagingCore import vtkRTAnalyticSource

import tack.dataset as td
from tack import io
from tack.interop.vtk import dataset_to_vtk
from tack.io.formats.ensight import gold
from tack.io.formats.xml import arrays
from tack.io.vtk_meshes import UnusualError
from tests.io import solvers
from tests.io.files import edit, pieces_of
from tests.io.steps import assert_as_read, contents, opened_as_read

BRICKS = td.UnstructuredTopology([12, 12], [0, 8, 16], solvers.CELLS.ravel())
MESHES = {
    "Unstructured": lambda: td.DataSet(BRICKS, solvers.POINTS),
    "Structured": lambda: td.DataSet(td.StructuredTopology((3, 2, 2)), solvers.POINTS),
    "Rectilinear": lambda: td.rectilinear_grid([0.0, 1, 3], [0.0, 1], [0.0, 2]),
    "Image": lambda: td.uniform_grid((3, 2, 2), origin=(1, 2, 3), spacing=0.1),
}


def sphere():
    return vtkSphereSource(theta_resolution=4, phi_resolution=4)


def with_arrays(mesh, step):
    rng = np.random.default_rng(step)
    for holder, count in (
        (mesh.GetPointData(), mesh.GetNumberOfPoints()),
        (mesh.GetCellData(), mesh.GetNumberOfCells()),
    ):
        for role, name, type, width in (
            ("SetScalars", "colour", "u1", 3),
            ("SetNormals", "up", "f4", 3),
            ("SetTensors", "stress", "f8", 6),
            ("AddArray", "two wörds", "i2", 2),
            ("AddArray", "large", "u8", 1),
        ):
            array = numpy_to_vtk((200 * rng.random((count, width))).astype(type), deep=True)
            array.SetName(name)
            for k in range(width * (width == 2)):
                array.SetComponentName(k, f"part {k}")
            getattr(holder, role)(array)
    return mesh


@pytest.mark.parametrize(
    ("version", "is_binary"), [(42, False), (42, True), (51, False), (51, True)]
)
@pytest.mark.parametrize("kind", [*MESHES, "Poly"])
def test_legacy_files(tmp_path, kind, version, is_binary, work, not_ahead):
    paths = [tmp_path / f"{k}.vtk" for k in range(3)]
    for k, path in enumerate(paths):
        if kind == "Poly":
            mesh = sphere()()
        else:
            data = MESHES[kind]()
            data.metadata.update(note="a b" * (1 + 40 * k), cycle=k)
            mesh = dataset_to_vtk(data)
        writer = vtkIOLegacy.vtkDataSetWriter(file_name=str(path), file_type=1 + is_binary)
        writer.SetFileVersion(version)
        writer.SetInputData(with_arrays(mesh, k))
        writer.Write()
    assert_as_read(io.open(paths), [(path, 0) for path in paths])
    assert not_ahead == [0]
    assert work["legacy cells"] == work["nodes"] == (kind in ("Unstructured", "Poly"))


def test_a_legacy_number_that_only_starts_as_the_one_before(tmp_path):
    for k, last in enumerate(["1", "15", "15", "1"]):
        (tmp_path / f"{k}.vtk").write_text(
            "# vtk DataFile Version 3.0\nx\nASCII\nDATASET POLYDATA\n"
            f"POINTS 2 float\n0 0 0 0 0 {last}\nLINES 1 3\n2 0 1\n"
        )
    assert [step.bounds[1, 2] for step in io.open(tmp_path / "*.vtk")] == [1, 15, 15, 1]


@pytest.mark.parametrize("kind", ["PolyData", "ImageData"])
def test_xml_files_of_several_pieces_in_lz4(tmp_path, kind, work, not_ahead):
    paths = [tmp_path / f"{k}.vt{kind[0].lower()}" for k in range(3)]
    for k, path in enumerate(paths):
        source = sphere() if kind == "PolyData" else vtkRTAnalyticSource(maximum=k + 1)
        writer = getattr(vtkIOXML, f"vtkXML{kind}Writer")(file_name=str(path), number_of_pieces=3)
        writer.SetInputConnection(source.GetOutputPort())
        writer.SetCompressorTypeToLZ4()
        writer.Write()
        assert path.read_bytes().count(b"<Piece") == 3
    assert_as_read(io.open(paths), [(path, 0) for path in paths])
    assert (not_ahead, work["XML cells"]) == ([0], kind == "PolyData")


@pytest.mark.filterwarnings("ignore:.*inside out")
@pytest.mark.parametrize("kind", ["Unstructured", "Structured", "Rectilinear", "Poly"])
def test_xml_pieces_are_joined_as_vtk_joins_them(tmp_path, kind, not_ahead):
    texts = []
    for k in range(2):
        if kind == "Poly":
            mesh = sphere()()
            mesh.SetVerts(vertices := type(mesh.GetPolys())())
            vertices.InsertNextCell(1, [k])
        else:
            mesh = dataset_to_vtk(MESHES[kind]())
        if kind in ("Structured", "Rectilinear"):
            mesh.SetExtent(2 * k, 2 * k + 2, 0, 1, 0, 1)
        if kind == "Rectilinear":
            mesh.SetXCoordinates(numpy_to_vtk(np.array([0.0, 1, 3]) + 3 * k, deep=True))
        writer = vtkIOXML.vtkXMLDataSetWriter(data_mode=0, file_name=str(tmp_path / "piece"))
        writer.SetInputData(with_arrays(mesh, k))
        writer.Write()
        texts.append(
            (tmp_path / "piece").read_text().replace('WholeExtent="0 2', 'WholeExtent="0 4')
        )
    path = tmp_path / f"a.vt{kind[0].lower()}"
    path.write_text(
        texts[0].partition("</Piece>")[0] + "</Piece><Piece" + texts[1].partition("<Piece")[2]
    )
    assert_as_read(io.open([path] * 2), [(path, 0)] * 2)
    assert not_ahead == [0]


def test_lz4_blocks_are_freed(tmp_path, monkeypatch):
    counts, numbers_of = [], arrays.numbers_of
    monkeypatch.setattr(
        arrays, "numbers_of", lambda x: (counts.append(x.GetReferenceCount()), numbers_of(x))[1]
    )
    writer = vtkIOXML.vtkXMLImageDataWriter(file_name=str(tmp_path / "a.vti"))
    writer.SetInputData(vtkRTAnalyticSource()())
    writer.SetCompressorTypeToLZ4()
    writer.Write()
    io.open(tmp_path / "a.vti")[0]
    assert counts == [1, 1]


def test_a_damaged_lz4_block_is_named_with_its_step(tmp_path, capfd):
    for k in range(2):
        writer = vtkIOXML.vtkXMLImageDataWriter(file_name=str(tmp_path / f"{k}.vti"))
        writer.SetInputData(vtkRTAnalyticSource()())
        writer.SetCompressorTypeToLZ4()
        writer.EncodeAppendedDataOff()
        writer.Write()
    start = (content := (tmp_path / "1.vti").read_bytes()).index(b"_", content.index(b"<Appended"))
    (tmp_path / "1.vti").write_bytes(content[: start + 21] + bytes(999) + content[start + 1020 :])
    with pytest.raises(io.ReadError, match="step 1"):
        list(io.open(tmp_path / "*.vti"))
    assert capfd.readouterr().err == ""


def lines(*values):
    return "".join(f"{x:12.5e}\n" if isinstance(x, float) else f"{x:10}\n" for x in values)


def row(*numbers):
    return "".join(f"{x:10}" for x in numbers) + "\n"


def ensight_of_all_kinds(folder, ids="given"):
    def floats(count, first=0):
        return lines(*map(float, range(first, first + count)))

    def listed(*numbers):
        return lines(*numbers) * (ids in ("given", "ignore"))

    geometry = f"a\nb\nnode id {ids}\nelement id {ids}\npart\n{lines(7)}mixed \ncoordinates\n"
    geometry += lines(12) + listed(*range(30, 42)) + lines(*solvers.POINTS.T.ravel().tolist())
    geometry += f"hexa8\n{lines(1)}{listed(5)}{row(*solvers.CELLS[0] + 1)}"
    geometry += f"nsided\n{lines(1)}{listed(6)}{lines(4)}{row(1, 2, 5, 4)}"
    faces = row(2, 5, 3) + row(2, 3, 8) + row(3, 5, 8) + row(5, 2, 8)
    geometry += f"nfaced\n{lines(1)}{listed(9)}{lines(4, 3, 3, 3, 3)}{faces}"
    for number, (kind, numbers) in enumerate(
        {
            "block iblanked": lines(0.0, 1.0, 0.0, 1.0, 0.0, 0.0, 1.0, 1.0, *[0.0] * 4, 1, 1, 0, 1),
            "block rectilinear": floats(5),
            "block uniform": floats(6, 1),
        }.items(),
        1,
    ):
        geometry += f"part\n{lines(number)}{kind}\n{kind}\n{row(2, 2, 1)}{numbers}"
    (folder / "geo").write_text(geometry)
    for k in range(2):
        (folder / f"c{k}").write_text(
            f"c\npart\n{lines(7)}hexa8\n{floats(1, k)}nsided\n{floats(1, 5)}nfaced\n{floats(1, 9)}"
            f"part\n{lines(2)}block\n{floats(1, 4)}"
        )
        (folder / f"v{k}").write_text(
            f"v\npart\n{lines(7)}coordinates undef\n{floats(1, 5)}{floats(36, k)}"
            f"part\n{lines(1)}block partial\n{lines(1, 2)}{floats(3)}"
            f"part\n{lines(3)}block\n{floats(12)}"
        )
    (path := folder / "a.case").write_text(
        "FORMAT\ntype: ensight gold\nGEOMETRY\nmodel: geo\nVARIABLE\n"
        "constant per case: 1 k 1.5 2.5\n"
        "scalar per element: 1 c c*\nvector per node: 1 v v*\nTIME\ntime set: 1\n"
        "number of steps: 2\nfilename numbers: 0 1\ntime values: 0.1 0.2\n"
    )
    return path


def by_vtk(monkeypatch, path, step):
    def refuse(*arguments):
        raise UnusualError

    with monkeypatch.context() as patch:
        patch.setattr(gold, "load", refuse)
        return io.read(path, step=step)


@pytest.mark.parametrize("form", ["given", "ignore", "assign", "off", "<", ">"])
def test_ensight_cases(tmp_path, form, monkeypatch, not_ahead):
    if form in "<>":
        path = solvers.ensight(tmp_path / "a.case", form, ["one ", "two"])
    else:
        path = ensight_of_all_kinds(tmp_path, form)
    for k, step in enumerate(opened_as_read(path)):
        np.testing.assert_equal(contents(step), contents(by_vtk(monkeypatch, path, k)))
    assert not_ahead == [0]


def test_ensight_values_go_to_their_own_elements(tmp_path):
    path = ensight_of_all_kinds(tmp_path)
    first = f"hexa8\n{lines(0.0)}".encode()
    edit(tmp_path / "c0", first, b"")
    edit(tmp_path / "c0", f"nfaced\n{lines(9.0)}".encode(), first)
    np.testing.assert_equal(pieces_of(io.read(path))[0].fields["c"].numpy(), [0, 5, np.nan])


@pytest.mark.filterwarnings("ignore:VTK keeps no metadata")
@pytest.mark.parametrize("kind", [*MESHES, "pieces", "blocks"])
def test_a_vtkhdf_file_for_each_step(tmp_path, kind, not_ahead):
    paths = [tmp_path / f"{k}.vtkhdf" for k in range(2)]
    for k, path in enumerate(paths):
        pieces = [
            MESHES.get(kind, MESHES["Unstructured"])() for _ in range(1 + (kind not in MESHES))
        ]
        for index, data in enumerate(pieces):
            data.fields.update(heat=solvers.heat(k), flow=solvers.flow(index), load=solvers.load(k))
            data.metadata.update(note="a b", sizes=[[k, 2], [3, 4]])
            data.name = "ab"[index * (kind == "blocks")]
        io.write(path, td.PartitionedDataSet(pieces) if kind not in MESHES else data)
    assert_as_read(io.open(paths), [(path, 0) for path in paths])
    assert not_ahead == [0]
