"""Host memory. Large blocks are recycled, since fresh pages cost more than most kernels."""

from __future__ import annotations

import collections
import contextlib
import ctypes
from typing import TypeAlias

import numpy as np
import numpy.typing as npt

from tack.runtime.backends.base import Memory, rounded_capacity
from tack.runtime.backends.cpu.copying import copy_bytes

Bytes: TypeAlias = npt.NDArray[np.uint8]

ALIGNMENT = 64
SMALLEST_POOLED = 128 * 1024
POOL_BYTES = 256 * 1024 * 1024
"""The most freed memory that is kept for reuse. The rest goes back to the system at once."""

# Finalizers add to this at any moment, so it is only changed by single, atomic calls.
_pool: collections.deque[_Block] = collections.deque()


class HostMemory(Memory):
    def __init__(self, data: Bytes, address: int | None = None) -> None:
        self.data = data
        self.address = data.ctypes.data if address is None else address
        self.nbytes = data.nbytes

    def part(self, start: int, nbytes: int) -> HostMemory:
        return HostMemory(self.data[start : start + nbytes], self.address + start)

    def read(self, out: Bytes) -> None:
        copy_bytes(out, self.data)

    def write(self, values: Bytes) -> None:
        copy_bytes(self.data, values)

    def copy_from(self, other: Memory) -> None:
        other.read(self.data)


class _Block:
    """An aligned allocation."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.whole = HostMemory(np.empty(capacity + ALIGNMENT, np.uint8))
        self.start = -self.whole.address % ALIGNMENT


class _Window:
    """Shows NumPy the bytes at an address. The arrays made of it keep it alive."""

    def __init__(self, address: int, nbytes: int, owner: object = None) -> None:
        self.owner = owner
        self.__array_interface__ = {
            "data": (address, False),
            "shape": (nbytes,),
            "typestr": "|u1",
            "version": 3,
        }


class _Lease(_Window):
    """A window on a block, which goes back to the pool when the last view of it is dropped."""

    def __init__(self, block: _Block, nbytes: int) -> None:
        super().__init__(block.whole.address + block.start, nbytes)
        self.block = block

    def __del__(self, pool: collections.deque[_Block] = _pool, most: int = POOL_BYTES) -> None:
        if self.block.capacity <= most:
            pool.append(self.block)
        while sum(block.capacity for block in pool.copy()) > most:
            try:
                pool.popleft()
            except IndexError:
                break


def allocate(nbytes: int) -> HostMemory:
    if nbytes < SMALLEST_POOLED:
        whole = np.empty(nbytes + ALIGNMENT, np.uint8)
        # This is several times as quick as NumPy's own `ctypes.data`.
        start = -(address := ctypes.addressof(ctypes.c_char.from_buffer(whole.data))) % ALIGNMENT
        return HostMemory(whole[start : start + nbytes], address + start)
    capacity = rounded_capacity(nbytes)
    return HostMemory(np.asarray(_Lease(_recycled(capacity) or _Block(capacity), nbytes)))


def adopt(address: int, nbytes: int, owner: object = None) -> HostMemory:
    return HostMemory(
        np.asarray(_Window(address, nbytes, owner)) if nbytes else np.empty(0, np.uint8)
    )


def release_pool() -> None:
    """Give the recycled blocks back to the system."""
    _pool.clear()


def _recycled(capacity: int) -> _Block | None:
    """The smallest that will do, and the latest of those. Up to half of it may go unused."""
    fitting = [
        block for block in reversed(_pool.copy()) if capacity <= block.capacity <= 2 * capacity
    ]
    for block in sorted(fitting, key=lambda block: block.capacity):
        with contextlib.suppress(ValueError):
            _pool.remove(block)
            return block
    return None
