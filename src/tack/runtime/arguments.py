"""The argument protocol: each argument gives a spec, and adds its numbers to one flat list.

`tack.compiler.signature` describes both. A type takes part by defining
`__tack_argument__(self, flat) -> Spec`. This runs on every call, so it is written for speed.
"""

from __future__ import annotations

import enum
import functools
from collections.abc import Callable, Iterator
from types import BuiltinFunctionType, CellType, FunctionType, MethodType, ModuleType, NoneType
from typing import Any, TypeAlias

import numpy as np

from tack.compiler.dependencies import MISSING, cell_contents
from tack.compiler.signature import (
    ArraySpec,
    Captures,
    Digest,
    Spec,
    array_spec,
    number_spec,
    walk_specs,
)
from tack.lang.constants import FloatConstant, IntConstant
from tack.lang.decorators import func, is_device_class, is_record_class
from tack.lang.source import is_lambda
from tack.lang.types import ScalarType, TensorType, bool_, f64, i64
from tack.runtime.layouts import SCALARS, SMALL, Layout, describe_dtype

Describer: TypeAlias = Callable[[Any, list[Any]], Spec]

_INT, _FLOAT, _BOOL = number_spec(i64, is_python=True), number_spec(f64, True), number_spec(bool_)
_C_CONTIGUOUS, _ALIGNED, _WRITEABLE = 0x1, 0x100, 0x400  # The flags of NumPy's C API.
DECIDING_FLAGS = _C_CONTIGUOUS | _ALIGNED | _WRITEABLE
_FUNCTIONS = (FunctionType, BuiltinFunctionType, np.ufunc, type(np.sum))
_STATIC = (NoneType, str, type, ScalarType, TensorType, np.dtype, ModuleType, *_FUNCTIONS)
_TEXT = number_spec(i64, is_text=True)
_PARTS = "real", "imag"

FOREIGN: list[Describer] = []
"""The describer of other libraries' arrays, which `tack.arrays` puts here."""


def _int(value: int, flat: list[Any]) -> Spec:
    if not -0x8000_0000_0000_0000 <= value <= 0x7FFF_FFFF_FFFF_FFFF:
        return ("refused", ValueError, "does not fit in i64: pass it as tack.u64(n), or as a float")
    flat.append(value)
    return _INT


def _float(value: float, flat: list[Any]) -> Spec:
    flat.append(value)
    return _FLOAT


def _bool(value: bool, flat: list[Any]) -> Spec:
    flat.append(int(value))
    return _BOOL


def _complex(value: Any, flat: list[Any]) -> Spec:
    if isinstance(value, np.generic) and value.dtype not in SCALARS:
        return _numpy_scalar(value, flat)
    return ("object", complex, _PARTS, describe(value.real, flat), describe(value.imag, flat))


def _numpy_scalar(value: np.generic, flat: list[Any]) -> Spec:
    if value.dtype not in SCALARS:
        return ("refused", TypeError, f"is of type {value.dtype}, which kernels do not have")
    flat.append(value.item())
    return number_spec(SCALARS[value.dtype])


def _constant(value: Any, flat: list[Any]) -> Spec:
    """A number from `tack.constant` is passed like any other, in its type if it has one."""
    plain = float(value) if isinstance(value, float) else int(value)
    return describe(value.scalar(plain) if value.scalar else plain, flat)


def _numpy_array(value: np.ndarray[Any, Any], flat: list[Any]) -> Spec:
    small = value.size < SMALL >> (value.dtype.kind == "c")
    spec = _numpy_spec(value.dtype, value.ndim, value.flags.num, small)
    if spec is None:
        layout = Layout(value.ctypes.data, value.shape, value.strides, value.flags.writeable, "cpu")
        return describe_dtype(value.dtype, layout, flat)
    flat += (value, value.nbytes)
    flat += value.shape
    return spec


def _masked_array(value: np.ndarray[Any, Any], flat: list[Any]) -> Spec:
    if np.ma.is_masked(value):
        return ("refused", ValueError, "has masked values: pass its .filled(), or its .data")
    return _numpy_array(value, flat)


@functools.lru_cache
def _numpy_spec(dtype: np.dtype[Any], ndim: int, flags: int, small: bool) -> Spec | None:
    """None unless the array holds aligned numbers in C order."""
    scalar = SCALARS.get(dtype)
    if not (scalar and flags & _C_CONTIGUOUS and flags & _ALIGNED):
        return None
    return array_spec(scalar, ndim, bool(flags & _WRITEABLE), small, "cpu")


def _tuple(value: tuple[Any, ...], flat: list[Any]) -> Spec:
    spec: list[Any] = ["tuple"]
    for item in value:
        spec.append(DESCRIBERS[type(item)](item, flat))
    return tuple(spec)


def _named_tuple(value: Any, flat: list[Any]) -> Spec:
    return ("object", type(value), value._fields, *[describe(item, flat) for item in value])


def describe_object(value: Any, flat: list[Any]) -> Spec:
    members = value.__dict__
    spec = ["object", type(value), tuple(members)]
    for member in members.values():
        spec.append(DESCRIBERS[type(member)](member, flat))
    return tuple(spec)


def describe_users_object(value: Any, flat: list[Any]) -> Spec:
    members = value.__dict__
    return (
        "object",
        type(value),
        tuple(members),
        *[describe_member(x, flat) for x in members.values()],
    )


def describe_member(value: object, flat: list[Any]) -> Spec:
    """A label or a file's name, which changes all the time, must not cause a compile each time."""
    if type(value) is not str:
        return DESCRIBERS[type(value)](value, flat)
    flat.append(_digest(value))
    return _TEXT


@functools.lru_cache
def _digest(text: str) -> Digest:
    import hashlib  # It is slow to load, and `import tack` has no need of it.

    digest = Digest.from_bytes(hashlib.sha256(ascii(text).encode()).digest()[:8], signed=True)
    digest.text = text
    return digest


def _slotted_object(value: Any, flat: list[Any]) -> Spec:
    state = object.__getstate__(value)
    plain, slotted = state if isinstance(state, tuple) else (state, {})
    members = {**(plain or {}), **slotted}
    return (
        "object",
        type(value),
        tuple(members),
        *(describe_member(x, flat) for x in members.values()),
    )


def _method(value: MethodType, flat: list[Any]) -> Spec:
    parts = ("static", value.__func__), describe(value.__self__, flat)
    return ("object", MethodType, ("__func__", "__self__"), *parts)


def _static(value: object, flat: list[Any]) -> Spec:
    return ("static", value)


def _unusable(value: object, flat: list[Any]) -> Spec:
    advice = "pass an array, a number, a tuple, a @tack.func or a @tack.device_class object"
    if isinstance(value, list):
        advice = "pass tack.array(values), or a tuple for a small vector"
    elif hasattr(value, "__dataclass_fields__"):
        advice = "declare it with @dataclass(frozen=True), or add @tack.device_class"
    elif hasattr(value, "py_func"):
        advice = "decorate the function with @tack.func instead of Numba's decorator"
    elif isinstance(value, dict):
        advice = "pass its values, or a named tuple of them"
    elif hasattr(value, "to_numpy"):
        advice = "pass its .to_numpy()"
    return (
        "refused",
        TypeError,
        f"is of type {type(value).__name__}, which kernels cannot use: {advice}",
    )


class _Describers(dict[type, Describer]):
    def __missing__(self, cls: type) -> Describer:
        # Classes come and go in notebooks, and this table must not keep them all alive.
        if len(self) > 256:
            self.clear()
        self[cls] = _describer_for(cls)
        return self[cls]


def _describer_for(cls: type) -> Describer:
    own: Describer | None = getattr(cls, "__tack_argument__", None)
    if own:
        return own
    if issubclass(cls, tuple) and is_record_class(cls) and not is_device_class(cls):
        return _named_tuple
    if is_device_class(cls) or (is_record_class(cls) and not issubclass(cls, _STATIC)):
        slotted = any(getattr(base, "__slots__", ()) for base in cls.__mro__)
        if slotted or not cls.__dictoffset__:
            return _slotted_object
        return describe_object if cls.__module__.startswith("tack.") else describe_users_object
    if hasattr(cls, "__dlpack__") and not issubclass(cls, np.ndarray | np.generic):
        return FOREIGN[0]
    kinds: list[tuple[Any, Describer]] = [
        (np.ndarray, _masked_array if hasattr(cls, "mask") else _numpy_array),
        ((bool, np.bool_), _bool),
        ((complex, np.complexfloating), _complex),
        (np.number, _numpy_scalar),
        ((IntConstant, FloatConstant), _constant),
        (int, _int),
        (float, _float),
        (tuple, _tuple),
        (MethodType, _method),
        ((*_STATIC, enum.Enum), _static),
    ]
    return next((describer for kind, describer in kinds if issubclass(cls, kind)), _unusable)


DESCRIBERS = _Describers()


def describe(value: object, flat: list[Any]) -> Spec:
    return DESCRIBERS[type(value)](value, flat)


def describe_argument(value: object, flat: list[Any]) -> Spec:
    """As `describe`, but that the lambdas that one line makes all share their code."""
    if type(value) is not FunctionType or not is_lambda(value) or vars(value):
        return DESCRIBERS[type(value)](value, flat)
    code, defaults = value.__code__, value.__defaults__ or ()
    held = dict(zip(code.co_freevars, map(cell_contents, value.__closure__ or ()), strict=True))
    held.update(zip(code.co_varnames[: code.co_argcount][::-1], defaults[::-1], strict=False))
    held.update(value.__kwdefaults__ or {})
    members = [describe_argument(each, flat) for each in held.values()]
    return ("object", Captures, ("", *held), ("static", _emptied(value)), *members)


_EMPTIED: dict[tuple[int, int], FunctionType] = {}


def _emptied(function: FunctionType) -> FunctionType:
    """The one function with a lambda's code and globals that holds none of its values."""
    code = function.__code__
    key = id(code), id(function.__globals__)
    if (empty := _EMPTIED.get(key)) is None:
        if len(_EMPTIED) > 256:
            _EMPTIED.clear()
        defaults = (MISSING,) * len(function.__defaults__ or ())
        cells = tuple(CellType() for _ in code.co_freevars)
        empty = FunctionType(code, function.__globals__, None, defaults, cells)
        empty.__kwdefaults__ = dict.fromkeys(function.__kwdefaults__ or (), MISSING)
        _EMPTIED[key] = func(empty)
    return empty


def owners_of(value: object, name: str) -> Iterator[object]:
    """The objects in an argument that have a cached property of this name."""
    if isinstance(value, MethodType):
        yield from owners_of(value.__self__, name)
    elif isinstance(value, tuple):
        for item in value:
            yield from owners_of(item, name)
    elif DESCRIBERS[type(value)] in (describe_object, describe_users_object):
        if isinstance(getattr(type(value), name, None), functools.cached_property):
            yield value
        yield from owners_of(tuple(vars(value).values()), name)


def derive(args: tuple[Any, ...], cls: type, name: str) -> Spec:
    """The spec of a cached property of the first instance of `cls` among the arguments."""
    owner = next(owner for owner in owners_of(args, name) if type(owner) is cls)
    return describe(getattr(owner, name), [])


def device_of(value: object) -> str | None:
    """The device of the first array in an argument, or None if it holds no array."""
    specs = walk_specs([describe(value, [])])
    return next((spec.device for spec in specs if isinstance(spec, ArraySpec)), None)
