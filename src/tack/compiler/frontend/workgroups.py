"""Workgroups: shared memory, barriers, block reductions, subgroups, and the loop over groups."""

from __future__ import annotations

import functools
from typing import Any

from tack.compiler import ir
from tack.compiler.frontend import joins, memory, numbers, storage, tensors
from tack.compiler.frontend.context import Context, implements
from tack.compiler.frontend.values import ArrayRef, Refusal, describe
from tack.compiler.interface import Fragment, Message
from tack.lang import intrinsics
from tack.lang.types import ScalarType, i32, i64, u32

MAX_SHARED_BYTES = 64 * 1024


@implements(intrinsics.shared)
def _shared(cx: Context, dtype: Any, size: Any) -> ArrayRef:
    array = storage.shared_memory(cx, dtype, size)
    cx.group.is_used = True
    cx.record(cx.group.buffers, array.buffer)
    _check_total(cx.group.buffers)
    return array


def _check_total(buffers: list[ir.Buffer]) -> None:
    if sum(buffer.nbytes for buffer in buffers) > MAX_SHARED_BYTES:
        raise Refusal(
            f"a workgroup may have {MAX_SHARED_BYTES // 1024} KiB of shared memory in all: "
            "work on smaller tiles"
        )


@implements(intrinsics.shared_like)
def _shared_like(cx: Context, array: Any, size: Any) -> ArrayRef:
    if not isinstance(array, ArrayRef):
        raise Refusal(f"shared_like takes an array and a size, not {describe(array)} first")
    return _shared(cx, array.element, size)


@implements(intrinsics.thread_id)
def _thread_id(cx: Context) -> ir.Value:
    _use_group(cx, "thread_id")
    return cx.group.thread


@implements(intrinsics.group_id)
def _group_id(cx: Context) -> ir.Value:
    _use_group(cx, "group_id")
    return cx.group.number


@implements(intrinsics.barrier)
def _barrier(cx: Context) -> None:
    _use_group(cx, "barrier")
    cx.builder.emit(ir.Barrier(cx.error("").positions))


def _block_reduce(cx: Context, name: str, opcode: str, value: Any) -> Any:
    _use_group(cx, name)
    value = tensors.numeric(cx, value)
    items = tensors.items_of(value)
    type = numbers.common_type(cx, items)
    operands = [numbers.convert(cx, item, type) for item in items]
    results = [ir.Value(type) for _ in items]
    cx.builder.emit(ir.Barrier(cx.error("").positions, opcode, operands=operands, results=results))
    return tensors.make(cx, tensors.shape_of(value), results)


implements(intrinsics.block_sum)(lambda cx, value: _block_reduce(cx, "block_sum", "add", value))
implements(intrinsics.block_min)(lambda cx, value: _block_reduce(cx, "block_min", "min", value))
implements(intrinsics.block_max)(lambda cx, value: _block_reduce(cx, "block_max", "max", value))


implements(intrinsics.workgroup_size)(lambda cx: cx.options.workgroup_size)


@implements(intrinsics.has_subgroups)
def _has_subgroups(cx: Context) -> bool:
    return cx.options.has_subgroups and cx.options.workgroup_size % ir.SUBGROUP_SIZE == 0


def _in_subgroup(cx: Context, opcode: str, operands: list[Any], *types: ScalarType) -> Any:
    _use_group(cx, opcode)
    results = [ir.Value(type) for type in types]
    cx.builder.emit(ir.Subgroup(cx.error("").positions, opcode, operands=operands, results=results))
    return results[0] if results else None


@implements(intrinsics.shuffle)
def _shuffle(cx: Context, value: Any, lane: Any) -> Any:
    lane = numbers.apply(cx, "and", i32, lane, ir.SUBGROUP_SIZE - 1)
    type = numbers.common_type(cx, items := tensors.items_of(value))
    taken = [_in_subgroup(cx, "shuffle", [numbers.convert(cx, x, type), lane], type) for x in items]
    return tensors.make(cx, tensors.shape_of(value), taken)


implements(intrinsics.ballot)(lambda cx, condition: _in_subgroup(cx, "ballot", [condition], u32))
implements(intrinsics.subgroup_barrier)(lambda cx: _in_subgroup(cx, "", []))


def _use_group(cx: Context, name: str) -> None:
    memory.require_iteration(cx, f"tack.{name} can only be called")
    cx.group.is_used = True


def regroup(cx: Context, loop: ir.Parallel) -> None:
    """Make a loop that uses its group run over groups and threads, which then give its indices."""
    buffers = [
        *dict.fromkeys([*cx.group.buffers, *storage.declared_outside(cx, loop, ir.Space.SHARED)])
    ]
    if not (cx.group.is_used or buffers):
        return
    _check_total(buffers)
    builder, group, size = cx.builder, cx.group, ir.Const(i64, cx.options.workgroup_size)
    extents = [numbers.apply(cx, "max", i64, extent, 0) for extent in loop.operands]
    count = functools.reduce(functools.partial(builder.op, "mul"), extents)
    is_incomplete = numbers.apply(cx, "ne", i64, builder.op("rem", count, size), 0)
    joins.branch(cx, is_incomplete, (), lambda: _refuse_launch(cx, count), dict)
    divisors = [numbers.apply(cx, "max", i64, extent, 1) for extent in extents]
    loop.operands = [builder.op("div", count, size), size]

    opening: ir.Body = []
    with builder.inside(opening):
        for buffer in buffers:
            builder.emit(ir.Clear(buffer))
        rest = builder.op("add", builder.op("mul", group.number, size), group.thread)
        for index, divisor in zip(loop.arguments[:0:-1], divisors[:0:-1], strict=True):
            builder.emit(ir.Op("rem", operands=[rest, divisor], results=[index]))
            rest = builder.op("div", rest, divisor)
        builder.emit(ir.Op("add", operands=[rest, ir.Const(i64, 0)], results=loop.arguments[:1]))
    loop.bodies[0][:0] = opening
    loop.arguments, loop.group_size = [group.number, group.thread], cx.options.workgroup_size


def _refuse_launch(cx: Context, count: ir.Value) -> dict[str, Any]:
    size = cx.options.workgroup_size
    advice = (
        f" iterations, which do not fill workgroups of {size}: round the loop's bound up to a "
        f"multiple of {size}, and test the index inside the loop"
    )
    fragments = [
        Fragment(f"{cx.function.name} was launched with "),
        Fragment("", "i64"),
        Fragment(advice),
    ]
    return cx.fail(Message("launch", fragments), [count])
