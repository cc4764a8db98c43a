"""Which lanes of a gang are active. Code with any effect runs only while at least one is.

A *mask* has one sign bit for each lane. With mask registers that is LLVM's vector of i1. Without,
it is a vector of i32, as comparisons leave it: LLVM would pack a vector of i1 into narrow integers
at the end of every block, and unpack it again for every blend.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from tack.codegen.llvm.target import Target
from tack.codegen.llvm.writer import Reg, Writer, constant, constants, long


class Masks:
    """Keeps the current mask, and writes the instructions that work on masks.

    Attributes:
        current: The mask of the active lanes, or None where all are known to be.
    """

    def __init__(self, writer: Writer, target: Target, lanes: int) -> None:
        self._writer = writer
        self._element = "i1" if target.predicated or lanes == 1 else "i32"
        self._native = target.lanes
        self._origins: dict[Reg, Reg] = {}
        self.lanes = lanes
        self.current: Reg | None = None

    @property
    def active(self) -> Reg:
        return self.current or constant(self._element, -1, self.lanes)

    @property
    def nobody(self) -> Reg:
        return constant(self._element, 0, self.lanes)

    def of(self, condition: Reg) -> Reg:
        """A vector of truth values as a mask."""
        if condition in self._origins:
            return self._origins[condition]
        w, mask = self._writer, self._writer.convert("sext", condition, self._element)
        if mask is condition or not condition.text.startswith("%"):
            return mask
        # The fence makes no code. It keeps the optimizer from narrowing the mask again.
        fenced = w.intrinsic("arithmetic.fence", w.convert("bitcast", mask, "float"))
        return w.convert("bitcast", fenced, self._element)

    def truths(self, mask: Reg) -> Reg:
        """A mask as a vector of truth values."""
        condition = mask if mask.element == "i1" else self._writer.binary("icmp slt", mask, 0)
        self._origins[condition] = mask
        return condition

    def under(self, first: Reg, stop: Reg) -> Reg:
        """The lanes whose index is under `stop`, if lane 0 has `first`."""
        w = self._writer
        left = w.splat(w.convert("trunc", w.binary("sub", stop, first), "i32"), self.lanes)
        return self.of(w.binary("icmp slt", constants("i32", range(self.lanes)), left))

    def parted(self, condition: Reg) -> tuple[Reg, Reg]:
        """The active lanes in which `condition` holds, and those in which it does not."""
        w, holds = self._writer, self.of(condition)
        fails = w.binary("xor", holds, -1)
        if self.current is None:
            return holds, fails
        return w.binary("and", self.current, holds), w.binary("and", self.current, fails)

    def blend(self, new: Reg, old: Reg) -> Reg:
        """`new` in the active lanes, and `old` in the others."""
        return self._writer.select(self.truths(self.current), new, old) if self.current else new

    def any(self, mask: Reg) -> Reg:
        return self._writer.binary("icmp ne", self.bits(self._folded("or", mask)), 0)

    def all(self, mask: Reg) -> Reg:
        return self._writer.binary("icmp eq", self.bits(self._folded("and", mask)), -1)

    def bits(self, mask: Reg) -> Reg:
        element = f"i{mask.lanes}"
        return self._writer.define(element, 1, f"bitcast {self.truths(mask)} to {element}")

    def _folded(self, instruction: str, mask: Reg) -> Reg:
        """The registers of a wide mask, combined into one."""
        w = self._writer
        while (half := mask.lanes // 2) >= self._native:
            low, high = (w.shuffle(mask, mask, range(k, k + half)) for k in (0, half))
            mask = w.binary(instruction, low, high)
        return mask

    @contextmanager
    def each_lane(self) -> Iterator[Reg]:
        """Loop over the numbers of the active lanes, in order."""
        w = self._writer
        if self.lanes == 1:
            yield long(0)
        elif self.current is None:
            with w.count(long(0), long(self.lanes)) as lane:
                yield lane
        else:
            left = w.variable(w.convert("zext", self.bits(self.current), "i64"))
            with w.while_(lambda: w.binary("icmp ne", w.get(left), 0)):
                bits = w.get(left)
                w.set(left, w.binary("and", bits, w.binary("sub", bits, 1)))
                yield w.intrinsic("cttz", bits, constant("i1", 1))
