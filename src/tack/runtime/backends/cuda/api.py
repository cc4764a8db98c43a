"""Starting NVIDIA's driver, and turning its statuses into errors."""

from __future__ import annotations

import functools
from typing import Any, NamedTuple

from tack.extras import MissingExtraError, require
from tack.runtime.backends.gpu.driver import DriverError, OutOfMemoryError

_LASTING = frozenset(
    (
        *("ILLEGAL_ADDRESS", "MISALIGNED_ADDRESS", "INVALID_ADDRESS_SPACE", "ILLEGAL_INSTRUCTION"),
        *("LAUNCH_FAILED", "LAUNCH_TIMEOUT", "HARDWARE_STACK_ERROR", "INVALID_PC", "ASSERT"),
    )
)

_WATCHDOG = (
    "The display's watchdog stopped a kernel that ran too long: give each launch less work, or use "
    "a GPU that drives no display"
)


class Gpu(NamedTuple):
    """What a device reports of itself.

    Attributes:
        architecture: The compute capability as NVRTC numbers it: 90 for 9.0.
        resident_threads: How many threads all its multiprocessors hold at once.
    """

    handle: Any
    name: str
    architecture: int
    nbytes: int
    resident_threads: int


def bindings(name: str) -> Any:
    """A module of cuda-bindings, which either of two extras installs."""
    try:
        return require(f"cuda.bindings.{name}", "cuda")
    except MissingExtraError as error:
        raise MissingExtraError(f"{error}, or for CUDA 12 with `cuda12`") from None


@functools.cache
def started() -> Any:
    """The bindings, once `cuInit` has succeeded."""
    cu = bindings("driver")
    try:
        (status,) = cu.cuInit(0)
    except RuntimeError as error:  # The bindings raise when there is no library to call.
        raise RuntimeError(
            "no usable NVIDIA driver was found: install your GPU's driver (no toolkit is needed)"
        ) from error
    if status == cu.CUresult.CUDA_ERROR_NO_DEVICE:
        raise RuntimeError("the NVIDIA driver sees no GPU: check CUDA_VISIBLE_DEVICES")
    if status:
        raise RuntimeError(
            f"the NVIDIA driver cannot start: {error_of(status)}. Check that nvidia-smi runs, "
            "and that this process is not a fork of one that used CUDA"
        )
    return cu


def error_of(status: Any) -> DriverError:
    unknown, text = bindings("driver").cuGetErrorString(status)
    message = status.name if unknown else f"{text.decode()} ({status.name})"
    if status.name.removeprefix("CUDA_ERROR_") in _LASTING:
        message += ", after which CUDA refuses this device until the process ends"
    if status.name == "CUDA_ERROR_OUT_OF_MEMORY":
        return OutOfMemoryError(message, status.name)
    is_timeout = status.name == "CUDA_ERROR_LAUNCH_TIMEOUT"
    return DriverError(message, status.name, _WATCHDOG if is_timeout else "")


def checked(outcome: tuple[Any, ...]) -> Any:
    """The value that the bindings give after a call's status, if there is one."""
    if outcome[0]:
        raise error_of(outcome[0])
    return outcome[-1]


def device_count() -> int:
    return int(checked(started().cuDeviceGetCount()))


def version() -> tuple[int, int]:
    """The latest release of CUDA that the driver supports."""
    number = checked(started().cuDriverGetVersion())
    return number // 1000, number % 1000 // 10


def describe(index: int) -> Gpu:
    cu = started()
    handle, attributes = checked(cu.cuDeviceGet(index)), cu.CUdevice_attribute
    major, minor, multiprocessors, threads = (
        checked(cu.cuDeviceGetAttribute(attribute, handle))
        for attribute in (
            attributes.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
            attributes.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
            attributes.CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
            attributes.CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR,
        )
    )
    name = checked(cu.cuDeviceGetName(256, handle)).partition(b"\0")[0].decode(errors="replace")
    nbytes = checked(cu.cuDeviceTotalMem(handle))
    return Gpu(handle, name, 10 * major + minor, nbytes, multiprocessors * threads)
