"""Whether positions need f64, for formats that leave the choice open."""

from __future__ import annotations

import numpy as np

from tack.dataset.numerics.coordinates import is_blurring
from tack.interop.host.ragged import HostArray


def is_blurred_by_f32(points: HostArray) -> bool:
    """Whether rounding would change the mesh's shape, as it does in map coordinates."""
    if points.dtype == np.float32 or not len(points):
        return False
    with np.errstate(over="ignore", invalid="ignore"):
        error = abs(points.astype(np.float32) - points).max()
        return is_blurring(error, max(np.ptp(axis) for axis in points.T))


def narrowed(points: HostArray) -> HostArray:
    """Positions that were read from text, as f32 unless that blurs them."""
    return points if is_blurred_by_f32(points) else points.astype(np.float32)
