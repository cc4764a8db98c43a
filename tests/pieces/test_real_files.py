"""Files that solvers wrote in pieces."""

import numpy as np
import pytest
from scipy.spatial import cKDTree

import tack.dataset as td
from tack import io
from tests.ranks import run_on_ranks

VESSELS = "blood_vessels/T0000000500.pvtu"
PLATE = "ogs_mechanics_ghost/mesh_ts_1_t_1_000000.pvtu"


def test_on_ranks(tmp_path, sample):
    source = f"""
        from tack import io
        vessels = io.read({str(sample(VESSELS))!r}, comm=comm)
        assert td.integrate(td.extract_surface(vessels)) == pytest.approx(15_978)
        assert td.integrate(io.read({str(sample(PLATE))!r}, comm=comm)) == pytest.approx(1)
    """
    run_on_ranks(tmp_path, 3, source)


def test_vorticity_shows_no_seams(sample):
    from vtkmodules.vtkFiltersCore import vtkStaticCleanUnstructuredGrid
    from vtkmodules.vtkIOXML import vtkXMLPUnstructuredGridReader

    from tack.interop.vtk import vtk_to_dataset

    reader = vtkXMLPUnstructuredGridReader(file_name=str(sample(VESSELS)))
    whole = vtk_to_dataset((reader >> vtkStaticCleanUnstructuredGrid())())
    pieces = io.read(sample(VESSELS))
    found, expected = (
        td.flow_quantities(each, td.gradients(each, "velocity", at="points")).vorticity
        for each in (pieces, whole)
    )
    assert td.statistics(pieces, "node_value").n == whole.num_points < pieces.num_points
    points, scale = cKDTree(whole.positions()), abs(expected.numpy()).max()
    for piece, values in zip(pieces, found, strict=True):
        there = expected.numpy()[points.query(piece.positions())[1]]
        np.testing.assert_allclose(values, there, atol=1e-5 * scale)


def test_a_file_s_own_ghosts_count_once_and_can_be_updated(sample):
    pieces = io.read(sample(PLATE))
    assert td.integrate(td.feature_edges(pieces)) == pytest.approx(4)
    pieces.fields["area"] = td.cell_geometry(pieces).measure
    values, is_ghost = pieces[1].fields["area"].values, pieces[1].ghosts.cells.numpy() == 1
    expected = values.numpy()
    values[:] = np.where(is_ghost, 0, expected)
    td.update_ghosts(pieces, "area")
    np.testing.assert_allclose(values, expected, 1e-12)


def test_blocks_join_by_a_solver_s_ids_only_where_they_meet(sample):
    shell = io.read(sample("blow_multiblock/ex-blow_5.vtm"))
    ids = np.concatenate([each.numpy() for each in shell.fields["GlobalNodeId"]])
    assert td.merge_pieces(shell).num_points == len(set(ids)) < len(ids)
    copies = io.read(sample("many_blocks/many_blocks.vtm"))
    rows = [[*p.fields["GlobalNodeId"].numpy()[:, None].T, *p.positions().T] for p in copies]
    assert td.merge_pieces(copies).num_points == len(np.unique(np.hstack(rows), axis=1).T)
