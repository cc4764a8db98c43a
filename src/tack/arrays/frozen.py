"""Keeping ids as they were when they were checked, since kernels use them with no further check.

A *frozen* array is read-only, and no writable view of it exists. Being read-only is not enough:
the library that has lent an array may still write it.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, TypeVar, cast

from tack.arrays.array import Array
from tack.lang.decorators import is_device_class

T = TypeVar("T")


def frozen(value: T) -> T:
    """An array, or an object that holds arrays, of which the caller gives up every write."""
    if isinstance(value, Array):
        return cast(T, value._frozen())
    if isinstance(value, tuple):
        return cast(T, getattr(value, "_make", tuple)(map(frozen, value)))
    if not is_device_class(type(value)):
        return value
    result = object.__new__(type(value))
    vars(result).update({name: frozen(member) for name, member in vars(value).items()})
    return result


def snapshot(values: Any) -> Array:
    """A caller's stored or computed array, frozen. It is copied unless it is frozen already."""
    return cast(Array, values if is_frozen(values) else values.copy()._frozen())


def is_frozen(values: Any) -> bool:
    return isinstance(values, Array) and values._is_frozen


class WriteOnce:
    """An object whose public attributes keep the values that its constructor gave them."""

    if not TYPE_CHECKING:  # A type checker would let any attribute be assigned.

        def __setattr__(self, name: str, value: Any) -> None:
            if not name.startswith("_") and (name in vars(self) or hasattr(type(self), name)):
                kind = type(self).__name__
                raise AttributeError(f"the {name} of a {kind} cannot change: make a new {kind}")
            super().__setattr__(name, value)
