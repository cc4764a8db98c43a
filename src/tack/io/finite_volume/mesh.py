"""A face-based mesh with its arrays and zones, on the host."""

from __future__ import annotations

import copy
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from tack.interop.host.ragged import HostArray
from tack.io.errors import BadFileError


class Zone(NamedTuple):
    """Some "points", "faces" or "cells", by their ids in the file.

    Attributes:
        is_flipped: Whether a flux through inner faces is measured out of the neighbour, and not out
            of the owner. On the boundary it is always outward.
    """

    name: str
    on: str
    ids: HostArray
    is_flipped: bool = False


class Patch(NamedTuple):
    """A cell array's values on some boundary faces."""

    faces: HostArray
    values: HostArray


@dataclass
class FaceMesh:
    """Faces are polygons, or edges if the points have two coordinates.

    Attributes:
        offsets, corners: Face `f` has the points `corners[offsets[f]:offsets[f + 1]]`.
        sides: For each face its owner and its neighbour, either of which may be -1. A polygon's
            normal points out of its owner, and an edge has its owner on the right.
        polyhedra: Whether the file calls each cell a polyhedron, if it says.
        fluxes: The names of the face arrays that are measured out of the owner.
        patches: The boundary values of each cell array. An array may have nothing but these.
    """

    points: HostArray
    offsets: HostArray
    corners: HostArray
    sides: HostArray
    num_cells: int
    polyhedra: HostArray | None = None
    zones: list[Zone] = field(default_factory=list)
    point_arrays: dict[str, HostArray] = field(default_factory=dict)
    cell_arrays: dict[str, HostArray] = field(default_factory=dict)
    face_arrays: dict[str, HostArray] = field(default_factory=dict)
    fluxes: set[str] = field(default_factory=set)
    patches: dict[str, list[Patch]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        """Check every id, since kernels follow them."""
        if len(self.offsets) != len(self.sides) + 1:
            raise BadFileError(
                f"it has {len(self.offsets) - 1:,} faces, and cells for {len(self.sides):,}"
            )
        if self.offsets[0] or self.offsets[-1] != len(self.corners):
            raise BadFileError("its faces' sizes do not add up to the number of their points")
        if (is_short := np.diff(self.offsets) < self.dimension).any():
            raise BadFileError(f"face {is_short.argmax():,} has under {self.dimension} points")
        if (is_loose := self.sides[:, 0] == self.sides[:, 1]).any():
            raise BadFileError(f"face {is_loose.argmax():,} has the same cell on both sides")
        if self.num_cells > len(self.sides):
            raise BadFileError(f"it has {self.num_cells:,} cells for {len(self.sides):,} faces")
        check_ids("a face", self.corners, len(self.points), "points")
        check_ids("a face", self.sides, self.num_cells, "cells", lowest=-1)

    def bare(self, points: HostArray) -> FaceMesh:
        """The same faces and zones on as many other points, with no arrays and no new check."""
        mesh = copy.copy(self)
        mesh.points, mesh.fluxes, mesh.patches = points, set(), {}
        mesh.point_arrays, mesh.cell_arrays, mesh.face_arrays = {}, {}, {}
        return mesh

    @property
    def dimension(self) -> int:
        return int(self.points.shape[1])

    def count(self, on: str) -> int:
        return {"points": len(self.points), "faces": len(self.sides), "cells": self.num_cells}[on]

    def add_zone(self, name: str, on: str, ids: HostArray, *, is_flipped: bool = False) -> None:
        check_ids(f"the zone {name!r}", ids, self.count(on), on)
        self.zones.append(Zone(name, on, ids, is_flipped))

    def cells_at(self, faces: HostArray) -> HostArray:
        """A cell of each face: on the boundary, its only one."""
        return np.asarray(self.sides[faces].max(axis=1))

    def is_boundary(self) -> HostArray:
        return np.asarray(np.minimum(self.sides[:, 0], self.sides[:, 1]) < 0)


def check_ids(owner: str, ids: HostArray, count: int, entities: str, lowest: int = 0) -> None:
    if ids.size and (ids.min() < lowest or ids.max() >= count):
        bad = ids[(ids < lowest) | (ids >= count)][0]
        raise BadFileError(f"{owner} has the index {bad:,}, but there are {count:,} {entities}")
