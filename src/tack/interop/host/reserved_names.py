"""Keeping fields apart from the arrays that stand for ghosts, ids, sets and the like."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from tack.interop.host import boundary_arrays, set_arrays, truth_arrays
from tack.interop.host.attributes import GHOSTS, GLOBAL_IDS, IS_MIRRORED, IS_PYRAMID
from tack.interop.host.ragged import HostArray
from tack.notices import warn


def unreserved(
    fields: Mapping[str, HostArray], on: str, sets: Collection[str]
) -> dict[str, HostArray]:
    """The fields' arrays, with `_` before any name that would be taken for something else."""
    reserved = {GHOSTS, IS_MIRRORED, IS_PYRAMID, GLOBAL_IDS[on]}
    reserved |= {prefix + name for prefix in set_arrays.PREFIXES for name in sets}
    reserved |= {each.PREFIX + name for each in (boundary_arrays, truth_arrays) for name in fields}
    arrays = {}
    for given, values in fields.items():
        name, stored = given, values.view("u1") if values.dtype == bool else values
        if given in reserved or set_arrays.is_mask(given, stored, on):
            while name in fields:
                name = f"_{name}"
            warn(f"the name {given!r} is reserved, so that field's array is named {name!r}")
        arrays[name] = values
    return arrays
