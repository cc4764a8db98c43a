"""Addresses, which name a point or a cell by its piece and its place there."""

from __future__ import annotations

import itertools
from typing import Any

from tack import Array, empty, full, func, kernel
from tack.algorithms import sort_by_key, unique
from tack.arrays import CountingArray
from tack.arrays.computed import AnyArray
from tack.dataset.model.needs import PIECE_SHIFT
from tack.lang.types import i32, i64, u8


@func
def piece_of(address: Any) -> Any:
    return i32(address >> PIECE_SHIFT)


@func
def place_of(address: Any) -> Any:
    return address & ((i64(1) << PIECE_SHIFT) - 1)


def mark_foreign(addresses: Array, piece: int) -> Array:
    """1 for each address that is not in this piece."""
    flags = empty(len(addresses), u8, device=addresses.device)
    _mark_foreign(addresses, piece, flags)
    return flags


def places_among(addresses: Array, piece: int, count: int) -> Array:
    """For each of a piece's points or cells, where its address is among these."""
    places = full(count, -1, i64, device=addresses.device)
    _invert(addresses, piece, places)
    return places


def by_piece(addresses: AnyArray) -> dict[int, tuple[Array, Array]]:
    """For each piece, which of these addresses are in it, and their places there."""
    count, device = len(addresses), addresses.device
    pieces = empty(count, i32, device=device)
    _find_pieces(addresses, pieces)
    groups = {}
    for piece, which in grouped(pieces, CountingArray(count, dtype=i64, device=device)).items():
        groups[piece] = which, empty(len(which), i64, device=device)
        _find_places(addresses, *groups[piece])
    return groups


def grouped(keys: AnyArray, values: AnyArray) -> dict[int, Array]:
    """The values that have each key, in their order. A negative key is left out."""
    if not len(keys):
        return {}
    keys, values = sort_by_key(keys, values)
    found, counts = (each.numpy().tolist() for each in unique(keys))
    runs = itertools.pairwise(itertools.accumulate(counts, initial=0))
    return {key: values[a:b] for key, (a, b) in zip(found, runs, strict=True) if key >= 0}


@kernel
def _find_pieces(addresses: Array, pieces: Array) -> None:
    for i in range(len(pieces)):
        pieces[i] = piece_of(addresses[i])


@kernel(lanes=1)
def _find_places(addresses: Array, which: Array, places: Array) -> None:
    for i in range(len(places)):
        places[i] = place_of(addresses[which[i]])


@kernel
def _mark_foreign(addresses: Array, piece: int, flags: Array) -> None:
    for i in range(len(flags)):
        flags[i] = piece_of(addresses[i]) != piece


@kernel(lanes=1)
def _invert(addresses: Array, piece: int, places: Array) -> None:
    for i in range(len(addresses)):
        if piece_of(addresses[i]) == piece:
            places[place_of(addresses[i])] = i
