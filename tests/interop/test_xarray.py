"""xarray's datasets and back. The oracles are formulas of the position, and xarray itself."""

import numpy as np
import pytest
import xarray as xr

import tack.dataset as td
from tack.interop.xarray import dataset_to_xarray, xarray_to_dataset
from tests.interop.climate import (
    EAST,
    NORTH,
    curvilinear,
    formula,
    misplaced,
    over_time,
    regular,
    tilted,
    with_bounds,
)

pytestmark = pytest.mark.backends("cpu")

AROUND, POLE_TO_POLE = np.arange(5, 360, 10), np.arange(-85, 90, 10)


def shares(field, array):
    return np.shares_memory(np.from_dlpack(field.values), array.values)


def cell_centres(data):
    ids = np.asarray(data.topology.connectivity).reshape(data.num_cells, -1)
    return data.positions()[ids].mean(axis=1)


# Flat grids.


@pytest.mark.parametrize(
    ("lon", "ends"),
    [
        ([0, 10, 30], [0, 30]),
        ([30, 10, 0], [0, 30]),
        ([10, 30, 0], [0, 30]),
        ([340, 350, 0, 10], [-20, 10]),
        ([160, 170, -180, -170], [160, 190]),
        ([0, 10, 340, 350], [-20, 10]),
        ([-180, -170, 160, 170], [160, 190]),
    ],
)
@pytest.mark.parametrize("dims", [("lat", "lon"), ("lon", "lat")])
def test_coordinates_come_in_any_order_and_direction(lon, ends, dims):
    data = xarray_to_dataset(regular(lon, [50, 20, 10]).transpose(*dims))
    assert data.bounds[:, :2].T.tolist() == [ends, [10, 50]]
    assert misplaced(data) < 1e-9


@pytest.mark.parametrize("options", [{}, {"on": "cells"}, {"sphere": True}])
def test_memory_is_shared_whichever_way_latitude_runs(options):
    source = regular(lat=POLE_TO_POLE[::-1])
    data = xarray_to_dataset(source, **options)
    assert shares(data.fields["T"], source["T"])
    assert shares(data.fields["T"], dataset_to_xarray(data)["T"])


def test_bounds_give_the_cells():
    source = with_bounds(regular([350, 0, 10], [40, 10]), lon=5, lat=15)
    source["lat_bnds"][:] = [[60, 30], [30, 0]]
    data = xarray_to_dataset(source)
    assert isinstance(data.fields["T"].space, td.Constant)
    assert np.unique(data.positions()[:, 0]).tolist() == [-15, -5, 5, 15]
    assert np.unique(data.positions()[:, 1]).tolist() == [0, 30, 60]
    back = dataset_to_xarray(data)
    assert back["lat"].values.tolist() == [40, 10]
    assert back["lat_bounds"].values.tolist() == [[60, 30], [30, 0]]
    assert xarray_to_dataset(source["T"]).num_cells == 6


def test_bounds_that_overlap_are_named():
    with pytest.warns(UserWarning, match="bounds of 'lon' overlap"):
        data = xarray_to_dataset(with_bounds(regular([0, 20, 40]), lon=15, lat=5))
    assert data.bounds[:, 0].tolist() == [-10, 50]


@pytest.mark.parametrize(
    ("attrs", "sign"),
    [({"positive": "up"}, 1), ({"positive": "DOWN", "units": "m"}, -1), ({"units": "hPa"}, -1)],
)
def test_z_points_up(attrs, sign):
    levels = xr.DataArray([10.0, 50.0, 200.0], dims="k")
    source = regular([0, 10], [0, 10]).assign_coords(k=("k", levels.values, attrs))
    source["level"] = (0 * source["T"] + levels).transpose("lon", "k", "lat")
    data = xarray_to_dataset(source, fields="level")
    assert (data.fields["level"].numpy() == sign * data.positions()[:, 2]).all()
    assert dataset_to_xarray(data)["k"].values.tolist() == [10, 50, 200]


@pytest.mark.parametrize("corners", [None, (0, 1, 2, 3), (2, 1, 0, 3), (0, 1, 3, 2)])
def test_a_curvilinear_region_across_the_date_line_stays_one_grid(corners):
    source = curvilinear([160, 170, 180, 190, 200], [10, 20, 30], corners)
    data = xarray_to_dataset(source.transpose("i", "j", ...) if corners else source)
    assert data.topology.point_dims in [(5, 3, 1), (4, 6, 1)]
    assert np.ptp(data.bounds[:, 0]) < 60
    places = cell_centres(data) if corners else data.positions()
    assert data.fields["T"].numpy() == pytest.approx(formula(*places.T[:2]), abs=0.1)


@pytest.mark.parametrize("corners", [None, (0, 1, 2, 3)])
def test_no_flat_cell_of_a_global_curvilinear_grid_spans_the_map(corners):
    data = xarray_to_dataset(curvilinear(AROUND, POLE_TO_POLE + 2, corners).isel(j=slice(1, -1)))
    lon, lat = data.positions()[np.asarray(data.topology.connectivity).reshape(-1, 4)].T[:2]
    assert np.ptp(lon, axis=0)[abs(lat).max(axis=0) < 70].max() < 40
    assert corners or misplaced(data) < 1e-9


def test_a_rotated_pole_is_undone():
    source = xr.Dataset(coords={"rlon": [-20.0, 0, 30], "rlat": [-10.0, 25]})
    heat = formula(*tilted(source["rlon"].values, source["rlat"].values[:, None]))
    source["T"] = ("rlat", "rlon"), heat, {"grid_mapping": "pole"}
    pole = {"grid_north_pole_longitude": 180, "grid_north_pole_latitude": 60}
    source["pole"] = (), 0, {"grid_mapping_name": "rotated_latitude_longitude"} | pole
    assert misplaced(xarray_to_dataset(source)) < 1e-9
    assert xarray_to_dataset(source, x="rlon", y="rlat").bounds[:, 0].tolist() == [-20, 30]


def test_a_map_s_own_axes_are_used_while_it_is_flat():
    source = curvilinear([0, 10, 20], [0, 10])
    attrs = {"standard_name": "projection_x_coordinate"}, {"axis": "Y", "units": "km"}
    source = source.assign_coords(i=("i", [1, 2, 4], attrs[0]), j=("j", [7, 8], attrs[1]))
    data = xarray_to_dataset(source)
    assert (data.bounds[1, :2].tolist(), [*data.fields]) == ([4, 8], ["T", "a", "b"])
    assert misplaced(xarray_to_dataset(source, sphere=True, on="points"), sphere=True) < 1e-9


def test_an_array_with_no_coordinates_has_its_indices():
    data = xarray_to_dataset(xr.DataArray(np.arange(24.0).reshape(2, 3, 4)))
    assert (data.fields["values"].numpy() == data.positions() @ [1, 4, 12]).all()


def test_stations_are_points_whatever_their_times():
    lon, lat = np.array([0.0, 50, 20]), np.array([5.0, -5, 60])
    when = np.array(["2001", "2002", "2003"], "M8[ns]")
    places = {"lon": ("n", lon, EAST), "lat": ("n", lat, NORTH), "time": ("n", when)}
    data = xarray_to_dataset(xr.Dataset({"T": ("n", formula(lon, lat))}, places))
    assert data.num_points == 3 and misplaced(data) < 1e-9


# Variables.


def test_packed_values_and_fill_values_are_decoded():
    attrs = {"scale_factor": 0.5, "add_offset": 100.0, "_FillValue": np.int16(-1), "units": "K"}
    packed = xr.DataArray(np.int16([[0, -1], [2, 4]]), dims=("y", "x"), name="T", attrs=attrs)
    field = xarray_to_dataset(packed).fields["T"]
    assert np.array_equal(field.numpy(), [100, np.nan, 101, 102], equal_nan=True)
    assert field.units == "K"


def test_no_variable_is_lost():
    source = regular([0, 10, 20], [0, 10]).assign_attrs(title="A run")
    source = source.assign_coords(lon_u=("lon_u", [5.0, 15], EAST), member=[3, 7])
    source["u"] = ("lat", "lon_u"), np.ones((2, 2))
    source["rain"] = source["member"] + 0 * source["T"]
    source["weight"] = "lat", [0.25, 0.75]
    source["kind"] = source["T"].astype(str)
    with pytest.warns(UserWarning, match="'kind' holds"):
        data = xarray_to_dataset(source)
    whole, staggered = data
    assert (whole.name, staggered.name) == ("lat_lon", "lat_lon_u")
    assert [*whole.fields] == ["T", "rain_member_3", "rain_member_7"]
    assert (whole.fields["rain_member_7"].numpy() == 7).all()
    assert staggered.bounds[:, 0].tolist() == [5, 15]
    assert (data.metadata["title"], data.metadata["weight"].tolist()) == ("A run", [0.25, 0.75])
    assert xarray_to_dataset(source, fields="u").num_points == 4


def test_a_variable_of_too_many_members_is_named():
    source = regular([0, 10], [0, 10])
    source["many"] = source["T"].expand_dims(member=1001)
    with pytest.warns(UserWarning, match="'many' would be 1,001 fields"):
        assert [*xarray_to_dataset(source).fields] == ["T"]
    assert xarray_to_dataset(source, fields="many", z="member").num_points == 4004


@pytest.mark.parametrize(
    ("source", "options", "error", "words"),
    [
        (np.ones(3), {}, TypeError, "not ndarray"),
        (regular(), {"fields": "t"}, KeyError, "Did you mean 'T'"),
        (regular(), {"x": "lonn"}, KeyError, "no coordinate 'lonn'"),
        (regular(), {"sphere": 2.0}, TypeError, "radius="),
        (regular(lat=[0, 10, 10]), {}, ValueError, "'lat' has the value 10 more than once"),
        (regular(lat=[0, np.nan]), {}, ValueError, "'lat' has missing values"),
        (regular(lat=[0, 100]), {"sphere": True}, ValueError, "past a pole"),
        (xr.DataArray(np.ones((2, 2))), {"sphere": True}, ValueError, "needs longitudes"),
    ],
)
def test_bad_input_is_named(source, options, error, words):
    with pytest.raises(error, match=words):
        xarray_to_dataset(source, **options)


# Time.


@pytest.mark.parametrize("calendar", ["360_day", "noleap", "standard"])
def test_time_is_a_series_and_comes_back_as_dates(calendar):
    source = xr.decode_cf(over_time(regular(), [400, 15, 59.5], calendar=calendar))
    series = xarray_to_dataset(source.transpose("lat", "time", "lon"))
    assert series.times == [15, 59.5, 400]
    assert misplaced(series[1]) == pytest.approx(59.5)
    assert series[0].topology is series[2].topology
    xr.testing.assert_equal(dataset_to_xarray(series), source.sortby("time"))
    assert xarray_to_dataset(source.isel(time=0)).metadata["time"] == 400


def test_times_that_repeat_are_numbered():
    with pytest.warns(UserWarning, match="times repeat"):
        assert xarray_to_dataset(over_time(regular(), [3, 3])).times == [0, 1]


def test_time_may_be_an_axis():
    data = xarray_to_dataset(over_time(regular(), [0, 4, 9]).isel(lat=0), y="time")
    assert data.bounds[:, 1].tolist() == [0, 9]


def test_steps_with_other_cells_are_refused():
    with pytest.raises(ValueError, match="step 1 has other cells"):
        dataset_to_xarray(td.Series([td.uniform_grid((2, 2)), td.uniform_grid((3, 2))]))


# The sphere.

GLOBES = {
    "cells": (regular(), None),
    "falling": (regular(np.arange(-180, 180, 10), np.arange(90, -91, -10)), None),
    "repeated meridian": (regular(np.arange(0, 361, 10)), None),
    "points": (regular(np.arange(0, 360, 10), np.arange(-90, 91, 10)), "points"),
    "curvilinear": (curvilinear(AROUND, POLE_TO_POLE, (3, 2, 1, 0)), None),
}


@pytest.mark.parametrize("name", GLOBES)
def test_a_globe_is_closed_and_faces_outward(name):
    source, on = GLOBES[name]
    globe = xarray_to_dataset(source, sphere=True, radius=2, on=on)
    ids, offsets = np.asarray(globe.topology.connectivity), np.asarray(globe.topology.offsets)
    following = np.roll(ids, -1)
    following[offsets[1:] - 1] = ids[offsets[:-1]]
    assert {*zip(ids, following, strict=True)} == {*zip(following, ids, strict=True)}
    assert globe.num_points - len(ids) // 2 + globe.num_cells == 2
    a, b, c = (globe.positions()[ids[offsets[:-1] + k]] for k in range(3))
    assert ((np.cross(b - a, c - a) * a).sum(axis=1) > 0).all()
    assert np.linalg.norm(globe.positions(), axis=1) == pytest.approx(2)


@pytest.mark.parametrize("on", ["points", "cells"])
def test_a_periodic_curvilinear_grid_with_no_bounds_has_no_seam(on):
    globe = xarray_to_dataset(curvilinear(AROUND, [-10, 0, 10]), sphere=True, on=on)
    assert globe.num_points == 36 * (3 if on == "points" else 4)
    assert globe.num_cells == 36 * (2 if on == "points" else 3)
    assert on == "cells" or misplaced(globe, sphere=True) < 1e-9


@pytest.mark.parametrize("step", [10, 2])
def test_the_area_mean_is_xarray_s_weighted_mean(step):
    """A flat cell's area is off by a share that varies by step² / 8 from equator to pole."""
    source = regular(np.arange(step / 2, 360, step), np.arange(step / 2 - 90, 90, step))
    heat = source["T"].where((source["lon"] > 100) | (source["lat"] < 20))
    globe = xarray_to_dataset(heat, sphere=True)
    mean = td.statistics(globe, "T", weights=td.cell_geometry(globe).measure).mean
    weighted = heat.weighted(np.cos(np.radians(heat.lat))).mean()
    error = np.radians(step) ** 2 / 8 * float(heat.std())
    assert mean == pytest.approx(float(weighted), abs=error)


@pytest.mark.parametrize("depths", [[100.0, 300.0], [300.0, 100.0]])
def test_levels_make_a_shell(depths):
    source = regular().expand_dims(depth=depths)
    source["depth"].attrs["units"] = "m"
    shell = xarray_to_dataset(source, sphere=True, radius=1000)
    assert np.unique(np.linalg.norm(shell.positions(), axis=1).round(6)).tolist() == [
        600,
        800,
        1000,
    ]
    assert td.integrate(shell) == pytest.approx(4 / 3 * np.pi * (1000**3 - 600**3), rel=0.02)
    assert td.cell_geometry(shell).measure.numpy().min() > 0


# Tack's own meshes.


def bent():
    grid = td.uniform_grid((3, 4, 2))
    return td.DataSet(
        td.StructuredTopology((3, 4, 2)), grid.positions() ** 2 + 0.1 * grid.positions()[:, ::-1]
    )


MESHES = {
    "uniform": lambda: td.uniform_grid((3, 4, 2), origin=1),
    "upright": lambda: td.rectilinear_grid([0, 1, 4], [5], [3, 2, 0]),
    "curvilinear": bent,
    "mixed": lambda: td.DataSet(
        td.UnstructuredTopology([5, 9], [0, 3, 7], [0, 1, 2, 1, 3, 4, 2]),
        [[0, 0], [1, 0], [1, 1], [2, 0], [2, 1]],
    ),
}


@pytest.mark.parametrize("name", MESHES)
@pytest.mark.parametrize("spaces", [[td.H1], [td.Constant], [td.H1, td.Constant]])
def test_a_mesh_comes_back(name, spaces):
    data, random = MESHES[name](), np.random.default_rng(0)
    for space in (kind(data) for kind in spaces):
        for stem, shape in {"x": (), "time": (3,), "stress": (3, 3)}.items():
            values = random.random((space.size, *shape))
            stem = stem if space.entities == "points" else f"{stem}2"
            data.fields[stem] = td.Field(space, values, units="Pa")
    back = xarray_to_dataset(dataset_to_xarray(data))
    assert np.array_equal(back.positions(), data.positions())
    assert np.array_equal(back.topology.connectivity, data.topology.connectivity)
    assert [*back.fields] == [*data.fields]
    for stem, field in data.fields.items():
        assert (back.fields[stem].space.entities, back.fields[stem].units) == (
            field.space.entities,
            "Pa",
        )
        assert np.array_equal(back.fields[stem].numpy(), field.numpy())
