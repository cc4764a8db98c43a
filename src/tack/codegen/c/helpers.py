"""Atomics and reductions over a group, for every scalar type, as functions of the unit."""

from __future__ import annotations

from tack.codegen.c.expressions import bitcast, literal, operation, unsigned
from tack.codegen.c.unit import Unit
from tack.compiler import ir
from tack.lang.types import ScalarType, u32, u64


def atomic(unit: Unit, opcode: str, type: ScalarType, space: ir.Space) -> str:
    """A function of an address, for "cas" the expected value, and a value. It gives the old one."""
    dialect = unit.dialect
    spaces = {ir.Space.ARGUMENT: dialect.in_global, ir.Space.SHARED: dialect.in_shared}
    where = spaces.get(space, dialect.in_private)
    operands = ["expected", "value"] if opcode == "cas" else ["value"]
    by_bits = opcode in ("or", "xor", "exchange", "cas") or (opcode == "add" and type.is_integer)
    carrier = unsigned(type) if by_bits else type
    if space is ir.Space.SCRATCH:
        body = [f"const {type} old = *at;", f"*at = {_updated(unit, opcode, type)};", "return old;"]
    elif native := dialect.atomics.get((opcode, carrier.name)):
        values = ", ".join(bitcast(operand, type, carrier) for operand in operands)
        body = [f"return {bitcast(f'{native}(({where}{carrier}*)at, {values})', carrier, type)};"]
    else:
        body = _by_compare_and_swap(unit, opcode, type, where)
    parameters = ", ".join([f"{where}{type}* at", *(f"{type} {name}" for name in operands)])
    return unit.helper(type, f"atomic_{opcode}_{type}_{space.value}", parameters, *body)


def _updated(unit: Unit, opcode: str, type: ScalarType) -> str:
    if opcode == "cas":
        old, expected = (bitcast(name, type, unsigned(type)) for name in ("old", "expected"))
        return f"({old} == {expected} ? value : old)"
    return "value" if opcode == "exchange" else operation(unit, opcode, type, "old", "value")


def _by_compare_and_swap(unit: Unit, opcode: str, type: ScalarType, where: str) -> list[str]:
    """A narrow type is updated within its aligned 32 bits. The first try also reads the word."""
    word, bits = u64 if type.bits == 64 else u32, unsigned(type)
    new = f"({word}){bitcast(_updated(unit, opcode, type), type, bits)}"
    if type.bits < 32:
        opening = [
            "const u32 skipped = (u32)(u64)at & 3, shift = 8 * skipped;",
            f"{where}u32* const word = ({where}u32*)(({where}u8*)at - skipped);",
        ]
        old = f"({type})(guess >> shift)"
        new = f"(guess & ~({literal(u32, bits.max)} << shift)) | ({new} << shift)"
    else:
        opening = [f"{where}{word}* const word = ({where}{word}*)at;"]
        old = bitcast("guess", word, type)
    return [
        *opening,
        f"for ({word} guess = 0;;) {{",
        f"    const {type} old = {old};",
        f"    const {word} seen = {unit.dialect.atomics['cas', word.name]}(word, guess, {new});",
        "    if (seen == guess) return old;",
        "    guess = seen;",
        "}",
    ]


def group_reduction(unit: Unit, opcode: str, type: ScalarType, threads: int) -> str:
    """A function of a value, the thread, and a shared array with a slot for each thread."""
    is_native = unit.dialect.subgroups and threads % ir.SUBGROUP_SIZE == 0
    return unit.helper(
        type,
        f"group_{opcode}_{type}",
        f"{type} value, i64 own, {unit.dialect.in_shared}{type}* slots",
        *(_by_shuffles if is_native else _by_halving)(unit, opcode, type, threads),
        f"{unit.dialect.barrier};",
        "return value;",
    )


def _by_shuffles(unit: Unit, opcode: str, type: ScalarType, threads: int) -> list[str]:
    def tree(first: int, count: int) -> str:
        if count == 1:
            return f"slots[{first}]"
        half = count // 2
        return operation(unit, opcode, type, tree(first, half), tree(first + half, count - half))

    assert unit.dialect.subgroups
    size = ir.SUBGROUP_SIZE
    other = unit.dialect.subgroups.shuffle.format("value", f"((i32)own ^ reach) & {size - 1}")
    return [
        f"for (i32 reach = {size // 2}; reach > 0; reach /= 2) {{",
        f"    const {type} other = ({type}){other};",
        f"    value = {operation(unit, opcode, type, 'value', 'other')};",
        "}",
        f"if (own % {size} == 0) slots[own / {size}] = value;",
        f"{unit.dialect.barrier};",
        f"value = {tree(0, threads // size)};",
    ]


def _by_halving(unit: Unit, opcode: str, type: ScalarType, threads: int) -> list[str]:
    barrier = f"{unit.dialect.barrier};"
    combined = operation(unit, opcode, type, "slots[own]", "slots[own + reach]")
    return [
        "slots[own] = value;",
        barrier,
        f"for (i32 reach = {1 << (threads - 1).bit_length() >> 1}; reach > 0; reach /= 2) {{",
        f"    if (own < reach && own + reach < {threads}) slots[own] = {combined};",
        f"    {barrier}",
        "}",
        "value = slots[0];",
    ]


def compensated_add(unit: Unit, type: ScalarType) -> str:
    """A function that adds to a total, and its rounding error to another (Knuth's two-sum)."""
    pointer = f"{unit.dialect.in_private}{type}*"
    return unit.helper(
        "void",
        f"accumulate_{type}",
        f"{pointer} total, {pointer} error, {type} value",
        f"const {type} sum = *total + value, kept = sum - *total;",
        "*error += (*total - (sum - kept)) + (value - kept);",
        "*total = sum;",
    )


def quotient(unit: Unit) -> str:
    """A function that divides indices. GPUs are several times faster at it in 32 bits."""
    body = "return (a | b) >> 32 ? a / b : (i64)((u32)a / (u32)b);"
    return unit.helper("i64", "quotient_i64", "i64 a, i64 b", body)
