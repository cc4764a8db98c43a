"""`tack.Array`: elements in a device's memory."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from tack.arrays import dlpack, elementwise, strides
from tack.arrays.base import BaseArray
from tack.arrays.elements import Element, Record
from tack.arrays.inputs import (
    DeviceLike,
    ShapeLike,
    checked_shape,
    extents_of,
    host_element,
    host_values,
    leading_axes,
)
from tack.compiler.signature import Spec, array_spec
from tack.lang.errors import UnsupportedError
from tack.lang.types import DTypeLike, ElementType, RecordType, ScalarType, element_type, shaped, u8
from tack.runtime import profiling
from tack.runtime.backends.base import Backend, Memory
from tack.runtime.backends.cpu.memory import HostMemory
from tack.runtime.devices import Device, backend_of
from tack.runtime.layouts import SMALL, Layout, describe_dtype, describe_strided


class Array(BaseArray):
    """Storage on a device. Make one with `tack.array`, `tack.zeros` and the like.

    An element is a number, a vector or a matrix. `shape`, `ndim`, `size` and `len` count elements.
    `a[i, j]` reads or writes one element from the host, and a slice is a view of the same storage.
    There are no arithmetic operators: that is what kernels are for.

    >>> a = tack.zeros(4, tack.vec2())
    >>> a[1:3] = [5, 7]
    >>> a.numpy().shape, a.sum()
    ((4, 2), 24.0)
    """

    __slots__ = (
        *("__weakref__", "_backend", "_dtype", "_flat", "_is_frozen", "_memory", "_shape"),
        *("_spec", "_strided", "_writable"),
    )

    def __init__(
        self,
        backend: Backend,
        memory: Memory,
        shape: tuple[int, ...],
        dtype: ElementType,
        writable: bool = True,
        is_frozen: bool = False,
        strided: Layout | None = None,
    ) -> None:
        """`memory` reaches from the lowest element to the highest. Unless `strided`, in C order."""
        self._is_frozen, self._dtype, self._writable = is_frozen, dtype, writable
        self._backend, self._memory, self._shape, self._strided = backend, memory, shape, strided
        self._flat: Sequence[Any] = (memory.address, memory.nbytes, *shape)
        self._spec: Spec
        if isinstance(dtype, RecordType):
            self._flat = []
            self._spec = describe_dtype(dtype.dtype, self._layout(), self._flat)
        elif strided:
            self._flat = []
            self._spec = describe_strided(dtype, self._layout(), self._flat)
        else:
            small = memory.nbytes < SMALL * dtype.scalar.real.itemsize
            self._spec = array_spec(dtype, len(shape), writable, small, str(backend.device))

    def __tack_argument__(self, flat: list[Any]) -> Spec:
        flat += self._flat
        return self._spec

    @property
    def shape(self) -> tuple[int, ...]:
        """The number of elements along each axis."""
        return self._shape

    @property
    def dtype(self) -> ElementType:
        """The type of an element, such as `f32` or `vec3(f32)`."""
        return self._dtype

    @property
    def device(self) -> Device:
        """Where the elements are."""
        return self._backend.device

    @property
    def writable(self) -> bool:
        """False for checked ids, such as a mesh's, and for memory that is lent for reading only."""
        return self._writable

    @property
    def ndim(self) -> int:
        """The number of axes, without those of an element's components."""
        return len(self._shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self._shape)

    @property
    def nbytes(self) -> int:
        """The size of the elements."""
        return self.size * self._dtype.itemsize if self._strided else self._memory.nbytes

    @property
    def is_contiguous(self) -> bool:
        """Whether the elements follow each other in C order, as they do in all but some views."""
        return not self._strided

    def __len__(self) -> int:
        if not self._shape:
            raise TypeError("a zero-dimensional array has no len()")
        return self._shape[0]

    def __repr__(self) -> str:
        values = f"{np.array2string(self.numpy(), separator=', ')}, " if self.size <= 64 else ""
        return (
            f"tack.Array({values}shape={self._shape}, dtype={self.dtype}, device='{self.device}')"
        )

    # To and from the host

    def numpy(self) -> npt.NDArray[Any]:
        """A copy on the host, with the component axes last."""
        result = np.empty(self._shape + self.dtype.shape, self.dtype.scalar.dtype)
        if self._strided and isinstance(self._memory, HostMemory):
            result[...] = self._host_view()
        else:
            self._contiguous()._memory.read(_bytes_of(result))
        if profiling.ACTIVE:
            profiling.record_readback()
        return result

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (self.numpy(), self._shape, self.dtype, self.device, self._is_frozen)

    def __getitem__(self, index: Any) -> Any:
        """One element, as a Python number or a NumPy vector or matrix, or a view."""
        part = self._locate(index)
        if part.ndim:
            return part
        if isinstance(part.dtype, RecordType):
            return Record(part)
        return Element.of(part) if part.dtype.shape else part.numpy().item()

    def __setitem__(self, index: Any, value: Any) -> None:
        copyto(self._locate(index), value)

    def __bool__(self) -> bool:
        """With no axes, its one element's truth. Otherwise, whether it has any elements."""
        return bool(self._shape[0] if self._shape else self[()])

    def __iter__(self) -> Iterator[Any]:
        return (self[k] for k in range(len(self)))

    # To other libraries

    def __dlpack__(
        self,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        if dl_device == (dlpack.CPU, 0) and self.device.type != "cpu" and copy is not False:
            return self.numpy().__dlpack__(stream=stream, max_version=max_version, copy=True)
        if dl_device not in (None, self.__dlpack_device__()):
            raise BufferError(
                f"an array on {self.device} cannot be shared with DLPack's device {dl_device}: "
                "copy it with to_device()"
            )
        if self.device.type in dlpack.KINDS:
            return dlpack.export(self, stream, max_version, copy)
        return self._host_view().__dlpack__(stream=stream, max_version=max_version, copy=copy)

    def __dlpack_device__(self) -> tuple[int, int]:
        if kind := dlpack.KINDS.get(self.device.type):
            return kind.numbers[0], self.device.index
        return self._host_view().__dlpack_device__()

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        if self.device.type != "cuda":
            raise AttributeError(f"an array on {self.device} has no __cuda_array_interface__")
        return dlpack.interface(self)

    # Views

    def reshape(self, *shape: Any) -> Array:
        """The same storage with another shape. One extent may be -1.

        An array that is not contiguous gives a read-only copy instead.
        """
        wanted = extents_of(shape[0] if len(shape) == 1 else shape)
        known = math.prod(extent for extent in wanted if extent != -1)
        if wanted.count(-1) == 1 and known > 0:
            wanted = tuple(self.size // known if extent == -1 else extent for extent in wanted)
        if math.prod(wanted) != self.size or min(wanted, default=0) < 0:
            raise ValueError(
                f"cannot reshape {self._shape} to {shape[0] if len(shape) == 1 else shape}"
            )
        return self._regrouped(checked_shape(wanted), self.dtype)

    def transpose(self, *axes: Any) -> Array:
        """A view with its axes in another order: by default, reversed."""
        return self._at(strides.transposed(self._layout(), axes), self.dtype)

    @property
    def T(self) -> Array:
        """A view with its axes reversed."""
        return self.transpose()

    def view(self, dtype: DTypeLike) -> Array:
        """The same storage with its numbers regrouped: `(n, 3)` of f32 as `(n,)` of vec3."""
        element = element_type(dtype)
        if element.scalar is not self.dtype.scalar:
            raise TypeError(f"an array of {self.dtype} has no view as {element}: use astype()")
        shape = leading_axes(self._shape + self.dtype.shape, element)
        if self._strided:
            own = (
                *self._strided.strides,
                *strides.in_c_order(self.dtype.shape, element.scalar.itemsize),
            )
            if own[len(shape) :] == strides.in_c_order(element.shape, element.scalar.itemsize):
                return self._at(
                    self._layout()._replace(shape=shape, strides=own[: len(shape)]), element
                )
        return self._regrouped(shape, element)

    def flattened(self) -> Array:
        scalar = self.dtype.scalar
        if scalar is self.dtype and len(self._shape) == 1:
            return self
        shape = (self.nbytes // scalar.itemsize,)
        return self._regrouped(shape, scalar)

    @property
    def real(self) -> Array:
        """A view of a complex array's real parts. Any other array is its own."""
        return (
            self._at(self._layout(), self.dtype.scalar.real)
            if self.dtype.scalar.is_complex
            else self
        )

    @property
    def imag(self) -> Array:
        """A view of a complex array's imaginary parts."""
        if not self.dtype.scalar.is_complex:
            raise AttributeError(f"an array of {self.dtype} has no imaginary parts")
        layout, part = self._layout(), self.dtype.scalar.real
        return self._at(layout._replace(address=layout.address + part.itemsize), part)

    def _regrouped(self, shape: tuple[int, ...], dtype: ElementType) -> Array:
        """The same numbers in C order. A copy is read-only, so that no write to it is lost."""
        if self._strided and (shape, dtype) == (self._shape, self.dtype):
            return self._at(self._layout(), dtype)
        writable = self.writable and not self._strided
        return Array(
            self._backend, self._contiguous()._memory, shape, dtype, writable, self._is_frozen
        )

    def _contiguous(self) -> Array:
        return self.copy() if self._strided else self

    def _layout(self) -> Layout:
        if self._strided:
            return self._strided._replace(writable=self.writable)
        steps = strides.in_c_order(self._shape, self.dtype.itemsize)
        return Layout(self._memory.address, self._shape, steps, self.writable, str(self.device))

    def _at(self, layout: Layout, dtype: ElementType) -> Array:
        """A view of some of this array's memory."""
        low, nbytes = layout.span(dtype.itemsize)
        memory = self._memory.part((low - self._memory.address) * bool(nbytes), nbytes)
        return laid_out(self._backend, memory, layout, dtype, self._is_frozen)

    def _frozen(self) -> Array:
        """A read-only view, with the caller's promise that nothing writes the storage any more."""
        if self._is_frozen:
            return self
        whole = self._backend, self._memory, self._shape, self.dtype
        return Array(*whole, writable=False, is_frozen=True, strided=self._strided)

    def _locate(self, index: Any) -> Array:
        """The view that an index selects, or a field of a structured array."""
        if type(index) is slice and index.step is None and self._shape and not self._strided:
            # The library takes many of these.
            start, stop, _ = index.indices(self._shape[0])
            count, row = max(stop - start, 0), math.prod(self._shape[1:]) * self._dtype.itemsize
            whole = self._memory.part(start * row, count * row), (count, *self._shape[1:])
            return Array(self._backend, *whole, self._dtype, self._writable, self._is_frozen)
        layout, dtype = self._layout(), self.dtype
        index = () if index is None and not self._shape else index  # As in a kernel.
        if not (isinstance(index, str) and isinstance(dtype, RecordType)):
            return self._at(strides.indexed(layout, index), dtype)
        fields: Any = dtype.dtype.fields
        if index not in fields:
            raise KeyError(f"there is no field {index!r}, only {', '.join(fields)}")
        field, offset = fields[index][:2]
        element = shaped(field.shape, element_type(field.base).scalar)
        return self._at(layout._replace(address=layout.address + offset), element)

    def may_share_memory(self, other: Array) -> bool:
        ends = (part._memory.address + part._memory.nbytes for part in (self, other))
        starts = (part._memory.address for part in (self, other))
        return self._backend is other._backend and max(starts) < min(ends)

    def _host_view(self) -> npt.NDArray[Any]:
        if not isinstance(self._memory, HostMemory):
            raise BufferError(
                f"an array on {self.device} has no address that another library could use: "
                "copy it with numpy() or to_device()"
            )
        layout, scalar = self._layout(), self.dtype.scalar
        steps = (*layout.strides, *strides.in_c_order(self.dtype.shape, scalar.itemsize))
        first, shape = layout.address - self._memory.address, self._shape + self.dtype.shape
        view = np.ndarray(shape, scalar.dtype, self._memory.data, first, steps)
        view.flags.writeable = self.writable
        return view

    # Copies

    def copy(self) -> Array:
        """The same elements in new, writable storage."""
        return self.astype(self.dtype)

    def materialized(self) -> Array:
        return self

    def astype(self, dtype: DTypeLike) -> Array:
        """A copy, converted as a store would. A scalar type keeps the elements' components."""
        element = element_type(dtype)
        if element.shape not in ((), self.dtype.shape):
            raise TypeError(f"cannot convert {self.dtype} to {element}: view() regroups components")
        result = allocate(self._shape, shaped(self.dtype.shape, element.scalar), self.device)
        copyto(result, self)
        return result

    def to_device(self, device: str | Device) -> Array:
        """This array if it is already there, and else a copy."""
        if backend_of(device) is self._backend:
            return self
        return _restore(self.numpy(), self._shape, self.dtype, device, self._is_frozen)

    def fill(self, value: Any) -> None:
        """Set every element to a number, or to a vector or matrix of the elements' shape."""
        self._check_writable()
        scalar = self.dtype.scalar
        if self._strided or isinstance(scalar, RecordType):
            elementwise.spread(
                self,
                _restore(host_element(value, self.dtype, "value"), (1,), self.dtype, self.device),
            )
            return
        if type(value) is int and scalar.is_integer and scalar.holds(value):
            elementwise.fill(self.flattened(), scalar.dtype.type(value))
            return
        element = host_element(value, self.dtype, "value")
        if element.shape:
            elementwise.repeat(self.reshape(-1), _restore(element, (1,), self.dtype, self.device))
        else:
            elementwise.fill(self.flattened(), element[()])

    def _check_writable(self) -> None:
        if not self.writable:
            raise ValueError("the array is read-only: write to a copy() of it")


def laid_out(
    backend: Backend, memory: Memory, layout: Layout, dtype: ElementType, is_frozen: bool = False
) -> Array:
    """An array with any strides and alignment, over the memory that its elements span."""
    is_aligned = layout.address % dtype.scalar.stored.itemsize == 0
    strided = None if is_aligned and strides.is_in_c_order(layout, dtype.itemsize) else layout
    writable = layout.writable and not layout.repeats
    return Array(backend, memory, layout.shape, dtype, writable, is_frozen, strided)


def allocate(shape: ShapeLike, dtype: DTypeLike, device: DeviceLike) -> Array:
    backend, extents = backend_of(device), checked_shape(shape)
    element = supported_type(dtype, backend)
    nbytes = math.prod(extents) * element.itemsize
    try:
        memory = backend.allocate(nbytes)
    except (MemoryError, ValueError):
        raise MemoryError(
            f"no room on {backend.device} for {nbytes:,} bytes: an array {extents} of {element}"
        ) from None
    return Array(backend, memory, extents, element)


def supported_type(dtype: DTypeLike, backend: Backend) -> ElementType:
    element = dtype if type(dtype) is ScalarType else element_type(dtype)
    # Comparing types runs Python code, and hashing them does not.
    if element.scalar.stored not in {*backend.supported_dtypes}:
        raise UnsupportedError(f"the device {backend.device} has no {element.scalar}")
    return element


def copyto(dst: Array, src: Any) -> None:
    """Copy an array, or host values with the component axes last, into `dst`.

    Values are converted to the type of `dst`. Host values broadcast, as in NumPy. The two may be
    on different devices.

    >>> a = tack.empty((2, 2), tack.i32)
    >>> tack.copyto(a, [1, 2])
    >>> a.numpy().tolist()
    [[1, 2], [1, 2]]
    """
    if not isinstance(dst, Array):
        raise TypeError(f"dst must be a stored tack.Array, not {type(dst).__name__}")
    dst._check_writable()
    if isinstance(src, BaseArray):
        _copy_array(dst, src.materialized())
        return
    values, shape = host_values(src, dst.dtype), dst.shape + dst.dtype.shape
    try:
        values = values if values.shape == shape else np.broadcast_to(values, shape)
    except ValueError:
        raise ValueError(f"cannot copy values of shape {values.shape} into {shape}") from None
    if not dst._strided:
        dst._memory.write(_bytes_of(np.ascontiguousarray(values)))
    elif isinstance(dst._memory, HostMemory):
        dst._host_view()[...] = values
    else:
        elementwise.copy(dst, _restore(values, dst.shape, dst.dtype, dst.device))


def _copy_array(dst: Array, src: Array) -> None:
    if src.shape + src.dtype.shape != dst.shape + dst.dtype.shape:
        raise ValueError(f"cannot copy {src.shape} of {src.dtype} into {dst.shape} of {dst.dtype}")
    kinds = src.dtype.scalar.kind + dst.dtype.scalar.kind
    if src.dtype != dst.dtype and ("r" in kinds or kinds in ("cf", "ci", "cu")):
        advice = "pick a field, as in a[name]" if "r" in kinds else "take its .real, .imag or abs"
        raise TypeError(f"cannot convert {src.dtype} to {dst.dtype}: {advice}")
    if src.device != dst.device:
        # The host converts, since the other device may lack the source's type.
        copyto(dst, src.numpy())
    elif src._strided or dst._strided:
        src = src.copy() if src.may_share_memory(dst) else src
        elementwise.copy(dst.view(dst.dtype.scalar), src.view(src.dtype.scalar))
    elif src.dtype.scalar is dst.dtype.scalar:
        dst._memory.copy_from(src._memory)
    else:
        src = src.copy() if src.may_share_memory(dst) else src
        elementwise.convert(dst.flattened(), src.flattened())


def _bytes_of(values: npt.NDArray[Any]) -> npt.NDArray[np.uint8]:
    return values.reshape(-1).view(np.uint8)


def _restore(
    values: Any,
    shape: tuple[int, ...],
    dtype: ElementType,
    device: str | Device,
    is_frozen: bool = False,
) -> Array:
    result = allocate(shape, dtype, device)
    copyto(result, values)
    return result._frozen() if is_frozen else result


def as_bytes(array: Array) -> Array:
    """The same storage as u8, with the last axis longer by the size of an element."""
    *outer, last = array.shape
    return array._regrouped((*outer, last * array.dtype.itemsize), u8)
