"""The frames that `tack render` draws: one, a turn of the camera, the time steps, or both."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tack.cli.coloring import Limits, widen
from tack.cli.messages import Progress
from tack.dataset import point_cloud
from tack.rendering import Camera, Image, Scene
from tack.rendering.bounds import Bounds, corners_of
from tack.rendering.camera import Frameable, Margins, bounds_to_frame, margins_of, usual_angles
from tack.rendering.planes import ON_A_SHEET
from tack.rendering.scene import color_scales_of
from tack.rendering.types import Floats


class Shot(NamedTuple):
    """One time step's scene, and what it tells of the other steps.

    Attributes:
        has_fixed_scales: Whether every colour scale is given.
        room: If filters choose by a field what is drawn, the box of the data that they choose from.
    """

    scene: Scene
    has_fixed_scales: bool
    room: Floats | None


ShotAt = Callable[[int | None, Limits], Shot]
"""Takes a time step or None, and the colour limits of all time steps."""


class OutgrownError(Exception):
    """A step does not fit the camera that the first one gave, so the frames must be drawn again."""


@dataclass
class Frames:
    """`tack render`'s options for the camera.

    Attributes:
        view: The azimuth and elevation, or None for the default.
        orbit: The number of frames in a turn, if there is one.
        placed: The camera, if it is given exactly.
        num_steps: The number of time steps to go through, or 0 if only one is drawn.
    """

    size: tuple[int, int]
    view: tuple[float, float] | None
    parallel: bool
    shadows: bool
    orbit: int | None
    num_steps: int
    placed: Camera | None = None

    @property
    def num_frames(self) -> int:
        return self.orbit or self.num_steps or 1

    @property
    def num_scenes(self) -> int:
        """How often the file is read at most: for time steps, once to survey and again to draw."""
        return self.num_steps + min(self.num_steps, self.num_frames) or 1

    def images(self, shot_at: ShotAt, progress: Progress, *, may_guess: bool) -> Iterator[Image]:
        """The frames. If it `may_guess`, the first step may stand for all in the survey."""
        first = shot_at(0 if self.num_steps else None, {})
        is_known = first.has_fixed_scales and (self.view is not None or first.room is None)
        is_guess, survey = may_guess and is_known, None
        if self.num_steps:
            others = (shot_at(k, {}).scene for k in range(1, 1 if is_guess else self.num_steps))
            survey = _Survey(
                chain([first.scene], others), self.size, first.room if is_guess else None
            )
        shown, scene = 0 if is_guess or not survey else -1, first.scene
        del first
        for frame in range(self.num_frames):
            step = frame * self.num_steps // self.num_frames
            if survey and step != shown:
                shown, scene = step, shot_at(step, {} if is_guess else survey.limits).scene
                if is_guess and not survey.holds(scene):
                    raise OutgrownError
            progress.step(f"Drawing frame {frame + 1}" if self.num_frames > 1 else "Drawing")
            camera = self._camera(survey or scene, frame)
            yield scene.render(camera=camera, size=self.size, shadows=self.shadows)

    def save(self, scene: Scene, path: Path, progress: Progress) -> None:
        """Write a figure or a model. Flat data that is seen face on keeps its coordinates."""
        progress.step("Drawing")
        bounds = bounds_to_frame(scene)
        is_face_on = bounds.is_flat.any() and self.view in (None, usual_angles(bounds))
        is_usual = is_face_on or not (self.view or self.parallel)
        camera = self.placed if is_usual else self._camera(scene, 0)
        scene.save(path, camera=camera, size=self.size, shadows=self.shadows)

    def _camera(self, subject: Frameable, frame: int) -> Camera:
        if self.placed:
            return self.placed
        azimuth, elevation = self.view or usual_angles(bounds_to_frame(subject))
        options: Any = {"elevation": elevation, "parallel": self.parallel}
        if not self.orbit:
            return Camera.fit(subject, azimuth=azimuth, size=self.size, **options)
        fitted = Camera.fit(subject, azimuth=azimuth + 360 * frame / self.orbit, **options)
        # The data turns about the picture's centre, so a margin takes room on both sides.
        margins = np.reshape(margins_of(subject, self.size), (2, 2)).max(axis=0)
        room = max(min(self.size - 2 * margins), min(self.size) / 2)
        away = np.subtract(fitted.position, fitted.look_at) * self.size[1] / room
        return Camera(fitted.look_at + away, fitted.look_at, fitted.up, parallel=self.parallel)


class _Survey(Frameable):
    """The bounds, margins and colour limits of all time steps, so that none of them drifts."""

    def __init__(self, scenes: Iterable[Scene], size: tuple[int, int], room: Floats | None) -> None:
        self.limits: Limits = {}
        corners, margins, is_flat = [np.full((1, 3), np.nan)], [], np.full(3, True)
        corners += [] if room is None else [corners_of(*room)]
        for scene in scenes:
            bounds = bounds_to_frame(scene)
            corners += [] if bounds.is_empty else [corners_of(bounds.lower, bounds.upper)]
            is_flat &= bounds.is_flat
            margins.append(margins_of(scene, size))
            for scale in color_scales_of(scene):
                widen(self.limits, scale)
        self._box = Bounds([(point_cloud(np.vstack(corners), device="cpu").geometry.values, 0.0)])
        # Glyphs leave flat data flat, but a plane that moves far does not stay so.
        self._box.is_flat |= is_flat & (self._box.widths <= ON_A_SHEET * self._box.widths.max())
        self._room = Margins(*np.max(margins, axis=0).tolist())

    def holds(self, scene: Scene) -> bool:
        """Whether a scene is within the bounds, but for what the picture's border has room for."""
        bounds, box = bounds_to_frame(scene), self._box
        beyond = np.maximum(box.lower - bounds.lower, bounds.upper - box.upper).max()
        return bounds.is_empty or (not box.is_empty and bool(beyond <= box.size / 100))

    def _bounds(self) -> Bounds:
        return self._box

    def _margins(self, size: tuple[int, int]) -> Margins:
        return self._room
