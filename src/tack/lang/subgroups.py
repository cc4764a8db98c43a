"""What 32 consecutive threads of a workgroup do together, written in Tack.

They exchange values in registers where the device has subgroups, and else through shared memory,
with the same results. So the whole workgroup must call these functions.
"""

from __future__ import annotations

from typing import Any

from tack.lang.constants import constant
from tack.lang.decorators import func
from tack.lang.intrinsics import (
    ballot,
    barrier,
    has_subgroups,
    shape_of,
    shared,
    shuffle,
    subgroup_barrier,
    thread_id,
    type_of,
    workgroup_size,
)
from tack.lang.tensors import vec
from tack.lang.types import i32, u8, u32

SUBGROUP = constant(32)


@func
def subgroup_id() -> Any:
    return i32(thread_id()) >> 5


@func
def lane_id() -> Any:
    return i32(thread_id()) & SUBGROUP - 1


@func
def synchronize_subgroup() -> None:
    """What the subgroup's threads wrote before, all of them can read after."""
    if has_subgroups():
        subgroup_barrier()
    else:
        barrier()


@func
def match_byte(byte: int) -> Any:
    """A bit for each thread of the subgroup that has the same byte as this one."""
    others = u32(0)
    if has_subgroups():
        for bit in 1, 2, 4, 8, 16, 32, 64, 128:
            votes = ballot(byte & bit != 0)
            others |= ~votes if byte & bit else votes
    else:
        offered = _offered(u8(byte))
        for lane in range(SUBGROUP):
            others |= u32(offered[subgroup_id() * SUBGROUP + lane] != u8(byte)) << (u32(lane) & 31)
    return ~others


@func
def block_scan(value: Any) -> tuple[Any, Any]:
    """The sum of some integers over the threads before this one, and over the whole workgroup."""
    within, subgroups = _subgroup_scan(value), (workgroup_size() + SUBGROUP - 1) // SUBGROUP
    sums = _shared_for(value, subgroups)
    barrier()
    if lane_id() == SUBGROUP - 1 or thread_id() == workgroup_size() - 1:
        sums[subgroup_id()] = within
    barrier()
    before, total = within - value, value - value
    for k in range(subgroups):
        total += sums[k]
        if k < subgroup_id():
            before += sums[k]
    return before, total


@func
def _subgroup_scan(value: Any) -> Any:
    """The sum over the subgroup's threads up to and including this one."""
    if has_subgroups():
        for reach in 1, 2, 4, 8, 16:
            earlier = shuffle(value, lane_id() - reach)
            if lane_id() >= reach:
                value += earlier
    else:
        offered = _offered(value)
        for thread in range(thread_id() - lane_id(), thread_id()):
            value += offered[thread]
    return value


@func
def _offered(value: Any) -> Any:
    """A shared array with each thread's value."""
    values = _shared_for(value, workgroup_size())
    barrier()
    values[thread_id()] = value
    barrier()
    return values


@func
def _shared_for(value: Any, size: int) -> Any:
    return shared(vec(len(value), type_of(value)) if shape_of(value) else type_of(value), size)
