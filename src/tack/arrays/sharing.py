"""Arrays over memory that another library owns."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import numpy.typing as npt

from tack.arrays import dlpack
from tack.arrays.array import Array, laid_out, supported_type
from tack.arrays.inputs import DeviceLike, ShapeLike, checked_shape, integer
from tack.compiler.signature import Spec
from tack.lang.types import DTypeLike
from tack.runtime import arguments
from tack.runtime.backends.base import Backend, Memory
from tack.runtime.backends.cpu import memory as host_memory
from tack.runtime.devices import Device, backend_of
from tack.runtime.layouts import Layout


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
    if hasattr(source, "is_neg") and source.is_neg():
        # PyTorch exports such a tensor with its signs lost.
        raise BufferError("this tensor is a negated view: pass its .resolve_neg()")
    number, index = source.__dlpack_device__()
    for name, kind in dlpack.KINDS.items():
        if number in kind.numbers:
            backend = dlpack.gpu_backend(Device(name, index))
            foreign, handle, offset = dlpack.consume(source, kind)
            low, nbytes = _layout_of(foreign, offset, backend).span(foreign.itemsize)
            memory = backend.borrow(handle, low, nbytes, foreign)
            return _array_over(foreign, backend, memory, memory.address + offset - low)
    if number not in dlpack.ON_THE_HOST:
        raise BufferError(
            f"the memory of DLPack's device {number!r} cannot be shared: copy it to the host"
        )
    view, cpu = np.from_dlpack(source), backend_of("cpu")
    span = _layout_of(view, view.ctypes.data, cpu).span(view.itemsize)
    return _array_over(view, cpu, host_memory.adopt(*span, owner=view), view.ctypes.data)


def _layout_of(view: npt.NDArray[Any], address: int, backend: Backend) -> Layout:
    return Layout(address, view.shape, view.strides, view.flags.writeable, str(backend.device))


def _array_over(view: npt.NDArray[Any], backend: Backend, memory: Memory, first: int) -> Array:
    layout = _layout_of(view, first if view.size else memory.address, backend)
    return laid_out(backend, memory, layout, supported_type(view.dtype, backend))


class _Address(int):
    """One that keeps its array alive for as long as a call's flat list."""

    array: Array


def _describe_foreign(value: Any, flat: list[Any]) -> Spec:
    """Another library's array, as a kernel's argument."""
    try:
        array, start = from_dlpack(value), len(flat)
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        return ("refused", TypeError, f"cannot be shared through DLPack: {error}")
    spec = array.__tack_argument__(flat)
    flat[start] = address = _Address(flat[start])
    address.array = array
    return spec


arguments.FOREIGN.append(_describe_foreign)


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
