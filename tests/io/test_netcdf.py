"""netCDF files and zarr stores. The oracles are netCDF's own library, xarray and formulas."""

import os
import shutil
import sys
from pathlib import Path

import netCDF4
import numpy as np
import pytest
import xarray as xr

import tack.dataset as td
from tack import io
from tack.cli import execute
from tack.interop.xarray import xarray_to_dataset
from tests.interop.climate import misplaced, over_time, regular

pytestmark = pytest.mark.backends("cpu")

KINDS = {"classic.nc": "NETCDF3_CLASSIC", "hdf.nc": "NETCDF4", "two.zarr": 2, "three.zarr": 3}


def written(folder, name, source=None, **options):
    source = over_time(regular(), [15, 45, 75]) if source is None else source
    if name.endswith(".zarr"):
        source.to_zarr(folder / name, zarr_format=KINDS[name], consolidated=False, **options)
    else:
        source.to_netcdf(folder / name, format=KINDS.get(name), engine="netcdf4", **options)
    return folder / name


def sample(name):
    if not (folder := os.environ.get("TACK_TEST_DATA")):
        pytest.skip("TACK_TEST_DATA is not set")
    return Path(folder, name)


@pytest.mark.parametrize("name", KINDS)
def test_each_kind_of_file_is_a_series(tmp_path, name):
    source = over_time(regular(), [15, 45, 75])
    source["T"][2, 0, 0] = np.nan
    packing = {"dtype": "i2", "scale_factor": 0.01, "add_offset": 300.0, "_FillValue": -32768}
    path = written(tmp_path, name, source, encoding={"T": packing})
    assert io.times(path) == [15, 45, 75]
    assert misplaced(io.read(path, step=1)) == pytest.approx(45, abs=0.01)
    *_, last = io.open(path, fields="T")
    assert np.flatnonzero(np.isnan(last.fields["T"].numpy())).tolist() == [0]
    assert (last.fields["T"].units, last.metadata["calendar"]) == ("K", "360_day")
    with pytest.raises(IndexError, match="steps are 0 to 2"):
        io.read(path, step=3)


def test_files_that_count_from_different_dates_are_one_series(tmp_path):
    written(tmp_path, "run_1.nc", over_time(regular(), [0, 180]))
    written(tmp_path, "run_2.nc", over_time(regular(), [0, 48], "hours since 2002-01-01"))
    series = io.open(tmp_path / "run_*.nc")
    assert series.times == [0, 180, 360, 362]
    assert misplaced(series[3]) == pytest.approx(48)
    assert series[3].metadata["time_units"] == "days since 2001-01-01"
    assert "time_units" not in io.open(tmp_path / "run_*.nc", times=range(4))[3].metadata
    written(tmp_path, "run_3.nc", over_time(regular(), [900], calendar="noleap"))
    with pytest.raises(io.ReadError, match=r"run_3.*its calendar is noleap"):
        io.open(tmp_path / "run_*.nc")


def test_groups_are_blocks_with_their_parents_coordinates(tmp_path):
    source = over_time(regular(), [1, 2])
    path = written(tmp_path, "groups.nc", source.drop_vars("T"))
    for group in ("air", "sea/top"):
        xr.Dataset({"T": source["T"].variable}).to_netcdf(path, "a", group=group)
    with xr.open_datatree(path) as tree:
        for data in (io.read(path, step=1), xarray_to_dataset(tree)[1]):
            assert [piece.name for piece in data] == ["air", "sea/top"]
            assert [*map(misplaced, data)] == pytest.approx([2, 2])


def test_what_was_never_written_is_nan(tmp_path):
    with netCDF4.Dataset(tmp_path / "half.nc", "w") as file:
        file.createDimension("x", 3)
        file.createVariable("T", "f4", ["x"])[:2] = [1, 2]
    found = io.read(tmp_path / "half.nc").fields["T"].numpy()
    assert np.array_equal(found, [1, 2, np.nan], equal_nan=True)


@pytest.mark.parametrize("name", ["classic.nc", "hdf.nc"])
@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.99])
def test_a_file_that_is_cut_short_is_refused(tmp_path, name, share):
    content = (path := written(tmp_path, name)).read_bytes()
    path.write_bytes(content[: int(share * len(content))])
    with pytest.raises(io.ReadError, match=r"cut short|empty"):
        io.read(path)


@pytest.mark.parametrize(
    ("name", "part"),
    [
        *(("two.zarr", part) for part in ("T/0.0.0", "T/.zarray", "lon/.zattrs")),
        *(("three.zarr", part) for part in ("T/c/0/0/0", "T/zarr.json", "zarr.json")),
    ],
)
def test_a_damaged_store_is_refused(tmp_path, name, part):
    file = written(tmp_path, name) / part
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    with pytest.raises(io.ReadError, match="damaged"):
        io.read(tmp_path / name)


@pytest.mark.parametrize(("name", "module"), [("hdf.nc", "xarray"), ("two.zarr", "zarr")])
def test_a_missing_library_names_the_extra(tmp_path, monkeypatch, name, module):
    path = written(tmp_path, name)
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ImportError, match=rf"^{module} is not installed.*`xarray` extra.*\Z"):
        io.read(path)


def test_exodus_may_be_named_as_netcdf(tmp_path):
    shutil.copy(original := sample("disk_out_ref.ex2"), tmp_path / "disk.nc")
    assert io.open(tmp_path / "disk.nc")[0].num_cells == io.read(original).num_cells == 7472


def test_the_commands_take_them(tmp_path, capsys):
    path, out = str(written(tmp_path, "three.zarr")), str(tmp_path / "out.pvd")
    assert execute(["info", path]) == 0
    assert "T [K]" in capsys.readouterr().out
    assert execute(["convert", path, out]) == 0
    assert misplaced(last := io.read(out, step=2)) == pytest.approx(75)
    assert last.fields["T"].units == "K"


def test_sea_surface_temperatures():
    path = sample("tos_O1_2001-2002.nc")
    with netCDF4.Dataset(path) as file:
        assert io.times(path) == file["time"][:].tolist()
        expected = file["tos"][17].filled(np.nan).ravel()
    flat = io.read(path, step=17)
    assert np.array_equal(flat.fields["tos"].numpy(), expected, equal_nan=True)
    assert flat.bounds[:, :2].tolist() == [[0, -80], [360, 90]]
    with xr.open_dataset(path) as source:
        globe = xarray_to_dataset(source, sphere=True)[17]
        weighted = source["tos"][17].weighted(np.cos(np.radians(source["lat"]))).mean()
    mean = td.statistics(globe, "tos", weights=td.cell_geometry(globe).measure).mean
    assert mean == pytest.approx(float(weighted), abs=1e-3)
