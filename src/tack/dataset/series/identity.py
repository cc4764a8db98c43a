"""Whether equal cells in other places are one mesh that has moved, or other cells.

A threshold that moves on through a fixed mesh may give the same connectivity again. What the steps
say of their points decides. Where they say nothing, the cells' places do.
"""

from __future__ import annotations

import enum
import weakref
from collections.abc import Callable
from typing import Any

from tack.arrays.computed import AnyArray
from tack.dataset.fields.spaces import H1
from tack.dataset.model.dataset import DataSet
from tack.dataset.model.lineage import Lineage
from tack.dataset.series.equality import are_equal
from tack.dataset.series.overlap import Overlap, overlap_of

ORIGINAL_IDS = "vtkOriginalPointIds"
"""These count the points of a filter's input, so only a difference in them proves anything."""

_GLOBAL_IDS = "GlobalNodeId"


class Motion(enum.Enum):
    """What two steps with equal cells show. `APART` is a mesh that is clear of its old place."""

    NONE = enum.auto()
    MOVED = enum.auto()
    OTHER_CELLS = enum.auto()
    APART = enum.auto()
    UNKNOWN = enum.auto()


class Rooted(Lineage):
    """A lineage that knows whose points it numbers.

    Attributes:
        root: One object for all the steps that a series has found to be of one mesh.
        former: The root of the step before, if that had equal cells which were other ones.
    """

    def __init__(self, make: Callable[[], AnyArray], root: Any, former: Any = None) -> None:
        super().__init__(make)
        self.root, self.former = root, former

    @staticmethod
    def of(data: DataSet, root: Any, former: Any = None) -> Rooted:
        return Rooted(Lineage.starting(data.num_points, data.device).numbers, root, former)

    def mapped(self, function: Callable[[AnyArray], AnyArray]) -> Rooted:
        return Rooted(super().mapped(function).numbers, self.root, self.former)


class Evidence(Lineage):
    """What a step, as its source gives it, says of which points it has.

    A reader leaves it as the step's lineage, since the fields that it is in may not be wanted.

    Args:
        stored_cells: It is equal for steps that are known to be of one mesh.
        marked: The name of a field that the file marks as global ids.
    """

    def __init__(self, data: DataSet, stored_cells: Any, marked: str | None = None) -> None:
        super().__init__(Lineage.starting(data.num_points, data.device).numbers)
        self.stored_cells, self.original_ids = stored_cells, _ids_in(data, ORIGINAL_IDS)
        self.global_ids = data.global_ids.as_held("points")
        for name in filter(None, (marked, _GLOBAL_IDS)):
            self.global_ids = _ids_in(data, name) if self.global_ids is None else self.global_ids
        self.made_by = data.lineage

    @staticmethod
    def of(data: DataSet) -> Evidence:
        """Datasets that a program has put on one topology are one mesh."""
        if isinstance(data.lineage, Evidence):
            return data.lineage
        return Evidence(data, weakref.ref(data.topology))


def _ids_in(data: DataSet, name: str) -> AnyArray | None:
    """A miss of `fields.get` would look for a name to suggest, which is slow."""
    field = data.fields[name] if name in data.fields else None  # noqa: SIM401
    is_ids = field is not None and isinstance(field.space, H1) and not field.values.dtype.shape
    return field.values if field is not None and is_ids else None


def stated_motion(old: Evidence, new: Evidence, *, is_piece: bool) -> Motion:
    """Equal ids of pieces prove nothing, since a mesh is numbered anew whenever it is split."""
    ours, theirs = old.made_by, new.made_by
    if isinstance(ours, Rooted) and isinstance(theirs, Rooted):
        if ours.root is theirs.root:
            is_same = are_equal(ours.numbers(), theirs.numbers())
            return Motion.MOVED if is_same else Motion.OTHER_CELLS
        if ours.root is theirs.former or theirs.root is ours.former:
            return Motion.OTHER_CELLS
    elif ours and theirs and not are_equal(ours.numbers(), theirs.numbers()):
        return Motion.OTHER_CELLS
    same_ids = _compared(old.global_ids, new.global_ids)
    if False in (same_ids, _compared(old.original_ids, new.original_ids)):
        return Motion.OTHER_CELLS
    has_same_cells = old.stored_cells is not None and old.stored_cells == new.stored_cells
    return Motion.MOVED if has_same_cells or (same_ids and not is_piece) else Motion.UNKNOWN


def _compared(one: Any, other: Any) -> bool | None:
    """Whether two steps' ids are equal, or None if one has none. Either may be deferred."""
    one, other = (each() if callable(each) else each for each in (one, other))
    if one is None or other is None or one.dtype != other.dtype:
        return None
    return are_equal(one, other)


def seen_motion(old: DataSet, new: DataSet) -> Motion:
    """The cells of one fixed mesh never overlap in part."""
    return {
        Overlap.IN_PART: Motion.MOVED,
        Overlap.CELL_ON_CELL: Motion.OTHER_CELLS,
        Overlap.NONE: Motion.APART,
        Overlap.TOO_THIN: Motion.UNKNOWN,
    }[overlap_of(old, new)]
