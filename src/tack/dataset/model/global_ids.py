"""The numbers by which pieces know that they have the same point, or the same cell."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from tack import constant, func
from tack.dataset.fields.field import as_labels
from tack.dataset.topology.sub_entities import hash64
from tack.dataset.views.mesh import Mesh
from tack.lang.types import i64, u64

MADE = constant(2**62)
"""The ids of points that a filter has made start here. They are hashes, and so are in no order."""


class GlobalIds:
    """The numbers that a piece's points and cells have in all pieces. It is true if it has any.

    Attributes:
        points, cells: An i64 for each point or cell, or None. Assign to them to set the ids.
    """

    __slots__ = ("_held", "mesh")

    def __init__(self, mesh: Mesh) -> None:
        self.mesh = mesh
        self._held: dict[str, Any] = {"points": None, "cells": None}

    @property
    def points(self) -> Any:
        """The points' ids, or None."""
        return self._get("points")

    @points.setter
    def points(self, given: Any) -> None:
        self._set("points", given)

    @property
    def cells(self) -> Any:
        """The cells' ids, or None."""
        return self._get("cells")

    @cells.setter
    def cells(self, given: Any) -> None:
        self._set("cells", given)

    def __bool__(self) -> bool:
        return any(map(self.has, self._held))

    def __repr__(self) -> str:
        return f"GlobalIds(points={self.points!r}, cells={self.cells!r})"

    def __getstate__(self) -> Any:
        return None, {"mesh": self.mesh, "_held": {on: self._get(on) for on in self._held}}

    def has(self, on: str) -> bool:
        """Whether the "points" or "cells" have ids, without making deferred ones."""
        return self._held[on] is not None

    def as_held(self, on: str) -> Any:
        """The ids of the "points" or "cells", or the function that will make them if deferred."""
        return self._held[on]

    def share(self, other: GlobalIds, on: str) -> None:
        """Take another dataset's ids for its "points" or "cells", which are numbered alike."""
        self._held[on] = other.as_held(on)

    def defer(self, on: str, make: Callable[[], Any]) -> None:
        """Have the ids made when they are first read, which for most surfaces is never."""
        self._held[on] = functools.cache(make)

    def _get(self, on: str) -> Any:
        if callable(self._held[on]):
            self._held[on] = self._held[on]()
        return self._held[on]

    def _set(self, on: str, given: Any) -> None:
        self._held[on] = as_labels("global ids", given, self.mesh, on, i64)


@func
def made_id(bits: Any) -> Any:
    """Every piece that makes a point of the same ones must hash them to the same `bits`."""
    return i64(hash64(u64(bits)) >> 2) | MADE
