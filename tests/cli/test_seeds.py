"""Where `--streamlines` starts its lines."""

import numpy as np
import pytest

import tack.dataset as td
from tack.cli.seeds import seeds_in_flow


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
