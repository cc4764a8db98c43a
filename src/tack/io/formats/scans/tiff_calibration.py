"""The size and the place of a TIFF file's voxels, as OME, ImageJ, GeoTIFF or its tags give them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np

from tack.interop.host.ragged import HostArray
from tack.io.errors import BadFileError
from tack.io.formats.scans.volumes import scaled
from tack.notices import warn

_METRES = {"pm": 1e-12, "Å": 1e-10, "nm": 1e-9, "µm": 1e-6, "mm": 1e-3, "cm": 1e-2, "m": 1.0}
_SECONDS = {"ns": 1e-9, "µs": 1e-6, "ms": 1e-3, "msec": 1e-3, "min": 60.0, "h": 3600.0}
_SPELLINGS = dict.fromkeys(("um", "micron", "microns", "\\u00B5m", "μm"), "µm")
_MILLIMETRES = {2: 25.4, 3: 10.0, 4: 1.0, 5: 1e-3}
"""By the code in `ResolutionUnit`."""

_STRAIGHT_LINE = 0
"""The calibration function of ImageJ that is a slope and an intercept."""


class Calibration(NamedTuple):
    """The columns of `axes` are the steps between voxels. The last is 0 if it is not known."""

    origin: HostArray
    axes: HostArray
    unit: str = ""
    interval: float = 1.0
    channels: Sequence[str] = ()
    slope: float = 1.0
    intercept: float = 0.0

    def calibrated(self, values: HostArray) -> HostArray:
        return scaled(values, self.slope, self.intercept)


def calibration_of(tiff: Any, number: int) -> Calibration:
    """That of one of the file's series."""
    series = tiff.series[number]
    if series.kind == "ome":
        return _of_ome(tiff.ome_metadata, number)
    tags = series.keyframe.tags
    if "ModelTransformationTag" in tags or "ModelPixelScaleTag" in tags:
        return _of_map(tags, series.keyframe.geotiff_tags or {})
    pixel = [_inverse(tags.valueof(f"{axis}Resolution")) for axis in "XY"]
    if tiff.is_imagej:
        return _of_imagej(tiff.imagej_metadata, pixel)
    scale = _MILLIMETRES.get(tags.valueof("ResolutionUnit", 2)) if pixel != [1, 1] else None
    return Calibration(np.zeros(3), np.diag([*pixel, 0]) * (scale or 1), "mm" if scale else "")


def _inverse(resolution: Any) -> float:
    return float(resolution[1] / resolution[0]) if resolution and all(resolution) else 1.0


def _of_imagej(entries: dict[str, Any], pixel: list[float]) -> Calibration:
    """ImageJ leaves out a spacing of 1, and gives the origin in pixels."""
    units = [str(entries.get(f"{axis}unit", entries.get("unit", ""))) for axis in ("", "y", "z")]
    spacing, unit = _in_one_unit([*pixel, float(entries.get("spacing", 1))], units)
    origin = -spacing * [float(entries.get(f"{axis}origin", 0)) for axis in "xyz"]
    interval = float(entries.get("finterval", 0)) * _SECONDS.get(entries.get("tunit", ""), 1)
    known = Calibration(origin, np.diag(spacing), unit, interval)
    if entries.get("cf") == _STRAIGHT_LINE:
        return known._replace(slope=float(entries["c1"]), intercept=float(entries["c0"]))
    if "cf" in entries:
        warn("ImageJ's calibration of the values is no straight line, so it is not applied")
    return known


def _of_ome(text: str, number: int) -> Calibration:
    pixels = ElementTree.fromstring(text).findall("{*}Image/{*}Pixels")[number]
    sizes = [float(pixels.get(f"PhysicalSize{axis}", 0)) for axis in "XYZ"]
    units = [pixels.get(f"PhysicalSize{axis}Unit", "µm") for axis in "XYZ"]
    spacing, unit = _in_one_unit([sizes[0] or 1, sizes[1] or sizes[0] or 1, sizes[2]], units)
    seconds = _SECONDS.get(pixels.get("TimeIncrementUnit", ""), 1)
    names = [channel.get("Name", "") for channel in pixels.findall("{*}Channel")]
    interval = float(pixels.get("TimeIncrement", 0)) * seconds
    return Calibration(np.zeros(3), np.diag(spacing), unit if sizes[0] else "", interval, names)


def _of_map(tags: Any, keys: dict[str, Any]) -> Calibration:
    """GeoTIFF places a pixel's corner, unless its raster type is 2."""
    axes = np.zeros((3, 3))
    if (matrix := tags.valueof("ModelTransformationTag")) is not None:
        rows = np.reshape(matrix, (4, 4))
        axes[:2, :2], origin = rows[:2, :2], rows[:3, 3]
    else:
        axes[0, 0], axes[1, 1] = np.multiply(tags.valueof("ModelPixelScaleTag")[:2], (1, -1))
        tie = np.array(tags.valueof("ModelTiepointTag", [0.0] * 6))
        origin = tie[3:6] - axes @ tie[:3]
    is_centred = keys.get("GTRasterTypeGeoKey") == 2
    return Calibration(origin if is_centred else origin + axes.sum(axis=1) / 2, axes)


def _in_one_unit(sizes: list[float], units: list[str]) -> tuple[HostArray, str]:
    """The sizes in the unit of the first."""
    first, *_ = units = [_SPELLINGS.get(unit, unit) for unit in units]
    for k, unit in enumerate(units):
        if unit != first and sizes[k]:
            if not {unit, first} <= _METRES.keys():
                raise BadFileError(f"its axes are in {first} and in {unit}, which do not convert")
            sizes[k] *= _METRES[unit] / _METRES[first]
    return np.array(sizes), "" if first.startswith("pixel") else first
