"""Making one dataset of many pieces."""

from __future__ import annotations

import functools

import numpy as np

from tack.dataset.amr.leaf_mesh import on_leaves
from tack.dataset.arguments.anatomy import check_same_space
from tack.dataset.model.collective import AnyDataSet, collective
from tack.dataset.model.dataset import DataSet
from tack.dataset.model.partitioned import PartitionedDataSet
from tack.dataset.pieces.ghosts import check_one_piece
from tack.dataset.pieces.lacking import completed
from tack.dataset.pieces.layout import layout_of
from tack.dataset.pieces.messages import home_device
from tack.dataset.reductions.ownership import without_cells
from tack.dataset.sources.grids import point_cloud
from tack.notices import warn


@collective
@on_leaves
def merge_pieces(pieces: AnyDataSet) -> DataSet:
    """Make one dataset of all pieces' own cells, welded at the seams.

    Points and cells are in the order of their global ids, so this undoes `split`, and pieces of a
    grid give that grid. A float field that a block lacks is NaN there.

    Args:
        pieces: A dataset in pieces. A `DataSet` comes back as it is.

    Returns:
        A `DataSet` on the first piece's device. With a communicator rank 0 gets it all, and the
            other ranks get an empty one.

    Raises:
        ValueError: The pieces give a field different types or widths.

    Examples:
        >>> import tack.dataset as td
        >>> halves = [td.uniform_grid((3, 3), origin=(x, 0)) for x in (0, 2)]
        >>> td.merge_pieces(td.PartitionedDataSet(halves))
        DataSet of 15 points and 8 pixel cells on cpu
    """
    if not isinstance(pieces, PartitionedDataSet):
        check_one_piece(pieces)
        return pieces
    check_same_space(pieces)
    _warn_of_lost_faces(pieces)
    held = []
    if pieces.num_pieces:
        held = layout_of(pieces).adjacency.merged().filled(completed(pieces), None)
    merged = held[0] if held else point_cloud(np.empty((0, 3), "f4"), device=home_device(pieces))
    _warn_of_lost_sides(pieces, held)
    merged.name = pieces.name
    merged.is_serendipity = any(pieces.gather(lambda piece: piece.is_serendipity))
    merged.metadata = (pieces[0].metadata if len(pieces) else {}) | pieces.metadata
    return merged


def _warn_of_lost_faces(pieces: PartitionedDataSet) -> None:
    dimension, lost = pieces.schema().dimension, set()
    for piece in (piece for piece in pieces if piece.topology.dimension < dimension):
        lost |= {name for name, each in piece.sets.items() if each.on == "faces" and len(each)}
    if lost:
        warn(
            "only cells of the highest dimension have faces, so these sets lose those of lower "
            f"blocks: {', '.join(map(repr, sorted(lost)))}"
        )


def _warn_of_lost_sides(pieces: PartitionedDataSet, held: list[DataSet]) -> None:
    """A wall of no thickness has a side in each of two pieces, and merged has one face."""
    for name in sorted(pieces.schema().with_sides):
        before = sum(pieces.gather(functools.partial(_count_sides, name=name)))
        if held and (lost := before - len(held[0].sets[name])) > 0:
            warn(
                f"{lost:,} faces are in {name!r} from both sides, and merging keeps one side of "
                "each: measure that set on the pieces"
            )


def _count_sides(piece: DataSet, name: str) -> int:
    faces = piece.sets.get(name)
    if faces is None or faces.sides is None or piece.ghosts.cells is not None:
        return 0
    return len(faces) - int(without_cells(faces).sum())
