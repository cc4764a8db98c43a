"""Blocks of different dimensions give what their merged dataset does, and that is right."""

import numpy as np
import pytest

import tack
import tack.dataset as td
from tack import io
from tack.dataset import toolkit as tk
from tests.dataset import meshes
from tests.dataset.meshes import HEXAHEDRON, LINE, QUAD
from tests.pieces import blocks
from tests.pieces.everything import CALLS, _listed, compare
from tests.ranks import run_on_ranks

pytestmark = pytest.mark.filterwarnings("ignore:left out, since the output has no place")
with_and_without_ids = pytest.mark.parametrize("has_ids", [False, True])


@with_and_without_ids
@pytest.mark.parametrize(
    "name",
    [
        *("extract_points", "extract_surface", "feature_edges", "flux", "integrate", "net_flux"),
        *("project", "statistics", "triangulate"),
    ],
)
def test_filters_that_go_by_dimension(name, has_ids):
    pieces = blocks.bracket(has_ids=has_ids)
    merged = td.merge_pieces(pieces)
    for found, expected in zip(*(_listed(CALLS[name](d)) for d in (pieces, merged)), strict=True):
        compare(found, expected, pieces, merged)


@with_and_without_ids
def test_lower_blocks_add_nothing_to_a_solid(has_ids):
    pieces = blocks.bracket(has_ids=has_ids)
    for data in pieces, td.merge_pieces(pieces):
        outside = td.boundary(data)
        assert td.integrate(td.extract_cells(data, outside, fields=[])) == pytest.approx(6)
        assert td.statistics(data, "u", where=td.boundary(data, "points")).n == 4**3 - 2**3
        assert td.integrate(td.extract_surface(data, fields=[])) == pytest.approx(6 + 1 / 3)
        data.fields["up"] = td.compute(data, blocks.upward, data.geometry)
        assert td.flux(data, "up") == pytest.approx(0, abs=1e-12)


def test_a_set_in_a_lower_block_alone():
    pieces = blocks.bracket()
    pieces["fin"].sets["fin"] = td.Set(pieces["fin"], "cells", [0, 1, 2])
    hexahedra = meshes.solids(2, [HEXAHEDRON], dtype="f8")
    pieces = td.PartitionedDataSet([pieces["fin"], blocks.with_fields(hexahedra)])
    pieces.fields["up"] = td.compute(pieces, blocks.upward, pieces.geometry)
    assert td.integrate(pieces, where="fin") == pytest.approx(1 / 3)
    assert td.flux(pieces, "up", where="fin") == pytest.approx(1 / 3)


def test_every_piece_gets_the_most_that_any_has_declared():
    def needs(piece):
        return tk.Needs(piece.name == "fluid", maxima={"dimension": piece.topology.dimension})

    def highest_dimension(piece):
        return tk.global_max("dimension", piece.topology.dimension)

    assert tk.map_all_pieces(highest_dimension, blocks.channel(), needs=needs) == [2, 2, 2]


@with_and_without_ids
def test_a_streamline_ends_at_a_boundary_block(has_ids):
    pieces = blocks.channel(has_ids=has_ids)
    for piece in pieces:
        piece.fields["v"] = td.Field(td.H1(piece), np.tile([1.0, -1, 0], (piece.num_points, 1)))
    for data in pieces, td.merge_pieces(pieces):
        end = td.advect(data, "v", [[0.1, 0.3, 0]], fields=[])
        np.testing.assert_allclose(end.positions(), [[0.4, 0, 0]], atol=1e-9)
        assert end.fields["status"].numpy() == td.StreamStatus.LEFT_MESH


def test_a_field_that_the_first_block_lacks_keeps_its_shared_points():
    pieces = blocks.channel(has_ids=True)
    fluid = pieces["fluid"]
    x = fluid.fields["x"] = fluid.positions()[:, 0]
    merged = td.merge_pieces(pieces)
    np.testing.assert_array_equal(merged.fields["x"], merged.positions()[:, 0])
    assert td.statistics(pieces, "x").n == len(x)
    np.testing.assert_array_equal(td.update_ghosts(pieces, "x")["fluid"].fields["x"], x)
    assert "x" not in pieces["inlet"].fields


@with_and_without_ids
def test_integers_that_a_block_lacks_are_kept(has_ids):
    pieces = blocks.channel(has_ids=has_ids)
    tags = pieces["fluid"].fields["tag"] = np.arange(1_700_000_000, 1_700_000_016, dtype="i4")
    assert td.threshold(pieces, "tag", tags[3], tags[4], fields=[]).num_cells == 2
    assert td.statistics(pieces, "tag")[:3] == (16, tags[0], tags[-1])
    assert td.probe(pieces, [[0.05, 0.05, 0]], fields=["tag"]).fields["tag"].numpy() == tags[0]
    assert td.statistics(td.merge_points(pieces), "tag").n == 16
    for data in pieces, td.ghost_cells(pieces):
        merged = td.merge_pieces(data).fields["tag"].numpy()
        np.testing.assert_array_equal(merged, [*[np.nan] * 4, *tags, *[np.nan] * 4])
    assert td.orient(pieces, fields=["tag"])["fluid"].fields["tag"].values.dtype is tack.i32


def test_blocks_on_two_ranks(tmp_path):
    source = """
        from tests.pieces import blocks
        inlet, fluid, wall = blocks.channel(has_ids=True)
        fluid.fields.update(x=fluid.positions()[:, 0], tag=np.arange(16, dtype="i4") + 2**30)
        pieces = td.PartitionedDataSet([fluid, wall] if comm.rank else [inlet], comm)
        assert td.statistics(pieces, "x").n == 25
        assert td.statistics(pieces, "tag").max == 2**30 + 15
        assert td.probe(pieces, [[0.05, 0.05, 0]], fields=["tag"]).fields["tag"].numpy() == 2**30
    """
    run_on_ranks(tmp_path, 2, source)


def test_points_average_the_highest_cells_that_have_values():
    cells = [(QUAD, [0, 1, 2, 3]), (LINE, [0, 1]), (LINE, [1, 4])]
    data = meshes.dataset([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0], [2, 0, 0]], cells, "f8")
    data.fields.update(both=np.array([1.0, 5, 7]), beams=np.array([np.nan, 5, 7]))
    np.testing.assert_array_equal(td.project(data, "both", td.H1(data)), [1, 1, 1, 1, 7])
    np.testing.assert_array_equal(td.project(data, "beams", td.H1(data)), [5, 6, np.nan, np.nan, 7])


def test_a_surface_keeps_a_beam_between_two_solids():
    cube = meshes.reference_corners(HEXAHEDRON)
    solids = [(HEXAHEDRON, [*range(8)]), (HEXAHEDRON, [*range(8, 16)])]
    labels, beam = [(QUAD, [0, 1, 2, 3]), (LINE, [0, 1])], (LINE, [1, 8])
    data = meshes.dataset([*cube, *(cube + np.array([3, 0, 0]))], [*solids, *labels, beam], "f8")
    assert td.extract_surface(data).topology.types.numpy().tolist() == [QUAD] * 12 + [LINE]


def test_merging_names_the_faces_that_it_loses():
    pieces = blocks.channel()
    pieces["wall"].sets["ends"] = td.boundary(pieces["wall"])
    with pytest.warns(UserWarning, match="lose those of lower blocks: 'ends'"):
        td.merge_pieces(pieces)


def test_streamlines_of_a_real_flow_with_boundary_parts(sample):
    data = io.read(sample("cylinder_crossflow/cylinder_Re35.case"))
    seeds = [[0.01, y, 0] for y in (-3.7, -2, 0.01, 0.6)]
    found, expected = (td.advect(d, "velocity", seeds, fields=[]) for d in (data, data["fluid"]))
    np.testing.assert_allclose(found.positions(), expected.positions(), atol=1e-3)
