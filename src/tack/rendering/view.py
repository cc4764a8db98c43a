"""A camera as kernels see it: from the world to the eye, and from the eye to the screen.

Eye coordinates are f32, with x to the right, y down and z ahead, in units of the scene's reach from
the camera. Only the first step knows the data's position, scale and precision.
"""

from __future__ import annotations

import copy
import math
from typing import Any

import numpy as np
import numpy.typing as npt

import tack
from tack.arrays.array import Array
from tack.arrays.computed import AnyArray
from tack.lang.types import f32
from tack.rendering.bounds import Bounds, anchored
from tack.rendering.camera import Camera, axes_of
from tack.rendering.types import Floats

NEAR = tack.constant(1e-7)
"""The near plane. f32 eye coordinates can tell nothing nearer from the camera itself."""

_USUAL_SIDE = 768
"""Default widths are those of a picture whose shorter side has this many pixels."""


@tack.device_class
class View:
    """A camera and a picture's size, as kernels use them.

    Attributes:
        reach: The length, in the world, of one unit of eye coordinates.
        base, slope: A pixel at the depth z is `base + slope * z` wide. One of them is zero.
        corner: The x and y at which the view starts in its picture.
        line_scale, pixel_scale: The factors for default widths, and for those that users give.
    """

    def __init__(
        self, camera: Camera, size: tuple[int, int], bounds: Bounds, zoom: float = 1.0
    ) -> None:
        (self.width, self.height), self.zoom = size, float(zoom)
        self.position: Any = camera.position
        self.is_parallel = camera.parallel
        self.axes = tuple(map(tuple, axes_of(camera).tolist()))
        self.reach = math.dist(bounds.centre, camera.position) + bounds.size
        angle = 2 * math.tan(math.radians(camera.fov) / 2) / (self.height * self.zoom)
        distance = math.dist(camera.look_at, camera.position) / self.reach
        self.base, self.slope = (angle * distance, 0.0) if camera.parallel else (0.0, angle)
        self.corner, self.line_scale, self.pixel_scale = (0, 0), min(size) / _USUAL_SIDE, 1.0

    def stretched(self, factor: float) -> View:
        """A copy of the view, in which everything is so many times as wide."""
        view = copy.copy(self)
        view.axes = tuple(float(factor) * each for each in self.axes[0]), *self.axes[1:]
        return view

    def to_pixels(self, points: npt.ArrayLike) -> Floats:
        """On the host, the x and y of points in the picture, or NaN behind the camera."""
        eye = (np.asarray(points, float) - self.position) / self.reach @ np.transpose(self.axes)
        z = np.where(eye[..., 2:] > 0, eye[..., 2:], np.nan)
        return np.asarray(eye[..., :2] / (self.base + self.slope * z) + self._centre())

    def depths(self, points: npt.ArrayLike) -> Floats:
        """On the host, how far ahead of the camera points are, in the data's units."""
        return np.asarray((np.asarray(points, float) - self.position) @ self.axes[2])

    def from_pixels(self, pixels: npt.ArrayLike, depths: npt.ArrayLike) -> Floats:
        """On the host, the points that have these x and y in the picture, and these `depths`."""
        z = np.asarray(depths, float)[..., None]
        across = (np.asarray(pixels) - self._centre()) * (self.base * self.reach + self.slope * z)
        return np.asarray(
            np.concatenate([across, z], -1) @ np.linalg.inv(self.axes).T + self.position
        )

    def padded(self, values: npt.NDArray[Any], size: tuple[int, int], blank: Any) -> Any:
        """The values of the view's pixels in their place in a picture, which is blank elsewhere."""
        (left, top), whole = (
            self.corner,
            np.full((*size[::-1], *values.shape[2:]), blank, values.dtype),
        )
        whole[top : top + self.height, left : left + self.width] = values
        return whole

    def _centre(self) -> Floats:
        return np.add(self.corner, (self.width / 2, self.height / 2))

    def measured_from(self, origin: Floats, unit: float) -> View:
        """A copy of the view, for positions measured from `origin` in multiples of `unit`."""
        view = copy.copy(self)
        view.position = tuple(((self.position - origin) / unit).tolist())
        view.reach = self.reach / unit
        return view

    def eye_points(self, positions: AnyArray) -> Array:
        """Points in eye coordinates."""
        eye_points = tack.empty(len(positions), tack.vec3(), device=positions.device)
        _move_to_eye(self, positions, *anchored(self.position, self.reach, positions), eye_points)
        return eye_points

    @tack.func
    def rotated(self, direction: Any) -> Any:
        """A direction in the world, in the eye's axes."""
        return tack.mat3(*self.axes) @ direction

    @tack.func
    def middle(self) -> Any:
        return f32(tack.vec2(self.width, self.height)) * 0.5

    @tack.func
    def pixel_width(self, z: Any) -> Any:
        return self.base + self.slope * z

    @tack.func
    def nearness(self, z: Any) -> Any:
        """What the depth test compares: it is positive, and on a plane linear across the screen."""
        return 2.0 - z if self.is_parallel else 1.0 / z

    @tack.func
    def depth(self, nearness: Any) -> Any:
        """The depth at a nearness. `nearness` is its own inverse."""
        return self.nearness(nearness)

    @tack.func
    def ray(self, position: Any) -> tuple[Any, Any]:
        """The ray through a position in pixels: its origin, and a direction whose z is 1."""
        x, y = position - self.middle()
        return [x * self.base, y * self.base, 0.0], [x * self.slope, y * self.slope, 1.0]

    @tack.func
    def point(self, position: Any, nearness: Any) -> Any:
        """What is seen at a position in pixels with this nearness, in eye coordinates."""
        origin, direction = self.ray(position)
        return origin + direction * self.depth(nearness)


@tack.kernel
def _move_to_eye(
    view: View, positions: AnyArray, anchor: Any, shift: Any, eye_points: Array
) -> None:
    for i in range(len(eye_points)):
        eye_points[i] = view.rotated((positions[i] - anchor) / view.reach + shift)
