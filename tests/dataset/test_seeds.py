"""Where streamlines start."""

import numpy as np
import pytest

import tack.dataset as td
from tack import io
from tack.dataset import seeds_in_flow


def bands(*speeds, spacing=1.0):
    """A strip of 200 cells across, with a band of 20 rows for each speed."""
    grid = td.uniform_grid((201, 20 * len(speeds) + 1), spacing=spacing)
    grid.fields["v"] = np.outer(np.repeat(speeds, 4000), [1, 0, 0]).astype(np.float32)
    return grid


@pytest.mark.parametrize("scale", [1.0, 1e-17, 1e17])
def test_seeds_are_as_dense_as_the_flow_is_fast(scale):
    grid = bands(scale, 0, 3 * scale, np.nan, spacing=scale)
    counts = np.histogram(seeds_in_flow(grid, "v", 200)[:, 1] / scale, 4, (0, 80))[0]
    assert counts.tolist() == pytest.approx([50, 0, 150, 0], rel=0.1)


def test_pieces_and_their_ghosts_give_the_same_seeds():
    grid = bands(1, 2)
    found = seeds_in_flow(td.split(grid, 5, ghost_layers=2), "v", 300)
    np.testing.assert_allclose(found, seeds_in_flow(grid, "v", 300), rtol=1e-6)


def test_only_cells_with_a_flow_get_one_seed_each():
    assert len(np.unique(seeds_in_flow(bands(0, 1), "v", 10_000), axis=0)) == 4000
    assert len(seeds_in_flow(bands(0), "v", 10)) == 0


def test_a_line_s_seeds_include_its_ends():
    assert td.seeds_on_line((0, 1, 2), (4, 1, 0), 3).tolist() == [[0, 1, 2], [2, 1, 1], [4, 1, 0]]
    assert td.seeds_on_line((0, 1), (4, 1), 1).tolist() == [[2, 1, 0]]


@pytest.mark.parametrize("center", [(1, 2, 3), (1, 2)])
def test_seeds_fill_a_sphere_or_a_disc_evenly(center):
    d = len(center)
    offsets = (td.seeds_in_sphere(center, 2, 4000) - (*center, 0)[:3]) / 2
    assert np.linalg.norm(offsets, axis=1).max() < 1 and not offsets[:, d:].any()
    np.testing.assert_allclose(offsets.mean(axis=0), 0, atol=5e-3)
    np.testing.assert_allclose(np.cov(offsets[:, :d].T), np.eye(d) / (d + 2), atol=5e-3)


@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.backends("cpu-auto", "metal")
def test_a_coarse_and_graded_patch_gets_its_seeds_by_area(backend, count):
    duct = td.rectilinear_grid(*map(np.float32, ([0, 1], [0, 1, 4], [0, 1, 2])))
    duct.fields["v"] = np.tile(np.float32([1, 0, 0]), (duct.num_points, 1))
    duct.sets["inlet"] = ("faces", td.Values(duct, "faces").positions()[:, 0] == 0)
    seeds = td.seeds_on_patch(td.split(duct, count) if count > 1 else duct, "inlet", 200)
    assert len(np.unique(seeds, axis=0)) == 200 and not seeds[:, 0].any()
    assert (seeds[:, 1] < 1).sum() == pytest.approx(50, abs=15)
    assert (seeds[:, 2] < 1).sum() == pytest.approx(100, abs=10)


def test_a_patch_with_no_area_has_no_seeds():
    grid = td.uniform_grid((3, 3))
    assert td.seeds_on_patch(grid, td.Set(grid, "cells", [])).shape == (0, 3)
    with pytest.raises(ValueError, match="count must be from 1"):
        td.seeds_on_patch(grid, count=0)


@pytest.mark.parametrize("space", [td.H1, td.Constant])
@pytest.mark.backends("cpu-auto", "metal")
def test_a_count_of_glyphs_is_even_in_space_and_alike_on_pieces(backend, space):
    # Nine tenths of the cells are in the first half.
    x = np.r_[np.linspace(0, 1, 91), np.linspace(1.1, 2, 10)].astype("f4")
    grid = td.rectilinear_grid(x, np.linspace(0, 1, 41, dtype="f4"))
    places = space(grid).positions()
    grid.fields["at"] = td.Field(space(grid), places)
    grid.fields["v"] = td.Field(space(grid), np.float32(places[:, 1:2] > 0.5) * np.float32([1, 0]))
    whole, pieces = (td.glyphs(d, "v", count=60, shape="cube") for d in (grid, td.split(grid, 3)))
    sites = np.unique(whole.fields["at"].numpy(), axis=0)
    assert len(sites) == 60 and sites[:, 1].min() > 0.5
    assert (sites[:, 0] < 1).sum() == pytest.approx(30, abs=5)
    assert td.integrate(whole) == pytest.approx(60 * 6 * (2 / 60), 1e-4)
    np.testing.assert_array_equal(np.unique(td.merge_pieces(pieces).fields["at"], axis=0), sites)


def test_glyphs_on_a_fine_mesh_are_long_enough_to_see():
    line = td.uniform_grid((401,), spacing=0.25)
    line.fields["v"] = np.tile(np.float32([0, 1e-9]), (401, 1))
    assert td.glyphs(line, "v").bounds[1, 1] == pytest.approx(5)
    assert td.glyphs(line, "v", count=1000).num_cells == td.glyphs(line, "v").num_cells


@pytest.mark.slow
def test_seeds_on_a_real_mesh_s_warped_faces_are_within_the_mesh(sample):
    elbow = io.read(sample("mixing_elbow/mixing_elbow.cas.h5"), fields=[])
    seeds = td.seeds_on_patch(elbow, "wall-inlet", 300)
    assert len(seeds) == 300 and td.probe(elbow, seeds).fields["valid"].numpy().all()
    wall = td.extract_cells(elbow, "wall-inlet")
    assert td.probe(wall, seeds, tolerance=1e-4).fields["valid"].numpy().all()
