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
    """The state of one accumulator, in some number of lanes."""

    def __init__(self, writer: Writer, accumulator: ir.Accumulator, lanes: int) -> None:
        self.writer = writer
        self.opcode, self.type = accumulator.opcode, accumulator.type
        self.carrier = f64 if accumulator.is_float_sum else self.type
        self.compensated = self.opcode == "add" and self.type is f64
        empty = constant(element_of(self.carrier), identity(self.opcode, self.type), lanes)
        self.words = [writer.variable(empty) for _ in range(1 + self.compensated)]

    def add(self, value: Reg, masks: Masks) -> None:
        w, lanes = self.writer, self.words[0].lanes
        neutral = constant(value.element, identity(self.opcode, self.type), value.lanes)
        value = masks.blend(value, neutral)
        while (half := value.lanes // 2) >= lanes:
            # Several gangs at a time are first combined by pairs.
            low, high = (w.shuffle(value, value, range(k, k + half)) for k in (0, half))
            value = compute(w, self.opcode, self.type, low, high)
        self._absorb([cast(w, value, self.type, self.carrier)])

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
        w, element = self.writer, element_of(self.carrier)
        self._absorb([w.load(w.offset(partial, "i64", k), element) for k in range(len(self.words))])

    def result(self) -> Reg:
        w = self.writer
        total, *errors = (w.get(word) for word in self.words)
        for error in errors:
            # Once the sum is infinite or NaN, its error means nothing.
            total = w.select(
                w.binary("fcmp uno", error, error), total, w.binary("fadd", total, error)
            )
        return cast(w, total, self.carrier, self.type)

    def _absorb(self, words: list[Reg]) -> None:
        combined = self._combine([self.writer.get(word) for word in self.words], words)
        for word, value in zip(self.words, combined, strict=True):
            self.writer.set(word, value)

    def _combine(self, old: list[Reg], new: list[Reg]) -> list[Reg]:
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
