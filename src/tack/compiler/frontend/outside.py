"""Numbers from names outside the kernel, which arrive at run time but act as literals do.

Arithmetic among them is Python's own, in i64 and f64. It is done before anything else, where even
a device with no f64 leaves it to the host.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tack.compiler import ir
from tack.compiler.frontend import numbers, sizes
from tack.compiler.frontend.context import Context
from tack.compiler.frontend.values import Scalar, Weak, is_float, is_literal
from tack.lang.types import ScalarType, f64, i64


def is_outside(cx: Context, value: object) -> bool:
    return (value.value if isinstance(value, Weak) else value) in cx.outside


def computed(
    cx: Context, function: Callable[..., Any], *operands: Scalar, in_floats: bool = False
) -> Any:
    """`function` of some numbers. With `in_floats` it converts integers, as `sqrt` and `/` do."""
    unknown = [x for x in operands if not is_literal(x)] if cx.outside else []
    if not (unknown and all(is_outside(cx, x) for x in unknown)):
        return function(*operands)
    with cx.builder.inside(cx.prologue):
        if in_floats or any(map(is_float, operands)):
            operands = tuple(x if is_literal(x) else numbers.convert(cx, x, f64) for x in operands)
        result = function(*operands)
    if isinstance(result, ir.Value) and result.type in (f64, i64):
        cx.outside.add(result)
        return Weak(result, result) if result.type is f64 else result
    return result


def fits(cx: Context, value: ir.Value, type: ScalarType) -> bool:
    """Whether an outside integer takes the type of an integer that it meets."""
    formula = sizes.formula_of(cx, value)
    return formula is not None and sizes.is_within(cx, formula, type.min, type.max)
