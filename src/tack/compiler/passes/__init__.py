"""Passes from IR to simpler IR, and from IR to facts about it."""

from tack.compiler import ir
from tack.compiler.ir.verifier import verify
from tack.compiler.passes.collectives import check_barriers
from tack.compiler.passes.common_values import reuse_common_values
from tack.compiler.passes.dead_code import remove_dead_code
from tack.compiler.passes.flatten import flatten_control

PIPELINE = (
    remove_dead_code,
    flatten_control,
    reuse_common_values,
    remove_dead_code,
    check_barriers,
)


def simplify(function: ir.Function, *, check: bool = False) -> None:
    """Run the passes that every backend wants. With `check`, verify before and after them."""
    if check:
        verify(function)
    for step in PIPELINE:
        step(function)
    if check:
        verify(function)
