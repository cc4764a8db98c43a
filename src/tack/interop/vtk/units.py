"""A field's units, as the text `units:FIELD` in VTK's field data, which any reader shows."""

from __future__ import annotations

from typing import Any

from tack.dataset import DataSet
from tack.interop.vtk.arrays import named_arrays, text_of

PREFIX = "units:"


def units_metadata(data: DataSet) -> dict[str, str]:
    return {PREFIX + name: field.units for name, field in data.fields.items() if field.units}


def adopt_units(data: DataSet, source: Any) -> None:
    """Move units from the metadata to the fields. Other programs set an array's `UNITS_LABEL`."""
    units = {
        name: text_of(array.GetInformation().Get(array.UNITS_LABEL()) or "")
        for arrays in (source.GetCellData(), source.GetPointData())
        for name, array in named_arrays(arrays)
        if array.IsNumeric() and array.HasInformation()
    }
    for key, value in [*data.metadata.items()]:
        if key.startswith(PREFIX) and isinstance(value, str):
            units[key.removeprefix(PREFIX)] = data.metadata.pop(key)
    for name in [name for name in data.fields if units.get(name)]:
        data.fields[name] = data.fields[name].with_units(units[name])
