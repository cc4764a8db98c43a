"""VTK's field data as a dataset's metadata, and back."""

from __future__ import annotations

from typing import Any

from tack.interop.vtk.arrays import named_arrays, numbers_of, text_of


def metadata_of(source: Any) -> dict[str, Any]:
    return {name: _value(array) for name, array in named_arrays(source.GetFieldData())}


def _value(array: Any) -> Any:
    """A lone number or text as Python's, more numbers as a NumPy array, and more text as a list."""
    if array.IsNumeric():
        numbers = numbers_of(array)
        return numbers.item() if numbers.size == 1 else numbers.copy()
    texts = [text_of(array.GetVariantValue(i).ToString()) for i in range(array.GetNumberOfValues())]
    return texts[0] if len(texts) == 1 else texts
