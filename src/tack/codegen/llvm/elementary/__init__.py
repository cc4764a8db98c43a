"""The CPU's math library, written in Tack so that it runs in vector lanes.

One source serves f32 and f64. The common path of each function is straight, and rare arguments
take an `if` with no `else`, which costs one test when no lane needs it (see `llvm.library`).
docs/contracts/math.md describes the methods.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tack.codegen.llvm.elementary.algebraic import fmod, hypot
from tack.codegen.llvm.elementary.exponential import cosh, exp, exp2, sinh, tanh
from tack.codegen.llvm.elementary.inverse import acos, asin, atan, atan2
from tack.codegen.llvm.elementary.logarithmic import log, log2, log10
from tack.codegen.llvm.elementary.power import pow
from tack.codegen.llvm.elementary.trigonometric import cos, sin, tan

IMPLEMENTATIONS: dict[str, Callable[..., Any]] = {
    function.__name__: function
    for function in (
        *(sin, cos, tan, asin, acos, atan, atan2),
        *(sinh, cosh, tanh, exp, exp2, log, log2, log10),
        *(pow, hypot, fmod),
    )
}
"""A device function for each opcode in `TRANSCENDENTALS`. Its arguments are all f32 or all f64."""
