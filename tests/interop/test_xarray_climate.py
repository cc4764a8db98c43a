"""Means over intervals and across gaps, and stations. The oracles are xarray and formulas."""

import os

import numpy as np
import pytest
import xarray as xr

import tack.dataset as td
from tack import io
from tack.cli import execute
from tack.interop.xarray import dataset_to_xarray, xarray_to_dataset
from tack.rendering.annotations.pen import words_of
from tests.interop.climate import curvilinear, formula, over_time, regular, with_bounds

pytestmark = pytest.mark.backends("cpu")

DAYS = np.array([31, 28, 31, 30, 31, 30])
MIDDLES = DAYS.cumsum() - DAYS / 2


def months():
    return with_bounds(over_time(regular(), MIDDLES, calendar="standard"), time=DAYS / 2)


def mean_rise(series, **options):
    mean = series.time_statistics("T", **options).fields["mean"].numpy()
    return (mean - regular()["T"].values.ravel()).mean()


@pytest.mark.parametrize("decode", [xr.decode_cf, lambda source: source])
def test_intervals_weigh_their_lengths(decode):
    source, picks = decode(months()), [0, 1, 5]
    series = xarray_to_dataset(source)
    assert mean_rise(series) == pytest.approx(np.average(MIDDLES, weights=DAYS))
    assert mean_rise(series[::-2]) == pytest.approx(np.average(MIDDLES[1::2], weights=DAYS[1::2]))
    assert mean_rise(series, weights="equal") == pytest.approx(MIDDLES.mean())
    picked = dataset_to_xarray(xarray_to_dataset(source.isel(time=picks)))
    expected = np.average(MIDDLES[picks], weights=DAYS[picks])
    assert mean_rise(xarray_to_dataset(picked)) == pytest.approx(expected)
    # A DataArray names its bounds, but cannot hold them.
    assert mean_rise(xarray_to_dataset(source["T"][picks])) == pytest.approx(MIDDLES[picks].mean())
    assert "time_bounds" not in series.at(20).metadata


def test_instants_keep_the_trapezoid_rule():
    assert mean_rise(xarray_to_dataset(over_time(regular(), [0, 1, 10]))) == pytest.approx(5)


def test_files_that_count_in_other_units_weigh_alike(tmp_path):
    months().isel(time=[0, 1]).to_netcdf(tmp_path / "a.nc")
    later = months().isel(time=[5])
    hours = 24 * later["time"].values, later["time"].attrs | {"units": "hours since 2001-01-01"}
    later = later.assign(time_bnds=24 * later["time_bnds"]).assign_coords(time=("time", *hours))
    later.to_netcdf(tmp_path / "b.nc")
    expected = np.average(MIDDLES[[0, 1, 5]], weights=DAYS[[0, 1, 5]])
    assert mean_rise(io.open(tmp_path / "*.nc")) == pytest.approx(expected)


def test_the_frames_of_a_scan_weigh_alike(tmp_path):
    nibabel = pytest.importorskip("nibabel")
    frames = np.ones((2, 2, 2, 1)) * [9.0, 0, 0]
    nibabel.save(nibabel.Nifti1Image(frames, np.eye(4)), tmp_path / "scan.nii")
    mean = io.open(tmp_path / "scan.nii").time_statistics("values").fields["mean"]
    assert mean.numpy() == pytest.approx(3)


@pytest.mark.parametrize("has_bounds", [False, True])
@pytest.mark.parametrize("lat", [[-85, -75, -65, 65, 75], [75, 65, 55, 5, -45, -55, -65]])
def test_no_cell_bridges_a_gap(lat, has_bounds):
    source = regular([5, 15, 25, 45, 55, 65], lat)
    source = with_bounds(source, lon=5, lat=5) if has_bounds else source
    flat, globe = xarray_to_dataset(source, on="cells"), xarray_to_dataset(source, sphere=True)
    assert td.integrate(flat, "T") == pytest.approx(100 * float(source["T"].sum()))
    mean = td.statistics(globe, "T", weights=td.cell_geometry(globe).measure).mean
    weighted = source["T"].weighted(np.cos(np.radians(source.lat))).mean()
    assert mean == pytest.approx(float(weighted), abs=0.02)
    back = dataset_to_xarray(flat)
    xr.testing.assert_equal(back["T"], source["T"])
    assert (abs(back["lat_bounds"] - back["lat"]) == 5).all() and [*back.data_vars] == ["T"]


def test_points_come_back_without_what_filled_their_gap():
    source = regular(lat=[-85, -75, -65, 65, 75])
    xr.testing.assert_equal(dataset_to_xarray(xarray_to_dataset(source)), source)


def test_a_change_of_resolution_is_no_gap():
    lat = [-60, -40, -20, -10, -5, 0, 5, 10, 20, 40, 60]
    assert not xarray_to_dataset(regular(lat=lat), on="cells").ghosts


@pytest.mark.parametrize("on", ["points", "cells"])
@pytest.mark.parametrize("lon", [[185, 275, 5, 95], [0, 10, 340, 350], [10, 30, 0]])
def test_longitudes_go_back_as_they_came(lon, on):
    source = regular(lon)
    back = dataset_to_xarray(xarray_to_dataset(source, on=on))
    xr.testing.assert_equal(back["T"], source["T"])
    assert on == "points" or (abs(back["lon_bounds"] - back["lon"]) <= 45).all()


@pytest.mark.parametrize("pieces", [1, 2])
def test_a_station_is_found_at_any_longitude(pieces):
    data = xarray_to_dataset(regular(lat=[-85, -75, -65, 65, 75]))
    stations = [[-145, 65], [575, 65], [357.5, 65], [2.5, 65], [15, 0]]
    found = td.probe(data.split(pieces) if pieces > 1 else data, stations).fields["T"].numpy()
    seam = np.interp([2.5, 7.5], [0, 10], formula(np.array([355, 5]), 65))
    assert found == pytest.approx([*[formula(215, 65)] * 2, *seam, np.nan], nan_ok=True)


def test_a_region_does_not_wrap_onto_itself():
    found = td.probe(xarray_to_dataset(regular([5, 15, 25])), [[-345, 5], [100, 5]])
    assert found.fields["valid"].numpy().tolist() == [True, False]


def test_both_ends_of_a_curvilinear_grid_hold_stations():
    source = curvilinear(np.arange(65, 420, 10), [-10, 0, 10], (0, 1, 2, 3))
    stations = np.c_[source["a"].values.ravel(), source["b"].values.ravel()]
    found = td.probe(xarray_to_dataset(source), stations).fields["T"].numpy()
    assert found.tolist() == source["T"].values.ravel().tolist()


def test_a_file_goes_on_a_sphere_that_holds_its_stations(tmp_path):
    months().to_netcdf(path := tmp_path / "heat.nc")
    lon, lat = np.radians([-145, 25])
    up = np.array([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])
    table = io.open(path, sphere=True).probe_history(6_371_000 * up)
    assert table["T"].values == pytest.approx(MIDDLES + formula(215, 25))
    assert not td.probe(io.read(path, sphere=True), 6_500_000 * up).fields["valid"].numpy().any()
    execute(["convert", str(path), str(out := tmp_path / "globe.vtu"), "--sphere", "--step", "0"])
    assert np.linalg.norm(io.read(out).positions(), axis=1) == pytest.approx(6_371_000)
    with pytest.raises(io.ReadError, match="go on a sphere"):
        io.read(out, sphere=True)


def test_a_pass_opens_a_file_a_few_times_and_sees_it_change(tmp_path, monkeypatch):
    source, path, opened = over_time(regular([0, 10], [0, 10]), range(30)), tmp_path / "a.nc", []
    source.to_netcdf(path)
    series, open_groups = io.open(path), xr.open_groups
    monkeypatch.setattr(xr, "open_groups", lambda *x, **y: opened.append(1) or open_groups(*x, **y))
    firsts = [step.fields["T"].numpy()[0] for step in series[:20]]
    assert firsts == source["T"].values[:20, 0, 0].tolist() and len(opened) < 7
    source.assign(T=0 * source["T"]).to_netcdf(path)
    os.utime(path, (0, 0))
    assert not series[20].fields["T"].numpy().any()


def test_tables_and_axes_have_units(tmp_path, capsys):
    months().to_netcdf(path := tmp_path / "heat.nc")
    series, heading = io.open(path)[:2], "time [days since 2001-01-01]"
    assert series.history(lambda step: 1).index.name == heading
    assert [*map(str, series.dates)] == ["2001-01-16 12:00:00", "2001-02-15 00:00:00"]
    execute(["probe", str(path), "--point", "5,5,0", "--steps", ":1"])
    header, row = capsys.readouterr().out.splitlines()
    assert header.startswith(f"{heading},date,") and row.startswith("15.5,2001-01-16 12:00:00,")
    assert words_of("u [m s**-1]") == ["u ", "[m s**-1]"]
