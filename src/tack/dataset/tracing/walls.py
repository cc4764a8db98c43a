"""Finding a wall that is thinner than a step, so that no sample fell within it.

The flow turns before a wall, so only a particle that does not follow the flow can jump one. The
slivers between the two sides of a sliding interface look the same, but the flow crosses those.
"""

from __future__ import annotations

from typing import Any

from tack import constant, func
from tack.dataset.locate.moving import blend
from tack.dataset.tracing.held_cell import HeldCell
from tack.lang.intrinsics import type_of

_MAX_SEARCHES = constant(24)
_THINNEST = constant(1 / 128)
"""In cells."""


@func
def locate_along(
    flow: Any, held: HeldCell, start: Any, end: Any, weight: Any, hint: int, moved: Any, checks: Any
) -> tuple[Any, Any, Any, Any, Any]:
    """What `Flow.locate` gives at `end`, and whether a wall is on the way from the held cell.

    If it `checks`, it bisects the way until each cell that it finds touches the one before.
    """
    low, cell_at_low = type_of(weight)(0), held.cell
    fraction = high = type_of(weight)(1)
    found, is_blocked = (held.cell, (held.cell, end), end, low), False
    for _ in range(_MAX_SEARCHES):
        position = end if fraction == 1 else blend(start, end, fraction)
        here = flow.locate(position, weight, hint, moved)
        cell, found = here[0], here if fraction == 1 else found
        if cell < 0 or cell_at_low < 0 or not checks:
            is_blocked = fraction < 1 and not flow.may_be_elsewhere(position, 0 * moved)
            break
        if _touch(flow.cell_points, cell_at_low, cell):
            low, high = fraction, high if cell == cell_at_low else 1
            cell_at_low = cell
        else:
            high = fraction
        if (high - low) * held.crossings(end - start) < _THINNEST:
            break
        fraction = (low + high) / 2
    return *found, is_blocked


@func
def _touch(cells: Any, one: int, other: int) -> bool:
    for j in range(cells.count(one)):
        if cells.find(other, cells.item(one, j)) >= 0:
            return True
    return False
