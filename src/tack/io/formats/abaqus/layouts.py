"""Where the nodes of cylindrical, infinite and gasket elements lie in a cell of Tack's.

A layout has a word for each node of an element: the corners that it lies between, counted from 1.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import permutations

import numpy as np

from tack.dataset.shapes import HEXAHEDRON, QUAD, WEDGE, Shape
from tack.interop.host.ragged import HostArray
from tack.io.errors import BadFileError
from tack.io.formats.decks.numbering import ABSENT


def _in_any_order(first: str, *runs: str) -> list[str]:
    return [" ".join([first, *order]) for order in permutations(runs)]


_BASE, _TOP, _RISING = "12 23 34 41", "56 67 78 85", "15 26 37 48"
_EDGES = _BASE.split()
LAYOUTS: dict[str, tuple[Shape, list[str]]] = {
    # A gasket lists its bottom, and then its top in the same direction.
    r"GK(?:P[ES]|AX)4[A-Z]*|GK3D4LN?": (QUAD, ["1 2 4 3"]),
    r"GK(?:P[ES]|AX)6[A-Z]*|GK3D6LN?": (QUAD, ["1 12 2 4 34 3"]),
    r"GK3D12MN?": (WEDGE, ["1 2 3 12 23 31 4 5 6 45 56 64"]),
    r"GK3D18N?": (HEXAHEDRON, [f"1 2 3 4 {_BASE} 5 6 7 8 {_TOP} 1234 5678"]),
    r"CIN(?:P[ES]|AX)5R": (QUAD, ["1 2 3 4 12"]),
    r"CIN3D12R": (HEXAHEDRON, _in_any_order("1 2 3 4", "5 6 7 8", _BASE)),
    r"CIN3D18R": (HEXAHEDRON, _in_any_order("1 2 3 4", "5 6 7 8", _BASE, _TOP, "1234", "5678")),
    r"(?:SF)?MCL6": (QUAD, [f"1 2 3 4 {_EDGES[k]} {_EDGES[k - 2]}" for k in range(4)]),
    r"(?:SF)?MCL9": (QUAD, _in_any_order("1 2 3 4", *_EDGES, "1234")),
    r"CCL9H?": (WEDGE, ["1 2 3 4 5 6 14 25 36"]),
    r"CCL12H?": (HEXAHEDRON, [f"1 2 3 4 5 6 7 8 {_RISING}"]),
    r"CCL18H?": (
        WEDGE,
        _in_any_order("1 2 3 4 5 6", "14 25 36", "12 23 31", "45 56 64", "1245 2356 1346"),
    ),
    r"CCL24R?H?": (
        HEXAHEDRON,
        _in_any_order("1 2 3 4 5 6 7 8", _RISING, _BASE, _TOP, "1256 2367 3478 1458"),
    ),
}
"""By a pattern of names. Where there are several layouts, the nodes' positions choose one."""

_SAMPLE = 16
"""How many elements of a block choose its layout."""

_FARTHEST = 0.6
"""How far a node may be from its corners' mean, in their diameters. A half circle has 0.5."""


def arranged(shape: Shape, layout: str, rows: HostArray, filler: int = ABSENT) -> HostArray:
    """A row of nodes for each element in VTK's order, with `filler` for those that it lacks."""
    entities = [*map(set, shape.nodes)]
    columns = [entities.index({int(corner) - 1 for corner in word}) for word in layout.split()]
    table = np.full((len(rows), len(entities)), filler)
    table[:, columns] = rows
    return table


def fitting_layout(layouts: Sequence[str], nodes: HostArray, points: HostArray) -> str:
    """The layout by which the elements' further nodes are nearest to their edges and faces."""
    if not len(sample := nodes[(nodes != ABSENT).all(axis=1)][:_SAMPLE]):
        return layouts[0]
    positions = points[sample]
    best = min(layouts, key=lambda layout: np.sum(_offsets(layout, positions) ** 2))
    for offset, corners in zip(_offsets(best, positions).T, _corners(best), strict=True):
        ends = positions[:, corners]
        diameters = np.linalg.norm(ends[:, None] - ends[:, :, None], axis=3).max(axis=(1, 2))
        if (offset > _FARTHEST * diameters)[diameters > 0].any():
            raise BadFileError("its elements' nodes are in no order that Tack knows for the type")
    return best


def _corners(layout: str) -> list[list[int]]:
    """For each node, the nodes that it lies between."""
    words = layout.split()
    return [[*map(words.index, word)] for word in words]


def _offsets(layout: str, positions: HostArray) -> HostArray:
    """How far each node of each element is from the mean of its corners."""
    means = np.zeros((positions.shape[1],) * 2)
    for row, corners in zip(means, _corners(layout), strict=True):
        row[corners] = 1 / len(corners)
    return np.asarray(np.linalg.norm(positions - means @ positions, axis=2))
