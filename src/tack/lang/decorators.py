"""Marking functions and classes as usable in kernels."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from types import FunctionType
from typing import Any, TypeVar

from tack.lang.source import Source

F = TypeVar("F", bound=Callable[..., Any])
C = TypeVar("C", bound=type)


def func(function: F) -> F:
    """Make a function callable from kernels.

    It is inlined at each call, with the types of that call. It stays an ordinary Python
    function too.

    >>> @tack.func
    ... def cube(x):
    ...     return x * x * x
    >>> cube(2)
    8
    """
    plain: object = function
    if not isinstance(plain, FunctionType):
        raise TypeError(
            f"tack.func takes a plain function, not {function!r}: "
            "put it under any other decorator, next to the def"
        )
    plain.__dict__["__tack_source__"] = Source(plain)
    return function


def device_class(cls: C) -> C:
    """Let instances of a class, and of its subclasses, be passed to kernels.

    An instance's arrays and numbers are read at each call. Its class attributes, the functions
    that it holds and the structure of the objects that it holds are compiled in. A
    `functools.cached_property` is computed on the host, once, if a kernel reads it.

    >>> @tack.device_class
    ... class Tally:
    ...     def __init__(self, size):
    ...         self.counts = tack.zeros(size, tack.i32)
    ...
    ...     @tack.kernel
    ...     def add(self, bins):
    ...         for i in range(len(bins)):
    ...             tack.atomic_add(self.counts, bins[i], 1)
    >>> tally = Tally(3)
    >>> tally.add(tack.array([2, 0, 2]))
    >>> tally.counts.numpy().tolist()
    [1, 0, 2]
    """
    if not isinstance(cls, type):
        raise TypeError(f"tack.device_class takes a class, not {cls!r}")
    cls.__tack_device_class__ = True  # type: ignore[attr-defined]
    return cls


def is_record_class(cls: object) -> bool:
    """Whether it is a named tuple or a frozen dataclass."""
    is_frozen = getattr(getattr(cls, "__dataclass_params__", None), "frozen", False)
    return isinstance(cls, type) and (
        is_frozen or (issubclass(cls, tuple) and hasattr(cls, "_fields"))
    )


def annotations_of_record(cls: type) -> dict[str, Any]:
    """Those of a named tuple's fields."""
    return next((inspect.get_annotations(x) for x in cls.__mro__ if "_fields" in vars(x)), {})


def is_device_class(cls: object) -> bool:
    return isinstance(cls, type) and hasattr(cls, "__tack_device_class__")
