"""VTK's datasets as Tack's."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
import numpy.typing as npt

from tack.dataset import H1, Constant, DataSet, Field, uniform_grid
from tack.dataset.fields.spaces import Space
from tack.extras import require
from tack.interop.placement import Placement
from tack.notices import warn

__all__: list[str] = []


def convert(source: Any, placement: Placement, fields: Collection[str] | None = None) -> DataSet:
    """A `vtkImageData` as a dataset, with all its fields or those named. CPU memory is shared."""
    data = _image(source, placement)
    arrays = _attributes(source, data)
    for name in fields or ():
        if name not in arrays:
            known = ", ".join(map(repr, arrays)) or "none"
            raise KeyError(f"there is no field {name!r}: the fields are {known}")
    for name in arrays if fields is None else fields:
        space, array = arrays[name]
        if not array.IsNumeric():
            warn(f"the array {name!r} holds text, so it is left out")
        elif (count := array.GetNumberOfTuples()) != space.size:
            raise ValueError(
                f"the array {name!r} has {count:,} values for {space.size:,} {space.entities}"
            )
        else:
            data.fields[name] = Field(space, placement.adopt(name, _numbers(array)))
    data.metadata.update((name, _value(array)) for name, array in _arrays(source.GetFieldData()))
    return data


def text_of(text: str | bytes) -> str:
    """VTK gives bytes where its text is not UTF-8."""
    return text if isinstance(text, str) else text.decode(errors="backslashreplace")


def _image(image: Any, placement: Placement) -> DataSet:
    direction = np.reshape(image.GetDirectionMatrix().GetData(), (3, 3))
    # VTK's origin is where the index 0 would be, and an extent may start elsewhere.
    first = image.GetOrigin() + direction @ np.multiply(image.GetSpacing(), image.GetExtent()[::2])
    return uniform_grid(
        [max(count, 0) for count in image.GetDimensions()],
        first.tolist(),
        image.GetSpacing(),
        direction,
        dtype=placement.dtype,
        device=placement.device,
    )


def _attributes(source: Any, data: DataSet) -> dict[str, tuple[Space, Any]]:
    """The point and cell arrays under their fields' names, of which no two are alike."""
    found: dict[str, tuple[Space, Any]] = {
        name: (H1(data), array) for name, array in _arrays(source.GetPointData())
    }
    on_cells = dict(_arrays(source.GetCellData()))
    for given, array in on_cells.items():
        name = given
        while name in found or (name != given and name in on_cells):
            name += "_cells"
        found[name] = Constant(data), array
    return found


def _arrays(collection: Any) -> Iterator[tuple[str, Any]]:
    for index in range(collection.GetNumberOfArrays()):
        array = collection.GetAbstractArray(index)
        yield text_of(array.GetName() or f"unnamed_{index}"), array


def _numbers(array: Any) -> npt.NDArray[Any]:
    """An array's values as `(n,)` or `(n, components)`. Bits become bytes."""
    if array.IsA("vtkBitArray"):
        bits, array = array, require("vtkmodules.vtkCommonCore", "vis").vtkUnsignedCharArray()
        array.DeepCopy(bits)
    return np.asarray(require("vtkmodules.util.numpy_support", "vis").vtk_to_numpy(array))


def _value(array: Any) -> Any:
    """A lone number or text as Python's, more numbers as a NumPy array, and more text as a list."""
    if array.IsNumeric():
        numbers = _numbers(array)
        return numbers.item() if numbers.size == 1 else numbers.copy()
    texts = [text_of(array.GetVariantValue(i).ToString()) for i in range(array.GetNumberOfValues())]
    return texts[0] if len(texts) == 1 else texts
