"""What the compiler is told about a call: one hashable spec for each argument.

The run-time side of each argument is a few entries in one flat list of addresses and numbers, in
the order of a depth-first walk of the specs. Specs are built on every call, so the composite ones
are plain tagged tuples:

| Spec | Flat entries |
|---|---|
| `NumberSpec` | the number |
| `ArraySpec` | lowest address, size in bytes, and each extent. See its `strides`. |
| `("tuple", *items)` | those of the items |
| `("object", cls, names, *members)` | those of the members |
| `("static", value)` | none: a function, a type, text or None is compiled in |
| `("refused", error, reason)` | none: an object may hold anything that its kernels do not use |
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

from tack.lang.types import ElementType, ScalarType, f32, f64, i32, i64


@dataclass(frozen=True, eq=False)
class NumberSpec:
    """A scalar. A weak one is a Python float, which takes the type of what it meets.

    So does an integer that `is_python`, but only if it comes from a name outside the kernel.
    """

    type: ScalarType
    weak: bool = False
    is_python: bool = False
    is_text: bool = False


class Digest(int):
    """Stands for the text that a user's object holds, which is compiled in only if it is read."""

    text: str


@dataclass(frozen=True, eq=False)
class ArraySpec:
    """An array.

    Attributes:
        small: Whether its offsets fit in 32 bits.
        strides: None in C order. Otherwise the flat list goes on with the first element's offset
            and each stride, and this has the strides that are compiled in.
        grain: If its scalars are not aligned, the bytes that offsets and strides count instead.
    """

    element: ElementType
    ndim: int
    # It changes no code, so it is left out of the text from which the cache makes its keys.
    writable: bool = field(repr=False)
    small: bool
    device: str
    strides: tuple[int | None, ...] | None = None
    grain: int = 0

    @property
    def slots(self) -> int:
        return 2 + self.ndim + (0 if self.strides is None else 1 + self.ndim)


class Records:
    """The class in a structured array's spec. Its members are the fields, each an array."""


class Captures:
    """The class in a lambda's spec. Its members are its function, and the values that it holds."""


# Specs are compared by identity, which is the fastest key, so there is one of each.
number_spec = functools.cache(NumberSpec)
array_spec = functools.cache(ArraySpec)

Spec: TypeAlias = NumberSpec | ArraySpec | tuple[Any, ...]

Derive: TypeAlias = Callable[[type, str], Spec]
"""Computes a cached property of the arguments that are of some class, and gives its spec."""


@dataclass(frozen=True)
class Options:
    """What else decides the IR: the target's abilities, debug mode and the kernel's own options.

    Attributes:
        is_users: Whether the kernel is a user's, and not one of the library's.
        checked: Whether the kernel checks its indices.
        disjoint: Whether its code may rest on a test that no array that it writes overlaps another.
        may_assume: Whether its code may rest on a test of the arguments before the launch.
        may_retry: Whether its code may give up a launch, for code that assumes nothing to redo.
        finds_races: Whether it is to watch for races.
        prefetches: Whether its code may ask for memory ahead of time.
        has_subgroups: Whether the target's subgroups can exchange values without memory.
    """

    fma: bool = True
    has_f64: bool = True
    debug: bool = False
    workgroup_size: int = 256
    default_float: ScalarType | None = None
    is_users: bool = False
    checked: bool = True
    disjoint: bool = False
    may_assume: bool = True
    may_retry: bool = False
    finds_races: bool = False
    prefetches: bool = False
    has_subgroups: bool = False


def walk_specs(specs: Iterable[Spec]) -> Iterator[Spec]:
    """The specs and all that they hold, depth first."""
    for spec in specs:
        yield spec
        match spec:
            case ("tuple", *inner) | ("object", _, _, *inner):
                yield from walk_specs(inner)


def array_slots(specs: Iterable[Spec]) -> dict[int, ArraySpec]:
    """The arrays, by where the flat list has their addresses."""
    arrays, slot = {}, 0
    for spec in walk_specs(specs):
        if isinstance(spec, ArraySpec):
            arrays[slot] = spec
        slot += spec.slots if isinstance(spec, ArraySpec) else isinstance(spec, NumberSpec)
    return arrays


def static_values(specs: Iterable[Spec]) -> list[object]:
    """The classes, functions and other Python objects that the signature compiles in."""
    return [
        spec[1]
        for spec in walk_specs(specs)
        if isinstance(spec, tuple) and spec[0] in ("static", "object")
    ]


class Defaults(NamedTuple):
    """The types of the numbers that come from no typed value.

    Attributes:
        quotient: That of an integer `/`.
    """

    float: ScalarType
    quotient: ScalarType
    integer: ScalarType


def type_in(spec: Spec) -> ScalarType | None:
    """That of an array's numbers, or of a number that is not weak."""
    if isinstance(spec, ArraySpec):
        return spec.element.scalar.real
    return spec.type if isinstance(spec, NumberSpec) and not spec.weak else None


def users_defaults(held: Container[ScalarType | None], options: Options) -> Defaults:
    """Python's own, but that f32 data keeps a kernel in f32. `held` has the data's types."""
    is_single = not options.has_f64 or (f32 in held and f64 not in held)
    type = options.default_float or (f32 if is_single else f64)
    return Defaults(type, type, i64)


def library_defaults(specs: Iterable[Spec]) -> Defaults:
    """The library must give the same results on a device with no f64, and asks for wide types."""
    arrays = [spec for spec in walk_specs(specs) if isinstance(spec, ArraySpec)]
    return Defaults(f64 if any(a.element.scalar.real is f64 for a in arrays) else f32, f32, i32)
