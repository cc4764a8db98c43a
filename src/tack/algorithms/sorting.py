"""A stable radix sort, from the lowest byte up.

Keys are ranked as unsigned integers, less the lowest rank, so only the bytes that vary take a pass.
"""

from __future__ import annotations

from functools import partial
from typing import Any

from tack.algorithms import inputs
from tack.algorithms.radix_tiles import WIDEST_VALUE, tile_passes
from tack.algorithms.scan import scan_into
from tack.algorithms.selection import take
from tack.algorithms.tiles import ceil_div, takes_tiles
from tack.arrays import CountingArray
from tack.arrays.array import Array
from tack.arrays.computed import AnyArray
from tack.arrays.creation import empty
from tack.lang.constants import constant
from tack.lang.decorators import device_class, func
from tack.lang.intrinsics import bitcast, local_array, type_of
from tack.lang.math import isnan
from tack.lang.types import ScalarType, i32, u16, u32, u64
from tack.runtime.kernel import kernel

_DIGITS = constant(256)
_SHORTEST_CHUNK, _MAX_CHUNKS = 16_384, 256


def sort(keys: Any, *, out: Array | None = None) -> Array:
    """Sort numbers. NaN comes last, and the two zeros are equal.

    It is a stable radix sort, with one pass for each byte in which the keys differ.

    Args:
        keys: Numbers of any type, in one dimension.
        out: An array to fill. It may be `keys`.

    Returns:
        The keys in rising order.

    Raises:
        ValueError: The keys are not numbers in one dimension, or `out` does not suit them.

    Examples:
        >>> tack.algorithms.sort([3, 1, 2]).numpy().tolist()
        [1, 2, 3]
    """
    (keys,) = inputs.on_one_device(keys=keys)
    inputs.check_numbers("keys", keys)
    out = inputs.output(out, len(keys), keys.dtype, keys)
    _sort(keys, None, out, None)
    return out


def argsort(keys: Any, *, out: Array | None = None) -> Array:
    """Find the order that sorts some numbers, as `sort` does. Ties keep their order.

    Args:
        keys: Numbers of any type, in one dimension.
        out: An array of integers to fill, of any wide enough type.

    Returns:
        The index of the lowest key, of the next, and so on, in i32 unless the length needs i64.

    Raises:
        ValueError: The keys are not numbers in one dimension, or `out` does not suit the result.

    Examples:
        >>> tack.algorithms.argsort([30, 10, 30, 20]).numpy().tolist()
        [1, 3, 0, 2]
    """
    (keys,) = inputs.on_one_device(keys=keys)
    inputs.check_numbers("keys", keys)
    out = inputs.index_output(out, len(keys), max(len(keys) - 1, 0), keys)
    _sort_indices(inputs.unaliased(keys, out), out)
    return out


def sort_by_key(keys: Any, values: Any) -> tuple[Array, Array]:
    """Sort keys as `sort` does, and their values with them. Ties keep their order.

    Args:
        keys: Numbers of any type, in one dimension.
        values: A number, a vector or a matrix for each key.

    Returns:
        New arrays `(keys, values)`, both in the keys' rising order.

    Raises:
        ValueError: The arrays differ in length or device.

    Examples:
        >>> [x.numpy().tolist() for x in tack.algorithms.sort_by_key([2, 1, 2], [0.5, 1.5, 2.5])]
        [[1, 2, 2], [1.5, 0.5, 2.5]]
    """
    keys, values = inputs.on_one_device(keys=keys, values=values)
    inputs.check_numbers("keys", keys)
    inputs.check_one_dimension("values", values)
    inputs.check_lengths(keys=keys, values=values)
    if takes_tiles(keys) and values.dtype.itemsize > WIDEST_VALUE:
        order = argsort(keys)
        return take(keys, order), take(values, order)
    new_keys, new_values = (empty(len(keys), x.dtype, device=keys.device) for x in (keys, values))
    _sort(keys, values, new_keys, new_values)
    return new_keys, new_values


def _sort(keys: Any, values: Any, key_out: Array, value_out: Array | None) -> None:
    digits = _digits_of(keys)
    if len(digits) % 2:
        keys = inputs.unaliased(keys, key_out)
    targets = _by_turns(key_out, len(digits)), _by_turns(value_out, len(digits))
    passes: list[Any] = [partial(_move, digit) for digit in digits]
    if digits and takes_tiles(keys):
        passes = tile_passes(keys, digits)
    for move, new_keys, new_values in zip(passes, *targets, strict=True):
        move(keys, values, new_keys, new_values)
        keys, values = new_keys, new_values


def _sort_indices(keys: AnyArray, out: Array) -> None:
    order = CountingArray(len(keys), dtype=out.dtype, device=out.device)
    if takes_tiles(keys):
        return _sort(keys, order, empty(len(keys), keys.dtype, device=out.device), out)
    # Whole keys would need two spare copies, so a CPU fetches two bytes for every two passes.
    digits = _digits_of(keys)
    pairs, moved = (empty(len(keys), u16, device=out.device) for _ in "ab")
    for number, new_order in enumerate(_by_turns(out, len(digits))):
        if number % 2:
            _move(_Digit(u32(0), 8), moved, order, None, new_order)
        else:
            _fetch_pairs(keys, order, digits[number], pairs)
            _move(_Digit(u32(0), 0), pairs, order, moved, new_order)
        order = new_order


def _digits_of(keys: AnyArray) -> list[_Digit]:
    if not len(keys):
        return []
    lowest, highest = _extent_of_ranks(keys)
    shifts = range(0, max((highest - lowest).bit_length(), 1), 8)
    return [_Digit(_rank_type(keys.dtype.scalar)(lowest), shift) for shift in shifts]


def _by_turns(out: Array | None, passes: int) -> list[Any]:
    """Where each pass writes: to `out` and to a spare array by turns, ending with `out`."""
    if out is None or passes < 2:
        return [out] * passes
    spare = empty(len(out), out.dtype, device=out.device)
    return [out if left % 2 else spare for left in range(passes, 0, -1)]


@func
def _rank_type(type: ScalarType) -> Any:
    return u64 if type.bits == 64 else u32


@func
def _rank(key: Any) -> Any:
    """An unsigned integer in the keys' order. The zeros share one, and every NaN is highest."""
    type = type_of(key)
    unsigned = _rank_type(type)
    sign = unsigned(1) << unsigned.bits - 1
    if not type.is_float:
        return unsigned(key) ^ sign if type.is_signed else unsigned(key)
    bits = bitcast(key, unsigned)
    size = bits & ~sign
    return ~unsigned(0) if isnan(key) else sign - size if bits > sign else sign + size


@device_class
class _Digit:
    """Gives one byte of a key's rank."""

    def __init__(self, lowest: Any, shift: int) -> None:
        self.lowest, self.shift = lowest, u32(shift)

    @func
    def __call__(self, key: Any) -> Any:
        return i32(self.and_higher(key)) & _DIGITS - 1

    @func
    def and_higher(self, key: Any) -> Any:
        above = _rank(key) - self.lowest
        return above >> (self.shift & type_of(above).bits - 1)


@kernel
def _fetch_pairs(keys: AnyArray, order: AnyArray, digit: _Digit, pairs: Array) -> None:
    for i in range(len(pairs)):
        pairs[i] = u16(digit.and_higher(keys[order[i]]))


@kernel
def _extent_of_ranks(keys: AnyArray) -> tuple[int, int]:
    lowest = highest = _rank(keys[0])
    for i in range(len(keys)):
        rank = _rank(keys[i])
        lowest = min(lowest, rank)
        highest = max(highest, rank)
    return lowest, highest


# A pass on a CPU, with a chunk for each thread


def _move(digit: _Digit, keys: Any, values: Any, key_out: Any, value_out: Any) -> None:
    """The counts are by digit and then by chunk, which is the order of their places."""
    chunk = max(ceil_div(len(keys), _MAX_CHUNKS), _SHORTEST_CHUNK)
    type = inputs.index_type(len(keys))
    starts = empty((_DIGITS, ceil_div(len(keys), chunk)), type, device=keys.device)
    _count_chunks(keys, digit, chunk, starts)
    scan_into(flat := starts.reshape(-1), flat, type, inclusive=False)
    _move_chunks(keys, values, digit, chunk, starts, key_out, value_out)


@func
def _carry(source: Any, i: int, target: Any, place: int) -> None:
    if target is not None:
        target[place] = source[i]


@kernel(lanes=1)
def _count_chunks(keys: AnyArray, digit: _Digit, chunk: int, counts: Array) -> None:
    for c in range(counts.shape[1]):
        own = local_array(counts.dtype, _DIGITS)
        for i in range(c * chunk, min((c + 1) * chunk, len(keys))):
            own[digit(keys[i])] += 1
        for d in range(_DIGITS):
            counts[d, c] = own[d]


@kernel(lanes=1)
def _move_chunks(
    keys: Any, values: Any, digit: _Digit, chunk: int, starts: Any, key_out: Any, value_out: Any
) -> None:
    for c in range(starts.shape[1]):
        places = local_array(starts.dtype, _DIGITS)
        for d in range(_DIGITS):
            places[d] = starts[d, c]
        for i in range(c * chunk, min((c + 1) * chunk, len(keys))):
            d = digit(keys[i])
            place = places[d]
            places[d] = place + 1
            _carry(keys, i, key_out, place)
            _carry(values, i, value_out, place)
