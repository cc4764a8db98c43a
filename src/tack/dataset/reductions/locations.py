"""Where a few of a field's values sit, without finding the positions of all the others."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tack import Array, array, empty, kernel
from tack.algorithms.ids import id_type
from tack.algorithms.selection import take
from tack.dataset.fields.spaces import Constant, Space, Values
from tack.dataset.model.dataset import DataSet
from tack.dataset.topology.averaging import mean_over
from tack.dataset.topology.ragged import PermutedRows
from tack.dataset.views.cells import CellView
from tack.dataset.views.launch import launch


class Location(NamedTuple):
    """A value's position, and its global id, which decides between equal values of two pieces."""

    global_id: float
    position: tuple[float, ...]


NOWHERE = Location(math.inf, (math.nan,) * 3)


def locations(data: DataSet, space: Space, indices: Sequence[int]) -> list[Location]:
    """The locations of these values of a space. An index past its end is `NOWHERE`."""
    if not (wanted := sorted({index for index in indices if index < space.size})):
        return [NOWHERE] * len(indices)
    ids = array(wanted, id_type(space.size), device=data.device)
    # Ids that a filter has deferred are hashes, which say nothing of the order.
    held = (
        data.global_ids.as_held(space.entities) if space.entities in ("points", "cells") else None
    )
    numbers = [math.inf] * len(wanted) if held is None or callable(held) else take(held, ids)
    rows = zip(np.asarray(numbers).tolist(), _positions(space, ids).tolist(), strict=True)
    found = {index: Location(n, tuple(p)) for index, (n, p) in zip(wanted, rows, strict=True)}
    return [found.get(index, NOWHERE) for index in indices]


def _positions(space: Space, ids: Array) -> Any:
    mesh = space.mesh
    if isinstance(space, Constant):
        centroids = empty(len(ids), mesh.nodes.dtype, device=ids.device)
        launch(_find_centroids, mesh, "cells", ids, centroids, ids=ids)
        return centroids.numpy()
    if isinstance(space, Values) and mesh.order == 1:
        return mean_over(PermutedRows(space.entity_points, ids), mesh.points).numpy()
    return take(space.device_positions(), ids).numpy()


@kernel(lanes=1)
def _find_centroids(cells: CellView, ids: Array, centroids: Array) -> None:
    for c in cells:
        centroid = cells.centroid(c)
        for k in range(len(ids)):
            if ids[k] == c:
                centroids[k] = centroid
