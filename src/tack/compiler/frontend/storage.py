"""The arrays that a kernel makes: scratch and shared memory, and temporaries outside the loops."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from tack.compiler import ir
from tack.compiler.formulas import Formula, Temporary
from tack.compiler.frontend import memory, numbers, sizes
from tack.compiler.frontend.context import Context, implements
from tack.compiler.frontend.values import ArrayRef, Axis, Integer, Refusal, View, known_integer
from tack.lang import intrinsics
from tack.lang.errors import IN_ORDER, CompileError, Position
from tack.lang.types import ElementType, ScalarType, i32

MAX_SCRATCH_BYTES = 256 * 1024
"""The most scratch that one iteration may have. It lives on a thread's stack."""

_LEAST_CAPACITY = 16

_TOO_MUCH = (
    f"an iteration may have {MAX_SCRATCH_BYTES // 1024} KiB of scratch in all: pass a larger work "
    "space as an array, with a row for each iteration. An array expression takes none if it has no "
    f"name. {IN_ORDER}"
)


def shape_from(cx: Context, size: Any) -> tuple[Integer, ...]:
    return tuple(numbers.as_index(cx, extent, "a size") for extent in memory.index_list(size))


def shared_memory(cx: Context, dtype: Any, size: Any) -> ArrayRef:
    element = memory.as_element_type(dtype)
    shape = tuple(known_integer(extent) or 0 for extent in memory.index_list(size))
    if min(shape, default=0) < 1:
        raise Refusal("the size of a shared array must be a positive constant")
    cx.declared.add(ir.Space.SHARED)
    count = math.prod(shape) * memory.scalars_in(element)
    return ArrayRef(
        ir.Buffer("shared", element.scalar.stored, ir.Space.SHARED, size=count), element, shape
    )


@implements(intrinsics.local_array)
def _local_array(cx: Context, dtype: Any, size: Any) -> ArrayRef:
    element, shape = memory.as_element_type(dtype), shape_from(cx, size)
    if not shape or any(isinstance(extent, int) and extent < 1 for extent in shape):
        raise Refusal("the size of a scratch array must be positive")
    return _scratch(cx, element, shape)


def new_array(
    cx: Context, element: ElementType, shape: Sequence[Integer], bounds: Sequence[Integer]
) -> ArrayRef | View:
    """Scratch in an iteration, and elsewhere a temporary. Only scratch is filled with zeros.

    Args:
        bounds: What to make room for along an axis whose extent the host cannot compute.
    """
    room = tuple(
        bound if sizes.formula_of(cx, extent) is None else extent
        for extent, bound in zip(shape, bounds, strict=True)
    )
    array = _scratch(cx, element, room) if cx.in_iteration else _temporary(cx, element, room)
    if all(a is b for a, b in zip(room, shape, strict=True)):
        return array
    return View(array, (0,) * len(room), tuple(map(Axis, range(len(room)))), tuple(shape))


def _scalars(cx: Context, element: ElementType, shape: tuple[Integer, ...]) -> Formula:
    width = memory.scalars_in(element)
    count = sizes.product_of(cx, [*shape, width] if width > 1 else shape)
    if count is None:
        raise Refusal(
            "the size of a new array must come from the kernel's integer arguments and their "
            "shapes: make it as large as it can ever be, and use a slice of it"
        )
    for extent in shape:
        formula = sizes.formula_of(cx, extent) or 0
        if extent not in cx.function.extents and not sizes.is_within(cx, formula, 0, math.inf):
            raise ValueError(str(cx.error(f"an extent cannot be {sizes.peek(cx, formula)}")))
    return count


def _scratch(cx: Context, element: ElementType, shape: tuple[Integer, ...]) -> ArrayRef:
    """A size that differs between calls is rounded up to a power of two, to share their code."""
    count, type = _scalars(cx, element, shape), element.scalar.stored
    capacity = sizes.peek(cx, count)
    if not all(isinstance(extent, int) for extent in shape):
        capacity = max(1 << (capacity - 1).bit_length(), _LEAST_CAPACITY)
        sizes.assume(cx, count, capacity // 2 + 1 if capacity > _LEAST_CAPACITY else 0, capacity)
    buffer = private_buffer(cx, "scratch", type, capacity)
    return ArrayRef(cx.builder.emit(ir.Clear(buffer)).buffer, element, shape)


def private_buffer(cx: Context, name: str, type: ScalarType, size: int) -> ir.Buffer:
    """Scratch, which each iteration that touches it clears unless it has a `Clear` of its own."""
    cx.declared.add(ir.Space.SCRATCH)
    return ir.Buffer(name, type, ir.Space.SCRATCH, size=size)


def _temporary(cx: Context, element: ElementType, shape: tuple[Integer, ...]) -> ArrayRef:
    count, space = _scalars(cx, element, shape), ir.Space.ARGUMENT
    small = sizes.is_within(cx, count, 0, i32.max)
    buffer = ir.Buffer(space.value, element.scalar.stored, space, small=small, is_temporary=True)
    cx.record(cx.temporaries, (buffer, count))
    return ArrayRef(buffer, element, shape)


def place_temporaries(cx: Context, first_slot: int) -> list[Temporary]:
    for k, (buffer, _) in enumerate(cx.temporaries):
        buffer.slot = first_slot + 2 * k
        buffer.name = "temporary" if buffer.name == buffer.space.value else buffer.name
    return [Temporary(count, buffer.type.name) for buffer, count in cx.temporaries]


def declared_outside(cx: Context, loop: ir.Parallel, space: ir.Space) -> list[ir.Buffer]:
    """The scratch or shared memory that a loop touches and does not declare."""
    found: dict[ir.Buffer, bool] = {}
    for statement in ir.walk([loop]) if space in cx.declared else ():
        if isinstance(statement, ir.Access | ir.Clear) and statement.buffer.space is space:
            found.setdefault(statement.buffer, isinstance(statement, ir.Access))
    return [buffer for buffer, is_outside in found.items() if is_outside]


def settle_scratch(function: ir.Function) -> None:
    """Scratch that is declared outside a parallel loop starts afresh in each of its iterations.

    So it can serve either iterations, or serial statements with no parallel loop between them.
    """
    serial = list(ir.serial_statements([function]))
    _refuse_sharing(function.parallel_loops)
    for construct in serial if any(isinstance(s, ir.Clear) for s in serial) else ():
        for body in construct.bodies if isinstance(construct, ir.Construct) else ():
            if not isinstance(construct, ir.Parallel):
                body[:] = [s for k, s in enumerate(body) if _stays(s, body[k + 1 :])]
    for loop in function.parallel_loops:
        _check_total(ir.walk([loop]))
    _check_total(ir.serial_statements([function]))


def _refuse_sharing(loops: list[ir.Parallel]) -> None:
    """A loop that was translated twice has the same position both times."""
    owners: dict[ir.Buffer, Position | None] = {}
    for loop in loops if loops[1:] else ():
        for clear in loop.bodies[0]:
            if (
                isinstance(clear, ir.Clear)
                and owners.setdefault(clear.buffer, loop.position) != loop.position
            ):
                raise CompileError(
                    f"`{clear.buffer.name}` starts afresh in each iteration or workgroup, so two "
                    "parallel loops cannot share it: declare it in each, or make it with np.zeros",
                    [position for position in (owners[clear.buffer], loop.position) if position],
                )


def _stays(statement: ir.Statement, following: ir.Body) -> bool:
    if not isinstance(statement, ir.Clear):
        return True

    def touches(inner: ir.Statement) -> bool:
        return isinstance(inner, ir.Access) and inner.buffer is statement.buffer

    uses = [s for s in ir.serial_statements(following) if touches(s)]
    end = max(
        (k + 1 for k, s in enumerate(following) if any(map(touches, ir.walk([s])))), default=0
    )
    if uses and any(isinstance(s, ir.Parallel) for s in ir.walk(following[:end])):
        raise CompileError(
            "scratch belongs to one iteration, so it cannot carry values into, out of or past a "
            "parallel loop: make this array with np.zeros, or pass it as an argument",
            [position for position in (statement.position, uses[0].position) if position],
        )
    return bool(uses)


def _check_total(statements: Any) -> None:
    total = 0
    for statement in statements:
        if isinstance(statement, ir.Clear) and statement.buffer.space is ir.Space.SCRATCH:
            total += statement.buffer.nbytes
            if total > MAX_SCRATCH_BYTES and statement.position:
                raise CompileError(_TOO_MUCH, [statement.position])
