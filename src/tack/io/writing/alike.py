"""Giving all pieces the same arrays in the same types, for formats that declare each once."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from tack.interop.attributes import GHOSTS
from tack.interop.masks import is_mask
from tack.interop.ragged import HostArray
from tack.interop.vtk.arrays import named_arrays, numbers_of, vtk_of
from tack.notices import warn


def make_alike(meshes: Sequence[Any]) -> None:
    """The meshes are of one of VTK's classes."""
    for on in ("Point", "Cell"):
        collections = [getattr(mesh, f"Get{on}Data")() for mesh in meshes]
        _match_arrays(collections, [getattr(mesh, f"GetNumberOf{on}s")() for mesh in meshes])
    if meshes[0].IsA("vtkRectilinearGrid"):
        for axis in "XYZ":
            _widen(meshes, f"{axis}Coordinates")
    elif meshes[0].IsA("vtkPointSet"):
        _widen([mesh.GetPoints() for mesh in meshes], "Data")


def _widen(owners: Sequence[Any], attribute: str) -> None:
    arrays = [numbers_of(getattr(owner, f"Get{attribute}")()) for owner in owners]
    type = np.result_type(*arrays)
    for owner, values in zip(owners, arrays, strict=True):
        getattr(owner, f"Set{attribute}")(vtk_of(np.asarray(values, type)))


def _match_arrays(collections: Sequence[Any], counts: Sequence[int]) -> None:
    held = [{name: numbers_of(array) for name, array in named_arrays(each)} for each in collections]
    for collection in collections:
        collection.Initialize()
    for name in dict.fromkeys(name for arrays in held for name in arrays):
        if (alike := _alike(name, [arrays.get(name) for arrays in held], counts)) is None:
            warn(f"{name!r} is not alike on all pieces, so it is left out: .vtm would keep it")
        else:
            for collection, values in zip(collections, alike, strict=True):
                collection.AddArray(vtk_of(values, name))


def _alike(
    name: str, given: Sequence[HostArray | None], counts: Sequence[int]
) -> list[HostArray] | None:
    """Where an array is missing, floats are NaN, and sets and ghost flags are empty."""
    held = [each for each in given if each is not None]
    type, widths = np.result_type(*held), {each.shape[1:] or (1,) for each in held}
    is_flags = name == GHOSTS or all(is_mask(name, each, "cells") for each in held)
    is_lacking = any(each is None and count for each, count in zip(given, counts, strict=True))
    if not is_flags and (len(widths) > 1 or (is_lacking and type.kind != "f")):
        return None
    (width,), alike = max(widths), []
    for each, count in zip(given, counts, strict=True):
        if each is None:
            alike.append(np.full((count, width), np.nan if type.kind == "f" else 0, type))
        else:
            rows = np.asarray(each if each.ndim == 2 else each[:, None], type)
            spare = width - rows.shape[1]
            alike.append(np.pad(rows, ((0, 0), (0, spare))) if spare else rows)
    return alike
