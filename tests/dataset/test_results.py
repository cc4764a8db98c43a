"""Where extremes lie, integrals that skip NaN, results' arithmetic and display, and levels."""

import pickle
import warnings

import numpy as np
import pytest

import tack.dataset as td
from tests.dataset import meshes
from tests.dataset.meshes import filled


@pytest.mark.parametrize("make", [td.H1, td.Constant, td.L2, lambda d: td.Values(d, "faces")])
@pytest.mark.backends("cpu-auto", "metal")
def test_extremes_lie_where_numpy_finds_them(backend, make):
    data = meshes.solids(2, (meshes.TETRA, meshes.HEXAHEDRON), jitter=0.1)
    space = make(data)
    values = np.random.default_rng(0).normal(size=(space.size, 3)).astype("f4")
    values[values.argmax(axis=0)[0], 0] = np.nan
    data.fields["u"] = td.Field(space, values)
    for each in data, td.split(data, 3, 1):
        found = td.statistics(each, "u")
        for at, pick in (found.min_at, np.nanargmin), (found.max_at, np.nanargmax):
            np.testing.assert_allclose(at, space.positions()[pick(values, axis=0)], atol=1e-6)


def test_of_equal_values_in_a_set_the_first_counts_on_any_cutting():
    grid = td.uniform_grid((7, 6))
    x, y, _ = grid.positions().T
    grid.fields["u"] = np.int32((x + y >= 6) & (y > 0))
    grid.sets["top"] = ("points", y >= 4)
    for data in grid, td.split(grid, 5):
        assert td.statistics(data, "u").max_at == (5, 1, 0)
        assert td.statistics(data, "u", where="top").max_at == (2, 4, 0)
    assert np.isnan(td.statistics(grid, "u", where=td.Set(grid, "points", [])).min_at).all()


def test_statistics_still_unpack_to_seven_and_keep_their_positions_in_a_pickle():
    found = td.statistics(td.point_cloud([[0, 0], [1, 2]], {"u": [1.0, 3.0]}), "u")
    assert found == (2, 1, 3, 2, 1, 4, 0) and pickle.loads(pickle.dumps(found)).max_at == (1, 2, 0)
    assert "<th>max_at</th><td>(1, 2, 0)</td>" in found._repr_html_()


@pytest.mark.backends("cpu-auto", "metal")
def test_integrals_skip_the_cells_that_have_a_nan_but_not_an_infinity(backend):
    strip = td.uniform_grid((5, 2))
    x = strip.positions()[:, 0]
    strip.fields["u"] = np.where(x == 0, np.nan, x).astype("f4")
    strip.fields["v"] = np.float32([[np.nan, 0, 1], [0, 0, 2], [0, 0, 3], [0, 0, 4]])
    strip.sets["edge"] = ("faces", td.Values(strip, "faces").positions()[:, 1] == 0)
    for data in strip, td.split(strip, 4):
        assert np.isnan([td.integrate(data, "u"), td.flux(data, "v")]).all()
        assert td.integrate(data, "u", skip_nan=True) == pytest.approx(7.5)
        assert td.integrate(data, "u", where="edge", skip_nan=True) == pytest.approx(7.5)
        assert td.integrate(data, "v", skip_nan=True) == pytest.approx((0, 0, 9))
        assert td.flux(data, "v", skip_nan=True) == pytest.approx(9)
        assert td.force(data, "u", skip_nan=True).force == pytest.approx((0, 0, 7.5))
    strip.fields["c"] = np.float32([np.nan, np.inf, 1, 1])
    assert td.integrate(strip, "c", skip_nan=True) == np.inf


def test_skipping_every_cell_gives_zero_and_not_a_lower_block_s_integral():
    sheet, line = td.uniform_grid((2, 2)), td.uniform_grid((2,), origin=5)
    sheet.fields["c"], line.fields["c"] = np.float32([np.nan]), np.float32([1])
    assert td.integrate(td.PartitionedDataSet([sheet, line]), "c", skip_nan=True) == 0


def test_fluxes_on_faces_skip_nan():
    line = td.uniform_grid((3,))
    phi = td.Field(td.Values(line, "faces", oriented=True), np.float32([np.nan, 1, 2]))
    assert np.isnan(td.flux(line, phi)) and td.flux(line, phi, skip_nan=True) == 2


def test_vector_results_take_part_in_arithmetic():
    box = td.uniform_grid((3, 3), dtype="f8")
    centroid = td.integrate(box, box.geometry) / td.integrate(box)
    assert centroid == (1, 1, 0) and isinstance(centroid, tuple)
    found = td.statistics(box, box.geometry)
    assert 2 * (found.max - found.mean) == (2, 2, 0) and found.max.norm() == 8**0.5


def ramp(is_grid):
    grid = td.uniform_grid((12, 2, 2))
    grid.fields["u"] = filled(td.H1(grid), lambda p: p[:, 0])
    return grid if is_grid else td.threshold(grid, "u")


def levels_of(surface):
    return np.unique(td.merge_pieces(surface).positions()[:, 0].round(4)).tolist()


@pytest.mark.filterwarnings("error")
def test_a_count_of_levels_parts_the_range_equally():
    grid = ramp(True)
    # Means at the points range from 1 to 10, and are linear but in the outer cells.
    grid.fields["c"] = np.float32([1, *np.arange(1.5, 10), 10])
    for data in grid, td.split(grid, 3):
        assert levels_of(td.contour(data, "u", count=10)) == [*range(1, 11)]
        assert levels_of(td.contour(data, "c", count=2)) == [4, 7]
    for options in {}, {"values": 1, "count": 2}:
        with pytest.raises(TypeError, match="either values"):
            td.contour(grid, "u", **options)


@pytest.mark.parametrize("is_grid", [True, False])
@pytest.mark.parametrize(
    ("levels", "what"),
    [
        (99, "surface at 99 is"),
        ([3, 12], "surface at 12 is"),
        ([3, -1, -2], "surfaces at -1, -2 are"),
    ],
)
@pytest.mark.backends("cpu-auto", "metal")
def test_a_level_outside_the_range_warns_once(backend, is_grid, levels, what):
    for data in ramp(is_grid), td.split(ramp(is_grid), 3):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            td.contour(data, "u", [0.5, 10.5])
            td.contour(data, "u", levels)
        expected = f"the {what} empty: 'u' ranges from 0.0 to 11.0"
        assert [(str(each.message), each.filename) for each in caught] == [(expected, __file__)]
