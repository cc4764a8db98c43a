"""AMD's GPUs, through AMD's bindings to the HIP runtime and to hipRTC.

Tack works on each device's null stream, as PyTorch and CuPy do unless told otherwise. The device is
made current for each call alone, so any thread can call, and other libraries see no change.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import numpy.typing as npt

from tack.codegen.c.cuda import HIP
from tack.codegen.c.layout import Layout
from tack.extras import require
from tack.runtime.backends.base import Compiler
from tack.runtime.backends.gpu.backend import GpuBackend
from tack.runtime.backends.gpu.compiler import GpuCompiler, Limits
from tack.runtime.backends.gpu.driver import Driver, DriverError, Entry
from tack.runtime.backends.gpu.forks import when_dropped
from tack.runtime.backends.gpu.rtc import PackedParameters, Rtc

if TYPE_CHECKING:
    from tack.runtime.devices import Device

OPTIONS = (
    "-O3",
    "-ffp-contract=off",
    "-fhip-fp32-correctly-rounded-divide-sqrt",
    "-fno-gpu-flush-denormals-to-zero",
    "-w",
)

_LIMITS = Limits("HIP", shared_bytes=64 * 1024, scratch_bytes=120 * 1024)
"""A thread's whole stack must be under 128 KiB."""

_LAUNCH_PARAM_END = 3


class HipBackend(GpuBackend):
    name = "hip"
    guarantees_progress = True

    def __init__(self, device: Device) -> None:
        hip = _hip()
        gpu = _checked(hip.hipGetDeviceProperties(device.index))
        size = f"{gpu.totalGlobalMem / 2**30:,.1f} GiB"
        self.description = f"{gpu.name} ({gpu.gcnArchName.partition(':')[0]}, {size})"
        limits = _LIMITS._replace(
            label=f"the device {device}",
            threads=gpu.maxThreadsPerBlock,
            shared_bytes=gpu.sharedMemPerBlock,
        )
        # hipRTC's own version number does not change from one release of ROCm to the next.
        compiler = _Compiler(limits, gpu.gcnArchName, _checked(hip.hipRuntimeGetVersion()))
        super().__init__(device, _Driver(device.index, gpu.totalGlobalMem), compiler)

    @classmethod
    def start_driver(cls) -> int:
        hip = _hip()
        if not hip.has_symbol("hipGetDevicePropertiesR0600"):
            raise RuntimeError(
                "ROCm 6 or later was not found: install it, and set ROCM_PATH if it is not in "
                "/opt/rocm"
            )
        try:
            return int(_checked(hip.hipGetDeviceCount()))
        except DriverError as error:
            raise RuntimeError(
                f"HIP sees no GPU: {error}. Check that rocminfo lists one, that you may use "
                "/dev/kfd, and HIP_VISIBLE_DEVICES"
            ) from None

    @classmethod
    def compiler_for(cls, architecture: str) -> Compiler:
        return _Compiler(_LIMITS, architecture, None)


@functools.cache
def _hip() -> Any:
    return require("rocm.bindings.hip", "hip")


def _checked(outcome: tuple[Any, ...]) -> Any:
    """The value that the bindings give after a call's status, if there is one."""
    if status := outcome[0]:
        # HIP also keeps the error for the thread, where another library would take it for its own.
        _hip().hipGetLastError()
        raise DriverError(f"{_hip().hipGetErrorString(status)[1]} ({status.name})", status.name)
    return outcome[-1]


class _Driver(Driver):
    def __init__(self, index: int, total_bytes: int) -> None:
        self.hip, self.index, self.total_bytes = _hip(), index, total_bytes

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Make a call with this device current."""
        outer = _checked(self.hip.hipGetDevice())
        if outer == self.index:
            return _checked(function(*arguments))
        _checked(self.hip.hipSetDevice(self.index))
        try:
            return _checked(function(*arguments))
        finally:
            self.hip.hipSetDevice(outer)

    def allocate(self, nbytes: int) -> int:
        if nbytes >= 2**63:
            raise MemoryError
        try:
            return int(self.call(self.hip.hipMalloc, nbytes))
        except DriverError as error:
            if error.status == "hipErrorOutOfMemory":
                raise MemoryError from None
            raise

    def free(self, address: int) -> None:
        with contextlib.suppress(DriverError):
            self.call(self.hip.hipFree, address)  # It waits for every stream.

    def read(self, address: int, out: npt.NDArray[np.uint8]) -> None:
        self.call(self.hip.hipMemcpyDtoH, out.ctypes.data, address, out.nbytes)

    def write(self, address: int, values: npt.NDArray[np.uint8]) -> None:
        self.call(self.hip.hipMemcpyHtoD, address, values.ctypes.data, values.nbytes)

    def copy(self, target: int, source: int, nbytes: int) -> None:
        self.call(self.hip.hipMemcpyDtoDAsync, target, source, nbytes, None)

    def synchronize(self) -> None:
        self.call(self.hip.hipStreamSynchronize, None)

    def precede(self, stream: int) -> None:
        hip = self.hip
        event = self.call(hip.hipEventCreateWithFlags, hip.hipEventDisableTiming)
        try:
            self.call(hip.hipEventRecord, event, None)
            self.call(hip.hipStreamWaitEvent, stream, event, 0)
        finally:
            self.call(hip.hipEventDestroy, event)

    def device_at(self, address: int) -> int | None:
        try:
            found = self.call(self.hip.hipPointerGetAttributes, address)
        except DriverError as error:
            if error.status == "hipErrorInvalidValue":
                return None
            raise
        is_unknown = found.type == self.hip.hipMemoryType.hipMemoryTypeUnregistered
        return None if is_unknown else int(found.device)

    def load(self, code: bytes, layout: Layout) -> dict[str, Entry]:
        module = self.call(self.hip.hipModuleLoadData, code)
        packed = PackedParameters(layout.parameter_bytes, _LAUNCH_PARAM_END)
        # The runtime may read the image again later, so that is kept too.
        when_dropped(packed, self._unload, module, code)
        return {name: self._entry(module, name, packed) for name in layout.entries}

    def _unload(self, module: Any, code: bytes) -> None:
        with contextlib.suppress(DriverError):
            self.synchronize()
            self.call(self.hip.hipModuleUnload, module)

    def _entry(self, module: Any, name: str, packed: PackedParameters) -> Entry:
        function = self.call(self.hip.hipModuleGetFunction, module, name.encode())
        launch = functools.partial(self.call, self.hip.hipModuleLaunchKernel, function)

        def queue(groups: int, threads: int, parameters: bytes) -> None:
            with packed.lock:
                packed.contents[:] = parameters
                launch(groups, 1, 1, threads, 1, 1, 0, None, None, packed.address)

        return queue


class _Compiler(GpuCompiler):
    """`architecture` includes the device's features, as in "gfx942:sramecc+:xnack-"."""

    def __init__(self, limits: Limits, architecture: str, version: int | None) -> None:
        self.architecture = architecture
        super().__init__(HIP, limits, f"HIP {version} {architecture}", fma=True)

    def build(self, source: str, name: str) -> bytes:
        hiprtc = Rtc(require("rocm.bindings.hiprtc", "hip"), "hiprtc")
        options = (f"--offload-arch={self.architecture}", *OPTIONS)
        return hiprtc.compile(source, options, "Code", f"{self.limits.label} cannot compile {name}")
