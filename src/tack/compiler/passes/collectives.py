"""Which statements a workgroup must run as one, and the check that it can."""

from __future__ import annotations

from tack.compiler import ir
from tack.compiler.passes.effects import effects_of
from tack.compiler.passes.uniformity import Uniformity
from tack.lang.errors import CompileError


def across_group(loop: ir.Parallel) -> Uniformity:
    """How values differ between the threads of a group.

    Threads do not run in step, so two that read one address may see different values if the loop
    writes to that buffer.
    """
    effects = effects_of(loop)
    written = {buffer for buffer in effects.accesses if effects.writes(buffer)}
    return Uniformity(loop, {loop.arguments[-1]: 1}, unstable=written)


def collectives_of(loop: ir.Parallel) -> dict[ir.Statement, ir.Barrier]:
    """The barriers, the exits that skip a collective statement, and the constructs around both.

    Each comes with a barrier that it decides the reaching of.
    """
    found: dict[ir.Statement, ir.Barrier] = {}

    def visit(enclosing: list[ir.Construct], ahead: dict[ir.Construct, ir.Barrier]) -> None:
        """`ahead` has the constructs in which something collective is still to come."""
        construct = enclosing[-1]
        if isinstance(construct, ir.Loop) and construct in found:
            ahead = dict.fromkeys(enclosing, found[construct])
        for body in construct.bodies:
            to_come = ahead
            for statement in reversed(body):
                if isinstance(statement, ir.Barrier):
                    found[statement] = statement
                elif isinstance(statement, ir.Exit) and statement.target in to_come:
                    found.setdefault(statement, to_come[statement.target])
                elif isinstance(statement, ir.Construct):
                    visit([*enclosing, statement], to_come)
                if statement in found:
                    found.setdefault(construct, found[statement])
                    to_come = dict.fromkeys(enclosing, found[statement])

    known = -1
    while known < len(found):
        known = len(found)
        visit([loop], {})
    return found


def check_barriers(function: ir.Function) -> None:
    """Refuse a barrier that only part of a group could reach."""
    for loop in function.parallel_loops:
        if loop.group_size and any(isinstance(s, ir.Barrier) for s in ir.walk([loop])):
            _check_loop(loop)


def _check_loop(loop: ir.Parallel) -> None:
    uniformity, collectives = across_group(loop), collectives_of(loop)
    for statement in ir.walk([loop]):
        barrier = collectives.get(statement)
        if (
            barrier
            and isinstance(statement, ir.If)
            and uniformity.stride(statement.operands[0]) != 0
        ):
            assert statement.position
            raise CompileError(
                "only part of a workgroup might get here, because threads can disagree about "
                f"`{statement.position.text.strip()}` on line {statement.position.line}. Move "
                "this out from under that test, or make the test of constants, arguments, "
                "shapes and group_id()",
                barrier.calls,
            )
