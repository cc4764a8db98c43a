"""Collapsing edges in rounds. Each round takes cheap edges, of which no two touch one triangle."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from tack import (
    Array,
    arange,
    atomic_min,
    bitcast,
    constant,
    empty,
    empty_like,
    full,
    func,
    kernel,
    zeros,
)
from tack.algorithms import append, argsort, compress, scatter, sort
from tack.algorithms.selection import take
from tack.algorithms.streams import Stream
from tack.arrays import Strided
from tack.dataset.decimation.collapses import (
    cost_of,
    drift_after,
    keeps_shape,
    keeps_topology,
    position_after,
)
from tack.dataset.decimation.quadrics import weight_of
from tack.dataset.decimation.surface import (
    BOUNDARY,
    MAX_VALENCE,
    Points,
    Stars,
    links_of,
    star,
    valence,
)
from tack.dataset.topology.masks import Equals, flagged
from tack.lang.types import f32, i32, i64, u8

_SHARE = 0.3
"""The share of the points that offer an edge in a round. Less is nearer to one edge at a time."""

_REACH = 8
"""How far the surface may drift, in multiples of the mean distance that a round's limit allows."""

_SAMPLES = 4096
_PASSES = 3
_OUT, _WAITING, _CHOSEN = constant(0), constant(1), constant(2)
_PLACES = constant(2**28)
"""How many offers a priority can tell apart."""


class _Offers(NamedTuple):
    """The collapse that each point offers: the other end, the new position, its drift and cost."""

    partners: Array
    positions: Array
    drifts: Array
    costs: Array


def collapsed(
    triangles: Array, points: Points, stars: Stars, target: int
) -> tuple[Array, Array, Points, Stars]:
    """At most `target` triangles if that can be, their numbers in the input, and their points."""
    device = triangles.device
    numbers, refused = arange(len(triangles), dtype=triangles.dtype.scalar, device=device), 0
    while (excess := len(triangles) - target) > 0:
        count = len(points.ids)
        wanted = max(min(int(_SHARE * count), excess), count // 64, 1)
        offers, offering, limit, refused = _offers(points, stars, wanted + refused)
        if not len(offering):
            if limit == math.inf:
                break
            refused += wanted + refused
            continue
        chosen = _independent(stars, offers, offering[:_PLACES], limit)
        if 2 * len(chosen) > excess + 1:
            chosen = take(chosen, argsort(take(offers.costs, chosen))[: (excess + 1) // 2])
        triangles, numbers, points = _collapse(triangles, numbers, points, offers, chosen)
        stars = Stars.of(triangles, links_of(triangles, len(points.ids)), points.positions)
    return triangles, numbers, points, stars


def _offers(points: Points, stars: Stars, rank: int) -> tuple[_Offers, Array, float, int]:
    """The offers of about so many points, the points, their limit in cost, and how many failed."""
    count, device = len(points.ids), points.ids.device
    costs, least = empty(len(stars.others), f32, device=device), empty(count, f32, device=device)
    stars.measure(points)
    weight = _find_costs(points, stars, costs, least) / count
    samples = sort(Strided(least, count // _SAMPLES | 1))
    limit = float(samples[rank * len(samples) // count]) if rank < count else math.inf
    partners = empty(count, points.ids.dtype, device=device)
    offers = _Offers(partners, empty_like(points.positions), empty_like(least), least)
    is_offering = empty(count, u8, device=device)
    reach = _REACH * math.sqrt(limit / weight) if weight > 0 else math.inf
    refused = _make_offers(points, stars, costs, f32(limit), f32(reach), offers, is_offering)
    return offers, flagged(is_offering), limit, refused


def _independent(stars: Stars, offers: _Offers, offering: Array, limit: float) -> Array:
    """Luby's method: an offer is chosen if it comes before all that it touches, which drop out."""
    device, count = offering.device, len(offers.partners)
    claims, is_taken = full(count, i32.max, i32, device=device), zeros(count, u8, device=device)
    states = full(len(offering), _WAITING, u8, device=device)
    for _ in range(_PASSES):
        _choose(stars, offers, offering, f32(limit), states, claims, is_taken)
    return compress(Equals(states, _CHOSEN), offering)


def _collapse(
    triangles: Array, numbers: Array, points: Points, offers: _Offers, chosen: Array
) -> tuple[Array, Array, Points]:
    count, type, device = len(points.ids), points.ids.dtype, triangles.device
    heirs, is_left = arange(count, dtype=type, device=device), full(count, 1, u8, device=device)
    _merge_ends(points, offers, chosen, heirs, is_left)
    left, places = flagged(is_left), empty(count, type, device=device)
    _renumber(left, places, heirs)
    types = [triangles.dtype, numbers.dtype]
    triangles, numbers = scatter(_if_left, len(triangles), types, triangles, numbers, heirs)
    return triangles, numbers, points.chosen(left)


@kernel(lanes=1)
def _find_costs(points: Points, stars: Stars, costs: Array, least: Array) -> float:
    """Gives the sum of the quadrics' weights."""
    total = f32(0)
    for p in range(len(least)):
        lowest, is_crowded = f32(math.inf), valence(stars, p) > MAX_VALENCE
        for k in star(stars, p):
            cost = f32(math.inf) if is_crowded else cost_of(points, stars, p, stars.others[k][0])
            costs[k], lowest = cost, min(lowest, cost)
        least[p] = lowest
        total += f32(weight_of(stars.quadrics[p]))
    return total  # type: ignore[no-any-return]


@kernel(lanes=1)
def _make_offers(
    points: Points,
    stars: Stars,
    costs: Array,
    limit: Any,
    reach: Any,
    offers: _Offers,
    is_offering: Array,
) -> int:
    """Each point tries its edges that are within the limit, from the cheapest up."""
    refused = i64(0)
    for p in range(len(is_offering)):
        is_found, is_tried = False, False
        while not is_found and offers.costs[p] <= limit and offers.costs[p] < math.inf:
            best = stars.starts[p]
            for k in star(stars, p):
                best = k if costs[k] < costs[best] else best
            offers.costs[p], other = costs[best], stars.others[best][0]
            if costs[best] <= limit and costs[best] < math.inf:
                costs[best], is_tried = math.inf, True
                if keeps_topology(points, stars, p, other):
                    position = position_after(points, stars, p, other)
                    is_found = keeps_shape(points, stars, p, other, position)
                    if is_found:
                        offers.drifts[p] = drift_after(points, stars, p, other, position)
                        is_found = not offers.drifts[p] > reach
                    offers.partners[p], offers.positions[p] = other, position
        is_offering[p] = is_found
        refused += is_tried and not is_found
    return refused  # type: ignore[no-any-return]


@func
def _priority(i: int, cost: Any, limit: Any) -> Any:
    """Cheaper by a factor of two comes first, and then a permutation, which leaves no chains."""
    halvings = min((bitcast(limit, i32) - bitcast(cost, i32)) >> 23, 6)
    bits = i64(i) * 0x9E3_779B & _PLACES - 1
    return i32((6 - halvings) * _PLACES + ((bits ^ bits >> 14) * 0x5EB_CA6B & _PLACES - 1))


@kernel(lanes=1)
def _choose(
    stars: Stars,
    offers: _Offers,
    offering: Array,
    limit: Any,
    states: Array,
    claims: Array,
    is_taken: Array,
) -> None:
    for i in range(len(offering)):
        if states[i] == _WAITING:
            a = offering[i]
            if is_taken[a] or is_taken[offers.partners[a]]:
                states[i] = _OUT
            else:
                for p in (a, offers.partners[a]):
                    atomic_min(claims, p, _priority(i, offers.costs[a], limit))
    for i in range(len(offering)):
        if states[i] == _WAITING:
            a = offering[i]
            b, priority = offers.partners[a], _priority(i, offers.costs[a], limit)
            first = min(claims[a], claims[b])
            for p in (a, b):
                if first == priority:
                    for k in star(stars, p):
                        first = min(first, claims[stars.others[k][0]], claims[stars.others[k][1]])
            if first == priority:
                states[i] = _CHOSEN
                for p in (a, b):
                    for k in star(stars, p):
                        is_taken[stars.others[k][0]] = is_taken[stars.others[k][1]] = 1
    for p in range(len(claims)):
        claims[p] = i32.max


@kernel(lanes=1)
def _merge_ends(
    points: Points, offers: _Offers, chosen: Array, heirs: Array, is_left: Array
) -> None:
    for i in range(len(chosen)):
        a = chosen[i]
        b, position = offers.partners[a], offers.positions[a]
        kept, gone = (b, a) if points.flags[b] > points.flags[a] else (a, b)
        points.drifts[kept] = offers.drifts[a]
        points.normals[kept] = points.normals[a] + points.normals[b]
        points.flags[kept] = points.flags[kept] | points.flags[gone] & BOUNDARY
        points.positions[kept], heirs[gone], is_left[gone] = position, kept, 0


@kernel(lanes=1)
def _renumber(left: Array, places: Array, heirs: Array) -> None:
    for i in range(len(left)):
        places[left[i]] = i
    for p in range(len(heirs)):
        heirs[p] = places[heirs[p]]


@func
def _if_left(
    t: int, triangles: Array, numbers: Array, heirs: Array, left: Stream, their_numbers: Stream
) -> None:
    a, b, c = (heirs[triangles[t][j]] for j in range(3))
    if a != b and b != c and c != a:
        append(left, [a, b, c])
        append(their_numbers, numbers[t])
