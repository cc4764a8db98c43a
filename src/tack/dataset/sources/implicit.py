"""Implicit functions: negative inside, zero on the surface, and positive outside.

Each function gives the signed distance to its surface, so a level of `d` lies `d` away from it. Any
device class with a `value(p)` serves where these do.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import numpy.typing as npt

from tack import device_class, func
from tack.arrays import UniformCoordinates
from tack.dataset.model.dataset import DataSet
from tack.dataset.views.vectors import length

_AXES = {
    f"{sign}{name}": tuple(float(f"{sign}1") if k == axis else 0.0 for k in range(3))
    for axis, name in enumerate("xyz")
    for sign in ("", "+", "-")
}


@device_class
class Plane:
    """The plane through `origin`. It is positive on the side that `normal` points to.

    >>> import tack.dataset as td
    >>> line = td.uniform_grid((3,))
    >>> td.interpolate(line, td.Plane((1, 0, 0), (2, 0, 0)), td.H1(line)).numpy().tolist()
    [-1.0, 0.0, 1.0]
    """

    def __init__(self, origin: npt.ArrayLike, normal: npt.ArrayLike) -> None:
        self.origin, self.normal = as_point("origin", origin), _direction("normal", normal)

    @func
    def value(self, p: Any) -> Any:
        """The signed distance of a point from the surface."""
        return (p - self.origin).dot(self.normal)


def suited(function: Any, data: DataSet) -> Any:
    """A function to cut a mesh by. A plane takes in the points that only rounding keeps off it."""
    if hasattr(function, "suited_to"):
        return function.suited_to(data)
    if type(function) is not Plane:
        return function
    nodes = data.mesh.nodes
    # A uniform grid's points carry the rounding of its origin.
    start = np.abs(nodes.base) if isinstance(nodes, UniformCoordinates) else np.zeros(3)
    return _ThickPlane(function, start, float(np.finfo(nodes.dtype.scalar.dtype).eps))


@device_class
class _ThickPlane:
    def __init__(self, plane: Plane, start: Any, rounding: float) -> None:
        self.plane, self.weights = plane, tuple((rounding * np.abs(plane.normal)).tolist())
        self.least = float(np.dot(self.weights, start + np.abs(plane.origin)))

    @func
    def value(self, p: Any) -> Any:
        distance = self.plane.value(p)
        return 0.0 if abs(distance) <= self.least + abs(p).dot(self.weights) else distance


@device_class
class Sphere:
    """The points at `radius` from `center`. It is negative inside.

    >>> import tack.dataset as td
    >>> line = td.uniform_grid((3,))
    >>> td.interpolate(line, td.Sphere((0, 0, 0), 1.5), td.H1(line)).numpy().tolist()
    [-1.5, -0.5, 0.5]
    """

    def __init__(self, center: npt.ArrayLike, radius: float) -> None:
        self.center, self.radius = as_point("center", center), _radius(radius)

    @func
    def value(self, p: Any) -> Any:
        """The signed distance of a point from the surface."""
        return length(p - self.center) - self.radius


@device_class
class Box:
    """The box along the axes between two corners. It is negative inside.

    >>> import tack.dataset as td
    >>> line = td.uniform_grid((3,))
    >>> td.interpolate(line, td.Box((-1, -1, -1), (1, 1, 1)), td.H1(line)).numpy().tolist()
    [-1.0, 0.0, 1.0]
    """

    def __init__(self, lower: npt.ArrayLike, upper: npt.ArrayLike) -> None:
        self.lower, self.upper = as_point("lower", lower), as_point("upper", upper)
        if np.greater(self.lower, self.upper).any():
            raise ValueError(f"lower must not exceed upper, but they are {lower!r} and {upper!r}")

    @func
    def value(self, p: Any) -> Any:
        """The signed distance of a point from the surface."""
        beyond = max(self.lower - p, p - self.upper)
        return length(max(beyond, 0.0)) + min(beyond.max(), 0.0)


@device_class
class Cylinder:
    """An endless cylinder around the line through `center` along `axis`. It is negative inside.

    >>> import tack.dataset as td
    >>> line = td.uniform_grid((3,))
    >>> td.interpolate(line, td.Cylinder((0, 0, 5), (0, 0, 1), 1), td.H1(line)).numpy().tolist()
    [-1.0, 0.0, 1.0]
    """

    def __init__(self, center: npt.ArrayLike, axis: npt.ArrayLike, radius: float) -> None:
        self.center, self.axis = as_point("center", center), _direction("axis", axis)
        self.radius = _radius(radius)

    @func
    def value(self, p: Any) -> Any:
        """The signed distance of a point from the surface."""
        return length((p - self.center).cross(self.axis)) - self.radius


def as_point(name: str, given: npt.ArrayLike) -> tuple[float, ...]:
    """A missing z is zero."""
    values = np.asarray(given, float)
    if values.shape not in ((2,), (3,)) or not np.isfinite(values).all():
        raise ValueError(f"{name} must be three finite numbers, not {given!r}")
    return (*values.tolist(), 0.0)[:3]


def _direction(name: str, given: npt.ArrayLike) -> tuple[float, ...]:
    if isinstance(given, str):
        if given.lower() not in _AXES:
            raise ValueError(f"{name} must be three numbers or an axis, such as 'x', not {given!r}")
        return _AXES[given.lower()]
    vector = as_point(name, given)
    if not any(vector):
        raise ValueError(f"{name} must not be zero: give a direction, such as (0, 0, 1)")
    return tuple(x / math.hypot(*vector) for x in vector)


def _radius(given: float) -> float:
    if not 0 <= given < math.inf:
        raise ValueError(f"radius must be finite and not negative, but is {given!r}")
    return float(given)
