"""The GPUs of every Level Zero driver, and what each reports."""

from __future__ import annotations

import functools
from ctypes import c_void_p
from typing import NamedTuple

from tack.runtime.backends.gpu.driver import DriverError
from tack.runtime.backends.level_zero import structures
from tack.runtime.backends.level_zero.api import Ze, described, listed, loader


class Gpu(NamedTuple):
    """What a device reports of itself.

    Attributes:
        model: Its PCI device id, by which the compiler knows it.
        compute_group: The ordinal of a group of queues that can run kernels.
    """

    driver: int
    handle: int
    name: str
    model: int
    driver_version: int
    nbytes: int
    most_allocation_bytes: int
    threads: int
    shared_bytes: int
    compute_group: int
    has_f64: bool
    has_wide_atomics: bool
    can_round_division: bool


@functools.cache
def gpus() -> list[Gpu]:
    ze, remedy = loader(), "install Intel's GPU driver, and check that you may use /dev/dri"
    try:
        ze.zeInit(Ze.INIT_FLAG_GPU_ONLY)
        found = [
            gpu
            for driver in listed(ze.zeDriverGet, c_void_p)
            for handle in listed(ze.zeDeviceGet, c_void_p, driver)
            if (gpu := _describe(driver, handle))
        ]
    except DriverError as error:
        raise RuntimeError(f"Level Zero cannot start ({error}): {remedy}") from None
    if not found:
        raise RuntimeError(f"Level Zero sees no GPU: {remedy}")
    return found


def _describe(driver: int, handle: int) -> Gpu | None:
    ze, s = loader(), structures
    general = described(ze.zeDeviceGetProperties, handle, s.device_properties)
    if general.type != Ze.DEVICE_TYPE_GPU:
        return None
    compute = described(ze.zeDeviceGetComputeProperties, handle, s.device_compute_properties)
    module = described(ze.zeDeviceGetModuleProperties, handle, s.device_module_properties)
    memories = listed(ze.zeDeviceGetMemoryProperties, s.device_memory_properties, handle)
    groups = listed(
        ze.zeDeviceGetCommandQueueGroupProperties, s.command_queue_group_properties, handle
    )
    computes = [
        bool(group.flags & Ze.COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE) for group in groups
    ]
    return Gpu(
        driver,
        handle,
        name=general.name.decode(errors="replace"),
        model=general.deviceId,
        driver_version=described(
            ze.zeDriverGetProperties, driver, s.driver_properties
        ).driverVersion,
        # A GPU that uses the host's memory may list none of its own.
        nbytes=sum(memory.totalSize for memory in memories) or general.maxMemAllocSize,
        most_allocation_bytes=general.maxMemAllocSize,
        threads=min(compute.maxTotalGroupSize, compute.maxGroupSizeX),
        shared_bytes=compute.maxSharedLocalMemory,
        compute_group=computes.index(True),
        has_f64=bool(module.flags & Ze.DEVICE_MODULE_FLAG_FP64),
        has_wide_atomics=bool(module.flags & Ze.DEVICE_MODULE_FLAG_INT64_ATOMICS),
        can_round_division=bool(module.fp32flags & Ze.DEVICE_FP_FLAG_ROUNDED_DIVIDE_SQRT),
    )
