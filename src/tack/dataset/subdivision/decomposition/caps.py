"""Splitting shells at their planes, and closing both halves with the same triangles."""

from __future__ import annotations

from typing import Any

from tack import Array, concat, empty, full, func, kernel
from tack.algorithms.selection import take
from tack.dataset.subdivision.decomposition.planes import Planes
from tack.dataset.subdivision.decomposition.shells import Shells
from tack.dataset.topology.masks import flagged
from tack.dataset.topology.ragged import PermutedRows
from tack.dataset.triangulation.advancing_front import Fronts
from tack.dataset.views.polygons import flattened
from tack.lang.types import f32, i64


def split_shells(shells: Shells, planes: Planes) -> None:
    """What is above each plane becomes a new shell."""
    device, starts = shells.device, PermutedRows(shells, planes.shells).offsets
    fronts = Fronts(2 * starts[-1], shells.positions.dtype.scalar, device)
    mirrored = empty(len(fronts.triangles), fronts.triangles.dtype, device=device)
    owners = empty((2, len(mirrored)), i64, device=device)
    unset = full(len(planes.shells), -1, f32, device=device)
    shells.budgets, shells.passed = concat([shells.budgets, unset]), concat([shells.passed, unset])
    _split(shells, planes, starts, fronts, mirrored, owners)
    made = flagged(fronts.is_made)
    shells.cells = concat([shells.cells, take(shells.cells, planes.shells)])
    shells.add(
        concat([take(fronts.triangles, made), take(mirrored, made)]),
        concat([take(owners[0], made), take(owners[1], made)]),
    )


@func
def _is_above(shells: Shells, planes: Planes, i: int, t: int, reach: float) -> bool:
    """A triangle in the plane goes with the solid that is behind it."""
    sides = sum(planes.side(point) for point in shells.triangles[t])
    a, b, c = (shells.positions[point] for point in shells.triangles[t])
    facing = ((b - a) / reach).cross((c - a) / reach).dot(planes.normals[i])
    return sides > 0 if sides else facing < 0


@func
def _vertex(shells: Shells, planes: Planes, i: int, point: int, reach: float) -> tuple[Any, Any]:
    arm = (shells.positions[point] - planes.origins[i]) / reach
    return point, flattened(arm, -planes.normals[i])


@kernel(lanes=1)
def _split(
    shells: Shells, planes: Planes, starts: Array, fronts: Fronts, mirrored: Array, owners: Array
) -> None:
    """A shell whose cap cannot be filled stays whole, and will try another plane."""
    for n in range(len(planes.shells)):
        i, new = planes.shells[n], len(shells) + n
        start = stop = 2 * i64(starts[n])
        size, above, reach = shells.members.count(i), i64(0), shells.frame(i)[1]
        for k in range(size):
            t = shells.members.item(i, k)
            if _is_above(shells, planes, i, t, reach):
                shells.owners[t], above = new, above + 1
                for j in range(3):
                    ends = shells.triangles[t][j], shells.triangles[t][(j + 1) % 3]
                    if planes.side(ends[0]) == 0 and planes.side(ends[1]) == 0:
                        head, tail = (_vertex(shells, planes, i, end, reach) for end in ends)
                        stop = fronts.toggle(tail, head, start, stop)
        count = fronts.fill(start, stop, 2 * i64(starts[n + 1]), 4 * planes.snaps[i] / reach)
        for t in range(start, start + count):
            a, b, c = fronts.triangles[t]
            mirrored[t], owners[0, t], owners[1, t] = [a, c, b], new, i
        if count < 0:
            for k in range(size):
                shells.owners[shells.members.item(i, k)] = i
            shells.budgets[i], shells.passed[i] = shells.budgets[i] / 16, planes.distances[i] + 1e-3
        else:
            each, shells.passed[i] = (shells.budgets[i] - 1) / (size + 2 * count), -1
            shells.budgets[new] = each * (above + count)
            shells.budgets[i] = each * (size - above + count)
