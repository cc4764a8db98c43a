"""The box around a scene's points, and how far they reach in a camera's view."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

import tack
from tack.arrays.computed import AnyArray
from tack.dataset.model.collective import AnyDataSet
from tack.dataset.pieces.wrapper import map_own_pieces
from tack.dataset.ranks import allgather
from tack.math import isfinite
from tack.rendering.types import Floats

FLAT = 1e-3
"""Data that is thinner than this along an axis, for its size, is seen along that axis."""

_ZEROS = np.zeros(2)


class Bounds:
    """The box around the finite positions of some point clouds. All ranks use it together.

    Args:
        clouds: This rank's arrays of positions, each with the radius of its points.

    Attributes:
        lower, upper, widths, centre: The box's corners, sides and centre.
        core: The two corners that the box would have if the points had no radius.
        is_flat: For x, y and z, whether the points are best seen along that axis.
        is_empty: Whether there is no point. The box is then at the origin.
        size: The box's diagonal, or some length that is not zero if there is at most one point.
    """

    def __init__(self, clouds: Sequence[tuple[AnyArray, float]], comm: Any = None) -> None:
        own = [(_finite_box(points), radius) for points, radius in clouds]
        self._enclose(clouds, comm, allgather(comm, own))

    @classmethod
    def union(cls, parts: Sequence[Bounds], comm: Any, is_flat: npt.NDArray[np.bool]) -> Bounds:
        """The bounds of several bounds together."""
        bounds, clouds = cls.__new__(cls), [cloud for part in parts for cloud in part.clouds]
        bounds._enclose(clouds, comm, [box for part in parts for box in part._boxes])
        bounds.is_flat = is_flat
        return bounds

    def _enclose(self, clouds: Sequence[tuple[AnyArray, float]], comm: Any, boxes: Any) -> None:
        """`boxes` has the box and the radius of each cloud of all ranks."""
        self.clouds, self.comm, self._boxes = clouds, comm, boxes
        corners = _union([np.add(box, [[-radius], [radius]]) for box, radius in boxes])
        self.is_empty = not np.isfinite(corners).all()
        self.lower, self.upper = np.nan_to_num(corners, posinf=0, neginf=0)
        self.widths, self.centre = self.upper - self.lower, self.lower / 2 + self.upper / 2
        self.core = np.nan_to_num(_union([box for box, _ in boxes]), posinf=0, neginf=0)
        spread = self.core[1] - self.core[0]
        self.is_flat = spread <= FLAT * spread.max()
        self.size = math.hypot(*self.widths) or math.hypot(*self.centre) or 1.0

    def extents(self, axes: Floats) -> Floats:
        """The least and the greatest coordinates of the points along three unit vectors."""
        if np.isin(axes, (0, 1)).all() or not self.widths.any():
            return np.array([axes @ self.lower, axes @ self.upper])
        (_, *first), (_, *last) = self.reaches(axes), self.reaches(axes[::-1])
        before, after = np.c_[first, np.array(last)[:, 0]]
        return np.asarray(axes @ self.centre + np.array([-before, after]) * self.size)

    def reaches(
        self, axes: Floats, slopes: Floats = _ZEROS, skews: Floats = _ZEROS
    ) -> tuple[float, Floats, Floats]:
        """How far the points reach, in units of `size`. A lone point counts as a ball.

        Args:
            axes: A camera's unit vectors to the right, down and ahead.
            slopes: The slopes of a view frustum's sides along x and y. Its apex is at the centre.
            skews: How the frustum's own axis leans along x and y.

        Returns:
            The farthest distance from the centre, how far the points lie beyond the frustum's left
                and top, and how far beyond its right and bottom.
        """
        if not self.widths.any():
            return 1.0, np.ones(2), np.ones(2)
        frustum = tuple(map(tuple, axes.tolist())), *(tuple(map(float, x)) for x in (slopes, skews))
        found = []
        for points, radius in self.clouds:
            anchor, shift = anchored(self.centre, self.size, points)
            most, before, after = _reaches(points, anchor, shift, self.size, *frustum)
            found.append(np.add([most, *before, *after], radius / self.size))
        reach = np.max(allgather(self.comm, found), axis=0)
        return reach[0], reach[1:3], reach[3:]


def bounds_of(data: AnyDataSet) -> Bounds:
    """The bounds of a dataset, or of all ranks' pieces."""
    clouds = map_own_pieces(lambda piece: (piece.geometry.values, 0.0), data)
    return Bounds(clouds, getattr(data, "comm", None))


def _union(boxes: npt.ArrayLike) -> tuple[Floats, Floats]:
    corners = np.reshape(boxes, (-1, 2, 3)).astype(float)
    return corners[:, 0].min(0, initial=math.inf), corners[:, 1].max(0, initial=-math.inf)


def corners_of(lower: npt.ArrayLike, upper: npt.ArrayLike) -> Floats:
    """The eight corners of a box, with x fastest."""
    return np.array([np.where([k & 1, k & 2, k & 4], upper, lower) for k in range(8)])


def anchored(origin: Any, unit: float, points: AnyArray) -> tuple[Any, Any]:
    """An origin in the points' precision, and the `shift` that makes up for that rounding.

    `(point - anchor) / unit + shift` then loses nothing, however far from zero both are.
    """
    anchor = np.array(origin, points.dtype.scalar).tolist()
    return tuple(anchor), tuple((np.subtract(anchor, origin) / unit).tolist())


# These kernels take a sliver of a frame either way, and one lane compiles in a quarter of the time.
@tack.kernel(lanes=1)
def _finite_box(positions: AnyArray) -> tuple[Any, Any]:
    lower, upper = tack.vec3(math.inf), tack.vec3(-math.inf)
    for i in range(len(positions)):
        if all(isfinite(positions[i])):
            lower = min(lower, positions[i])
            upper = max(upper, positions[i])
    return lower, upper


@tack.kernel(lanes=1)
def _reaches(
    positions: AnyArray, anchor: Any, shift: Any, size: float, axes: Any, slopes: Any, skews: Any
) -> tuple[float, Any, Any]:
    radius = 0.0
    before = after = tack.vec2(-math.inf)
    for i in range(len(positions)):
        p = tack.mat3(*axes) @ ((positions[i] - anchor) / size + shift)
        if isfinite(p.sum()):
            aside = tack.vec2(p.x, p.y) - skews * p.z
            radius = max(radius, p.norm())
            before = max(before, -aside - slopes * p.z)
            after = max(after, aside - slopes * p.z)
    return radius, before, after
