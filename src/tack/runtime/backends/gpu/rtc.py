"""What CUDA and HIP have in common, since HIP copies CUDA's calls under other names."""

from __future__ import annotations

import collections
import ctypes
import threading
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from tack.runtime.backends.gpu.driver import Driver, DriverError

_MAX_HELD_IMPORTS = 1024


class StreamDriver(Driver):
    """A driver on which the host does not wait when a shared array is dropped.

    An import's owner is held behind an event. An export is held until the host waits anyway, since
    any of the other library's streams may use it, and freeing memory waits for them all. Each kind
    is held up to an eighth of the device's memory, and beyond that the host does wait.

    Finalizers call it at any moment, so it takes no lock. Whoever pops an entry owns that entry.
    """

    def __init__(self, total_bytes: int) -> None:
        self.total_bytes, self._import_bytes, self._export_bytes = total_bytes, 0, 0
        self._imports = collections.deque[tuple[Any, int, object]]()
        self._exports = collections.deque[tuple[int, int]]()

    @abstractmethod
    def is_idle(self) -> bool: ...

    @abstractmethod
    def record_event(self) -> Any:
        """A new event, which follows the work that is queued so far."""

    @abstractmethod
    def has_happened(self, event: Any, *, wait: bool) -> bool: ...

    @abstractmethod
    def destroy_event(self, event: Any) -> None: ...

    def keep_until_idle(self, owner: object, nbytes: int) -> None:
        try:
            if not self.is_idle():
                self._imports.append((self.record_event(), nbytes, owner))
                self._import_bytes += nbytes
        except DriverError:
            super().keep_until_idle(owner, nbytes)
        self._release_imports(wait=False)

    def free_exported(self, address: int, nbytes: int) -> None:
        self._exports.append((address, nbytes))
        self._export_bytes += nbytes
        if self._export_bytes > self.total_bytes // 8:
            self._free_exports()

    def release_deferred(self, *, wait: bool) -> None:
        if self._imports:
            self._release_imports(wait=wait)
        if wait and self._exports:
            self._free_exports()

    def _release_imports(self, *, wait: bool) -> None:
        with suppress(IndexError):
            while True:
                is_full = (
                    self._import_bytes > self.total_bytes // 8
                    or len(self._imports) > _MAX_HELD_IMPORTS
                )
                event, nbytes, _ = held = self._imports.popleft()
                is_over = False
                try:
                    is_over = self.has_happened(event, wait=wait or is_full)
                except DriverError:  # A device that has failed runs no more work.
                    is_over = True
                finally:  # Ctrl-C during the wait must not release the owner.
                    if not is_over:
                        self._imports.appendleft(held)
                if not is_over:
                    return
                self._import_bytes -= nbytes
                with suppress(DriverError):
                    self.destroy_event(event)

    def _free_exports(self) -> None:
        with suppress(IndexError):
            while True:
                address, nbytes = self._exports.popleft()
                self._export_bytes -= nbytes
                self.free(address)


class Rtc:
    """NVRTC or hipRTC. `prefix` is what the names of its bindings' functions start with."""

    def __init__(self, bindings: Any, prefix: str) -> None:
        self.bindings, self.prefix = bindings, prefix

    def call(self, name: str, *arguments: Any) -> Any:
        status, *values = getattr(self.bindings, self.prefix + name)(*arguments)
        if status:
            raise DriverError(f"{self.prefix}{name} failed with {status.name}", status.name)
        return values[0] if len(values) == 1 else tuple(values)

    def compile(self, source: str, options: Sequence[str], product: str, failure: str) -> bytes:
        """`product` is such as "CUBIN" or "Code". If there is none, `failure` heads the error."""
        with self._program(source) as program:
            try:
                self.call("CompileProgram", program, len(options), [x.encode() for x in options])
            except DriverError as error:
                log = self._fetch(program, "ProgramLog").rstrip(b"\0\n").decode(errors="replace")
                raise DriverError(f"{failure} ({error.status}):\n{log}") from None
            return self._fetch(program, product)

    @contextmanager
    def _program(self, source: str) -> Iterator[Any]:
        program = self.call("CreateProgram", source.encode(), b"kernel", 0, [], [])
        try:
            yield program
        finally:
            self.call("DestroyProgram", program.createRef() if self.prefix == "hiprtc" else program)

    def _fetch(self, program: Any, product: str) -> bytes:
        if out := bytearray(self.call(f"Get{product}Size", program)):
            self.call(f"Get{product}", program, out)
        return bytes(out)


class PackedParameters:
    """The `extra` argument of a launch, which points to all the parameters in one buffer.

    Attributes:
        lock: Must be held from filling `contents` until the launch returns, since the bindings
            release the GIL before the driver has made its copy.
    """

    def __init__(self, nbytes: int, end_mark: int) -> None:
        words, size = (ctypes.c_uint64 * (nbytes // 8))(), ctypes.c_size_t(nbytes)
        # The keys are those of the buffer's pointer and of its size.
        pairs = (1, ctypes.addressof(words), 2, ctypes.addressof(size))
        self._kept = size, extra = size, (ctypes.c_void_p * 5)(*pairs, end_mark)
        self.address, self.contents = ctypes.addressof(extra), memoryview(words).cast("B")
        self.lock = threading.Lock()
