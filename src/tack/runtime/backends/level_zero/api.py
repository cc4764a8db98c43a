"""The loader's functions, for ctypes. All but one are from version 1.0 of the API."""

from __future__ import annotations

import ctypes
import functools
import sys
from typing import Any

from tack.runtime.backends.gpu.driver import DriverError, OutOfMemoryError


class Ze:
    """Constants, named as in `ze_api.h` but for the "ZE_" before."""

    INIT_FLAG_GPU_ONLY = 1
    DEVICE_TYPE_GPU = 1
    DEVICE_MODULE_FLAG_FP64 = 2
    DEVICE_MODULE_FLAG_INT64_ATOMICS = 4
    DEVICE_FP_FLAG_ROUNDED_DIVIDE_SQRT = 64
    COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE = 1
    COMMAND_QUEUE_MODE_ASYNCHRONOUS = 2
    EVENT_POOL_FLAG_HOST_VISIBLE = 1
    EVENT_SCOPE_FLAG_HOST = 4
    MEMORY_TYPE_UNKNOWN = 0
    MODULE_FORMAT_IL_SPIRV = 0


ERRORS = {
    0x7000_0001: "DEVICE_LOST",
    0x7000_0002: "OUT_OF_HOST_MEMORY",
    0x7000_0003: "OUT_OF_DEVICE_MEMORY",
    0x7000_0004: "MODULE_BUILD_FAILURE",
    0x7001_0000: "INSUFFICIENT_PERMISSIONS",
    0x7002_0000: "DEPENDENCY_UNAVAILABLE",
    0x7800_0001: "UNINITIALIZED",
    0x7800_0004: "INVALID_ARGUMENT",
    0x7800_0009: "UNSUPPORTED_SIZE",
    0x7800_0013: "INVALID_GROUP_SIZE_DIMENSION",
}
"""The results that a user could meet, named but for the "ZE_RESULT_ERROR_" before."""

SIGNATURES = {
    "zeInit": "i",
    "zeDriverGet": "pp",
    "zeDriverGetProperties": "pp",
    "zeDeviceGet": "ppp",
    "zeDeviceGetProperties": "pp",
    "zeDeviceGetComputeProperties": "pp",
    "zeDeviceGetModuleProperties": "pp",
    "zeDeviceGetMemoryProperties": "ppp",
    "zeDeviceGetCommandQueueGroupProperties": "ppp",
    "zeContextCreate": "ppp",
    "zeCommandListCreateImmediate": "pppp",
    "zeCommandListAppendBarrier": "ppip",
    "zeCommandListAppendMemoryCopy": "pppqpip",
    "zeCommandListAppendLaunchKernel": "ppppip",
    "zeEventPoolCreate": "ppipp",
    "zeEventCreate": "ppp",
    "zeEventHostSynchronize": "pq",
    "zeEventHostReset": "p",
    "zeMemAllocDevice": "ppqqpp",
    "zeMemFree": "pp",
    "zeMemGetAllocProperties": "pppp",
    "zeModuleCreate": "ppppp",
    "zeModuleDestroy": "p",
    "zeModuleBuildLogGetString": "ppp",
    "zeModuleBuildLogDestroy": "p",
    "zeKernelCreate": "ppp",
    "zeKernelDestroy": "p",
    "zeKernelSetGroupSize": "piii",
    "zeKernelSetArgumentValue": "piqp",
}
"""A letter for each parameter: "p" a pointer or a handle, "i" 32 bits, and "q" 64 bits."""

_TYPES = {"p": ctypes.c_void_p, "i": ctypes.c_uint32, "q": ctypes.c_uint64}

LOADER = "ze_loader.dll" if sys.platform == "win32" else "libze_loader.so.1"


@functools.cache
def loader() -> Any:
    """The library. Its functions raise a `DriverError` where they would return a failure."""
    try:
        library = ctypes.CDLL(LOADER)
    except OSError:
        raise RuntimeError(
            f"the Level Zero loader, {LOADER}, was not found: install Intel's GPU driver"
        ) from None
    for name, letters in SIGNATURES.items():
        function = getattr(library, name)
        function.argtypes, function.errcheck = [_TYPES[letter] for letter in letters], _check
    return library


def _check(result: int, function: Any, arguments: Any) -> None:
    if result:
        status = ERRORS.get(result, f"{result:#x}")
        kind = OutOfMemoryError if status.startswith("OUT_OF_") else DriverError
        raise kind(f"{function.__name__} failed with {status}", status)


def default_context(driver: int) -> int | None:
    """The context that SYCL also takes as its default. It came with version 1.14 of the API."""
    if not (function := getattr(loader(), "zeDriverGetDefaultContext", None)):
        return None
    function.argtypes, function.restype = [ctypes.c_void_p], ctypes.c_void_p
    context: int | None = function(driver)
    return context


def created(function: Any, *arguments: Any) -> int:
    """The handle that a function puts in its last parameter. Structures go by reference."""
    passed = (ctypes.byref(x) if isinstance(x, ctypes.Structure) else x for x in arguments)
    function(*passed, ctypes.byref(handle := ctypes.c_void_p()))
    return handle.value or 0


def described(function: Any, handle: int, structure: Any) -> Any:
    """The structure that a function fills in."""
    function(handle, ctypes.byref(properties := structure()))
    return properties


def listed(function: Any, item: Any, *handles: int) -> list[Any]:
    """The items of a function that is asked first for their count, and then for them."""
    function(*handles, ctypes.byref(count := ctypes.c_uint32()), None)
    items = (item * count.value)(*(item() for _ in range(count.value)))
    function(*handles, ctypes.byref(count), items)
    return list(items[: count.value])
