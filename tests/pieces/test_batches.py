"""Small pieces give the same outputs in a batch as one by one."""

import numpy as np
import pytest

import tack
import tack.dataset as td
from tack.dataset import toolkit as tk
from tack.dataset.pieces import batches
from tests.dataset import meshes
from tests.pieces.everything import BALL, compare
from tests.ranks import run_on_ranks

CALLS = {
    "contour": lambda d: td.contour(d, "u", [0.9, 0.5]),
    "contour of cells": lambda d: td.contour(d, "c", 0.41, fields=["u"]),
    "contour of a product": lambda d: td.contour(d, td.dot(d, d.geometry, d.geometry), 0.7),
    "clip": lambda d: td.clip(d, BALL),
    "slice in a seam": lambda d: td.slice_plane(d, (0.5, 0, 0), (1, 0, 0)),
    "threshold": lambda d: td.threshold(d, "u", 0.5, fields="c"),
    "surface": td.extract_surface,
    "edges": td.extract_edges,
    "boundary": lambda d: td.boundary(d, "faces"),
    "project": lambda d: td.project(d, "c", td.H1(d)),
    "gradients": lambda d: td.gradients(d, "c", at="points"),
}


def whole(kind):
    if kind == "grid":
        data = td.uniform_grid((7, 5, 5), spacing=(1 / 6, 0.25, 0.25), dtype=tack.f64)
    else:
        data = meshes.solids(4, (meshes.HEXAHEDRON, meshes.POLYHEDRON), dtype="f8")
    data.fields["u"] = meshes.filled(td.H1(data), lambda p: p[:, 0] + p[:, 1] * p[:, 2])
    data.fields["c"] = meshes.filled(td.Constant(data), lambda p: np.sin(p @ [1, 2, 0.3]))
    return data


def cut(data, *, has_ids, comm=None):
    """With a piece in the middle that cannot join a batch, since it has a set."""
    pieces = td.split(data, 20, comm=comm)
    for number, piece in zip(pieces.piece_numbers, pieces, strict=True):
        piece.sets.update({"none": ("cells", [])} if number == 10 else {})
        if not has_ids:
            piece.global_ids.points = piece.global_ids.cells = piece.ghosts.points = None
    return td.PartitionedDataSet(pieces, comm)


@pytest.mark.parametrize(("kind", "has_ids"), [("grid", False), ("mixed", True), ("mixed", False)])
def test_each_piece_gets_its_own_part_of_the_uncut_result(kind, has_ids):
    data = whole(kind)
    pieces = cut(data, has_ids=has_ids)
    for name, call in CALLS.items():
        found = call(pieces)
        compare(found, call(data), pieces, data, values=has_ids or name != "edges")
        if isinstance(found, td.PartitionedDataSet):
            for given, part in zip(pieces, found, strict=True):
                assert len(np.unique(part.topology.connectivity.numpy())) == part.num_points
                assert not (part.bounds[0] < given.bounds[0] - 1e-9).any()
                assert not (part.bounds[1] > given.bounds[1] + 1e-9).any()


def test_a_batch_gives_the_bits_that_single_pieces_give(monkeypatch):
    pieces = cut(whole("mixed"), has_ids=True)
    calls = CALLS["clip"], CALLS["surface"], CALLS["threshold"]
    batched = [call(pieces) for call in calls]
    monkeypatch.setattr(batches, "FEWEST", 1000)
    for call, found in zip(calls, batched, strict=True):
        for one, other in zip(found, call(pieces), strict=True):
            assert [*one.fields] == [*other.fields]
            assert meshes.cells_of(one) == meshes.cells_of(other)
            np.testing.assert_array_equal(one.positions(), other.positions())
            np.testing.assert_array_equal(one.fields["c"], other.fields["c"])
            np.testing.assert_array_equal(one.global_ids.points, other.global_ids.points)


def test_pieces_keep_their_own_values_at_a_seam_and_far_points_with_one_id_stay_apart():
    def cube(k):
        piece = td.threshold(td.tangle(2), "tangle")
        piece.geometry = piece.positions() + np.float32([6 * k, 0, 0])
        piece.fields["k"] = td.Field(td.H1(piece), np.full(8, k, "f4"))
        return piece

    row = td.PartitionedDataSet(map(cube, range(10)))
    assert [{*each.fields["k"].numpy()} for each in td.threshold(row, "k")] == [
        {k} for k in range(10)
    ]
    assert td.extract_surface(row).num_cells == 42
    apart = td.PartitionedDataSet(map(cube, range(0, 20, 2)))
    for piece in apart:
        piece.global_ids.points = np.arange(8)
    assert td.extract_surface(apart).num_cells == 60


def test_a_filter_must_declare_what_it_needs():
    pieces = td.split(td.wavelet(2), 2)
    with pytest.raises(ValueError, match=r"extract_surface looks across .*ghost_layers=1"):
        tk.on_pieces(td.DataSet)(lambda data: td.extract_surface(data))(pieces)
    with pytest.raises(KeyError, match="did not declare 'peak'"):
        tk.map_all_pieces(lambda piece: tk.global_max("peak", 1), pieces)


def test_a_filter_runs_once_on_each_piece():
    calls = []

    @tk.on_pieces(
        td.DataSet, needs=lambda data, layers: tk.Needs(layers, maxima={"n": data.num_cells})
    )
    def surface(data, layers=1):
        calls.append(tk.global_max("n", 0))
        return td.extract_surface(data)

    pieces = td.split(td.uniform_grid((4, 2, 2)), 2)
    assert surface(pieces).num_cells == 14
    assert calls == [max(piece.num_cells for piece in pieces)] * 2


def test_a_block_is_all_of_its_pieces():
    pieces = td.split(td.uniform_grid((7,)), 6)
    for piece, name in zip(pieces, ["a/x", "a/x", "a/y", "ab", "", "a/x"], strict=True):
        piece.name = name
    assert [*pieces.blocks] == ["a/x", "a/y", "ab"]
    assert [pieces.blocks[path].num_cells for path in ("a/x", "a", "ab")] == [3, 4, 1]
    with pytest.raises(KeyError, match="the blocks are 'a/x', 'a/y', 'ab'"):
        pieces.blocks["b"]


@pytest.mark.slow
def test_one_rank_may_have_a_batch_and_the_other_none(tmp_path):
    source = """
        from tests.pieces.test_batches import CALLS, compare, cut, whole
        data = whole("mixed")
        pieces = cut(data, has_ids=False, comm=comm)
        for piece in pieces[::3] if comm.rank else ():
            piece.sets["none"] = "cells", []
        for name in ("clip", "surface", "project"):
            compare(CALLS[name](pieces), CALLS[name](data), pieces, data)
    """
    run_on_ranks(tmp_path, 2, source)
