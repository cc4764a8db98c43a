"""Exodus's side sets, element sets and node sets, and each block's share of them."""

from __future__ import annotations

import numpy as np

from tack.dataset import shapes
from tack.interop.host.cell_types import Cells
from tack.interop.host.ragged import HostArray, take_rows
from tack.interop.host.side_sets import Sides
from tack.io.elements import from_one, sides_of_cells
from tack.io.formats.exodus.blocks import ElementBlock
from tack.io.formats.exodus.database import Database
from tack.io.zones import Zone
from tack.notices import warn

_FACE_ORDER = {
    shapes.HEXAHEDRON: (2, 1, 3, 0, 4, 5),
    shapes.WEDGE: (2, 3, 4, 0, 1),
    shapes.PYRAMID: (1, 2, 3, 4, 0),
}
"""Which of a shape's faces each side is, where Exodus has them in another order."""


class Sets:
    """All the sets of a file."""

    def __init__(self, file: Database, blocks: list[ElementBlock]) -> None:
        self._dimension = file.size("num_dim")
        nodes, elements = file.size("num_nodes"), sum(block.size for block in blocks)

        def members(stored: str, name: str, count: int, noun: str) -> HostArray:
            ids = file.integers(stored) if stored in file else np.empty(0, int)
            return from_one(ids, count, f"the set {name!r}", noun)

        self._nodes = {
            name: members(f"node_ns{number}", name, nodes, "node")
            for number, _, name in file.objects("ns", "node_set")
        }
        self._elements = {
            name: members(f"elem_els{number}", name, elements, "element")
            for number, _, name in file.objects("els", "element_set")
        }
        self._sides = {
            name: (owners, file.integers(f"side_ss{number}") - 1 if len(owners) else owners)
            for number, _, name in file.objects("ss", "side_set")
            for owners in [members(f"elem_ss{number}", name, elements, "element")]
        }
        firsts, is_shell = [each.first for each in blocks], np.array([*map(self._is_shell, blocks)])
        self._on_shells = {
            name
            for name, (owners, sides) in self._sides.items()
            if len(owners)
            and (is_shell[np.searchsorted(firsts, owners, "right") - 1] & (sides < 2)).all()
        }

    def add_to(self, zone: Zone, block: ElementBlock, cells: Cells, nodes: HostArray) -> None:
        """`nodes` has the file's index of each of the zone's nodes, in rising order."""
        for name, members in self._nodes.items():
            places = np.searchsorted(nodes, members) % len(nodes)
            zone.node_sets[name] = places[nodes[places] == members]
        for name, (owners, sides) in self._sides.items():
            is_own = _is_in(block, owners)
            self._add_sides(zone, name, block, cells, owners[is_own] - block.first, sides[is_own])
        for name, members in self._elements.items():
            key = f"{name}_elements" if name in self._sides else name
            zone.cell_sets[key] = members[_is_in(block, members)] - block.first

    def _add_sides(
        self,
        zone: Zone,
        name: str,
        block: ElementBlock,
        cells: Cells,
        owners: HostArray,
        sides: HostArray,
    ) -> None:
        """A shell's first two sides are its top and bottom, which are the cell itself."""
        if self._is_shell(block):
            is_cell = (sides == 0) | (sides == 1)
            if is_cell.any():
                zone.cell_sets[name] = owners[is_cell]
            if (sides == 1).any():
                warn(f"{name!r} has the bottoms of shells, whose normals point to their tops")
            owners, sides = owners[~is_cell], sides[~is_cell] - 2
        if name in self._on_shells:
            zone.cell_sets.setdefault(name, np.empty(0, int))
        elif block.shape is shapes.VERTEX and len(owners):
            zone.cell_sets[name] = owners
        elif len(owners) or name not in zone.cell_sets:
            zone.side_sets[name] = _sides_of(name, block, cells, owners, sides)

    def _is_shell(self, block: ElementBlock) -> bool:
        """A triangle in space counts its sides as a shell does, and a quadrilateral does not."""
        is_in_space = block.shape is shapes.TRIANGLE and self._dimension == 3
        return block.shape.dimension == 2 and ("SHELL" in block.type or is_in_space)


def _is_in(block: ElementBlock, elements: HostArray) -> HostArray:
    return (elements >= block.first) & (elements < block.first + block.size)


def _sides_of(
    name: str, block: ElementBlock, cells: Cells, owners: HostArray, sides: HostArray
) -> Sides:
    shape = block.shape
    counts: int | HostArray = len(shape.faces)
    if not shape.is_fixed:
        counts = np.diff(cells.polyhedra[0] if cells.polyhedra else cells.offsets)[owners]
    if not (is_side := (sides >= 0) & (sides < counts)).all():
        warn(
            f"{np.count_nonzero(~is_side):,} sides in {name!r} are none that a {block.type} has, "
            "and are left out"
        )
    owners, sides = owners[is_side], sides[is_side]
    if faces := cells.polyhedra:
        return Sides(*take_rows(*faces[1:], faces.cell_offsets[owners] + sides), owners)
    if shape is not shapes.POLYGON:
        return sides_of_cells(cells, owners, sides, _FACE_ORDER)
    starts, ends = cells.offsets[owners], cells.offsets[owners + 1]
    places = np.column_stack([starts + sides, starts + (sides + 1) % (ends - starts)])
    return Sides(np.arange(len(owners) + 1) * 2, cells.connectivity[places.ravel()], owners)
