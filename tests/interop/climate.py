"""Small datasets as climate models write them, whose values are a formula of their place."""

import numpy as np
import xarray as xr

EAST, NORTH = {"units": "degrees_east"}, {"units": "degrees_north"}


def formula(lon, lat):
    return 280 + 20 * np.cos(np.radians(lat)) ** 2 + 5 * np.sin(np.radians(lon + 10)) + lat / 9


def regular(lon=None, lat=None):
    lon = np.arange(5.0, 360, 10) if lon is None else np.asarray(lon, float)
    lat = np.arange(-85.0, 90, 10) if lat is None else np.asarray(lat, float)
    heat = ("lat", "lon"), formula(lon, lat[:, None]), {"units": "K"}
    return xr.Dataset({"T": heat}, {"lon": ("lon", lon, EAST), "lat": ("lat", lat, NORTH)})


def with_bounds(source, **halves):
    for name, half in halves.items():
        values = source[name].values
        source[f"{name}_bnds"] = (name, "bnds"), np.c_[values - half, values + half]
        source[name].attrs["bounds"] = f"{name}_bnds"
    return source


def over_time(source, times, units="days since 2001-01-01", calendar="360_day"):
    """The field rises by its time's number."""
    time = xr.DataArray(np.asarray(times, float), dims="time")
    heat = (time + source["T"]).assign_attrs(units="K")
    return source.assign(T=heat).assign_coords(
        time=("time", time.values, {"units": units, "calendar": calendar})
    )


def tilted(lon, lat):
    """The true angles in a grid whose pole is at 60 degrees north, by spherical trigonometry."""
    lon, lat, tilt = np.radians(lon), np.radians(lat), np.radians(30)
    north = np.arcsin(np.sin(lat) * np.cos(tilt) + np.cos(lat) * np.sin(tilt) * np.cos(lon))
    along = np.cos(tilt) * np.cos(lat) * np.cos(lon) - np.sin(tilt) * np.sin(lat)
    return np.degrees(np.arctan2(np.cos(lat) * np.sin(lon), along)), np.degrees(north)


def curvilinear(i, j, corners=None):
    """A tilted grid of 10 degrees. `corners` gives the order of its bounds, if it has any."""
    i, j = np.asarray(i, float), np.asarray(j, float)[:, None]
    lon, lat = tilted(i, j)
    dims = "j", "i"
    source = xr.Dataset(
        {"T": (dims, formula(lon, lat))}, {"a": (dims, lon, EAST), "b": (dims, lat, NORTH)}
    )
    if corners:
        across, along = np.array([(-5, -5), (5, -5), (5, 5), (-5, 5)])[[*corners]].T
        for name, values in zip(
            "ab", tilted(i[:, None] + across, j[..., None] + along), strict=True
        ):
            source[f"{name}_bnds"] = (*dims, "vertices"), values
            source[name].attrs["bounds"] = f"{name}_bnds"
    return source


def angles_of(positions):
    x, y, z = positions.T
    return np.degrees(np.arctan2(y, x)), np.degrees(np.arctan2(z, np.hypot(x, y)))


def misplaced(data, name="T", sphere=False):
    """How far the field is from the formula, at the places that Tack gives its values."""
    positions = data.fields[name].space.positions()
    lon, lat = angles_of(positions) if sphere else positions.T[:2]
    return abs(data.fields[name].numpy() - formula(lon, lat)).max()
