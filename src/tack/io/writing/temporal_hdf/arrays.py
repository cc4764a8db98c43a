"""A step's arrays on points and cells, and its field data. One that has not changed is not stored.

The format has each array of the points or cells in every step, with one type.
"""

from __future__ import annotations

import hashlib
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tack.interop.host.ragged import HostArray
from tack.interop.vtk.arrays import named_arrays, numbers_of, text_of
from tack.io.hdf5.encoding import TEXT
from tack.io.writing.common_arrays import Column, column_of, filled
from tack.io.writing.temporal_hdf.geometry import joined
from tack.io.writing.temporal_hdf.groups import Group
from tack.notices import warn

_ROLES = "GlobalIds", "Normals", "TCoords"


def add_arrays(group: Group, on: str, meshes: Sequence[Any]) -> None:
    """The arrays of a grid, or of parts that all have the same ones. `on` is "Point" or "Cell"."""
    shape, section = _shape_of(meshes, on), f"{on}Data"
    count, most = math.prod(shape), group.notes("most")
    meshes = [mesh for mesh in meshes if getattr(mesh, f"GetNumberOf{on}s")()] or meshes[:1]
    collections = [getattr(mesh, f"Get{section}")() for mesh in meshes]
    parts = [{name: numbers_of(x) for name, x in named_arrays(each)} for each in collections]
    given = {name: joined([part[name] for part in parts]) for name in parts[0]}

    if count and not most.get(on):  # Steps that were empty have no say in which arrays there are.
        for name in group.names_in(section):
            group.remove(f"{section}/{name}")
            group.remove(f"Steps/{section}Offsets/{name}")
    stored = group.names_in(section)
    for name in dict.fromkeys([*stored, *(given if count or not most.get(on) else ())]):
        path, values = f"{section}/{name}", given.get(name)
        if name not in stored:
            _start(group, on, name, given[name], shape)
            if roles := [role for role in _ROLES if _has_role(collections[0], role, name)]:
                group.describe(path, Attribute=roles[0])
        elif count:
            values = _checked(group, on, name, values, shape)
        rows = np.empty(0) if values is None else _in_rows(values, shape)
        start = group.put_one(path, rows) if count or name not in stored else 0
        group.record(f"{section}Offsets/{name}", start)
    most[on] = max(most.get(on, 0), shape[0])


def _shape_of(meshes: Sequence[Any], on: str) -> list[int]:
    """That of a step's rows of a scalar. A grid has one row, which lacks the grid's flat axes."""
    if meshes[0].IsA("vtkUnstructuredGrid"):
        return [sum(getattr(mesh, f"GetNumberOf{on}s")() for mesh in meshes)]
    return [1, *(last + (on == "Point") for last in meshes[0].GetExtent()[::-2] if last)]


def _in_rows(values: HostArray, shape: list[int]) -> HostArray:
    width = math.prod(values.shape[1:])
    return values.reshape([*shape, width] if width > 1 else shape)


def _start(group: Group, on: str, name: str, values: HostArray, shape: list[int]) -> None:
    """Give the earlier steps blanks for a new array, if those can stand for nothing."""
    if not (most := group.notes("most").get(on)):
        return
    if not (column := column_of(name, values)).can_pad:
        raise _mismatch(group, f"has the {on.lower()} array {name!r}, and the steps before do not")
    shape = [most, *shape[1:]]
    group.put_one(f"{on}Data/{name}", _in_rows(filled(None, math.prod(shape), column), shape))


def _checked(
    group: Group, on: str, name: str, values: HostArray | None, shape: list[int]
) -> HostArray:
    """A step's values for an array that the file has."""
    array = group.get(f"{on}Data/{name}")
    assert array is not None
    width = math.prod(array.shape[len(shape) :])
    old = Column(array.dtype, width, column_of(name, np.empty(0, array.dtype)).can_pad)
    if values is None:
        if not old.can_pad:
            raise _mismatch(group, f"lacks the {on.lower()} array {name!r} of the steps before")
        return filled(None, math.prod(shape), old)
    new = column_of(name, values)
    kinds = {each.kind == "f" for each in (old.type, new.type, np.result_type(old.type, new.type))}
    if len(kinds) > 1 or (new.width != old.width and not new.can_pad):
        forms = [f"{each.width} × {each.type}" for each in (new, old)]
        raise _mismatch(group, f"has {name!r} as {forms[0]}, and the steps before as {forms[1]}")
    return values


def _mismatch(group: Group, fault: str) -> ValueError:
    return ValueError(
        f"step {group.step} {fault}: the format has the same fields in all steps, "
        "so give them those, or write .pvd instead"
    )


def _has_role(collection: Any, role: str, name: str) -> bool:
    array = getattr(collection, f"Get{role}")()
    return array is not None and text_of(array.GetName()) == name


def add_field_data(group: Group, given: dict[str, Any]) -> None:
    """VTK's arrays of any length. A step that lacks one has it with no components."""
    for name in dict.fromkeys([*group.names_in("FieldData"), *given]):
        path, array, start, size = f"FieldData/{name}", given.get(name), 0, [0, 0]
        stored = group.get(path)
        if array is None:
            pass
        elif stored is not None and array.IsNumeric() == (stored.dtype == TEXT):
            warn(f"the metadata {name!r} changes between text and numbers, so some steps lack it")
        else:
            size = [array.GetNumberOfComponents(), array.GetNumberOfTuples()]
            rows = numbers_of(array) if array.IsNumeric() else None
            start = _put_texts(group, path, array) if rows is None else group.put_one(path, rows)
        group.record(f"FieldDataOffsets/{name}", start)
        group.record(f"FieldDataSizes/{name}", size)


def _put_texts(group: Group, path: str, array: Any) -> int:
    texts = [text_of(array.GetValue(k)).encode() for k in range(array.GetNumberOfValues())]
    digest, latest = hashlib.sha256(repr(texts).encode()).hexdigest(), group.notes("texts")
    if latest.get(path) != digest:
        latest[path] = digest
        group.put_one(path, group.store.references_to(texts))
    return len(group.get(path) or ()) - len(texts)
