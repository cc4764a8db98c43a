"""A stable radix sort, from the lowest byte up.

Keys are ranked as unsigned integers, less the lowest rank, so only the bytes that vary take a pass.
"""

from __future__ import annotations

from typing import Any

from tack.algorithms import inputs
from tack.algorithms.radix_pass import DIGITS, WIDEST_IN_TILES, move_by_digit
from tack.algorithms.selection import take
from tack.algorithms.tiles import takes_tiles
from tack.arrays import CountingArray
from tack.arrays.array import Array
from tack.arrays.computed import AnyArray
from tack.arrays.creation import empty
from tack.lang.decorators import device_class, func
from tack.lang.intrinsics import bitcast, type_of
from tack.lang.math import isnan
from tack.lang.types import ScalarType, i32, u16, u32, u64
from tack.runtime.kernel import kernel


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
    if takes_tiles(keys) and values.dtype.itemsize > WIDEST_IN_TILES:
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
    for digit, new_keys, new_values in zip(digits, *targets, strict=True):
        move_by_digit(keys, values, digit, new_keys, new_values)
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
            move_by_digit(moved, order, _Digit(u32(0), 8), None, new_order)
        else:
            _fetch_pairs(keys, order, digits[number], pairs)
            move_by_digit(pairs, order, _Digit(u32(0), 0), moved, new_order)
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
        return i32(self.and_higher(key)) & DIGITS - 1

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
