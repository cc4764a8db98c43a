"""What all computed arrays share: they look like arrays to kernels and to the host."""

from __future__ import annotations

import copy
import functools
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import numpy.typing as npt

from tack.arrays.array import Array, allocate
from tack.arrays.base import BaseArray
from tack.arrays.inputs import DeviceLike, checked_size, position
from tack.lang.decorators import device_class, func, is_device_class
from tack.lang.intrinsics import check_index, in_kernel, require
from tack.lang.types import DTypeLike, ElementType, ScalarType
from tack.runtime.devices import Device, backend_of
from tack.runtime.kernel import kernel

_NO_STORAGE = "a computed array has no storage to write to: write to a copy() of it"


@device_class
class ComputedArray(BaseArray):
    """A read-only, one-dimensional array that takes no storage. Subclasses define `element`."""

    ndim = 1
    writable = False

    def __init__(self, size: int, dtype: ElementType, device: DeviceLike) -> None:
        self.size = checked_size(size)
        self.dtype = dtype
        self._anchor = _anchor(dtype.scalar, backend_of(device).device)

    @func
    def element(self, index: int) -> Any:
        """The element at an index that is in range, in the array's type."""

    @property
    @func
    def shape(self) -> tuple[int, ...]:
        """The number of elements, in a tuple."""
        return (self.size,)

    @property
    def device(self) -> Device:
        """Where the elements are computed."""
        return self._anchor.device

    @func
    def __len__(self) -> int:
        return self.size

    @func
    def __getitem__(self, index: Any) -> Any:
        if in_kernel():
            return self.element(check_index(index, self.size))
        return self._read(index)

    @func
    def __setitem__(self, index: Any, value: Any) -> None:
        if in_kernel():
            require(False, _NO_STORAGE)
        _refuse_write()

    if TYPE_CHECKING:
        # Python and kernels both iterate by `__getitem__`, which type checkers do not know.
        def __iter__(self) -> Iterator[Any]: ...

    def __repr__(self) -> str:
        return (
            f"{type(self).__name__}(shape={self.shape}, dtype={self.dtype}, device='{self.device}')"
        )

    def numpy(self) -> npt.NDArray[Any]:
        """The elements on the host, with the component axes last."""
        return self.copy().numpy()

    def copy(self) -> Array:
        """The same elements, stored."""
        return self._evaluate(0, self.size)

    def astype(self, dtype: DTypeLike) -> Array:
        """The same elements, stored in another type."""
        return self.copy().astype(dtype)

    def to_device(self, device: str | Device) -> Self:
        """This array if it is already there, and else one like it over copies of its sources."""
        if backend_of(device).device == self.device:
            return self
        moved: Self = _moved(self, device)
        return moved

    def materialized(self) -> Array:
        return self.copy()

    def flattened(self) -> Self:
        return self

    def may_share_memory(self, other: Array) -> bool:
        return any(source.may_share_memory(other) for source in _held_arrays(self))

    def _read(self, index: Any) -> Any:
        """One element, or a computed array for a slice."""
        from tack.arrays.derived import Strided

        if not isinstance(index, slice):
            return self._evaluate(position(index, 0, self.shape), 1)[0]
        picked = range(self.size)[index]
        return Strided(self, picked.step, start=max(picked.start, 0), size=len(picked))

    def _evaluate(self, start: int, count: int) -> Array:
        out = allocate(count, self.dtype, self.device)
        _store_elements(self, start, out)
        return out


AnyArray: TypeAlias = Array | ComputedArray
"""A stored or a computed array. Kernels read both alike."""


@functools.cache
def _anchor(scalar: ScalarType, device: Device) -> Array:
    """An empty array. Holding it gives a kernel call the device and float type of a stored one."""
    return allocate(0, scalar, device)._frozen()


def _refuse_write() -> None:
    raise ValueError(_NO_STORAGE)


def _held_arrays(value: Any) -> Iterator[Array]:
    if isinstance(value, Array):
        yield value
    elif isinstance(value, tuple) or is_device_class(type(value)):
        for member in value if isinstance(value, tuple) else vars(value).values():
            yield from _held_arrays(member)


def _moved(value: Any, device: str | Device) -> Any:
    if isinstance(value, Array):
        return value.to_device(device)
    if isinstance(value, tuple):
        return tuple(_moved(item, device) for item in value)
    if is_device_class(type(value)):
        value = copy.copy(value)
        vars(value).update({name: _moved(member, device) for name, member in vars(value).items()})
    return value


@kernel
def _store_elements(values: ComputedArray, start: int, out: Array) -> None:
    for i in range(len(out)):
        out[i] = values.element(start + i)
