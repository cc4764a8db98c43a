"""Sampling without interpolation: a position takes the value at the nearest node of its cell."""

from __future__ import annotations

import math
from typing import Any

from tack import Array, empty, kernel
from tack.algorithms.ids import id_type
from tack.dataset.fields.field import Field
from tack.dataset.locate.cells import CellSearch, Located, Sampler
from tack.dataset.topology.ragged import RaggedArray
from tack.dataset.views.vectors import length
from tack.math import floor


def sample_nearest(locator: CellSearch, field: Field, found: Located) -> Array:
    """A nodal field's own values, in its own type. Outside they are NaN, or for integers 0."""
    space: Any = field.space
    data, count = locator.source.data, len(found.cells)
    nodes = empty(count, id_type(space.size), device=data.device)
    given = space.cell_dofs(), space.device_positions(), space.order == 1
    _find_nodes(locator, locator.sampler(data.geometry), *given, found, nodes)
    out = empty(count, field.values.dtype, device=data.device)
    _take(field.values, nodes, out)
    return out


@kernel(lanes=1)
def _find_nodes(
    locator: CellSearch,
    geometry: Sampler,
    dofs: RaggedArray,
    positions: Array,
    is_linear: bool,
    found: Located,
    nodes: Array,
) -> None:
    for i in range(len(nodes)):
        c, pc, node = found.cells[i], found.coordinates[i], nodes.dtype(-1)
        if c >= 0:
            # Nearness goes along a box's own axes, so that a sheared scan keeps its voxels' shapes.
            for cells in locator.views:
                if cells.is_fixed and 2**cells.dimension == cells.CORNERS:  # noqa: SIM102
                    if is_linear and locator.has_shape(c, cells):
                        pc = floor(pc + 0.5)
            position, least = (
                geometry.value(c, (found.numbers[i], pc)),
                positions.dtype.scalar(math.inf),
            )
            for n in range(dofs.count(c)):
                distance = length(positions[dofs.item(c, n)] - position)
                if distance < least:
                    node, least = dofs.item(c, n), distance
        nodes[i if found.order is None else found.order[i]] = node


@kernel(lanes=1)
def _take(values: Array, nodes: Array, out: Array) -> None:
    for i in range(len(out)):
        if nodes[i] >= 0:
            out[i] = values[nodes[i]]
        else:
            out[i] = out.dtype(math.nan if out.dtype.scalar.is_float else 0)
