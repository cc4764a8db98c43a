"""What only a job of several ranks can show: errors, files, commands and large messages."""

import numpy as np
import pytest

import tack.dataset as td
from tack import io
from tack.interop.vtk.blocks import leaves_of
from tests.interop.grids import arrays_of
from tests.io.test_write import by_vtk
from tests.pieces.everything import whole
from tests.ranks import mpiexec, run_on_ranks
from tests.support import run_script


def test_one_process_never_loads_mpi(tmp_path):
    source = """
        import sys
        import tack.dataset as td
        from tack.cli import execute
        td.merge_pieces(td.split(td.uniform_grid((4, 4)), 3, 1))
        execute(["cache", "info"])
        print([name for name in sys.modules if "mpi4py" in name])
    """
    assert run_script(tmp_path, source).splitlines()[-1] == "[]"


def test_an_error_on_one_rank_is_raised_on_all(tmp_path):
    source = """
        from tack import io
        pieces = td.split(td.wavelet(3), 2, comm=comm)
        is_odd = comm.rank == 1
        with pytest.raises(TypeError, match="must be a DataSet, not str"):
            td.PartitionedDataSet(["no"] if is_odd else [], comm)
        for call in (
            lambda bad: td.contour(pieces, "RTData", np.nan if bad else 100),
            lambda bad: td.gradients(pieces, "RTData", at="nowhere" if bad else "points"),
            lambda bad: td.ghost_cells(pieces, -1 if bad else 1),
            lambda bad: td.probe(pieces, [[0, 0, 0]], tolerance=-1 if bad else 0),
            lambda bad: td.advect(pieces, pieces.geometry, [[1, 0, 0]], steps=0 if bad else 1),
            lambda bad: td.voxel_downsample(pieces, 0 if bad else 1),
            lambda bad: td.merge_points(pieces, -1 if bad else 0),
            lambda bad: td.glyphs(pieces, "RTData", shape="none" if bad else "cone"),
            lambda bad: io.write("a.none" if bad else "a.pvti", pieces),
        ):
            with pytest.raises(ValueError):
                call(is_odd)
        with pytest.raises(KeyError, match="there is no field 'nothing'"):
            td.statistics(pieces, "nothing")
        for piece in pieces:
            piece.fields["u"] = np.zeros(piece.num_cells, "f8" if is_odd else "f4")
        with pytest.raises(ValueError, match="'u' is f32 on cells in piece 0, but f64"):
            td.update_ghosts(pieces, "u")
        assert td.statistics(pieces, "RTData").n == 343
    """
    run_on_ranks(tmp_path, 3, source, timeout=120)


def test_a_rank_with_an_empty_piece_keeps_in_step(tmp_path):
    source = """
        cloud = td.point_cloud(np.eye(3)[: 3 * comm.rank], {"u": np.ones(3 * comm.rank)})
        assert td.statistics(td.PartitionedDataSet([cloud], comm), "u").n == 3
    """
    run_on_ranks(tmp_path, 2, source, timeout=120)


def test_ranks_that_make_different_calls_raise_and_do_not_hang(tmp_path):
    source = """
        pieces = td.split(td.wavelet(3), 2, comm=comm)
        with pytest.raises(RuntimeError, match="the ranks are out of step"):
            pieces.bounds if comm.rank else td.statistics(pieces, "RTData")
        assert td.statistics(pieces, "RTData").n == 343
    """
    run_on_ranks(tmp_path, 2, source, timeout=120)


def test_the_user_s_own_messages_are_left_alone(tmp_path):
    source = """
        request = comm.isend("mine", 1 - comm.rank)
        assert td.split(td.uniform_grid((5, 5)), 2, 1, comm=comm).num_cells == 16
        assert comm.recv() == "mine"
        request.wait()
    """
    run_on_ranks(tmp_path, 2, source)


def test_ranks_share_a_cold_cache(tmp_path):
    source = """
        pieces = td.split(td.wavelet(3), 4, comm=comm)
        assert td.statistics(pieces, "RTData").n == 343
    """
    cache, stamps = tmp_path / "cache", []
    for _ in range(2):
        run_on_ranks(tmp_path, 4, source, TACK_CACHE_DIR=cache)
        stamps.append({file: file.stat().st_ino for file in cache.rglob("*.*")})
    assert stamps[0] == stamps[1] and {file.suffix for file in stamps[0]} == {".tack"}


@pytest.mark.slow
def test_a_message_may_pass_two_gigabytes(tmp_path):
    source = """
        count = 2**28 + 2**20
        piece = td.uniform_grid([3 if comm.rank == 0 else count + 1], 2 * comm.rank, dtype=tack.f64)
        piece.fields["u"] = tack.arange(piece.num_cells, dtype=tack.i64)
        merged = td.merge_pieces(td.PartitionedDataSet([piece], comm))
        if comm.rank == 0:
            assert merged.fields["u"].values.nbytes > 2**31
            assert merged.fields["u"].values.sum() == 1 + count * (count - 1) // 2
    """
    run_on_ranks(tmp_path, 2, source)


def test_ranks_write_their_own_pieces_and_vtk_reads_the_ghosts(tmp_path):
    source = """
        from tack import io
        from tack.io.writing import xml
        from tests.pieces.everything import whole
        saved, save = [], xml.save_mesh
        xml.save_mesh = lambda path, mesh: saved.append(path.name) or save(path, mesh)
        for name, kind in (("a.pvtu", "mixed"), ("a.vtm", "mixed"), ("a.pvti", "grid")):
            data = whole(kind)
            data = td.DataSet(data.topology, data.geometry, {n: data.fields[n] for n in "uc"})
            io.write(name, td.split(data, 3, 1, comm=comm))
            back = io.read(name, comm=comm)
            assert td.statistics(back, "u") == pytest.approx(td.statistics(data, "u"))
            assert td.extract_surface(back).num_cells == td.extract_surface(data).num_cells
            spread = td.split(back, 8)
            assert len(spread) == 2
            assert td.integrate(spread, "c") == pytest.approx(td.integrate(data, "c"))
        assert [name[:7] for name in saved] == [f"piece_{comm.rank}"] * 3 * (comm.rank < 3)
    """
    run_on_ranks(tmp_path, 4, source)
    data = whole("mixed")
    for name in ("a.pvtu", "a.vtm"):
        grids = [mesh for _, mesh in leaves_of(by_vtk(tmp_path / name))]
        assert all(grid.HasAnyGhostCells() and grid.GetPointData().GetGlobalIds() for grid in grids)
        arrays = [arrays_of(grid.GetCellData()) for grid in grids]
        own = [each["GlobalCellIds"][each["vtkGhostType"] == 0] for each in arrays]
        assert sorted(np.concatenate(own)) == [*range(data.num_cells)]
    image = by_vtk(tmp_path / "a.pvti")
    np.testing.assert_array_equal(arrays_of(image.GetPointData())["u"], whole("grid").fields["u"])
    assert not image.HasAnyGhostCells()
    assert by_vtk(tmp_path / "a_pvti" / "piece_1.vti").HasAnyGhostCells()


def test_commands_speak_once(tmp_path):
    grid = td.wavelet(4)
    io.write(tmp_path / "a.pvti", td.split(grid, 2))
    alone, shared = (mpiexec(tmp_path, n, "-m", "tack", "info", "a.pvti") for n in (1, 3))
    assert (shared.returncode, shared.stdout) == (0, alone.stdout) and "512" in alone.stdout

    command = "-m", "tack", "convert", "a.pvti", "b.pvtp", "--contour"
    job = mpiexec(tmp_path, 3, *command, "RTData=200")
    assert (job.returncode, job.stdout.count("Wrote"), job.stderr) == (0, 1, "")
    found, expected = td.merge_pieces(io.read(tmp_path / "b.pvtp")), td.contour(grid, "RTData", 200)
    assert (found.num_points, found.num_cells) == (expected.num_points, expected.num_cells)

    job = mpiexec(tmp_path, 3, *command, "heat=200")
    assert job.returncode and job.stderr.count("tack: error: there is no field 'heat'") == 1
    assert "Traceback" not in job.stderr


def test_expressions_reach_rank_0_in_the_order_of_merging(tmp_path):
    source = """
        data = td.uniform_grid((5, 4, 3))
        x, y, _ = data.positions().T
        data.fields["U"] = np.c_[-y, x, 0 * x]
        pieces = td.split(data, 3, comm=comm)
        u = pieces.fields["U"]
        found = np.c_[pieces.positions(), u.dot(u).numpy(), pieces.compute("curl(U).z").numpy()]
        expected = np.c_[data.positions(), x * x + y * y, 2 + 0 * x]
        np.testing.assert_allclose(found, expected[: 0 if comm.rank else None], atol=1e-5)
    """
    run_on_ranks(tmp_path, 2, source)
