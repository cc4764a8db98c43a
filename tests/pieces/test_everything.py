"""The answer depends neither on the cutting nor on the ranks."""

import inspect

import numpy as np
import pytest

import tack.dataset as td
from tack.dataset import toolkit as tk
from tack.dataset.tracing.handover import PieceRun
from tests.dataset import meshes
from tests.dataset.flows import SERIES_FUNCTIONS
from tests.dataset.meshes import filled
from tests.pieces import everything
from tests.pieces.everything import compare
from tests.ranks import mpiexec, run_on_ranks

pytestmark = pytest.mark.filterwarnings("ignore:left out, since the output has no place")


def test_every_filter_is_among_the_calls():
    makers = {"point_cloud", "rectilinear_grid", "tangle", "uniform_grid", "wavelet", "for_each"}
    own = {"generate_global_ids", "ghost_cells", "merge_pieces", "remove_ghosts", "split"}
    makers |= {"amr", "seeds_in_sphere", "seeds_on_line"}
    own |= {"to_pandas", *SERIES_FUNCTIONS}
    functions = {name for name in td.__all__ if inspect.isfunction(getattr(td, name))}
    assert functions - makers - own - {"update_ghosts"} == {
        *everything.CALLS,
        *everything.GRID_CALLS,
    }


@pytest.mark.parametrize("kind", everything.KINDS)
def test_in_one_process(kind):
    assert everything.faults(kind) == []


@pytest.mark.slow
@pytest.mark.parametrize(("ranks", "kinds"), [(2, everything.KINDS), (4, ["mixed"])])
def test_on_several_ranks(tmp_path, ranks, kinds):
    """One job has several kinds of mesh, so that each rank loads each kernel once."""
    command = "-m", "mpi4py", "-m", "tests.pieces.everything", *kinds
    job = mpiexec(tmp_path, ranks, *command, timeout=1800)
    assert job.returncode == 0, job.stderr
    assert job.stdout.split() == kinds


def test_the_comparison_sees_seams(monkeypatch):
    monkeypatch.setattr("tack.dataset.pieces.runs.Call.needs_of", lambda *_: tk.Needs())
    found = everything.faults("grid", None, ["extract_surface", "gradients"])
    assert {"extract_surface on 7", "gradients on 7"} <= {f.partition(":")[0] for f in found}


def test_reductions_have_the_same_bits_on_any_number_of_ranks(tmp_path):
    source = """
        from tests.pieces.everything import whole
        found = []
        for kind in ("grid", "mixed"):
            pieces = td.split(whole(kind), 7, comm=comm)
            found += [td.statistics(pieces, "u"), td.statistics(pieces, "c")]
            found += [td.integrate(pieces, "u"), td.flux(pieces, pieces.geometry)]
        assert comm.allgather(found) == [found] * comm.size
        if comm.rank == 0:
            print([tuple(found[0]), found[0].max_at, *(np.ravel(x).tolist() for x in found)])
    """
    printed = {run_on_ranks(tmp_path, ranks, source) for ranks in (1, 2, 4)}
    assert len(printed) == 1 and "[(210, " in printed.pop()


def test_a_cell_field_s_contour_is_closed(backend):
    grid = td.uniform_grid((17, 17, 17), -8)
    grid.fields["r"] = filled(td.Constant(grid), lambda p: np.linalg.norm(p, axis=1))
    ball = td.merge_pieces(td.contour(td.split(grid, 8), "r", 5))
    sides = np.sort(ball.triangles()[:, [[0, 1], [1, 2], [2, 0]]].reshape(-1, 2))
    assert set(np.unique(sides, axis=0, return_counts=True)[1]) == {2}
    assert td.integrate(ball) == pytest.approx(td.integrate(td.contour(grid, "r", 5)), 1e-6)


def test_quadratic_cells_are_halved_alike_in_all_pieces():
    data = meshes.solids(2, [meshes.TETRA], dtype="f8")
    data.fields["q"] = filled(td.H1(data, 2), lambda p: p[:, 0] ** 4 + p[:, 1] / 9 + p[:, 2] / 7)
    pieces = td.split(data, 3)
    for call in (
        lambda d: td.contour(d, "q", 0.21, tolerance=0.03),
        lambda d: td.statistics(d, "q"),
    ):
        compare(call(pieces), call(data), pieces, data)


def test_a_piece_with_no_solids_has_no_faces():
    solid = meshes.solids(2, [meshes.HEXAHEDRON], dtype="f8")
    tail = [(meshes.LINE, [13 if k == 27 else k - 1, k]) for k in range(27, 35)]
    points = [*solid.positions(), *([x, 0.5, 0.5] for x in range(2, 10))]
    data = meshes.dataset(points, [*meshes.cells_of(solid), *tail], "f8")
    data.fields["x"] = td.component(data, data.geometry, 0)
    pieces = td.split(data, 4)
    assert {code for code, _ in meshes.cells_of(pieces[3])} == {meshes.LINE}
    bare = td.PartitionedDataSet(
        meshes.dataset(p.positions(), meshes.cells_of(p), "f8") for p in pieces
    )
    for each in (pieces, bare):
        assert td.statistics(each, td.connected_components(each)).max == 0
        assert td.statistics(each, td.face_geometry(each).area).n == 36
        assert td.integrate(each) == pytest.approx(1)
        compare(td.boundary(each, "cells"), td.boundary(data, "cells"), each, data)
    compare(td.extract_surface(pieces), td.extract_surface(data), pieces, data)


def test_lines_cross_the_pieces_of_a_curved_surface():
    sheet = td.uniform_grid((9, 9), spacing=1 / 8, dtype="f8")
    sheet.fields["lift"] = filled(td.H1(sheet), lambda p: np.sin(2 * p[:, 0]) * p[:, 1] / 4)
    sheet.fields["v"] = filled(td.H1(sheet), everything.swirl)
    sheet = td.warp(sheet, "lift", fields="v")
    seeds, pieces = sheet.positions()[10:70], td.split(sheet, 7)
    found, expected = (td.streamlines(each, "v", seeds, 0.1, 70) for each in (pieces, sheet))
    assert expected.num_points > 100
    np.testing.assert_allclose(found.positions(), expected.positions(), atol=1e-9)


def test_a_line_s_end_on_the_boundary_takes_few_rounds_of_messages(monkeypatch):
    rounds, answer = [], PieceRun._answer_waiting
    monkeypatch.setattr(PieceRun, "_answer_waiting", lambda *a: rounds.append(1) or answer(*a))
    ends = everything.CALLS["advect"](td.split(everything.whole("mixed"), 7))
    assert td.StreamStatus.LEFT_MESH in ends.fields["status"].numpy() and len(rounds) < 20


def test_lines_and_regions_cross_pieces_on_any_device(backend):
    grid = td.uniform_grid((7, 6, 5), spacing=(1 / 6, 0.2, 0.25))
    grid.fields["v"] = filled(td.H1(grid), everything.swirl)
    pieces = td.split(grid, 3)
    found, expected = (
        td.advect(d, "v", everything.SEEDS, 1.0, 3, fields=[]) for d in (pieces, grid)
    )
    np.testing.assert_allclose(found.positions(), expected.positions(), atol=1e-5)
    np.testing.assert_array_equal(found.fields["status"], expected.fields["status"])
    assert td.statistics(pieces, td.connected_components(pieces))[:3] == (120, 0, 0)


def test_positions_may_be_in_pieces_too():
    data = everything.whole("grid")
    where = td.point_cloud(everything.PROBES)
    for source in (data, td.split(data, 3)):
        found = td.probe(source, td.split(where, 2), fields="u")
        compare(found, td.probe(data, where, fields="u"), found, data)
    found = td.advect(td.split(data, 3), "v", td.split(where, 2), 0.3, 9, fields="u")
    expected = td.advect(data, "v", where, 0.3, 9, fields="u")
    np.testing.assert_allclose(found.positions(), expected.positions(), atol=1e-9)


def test_blocks_of_positions_keep_their_names():
    data, blocks = everything.whole("grid"), [td.point_cloud(everything.PROBES) for _ in "ab"]
    blocks[0].name, blocks[1].name, data.name = "a", "b", "source"
    for source in (data, td.split(data, 3)):
        found = td.probe(source, td.PartitionedDataSet(blocks), fields="u")
        assert [block.name for block in found] == ["a", "b"]


def test_cells_and_regions_have_the_whole_s_numbers():
    data = everything.whole("mixed")
    pieces, ids = td.split(data, 7, 1), [40, 3, 17]
    found = td.merge_pieces(td.extract_cells(pieces, ids, fields="c"))
    np.testing.assert_array_equal(found.fields["c"], data.fields["c"].numpy()[sorted(ids)])
    corners, expected = (td.threshold(each, "c", 0.62, fields="c") for each in (pieces, data))
    corners.fields["region"], numbers = map(td.connected_components, (corners, expected))
    assert numbers.values.max() > 1
    np.testing.assert_array_equal(td.merge_pieces(corners).fields["region"], numbers)
