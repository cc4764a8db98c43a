"""The calls that a GPU backend must provide."""

from __future__ import annotations

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TypeAlias

import numpy as np
import numpy.typing as npt

from tack.codegen.c.layout import Layout

Entry: TypeAlias = Callable[[int, int, bytes], None]
"""Queues one stage. It takes the number of groups, the threads in each, and the parameters: an
8-byte address for each of the layout's pointers, and then the scalars if they go by value."""


class DriverError(RuntimeError):
    """A driver refused a call, or reported that earlier work failed.

    Attributes:
        status: The driver's own name for the error, if it has one.
        cause: What made queued work fail and the remedy, if the driver shows it was no bad index.
    """

    is_explained = False

    def __init__(self, message: str, status: str = "", cause: str = "") -> None:
        super().__init__(message)
        self.status, self.cause = status, cause


class OutOfMemoryError(DriverError):
    """A call found no room and did nothing, so it can be made again."""


class Driver(ABC):
    """One device, with one queue that runs in order. Any thread may make any call.

    Memory is named by integer addresses, to which offsets can be added. No size is ever zero.
    Finalizers call `free`, `free_exported` and `keep_until_idle`, even in the middle of another
    call on the same thread, and cannot take errors. They need not: a kernel's fault also fails
    later calls.

    Attributes:
        total_bytes: The size of the device's memory.
    """

    total_bytes: int

    @abstractmethod
    def allocate(self, nbytes: int) -> int:
        """Raises MemoryError if there is no room."""

    @abstractmethod
    def free(self, address: int) -> None:
        """Work that is queued may still use the memory."""

    @abstractmethod
    def read(self, address: int, out: npt.NDArray[np.uint8]) -> None:
        """Wait for the queue, and copy to the host."""

    @abstractmethod
    def write(self, address: int, values: npt.NDArray[np.uint8]) -> None:
        """Copy from the host after the work that is queued. `values` is free once this returns."""

    @abstractmethod
    def copy(self, target: int, source: int, nbytes: int) -> None:
        """Queue a copy between runs of memory that do not overlap."""

    @abstractmethod
    def load(self, code: bytes, layout: Layout) -> dict[str, Entry]:
        """The layout's entry points by name. The code is unloaded when they are all dropped."""

    @abstractmethod
    def synchronize(self) -> None: ...

    # For sharing memory with other libraries

    def device_at(self, address: int) -> int | None:
        """The index of the device whose memory is at an address, if there is one."""
        raise NotImplementedError

    def precede(self, stream: int) -> None:
        """Make another library's stream wait for the work that is queued so far."""
        self.synchronize()

    def keep_until_idle(self, owner: object, nbytes: int) -> None:
        """Hold the owner of so many imported bytes until the work that is queued so far is done."""
        with contextlib.suppress(DriverError):
            self.synchronize()

    def free_exported(self, address: int, nbytes: int) -> None:
        """Work that another library has queued may still use the memory."""
        self.free(address)

    def release_deferred(self, *, wait: bool) -> None:
        """Release what those two calls have put off: all of it, or what needs no wait."""
        return
