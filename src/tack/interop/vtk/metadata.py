"""VTK's field data as a dataset's metadata, and back."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from tack.interop.vtk.arrays import named_arrays, new_vtk, numbers_of, text_of, vtk_of
from tack.notices import warn


def metadata_of(source: Any) -> dict[str, Any]:
    return {name: _value(array) for name, array in named_arrays(source.GetFieldData())}


def add_metadata(target: Any, metadata: Mapping[str, Any]) -> None:
    for name, value in metadata.items():
        if (array := _array(value)) is None:
            warn(f"the metadata {name!r} is neither text nor a table of numbers, and is left out")
        else:
            array.SetName(str(name))
            target.GetFieldData().AddArray(array)


def _array(value: Any) -> Any:
    try:
        values = np.array(value)
    except ValueError:
        return None
    if values.dtype.kind in "biuf":
        return vtk_of(values) if all(values.shape[1:]) else None
    if values.dtype.kind != "U":
        return None
    texts = new_vtk("CommonCore.vtkStringArray")
    for text in values.ravel().tolist():
        texts.InsertNextValue(text)
    return texts


def _value(array: Any) -> Any:
    """A lone number or text as Python's, more numbers as a NumPy array, and more text as a list."""
    if array.IsNumeric():
        numbers = numbers_of(array)
        return numbers.item() if numbers.size == 1 else numbers.copy()
    texts = [text_of(array.GetVariantValue(i).ToString()) for i in range(array.GetNumberOfValues())]
    return texts[0] if len(texts) == 1 else texts
