"""What makes a kernel give Python's answer or an error, at little cost.

These steps run on the IR as the front end leaves it. Each may rest on a *precondition*, a test of
the arguments that is made before the launch. Code whose precondition fails declines the launch, and
the runtime then uses a variant that assumes nothing.

| Module | Its job |
|---|---|
| `polynomials` | Integers as sums of products of the values that cannot be taken further apart |
| `ranges`, `proofs` | What is known of each integer; whether an inequality follows |
| `preconditions` | The test before the launch |
| `indices` | Index checks: left out, made before the launch, or made in the loop |
| `updates` | Making `a[k] += e` atomic, unless iterations keep to their own elements |
| `conflicts`, `certainty`, `triangles` | Refusing the races that the source makes certain |
| `watching` | Finding the other races as they happen, in debug mode |
| `narrowing` | Counting in 32 bits where that gives the same |
"""

from __future__ import annotations

from tack.compiler import ir
from tack.compiler.interface import Interface
from tack.compiler.safety import conflicts, indices, narrowing, updates, watching
from tack.compiler.safety.preconditions import Precondition
from tack.compiler.safety.ranges import Ranges
from tack.compiler.signature import Options


def make_safe(function: ir.Function, interface: Interface, options: Options) -> None:
    """Leave no `Index` in the function. The interface gains the messages that it may send."""
    ranges = Ranges(function, may_assume=options.may_assume)
    precondition = Precondition(ranges)
    found = [(loop, updates.find_updates(loop)) for loop in ranges.loops]
    for loop, each in found if options.is_users else ():
        conflicts.refuse_conflicts(loop, each)
        updates.make_atomic(loop, each, precondition)
        narrowing.narrow_counters(loop, precondition)
    if options.finds_races:
        # The library has races that it means to, but none in its updates.
        stores = {update.store for _, each in found for update in each}
        watching.watch(function, interface, None if options.is_users else stores)
    indices.lower_indices(ranges, precondition, interface.messages, may_retry=options.may_retry)
    precondition.insert()
