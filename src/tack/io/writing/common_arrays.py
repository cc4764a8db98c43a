"""Giving all pieces the same arrays in the same types, for formats that declare each once."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tack.dataset.ranks import allgather
from tack.interop.host.attributes import GHOSTS, GLOBAL_IDS, IS_PYRAMID
from tack.interop.host.boundary_arrays import PREFIX
from tack.interop.host.ragged import HostArray
from tack.interop.host.set_arrays import is_mask
from tack.interop.vtk.arrays import named_arrays, numbers_of, vtk_of
from tack.interop.vtk.roles import mark_roles
from tack.notices import warn


class Column(NamedTuple):
    """The type and width of one piece's array, and whether blanks can pad it, as they can a set."""

    type: Any
    width: int
    can_pad: bool


def unify_arrays(meshes: Sequence[Any], comm: Any = None) -> None:
    """Give all ranks' meshes, which are of one VTK class, the same arrays in the same types."""
    for on in ("Point", "Cell"):
        collections = [getattr(mesh, f"Get{on}Data")() for mesh in meshes]
        counts = [getattr(mesh, f"GetNumberOf{on}s")() for mesh in meshes]
        _match_arrays(collections, counts, comm)
    for axis in "XYZ":
        _widen([m for m in meshes if m.IsA("vtkRectilinearGrid")], f"{axis}Coordinates", comm)
    _widen([mesh.GetPoints() for mesh in meshes if mesh.IsA("vtkPointSet")], "Data", comm)
    for mesh in meshes:
        mark_roles(mesh)


def _widen(owners: Sequence[Any], attribute: str, comm: Any) -> None:
    arrays = [numbers_of(getattr(owner, f"Get{attribute}")()) for owner in owners]
    types = allgather(comm, [*{values.dtype for values in arrays}])
    for owner, values in zip(owners, arrays, strict=True):
        getattr(owner, f"Set{attribute}")(vtk_of(np.asarray(values, np.result_type(*types))))


def _match_arrays(collections: Sequence[Any], counts: Sequence[int], comm: Any) -> None:
    held = [{name: numbers_of(array) for name, array in named_arrays(each)} for each in collections]
    own = [
        (n > 0, {name: column_of(name, x) for name, x in arrays.items()})
        for n, arrays in zip(counts, held, strict=True)
    ]
    every = allgather(comm, own)
    every = [each for each in every if each[0]] or every
    for collection in collections:
        collection.Initialize()
    for name in dict.fromkeys(name for _, columns in every for name in columns):
        if common := _common([columns.get(name) for _, columns in every]):
            for collection, arrays, count in zip(collections, held, counts, strict=True):
                collection.AddArray(vtk_of(filled(arrays.get(name), count, common), name))
        elif name not in GLOBAL_IDS.values():
            warn(f"{name!r} is not alike on all pieces, so it is left out: .vtm would keep it")


def column_of(name: str, values: HostArray) -> Column:
    can_pad = (
        name in (GHOSTS, IS_PYRAMID) or name.startswith(PREFIX) or is_mask(name, values, "cells")
    )
    return Column(values.dtype, math.prod(values.shape[1:]), can_pad)


def _common(given: Sequence[Column | None]) -> Column | None:
    types, widths, can_pad = zip(*filter(None, given), strict=True)
    common = Column(np.result_type(*{*types}), max(widths), all(can_pad))
    is_lacking = None in given and common.type.kind != "f"
    return common if common.can_pad or not (len({*widths}) > 1 or is_lacking) else None


def filled(values: HostArray | None, count: int, common: Column) -> HostArray:
    """Where an array is missing, floats are NaN, and sets and ghost flags are empty."""
    blank = np.nan if common.type.kind == "f" else 0
    if values is None or not count:
        return np.full((count, common.width), blank, common.type)
    rows = np.asarray(values.reshape(count, -1), common.type)
    spare = common.width - rows.shape[1]
    return np.pad(rows, ((0, 0), (0, spare)), constant_values=blank) if spare else rows
