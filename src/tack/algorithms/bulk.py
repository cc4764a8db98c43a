"""Estimating from a sample where most positions are, whatever their outliers."""

from __future__ import annotations

from typing import Any

import numpy as np
import numpy.typing as npt

from tack.arrays.array import Array
from tack.arrays.computed import AnyArray
from tack.arrays.creation import empty
from tack.lang.types import i64
from tack.runtime.kernel import kernel

_SAMPLES = 1024
_TRIMMED = 2
"""How many sampled positions are passed over at each end of an axis."""


def bulk_bounds(positions: AnyArray, bounds: npt.NDArray[Any]) -> npt.NDArray[Any]:
    """The bounds, or if nearly all positions are in a far smaller box, that box."""
    if len(sample := np.sort(_sample(positions), axis=0)) > 2 * _TRIMMED:
        lower, upper = sample[_TRIMMED], sample[-1 - _TRIMMED]
        room = max(upper / 2 - lower / 2)
        if 0 < room < max(bounds[1] / 2 - bounds[0] / 2) / 16:
            return np.array([lower - room, upper + room])
    return bounds


def typical_size(positions: AnyArray) -> float:
    """The median of the positions' largest coordinates that are not 0. With none, infinity."""
    sizes = np.sort(abs(_sample(positions)).max(axis=1))
    sizes = sizes[sizes > 0]
    return float(sizes[len(sizes) // 2]) if len(sizes) else np.inf


def _sample(positions: AnyArray) -> npt.NDArray[np.float64]:
    """A sample of the finite positions."""
    sample = empty(min(len(positions), _SAMPLES), positions.dtype, device=positions.device)
    _gather(positions, sample)
    on_host = sample.numpy().astype(float)
    return np.asarray(on_host[np.isfinite(on_host).all(axis=1)])


@kernel(lanes=1)
def _gather(positions: AnyArray, sample: Array) -> None:
    """The stride is a large prime, so that it keeps in step with no grid's rows."""
    for i in range(len(sample)):
        sample[i] = positions[i64(i) * 2_654_435_761 % len(positions)]
