"""Loops in which each lane walks along a row of its own, as in a matrix times a vector.

Every step would gather. So a few steps run at a time: each lane loads a short run of its row, and
the runs are transposed in registers.
"""

from __future__ import annotations

from collections.abc import Callable

from tack.codegen.llvm.access import is_dense, lane_address, transposed
from tack.codegen.llvm.gang import Gang
from tack.codegen.llvm.writer import Reg, element_of
from tack.compiler import ir
from tack.compiler.passes.uniformity import Uniformity

_RUN_BYTES = 16
"""Within so many bytes, processors shuffle cheaply."""

_LARGEST_STEP = 80


def row_loads(gang: Gang, loop: ir.Loop) -> list[ir.Load]:
    """The gathers that every step of a loop makes, and that move on by one scalar."""
    if gang.lanes == 1 or not loop.is_counted or (loop.trips or 8) < 8:
        return []
    test, leave, *steps = loop.bodies[0]
    nested = list(ir.walk(steps[:-1]))
    is_plain = isinstance(test, ir.Op) and isinstance(leave, ir.If) and not leave.results
    if not is_plain or len(nested) > _LARGEST_STEP or not isinstance(steps[-1], ir.Repeat):
        return []
    if any(isinstance(s, ir.Loop | ir.Report | ir.Atomic) for s in nested) or any(
        isinstance(s, ir.Jump) and s.target not in nested for s in nested
    ):
        return []
    written = {s.buffer for s in nested if isinstance(s, ir.Store)}
    if written and not gang.is_disjoint:
        return []
    along = Uniformity(loop, {**dict.fromkeys(loop.arguments), test.operands[0]: 1})
    return [
        s
        for s in steps
        if isinstance(s, ir.Load)
        and s.buffer.space is ir.Space.ARGUMENT
        and s.buffer not in written
        if len(s.results) == 1 and s.buffer.type.bits >= 32 and along.stride(s.operands[0]) == 1
        if not is_dense(s, gang.stride(s.operands[0]))
        if gang.uniformity.is_evenly_spaced(s.operands[0])
    ]


def steps_at_a_time(loads: list[ir.Load]) -> int:
    return _RUN_BYTES // min(load.buffer.type.itemsize for load in loads)


def emitter_of(gang: Gang, load: ir.Load, steps: int) -> Callable[[], None]:
    """What emits a load in each of so many steps in turn, with all lanes active."""
    element, columns = element_of(load.buffer.type), list[Reg]()

    def emit() -> None:
        if not columns:
            starts = (lane_address(gang, load, lane) for lane in range(gang.lanes))
            columns.extend(
                transposed(gang, [gang.writer.load(at, element, steps) for at in starts])
            )
        gang.registers[load.results[0]] = columns.pop(0)

    return emit
