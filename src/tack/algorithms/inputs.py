"""Checking the algorithms' arguments. Each error names the argument at fault."""

from __future__ import annotations

from typing import Any

from tack.arrays.array import Array
from tack.arrays.computed import AnyArray
from tack.arrays.creation import array, empty
from tack.lang.types import ElementType, RecordType, ScalarType, bool_, i32, i64, shaped
from tack.runtime.devices import Device


def on_one_device(**named: Any) -> list[Any]:
    """The arguments as Tack arrays on one device. Host values are copied to where the rest are."""
    placed = {name: x.device for name, x in named.items() if isinstance(x, AnyArray)}
    if len(set(placed.values())) > 1:
        places = " and ".join(f"{name} is on {device}" for name, device in placed.items())
        raise ValueError(f"{places}: move one with to_device()")
    device = next(iter(placed.values()), None)
    arrays = [x if name in placed else _from_host(name, x, device) for name, x in named.items()]
    for name, each in zip(named, arrays, strict=True):
        check_real(name, each)
    return arrays


def check_real(name: str, values: AnyArray) -> None:
    scalar = values.dtype.scalar
    if scalar.is_complex or isinstance(scalar, RecordType):
        advice = "its .real and .imag" if scalar.is_complex else "each field, as a[name]"
        raise TypeError(f"{name} must hold real numbers, not {scalar}: pass {advice} in turn")


def _from_host(name: str, values: Any, device: Device | None) -> Array:
    try:
        return array(values, device=device)
    except (TypeError, ValueError) as error:
        raise type(error)(f"{name}: {error}") from None


def of_one_type(**named: Any) -> list[Any]:
    """Two arguments, as arrays of one type. A list of Python numbers takes its partner's."""
    (first, a), (second, b) = named.items()
    if isinstance(a, list | tuple) and not isinstance(b, list | tuple):
        return of_one_type(**{second: b, first: a})[::-1]
    one, other = on_one_device(**named)
    if isinstance(b, list | tuple) and (
        one.dtype.scalar.is_float or not other.size or _fits(other, one)
    ):
        other = array(b, one.dtype, device=one.device)
    if one.dtype != other.dtype:
        raise ValueError(
            f"{first} holds {one.dtype}, but {second} holds {other.dtype}: use astype() on one"
        )
    return [one, other]


def _fits(values: AnyArray, model: AnyArray) -> bool:
    type = model.dtype.scalar
    return (
        not values.dtype.scalar.is_float and type.holds(values.min()) and type.holds(values.max())
    )


def check_one_dimension(name: str, values: AnyArray) -> None:
    if values.ndim != 1:
        raise ValueError(f"{name} must have one dimension, but has the shape {values.shape}")


def check_numbers(name: str, values: AnyArray) -> None:
    if values.ndim != 1 or values.dtype.shape:
        raise ValueError(
            f"{name} must be numbers in one dimension, not {values.shape} of {values.dtype}"
        )


def as_integers(name: str, values: AnyArray) -> Any:
    check_numbers(name, values)
    if values.dtype.scalar.is_integer:
        return values
    if len(values):
        advice = ": nonzero() gives a mask's indices" * (values.dtype is bool_)
        raise ValueError(f"{name} must hold integers, not {values.dtype}{advice}")
    return empty(0, i32, device=values.device)  # An empty list gives floats.


def check_lengths(**named: Any) -> None:
    (first, a), (second, b) = named.items()
    if len(a) != len(b):
        raise ValueError(f"{first} has {len(a):,} elements, but {second} has {len(b):,}")


def check_out(out: Any, length: int, source: AnyArray) -> None:
    """Check that `out` can take so many results on the device of `source`, whatever its type."""
    if not isinstance(out, Array):
        raise TypeError(f"out must be a stored tack.Array, not {type(out).__name__}")
    if not out.writable:
        raise ValueError("out is read-only")
    if out.shape != (length,):
        raise ValueError(f"out has the shape {out.shape}, but the result has {(length,)}")
    if out.device != source.device:
        raise ValueError(f"out is on {out.device}, but the input is on {source.device}")


def output(out: Array | None, length: int, dtype: ElementType, source: AnyArray) -> Array:
    """`out`, which must have exactly this length and type, or else a new array."""
    if out is None:
        return empty(length, dtype, device=source.device)
    check_out(out, length, source)
    if out.dtype != dtype:
        raise ValueError(f"out holds {out.dtype}, but the result is of {dtype}")
    return out


def index_output(out: Array | None, length: int, highest: int, source: AnyArray) -> Array:
    """An output for indices up to `highest`, which `out` may hold in any wide enough type."""
    if out is None:
        return empty(length, index_type(highest), device=source.device)
    check_out(out, length, source)
    if out.dtype.shape or not (out.dtype.scalar.is_integer and out.dtype.scalar.holds(highest)):
        raise ValueError(f"out holds {out.dtype}, but the result is of integers up to {highest:,}")
    return out


def unaliased(values: AnyArray, out: Array) -> Any:
    """The values, copied if writing `out` could change them."""
    return values.copy() if values.may_share_memory(out) else values


def index_type(highest: int) -> ScalarType:
    return i32 if i32.holds(highest) else i64


def sum_type(dtype: ElementType) -> ElementType:
    return dtype if dtype.scalar.bits >= 32 else shaped(dtype.shape, i32)
