"""Runs of equal keys."""

from __future__ import annotations

from typing import Any

from tack.algorithms import inputs
from tack.algorithms.segments import segment_reduce
from tack.algorithms.selection import nonzero, take
from tack.arrays.array import Array
from tack.arrays.computed import AnyArray, ComputedArray
from tack.arrays.creation import empty
from tack.lang.decorators import func
from tack.lang.math import isnan
from tack.lang.types import u8
from tack.runtime.kernel import kernel


def unique(sorted_keys: Any) -> tuple[Array, Array]:
    """Find the runs of equal keys. NaNs are equal.

    Args:
        sorted_keys: Numbers in one dimension, in which equal ones are next to each other.

    Returns:
        The arrays `(keys, counts)`, with each run's key and its length.

    Raises:
        ValueError: The keys are not numbers in one dimension.

    Examples:
        >>> [x.numpy().tolist() for x in tack.algorithms.unique([4, 4, 7, 9, 9, 9])]
        [[4, 7, 9], [2, 1, 3]]
    """
    (sorted_keys,) = inputs.on_one_device(sorted_keys=sorted_keys)
    keys, offsets = find_runs(sorted_keys)
    counts = empty(len(keys), offsets.dtype, device=keys.device)
    _lengths(offsets, counts)
    return keys, counts


def reduce_by_key(sorted_keys: Any, values: Any, op: str = "sum") -> tuple[Array, Array]:
    """Reduce the values of each run of equal keys.

    Args:
        sorted_keys: Numbers in one dimension, in which equal ones are next to each other.
        values: A number or a vector for each key.
        op: "sum", "min" or "max", as in `segment_reduce`.

    Returns:
        The arrays `(keys, reduced)`, with each run's key and its result.

    Raises:
        ValueError: The arrays differ in length or device, or `op` is unknown.

    Examples:
        >>> [x.numpy().tolist() for x in tack.algorithms.reduce_by_key([4, 4, 7], [1, 2, 5], "max")]
        [[4, 7], [2, 5]]
    """
    sorted_keys, values = inputs.on_one_device(sorted_keys=sorted_keys, values=values)
    inputs.check_one_dimension("values", values)
    keys, offsets = find_runs(sorted_keys)
    inputs.check_lengths(sorted_keys=sorted_keys, values=values)
    return keys, segment_reduce(values, offsets, op)


def find_runs(keys: AnyArray) -> tuple[Array, Array]:
    """Each run's key, and the runs' offsets."""
    inputs.check_numbers("sorted_keys", keys)
    offsets = nonzero(_Borders(keys), dtype=inputs.index_type(len(keys)))
    return take(keys, offsets[:-1]), offsets


class _Borders(ComputedArray):
    """1 before each run, and after the last."""

    def __init__(self, keys: AnyArray) -> None:
        self.keys = keys
        super().__init__(len(keys) + 1, u8, keys.device)

    @func
    def element(self, index: int) -> Any:
        if index == 0 or index == len(self.keys):
            return u8(1)
        a, b = self.keys[index - 1], self.keys[index]
        return u8(a != b and not (isnan(a) and isnan(b)))


@kernel
def _lengths(offsets: Array, out: Array) -> None:
    for k in range(len(out)):
        out[k] = offsets[k + 1] - offsets[k]
