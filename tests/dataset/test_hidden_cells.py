"""On a blanked grid, every filter gives what it gives on the visible cells alone."""

import functools

import numpy as np
import pytest

import tack.dataset as td
from tests.dataset import meshes
from tests.pieces import everything
from tests.pieces.everything import compare, rows_of_values, same_rows, with_fields

pytestmark = pytest.mark.filterwarnings("ignore:left out, since the output has no place")

HIDDEN_POINT, HIDDEN_CELL = 2, 32
KEEP_HIDDEN = {"orient", "transform", "reflect", "rotated_copies", "warp"}
MORE = {
    "boundary": lambda d: [
        td.integrate(d, "c", where=td.boundary(d)),
        td.flux(d, "w", where=td.boundary(d)),
        td.statistics(d, "c", where=td.boundary(d)),
        td.extract_cells(d, td.boundary(d), fields=["u", "c"]),
    ],
    "flux": lambda d: [td.flux(d, "w", where=at) for at in (None, "left", "low")],
    "project": lambda d: [td.project(d, "c", td.Values(d, "faces"))],
    "refine": lambda d: [td.statistics(td.refine(d, fields="u"), "u")],
    "slice_plane": lambda d: [td.slice_plane(d, (0, 0, 0.25), (0, 0, 1), fields=["u", "c"])],
    "statistics": lambda d: [td.statistics(d, name, where="low") for name in "uc"],
}


@functools.cache
def blanked_and_visible(junk):
    """The cells that are flagged leave points that are not flagged, but that no cell shows."""
    grid = everything.whole("grid")
    cells = grid.topology.connectivity.numpy().reshape(-1, 8)
    is_hidden, is_flagged = np.isin(np.arange(210), [58, 209]), np.isin(np.arange(120), [0, 5, 75])
    is_shown = ~(is_flagged | is_hidden[cells].any(axis=1))
    grid.ghosts.points, grid.ghosts.cells = HIDDEN_POINT * is_hidden, HIDDEN_CELL * is_flagged
    used, ids = np.unique(cells[is_shown], return_inverse=True)
    code = grid.topology.shape.code
    visible = meshes.dataset(grid.positions()[used], [(code, c) for c in ids.reshape(-1, 8)], "f8")
    masks = {"uv": ~np.isin(np.arange(210), used), "cw": ~is_shown}
    masks["broken",] = np.repeat(~is_shown, 8)
    for names, mask in masks.items():
        for name in names:
            values = grid.fields[name].numpy()
            values[mask] = junk
            grid.fields[name] = td.Field(grid.fields[name].space, values)
    grid.fields["through"] = td.upwind_flux(grid, "c", (1, 2, 3))
    return grid, with_fields(visible)


def check(found, expected, data, visible):
    if isinstance(expected, list | tuple):
        for one, other in zip(found, expected, strict=True):
            check(one, other, data, visible)
    elif isinstance(expected, td.Field | td.Set):
        pairs = (
            zip(data, found, strict=True)
            if isinstance(data, td.PartitionedDataSet)
            else [(data, found)]
        )
        rows = np.vstack([rows_of_values(*pair) for pair in pairs])
        same_rows(rows_of_values(visible, expected), rows, as_many=False)
    else:
        if isinstance(found, td.DataSet):
            found = td.PartitionedDataSet([found])
        compare(found, expected, td.split(visible, 1), visible)


def results(name, data):
    found = everything._listed(everything.CALLS[name](data))
    if name in KEEP_HIDDEN:
        return [td.as_polyhedra(each) for each in found]
    if name == "face_geometry":
        # A normal leaves side 0, which may be the hidden cell.
        return [found[0].area]
    return found + MORE.get(name, lambda d: [])(data)


@pytest.mark.parametrize("name", everything.CALLS)
def test_hidden_values_reach_no_result(name):
    expected = results(name, visible := blanked_and_visible(1e6)[1])
    grids = [blanked_and_visible(junk)[0] for junk in (1e6, np.nan)]
    for data in *grids, td.split(grids[0], 3):
        check(results(name, data), expected, data, visible)


def test_a_box_of_a_blanked_grid_stays_a_blanked_grid():
    box = td.extract_extent(blanked_and_visible(1e6)[0], (0, 2, 0, 1, 0, 1))
    assert box.ghosts.cells.numpy().tolist() == [HIDDEN_CELL, 0]


def test_a_hole_on_any_device(backend):
    grid = td.uniform_grid((5, 5, 5))
    is_hidden = np.arange(125) == 31
    grid.fields["x"] = np.where(is_hidden, np.float32(1e6), grid.positions()[:, 0])
    grid.ghosts.points = HIDDEN_POINT * is_hidden
    slopes = td.statistics(grid, td.gradients(grid, "x", at="points"))
    assert slopes.min == slopes.max == pytest.approx((1, 0, 0))
    assert (slopes.n, slopes.nans) == ((117,) * 3, (0,) * 3)
    assert td.integrate(grid, where=td.boundary(grid)) == pytest.approx(96)
    assert td.flux(grid, grid.geometry) == pytest.approx(3 * 56)
