"""Quick frames for while something moves: fewer pixels, simplices and samples, and no shadows.

A draft has the layout of the finished picture, and its text is as sharp.
"""

from __future__ import annotations

import copy
import io
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from tack.arrays.array import Array
from tack.dataset.ranks import all_reduce_max
from tack.extras import require
from tack.live.proxies import Proxies
from tack.rendering import Actor, Camera
from tack.rendering.primitives import Primitives
from tack.rendering.stage import Stage
from tack.rendering.types import Pixels
from tack.rendering.view import View

_FOR_SURFACES, _FOR_VOLUMES = (0.022, 3.0), (0.06, 4.0)
"""The seconds that a draft aims to take, and the most that its pixels are enlarged."""

_MOST_PIXELS = 700_000


class Drafter:
    """Draws drafts as JPEG files, and suits their resolution to the time that they take."""

    def __init__(self) -> None:
        self._proxies, self._coarseness = Proxies(), 1.5
        self._whole: Stage | None = None

    def draw(self, stage: Stage, camera: Camera, size: tuple[int, int]) -> bytes:
        is_new = stage is not self._whole
        if is_new:
            self._whole, self._stage = stage, self._draft_of(stage)
        shrink = min(math.sqrt(_MOST_PIXELS / math.prod(size)), 1.0)
        width, height = (max(round(side * shrink), 1) for side in size)
        self._stage.scales[:] = self._coarseness, shrink
        start = time.perf_counter()
        pixels = self._stage.picture(camera, (width, height), False, False).numpy()
        _as_image(pixels).save(file := io.BytesIO(), "JPEG", quality=85)
        seconds = all_reduce_max(stage.comm, int(1e6 * (time.perf_counter() - start))) / 1e6
        has_volume = any(actor.volume for actor in stage.visible)
        aim, coarsest = _FOR_VOLUMES if has_volume else _FOR_SURFACES
        # The change is damped and limited, since one frame may have waited for the compiler.
        change = float(np.clip((seconds / aim) ** 0.35, 0.9, 1.3))
        self._coarseness = float(np.clip(self._coarseness * change, 1.0, coarsest))
        return file.getvalue()

    def _draft_of(self, stage: Stage) -> _DraftStage:
        parts = {each.name: getattr(stage, each.name) for each in fields(stage)}
        parts["actors"] = tuple(map(_with_longer_steps, self._proxies.of(stage.visible)))
        parts["background"] = (*stage.background[:3], 1.0)
        return _DraftStage(**parts, scales=[1.0, 1.0])


@dataclass(frozen=True, kw_only=True)
class _DraftStage(Stage):
    """It draws the actors at a lower resolution, and enlarges that.

    Attributes:
        scales: By how much it is lower, and the draft's size over that of the finished picture.
    """

    scales: list[float]

    def draw(
        self,
        view: View,
        shadows: bool,
        background: tuple[float, ...],
        lines: Sequence[Primitives] = (),
    ) -> tuple[Pixels, Array]:
        small, (coarseness, shrink) = copy.copy(view), self.scales
        small.height = max(round(view.height / coarseness), 1)
        factor = view.height / small.height
        small.width = max(round(view.width / factor), 1)
        small.base, small.slope = view.base * factor, view.slope * factor
        small.line_scale, small.pixel_scale = view.line_scale / factor, shrink / factor
        pixels, depth = super().draw(small, shadows, background, lines)
        bilinear = require("PIL.Image", "view").Resampling.BILINEAR
        return np.array(_as_image(pixels).resize((view.width, view.height), bilinear)), depth


def _with_longer_steps(actor: Actor) -> Actor:
    if (volume := copy.copy(actor.volume)) is not None:
        actor = copy.copy(actor)
        volume.step, volume.least_step = 2 * volume.step, 2 * volume.least_step
        actor.volume = volume
    return actor


def _as_image(pixels: Pixels) -> Any:
    """Pillow's image of opaque pixels, with no copy."""
    size = pixels.shape[1::-1]
    return require("PIL.Image", "view").frombuffer("RGBX", size, pixels, "raw", "RGBX", 0, 1)
