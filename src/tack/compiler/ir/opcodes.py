"""The pure operations. Signedness comes from the operands' types, and integers wrap.

No operation traps or is undefined on operands that the front end can give it: divisors and shift
counts arrive guarded. So any of them may be run speculatively.
"""

from __future__ import annotations

import math
from typing import NamedTuple

from tack.lang.types import ScalarType


class Opcode(NamedTuple):
    """How many operands of one type an operation takes, and of which kinds that type may be."""

    arity: int
    kinds: str


COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")
"""Give a truth value. Only `ne` holds for NaN."""

TRANSCENDENTALS = {
    **dict.fromkeys(("sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh"), 1),
    **dict.fromkeys(("asinh", "acosh", "atanh", "erf", "erfc", "gamma", "lgamma"), 1),
    **dict.fromkeys(("exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "cbrt"), 1),
    **dict.fromkeys(("atan2", "pow", "hypot", "fmod"), 2),
}
"""What a math library computes, with each function's number of arguments."""

OPCODES = {
    **dict.fromkeys(("add", "sub", "mul"), Opcode(2, "iuf")),
    # The first operand at a tie, and the other one where one is NaN.
    **dict.fromkeys(("min", "max"), Opcode(2, "iuf")),
    **dict.fromkeys(("neg", "abs"), Opcode(1, "iuf")),
    # Integers divide toward zero. The divisor is never 0, nor -1 under a signed dividend.
    "div": Opcode(2, "iuf"),
    "rem": Opcode(2, "iu"),
    # The count is inside the width.
    **dict.fromkeys(("shl", "shr"), Opcode(2, "iu")),
    **dict.fromkeys(("and", "or", "xor"), Opcode(2, "iub")),
    "not": Opcode(1, "iub"),
    # Zero has as many trailing zeros as its type has bits.
    **dict.fromkeys(("popcount", "trailing_zeros"), Opcode(1, "iu")),
    **dict.fromkeys(("sqrt", "floor", "ceil", "round", "trunc"), Opcode(1, "f")),
    "copysign": Opcode(2, "f"),
    "fma": Opcode(3, "f"),
    **dict.fromkeys(COMPARISONS, Opcode(2, "iuf")),
    **{name: Opcode(arity, "f") for name, arity in TRANSCENDENTALS.items()},
}
"""All but `cast`, `bitcast` and `select`, whose operands and result differ in type."""

ATOMICS = {"add": 1, "min": 1, "max": 1, "or": 1, "xor": 1, "exchange": 1, "cas": 2}
"""The opcodes of `Atomic`, with the number of operands after the offset."""


def is_cheap(opcode: str) -> bool:
    """Whether an operation takes about one cycle of a processor's throughput."""
    return opcode not in TRANSCENDENTALS and opcode not in ("div", "rem", "sqrt")


def identity(opcode: str, type: ScalarType) -> int | float:
    """The value that leaves any other unchanged. Float `min` and `max` ignore NaN."""
    if opcode in ("add", "or", "xor"):
        return -0.0 if type.is_float else 0
    return math.nan if type.is_float else type.max if opcode == "min" else type.min
