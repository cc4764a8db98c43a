"""Sides: the cells' own copies of their faces or edges."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tack import Array, empty, func, kernel, vec2
from tack.algorithms import HashSet, append, scatter
from tack.algorithms.ids import id_type
from tack.algorithms.selection import take
from tack.algorithms.streams import Stream
from tack.arrays.computed import AnyArray
from tack.dataset.topology.ragged import RaggedArray
from tack.dataset.topology.sub_entities import SubEntities, hash64
from tack.lang.types import i64, u8, u64


class Sides(RaggedArray):
    """Row `i` has the points of face or edge `places[i]` of the cell `cells[i]`."""

    def __init__(self, entities: SubEntities, cells: Array, places: Array) -> None:
        self.entities, self.cells, self.places = entities, cells, places
        self.dtype, self.device = entities.points.dtype, cells.device

    @func
    def __len__(self) -> int:
        return len(self.cells)

    @func
    def count(self, i: int) -> int:
        return self.entities.size(self.cells[i], self.places[i])

    @func
    def item(self, i: int, j: int) -> Any:
        return self.entities.point(self.cells[i], self.places[i], j)

    @func
    def prefetch(self, i: int) -> None:
        self.entities.points.prefetch(self.cells[i])

    def chosen(self, ids: Array) -> Sides:
        return Sides(self.entities, take(self.cells, ids), take(self.places, ids))


def sides_where(
    test: Callable[..., bool], context: Any, entities: SubEntities, cells: AnyArray
) -> Sides:
    """The faces or edges of these cells for which `test(context, entities, c, k)` holds."""
    type = id_type(len(entities.points))
    return Sides(
        entities, *scatter(_list_sides, len(cells), [type, type], test, context, entities, cells)
    )


def unmatched(sides: Sides) -> Sides:
    """The sides that have the same points as no other of them, and have not collapsed."""
    keys = empty(len(sides), vec2(i64), device=sides.device)
    is_dropped = empty(len(sides), u8, device=sides.device)
    _hash_sides(sides, keys, is_dropped)
    distinct = HashSet(keys)
    if len(distinct) < len(sides):
        _mark_equals(distinct, is_dropped)
    types = [sides.cells.dtype, sides.places.dtype]
    kept = scatter(_keep_unmatched, len(sides), types, sides.cells, sides.places, is_dropped)
    return Sides(sides.entities, *kept)


@func
def _list_sides(
    i: int,
    test: Callable[..., bool],
    context: Any,
    entities: SubEntities,
    ids: Array,
    cells: Stream,
    places: Stream,
) -> None:
    for k in range(entities.count(ids[i])):
        if test(context, entities, ids[i], k):
            append(cells, ids[i])
            append(places, k)


@kernel(lanes=1)
def _hash_sides(sides: Sides, keys: Array, is_collapsed: Array) -> None:
    for i in range(len(keys)):
        sides.look_ahead(i, 8)
        lowest, bits = sides.entities.signature(sides.cells[i], sides.places[i])
        keys[i] = [i64(lowest), i64(bits)]
        is_collapsed[i] = sides.count(i) > 2 and _hashed_area(sides, i) == 0


@kernel(lanes=1)
def _mark_equals(distinct: HashSet, marks: Array) -> None:
    for i in range(len(marks)):
        first = distinct.firsts[distinct.numbers[i]]
        if first != i:
            marks[i] = marks[first] = 1


@func
def _keep_unmatched(i: int, cells: Array, places: Array, is_dropped: Array, *kept: Stream) -> None:
    if not is_dropped[i]:
        append(kept[0], cells[i])
        append(kept[1], places[i])


@func
def _hashed_area(sides: Sides, i: int) -> Any:
    """A polygon's area, if its points lay where their hashes say. It is 0 if it has collapsed."""
    area, previous = u64(0), hash64(sides.item(i, sides.count(i) - 1))
    for j in range(sides.count(i)):
        place = hash64(sides.item(i, j))
        area, previous = area + (previous >> 32) * place - (place >> 32) * previous, place
    return area
