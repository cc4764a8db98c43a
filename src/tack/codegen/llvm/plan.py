"""Decides how many lanes a kernel runs in."""

from __future__ import annotations

from dataclasses import dataclass

from tack.codegen.llvm.access import is_dense
from tack.codegen.llvm.estimate import Estimate
from tack.codegen.llvm.target import Target
from tack.compiler import ir
from tack.compiler.ir.opcodes import TRANSCENDENTALS
from tack.compiler.passes.uniformity import Uniformity
from tack.lang.errors import Position
from tack.lang.source import PACKAGE_FOLDER

_MAX_SCRATCH_BYTES = 256 * 1024
"""The scratch of all lanes together must stay within what a thread's stack can spare."""

_LARGEST_DUPLICATED = 120
"""The most statements in a body that is worth compiling twice."""

_DOUBTFUL = 0.6, 4
"""Between these estimated gains from lanes with gathers, the estimate is often wrong."""

_CALL_SIZE = 40
"""About how many statements a math function becomes."""


@dataclass
class Plan:
    """How a parallel loop is to run, and why.

    Attributes:
        duplicates: Whether whole gangs have a copy of the body that needs no mask.
        widest: The lanes of those whole gangs, which may fill several registers.
        shortest_gang: The fewest iterations at a row's end that are worth a gang with a mask.
        slowdown: How many times as long an iteration takes if its updates must be locked.
        rival: A plan that may be quicker, and gives the same bits. The launches time both.
    """

    lanes: int
    duplicates: bool
    widest: int
    shortest_gang: int
    slowdown: int
    uniformity: Uniformity
    reason: str
    gathers: list[Position]
    rival: Plan | None = None

    def explain(self) -> list[str]:
        places = dict.fromkeys(f"{at.file}:{at.line}: {at.text.strip()}" for at in self.gathers)
        wide = f"{self.widest // self.lanes} gangs at a time"
        return [
            f"lanes: {self.lanes} ({self.reason})",
            *([f"or {self.rival.lanes}, if that is timed quicker"] if self.rival else []),
            *([wide] if self.widest > self.lanes else []),
            *(f"gather or scatter at {p}" for p in places),
        ]


def make_plan(loop: ir.Parallel, target: Target, requested: int | None) -> Plan:
    plan = _plan(loop, target, requested)
    if requested or not plan.gathers or not _may_have_a_rival(loop):
        return plan
    in_lanes = plan if plan.lanes > 1 else _plan(loop, target, target.lanes)
    gain = Estimate(in_lanes.uniformity, target, in_lanes.lanes).gain(loop)
    if in_lanes.lanes > 1 and _DOUBTFUL[0] < gain < _DOUBTFUL[1]:
        plan.rival = _plan(loop, target, 1) if plan is in_lanes else in_lanes
    return plan


def _may_have_a_rival(loop: ir.Parallel) -> bool:
    """The library's kernels have been timed by their authors, and are many to compile twice."""
    is_users = loop.position and not loop.position.file.startswith(PACKAGE_FOLDER)
    has_atomics = any(isinstance(s, ir.Atomic) for s in ir.walk([loop]))
    return bool(is_users) and not (has_atomics or loop.accumulators or loop.group_size)


def _plan(loop: ir.Parallel, target: Target, requested: int | None) -> Plan:
    uniformity = Uniformity(loop, {} if loop.group_size else {loop.arguments[-1]: 1})
    statements = list(ir.walk([loop]))
    gathers = [
        s.position
        for s in statements
        if isinstance(s, ir.Load | ir.Store) and not is_dense(s, uniformity.stride(s.operands[0]))
        if s.position
    ]
    lanes, reason = (requested, "as requested") if requested else (target.lanes, "the vector width")
    declared = [s.buffer for s in statements if isinstance(s, ir.Clear)]
    scratch = sum(buffer.nbytes for buffer in declared if buffer.space is ir.Space.SCRATCH)
    estimate = Estimate(uniformity, target, lanes)
    if scratch * lanes > _MAX_SCRATCH_BYTES:
        lanes, reason = 1, "the scratch is too large to have in every lane"
    elif not requested and not estimate.pays(loop):
        lanes, reason = 1, "lanes would cost more than they gain"
    size = sum(_CALL_SIZE if getattr(s, "opcode", "") in TRANSCENDENTALS else 1 for s in statements)
    duplicates = size <= _LARGEST_DUPLICATED and not loop.group_size
    may_widen = duplicates and lanes > 1 and not requested and not scratch
    widest = lanes * estimate.gangs_at_a_time(loop) if may_widen else lanes
    has_rows = duplicates and lanes > 1 and len(loop.arguments) > 1
    may_go_alone = has_rows and not scratch and not loop.accumulators
    return Plan(
        lanes,
        duplicates,
        widest,
        estimate.shortest_gang(loop) if may_go_alone else 1,
        estimate.slowdown(loop, in_lanes=lanes > 1),
        uniformity if lanes > 1 else Uniformity(None, {}),
        reason,
        gathers,
    )
