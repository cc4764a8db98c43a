"""Reading the variables outside a kernel, which are passed after its own arguments."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from tack.compiler.dependencies import Lookup, PerDevice, Variable
from tack.compiler.signature import ArraySpec, Spec, walk_specs
from tack.runtime import devices
from tack.runtime.arguments import describe
from tack.runtime.layouts import Layout, describe_dtype

MAX_TABLE_BYTES = 2**20
"""A NumPy array up to this size is copied to the device of a kernel that reads it."""

_LONGEST_VECTOR = 16
"""A longer list or tuple of numbers is passed as an array."""


def readers(variables: Sequence[Variable], args: tuple[Any, ...]) -> list[Lookup]:
    """What gives each variable's value as it is passed, for calls like this one."""
    values = [variable.read() for variable in variables]
    specs = walk_specs([describe(value, []) for value in (*args, *values)])
    places = [spec.device for spec in specs if isinstance(spec, ArraySpec)]
    device = next((place for place in places if place != "cpu"), "cpu" if places else None)
    converted = (list, tuple, PerDevice, *[np.ndarray] * (device != "cpu"))
    return [
        functools.partial(_read, each.read, device)
        if isinstance(value, converted) or (type(value) is int and value >= 2**63)
        else each.read
        for each, value in zip(variables, values, strict=True)
    ]


def _read(read: Lookup, device: str | None) -> object:
    return as_passed(read(), device)


def as_passed(value: object, device: str | None = "cpu") -> object:
    """`device` is that of the call's arrays, or None if it has none."""
    if isinstance(value, PerDevice):
        return value.on(device)
    if type(value) is int and 2**63 <= value < 2**64:
        return np.uint64(value)
    if type(value) in (list, tuple) and isinstance(value, list | tuple):
        if len(value) <= _LONGEST_VECTOR or not all(type(x) in (int, float) for x in value):
            return tuple(as_passed(item, device) for item in value)
        value = np.array(value)
        value.flags.writeable = False
    if not device or device == "cpu" or type(value) is not np.ndarray or value.dtype.hasobject:
        return value
    if value.nbytes > MAX_TABLE_BYTES:
        return value
    if not devices.backend_of(device).supports_f64 and value.dtype in (np.float64, np.complex128):
        value = value.astype(np.float32 if value.dtype.kind == "f" else np.complex64)
    return _Table.of(value.tobytes(), value.dtype, value.shape, device)


class _Table:
    """A read-only copy of a NumPy array on a device."""

    def __init__(self, values: npt.NDArray[Any], device: str) -> None:
        self._memory = devices.backend_of(device).allocate(values.nbytes)
        self._memory.write(values.reshape(-1).view(np.uint8))
        layout = Layout(self._memory.address, values.shape, values.strides, False, device)
        self._flat: list[Any] = []
        self._spec = describe_dtype(values.dtype, layout, self._flat)

    @staticmethod
    @functools.lru_cache(maxsize=32)
    def of(content: bytes, dtype: np.dtype[Any], shape: tuple[int, ...], device: str) -> _Table:
        return _Table(np.frombuffer(content, dtype).reshape(shape), device)

    def __tack_argument__(self, flat: list[Any]) -> Spec:
        flat += self._flat
        return self._spec
