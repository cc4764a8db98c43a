"""Grids with no global ids are taken for one grid only if their cells fill a box once."""

import numpy as np

import tack.dataset as td
from tack.dataset.pieces.layout import layout_of


def test_grids_are_a_tiling_only_if_each_cell_is_covered_once():
    rng, verdicts = np.random.default_rng(0), set()
    for _ in range(60):
        boxes = np.array([piece.bounds for piece in td.split(td.uniform_grid((5, 5, 5)), 4)], int)
        # Moving a piece can leave a gap as large as its overlap, which volumes alone would miss.
        boxes[rng.integers(4), :, rng.integers(3)] += rng.integers(-1, 2)
        boxes -= boxes.min(axis=(0, 1))
        covers = np.zeros(boxes.max(axis=(0, 1)), int)
        for lower, upper in boxes:
            covers[tuple(map(slice, lower, upper))] += 1
        grids = (td.uniform_grid((upper - lower + 1).tolist(), lower) for lower, upper in boxes)
        is_tiling = layout_of(td.PartitionedDataSet(grids)).tiling is not None
        assert is_tiling == (covers == 1).all()
        verdicts.add(is_tiling)
    assert verdicts == {False, True}
