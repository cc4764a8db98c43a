"""NIfTI-1, NIfTI-2 and Analyze, through nibabel."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from tack.extras import require
from tack.interop.host.ragged import HostArray
from tack.io.errors import BadFileError
from tack.io.formats.scans.faults import logged_by
from tack.io.formats.scans.payloads import binary_values
from tack.io.formats.scans.volumes import (
    VALUES,
    Fields,
    Grid,
    Volume,
    by_step,
    check_sizes,
    even_times,
    scaled,
    scan_format,
)
from tack.notices import warn

_LENGTHS = {1: "m", 2: "mm", 3: "µm"}
_PER_SECOND = {16: 1e3, 24: 1e6}
"""By their codes in `xyzt_units`, whose lowest three bits are for lengths."""

_SYMMETRIC_MATRIX = 1005
_FROM_LOWER_TRIANGLE = [0, 2, 5, 1, 4, 3]


def describe(path: Path) -> list[Volume]:
    image = _image(path)
    header, proxy = image.header, image.dataobj
    check_sizes(image.shape)
    nx, ny, nz, steps, *others = (*map(int, image.shape), 1, 1, 1)
    components, units = math.prod(others), int(header.get("xyzt_units", 0))

    def read() -> HostArray:
        file, shape = Path(image.file_map["image"].filename), (components, steps, nz, ny, nx)
        if not file.is_file():
            raise BadFileError(f"its data file {file.name} is missing")
        return np.moveaxis(binary_values(file, proxy.offset, proxy.dtype, shape), 0, -1)

    stored = by_step(read, steps)

    def load(step: int) -> Fields:
        values = stored(step)
        if values.dtype.names:
            return {VALUES: structured_to_unstructured(values)}
        if components == 6 and header.get("intent_code") == _SYMMETRIC_MATRIX:
            values = values[..., _FROM_LOWER_TRIANGLE]
        return {VALUES: scaled(values, float(proxy.slope), float(proxy.inter))}

    is_placed = bool(header.get("sform_code", 0) or header.get("qform_code", 0))
    if not is_placed:
        warn(f"{path.name} has no sform or qform, so its left and right may be swapped")
    # The header's floats have 32 bits, and 0.1 s should stay 0.1 s.
    interval, start = (
        float(str(np.asarray(x)[()])) / _PER_SECOND.get(units & 56, 1)
        for x in (header["pixdim"][4], header.get("toffset", 0))
    )
    grid = Grid((nx, ny, nz), image.affine[:3, 3], image.affine[:3, :3])
    metadata = {"space": is_placed and "RAS", "length_unit": _LENGTHS.get(units & 7)}
    return [Volume(grid, even_times(steps, interval, start), load, metadata)]


def _image(path: Path) -> Any:
    nibabel = require("nibabel", "vis")
    try:
        with logged_by("nibabel.global") as repairs:
            image = nibabel.load(path)
    except nibabel.filebasedimages.ImageFileError:
        lacking = ", or its .hdr file is missing" if ".img" in path.name.lower() else ""
        raise BadFileError(f"it has no whole NIfTI or Analyze header{lacking}") from None
    if not isinstance(image, nibabel.AnalyzeImage):
        raise BadFileError(f"it holds a {type(image).__name__}, which is no volume")
    for record in repairs:
        warn(f"in the header of {path.name}: {record.getMessage()}")
    return image


FORMAT = scan_format(describe)
