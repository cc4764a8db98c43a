"""Count, scan and write in one step, for items that each give any number of outputs.

The items are cut into chunks, and a chunk is visited twice by the same device function: once to
count what it appends, and once to write that. Only the chunks' counts are stored and scanned.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from types import FunctionType
from typing import Any, TypeAlias

from tack.algorithms.look_back import OnePassScan, padded
from tack.algorithms.tiles import ITEMS_PER_THREAD, THREADS, TILE, ceil_div, takes_tiles
from tack.arrays.array import Array
from tack.arrays.creation import empty
from tack.arrays.inputs import DeviceLike, checked_size
from tack.lang.decorators import func
from tack.lang.intrinsics import Storage, group_id, local_array, require, thread_id
from tack.lang.subgroups import block_scan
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
        by_item: Whether each item is a chunk, so that `start_of` can tell any item's place.

    Attributes:
        ends: For each stream and chunk, its count, and after `totals` where it ends.
    """

    def __init__(
        self,
        sizes: Sequence[int],
        streams: int,
        device: DeviceLike,
        *,
        weight: int = 1,
        by_item: bool = False,
    ) -> None:
        backend = backend_of(device)
        # A CPU's thread does best with a long chunk, and a GPU's threads side by side.
        shortest, most = (1, 2**18) if backend.prefers_workgroups else (256 // weight, 2**10)
        most = 2**21 if backend.guarantees_progress else most
        self._ranges = [(n, 1 if by_item else max(shortest, ceil_div(n, most), 1)) for n in sizes]
        chunks = (ceil_div(size, chunk) for size, chunk in self._ranges)
        *self._first_chunks, self._chunks = itertools.accumulate(chunks, initial=0)
        self.ends = empty((streams, padded(self._chunks)), i64, device=device)
        self._one_pass = None
        if backend.guarantees_progress:
            self._one_pass = OnePassScan(streams, self._chunks, self.ends.reshape(-1))

    def count(self, index: int, emit: Emitter, *args: Any) -> None:
        if self._ranges[index][0]:
            outputs, words = (None,) * len(self.ends), self._one_pass and self._one_pass.words
            _kernel_for(emit, _count)(*self._arguments(index), emit, outputs, args, words)

    def totals(self) -> list[int]:
        """The size of each stream."""
        if not self._chunks:
            return [0] * len(self.ends)
        if self._one_pass:
            totals = self._one_pass.run(inclusive=True)
        else:
            totals = empty(len(self.ends), i64, device=self.ends.device)
            (_scan_in_workgroups if takes_tiles(totals) else _scan)(self.ends, self._chunks, totals)
        return totals.numpy().tolist()  # type: ignore[no-any-return]

    def write(self, index: int, emit: Emitter, outputs: Sequence[Array | None], *args: Any) -> None:
        """A stream whose output is None is only counted."""
        if self._ranges[index][0]:
            _kernel_for(emit, _write)(*self._arguments(index), emit, tuple(outputs), args)

    def _arguments(self, index: int) -> tuple[int, int, int, Array]:
        return *self._ranges[index], self._first_chunks[index], self.ends


@func
def start_of(ends: Array, stream: int, chunk: int) -> int:
    """Where a chunk's values start in a stream, from a plan's `ends`."""
    return ends[stream, chunk - 1] if chunk else i64(0)  # type: ignore[no-any-return]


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
    words: Array | None,
) -> None:
    """It also clears the scan's `words`, which spares a launch."""
    chunks = ceil_div(size, chunk)
    for c in range(chunks):
        cursors = local_array(i64, len(outputs))
        _visit(range(c * chunk, min((c + 1) * chunk, size)), emit, outputs, cursors, args)
        for k, _ in enumerate(outputs):
            counts[k, first + c] = cursors[k]
        if words is not None:
            while c < len(words):
                words[c], c = 0, c + chunks


def _write(
    size: int,
    chunk: int,
    first: int,
    ends: Array,
    emit: Emitter,
    outputs: Sequence[Array | None],
    args: Any,
) -> None:
    for c in range(ceil_div(size, chunk)):
        cursors, has_output = local_array(i64, len(outputs)), False
        for k, _ in enumerate(outputs):
            cursors[k] = start_of(ends, k, first + c)
            has_output |= ends[k, first + c] > cursors[k]
        if has_output:
            _visit(range(c * chunk, min((c + 1) * chunk, size)), emit, outputs, cursors, args)


@kernel(lanes=1)
def _scan(counts: Array, chunks: int, totals: Array) -> None:
    for k in range(len(counts)):
        total = i64(0)
        for c in range(chunks):
            counts[k, c] = total = total + counts[k, c]
        totals[k] = total


@kernel
def _scan_in_workgroups(counts: Array, chunks: int, totals: Array) -> None:
    """As `_scan`, with a workgroup that takes a stream's tiles in turn."""
    for _ in range(len(counts) * THREADS):
        k, total = group_id(), i64(0)
        for tile in range(0, chunks, TILE):
            first = tile + thread_id() * ITEMS_PER_THREAD
            run, own = range(first, min(first + ITEMS_PER_THREAD, chunks)), i64(0)
            for c in run:
                own += counts[k, c]
            end, in_tile = block_scan(own)
            for c in run:
                end += counts[k, c]
                counts[k, c] = total + end
            total += in_tile
        if thread_id() == 0:
            totals[k] = total
