"""One device's memory, queue and modules.

Tack works where PyTorch and CuPy do unless told otherwise: in the device's primary context, and on
its legacy default stream. The context is pushed for each call and popped after it, so any thread
can call, and another library's current device is left alone.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import numpy.typing as npt

from tack.codegen.c.layout import Layout
from tack.runtime.backends.cuda import api
from tack.runtime.backends.cuda.api import checked
from tack.runtime.backends.gpu.driver import DriverError, Entry, OutOfMemoryError
from tack.runtime.backends.gpu.forks import when_dropped
from tack.runtime.backends.gpu.rtc import PackedParameters, StreamDriver

if TYPE_CHECKING:
    from tack.runtime.devices import Device

_LAUNCH_PARAM_END = 0


class CudaDriver(StreamDriver):
    def __init__(self, gpu: api.Gpu, device: Device) -> None:
        super().__init__(gpu.nbytes)
        self.cu = cu = api.started()
        self.stream = cu.CUstream(cu.CU_STREAM_LEGACY)
        try:
            self.context = checked(cu.cuDevicePrimaryCtxRetain(gpu.handle))
        except DriverError as error:
            raise RuntimeError(
                f"the device {device} cannot start: {error}. nvidia-smi shows what else is using it"
            ) from None

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Make a call in this device's context."""
        checked(self.cu.cuCtxPushCurrent(self.context))
        try:
            return checked(function(*arguments))
        finally:
            self.cu.cuCtxPopCurrent()

    def allocate(self, nbytes: int) -> int:
        if nbytes >= 2**63:
            raise MemoryError
        try:
            return int(self.call(self.cu.cuMemAlloc, nbytes))
        except OutOfMemoryError:
            raise MemoryError from None

    def free(self, address: int) -> None:
        self._discard(self.cu.cuMemFree, address)

    def _discard(self, function: Callable[..., Any], resource: Any) -> None:
        """Wait for every stream, since another library may have been lent the resource."""
        with contextlib.suppress(DriverError):
            self.call(self.cu.cuCtxSynchronize)
            self.call(function, resource)

    def read(self, address: int, out: npt.NDArray[np.uint8]) -> None:
        self.call(self.cu.cuMemcpyDtoH, out.ctypes.data, address, out.nbytes)

    def write(self, address: int, values: npt.NDArray[np.uint8]) -> None:
        self.call(self.cu.cuMemcpyHtoD, address, values.ctypes.data, values.nbytes)

    def copy(self, target: int, source: int, nbytes: int) -> None:
        self.call(self.cu.cuMemcpyDtoDAsync, target, source, nbytes, self.stream)

    def synchronize(self) -> None:
        self.call(self.cu.cuStreamSynchronize, self.stream)

    def precede(self, stream: int) -> None:
        event = self.record_event()
        try:
            self.call(self.cu.cuStreamWaitEvent, self.cu.CUstream(stream), event, 0)
        finally:
            self.destroy_event(event)

    def record_event(self) -> Any:
        cu = self.cu
        event = self.call(cu.cuEventCreate, int(cu.CUevent_flags.CU_EVENT_DISABLE_TIMING))
        self.call(cu.cuEventRecord, event, self.stream)
        return event

    def destroy_event(self, event: Any) -> None:
        self.call(self.cu.cuEventDestroy, event)

    def has_happened(self, event: Any, *, wait: bool) -> bool:
        return self._is_ready(self.cu.cuEventSynchronize if wait else self.cu.cuEventQuery, event)

    def is_idle(self) -> bool:
        return self._is_ready(self.cu.cuStreamQuery, self.stream)

    def _is_ready(self, query: Callable[..., Any], handle: Any) -> bool:
        try:
            self.call(query, handle)
        except DriverError as error:
            if error.status == "CUDA_ERROR_NOT_READY":
                return False
            raise
        return True

    def device_at(self, address: int) -> int | None:
        ordinal = self.cu.CUpointer_attribute.CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL
        try:
            return int(self.call(self.cu.cuPointerGetAttribute, ordinal, address))
        except DriverError as error:
            if error.status == "CUDA_ERROR_INVALID_VALUE":
                return None
            raise

    def load(self, code: bytes, layout: Layout) -> dict[str, Entry]:
        module = self.call(self.cu.cuModuleLoadData, code)
        packed = PackedParameters(layout.parameter_bytes, _LAUNCH_PARAM_END)
        when_dropped(packed, self._discard, self.cu.cuModuleUnload, module)
        return {name: self._entry(module, name, packed) for name in layout.entries}

    def _entry(self, module: Any, name: str, packed: PackedParameters) -> Entry:
        cu, context, stream = self.cu, self.context, self.stream
        function = self.call(cu.cuModuleGetFunction, module, name.encode())
        push, launch, pop = cu.cuCtxPushCurrent, cu.cuLaunchKernel, cu.cuCtxPopCurrent

        # This is `call`, written out because every launch pays for it.
        def queue(groups: int, threads: int, parameters: bytes) -> None:
            with packed.lock:
                packed.contents[:] = parameters
                (status,) = push(context)
                if not status:
                    try:
                        (status,) = launch(
                            function, groups, 1, 1, threads, 1, 1, 0, stream, None, packed.address
                        )
                    finally:
                        pop()
            if status:
                raise api.error_of(status)

        return queue
