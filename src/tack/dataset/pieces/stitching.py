"""Topologies that are put together from the cells of several pieces."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from tack import Array, Device, array, concat, empty, kernel
from tack.algorithms import HashSet, compress, exclusive_scan
from tack.algorithms.ids import id_type
from tack.algorithms.selection import take
from tack.arrays import CountingArray
from tack.dataset.output.assemble import concat_cells
from tack.dataset.output.cells import CellArray
from tack.dataset.pieces.addresses import piece_of, place_of
from tack.dataset.pieces.stars import PieceCells, as_keys
from tack.dataset.topology.base import Topology
from tack.dataset.topology.concatenate import run_starts
from tack.dataset.topology.places import Listed, Within, copy_places
from tack.dataset.topology.ragged import CSR
from tack.dataset.views.mesh import Mesh
from tack.lang.types import i64, u8


class Stitched(NamedTuple):
    """Cells of several pieces, with the addresses of those and of their points."""

    topology: Topology
    points: Array
    cells: Array

    @property
    def mesh(self) -> Mesh:
        return Mesh(self.topology, None, len(self.points))

    def rearranged(self, points: Array, cells: Array, dimension: int) -> Stitched:
        """The mesh with its points and its cells in these orders, and this least dimension."""
        count, type, device = len(points), self.topology.id_dtype, points.device
        numbers, rising = empty(count, type, device=device), CountingArray(count, device=device)
        copy_places(rising, Within.all_of((1, 1, count)), numbers, Listed(points))
        topology = concat_cells(
            [CellArray.of(self.topology).chosen(cells)], [numbers], count, type, dimension
        )
        return Stitched(topology, take(self.points, points), take(self.cells, cells))


def _own_block(part: PieceCells) -> CellArray:
    """With the cells' addresses as their parents."""
    block = CellArray.of(part.topology)._replace(parents=part.cell_addresses)
    return block if part.cells is None else block.chosen(part.cells)


def _id_type(count: int, parts: Sequence[PieceCells]) -> Any:
    return i64 if any(part.topology.id_dtype is i64 for part in parts) else id_type(count)


def stitch_ghosts(part: PieceCells, is_kept: Array, shared: Array, ghosts: CellArray) -> Stitched:
    """A piece's own cells, and then these ghosts.

    A ghost's points are among those that the piece has `shared`, or else are new.
    """
    corners, own, device = ghosts.rows.values, _own_block(part), shared.device
    both = concat([take(part.owners, shared), corners])
    distinct = HashSet(as_keys(both))
    points = concat([compress(is_kept, part.owners), take(both, distinct.firsts[len(shared) :])])
    type = _id_type(len(points), [part])
    numbers, kept = exclusive_scan(is_kept, out=empty(len(part.owners), type, device=device))
    rising = CountingArray(len(points) - kept, kept, dtype=type, device=device)
    rows = CSR(ghosts.rows.offsets, distinct.numbers[len(shared) :])
    topology = concat_cells(
        [own, ghosts._replace(rows=rows)],
        [numbers, concat([take(numbers, shared), rising])],
        len(points),
        type,
    )
    return Stitched(topology, points, concat([own.parents, ghosts.parents]))


def stitch_all(parts: Sequence[PieceCells], device: Device) -> Stitched:
    """All pieces' own cells, on the points that those pieces own."""
    starts = run_starts([len(part.owners) for part in parts])
    owners = concat([p.owners for p in parts])
    places, is_owner = empty(len(owners), i64, device=device), empty(len(owners), u8, device=device)
    _flatten(owners, array(starts, i64, device=device), places, is_owner)
    type = _id_type(len(owners), parts)
    numbers, count = exclusive_scan(is_owner, out=empty(len(owners), type, device=device))
    numbers, blocks = take(numbers, places), [*map(_own_block, parts)]
    topology = concat_cells(blocks, [numbers[start:] for start in starts[:-1]], count, type)
    return Stitched(
        topology, compress(is_owner, owners), concat([block.parents for block in blocks])
    )


@kernel(lanes=1)
def _flatten(owners: Array, starts: Array, places: Array, is_owner: Array) -> None:
    for i in range(len(owners)):
        places[i] = starts[piece_of(owners[i])] + place_of(owners[i]) if owners[i] >= 0 else 0
        is_owner[i] = owners[i] >= 0 and places[i] == i
