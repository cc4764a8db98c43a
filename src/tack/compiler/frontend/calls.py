"""Calling things: inlining device functions, and handing the rest to their implementations."""

from __future__ import annotations

import ast
import functools
import inspect
import itertools
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from types import FunctionType
from typing import Any

import numpy as np

from tack.compiler import ir
from tack.compiler.frontend import array_expressions, joins, memory, objects, records, tensors
from tack.compiler.frontend.context import BUILTINS, Context, Frame
from tack.compiler.frontend.syntax import Definition, changed_in_place, definition_of
from tack.compiler.frontend.values import Closure, Instance, Lambda, Method, Refusal, Row, describe
from tack.lang.decorators import is_record_class
from tack.lang.errors import CompileError
from tack.lang.source import annotations_of, source_of
from tack.lang.types import ScalarType, TensorType

MAX_INLINING_DEPTH = 64

_BY_LOOPS = {
    "arange": "loop over a range, or make the array before the call and pass it",
    "cumsum": "write a loop over tack.serial(range(n)), or call tack.algorithms.inclusive_scan",
}

_signature_of = functools.cache(inspect.signature)


def call(
    cx: Context, callee: Any, args: Sequence[Any], keywords: Mapping[str, Any] | None = None
) -> Any:
    keywords = keywords or {}
    if isinstance(callee, Method):
        return call(cx, callee.function, [callee.receiver, *args], keywords)
    if isinstance(callee, Instance):
        return call(cx, objects.attribute(cx, callee, "__call__"), args, keywords)
    if source_of(callee):
        return _inline(cx, callee, args, keywords, {})
    if isinstance(callee, Closure):
        return _inline(cx, callee.function, args, keywords, callee.held)
    if isinstance(callee, Lambda):
        return _evaluate_lambda(cx, callee, args, keywords)
    if is_record_class(callee):
        return records.construct(cx, callee, args, keywords)
    if isinstance(callee, TensorType) and not keywords:
        return tensors.cast(cx, tensors.construct(cx, callee.shape, args), callee.scalar)
    handler: Callable[..., Any]
    if isinstance(callee, ScalarType) or (
        isinstance(callee, type) and issubclass(callee, np.number | np.bool_)
    ):
        handler, args = _cast, [callee, *args]
    elif callable(callee) and isinstance(callee, Hashable) and callee in BUILTINS:
        handler = BUILTINS[callee]
    else:
        raise Refusal(_cannot_call(callee))
    bind(callee, _signature_of(handler), [cx, *args], keywords)
    return handler(cx, *args, **keywords)


def enter(cx: Context, function: FunctionType, arguments: dict[str, Any]) -> None:
    """Push a frame for `function`, converting the arguments that annotations ask to."""
    definition = definition_of(function)
    caller = cx.frames[-1] if cx.frames else None
    opaque = bool(caller) and definition.in_library
    if caller and caller.definition.in_library and not caller.opaque:
        opaque = opaque and function.__module__.startswith("tack.lang")
    if definition.refusal:
        message, position = definition.refusal
        raise CompileError(message, [*cx.error("").positions[: len(cx.frames)], position])
    names = {name: annotated(cx, function, name, value) for name, value in arguments.items()}
    call_site = cx.builder.position if caller else None
    is_language = str(function.__module__).startswith(("tack.lang", "tack.math"))
    is_users = not definition.in_library or (is_language and cx.is_users)
    cx.frames.append(Frame(function, definition, names, call_site, opaque, is_users))


def annotated(cx: Context, function: FunctionType, name: str, value: Any) -> Any:
    if value is None or name not in annotations_of(function):
        return value
    type = cx.dependencies.look_up(function, "annotation", name)
    return tensors.cast(cx, value, type) if type else value


def _inline(
    cx: Context,
    function: FunctionType,
    args: Sequence[Any],
    keywords: Mapping[str, Any],
    held: Mapping[str, Any],
) -> Any:
    """`held` has the values of a lambda's defaults, and of the names that it has captured."""
    arguments = _arguments(cx, function, args, keywords, held)
    if not definition_of(function).in_library:
        arguments = {name: array_expressions.settled(cx, x) for name, x in arguments.items()}
        held_here = cx.frame.names.items() if cx.frames else ()
        for (name, x), (own, y) in itertools.product(arguments.items(), held_here):
            if x is y and isinstance(x, Row):
                refuse_alias(definition_of(function), own, name)
    arguments |= {name: value for name, value in held.items() if name not in arguments}
    _check_depth(cx, function, arguments)
    block = ir.Block(bodies=[[]])
    returns = joins.Join(cx, block, [joins.RESULT])
    enter(cx, function, arguments)
    try:
        cx.frame.returns = returns
        with cx.builder.inside(block.bodies[0]):
            cx.execute(cx.frame.definition.body)
            returns.arrive({joins.RESULT: None})
    finally:
        cx.frames.pop()
    return joins.result_of(returns.close())


def refuse_alias(definition: Definition, original: str, *names: str) -> None:
    """A second name for a short array is a copy, which differs if either is changed in place."""
    if not definition.in_library and any(
        changed_in_place(x) in names for x in ast.walk(definition.node)
    ):
        raise Refusal(
            f"`{original}` is a short array, which is passed as a copy, so a change in place would "
            f"not be shared as it is in NumPy: write `{original}.copy()`, and use the result"
        )


def _evaluate_lambda(
    cx: Context, callee: Lambda, args: Sequence[Any], keywords: Mapping[str, Any]
) -> Any:
    if not any(frame is callee.frame for frame in cx.frames):
        raise Refusal("this lambda has outlived the function that made it: pass it in instead")
    if len(cx.frames) > MAX_INLINING_DEPTH:
        raise Refusal("this lambda calls itself: rewrite the recursion as a loop")
    given, kind = callee.node.args, inspect.Parameter.POSITIONAL_OR_KEYWORD
    parameters = [inspect.Parameter(each.arg, kind) for each in (*given.posonlyargs, *given.args)]
    names = {**callee.frame.names, **bind(callee, inspect.Signature(parameters), args, keywords)}
    cx.frames.append(replace(callee.frame, names=names, call_site=cx.builder.position, loops=[]))
    try:
        return cx.evaluate(callee.node.body)
    finally:
        cx.frames.pop()


def _arguments(
    cx: Context,
    function: FunctionType,
    args: Sequence[Any],
    keywords: Mapping[str, Any],
    held: Mapping[str, Any],
) -> dict[str, Any]:
    definition = definition_of(function)
    signature = definition.signature
    if not keywords and len(args) == definition.num_plain:
        return dict(zip(signature.parameters, args, strict=True))
    arguments = bind(function, signature, args, keywords)
    for name, parameter in signature.parameters.items():
        if parameter.kind is parameter.VAR_POSITIONAL:
            arguments.setdefault(name, ())
        elif (
            name not in arguments
            and name not in held
            and parameter.kind is not parameter.VAR_KEYWORD
        ):
            default = cx.dependencies.look_up(function, "default", name)
            arguments[name] = objects.admit(cx, default, name, is_constant=True)
    return arguments


def _check_depth(cx: Context, function: FunctionType, arguments: dict[str, Any]) -> None:
    """Refuse recursion. A function may still run again for other objects or other functions."""
    given = _objects_among(arguments)
    for frame in cx.frames:
        is_running = frame.function is function and not frame.opaque
        if is_running and given == _objects_among(frame.names)[: len(given)]:
            raise Refusal(f"{function.__name__} calls itself: rewrite the recursion as a loop")
    if len(cx.frames) > MAX_INLINING_DEPTH:
        raise Refusal(f"calls nest over {MAX_INLINING_DEPTH} deep: flatten some, or use a loop")


def _objects_among(names: dict[str, Any]) -> list[Any]:
    return [
        x
        for x in names.values()
        if isinstance(x, Instance | Method | FunctionType | Closure | Lambda)
    ]


def bind(
    callee: object, signature: inspect.Signature, args: Sequence[Any], keywords: Mapping[str, Any]
) -> dict[str, Any]:
    try:
        return signature.bind(*args, **keywords).arguments
    except TypeError as error:
        names = [name for name in signature.parameters if name != "cx"]
        raise Refusal(
            f"cannot call {describe(callee)} like this: {error}. It takes ({', '.join(names)})"
        ) from None


def _cast(cx: Context, dtype: Any, x: Any, /) -> Any:
    return tensors.cast(cx, x, memory.as_element_type(dtype).scalar)


def _cannot_call(callee: object) -> str:
    home = str(getattr(callee, "__module__", "")).partition(".")[0] if callable(callee) else ""
    name = getattr(callee, "__name__", "")
    if name == "prange":
        return (
            "write `range` for `prange`, since a kernel's outermost loops are parallel. Those that "
            "must run in order then need `tack.serial(range(...))`"
        )
    if hasattr(callee, "py_func"):
        return f"{name} is compiled by Numba: replace its decorator with @tack.func"
    generator = type(getattr(callee, "__self__", None)).__name__
    modules = str(getattr(callee, "__module__", "")).split(".")
    is_random = home != "tack" and "random" in modules
    if is_random or name == "tack.random" or generator in ("Random", "RandomState", "Generator"):
        return (
            "write tack.random.random() for a number from 0 to 1, or tack.random.randn() for a "
            "normal one, and tack.random.set_seed(n) before the call"
        )
    if name in _BY_LOOPS and home == "numpy":
        return f"np.{name} does not run in kernels: {_BY_LOOPS[name]}"
    if isinstance(callee, np.ufunc) or home in ("numpy", "scipy", "cmath"):
        return (
            f"{describe(callee)} does not run in kernels: call it before the kernel and pass the "
            "result, or write it as a @tack.func"
        )
    if hasattr(callee, "__tack_kernel__"):
        return "a kernel cannot call a kernel: make the shared part a @tack.func"
    if home == "math":
        return f"{describe(callee)} cannot be called in a kernel: tack.math has those that can"
    if home == "builtins" and hasattr(callee, "__name__"):
        return f"`{callee.__name__}` is not available in kernels"
    if home == "tack":
        return (
            f"{describe(callee)} runs on the host: call it before the kernel and pass the result. "
            "For a work space inside a kernel, use tack.local_array or np.zeros"
        )
    if isinstance(callee, FunctionType):
        return f"{describe(callee)} is not a device function: decorate it with @tack.func"
    if isinstance(callee, type):
        return (
            f"{describe(callee)} cannot be made in a kernel: declare it as a NamedTuple or with "
            "@dataclass(frozen=True), or make it outside and pass it in"
        )
    return f"{describe(callee)} cannot be called in a kernel"
