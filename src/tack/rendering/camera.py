"""Where a picture is taken from."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from tack.dataset.core.lifting import AnyDataSet
from tack.dataset.pieces.wrapper import of_own
from tack.rendering.bounds import Bounds
from tack.rendering.options import checked_size, finite

_FOV = 30.0

_FILL = 0.9
"""How much of the picture's width or height framed data takes."""

_FLAT = 1e-3
"""Data that is thinner than this along an axis, for its size, is seen along that axis."""


class Margins(NamedTuple):
    """The pixels that lettering takes at the sides of a picture."""

    left: int = 0
    top: int = 0
    right: int = 0
    bottom: int = 0


class Frameable:
    """What a camera can frame, other than a dataset."""

    def _bounds(self) -> Bounds:
        raise NotImplementedError

    def _margins(self, size: tuple[int, int]) -> Margins:
        raise NotImplementedError


@dataclass(frozen=True, init=False)
class Camera:
    """A camera at `position`, with `look_at` in the centre of its picture.

    `up` is a direction that appears upright, and `fov` is the angle from the top of the picture to
    its bottom, in degrees. A `parallel` camera has no perspective: it shows everything at the scale
    that `look_at` would have.

    >>> camera = tack.rendering.Camera((0, -5, 0), (0, 0, 0), (0, 0, 1))
    >>> camera.position, camera.fov
    ((0.0, -5.0, 0.0), 30.0)
    """

    position: tuple[float, float, float]
    look_at: tuple[float, float, float]
    up: tuple[float, float, float]
    fov: float
    parallel: bool

    def __init__(
        self,
        position: npt.ArrayLike,
        look_at: npt.ArrayLike,
        up: npt.ArrayLike,
        fov: float = _FOV,
        *,
        parallel: bool = False,
    ) -> None:
        for name, value in (("position", position), ("look_at", look_at), ("up", up)):
            object.__setattr__(self, name, tuple(finite(name, value, (3,)).tolist()))
        object.__setattr__(self, "fov", float(finite("fov", fov)))
        object.__setattr__(self, "parallel", bool(parallel))
        if not 0 < self.fov < 180:
            raise ValueError(f"fov must be between 0 and 180 degrees, not {fov!r}")
        if self.position == self.look_at:
            raise ValueError(f"the camera's position and look_at are both {self.position}")
        if not any(self.up) or math.hypot(*np.cross(_ahead(self), _unit(self.up))) < 1e-9:
            raise ValueError(f"up must point across the line of sight, and {self.up} does not")

    @classmethod
    def fit(
        cls,
        data: AnyDataSet | Frameable,
        *,
        azimuth: float | None = None,
        elevation: float | None = None,
        parallel: bool = False,
        size: tuple[int, int] | None = None,
    ) -> Camera:
        """A camera that sees all of a dataset or a `Scene`, with z up.

        `azimuth` is in degrees from the x axis towards y, and `elevation` in degrees over the xy
        plane. Left out, they give a view from one corner, or face on if the data is flat.

        It looks at the centre from the same distance on every side, so an orbit is steady, and
        suits any picture that is at least as wide as it is high. Given a picture's `size`, it
        instead comes as close as that picture and a scene's lettering allow.
        """
        bounds = data._bounds() if isinstance(data, Frameable) else bounds_of(data)
        axes = _axes_from(bounds, azimuth, elevation)
        if size is None:
            look_at, distance = bounds.centre, bounds.reaches(axes)[0] * _ORBIT_DISTANCE
        else:
            size = checked_size(size)
            margins = data._margins(size) if isinstance(data, Frameable) else Margins()
            aside, distance = _close_fit(bounds, axes, size, margins, parallel)
            look_at = bounds.centre + aside @ axes[:2] * bounds.size
        position = look_at - axes[2] * (distance * bounds.size)
        return cls(position, look_at, -axes[1], parallel=parallel)


_ORBIT_DISTANCE = 1 / math.sin(math.atan(_FILL * math.tan(math.radians(_FOV) / 2)))
"""From how many radii away a ball is framed."""


def bounds_of(data: Any) -> Bounds:
    clouds = of_own(lambda piece: (piece.geometry.values, 0.0), data)
    return Bounds(clouds, getattr(data, "comm", None))


def _close_fit(
    bounds: Bounds, axes: Any, size: tuple[int, int], margins: Margins, is_parallel: bool
) -> tuple[Any, float]:
    """How far right of and under the centre to look, and from how far, in the extent's size."""
    pixel = 2 * math.tan(math.radians(_FOV) / 2) / size[1]
    slopes = (size - np.add(margins[:2], margins[2:])) * (_FILL * pixel / 2)
    skews = np.subtract(margins[:2], margins[2:]) * (pixel / 2)
    # Each side of the view's pyramid is moved in until it touches a point.
    radius, before, after = bounds.reaches(axes, *(() if is_parallel else (slopes, skews)))
    distance = max(((before + after) / (2 * slopes)).max(), 1.5 * radius)
    # One way there is room to spare. Narrowing the pyramid until it is gone centres the points.
    for _pass in range(0 if is_parallel else 2):
        _, before, after = bounds.reaches(axes, (before + after) / (2 * distance), skews)
    return (after - before) / 2 - skews * distance, distance


def axes_of(camera: Camera) -> npt.NDArray[np.float64]:
    """Unit rows that point right, down and ahead."""
    ahead = _ahead(camera)
    right = _unit(np.cross(ahead, _unit(camera.up)))
    return np.array([right, np.cross(ahead, right), ahead])


def _ahead(camera: Camera) -> npt.NDArray[np.float64]:
    return _unit(np.subtract(camera.look_at, camera.position))


def _unit(vector: Any) -> npt.NDArray[np.float64]:
    return np.asarray(vector, np.float64) / math.hypot(*vector)


def usual_angles(bounds: Bounds) -> tuple[float, float]:
    """The azimuth and the elevation of the default view."""
    x, y, z = bounds.widths <= _FLAT * bounds.widths.max()
    return (-90, 90) if z else (-90, 0) if y else (0, 0) if x else (-60, 25)


def _axes_from(bounds: Bounds, azimuth: float | None, elevation: float | None) -> Any:
    usual = usual_angles(bounds)
    turn = math.radians(finite("azimuth", usual[0] if azimuth is None else azimuth))
    tilt = math.radians(finite("elevation", usual[1] if elevation is None else elevation))
    right = np.array([-math.sin(turn), math.cos(turn), 0])
    ahead = math.cos(tilt) * np.cross((0, 0, 1), right) - (0, 0, math.sin(tilt))
    return np.array([right, np.cross(ahead, right), ahead])
