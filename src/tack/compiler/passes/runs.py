"""Which arrays a thread accesses in runs of neighbouring scalars, as one wide access could."""

from __future__ import annotations

from tack.compiler import ir


def accessed_in_runs(statements: ir.Body) -> set[ir.Buffer]:
    """Those with an offset such as `4 * i + k`, where `k` is constant once loops are unrolled."""
    nested = list(ir.walk(statements))
    definitions = {s.results[0]: s for s in nested if isinstance(s, ir.Op)}
    counters = {x for s in nested if isinstance(s, ir.Loop) and s.trips for x in s.arguments}
    # For each value of that form, whether it has the first term.
    has_start: dict[ir.Value, bool] = dict.fromkeys(counters, False)
    for value, op in definitions.items():
        constants = [x.value for x in op.operands if isinstance(x, ir.Const)]
        varying = [has_start.get(x) for x in op.operands if not isinstance(x, ir.Const)]
        if op.opcode == "mul" and constants and constants[0] % 2 == 0:
            has_start[value] = True
        elif op.opcode in ("add", "cast") and None not in varying:
            has_start[value] = any(varying)
    accesses = (s for s in nested if isinstance(s, ir.Load | ir.Store))
    return {access.buffer for access in accesses if has_start.get(access.operands[0])}
