"""A workgroup's compacting store, written in Tack."""

from __future__ import annotations

from typing import Any

from tack.lang.decorators import func
from tack.lang.intrinsics import Storage, atomic_or, barrier, block_max, shared, thread_id
from tack.lang.math import popcount
from tack.lang.types import i32, i64, u32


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
    ballots, word, bit = shared(u32, 32), i32(thread_id()) >> 5, u32(1) << (u32(thread_id()) & 31)
    if keep:
        atomic_or(ballots, word, bit)
    barrier()
    rank = popcount(ballots[word] & (bit - 1))
    for earlier in range(word):
        rank += popcount(ballots[earlier])
    if keep:
        out[start + i64(rank)] = value
    count = block_max(rank + u32(bool(keep)))
    if bit == 1:
        ballots[word] = 0
    barrier()
    return int(count)
