"""FreeSurfer's MGH and MGZ, through nibabel."""

from __future__ import annotations

from pathlib import Path

from tack.extras import require
from tack.io.errors import BadFileError
from tack.io.formats.scans.faults import logged_by
from tack.io.formats.scans.payloads import binary_values
from tack.io.formats.scans.recognition import opened
from tack.io.formats.scans.volumes import (
    VALUES,
    Grid,
    Volume,
    by_step,
    check_sizes,
    even_times,
    scan_format,
)
from tack.notices import warn

_VERSION = (1).to_bytes(4, "big")
_IS_PLACED = slice(28, 30)
"""The header's `goodRASFlag`, which nibabel sets when it fills in a default."""


def describe(path: Path) -> list[Volume]:
    with opened(path) as stream, logged_by("nibabel.global"):
        if not (start := stream.read(_IS_PLACED.stop)).startswith(_VERSION):
            raise BadFileError("it has no MGH header")
        stream.seek(0)
        header = require("nibabel", "vis").MGHImage.header_class.from_fileobj(stream)
    nx, ny, nz, steps = sizes = [*map(int, header["dims"])]
    check_sizes(sizes)
    if not (is_placed := any(start[_IS_PLACED])):
        warn(f"{path.name} gives no orientation, so its left and right may be swapped")
    place = header.get_data_offset(), header.get_data_dtype(), (steps, nz, ny, nx, 1)
    stored, affine = by_step(lambda: binary_values(path, *place), steps), header.get_affine()
    grid = Grid((nx, ny, nz), affine[:3, 3], affine[:3, :3])
    times = even_times(steps, float(str(header["tr"])) / 1e3)
    metadata = {"space": is_placed and "RAS", "length_unit": "mm"}
    return [Volume(grid, times, lambda step: {VALUES: stored(step)}, metadata)]


FORMAT = scan_format(describe)
