"""The argument protocol: each argument gives a spec, and adds its numbers to one flat list.

`tack.compiler.signature` describes both. A type takes part by defining
`__tack_argument__(self, flat) -> Spec`. This runs on every call, so it is written for speed.
"""

from __future__ import annotations

import enum
import functools
from collections.abc import Callable, Iterator
from types import BuiltinFunctionType, FunctionType, MethodType, NoneType
from typing import Any, TypeAlias

import numpy as np

from tack.compiler.signature import ArraySpec, Spec, array_spec, number_spec, walk_specs
from tack.lang.constants import FloatConstant, IntConstant
from tack.lang.decorators import is_device_class
from tack.lang.types import SCALAR_TYPES, ScalarType, TensorType, bool_, f64, i64

Describer: TypeAlias = Callable[[Any, list[Any]], Spec]

SMALL = 2**31
"""An array with fewer scalars than this can be addressed with 32-bit offsets."""

_INT, _FLOAT, _BOOL = number_spec(i64), number_spec(f64, True), number_spec(bool_)
_C_CONTIGUOUS, _ALIGNED, _WRITEABLE = 0x1, 0x100, 0x400  # The flags of NumPy's C API.
DECIDING_FLAGS = _C_CONTIGUOUS | _ALIGNED | _WRITEABLE
_SCALARS = {scalar.dtype: scalar for scalar in (*SCALAR_TYPES, bool_)}
_STATIC = (NoneType, str, type, ScalarType, TensorType, np.dtype, FunctionType, BuiltinFunctionType)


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


def _numpy_scalar(value: np.generic, flat: list[Any]) -> Spec:
    if value.dtype not in _SCALARS:
        return ("refused", TypeError, f"is of type {value.dtype}, which kernels do not have")
    flat.append(value.item())
    return number_spec(_SCALARS[value.dtype])


def _constant(value: Any, flat: list[Any]) -> Spec:
    """A number from `tack.constant` is passed like any other, in its type if it has one."""
    plain = float(value) if isinstance(value, float) else int(value)
    return describe(value.scalar(plain) if value.scalar else plain, flat)


def _numpy_array(value: np.ndarray[Any, Any], flat: list[Any]) -> Spec:
    spec = _numpy_spec(value.dtype, value.ndim, value.flags.num, value.size < SMALL)
    if type(spec) is not tuple:
        flat += (value, value.nbytes)
        flat += value.shape
    return spec


def _masked_array(value: np.ndarray[Any, Any], flat: list[Any]) -> Spec:
    if np.ma.is_masked(value):
        return ("refused", ValueError, "has masked values: pass its .filled(), or its .data")
    return _numpy_array(value, flat)


@functools.lru_cache
def _numpy_spec(dtype: np.dtype[Any], ndim: int, flags: int, small: bool) -> Spec:
    scalar = _SCALARS.get(dtype)
    if scalar is None:
        reason = f"holds {dtype}, which kernels cannot use in place: convert it with tack.array()"
        return ("refused", TypeError, reason)
    if not (flags & _C_CONTIGUOUS and flags & _ALIGNED):
        lack = "aligned" if flags & _C_CONTIGUOUS else "C-contiguous"
        reason = f"is not {lack}, as use in place needs: pass a copy, such as tack.array() makes"
        return ("refused", ValueError, reason)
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


def _slotted_object(value: Any, flat: list[Any]) -> Spec:
    state = object.__getstate__(value)
    plain, slotted = state if isinstance(state, tuple) else (state, {})
    members = {**(plain or {}), **slotted}
    return ("object", type(value), tuple(members), *(describe(x, flat) for x in members.values()))


def _method(value: MethodType, flat: list[Any]) -> Spec:
    parts = ("static", value.__func__), describe(value.__self__, flat)
    return ("object", MethodType, ("__func__", "__self__"), *parts)


def _static(value: object, flat: list[Any]) -> Spec:
    return ("static", value)


def _unusable(value: object, flat: list[Any]) -> Spec:
    advice = "pass an array, a number, a tuple, a @tack.func or a @tack.device_class object"
    if isinstance(value, list):
        advice = "pass tack.array(values), or a tuple for a small vector"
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
    if is_device_class(cls):
        slotted = any(getattr(base, "__slots__", ()) for base in cls.__mro__)
        return _slotted_object if slotted or not cls.__dictoffset__ else describe_object
    if issubclass(cls, tuple) and hasattr(cls, "_fields"):
        return _named_tuple
    kinds: list[tuple[Any, Describer]] = [
        (np.ndarray, _masked_array if hasattr(cls, "mask") else _numpy_array),
        ((bool, np.bool_), _bool),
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


def owners_of(value: object, name: str) -> Iterator[object]:
    """The objects in an argument that have a cached property of this name."""
    if isinstance(value, MethodType):
        yield from owners_of(value.__self__, name)
    elif isinstance(value, tuple):
        for item in value:
            yield from owners_of(item, name)
    elif DESCRIBERS[type(value)] is describe_object:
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
