"""The quick tier: code with no lanes and no optimizer, for launches that are over sooner.

It compiles about ten times faster than optimized code, runs several times slower, and gives the
same bits. So it suits a kernel whose work can be foreseen from the number of its iterations.
"""

from __future__ import annotations

from typing import NamedTuple

from tack.compiler import ir
from tack.lang.source import PACKAGE_FOLDER

# In seconds, for one statement.
_TO_OPTIMIZE = 300e-6
_TO_RUN = 1e-9

_SMALLEST_MODULE = 60
"""The entry point and the loop over chunks take as long to optimize as this many statements."""

_ASSUMED_TRIPS = 8


class Allowance(NamedTuple):
    """How much quick code may do before optimizing it is worth the wait.

    Attributes:
        seconds: The time of all its launches together.
        iterations: The size of one launch.
    """

    seconds: float
    iterations: int


def allowance_of(function: ir.Function) -> Allowance | None:
    """None if the kernel's work cannot be foreseen, or if it could not decline a large launch."""
    statements = list(ir.walk([function]))
    loops = function.parallel_loops
    if len(loops) != 1 or (loop := loops[0]) not in function.bodies[0]:
        return None
    if any(map(_may_run_long, statements)) or any(
        map(_has_effect, statements[: statements.index(loop)])
    ):
        return None
    seconds = _TO_OPTIMIZE * (_SMALLEST_MODULE + len(statements))
    return Allowance(seconds / 4, int(seconds / (_TO_RUN * _steps(loop.bodies[0]))))


def sums_floats(loop: ir.Parallel) -> bool:
    """Whether the lanes decide how a result rounds, so that every tier needs the same lanes."""
    return any(each.is_float_sum for each in loop.accumulators) or any(
        isinstance(s, ir.Atomic | ir.Barrier) and s.opcode == "add" and s.operands[-1].type.is_float
        for s in ir.walk([loop])
    )


def _may_run_long(statement: ir.Statement) -> bool:
    """The library's loops walk their data, which is small. A user's loop could do anything."""
    return (
        isinstance(statement, ir.Loop)
        and statement.trips is None
        and not (statement.position and statement.position.file.startswith(PACKAGE_FOLDER))
    )


def _has_effect(statement: ir.Statement) -> bool:
    if isinstance(statement, ir.Report):
        return not statement.fatal
    return isinstance(statement, ir.Store | ir.Atomic)


def _steps(body: ir.Body) -> float:
    """About how many statements run in one pass through a body."""
    steps = float(len(body))
    for statement in body:
        if isinstance(statement, ir.Construct):
            inner = sum(map(_steps, statement.bodies)) / len(statement.bodies)
            trips = statement.trips if isinstance(statement, ir.Loop) else 1
            steps += inner * (_ASSUMED_TRIPS if trips is None else trips)
    return steps
