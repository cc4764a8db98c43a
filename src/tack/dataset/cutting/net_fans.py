"""Where a label touches itself: its fans around each node, and the sheets that may move apart."""

from __future__ import annotations

from typing import Any

from tack import Array, constant, device_class, empty, func, kernel
from tack.dataset.cutting.net_sheets import AFTER, BEFORE, Corners
from tack.dataset.cutting.nets import BACKGROUND
from tack.dataset.views.vectors import near_unit
from tack.lang.types import i32, i64
from tack.math import atan2

_TWO_FANS = constant(6)
"""The fewest polygons that can make two fans around a node."""


@device_class
class Fans:
    """Groups of the slots at each node. Each is named by its first slot, counted from the node's.

    A *fan* is the polygons of one label that go round the node. Each gets a point of its own, so
    that a label which touches itself still has a manifold surface. A *sheet* is the fans that hang
    together by common walls: its points must stay at one place, and different sheets may part.

    If a label passes an edge twice in one sheet at both its ends, the edge is *split*: each pair of
    polygons gets a point in its middle, and those may part.

    Attributes:
        partners: At a node that may have two fans, the slot across the edge that leaves it, or -1.
        fans, sheets: Each slot's, or -1 for the background.
        splits: For a slot that leaves the lower node of a split edge, its sheet there, or else -1.
    """

    def __init__(self, corners: Corners) -> None:
        slots, device = 2 * len(corners.links.values), corners.places.device
        self.partners, self.fans, self.sheets, self.splits = (
            empty(slots, i32, device=device) for _ in range(4)
        )
        _find_fans(corners, self.partners, self.fans, self.sheets)
        _find_splits(corners, self.partners, self.sheets, self.splits)

    @func
    def toward_sheet(self, corners: Corners, p: int, slot: int) -> Any:
        """From a node to the middle of a slot's sheet, or zero if that is the node's only one."""
        total, count, is_alone = corners.places.dtype(0), 0, True
        for other in range(2 * corners.links.start(p), 2 * corners.links.start(p + 1), 2):
            is_alone = is_alone and self.sheets[other] == self.sheets[slot]
        for other in range(2 * corners.links.start(p), 2 * corners.links.start(p + 1), 2):
            if not is_alone and self.sheets[other] == self.sheets[slot]:
                total += _spoke(corners, p, other, AFTER) + _spoke(corners, p, other, BEFORE)
                count += 2
        return total / max(count, 1)

    @func
    def toward_split(self, corners: Corners, p: int, slot: int) -> Any:
        """From a split edge to the middle of a slot's sheet there."""
        total, count, first = corners.places.dtype(0), 0, 2 * corners.links.start(p)
        for other in corners.slots(p):
            if self.splits[other] == self.splits[slot]:
                partner = first + self.partners[other]
                total += _spoke(corners, p, other, BEFORE) + _spoke(corners, p, partner, AFTER)
                count += 2
        return total / count


@func
def _spoke(corners: Corners, p: int, slot: int, way: int) -> Any:
    return corners.places[corners.beside(slot, way)] - corners.places[p]


@func
def _may_touch(corners: Corners, p: int) -> Any:
    return corners.links.count(p) >= _TWO_FANS and corners.polygons.count(0) > 2


@kernel(lanes=1)
def _find_fans(corners: Corners, partners: Array, fans: Array, sheets: Array) -> None:
    for p in range(len(corners.links)):
        first, stop = 2 * corners.links.start(p), 2 * corners.links.start(p + 1)
        for slot in range(first, stop):
            fans[slot], partners[slot] = -1, -1
            if _may_touch(corners, p) and corners.label(slot) > BACKGROUND:
                partners[slot] = max(_next_in_fan(corners, p, slot) - first, -1)
        for slot in range(first, stop):
            label = corners.label(slot)
            if fans[slot] >= 0 or label <= BACKGROUND:
                continue
            at = slot if _may_touch(corners, p) else -1
            while at >= first and fans[at] < 0:
                fans[at] = slot - first
                at = first + partners[at]
            # Too few polygons, or tangled cells whose polygons do not go round, are all one fan.
            for other in range(first, stop if at != slot else first):
                if corners.label(other) == label:
                    fans[other] = slot - first
        for slot in range(first, stop):
            sheets[slot] = fans[slot]
        for slot in range(first, stop, 2):
            _unite(corners, p, sheets, slot, slot + 1)


@kernel(lanes=1)
def _find_splits(corners: Corners, partners: Array, sheets: Array, splits: Array) -> None:
    for p in range(len(corners.links)):
        first, stop = 2 * corners.links.start(p), 2 * corners.links.start(p + 1)
        for slot in range(first, stop):
            splits[slot] = -1
        for slot in range(first, stop):
            if partners[slot] >= 0 and _is_passed_twice(corners, sheets, p, slot):
                _split(corners, partners, p, corners.beside(slot, AFTER), splits)
        for slot in range(first, stop):
            if splits[slot] >= 0:
                _unite(corners, p, splits, slot, (first + partners[slot]) ^ 1)


@func
def _unite(corners: Corners, p: int, groups: Array, one: int, other: int) -> None:
    low, high = min(groups[one], groups[other]), max(groups[one], groups[other])
    if 0 <= low < high:
        for slot in corners.slots(p):
            groups[slot] = low if groups[slot] == high else groups[slot]


@func
def _is_passed_twice(corners: Corners, sheets: Array, p: int, slot: int) -> Any:
    """Whether an earlier polygon of the label runs up this edge, in the same sheet at both ends."""
    label, high = corners.label(slot), corners.beside(slot, AFTER)
    for other in range(2 * corners.links.start(p), slot if p < high else 0):
        if sheets[slot] == sheets[other] and _is_along(corners, other, label, high, AFTER):
            one, two = (_same_polygon(corners, each, high) for each in (slot, other))
            if sheets[one] == sheets[two]:
                return True
    return False


@func
def _split(corners: Corners, partners: Array, p: int, high: int, splits: Array) -> None:
    """Mark all labels' slots along an edge, unless tangled cells leave one with no partner."""
    is_paired = True
    for turn in range(2):
        for slot in corners.slots(p):
            if corners.label(slot) > BACKGROUND and corners.beside(slot, AFTER) == high:
                is_paired = is_paired and partners[slot] >= 0
                if turn and is_paired:
                    splits[slot] = slot - 2 * corners.links.start(p)


@func
def _is_along(corners: Corners, slot: int, label: int, node: int, way: int) -> Any:
    return corners.label(slot) == label and corners.beside(slot, way) == node


@func
def _same_polygon(corners: Corners, slot: int, p: int) -> Any:
    """The slot that a slot's side of its polygon has at the node `p`."""
    found = i64(-1)
    for other in corners.slots(p):
        if corners.polygon(other) == corners.polygon(slot) and other & 1 == slot & 1:
            found = other
    return found


@func
def _next_in_fan(corners: Corners, p: int, slot: int) -> Any:
    """The slot across the edge that leaves `p`, or -1."""
    label, node = corners.label(slot), corners.beside(slot, AFTER)
    found, count = i64(-1), i64(0)
    for other in corners.slots(p):
        if _is_along(corners, other, label, node, BEFORE):
            found, count = other, count + 1
    if count < 2:
        return found
    # Both ends must pair the polygons alike, so it is done at the lower one.
    low, high, way = min(p, node), max(p, node), i64(AFTER if p < node else BEFORE)
    rank = _rank_around(corners, _same_polygon(corners, slot, low), low, high, way)
    if _is_joined(corners, label, low, high):
        rank = (rank + (count - 1 if way == AFTER else 1)) % count
    for other in corners.slots(low):
        is_opposite = _is_along(corners, other, label, high, 1 - way)
        if is_opposite and _rank_around(corners, other, low, high, 1 - way) == rank:
            return _same_polygon(corners, other, p)
    return i64(-1)


@func
def _is_joined(corners: Corners, label: int, low: int, high: int) -> Any:
    """Whether a label is joined across an edge, so that its fans follow those of the labels beyond.

    Of two labels that cross there, the higher stays apart.
    """
    least, most = i64(2**63 - 1), i64(BACKGROUND)
    for slot in corners.slots(low):
        if _is_along(corners, slot, label, high, AFTER) or _is_along(
            corners, slot, label, high, BEFORE
        ):
            beyond = max(corners.label(slot ^ 1), BACKGROUND)
            least, most = min(least, beyond), max(most, beyond)
    return least != most or most > label


@func
def _rank_around(corners: Corners, slot: int, low: int, high: int, way: int) -> Any:
    """A polygon's place among those that run its way along an edge, turning about the edge.

    The turn starts at a polygon that runs up the edge, and goes into the label. So the polygons
    that run up and down take turns, and those of one rank have the label between them.
    """
    label, origin, start = corners.label(slot), corners.places[low], slot
    for other in corners.slots(low):
        start = other if _is_along(corners, other, label, high, AFTER) else start
    axis = near_unit(corners.places[high] - origin).normalized()
    inward = near_unit(corners.places[corners.beside(start, BEFORE)] - origin).cross(axis)
    angle, rank = corners.places.dtype.scalar(0), i64(0)
    # The first turn finds the slot's own angle, and the others count those before it.
    for turn in range(2 * corners.links.count(low) + 1):
        other = 2 * corners.links.start(low) + turn - 1 if turn else slot
        if _is_along(corners, other, label, high, way):
            spoke = corners.places[corners.beside(other, 1 - way)] - origin
            own = -4 if other == start else atan2(-inward.dot(spoke), inward.cross(axis).dot(spoke))
            angle = angle if turn else own
            rank += own < angle or (own == angle and other < slot)
    return rank
