"""The emitter's state within one LLVM function: where each value is, and in what form."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from tack.codegen.llvm.masks import Masks
from tack.codegen.llvm.target import Target
from tack.codegen.llvm.writer import Module, Reg, Writer, constant, constants, element_of
from tack.compiler import ir
from tack.compiler.passes.uniformity import Stride, Uniformity
from tack.lang.types import bool_, i32, i64

if TYPE_CHECKING:
    from tack.codegen.llvm.fuel import Fuel
    from tack.codegen.llvm.reductions import Total

JOB = Reg("ptr", 1, "%job")
"""The launch in progress, which the runtime's functions take first."""


class Gang:
    """Neighbouring iterations that run side by side, one in each lane.

    Attributes:
        is_disjoint: Whether an array that is written overlaps no other.
        registers: A vector for a varying value, and for any other its scalar in lane 0.
        deferred: What computes each value that is made anew wherever it is needed.
        addresses: The start of each buffer.
        kept: Where a workgroup's threads keep scratch across barriers, one gang after another.
        is_private: For a target of atomics, whether it is this thread's alone: None if always.
        streams: For a store that may bypass the cache, whether it does in this launch.
        totals: The running state of each reduction.
        fuel: None in a function that cannot be interrupted.
        special: Emitters that replace the usual ones for particular statements.
    """

    def __init__(self, module: Module, target: Target, lanes: int, uniformity: Uniformity) -> None:
        self.writer = Writer(module)
        self.target = target
        self.lanes = lanes
        self.uniformity = uniformity
        self.is_disjoint = False
        self.masks = Masks(self.writer, target, lanes)
        self.registers: dict[ir.Value, Reg] = {}
        self.deferred: dict[ir.Value, Callable[[], Reg]] = {}
        self.addresses: dict[ir.Buffer, Reg] = {}
        self.kept: dict[ir.Buffer, Reg] = {}
        self.is_private: dict[ir.Buffer, Reg | None] = {}
        self.streams: dict[ir.Statement, Reg] = {}
        self.totals: dict[ir.Accumulator, Total] = {}
        self.fuel: Fuel | None = None
        self.special: dict[ir.Statement, Callable[[], None]] = {}
        self._spilled: dict[ir.Value, Reg] = {}

    @contextmanager
    def widened(self, lanes: int) -> Iterator[None]:
        """Emit for more lanes for a while. Code that has scratch cannot be."""
        outer = self.lanes, self.masks
        self.lanes, self.masks = lanes, Masks(self.writer, self.target, lanes)
        yield
        self.lanes, self.masks = outer

    @contextmanager
    def on_one_lane(self) -> Iterator[None]:
        """The same, for plain scalar code. Code that has totals cannot be emitted so either."""
        outer = self.uniformity, self.deferred
        self.uniformity, self.deferred = Uniformity(None, {}), {}
        with self.widened(1):
            yield
        self.uniformity, self.deferred = outer

    def stride(self, value: ir.Value) -> Stride:
        return self.uniformity.strides.get(value, 0)

    def scalar(self, value: ir.Value) -> Reg:
        """A uniform value, or the first lane of an affine one."""
        if isinstance(value, ir.Const):
            return constant(element_of(value.type), value.value)
        return self.deferred[value]() if value in self.deferred else self.registers[value]

    def vector(self, value: ir.Value) -> Reg:
        """Any value, with one lane for each of the gang's."""
        spread = self.writer.splat(self.scalar(value), self.lanes)
        if stride := self.stride(value):
            steps = [i64.wrap(stride * lane) for lane in range(self.lanes)]
            return self.writer.binary("add", spread, constants("i64", steps))
        return spread

    def like(self, value: ir.Value, model: ir.Value) -> Reg:
        """`value` in the form that `model` is kept in."""
        return self.vector(value) if self.stride(model) is None else self.scalar(value)

    def zero(self, model: ir.Value) -> Reg:
        lanes = self.lanes if self.stride(model) is None else 1
        return constant(element_of(model.type), 0, lanes)

    @contextmanager
    def each_lane(self, values: Sequence[ir.Value]) -> Iterator[Reg]:
        """Loop over the active lanes, in order, to take those of `values` with `lane`."""
        # Lanes come from memory, by loads that LLVM may not undo. It would store the whole vector
        # again at every turn, or extract lanes so late that updates wait for each other's address.
        for value in values:
            if self.stride(value) is None and value.type is not bool_:
                vector = self.scalar(value)
                self._spilled[value] = self.writer.stack(vector.element, self.lanes, 64)
                self.writer.store(self._spilled[value], vector)
        with self.masks.each_lane() as lane:
            yield lane
        self._spilled.clear()

    def lane(self, value: ir.Value, lane: Reg | int) -> Reg:
        """One lane of any value."""
        w, stride, element = self.writer, self.stride(value), element_of(value.type)
        if value in self._spilled:
            address = w.offset(self._spilled[value], element, lane)
            return w.define(element, 1, f"load volatile {element}, {address}")
        if stride is None and value.type is i64 and self.uniformity.is_evenly_spaced(value):
            # Scalar arithmetic, which LLVM takes out of loops, beats picking a vector apart.
            op = self.uniformity.definitions[value]
            return w.binary(op.opcode, *(self.lane(x, lane) for x in op.operands))
        if not stride:
            return w.extract(self.scalar(value), lane)
        step = w.binary("mul", lane, stride) if isinstance(lane, Reg) else i64.wrap(lane * stride)
        return w.binary("add", self.scalar(value), step)

    def narrow(self, value: ir.Value, depth: int = 6) -> Reg:
        """The low 32 bits of an i64 in each lane, computed in 32 bits as far back as possible."""
        w, stride = self.writer, self.stride(value)
        if stride is not None:
            spread = w.splat(w.convert("trunc", self.scalar(value), "i32"), self.lanes)
            steps = [i32.wrap(stride * lane) for lane in range(self.lanes)]
            return w.binary("add", spread, constants("i32", steps)) if stride else spread
        op = self.uniformity.definitions.get(value)
        if op and depth and op.opcode in ("add", "sub", "mul"):
            return w.binary(op.opcode, *(self.narrow(x, depth - 1) for x in op.operands))
        return w.convert("trunc", self.vector(value), "i32")
