"""Giving an exported grid the coordinates that came, where the mesh needed others."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from tack.interop.host.attributes import GHOSTS
from tack.interop.xarray.variables import CELL_SUFFIX


def restored(result: Any, name: str, axis: str, metadata: Mapping[str, Any]) -> Any:
    """With the source's values along an axis, in its order, and without what fills its gaps.

    An axis that has moved or has been resampled stays as it is.
    """
    if f"{axis}_given" not in metadata or name not in result.indexes:
        return result
    given, placed = (np.ravel(metadata[f"{axis}_{key}"]) for key in ("given", "placed"))
    values, rising = result[name].values, np.argsort(placed)
    nearest = np.rint(np.interp(values, placed[rising], np.arange(len(placed)))).astype(int)
    sources = rising[nearest]
    is_known = np.isclose(values, placed[sources], rtol=2.0**-22, atol=1e-9 * np.ptp(placed))
    has_cells_between = name + CELL_SUFFIX in result.dims
    if not is_known.all():
        flags = result.get(GHOSTS)
        if has_cells_between or flags is None or not flags.isel({name: ~is_known}).all():
            return result
    kept = np.flatnonzero(is_known)
    kept = kept if has_cells_between else kept[np.argsort(sources[kept])]
    if not np.array_equal(kept, np.arange(len(values))):
        result = result.isel({name: kept})
    old, new = result[name], given[sources[kept]]
    if bounds := old.attrs.get("bounds"):
        turns = 360 * np.round((new - old.values) / 360)
        ends = result[bounds].variable
        result = result.assign_coords({bounds: ends.copy(data=ends.values + turns[:, None])})
    result = result.assign_coords({name: (name, new, old.attrs)})
    return result.drop_vars(GHOSTS) if GHOSTS in result and not result[GHOSTS].any() else result
