"""Removes values that nothing with an effect depends on, also those that only feed themselves."""

from __future__ import annotations

from collections import defaultdict

from tack.compiler import ir


def remove_dead_code(function: ir.Function) -> None:
    statements = list(ir.walk([function]))
    live = live_values(statements)
    # Jumps first, while their targets still say which position is which.
    for statement in statements:
        if (receivers := _receivers(statement)) is not None:
            pairs = zip(statement.operands, receivers, strict=False)
            statement.operands = [operand for operand, receiver in pairs if receiver in live]
    for statement in statements:
        if isinstance(statement, ir.Construct):
            if isinstance(statement, ir.If | ir.Block | ir.Loop):
                statement.results = [value for value in statement.results if value in live]
                statement.arguments = [value for value in statement.arguments if value in live]
            for body in statement.bodies:
                body[:] = [
                    inner
                    for inner in body
                    if not _is_pure(inner) or not live.isdisjoint(inner.results)
                ]


def _is_pure(statement: ir.Statement) -> bool:
    return type(statement) is ir.Op or type(statement) is ir.Load


def _receivers(statement: ir.Statement) -> list[ir.Value] | None:
    """The values that this statement's operands become, if it only passes them on."""
    if type(statement) is ir.Op:
        return None
    if isinstance(statement, ir.Exit):
        return statement.target.results
    if isinstance(statement, ir.Repeat):
        return statement.target.arguments
    return statement.arguments if isinstance(statement, ir.Loop) else None


def live_values(statements: list[ir.Statement]) -> set[ir.Value]:
    needs: defaultdict[ir.Value, list[ir.Value]] = defaultdict(list)
    pending: list[ir.Value] = []
    for statement in statements:
        if _is_pure(statement):
            needs.update(dict.fromkeys(statement.results, statement.operands))
        elif (receivers := _receivers(statement)) is not None:
            for operand, receiver in zip(statement.operands, receivers, strict=False):
                needs[receiver].append(operand)
        else:
            pending += statement.operands
    live: set[ir.Value] = set()
    while pending:
        value = pending.pop()
        if value not in live:
            live.add(value)
            pending += needs.get(value, ())
    return live
