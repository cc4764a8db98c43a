"""Where a picture is taken from."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from tack.dataset.filters.glyphs import are_glyphs
from tack.dataset.model.collective import AnyDataSet
from tack.dataset.pieces.wrapper import map_all_pieces
from tack.rendering.bounds import Bounds, bounds_of
from tack.rendering.options import checked_size, finite
from tack.rendering.planes import flat_for_glyphs
from tack.rendering.types import Floats

_FOV = 30.0

FILL = 0.9
"""How much of the picture's width or height framed data takes."""

_ORBIT_DISTANCE = 1 / math.sin(math.atan(FILL * math.tan(math.radians(_FOV) / 2)))
"""From how many of its radii away a ball fills `FILL` of the height."""


class Margins(NamedTuple):
    """The pixels that annotations take at the sides of a picture."""

    left: int = 0
    top: int = 0
    right: int = 0
    bottom: int = 0


class Frameable:
    """What `Camera.fit` takes besides a dataset: something with bounds and annotations."""

    def _bounds(self) -> Bounds:
        raise NotImplementedError

    def _margins(self, size: tuple[int, int]) -> Margins:
        raise NotImplementedError


@dataclass(frozen=True, init=False)
class Camera:
    """Where a picture is taken from. It cannot be changed, and its arguments are its attributes.

    The camera may be inside the data: what lies behind it is clipped. `Camera.fit` places one for
    you.

    Args:
        position: Where the camera is.
        look_at: The point in the centre of the picture.
        up: A direction that appears upright.
        fov: The angle from the top of the picture to its bottom, in degrees.
        parallel: Whether there is no perspective. Everything then has the scale that `look_at`
            would have.

    Raises:
        ValueError: `position` is `look_at`, `up` is along the line of sight, or `fov` is not
            between 0 and 180.

    Examples:
        >>> camera = tack.rendering.Camera((0, -5, 0), (0, 0, 0), (0, 0, 1))
        >>> camera.position, camera.fov
        ((0.0, -5.0, 0.0), 30.0)
    """

    position: tuple[float, float, float]
    look_at: tuple[float, float, float]
    up: tuple[float, float, float]
    fov: float
    parallel: bool
    _is_orbiting = False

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
        """Place a camera so that it sees all of a dataset or a scene, with z up.

        With no angles, the view is from a corner, or face on if the data is flat.

        Args:
            data: A dataset, its pieces, or a `Scene`.
            azimuth: Degrees from the x axis towards y.
            elevation: Degrees over the xy plane.
            parallel: Whether there is no perspective.
            size: The picture's width and height, to come as close as that size and a scene's colour
                bars allow. Without it, the camera keeps one distance from every side, so that an
                orbit is steady, and suits a picture of any size.

        Returns:
            The camera.

        Examples:
            >>> import tack.dataset as td
            >>> grid = td.uniform_grid((3, 5, 9))
            >>> tack.rendering.Camera.fit(grid, azimuth=30, elevation=20).look_at
            (1.0, 2.0, 4.0)
        """
        bounds = bounds_to_frame(data)
        axes = _axes_from(bounds, azimuth, elevation)
        if size is None:
            look_at, distance = bounds.centre, bounds.reaches(axes)[0] * _ORBIT_DISTANCE
        else:
            size = checked_size(size)
            aside, distance = _close_fit(bounds, axes, size, margins_of(data, size), parallel)
            look_at = bounds.centre + aside @ axes[:2] * bounds.size
        position = look_at - axes[2] * (distance * bounds.size)
        camera = cls(position, look_at, -axes[1], parallel=parallel)
        object.__setattr__(camera, "_is_orbiting", size is None)
        return camera


def refitted(camera: Camera, data: Frameable, size: tuple[int, int]) -> Camera:
    """The camera that `Camera.fit` gives for a size, but with the axes of this one."""
    bounds, axes = bounds_to_frame(data), axes_of(camera)
    aside, distance = _close_fit(bounds, axes, size, margins_of(data, size), camera.parallel)
    look_at = bounds.centre + aside @ axes[:2] * bounds.size
    position = look_at - axes[2] * (distance * bounds.size)
    return Camera(position, look_at, -axes[1], parallel=camera.parallel)


def check_camera(camera: object) -> None:
    if not isinstance(camera, Camera | None):
        raise TypeError(
            "camera must be a Camera, such as Camera.fit(data, azimuth=30, elevation=20), "
            f"not {type(camera).__name__}"
        )


def bounds_to_frame(data: AnyDataSet | Frameable) -> Bounds:
    if isinstance(data, Frameable):
        return data._bounds()
    bounds = bounds_of(data)
    if all(map_all_pieces(lambda piece: not piece.num_cells or are_glyphs(piece), data)):
        bounds.is_flat = bounds.is_flat | flat_for_glyphs(bounds.widths)
    return bounds


def margins_of(data: AnyDataSet | Frameable, size: tuple[int, int]) -> Margins:
    return data._margins(size) if isinstance(data, Frameable) else Margins()


def is_orbiting(camera: Camera) -> bool:
    """Whether `fit` placed a camera with no size, so the data's ball takes `FILL` of the height."""
    return camera._is_orbiting


def _close_fit(
    bounds: Bounds, axes: Floats, size: tuple[int, int], margins: Margins, is_parallel: bool
) -> tuple[Floats, float]:
    """The tightest view: its offset right and down from the centre, and its distance.

    Both are in units of `bounds.size`.
    """
    pixel = 2 * math.tan(math.radians(_FOV) / 2) / size[1]
    slopes = (size - np.add(margins[:2], margins[2:])) * (FILL * pixel / 2)
    skews = np.subtract(margins[:2], margins[2:]) * (pixel / 2)
    # Each side of the view's frustum is moved in until it touches a point.
    radius, before, after = bounds.reaches(axes, *(() if is_parallel else (slopes, skews)))
    distance = max(((before + after) / (2 * slopes)).max(), 1.5 * radius)
    # One axis has room to spare. Narrowing the frustum until it has none centres the points.
    for _pass in range(0 if is_parallel else 2):
        _, before, after = bounds.reaches(axes, (before + after) / (2 * distance), skews)
    return (after - before) / 2 - skews * distance, distance


def axes_of(camera: Camera) -> Floats:
    """A camera's unit vectors to the right, down and ahead, as rows."""
    ahead = _ahead(camera)
    right = _unit(np.cross(ahead, _unit(camera.up)))
    return np.array([right, np.cross(ahead, right), ahead])


def _ahead(camera: Camera) -> Floats:
    return _unit(np.subtract(camera.look_at, camera.position))


def _unit(vector: Floats | tuple[float, ...]) -> Floats:
    return np.asarray(vector, np.float64) / math.hypot(*vector)


def usual_angles(bounds: Bounds) -> tuple[float, float]:
    """The azimuth and the elevation of the default view."""
    x, y, z = bounds.is_flat
    return (-90, 90) if z else (-90, 0) if y else (0, 0) if x else (-60, 25)


def _axes_from(bounds: Bounds, azimuth: float | None, elevation: float | None) -> Floats:
    """As `axes_of`, for a camera at these angles. None stands for the default angle."""
    usual = usual_angles(bounds)
    turn = math.radians(finite("azimuth", usual[0] if azimuth is None else azimuth))
    tilt = math.radians(finite("elevation", usual[1] if elevation is None else elevation))
    right = np.array([-math.sin(turn), math.cos(turn), 0])
    ahead = math.cos(tilt) * np.cross((0, 0, 1), right) - (0, 0, math.sin(tilt))
    return np.array([right, np.cross(ahead, right), ahead])
