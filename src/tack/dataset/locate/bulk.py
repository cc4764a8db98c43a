"""Where most of some positions are, whatever their outliers. A sample of them tells."""

from __future__ import annotations

from typing import Any

import numpy as np
import numpy.typing as npt

from tack import Array, empty, kernel
from tack.lang.types import i64

_SAMPLES = 1024
_TRIMMED = 2
"""How many of the sample are passed over at each end of an axis."""


def bulk_bounds(positions: Any, bounds: npt.NDArray[Any]) -> npt.NDArray[Any]:
    """The bounds, or if nearly all positions are in a small part of them, a box around that."""
    if len(sample := np.sort(_sample(positions), axis=0)) > 2 * _TRIMMED:
        lower, upper = sample[_TRIMMED], sample[-1 - _TRIMMED]
        room = max(upper / 2 - lower / 2)
        if 0 < room < max(bounds[1] / 2 - bounds[0] / 2) / 16:
            return np.array([lower - room, upper + room])
    return bounds


def typical_size(positions: Any) -> float:
    """The median of the positions' largest coordinates that are not 0. With none, infinity."""
    sizes = np.sort(abs(_sample(positions)).max(axis=1))
    sizes = sizes[sizes > 0]
    return float(sizes[len(sizes) // 2]) if len(sizes) else np.inf


def _sample(positions: Any) -> npt.NDArray[np.float64]:
    """Some of those that are finite."""
    sample = empty(min(len(positions), _SAMPLES), positions.dtype, device=positions.device)
    _gather(positions, sample)
    on_host = sample.numpy().astype(float)
    return np.asarray(on_host[np.isfinite(on_host).all(axis=1)])


@kernel(lanes=1)
def _gather(positions: Array, sample: Array) -> None:
    """The stride is a large prime, so that it keeps in step with no grid's rows."""
    for i in range(len(sample)):
        sample[i] = positions[i64(i) * 2_654_435_761 % len(positions)]
