"""Sets of faces as six bits in each cell, which mean the same in a box and in the leaf mesh."""

from __future__ import annotations

from typing import Any

from tack import Array, empty, func, kernel, zeros
from tack.arrays.computed import AnyArray
from tack.dataset.fields.sets import Set
from tack.dataset.model.dataset import DataSet
from tack.dataset.topology.faces import Faces
from tack.dataset.topology.masks import flagged
from tack.lang.types import u8


def sides_in(data: DataSet, chosen: Set) -> Array:
    """For each cell, a bit for each of its sides that has a face of the set."""
    bits = zeros(data.num_cells, u8, device=data.device)
    if len(chosen):
        _mark_sides(data.topology.faces, data.mesh.nodes, chosen.mask(), bits)
    return bits


def faces_on(data: DataSet, bits: AnyArray) -> Set:
    """The set of the faces that lie on the sides that have their bits."""
    if not (len(bits) and bits.max()):
        return Set(data, "faces", [])
    mask = empty(data.topology.num_faces, u8, device=data.device)
    _mark_faces(data.topology.faces, data.mesh.nodes, bits, mask)
    return Set.unchecked(data.mesh, "faces", flagged(mask))


@func
def _bit(faces: Faces, nodes: AnyArray, c: int, k: int) -> Any:
    """The bit of the side that a cell's face is on. The face is flat along that side's axis."""
    entities = faces.entities
    low = high = least = most = nodes[entities.point(c, k, 0)]
    for j in range(entities.size(c, k)):
        position = nodes[entities.point(c, k, j)]
        low, high = min(low, position), max(high, position)
    for j in range(entities.points.count(c)):
        position = nodes[entities.points.item(c, j)]
        least, most = min(least, position), max(most, position)
    return sum(
        (low[a] == high[a] and least[a] < most[a]) << 2 * a + (low[a] > least[a]) for a in range(3)
    )


@kernel(lanes=1)
def _mark_sides(faces: Faces, nodes: AnyArray, mask: AnyArray, bits: Array) -> None:
    for c in range(len(bits)):
        for k in range(faces.of_cells.count(c)):
            if mask[faces.of_cells.item(c, k)]:
                bits[c] |= _bit(faces, nodes, c, k)


@kernel(lanes=1)
def _mark_faces(faces: Faces, nodes: AnyArray, bits: AnyArray, mask: Array) -> None:
    for f in range(len(mask)):
        mask[f] = 0
        for s in range(faces.sides.count(f)):
            c, k = faces.side(f, s)
            if bits[c] and bits[c] & _bit(faces, nodes, c, k):
                mask[f] = 1
