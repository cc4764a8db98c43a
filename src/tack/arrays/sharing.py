"""Arrays over memory that another library owns."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import numpy.typing as npt

from tack.arrays import dlpack
from tack.arrays.array import Array, supported_type
from tack.arrays.inputs import DeviceLike, ShapeLike, checked_shape, integer
from tack.lang.types import DTypeLike
from tack.runtime.backends.base import Backend, Memory
from tack.runtime.backends.cpu.memory import HostMemory
from tack.runtime.devices import Device, backend_of


def from_dlpack(source: Any) -> Array:
    """An array that shares the memory of any DLPack producer, and keeps that memory alive.

    It is read-only if the source is. `.view(tack.vec3())` groups a last axis into elements.

    >>> host = np.zeros(3, np.float32)
    >>> tack.from_dlpack(host).fill(7)
    >>> host.tolist()
    [7.0, 7.0, 7.0]
    """
    if isinstance(source, Array):
        return source.reshape(source.shape)
    if not (hasattr(source, "__dlpack__") and hasattr(source, "__dlpack_device__")):
        raise TypeError(
            f"a {type(source).__name__} does not offer DLPack: copy it with tack.array()"
        )
    number, index = source.__dlpack_device__()
    for name, kind in dlpack.KINDS.items():
        if number in kind.numbers:
            backend = dlpack.gpu_backend(Device(name, index))
            foreign, handle, offset = dlpack.consume(source, kind)
            _check_layout(foreign, "make a contiguous copy in its own library")
            return _array_over(
                foreign, backend, backend.borrow(handle, offset, foreign.nbytes, foreign)
            )
    if number not in dlpack.ON_THE_HOST:
        raise BufferError(
            f"the memory of DLPack's device {number!r} cannot be shared: copy it to the host"
        )
    view = np.from_dlpack(source)
    _check_layout(view, "copy it with tack.array()")
    return _array_over(view, backend_of("cpu"), HostMemory(view.reshape(-1).view(np.uint8)))


def _check_layout(view: npt.NDArray[Any], remedy: str) -> None:
    if not (view.flags.c_contiguous and view.flags.aligned):
        raise ValueError(f"only C-contiguous, aligned memory can be shared: {remedy}")


def _array_over(view: npt.NDArray[Any], backend: Backend, memory: Memory) -> Array:
    element = supported_type(view.dtype, backend)
    return Array(backend, memory, view.shape, element, view.flags.writeable)


def array_from_ptr(
    ptr: int,
    shape: ShapeLike,
    dtype: DTypeLike,
    *,
    device: DeviceLike = None,
    writable: bool = False,
) -> Array:
    """An array at an address on a device. The caller keeps the memory alive while it is used.

    The memory is in C order. Kernels may write to it only if it is `writable`.

    >>> host = np.arange(3, dtype=np.int32)
    >>> tack.array_from_ptr(host.ctypes.data, 3, tack.i32).sum()
    3
    """
    backend, extents, address = backend_of(device), checked_shape(shape), integer(ptr, "ptr")
    element = supported_type(dtype, backend)
    nbytes = math.prod(extents) * element.itemsize
    if nbytes and not (0 < address < 2**64 - nbytes and address % element.scalar.itemsize == 0):
        raise ValueError(
            f"ptr is {address:#x}, which is not an address aligned for {element.scalar}"
        )
    return Array(backend, backend.adopt(address, nbytes), extents, element, bool(writable))
