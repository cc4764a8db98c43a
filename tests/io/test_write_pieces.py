"""Writing a dataset that is in pieces."""

import itertools

import numpy as np
import pytest

import tack.dataset as td
from tack import io
from tack.interop.vtk import vtk_to_dataset
from tack.interop.vtk.blocks import leaves_of
from tests.dataset import meshes
from tests.interop.grids import TURN, arrays_of, assert_equal, positions_of, types_of
from tests.io.test_write import ELL, by_vtk, triangles
from tests.ranks import run_on_ranks

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.mark.parametrize("suffix", [".pvtu", ".pvtp", ".vtm", ".vtkhdf", ".vtu", ".vtp", ".vtk"])
def test_tags_stay_on_their_cells(tmp_path, suffix):
    cells = [
        [(9, [0, 1, 2, 3]), (3, [0, 1]), (5, [0, 1, 2])],
        [(5, [3, 4, 5]), (1, [2]), (7, [1, 2, 3, 4, 5])],
    ]
    pieces = td.PartitionedDataSet(meshes.dataset(ELL, each) for each in cells)
    pieces.fields["tag"] = [np.int32([0, 1, 2]), np.int32([3, 4, 5])]
    io.write(path := tmp_path / f"a{suffix}", pieces)
    expected = [(code, np.array(ELL)[ids].tolist()) for code, ids in itertools.chain(*cells)]
    for back in (io.read(path), vtk_to_dataset(by_vtk(path))):
        found = {
            tag: (code, piece.positions()[ids].tolist())
            for piece in ([back] if isinstance(back, td.DataSet) else back)
            for tag, (code, ids) in zip(
                piece.fields["tag"].numpy(), meshes.cells_of(piece), strict=True
            )
        }
        assert found == dict(enumerate(expected))


def test_blocks_keep_their_kinds_names_and_metadata(tmp_path):
    data = td.PartitionedDataSet([triangles(), td.uniform_grid((2, 3)), triangles(2), triangles(4)])
    for piece, name in zip(data, ["é & <b>", "pump/1.5", "wall", "wall"], strict=True):
        piece.name, piece.metadata["own"] = name, name
    data.metadata["time"] = 2.5
    io.write(path := tmp_path / "a.vtm", data)
    assert_equal(back := io.read(path), data)
    assert [piece.name for piece in back] == [piece.name for piece in data]
    with pytest.warns(UserWarning) as caught:
        io.write(tmp_path / "a.vtu", data)
    assert ["'wall'" in str(caught[0].message), "'own'" in str(caught[1].message)] == [True] * 2

    with pytest.warns(UserWarning) as caught:
        io.write(tmp_path / "a.vtkhdf", data)
    lost = [str(warning.message).partition(": ")[2] for warning in caught]
    assert lost == ["'pump/1.5', 'wall'"]
    assert_equal(back := io.read(tmp_path / "a.vtkhdf"), data)
    assert back.metadata["time"] == 2.5
    assert [piece.metadata["own"] for piece in back] == [piece.name for piece in data]


def test_vtkhdf_s_partitions_may_differ_in_their_cells(tmp_path):
    solid = meshes.solids(2, (meshes.HEXAHEDRON, meshes.POLYHEDRON))
    nothing = meshes.dataset(np.empty((0, 3)), [])
    for pieces in ([nothing, triangles(), nothing, triangles(2)], [solid, solid]):
        data = td.PartitionedDataSet(pieces)
        data.metadata.update(time=2.5, note="é")
        io.write(tmp_path / "a.vtkhdf", data)
        assert_equal(back := io.read(tmp_path / "a.vtkhdf"), data)
        assert {piece.name for piece in back} == {"a"}
    with pytest.warns(UserWarning, match="each piece is written as a block"):
        io.write(tmp_path / "a.vtkhdf", data := td.PartitionedDataSet([triangles(), solid]))
    assert_equal(io.read(tmp_path / "a.vtkhdf"), data)


@pytest.mark.parametrize("suffix", [".pvtu", ".vtkhdf"])
def test_pieces_of_one_mesh_get_the_same_arrays(tmp_path, suffix):
    first, second = triangles(), meshes.dataset(np.eye(3) / 3, [(5, [0, 1, 2])], np.float64)
    first.fields.update(u=np.float32([1, 2]), only=np.float32([3, 4]), label=[5, 6])
    second.fields["u"] = np.float64([0.25])
    with pytest.raises(ValueError, match=r"'u' is f32 on cells in piece 0, but f64 .* piece 1"):
        io.write(tmp_path / f"a{suffix}", td.PartitionedDataSet([first, second]))
    second.fields["u"] = np.float32([0.25])
    first.sets["s"], second.ghosts.cells = td.Set(first, "cells", [1]), [1]
    with pytest.warns(UserWarning, match="'label' is not alike on all pieces"):
        io.write(tmp_path / f"a{suffix}", td.PartitionedDataSet([first, second]))
    grids = [mesh for _, mesh in leaves_of(by_vtk(tmp_path / f"a{suffix}"))]
    expected = {
        "u": [1, 2, 0.25],
        "only": [3, 4, np.nan],
        "set:s": [0, 1, 0],
        "vtkGhostType": [0, 0, 1],
    }
    arrays = [arrays_of(grid.GetCellData()) for grid in grids]
    joined = {name: np.concatenate([each[name] for each in arrays]) for name in arrays[0]}
    np.testing.assert_equal(joined, expected)
    positions = np.concatenate([*map(positions_of, grids)])
    np.testing.assert_equal(positions, [*first.positions(), *second.positions()])


def uniform(i, j):
    origin = 7 + 0.1 * i.start, 7 - 0.3 * j.start, 0
    return td.uniform_grid((len(i), len(j), 2), origin, (0.1, -0.3, 1))


def rectilinear(i, j):
    return td.rectilinear_grid(np.float32(i) ** 2, -np.float32(j), [0, 1])


def curvilinear(i, j):
    y, x = np.float32(np.meshgrid(j, i, indexing="ij"))
    return td.DataSet(td.StructuredTopology(x.shape[::-1]), np.stack([x + y * y, y], axis=-1))


@pytest.mark.parametrize(
    ("make", "suffix"), [(uniform, ".pvti"), (rectilinear, ".pvtr"), (curvilinear, ".pvts")]
)
def test_grids_are_placed_in_their_whole(tmp_path, make, suffix):
    boxes = [(range(2, 6), range(1, 4)), (range(3), range(4)), (range(2, 6), range(2))]
    pieces = [make(*box) for box in boxes]
    for piece in pieces:
        piece.fields["x"] = piece.positions()[:, 0]
    io.write(path := tmp_path / f"a{suffix}", td.PartitionedDataSet(pieces))
    grid, whole = by_vtk(path), make(range(6), range(4))
    np.testing.assert_allclose(positions_of(grid), whole.positions(), rtol=1e-6)
    np.testing.assert_allclose(arrays_of(grid.GetPointData())["x"], whole.positions()[:, 0], 1e-6)
    assert io.read(path).num_cells == whole.num_cells

    for wrong in (pieces[:2], [pieces[1], make(range(4, 6), range(4))]):
        with pytest.raises(ValueError, match="do not make up one grid"):
            io.write(path, td.PartitionedDataSet(wrong))


def test_turned_grids_come_back_with_a_warning_for_vtk_s_users(tmp_path):
    pieces = [td.uniform_grid((2, 2), origin, 5, TURN) for origin in ((3, 4), (0, 0))]
    with pytest.warns(UserWarning, match="ignores a grid's direction"):
        io.write(tmp_path / "a.pvti", td.PartitionedDataSet(pieces))
    assert_equal(io.read(tmp_path / "a.pvti"), td.PartitionedDataSet(pieces))


@pytest.mark.parametrize("suffix", [".vtp", ".ply"])
def test_one_mesh_has_no_ghost_cells(tmp_path, suffix):
    pieces = [triangles(), triangles()]
    pieces[0].ghosts.cells, pieces[1].ghosts.cells = [0, 1], [1, 0]
    io.write(tmp_path / f"a{suffix}", td.PartitionedDataSet(pieces))
    back = io.read(tmp_path / f"a{suffix}")
    assert (
        back.positions()[back.triangles()].tolist()
        == pieces[0].positions()[pieces[0].triangles()].tolist()
    )


def test_ranks_write_one_file_and_share_its_errors(tmp_path):
    run_on_ranks(
        tmp_path,
        3,
        """
        import os
        from tack import io
        from tests.io.test_write import triangles
        held = [[], [triangles(), triangles(2)], [triangles(4)]]
        data = td.PartitionedDataSet(held[comm.rank], comm)
        for name in ("a.pvtu", "a.vtu"):
            io.write(name, data)
            assert os.path.exists(name)
            with pytest.raises(FileNotFoundError, match="there is no folder"):
                io.write(f"no/{name}", data)
        """,
    )
    assert io.read(tmp_path / "a.vtu").num_cells == 6
    grid = by_vtk(tmp_path / "a.pvtu")
    assert (types_of(grid), positions_of(grid)[3::4, 0].tolist()) == ([5] * 6, [0, 2, 4])
