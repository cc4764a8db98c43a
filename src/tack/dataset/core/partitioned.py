"""A dataset in pieces, of which each process holds its own."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Iterable, Iterator, MutableMapping, Sequence
from typing import Any, TypeVar

import numpy as np
import numpy.typing as npt

from tack.arrays import ConstantArray
from tack.dataset.core.dataset import DataSet, html_table
from tack.dataset.core.members import unknown
from tack.dataset.fields.field import Field
from tack.dataset.fields.sets import Set
from tack.runtime.devices import Device

T = TypeVar("T")


class PerPiece(tuple[Any, ...]):
    """A field, a space or a set for each of this process's pieces, or None where one has none."""


class PartitionedDataSet:
    """This process's pieces of one dataset, on any devices.

    `len`, indexing and iteration are local. The constructor, filters and reductions are collective:
    every rank of `comm`, an mpi4py communicator, must call them.

    Attributes:
        fields, sets: By name, one for each piece. Assign what a filter returned to add one.
        num_cells, num_points: How many are owned, over all ranks.

    >>> import tack.dataset as td
    >>> halves = [td.uniform_grid((3, 3), origin=(x, 0)) for x in (0, 2)]
    >>> td.PartitionedDataSet(halves)
    PartitionedDataSet of 2 pieces with 18 points and 8 cells
    """

    def __init__(self, pieces: Iterable[DataSet], comm: Any = None) -> None:
        self.pieces, self.comm = tuple(pieces), comm
        for index, piece in enumerate(self.pieces):
            if not isinstance(piece, DataSet):
                raise TypeError(f"piece {index} must be a DataSet, not {type(piece).__name__}")
        sizes = self._gather(
            lambda p: (p.ghosts._num_owned("points"), p.ghosts._num_owned("cells"))
        )
        self.num_pieces = len(sizes)
        self.num_points, self.num_cells = (sum(size[k] for size in sizes) for k in range(2))
        self.fields, self.sets = _Members(self.pieces, "field"), _Members(self.pieces, "set")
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
    def bounds(self) -> npt.NDArray[np.float64]:
        """The box around all pieces. It is collective."""
        boxes = np.array([np.full((2, 3), math.nan), *self._gather(lambda piece: piece.bounds)])
        return np.array([np.fmin.reduce(boxes[:, 0]), np.fmax.reduce(boxes[:, 1])])

    def to_device(self, device: str | Device) -> PartitionedDataSet:
        return self._holding(piece.to_device(device) for piece in self)

    def __repr__(self) -> str:
        return "\n".join([self._summary(), *(f"  {n}: {what}" for n, what in self._contents())])

    def _repr_html_(self) -> str:
        return html_table(self._summary(), self._contents())

    def _summary(self) -> str:
        name = f" {self.name!r}" if self.name else ""
        here = f" ({len(self):,} here)" if len(self) != self.num_pieces else ""
        size = f"{self.num_points:,} points and {self.num_cells:,} cells"
        return f"PartitionedDataSet{name} of {self.num_pieces:,} pieces{here} with {size}"

    def _contents(self) -> list[tuple[str, str]]:
        rows = {name: what for piece in reversed(self.pieces) for name, what in piece._contents()}
        for name, sets in self.sets.items():
            held = [each for each in sets if each is not None]
            rows[name] = f"a set of {sum(map(len, held)):,} {held[0].on}"
        return [(name, rows[name]) for name in dict.fromkeys([*self.fields, *self.sets])]

    def _each(self, make: Callable[[DataSet], Any]) -> PerPiece:
        return PerPiece(map(make, self.pieces))

    def _gather(self, make: Callable[[DataSet], T]) -> list[T]:
        return self._everywhere([make(piece) for piece in self])

    def _everywhere(self, local: list[T]) -> list[T]:
        """All ranks' items, in the order of the ranks."""
        if self.comm is None:
            return local
        return [item for items in self.comm.allgather(local) for item in items]

    def _holding(self, pieces: Iterable[DataSet]) -> PartitionedDataSet:
        result = PartitionedDataSet(pieces, self.comm)
        result.name, result.metadata = self.name, dict(self.metadata)
        return result

    def _completed(self) -> list[DataSet]:
        """The pieces, with NaN for a float field that one lacks and nothing for a set."""
        fields, sets = {}, {}
        for its_fields, its_sets in reversed(self._gather(_schema)):
            fields.update(its_fields)
            sets.update(its_sets)
        pieces = []
        for piece in self:
            if fields.keys() - piece.fields or sets.keys() - piece.sets:
                piece = copy.copy(piece)
            for name, ((kind, *options), dtype) in fields.items():
                is_possible = options != [2] or all(s.is_fixed for s in piece.topology.shapes)
                if name not in piece.fields and (dtype.scalar.is_float or not piece.num_points):
                    space = kind(piece, *options) if is_possible else kind(piece)
                    missing = math.nan if dtype.scalar.is_float else 0
                    values = ConstantArray(space.size, missing, dtype, device=piece.device)
                    piece.fields[name] = Field(space, values)
            for name in sets.keys() - piece.sets:
                piece.sets[name] = Set(piece, sets[name], [])
            pieces.append(piece)
        return pieces


def _schema(piece: DataSet) -> tuple[dict[str, Any], dict[str, str]]:
    fields = {name: (f.space._kind, f.values.dtype) for name, f in piece.fields.items()}
    return fields, {name: chosen.on for name, chosen in piece.sets.items()}


class _Members(MutableMapping[str, PerPiece]):
    def __init__(self, pieces: Sequence[DataSet], noun: str) -> None:
        self._noun, self._maps = noun, [getattr(piece, f"{noun}s") for piece in pieces]

    def __getitem__(self, name: str) -> PerPiece:
        if self._maps and not any(name in members for members in self._maps):
            raise unknown(self._noun, name, self)
        return PerPiece(members.get(name) for members in self._maps)

    def __setitem__(self, name: str, given: Any) -> None:
        if not isinstance(given, list | tuple) or len(given) != len(self._maps):
            raise ValueError(f"{name!r} needs a {self._noun} for each of {len(self._maps)} pieces")
        pairs = zip(self._maps, given, strict=True)
        checked = [
            (each, each._adopt(name, member)) for each, member in pairs if member is not None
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
