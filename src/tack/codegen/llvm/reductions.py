"""Reductions: a running total in each lane, one partial for each block, and their final sum.

Which iterations form a block depends only on their number, so the result has the same bits on
any number of threads. Float sums lose no more than pairwise summation would: f32 is summed in
f64, and f64 keeps the rounding error of each addition in a second word (Knuth's two-sum).
"""

from __future__ import annotations

from tack.codegen.llvm.masks import Masks
from tack.codegen.llvm.operations import cast, compute
from tack.codegen.llvm.writer import Reg, Writer, constant, element_of
from tack.compiler import ir
from tack.compiler.ir.opcodes import identity
from tack.lang.types import f64

MAX_BLOCKS = 256
PARTIAL_WORDS = 2


class Total:
    """The state of one accumulator, in some number of lanes. Its partial takes `size` words."""

    def __init__(self, writer: Writer, accumulator: ir.Accumulator, lanes: int) -> None:
        self.writer, self.parts = writer, accumulator.parts
        self.opcode, self.type = accumulator.opcode, accumulator.type
        self.carrier = f64 if accumulator.is_float_sum else self.type
        self.compensated = self.opcode == "add" and self.type is f64
        self.size = PARTIAL_WORDS * len(self.parts)
        empty = constant(element_of(self.carrier), identity(self.opcode, self.type), lanes)
        starts = [empty] * (1 + self.compensated) + self._neutrals(lanes)[1:]
        self.words = [writer.variable(start) for start in starts]

    def add(self, values: list[Reg], masks: Masks) -> None:
        w, lanes = self.writer, self.words[0].lanes
        values = list(map(masks.blend, values, self._neutrals(values[0].lanes)))
        while (half := values[0].lanes // 2) >= lanes:
            # Several gangs at a time are first combined by pairs.
            low, high = ([w.shuffle(x, x, range(k, k + half)) for x in values] for k in (0, half))
            if values[1:]:
                values = self._first(low, high)
            else:
                values = [compute(w, self.opcode, self.type, *low, *high)]
        self._absorb([cast(w, values[0], self.type, self.carrier), *values[1:]])

    def save(self, partial: Reg) -> None:
        """Fold the lanes into one, and store it as a block's partial."""
        w = self.writer
        words = [w.get(word) for word in self.words]
        while (half := words[0].lanes // 2) > 0:
            low = [w.shuffle(word, word, range(half)) for word in words]
            words = self._combine(low, [w.shuffle(x, x, range(half, 2 * half)) for x in words])
        for k, word in enumerate(words):
            w.store(w.offset(partial, "i64", k), word)

    def add_partial(self, partial: Reg) -> None:
        w = self.writer
        self._absorb(
            [w.load(w.offset(partial, "i64", k), x.element) for k, x in enumerate(self.words)]
        )

    def results(self) -> list[Reg]:
        w = self.writer
        total, *rest = (w.get(word) for word in self.words)
        if self.compensated:
            # Once the sum is infinite or NaN, its error means nothing.
            error = rest.pop()
            total = w.select(
                w.binary("fcmp uno", error, error), total, w.binary("fadd", total, error)
            )
        return [cast(w, total, self.carrier, self.type), *rest]

    def _neutrals(self, lanes: int) -> list[Reg]:
        return [constant(element_of(x.type), identity(x.opcode, x.type), lanes) for x in self.parts]

    def _first(self, old: list[Reg], new: list[Reg]) -> list[Reg]:
        """The tuple that comes first, in each lane."""
        w, wins = self.writer, constant("i1", 0, old[0].lanes)
        for part, a, b in reversed([*zip(self.parts, old, new, strict=True)]):
            beats = compute(w, "lt" if part.opcode == "min" else "gt", part.type, b, a)
            is_tie = compute(w, "eq", part.type, a, b)
            if part.type.is_float:
                a_is_nan, b_is_nan = (w.binary("fcmp uno", x, x) for x in (a, b))
                beats = w.binary("or", beats, a_is_nan)
                is_tie = w.binary("or", is_tie, w.binary("and", a_is_nan, b_is_nan))
            wins = w.select(is_tie, wins, beats)
        return [w.select(wins, b, a) for a, b in zip(old, new, strict=True)]

    def _absorb(self, words: list[Reg]) -> None:
        combined = self._combine([self.writer.get(word) for word in self.words], words)
        for word, value in zip(self.words, combined, strict=True):
            self.writer.set(word, value)

    def _combine(self, old: list[Reg], new: list[Reg]) -> list[Reg]:
        if self.parts[1:]:
            return self._first(old, new)
        w, a, b = self.writer, old[0], new[0]
        total = compute(w, self.opcode, self.carrier, b, a)
        if not self.compensated:
            return [total]
        b_kept = w.binary("fsub", total, a)
        a_lost = w.binary("fsub", a, w.binary("fsub", total, b_kept))
        error = w.binary("fadd", a_lost, w.binary("fsub", b, b_kept))
        for earlier in (*new[1:], *old[1:]):
            error = w.binary("fadd", earlier, error)
        return [total, error]
