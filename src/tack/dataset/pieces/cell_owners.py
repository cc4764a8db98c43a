"""Finding the cell that a ghost is a copy of: the one that has the same points."""

from __future__ import annotations

from collections.abc import Sequence

from tack import Array, empty, kernel, vec2
from tack.algorithms import HashSet, argsort
from tack.algorithms.selection import take
from tack.dataset.output.cells import CellArray
from tack.dataset.pieces.matching import number_repeats
from tack.dataset.pieces.stars import PieceCells, Stars, concat_cell_arrays, new_among
from tack.dataset.topology.ragged import RaggedArray
from tack.dataset.topology.sub_entities import hash64
from tack.lang.types import i64, u64


def cell_owners(
    stars: Stars, pieces: Sequence[PieceCells], ghost_ids: Sequence[Array]
) -> list[Array]:
    """The address of each cell in the piece that owns it, or -1 if none does."""
    owners = [piece.cell_addresses.copy() for piece in pieces]
    ghosts = [*map(PieceCells.addressed, pieces, ghost_ids)]
    first_points = [take(each.rows.values, each.rows.offsets[:-1]) for each in ghosts]
    for k, near in enumerate(stars.of(first_points)):
        near = near.chosen(new_among(near.parents, near.parents[:0]))
        near = concat_cell_arrays([near.chosen(argsort(near.parents))])
        known = HashSet(_signatures(near))
        _find_originals(known, near.parents, _signatures(ghosts[k]), ghost_ids[k], owners[k])
    return owners


def _signatures(cells: CellArray) -> Array:
    """For each cell, a key that its points decide, in any order."""
    keys = empty(len(cells.rows), vec2(i64), device=cells.rows.device)
    _find_signatures(cells.rows, keys)
    return number_repeats(keys)


@kernel(lanes=1)
def _find_signatures(rows: RaggedArray, keys: Array) -> None:
    for c in range(len(keys)):
        bits = u64(0)
        for j in range(rows.count(c)):
            bits += hash64(rows.item(c, j))
        keys[c] = [i64(bits), 0]


@kernel(lanes=1)
def _find_originals(known: HashSet, cells: Array, keys: Array, ids: Array, owners: Array) -> None:
    for i in range(len(ids)):
        number = known.find(keys[i])
        owners[ids[i]] = cells[number] if number >= 0 else -1
