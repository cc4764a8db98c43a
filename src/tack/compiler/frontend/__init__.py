"""Python source to IR, by partial evaluation.

The front end runs a kernel's syntax tree as an interpreter would. What is known now (literals,
functions, types, the structure of objects) is computed on the spot, and what is not becomes IR.
Inlining, generic functions, constants and dropping dead branches all fall out of that.

| Module | Its job |
|---|---|
| `kernel` | The entry points: arguments in, `ir.Function` out |
| `arguments`, `results` | From specs to values; from the returned value to outputs |
| `context` | The evaluator's state, and the one place that stamps positions and dispatches |
| `values` | What an expression can evaluate to |
| `syntax` | Parsing, and refusing syntax that has no handler |
| `expressions`, `statements`, `loops`, `parallel` | One handler for each kind of node |
| `places`, `objects`, `calls` | Indexing and assignment; Python objects; inlining |
| `builtins`, `mathematics`, `memory`, `printing` | The functions that the compiler implements |
| `workgroups` | Shared memory, barriers, and cutting a parallel loop into groups |
| `reductions`, `extremes` | What a parallel loop sums; the places of its extremes |
| `numbers`, `complexes`, `tensors` | The number rules, for scalars and by component |
| `outside`, `sizes` | Numbers from outside names; what code assumes of a call's sizes |
| `views`, `storage`, `records` | Rows and slices; scratch and temporaries; records |
| `array_expressions`, `array_reductions`, `numpy_functions` | Whole arrays, with NumPy's meaning |
| `joins`, `iteration` | Where paths of control meet; what a `for` counts through |
"""

# Importing these registers their handlers.
from tack.compiler.frontend import (  # noqa: F401
    builtins,
    expressions,
    loops,
    mathematics,
    numpy_functions,
    printing,
    statements,
)
from tack.compiler.frontend.kernel import (
    Call,
    Translation,
    compiling,
    translate_function,
    translate_kernel,
)

__all__ = ["Call", "Translation", "compiling", "translate_function", "translate_kernel"]
