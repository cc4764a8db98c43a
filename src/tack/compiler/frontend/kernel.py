"""The front end's entry points: from a function and a signature to `ir.Function`."""

from __future__ import annotations

import ast
import functools
import gc
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from inspect import Parameter
from types import FunctionType
from typing import Any, NamedTuple

from tack.compiler import ir
from tack.compiler.dependencies import MISSING, Dependencies, Variable, annotated_type
from tack.compiler.frontend import calls, joins, results, sizes, storage
from tack.compiler.frontend.arguments import Arguments
from tack.compiler.frontend.context import MAX_NESTING, Context
from tack.compiler.frontend.syntax import definition_of
from tack.compiler.frontend.values import Complex, Refusal, Tensor, describe, is_scalar
from tack.compiler.interface import Interface, ResultLayout
from tack.compiler.signature import (
    Defaults,
    Derive,
    Options,
    Spec,
    library_defaults,
    static_values,
    type_in,
    users_defaults,
    walk_specs,
)
from tack.lang.errors import CompileError
from tack.lang.types import ScalarType, f32, i32

_FRAMES_PER_LEVEL = 16


class Translation(NamedTuple):
    function: ir.Function
    interface: Interface
    dependencies: Dependencies


class Call(NamedTuple):
    """What the runtime tells of a call, beyond its specs.

    Attributes:
        example: Its flat list, of which only the integers count.
        outside: The variables that it passes after its arguments.
        derive: Gives the spec of a cached property.
        describe: Gives the spec of another variable, and adds its numbers to a flat list.
    """

    example: Sequence[Any] = ()
    outside: Sequence[Variable] = ()
    derive: Derive | None = None
    describe: Callable[[Variable, list[Any]], Spec] | None = None


def translate_kernel(
    function: FunctionType,
    specs: Mapping[str, Spec],
    options: Options,
    call: Call = Call(),  # noqa: B008
) -> Translation:
    """Translate a kernel for arguments of these specs, which are in the flat list's order.

    A `*args` parameter has a tuple's spec. If the kernel reads cached properties or variables that
    the specs lack, the translation is good only for reporting those.

    An outside integer arrives at run time, unless the kernel needs a constant, as for the size of
    a vector. Whether it does shows only when a translation is tried.
    """
    integers: list[str] = []
    attempt = functools.partial(_translate, function, specs, options, call, integers)
    try:
        return attempt(set())
    except CompileError:
        if not (pinned := set(integers)):
            raise
    found = attempt(pinned)
    for name in sorted(pinned) if len(pinned) > 1 else ():
        with suppress(CompileError):
            found = attempt(pinned - {name})
            pinned.remove(name)
    return found


def _translate(
    function: FunctionType,
    specs: Mapping[str, Spec],
    options: Options,
    call: Call,
    integers: list[str],
    pinned: set[str],
) -> Translation:
    """`integers` gains the outside names that hold integers. Those in `pinned` are compiled in.

    The default float follows the data that the kernel reads, which also shows only afterwards.
    """
    guess = users_defaults({*map(type_in, walk_specs(specs.values()))}, options)
    first = _Translator(function, specs, options, call, pinned, guess)
    try:
        found = first.translate()
    finally:
        integers += first.arguments.integers
    defaults = users_defaults(first.arguments.types_in_use(), options)
    if (
        defaults == guess
        or not first.cx.has_users_code
        or found.interface.derived
        or found.dependencies.unread
    ):
        return found
    return _Translator(function, specs, options, call, pinned, defaults).translate()


class _Translator:
    def __init__(
        self,
        function: FunctionType,
        specs: Mapping[str, Spec],
        options: Options,
        call: Call,
        pinned: set[str],
        users: Defaults,
    ) -> None:
        self.function, self.specs, self.call = function, specs, call
        dependencies = Dependencies([function, *static_values(specs.values())], call.outside)
        defaults = library_defaults(specs.values()), users
        self.cx = cx = Context(function.__name__, options, defaults, dependencies)
        cx.example, cx.derived_member, cx.variable = [*call.example], self.derive, self.read
        cx.split = functools.partial(joins.for_each_case, cx)
        self.arguments = Arguments(cx, pinned)
        self.derived: list[str] = []
        self.variables: dict[Variable, Any] = {}

    def derive(self, cls: type, name: str) -> Any:
        self.derived.append(name)
        if not self.call.derive:
            return MISSING
        value = self.arguments.take(name, self.call.derive(cls, name))
        self.cx.example += [1] * (self.arguments.slots - len(self.cx.example))
        return value

    def read(self, variable: Variable) -> Any:
        if variable not in self.variables:
            assert self.call.describe
            spec = self.call.describe(variable, self.cx.example)
            self.variables[variable] = self.arguments.take(variable.name, spec, is_outside=True)
        return self.variables[variable]

    def translate(self) -> Translation:
        cx, unread = self.cx, self.cx.dependencies.unread
        try:
            with _located(cx, self.function):
                result = self._run()
        except (CompileError, ValueError):
            # With all its variables the kernel may have other types, and no such fault.
            if not (unread or self.derived):
                raise
            result = None
        if unread or self.derived:
            stub = Interface(None, [], [], 0, [], [], self.derived, [], [])
            return Translation(cx.function, stub, cx.dependencies)
        cx.function.bodies[0][:0] = cx.prologue
        if cx.declared:
            storage.settle_scratch(cx.function)
        sizes.compile_in_pinned(cx)
        temporaries = storage.place_temporaries(cx, self.arguments.slots)
        slots, written = self.arguments.slots + 2 * len(temporaries), sorted(set(cx.written))
        assumptions = list(cx.assumptions.values())
        interface = Interface(
            result, cx.messages, written, slots, [], [], [], assumptions, temporaries
        )
        return Translation(cx.function, interface, cx.dependencies)

    def _run(self) -> ResultLayout:
        cx, function, arguments = self.cx, self.function, {}
        parameters = definition_of(function).signature.parameters
        outside = iter(self.call.outside)
        for name, spec in self.specs.items():
            if name not in parameters:
                self.variables[next(outside)] = self.arguments.take(name, spec, is_outside=True)
            elif parameters[name].kind is Parameter.VAR_POSITIONAL and isinstance(spec, tuple):
                arguments[name] = tuple(self.arguments.items(name, spec[1:], is_outside=False))
            else:
                arguments[name] = self.arguments.take(name, spec)
                _check_annotation(function, name, arguments[name])
        block = ir.Block(bodies=[[]])
        returns = joins.Join(cx, block, [joins.RESULT])
        calls.enter(cx, function, arguments)
        cx.parameters, cx.frame.returns = dict(cx.frame.names), returns
        with cx.builder.inside(block.bodies[0]):
            cx.execute(cx.frame.definition.body)
            returns.arrive({joins.RESULT: None})
        return results.emit_result(cx, joins.result_of(returns.close()))


def translate_function(
    function: FunctionType, types: Sequence[ScalarType], options: Options
) -> ir.Function:
    """Translate one of the library's pure functions of scalars by itself, without inlining it."""
    defaults = Defaults(types[0], f32, i32)
    cx = Context(function.__name__, options, (defaults, defaults), Dependencies([]))
    with _located(cx, function):
        params = [ir.Param(type, "", slot) for slot, type in enumerate(types)]
        cx.function.arguments += params
        results.emit_result(cx, calls.call(cx, function, params))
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


def _check_annotation(function: FunctionType, name: str, argument: object) -> None:
    type = annotated_type(function, name)
    if type and not (
        argument is None or is_scalar(argument) or isinstance(argument, Tensor | Complex | tuple)
    ):
        raise TypeError(
            f"argument `{name}` of {function.__name__} is {describe(argument)}, "
            f"but its annotation asks for a number of type {type}"
        )
