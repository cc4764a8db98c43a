"""One device's memory, command list and modules.

Commands go to an immediate list, which starts them at once. It may also overlap them, so a barrier
follows each. Neither the list nor a kernel may be used by two threads at a time.
"""

from __future__ import annotations

import ctypes
import functools
from collections.abc import Callable
from ctypes import byref, c_size_t, c_void_p
from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt

from tack.codegen.c.layout import Layout
from tack.runtime.backends.gpu.driver import Driver, DriverError, Entry, OutOfMemoryError
from tack.runtime.backends.gpu.forks import when_dropped
from tack.runtime.backends.gpu.lock import DriverLock
from tack.runtime.backends.level_zero import discovery, structures
from tack.runtime.backends.level_zero.api import Ze, created, default_context, loader

_ALIGNMENT = 64
_FOREVER = 2**64 - 1
_NO_EVENTS = (None, 0, None)
"""How a command ends that signals no event and waits for none."""


class LevelZeroDriver(Driver):
    def __init__(self, gpu: discovery.Gpu, context: int | None) -> None:
        ze, s = loader(), structures
        self.ze, self.gpu, self.total_bytes, self._lock = ze, gpu, gpu.nbytes, DriverLock()
        # DLPack names no context, so dpctl and PyTorch share only the default context's memory.
        context = context or default_context(gpu.driver)
        self.context = context or created(ze.zeContextCreate, gpu.driver, s.context_desc())
        queue = s.command_queue_desc(
            ordinal=gpu.compute_group, mode=Ze.COMMAND_QUEUE_MODE_ASYNCHRONOUS
        )
        self._list = created(ze.zeCommandListCreateImmediate, self.context, gpu.handle, queue)
        events = s.event_pool_desc(flags=Ze.EVENT_POOL_FLAG_HOST_VISIBLE, count=1)
        pool = created(ze.zeEventPoolCreate, self.context, events, 1, byref(c_void_p(gpu.handle)))
        scope = Ze.EVENT_SCOPE_FLAG_HOST
        self._done = created(ze.zeEventCreate, pool, s.event_desc(signal=scope, wait=scope))
        self._is_signal_due = False

    def allocate(self, nbytes: int) -> int:
        if nbytes > self.gpu.most_allocation_bytes:
            raise MemoryError
        wanted = (structures.device_mem_alloc_desc(), nbytes, _ALIGNMENT, self.gpu.handle)
        try:
            with self._lock:  # Memory that waits to be freed is freed first.
                return created(self.ze.zeMemAllocDevice, self.context, *wanted)
        except DriverError as error:
            if isinstance(error, OutOfMemoryError) or error.status == "UNSUPPORTED_SIZE":
                raise MemoryError from None
            raise

    def free(self, address: int) -> None:
        self._once_idle(lambda: self.ze.zeMemFree(self.context, address))

    def keep_until_idle(self, owner: object, nbytes: int) -> None:
        self._once_idle(lambda: owner)

    def _once_idle(self, release: Callable[[], object]) -> None:
        def chore() -> None:
            self._wait()
            release()

        self._lock.soon(chore)

    def read(self, address: int, out: npt.NDArray[np.uint8]) -> None:
        self._transfer(out.ctypes.data, address, out.nbytes)

    def write(self, address: int, values: npt.NDArray[np.uint8]) -> None:
        self._transfer(address, values.ctypes.data, values.nbytes)

    def _transfer(self, target: int, source: int, nbytes: int) -> None:
        """The host's memory is used in place, so the copy must be over before this returns."""
        with self._lock:
            try:
                self.ze.zeCommandListAppendMemoryCopy(
                    self._list, target, source, nbytes, *_NO_EVENTS
                )
            finally:
                self._wait()

    def copy(self, target: int, source: int, nbytes: int) -> None:
        with self._lock:
            self.ze.zeCommandListAppendMemoryCopy(self._list, target, source, nbytes, *_NO_EVENTS)
            self.ze.zeCommandListAppendBarrier(self._list, *_NO_EVENTS)

    def synchronize(self) -> None:
        with self._lock:
            self._wait()

    def _wait(self) -> None:
        if self._is_signal_due:  # A wait was cut short, and its signal would pass for this one's.
            self.ze.zeEventHostSynchronize(self._done, _FOREVER)
            self._is_signal_due = False
        self.ze.zeEventHostReset(self._done)
        self.ze.zeCommandListAppendBarrier(self._list, self._done, 0, None)
        self._is_signal_due = True
        self.ze.zeEventHostSynchronize(self._done, _FOREVER)
        self._is_signal_due = False

    def device_at(self, address: int) -> int | None:
        found = structures.memory_allocation_properties()
        owner = created(self.ze.zeMemGetAllocProperties, self.context, address, found)
        if found.type == Ze.MEMORY_TYPE_UNKNOWN:
            return None
        # The context's host memory has no owner, and every device can use it.
        handles, owner = [gpu.handle for gpu in discovery.gpus()], owner or self.gpu.handle
        return handles.index(owner) if owner in handles else None

    def load(self, code: bytes, layout: Layout) -> dict[str, Entry]:
        module, kernels = self._build(code), list[int]()
        launches = _Launches(self.ze, self._list, self._lock, self._wait, layout.pointers)
        when_dropped(launches, self._once_idle, lambda: self._unload(module, kernels))
        for name, threads in layout.entries.items():
            wanted = structures.kernel_desc(pKernelName=name.encode())
            kernels.append(created(self.ze.zeKernelCreate, module, wanted))
            self.ze.zeKernelSetGroupSize(kernels[-1], threads, 1, 1)
        entries = (functools.partial(launches.queue, kernel) for kernel in kernels)
        return dict(zip(layout.entries, entries, strict=True))

    def _build(self, spirv: bytes) -> int:
        ze, flags = self.ze, b"-ze-opt-greater-than-4GB-buffer-required"
        flags += b" -ze-fp32-correctly-rounded-divide-sqrt" * self.gpu.can_round_division
        wanted = structures.module_desc(
            format=Ze.MODULE_FORMAT_IL_SPIRV,
            inputSize=len(spirv),
            pInputModule=spirv,
            pBuildFlags=flags,
        )
        module, log = c_void_p(), c_void_p()
        try:
            ze.zeModuleCreate(self.context, self.gpu.handle, *map(byref, (wanted, module, log)))
        except DriverError as error:
            raise type(error)(f"{error}\n{self._text_of(log)}".strip(), error.status) from None
        finally:
            if log:
                ze.zeModuleBuildLogDestroy(log)
        return module.value or 0

    def _text_of(self, log: c_void_p) -> str:
        if not log:
            return ""
        self.ze.zeModuleBuildLogGetString(log, byref(size := c_size_t()), None)
        text = ctypes.create_string_buffer(size.value + 1)
        self.ze.zeModuleBuildLogGetString(log, byref(size), text)
        return text.value.decode(errors="replace")

    def _unload(self, module: int, kernels: list[int]) -> None:
        for kernel in kernels:
            self.ze.zeKernelDestroy(kernel)
        self.ze.zeModuleDestroy(module)


@dataclass(eq=False)
class _Launches:
    """Launches the kernels of one module, which is destroyed when this is dropped."""

    ze: Any
    command_list: int
    lock: DriverLock
    wait: Callable[[], None]
    pointers: int

    def queue(self, kernel: int, groups: int, threads: int, parameters: bytes) -> None:
        ze, count = self.ze, byref(structures.GroupCount(groups, 1, 1))
        addresses = [parameters[8 * k : 8 * k + 8] for k in range(self.pointers)]
        scalars = parameters[8 * self.pointers :]
        with self.lock:
            for place, value in enumerate(filter(None, [*addresses, scalars])):
                ze.zeKernelSetArgumentValue(kernel, place, len(value), value)
            ze.zeCommandListAppendLaunchKernel(self.command_list, kernel, count, *_NO_EVENTS)
            try:
                ze.zeCommandListAppendBarrier(self.command_list, *_NO_EVENTS)
            except OutOfMemoryError:
                self._wait_instead()

    def _wait_instead(self) -> None:
        """The kernel is queued, so it must be neither overtaken nor queued again."""
        try:
            self.wait()
        except OutOfMemoryError as error:
            raise DriverError(str(error), error.status, "The device ran out of memory") from None
