"""The device and the precision that data from outside is given."""

from __future__ import annotations

from typing import Any

import numpy as np
import numpy.typing as npt

from tack import Array, Device, UnsupportedError, array, from_dlpack
from tack.dataset import Field
from tack.lang.types import DTypeLike, f32, f64, scalar_type
from tack.notices import warn
from tack.runtime.devices import backend_of


class Placement:
    """A caller's `dtype` and `device`, checked before any long work.

    Attributes:
        dtype: The type of all floats, or None if each array keeps its own.
    """

    def __init__(self, dtype: DTypeLike | None, device: str | Device | None) -> None:
        backend = backend_of(device)
        self.device, self._has_f64 = backend.device, backend.supports_f64
        self.dtype = None if dtype is None else scalar_type(dtype)
        if self.dtype not in (None, f32, f64):
            raise ValueError(f"dtype must be f32 or f64, not {self.dtype}")
        if self.dtype is f64 and not self._has_f64:
            raise UnsupportedError(f"the device {self.device} has no f64")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Placement) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash((self.device, self.dtype))

    def adopt(self, name: str, values: npt.NDArray[Any]) -> Array:
        """Host values on the device. They are shared if they need be neither moved nor changed."""
        values = in_native_layout(values)
        given = scalar_type(values.dtype)
        wanted = (self.dtype or given) if given.is_float else given
        if wanted is f64 and not self._has_f64:
            warn(f"the device {self.device} has no f64, so {name!r} is narrowed to f32")
            wanted = f32
        if wanted is given:
            return from_dlpack(values).to_device(self.device)
        return array(values, wanted, device=self.device)


def on_host(values: Any) -> npt.NDArray[Any]:
    """An array's or a field's values, with no copy if they are on the CPU and may be written."""
    values = values.values if isinstance(values, Field) else values
    if isinstance(values, Array) and values.device == Device("cpu") and values.writable:
        return np.from_dlpack(values)
    return np.asarray(values)


def in_native_layout(values: npt.NDArray[Any]) -> npt.NDArray[Any]:
    """The values contiguous, in the processor's byte order, and of a type that Tack has."""
    kind, size = values.dtype.kind, values.dtype.itemsize
    type = f"f{min(max(size, 4), 8)}" if kind == "f" else f"{kind}{size}"
    return np.require(values, type, ["C_CONTIGUOUS", "ALIGNED", "ENSUREARRAY"])
