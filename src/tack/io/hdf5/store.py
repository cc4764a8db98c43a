"""A file of growing arrays, in which one small write commits all changes.

A commit writes every header anew at the file's end, and then points the superblock at them. Until
that write, readers find the previous commit, and those that have opened it keep it. A record at the
very end holds what the next writer needs to go on, so that it reads nothing else.
"""

from __future__ import annotations

import json
import struct
import zlib
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO

import numpy as np

from tack.interop.host.ragged import HostArray
from tack.io.hdf5 import encoding
from tack.io.hdf5.arrays import GrowingArray, Space

_FOOTER = struct.Struct("<2QI8s")
"""The sizes of a commit's headers and of its record, their checksum, and the record's version."""

_VERSION = b"Tack\0\0\0\1"
_SPARE = 1 << 16


class Store:
    """Arrays, attributes and soft links by their paths, which imply the groups.

    Attributes:
        notes: Whatever the caller wants to find again, as JSON can hold it.
    """

    def __init__(self, space: Space) -> None:
        self.space = space
        self.arrays: dict[str, GrowingArray] = {}
        self.attributes: dict[str, dict[str, Any]] = {}
        self.links: dict[str, str] = {}
        self.notes: dict[str, Any] = {}

    @staticmethod
    def new(file: BinaryIO) -> Store:
        space = Space(file, encoding.SUPERBLOCK_SIZE)
        space.add(encoding.extension())
        return Store(space)

    @staticmethod
    def resumed(file: BinaryIO) -> Store | None:
        """The last commit, or None if another program has written or changed the file."""
        space = Space(file, 0)
        end = space.end = encoding.end_in(space.read(0, encoding.SUPERBLOCK_SIZE))
        if not _FOOTER.size <= end <= file.seek(0, 2):
            return None
        end -= _FOOTER.size
        headers, size, checksum, version = _FOOTER.unpack(space.read(end, _FOOTER.size))
        if version != _VERSION or headers + size > end:
            return None
        if zlib.crc32(last := space.read(end - headers - size, headers + size)) != checksum:
            return None
        store = Store(space)
        arrays, store.attributes, store.links, store.notes = json.loads(
            zlib.decompress(last[headers:])
        )
        store.arrays = {path: GrowingArray(*fields) for path, fields in arrays.items()}
        return store

    def extend(self, path: str, rows: HostArray, smallest_chunk: int) -> int:
        """Add rows to an array, which is made if there is none, and give the first one's index."""
        if path not in self.arrays:
            self.arrays[path] = GrowingArray.like(rows, smallest_chunk)
        start = len(self.arrays[path])
        self.arrays[path].extend(self.space, rows)
        return start

    def references_to(self, texts: Sequence[bytes]) -> HostArray:
        """Store strings, and give the rows that stand for them in an array."""
        heap, references = encoding.heap(texts, self.space.end)
        self.space.add(heap)
        return np.frombuffer(references, encoding.TEXT)

    def commit(self, unstacked: Collection[str] = ()) -> None:
        """Show readers all changes.

        Args:
            unstacked: Arrays of one row, which are shown as that row alone.
        """
        for array in self.arrays.values():
            array.finish_tree(self.space)
        headers = bytearray()

        def placed(header: bytes) -> int:
            headers.extend(header)
            return self.space.end + len(headers) - len(header)

        def group(path: str, members: dict[str, Any]) -> int:
            links = {
                name: group(f"{path}/{name}", each) if isinstance(each, dict) else each
                for name, each in members.items()
            }
            return placed(encoding.group(links, self.attributes.get(path, {})))

        datasets = {path: placed(self._header(path, path in unstacked)) for path in self.arrays}
        root = group("", _nested(datasets | self.links))
        arrays = {path: [*vars(array).values()] for path, array in self.arrays.items()}
        record = zlib.compress(
            json.dumps([arrays, self.attributes, self.links, self.notes]).encode()
        )
        checksum = zlib.crc32(last := headers + record)
        self.space.add(last + _FOOTER.pack(len(headers), len(record), checksum, _VERSION))
        # Some file systems report a full disk only now, and none may store the superblock first.
        self.space.flush()
        self.space.write(0, encoding.superblock(self.space.end, root))

    @contextmanager
    def growing(self) -> Iterator[None]:
        """A block that commits. If it fails, the room that it took is given back.

        HDF5 notes a file's size before it reads the superblock, and refuses a file that then seems
        too short. So the file is left with a hole at its end, which the next commit will fit in.
        """
        start = self.space.end
        try:
            yield
        finally:
            with suppress(OSError):
                end = encoding.end_in(self.space.read(0, encoding.SUPERBLOCK_SIZE))
                self.space.file.truncate(end + (end - start + _SPARE if end > start else 0))

    def _header(self, path: str, is_unstacked: bool) -> bytes:
        array, attributes = self.arrays[path], self.attributes.get(path, {})
        if is_unstacked:
            address, size = array.latest[0]
            return encoding.contiguous_dataset(
                array.dtype, array.shape[1:], address, size, attributes
            )
        tree = array.finish_tree(self.space)
        return encoding.chunked_dataset(array.dtype, array.shape, array.chunk, tree, attributes)


def _nested(by_path: dict[str, int | str]) -> dict[str, Any]:
    top: dict[str, Any] = {}
    for path, target in by_path.items():
        _, *groups, name = path.split("/")
        members = top
        for each in groups:
            members = members.setdefault(each, {})
        members[name] = target
    return top
