"""The points of labels' surfaces: one for each fan at a node, and for each pair at a split edge."""

from __future__ import annotations

from typing import Any, NamedTuple

from tack import Array, constant, empty, full, func, kernel, vec2
from tack.algorithms import append, scatter
from tack.algorithms.ids import id_type
from tack.algorithms.streams import Stream
from tack.dataset.cutting.net_fans import Fans
from tack.dataset.cutting.net_sheets import AFTER, BEFORE, Corners

_MIDDLES = constant(4)


class Points(NamedTuple):
    """Copies of the net's nodes. The middle of an edge counts as a copy of its lower node.

    Attributes:
        keys: Each point's node, and its slot among the node's, which for a middle is inverted.
        places, moves: Each point's node's place, and its move from there.
        ids: For each side of each polygon, the points at its corners, and from `_MIDDLES` on those
            in its edges, or -1.
    """

    keys: Array
    places: Array
    moves: Array
    ids: Array


def points_of(corners: Corners, limits: Any, moves: Array, parting: float) -> Points:
    """Readers of STL weld points that coincide, so each sheet goes `parting` of the way inward."""
    type, fans = id_type(4 * len(corners.polygons.values)), Fans(corners)
    ids = full((len(corners.polygons), 2, 2 * int(_MIDDLES)), -1, type, device=moves.device)
    (keys,) = scatter(_list_points, len(moves), [vec2(type)], corners, fans, ids)
    places, own = (empty(len(keys), moves.dtype, device=moves.device) for _ in range(2))
    _part(corners, fans, limits, moves, parting, keys, places, own)
    return Points(keys, places, own, ids)


@func
def ring_point(ids: Array, q: int, side: int, start: int, count: int, j: int) -> Any:
    """The corners and middles around the triangle or segment from a polygon's `start`, or -1."""
    if j >= 2 * count or (j == 5 and count == 4):
        return ids.dtype(-1)
    return ids[q, side, ((start + (j >> 1)) & 3) + _MIDDLES * (j & 1)]


@func
def _list_points(p: int, corners: Corners, fans: Fans, ids: Array, keys: Stream) -> None:
    first = 2 * corners.links.start(p)
    for slot in corners.slots(p):
        if fans.fans[slot] == slot - first:
            point = append(keys, (p, slot - first))
            for other in corners.slots(p):
                if fans.fans[other] == slot - first:
                    ids[corners.polygon(other), other & 1, corners.corner(other)] = point
        if fans.splits[slot] >= 0:
            point = append(keys, (p, ~(slot - first)))
            for each, way in (slot, AFTER), (first + fans.partners[slot], BEFORE):
                ids[corners.polygon(each), each & 1, _MIDDLES + corners.edge(each, way)] = point


@kernel(lanes=1)
def _part(
    corners: Corners,
    fans: Fans,
    limits: Any,
    moves: Array,
    parting: float,
    keys: Array,
    places: Array,
    own: Array,
) -> None:
    for k in range(len(keys)):
        (p, copy), share = keys[k], moves.dtype.scalar(parting)
        places[k], slot = corners.places[p], 2 * corners.links.start(p) + max(copy, ~copy)
        if copy >= 0:
            own[k] = moves[p] + limits.limited(p, share * fans.toward_sheet(corners, p, slot))
        else:
            high, inward = corners.beside(slot, AFTER), share * fans.toward_split(corners, p, slot)
            one, other = limits.limited(p, inward), limits.limited(high, inward)
            middle = corners.places[high] - corners.places[p] + (moves[p] + moves[high])
            own[k] = (middle + (one + other)) / 2
