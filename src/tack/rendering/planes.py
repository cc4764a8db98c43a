"""Whether what a scene shows is flat, and in which plane it then lies."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import numpy.typing as npt

import tack
from tack.arrays.computed import AnyArray
from tack.dataset.ranks import allgather
from tack.math import isfinite
from tack.rendering.bounds import FLAT, Bounds, anchored
from tack.rendering.types import Floats

if TYPE_CHECKING:
    from tack.rendering.actors.actor import Actor

_AXES = np.array([np.eye(3)[[0, 1, 2]], np.eye(3)[[0, 2, 1]], np.eye(3)[[1, 2, 0]]])
"""Right, up and the normal for the planes of z, y and x, as the default camera sees them."""

_GLYPHS, ON_A_SHEET, _TUBES = 0.1, 0.4, 0.05
"""How thick, for the scene's size, some things may be and leave it flat: glyphs alone, glyphs and
lines on flat data, and anything else that flat data passes through."""


def flat_axes(actors: Sequence[Actor]) -> npt.NDArray[np.bool]:
    """For each of x, y and z, whether the actors are best seen along it."""
    shown = [actor for actor in actors if not actor.bounds.is_empty]
    boxes = np.reshape([actor.bounds.core for actor in shown], (-1, 2, 3))
    return np.array([_is_flat(shown, boxes, axis) for axis in range(3)])


def flat_for_glyphs(widths: Floats) -> npt.NDArray[np.bool]:
    """For each axis, whether glyphs in a box of these sides stand for data flat along it."""
    return np.asarray(widths <= _GLYPHS * np.median(widths))


def plane_of(actors: Sequence[Actor], bounds: Bounds) -> Floats | None:
    """The unit vectors right and up in the actors' plane and its normal, or None if there is none.

    In an oblique plane, the first is level and the second points up the slope.
    """
    if bounds.is_flat.any():
        # A thin strip is flat along two axes, and lies across the thinner. A line has no such side.
        has_area = not all(actor.is_overlay for actor in actors)
        widths = np.where(bounds.is_flat, (bounds.core[1] - bounds.core[0]) * has_area, np.inf)
        return np.asarray(_AXES[np.argmin(widths[::-1])])
    shown = [actor for actor in actors if not actor.bounds.is_empty]
    sheet = min(shown, key=lambda actor: actor.is_overlay)
    if sheet.volume is not None or not (normal := _triangle_in(sheet.bounds)[1]).any():
        return None
    right = np.cross((0, 0, 1), normal) if np.hypot(*normal[:2]) > FLAT else np.eye(3)[0]
    right *= np.copysign(1 / np.linalg.norm(right), right[np.argmax(abs(right) > FLAT)])
    up = np.cross(normal, right)
    axes = np.array([right, up * np.copysign(1, up[2] if abs(up[2]) > FLAT else up[1]), normal])
    boxes = np.array([actor.bounds.extents(axes) for actor in shown])
    return axes if _is_flat(shown, boxes, 2) else None


def _is_flat(actors: Sequence[Actor], boxes: Floats, axis: int) -> bool:
    if not actors:
        return True
    spread = boxes[:, 1].max(axis=0) - boxes[:, 0].min(axis=0)
    size, widths = spread.max(), boxes[:, 1] - boxes[:, 0]
    if spread[axis] <= FLAT * size:
        return True
    is_sheet = (widths[:, axis] <= FLAT * size) & ((widths > FLAT * size).sum(axis=1) == 2)
    if not is_sheet.any():
        are_glyphs = any(a.is_glyphs for a in actors) and all(a.is_overlay for a in actors)
        return bool(are_glyphs and flat_for_glyphs(spread)[axis])
    levels = boxes[is_sheet, 0, axis]
    crosses = (boxes[:, 0, axis] < levels[0]) & (levels[0] < boxes[:, 1, axis])
    is_added = [each.is_overlay for each in actors] | crosses & (widths[:, axis] <= _TUBES * size)
    is_near = np.ptp(levels) <= FLAT * size and spread[axis] <= ON_A_SHEET * size
    return bool(is_near and (is_sheet | is_added).all())


def direction_of(bounds: Bounds) -> Floats | None:
    """The unit vector along the points, if they lie on one straight line."""
    side, normal = _triangle_in(bounds)
    return side if side.any() and not normal.any() else None


def _triangle_in(bounds: Bounds) -> tuple[Floats, Floats]:
    """The unit vectors along a large triangle's longest side and along its normal.

    Each is zero if the points are too few or too much in line to give it.
    """
    if not bounds.widths.any():
        return np.zeros(3), np.zeros(3)
    first = _farthest(bounds, np.zeros(3), np.eye(3))
    side = _farthest(bounds, first, np.eye(3)) - first
    side /= (length := np.linalg.norm(side)) or 1.0
    normal = np.cross(side, _farthest(bounds, first, np.eye(3) - np.outer(side, side)) - first)
    height = np.linalg.norm(normal)
    return side, normal / height if height > FLAT * length else np.zeros(3)


def _farthest(bounds: Bounds, origin: Floats, projection: Floats) -> Floats:
    """The point whose projected offset from an origin is longest, in the bounds' own units."""
    found, matrix = [], tuple(map(tuple, projection.tolist()))
    for points, _ in bounds.clouds:
        frame = *anchored(bounds.centre + origin * bounds.size, bounds.size, points), bounds.size
        most, _ = _search(points, frame, matrix, np.inf)
        if most >= 0:
            point = np.array(points[_search(points, frame, matrix, 0.999 * most)[1]], float)
            found.append((most, tuple((point - bounds.centre) / bounds.size)))
    return np.array(max(allgather(bounds.comm, found))[1])


@tack.kernel(lanes=1)
def _search(positions: AnyArray, frame: Any, projection: Any, enough: float) -> tuple[float, int]:
    """The greatest squared length, and the last point whose own is `enough`."""
    (anchor, shift, size), most, index = frame, -1.0, -1
    for i in range(len(positions)):
        square = (tack.mat3(*projection) @ ((positions[i] - anchor) / size + shift)).norm_sqr()
        if isfinite(square):
            most = max(most, square)
            index = max(index, i if square >= enough else -1)
    return most, index
