"""Count, scan and write in one step, for items that each give any number of outputs.

The items are cut into chunks, and a chunk is visited twice by the same device function: once to
count what it appends, and once to write that. Only the chunks' counts are stored and scanned.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from types import FunctionType
from typing import Any, TypeAlias

from tack.algorithms.scan import scan_counts
from tack.algorithms.tiles import ceil_div
from tack.arrays.array import Array
from tack.arrays.creation import empty
from tack.arrays.inputs import DeviceLike, checked_size
from tack.lang.decorators import func
from tack.lang.intrinsics import Storage, local_array, require
from tack.lang.types import DTypeLike, i64
from tack.runtime.arguments import device_of
from tack.runtime.devices import backend_of
from tack.runtime.kernel import Kernel, kernel

Stream: TypeAlias = tuple[Array | None, Storage, int]
"""One output of a scatter: its array unless it is being counted, all cursors, and its number."""

Emitter: TypeAlias = Callable[..., None]


def scatter(
    emit: Emitter, count: int, dtypes: Sequence[DTypeLike], *args: Any, device: DeviceLike = None
) -> tuple[Array, ...]:
    """Run a device function for each of `count` items, and collect what it appends.

    The outputs have exactly their size, and are in the order of the items on every device. The host
    waits once, for all their sizes.

    Args:
        emit: A `@tack.func`, called as `emit(item, *args, *streams)`. It calls `append` on the
            streams, any number of times. It runs twice for an item, and must append alike.
        count: The number of items.
        dtypes: The element type of each stream.
        *args: What a kernel could take: arrays, numbers, tuples and device classes.
        device: By default, that of the arrays among `args`.

    Returns:
        An array for each stream.

    Examples:
        >>> from tack.algorithms import append, scatter
        >>> @tack.func
        ... def repeat(i, counts, copies):
        ...     for _ in range(counts[i]):
        ...         append(copies, i)
        >>> (copies,) = scatter(repeat, 3, [tack.i32], tack.array([2, 0, 1]))
        >>> copies.numpy().tolist()
        [0, 0, 2]
    """
    if not isinstance(dtypes, Sequence) or isinstance(dtypes, str):
        raise TypeError(f"dtypes must be a list with a type for each stream, such as [{dtypes}]")
    device = device or device_of(args)
    plan = ScatterPlan([checked_size(count)], len(dtypes), device)
    plan.count(0, emit, *args)
    sizes = zip(plan.totals(), dtypes, strict=True)
    outputs = tuple(empty(size, dtype, device=device) for size, dtype in sizes)
    plan.write(0, emit, outputs, *args)
    return outputs


@func
def append(stream: Stream, value: Any) -> int:
    """In a function that `scatter` runs, add a value to a stream, and give the value's index.

    The index is right only while writing, so append it to another stream, but do not test it.

    >>> from tack.algorithms import append, scatter
    >>> @tack.func
    ... def halves(i, x, values, places):
    ...     if x[i] % 2 == 0:
    ...         append(places, (i, append(values, x[i] // 2)))
    >>> x = tack.array([8, 3, 4])
    >>> [out.numpy().tolist() for out in scatter(halves, 3, [tack.i32, tack.vec2(tack.i32)], x)]
    [[4, 2], [[0, 0], [2, 1]]]
    """
    require(len(stream) == 3, "append takes a stream of `scatter` first")
    place, array = reserve(stream, 1), stream[0]
    if array is not None and place < len(array):
        array[place] = value
    return place


@func
def reserve(stream: Stream, count: int) -> int:
    """Make room for so many values in a stream, and give the index of the first."""
    _, cursors, k = stream
    place: int = cursors[k]
    cursors[k] = place + count
    return place


@func
def is_counting(stream: Stream) -> bool:
    """Whether the stream has no array to write to, as a constant."""
    return stream[0] is None


class ScatterPlan:
    """The steps of `scatter`, for several ranges of items that append to the same streams in turn.

    Count every range, read the `totals`, and then write the ranges in any order. The writing pass
    skips a chunk that appends nothing.

    Args:
        sizes: The number of items in each range.
        weight: About how many elements an item reads, if it is more than a cell's few.
    """

    def __init__(
        self, sizes: Sequence[int], streams: int, device: DeviceLike, *, weight: int = 1
    ) -> None:
        self._is_wide = backend_of(device).prefers_workgroups
        # A CPU's thread does best with a long chunk, and a GPU's threads side by side.
        shortest, most = (1, 2**21) if self._is_wide else (256, 2**10)
        self._ranges = [(size, max(shortest // weight, ceil_div(size, most), 1)) for size in sizes]
        chunks = (ceil_div(size, chunk) for size, chunk in self._ranges)
        *self._first_chunks, count = itertools.accumulate(chunks, initial=0)
        self._starts = empty((streams, count + 1), i64, device=device)

    def count(self, index: int, emit: Emitter, *args: Any) -> None:
        if self._ranges[index][0]:
            _kernel_for(emit, _count)(
                *self._arguments(index), emit, (None,) * len(self._starts), args
            )

    def totals(self) -> list[int]:
        """The size of each stream."""
        starts = self._starts
        if starts.shape[1] == 1:
            return [0] * len(starts)
        totals = empty(len(starts), i64, device=starts.device)
        if self._is_wide:
            scan_counts(flat := starts.reshape(-1), flat, inclusive=False)
            _sum_streams(starts, totals)
        else:
            _scan(starts, totals)
        return totals.numpy().tolist()  # type: ignore[no-any-return]

    def write(self, index: int, emit: Emitter, outputs: Sequence[Array | None], *args: Any) -> None:
        """A stream whose output is None is only counted."""
        if self._ranges[index][0]:
            _kernel_for(emit, _write)(*self._arguments(index), emit, tuple(outputs), args)

    def _arguments(self, index: int) -> tuple[int, int, int, Array]:
        return *self._ranges[index], self._first_chunks[index], self._starts


def _kernel_for(emit: Emitter, loop: Any) -> Kernel[None]:
    """Each emitter has kernels of its own, so that warm calls are quick and profiles name it."""
    if not isinstance(emit, FunctionType):
        raise TypeError(f"scatter takes a @tack.func first, not {emit!r}")
    kernels = vars(emit).setdefault("__tack_scatter__", {})
    if loop not in kernels:
        copy = FunctionType(loop.__code__, loop.__globals__)
        copy.__qualname__ = f"{loop.__name__[1:]}({emit.__name__})"
        kernels[loop] = kernel(lanes=1)(copy)
    return kernels[loop]  # type: ignore[no-any-return]


@func
def _visit(
    items: range, emit: Emitter, outputs: Sequence[Array | None], cursors: Storage, args: Any
) -> None:
    streams = tuple((array, cursors, k) for k, array in enumerate(outputs))
    for item in items:
        emit(item, *args, *streams)


def _count(
    size: int,
    chunk: int,
    first: int,
    counts: Array,
    emit: Emitter,
    outputs: Sequence[Array | None],
    args: Any,
) -> None:
    for c in range(ceil_div(size, chunk)):
        cursors = local_array(i64, len(outputs))
        _visit(range(c * chunk, min((c + 1) * chunk, size)), emit, outputs, cursors, args)
        for k, _ in enumerate(outputs):
            counts[k, first + c] = cursors[k]
            if first + c + 2 == counts.shape[1]:
                counts[k, first + c + 1] = 0


def _write(
    size: int,
    chunk: int,
    first: int,
    starts: Array,
    emit: Emitter,
    outputs: Sequence[Array | None],
    args: Any,
) -> None:
    for c in range(ceil_div(size, chunk)):
        cursors, has_output = local_array(i64, len(outputs)), False
        for k, _ in enumerate(outputs):
            cursors[k] = starts[k, first + c] - starts[k, 0]
            has_output |= starts[k, first + c + 1] > starts[k, first + c]
        if has_output:
            _visit(range(c * chunk, min((c + 1) * chunk, size)), emit, outputs, cursors, args)


@kernel(lanes=1)
def _scan(counts: Array, totals: Array) -> None:
    """An exclusive scan of each stream's counts, which end with a zero."""
    for k in range(len(counts)):
        total = i64(0)
        for c in range(counts.shape[1]):
            counts[k, c], total = total, total + counts[k, c]
        totals[k] = total


@kernel
def _sum_streams(starts: Array, totals: Array) -> None:
    """One scan has run through all the streams, so each starts where the one before it ended."""
    for k in range(len(starts)):
        totals[k] = starts[k, starts.shape[1] - 1] - starts[k, 0]
