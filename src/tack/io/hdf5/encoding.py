"""The bytes of HDF5's structures, as its File Format Specification gives them.

Addresses and lengths have 8 bytes. All but the superblock have their oldest form, with no checksum.
"""

from __future__ import annotations

import struct
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

NOWHERE = 2**64 - 1
"""The undefined address, and the limit of an axis that has none."""

FAN_OUT = 8
"""The children of a B-tree's node. They are few, since a commit writes the last nodes again."""

TEXT = np.dtype("V16")
"""A string of any length, as an array holds it: a reference into a heap."""

SUPERBLOCK_SIZE = 48

Attributes = Mapping[str, Any]
"""ASCII strings, numbers and lists of numbers, by their names."""

_DATASPACE, _LINK_INFO, _DATATYPE, _FILL, _LINK = 0x01, 0x02, 0x03, 0x05, 0x06
_LAYOUT, _GROUP_INFO, _ATTRIBUTE, _TREE_SIZES = 0x08, 0x0A, 0x0C, 0x13
_SMALLEST_HEAP = 4096
_MOST = 2**16 - 8
"""The limit on a message's bytes, on a header's messages, and on a heap's strings."""


def superblock(end: int, root: int) -> bytes:
    """Version 2, which a reader takes in at once. Its `extension` comes right after it."""
    fields = b"\x89HDF\r\n\x1a\n" + struct.pack("<4B4Q", 2, 8, 8, 0, 0, SUPERBLOCK_SIZE, end, root)
    return fields + struct.pack("<I", _lookup3(fields))


def end_in(superblock: bytes) -> int:
    return int.from_bytes(superblock[28:36], "little")


def extension() -> bytes:
    return _header([(_TREE_SIZES, struct.pack("<B3H", 0, FAN_OUT // 2, 16, 4))], {})


def group(links: Mapping[str, int | str], attributes: Attributes) -> bytes:
    """A group that keeps its links' order. Each is to an address, or is a soft one to a path."""
    messages = [
        (_LINK_INFO, struct.pack("<2B3Q", 0, 1, len(links), NOWHERE, NOWHERE)),
        (_GROUP_INFO, bytes(2)),
    ]
    for order, (name, target) in enumerate(links.items()):
        is_soft = isinstance(target, str)
        # The flags announce a type, an order, a character set and a length of two bytes.
        start = struct.pack("<3BQB", 1, 0b11101, is_soft, order, not name.isascii())
        end = _counted(target) if isinstance(target, str) else struct.pack("<Q", target)
        messages.append((_LINK, start + _counted(name) + end))
    return _header(messages, attributes)


def chunked_dataset(
    type: np.dtype[Any], shape: Sequence[int], chunk: Sequence[int], tree: int, given: Attributes
) -> bytes:
    """A dataset that may grow along its first axis."""
    layout = struct.pack(
        f"<3BQ{len(chunk) + 1}I", 3, 2, len(chunk) + 1, tree, *chunk, type.itemsize
    )
    return _dataset(type, _dataspace(shape, [NOWHERE, *shape[1:]]), layout, given)


def contiguous_dataset(
    type: np.dtype[Any], shape: Sequence[int], address: int, size: int, given: Attributes
) -> bytes:
    return _dataset(type, _dataspace(shape), struct.pack("<2B2Q", 3, 1, address, size), given)


def tree_node(
    level: int, children: Sequence[int], corners: Sequence[Sequence[int]], chunk_size: int
) -> bytes:
    """A node of a B-tree of chunks. It names no siblings, which only a writer would follow.

    Args:
        corners: The index of each child's first element, and of the one after the last child's.
    """
    keys = [struct.pack(f"<2I{len(each) + 1}Q", chunk_size, 0, *each, 0) for each in corners]
    entries = b"".join(key + struct.pack("<Q", at) for key, at in zip(keys, children, strict=False))
    start = b"TREE" + struct.pack("<2BH2Q", 1, level, len(children), NOWHERE, NOWHERE)
    return start + (entries + keys[-1]).ljust(FAN_OUT * 8 + (FAN_OUT + 1) * len(keys[0]), b"\0")


def child_in_node(index: int, rank: int) -> int:
    """How far into a node the address of one of its children is."""
    return 24 + (index + 1) * 8 * (rank + 2) + index * 8


def heap(texts: Sequence[bytes], address: int) -> tuple[bytes, bytes]:
    """Global heaps of strings that are to be at an address, and the references to the strings."""
    heaps, references = bytearray(), bytearray()
    for first in range(0, len(texts), _MOST):
        objects = bytearray()
        for index, text in enumerate(texts[first : first + _MOST], 1):
            objects += struct.pack("<2H4xQ", index, 0, len(text)) + _padded(text)
            references += struct.pack("<IQI", len(text), address + len(heaps), index)
        free = max(_SMALLEST_HEAP - 16 - len(objects), 16)
        objects += struct.pack("<8xQ", free).ljust(free, b"\0")
        heaps += b"GCOL" + struct.pack("<B3xQ", 1, 16 + len(objects)) + objects
    return bytes(heaps), bytes(references)


def _dataset(type: np.dtype[Any], space: bytes, layout: bytes, attributes: Attributes) -> bytes:
    default_fill = struct.pack("<4BI", 2, 2, 2, 1, 0)
    messages = [(_DATASPACE, space), (_DATATYPE, _datatype(type)), (_FILL, default_fill)]
    return _header([*messages, (_LAYOUT, layout)], attributes)


def _header(messages: list[tuple[int, bytes]], attributes: Attributes) -> bytes:
    messages = messages + [(_ATTRIBUTE, _attribute(*each)) for each in attributes.items()]
    if len(messages) > _MOST:
        raise ValueError(f"the format holds at most {_MOST - 8:,} blocks or arrays")
    padded = [(kind, _padded(content)) for kind, content in messages]
    body = b"".join(struct.pack("<2H4x", kind, len(each)) + each for kind, each in padded)
    return struct.pack("<BxH2I4x", 1, len(messages), 1, len(body)) + body


def _attribute(name: str, value: Any) -> bytes:
    values = np.array(value.encode() if isinstance(value, str) else value)
    parts = name.encode() + b"\0", _datatype(values.dtype), _dataspace(values.shape)
    start = struct.pack("<Bx3H", 1, *map(len, parts))
    return start + b"".join(map(_padded, parts)) + values.tobytes()


def _dataspace(shape: Sequence[int], limits: Sequence[int] = ()) -> bytes:
    return struct.pack(
        f"<3B5x{len(shape) + len(limits)}Q", 1, len(shape), bool(limits), *shape, *limits
    )


def _datatype(type: np.dtype[Any]) -> bytes:
    size, bits = type.itemsize, 8 * type.itemsize
    if type == TEXT:
        return struct.pack("<4BI", 0x19, 1, 0, 0, size) + _datatype(np.dtype(np.uint8))
    if type.kind == "S":
        return struct.pack("<4BI", 0x13, 1, 0, 0, size)
    if type.kind in "iu":
        return struct.pack("<4BI2H", 0x10, 8 * (type.kind == "i"), 0, 0, size, 0, bits)
    form = np.finfo(type)
    fields = form.nmant, form.nexp, 0, form.nmant, form.maxexp - 1
    return struct.pack("<4BI2H4BI", 0x11, 0x20, bits - 1, 0, size, 0, bits, *fields)


def _counted(text: str) -> bytes:
    if len(encoded := text.encode()) > _MOST // 4:
        raise ValueError(
            f"the name {text[:40]!r}... is longer than the format's {_MOST // 4:,} bytes"
        )
    return struct.pack("<H", len(encoded)) + encoded


def _padded(content: bytes) -> bytes:
    return content + bytes(-len(content) % 8)


def _lookup3(content: bytes) -> int:
    """Bob Jenkins's hash, which is HDF5's checksum."""
    mask = 2**32 - 1

    def rotated(word: int, bits: int) -> int:
        return (word << bits | word >> (32 - bits)) & mask

    a = b = c = 0xDEADBEEF + len(content)
    blocks = [*struct.iter_unpack("<3I", content + bytes(-len(content) % 12))]
    for number, (x, y, z) in enumerate(blocks, 1):
        a, b, c = (a + x) & mask, (b + y) & mask, (c + z) & mask
        for bits in (4, 6, 8, 16, 19, 4) if number < len(blocks) else ():
            a, b, c = b, (c + b) & mask, ((a - c) & mask) ^ rotated(c, bits)
    for bits in (14, 11, 25, 16, 4, 14, 24):
        a, b, c = b, ((c ^ b) - rotated(b, bits)) & mask, a
    return b
