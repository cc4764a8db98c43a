"""A chunked dataset that grows at its end, and never changes what a reader may have seen."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, BinaryIO

import numpy as np

from tack.algorithms.tiles import ceil_div
from tack.interop.host.ragged import HostArray
from tack.io.hdf5 import encoding
from tack.io.hdf5.encoding import FAN_OUT, NOWHERE

_USUAL_CHUNK = 1 << 24
_LARGEST_CHUNK = 1 << 31
_COMPARED_AT_ONCE = 1 << 18


class Space:
    """The bytes of an unbuffered file, which are handed out from `end` on."""

    def __init__(self, file: BinaryIO, end: int) -> None:
        self.file, self.end = file, end

    def add(self, content: Any, size: int | None = None) -> int:
        """Write at the end, in room of at least the content's size, and give the address."""
        address = self.end
        self.write(address, content)
        self.end += len(content) if size is None else size
        return address

    def write(self, address: int, content: Any) -> None:
        self.file.seek(address)
        rest = memoryview(content)
        while rest:
            rest = rest[self.file.write(rest) :]

    def read(self, address: int, size: int) -> bytes:
        self.file.seek(address)
        return self.file.read(size)

    def flush(self) -> None:
        os.fsync(self.file.fileno())


@dataclass
class GrowingArray:
    """Rows in chunks of one size. The chunks hold the array's bytes in order, uncompressed.

    New rows fill the unused end of the last chunk, and then new chunks. The B-tree is filled from
    the left, so its full nodes are final, and only the last of each level is written again.

    Attributes:
        edge: For each level from the leaves up, the children of its node that is not yet full.
        tree: The address of the B-tree's root, or None if it is yet to be written.
        tail: The address at which the next row would start, if the last chunk has room.
        latest: The addresses and sizes of the rows that were added last.
    """

    type: str
    shape: list[int]
    chunk: list[int]
    edge: list[list[int]] = field(default_factory=list)
    tree: int | None = NOWHERE
    tail: int = 0
    latest: list[list[int]] = field(default_factory=list)

    @staticmethod
    def like(rows: HostArray, smallest_chunk: int) -> GrowingArray:
        """An empty array, whose chunks suit additions such as this one."""
        row = [*rows.shape[1:]]
        size = math.prod(row) * rows.itemsize
        count = ceil_div(len(rows), max(ceil_div(rows.nbytes, _USUAL_CHUNK), 1))
        chunk = [max(count, ceil_div(smallest_chunk, size)), *row]
        if size > _LARGEST_CHUNK:
            chunk[1] = 1
        return GrowingArray(rows.dtype.str, [0, *row], chunk)

    def __len__(self) -> int:
        return self.shape[0]

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(self.type)

    def extend(self, space: Space, rows: HostArray) -> None:
        content, size = self._bytes_of(rows), self._size(self.chunk)
        used = self._size(self.shape)
        filling, rest = np.split(content, [-used % size])
        space.write(self.tail, filling)
        count = ceil_div(len(rest), size)
        start = space.add(rest, count * size)
        self.latest = [[at, len(x)] for at, x in ((self.tail, filling), (start, rest)) if len(x)]
        self.tail = sum(self.latest[-1]) if self.latest else self.tail
        self.shape[0] += len(rows)
        for number in range(count):
            self._add_chunk(space, start + number * size, ceil_div(used, size) + number + 1)

    def was_last_given(self, space: Space, rows: HostArray) -> bool:
        """Whether the latest addition was of these rows, bit for bit."""
        content, done = self._bytes_of(rows), 0
        if len(content) != sum(size for _, size in self.latest):
            return False
        for address, size in self.latest:
            for start in range(0, size, _COMPARED_AT_ONCE):
                stored = space.read(address + start, min(size - start, _COMPARED_AT_ONCE))
                if stored != content[done : done + len(stored)].tobytes():
                    return False
                done += len(stored)
        return True

    def runs(self, space: Space) -> Iterator[HostArray]:
        """All rows, a few at a time."""
        size, step = self._size(self.chunk), self.chunk[0]
        chunks = self._chunks(space)
        for first in range(0, len(self), step):
            shape = [min(step, len(self) - first), *self.shape[1:]]
            wanted = self._size(shape)
            parts = [space.read(next(chunks), min(size, wanted)) for _ in range(0, wanted, size)]
            yield np.frombuffer(b"".join(parts), self.dtype).reshape(shape)

    def finish_tree(self, space: Space) -> int:
        """Write the nodes that are not full, if they have changed, and give the root's address."""
        if self.tree is None:
            count, below = ceil_div(self._size(self.shape), self._size(self.chunk)), list[int]()
            for level, children in enumerate(self.edge):
                if children or below:
                    below = [space.add(self._node(level, [*children, *below], count))]
            self.tree = below[0]
        return self.tree

    def _add_chunk(self, space: Space, address: int, count: int) -> None:
        self.tree = None
        for level, children in enumerate(self.edge):
            children.append(address)
            if len(children) < FAN_OUT:
                return
            address = space.add(self._node(level, children, count))
            children.clear()
        self.edge.append([address])

    def _node(self, level: int, children: Sequence[int], count: int) -> bytes:
        """The last node of a level, in a tree of so many chunks."""
        span = FAN_OUT**level
        first = (ceil_div(count, span) - len(children)) * span
        corners = [*map(self._corner, [*range(first, count, span), count])]
        return encoding.tree_node(level, children, corners, self._size(self.chunk))

    def _corner(self, number: int) -> list[int]:
        """The index of a chunk's first element."""
        if self.chunk[1:] == self.shape[1:]:
            return [number * self.chunk[0], *[0] * len(self.shape[1:])]
        return [*divmod(number, self.shape[1]), *[0] * len(self.shape[2:])]

    def _chunks(self, space: Space) -> Iterator[int]:
        def under(address: int, level: int) -> Iterator[int]:
            if not level:
                yield address
                return
            for index in range(FAN_OUT):
                child = space.read(address + encoding.child_in_node(index, len(self.shape)), 8)
                yield from under(int.from_bytes(child, "little"), level - 1)

        for level, children in reversed([*enumerate(self.edge)]):
            for address in children:
                yield from under(address, level)

    def _bytes_of(self, rows: HostArray) -> HostArray:
        return np.ascontiguousarray(rows, self.dtype).reshape(-1).view(np.uint8)

    def _size(self, shape: Sequence[int]) -> int:
        return math.prod(shape) * self.dtype.itemsize
