"""Reaching into the Python world: globals, modules, classes, and attributes of values."""

from __future__ import annotations

import dataclasses
import difflib
import enum
import functools
from types import FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from tack.compiler import ir
from tack.compiler.dependencies import MISSING, Variable, is_variable
from tack.compiler.frontend import calls, complexes, numbers, numpy_functions, sizes, tensors
from tack.compiler.frontend.context import Context
from tack.compiler.frontend.memory import as_element_type
from tack.compiler.frontend.values import (
    UNASSIGNED,
    ArrayRef,
    Complex,
    HeldText,
    Instance,
    Lazy,
    Method,
    Record,
    Refusal,
    Super,
    Tensor,
    Unusable,
    View,
    describe,
    is_scalar,
)
from tack.lang.constants import Constant
from tack.lang.decorators import is_device_class
from tack.lang.math import MATH_FUNCTIONS
from tack.lang.types import ScalarType, TensorType, bool_

_IN_TACK_MATH = (
    *("clamp", "mix", "fract", "step", "smoothstep", "sign", "saturate", "reflect"),
    *("length", "distance", "normalize", "dot", "cross"),
)
_SPELLINGS = {
    **{name: f"math.{name}" for name in ("pi", "e", "inf", "nan")},
    **{name: f"m.{name}()" for name in ("svd", "sym_eig", "inverse", "determinant", "transpose")},
    **{name: f"tack.{name}" for name in ("vec2", "vec3", "vec4", "mat2", "mat3", "mat4")},
    "polar_decompose": "m.polar()",
    "lerp": "tack.math.mix",
    "mod": "a % b",
    "rsqrt": "1 / sqrt(x)",
    "cast": "the type itself, as in tack.f32(x) or int(x)",
    "static": "the expression alone, since whatever is constant is compiled in",
    "ndrange": "tack.ndindex",
    "grouped": "tack.ndindex(*a.shape), whose items act as vectors",
    "loop_config": "tack.serial(range(n)) for a loop that must run in order",
    "tid": "the body in a loop, `for tid in range(n):`",
    "randn": "tack.random.randn()",
    "where": "tack.select(mask, a, b)",
}


def read_name(cx: Context, name: str) -> Any:
    frame = cx.frame
    if name in frame.names or name in frame.definition.locals:
        return usable(frame.names.get(name, UNASSIGNED), name)
    value = cx.dependencies.look_up(frame.function, "name", name)
    if value is MISSING:
        raise Refusal(f"`{name}` is not defined{_suggestion(cx, name)}")
    return admit(cx, value, name)


def _suggestion(cx: Context, name: str) -> str:
    if name in _IN_TACK_MATH:
        return f": write tack.math.{name}, or import it from there"
    known = [*cx.frame.definition.locals, *cx.frame.function.__globals__, *MATH_FUNCTIONS]
    return "".join(f": is it `{near}`?" for near in difflib.get_close_matches(name, known, 1, 0.75))


def admit(cx: Context, value: object, name: str, *, is_constant: bool = False) -> Any:
    """A Python object as a value of the kernel. The library's own numbers must be constants."""
    if isinstance(value, Variable):
        return usable(cx.variable(value), name)
    is_constant = is_constant or isinstance(value, Constant | enum.Enum)
    if isinstance(value, tuple):
        cx.dependencies.adopt_items(value)
        items = [admit(cx, item, name, is_constant=is_constant) for item in value]
        return tensors.stack_if_regular(cx, items, type(value))
    if isinstance(value, complex | np.complexfloating) and is_constant:
        return Complex(_number(cx, value.real), _number(cx, value.imag))
    if isinstance(value, int | float | np.integer | np.floating | np.bool_):
        if not is_constant:
            raise Refusal(
                f"`{name}` is a variable outside the kernel, which could change unseen: "
                f"pass it as an argument, or define it with tack.constant(...)"
            )
        return _number(cx, value)
    known = value is None or isinstance(value, str | ModuleType | TensorType | np.dtype | enum.Enum)
    if known or (callable(value) and not is_device_class(type(value))):
        return value
    if hasattr(value, "__dict__") and not is_constant and not is_variable(value):
        return value  # Its attributes are read as a module's are.
    advice = "pass it as an argument" if is_variable(value) else "give each value a name of its own"
    raise Refusal(f"`{name}`, of type {type(value).__name__}, is outside the kernel: {advice}")


def _number(cx: Context, value: int | float | np.generic) -> int | float | ir.Value:
    scalar = value.scalar if isinstance(value, Constant) else None
    if scalar is bool_ or isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, np.generic):
        scalar, value = as_element_type(value.dtype).scalar, value.item()
    plain = float(value) if isinstance(value, float) else numbers.checked_literal(int(value))
    return numbers.convert(cx, plain, scalar) if scalar else plain


def attribute(cx: Context, owner: Any, name: str) -> Any:
    found = MISSING
    match owner:
        case Instance(members=members) if name in members:
            cx.members_read.add((id(members), name))
            if isinstance(held := members[name], HeldText):
                digest: Any = sizes.pin(cx, ["slot", held.slot])
                return digest.text
            return usable(held, f"{owner.cls.__name__}.{name}")
        case Instance():
            found = member(cx, owner, name)
        case Super(instance=instance, start=start):
            written = cx.dependencies.look_up(instance.cls, "inherited", f"{start} {name}")
            found = _bind(cx, written, instance, name)
        case tuple() if name in getattr(owner, "_fields", ()):
            return usable(getattr(owner, name), name)
        case tuple() if name == "_replace" and hasattr(owner, "_fields"):
            found = Method(dataclasses.replace, owner)
        case tuple() if hasattr(owner, "_fields"):
            found = _bind(cx, cx.dependencies.look_up(type(owner), "member", name), owner, name)
        case str():
            raise Refusal('text has no methods in a kernel: use an f-string, as in f"x is {x}"')
        case ArrayRef() | View() | Lazy() | Tensor():
            found = numpy_functions.attribute(cx, owner, name)
        case _ if is_scalar(owner) or isinstance(owner, Complex):
            found = complexes.attribute(cx, owner, name) if name in ("real", "imag") else MISSING
            found = Method(complex.conjugate, owner) if name in ("conjugate", "conj") else found
        case ScalarType() if name == "type":
            found = owner
        case ScalarType() | TensorType() if not name.startswith("_"):
            found = getattr(owner, name, MISSING)
        case _ if isinstance(owner, ModuleType | type) or cx.dependencies.number_of(owner):
            found = _static_attribute(cx, owner, name)
    if found is MISSING:
        advice = _tack_s_spelling(name) if describe(owner).startswith("the module tack") else ""
        if isinstance(owner, tuple) and (fields := getattr(owner, "_fields", ())):
            advice = f": it has {', '.join(fields)}"
        raise Refusal(f"{describe(owner)} has no attribute `{name}` that a kernel can use{advice}")
    return found


def _tack_s_spelling(name: str) -> str:
    """For a name of Taichi's or Warp's, behind a prefix that was changed."""
    if name in (*MATH_FUNCTIONS, *_IN_TACK_MATH):
        return f": write tack.math.{name}"
    return f": write {_SPELLINGS[name]}" if name in _SPELLINGS else ""


def member(cx: Context, instance: Instance, name: str) -> Any:
    """What the instance's class gives it under `name`, or MISSING."""
    return _bind(cx, cx.dependencies.look_up(instance.cls, "member", name), instance, name)


def own_method(cx: Context, owner: Any, name: str) -> Any:
    """A device function that an object's or a named tuple's class has, such as `__add__`."""
    if not (isinstance(owner, Instance) or hasattr(owner, "_fields")):
        return MISSING
    cls = owner.cls if isinstance(owner, Instance) else type(owner)
    written = cx.dependencies.look_up(cls, "member", name)
    return Method(written, owner) if isinstance(written, FunctionType) else MISSING


def special_method(cx: Context, instance: Instance, name: str, *args: Any) -> Any:
    method = member(cx, instance, name)
    if method is MISSING:
        raise Refusal(f"{describe(instance)} has no {name}: define it with @tack.func")
    return calls.call(cx, method, args)


def _bind(cx: Context, written: object, instance: Any, name: str) -> Any:
    """Python's descriptor protocol, for the descriptors that mean something in a kernel."""
    cls = instance.cls if isinstance(instance, Instance) else type(instance)
    inner = functools.partial(cx.dependencies.look_up, written, "attribute")
    match written:
        case FunctionType():
            return Method(written, instance)
        case staticmethod():
            return inner("__func__")
        case classmethod():
            return Method(inner("__func__"), cls)
        case property():
            return calls.call(cx, inner("fget"), [instance])
        case functools.cached_property() if not isinstance(instance, Record | tuple):
            instance.members[name] = cx.derived_member(instance.cls, name)
            return usable(instance.members[name], f"{instance.cls.__name__}.{name}")
    if written is MISSING:
        return MISSING
    return admit(cx, written, f"{cls.__name__}.{name}", is_constant=True)


def _static_attribute(cx: Context, owner: object, name: str) -> Any:
    value = cx.dependencies.look_up(owner, "attribute", name)
    if value is MISSING:
        return MISSING
    if isinstance(value, MethodType):
        return Method(cx.dependencies.look_up(value, "attribute", "__func__"), owner)
    home = getattr(owner, "__name__", type(owner).__name__)
    is_constant = is_device_class(owner) or home in ("math", "cmath", "numpy")
    return admit(cx, value, f"{home}.{name}", is_constant=is_constant)


def usable(value: Any, name: str) -> Any:
    if isinstance(value, Unusable):
        raise Refusal(f"`{name}` {value.reason}")
    return value
