"""The front end's entry points: from a function and a signature to `ir.Function`."""

from __future__ import annotations

import ast
import gc
import itertools
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from inspect import Parameter
from types import FunctionType, MethodType
from typing import Any, NamedTuple

from tack.compiler import ir
from tack.compiler.dependencies import MISSING, Dependencies, annotated_type
from tack.compiler.frontend import calls, memory, parallel, tensors
from tack.compiler.frontend.context import MAX_NESTING, Context, Phase
from tack.compiler.frontend.syntax import definition_of
from tack.compiler.frontend.values import (
    ArrayRef,
    Instance,
    Method,
    Refusal,
    Tensor,
    Unusable,
    Weak,
    describe,
    is_scalar,
)
from tack.compiler.interface import Interface
from tack.compiler.signature import (
    ArraySpec,
    Defaults,
    Derive,
    NumberSpec,
    Options,
    Spec,
    library_defaults,
    static_values,
    users_defaults,
)
from tack.lang.errors import CompileError
from tack.lang.types import ScalarType, f32, i32, i64

_FRAMES_PER_LEVEL = 16


class Translation(NamedTuple):
    function: ir.Function
    interface: Interface
    dependencies: Dependencies


def translate_kernel(
    function: FunctionType,
    specs: Mapping[str, Spec],
    options: Options,
    derive: Derive | None = None,
) -> Translation:
    """Translate a kernel for arguments of these specs, which are in the flat list's order.

    A `*args` parameter has a tuple's spec. If the kernel reads cached properties that the specs
    lack, the translation is good only for reporting their names.
    """
    dependencies = Dependencies([function, *static_values(specs.values())])
    defaults = library_defaults(specs.values()), users_defaults(specs.values(), options)
    cx = Context(function.__name__, options, defaults, dependencies)
    slots, derived = itertools.count(), []

    def derived_member(cls: type, name: str) -> Any:
        derived.append(name)
        return _argument(cx, name, derive(cls, name), slots) if derive else MISSING

    cx.derived_member = derived_member
    with _located(cx, function):
        parameters = definition_of(function).signature.parameters
        arguments = {}
        for name, spec in specs.items():
            if parameters[name].kind is Parameter.VAR_POSITIONAL and isinstance(spec, tuple):
                arguments[name] = tuple(_items(cx, name, spec[1:], slots))
            else:
                arguments[name] = _argument(cx, name, spec, slots)
            _check_annotation(function, name, arguments[name])
        calls.enter(cx, function, arguments)
        cx.parameters = dict(cx.frame.names)
        cx.execute(cx.frame.definition.body)
        if cx.phase is Phase.BEFORE:
            raise Refusal("a kernel needs a parallel loop, such as `for i in range(len(x)):`")
        if cx.reachable:
            parallel.emit_result(cx, None)
    _check_scratch(cx.function)
    written = [] if derived else sorted(set(cx.written))
    interface = Interface(cx.result, cx.messages, written, next(slots), [], [], derived)
    return Translation(cx.function, interface, dependencies)


def translate_function(
    function: FunctionType, types: Sequence[ScalarType], options: Options
) -> ir.Function:
    """Translate one of the library's pure functions of scalars by itself, without inlining it."""
    defaults = Defaults(types[0], f32, i32)
    cx = Context(function.__name__, options, (defaults, defaults), Dependencies([]))
    with _located(cx, function):
        params = [ir.Param(type, "", slot) for slot, type in enumerate(types)]
        cx.function.arguments += params
        parallel.emit_result(cx, calls.call(cx, function, params))
    return cx.function


@contextmanager
def compiling() -> Iterator[None]:
    """Make room on Python's stack for the deepest nesting that a kernel may have.

    The garbage collector is paused too. It would walk the growing IR again and again, for nothing.
    """
    limit, was_collecting = sys.getrecursionlimit(), gc.isenabled()
    sys.setrecursionlimit(limit + MAX_NESTING * _FRAMES_PER_LEVEL)
    gc.disable()
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)
        if was_collecting:
            gc.enable()


@contextmanager
def _located(cx: Context, function: FunctionType) -> Iterator[None]:
    """Give the function's first line to whatever belongs to no statement of it."""
    definition = definition_of(function)
    node: ast.AST = definition.node
    cx.function.position = cx.builder.position = definition.position(node)
    try:
        yield
    except Refusal as refusal:
        raise cx.error(str(refusal)) from None


def _argument(cx: Context, name: str, spec: Spec, slots: Iterator[int]) -> Any:
    def param(type: ScalarType, name: str) -> ir.Value:
        cx.function.arguments.append(ir.Param(type, name, next(slots)))
        return cx.function.arguments[-1]

    match spec:
        case NumberSpec(type=type, weak=weak):
            number = param(type, name)
            return Weak(number, number) if weak else number
        case ArraySpec(element=element):
            buffer = ir.Buffer(
                name, element.scalar.stored, ir.Space.ARGUMENT, next(slots), small=spec.small
            )
            next(slots)
            shape = tuple(param(i64, f"{name}.shape{axis}") for axis in range(spec.ndim))
            cx.shapes.append(shape)
            cx.function.extents.update(shape)
            return ArrayRef(buffer, element, shape, spec.writable)
        case ("tuple", *items):
            return tensors.stack_if_regular(cx, _items(cx, name, items, slots))
        case ("object", cls, names, *specs):
            members = {
                member: _argument(cx, f"{name}.{member}", inner, slots)
                for member, inner in zip(names, specs, strict=True)
            }
            if issubclass(cls, tuple):
                return tensors.stack_if_regular(cx, list(members.values()), cls)
            return Method(*members.values()) if cls is MethodType else Instance(cls, members)
        case ("refused", _, reason):
            return Unusable(reason)
    return spec[1]


def _items(cx: Context, name: str, specs: Sequence[Spec], slots: Iterator[int]) -> list[Any]:
    return [_argument(cx, f"{name}[{k}]", spec, slots) for k, spec in enumerate(specs)]


def _check_annotation(function: FunctionType, name: str, argument: object) -> None:
    type = annotated_type(function, name)
    if type and not (
        argument is None or is_scalar(argument) or isinstance(argument, Tensor | tuple)
    ):
        raise TypeError(
            f"argument `{name}` of {function.__name__} is {describe(argument)}, "
            f"but its annotation asks for a number of type {type}"
        )


def _check_scratch(function: ir.Function) -> None:
    total = 0
    for statement in ir.walk([function]):
        if isinstance(statement, ir.Clear) and statement.buffer.space is ir.Space.SCRATCH:
            total += statement.buffer.nbytes
            if total > memory.MAX_SCRATCH_BYTES and statement.position:
                raise CompileError(
                    f"an iteration may have {memory.MAX_SCRATCH_BYTES // 1024} KiB of scratch in "
                    "all: pass a larger work space as an array",
                    [statement.position],
                )
