"""VTK's arrays as Tack's and NumPy's, and back."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from tack import Array, Device, vec
from tack.extras import require
from tack.interop.host.placement import Placement, in_native_layout, on_host
from tack.interop.host.ragged import HostArray
from tack.lang.types import DTypeLike


def vtk_to_array(
    array: Any, *, dtype: DTypeLike | None = None, device: str | Device | None = None
) -> Array:
    """Convert a `vtkDataArray` to a Tack array.

    On the CPU the memory is shared and kept alive, so the VTK array must not be resized meanwhile.

    Args:
        array: VTK's array.
        dtype: `tack.f32` or `tack.f64`, if floats are to have that type.
        device: Where the array is to live. By default, on the default device.

    Returns:
        An array of numbers, or of vectors if VTK's has several components.
    """
    if not (hasattr(array, "IsA") and array.IsA("vtkDataArray")):
        raise TypeError(f"array must be a vtkDataArray, not {type(array).__name__}")
    name = text_of(array.GetName() or "the array")
    values = Placement(dtype, device).adopt(name, numbers_of(array))
    return values.view(vec(values.shape[1], values.dtype)) if values.ndim == 2 else values


def array_to_vtk(array: Any, *, name: str | None = None) -> Any:
    """Convert an array, or a field's values, to a `vtkDataArray`.

    The memory of a stored array on the CPU is shared and kept alive.

    Args:
        array: A Tack or NumPy array, or a field.
        name: What VTK is to call it.

    Returns:
        An array with a tuple for each element. A matrix's components are in rows, and an `(n, k)`
            array of numbers gives `n` tuples.

    Examples:
        >>> from tack.interop.vtk import array_to_vtk
        >>> array_to_vtk(tack.ones(4, tack.vec3()), name="velocity").GetTuple(3)
        (1.0, 1.0, 1.0)
    """
    values = on_host(array)
    if isinstance(array, Array) and array.dtype.shape:
        values = values.reshape(array.size, *array.dtype.shape)
    return vtk_of(values, name)


def vtk_of(values: HostArray, name: str | None = None) -> Any:
    """VTK's array over these values, which it keeps alive. Axes after the first are components."""
    values = np.atleast_1d(values)
    if values.dtype.kind not in "biuf":
        raise TypeError(f"VTK's arrays hold integers or floats, not {values.dtype}")
    rows = values.reshape(len(values), math.prod(values.shape[1:]))
    rows = rows.view(np.uint8) if rows.dtype == bool else rows
    array = _support().numpy_to_vtk(in_native_layout(rows))
    array.SetName(name)
    return array


def numbers_of(array: Any) -> HostArray:
    """An array's values as `(n,)` or `(n, components)`. Bits become truth values."""
    is_bits = array.IsA("vtkBitArray")
    if is_bits or not array.HasStandardMemoryLayout():
        type = vtk_module("CommonCore").VTK_UNSIGNED_CHAR if is_bits else array.GetDataType()
        given, array = array, array.CreateDataArray(type)
        array.DeepCopy(given)
    return np.asarray(_support().vtk_to_numpy(array), bool if is_bits else None)


def named_arrays(collection: Any) -> Iterator[tuple[str, Any]]:
    for index in range(collection.GetNumberOfArrays()):
        array = collection.GetAbstractArray(index)
        yield text_of(array.GetName() or f"unnamed_{index}"), array


def text_of(text: str | bytes) -> str:
    """A name or a text from VTK, which gives bytes where that is not UTF-8."""
    return text if isinstance(text, str) else text.decode(errors="backslashreplace")


def vtk_module(name: str) -> Any:
    """One module of VTK, such as "CommonCore". Importing all takes several times as long."""
    return require(f"vtkmodules.vtk{name}", "vis")


def new_vtk(name: str) -> Any:
    """A new object of a class that is named with its module, such as "IOPLY.vtkPLYReader"."""
    module, _, kind = name.partition(".")
    return getattr(vtk_module(module), kind)()


def _support() -> Any:
    return require("vtkmodules.util.numpy_support", "vis")
