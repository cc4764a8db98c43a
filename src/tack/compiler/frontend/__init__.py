"""Python source to IR, by partial evaluation.

The front end runs a kernel's syntax tree as an interpreter would. What is known now (literals,
functions, types, the structure of objects) is computed on the spot, and what is not becomes IR.
Inlining, generic functions, constants and dropping dead branches all fall out of that.

| Module | Its job |
|---|---|
| `kernel` | The entry points: arguments in, `ir.Function` out |
| `context` | The evaluator's state, and the one place that stamps positions and dispatches |
| `values` | What an expression can evaluate to |
| `syntax` | Parsing, and refusing syntax that has no handler |
| `expressions`, `statements`, `loops`, `parallel` | One handler for each kind of node |
| `places`, `objects`, `calls` | Indexing and assignment; Python objects; inlining |
| `builtins`, `mathematics`, `memory`, `printing` | The functions that the compiler implements |
| `workgroups` | Shared memory, barriers, and cutting the parallel loop into groups |
| `numbers`, `tensors` | The number rules, for scalars and by component |
| `joins`, `iteration` | Where paths of control meet; what a `for` counts through |
"""

# Importing these registers their handlers.
from tack.compiler.frontend import builtins, expressions, loops, mathematics, printing, statements  # noqa: F401
from tack.compiler.frontend.kernel import (
    Translation,
    compiling,
    translate_function,
    translate_kernel,
)

__all__ = ["Translation", "compiling", "translate_function", "translate_kernel"]
