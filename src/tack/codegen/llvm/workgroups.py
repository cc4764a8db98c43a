"""A workgroup's threads, run a gang at a time from one barrier to the next."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable

from tack.codegen.llvm.gang import Gang
from tack.codegen.llvm.reductions import PARTIAL_WORDS, Total
from tack.codegen.llvm.writer import element_of, long
from tack.compiler import ir
from tack.lang.errors import CompileError

MAX_KEPT_BYTES = 1024 * 1024
"""The most that a group's threads may keep across barriers. It lives on one thread's stack."""


def allocate_kept(gang: Gang, loop: ir.Parallel) -> None:
    """Give every thread, not only every lane, the scratch that more than one stretch touches."""
    stretches = Counter(
        buffer
        for threads in ir.walk([loop])
        if isinstance(threads, ir.Threads)
        for buffer in _scratch_of(threads)
    )
    kept = [buffer for buffer, count in stretches.items() if count > 1]
    if sum(buffer.nbytes for buffer in kept) * loop.group_size > MAX_KEPT_BYTES:
        assert loop.position
        raise CompileError(
            f"a workgroup's locals and scratch may keep {MAX_KEPT_BYTES // 1024} KiB across "
            "barriers: keep less, or lower workgroup_size",
            [loop.position],
        )
    padded = -(-loop.group_size // gang.lanes) * gang.lanes
    for buffer in kept:
        gang.kept[buffer] = gang.writer.stack(element_of(buffer.type), buffer.size * padded, 64)


def emit_threads(gang: Gang, threads: ir.Threads, run_gang: Callable[[ir.Threads], None]) -> None:
    w, size = gang.writer, long(threads.size)
    totals = [Total(w, accumulator, gang.lanes) for accumulator in threads.accumulators]
    gang.totals.update(zip(threads.accumulators, totals, strict=True))
    with w.count(long(0), size, gang.lanes) as first:
        gang.registers[threads.arguments[0]] = first
        for buffer in _scratch_of(threads):
            if buffer in gang.kept:
                start = w.binary("mul", first, buffer.size)
                gang.addresses[buffer] = w.offset(gang.kept[buffer], element_of(buffer.type), start)
        if threads.size % gang.lanes:
            gang.masks.current = gang.masks.under(first, size)
        run_gang(threads)
        gang.masks.current = None
    for accumulator, total, result in zip(
        threads.accumulators, totals, threads.results, strict=True
    ):
        partial, whole = w.stack("i64", PARTIAL_WORDS), Total(w, accumulator, 1)
        total.save(partial)
        whole.add_partial(partial)
        (gang.registers[result],) = whole.results()


def _scratch_of(threads: ir.Threads) -> dict[ir.Buffer, None]:
    buffers = (s.buffer for s in ir.walk([threads]) if isinstance(s, ir.Access | ir.Clear))
    return {buffer: None for buffer in buffers if buffer.space is ir.Space.SCRATCH}
