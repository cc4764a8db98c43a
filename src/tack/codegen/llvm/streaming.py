"""Streaming stores, which write whole cache lines to memory without first reading them.

They suit an array that a launch fills in order and never reads, once the launch moves more data
than the cache holds. Then nothing that it writes would be in the cache afterwards anyway.
"""

from __future__ import annotations

from tack.codegen.llvm.access import width_of
from tack.compiler import ir
from tack.compiler.passes.effects import Effects
from tack.compiler.passes.uniformity import Uniformity

CACHE_BYTES = 32 * 1024 * 1024
"""What the last-level cache that serves a core is taken to hold."""


def streamed_stores(
    loop: ir.Parallel, effects: Effects, uniformity: Uniformity
) -> set[ir.Statement]:
    """The stores that may stream, if no two arguments overlap."""
    repeated = {
        s for inner in ir.walk([loop]) if isinstance(inner, ir.Loop) for s in ir.walk([inner])
    }
    streamed: set[ir.Statement] = set()
    for buffer in effects.arguments:
        accesses = effects.accesses[buffer]
        if repeated.isdisjoint(accesses) and all(
            isinstance(access, ir.Store)
            and uniformity.stride(access.operands[0]) == width_of(access)
            for access in accesses
        ):
            streamed.update(accesses)
    return streamed


def bytes_per_iteration(effects: Effects, uniformity: Uniformity) -> int:
    """How much new memory each iteration meets, in the arrays that the loop walks through."""
    return sum(
        buffer.type.itemsize * max(abs(uniformity.stride(a.operands[0]) or 0) for a in accesses)
        for buffer, accesses in effects.accesses.items()
        if buffer.space is ir.Space.ARGUMENT
    )
