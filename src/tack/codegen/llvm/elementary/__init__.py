"""The CPU's math library, written in Tack so that it runs in vector lanes.

One source serves f32 and f64. The common path of each function is straight, and rare arguments
take an `if` with no `else`, which costs one test when no lane needs it (see `llvm.library`).
docs/contracts/math.md describes the methods.

A GPU language that lacks a function gets it from here too (see `c.library`). Such a function has no
loop, and for an f32 it uses no f64.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from types import FunctionType
from typing import Any, cast

from tack.codegen.llvm.elementary.algebraic import cbrt, fmod, hypot
from tack.codegen.llvm.elementary.error_function import erf, erfc
from tack.codegen.llvm.elementary.exponential import cosh, exp, exp2, expm1, sinh, tanh
from tack.codegen.llvm.elementary.gamma_function import gamma, lgamma
from tack.codegen.llvm.elementary.inverse import acos, asin, atan, atan2
from tack.codegen.llvm.elementary.logarithmic import acosh, asinh, atanh, log, log1p, log2, log10
from tack.codegen.llvm.elementary.power import pow
from tack.codegen.llvm.elementary.trigonometric import cos, sin, tan
from tack.compiler import ir, passes
from tack.compiler.frontend import translate_function
from tack.compiler.ir.opcodes import TRANSCENDENTALS
from tack.compiler.signature import Options
from tack.lang.types import ScalarType

IMPLEMENTATIONS: dict[str, Callable[..., Any]] = {
    function.__name__: function
    for function in (
        *(sin, cos, tan, asin, acos, atan, atan2),
        *(sinh, cosh, tanh, asinh, acosh, atanh),
        *(exp, exp2, expm1, log, log2, log10, log1p),
        *(erf, erfc, gamma, lgamma),
        *(pow, cbrt, hypot, fmod),
    )
}
"""A device function for each opcode in `TRANSCENDENTALS`. Its arguments are all f32 or all f64."""


@functools.cache
def translated(opcode: str, type: ScalarType, fma: bool) -> ir.Function:
    implementation = cast(FunctionType, IMPLEMENTATIONS[opcode])
    types = [type] * TRANSCENDENTALS[opcode]
    function = translate_function(implementation, types, Options(fma=fma))
    passes.simplify(function)
    return function
