"""A workgroup's compacting store, written in Tack."""

from __future__ import annotations

from typing import Any

from tack.lang.decorators import func
from tack.lang.intrinsics import Storage, barrier
from tack.lang.subgroups import block_scan
from tack.lang.types import i32, i64


@func
def block_compress(out: Storage, start: int, value: Any, keep: Any) -> int:
    """Store the values of the threads that `keep` theirs side by side, from `out[start]` on.

    They stay in the order of the threads, and every thread gets their number. It is also a barrier.

    >>> @tack.kernel(workgroup_size=4)
    ... def odd(x, out):
    ...     for i in range(len(x)):
    ...         tack.block_compress(out, 0, x[i], x[i] % 2 == 1)
    >>> out = tack.zeros(3, tack.i32)
    >>> odd(tack.array([5, 2, 7, 9]), out)
    >>> out.numpy().tolist()
    [5, 7, 9]
    """
    place, count = block_scan(i32(bool(keep)))
    if keep:
        out[start + i64(place)] = value
    barrier()
    return int(count)
