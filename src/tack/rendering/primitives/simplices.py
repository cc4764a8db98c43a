"""The shape of some triangles, lines or vertices, which outlasts every change to their look."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from tack.arrays.array import Array
from tack.dataset.shapes import Shape


@dataclass(eq=False)
class Simplices:
    """Triangles, lines or vertices on one device.

    Attributes:
        kind: Which of the three they are.
        positions: A copy of the points, with NaN for those that no simplex has.
        corners: Three points for each simplex. A line or a vertex repeats its last.
        normals: For triangles, a packed normal at each corner.
        cells: The number of the dataset's cell that each comes from, if that was asked for.
        tree: The hierarchy for shadows, once a picture has needed it.
    """

    kind: Shape
    positions: Array
    corners: Array
    normals: Array | None = None
    cells: Array | None = None
    tree: Any = None

    @property
    def mesh(self) -> tuple[Array, Array]:
        return self.positions, self.corners
