"""Files that list others: the pieces of a mesh, blocks, and series in time."""

import numpy as np
import pytest
from vtkmodules.vtkImagingCore import vtkRTAnalyticSource
from vtkmodules.vtkIOParallelXML import vtkXMLPImageDataWriter

import tack.dataset as td
from tack import io
from tests.io.files import XML, cause, each_on_ranks, edit, on_ranks

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def listing(path, kind, body):
    text = f'<VTKFile type="{kind}" version="1.0"><{kind}>{body}</{kind}></VTKFile>\n'
    path.write_text(text, encoding="utf-8")
    return path


def plate(path, first, name="heat"):
    path.parent.mkdir(exist_ok=True)
    path.write_text(XML.replace("1.5 2.5", f"{first} 2.5").replace("heat", name))


def firsts(data):
    return [piece.fields["heat"].values[0] for piece in data]


def wavelet_in_pieces(path, ghost_level=0):
    source, writer = vtkRTAnalyticSource(), vtkXMLPImageDataWriter()
    source.SetWholeExtent(-4, 4, -4, 4, -4, 4)
    writer.SetInputConnection(source.GetOutputPort())
    writer.SetFileName(str(path))
    writer.SetNumberOfPieces(4)
    writer.SetEndPiece(3)
    writer.SetGhostLevel(ghost_level)
    assert writer.Write()
    source.UpdateWholeExtent()
    return np.array(source.GetOutput().GetPointData().GetScalars()).reshape(9, 9, 9)


@pytest.mark.parametrize("ghost_level", [0, 1])
def test_the_pieces_of_a_grid_stay_grids_and_count_each_cell_once(tmp_path, ghost_level):
    expected = wavelet_in_pieces(tmp_path / "wave.pvti", ghost_level)
    data = io.read(tmp_path / "wave.pvti")
    assert (len(data), data.num_cells) == (4, 512)
    assert td.integrate(data) == pytest.approx(512)
    for piece in data:
        assert isinstance(piece.topology, td.StructuredTopology) and piece.name == "wave"
        x, y, z = piece.positions().astype(int).T + 4
        np.testing.assert_array_equal(piece.fields["RTData"].numpy(), expected[z, y, x])


def test_a_missing_piece_is_an_error_on_every_rank(tmp_path):
    wavelet_in_pieces(path := tmp_path / "wave.pvti")
    (tmp_path / "wave_2.vti").unlink()
    assert cause(path) == "in wave_2.vti: there is no such file"
    assert [*map(type, on_ranks(2, path))] == [io.ReadError] * 2
    edit(path, b'<Piece Extent="-4 4 -4 0 0 4" Source="wave_2.vti"/>', b"")
    assert "a <Piece> is missing" in cause(path)


def test_a_rank_opens_only_its_own_pieces(tmp_path):
    wavelet_in_pieces(path := tmp_path / "wave.pvti")
    shares = on_ranks(5, path)
    assert sorted(map(len, shares)) == [0, 1, 1, 1, 1]
    assert [share.num_cells for share in shares] == [512] * 5
    opened = [{name for name in share.opened if name.endswith(".vti")} for share in shares]
    assert opened == [{f"wave_{k}.vti"} for k in range(4)] + [set()]

    (tmp_path / "wave_3.vti").write_text("damaged")
    errors = on_ranks(2, path)
    assert ["in wave_3.vti: it does not start" in str(error) for error in errors] == [True] * 2


def test_with_a_communicator_one_mesh_is_a_piece_on_the_first_rank(tmp_path):
    plate(tmp_path / "a.vti", 7)
    assert [*map(firsts, on_ranks(2, tmp_path / "a.vti"))] == [[7], []]


def test_a_series_in_time(tmp_path):
    steps = ""
    for time, parts in ((2.5, 2), (0.5, 1)):
        for part in range(parts):
            plate(tmp_path / "résultats 1" / f"{time}_{part}.vti", time + part)
            file = f"résultats 1\\{time}_{part}.vti"
            steps += f'<DataSet timestep="{time}" part="{part}" file="{file}"/>'
    path = listing(tmp_path / "Run.PVD", "Collection", steps)
    assert io.times(path) == [0.5, 2.5]
    first, last = io.read(path), io.read(path, step=1)
    assert (first.metadata["time"], first.fields["heat"].values[0], first.name) == (0.5, 0.5, "Run")
    assert (last.metadata["time"], firsts(last)) == (2.5, [2.5, 3.5])
    with pytest.raises(IndexError, match="steps are 0 to 1"):
        io.read(path, step=2)
    assert 'timestep="0,5", which should be a number' in cause(edit(path, b'"0.5"', b'"0,5"'))


def test_a_series_of_parallel_files(tmp_path):
    wavelet_in_pieces(tmp_path / "wave.pvti")
    path = listing(tmp_path / "a.pvd", "Collection", '<DataSet timestep="3" file="wave.pvti"/>')
    assert [piece.metadata["time"] for piece in io.read(path)] == [3] * 4
    assert [share.metadata for share in on_ranks(5, path)] == [{"time": 3}] * 5


def test_blocks_are_named_and_need_not_have_the_same_fields(tmp_path):
    for name, field in (("a", "heat"), ("b", "heat"), ("c", "cold")):
        plate(tmp_path / f"{name}.vti", 1, field)
    blocks = """
        <Block name="pump">
            <Piece name="rotor"><DataSet file="a.vti"/><DataSet file="b.vti"/></Piece>
        </Block><DataSet name="empty"/><DataSet name="tuyère" file="c.vti"/>"""
    path = listing(tmp_path / "a.vtm", "vtkMultiBlockDataSet", blocks)
    assert io.times(path) == []
    data = io.read(path, fields="cold")
    assert [piece.name for piece in data] == ["pump/rotor", "pump/rotor", "tuyère"]
    assert [list(piece.fields) for piece in data] == [[], [], ["cold"]]
    shares, errors = each_on_ranks(2, [(path, {"fields": name}) for name in ("cold", "warm")])
    assert [*map(len, shares)] == [2, 1]
    for error in errors:
        assert "no field 'warm': the fields are 'heat', 'cold'" in str(error)


def test_a_list_that_lists_itself(tmp_path):
    path = listing(tmp_path / "a.vtm", "vtkMultiBlockDataSet", '<DataSet file="a.vtm"/>')
    assert cause(path) == "in a.vtm: it lists itself"
