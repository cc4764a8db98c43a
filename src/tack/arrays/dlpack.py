"""DLPack for the memory of GPUs.

NumPy builds and consumes the capsules, over an array that points at the device and is never read.
Only a capsule's device and address are changed here, so no deleter is written in Python.
"""

from __future__ import annotations

import ctypes
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np

from tack.runtime.devices import Device, backend_of

if TYPE_CHECKING:
    from tack.arrays.array import Array
    from tack.runtime.backends.base import Memory
    from tack.runtime.backends.gpu.backend import GpuBackend

CPU = 1
ON_THE_HOST = (CPU, 3, 11)
"""DLPack's numbers for the host's memory, which CUDA or HIP may have pinned."""


class Kind(NamedTuple):
    """How the protocol treats a backend.

    Attributes:
        numbers: DLPack's numbers for its memory. Tack's own has the first.
        stream: The number of the stream that Tack works on, or None if streams have no numbers.
        not_streams: Numbers that the protocol forbids.
    """

    numbers: tuple[int, ...]
    stream: int | None = None
    not_streams: tuple[int, ...] = ()


KINDS = {
    "cuda": Kind((2, 13), stream=1, not_streams=(0,)),
    "hip": Kind((10,), stream=0, not_streams=(1, 2)),
    "level_zero": Kind((14,)),
    "metal": Kind((8,)),
}

_NO_STREAM = -1
_IS_COPIED = 2

_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class _Unversioned(ctypes.Structure):
    """How a `DLManagedTensor` starts."""

    _fields_ = (
        ("data", ctypes.c_uint64),
        ("device", ctypes.c_int32 * 2),
        ("ndim_and_dtype", ctypes.c_int32 * 2),
        ("shape_and_strides", ctypes.c_void_p * 2),
        ("byte_offset", ctypes.c_uint64),
    )


class _Versioned(ctypes.Structure):
    """How a `DLManagedTensorVersioned` starts."""

    _fields_ = (
        ("version", ctypes.c_uint32 * 2),
        ("manager_ctx", ctypes.c_void_p),
        ("deleter", ctypes.c_void_p),
        ("flags", ctypes.c_uint64),
        *_Unversioned._fields_,
    )


class DeviceView(np.ndarray[Any, Any]):
    """A NumPy array at a device's address, which must never be read, even by a debugger."""

    __repr__ = __str__ = object.__repr__


def gpu_backend(device: Device) -> GpuBackend:
    return cast("GpuBackend", backend_of(device))


def interface(array: Array) -> dict[str, Any]:
    """Version 3 of the CUDA array interface. The memory is then never recycled."""
    address, _ = gpu_backend(array.device).lend(_from_first(array))
    return {**_description(array, address), "stream": KINDS["cuda"].stream}


def _from_first(array: Array) -> Memory:
    """A reversed view's memory starts before its first element."""
    skipped = array._layout().address - array._memory.address
    return array._memory.part(skipped, array._memory.nbytes - skipped)


def _description(array: Array, address: int) -> dict[str, Any]:
    strides = None if array.is_contiguous else array.view(array.dtype.scalar)._layout().strides
    return {
        "shape": array.shape + array.dtype.shape,
        "typestr": array.dtype.scalar.dtype.str,
        "data": (address, not array.writable),
        "strides": strides and tuple(strides),
        "version": 3,
    }


def export(
    array: Array, stream: Any, max_version: tuple[int, int] | None, copy: bool | None
) -> Any:
    """A capsule, whose contents are ready for whatever is queued on `stream` from now on."""
    backend, kind = gpu_backend(array.device), KINDS[array.device.type]
    if kind.stream is not None:
        stream = _checked_stream(kind, stream)
    array = array.copy() if copy else array
    description = _description(array, array._layout().address)
    holder = SimpleNamespace(__array_interface__=description, array=array)
    capsule = np.asarray(holder).view(DeviceView).__dlpack__(max_version=max_version)
    tensor = _tensor_in(capsule)
    tensor.data, tensor.byte_offset = backend.lend(_from_first(array))
    tensor.device = kind.numbers[0], array.device.index
    if copy and isinstance(tensor, _Versioned):
        tensor.flags |= _IS_COPIED
    if stream != _NO_STREAM and (kind.stream is None or stream != kind.stream):
        backend.precede(stream)
    return capsule


def _checked_stream(kind: Kind, stream: Any) -> int | None:
    if stream is None:
        return kind.stream
    if not isinstance(stream, int):
        raise TypeError(f"stream must be None or a stream's handle as an int, not {stream!r}")
    if stream in kind.not_streams or not _NO_STREAM <= stream < 2**64:
        raise ValueError(
            f"stream is {stream}, but must be a stream's handle, {kind.stream} for the default "
            "stream, or -1 for none"
        )
    return stream


def consume(source: Any, kind: Kind) -> tuple[DeviceView, int, int]:
    """A view that keeps a producer's memory alive, and that memory's handle and offset."""
    try:
        capsule = source.__dlpack__(stream=kind.stream, max_version=(1, 0))
    except TypeError:  # The protocol's way to meet a producer older than 1.0.
        capsule = source.__dlpack__(stream=kind.stream)
    tensor = _tensor_in(capsule)
    handle, offset = tensor.data, tensor.byte_offset
    device, tensor.device = tuple(tensor.device), (CPU, 0)
    try:
        view = np.from_dlpack(SimpleNamespace(__dlpack__=lambda **_: capsule)).view(DeviceView)
    finally:
        tensor.device = device
    return view, handle, offset


def _tensor_in(capsule: Any) -> _Versioned | _Unversioned:
    name = _capsule_name(capsule)
    if name not in (b"dltensor", b"dltensor_versioned"):
        raise BufferError(
            f"__dlpack__ gave a capsule named {name!r}, which is not an unused tensor"
        )
    kind = _Unversioned if name == b"dltensor" else _Versioned
    tensor = kind.from_address(_capsule_pointer(capsule, name))
    # Another major version may lay out its fields otherwise. The capsule still frees the tensor.
    if isinstance(tensor, _Versioned) and (major := tensor.version[0]) != 1:
        raise BufferError(f"__dlpack__ gave a tensor of DLPack {major}, and Tack reads version 1")
    return tensor
