"""The warm call: straight-line code that recognizes one signature and calls the native launcher.

A shortcut has the kernel's own parameters, so Python binds keywords and defaults at its usual
speed. It builds no key and hashes nothing. Arguments of any other kind take the general path.
No text of the user's goes into its source: names and types reach it as constants.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from types import FunctionType
from typing import Any

import numpy as np

from tack.compiler.dependencies import MISSING
from tack.compiler.signature import ArraySpec
from tack.lang.source import is_lambda, signature_of
from tack.runtime import arguments, devices, profiling, settings
from tack.runtime.dispatch import Specialization

_TEMPLATE = """
def call{parameters}:
    flat = []
    if {tests}:
        outcome = {launch}(flat)
        return outcome if outcome is None else {finish}(outcome, flat)
    return {otherwise}(({arguments}))
"""


def shortcut(
    function: FunctionType,
    example: Sequence[Any],
    reads: Sequence[Callable[[], object]],
    compiled: Specialization,
    otherwise: Callable[[tuple[Any, ...]], Any],
) -> Callable[..., Any]:
    """A stand-in for `function` that launches `compiled` for values like `example`.

    Those are the arguments, and then what each of `reads` gives.
    """
    own = signature_of(function).parameters.values()
    names = {f"p{k}": parameter for k, parameter in enumerate(own)}
    writer = _Writer()
    writer.tests.append(f"{writer.constant(settings)}.mode == {writer.constant(settings.mode)}")
    writer.tests.append(f"not {writer.constant(profiling.ACTIVE)}")
    if compiled.allowance is not None:
        # Optimized code gets a shortcut of its own, which times nothing.
        writer.tests.append(f"{writer.constant(compiled)}.allowance is not None")
    sources = [*names, *(f"{writer.constant(read)}()" for read in reads)]
    for expression, value in zip(sources, example, strict=True):
        writer.recognize(
            expression, value, arguments.describe_argument if is_lambda(value) else None
        )
    if compiled.suits:
        writer.tests.append(f"{writer.constant(compiled.suits)}(flat)")
    for lookup, value in compiled.guards:
        writer.tests.append(f"{writer.constant(lookup)}() is {writer.constant(value)}")
    source = _TEMPLATE.format(
        parameters=inspect.Signature([inspect.Parameter(x, p.kind) for x, p in names.items()]),
        arguments="".join(f"{name}, " for name in names),
        tests=" and ".join(writer.tests),
        launch=writer.constant(compiled.launch),
        finish=writer.constant(compiled.finish),
        otherwise=writer.constant(otherwise),
    )
    exec(compile(source, "<tack call>", "exec"), writer.namespace)
    call: FunctionType = writer.namespace.pop("call")
    renamed = [names[x].name if x in names else f".{x}" for x in call.__code__.co_varnames]
    call.__code__ = call.__code__.replace(co_varnames=tuple(renamed))
    call.__defaults__, call.__kwdefaults__ = function.__defaults__, function.__kwdefaults__
    call.__qualname__ = function.__name__
    return call


class _Writer:
    """Collects tests that hold for arguments of one signature, and fill `flat` as they go."""

    def __init__(self) -> None:
        self.namespace: dict[str, Any] = {}
        self.tests: list[str] = []

    def constant(self, value: object) -> str:
        name = f"c{len(self.namespace)}"
        self.namespace[name] = value
        return name

    def recognize(self, expression: str, value: Any, describer: arguments.Describer | None) -> None:
        """`describer` replaces the one that goes by the value's type."""
        name, describer = f"v{len(self.tests)}", describer or arguments.DESCRIBERS[type(value)]
        self.tests.append(f"type({name} := {expression}) is {self.constant(type(value))}")
        is_users = describer is arguments.describe_users_object
        if is_users or describer is arguments.describe_object:
            members = f"{name}_members"
            self.tests.append(f"len({members} := {name}.__dict__) == {len(vars(value))}")
            for key, member in vars(value).items():
                self.recognize(
                    f"{members}.get({self.constant(key)}, {self.constant(MISSING)})",
                    member,
                    arguments.describe_member if is_users and type(member) is str else None,
                )
        else:
            spec = describer(value, [])
            relation = "==" if isinstance(spec, tuple) else "is"
            test = f"{self.constant(describer)}({name}, flat) {relation} {self.constant(spec)}"
            is_plain = isinstance(spec, ArraySpec) and spec.small and spec.strides is None
            if type(value) is np.ndarray and is_plain and value.dtype.kind != "c":
                # An equal dtype may be another object, which only Python's describer knows.
                cpu: Any = devices.backend_of("cpu")
                native = cpu.runtime.describer_like(value, arguments.DECIDING_FLAGS)
                test = f"({self.constant(native)}({name}, flat) or {test})"
            self.tests.append(test)
