"""Atomic updates. Lanes take their turns in order, as their iterations would on one thread.

Memory that only this thread can see is updated with plain loads and stores. Elsewhere an update
costs a locked instruction, so the lanes that meet at one address are combined into one.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TypeAlias

from tack.codegen.llvm.access import lane_address, offsets_of
from tack.codegen.llvm.gang import Gang
from tack.codegen.llvm.operations import compute
from tack.codegen.llvm.writer import Reg, Writer, constant, constants, element_of
from tack.compiler import ir
from tack.compiler.ir.opcodes import identity
from tack.lang.types import ScalarType

ASSOCIATIVE = ("add", "min", "max", "or", "xor")

Update: TypeAlias = Callable[..., Reg]
"""Takes an address and the operands, and gives the old value."""


def emit_atomic(gang: Gang, atomic: ir.Atomic) -> None:
    buffer, (result,) = atomic.buffer, atomic.results
    if flag := gang.is_private.get(buffer):
        olds = gang.writer.either(
            flag, lambda: _unshared(gang, atomic), lambda: _shared(gang, atomic)
        )
    elif buffer.space is not ir.Space.ARGUMENT or buffer in gang.is_private:
        olds = _unshared(gang, atomic)
    else:
        olds = _shared(gang, atomic)
    (gang.registers[result],) = olds


def locked_update(w: Writer, opcode: str, type: ScalarType, address: Reg, *values: Reg) -> Reg:
    """One indivisible update of one address. Gives the old value."""
    element = values[0].element
    if opcode == "cas":
        expected, new = (w.convert("bitcast", value, f"i{type.bits}") for value in values)
        pair = w.define("", 1, f"cmpxchg {address}, {expected}, {new} monotonic monotonic")
        old = w.define(new.element, 1, f"extractvalue {{{new.type}, i1}} {pair.text}, 0")
        return w.convert("bitcast", old, element)
    if opcode == "exchange":
        opcode = "xchg"
    elif type.is_float:
        opcode = f"f{opcode}"
    elif opcode in ("min", "max") and not type.is_signed:
        opcode = f"u{opcode}"
    return w.define(element, 1, f"atomicrmw {opcode} {address}, {values[0]} monotonic")


def _plain_update(w: Writer, opcode: str, type: ScalarType, address: Reg, *values: Reg) -> Reg:
    old, new = w.load(address, values[0].element), values[-1]
    if opcode == "cas":
        found, expected = (w.convert("bitcast", x, f"i{type.bits}") for x in (old, values[0]))
        new = w.select(w.binary("icmp eq", found, expected), new, old)
    elif opcode != "exchange":
        new = compute(w, opcode, type, old, new)
    w.store(address, new)
    return old


def _unshared(gang: Gang, atomic: ir.Atomic) -> list[Reg]:
    update = functools.partial(_plain_update, gang.writer, atomic.opcode, atomic.buffer.type)
    if _can_combine(gang, atomic) and gang.stride(atomic.operands[0]) == 0:
        return [_combined(gang, atomic, update, lane_address(gang, atomic, 0))]
    return [_in_turn(gang, atomic, update)]


def _shared(gang: Gang, atomic: ir.Atomic) -> list[Reg]:
    update = functools.partial(locked_update, gang.writer, atomic.opcode, atomic.buffer.type)
    stride = gang.stride(atomic.operands[0])
    if not _can_combine(gang, atomic) or stride:
        return [_in_turn(gang, atomic, update)]
    if stride == 0:
        return [_combined(gang, atomic, update, lane_address(gang, atomic, 0))]
    offsets = offsets_of(gang, atomic)
    return gang.writer.either(
        _has_conflict(gang, offsets),
        lambda: [_by_address(gang, atomic, update, offsets)],
        lambda: [_in_turn(gang, atomic, update)],
    )


def _has_conflict(gang: Gang, offsets: Reg) -> Reg:
    """Whether two active lanes have one offset."""
    w, lanes = gang.writer, gang.lanes
    offsets = gang.masks.blend(offsets, constants(offsets.element, range(-lanes, 0)))
    conflicts = constant("i1", 0, lanes)
    for turn in range(1, lanes // 2 + 1):
        turned = w.shuffle(offsets, offsets, range(turn, turn + lanes))
        conflicts = w.binary("or", conflicts, w.binary("icmp eq", offsets, turned))
    return gang.masks.any(conflicts)


def _can_combine(gang: Gang, atomic: ir.Atomic) -> bool:
    is_one_array = atomic.buffer.space is not ir.Space.SCRATCH
    return gang.lanes > 1 and atomic.opcode in ASSOCIATIVE and is_one_array


def _in_turn(gang: Gang, atomic: ir.Atomic, update: Update) -> Reg:
    w = gang.writer
    olds = w.variable(constant(element_of(atomic.buffer.type), 0, gang.lanes))
    with gang.each_lane(atomic.operands) as lane:
        values = [gang.lane(operand, lane) for operand in atomic.operands[1:]]
        old = update(lane_address(gang, atomic, lane), *values)
        w.set(olds, w.insert(w.get(olds), old, lane))
    return w.get(olds)


def _combined(gang: Gang, atomic: ir.Atomic, update: Update, address: Reg) -> Reg:
    """One update for all active lanes. Each gets the old value with the earlier lanes' added."""
    w, lanes, type = gang.writer, gang.lanes, atomic.buffer.type
    neutral = constant(element_of(type), identity(atomic.opcode, type), lanes)

    def shifted(vector: Reg, by: int) -> Reg:
        return w.shuffle(neutral, vector, range(lanes - by, 2 * lanes - by))

    scanned = gang.masks.blend(gang.vector(atomic.operands[1]), neutral)
    for level in range(lanes.bit_length() - 1):
        scanned = compute(w, atomic.opcode, type, shifted(scanned, 1 << level), scanned)
    old = update(address, w.extract(scanned, lanes - 1))
    return compute(w, atomic.opcode, type, w.splat(old, lanes), shifted(scanned, 1))


def _by_address(gang: Gang, atomic: ir.Atomic, update: Update, offsets: Reg) -> Reg:
    """One update for each distinct address among the active lanes."""
    w, masks, entered = gang.writer, gang.masks, gang.masks.current
    olds = w.variable(gang.zero(atomic.results[0]))
    left = w.variable(masks.bits(masks.active))
    with w.while_(lambda: w.binary("icmp ne", w.get(left), 0)):
        lane = w.convert("zext", w.intrinsic("cttz", w.get(left), constant("i1", 1)), "i64")
        offset = w.extract(offsets, lane)
        address = lane_address(gang, atomic, lane, w.convert("zext", offset, "i64"))
        masks.current, _ = masks.parted(w.binary("icmp eq", offsets, w.splat(offset, gang.lanes)))
        new = _combined(gang, atomic, update, address)
        w.set(olds, masks.blend(new, w.get(olds)))
        w.set(left, w.binary("xor", w.get(left), masks.bits(masks.current)))
        masks.current = entered
    return w.get(olds)
