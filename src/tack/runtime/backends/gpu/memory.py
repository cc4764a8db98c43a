"""A device's memory. Freed blocks are recycled, since drivers allocate slowly and wait to free.

A block can be reused at once, while work on it is still queued: its next use queues behind that.
"""

from __future__ import annotations

import collections
import contextlib
import os
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
import numpy.typing as npt

from tack.runtime.backends.base import Memory, rounded_capacity
from tack.runtime.backends.gpu.driver import Driver
from tack.runtime.backends.gpu.forks import when_dropped

if TYPE_CHECKING:
    from tack.runtime.backends.gpu.backend import GpuBackend

_SMALLEST_BLOCK = 512


class Lease:
    """The right to a block, held by every view of it."""

    __slots__ = ("_capacity", "_is_exported", "_pool", "address")

    def __init__(self, pool: Pool, address: int, capacity: int) -> None:
        self._pool, self.address, self._capacity, self._is_exported = pool, address, capacity, False

    def __del__(self, is_exiting: Callable[[], bool] = sys.is_finalizing) -> None:
        # This is `when_dropped`, written out because every temporary array pays for it.
        if not is_exiting() and os.getpid() == self._pool.process:
            self._pool.take_back(self.address, self._capacity, self._is_exported)

    def export(self) -> None:
        """Another library may queue work on the block elsewhere, so it is never recycled."""
        self._is_exported = True


class Loan:
    """Held by every view of another library's memory, which that may reuse once it has it back."""

    def __init__(self, driver: Driver, owner: object, nbytes: int) -> None:
        when_dropped(self, driver.keep_until_idle, owner, nbytes)


class Pool:
    """It keeps up to an eighth of the device's memory, and frees the oldest blocks to stay there.

    Finalizers call it at any moment, so it takes no lock. Whoever removes a block from `_by_age`,
    which is one atomic call, owns that block.

    Attributes:
        idle_bytes: The size of all the blocks that it keeps.
        process: The one that may call the driver, which a forked child may not.
    """

    def __init__(self, driver: Driver) -> None:
        self._driver, self.idle_bytes, self.process = driver, 0, os.getpid()
        self._by_age = collections.OrderedDict[tuple[int, int], bool]()
        self._by_capacity = collections.defaultdict[int, dict[int, None]](dict)

    def lease(self, nbytes: int) -> Lease:
        self._driver.release_deferred(wait=False)
        capacity = rounded_capacity(max(nbytes, _SMALLEST_BLOCK))
        with contextlib.suppress(KeyError):
            while True:
                address, _ = self._by_capacity[capacity].popitem()
                if self._by_age.pop((address, capacity), False):
                    self.idle_bytes -= capacity
                    return Lease(self, address, capacity)
        with contextlib.suppress(MemoryError):
            return Lease(self, self._driver.allocate(capacity), capacity)
        self.clear()
        capacity = max(nbytes + -nbytes % 8, _SMALLEST_BLOCK)
        return Lease(self, self._driver.allocate(capacity), capacity)

    def clear(self) -> None:
        """Give back all the memory that no array uses."""
        self._driver.release_deferred(wait=True)
        self._evict(keeping=0)

    def _evict(self, keeping: int) -> None:
        """Give the oldest blocks back to the driver, until at most so many bytes are left."""
        with contextlib.suppress(KeyError):
            while self.idle_bytes > keeping:
                (address, capacity), _ = self._by_age.popitem(last=False)
                self._by_capacity[capacity].pop(address, None)
                self.idle_bytes -= capacity
                self._driver.free(address)

    def take_back(self, address: int, capacity: int, is_exported: bool) -> None:
        most = self._driver.total_bytes // 8
        if is_exported:
            self._driver.free_exported(address, capacity)
            return
        if capacity > most:
            self._driver.free(address)
            return
        self.idle_bytes += capacity
        self._by_age[address, capacity] = True
        self._by_capacity[capacity][address] = None
        if self.idle_bytes > most:
            self._evict(most)


class DeviceMemory(Memory):
    """`owner` keeps the memory allocated: a `Lease` or a `Loan`. If None, the user does."""

    def __init__(self, backend: GpuBackend, address: int, nbytes: int, owner: object) -> None:
        self.backend, self.address, self.nbytes, self.owner = backend, address, nbytes, owner

    def part(self, start: int, nbytes: int) -> DeviceMemory:
        return DeviceMemory(self.backend, self.address + start, nbytes, self.owner)

    def read(self, out: npt.NDArray[np.uint8]) -> None:
        if self.nbytes:
            self.backend.call(self.backend.driver.read, self.address, out)
            self.backend.note_idle()

    def write(self, values: npt.NDArray[np.uint8]) -> None:
        if self.nbytes:
            self.backend.call(self.backend.driver.write, self.address, values)

    def copy_from(self, other: Memory) -> None:
        if abs(other.address - self.address) < self.nbytes:
            between = self.backend.allocate(self.nbytes)
            between.copy_from(other)
            other = between
        if self.nbytes:
            self.backend.call(self.backend.driver.copy, self.address, other.address, self.nbytes)
