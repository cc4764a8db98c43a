"""Listing the leaves by their flags."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tack import Array, empty, func, vec4
from tack.algorithms.streams import Emitter, ScatterPlan, Stream, append
from tack.dataset.amr.boxes import parts_of, shifted
from tack.dataset.amr.leaves import NO_LEAF, Leaves
from tack.dataset.amr.values import BoxValues
from tack.lang.types import DTypeLike, i32


def scatter_jobs(
    emit: Emitter, jobs: Array, dtypes: Sequence[DTypeLike], *args: Any
) -> list[Array]:
    """`scatter` with a job as each item. A job that appends nothing runs only once."""
    plan = ScatterPlan([len(jobs)], len(dtypes), jobs.device, by_item=True)
    plan.count(0, emit, jobs, *args)
    sizes = zip(plan.totals(), dtypes, strict=True)
    outputs = [empty(size, dtype, device=jobs.device) for size, dtype in sizes]
    plan.write(0, emit, outputs, jobs, *args)
    return outputs


def listed_leaves(leaves: Leaves, mask: int = 0, bits: int = 0) -> Array:
    """The places of the leaves whose flags have these bits within a mask."""
    operands = leaves.flags, int(mask | NO_LEAF), int(bits)
    return scatter_jobs(_list, leaves.jobs, [vec4(i32)], *operands)[0]


@func
def _list(n: int, jobs: Array, flags: BoxValues, mask: int, bits: int, out: Stream) -> None:
    place, _, (nx, ny, nz) = parts_of(jobs[n])
    start, (_, row, layer) = flags.offset(place), flags.strides(place)
    for k in range(nz):
        for j in range(ny):
            for i in range(nx):
                if flags.flat[start + i + j * row + k * layer] & mask == bits:
                    append(out, shifted(place, [i, j, k]))
