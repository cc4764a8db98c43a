"""A dataset in pieces, of which each process holds its own."""

from __future__ import annotations

import copy
import itertools
import math
from collections.abc import Callable, Iterable, Iterator, MutableMapping
from typing import Any, TypeVar

import numpy as np
import numpy.typing as npt

from tack import Device
from tack.dataset.fields.field import html_table
from tack.dataset.model.blocks import Blocks
from tack.dataset.model.dataset import DataSet
from tack.dataset.model.hierarchy import Hierarchy, is_same_box
from tack.dataset.model.members import unknown
from tack.dataset.model.methods import Methods
from tack.dataset.model.per_piece import PerPiece as PerPiece
from tack.dataset.model.schema import Schema
from tack.dataset.ranks import all_reduce_max, allgather, rank_and_size, together

T = TypeVar("T")


class PartitionedDataSet(Methods):
    """This process's pieces of one dataset, on any devices.

    `len`, indexing and iteration are local. The constructor, filters and reductions are collective:
    every rank of `comm`, an mpi4py communicator, must call them.

    Args:
        pieces: This rank's `DataSet`s. There may be none.
        comm: The ranks that hold the other pieces, or None if these are all.

    Attributes:
        num_pieces: The number of pieces on all ranks. They are numbered in the ranks' order.
        num_cells: How many cells are not flagged as ghosts, over all ranks.
        num_points: The number of points. One on a seam counts in each piece that does not flag it.
        metadata: A dict of the values that belong to the whole dataset.

    >>> import tack.dataset as td
    >>> halves = [td.uniform_grid((3, 3), origin=(x, 0)) for x in (0, 2)]
    >>> td.PartitionedDataSet(halves)
    PartitionedDataSet of 2 pieces with 18 points and 8 cells
    """

    def __init__(self, pieces: Iterable[DataSet], comm: Any = None) -> None:
        with together(comm):
            self.pieces, self.comm = tuple(pieces), comm
            for index, piece in enumerate(self.pieces):
                if not isinstance(piece, DataSet):
                    raise TypeError(f"piece {index} must be a DataSet, not {type(piece).__name__}")
            owned = [sum(p.ghosts.num_owned(on) for p in self) for on in ("points", "cells")]
            motions = {piece.motions for piece in self if piece.num_points}
            told = self.allgather([(len(self), *owned, motions)])
        counts, points, cells, motions_by_rank = zip(*told, strict=True)
        if len(set().union(*motions_by_rank)) > 1:
            self.pieces = tuple(map(_without_ids, self.pieces))
        self.first_pieces = list(itertools.accumulate(counts, initial=0))
        self.num_pieces, self.num_points, self.num_cells = sum(counts), sum(points), sum(cells)
        self._memory: dict[str, tuple[Any, Any]] = {}
        self._hierarchy: Hierarchy | None = None
        self._box_nodes: list[Any] = []
        self.metadata: dict[str, Any] = {}
        self.name = ""

    def __len__(self) -> int:
        return len(self.pieces)

    def __iter__(self) -> Iterator[DataSet]:
        return iter(self.pieces)

    def __getitem__(self, key: int | str) -> DataSet:
        """A piece by its place, or the first that has this name."""
        if not isinstance(key, str):
            return self.pieces[key]
        names = [piece.name for piece in self]
        if key not in names:
            raise unknown("block", key, dict.fromkeys(filter(None, names)))
        return self.pieces[names.index(key)]

    @property
    def fields(self) -> _PerPieceMembers:
        """By name, a field for each piece. Assign what a filter returned to add one."""
        return _PerPieceMembers(self, "field")

    @property
    def sets(self) -> _PerPieceMembers:
        """By name, a set for each piece."""
        return _PerPieceMembers(self, "set")

    @property
    def blocks(self) -> Blocks:
        """Maps a block's name to a dataset of all that block's pieces. It is collective."""
        return Blocks(self)

    @property
    def geometry(self) -> PerPiece:
        """Each piece's positions, which a filter takes as it does a field."""
        return self.per_piece(lambda piece: piece.geometry)

    @property
    def bounds(self) -> npt.NDArray[np.float64]:
        """The box around all pieces. It is collective."""
        boxes = np.array([np.full((2, 3), math.nan), *self.gather(lambda piece: piece.bounds)])
        return np.array([np.fmin.reduce(boxes[:, 0]), np.fmax.reduce(boxes[:, 1])])

    @property
    def hierarchy(self) -> Hierarchy | None:
        """The levels and index boxes of an AMR dataset, or None. It is collective."""
        if self._hierarchy is None:
            return None
        has_moved = [piece.mesh.nodes for piece in self.pieces] != self._box_nodes
        return None if all_reduce_max(self.comm, has_moved) else self._hierarchy

    def as_boxes_of(self, hierarchy: Hierarchy) -> PartitionedDataSet:
        """This dataset, whose pieces the caller has made to be a hierarchy's boxes."""
        self._hierarchy, self._box_nodes = hierarchy, [piece.mesh.nodes for piece in self]
        return self

    def positions(self) -> npt.NDArray[Any]:
        """The points of `merge_pieces`, as `(n, 3)` on the host. It is collective."""
        bare = self.with_pieces(piece.with_members({}) for piece in self)
        return np.asarray(bare.merge_pieces().positions())

    def to_device(self, device: str | Device) -> PartitionedDataSet:
        """The same pieces, with this rank's all on one device. It is collective."""
        return self.with_pieces(piece.to_device(device) for piece in self)

    def __repr__(self) -> str:
        return "\n".join([self._summary(), *(f"  {n}: {what}" for n, what in self._contents())])

    def _repr_html_(self) -> str:
        return html_table(self._summary(), self._contents())

    def _listings(self, /, *args: Any, **options: Any) -> list[str]:
        """For `tack.inspect`."""
        from tack.dataset.model.for_each import listings

        return listings(self, *args, **options)

    def _summary(self) -> str:
        name = f" {self.name!r}" if self.name else ""
        here = f" ({len(self):,} here)" if len(self) != self.num_pieces else ""
        size = f"{self.num_points:,} points and {self.num_cells:,} cells"
        return f"PartitionedDataSet{name} of {self.num_pieces:,} pieces{here} with {size}"

    def _contents(self) -> list[tuple[str, str]]:
        rows = {name: what for piece in reversed(self.pieces) for name, what in piece.contents()}
        for name, sets in self.sets.items():
            held = [each for each in sets if each is not None]
            rows[name] = f"a set of {sum(map(len, held)):,} {held[0].on}"
        return [(name, rows[name]) for name in dict.fromkeys([*self.fields, *self.sets])]

    def per_piece(self, make: Callable[[DataSet], Any]) -> PerPiece:
        """`make(piece)` for each of this rank's pieces."""
        return PerPiece(map(make, self.pieces), self)

    @property
    def piece_numbers(self) -> range:
        """The numbers of this rank's pieces among all pieces."""
        rank = rank_and_size(self.comm)[0]
        return range(self.first_pieces[rank], self.first_pieces[rank + 1])

    def gather(self, make: Callable[[DataSet], T]) -> list[T]:
        """`make(piece)` for the pieces of all ranks. It is collective."""
        with together(self.comm):
            return self.allgather([make(piece) for piece in self])

    def allgather(self, local: list[T]) -> list[T]:
        """All ranks' items, in the order of the ranks."""
        return allgather(self.comm, local)

    def with_pieces(self, pieces: Iterable[DataSet]) -> PartitionedDataSet:
        """A dataset of other pieces, with the same ranks, name and metadata. It is collective.

        It keeps the `hierarchy` if the pieces are the same grids, in the same places.
        """
        result = PartitionedDataSet(pieces, self.comm)
        result.name, result.metadata = self.name, dict(self.metadata)
        if hierarchy := self.hierarchy:
            are_same = len(result) == len(self) and all(map(is_same_box, self, result))
            if not all_reduce_max(self.comm, not are_same):
                return result.as_boxes_of(hierarchy)
        return result

    def cached(self, topic: str, causes: list[Any], make: Callable[[], T]) -> T:
        """What the ranks make together, made anew once any rank has other `causes`."""
        held = self._memory.get(topic)
        if all_reduce_max(self.comm, not held or held[0] != causes):
            self._memory.pop(topic, None)
            self._memory[topic] = causes, make()
        return self._memory[topic][1]  # type: ignore[no-any-return]

    def caching_in(self, memory: dict[str, Any]) -> PartitionedDataSet:
        """This dataset, which now keeps what is `cached` where others like it find that too."""
        self._memory = memory
        return self

    def schema(self) -> Schema:
        """The fields and sets that all pieces have among them. It is collective."""
        causes = [cause for piece in self for cause in _form_of(piece)]
        return self.cached(
            "schema", causes, lambda: Schema.gathered(self.comm, self.piece_numbers, self)
        )

    def completed_pieces(self) -> list[DataSet]:
        """Copies of the pieces, with NaN for a float field that one lacks and nothing for a set."""
        return [*map(self.schema().completed, self)]


def _without_ids(piece: DataSet) -> DataSet:
    """A mesh and its moved copy give different points one id, so positions must decide."""
    if not any(map(piece.global_ids.has, ("points", "cells"))):
        return piece
    piece = copy.copy(piece)
    piece.global_ids.points = piece.global_ids.cells = None
    return piece


def _form_of(piece: DataSet) -> Iterator[Any]:
    """All that a schema follows from, and none of the fields' arrays."""
    yield from (piece.name, piece.topology, piece.mesh.order, piece.mesh.nodes.dtype)
    yield from map(piece.global_ids.has, ("points", "cells"))
    for name, field in piece.fields.items():
        yield from (name, field.values.dtype, field.sparse_boundary is None, *field.space.kind)
        yield field.units
    for name, chosen in piece.sets.items():
        yield from (name, chosen.on, chosen.sides is None)


class _PerPieceMembers(MutableMapping[str, PerPiece]):
    def __init__(self, data: PartitionedDataSet, noun: str) -> None:
        self._data, self._noun = data, noun
        self._maps = [getattr(piece, f"{noun}s") for piece in data]

    def __getitem__(self, name: str) -> PerPiece:
        if self._maps and not any(name in members for members in self._maps):
            raise unknown(self._noun, name, self)
        return PerPiece((members.get(name) for members in self._maps), self._data)

    def __setitem__(self, name: str, given: Any) -> None:
        if not isinstance(given, list | tuple) or len(given) != len(self._maps):
            raise ValueError(f"{name!r} needs a {self._noun} for each of {len(self._maps)} pieces")
        pairs = zip(self._maps, given, strict=True)
        checked = [
            (each, each.adopted(name, member)) for each, member in pairs if member is not None
        ]
        for members, member in checked:
            members[name] = member

    def __delitem__(self, name: str) -> None:
        self[name]
        for members in self._maps:
            members.pop(name, None)

    def __iter__(self) -> Iterator[str]:
        return iter(dict.fromkeys(name for members in self._maps for name in members))

    def __len__(self) -> int:
        return len(list(iter(self)))

    def __contains__(self, name: object) -> bool:
        return any(name in members for members in self._maps)

    def __repr__(self) -> str:
        return repr(dict(self))

    def _ipython_key_completions_(self) -> list[str]:
        return list(self)
