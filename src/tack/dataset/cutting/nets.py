"""Surface nets: the polygons that part the labels of a mesh, each once, before any smoothing."""

from __future__ import annotations

from typing import Any, NamedTuple

from tack import Array, constant, device_class, func
from tack.arrays.computed import AnyArray
from tack.dataset.output.origins import PointOrigins
from tack.dataset.topology.ragged import CSR
from tack.lang.types import i64

OUTSIDE = constant(-(2**63) + 1)
BACKGROUND = constant(-(2**63) + 2)
"""What lies beyond the mesh, and what is in it and has no label. Every label is higher."""


@device_class
class Labels:
    """A field's values as i64, with `BACKGROUND` for the background and for NaN."""

    def __init__(self, values: AnyArray, background: int | None) -> None:
        self.values = values
        self.background = int(BACKGROUND) if background is None else background

    @func
    def of(self, index: int) -> Any:
        value = self.values[index]
        return i64(BACKGROUND) if value != value or i64(value) == self.background else i64(value)


class Net(NamedTuple):
    """Quads or triangles, or on a flat mesh segments, and their nodes.

    Attributes:
        polygons: Their nodes, wound so that they face away from their side 0.
        labels, parents: For each polygon, the label and an input cell on its sides 0 and 1. Side 0
            has the higher label.
        places: The nodes' positions. A grid's are in units of its indices.
        nodes: How the nodes lie among the input's points, unless the mesh is a grid.
    """

    polygons: CSR
    labels: Array
    parents: Array
    places: Array
    nodes: PointOrigins | None = None


@func
def are_parted(one: int, other: int) -> bool:
    """Whether a polygon lies between two labels."""
    return one != other and max(one, other) > BACKGROUND
