"""AMD's GPUs, through AMD's bindings to the HIP runtime and to hipRTC.

Tack works on each device's null stream, as PyTorch and CuPy do unless told otherwise. The device is
made current for each call alone, so any thread can call, and other libraries see no change.
"""

from __future__ import annotations

import contextlib
import functools
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import numpy.typing as npt

from tack.codegen.c.cuda import HIP
from tack.codegen.c.layout import Layout
from tack.extras import require
from tack.runtime.backends.base import Compiler, Memory
from tack.runtime.backends.gpu.backend import GpuBackend
from tack.runtime.backends.gpu.compiler import GpuCompiler, Limits
from tack.runtime.backends.gpu.driver import DriverError, Entry, OutOfMemoryError
from tack.runtime.backends.gpu.forks import when_dropped
from tack.runtime.backends.gpu.memory import DeviceMemory
from tack.runtime.backends.gpu.rtc import PackedParameters, Rtc, StreamDriver

if TYPE_CHECKING:
    from tack.runtime.devices import Device

OPTIONS = (
    "-O3",
    "-ffp-contract=off",
    "-fhip-fp32-correctly-rounded-divide-sqrt",
    "-fno-gpu-flush-denormals-to-zero",
    "-w",
)

_LIMITS = Limits(
    "HIP",
    shared_bytes=64 * 1024,
    scratch_bytes=120 * 1024,
    scratch_cause="a thread's whole stack must be under 128 KiB",
)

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

    def adopt(self, address: int, nbytes: int) -> DeviceMemory:
        _refuse_two_runtimes(len(sys.modules))
        return super().adopt(address, nbytes)

    def lend(self, memory: Memory) -> tuple[int, int]:
        _refuse_two_runtimes(len(sys.modules))
        return super().lend(memory)


@functools.cache
def _hip() -> Any:
    """The bindings, over the runtime that is already loaded if one is, such as PyTorch's own.

    They have no setting for that, and would load the system's runtime beside it.
    """
    hip, hiprtc, paths = (
        require(f"rocm.bindings.{name}", "hip") for name in ("hip", "hiprtc", "util.paths")
    )
    if runtimes := _loaded_runtimes():
        beside = sorted(runtimes[0].parent.glob("libhiprtc.so*"))
        chosen, usual = {"amdhip64": runtimes, "hiprtc": beside}, paths.get_library_path
        paths.get_library_path = lambda name, *rest: (
            os.fsencode(chosen[name][0]) if chosen.get(name) else usual(name, *rest)
        )
        try:
            hip.has_symbol("hipMalloc")
            hiprtc.has_symbol("hiprtcCompileProgram")
        finally:
            paths.get_library_path = usual
    return hip


def _loaded_runtimes() -> list[Path]:
    if sys.platform != "linux":
        return []
    mapped = os.fsdecode(Path("/proc/self/maps").read_bytes())
    return sorted(map(Path, set(re.findall(r" (/.*/libamdhip64[^/\s]*)$", mapped, re.MULTILINE))))


@functools.lru_cache(maxsize=1)
def _refuse_two_runtimes(modules: int) -> None:
    """A runtime arrives with an import, so this looks again when the count of `modules` changes."""
    if len(runtimes := _loaded_runtimes()) > 1:
        raise BufferError(
            f"two HIP runtimes are loaded, {runtimes[0]} and {runtimes[1]}, and neither knows the "
            "other's memory or streams: import the other library before Tack first uses HIP"
        )


def _checked(outcome: tuple[Any, ...]) -> Any:
    """The value that the bindings give after a call's status, if there is one."""
    if status := outcome[0]:
        # HIP also keeps the error for the thread, where another library would take it for its own.
        _hip().hipGetLastError()
        kind = OutOfMemoryError if status.name == "hipErrorOutOfMemory" else DriverError
        raise kind(f"{_hip().hipGetErrorString(status)[1]} ({status.name})", status.name)
    return outcome[-1]


class _Driver(StreamDriver):
    def __init__(self, index: int, total_bytes: int) -> None:
        super().__init__(total_bytes)
        self.hip, self.index = _hip(), index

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
        except OutOfMemoryError:
            raise MemoryError from None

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
        event = self.record_event()
        try:
            self.call(self.hip.hipStreamWaitEvent, stream, event, 0)
        finally:
            self.destroy_event(event)

    def record_event(self) -> Any:
        event = self.call(self.hip.hipEventCreateWithFlags, self.hip.hipEventDisableTiming)
        self.call(self.hip.hipEventRecord, event, None)
        return event

    def destroy_event(self, event: Any) -> None:
        self.call(self.hip.hipEventDestroy, event)

    def has_happened(self, event: Any, *, wait: bool) -> bool:
        hip = self.hip
        return self._is_ready(hip.hipEventSynchronize if wait else hip.hipEventQuery, event)

    def is_idle(self) -> bool:
        return self._is_ready(self.hip.hipStreamQuery, None)

    def _is_ready(self, query: Callable[..., Any], handle: Any) -> bool:
        try:
            self.call(query, handle)
        except DriverError as error:
            if error.status == "hipErrorNotReady":
                return False
            raise
        return True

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
