"""Moving the camera. Lengths on the screen are in heights of the picture, with y downward."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from tack.rendering import Camera
from tack.rendering.camera import axes_of, refitted
from tack.rendering.stage import Stage

_NEAREST, _FARTHEST = 1e-6, 1e3
"""How far the camera may be from what it looks at, in sizes of the scene."""


class Navigator:
    """A camera that turns about the data's centre, as on a turntable.

    Until it is moved, it is the camera that `Camera.fit` gives for the picture's size. It does not
    follow changes of the data, so that a cut or a time step is seen to move.
    """

    def __init__(
        self,
        camera: Camera | None = None,
        angles: tuple[float, float] | None = None,
        parallel: bool = False,
    ) -> None:
        self._camera, self._angles = camera, angles
        self.is_parallel = camera.parallel if camera else parallel
        self._fitted_to: tuple[int, int] | None = None
        self._is_placed = camera is not None
        if camera:
            self._pivot, self._pole = np.array(camera.look_at), _nearest_axis(camera.up)
            self._size = math.dist(camera.position, camera.look_at)

    def camera(self, stage: Stage, size: tuple[int, int]) -> Camera:
        if self._camera is None or not (self._is_placed or size == self._fitted_to):
            azimuth, elevation = self._angles or (None, None)
            self._camera = Camera.fit(
                stage, azimuth=azimuth, elevation=elevation, parallel=self.is_parallel, size=size
            )
            self._pivot, self._size = stage.bounds.centre, stage.bounds.size
            is_from_a_pole = abs(axes_of(self._camera)[2, 2]) > 0.999
            self._pole = _nearest_axis(self._camera.up if is_from_a_pole else (0, 0, 1))
            self._fitted_to = None if stage.bounds.is_empty else size
        return self._camera

    def look_from(self, angles: tuple[float, float] | None) -> None:
        """Frame the data from an azimuth and an elevation, or as `render` does."""
        self._camera, self._angles, self._is_placed = None, angles, False

    def fit(self, stage: Stage, size: tuple[int, int]) -> None:
        """Frame the data from the side that it is seen from."""
        if not self._is_placed:
            self._camera = None
            return
        self._camera = refitted(self._now, stage, size)
        self._pivot, self._size = stage.bounds.centre, stage.bounds.size

    def set_parallel(self, is_parallel: bool) -> None:
        now, self.is_parallel = self._now, is_parallel
        self._camera = Camera(now.position, now.look_at, now.up, now.fov, parallel=is_parallel)

    def orbit(self, x: float, y: float) -> None:
        """A drag by the picture's height is half a turn."""
        now = self._now
        right, down, _ = axes_of(now)
        side = -1 if down @ self._pole > 1e-6 else 1
        turn = _rotation(self._pole, -math.pi * x * side) @ _rotation(right, -math.pi * y)
        position, look_at = (np.array([now.position, now.look_at]) - self._pivot) @ turn.T
        self._place(position + self._pivot, look_at + self._pivot, turn @ -down)

    def pan(self, x: float, y: float) -> None:
        now, shift = self._now, -self._across(x, y)
        self._place(now.position + shift, now.look_at + shift, now.up)
        self._pivot = self._pivot + shift

    def zoom(self, factor: float, x: float, y: float) -> None:
        """Come closer by a factor, while the point at x and y from the centre stays in place."""
        now = self._now
        distance = math.dist(now.position, now.look_at) / self._size
        scale = float(np.clip(distance / factor, _NEAREST, _FARTHEST)) / distance
        fixed = now.look_at + self._across(x, y)
        points = np.array([now.position, now.look_at, self._pivot])
        position, look_at, pivot = fixed + (points - fixed) * scale
        self._place(position, look_at, now.up)
        self._pivot = pivot

    @property
    def _now(self) -> Camera:
        assert self._camera is not None
        return self._camera

    def _across(self, x: float, y: float) -> Any:
        """A step on the screen, in the world at the depth of `look_at`."""
        now = self._now
        height = 2 * math.tan(math.radians(now.fov) / 2) * math.dist(now.position, now.look_at)
        return np.array([x, y]) @ axes_of(now)[:2] * height

    def _place(self, position: Any, look_at: Any, up: Any) -> None:
        self._camera = Camera(position, look_at, up, self._now.fov, parallel=self.is_parallel)
        self._is_placed = True


def _nearest_axis(direction: Any) -> Any:
    axis = np.abs(direction).argmax()
    return np.eye(3)[axis] * np.sign(direction[axis])


def _rotation(axis: Any, angle: float) -> Any:
    """Rodrigues's matrix for a turn about a unit vector."""
    cross = np.cross(np.eye(3), axis)
    return np.eye(3) + math.sin(angle) * cross + (1 - math.cos(angle)) * cross @ cross
