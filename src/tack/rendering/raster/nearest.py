"""What the nearest primitive shows at each pixel of a whole picture, over all pieces and ranks."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import tack
from tack.arrays.array import Array
from tack.dataset.ranks import allgather, together
from tack.lang.types import f32, i32
from tack.rendering.raster.bins import Bins, batches
from tack.rendering.samples import SAMPLES, Band, bands, sample_position
from tack.rendering.view import View


def nearest_values(
    view: View, probes: Iterable[Any], values: Array, comm: Any
) -> tuple[Array, Array]:
    """Each pixel's nearness, which is 0 where there is nothing, and the value there.

    Args:
        probes: Device objects with `primitives` in view, and `value(i, position)` for primitive
            `i` at a position in the picture.
        values: What the pixels have where there is nothing. It is overwritten.
    """
    home = values.device
    nearness = tack.zeros(values.shape, f32, device=home)
    with together(comm):
        for probe in probes:
            device = probe.primitives.eye_points.device
            nearness, values = nearness.to_device(device), values.to_device(device)
            for band in bands(view):
                for bins in batches(band, probe.primitives, 0, probe.primitives.count):
                    _keep_nearest(band, bins, probe, nearness, values)
    if comm is None:
        return nearness.to_device(home), values.to_device(home)
    (nearness, values), *others = (
        (tack.array(near, device=home), tack.array(its, values.dtype, device=home))
        for near, its in allgather(comm, [(nearness.numpy(), values.numpy())])
    )
    for other in others:
        _merge(nearness, values, *other)
    return nearness, values


@tack.kernel(lanes=1)
def _keep_nearest(band: Band, bins: Bins, probe: Any, nearness: Array, values: Array) -> None:
    for row, column, pixel in band:
        tile, corner, in_tile = band.locate(row, column, pixel)
        x, y = corner + in_tile
        if y < nearness.shape[0] and x < nearness.shape[1]:
            nearest, seen, sample = nearness[y, x], i32(-1), 0
            for entry in bins.entries(tile):
                i = bins.primitives[entry]
                covered, near = probe.primitives.sample(i, corner, in_tile)
                for k in range(SAMPLES):
                    if covered[k] and (near[k] > nearest or (near[k] == nearest and i < seen)):
                        nearest, seen, sample = near[k], i, k
            if seen >= 0:
                nearness[y, x] = nearest
                values[y, x] = probe.value(seen, sample_position(corner + in_tile, sample))


@tack.kernel(lanes=1)
def _merge(nearness: Array, values: Array, other_nearness: Array, other_values: Array) -> None:
    for pixel in tack.ndindex(*nearness.shape):
        if other_nearness[pixel] > nearness[pixel]:
            nearness[pixel], values[pixel] = other_nearness[pixel], other_values[pixel]
