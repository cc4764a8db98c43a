"""Splitting, ghost layers, updating them and merging, against sets of points and cells."""

import itertools

import numpy as np
import pytest

import tack
import tack.dataset as td
from tests.dataset import meshes
from tests.dataset.meshes import cells_of, filled, linear, quadratic

DUPLICATE, HIDDEN = 1, 32


def curved():
    grid = td.uniform_grid((6, 5, 4))
    return td.DataSet(td.StructuredTopology((6, 5, 4)), grid.positions() ** 1.5)


MESHES = {
    "uniform": lambda: td.uniform_grid((9, 6, 4), 0.3, (0.1, -0.7, 0.3)),
    "rectilinear": lambda: td.rectilinear_grid(np.float32(range(8)) ** 2, [0, 1, 3, 4, 9]),
    "curvilinear": curved,
    "solids": lambda: meshes.solids(4, (meshes.TETRA, meshes.HEXAHEDRON, meshes.POLYHEDRON)),
    "sheet": lambda: meshes.sheet(6, jitter=0.2),
}


def numbered(kind):
    data = MESHES[kind]()
    data.fields["point"] = td.Field(td.H1(data), np.arange(data.num_points, dtype="i4"))
    data.fields["cell"] = td.Field(td.Constant(data), np.arange(data.num_cells, dtype="i4"))
    return data


def anonymous(pieces):
    for piece in pieces:
        piece.global_ids.points = piece.global_ids.cells = piece.ghosts.points = None
    return td.PartitionedDataSet(pieces)


def flags(piece, on):
    held = getattr(piece.ghosts, on)
    return np.zeros(getattr(piece, f"num_{on}"), "u1") if held is None else held.numpy()


@pytest.mark.parametrize("kind", MESHES)
def test_merging_undoes_splitting(backend, kind):
    data = numbered(kind)
    data.ghosts.cells = HIDDEN * (np.arange(data.num_cells) % 5 == 0)
    for count, layers in ((1, 0), (3, 1), (7, 0)):
        pieces = td.split(data, count, layers)
        assert len(pieces) == count and pieces.num_points == data.num_points
        for piece in pieces:
            assert type(piece.topology) is type(data.topology)
            np.testing.assert_array_equal(piece.global_ids.cells, piece.fields["cell"])
            np.testing.assert_array_equal(
                piece.positions(), data.positions()[piece.global_ids.points]
            )
        merged = td.merge_pieces(pieces)
        assert type(merged.geometry.values) is type(data.geometry.values)
        assert cells_of(merged) == cells_of(data) and not merged.global_ids
        np.testing.assert_array_equal(merged.positions(), data.positions())
        np.testing.assert_array_equal(merged.fields["point"], data.fields["point"])
        np.testing.assert_array_equal(merged.ghosts.cells, data.ghosts.cells)


def test_pieces_are_balanced_and_compact():
    grid = td.uniform_grid((25, 25, 25))
    for data, slack in ((grid, 0.15), (td.extract_cells(grid, range(grid.num_cells)), 0.001)):
        for count in (5, 8, 30):
            pieces = td.split(data, count)
            assert max(p.num_cells for p in pieces) <= (1 + slack) * data.num_cells / count + 1
            # A cube has the least surface that a box can have.
            cube = 6 * (data.num_cells / count) ** (2 / 3)
            assert max(td.extract_surface(piece).num_cells for piece in pieces) < 1.45 * cube
    assert sorted(piece.num_cells for piece in td.split(td.uniform_grid((3,)), 4)) == [0, 0, 1, 1]


@pytest.mark.parametrize("by", ["ids", "positions"])
@pytest.mark.parametrize("kind", MESHES)
def test_layers_are_the_cells_that_touch(kind, by):
    data = numbered(kind)
    corners = [set(row.tolist()) for row in data.topology.cell_points]
    pieces = td.split(data, 7) if by == "ids" else anonymous([*td.split(data, 7)][::-1])
    own = [set(piece.fields["cell"].numpy().tolist()) for piece in pieces]
    owners = {p: k for k in reversed(range(7)) for c in own[k] for p in corners[c]}
    for layers in (0, 1, 3):
        grown = td.ghost_cells(td.ghost_cells(pieces, 2), layers)
        assert (grown.num_cells, grown.num_points) == (data.num_cells, data.num_points)
        for k, piece in enumerate(grown):
            expected = own[k]
            for _ in range(layers):
                reached = set().union(*(corners[c] for c in expected))
                expected = {c for c, points in enumerate(corners) if points & reached}
            cells, points = piece.fields["cell"].numpy(), piece.fields["point"].numpy()
            assert type(piece.topology) is type(data.topology)
            assert sorted(cells) == sorted(expected) and len({*points}) == len(points)
            assert [set(points[row]) for row in piece.topology.cell_points] == [
                corners[c] for c in cells
            ]
            assert flags(piece, "cells").tolist() == [c not in own[k] for c in cells]
            assert flags(piece, "points").tolist() == [owners[p] != k for p in points]
        assert [p.num_cells for p in td.remove_ghosts(grown)] == [*map(len, own)]


@pytest.mark.parametrize("kind", ["curvilinear", "sheet"])
def test_an_update_brings_the_owners_values(backend, kind):
    pieces = td.split(numbered(kind), 5, 2)
    for step in (1, 2):
        arrays = {"point": [], "cell": []}
        for piece, name in itertools.product(pieces, arrays):
            ids = getattr(piece.global_ids, f"{name}s").numpy()
            piece.fields[name].values[:] = np.where(flags(piece, f"{name}s"), -1, step * ids)
            arrays[name].append((piece.fields[name].values, step * ids))
        td.update_ghosts(pieces, "point", pieces.fields["cell"])
        for values, expected in itertools.chain(*arrays.values()):
            np.testing.assert_array_equal(values, expected)


def test_an_update_reaches_faces_and_nodes():
    data = meshes.solids(3, [meshes.TETRA])
    makers = {
        "q": lambda d: filled(td.H1(d, 2), quadratic),
        "n": lambda d: td.face_geometry(d).normal,
    }
    data.fields.update({name: make(data) for name, make in makers.items()})
    pieces = td.split(data, 3, 1)
    for piece, name in itertools.product(pieces, makers):
        field = piece.fields[name]
        values, is_own = field.numpy(), np.zeros(field.space.size, bool)
        is_own[field.space.cell_dofs().numpy()[flags(piece, "cells") == 0]] = True
        values[~is_own] = np.nan
        field.values[:] = values
    for piece, name in itertools.product(td.update_ghosts(pieces), makers):
        np.testing.assert_allclose(piece.fields[name], makers[name](piece), atol=1e-5)


def test_the_plan_is_made_once_and_anew_after_a_change(monkeypatch):
    from tack.dataset.pieces import seams

    calls, matches = [], seams.match_points
    monkeypatch.setattr(seams, "match_points", lambda data: calls.append(1) or matches(data))
    pieces = anonymous([*td.split(numbered("sheet"), 2)])
    for _ in range(3):
        td.update_ghosts(pieces, "point")
    assert (td.statistics(pieces, "point").n, len(calls)) == (49, 1)
    pieces[1].geometry = pieces[1].positions() + 5
    assert td.statistics(pieces, "point").n == sum(piece.num_points for piece in pieces)


def squares(*names):
    pieces = [meshes.sheet(2, [meshes.QUAD]) for _ in names]
    for x, (piece, name) in enumerate(zip(pieces, names, strict=True)):
        piece.geometry, piece.name = piece.positions() + np.float32([x, 0, 0]), name
        piece.fields["u"] = td.Field(td.H1(piece), np.full(9, x, "f4"))
    return pieces


def test_the_lowest_piece_owns_a_point_and_its_values():
    merged = td.merge_pieces(td.PartitionedDataSet(squares("", "")))
    np.testing.assert_array_equal(merged.fields["u"], merged.positions()[:, 0] > 1)


def test_blocks_join_only_by_ids():
    left, right = pieces = squares("left", "right")
    assert td.merge_pieces(td.PartitionedDataSet(pieces)).num_points == 18
    left.global_ids.points = right.global_ids.points = np.arange(9)
    assert td.merge_pieces(td.PartitionedDataSet(pieces)).num_points == 18
    right.global_ids.points = [2, 9, 10, 5, 11, 12, 15, 13, 14]
    right.geometry = right.positions() + np.float32(1e-3)
    assert td.merge_pieces(td.PartitionedDataSet(pieces)).num_points == 16


def test_points_of_one_piece_never_join():
    """A crack runs along y = 1 and through the seam at x = 1."""

    def cracked(x):
        points = [[x + i, y, 0] for y in (0, 1, 1, 2) for i in (0, 1)]
        return meshes.dataset(points, [(meshes.QUAD, [0, 1, 3, 2]), (meshes.QUAD, [4, 5, 7, 6])])

    pieces = td.PartitionedDataSet(map(cracked, (0, 1)))
    assert td.merge_pieces(pieces).num_points == 12
    assert [each.numpy().tolist() for each in td.connected_components(pieces)] == [[0, 1]] * 2


@pytest.mark.parametrize("kind", ["uniform", "solids"])
def test_generated_ids_have_no_gaps(kind):
    data = numbered(kind)
    pieces = td.generate_global_ids(anonymous([*td.split(data, 3, 1)]))
    for on, name in (("points", "point"), ("cells", "cell")):
        pairs = {
            pair
            for piece in pieces
            for pair in zip(
                getattr(piece.global_ids, on).numpy(), piece.fields[name].numpy(), strict=True
            )
        }
        count = getattr(data, f"num_{on}")
        assert [sorted(column) for column in zip(*pairs, strict=True)] == [[*range(count)]] * 2


def test_grids_that_leave_a_gap_get_ghosts_too():
    ell = td.PartitionedDataSet(td.uniform_grid((3, 3), at) for at in ((0, 0), (2, 0), (0, 2)))
    assert [piece.num_cells for piece in td.ghost_cells(ell)] == [8, 7, 7]


def test_pieces_may_be_on_different_devices(gpu_backend):
    with tack.device("cpu"):
        data = numbered("sheet")
        data.fields["u"] = filled(td.H1(data), linear)
        first, second, third = td.split(data, 3)
        pieces = td.PartitionedDataSet([first, second.to_device(gpu_backend.device), third])
        grown = td.ghost_cells(pieces)
        assert [piece.device for piece in grown] == [piece.device for piece in pieces]
        assert td.statistics(grown, "point")[:3] == (49, 0, 48)
        assert td.integrate(td.feature_edges(pieces)) == pytest.approx(4)
        found = td.probe(pieces, data.positions(), fields="u").fields["u"]
        np.testing.assert_allclose(found, data.fields["u"], 1e-5)
        assert cells_of(td.merge_pieces(grown)) == cells_of(data)


@pytest.mark.parametrize("other", [np.zeros(9), np.zeros((9, 2), "f4"), np.zeros(4, "f4")])
def test_pieces_must_agree_on_a_field(other):
    pieces = td.PartitionedDataSet(squares("", "", ""))
    pieces[2].fields["u"] = other
    calls = td.ghost_cells, td.merge_pieces, td.update_ghosts, td.extract_surface
    for call in (*calls, lambda data: td.statistics(data, "u")):
        with pytest.raises(ValueError, match=r"'u' is f32 on points in piece 0, but .* piece 2"):
            call(pieces)
    assert td.extract_surface(pieces, fields=[]).num_cells == 12


def test_bad_arguments():
    grid = td.uniform_grid((3, 3))
    for call, message in (
        (lambda: td.split(grid, 0), "pieces must be from 1 to 1,000,000"),
        (lambda: td.split(grid, 10**9), "pieces must be from 1 to 1,000,000"),
        (lambda: td.split(grid, 2, -1), "ghost_layers must not be negative"),
        (lambda: td.ghost_cells(grid, -1), "layers must not be negative"),
        (lambda: td.split(td.split(grid, 4), 2), "4 pieces cannot be split into 2"),
        (lambda: td.extract_cells(td.split(grid, 2), td.boundary(grid)), "belongs to one mesh"),
    ):
        with pytest.raises(ValueError, match=message):
            call()
    with pytest.raises(TypeError, match=r"not a list: use PartitionedDataSet"):
        td.merge_pieces([grid, grid])
    with pytest.raises(KeyError, match="there is no field 'u'"):
        td.update_ghosts(td.split(grid, 2), "u")
    assert [p.num_cells for p in td.split(meshes.sheet(2, [meshes.QUAD]), 2, 10**12)] == [4, 4]
