"""One device's memory and pipelines."""

from __future__ import annotations

import atexit
import ctypes
import mmap
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import numpy.typing as npt

from tack.codegen.c.layout import Layout
from tack.extras import require
from tack.runtime.backends.gpu.driver import Driver, DriverError, Entry
from tack.runtime.backends.gpu.forks import inherited, when_dropped
from tack.runtime.backends.gpu.lock import DriverLock
from tack.runtime.backends.metal.buffers import Buffer, Buffers
from tack.runtime.backends.metal.commands import CAUSES, Commands

_MAX_INLINE_BYTES = 4096
"""What `setBytes` takes."""


class Claim:
    """While this lives, kernels can use a buffer that is not Tack's own."""

    def __init__(self, start: int) -> None:
        self.start = start


class MetalDriver(Driver):
    def __init__(self, gpu: Any) -> None:
        self.metal, self.objc = require("Metal", "metal"), require("objc", "metal")
        self.gpu, self.total_bytes = gpu, gpu.recommendedMaxWorkingSetSize()
        self._shared = self.metal.MTLResourceStorageModeShared
        self._buffers, self._commands = Buffers(), Commands(self.metal, gpu)
        self._lock = DriverLock()
        # An unreported failure, which a finalizer met.
        self._failure: DriverError | None = None
        atexit.register(self._close)

    def _close(self) -> None:
        """Metal ends the process if an encoder is released while it is open."""
        if "metal" not in inherited:
            self._lock.soon(self._commands.submit)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """Python's threads have no autorelease pool that is ever drained."""
        with self._lock, self.objc.autorelease_pool():
            if failure := self._failure:
                self._failure = None
                raise failure
            yield

    # Memory

    def allocate(self, nbytes: int) -> int:
        with self._locked():
            if (native := self._new_buffer(nbytes)) is None:
                self._commands.wait()  # Queued work may hold memory that has been freed.
                if (native := self._new_buffer(nbytes)) is None:
                    raise MemoryError
            self._buffers.add(buffer := Buffer.of(native))
        return buffer.start

    def _new_buffer(self, nbytes: int) -> Any:
        """Metal itself allocates beyond what the GPU can use, and fails only in a launch."""
        room = self.total_bytes - self.gpu.currentAllocatedSize()
        fits = nbytes <= min(room, self.gpu.maxBufferLength())
        return self.gpu.newBufferWithLength_options_(nbytes, self._shared) if fits else None

    def free(self, address: int) -> None:
        self._lock.soon(lambda: self._buffers.remove(address))

    def read(self, address: int, out: npt.NDArray[np.uint8]) -> None:
        self._move(out.ctypes.data, address, out.nbytes)

    def write(self, address: int, values: npt.NDArray[np.uint8]) -> None:
        self._move(address, values.ctypes.data, values.nbytes)

    def _move(self, target: int, source: int, nbytes: int) -> None:
        with self._locked():
            self._commands.wait()
            ctypes.memmove(target, source, nbytes)

    def copy(self, target: int, source: int, nbytes: int) -> None:
        if (target | source | nbytes) % 4:  # On macOS, a blit cannot.
            return self._move(target, source, nbytes)
        with self._locked():
            a, b = self._buffers.holding(source), self._buffers.holding(target)
            with self._commands.encoding("blit", (a, b)) as blit:
                blit.copyFromBuffer_sourceOffset_toBuffer_destinationOffset_size_(
                    a.native, source - a.start, b.native, target - b.start, nbytes
                )

    def synchronize(self) -> None:
        with self._locked():
            self._commands.wait()

    # Other libraries' memory

    def keep_until_idle(self, owner: object, nbytes: int) -> None:
        def wait(_: object = owner) -> None:
            try:
                with self.objc.autorelease_pool():
                    self._commands.wait()
            except DriverError as error:  # Metal reports a failure only once.
                self._failure = error

        self._lock.soon(wait)

    def wrap(self, address: int, nbytes: int) -> Claim:
        """Make a buffer of the pages that hold some of the host's memory."""
        start, end = address - address % mmap.PAGESIZE, address + nbytes
        length = end + -end % mmap.PAGESIZE - start
        native = self.gpu.newBufferWithBytesNoCopy_length_options_deallocator_(
            (ctypes.c_char * length).from_address(start), length, self._shared, None
        )
        if native is None:
            raise ValueError(f"Metal cannot use the {nbytes:,} bytes at {address:#x} in place")
        return self._claim(native)

    def take(self, handle: int, nbytes: int) -> Claim:
        """Use another library's `MTLBuffer`, of which the first `nbytes` are wanted."""
        native = self.objc.objc_object(c_void_p=ctypes.c_void_p(handle))
        if native.device().registryID() != self.gpu.registryID():
            raise BufferError(f"the buffer is on another GPU, {native.device().name()}")
        if native.storageMode() != self.metal.MTLStorageModeShared:
            raise BufferError("only a Metal buffer in shared storage can be used in place")
        if native.length() < nbytes:
            raise BufferError(f"the buffer has {native.length():,} bytes, and not {nbytes:,}")
        return self._claim(native)

    def _claim(self, native: Any) -> Claim:
        with self._locked():
            self._buffers.foreign.append(buffer := Buffer.of(native))
        claim = Claim(buffer.start)
        when_dropped(claim, self._lock.soon, lambda: self._buffers.foreign.remove(buffer))
        return claim

    def handle_of(self, address: int) -> tuple[int, int]:
        """The `MTLBuffer` that holds an address, and how far into it that is."""
        with self._locked():
            buffer = self._buffers.holding(address)
        return self.objc.pyobjc_id(buffer.native), address - buffer.start

    # Kernels

    def load(self, code: bytes, layout: Layout) -> dict[str, Entry]:
        with self.objc.autorelease_pool():
            options = self.metal.MTLCompileOptions.new()
            options.setFastMathEnabled_(False)
            # The default follows the SDK that Python itself was linked with.
            options.setLanguageVersion_(self.metal.MTLLanguageVersion3_0)
            library = _made(
                *self.gpu.newLibraryWithSource_options_error_(code.decode(), options, None)
            )
            return {name: self._entry(library, name, layout) for name in layout.entries}

    def _entry(self, library: Any, name: str, layout: Layout) -> Entry:
        function = library.newFunctionWithName_(name)
        pipeline = _made(*self.gpu.newComputePipelineStateWithFunction_error_(function, None))
        if (most := pipeline.maxTotalThreadsPerThreadgroup()) < layout.entries[name]:
            raise DriverError(f"it is too large for workgroups of over {most} threads")
        addresses = struct.Struct(f"{layout.pointers}Q")
        usage = self.metal.MTLResourceUsageRead | self.metal.MTLResourceUsageWrite

        def queue(groups: int, threads: int, parameters: bytes) -> None:
            with self._locked():
                places = [
                    (at, self._buffers.holding(at)) for at in addresses.unpack_from(parameters)
                ]
                on_gpu = addresses.pack(*(b.on_gpu + at - b.start for at, b in places))
                used = {buffer for _, buffer in places}
                with self._commands.encoding("compute", used) as encoder:
                    encoder.setComputePipelineState_(pipeline)
                    for buffer in used:
                        encoder.useResource_usage_(buffer.native, usage)
                    self._bind(encoder, on_gpu + parameters[addresses.size :])
                    encoder.dispatchThreadgroups_threadsPerThreadgroup_(
                        (groups, 1, 1), (threads, 1, 1)
                    )

        return queue

    def _bind(self, encoder: Any, arguments: bytes) -> None:
        if len(arguments) <= _MAX_INLINE_BYTES:
            encoder.setBytes_length_atIndex_(arguments, len(arguments), 0)
        else:
            held = self.gpu.newBufferWithBytes_length_options_(
                arguments, len(arguments), self._shared
            )
            encoder.setBuffer_offset_atIndex_(held, 0, 0)


def _made(result: Any, error: Any) -> Any:
    if result is None:
        # Metal neither documents nor reports the stack's size, so only its compiler can refuse.
        cause = f". {CAUSES['StackOverflow']}" if "stack space" in str(error) else ""
        raise DriverError(f"{error}{cause}")
    return result
