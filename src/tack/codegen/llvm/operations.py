"""Pure operations. Each is done once if its result is uniform or affine, and else in all lanes."""

from __future__ import annotations

from tack.codegen.llvm.division import divide
from tack.codegen.llvm.gang import Gang
from tack.codegen.llvm.writer import Reg, Writer, constant, element_of
from tack.compiler import ir
from tack.compiler.ir.opcodes import COMPARISONS
from tack.lang.types import ScalarType, bool_, i64

# For floats, signed integers and the rest.
_INSTRUCTIONS = {
    "add": ("fadd", "add", "add"),
    "sub": ("fsub", "sub", "sub"),
    "mul": ("fmul", "mul", "mul"),
    "div": ("fdiv", "sdiv", "udiv"),
    "rem": ("", "srem", "urem"),
    "shr": ("", "ashr", "lshr"),
    **{name: ("", name, name) for name in ("shl", "and", "or", "xor")},
    **{name: (f"fcmp o{name}", f"icmp s{name}", f"icmp u{name}") for name in COMPARISONS},
    "eq": ("fcmp oeq", "icmp eq", "icmp eq"),
    "ne": ("fcmp une", "icmp ne", "icmp ne"),
}
_INTRINSICS = {"abs": "fabs", "round": "roundeven"}


def result_of(gang: Gang, op: ir.Op) -> Reg:
    w, (result,), source = gang.writer, op.results, op.operands[-1]
    if op.opcode == "select":
        return _select(gang, result, *op.operands)
    if op.opcode == "cast" and source.type is i64 and result.type.is_float and gang.stride(source):
        return _index_to_float(gang, source, result.type)
    if op.opcode in ("div", "rem") and result.type.is_integer and gang.stride(result) is None:
        return divide(gang, op)
    operands = [gang.like(operand, result) for operand in op.operands]
    if op.opcode == "cast":
        return cast(w, operands[0], source.type, result.type)
    if op.opcode == "bitcast":
        return w.convert("bitcast", operands[0], element_of(result.type))
    return compute(w, op.opcode, source.type, *operands)


def _select(gang: Gang, result: ir.Value, condition: ir.Value, *choices: ir.Value) -> Reg:
    chooser, operands = gang.like(condition, condition), [gang.like(x, result) for x in choices]
    if result.type is bool_ and chooser.lanes < operands[0].lanes:
        # This becomes a branch, so the vectors that it chooses between must be masks.
        return gang.masks.truths(gang.writer.select(chooser, *map(gang.masks.of, operands)))
    return gang.writer.select(chooser, *operands)


def compute(w: Writer, opcode: str, type: ScalarType, a: Reg, *rest: Reg) -> Reg:
    """An operation on registers of `type`."""
    if opcode in _INSTRUCTIONS:
        column = 0 if type.is_float else 1 if type.is_signed else 2
        return w.binary(_INSTRUCTIONS[opcode][column], a, *rest)
    if not type.is_float:
        return _on_integers(w, opcode, type, a, *rest)
    if opcode == "neg":
        return w.define(a.element, a.lanes, f"fneg {a}")
    if opcode in ("min", "max"):
        # LLVM's own leave the choice between 0.0 and -0.0 open, and so to the lane count.
        (b,) = rest
        better = w.select(w.binary("fcmp olt" if opcode == "min" else "fcmp ogt", b, a), b, a)
        return w.select(w.binary("fcmp uno", a, a), b, better)
    return w.intrinsic(_INTRINSICS.get(opcode, opcode), a, *rest)


def _on_integers(w: Writer, opcode: str, type: ScalarType, a: Reg, *rest: Reg) -> Reg:
    if opcode == "neg":
        return w.binary("sub", constant(a.element, 0, a.lanes), a)
    if opcode == "not":
        return w.binary("xor", a, -1)
    if opcode == "popcount":
        return w.intrinsic("ctpop", a)
    if opcode == "trailing_zeros":
        return w.intrinsic("cttz", a, constant("i1", 0))
    if opcode == "abs":
        return w.intrinsic("abs", a, constant("i1", 0)) if type.is_signed else a
    return w.intrinsic(("s" if type.is_signed else "u") + opcode, a, *rest)


def cast(w: Writer, value: Reg, source: ScalarType, result: ScalarType) -> Reg:
    element, wider = element_of(result), result.bits > source.bits
    if source.is_float and result.is_float:
        return w.convert("fpext" if wider else "fptrunc", value, element)
    if source.is_float:
        # Out of range LLVM gives poison, which must become some value before it meets a branch.
        whole = w.convert("fptosi" if result.is_signed else "fptoui", value, element)
        return w.define(element, value.lanes, f"freeze {whole}")
    if result.is_float:
        return w.convert("sitofp" if source.is_signed else "uitofp", value, element)
    return w.convert(("sext" if source.is_signed else "zext") if wider else "trunc", value, element)


def _index_to_float(gang: Gang, index: ir.Value, result: ScalarType) -> Reg:
    """Most processors convert only 32-bit integers in lanes, and an index nearly always is one."""
    w, element = gang.writer, element_of(result)

    def wide() -> list[Reg]:
        return [w.convert("sitofp", gang.vector(index), element)]

    if abs(gang.stride(index) or 0) * gang.lanes >= 1 << 30:
        return wide()[0]
    fits = w.binary("icmp ult", w.binary("add", gang.scalar(index), 1 << 30), 1 << 31)
    return w.either(fits, lambda: [w.convert("sitofp", gang.narrow(index), element)], wide)[0]
