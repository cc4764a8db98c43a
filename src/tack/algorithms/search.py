"""Binary search, in the order that sorting gives."""

from __future__ import annotations

from typing import Any

from tack.algorithms import inputs
from tack.arrays.array import Array
from tack.arrays.computed import AnyArray
from tack.lang.decorators import func
from tack.lang.math import isnan
from tack.lang.types import i64
from tack.runtime.kernel import kernel


def searchsorted(
    sorted: Any, values: Any, *, side: str = "left", out: Array | None = None
) -> Array:
    """Find where each value would go in a sorted array. NaN counts as the largest.

    Args:
        sorted: Numbers in rising order.
        values: Numbers of the same type, in one dimension.
        side: "left" for the place before a value's equals, or "right" for the place after them.
        out: An array of integers to fill, of any wide enough type.

    Returns:
        An index for each value, in i32 unless the length needs i64.

    Raises:
        ValueError: The arrays differ in type or device, `side` is neither choice, or `out` does
            not suit the result.

    Examples:
        >>> tack.algorithms.searchsorted([10, 20, 20, 30], [20, 5, 99]).numpy().tolist()
        [1, 0, 4]
    """
    if side not in ("left", "right"):
        raise ValueError(f"side must be 'left' or 'right', not {side!r}")
    sorted, values = inputs.of_one_type(sorted=sorted, values=values)
    inputs.check_numbers("sorted", sorted)
    inputs.check_numbers("values", values)
    out = inputs.index_output(out, len(values), len(sorted), sorted)
    find = count_under if side == "left" else count_up_to
    _search(inputs.unaliased(sorted, out), inputs.unaliased(values, out), find, out)
    return out


@func
def _precedes(a: Any, b: Any) -> Any:
    return a < b or (isnan(b) and not isnan(a))


@func
def _does_not_follow(a: Any, b: Any) -> Any:
    return not _precedes(b, a)


@func
def _count(sorted: Any, is_counted: Any, value: Any) -> int:
    """The steps depend on the length alone, so that lanes and a GPU's threads stay together."""
    start, left = i64(0), len(sorted)
    while left > 1:
        half = left >> 1
        start += half if is_counted(sorted[start + half - 1], value) else 0
        left -= half
    return int(start + (left > 0 and is_counted(sorted[start], value)))


@func
def count_under(sorted: Any, value: Any) -> int:
    return _count(sorted, _precedes, value)


@func
def count_up_to(sorted: Any, value: Any) -> int:
    return _count(sorted, _does_not_follow, value)


@kernel
def _search(sorted: AnyArray, values: AnyArray, find: Any, out: Array) -> None:
    for i in range(len(out)):
        out[i] = find(sorted, values[i])
