"""Finding where grids lie in the one grid that they are pieces of."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from tack import Array, kernel, vec3
from tack.arrays import UniformCoordinates
from tack.arrays.generated import grid_indices
from tack.dataset.model.dataset import DataSet
from tack.dataset.model.partitioned import PartitionedDataSet
from tack.dataset.pieces.addresses import by_piece
from tack.dataset.pieces.seams import Seams
from tack.dataset.topology.extents import Extent, ExtentIds, hull
from tack.lang.types import i64

_SLACK = 1 / 256
"""How far a grid may be off, in cells. A uniform grid is in f32 only if that resolves 1/1000."""


class Grid(NamedTuple):
    """What the other pieces know of a piece that is a grid.

    Attributes:
        style: What all pieces of one grid have alike.
        nodes: Its points, on the host, if they are computed.
        ids: Its points' global ids, if those are an extent's.
        origin: A uniform grid's first point, which `nodes` would compute at each use.
    """

    dims: tuple[int, ...]
    style: tuple[Any, ...]
    nodes: Any
    ids: Any
    name: str
    origin: tuple[float, ...] = ()


class Placement(NamedTuple):
    """Where each piece lies in the whole grid.

    Attributes:
        frames: Each piece's points among the whole's. An empty piece has none.
        whole: The dims that global ids count in.
    """

    grids: list[Grid]
    frames: list[Extent]
    whole: tuple[int, ...]


def placement_of(data: PartitionedDataSet, seams: Callable[[], Seams]) -> Placement | None:
    """Place grids by their global ids, by their origins if they are uniform, or by shared points.

    It gives None unless they are all pieces of one grid.
    """
    grids: list[Any] = data.gather(_described)
    if None in grids:
        return None
    held = {number: grid for number, grid in enumerate(grids) if min(grid.dims)}
    if len({grid.style for grid in held.values()}) != 1:
        return None
    wholes, starts = {grid.ids and grid.ids.whole for grid in held.values()}, None
    if len(wholes) == 1 and (whole := wholes.pop()):
        return Placement(grids, _frames(grids, {n: g.ids.first for n, g in held.items()}), whole)
    if len({grid.name for grid in held.values()}) == 1:
        is_uniform = all(isinstance(grid.nodes, UniformCoordinates) for grid in held.values())
        starts = _by_origins(held) if is_uniform else _by_points(held, seams())
    if starts is None:
        return None
    lowest = np.min([*starts.values()], axis=0)
    frames = _frames(grids, {number: start - lowest for number, start in starts.items()})
    return Placement(grids, frames, hull(frames).dims)


def _described(piece: DataSet) -> Grid | None:
    grid, nodes, ids = piece.topology.grid, piece.mesh.nodes, piece.global_ids.as_held("points")
    if not piece.num_points:
        return Grid((0, 0, 0), (), None, None, "")
    if grid is None:
        return None
    dims = grid.point_dims
    is_computed = piece.mesh.is_rectilinear
    is_extent = isinstance(ids, ExtentIds) and ids.dims == dims
    return Grid(
        dims,
        (grid.is_aligned, grid.is_mirrored, *(n > 1 for n in dims)),
        nodes.to_device("cpu") if is_computed else None,
        ids.to_device("cpu") if is_extent else None,
        piece.name,
        nodes.origin if isinstance(nodes, UniformCoordinates) else (),
    )


def _frames(grids: Sequence[Grid], starts: dict[int, Any]) -> list[Extent]:
    firsts = np.array([starts.get(number, (0, 0, 0)) for number in range(len(grids))])
    stops = firsts + [grid.dims for grid in grids]
    return [*map(Extent, map(tuple, firsts.tolist()), map(tuple, stops.tolist()))]


def lie_on_one_lattice(grids: Sequence[Grid], starts: Any) -> bool:
    origins = np.array([grid.origin for grid in grids], float)
    steps = np.array([grid.nodes.steps for grid in grids], float)
    spans = np.array([grid.dims for grid in grids]) - 1
    cell = np.linalg.norm(steps[0], axis=0)[spans[0] > 0].min(initial=np.inf)
    misplaced = abs(origins - origins[0] - np.subtract(starts, starts[0]) @ steps[0].T).max()
    drift = abs((steps - steps[0]) * spans[:, None]).max()
    return bool(max(misplaced, drift) <= _SLACK * cell)


def _by_origins(held: dict[int, Grid]) -> dict[int, Any] | None:
    grids = list(held.values())
    origins, first = np.array([grid.origin for grid in grids], float), grids[0]
    steps = np.array(first.nodes.steps, float) * (np.array(first.dims) > 1)
    starts = np.round((origins - origins[0]) @ np.linalg.pinv(steps).T)
    is_near = abs(starts).max() <= sum(sum(grid.dims) for grid in grids)
    if not (is_near and lie_on_one_lattice(grids, starts)):
        return None
    return dict(zip(held, starts.astype(int), strict=True))


def _by_points(held: dict[int, Grid], seams: Seams) -> dict[int, Any] | None:
    """Spread from the first piece to those that share points with it at one shift, and so on."""
    links: list[Any] = []
    for piece in seams.pieces:
        for owner, (here, there) in by_piece(piece.owners).items():
            if owner != piece.number:
                shifts = _shifts(here, held[piece.number].dims, there, held[owner].dims)
                links.append((piece.number, owner, *map(np.array, shifts)))
    neighbours = defaultdict(list)
    for other, owner, least, most in seams.data.allgather(links):
        if (least != most).any():
            return None
        neighbours[owner].append((other, least))
        neighbours[other].append((owner, -least))
    placed = [min(held)]
    starts = {placed[0]: np.zeros(3, int)}
    for number in placed:
        for other, shift in neighbours[number]:
            if other not in starts:
                placed.append(other)
            if (starts.setdefault(other, starts[number] + shift) != starts[number] + shift).any():
                return None
    return starts if len(starts) == len(held) else None


@kernel(lanes=1)
def _shifts(
    here: Array, dims: tuple[int, ...], there: Array, its_dims: tuple[int, ...]
) -> tuple[Any, Any]:
    least, most = vec3(i64(2**62)), vec3(i64(-(2**62)))
    for i in range(len(here)):
        shift = grid_indices(there[i], its_dims[0], its_dims[1])
        shift -= grid_indices(here[i], dims[0], dims[1])
        least = min(least, shift)
        most = max(most, shift)
    return least, most
