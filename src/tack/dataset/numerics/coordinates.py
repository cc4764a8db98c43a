"""Whether new positions need f64, as they do in map coordinates."""

from __future__ import annotations

import math

import numpy as np
import numpy.typing as npt

from tack import vec3
from tack.dataset.model.dataset import DataSet
from tack.dataset.model.needs import Needs, known_max
from tack.dataset.numerics.ranges import finite_range
from tack.lang.types import ElementType, f64
from tack.runtime.devices import backend_of

Box = npt.NDArray[np.float64]
"""A lower and an upper corner. They are NaN if there are no points."""

_TOLERANCE = 1e-6
"""The rounding allowed, in mesh sizes. f32 meets it within 16 sizes of the origin."""

_CELL_TOLERANCE = 1e-2
"""The rounding that a device with no f64 puts up with, as a share of a cell's width."""

_OUTWARD = np.array([[-1.0], [1.0]])


def is_blurring(error: float, size: float) -> bool:
    """Whether so much rounding changes the shape of a mesh of this size."""
    return not error <= _TOLERANCE * size


def is_far(box: Box) -> bool:
    """Whether f32 may blur a mesh that fills this box."""
    return not np.isnan(box).any() and is_blurring(_rounding(box), _size(box))


def finite_box(data: DataSet) -> Box:
    box = data.bounds
    return finite_range(data.mesh.nodes) if np.isinf(box).any() else box


def needs_for_box(box: Box) -> Needs:
    """What `whole_box` needs."""
    return Needs(maxima={"box": _OUTWARD * box})


def needs_for_positions(data: DataSet) -> Needs:
    return needs_for_box(finite_box(data))


def whole_box(box: Box) -> Box:
    """The box around every piece's box."""
    return np.asarray(_OUTWARD * known_max("box", _OUTWARD * box))


def position_type(data: DataSet, box: Box, *, detail: float = math.inf) -> ElementType:
    """The type for new positions of a mesh: its own, or f64 if f32 would blur them on any piece.

    Args:
        box: The box around all pieces' new positions.
        detail: A width that must be resolved, as well as the cells'.

    Raises:
        ValueError: The device has no f64, and f32 would blur the cells.
    """
    own: ElementType = data.mesh.nodes.dtype
    if not is_far(box) or own.scalar is f64:
        return own
    if backend_of(data.device).supports_f64:
        return vec3(f64)
    # Rounding may already have left the box with no size.
    size = _size(box) or _size(finite_box(data)) or math.inf
    width = min(size / max(data.num_cells, 1) ** (1 / (data.topology.dimension or 3)), detail)
    if data.num_points and not _rounding(box) <= _CELL_TOLERANCE * width:
        raise ValueError(
            f"the device {data.device} has no f64, and f32 would blur cells {width:.3g} wide at "
            f"{abs(box).max():.3g}: keep the mesh nearer the origin, or use to_device('cpu')"
        )
    return own


def _size(box: Box) -> float:
    return float((box[1] - box[0]).max())


def _rounding(box: Box) -> float:
    """The most by which f32 rounds a position. It is NaN beyond f32's range."""
    with np.errstate(over="ignore", invalid="ignore"):
        return float(np.spacing(np.float32(reach))) / 2 if (reach := abs(box).max()) else 0.0
