"""TIFF stacks, in one file or in a folder of slices, through tifffile."""

from __future__ import annotations

import io
import logging
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tack.extras import require
from tack.interop.host.ragged import HostArray
from tack.io.content import unpacked
from tack.io.errors import BadFileError, faults_in
from tack.io.formats.scans.faults import library_faults, logged_by, some_of
from tack.io.formats.scans.recognition import TIFF_SUFFIXES, files_in
from tack.io.formats.scans.tiff_calibration import calibration_of
from tack.io.formats.scans.volumes import (
    VALUES,
    Fields,
    Grid,
    Volume,
    by_step,
    check_sizes,
    even_times,
    scan_format,
)
from tack.io.series.paths import in_natural_order
from tack.notices import warn

_ORDER = "TCZYXS"
"""Time, channels, space, and the samples of a colour, as tifffile names them."""

_BUILT_IN = (1, 8, 32773, 32946, 34925)
"""The compressions that tifffile reads by itself: none, deflate, PackBits and LZMA."""

_LOSS = re.compile(r"missing|failed to read|invalid|corrupt|does not match|mismatch", re.I)
"""tifffile logs these faults, and goes on with fewer pages or with zeros."""


class _Image(NamedTuple):
    """One series of a file. `axes` names its own axes, and `shape` is in the order of `_ORDER`."""

    file: Path
    number: int
    axes: str
    shape: tuple[int, ...]


def describe(path: Path) -> list[Volume]:
    if not path.is_dir():
        return _volumes_in(path)
    names = [file.name for file in files_in(path) if file.name.lower().endswith(TIFF_SUFFIXES)]
    files = [path / name for name in in_natural_order(names)]
    with faults_in(files[0].name), _opened(files[0]) as tiff:
        if tiff.series[0].is_multifile or len(files) == 1:
            used = {page.parent.filename for series in tiff.series for page in series if page}
            if others := [file.name for file in files if file.name not in used]:
                warn(f"left out, since {files[0].name} does not list them: {some_of(others)}")
            return _volumes_in(files[0])
        first = _image_of(files[0], 0, tiff.series[0])
        if first.shape[2] > 1 or len(tiff.series) > 1:
            raise BadFileError(
                "it is a stack, and a folder's files should be slices: read one, or open a "
                "pattern such as *.tif as a series"
            )
        # The other files are checked as they are loaded.
        return [_volume(tiff, [first._replace(file=file) for file in files])]


def _volumes_in(file: Path) -> list[Volume]:
    with _opened(file) as tiff:
        images = [_image_of(file, k, series) for k, series in enumerate(tiff.series)]
        if not images:
            raise BadFileError("it has no image")
        # A stack that was written page by page has a series for each page.
        is_paged = not tiff.is_ome and all(x.shape == images[0].shape for x in images)
        if is_paged and math.prod(images[0].shape[:3]) == 1:
            return [_volume(tiff, images)]
        return [_volume(tiff, [image])._replace(name=f"image {image.number}") for image in images]


def _image_of(file: Path, number: int, series: Any) -> _Image:
    check_sizes(series.shape)
    axes = series.axes
    # Axes that the file does not name are z, time and channels, from the fastest on.
    for unnamed in (axis for axis in series.axes[::-1] if axis not in _ORDER):
        if not (free := [axis for axis in "ZTC" if axis not in axes]):
            raise BadFileError(f"its axes are {series.axes}, which is more than Tack reads")
        axes = free[0].join(axes.rsplit(unnamed, 1))
    sizes = dict(zip(axes, series.shape, strict=True))
    return _Image(file, number, axes, tuple(sizes.get(axis, 1) for axis in _ORDER))


def _volume(tiff: Any, images: list[_Image]) -> Volume:
    """The images, one after another along z."""
    first = images[0]
    steps, channels, depth, ny, nx, _ = first.shape
    known = calibration_of(tiff, first.number)
    if not known.axes[:, 2].any():
        known.axes[2, 2] = width = np.linalg.norm(known.axes[:, 0])
        if depth * len(images) > 1 and width != 1:
            warn(f"{first.file.name} gives no distance between slices, so it is a pixel's width")
    names = known.channels
    if not len(names) == len({*filter(None, names)}) == channels:
        names = [f"channel_{k}" for k in range(channels)]
    stored = by_step(lambda: _stacked(images), steps)

    def load(step: int) -> Fields:
        values = known.calibrated(stored(step))
        return dict(zip(names if channels > 1 else [VALUES], values, strict=True))

    grid = Grid((nx, ny, depth * len(images)), known.origin, known.axes)
    return Volume(grid, even_times(steps, known.interval), load, {"length_unit": known.unit})


def _stacked(images: list[_Image]) -> HostArray:
    first, *others = images
    if all(image.file == first.file for image in others):
        with _opened(first.file) as tiff:
            layers = [_voxels(tiff, image) for image in images]
        return np.concatenate(layers, axis=2) if others else layers[0]
    out = None
    for k, image in enumerate(images):
        with faults_in(image.file.name), library_faults(), _opened(image.file) as tiff:
            own = _image_of(image.file, 0, tiff.series[0])
            if out is None:
                shape = *first.shape[:2], len(images), *first.shape[3:]
                out = np.empty(shape, tiff.series[0].dtype)
            if (own.shape, tiff.series[0].dtype) != (first.shape, out.dtype):
                raise BadFileError(f"its size or its type is not that of {first.file.name}")
            out[:, :, k : k + 1] = _voxels(tiff, own)
    assert out is not None
    return out


def _voxels(tiff: Any, image: _Image) -> HostArray:
    series = tiff.series[image.number]
    page = series.keyframe
    is_packed = page.bitspersample not in (1, 8, 16, 32, 64, 128)
    if page.compression not in _BUILT_IN or page.predictor > 2 or is_packed:
        require("imagecodecs", "codecs")
    values: HostArray = series.asarray(maxworkers=1)
    order = [image.axes.index(axis) for axis in _ORDER if axis in image.axes]
    return values.transpose(order).reshape(image.shape)


@contextmanager
def _opened(file: Path) -> Iterator[Any]:
    tifffile = require("tifffile", "vis")
    source = io.BytesIO(unpacked(file)) if file.suffix.lower() == ".gz" else file
    with logged_by("tifffile") as records, tifffile.TiffFile(source) as tiff:
        yield tiff
    for record in records:
        message = re.sub(r"<tifffile\.[^>]*> *", "", record.getMessage())
        if record.levelno >= logging.ERROR or _LOSS.search(message):
            raise BadFileError(f"it is cut short or damaged: {message}")


FORMAT = scan_format(describe)
