"""Apple's GPUs, through pyobjc. It needs Metal 3, which all Apple silicon has from macOS 13.

| Module | Its job |
|---|---|
| `buffers` | Finding the buffer that holds an address |
| `commands` | Batches of commands, in order |
| `driver` | One device's memory and pipelines |
"""

from __future__ import annotations

import functools
import sys
from typing import TYPE_CHECKING, Any

from tack.codegen.c.metal import METAL
from tack.extras import require
from tack.lang.types import SCALAR_TYPES, f64
from tack.runtime.backends.base import Compiler, Memory
from tack.runtime.backends.gpu.backend import GpuBackend
from tack.runtime.backends.gpu.compiler import GpuCompiler, Limits
from tack.runtime.backends.gpu.driver import DriverError
from tack.runtime.backends.gpu.memory import DeviceMemory, Loan
from tack.runtime.backends.metal.driver import MetalDriver

if TYPE_CHECKING:
    from tack.runtime.devices import Device

IS_MACOS = sys.platform == "darwin"

_LIMITS = Limits(
    "Metal",
    dtypes=tuple(type for type in SCALAR_TYPES if type is not f64),
    atomic_dtypes=tuple(type for type in SCALAR_TYPES if type.bits == 32),
    shared_bytes=32 * 1024,
)


class MetalBackend(GpuBackend):
    name = "metal"
    driver: MetalDriver

    def __init__(self, device: Device) -> None:
        gpu = _gpus()[device.index]
        driver = MetalDriver(gpu)
        self.description = f"{gpu.name()} ({driver.total_bytes / 2**30:,.1f} GiB)"
        limits = _LIMITS._replace(
            label=f"the device {device}",
            threads=gpu.maxThreadsPerThreadgroup().width,
            shared_bytes=gpu.maxThreadgroupMemoryLength(),
        )
        super().__init__(device, driver, _Compiler(limits))

    @classmethod
    def start_driver(cls) -> int:
        return len(_gpus())

    @classmethod
    def compiler_for(cls, architecture: str) -> Compiler:
        return _Compiler(_LIMITS)

    def adopt(self, address: int, nbytes: int) -> DeviceMemory:
        """An address is the host's, whose memory the GPU can use in place."""
        if not nbytes:
            return self.allocate(0)  # Even an empty array must be in some buffer.
        claim = self.call(self.driver.wrap, address, nbytes)
        return DeviceMemory(self, address, nbytes, Loan(self.driver, claim, nbytes))

    def borrow(self, handle: int, offset: int, nbytes: int, owner: object) -> DeviceMemory:
        if not nbytes:
            return self.allocate(0)
        claim = self.driver.take(handle, offset + nbytes)
        loan = Loan(self.driver, (claim, owner), nbytes)
        return DeviceMemory(self, claim.start + offset, nbytes, loan)

    def lend(self, memory: Memory) -> tuple[int, int]:
        address, _ = super().lend(memory)
        return self.driver.handle_of(address) if address else (0, 0)

    def failure(self, error: DriverError) -> DriverError:
        """Metal finds that it is out of memory only as the work runs, when it cannot be retried."""
        if error.status == "OutOfMemory":
            self.pool.clear()
        return super().failure(error)


@functools.cache
def _gpus() -> list[Any]:
    if not IS_MACOS:
        raise RuntimeError("Metal exists only on macOS: use another device")
    metal = require("Metal", "metal")
    found = [
        gpu for gpu in metal.MTLCopyAllDevices() if gpu.supportsFamily_(metal.MTLGPUFamilyMetal3)
    ]
    if not found:
        raise RuntimeError("no GPU has Metal 3: it needs macOS 13 or later")
    return sorted(found, key=lambda gpu: not gpu.hasUnifiedMemory())


class _Compiler(GpuCompiler):
    """Metal compiles source as it loads it, and keeps a cache of its own."""

    def __init__(self, limits: Limits) -> None:
        super().__init__(METAL, limits, "Metal", fma=True)

    def build(self, source: str, name: str) -> bytes:
        return source.encode()
