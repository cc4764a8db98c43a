"""`tack.kernel`: a function that is compiled for each kind of arguments that it is called with."""

from __future__ import annotations

import contextlib
import functools
import inspect
import weakref
from collections.abc import Callable
from types import FunctionType, MethodType
from typing import TYPE_CHECKING, Any, Generic, TypeVar, cast, overload

from tack.compiler.dependencies import Variable, annotated_type
from tack.compiler.signature import Spec
from tack.lang.decorators import func
from tack.lang.source import signature_of
from tack.lang.types import DTypeLike, f32, f64, scalar_type, u64
from tack.runtime import dispatch, settings
from tack.runtime.arguments import derive, describe_argument, owners_of
from tack.runtime.devices import get_default_device
from tack.runtime.locks import COMPILER_LOCK
from tack.runtime.outside import readers
from tack.runtime.shortcuts import shortcut

R = TypeVar("R", covariant=True)

MAX_WORKGROUP_SIZE = 1024


class Kernel(Generic[R]):
    """A function with parallel loops. Calling it runs it where its arrays are."""

    # Each kernel has its own `__call__`: the shortcut for the arguments that it last met.
    __slots__ = ("__call__", "__dict__", "__weakref__")
    __tack_kernel__ = True

    if TYPE_CHECKING:

        def __call__(self, /, *args: Any, **kwargs: Any) -> R: ...

    def __init__(self, function: Callable[..., R], lanes: int | None, *options: Any) -> None:
        """`options` are those of a `Request` that follow the lanes."""
        if not isinstance(function, FunctionType):
            raise TypeError(f"tack.kernel takes a plain function, not {function!r}")
        functools.update_wrapper(self, function, updated=())
        self._function = func(function)
        self._lanes, self._options = lanes, options
        self._signature = signature_of(function)
        self._compiled: dict[tuple[Any, ...], list[dispatch.Specialization]] = {}
        self._shortcuts: dict[tuple[Any, ...], Callable[..., R]] = {}
        # With no cycle, a kernel's code is freed as soon as the kernel is dropped.
        proxy: Any = weakref.proxy(self)
        self._otherwise = functools.partial(Kernel._dispatch, proxy)
        self._answer_with(lambda *args, **kwargs: proxy._dispatch(proxy._bind(args, kwargs)))

    def _answer_with(self, call: Callable[..., R]) -> None:
        self.__call__ = call  # type: ignore[method-assign]

    def _dispatch(self, args: tuple[Any, ...], outside: tuple[Variable, ...] = ()) -> R:
        """The general path. `args` has one argument for each parameter."""
        flat: list[Any] = []
        key: tuple[Any, ...] = ()
        reads = readers(outside, args) if outside else []
        values = (*args, *[read() for read in reads]) if reads else args
        with contextlib.suppress(RecursionError):
            key = (settings.mode, outside, *[describe_argument(value, flat) for value in values])
        compiled = dispatch.choose(self._compiled.get(key, ()), flat)
        if compiled is None or not compiled.is_current():
            compiled, flat = self._specialize(values, outside)
        elif not (compiled.derived or compiled.unread):
            # A signature earns its shortcut by coming a second time.
            kind = (compiled, compiled.allowance is None, *map(type, values))
            if kind not in self._shortcuts:
                self._shortcuts[kind] = shortcut(
                    self._function, values, reads, compiled, self._otherwise
                )
            self._answer_with(self._shortcuts[kind])
        if compiled.derived or compiled.unread:
            _compute_members(values, compiled.derived)
            return self._dispatch(args, outside + compiled.unread)
        result: R = compiled.run(flat)
        return result

    def __get__(self, instance: object, owner: type | None = None) -> Kernel[R]:
        return self if instance is None else cast(Kernel[R], MethodType(self, instance))

    def __reduce__(self) -> str:
        return self._function.__qualname__

    def __repr__(self) -> str:
        return f"<tack.kernel {self._function.__qualname__}>"

    def _request(
        self, values: tuple[Any, ...], outside: tuple[Variable, ...]
    ) -> tuple[dispatch.Request, list[Any]]:
        """What to compile for the arguments and then the outside values, and their flat list."""
        flat: list[Any] = []
        specs: dict[str, Spec] = {}
        parameters = self._signature.parameters
        for name, argument in zip(parameters, values, strict=False):
            where = f"argument `{name}` of {self._function.__name__}"
            annotation = annotated_type(self._function, name)
            if type(argument) is int and annotation in (u64, f32, f64) and argument >= 2**63:
                argument = annotation(argument)
            specs[name] = _describe(argument, flat, where)
            if parameters[name].kind is not inspect.Parameter.VAR_KEYWORD:
                _check_usable(specs[name], where)
        for variable, value in zip(outside, values[len(parameters) :], strict=True):
            name = variable.name
            while name in specs:
                name += "'"
            specs[name] = _describe(value, flat, f"`{variable.name}`")
        mode, example = settings.mode, dispatch.example_of(flat)
        lanes = self._lanes or mode.cpu_lanes
        request = dispatch.Request(
            self._function, specs, outside, example, mode, lanes, *self._options
        )
        return request, flat

    def _specialize(
        self, values: tuple[Any, ...], outside: tuple[Variable, ...]
    ) -> tuple[dispatch.Specialization, list[Any]]:
        request, flat = self._request(values, outside)
        key: tuple[Any, ...] = (settings.mode, outside, *request.specs.values())
        if not request.devices:
            # With no array to follow it runs on the default device, which the next call may change.
            key += (get_default_device(),)
        with COMPILER_LOCK:
            current = [each for each in self._compiled.get(key, ()) if each.is_current()]
            if not (known := dispatch.choose(current, flat)):
                self._shortcuts.clear()
                # The front end's cycles hold a proxy, so that they keep no argument alive.
                deriving = functools.partial(derive, values)
                known = dispatch.Specialization(
                    request, request.tiers(flat), weakref.proxy(deriving)
                )
                self._compiled[key] = [*current, known]
        return known, flat

    def _bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, ...]:
        try:
            bound = self._signature.bind(*args, **kwargs)
        except TypeError as error:
            raise TypeError(f"{self._function.__name__}(): {error}") from None
        bound.apply_defaults()
        return tuple(bound.arguments.values())


def _describe(value: object, flat: list[Any], where: str) -> Spec:
    try:
        return describe_argument(value, flat)
    except RecursionError:
        raise ValueError(f"{where} holds itself, directly or through other objects") from None


def _compute_members(args: tuple[Any, ...], names: list[str]) -> None:
    for name in names:
        for owner in owners_of(args, name):
            getattr(owner, name)


def _check_usable(spec: Spec, where: str) -> None:
    """An object may hold things that kernels cannot use, but a tuple is all operands."""
    match spec:
        case ("refused", error, reason):
            raise error(f"{where} {reason}")
        case ("tuple", *items):
            for k, item in enumerate(items):
                _check_usable(item, f"item {k} of {where}")


@overload
def kernel(function: Callable[..., R], /) -> Kernel[R]: ...
@overload
def kernel(
    *,
    lanes: int | None = None,
    workgroup_size: int = 256,
    checked: bool = True,
    default_float: DTypeLike | None = None,
) -> Callable[[Callable[..., R]], Kernel[R]]: ...
def kernel(
    function: Any = None,
    /,
    *,
    lanes: int | None = None,
    workgroup_size: int = 256,
    checked: bool = True,
    default_float: DTypeLike | None = None,
) -> Any:
    """Compile a function whose outermost `for` loops are parallel.

    Args:
        lanes: How many iterations a CPU runs side by side in its vector registers. By default
            the compiler chooses. It changes speed, and results only in how float sums round.
        workgroup_size: How many consecutive iterations form a workgroup, up to 1,024.
        checked: If False, indices are not checked, and only constant ones count from the end. A
            bad one may then crash the process. Debug mode still checks them.
        default_float: `tack.f32` or `tack.f64`, for floats that come from no typed float. By
            default it is f32 if the call holds f32 and no f64, and otherwise f64.

    >>> @tack.kernel
    ... def scale(x, out, factor):
    ...     for i in range(x.shape[0]):
    ...         out[i] = factor * x[i]
    >>> out = tack.empty(3)
    >>> scale(tack.array([1.0, 2.0, 3.0]), out, 2.0)
    >>> out.numpy().tolist()
    [2.0, 4.0, 6.0]
    """
    if lanes is not None and (type(lanes) is bool or lanes not in settings.LANE_COUNTS):
        raise ValueError(f"lanes is {lanes!r}, but must be one of {settings.LANE_COUNTS}")
    if workgroup_size not in range(1, MAX_WORKGROUP_SIZE + 1):
        raise ValueError(
            f"workgroup_size is {workgroup_size!r}, but must be from 1 to {MAX_WORKGROUP_SIZE}"
        )
    pinned = None if default_float is None else scalar_type(default_float)
    if pinned and not pinned.is_float:
        raise ValueError(f"default_float is {pinned}, but must be tack.f32 or tack.f64")

    def decorate(function: Callable[..., R]) -> Kernel[R]:
        return Kernel(function, lanes and int(lanes), int(workgroup_size), bool(checked), pinned)

    return decorate if function is None else decorate(function)


def inspect_kernel(
    kernel: Kernel[Any],
    /,
    *args: Any,
    mode: str = "source",
    target: str | None = None,
    **kwargs: Any,
) -> str:
    """The code that a call would run, as text. The kernel does not run.

    For a kernel of `tack.dataset.for_each`, give what that takes: `inspect(kernel, data, "cells")`.
    The text then has the code for each shape in turn.

    Args:
        mode: "ir" for Tack's IR, "source" for what the device's compiler is given, "optimized"
            for what that compiler makes of it, or "assembly".
        target: A device's name, or a CPU with its vector instructions: "cpu:sse", "cpu:avx2",
            "cpu:avx512" or "cpu:neon". By default, where the call would run.
    """
    if not isinstance(getattr(kernel, "__func__", kernel), Kernel):
        raise TypeError(f"tack.inspect takes a @tack.kernel, not {kernel!r}")
    if args and hasattr(type(args[0]), "_listings"):
        one = functools.partial(inspect_kernel, kernel, mode=mode, target=target)
        return "\n\n".join(args[0]._listings(one, *args[1:], **kwargs))
    if isinstance(kernel, MethodType):
        kernel, args = kernel.__func__, (kernel.__self__, *args)
    bound = kernel._bind(args, kwargs)
    outside: tuple[Variable, ...] = ()
    while True:
        values = (*bound, *[read() for read in readers(outside, bound)])
        deriving, (request, _) = functools.partial(derive, values), kernel._request(values, outside)
        found = dispatch.listing(request, mode, target, weakref.proxy(deriving))
        if isinstance(found, str):
            return found
        _compute_members(values, found[0])
        outside += tuple(found[1])
