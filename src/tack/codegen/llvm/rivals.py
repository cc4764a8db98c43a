"""Choosing between two versions of a loop by timing them, where an estimate cannot tell.

They give the same bits, so any iteration may go to either. Now and then a chunk is cut in two, and
each version is timed on one half. So the choice follows the data, and nothing is compiled again.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

from tack.codegen.llvm.writer import Reg, Writer, constant

Version: TypeAlias = Callable[[Reg, Reg], list[Reg]]
"""Runs a range of iterations, and gives whether the launch was stopped."""

_FIRST_TRIALS, _PERIOD = 8, 47
"""The first chunks are all trials, and then one in so many. It is prime, to fit no launch."""

_NOISE = 2000
"""In nanoseconds. Times that are shorter than this say little."""

_LARGEST_VOTE, _MEMORY = 0.3, 0.8


def run_quicker(
    w: Writer, first: Version, second: Version, begin: Reg, end: Reg, grain: int, suffix: str
) -> Reg:
    """Threads share the tally with no lock, since a vote that is lost does no harm."""
    chunks_at = w.module.variable(f"chunks{suffix}", constant("i64", 0))
    lead_at = w.module.variable(f"lead{suffix}", constant("double", 0.1))
    chunks, lead = _read(w, chunks_at, "i64"), _read(w, lead_at, "double")
    half = w.binary("mul", w.binary("udiv", w.binary("sub", end, begin), 2 * grain), grain)
    is_divisible = w.binary("icmp sgt", half, 0)
    _write(w, chunks_at, w.binary("add", chunks, w.convert("zext", is_divisible, "i64")))
    is_early = w.binary("icmp slt", chunks, _FIRST_TRIALS)
    is_due = w.binary("or", is_early, w.binary("icmp eq", w.binary("urem", chunks, _PERIOD), 0))

    def run(is_first: Reg, begin: Reg, end: Reg) -> list[Reg]:
        return w.either(is_first, lambda: first(begin, end), lambda: second(begin, end))

    def trial() -> list[Reg]:
        # They take turns to start, since the later one finds the cache warmer.
        first_starts, middle = w.convert("trunc", chunks, "i1"), w.binary("sub", end, half)
        start = w.call("i64", 1, "tack_now")
        (stopped,) = run(first_starts, begin, middle)
        between = w.call("i64", 1, "tack_now")
        other = w.binary("xor", first_starts, 1)
        outcome = w.either(stopped, lambda: [stopped], lambda: run(other, middle, end))
        late = _real(w, w.binary("sub", w.call("i64", 1, "tack_now"), between))
        scale = w.binary("fdiv", _real(w, half), _real(w, w.binary("sub", middle, begin)))
        early = w.binary("fmul", _real(w, w.binary("sub", between, start)), scale)
        total = w.binary("fadd", w.binary("fadd", early, late), _NOISE)
        vote = w.select(first_starts, w.binary("fsub", late, early), w.binary("fsub", early, late))
        vote = w.intrinsic("minnum", w.binary("fdiv", vote, total), _LARGEST_VOTE)
        vote = w.intrinsic("maxnum", vote, -_LARGEST_VOTE)
        _write(w, lead_at, w.binary("fadd", w.binary("fmul", lead, _MEMORY), vote))
        return outcome

    is_trial = w.binary("and", is_divisible, is_due)
    return w.either(is_trial, trial, lambda: run(w.binary("fcmp oge", lead, 0), begin, end))[0]


def _real(w: Writer, value: Reg) -> Reg:
    return w.convert("sitofp", value, "double")


def _read(w: Writer, address: Reg, element: str) -> Reg:
    return w.define(element, 1, f"load atomic {element}, {address} monotonic, align 8")


def _write(w: Writer, address: Reg, value: Reg) -> None:
    w.line(f"store atomic {value}, {address} monotonic, align 8")
